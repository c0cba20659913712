"""Kinds of fault that users have met in other Python and NumPy compilers. `sot` must have none of them."""

import collections
import os
import random
import signal
import types
import warnings

import numpy as np

from tests.cases.harness import differential

BIG = 300_007  # enough for vectorised and threaded paths, and odd, so that every vector loop has a tail

GAIN = 2.0
OFFSETS = np.array([1.0, 2.0, 3.0])


def noise(shape, seed=0, dtype=np.float64):
    return np.random.default_rng(seed).uniform(-4, 4, shape).astype(dtype)


# Iterators, closures and side effects


@differential
def test_map_inside_zip_is_lazy(jit):
    """zip stops at its shortest input, so map runs no further, and the rest of it is still there later."""

    def f(rows, factors):
        asked = []

        def double(k):
            asked.append(k)
            return 2 * k

        doubled = map(double, factors)
        scaled = [row * k for row, k in zip(rows, doubled)]
        return scaled, list(asked), next(doubled, None), asked

    g = jit(f)
    return [g([noise(3, s) for s in range(n)], [3, 5, 7, 11]) for n in (2, 2, 0, 5)]


@differential
def test_returned_generator_is_still_a_generator(jit):
    """A half-run generator that is returned stays lazy, accepts send, and keeps its return value."""

    def running(total, log):
        for step in range(2):
            log.append(step)
            total = total + (yield total)
        return total * 10

    def f(x, log):
        gen = running(x + 1, log)
        return next(gen), gen

    g, seen = jit(f), []
    for _ in range(2):
        log = []
        first, gen = g(np.arange(3.0), log)
        seen += [first, type(gen).__name__, list(log), gen.send(5.0)]
        try:
            gen.send(0.5)
        except StopIteration as stop:
            seen += [stop.value, log]
    return seen


@differential
def test_append_to_list_held_by_class(jit):
    """Appending to a list that lives on a class happens once for each call."""

    class Probe:
        readings = []

        def read(self, x):
            Probe.readings.append(x * 2)
            return len(self.readings)

    g = jit(Probe().read)
    return [g(np.full(2, float(k))) for k in range(3)], Probe.readings


@differential
def test_two_closures_share_one_cell(jit):
    """A write to a cell by one closure is seen at once by another, and by the caller afterwards."""
    rate = 1.0

    def halve():
        nonlocal rate
        rate = rate / 2

    def make_step():
        return lambda x: x * rate

    def f(x):
        step = make_step()
        before = step(x)
        halve()
        return before, step(x)

    g = jit(f)
    return [(g(np.arange(3.0)), rate) for _ in range(3)]


@differential
def test_reordering_an_ordered_dict_is_kept(jit):
    """A change of key order alone is a side effect, and later calls see the new order."""

    def f(recent, key):
        recent.move_to_end(key)
        return recent[key] - next(iter(recent.values()))

    recent = collections.OrderedDict((key, noise(2, i)) for i, key in enumerate("pqr"))
    g = jit(f)
    return [(g(recent, key), list(recent)) for key in "ppqrp"]


@differential
def test_shuffles_are_drawn_afresh(jit):
    """Every call draws a new permutation, and leaves each generator where plain Python would."""

    def f(x, rng):
        order = list(range(len(x)))
        random.shuffle(order)
        return x[order] + rng.permutation(x), random.sample(range(50), 3)

    random.seed(11)
    g, rng = jit(f), np.random.default_rng(11)
    return [g(np.arange(8.0), rng) for _ in range(3)], random.random(), rng.random()


@differential
def test_graph_break_inside_for_loop(jit):
    """Every local, including one set only on some iterations, survives a print in the middle of a loop."""

    def f(x, weights):
        kept, spare = None, x - 1
        for i, w in enumerate(weights):
            x = x * w
            if w < 0:
                print("negative at", i)
                kept = x + spare
                continue
            x = x + i
        return x, kept, spare, i, w

    g = jit(f)
    return [g(np.arange(3.0), ws) for ws in ([2, -1, 3], [2, -1, 3], [1, 2], [-2, -3])]


# Guards


@differential
def test_class_attribute_changes_between_calls(jit):
    """An attribute is read afresh after it changes on a base class, or is shadowed further down."""

    class Base:
        scale = 2.0

    class Derived(Base):
        pass

    item = Derived()
    g, x = jit(lambda x: x * Derived.scale + item.scale), np.arange(3.0)
    seen = [g(x), g(x)]
    for owner, value in (Base, 3.0), (Derived, 5.0), (item, 7.0):
        owner.scale = value
        seen.append(g(x))
    del Derived.scale
    return seen, g(x)


