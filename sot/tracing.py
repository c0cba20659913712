"""The `trace` decorator, and the loop that takes a call through its compiled segments."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

from sot.compiler import Compiler, Options
from sot.errors import CompileWarning
from sot.frontend import decoder
from sot.frontend.exits import GraphBreak
from sot.strictness import is_strict

Function = TypeVar("Function", bound=Callable[..., Any])
BACKENDS = ("native", "numpy")
_disabled = contextvars.ContextVar("sot_disabled", default=os.environ.get("SOT_DISABLE", "") not in ("", "0"))


@overload
def trace(
    fn: Function,
    /,
    *,
    fullgraph: bool = ...,
    backend: str = ...,
    verify: bool = ...,
    expand: Sequence[int] | None = ...,
) -> Function: ...
@overload
def trace(
    *, fullgraph: bool = ..., backend: str = ..., verify: bool = ..., expand: Sequence[int] | None = ...
) -> Callable[[Function], Function]: ...
def trace(
    fn: Any = ...,
    /,
    *,
    fullgraph: bool = False,
    backend: str = "native",
    verify: bool = False,
    expand: Sequence[int] | None = None,
) -> Any:
    """Compile a function on its first call. It behaves as before, only faster.

    fullgraph: raise GraphBreakError rather than run any part in CPython.
    backend: "native", or "numpy" to run the optimised graph with NumPy calls alone.
    verify: also run the plain function on copies, and raise MismatchError at a difference.
    expand: the unroll-and-jam factors of loop nests, outermost first; () for none, None to let sot choose.
    """
    options = _options(fullgraph, backend, verify, expand)
    if fn is ...:
        return functools.partial(_wrap, options=options)
    return _wrap(fn, options)


def _options(fullgraph: Any, backend: Any, verify: Any, expand: Any) -> Options:
    for name, value in (("fullgraph", fullgraph), ("verify", verify)):
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}")
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise ValueError(f"unknown backend {backend!r}; choose one of {', '.join(map(repr, BACKENDS))}")
    if expand is not None:
        if not isinstance(expand, tuple | list) or not all(type(factor) is int for factor in expand):
            raise TypeError(f"expand must be None or a tuple of ints, not {expand!r}")
        if any(factor < 1 for factor in expand):
            raise ValueError(f"each factor in expand must be at least 1, but got {expand!r}")
    return Options(fullgraph, backend, verify, None if expand is None else tuple(expand))


def _wrap(fn: Any, options: Options) -> Any:
    if isinstance(fn, classmethod | staticmethod):
        return type(fn)(_wrap(fn.__func__, options))
    if not callable(fn):
        raise TypeError(f"sot.trace needs a callable, but got {fn!r} of type {type(fn).__name__}")
    compiler = Compiler(fn, options)
    traced = functools.wraps(fn)(_driver(compiler) if decoder.IS_SUPPORTED else _plain(fn))
    traced._sot_compiler = compiler  # type: ignore[attr-defined]
    return traced


def _driver(compiler: Compiler) -> Callable[..., Any]:
    function, entry, is_disabled = compiler.function, compiler.entry, _disabled.get

    def traced(*args: Any, **kwargs: Any) -> Any:
        if is_disabled():
            return function(*args, **kwargs)
        point, values = entry, (args, kwargs)
        while point is not None:
            strict = is_strict()
            for variant in point.variants[strict]:
                if (result := variant(*values)) is not None:
                    break
            else:
                result = compiler.variant_for(point, values, strict)(*values) or compiler.fall_back(point, values)
            point, values = result
        return values

    return traced


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    def traced(*args: Any, **kwargs: Any) -> Any:
        _warn_of_version()
        return function(*args, **kwargs)

    return traced


@functools.cache
def _warn_of_version() -> None:
    warnings.warn("sot does not know this Python, so traced functions run as written", CompileWarning, stacklevel=3)


def compiler_of(traced: Any) -> Compiler:
    compiler = getattr(traced, "_sot_compiler", None)
    if not isinstance(compiler, Compiler):
        raise TypeError(f"{traced!r} is not a function made by sot.trace")
    return compiler


@dataclasses.dataclass(frozen=True)
class Stats:
    compiles: int
    kernels: int
    breaks: list[GraphBreak]


def stats(traced: Any) -> Stats:
    """How often a traced function has been compiled, into how many native kernels, and where its graph breaks."""
    compiler = compiler_of(traced)
    return Stats(len(compiler.segments), len(compiler.kernels), list(compiler.breaks))


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Run traced functions as plain Python within this block."""
    token = _disabled.set(True)
    try:
        yield
    finally:
        _disabled.reset(token)
