"""Loops over many Python objects, each lap of which is long. One segment serves them all."""

import numpy as np
import pytest

from sot.graph.types import Scalar
from tests.frontend.support import agree, define, segments

SIMULATE = """
def simulate(case, x):
    for _ in range(case["steps"]):
        for _ in range(3):
            x = np.sqrt(x * case["gain"] + 1) - np.tanh(x) / 4 + np.minimum(x, 2) ** 2 / 9
    return 1 / case["gain"] + float(x.sum())

def stop():
    raise StopIteration

def f(cases, rows):
"""
WEIGHTS = {"sand": (1, 0.5), "shale": (2, 0.25), "chalk": (3, 2.0)}
SWEEPS = {
    "zip": "out = []\n    for case, x in zip(cases, rows):\n        out.append(simulate(case, x))\n    return out",
    "index": "return [simulate(cases[at], rows[at]) for at in range(len(cases))]",
    "map": "return list(map(simulate, cases, rows))",
    "list": "return [simulate(case, rows[0]) for case in cases]",
    "dict": "return {at: simulate(case, rows[at]) for at, case in enumerate(cases)}",
    "sum": "return sum(simulate(case, rows[0]) for case in cases)",
    "star": "return [*((simulate(case, x), 1) for case, x in zip(cases, rows))]",
    "filter": "return max(simulate(case, rows[0]) for case in cases if case['steps'] % 2)",
    "any": "return any(simulate(case, rows[0]) < 0 for case in cases)",
}


def inputs(count, zero_at=None):
    cases = [{"gain": 0.0 if at == zero_at else 1 + at / 7, "steps": 5 + at % 3} for at in range(count)]
    return cases, np.arange(count * 3.0).reshape(count, 3) / 50


@pytest.mark.parametrize("count", [45, 300])
@pytest.mark.parametrize("name", SWEEPS)
def test_a_longer_sweep_takes_no_longer_to_compile(name, count):
    def steps(count):
        traced = agree(define(f"{SIMULATE}    {SWEEPS[name]}"), inputs(count), whole=True)
        return sum(segment.steps for segment in segments(traced))

    assert steps(4 * count) < 1.5 * steps(count)


@pytest.mark.parametrize("name", SWEEPS)
def test_an_error_in_a_late_lap_is_cpythons(name):
    agree(define(f"{SIMULATE}    {SWEEPS[name]}"), inputs(60), inputs(60, zero_at=40))


@pytest.mark.parametrize(
    "body",
    [
        "return sum(simulate(case, rows[0]) if case['gain'] < 5 else stop() for case in cases)",
        "return sum(simulate(case, rows[0]) + (print(case) or 0) for case in cases)",
        "return sum(simulate(case, x) for case in cases for x in rows[:2])",
        "return [g() for g in list((simulate(case, rows[0]), lambda: case)[1] for case in cases)]",
        "return list(zip(*((simulate(case, x), 1) for case, x in zip(cases, rows))))",
        "total = sum(last := simulate(case, rows[0]) for case in cases)\n    return total, last",
        "rest = (simulate(case, rows[0]) for case in cases)\n    return any(x > 9 for x in rest), rest",
        "rest = iter(cases)\n    return any(simulate(case, rows[0]) > 9 for case in rest), rest",
        "return (simulate(case, rows[0]) for case in cases), [simulate(case, rows[1]) for case in cases]",
    ],
)
def test_a_generator_expression_keeps_its_meaning_across_segments(body):
    agree(define(f"{SIMULATE}    {body}"), inputs(60), inputs(300))


def test_a_finished_generator_does_not_stop_a_power_from_being_a_float():
    def f(values, x):
        return sum(value for value in values) + x**1.5

    traced = agree(f, ((1.0, 2.0), 2.0), ((1.0, 2.0), 3.0), ((1.0, 2.0), -3.0), whole=True)
    values = [value for node in segments(traced)[0].traced.walk() for value in node.results]
    assert not any(complex in value.type.classes for value in values if isinstance(value.type, Scalar))


@pytest.mark.parametrize("extreme", [min, max])
def test_the_extreme_of_nothing_is_cpythons_error_and_no_break(extreme):
    agree(lambda a: extreme(x for x in a if x > 1), (np.arange(40.0),), (np.zeros(40),), whole=True)


def test_the_plain_data_of_each_item_is_walked_in_one_region():
    def f(cases):
        out = []
        for case in cases:
            total, kinds = 0.0, case["kinds"]
            for at in range(len(kinds)):
                total += WEIGHTS[kinds[at]][1] * at
            for x in case["values"]:
                total = total * 0.5 + x if x > 2 else total
            out.append(total)
        return out

    rng = np.random.default_rng(0)
    cases = [
        {"kinds": rng.choice(list(WEIGHTS), 18).tolist(), "values": rng.integers(0, 5, 90).tolist()} for _ in range(200)
    ]
    assert len(segments(agree(f, (cases,), whole=True))) <= 6


def test_paths_that_cannot_be_merged_do_not_each_unroll_the_rest():
    def last_above(cases, levels):
        last = None
        for case, level in zip(cases, levels):
            if level > 0.5:
                last = case
            case["steps"] += 1
        return last

    traced = agree(last_above, (inputs(40)[0], np.linspace(1, 0, 40)), whole=True)
    assert sum(segment.steps for segment in segments(traced)) < 30_000