@differential
def test_same_code_with_other_defaults(jit):
    """Callees that share their code but not their default values give different answers."""
    shifts = [lambda x, by=k, *, times=k + 1: (x + by) * times for k in range(3)]
    g, x = jit(lambda fn, x: fn(x) - 1), np.arange(3.0)
    seen = [g(fn, x) for fn in shifts]
    shifts[0].__defaults__ = (40,)
    seen.append(g(shifts[0], x))
    shifts[0].__kwdefaults__["times"] = -2
    return seen, g(shifts[0], x)


@differential
def test_callee_passed_as_argument_changes(jit):
    """The callee is part of what a trace depends on, even when two callees have the same name."""
    callees = [lambda v: v + 3, lambda v: v * 3, np.negative, np.abs]
    g, x = jit(lambda fn, x: fn(fn(x) - 1)), np.arange(-2.0, 3.0)
    return [g(fn, x) for fn in callees + callees]


@differential
def test_list_argument_changes_length(jit):
    """A function that reads a list through a slice and len notices when the list grows or shrinks."""

    def f(levels):
        total = levels[-1] * 1.0
        for depth, level in enumerate(levels[:-1]):
            total = total + level / (len(levels) - depth)
        return total

    g = jit(f)
    return [g([noise(4, s) for s in range(n)]) for n in (2, 2, 4, 1, 3)]


@differential
def test_globals_are_not_frozen(jit):
    """A global number that is rebound, and a global array that is edited or replaced, are read afresh."""
    global GAIN, OFFSETS

    def f(x):
        out = np.empty_like(x)
        for i in range(len(x)):
            out[i] = x[i] * GAIN + OFFSETS[i]
        return out

    g, x = jit(f), np.arange(3.0)
    seen = [g(x), g(x)]
    GAIN = -0.5
    seen.append(g(x))
    OFFSETS[1] = 100.0
    seen.append(g(x))
    OFFSETS = np.array([7, 8, 9], np.int16)
    return seen, g(x)


@differential
def test_callee_in_another_module_is_redefined(jit):
    """No cache serves old code after a callee is redefined with the same name, file and line."""
    library, x = types.ModuleType("library"), noise(BIG)

    def f(x):
        return library.curve(x) + 1

    g, seen = jit(f), []
    for body in "x * 3", "x * 4", "x - 4":
        exec(compile(f"def curve(x): return {body}", "library.py", "exec"), vars(library))
        seen += [g(x), jit(f)(x)]
    return seen


@differential
def test_equal_scalars_of_different_type(jit):
    """1, True, 1.0 and NumPy's ones are equal and hash alike, yet each gives its own result type."""
    g, x = jit(lambda x, k: (x * k, k + k)), np.arange(3, dtype=np.int8)
    ones = [1, True, 1.0, np.float32(1), np.int64(1), np.True_, 1 + 0j]
    return [g(x, k) for k in ones + ones[::-1]]


@differential
def test_negative_zero_argument_is_not_zero(jit):
    """A trace made for 0.0 is not reused for -0.0, whether it comes bare or in a tuple."""
    g, x = jit(lambda x, z, pair: (np.copysign(x, z), x * z, x * pair[1])), np.arange(1.0, 4.0)
    return [g(x, a, (1, b)) for a, b in ((0.0, 0.0), (-0.0, 0.0), (0.0, -0.0), (np.nan, 0.0), (0.0, 0.0))]


# Aliasing and mutation


@differential
def test_arguments_overlap_on_a_later_call(jit):
    """Code built for separate arguments is not trusted when they come to be the same array, or to overlap."""

    def f(a, b):
        a += b * 0.5
        return a - b

    g, seen = jit(f), []
    for first, second in (0, BIG), (0, 0), (1, 0), (0, 1), (BIG, 0):
        store = noise(2 * BIG)
        seen += [g(store[first : first + BIG], store[second : second + BIG]), store]
    return seen


