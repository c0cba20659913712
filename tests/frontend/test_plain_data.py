"""Loops over long strings, lists of tuples, queues and heaps."""

import bisect
import collections
import heapq
import itertools

import numpy as np
import pytest

import sot
from tests.frontend.support import observe, segments

RNG = np.random.default_rng(0)
X = RNG.random(300)
TEXTS = ["".join(RNG.choice(list(letters), n)) for letters, n in [("ACGT", 90), ("ACGT", 70), ("ACGTé🧬", 5000)]]
EDGES = [(int(a), int(b), float(w)) for a, b, w in zip(*RNG.integers(0, 9, (2, 300)), X, strict=True)]
WEIGHTS = {"A": 1.0, "C": 2, "G": 3.0, "T": 4.0}
PAIRS = {"A": (1.0, 2), "C": (0.5, 3), "G": (2.0, 1), "T": (4.0, 0)}
ROWS = {letter: np.full(3, at) for at, letter in enumerate("ACGT")}
Point = collections.namedtuple("Point", "x y")


def check(function, backend, *calls, whole=True):
    traced = sot.trace(function, backend=backend, fullgraph=whole)
    for args in calls * 2:
        assert observe(traced, args) == observe(function, args)
    return traced


def matches(text):
    return sum(a == b for a, b in zip(text, text[1:], strict=False)), sum(c in "GC" for c in text)


def weighed(text):
    return [WEIGHTS[c] for c in text]


def from_pairs(text):
    total = 0.0
    for c in text:
        scale, power = PAIRS[c]
        total += scale * power
    return total


def from_rows(text):
    total = np.zeros(3)
    for c in reversed(text):
        total += ROWS[c]
    return total


def indexed(text):
    out = []
    for at in range(-5, len(text) + 1):
        out.append(
            (ord(text[at]), text[at].lower(), text[at] < "D", "ACG".find(text[at]), text[at : at + 3].count("A"))
        )
    return out


def numbered(text):
    return ["ACGT".index(c) for c in text]


def tallied(text):
    counts = collections.Counter()
    places = collections.defaultdict(list)
    for at, c in enumerate(text):
        counts[c] += 1
        places[c].append(at)
    return counts, places, counts["absent"]


@pytest.mark.parametrize("function", [matches, weighed, from_pairs, from_rows, indexed, numbered, tallied])
def test_a_loop_over_a_string_serves_any_string(function, backend):
    assert len(segments(check(function, backend, *[(text,) for text in TEXTS]))) <= 3


@pytest.mark.parametrize("function", [weighed, from_pairs, from_rows])
def test_a_list_of_labels_is_not_unrolled(function, backend):
    assert len(segments(check(function, backend, (list(TEXTS[0]),), (list(TEXTS[1]),), (list(TEXTS[2]),)))) <= 3


def test_a_string_survives_a_break_half_read(backend):
    def f(text):
        letters = iter(text)
        for at, c in enumerate(letters):
            if at == 40:
                print(c, type(letters))
                break
        return letters

    check(f, backend, *[(text,) for text in TEXTS], whole=False)


def assembled(edges):
    matrix = np.zeros((9, 9))
    for a, b, weight in edges:
        matrix[a, b] += weight
    return matrix


def test_the_tuples_in_a_list_are_guarded_on_their_classes(backend):
    odd = [[*EDGES, (1, 2, 3)], [*EDGES, (1, 2)], [*EDGES, (1, 2**70, 1.0)], [*EDGES, [1, 2, 1.0]]]
    assert len(segments(check(assembled, backend, (EDGES,), (EDGES[::-1],), (EDGES[9:],)))) == 1
    check(assembled, backend, (EDGES,), *[(edges,) for edges in odd], whole=False)


def test_a_tuple_that_is_read_keeps_its_identity(backend):
    def f(edges):
        heavy = []
        for edge in edges:
            if edge[2] > 0.5:
                heavy.append(edge)
        return heavy[0] is edges[0], heavy

    edges = [(0, 0, 1.0), *EDGES]
    is_same, heavy = sot.trace(f, backend=backend)(edges)
    assert is_same and all(any(edge is other for other in edges) for edge in heavy)


