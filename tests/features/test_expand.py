import copy
import math
import random
import re
import warnings

import numpy as np
import pytest

import sot
from sot.graph.control import For
from sot.graph.verifier import verify
from sot.tracing import compiler_of


def noise(*shape, dtype=np.float64):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def outcome(fn, args):
    try:
        result = fn(*args)
    except (ArithmeticError, IndexError, ValueError) as error:
        result = type(error), str(error)
    return [(x.dtype, x.tobytes()) if isinstance(x, np.ndarray) else repr(x) for x in (result, *args)]


@pytest.fixture
def expanded(backend, capsys):
    """Checks a function against eager, bit for bit, and gives its graphs as `expand_loops` left them."""

    def run(fn, *makers, expand=(2, 2)):
        traced = sot.trace(fn, fullgraph=True, backend=backend, expand=expand)
        for make in makers:
            make = make if callable(make) else lambda args=make: copy.deepcopy(args)
            assert outcome(traced, make()) == outcome(fn, make())
        sot.print_ir(traced, after="expand_loops")
        return capsys.readouterr().out

    return run


def matmul(a, b, c):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            acc = 0.0
            for k in range(a.shape[1]):
                acc += a[i, k] * b[k, j]
            c[i, j] = acc


def operands(n, m, depth, dtype=np.float64):
    return noise(n, depth, dtype=dtype), noise(depth, m, dtype=dtype), np.zeros((n, m))


def suffixes(text):
    return re.findall(r"%\w+((?:\.\d+)+)", text)


def test_copies_are_adjacent_and_in_product_order(expanded):
    lines = expanded(matmul, operands(41, 43, 37), expand=(2, 3)).splitlines()
    at = next(at for at, line in enumerate(lines) if " iter(" in line)
    order = [".0.0", ".0.1", ".0.2", ".1.0", ".1.1", ".1.2"]
    assert suffixes(lines[at]) == order * 2
    made = [suffixes(line)[0] for line in lines[at + 1 : at + 18]]
    assert made == [".0", ".1", ".0", ".1", ".2", *order, *order]
    assert lines[at + 18].strip().startswith("yield") and suffixes(lines[at + 18]) == order


def test_each_carried_value_becomes_a_run_of_slots(expanded):
    def fn(a, b, c):
        for i in range(a.shape[0]):
            for j in range(b.shape[1]):
                m, acc, n = -np.inf, 0.0, 0.0
                for k in range(a.shape[1]):
                    m = a[i, k] if a[i, k] > m else m
                    acc += b[k, j] * a[i, k]
                    n += 0.5
                c[i, j] = acc * m + n

    head = next(line for line in expanded(fn, operands(41, 43, 37)).splitlines() if " iter(" in line)
    results = head.partition(" = ")[0]
    assert suffixes(results) == [".0", ".1", ".0.0", ".0.1", ".1.0", ".1.1"] and results.count("%") == 7


@pytest.mark.parametrize("expand", [(2, 2), (3,), (1, 4), (5, 3, 7)])
def test_leftovers_and_empty_loops(expand, expanded):
    shapes = [(35, 37, 39), (34, 33, 50), (6, 7, 5), (1, 5, 6), (7, 6, 0), (0, 6, 5)]
    assert "expanded by" in expanded(matmul, *(operands(*shape, np.float32) for shape in shapes), expand=expand)


def distances(x):
    out = np.zeros((len(x), len(x)))
    for i in range(len(x)):
        for j in range(len(x)):
            total = 0.0
            for k in range(x.shape[1]):
                difference = x[i, k] - x[j, k]
                total += difference * difference
            out[i, j] = math.sqrt(total)
    return out


def flat_output(x):
    n, m = x.shape
    out = np.zeros(n * m)
    for i in range(n):
        for j in range(m):
            for k in range(m):
                out[i * m + j] += x[i, k] * x[i, j]
    return out


def rows_backwards(x):
    out = np.zeros(len(x))
    for i in range(len(x) - 1, 0, -1):
        row = x[i]
        for value in row:
            if value > 0:
                out[i] -= value
    return out


