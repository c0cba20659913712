"""Loops and data-dependent branches: carried values, exits, dependences and errors midway."""

import math

import numpy as np

from tests.cases.harness import differential, ramp

BIG = 300_007


@differential(needs_kernel=True)
def test_carried_scalars_swap_and_rotate(whole):
    @whole
    def f(x, n):
        a, b, c, p, q = x[0], x[1], x[2], 1, 2
        for _ in range(n):
            a, b, c = b, c, a * 0.5 + b
            p, q = q, p
        return a, b, c, p, q

    return [f(ramp(3), n) for n in (5, 6, 0, 1, 301)]


@differential(needs_kernel=True)
def test_swapped_buffers_keep_their_identity(whole):
    @whole
    def f(old, new, steps):
        for _ in range(steps):
            new[1:-1] = 0.5 * (old[:-2] + old[2:])
            old, new = new, old
        return old

    seen = []
    for steps in (4, 7, 0, 200):
        a, b = ramp(9), np.zeros(9)
        result = f(a, b, steps)
        seen.append((result is a, result is b, a, b))
    return seen


@differential(needs_kernel=True)
def test_accumulator_changes_type_on_the_first_iteration(whole):
    @whole
    def f(x):
        total = 0
        for i in range(len(x)):
            total += x[i]
        return total

    return [f(x) for x in (ramp(50), ramp(0), ramp(50).astype("f4"), np.arange(9, dtype="u1"), ramp(5, 2), ramp(1))]


@differential
def test_carried_type_settles_after_three_iterations(jit):
    @jit
    def f(x, n):
        a, b, c = 1, 2, 3
        for i in range(n):
            a, b, c = b + 1, c * 2, x[i] + a
        return a, b, c

    return [f(ramp(40).astype("f4"), n) for n in (40, 0, 1, 2, 3, 4)]


