import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sot
from sot.ops import crop
from tests.features.test_acceptance import ramp, same


def whole(fn, backend):
    return sot.trace(fn, fullgraph=True, backend=backend)


def outcome(fn, *args):
    try:
        result = fn(*args)
    except (TypeError, ValueError) as error:
        return type(error), str(error)
    return result.shape, result.tolist()


@pytest.mark.parametrize("box", [tuple, list, np.array, lambda pair: [np.int8(pair[0]), np.array(pair[1])]])
def test_every_window_matches_eager_with_one_compile(box, backend):
    def fn(x, shape, offsets):
        return crop(x, shape, offsets) + 1

    traced, x = whole(fn, backend), ramp(4, 5)
    pairs = st.tuples(st.integers(-2, 6), st.integers(-2, 6))

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(pairs, pairs)
    def check(shape, offsets):
        assert outcome(traced, x, np.array(shape), box(offsets)) == outcome(fn, x, np.array(shape), box(offsets))

    check()
    assert sot.stats(traced).compiles == 1


@pytest.mark.parametrize(
    "fn",
    [
        lambda x, i, j: crop(x, (8, 8), (i, j)).mean(),
        lambda x, i, j: crop(x, (-1, -1), (i, j)).sum(),
        lambda x, i, j: crop(x, (-1, 2), (i // 2 + 1, 2 * j % 7))[:3] * 2,
        lambda x, i, j: crop(crop(x, offsets=(i, j)), (1, 1), (0, 0)) * 2,
    ],
)
def test_offsets_that_equal_each_other_or_an_extent_do_not_recompile(fn, backend):
    traced, x = whole(fn, backend), ramp(64, 100, dtype=float)
    for i, j in [(40, 40), (41, 64), (0, 0), (1, 1), (64, 100), (-1, 3), (56, 92), (500, 0)]:
        assert outcome(traced, x, i, j) == outcome(fn, x, i, j)
    assert sot.stats(traced).compiles == 1


def test_a_first_call_out_of_bounds_does_not_fix_the_outcome(backend):
    traced = whole(lambda x, i: crop(x, (2,), (i,)) * 2, backend)
    with pytest.raises(ValueError, match="axis 0"):
        traced(ramp(4), 3)
    same(traced(ramp(4), 2), ramp(4)[2:] * 2)
    assert sot.stats(traced).compiles == 1


def test_bounds_are_checked_between_effects_even_if_the_view_is_unused(backend):
    def fn(x, log, i):
        x[0] = 7
        log.append("before")
        crop(x, (2,), (i,))
        x[1] = 7
        log.append("after")

    traced = whole(fn, backend)
    traced(ramp(4), [], 0)
    x, log = ramp(4), []
    with pytest.raises(ValueError, match="axis 0"):
        traced(x, log, 3)
    assert (x.tolist(), log) == ([7, 1, 2, 3], ["before"])


def test_traced_code_can_catch_the_error(backend):
    def fn(x, i):
        try:
            return crop(x, (2,), (i,)).sum()
        except ValueError:
            return None

    traced = whole(fn, backend)
    assert [traced(ramp(4), i) for i in (1, 3, 0)] == [3, None, 1]


def test_loop_indices_as_offsets(backend):
    def fn(x, out, n):
        for i in range(n):
            crop(out, (1, -1), (i, 0))[...] += crop(x, (3, -1), (i, 0)).sum(axis=0)

    traced, x = whole(fn, backend), ramp(12, 3)
    got, want = np.zeros((12, 3), np.float32), np.zeros((12, 3), np.float32)
    for n in 7, 10:
        traced(x, got, n), fn(x, want, n)
    for run, out in (traced, got), (fn, want):
        with pytest.raises(ValueError, match="axis 0"):
            run(x, out, 11)
    same(got, want)


@pytest.mark.parametrize("n", [6, 100])
def test_what_follows_from_shapes_is_static(n, backend):
    def fn(x, i):
        y = crop(x, (-1, x.shape[1] // 2, 2), (x.shape[0] // 2, i, i))
        return {f"{y.shape}": y}

    assert list(whole(fn, backend)(np.zeros((n, n, 4)), 1)) == [f"({n // 2}, {n // 2}, 2)"]


@pytest.mark.parametrize(
    ("fn", "error"),
    [
        (lambda x: crop(x, (5, 1)) + 1, ValueError),
        (lambda x: crop(x, (1, -2)), ValueError),
        (lambda x: crop(x, offsets=(0, 0, 0)), ValueError),
        (lambda x: crop(x, (1, True)), TypeError),
        (lambda x: crop(x, np.array([1.0, 1.0])), TypeError),
        (lambda x: crop(x, (1, 1), np.array([True, False])), TypeError),
        (lambda x: crop(x, (1, x[0, 0])), TypeError),
        (lambda x: crop(x, 2), TypeError),
        (lambda x: crop([x]), TypeError),
    ],
)
def test_errors_are_the_same_when_traced(fn, error, backend):
    assert outcome(fn, ramp(4, 5))[0] is error
    assert outcome(whole(fn, backend), ramp(4, 5)) == outcome(fn, ramp(4, 5))


@pytest.mark.parametrize("x", [np.array(3.0), np.zeros((1,) * 8, bool), np.arange(4).astype("M8[s]")])
def test_any_rank_and_dtype_gives_a_view(x, backend):
    x.flags.writeable = False
    for run in crop, whole(lambda x: crop(x), backend), whole(crop, backend):
        y = run(x)
        same(y, x)
        assert y is not x and np.shares_memory(x, y) and not y.flags.writeable
