"""Code that looks at frames sees the user's: tracebacks, warnings, logging and `locals()`."""

import asyncio
import functools
import inspect
import logging
import sys
import traceback
import warnings

import numpy as np
import pytest

import sot
from tests.frontend.support import agree, define, observe

A = np.arange(3.0)
trace = functools.partial(sot.trace, backend="numpy")


def entries(error):
    found = traceback.extract_tb(error.__traceback__)
    return [(entry.name, entry.lineno) for entry in found if entry.name != "traced"]


def fail_in_python(a):
    raise ValueError(a.size)


def fail_in_c(a):
    return int(sys.intern("x"))


def fail_in_an_array(a):
    for at in range(len(a) + 40):
        a[at] += 1


elsewhere = define("def f(a):\n    return a[a.argmax() + 1]")


def fail_in_another_file(a):
    return elsewhere(a)


def uncaught(fail, a):
    return fail(a + 1)


def through_finally(fail, a):
    try:
        return uncaught(fail, a)
    finally:
        a[0] = 0


def caught(fail, a):
    try:
        uncaught(fail, a)
    except (IndexError, ValueError) as error:
        return error


def raised_again(fail, a):
    raise caught(fail, a)


@pytest.mark.parametrize("fail", [fail_in_python, fail_in_c, fail_in_an_array, fail_in_another_file])
@pytest.mark.parametrize("function", [uncaught, through_finally, caught, raised_again])
def test_tracebacks_have_the_same_entries(function, fail, backend):
    def error_of(run):
        try:
            return run(fail, np.arange(3.0))
        except (IndexError, ValueError) as error:
            return error

    traced = sot.trace(function, backend=backend)
    for _ in range(2):
        assert entries(error_of(traced)) == entries(error_of(function))


def test_an_error_in_an_array_operation_names_its_line():
    def f(a, at):
        b = a + 1
        return b[at]

    with pytest.raises(IndexError) as raised:
        trace(f)(A, np.int64(7))
    assert entries(raised.value)[-1] == ("f", f.__code__.co_firstlineno + 2)


@pytest.mark.parametrize("fail", [fail_in_python, fail_in_an_array])
def test_the_frame_of_an_inlined_callee_is_at_its_line(fail):
    def innermost(run):
        *_, (frame, _) = traceback.walk_tb(run(fail, np.arange(3.0)).__traceback__)
        return frame.f_code.co_name, frame.f_code.co_firstlineno, frame.f_lineno

    assert innermost(trace(caught)) == innermost(caught)


def test_contexts_are_chained_as_in_cpython():
    def from_an_array(a, at):
        try:
            raise KeyError("first")
        except KeyError:
            return a[at]

    def in_a_cycle():
        try:
            raise KeyError("first")
        except KeyError as first:
            try:
                raise ValueError("second")
            except ValueError:
                raise first

    agree(from_an_array, (A, np.int64(7)))
    agree(in_a_cycle)
    try:
        raise OSError("the caller's")
    except OSError:
        with pytest.raises(KeyError) as raised:
            trace(in_a_cycle)()
    assert type(raised.value.__context__) is ValueError


@pytest.mark.parametrize("level", [1, 2, 3])
def test_warnings_and_log_records_name_the_same_lines(level, caplog):
    def helper(a):
        warnings.warn("explicit", stacklevel=level)
        logging.getLogger("user").warning("logged", stacklevel=min(level, 2))
        return a / 0

    def f(a):
        return helper(a + 1)

    def places(run):
        caplog.clear()
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            run(A)
        records = [(record.funcName, record.lineno) for record in caplog.records if record.name == "user"]
        return [(warning.filename, warning.lineno) for warning in seen], records

    assert places(trace(f)) == places(f)


def test_locals_shows_the_users_variables_alone():
    def f(a, *rest):
        b = a * 2
        scale = lambda: b
        return sorted(locals()), eval("a + 1"), sys._getframe().f_code.co_name

    agree(f, (A, 1))


class Model:
    def __init__(self, w):
        self.w = w

    @trace(fullgraph=True)
    def method(self, a):
        """Scales."""
        return a * self.w

    @classmethod
    @trace(fullgraph=True)
    def inner_class_method(cls, a):
        return cls(2).method(a)

    @trace(fullgraph=True)
    @classmethod
    def outer_class_method(cls, a):
        return cls(2).method(a)

    @trace(fullgraph=True)
    @staticmethod
    def static(a):
        return a * 2

    def __call__(self, a):
        return a * self.w


def test_every_kind_of_callable_can_be_traced():
    model = Model(2)
    others = [model, model.__call__, model.method, functools.partial(np.multiply, 2), lambda a: a * 2]
    whole = [trace(other, fullgraph=True) for other in others]
    for function in [model.method, Model.inner_class_method, model.outer_class_method, model.static, *whole]:
        assert function(A).tolist() == (A * 2).tolist()
    assert (model.method.__name__, model.method.__doc__) == ("method", "Scales.")
    assert str(inspect.signature(model.method)) == "(a)"


def test_generator_and_async_functions_stay_what_they_are():
    def generator(a, *, by=2):
        yield a * by

    async def coroutine(a):
        return [value async for value in trace(stream)(a)]

    async def stream(a):
        yield a.sum()

    class Source:
        async def read(self):
            return 1

    assert inspect.isgeneratorfunction(trace(generator))
    assert inspect.isasyncgenfunction(trace(stream))
    assert inspect.iscoroutinefunction(trace(coroutine))
    assert inspect.iscoroutinefunction(trace(Source().read))
    assert next(trace(generator)(A)).tolist() == [0, 2, 4]
    assert asyncio.run(trace(coroutine)(A)) == [3.0]


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs `lazy import`")
@pytest.mark.parametrize("body", ["x * lazily.RATE", "x * RATE", "x * holder.RATE", "type(lazily).__name__", "absent"])
def test_a_lazy_import_runs_when_its_name_is_read(body, tmp_path, monkeypatch):
    (tmp_path / "lazily.py").write_text("print('imported'); RATE = 2")
    (tmp_path / "holder.py").write_text("lazy from lazily import RATE")
    monkeypatch.syspath_prepend(tmp_path)
    head = "import holder\nlazy import lazily, absent\nlazy from lazily import RATE\n"
    seen = []
    for wrap in (lambda f: f, trace):
        f = wrap(define(f"{head}def f(x):\n    print('called')\n    return {body}"))
        seen.append([observe(f, (A,)) for _ in range(2)])
        for name in ("lazily", "holder"):
            sys.modules.pop(name, None)
    assert seen[0] == seen[1]
