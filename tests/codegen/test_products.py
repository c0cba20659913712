"""Matrix products in kernels, and loops whose products are done ahead."""

import numpy as np
import pytest

import sot
from sot.codegen.machine import target
from tests.codegen.support import remarks_after_checking, whole_numbers

TILED = "matrix product"
pytestmark = pytest.mark.skipif(not (target.host().is_x86 and target.host().has_fma), reason="BLAS does them here")
SHAPES = [(70, 300, 131), (50, 257, 64), (49, 513, 33), (37, 41, 600), (601, 70, 35), (33, 1100, 48)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_every_layout_and_remainder(dtype, orders):
    calls = [
        tuple(
            whole_numbers(*shape, dtype=dtype).copy(order)
            for shape, order in zip([(m, k), (k, n)], orders, strict=True)
        )
        for m, k, n in SHAPES
    ]
    assert TILED in remarks_after_checking(lambda a, b: a @ b, *calls[0], then=calls[1:])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
def test_complex_factors(dtype, orders):
    def factor(shape, order):
        return (whole_numbers(*shape) + 1j * whole_numbers(*shape[::-1]).T).astype(dtype, order=order)

    shapes = [(40, 50, 45), (33, 130, 37), (35, 41, 150), (90, 33, 34)]
    calls = [(factor((m, k), orders[0]), factor((k, n), orders[1])) for m, k, n in shapes]
    assert TILED in remarks_after_checking(lambda a, b: a @ b + 0, *calls[0], then=calls[1:])
    assert TILED in remarks_after_checking(lambda a, b: np.einsum("ij,jk", a[::-1, :0], b[:0]) + a @ b, *calls[0])


@pytest.mark.parametrize(
    ("function", "left", "right"),
    [
        (lambda a, b: a[::2, ::-1] @ b[:, ::3], (290, 70), (70, 200)),
        (lambda a, b: a @ b, (3, 5, 40, 50), (50, 60)),
        (lambda a, b: a @ b, (3, 1, 40, 50), (5, 50, 60)),
        (lambda a, b: a @ b, (40, 50), (7, 50, 60)),
        (lambda a, b: np.einsum("ijk,kjl->li", a, b), (40, 9, 50), (50, 9, 60)),
        (lambda a, b: np.einsum("ijk,jkl->il", a, b), (40, 9, 50), (9, 50, 60)),
        (lambda a, b: (a[:, :, None] * b).sum(axis=1), (40, 50), (50, 60)),
        (lambda a, b: a.T @ a + b, (90, 50), (50, 50)),
    ],
)
def test_every_spelling(function, left, right):
    assert TILED in remarks_after_checking(function, whole_numbers(*left), whole_numbers(*right))


def test_no_terms_give_zeros_and_no_rows_give_nothing():
    def part(a, b, k):
        return a[:, : k[0]] @ b[: k[0]], a[: k[1]] @ b, a @ b[:, : k[1]]

    a, b = whole_numbers(80, 90), whole_numbers(90, 70)
    later = [(a, b, np.array(k)) for k in ([0, 0], [1, 1], [89, 5])]
    assert TILED in remarks_after_checking(part, a, b, np.array([90, 70]), then=later)


def test_padding_raises_no_flag_and_overflow_does():
    a, b = np.ones((50, 60)), np.ones((60, 67))
    a[7, 3] = np.inf
    with np.errstate(invalid="warn"), pytest.warns(RuntimeWarning, match="overflow") as caught:
        product = sot.trace(lambda a, b: a @ b, fullgraph=True)
        np.testing.assert_array_equal(product(a, b)[7], np.inf)
        product(a * 1e200, b * 1e200)
    assert len(caught) == 1
    assert TILED in remarks_after_checking(lambda a, b: np.einsum("ik,kj", a, b) + 1, a * 1e200, b * 1e200)


def test_the_thread_count_changes_no_bit():
    rng, product, before = np.random.default_rng(0), sot.trace(lambda a, b: a @ b), sot.get_num_threads()
    a, b = rng.random((300, 700)), rng.random((700, 200))
    try:
        results = [sot.set_num_threads(count) or product(a, b) for count in (1, 2, 7)]
    finally:
        sot.set_num_threads(before)
    assert all(np.array_equal(results[0], other) for other in results)
    np.testing.assert_allclose(results[0], a @ b, rtol=1e-14)


def test_a_recurrence_has_its_inputs_projected_ahead():
    def recur(x, w, u):
        state = np.zeros(w.shape[1])
        for t in range(len(x)):
            state = np.sign(x[t] @ w + state @ u)
        return state

    w, u = whole_numbers(50, 70), whole_numbers(70, 70)
    later = [(whole_numbers(n, 50), w, u) for n in (2, 192, 193)]
    assert TILED in remarks_after_checking(recur, whole_numbers(500, 50), w, u, then=later)


def test_two_loops_of_dot_products():
    def pairs(a, b):
        out = np.empty((len(a), len(b)))
        for i in range(len(a)):
            for j in range(len(b)):
                out[i, j] = np.dot(a[i], b[j]) + i
        return out

    assert TILED in remarks_after_checking(pairs, whole_numbers(210, 50), whole_numbers(77, 50))


def test_rows_are_multiplied_in_place():
    def change(field, basis):
        for row in range(len(field)):
            field[row] = field[row] @ basis

    assert TILED in remarks_after_checking(change, whole_numbers(400, 60), whole_numbers(60, 60))


def test_nothing_is_done_ahead_of_the_write_that_it_needs():
    def chain(field, basis):
        for row in range(1, len(field)):
            field[row] = np.sign(field[row - 1] @ basis)

    def scale_first(field, basis, out):
        for row in range(len(field)):
            field[row] *= 2
            out[row] = field[row] @ basis

    field, basis = whole_numbers(400, 60), whole_numbers(60, 60)
    assert TILED not in remarks_after_checking(chain, field, basis)
    assert TILED not in remarks_after_checking(scale_first, field, basis, field)


def test_nothing_warns_ahead_of_a_break():
    def first_large(x, w):
        for t in range(len(x)):
            if (x[t] @ w).max() > 0:
                break
        return t

    x = np.ones((300, 60))
    x[5:] = 1e308
    assert TILED in remarks_after_checking(first_large, x, np.ones((60, 70)), exits=True)


def test_ragged_rows():
    def triangles(x):
        out = np.zeros((x.shape[1], x.shape[1]))
        for i in range(x.shape[1]):
            out[i, i:] = out[i:, i] = x[:, i] @ x[:, i:]
            out[i, :i] -= x[:, :i].T @ x[:, i] / 2
            out[i, i + 1 :] += x[:, i] @ x[:, i + 1 :]
        return out

    later = [(whole_numbers(40, n),) for n in (33, 192, 193)]
    assert TILED in remarks_after_checking(triangles, whole_numbers(70, 450), then=later)


def test_a_row_that_does_not_exist_is_not_read_ahead():
    def total(x, w, rows):
        out = np.zeros(w.shape[1])
        for t in range(rows[0]):
            out += x[t] @ w
        return out

    assert TILED not in remarks_after_checking(
        total, np.ones((300, 60)), np.ones((60, 70)), np.array([400]), exits=True
    )


def test_a_reshape_that_copies_stays_in_the_kernel():
    heads = sot.trace(lambda x: (x + 1).transpose(0, 2, 1).reshape(len(x), -1) * 2, fullgraph=True)
    x = whole_numbers(40, 50, 60)
    np.testing.assert_array_equal(heads(x), heads.__wrapped__(x), strict=True)
    assert sot.stats(heads).kernels == 1


def test_complex_products_are_done_ahead_too():
    def project(x, w):
        out = np.zeros((len(x), w.shape[1]), complex)
        for t in range(len(x)):
            out[t] = x[t] @ w + out[t - 1]
        return out

    x, w = (whole_numbers(*shape) + 1j * whole_numbers(*shape[::-1]).T for shape in [(301, 70), (70, 90)])
    assert TILED in remarks_after_checking(project, x, w)
