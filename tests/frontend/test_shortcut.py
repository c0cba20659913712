"""A function that is called often is entered by a shortcut, which must notice all that the long way does."""

import sys
import traceback
import warnings

import numpy as np
import pytest

import sot
from sot.shortcut import no_shortcut
from tests.frontend.support import picture

SCALE = 2.0


class Subclass(np.ndarray):
    pass


def scaled(a, b):
    return a / b + a * SCALE


@pytest.fixture
def hot(monkeypatch, backend):
    monkeypatch.setattr("sot.compiler.CALLS_BEFORE_A_SHORTCUT", 3)

    def warm_up(function, *args, **kwargs):
        traced = sot.trace(function, backend=backend)
        for _ in range(4):
            traced(*args, **kwargs)
        assert traced._sot_compiler.shortcut(args, kwargs) is not None
        traced._sot_compiler.entry.next_review = sys.maxsize
        return traced

    return warm_up


def outcome(function, *args, **kwargs):
    try:
        result = function(*args, **kwargs)
    except (TypeError, ValueError) as error:
        return picture(error)
    return type(result), picture(result), np.asarray(result).flags.fnc


@pytest.mark.parametrize("shape", [(8,), (100,), (3, 40), (40, 40)])
def test_any_other_argument_goes_the_long_way(hot, shape, monkeypatch):
    monkeypatch.setattr("sot.compiler.RECOMPILE_LIMIT", 64)
    a = np.arange(1.0, np.prod(shape) + 1).reshape(shape)
    traced = hot(scaled, a, a + 1)
    unaligned = np.frombuffer(b"\0" + a.tobytes(), offset=1).reshape(shape)
    others = [a[::-1], a.T.copy().T, a[:1], a[:0], a[1:], a[None], a.astype("f4"), a.astype(">f8"), a.astype(int)]
    for other in (*others, a.view(Subclass), unaligned, a.tolist(), 3.0, None):
        for args in ((a, other), (other, other)):
            assert outcome(traced, *args) == outcome(scaled, *args)
    assert outcome(traced, a) == outcome(scaled, a)
    assert outcome(traced, b=a, a=a + 1) == outcome(scaled, b=a, a=a + 1)


def test_keywords_are_told_apart(hot):
    def f(a, b=1.0, c=2.0):
        return a * b - c

    a = np.arange(8.0)
    traced = hot(f, a, b=a)
    for kwargs in ({"b": a}, {"c": a}, {"b": a, "c": a}, {"d": a}, {}):
        assert outcome(traced, a, **kwargs) == outcome(f, a, **kwargs)


def test_a_changed_global_is_seen(hot, monkeypatch):
    a = np.ones(8)
    traced = hot(scaled, a, a + 1)
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert traced(a, a + 1).tolist() == [3.5] * 8


def test_settings_that_make_a_condition_raise_are_obeyed(hot):
    def f(a, b, log):
        log[:] = 1
        a /= b
        log[:] = 2

    a, log = np.ones(8), np.zeros(8)
    with warnings.catch_warnings(action="ignore"):
        traced = hot(f, a, a + 1, log)
        with np.errstate(all="raise"), pytest.raises(FloatingPointError):
            traced(a, a * 0, log)
        assert log[0] == 1
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning):
            traced(np.ones(8), np.zeros(8), log := np.zeros(8))
        assert log[0] == 1


def test_disabling_and_tracing_close_the_shortcut(hot):
    args = np.ones(8), np.ones(8) + 1
    shortcut = hot(scaled, *args)._sot_compiler.shortcut
    with sot.disabled():
        assert shortcut(args, {}) is None
    before = sys.gettrace()
    sys.settrace(lambda *_: None)
    try:
        assert shortcut(args, {}) is None
    finally:
        sys.settrace(before)


def test_breaks_and_errors_come_after_it_as_usual(hot):
    def f(a, at):
        sot.graph_break()
        return a[at]

    traced = hot(f, np.arange(8.0), np.int64(1))
    assert traced(np.arange(8.0), np.int64(5)) == 5
    with pytest.raises(IndexError) as raised:
        traced(np.arange(8.0), np.int64(8))
    assert [entry.name for entry in traceback.extract_tb(raised.value.__traceback__)[1:]] == ["traced", "f"]


def test_a_function_that_runs_in_cpython_has_none(monkeypatch):
    monkeypatch.setattr("sot.compiler.CALLS_BEFORE_A_SHORTCUT", 3)
    monkeypatch.setattr("sot.compiler.RECOMPILE_LIMIT", 0)
    traced = sot.trace(abs)
    with pytest.warns(sot.CompileWarning):
        assert [traced(-n) for n in range(9)] == list(range(9))
    assert traced._sot_compiler.shortcut is no_shortcut


def test_an_input_that_the_passes_drop_is_not_passed(hot):
    def f(unused, a):
        _ = unused[::2]
        return a + 1

    assert hot(f, np.ones(4), np.zeros(1))(np.ones(4), np.ones(1)) == 2
