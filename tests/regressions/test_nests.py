"""Programs in which a transformation of loop nests once met a case that its conditions had left out."""

import re

import numpy as np
import pytest

import sot
from sot.codegen.machine.target import host
from sot.tracing import compiler_of
from tests.codegen.support import remarks_after_checking, whole_numbers
from tests.fuzz import thresholds


def test_a_store_to_a_variable_column_keeps_its_place_among_interleaved_ones():
    def f(a, x, k):
        a[:, k] = x
        a[:, 0] = x + 1
        a[:, 1] = x + 2
        a[:, 2] = x + 3

    a, x = whole_numbers(200, 3), whole_numbers(200)
    remarks_after_checking(f, a, x, 2, then=[(a, x, 1)])


def test_a_flattened_store_keeps_a_transposed_twin_up_to_date():
    def f(a, out):
        for j in range(1, a.shape[1] - 1):
            a[j : j + 2] += 1
            for k in range(a.shape[1]):
                out[j] = out[j - 1] % 5 + (a[:, j] * a[:, k]).max() + a[j].sum()

    def g(a, out):
        for j in range(1, a.shape[1] - 1):
            a[: j // 4] += 1
            for k in range(a.shape[1]):
                out[j] = out[j - 1] % 5 + (a[:, j] * a[:, k]).max() + a[j].sum()

    for function in (f, g):
        assert "transposed copy" in remarks_after_checking(function, whole_numbers(40, 40), whole_numbers(40))


def quiet_but_for_one_row(value):
    rows = np.zeros((40, 200))
    rows[20] = value
    return rows


def test_a_loop_has_not_settled_if_its_counter_reaches_a_mask_through_an_updated_temporary():
    def f(y, w):
        y = y.copy()
        for k in range(len(w)):
            d = w[k].copy()
            d -= y
            y[d > 0] += 1
        return y

    assert "in registers" in remarks_after_checking(f, np.ones(200), quiet_but_for_one_row(5))


def test_a_loop_has_not_settled_if_a_later_cast_may_warn():
    def f(y, w):
        y = y.copy()
        for k in range(len(w)):
            y[:] = np.where(y < 0, w[k].astype(np.float32), y)
        return y

    assert "in registers" in remarks_after_checking(f, np.ones(200, np.float32), quiet_but_for_one_row(1e300))


@pytest.mark.parametrize("search", [np.searchsorted, lambda a, v: np.interp(v, a, a)], ids=["searchsorted", "interp"])
def test_a_search_may_overwrite_its_own_table(search):
    def f(a, v):
        a[:] = search(a, v)

    remarks_after_checking(f, np.arange(200.0), np.arange(200.0)[::-1] * 2)


def test_checking_no_indices_does_not_vouch_for_others_like_them():
    def f(a, n, m, k):
        return a[np.full(n, k)], a[np.full(m, k)]

    a = whole_numbers(50)
    remarks_after_checking(f, a, 20, 30, 7, then=[(a, 0, 30, 70)], exits=True)


def huge_at(place):
    a = np.ones(100_000)
    a[place] = 1e300
    return a


def test_an_array_still_warns_if_its_only_whole_reader_is_recomputed_in_part():
    def f(a, b):
        x = a * b
        return (-x)[2:] + x[1:-1]

    remarks_after_checking(f, huge_at(0), huge_at(0))


def test_an_array_still_warns_if_a_shifted_read_of_it_is_broadcast_to_nothing():
    def f(a, b, n):
        x = a * b
        return x[1:] * np.ones((n, 1)), x[:-1] + 1

    a = huge_at(-1)
    remarks_after_checking(f, a, a, 2, then=[(a, a, 0)])


def test_rows_are_not_staged_across_a_flattened_loop():
    def f(g, h):
        return np.einsum("jikl,jikl->ikjl", g, h.transpose(2, 3, 0, 1).copy()).copy()

    with thresholds.lowered(), thresholds.outer_lanes():
        calls = [(whole_numbers(j, 129, 5, 7), whole_numbers(5, 7, j, 129)) for j in (8, 40)]
        remarks_after_checking(f, *calls[1], then=calls[:1])


def test_shuffles_that_llvm_misplaces_do_not_abort_the_process():
    def snap(x):
        return np.rint(np.minimum(np.maximum(x * np.float32(1), -8), 8)) + 0

    def f(t):
        return (np.einsum("ij,j...->i...", snap(t[-1]), snap(t[::-1, 0].T)) + 0)[..., 0]

    with thresholds.outer_lanes():
        remarks_after_checking(f, np.asfortranarray(whole_numbers(9, 16, 5, dtype=np.int32)))


@pytest.mark.skipif(not host().has_masks, reason="only AVX-512 has the registers")
def test_no_mask_is_read_from_a_register_that_its_instruction_cannot_name():
    def f(t, c):
        for i in range(4):
            mask = np.float64(c[:, ::2]) < 0
            t[i, :, ::2][mask] += (np.rint(np.minimum(np.maximum(c[:, ::-2] * np.float32(1), -8), 8)) + 0).astype("i4")[
                mask
            ]

    traced = sot.trace(f)
    ours, theirs = (whole_numbers(4, 37, 4, dtype=np.int32) for _ in range(2))
    c = whole_numbers(74, 8, dtype=np.float16)[::2, ::2]
    traced(ours, c)
    f(theirs, c)
    assert not re.search(r"movmsk\w*\s+%[xy]mm(1[6-9]|[23]\d)", compiler_of(traced).kernels[0].assembly())
    assert (ours == theirs).all()
