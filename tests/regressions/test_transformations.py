"""Transformations whose conditions held by themselves, but not with aliasing, an error or another transformation."""

import math
import mmap
import operator
import tempfile
import types

import numpy as np
import pytest

import sot
from tests.codegen.support import remarks_after_checking, whole_numbers
from tests.fuzz.thresholds import lowered


def test_a_masked_map_warns_before_a_later_error():
    def total(x, mask, at):
        logs = np.log(x[mask])
        return x[at] + logs.sum()

    x = whole_numbers(50)
    remarks_after_checking(total, x, x < 9, 3, then=[(x, x < 9, 99)], exits=True)


def test_picked_elements_are_broadcast_to_each_picked_row():
    def spread(x, mask):
        table = np.zeros((len(mask), len(x[mask])))
        table[mask] = x[mask]
        return table

    remarks_after_checking(spread, whole_numbers(50), whole_numbers(50) < 0)


def test_a_choice_between_scalars_is_assigned_under_a_mask():
    def fill(x, mask, level):
        x[mask] = np.where(level > 0, 1.0, 2.0)

    remarks_after_checking(fill, whole_numbers(50), whole_numbers(50) < 0, 1.5)


@pytest.mark.parametrize(("dtype", "value"), [(np.int8, 300), (np.int64, 2**70), (np.float64, 10**400)], ids=range(3))
def test_a_destination_is_untouched_if_filling_its_temporary_fails(dtype, value):
    def rebuild(a, value):
        parts = np.empty(len(a), a.dtype)
        parts[:1] = 9
        parts[1:] = value
        a[:] = parts

    remarks_after_checking(rebuild, whole_numbers(40, dtype=dtype), value, exits=True)


def test_a_reshape_that_turns_out_to_be_a_view_shows_a_write_to_an_alias():
    def doubled(a, b, width):
        flat = a[:, :width].reshape(-1)
        b[0, 0] = 77.0
        return flat * 2

    traced = sot.trace(doubled, fullgraph=True)
    for width in (10, 20):
        ours, theirs = whole_numbers(20, 20), whole_numbers(20, 20)
        np.testing.assert_array_equal(traced(ours, ours, width), doubled(theirs, theirs, width))


def test_a_tiled_loop_with_no_rows_still_warns():
    def scale(a, weights):
        for k in range(1, a.shape[1]):
            a[10:-10, k] = a[10:-10, k - 1] * (1.0 / weights[k])

    calls = [(whole_numbers(500, 300), np.ones(300)), (whole_numbers(20, 300), np.zeros(300))]
    assert "slab" in remarks_after_checking(scale, *calls[0], then=calls[1:])


def test_an_element_that_is_read_before_an_inner_loop_is_not_read_again():
    def shift(a):
        for i in range(a.shape[0]):
            first = a[i, 0, 0]
            for j in range(a.shape[1]):
                a[i, j, :] += first

    remarks_after_checking(shift, whole_numbers(30, 20, 3))


def test_a_scalar_of_a_time_step_follows_arrays_that_change_places():
    def relax(u, v, a, b, steps):
        for _ in range(steps):
            source = math.exp(a[0])
            v[1:-1] = (u[2:] + u[:-2]) * 0.5 + source
            u[1:-1] = (v[2:] + v[:-2]) * 0.5
            a, b = b, a

    with lowered():
        remarks_after_checking(relax, *whole_numbers(2, 200, 40), np.zeros(10), np.full(10, -np.inf), 20)


def test_a_multiple_of_the_counter_does_not_wrap():
    def ramp(out, x, step):
        for i in range(len(x)):
            out[i, :] = x[i, :] + i * step

    remarks_after_checking(ramp, *whole_numbers(2, 30, 3), 2**62, exits=True)


@pytest.mark.parametrize("start", [lambda i: 2 * i, lambda i: 199 - i], ids=["faster", "backwards"])
def test_looking_ahead_reads_nothing_beyond_a_factor(start):
    def total(x, y):
        result = 0.0
        for i in range(100):
            result += (x[i] @ y[start(i) : 200].T).sum()
        return result

    x, y, traced = whole_numbers(100, 6, 64), np.full((600, 64), np.inf)[:200], sot.trace(total, fullgraph=True)
    y[:] = whole_numbers(200, 64)
    assert traced(x, y) == total(x, y)
    assert not any(kernel.side_exits for kernel in traced._sot_compiler.kernels)  # An infinity would cause one.


def _written(function, shape):
    """A private mapping follows its file, except in the pages that have been written to."""
    with tempfile.TemporaryFile() as file:
        file.truncate(8 * math.prod(shape))
        maps = [mmap.mmap(file.fileno(), 0, access=access) for access in (mmap.ACCESS_COPY, mmap.ACCESS_WRITE)]
        private, shared = (np.frombuffer(each).reshape(shape) for each in maps)
        function(private)
        shared[:] = -7
        return private != -7