@differential
def test_carried_array_changes_shape(jit):
    @jit
    def f(x):
        grown = x[:1]
        while len(x) > 1:
            x = x[: len(x) // 2] - x[len(x) - len(x) // 2 :]
            grown = np.concatenate([grown, x])
        return x, grown

    return f(ramp(16)), f(ramp(37)), f(ramp(1))


@differential
def test_zero_trips_leave_a_variable_unbound(jit, attempt):
    @jit
    def f(x, n):
        x[0] += 1
        for i in range(n):
            last = x[i] * 2
        return last, i

    x = ramp(4)
    return [attempt(f, x, n) for n in (3, 4, 0, -2, 1)], x


@differential(needs_kernel=True)
def test_loop_variable_and_bound_are_reassigned(whole):
    @whole
    def f(x, n):
        i = -7
        for i in range(n):
            x[i] += n
            n -= 1
            i *= 2
            x[i] -= 0.5
        return x, i, n

    return [f(ramp(20), n) for n in (5, 10, 0)]


@differential
def test_range_steps_of_either_sign(jit):
    @jit
    def f(x, start, stop, step):
        count, i = 0, None
        for i in range(start, stop, step):
            count += 1
            x[i] = count
        return x, count, i

    bounds = [(0, 10, 3), (1, 9, 4), (9, -1, -1), (8, -9, -5), (3, 3, 1), (5, 2, 1), (2, 5, -1), (np.int8(2), 4, 9)]
    return [f(np.zeros(10), *b) for b in bounds]


@differential(needs_kernel=True)
def test_break_continue_and_else(whole):
    @whole
    def f(x, limit):
        total = x[0] * 0
        for i in range(len(x)):
            if x[i] < 0:
                continue
            if total > limit:
                break
            total += x[i]
            x[i] = total
        else:
            total = -total
        return total, i, x

    return [f(ramp(30), limit) for limit in (3.0, 1e9, -1.0, 8.0)]


@differential(needs_kernel=True)
def test_return_from_nested_loops(whole):
    @whole
    def f(m, target):
        for i in range(m.shape[0]):
            for j in range(m.shape[1]):
                if m[i, j] == target:
                    return i, j
                m[i, j] = -1
        return -1, -1

    inputs = [np.arange(12).reshape(3, 4) for _ in range(4)]
    return [f(m, target) for m, target in zip(inputs, (6, 0, 11, 99))], inputs


@differential(needs_kernel=True)
def test_inner_else_continues_the_outer_loop(whole):
    @whole
    def f(n):
        primes, count = np.zeros(n, np.int64), 0
        for candidate in range(2, n):
            for k in range(count):
                if candidate % primes[k] == 0:
                    break
            else:
                primes[count] = candidate
                count += 1
        return primes[:count], count

    return f(60), f(400), f(2)


@differential(needs_kernel=True)
def test_while_until_converged(whole):
    @whole
    def f(x, tolerance):
        root, steps = x, 0
        while np.abs(root * root - x).max() > tolerance and steps < 50:
            root = 0.5 * (root + x / root)
            steps += 1
        return root, steps, root is x

    return f(ramp(5) + 2, 1e-9), f(ramp(7) + 900, 1e-3), f(np.ones(3), 1e-9), f(ramp(5) + 2, -1.0)


@differential(needs_kernel=True)
def test_while_condition_short_circuits_the_index(whole):
    @whole
    def f(x):
        for i in range(1, len(x)):
            key, j = x[i], i - 1
            while j >= 0 and x[j] > key:
                x[j + 1] = x[j]
                j -= 1
            x[j + 1] = key
        n = 0
        while n < len(x) and x[n] < 1:
            n += 1
        return x, n

    return f(ramp(20)), f(ramp(31) - 5), f(ramp(0))


@differential
def test_branch_arms_have_their_own_effects(jit):
    @jit
    def f(x, y):
        if x.max() > 2:
            x -= 1
            out = x
        elif x[0] > y[0]:
            y[0] = 7
            out = y
        else:
            out = x + y
        out *= 2
        return out is x, out is y, out, x, y

    return [f(ramp(3) + shift, ramp(3)) for shift in (5, 0.5, -1, 6)]


@differential(needs_kernel=True)
def test_untaken_arm_neither_raises_nor_warns(whole):
    @whole
    def f(x, index, d):
        out = np.zeros(len(index))
        for i in range(len(index)):
            if index[i] < len(x) and d != 0:
                out[i] = x[index[i]] + 10 // d
            out[i] += 1 / x[i] if x[i] != 0 else np.sqrt(x[i] + 4)
        return out

    x = np.array([2.0, 0, -9, 0] * 8)
    return f(x, np.arange(32), 3), f(x, np.arange(32) * 10**9, 3), f(x, np.arange(32), 0)


@differential
def test_arms_disagree_in_type(jit):
    @jit
    def f(x):
        best, out = None, []
        for v in x:
            if best is None or v > best:
                best = v
            out.append(max(v, 0) if v < 1 else "large")
        return best, out

    return f(ramp(6)), f(-ramp(6).astype("f4")), f(ramp(0))


@differential(needs_kernel=True)
def test_builtin_min_and_max_keep_the_first_on_nan(whole):
    @whole
    def f(x):
        low = high = x[0]
        for i in range(1, len(x)):
            low, high = min(low, x[i]), max(x[i], high)
        return low, high

    return [f(np.array(x)) for x in ([2.0, 1, 3], [np.nan, 1, 3], [2, np.nan, 1], [2, 3, np.nan], [0.0, -0.0, -0.0])]


@differential(needs_kernel=True)
def test_triangular_slices(whole, close):
    @whole
    def f(a, b):
        n = len(b)
        for k in range(n):
            a[k + 1 :, k] /= a[k, k]
            a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
            b[k] -= a[k, :k] @ b[:k]
        return a, b

    results = [f(ramp(n, n) + 9 * np.eye(n), ramp(n)) for n in (5, 12, 1)]
    return [(a, close(b)) for a, b in results]


@differential(needs_kernel=True)
def test_slices_run_off_both_ends(whole):
    @whole
    def f(x, radius):
        out = np.zeros((len(x), 2), np.int64)
        for i in range(len(x)):
            window = x[i - radius : i + radius + 1]
            out[i] = len(window), window.sum() + x[:-i].sum()
        return out

    return f(np.arange(8), 1), f(np.arange(9), 3), f(np.arange(4), 9)


@differential(needs_kernel=True)
def test_negative_indices_wrap(whole):
    @whole
    def f(x, offsets):
        out = np.zeros_like(x)
        for i in range(len(x)):
            out[-i] = x[i - 1] - x[i - len(x)] * x[offsets[i]]
        return out

    return [f(ramp(n), np.arange(n) * 5 % (2 * n) - n) for n in (6, 41, 1)]


@differential
def test_python_int_outgrows_int64_while_writing(jit):
    @jit
    def f(x, n):
        product = 1
        for i in range(n):
            x[i] += 1
            product *= i + 1
            x[i] += product % 1009
        return product, x

    return [f(np.zeros(40, np.int64), n) for n in (10, 20, 21, 40, 5)]


@differential
def test_only_an_intermediate_outgrows_int64(jit):
    @jit
    def f(out, state):
        for i in range(len(out)):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**61
            out[i] = (state << 20) >> 60
        return state, out

    return f(np.zeros(1, np.int64), 0), f(np.zeros(50, np.int64), 1), f(np.zeros(50, np.int64), -(2**63))


@differential
def test_numpy_int_wraps_where_python_int_would_not(jit):
    @jit
    def f(x):
        wrapped, exact = 1, 1
        for v in x:
            wrapped = wrapped * 31 + v
            exact = exact * 31 + int(v)
        return wrapped, exact

    return f(np.arange(5)), f(np.arange(30)), f(np.arange(30, dtype="u1"))


@differential
def test_python_int_too_large_to_store(jit, attempt):
    @jit
    def f(x):
        value = 1
        for i in range(len(x)):
            x[i] = value
            value *= 3

    inputs = [np.zeros(n, t) for n, t in [(30, "i8"), (50, "i8"), (50, "i1"), (50, "u8"), (50, "f8")]]
    return [attempt(f, x) for x in inputs], inputs


@differential(needs_kernel=True)
def test_python_division_signs_in_a_loop(whole):
    @whole
    def f(n, d):
        out = np.zeros((2 * n, 6))
        for i in range(-n, n):
            out[i + n] = i // d, i % d, i / d, i >> 1, (i * 0.5) % d, int(i * 0.7)
        return out

    return f(7, 3), f(9, -4), f(20, -1)


@differential
def test_index_error_midway_keeps_earlier_writes(jit, attempt):
    @jit
    def f(a, b, n):
        for i in range(n):
            a[i] += 1
            b[i] = a[i + 1] * 2

    calls = [(ramp(na), np.zeros(nb), n) for na, nb, n in [(40, 40, 39), (40, 40, 40), (40, 21, 39), (40, 40, 9)]]
    return [attempt(f, *call) for call in calls], calls


@differential
def test_zero_division_midway_keeps_earlier_state(jit, attempt):
    steps = 0

    @jit
    def f(x, pole):
        nonlocal steps
        for i in range(len(x)):
            steps += 1
            x[i] = 7
            x[i] += 1.0 / (i - pole)

    inputs = [np.zeros(20) for _ in range(4)]
    return [(attempt(f, x, pole), steps) for x, pole in zip(inputs, (-1, 13, 0, 50))], inputs


@differential
def test_math_domain_error_midway(jit, attempt):
    @jit
    def f(x):
        for i in range(len(x)):
            x[i] = math.sqrt(x[i]) + int(x[i])

    inputs = [np.array([4.0, 2, v, 9]) for v in (1, -1, np.inf, np.nan)]
    return [attempt(f, x) for x in inputs], inputs


@differential
def test_error_late_in_a_big_loop_writes_nothing_after(jit, attempt):
    @jit
    def f(out, table, index):
        for i in range(len(out)):
            out[i] = table[index[i]] * 2

    good = np.arange(BIG) % 5
    bad = np.where(np.arange(BIG) == 100_003, 5, good)
    outs = np.zeros(BIG), np.zeros(BIG)
    return [attempt(f, out, ramp(5), index) for out, index in zip(outs, (good, bad))], outs


@differential(needs_kernel=True)
def test_recurrence_forbids_threads(whole):
    @whole
    def f(x):
        for i in range(1, len(x)):
            x[i] += 0.999 * x[i - 1]
        return x

    return f(ramp(10)), f(ramp(BIG))


@differential(needs_kernel=True)
def test_dependence_distance_is_an_argument(whole):
    @whole
    def f(x, distance):
        for i in range(20, len(x) - 20):
            x[i + distance] = x[i] * 0.5 + 1
        return x

    return [f(ramp(300), distance) for distance in (0, -1, 1, 3, 7, 16, -5)]


@differential(needs_kernel=True)
def test_dependence_through_aliased_arguments(whole):
    @whole
    def f(dst, src):
        for i in range(len(dst)):
            dst[i] = src[i] + src[0]

    a, b, c, d = ramp(200), ramp(200), ramp(200), ramp(200)
    f(a[:100], a[100:]), f(b[1:], b[:-1]), f(c, c), f(d[::-1], d)
    return a, b, c, d


@differential(needs_kernel=True)
def test_scatter_collides_in_a_big_loop(whole):
    @whole
    def f(bins, weights):
        totals = np.zeros(7)
        for i in range(len(bins)):
            totals[bins[i]] += weights[i]
        return totals

    return f(np.arange(9) % 7, ramp(9)), f(np.arange(BIG) * 5 % 7, ramp(BIG))


@differential(needs_kernel=True)
def test_scalar_sum_keeps_its_order(whole):
    @whole
    def f(x):
        plain = compensated = error = x[0] * 0
        for v in x:
            plain += v
            y = v - error
            t = compensated + y
            error = (t - compensated) - y
            compensated = t
        return plain, compensated, error

    return f(ramp(BIG).astype("f4")), f(np.array([1e16, 1, -1e16, 1] * 16))


@differential(needs_kernel=True)
def test_wavefront_forbids_interchange(whole):
    @whole
    def f(m):
        for j in range(1, m.shape[1]):
            for i in range(m.shape[0] - 1):
                m[i, j] = 0.5 * m[i + 1, j - 1] + 0.25 * m[i - 1, j]
        return m

    return f(ramp(5, 6)), f(ramp(70, 90)), f(ramp(40, 30).T)


@differential(needs_kernel=True)
def test_adjacent_loops_must_not_fuse(whole):
    @whole
    def f(a, b):
        for i in range(len(a)):
            a[i] = b[i] * 2
        for i in range(len(a) - 1):
            b[i] = a[i + 1] - a[-1]
        return a, b

    return f(np.zeros(8), ramp(8)), f(np.zeros(100), ramp(100))


@differential(needs_kernel=True)
def test_temporary_is_kept_for_the_next_iteration(whole):
    @whole
    def f(x, n):
        previous = older = x
        for _ in range(n):
            current = previous[::-1] * 0.5 + older
            older, previous = previous, current
        return older, previous, older is x

    return [f(ramp(5), n) for n in (6, 1, 2, 31)]


@differential(needs_kernel=True)
def test_invariant_looking_value_is_written_in_the_loop(whole):
    @whole
    def f(m):
        pivot = m[1]
        for i in range(len(m)):
            scratch = np.zeros(m.shape[1])
            scratch[i % 2] += m[1, 0]
            m[i] += pivot * 2 + scratch
        return m

    return f(ramp(4, 3)), f(ramp(30, 5))


@differential
def test_list_collects_fresh_arrays_and_aliases(jit):
    @jit
    def f(x, n):
        fresh, aliases, scalars = [], [], []
        for i in range(n):
            x *= 0.5
            fresh.append(x + i)
            aliases.append(x[:2])
            scalars.append(x[0])
        return fresh, aliases, scalars

    return f(ramp(3), 3), f(ramp(3), 40), f(ramp(3), 0)


@differential
def test_list_grows_under_a_condition(jit):
    @jit
    def f(x):
        peaks = []
        for i in range(1, len(x) - 1):
            if x[i - 1] < x[i] > x[i + 1]:
                peaks.append(i)
        return peaks, np.array(peaks)

    return f(ramp(12)), f(-ramp(50)), f(np.arange(12.0))


@differential(needs_kernel=True)
def test_rows_swap_as_views_and_elements_as_values(whole):
    @whole
    def f(m, x):
        for i in range(len(x) // 2):
            m[i], m[-1 - i] = m[-1 - i], m[i]
            x[i], x[-1 - i] = x[-1 - i], x[i]
        return m, x

    return f(ramp(4, 2), ramp(4)), f(ramp(21, 3), ramp(21))


@differential(needs_kernel=True)
def test_escape_time_through_a_callee(whole):
    def escape(c, limit):
        re = im = 0.0
        for n in range(limit):
            re, im = re * re - im * im + c, 2 * re * im + 0.6
            if re * re + im * im > 4:
                return n
        return limit

    @whole
    def f(x, limit):
        out = np.zeros(len(x), np.int32)
        for i in range(len(x)):
            out[i] = escape(x[i], limit)
        return out

    return f(np.linspace(-2, 1, 200), 60), f(np.linspace(-1, 0, 31), 0), f(np.linspace(-1, 0, 31, dtype="f4"), 90)