@differential
def test_neutral_arithmetic_makes_a_new_array(whole):
    """Adding zero, or scaling by one, gives a new array, and so does each of two equal expressions."""

    def f(x):
        return x + 0, x * 1, x / 1.0, x - 0.0, x * 2, x * 2

    g, x, seen = whole(f), np.arange(1.0, 5.0), []
    for _ in range(2):
        results = g(x)
        for i, result in enumerate(results):
            result += 10 * (i + 1)
        seen.append(results)
    return seen, x


@differential
def test_in_place_array_methods(jit):
    """Methods that change an array and return None are not dropped, and a change of shape is seen."""

    def f(x):
        x.sort()
        y = x * 2
        y.put([0, -1], [50.0, 60.0])
        y.resize((2, 4), refcheck=False)
        y[0, 1:3].fill(-1)
        return y + y.shape[0], y.ndim

    g, inputs = jit(f), [noise(6, 0), noise(6, 1)]
    return [g(x) for x in inputs], inputs


@differential
def test_indexed_update_with_repeats(jit):
    """a[i] += a[i] reads all before it writes, so a repeated index counts once; np.add.at counts each."""

    def f(a, b, index):
        index = index - 3
        a[index] += a[index]
        np.add.at(b, index, 1)

    g, a, b = jit(f), np.arange(1.0, 11.0), np.zeros(10, np.int64)
    for seed in range(2):
        g(a, b, np.random.default_rng(seed).integers(0, 8, BIG))
    return a, b


@differential
def test_overlapping_slice_assignment(jit):
    """Shifting or reversing part of an array onto itself acts as if the source were copied first."""

    def f(line, table, at):
        line[at + 1 :] = line[at:-1]
        line[:-3] = line[3:] * 0.5
        line[:] = line[::-1]
        for k in range(at, at + 2):
            table[k + 1 :, :] = table[k:-1, :]
            table[k] = k

    g, line, table = jit(f), noise(BIG), noise((7, 3))
    for at in 0, 0, 3:
        g(line, table, at)
    return line, table


@differential
def test_add_own_transpose_in_place(jit):
    """m += m.T uses the old m throughout, for a tiny matrix and for one too large for the stack."""

    def f(m):
        m += m.T
        m -= m[0]
        return m

    g = jit(f)
    return [g(noise((n, n))) for n in (3, 3, 1100)]


@differential
def test_roll_a_row_onto_itself(jit):
    """A roll fused with the store into its own source does not read what it has just written."""

    def f(grid, by):
        grid[0] = np.roll(grid[0], by)
        grid[1] = np.roll(grid[1], -by) + grid[0]

    g, grid = jit(f), noise((2, BIG))
    for by in 7, 7, -1:
        g(grid, by)
    return grid


@differential
def test_out_is_also_an_input(jit):
    """An out= array that the expression also reads is not used as scratch space, and is what is returned."""

    def f(x, y):
        result = np.subtract(x * x + y, x * 0.25, out=x)
        np.multiply(x, y + x, out=y, where=x > 0)
        return result

    g, x, y = jit(f), noise(BIG, 0), noise(BIG, 1)
    return [g(x, y) is x for _ in range(2)], x, y


@differential
def test_ravel_is_a_view_only_when_it_can_be(jit):
    """A write through ravel reaches a C-ordered array, and does not reach a transposed or gapped one."""

    def nudge(points, by):
        flat = points.ravel()
        flat += by

    def f(points):
        nudge(points, 0.5)
        return points[0, 0]

    g = jit(f)
    inputs = [noise((3, 4)), noise((4, 3)).T, noise((3, 9))[:, :4], noise((3, 4), 1)]
    return [g(points) for points in inputs], inputs


@differential
def test_negative_index_into_a_view(jit, attempt):
    """A negative index counts from the end of the view, wraps only once, and never reaches the parent."""

    def f(window, back):
        for i in range(len(window)):
            window[i - back] += 10 * (i + 1)
        return window[-1]

    g, parent = jit(f), np.arange(12.0)
    return [(attempt(g, parent[4:8], back), parent.copy()) for back in (0, 1, 4, 5)]


# Loops, fusion and threads


@differential
def test_loop_carried_array_starts_as_a_view(whole):
    """A running total that starts as a view of the input is rebound each time, and the input is unchanged."""

    def f(x, steps):
        total = x[:3]
        for i in range(steps):
            total = total * 0.5 + x[i : i + 3]
        return total

    g, x = whole(f), noise(40)
    return g(x, 30), g(x, 30), g(x, 1), x