def test_items_of_another_kind_may_join_a_list_midway(backend):
    def f(x):
        found = []
        for at, value in enumerate(x):
            found.append(Point(at, value) if at < 200 else (at, None) if at < 250 else value)
        return [type(item).__name__ for item in found], found

    check(f, backend, (X,), whole=False)


def flooded(x):
    grid, stack, count = x[:289].reshape(17, 17) < 0.7, [(8, 8)], 0
    while stack:
        row, column = stack.pop()
        count += 1
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            if 0 <= row + down < 17 and 0 <= column + across < 17 and grid[row + down, column + across]:
                grid[row + down, column + across] = False
                stack.append((row + down, column + across))
    return count, grid


def scheduled(x):
    events, order = [(0.0, -1)], []
    for at, delay in enumerate(x):
        now, who = heapq.heappop(events)
        order.append(who)
        heapq.heappush(events, (now + delay, at))
        heapq.heappush(events, (now + 1, at))
    return order, events


def served(x):
    free = [0.0, 3, 1.0]
    heapq.heapify(free)
    return [heapq.heapreplace(free, free[0] + time) + heapq.heappushpop(free, time) for time in x], free


def drained(x):
    heap, queue, total = list(range(40)), collections.deque([2**70, 1]), 0
    for _ in x:
        queue.append(heapq.heappop(heap))
        total += queue.popleft()
        print(total)


def averaged(x):
    window, out = collections.deque(maxlen=5), []
    for value in x:
        window.appendleft(value)
        out.append(sum(window) / len(window) + window[-1])
    return out, window


def searched(x):
    levels, places = [0.5], []
    for value in x:
        places.append((bisect.bisect_left(levels, value), bisect.bisect(x, value, 3, 20)))
        bisect.insort(levels, value)
    return places, levels


def first_visits(x):
    seen, firsts = {3}, []
    for at, value in enumerate(x):
        if (key := int(value * 20)) not in seen:
            seen.add(key)
            firsts.append(at)
        seen.discard(at)
    return firsts, seen


def stepped(x):
    states = [np.zeros(3), np.ones(3)]
    for value in x:
        states.append(states[-1] * value - states[-2])
    return states


def spread(x):
    def peak(left, middle, right):
        return (left - right) / (middle + 1)

    return [peak(*x[at : at + 3]) for at in range(len(x) - 2)]


@pytest.mark.parametrize("function", [flooded, scheduled, served, averaged, searched, first_visits, stepped, spread])
def test_the_loop_is_one_region(function, backend):
    assert len(segments(check(function, backend, (X,), (X[::-1].copy(),)))) == 1


def test_nothing_is_taken_twice_when_an_int_is_huge_or_a_heap_runs_out(backend):
    def quietly(x):
        queue, total = collections.deque([2**70, 1, 2**80]), 0
        for at in range(len(x)):
            queue.append(at)
            total += queue.popleft() * x[at]
        return total, queue

    check(quietly, backend, (X,))
    check(drained, backend, (X,), whole=False)


def test_a_row_of_another_length_is_refused_by_the_callee(backend):
    def f(x):
        return [(lambda a, b, c=0: a + b + c)(*x[at : at + 3]) for at in range(len(x))]

    check(f, backend, (X,), whole=False)


def test_collections_that_are_passed_in_are_changed_in_order(backend):
    def f(queue, again, sums, x):
        for at, value in enumerate(x):
            queue.append(value)
            sums[at % 7] += again.popleft()
        return sums[99]

    queue = collections.deque([1, 2])
    calls = [(queue, other, collections.defaultdict(float), X) for other in (queue, collections.deque(range(400)))]
    check(f, backend, *calls, (queue, queue, collections.defaultdict(None), X), whole=False)


