"""map, zip and their kin, generators and itertools: what is produced, when, and what is left behind."""

import itertools
import operator

import numpy as np

from tests.cases.harness import differential, ramp


@differential
def test_map_over_one_list(whole):
    f = whole(lambda parts, k: list(map(lambda p: p * k + 1, parts)))
    return f([ramp(2), ramp(3)], 2), f([ramp(2), ramp(3)], 3), f([ramp(4)], 2), f([], 2)


@differential
def test_map_over_two_and_three_iterables(whole):
    @whole
    def f(xs, ys):
        return tuple(map(np.subtract, xs, ys)), [*map(lambda a, b, k: a * k - b, xs, ys, range(2, 9))]

    return f([ramp(2), ramp(3)], (1.5, ramp(3) + 1)), f([ramp(2) * 3, ramp(3)], (2.5, ramp(1)))


@differential
def test_map_stops_at_the_shortest_of_many(whole):
    @whole
    def f(x, items, table, text, n):
        return list(map(lambda v, item, key, c, i: (v * item + i, key + c), x, items, table, text, range(n)))

    table = dict.fromkeys("pqrs")
    sizes = [(4, 3, 9), (2, 3, 9), (4, 3, 1), (4, 0, 9)]
    return [f(ramp(a), [2, 3, 4][:b], table, "wxyz", c) for a, b, c in sizes]


@differential
def test_map_is_lazy(whole):
    @whole
    def f(x, log):
        def work(k):
            log.append(("work", k))
            return x * k

        unused, results = map(work, (8, 9)), map(work, (1, 2, 3))
        log.append("made")
        first = next(results)
        x += 1
        log.append("between")
        return first, next(results)

    log = []
    return f(ramp(2), log), f(ramp(3), log), log


@differential
def test_map_takes_one_extra_from_earlier_iterables(whole):
    @whole
    def f(x):
        before, after = iter([x, x + 1, x + 2, x + 3]), iter([10, 20, 30, 40])
        results = list(map(lambda a, b, c: a * b + c, before, (2, 3), after))
        return results, list(before), list(after)

    return f(ramp(2)), f(ramp(2) + 1)


@differential
def test_map_with_the_same_iterator_twice(whole):
    @whole
    def f(parts):
        it = iter(parts)
        return list(map(operator.sub, it, it)), next(it, "empty")

    return f([ramp(2) * k for k in range(4)]), f([ramp(2) * k * k for k in range(5)])


@differential
def test_map_is_spent_after_one_pass(whole):
    @whole
    def f(x):
        scaled = map(operator.mul, (x, x + 1), (2, 3))
        return sum(scaled), sum(scaled), list(scaled), iter(scaled) is scaled, isinstance(scaled, map), bool(scaled)

    return f(ramp(2)), f(ramp(3))


@differential
def test_map_over_rows_yields_views(whole):
    def bump(row, amount):
        row += amount
        return row

    @whole
    def f(m, amounts):
        rows = list(map(bump, m, amounts))
        rows[0][0] = 99
        return rows

    a, b = ramp(3, 2), ramp(2, 4).T
    rows = f(a, ramp(3)) + f(b, ramp(3))
    return rows, a, b, [np.shares_memory(row, a) or np.shares_memory(row, b) for row in rows]


@differential
def test_nested_maps_interleave(whole):
    @whole
    def f(x):
        log = []

        def stage(name):
            def apply(*values):
                log.append(name)
                return sum(values) * len(log)

            return apply

        return list(map(stage("outer"), map(stage("left"), (x, -x)), map(stage("right"), (1, 2, 3), (4, 5, 6)))), log

    return f(ramp(2)), f(ramp(2) + 1)


@differential
def test_map_of_builtins_types_and_methods(whole):
    @whole
    def f(parts, x):
        low, high = map(float, (x.min(), x.max()))
        return list(map(len, parts)), list(map(abs, parts)), list(map(np.ndarray.copy, parts)), high - low

    return f([ramp(2), ramp(3, 1)], ramp(4)), f([ramp(5), ramp(2, 1)], ramp(6))


@differential
def test_map_sees_a_list_change_under_it(jit):
    @jit
    def f(x):
        parts = [x, x + 1]
        doubled = map(lambda p: p * 2, parts)
        first = next(doubled)
        parts[1] = -x
        parts.append(x * x)
        rest = list(doubled)
        parts.append(x)
        return first, rest, list(doubled)

    return f(ramp(2)), f(ramp(3))


