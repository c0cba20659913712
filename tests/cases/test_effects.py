"""Side effects: their order, graph breaks between them, and what an exception leaves behind."""

import random
import sys
import types
import warnings

import numpy as np

from tests.cases.harness import differential, ramp

CALLS = 0
LAST = None


def warned(fn, *args):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = fn(*args)
    return result, sorted({w.category.__name__ for w in caught})


@differential
def test_reads_before_and_after_a_write(whole):
    @whole
    def f(x):
        early, element, view = x * 2, x[0], x[:2]
        x[0] = 100
        late = x * 2
        x += 1
        return early + late, element, view * 1

    x = ramp(3)
    return f(x), f(x), x


@differential
def test_write_through_a_view_of_a_temporary(whole):
    @whole
    def f(x):
        a, b = x + 1, x + 1
        column = a.T[0]
        before = a * 2
        column *= -1
        return a, b, before, a * 2

    return f(ramp(2, 3)), f(ramp(3, 2))


@differential
def test_each_call_returns_fresh_objects(whole):
    f = whole(lambda x: (np.zeros(2), np.array([1.0, 2.0]), x + 0, [1], {"k": 1}))
    x = ramp(2)
    results = [f(x), f(x), f(x)]
    for k, (zeros, constant, same, items, table) in enumerate(results, 1):
        zeros += k
        constant *= k + 1
        same -= k
        items.append(k)
        table["k"] += k
    return results, f(x), x


@differential
def test_identity_of_returned_values(whole):
    @whole
    def f(x, items):
        y, box = x * 2, []
        items.append(y)
        x += 1
        return x, y, y, box, {"box": box}, items

    seen = []
    for _ in range(2):
        x, items = ramp(2), []
        a, b, c, box, table, out = f(x, items)
        seen.append((a is x, b is c, items[0] is b, table["box"] is box, out is items, a, b))
    return seen


@differential
def test_globals_and_cells_are_written(whole):
    total = 0

    @whole
    def f(x):
        global CALLS, LAST
        nonlocal total
        previous, LAST = LAST, x * CALLS
        CALLS += 1
        total = total + x
        return previous

    return [f(ramp(2) + k) for k in range(4)], CALLS, LAST, total


@differential
def test_attribute_in_place_versus_rebound(whole):
    @whole
    def f(body, dt):
        body.position += body.velocity * dt
        body.velocity = body.velocity * 0.5
        body.steps = getattr(body, "steps", 0) + 1

    position, velocity = ramp(3), ramp(3) + 1
    body = types.SimpleNamespace(position=position, velocity=velocity)
    f(body, 0.1), f(body, 0.2), f(body, 0.3)
    return vars(body), position, velocity, body.position is position


@differential
def test_list_and_dict_edits_keep_their_order(whole):
    @whole
    def f(items, table):
        items.insert(0, items.pop() * 2)
        items[1:2] = [items[0] + 1, 5]
        items.reverse()
        table["a"] = table.pop("a") + items[-1]
        table.setdefault("c", []).append(len(items))

    items, table = [ramp(2), ramp(2) + 1], {"a": ramp(2), "b": 1}
    f(items, table), f(items, table)
    return items, table


@differential
def test_print_sees_each_state(jit):
    def inner(x):
        x *= 2
        print("inner", x)
        return x + 1

    @jit
    def f(x):
        print("before", x)
        x += 1
        print("result", inner(x), x, sep="|", end=";\n")
        x[0] = 0

    x = np.arange(3)
    return f(x), f(x), x


@differential
def test_break_with_operands_on_the_stack(jit):
    def noisy(x):
        print("noisy")
        x += 1
        return 2

    f = jit(lambda x: [x * 3, x, {"k": x - 1, "v": np.add(x * 5, noisy(x)) * (x + noisy(x))}, x.clip(0, noisy(x))])
    return f(ramp(2)), f(ramp(2) + 1)


@differential
def test_break_three_calls_deep_runs_nothing_twice(jit):
    def third(x, log):
        log.append(3)
        x += 1
        print(x)
        return x * 2

    def second(x, log):
        log.append(2)
        kept = x * 10
        return third(x, log) + kept

    @jit
    def first(x, log):
        log.append(1)
        x *= 2
        return second(x, log) - second(x, log)

    x, log = ramp(2), []
    return first(x, log), first(x, log), x, log


@differential
def test_break_in_nested_loops(jit):
    @jit
    def f(m):
        total = 0.0
        for i, row in enumerate(m):
            for j in range(len(row)):
                if row[j] > 1:
                    print(i, j, total)
                    continue
                total += row[j]
            row[0] = total
        return total, i, j

    a, b = ramp(3, 4), -ramp(4, 3)
    return f(a), f(b), a, b


@differential
def test_long_loop_with_a_rare_break(jit):
    @jit
    def f(x, n):
        total = 0
        for i in range(n):
            total += i % 7
            x[i % 4] += 0.1
            if i % 50_000 == 49_999:
                print(i, total, x)
        return total, x

    return f(np.zeros(4), 200_000), f(np.zeros(4), 10)


@differential
def test_long_loop_with_a_break_in_every_iteration(jit):
    @jit
    def f(x):
        i = 0
        while i < 200_000:
            x[i & 3] += 0.5
            sys.stdout.write("")
            i += 1
        return x, i

    return f(np.zeros(4))


@differential
def test_break_inside_try_keeps_the_handlers(jit, attempt):
    @jit
    def f(x, i, divisor):
        try:
            x += 1
            print("inside")
            x[i] = 12 // divisor
        except IndexError:
            print("handling", sys.exc_info()[0].__name__)
            x *= 2
        finally:
            print("finally", x)
            x -= 0.5
        return x * 1

    x = np.zeros(2)
    return [attempt(f, x, *args) for args in [(0, 3), (5, 3), (0, 0), (1, 4)]], x


