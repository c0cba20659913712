"""Programs that native code once got wrong, or that sit on the edge of what it may assume."""

import itertools
import operator

import numpy as np
import pytest

import sot
from sot.tracing import compiler_of
from tests.cases.comparison import assert_same
from tests.cases.harness import differential, ramp


@differential
def test_an_array_that_only_lends_its_shape_still_warns(whole):
    def f(a):
        return np.zeros_like(1 / a) + a

    return whole(f)(np.zeros(50))


@differential
def test_a_side_exit_does_not_see_a_buffer_that_was_reused_since(whole, attempt):
    def f(x, table, picks, log):
        for i in range(len(picks)):
            first = x[0]
            x = table * (i + 1.0)
            try:
                log[i] = table[picks[i]].sum() + x[::-1][0]
            except IndexError:
                log[i] = first
        return x

    picks, log = np.zeros((6, 40), int), np.zeros(6)
    picks[4, 7] = 1000
    return attempt(whole(f), np.ones(50), np.arange(1.0, 51), picks, log), log


@differential
def test_a_side_exit_does_not_repeat_a_call(jit):
    def f(stack, a):
        for i in range(len(a)):
            a[i] = a[i] * 2 + a[i - 1] * 3 + stack.pop() % 7
        return a

    stack = [*range(40), 2**70, *range(20)]
    return jit(f)(stack, ramp(50)), stack


@differential
def test_a_division_stays_behind_the_test_that_protects_it(jit, attempt):
    def f(a, d):
        while True:
            if d == 0:
                raise ValueError("no step")
            a -= np.float64(1) / d
            if a[0] < 0:
                return a

    traced = jit(f)
    return traced(np.ones(50), np.float64(3)), attempt(traced, np.ones(50), np.float64(0))


@differential
def test_what_follows_a_bad_index_does_not_warn(whole, attempt):
    def f(a, picks):
        return 1 / a[picks] + 1 / a

    return attempt(whole(f), np.zeros(50), np.arange(1, 51))


@differential
def test_a_place_is_up_to_date_when_a_call_reads_it(jit):
    def f(a, state, history):
        for i in range(len(a)):
            a[i] = a[i] * 2 + a[i - 1] * 3 + a[i - 2]
            state["last"] = a[i]
            history.extend(state.values())

    state, history = {"last": np.float64(0)}, []
    jit(f)(ramp(50), state, history)
    return state, history


@differential
def test_places_are_made_in_order(jit):
    def f(a, state):
        for i in range(len(a)):
            if a[i] > 1:
                state["high"] = i
            if a[i] < -1:
                state["low"] = i
        return state

    return jit(f)(ramp(50), {})


@differential
def test_two_keys_may_name_one_place(jit):
    def f(a, state, first, second):
        for i in range(len(a)):
            if a[i] > 1:
                state[first] = i
            if a[i] < -1:
                state[second] = -i
        return state

    traced = jit(f)
    return [traced(ramp(n), {1: 0, 2: 0}, 1, key) for n in range(40, 50) for key in (2, 1)]


@differential
def test_a_mask_picks_from_short_arrays_of_narrow_elements(whole):
    def f(a, mask):
        return a[mask > 0], a + a

    cases = [("u1", 8), ("?", 5), ("i2", 6), ("f4", 40), ("i1", 64), ("f2", 20), ("i2", 100)]
    return [whole(f)(np.arange(n).astype(dtype), ramp(n)) for dtype, n in cases]


@differential
def test_a_value_that_all_lanes_share_is_computed_on_a_branch(whole):
    def f(a, out, scale):
        for i in range(len(a)):
            x, out[i] = a[i], 0
            if x > 0:
                step = x if x > 1 else scale
                for k in range(len(a)):
                    step += scale * k
                    scale_k = scale * k if k > 3 else scale
                    step += scale_k
                out[i] = step

    a, out = ramp(70), np.zeros(70)
    whole(f)(a, out, np.float64(2))
    return out