@differential
def test_map_in_a_loop_over_long_arrays(whole):
    @whole
    def f(a, b):
        total = 0.0
        for value in map(lambda p, q: p * q - 0.5, a, b):
            total = total * 0.5 + value
        return total

    return f(ramp(20_000), ramp(20_003)[::-1]), f(ramp(7), ramp(5)), f(ramp(0), ramp(5))


@differential
def test_map_returned_half_consumed(jit):
    log = []

    def work(a, b):
        log.append(b)
        return a * b

    @jit
    def f(x):
        products = map(work, [x, x + 1, x + 2], (2, 3, 4, 5))
        return next(products), products

    (a, rest), (b, other) = f(ramp(2)), f(ramp(2) + 1)
    return a, b, type(rest) is map, list(log), next(other), list(rest), list(other), log


@differential
def test_map_crosses_a_graph_break_half_consumed(jit):
    @jit
    def f(m):
        source = iter(m)
        products = map(lambda row, k: row * k, source, itertools.count(2))
        first = next(products)
        print("midway", first)
        skipped = next(source)
        return first, skipped, list(products)

    return f(ramp(4, 2)), f(ramp(4, 2) + 1), f(ramp(2, 3))


@differential
def test_map_passed_in_is_advanced_for_the_caller(jit):
    f = jit(lambda it, x: x * next(it) + next(it))
    it = map(operator.mul, range(1, 9), [2, 3, 4, 5, 6, 7])
    return f(it, ramp(2)), f(it, ramp(2)), list(it)


@differential
def test_map_function_breaks_the_graph(jit):
    def noisy(a, b):
        c = a - b
        print("saw", c)
        return c * 2

    f = jit(lambda xs, ys: sum(map(noisy, xs, ys), start=1) / 3)
    return f(ramp(3), ramp(4)[::-1]), f(ramp(2, 2), [1, 2])


@differential
def test_map_errors_come_at_the_right_moment(jit, attempt):
    @jit
    def f(x, fn, *iterables):
        x += 1
        results = map(fn, *iterables)
        x += 10
        return list(results)

    calls = [(abs, [-1]), (abs,), (abs, 3), (abs, np.array(3)), (abs, [1], [2]), (None, [1]), (None, [])]
    states = [np.zeros(1) for _ in calls]
    return [attempt(f, x, *call) for x, call in zip(states, calls)], states


@differential
def test_map_carries_on_after_its_function_raises(jit):
    @jit
    def f(x, indices):
        picked, out = map(lambda i, k: x[i] * k, indices, (1, 2, 3)), []
        for _ in range(4):
            try:
                out.append(next(picked))
            except (IndexError, StopIteration) as error:
                out.append(type(error).__name__)
        return out

    return f(ramp(3), np.array([0, 1, 2])), f(ramp(3), np.array([0, 7, 2]))


@differential
def test_stop_iteration_inside_map_ends_it_quietly(jit, attempt):
    @jit
    def f(x, use_map):
        gains = iter((2, 3))
        if use_map:
            return list(map(lambda v: v * next(gains), x))
        return list(v * next(gains) for v in x)

    return f(ramp(2), True), f(ramp(4), True), f(ramp(2), False), attempt(f, ramp(4), False)


@differential
def test_zip_transposes_and_builds_dicts(whole):
    @whole
    def f(pairs):
        lefts, rights = zip(*pairs)
        return dict(zip("abc", map(operator.add, lefts, reversed(rights)))), rights, list(zip())

    return f([(ramp(2), 1), (ramp(3), 2)]), f([(ramp(1), k, "dropped")[: 2 + k % 2] for k in range(4)])


@differential
def test_strict_zip_fails_after_the_common_part(jit, attempt):
    @jit
    def f(rows, gains):
        for row, gain in zip(rows, gains, strict=True):
            row *= gain

    states = [np.ones((3, 2)) for _ in range(3)]
    return [attempt(f, m, ramp(n)) for m, n in zip(states, (3, 2, 4))], states


@differential
def test_enumerate_gives_python_ints_and_numpy_scalars(whole):
    @whole
    def f(x, start):
        out = np.zeros(len(x), x.dtype)
        for i, v in enumerate(x, start):
            out[i - start] = v * i
        return out, i, v

    return f(ramp(4).astype(np.float32), 1), f(ramp(6).astype(np.float32), -2), f(np.arange(5, dtype=np.int8), 3)


@differential
def test_iterating_an_array_sees_writes_ahead(whole):
    @whole
    def f(x):
        for i, (v, w) in enumerate(zip(x[:-1], reversed(x))):
            x[i + 1] += v * 0.5 - w
        return x

    return f(ramp(6)), f(ramp(41))