@differential
def test_reduction_finishes_before_it_is_used(whole):
    """An elementwise step that uses a minimum or maximum sees the final value, never a running one."""

    def f(x):
        shifted = x - x.min()
        return shifted / shifted.max()

    g = whole(f)
    return g(noise(BIG)), g(np.linspace(9.0, -2.0, BIG))


@differential
def test_loop_accumulates_into_shared_elements(jit):
    """Iterations that update the same element lose no update, however the loop is run."""

    def f(labels, counts, totals):
        for i in range(len(labels)):
            counts[labels[i]] += 1
            totals[0] += labels[i]

    g, counts, totals = jit(f), np.zeros(5, np.int64), np.zeros(1, np.int64)
    for seed in range(2):
        g(np.random.default_rng(seed).integers(0, 5, BIG), counts, totals)
    return counts, totals


@differential
def test_variable_set_on_one_branch_only(jit, attempt):
    """A local set under a data-dependent test has its value when set, and raises when it never was."""

    def f(x):
        for i in range(len(x)):
            if x[i] > 2:
                last = x[i] * i
        return last

    g = jit(f)
    return [attempt(g, np.array(v)) for v in ([3.0, 5.0, 1.0], [0.0, 1.0, 2.0], [1.0, 1.0, 9.0])]


@differential
def test_python_integers_do_not_overflow(jit):
    """Python integers in a hot loop grow past 64 bits and stay exact."""

    def f(out, base):
        power = 1
        for i in range(len(out)):
            power = power * base + i
            out[i] = power % 1_000_003
        return power, 2**base

    g, seen = jit(f), []
    for size, base in (10, 3), (90, 3), (90, -7), (10, 70):
        out = np.zeros(size, np.int64)
        seen += [g(out, base), out]
    return seen


@differential
def test_large_kernel_after_fork(jit):
    """A function that has run on large arrays still runs in a forked child, and in the parent after it."""
    g, x = jit(lambda x: x * x + 2 * x), noise(4 * BIG)
    g(x)
    before = g(x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python 3.12+ warns if the process has threads
        child = os.fork()
    if child == 0:
        try:
            signal.alarm(20)
            os._exit(0 if np.array_equal(g(x), before) else 1)
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), g(x)


@differential
def test_endless_loop_can_be_interrupted(jit):
    """A signal handler gets to run during a loop that never ends, as Ctrl-C needs, and the function works after."""

    def f(state, factor):
        while abs(state[0]) > 1e-3:
            state[0] = state[0] * factor
        return state[0]

    g = jit(f)
    seen = [g(np.ones(1), -0.999) for _ in range(2)]
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        g(np.ones(1), -1.0)
    except KeyboardInterrupt:
        seen.append("interrupted")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    return seen, g(np.ones(1), -0.999)


# Exceptions and warnings


@differential
def test_array_error_reaches_the_handler_inside(jit):
    """An IndexError from an array goes to the function's own except and finally, in order."""

    def f(x, where, log):
        try:
            log.append("try")
            x[0] += 1
            y = x[where] * 2
        except LookupError as error:
            log.append(type(error).__name__)
            y = -x
        else:
            log.append("else")
        finally:
            log.append("finally")
        return y

    g, x, log = jit(f), np.arange(4.0), []
    return [g(x, where, log) for where in (1, 9, 2, np.array([0, 3]), np.array([0, 4]))], x, log


@differential
def test_bad_index_deep_in_a_large_gather(jit, attempt):
    """One bad index among many raises IndexError, even from a worker thread, and the output is untouched."""

    def f(out, table, index):
        out[:] = table[index] * 2 + 1

    g, table, seen = jit(f), noise(100), []
    for last in 99, 100, -101, -100:
        index, out = np.arange(BIG) % 100, np.zeros(BIG)
        index[-2] = last
        seen += [attempt(g, out, table, index), out]
    return seen


@differential
def test_store_past_the_end_of_a_row(jit, attempt):
    """A column out of range raises though its address is inside the array, and earlier stores remain."""

    def f(grid, width):
        for row in range(grid.shape[0] - 1):
            for column in range(width):
                grid[row, column] = 10 * row + column + 1

    g, grids = jit(f), [np.zeros((4, 3)) for _ in range(3)]
    return [attempt(g, grid, width) for grid, width in zip(grids, (3, 4, 2))], grids


