"""The `trace` decorator."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

from sot.compiler import Compiler, Options
from sot.driver import driver
from sot.frontend.exits import GraphBreak

Function = TypeVar("Function", bound=Callable[..., Any])
BACKENDS = ("native", "numpy")
_collections: list[list[Compiler]] = []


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
    verify: also run the plain function from the same state, and raise MismatchError at a difference.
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
    compiler, traced = _compile_on_demand(fn, options)
    for collection in _collections:
        collection.append(compiler)
    traced = functools.update_wrapper(traced, fn)
    vars(traced)["_sot_compiler"] = compiler
    if not _is_found_by_name(fn):
        return traced
    traced.__qualname__ += ".func"  # Its place after `f = sot.trace(f)`.
    return _alias_of(traced)


def _compile_on_demand(fn: Callable[..., Any], options: Options) -> tuple[Compiler, Callable[..., Any]]:
    if _suspends(fn) and not options.fullgraph:
        return Compiler(fn, options), _twin(fn)
    if not options.verify:
        compiler = Compiler(fn, options)
        return compiler, driver(compiler)
    from sot.replay import rehearsal, verifying

    journalling = rehearsal.JournallingCompiler(fn, options)
    return journalling, verifying.verifying_driver(journalling)


def _suspends(fn: Any) -> bool:
    """Calling such a function runs none of its body, and frameworks look for the flag that says so."""
    return inspect.isgeneratorfunction(fn) or inspect.iscoroutinefunction(fn) or inspect.isasyncgenfunction(fn)


def _twin(fn: Callable[..., Any]) -> Callable[..., Any]:
    if not isinstance(fn, types.FunctionType):
        return functools.partial(fn)
    twin = types.FunctionType(fn.__code__, fn.__globals__, None, fn.__defaults__, fn.__closure__)
    twin.__kwdefaults__ = fn.__kwdefaults__
    return twin


def _is_found_by_name(fn: Any) -> bool:
    """Whether pickle, which saves a function as its name, would find this very object there."""
    found: Any = sys.modules.get(getattr(fn, "__module__", None) or "")
    for name in getattr(fn, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found is fn


class TracedAlias(functools.partial[Any]):
    """`fast = sot.trace(f)`. A function would not pickle, as its name belongs to `f`; a partial is as quick to call."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        if _is_found_by_name(self):
            return _alias_of, (self.func,)
        compiler = compiler_of(self)
        return _unpickled, (compiler.function, compiler.options)

    def __repr__(self) -> str:
        return f"sot.trace({compiler_of(self).function!r})"


def _alias_of(traced: Callable[..., Any]) -> TracedAlias:
    alias, compiler = TracedAlias(traced), compiler_of(traced)
    functools.update_wrapper(alias, compiler.function)
    vars(alias)["_sot_compiler"] = compiler
    return alias


@functools.lru_cache(maxsize=256)
def _unpickled(fn: Callable[..., Any], options: Options) -> Any:
    """A worker is sent the same function with each task, and compiles it once."""
    return _wrap(fn, options)


@contextlib.contextmanager
def collecting() -> Iterator[list[Compiler]]:
    """Gathers the compiler of each function that is traced within this block."""
    _collections.append([])
    try:
        yield _collections[-1]
    finally:
        _collections.pop()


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
