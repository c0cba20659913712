"""The work of tracing stays in proportion to the program, and has limits. It is counted in instructions and nodes."""

import numpy as np
import pytest

import sot
from sot.frontend import evaluator
from tests.frontend.support import agree, define, observe, op_names, segments

STEP = evaluator.step
A, B = np.arange(6.0).reshape(2, 3), np.asfortranarray(np.ones((2, 3)))


@pytest.fixture
def steps(monkeypatch):
    taken = []
    monkeypatch.setattr(evaluator, "step", lambda t: taken.append(None) or STEP(t))
    return taken


def nest(depth, body, before="pass", after="pass"):
    """Loops of `n` laps, each with a statement `before` it and one `after` it. `{k}` is the level."""
    lines = ["def f(a, b, n):", " s, v0, log0 = 0, a, []"]
    for k in range(1, depth + 1):
        lines += [" " * k + before.format(k=k), " " * k + "for _ in range(n):"]
    lines.append(" " * (depth + 1) + body.format(k=depth))
    lines += [" " * k + after.format(k=k, outer=k - 1) for k in range(depth, 0, -1)]
    return define("\n".join([*lines, " return a, b, s, v0, log0"]))


NESTS = {
    "arrays of two orders are swapped": ("if a[0, 0] < 0: a, b = b, a",),
    "an array shrinks": ("a = a[1:]",),
    "an array shrinks at each level": ("s += 1", "v{k} = a", "v{outer} = v{outer}[1:]"),
    "a list grows at each level": ("log{k}.append(s)", "log{k} = []", "log{outer}.append(len(log{k}))"),
    "a scalar changes class at each level": ("v{k} = v{k} + a[0, 0]", "v{k} = 0", "s = s + v{k}"),
}


@pytest.mark.parametrize("name", NESTS)
def test_twice_the_depth_is_not_much_more_than_twice_the_graph(name, steps):
    def work(depth):
        steps.clear()
        traced = agree(nest(depth, *NESTS[name]), (A, B, 1))
        assert not sot.stats(traced).breaks
        return len(steps), len(op_names(traced))

    (few_steps, few_nodes), (more_steps, more_nodes) = work(5), work(10)
    assert more_steps < 6 * few_steps  # Each level traces those inside it once more.
    assert more_nodes < 3 * few_nodes


@pytest.mark.parametrize("name", NESTS)
def test_a_loop_that_is_traced_from_memory_is_still_right(name):
    agree(nest(6, *NESTS[name]), (np.arange(300.0).reshape(100, 3) - 1, np.asfortranarray(-np.ones((100, 3))), 2))


def test_swapping_at_every_lap_is_right(steps):
    agree(nest(3, "a, b = b + 1, a"), (A, B.astype("f4"), 7))
    assert len(steps) < 40_000


def test_a_nest_that_appends_is_not_unrolled_at_every_level():
    def f(a, n):
        log, i = [], -1
        while (i := i + 1) < n:
            for _ in range(5):
                for _ in range(5):
                    log.append(a * i)
        return log

    assert op_names(agree(f, (A, 40))).count("map") < 150


def test_a_nest_that_doubles_at_each_level_is_given_up(steps, monkeypatch):
    monkeypatch.setattr("sot.frontend.regions.MAX_STEPS", 5000)
    traced = agree(nest(12, "v{k} = v{k} + a", "v{k} = 0", "v{outer} = v{outer} + v{k}"), (A, B, 1))
    assert [found.reason_id for found in sot.stats(traced).breaks] == ["too-large"]
    assert len(steps) < 5100


def test_a_graph_that_is_too_large_is_not_optimised(monkeypatch):
    monkeypatch.setattr("sot.frontend.capture.MAX_NODES", 50)
    traced = agree(define("def f(a):" + "\n a = a * 0.5 + 1" * 30 + "\n return a"), (A,))
    assert [found.reason_id for found in sot.stats(traced).breaks] == ["too-large"]
    assert "map" not in op_names(traced)


def test_the_compiles_of_one_function_have_a_limit_together(monkeypatch):
    monkeypatch.setattr("sot.compiler.TOTAL_STEPS_LIMIT", 100)
    f = define("def f(a):" + "\n a = a + 1\n print(a)" * 40 + "\n return a")
    traced = sot.trace(f, backend="numpy")
    with pytest.warns(sot.CompileWarning, match="over 100 instructions"):
        traced(A)
    assert observe(traced, (A,)) == observe(f, (A,))
    assert len(segments(traced)) < 15


def test_a_table_of_lists_is_not_scanned_item_by_item(steps):
    def f(a):
        table = [[0] * 60 for _ in range(60)]
        for i in range(1, 60):
            for j in range(1, 60):
                table[i][j] = max(table[i - 1][j], table[i][j - 1]) + (a[i] == a[j])
        return table

    agree(f, (np.arange(60) % 7,))
    assert len(steps) < 20_000


def test_comparing_long_lists_counts_as_work(monkeypatch):
    monkeypatch.setattr("sot.frontend.regions.MAX_STEPS", 1000)
    branches = "\n if a[0, 0] < 0: a = a + len(items)" * 40
    f = define(f"def f(a):\n items = [a] * 1000{branches}\n return a, items")
    assert [found.reason_id for found in sot.stats(agree(f, (A,))).breaks] == ["too-large"]
