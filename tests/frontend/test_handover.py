"""A trace can stop at any instruction, and either another trace or CPython itself goes on from there."""

import itertools
import sys

import numpy as np
import pytest

import sot
from sot.compiler import Compiler
from sot.frontend import evaluator
from sot.frontend.signals import Reveal
from tests.frontend.support import observe

STEP, COMPILE = evaluator.step, Compiler._compile


class Resource:
    def __init__(self, log):
        self.log = log

    def __enter__(self):
        self.log.append("in")
        return self

    def __exit__(self, cls, error, traceback):
        self.log.append(cls)
        return cls is KeyError


class Noted(Resource):
    def __init__(self, log, *more, **labels):
        super().__init__(log)
        self.more = (more, labels)


def calls(a, log):
    def inner(p, *rest, scale=2, **more):
        return p * scale, rest, more

    log.append(inner(a, *log, scale=len(a), **{"k": f"{a[0]:.1f}|{len(log)!r}"})[2])
    return Noted(log, 1, b=2).more, a.clip(min=1)[1:], {"k": [*log, -a[0]]}


def loops(a, log):
    total = v = 0
    for i, v in enumerate((a[1],)):
        for k in range(2):
            if k:
                break
            total += v * i
    while not log:
        total += 1
        log += [total]
    return total, [v + w for v in (1,) for w in (a,)], v, {k: v for k in "a"}


def iterators(a, log):
    shared = iter((0, 1, 2, 3))
    for p, q in zip(filter(None, shared), map(abs, reversed(a))):
        log.append(p - q)
        break
    return shared


def consumers(a, log):
    first, *rest = (v for v in (1, 2))
    return sum(rest), max(1, 2), first


def exceptions(a, log):
    try:
        with Resource(log), Resource(log) as inner:
            raise KeyError(inner.log[0])
        try:
            raise ValueError("first")
        except ValueError as error:
            log.append(sys.exception() is error)
            try:
                raise
            finally:
                log.append("finally")
    except ValueError as error:
        raise TypeError(a[0]) from error


def cells(a, log):
    count = 0

    def bump(by=a[1]):
        nonlocal count
        count += by

    bump()
    del a
    with np.errstate(divide="ignore"):
        log.append(count / 0)
    match log:
        case [*_, float(last)] if 0 < count <= last:
            return last, count, np.geterr()


def stop_at(monkeypatch, target, in_cpython):
    """Make the first segment end after so many steps. Gives a list that is filled if it gets that far."""
    reached = []

    def step(t):
        if t.steps == target and t.history in first:
            reached.append(target)
            raise Reveal("a test")
        return STEP(t)

    def compile_point(compiler, point, values, strict):
        if point is compiler.entry:
            first.append(point.history)
        elif in_cpython:
            return compiler._fallback(point, values, "a test"), True
        return COMPILE(compiler, point, values, strict)

    first = []
    monkeypatch.setattr(evaluator, "step", step)
    monkeypatch.setattr(Compiler, "_compile", compile_point)
    return reached


@pytest.mark.parametrize("in_cpython, stride", [(True, 1), (False, 7)], ids=["CPython goes on", "a trace goes on"])
@pytest.mark.parametrize("function", [calls, loops, iterators, consumers, exceptions, cells])
def test_stopping_anywhere_changes_nothing(monkeypatch, function, in_cpython, stride):
    args = np.arange(4.0), []
    expected = observe(function, args)
    for target in itertools.count(1, stride):
        reached = stop_at(monkeypatch, target, in_cpython)
        assert observe(sot.trace(function, backend="numpy"), args) == expected, f"after {target} steps"
        if not reached:
            break
    assert target > 100