@differential
def test_division_by_zero_follows_the_operand_type(jit, attempt):
    """Dividing by a NumPy zero warns or raises as errstate says; dividing by a Python zero always raises."""

    def f(x, convert):
        total = 0.0
        for i in range(len(x)):
            total += 1.0 / (float(x[i]) if convert else x[i])
        return total

    g, fine, bad = jit(f), np.array([2.0, 4.0, 8.0]), np.array([2.0, 0.0, 8.0])
    seen = [attempt(g, x, convert) for convert in (False, True) for x in (fine, bad)]
    with np.errstate(divide="raise"):
        return seen, attempt(g, bad, False), g(fine, False)


# Numbers, types and layouts


@differential
def test_numpy_scalars_stay_scalars(jit, attempt):
    """A NumPy scalar result is not a 0-d array: it rounds, hashes, and is not changed by +=."""

    def f(x):
        top = np.floor(x.max())
        same = top
        top += 1
        return top, same, round(top), isinstance(top, float), {top: 1}[top], np.asarray(top), x[0]

    g = jit(f)
    return [attempt(g, noise(5, 0, dtype)) for dtype in (np.float64, np.float64, np.float32)]


@differential
def test_nan_wins_in_min_and_max(jit):
    """NaN anywhere wins in max, min and maximum, and argmax and argmin point at the first one."""

    def f(x):
        return x.max(), np.min(x), x.argmax(), np.argmin(x), np.maximum(x, 1.0), np.fmin(x, 1.0), np.nanmax(x)

    g, seen = jit(f), []
    for holes in [], [0], [BIG - 1], [BIG // 2 + 1, BIG - 9]:
        x = noise(BIG)
        x[holes] = np.nan
        seen.append(g(x))
    return seen


@differential
def test_most_negative_integer_over_minus_one(jit):
    """The smallest integer divided by -1 wraps and warns as in NumPy, and does not kill the process."""
    g, seen = jit(lambda a, b: (a % b, a // b, np.fmod(a, b), a[0] % b[0])), []
    for dtype in np.int8, np.int32, np.int64:
        a = np.resize(np.array([np.iinfo(dtype).min, -7, 7, 7, -7], dtype), 67)
        b = np.resize(np.array([-1, 2, -2, -1, -3], dtype), 67)
        seen += [g(a, np.abs(b)), g(a, b)]
    return seen


@differential
def test_integers_to_negative_powers(jit, attempt, close):
    """An integer array to a negative float power gives floats; to a negative integer power it raises."""
    g, x = jit(lambda x, p: x**p), np.array([1, 2, 5, -4], np.int32)
    literal = jit(lambda x: (x**-2.0, x**2.0, x**2))
    return close([[attempt(g, x, p) for p in (2, -1, 2.0, -2.0, 0, -3)], literal(x), literal(x)])


@differential
def test_long_float32_sum_stays_accurate(whole, close):
    """A float32 sum or mean of a million values is as accurate as NumPy's, which one running total is not."""

    def f(pixels):
        level = pixels / np.float32(77)
        return level.sum(), level.mean()

    g = whole(f)
    return [close(g(np.full(1_000_003, value, np.uint8))) for value in (3, 200)]


@differential
def test_multiply_and_subtract_round_separately(whole):
    """Each product is rounded before it is subtracted: no fused multiply-add, so equal squares cancel."""

    def f(a, b, c):
        return a * a - b * b, a * b + c

    g, seen = whole(f), []
    for dtype in np.float32, np.float64:
        a = noise(BIG, 0, dtype)
        seen += [g(a, a.copy(), -(a * a)), g(a, noise(BIG, 1, dtype), noise(BIG, 2, dtype))]
    return seen


@differential
def test_reshape_after_transpose(jit):
    """Reshaping a transposed array follows index order, not memory order, and results keep NumPy's layout."""

    def f(x):
        doubled = x.T * 2
        return x.T.reshape(2, 3, 4) + 1, doubled.reshape(-1), doubled.ravel("K"), doubled.flags.f_contiguous

    g, x = jit(f), np.arange(24.0).reshape(4, 6)
    return g(x), g(np.asfortranarray(x)), g(x[::-1]), g(x)


@differential
def test_masked_array_after_plain_array(jit, close):
    """Code built for a plain array is not reused for a masked array of the same shape and dtype."""
    g, x = jit(lambda x: (x * 2 + 1, x.sum(), x.max())), np.array([1.0, 900.0, 3.0, 4.0])
    return close([g(x), g(np.ma.masked_greater(x, 100)), g(x)])