@differential
def test_filter_on_static_facts(whole):
    @whole
    def f(parts, gains):
        vectors = filter(lambda p: p is not None and p.ndim == 1, parts)
        return [p * k for p, k in zip(vectors, filter(None, gains))]

    parts = [ramp(2), None, ramp(2, 2), ramp(3)]
    return f(parts, (0, 2, None, 3)), f(parts[::-1], (5, 0.0, "", 3)), f(parts, (0, 0, 0, 7))


@differential
def test_filter_and_sorted_on_values(jit):
    @jit
    def f(m):
        kept = list(filter(lambda row: row[0] > 0, m))
        return sorted(kept, key=lambda row: row[1]), max(m, key=lambda row: row[1]), sorted(m[:, 0], reverse=True)

    return f(ramp(5, 2)), f(-ramp(5, 2)), f(ramp(5, 2) - 9)


@differential
def test_sorted_is_stable_in_reverse(jit):
    @jit
    def f(table):
        by_rank = sorted(table.items(), key=lambda item: item[1].ndim, reverse=True)
        return [(name, value * i) for i, (name, value) in enumerate(by_rank, 1)], sorted(table), list(reversed(table))

    return f({"c": ramp(2), "a": ramp(1, 2), "b": ramp(3)}), f({"c": ramp(2, 1), "a": ramp(2), "b": ramp(1, 1)})


@differential
def test_any_and_all_stop_early(whole):
    @whole
    def f(parts):
        it = iter(parts)
        found = any(p.ndim == 2 for p in it)
        return found, [p + 1 for p in it], all(map(lambda p: p.dtype == np.float64, parts))

    return f([ramp(2), ramp(1, 2), ramp(3)]), f([np.arange(2), ramp(2), ramp(3)])


@differential
def test_generator_interleaves_with_its_consumer(whole):
    def windows(x, width):
        for start in range(0, len(x) - width + 1):
            yield x[start : start + width] * 1

    @whole
    def f(x):
        total = np.zeros(2)
        for window in windows(x, 2):
            total += window
            x *= 0.5
        return total, x

    return f(ramp(5)), f(ramp(8)), f(ramp(1))


@differential
def test_generator_send_and_yield_from(jit):
    def running(total):
        while (value := (yield total)) is not None:
            total = total + value
        return total * 2

    def outer(x):
        result = yield from running(x)
        yield result + 1

    @jit
    def f(x):
        g = outer(x)
        return next(g), g.send(x * 3), g.send(0.5), next(g), next(g, "done")

    return f(ramp(2)), f(ramp(3))


@differential
def test_generator_expression_binds_only_its_first_iterable(whole):
    @whole
    def f(x):
        parts, gains, offset = [x, x + 1], (1, 2), 0
        g = (p * k + offset for p in parts for k in gains)
        parts, gains, offset = [], (10,), 0.5
        return list(g)

    return f(ramp(2)), f(ramp(2) + 1)


@differential
def test_traced_generator_function_runs_on_demand(jit):
    @jit
    def steps(x):
        try:
            while True:
                x *= 2
                yield x + 1
        finally:
            x[0] = -1

    x = ramp(3)
    g = steps(x)
    seen = [x.copy(), next(g), x.copy()]
    x += 1
    seen.append(next(g))
    g.close()
    return seen, x


@differential
def test_itertools_product_and_combinations_as_indices(whole):
    @whole
    def f(m):
        out = np.zeros_like(m)
        for i, j in itertools.product(range(m.shape[0]), range(m.shape[1])):
            out[i, j] = m[i, j] * i - j
        return out, [m[i] - m[j] for i, j in itertools.combinations(range(3), 2)]

    return f(ramp(3, 2)), f(ramp(5, 4))


@differential
def test_itertools_pipeline(whole):
    @whole
    def f(x, parts):
        stream = itertools.chain(parts, itertools.repeat(x, 2))
        totals = itertools.accumulate(stream, lambda a, b: a * 0.5 + b)
        pairs = itertools.zip_longest(itertools.islice(totals, 1, None), (2, 3), fillvalue=-1)
        return list(itertools.starmap(operator.mul, pairs))

    return f(ramp(2), [ramp(2) + 1, ramp(2) * 3]), f(ramp(2), [])


@differential
def test_dict_changes_size_during_iteration(jit, attempt):
    @jit
    def f(table, suffix):
        for name, value in table.items():
            table[name + suffix] = value * 2

    table = {"a": ramp(2), "b": ramp(3)}
    return attempt(f, table, ""), attempt(f, table, "2"), table