_TOP_ROWS = np.arange(256)[:, None] < np.full(256, 8)


def _add_in_a_loop(a):
    for k in range(256):
        np.add(a, k, out=a, where=_TOP_ROWS)


@pytest.mark.parametrize(
    "update",
    [
        lambda a: operator.setitem(a, _TOP_ROWS, a[_TOP_ROWS] + 1),
        lambda a: operator.setitem(a[:, ::2], _TOP_ROWS[:, ::2], 1),
        lambda a: np.copyto(a[1:-1], a[2:] + a[:-2], where=_TOP_ROWS[1:-1]),
        _add_in_a_loop,
    ],
)
def test_a_masked_update_stores_only_what_it_picks(update):
    assert (_written(sot.trace(update), (256, 256)) == _written(update, (256, 256))).all()
    remarks_after_checking(update, whole_numbers(256, 256))


def test_values_that_overlap_a_masked_target_are_read_as_numpy_reads_them():
    def spread(a, mask):
        a[mask] = a[: np.count_nonzero(mask)]

    remarks_after_checking(spread, whole_numbers(5000), whole_numbers(5000) < 2, exits=True)


def test_attributes_are_made_in_order_when_only_some_are_scalars():
    def record(a):
        for row in a:
            box.peak = row.max()
            box.last = row * 2

    box = types.SimpleNamespace()
    sot.trace(record, fullgraph=True)(whole_numbers(50, 40))
    assert list(vars(box)) == ["peak", "last"]


def _orthogonalise_the_top(a):
    for k in range(40):
        for j in range(k + 1, 40):
            a[:128, j] -= a[:128, k] * (a[:128, k].max() * 0.001 + a[:128, j].min() * 0.001) + 1.0


def _sweep_right(a):
    for k in range(1, 3072):
        a[:, k] = a[:, k - 1] + 1.0


def _sweep_left(a):
    for k in range(4094, 1023, -1):
        a[:, k] = a[:, k + 1] + 1.0


def _sweep_in_pairs(a):
    for k in range(1, 1536):
        a[:, 2 * k] = a[:, 2 * k - 1] + 1.0
        a[:, 2 * k + 1] = a[:, 2 * k] + 1.0


@pytest.mark.parametrize(
    ("function", "shape", "remark"),
    [
        (_orthogonalise_the_top, (256, 40), "transposed copy"),
        *((sweep, (70, 4096), "slab") for sweep in (_sweep_right, _sweep_left, _sweep_in_pairs)),
    ],
)
def test_elements_that_a_loop_does_not_write_are_left_to_other_threads(function, shape, remark):
    assert remark in remarks_after_checking(function, whole_numbers(*shape))
    assert not (_written(sot.trace(function), shape) & ~_written(function, shape)).any()


def _remainder_after_a_branch(a, b, out):
    for i in range(len(out)):
        out[i] = a[i] % (a[-1 - i] if b[i] else a[i - 1])


def _quotient_after_a_loop(a, b, out):
    for i in range(len(out)):
        x = 0.0
        while x < 3 + b[i]:
            x += a[i]
        out[i] = 1 / (x + a[i] * 0)


@pytest.mark.parametrize("function", [_remainder_after_a_branch, _quotient_after_a_loop])
def test_lanes_past_the_end_stay_quiet_after_paths_have_met(function):
    assert "vectors" in remarks_after_checking(function, np.arange(1.0, 132), np.arange(131) % 2.0, np.zeros(131))


def test_python_gets_one_object_for_one_view():
    def share(a, log):
        once, looped, returned = (np.sqrt(a * a + k).T for k in range(3))
        log.append(once)
        log.append(once)
        for _ in range(len(a)):
            log.append(looped)
        log.append(returned)
        return returned

    log = []
    result = sot.trace(share, fullgraph=True)(whole_numbers(200, 100), log)
    assert log[0] is log[1] and log[2] is log[3] and log[-1] is result


def test_a_view_that_a_loop_carries_stays_one_object():
    def kept_or_renamed(a):
        first = second = a[1:]
        for i in range(len(a)):
            if a[i] > 99:
                second = second + 1
            a[i] += 1
            third = fourth = a[2:]
        return first, second, third, fourth

    first, second, third, fourth = sot.trace(kept_or_renamed, fullgraph=True)(whole_numbers(50))
    assert first is second and third is fourth


def test_a_scalar_that_does_not_fit_raises_in_a_restructured_loop():
    def fill(b, c):
        for i in range(b.shape[1]):
            for j in range(1, 2):
                b[:, i] = c[i, j]

    remarks_after_checking(fill, np.zeros((3, 700), np.int16), np.full((700, 2), 65535, np.uint16), exits=True)