@pytest.mark.parametrize("grid", [np.ndindex, lambda *shape: itertools.product(*map(range, shape))])
def test_a_grid_goes_on_after_a_break(grid, backend):
    def f(a):
        for row, column in grid(*a.shape):
            a[row, column] += row
            sot.graph_break()
            a[row, column] *= column
        return a

    check(f, backend, (np.ones((40, 3)),), (np.ones((2, 2)),), whole=False)


def all_but_the_heaviest(edges):
    best = edges[0]
    for edge in edges:
        if edge[2] > best[2]:
            best = edge
    return sum(edge[2] for edge in edges if edge is not best), max(edges, key=lambda edge: edge[2]) is best


def records_kept(edges):
    first = best = edges[0][2], 0
    kept = 0
    for at, (_, _, weight) in enumerate(edges):
        new = (weight, at) if weight > best[0] else best
        kept += (new is best) + 1000 * (new is first)
        best = new
    return kept


def picked(edges):
    a, b, found = (1, edges[1][2]), (2, edges[2][2]), []
    for _, _, weight in edges:
        pair = same = a if weight > 0.5 else (3, weight)
        if weight > 0.3:
            found.append(pair)
        if weight > 0.99:
            break
    return pair is a, pair is b, pair is same, pair is found[-1]


@pytest.mark.parametrize("function", [all_but_the_heaviest, records_kept, picked])
def test_a_tuple_keeps_its_identity_through_branches_and_loops(function, backend):
    check(function, backend, (EDGES,), (EDGES[::-1],), (EDGES[:5],), whole=False)


def test_a_nan_that_is_passed_in_is_found_by_its_identity(backend):
    def f(values, wanted):
        return np.nan in values, values.count(np.nan), wanted in values, (wanted, 1) == (values[1], 1)

    lists = [[1.0, 2.0], [1.0, np.nan], [1.0, float("nan")], [1.0, np.nan] * 200]
    check(f, backend, *[(values, wanted) for values in lists for wanted in (1.0, np.nan)], whole=False)


def test_a_heap_may_be_replaced_by_a_list_made_another_way(backend):
    def f(x):
        window, heap = collections.deque([1.0], 5), [3.0]
        for value in x:
            heapq.heappush(heap, float(value))
            window.append(float(value))
            if value > 0.9:
                heap = list(window) if value > 0.95 else heap[:3]
        return heap

    check(f, backend, (X,))


def test_a_string_that_grows_in_a_long_loop_is_left_to_cpython(backend):
    def f(count):
        text = ""
        for at in range(count):
            if at % 3:
                text += "a"
        return text

    assert "building a string" in sot.stats(check(f, backend, (3000,), whole=False)).breaks[0].reason


@pytest.mark.parametrize("start", [0, 0.5])
@pytest.mark.parametrize("last", [-3, 2, 3, -4])
def test_a_short_list_that_data_indexes_stays_in_registers(start, last, backend):
    def learn(choices):
        values = [start] * 3
        for choice in choices:
            values[choice] += 0.25 * (1 - values[choice - 1 if choice > 0 else 2])
        values[choices[-1] + last] = 7
        return values

    choices, traced = np.arange(100) * 7 % 11 % 3, sot.trace(learn, backend=backend, fullgraph=True)
    assert observe(traced, (choices,)) == observe(learn, (choices,))
    assert not any(node.op.name == "call" for loop in loops_of(traced) for node in loop.walk(handlers=False))


def loops_of(traced):
    return [node for segment in segments(traced) for node in segment.traced.walk() if node.op.name == "for"]


def test_conjugates_and_positions_stay_in_the_loop(backend):
    def f(a):
        z, best = 0.5j, 0
        for at in range(len(a)):
            x = float(a[at])
            z = (z * 0.5 + x.conjugate()).conjugate()
            parts = [z.real, z.imag, x]
            best += parts.index(max(parts))
        return z, best

    assert observe(sot.trace(f, backend=backend, fullgraph=True), (X,)) == observe(f, (X,))