@differential
def test_a_kernel_has_both_an_inner_loop_and_an_array_among_its_objects(whole, close):
    def f(a, log):
        for i in range(len(a)):
            log.append(a[i : i + 1])
            a[i] = np.arcsinh(a[i] * 2 + a[i - 1]) - a[i - 2] * 3

    a = ramp(50)
    whole(f)(a, [])
    return close(a)


@differential
def test_a_tail_of_one_narrowed_element_leaves_its_neighbours_alone(whole):
    def f(wide, narrow):
        for i in range(len(wide)):
            narrow[i] = wide[i]

    rooms = [np.full(40, 77, dtype) for dtype in ("i4", "i2", "i1")]
    for room in rooms:
        whole(f)(np.arange(17), room[:17])
    return rooms


@differential
def test_a_range_may_be_too_long_for_len_alone(whole, attempt):
    def probe(n):
        numbers = range(n * n)
        return numbers[5], numbers[-1], 7 in numbers

    probe, measure = whole(probe), whole(lambda n: len(range(n * n)))
    return [(probe(n), attempt(measure, n)) for n in (3, 4, 2**40)]


@differential
def test_complex_clip_with_crossed_bounds(whole):
    def f(z, low, high):
        return np.clip(z * 2, low, high), (z * 2).clip(low, None), np.clip(z * 2, z[::-1] + 9, z)

    z = ramp(50) + 1j * ramp(50)[::-1]
    return [whole(f)(z, *bounds) for bounds in ((5, 2), (5 + 1j, 5 - 1j), (2.0, 5.0))]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_a_modulus_is_within_four_eps_at_every_scale(dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    scales = 2.0 ** rng.integers(limits.minexp + 9, limits.maxexp - 9, 20_000)
    z = (scales * (rng.uniform(1, 2, len(scales)) + 1j * 2.0 ** rng.uniform(-8, 8, len(scales)))).astype(dtype)
    traced = sot.trace(lambda z: abs(z), fullgraph=True)
    np.testing.assert_allclose(traced(z), abs(z.astype(np.clongdouble)), rtol=4 * float(limits.eps), atol=0)
    assert sot.stats(traced).kernels


def test_every_side_exit_hands_over_many_live_scalars():
    kinds = ["a[{0}] * k", "int(a[{0}]) + k", "a[{0}] > k", "np.float32(a[{0}]) if k else {0}", "a[{0}] * 1j"]
    made = [f"x{at} = {kinds[at % 5].format(at)}" for at in range(90)]
    checks = [f"if k: big[{at}] = n = n * int(big[{at}]) % 1000" for at in range(45)]
    uses = [f"a[{at}] = abs(x{at} + x{89 - at})" for at in range(45)]
    body = [*made[:45], *(line for lines in zip(made[:44:-1], checks, uses, strict=True) for line in lines)]
    body += [f"a[{at}] += abs(x{at} + 0)" for at in range(0, 90, 2)]
    scope = {"np": np}
    exec("\n  ".join(["def f(a, big, n):\n for k in range(len(a) - 97):", *body]) + "\n return a, big, n", scope)
    traced = sot.trace(scope["f"], fullgraph=True)
    for at in range(0, 45, 4):
        big = np.where(np.arange(45) == at, 2**62 + 1, 1)
        assert_same(traced(np.arange(100.0), big.copy(), 7), scope["f"](np.arange(100.0), big, 7))
    assert sum(kernel.side_exits for kernel in compiler_of(traced).kernels) == 12


@differential
def test_extents_that_were_equal_at_first_may_differ_later(whole):
    traced = whole(lambda a, b: (len(a) - len(b), a * 2 + len(b)))
    return [traced(ramp(50), ramp(length)) for length in (50, 60)]


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
def test_a_complex_and_a_real_combine_as_in_this_version_of_python(operation):
    def f(z, x, n, steps):
        for _ in range(steps):
            results = operation(z, x), operation(x, z), operation(z, n), operation(n, z), operation(z, complex(x, 1))
        return results

    traced, edges = sot.trace(f, fullgraph=True), [0.0, -0.0, 2.0, -np.inf, np.nan]
    for real, imag, x in itertools.product(edges, repeat=3):
        arguments = complex(real, imag), x, -3, 50
        assert repr(traced(*arguments)) == repr(f(*arguments)), arguments
    assert sot.stats(traced).kernels


@differential
def test_a_loop_may_reduce_with_a_scalar_operand(whole):
    def f(a, places):
        for i in range(1, len(a) - 1):
            places[i] = a[i, : i + 1].argmin()
        return places

    return whole(f)(np.cos(np.arange(31.0 * 37)).reshape(31, 37), np.zeros(31))


@differential
def test_a_scan_of_an_empty_view_writes_nothing(whole):
    def f(t):
        t[::-1, :, 1:].T[...] ^= np.cumsum(t[:, ::-1, :-1].T, axis=2).astype(np.int32)
        return t, np.cumsum(t[:, 3, 1:] * 1.5, axis=1)

    return whole(f)(np.ones((17, 17, 1), np.int32))


@differential
def test_sums_that_share_their_lanes_with_a_roll(whole):
    def f(t):
        return np.roll(t, -1, axis=1) * 2, t[:, :, 1].sum(axis=0), t[:, :, 2].sum(axis=0)

    return [whole(f)(np.rint(ramp(257, width, 5) * 3)) for width in (5, 8, 11, 16)]


@differential
def test_a_sum_over_an_empty_axis_has_numpys_order(whole):
    def f(t):
        return (t.T[2:].transpose(2, 0, 1) * 2).sum(axis=1) + 1

    return whole(f)(np.ones((37, 16, 1), order="F"))


@differential
def test_a_scatter_into_an_empty_array_is_refused_as_in_numpy(whole, attempt):
    def f(t, places):
        t[:, -1][places] += (t * 2).sum(axis=0)

    return attempt(whole(f), np.ones((0, 40, 5)), np.zeros(40, int))


@differential
def test_staged_rows_keep_what_an_earlier_lap_of_an_outer_loop_wrote(whole):
    def f(x):
        return np.sqrt(x).transpose(1, 0, 2, 3).argmax(-1)

    rng = np.random.default_rng(0)
    return [whole(f)(rng.random(shape)) for shape in [(5, 200, 5, 4), (5, 203, 7, 3), (5, 200, 6, 9)]]


@differential
def test_threads_that_write_parts_of_the_same_rows_do_not_undo_each_other(whole):
    def by_an_axis(x):
        return np.sqrt(x).transpose(1, 0, 2, 3).argmax(-1)

    def by_a_loop(out, x):
        for j in range(out.shape[1]):
            out[:, j] = np.sqrt(x[j].T) + j
        return out

    rng = np.random.default_rng(0)
    x, y = rng.random((5, 10_000, 5, 4)), rng.random((5, 5, 10_000))
    by_an_axis, by_a_loop = whole(by_an_axis), whole(by_a_loop)
    return [(by_an_axis(x).sum(0), by_a_loop(np.zeros((10_000, 5, 5)), y).astype(bool).sum(0)) for _ in range(10)]


@differential
def test_a_sum_over_an_outer_axis_may_stage_its_rows(whole):
    def f(x, t):
        return (x[0] * t.transpose(0, 2, 1)).sum(0) + 0

    def g(x, t):
        return (x + t[0].T).sum(0) + 0

    x, t = np.rint(ramp(50, 200, 7) * 3), np.rint(ramp(50, 7, 200) * 3)
    return whole(f)(x, t), whole(g)(x, t)


@differential
def test_comparing_a_nan_with_infinity_is_quiet(whole):
    def f(rows):
        for i in range(len(rows)):
            cleaned = np.nan_to_num(rows[i]) * 2
            marked = np.where(rows[i] != -np.inf, 1.0, rows[i]) * 2
        return cleaned, marked

    return [whole(f)(np.full((70, width), np.nan, dtype)) for width in (1, 3) for dtype in "fd"]


@differential
def test_repeated_indices_in_column_order_are_visited_as_numpy_does(whole):
    def f(keys, values):
        last, sums = np.zeros(16), np.zeros(16)
        last[keys % 16] = values * 2
        np.add.at(sums, keys % 16, values * 2)
        return last, sums

    rng = np.random.default_rng(0)
    return whole(f)(rng.integers(0, 99, (7, 47)).T, rng.random((7, 47)).T)