def sibling_loops(x):
    for i in range(len(x)):
        total = 0.0
        for k in range(x.shape[1]):
            total += abs(x[i, k])
        if x.shape[1] > 3:
            for k in range(x.shape[1]):
                x[i, k] /= total


def inner_while(x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        y, step = x[i, 0], 1.0
        while step > 0.01:
            y, step = y * step + 1, step * 0.5
        out[i] = y
    return out


@pytest.mark.parametrize("fn", [distances, flat_output, rows_backwards, sibling_loops, inner_while])
def test_nests_that_are_expanded(fn, expanded):
    text = expanded(fn, (noise(35, 37),), (noise(7, 9),))
    assert "expanded by 2" in text and "not expanded" not in text


def from_the_row_above(x, out):
    for i in range(1, len(x)):
        for k in range(x.shape[1] - 1):
            out[i, k] = out[i - 1, k + 1] + x[i, k]


def into_one_row(x, out):
    for i in range(len(x)):
        for k in range(x.shape[1] - 1):
            out[0, k] = out[0, k + 1] * x[i, k]


def overlapping_windows(x, out):
    for i in range(8):
        for k in range(6):
            out[0, 5 * i + k] = x[i, k]


def triangle(x, out):
    for i in range(len(x)):
        for k in range(i):
            out[i, k] = x[i, k]


def search(x, out):
    for i in range(len(x)):
        for k in range(x.shape[1]):
            if x[i, k] > 1:
                break
            out[i, k] = 1


def grand_total(x, out):
    total = 0.0
    for i in range(len(x)):
        for k in range(x.shape[1]):
            total += x[i, k]
    return total


def roots(x, out):
    for i in range(len(x)):
        for k in range(x.shape[1]):
            out[i, k] = math.sqrt(x[i, k] + 2.5)


def gathers(x, out):
    for i in range(len(x)):
        for k in range(x.shape[1]):
            out[i, k] = x[i, int(x[i, k] * 20)]


def logs(x, out):
    log = []
    for i in range(len(x)):
        for k in range(x.shape[1]):
            log.append(x[i, k])
    return log


def whole_rows(x, out):
    for i in range(len(x)):
        for k in range(x.shape[1]):
            out[i] += x[k]


@pytest.mark.parametrize(
    ("fn", "reason"),
    [
        (from_the_row_above, "another iteration"),
        (into_one_row, "another iteration"),
        (overlapping_windows, "another iteration"),
        (triangle, "vary by copy"),
        (search, "vary by copy"),
        (grand_total, "the one before"),
        (roots, "exception"),
        (gathers, "exception"),
        (logs, "side effect"),
        (whole_rows, "whole arrays"),
    ],
)
def test_nests_that_are_left_alone(fn, reason, expanded):
    text = expanded(fn, (noise(45, 45), np.ones((45, 45))))
    assert re.search(f"for .*# not expanded: .*{reason}", text) and not suffixes(text)


def random_nest(seed):
    """Three loops whose subscripts are drawn at random, so that many nests depend on their order."""
    draw = random.Random(seed).choice

    def element(array, inner=()):
        rows, columns = ["i", "i", "i", "i + 1", "2 * i", "j", "0"], ["j", "j", "j", "j + 1", "12 - j", "i"]
        return f"{array}[{draw(rows + list(inner))}, {draw(columns + list(inner))}]"

    target = element("out")
    source = f"""if True:
    def nest(x, out):
        for i in range(5):
            for j in range(7):
                acc = {draw(["0.0", target, element("out")])}
                for k in range({draw(["6", "6", "6", "j"])}):
                    acc = acc * 0.5 + {element("x", "kkk")} * {draw([element("x", "kkk"), target])}
                    if acc > {draw([0.5, 100])}:
                        {draw([target, target, element("out", "k")])} -= acc
                {target} = acc"""
    scope = {}
    exec(source, scope)
    return scope["nest"]


def test_random_nests_match_eager(expanded):
    texts = [expanded(random_nest(seed), (noise(14, 14), noise(14, 15)), expand=(2, 3)) for seed in range(30)]
    assert any("expanded by" in text for text in texts) and any("not expanded" in text for text in texts)


def test_arguments_are_checked_for_aliasing_on_each_call(expanded):
    def same_array():
        a = noise(35, 35) / 8
        return a, noise(35, 35), a

    def shifted():
        a = noise(36, 35) / 8
        return noise(35, 35) / 8, a[:-1], a[1:]

    def one_row_for_all():
        return *operands(35, 35, 35)[:2], np.lib.stride_tricks.as_strided(np.zeros(80), (35, 35), (8, 8))

    def read_only():
        a, b, c = operands(35, 35, 35)
        c.flags.writeable = False
        return a, b, c

    text = expanded(matmul, operands(35, 35, 35), same_array, shifted, one_row_for_all, read_only)
    first, *others = text.split("graph(")[1:]
    assert suffixes(first) and len(others) == 4 and all(re.search("not expanded: .*alias", graph) for graph in others)


def test_floating_point_errors_that_raise_stop_expansion(expanded):
    a, b, c = operands(35, 35, 35)
    a[1, 3], b[3, 0] = 1e200, 1e200
    with warnings.catch_warnings(action="error", category=RuntimeWarning), np.errstate(all="raise"):
        assert "not expanded" in expanded(matmul, (a, b, c))


@pytest.mark.parametrize("expand", [(), (1, 1)])
def test_it_can_be_turned_off(expand, expanded):
    assert "expanded" not in expanded(matmul, operands(35, 35, 35), expand=expand)


def test_by_default_only_large_native_nests_that_share_a_load_are_expanded(expanded, backend):
    def over_time(x, out):
        for _ in range(5):
            matmul(x, x, out)

    for fn, args in (distances, (noise(67, 35),)), (over_time, (noise(67, 67), noise(67, 67))):
        assert ("expanded by 4" in expanded(fn, args, expand=None)) == (backend == "native")
    by_columns = (np.asfortranarray(noise(67, 35)),)
    for fn, args in (distances, (noise(9, 9),)), (distances, by_columns), (sibling_loops, (noise(300, 300),)):
        assert "expanded" not in expanded(fn, args, expand=None)


def test_output_is_deterministic(expanded):
    assert expanded(distances, (noise(35, 37),)) == expanded(distances, (noise(35, 37),))


def test_bad_arguments():
    with pytest.raises(ValueError, match="at least 1"):
        sot.trace(matmul, expand=(2, 0))
    with pytest.raises(ValueError, match="expand_loops"):
        sot.print_ir(sot.trace(matmul), after="expand")
    with pytest.raises(TypeError):
        sot.print_ir(matmul)


def swap(values, offset):
    values[offset + 1], values[offset + 2] = values[offset + 2], values[offset + 1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda loop: swap(loop.regions[0].terminator.operands, 0), "position 1"),
        (lambda loop: swap(loop.results, 0), "position 1"),
        (lambda loop: swap(loop.regions[0].params, 1), "position 1"),
        (
            lambda loop: [
                swap(loop.results, 0),
                swap(loop.regions[0].params, 1),
                swap(loop.regions[0].terminator.operands, 0),
            ],
            "out of copy order at position 1",
        ),
        (lambda loop: loop.operands.pop(), "3 init args for 4 iter args"),
    ],
)
def test_the_verifier_rejects_swapped_accumulators_of_one_type(damage, message):
    traced = sot.trace(matmul, backend="numpy", expand=(2, 2))
    traced(*operands(6, 6, 6))
    graph = compiler_of(traced).segments[0].graph
    verify(graph, "expand_loops")
    damage(next(node for node in graph.walk() if isinstance(node.op, For) and len(node.results) == 4))
    with pytest.raises(sot.VerifyError, match=f"after tampering: .*{message}.* for %k in range"):
        verify(graph, "tampering")