@differential
def test_break_inside_with_enters_once(jit, attempt):
    class Scope:
        def __enter__(self):
            print("enter")

        def __exit__(self, kind, error, traceback):
            print("exit", kind)

    @jit
    def f(x, y):
        with Scope(), np.errstate(divide="raise"):
            x = x + 1
            print(np.geterr()["divide"])
            return x / y

    return [attempt(f, ramp(2), y) for y in (np.ones(2), np.zeros(2), np.ones(2))], np.geterr()


@differential
def test_break_changes_what_was_already_read(jit):
    state = types.SimpleNamespace(gain=2)

    @jit
    def f(x):
        y = x * state.gain + CALLS
        exec("global CALLS; CALLS += 5; s.gain += 1; v[0] = 50", globals(), {"s": state, "v": x})
        return y, x * state.gain + CALLS

    return f(ramp(2)), f(ramp(2)), CALLS


@differential
def test_locals_and_eval_see_live_values(jit):
    @jit
    def f(x):
        y = x * 2
        only_by_name = y + 1
        return eval("only_by_name - x"), sorted(locals())

    return f(ramp(2)), f(ramp(3))


@differential
def test_exception_keeps_earlier_effects_only(jit, attempt):
    @jit
    def f(x, index, log):
        global CALLS
        CALLS += 1
        x += 1
        log.append("before")
        picked = x[index]
        CALLS += 100
        x *= 2
        log.append("after")
        return picked

    x, log = np.zeros(3), []
    return [attempt(f, x, np.array(index), log) for index in ([0, 1], [0, 3], [2, -3], [-4, 0])], x, log, CALLS


@differential
def test_unused_result_still_raises(jit, attempt):
    @jit
    def f(a, b, i, k):
        a + b
        a[i]
        1 / k
        b.max()
        return "fine"

    calls = [(3, 3, 0, 1), (3, 2, 0, 1), (3, 3, 3, 1), (3, 3, 0, 0), (1, 0, 0, 1), (3, 3, 1, 2)]
    return [attempt(f, ramp(n), ramp(m), i, k) for n, m, i, k in calls]


@differential
def test_raise_and_assert_depend_on_data(jit, attempt):
    @jit
    def f(x):
        x -= 1
        if (x < 0).any():
            raise ArithmeticError("negative")
        x *= 2
        assert x.max() < 10
        x += 0.5

    inputs = [np.array([2.0, v]) for v in (3, 0, 9, 4)]
    return [attempt(f, x) for x in inputs], inputs


@differential
def test_warnings_follow_the_data(jit):
    f = jit(lambda a, b: np.where(b > 0, np.sqrt(a) / b, 0.0))
    pairs = [([1.0, 4], [1.0, 2]), ([1.0, 4], [0.0, 2]), ([1.0, 9], [3.0, 2]), ([-1.0, 4], [-1.0, 2])]
    return [warned(f, np.array(a), np.array(b)) for a, b in pairs]


@differential
def test_errstate_inside_covers_only_its_block(whole):
    @whole
    def f(a, b, c):
        with np.errstate(divide="ignore", invalid="ignore"):
            quiet = a / b
        return quiet + a / c

    ones, zeros = np.ones(2), np.zeros(2)
    return warned(f, ones, ones, ones), warned(f, ones, zeros, ones), warned(f, ones, ones, zeros), np.geterr()


@differential
def test_errstate_outside_raises_midway(jit, attempt):
    @jit
    def f(x, out):
        out[0] += 1
        y = x * 1e300
        out[1] += 1
        x *= 1e-300
        out[2] += 1
        return y

    seen = []
    for mode in ({"all": "ignore"}, {"over": "raise"}, {"over": "ignore", "under": "raise"}, {"all": "ignore"}):
        x, out = np.array([1e10, 1e-30]), np.zeros(3)
        with np.errstate(**mode):
            seen.append((attempt(f, x, out), x, out))
    return seen


@differential
def test_warning_turned_into_an_error(jit, attempt):
    @jit
    def f(x, d):
        x += 1
        y = x // d
        x += 10
        return y

    x = np.arange(2)
    seen = [f(x, np.array([1, 2]))]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        seen += [attempt(f, x, np.array([1, 0])), attempt(f, x, np.array([3, 2]))]
    return seen, x


@differential
def test_explicit_warning_on_every_call(jit):
    @jit
    def f(x):
        warnings.warn("old interface", DeprecationWarning)
        return x + 1

    return [warned(f, ramp(2)) for _ in range(3)]


@differential
def test_global_rng_stream(jit):
    @jit
    def f(x):
        np.random.rand(2)
        return x + np.random.rand(3) - np.random.rand(3), np.random.randint(100), np.random.normal()

    np.random.seed(3)
    seen = [f(ramp(3)), f(ramp(3))]
    np.random.seed(3)
    return seen, f(ramp(3)), np.random.rand()


@differential
def test_generator_draws_depend_on_data(jit):
    @jit
    def f(rng, x):
        for i in range(len(x)):
            while (draw := rng.random()) < 0.5:
                x[i] += rng.integers(10)
            x[i] *= draw
        rng.shuffle(x)
        return x

    rng = np.random.default_rng(5)
    return f(rng, ramp(6)), f(rng, ramp(6)), f(np.random.default_rng(5), ramp(6)), rng.random()


@differential
def test_stdlib_random_is_not_a_constant(jit):
    f = jit(lambda x: x * random.random() + random.choice([1, 2, 3]) if random.random() < 0.5 else -x)
    random.seed(11)
    return [f(ramp(2)) for _ in range(6)], random.random()
