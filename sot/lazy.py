"""Runs a function over arrays that do not fit in memory together, by fetching and handing over one at a time."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from sot.compiler import Compiler, Options
from sot.errors import GraphBreakError
from sot.frontend import decoder
from sot.frontend.capture import Capture, Start
from sot.frontend.guards import Guard
from sot.frontend.protocols.streaming import Streamed
from sot.frontend.sources import Argument, Examples
from sot.graph import sizes
from sot.graph.control import Return
from sot.graph.ir import Block, Constant, Effect, Node, Position, Value
from sot.graph.types import BOOL, OBJECT, Array, Type, shape_of
from sot.ops.calls import Call
from sot.ops.inference import dtype_of
from sot.ops.streaming import Input, Output
from sot.passes.stream import stream
from sot.points import Point
from sot.spec import Spec, conforming, exact_spec
from sot.strictness import is_strict

GetItem = Callable[[Any], Any]
SetItem = Callable[[Any, Any], object]
_STORE = Argument(2, "store")  # After `args` and `kwargs`.


def lazy_transform_params(fn: Callable[..., Any]) -> LazyTransform:
    """Make `fn(params, *args, **kwargs)`, which gives a list, tuple or mapping of arrays, work on a stream.

    The result is called as `lazy(get_item, set_item, specs, *args, **kwargs)`.
    """
    if not callable(fn):
        raise TypeError(f"sot.lazy_transform_params needs a callable, but got {fn!r} of type {type(fn).__name__}")
    return fn if isinstance(fn, LazyTransform) else LazyTransform(fn)


class LazyTransform:
    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._sot_compiler = _Planner(fn)

    def __call__(self, get_item: GetItem, set_item: SetItem, specs: Any, /, *args: Any, **kwargs: Any) -> None:
        """Call `get_item(key)` just before an input is needed, and `set_item(key, array)` once an output is ready."""
        for name, callback in (("get_item", get_item), ("set_item", set_item)):
            if not callable(callback):
                raise TypeError(f"{name} must be callable, but is a {type(callback).__name__}")
        point = self._sot_compiler.point_for_specs(specs)
        self._sot_compiler.run(point, (args, kwargs, _Store(get_item, set_item, point.specs)))

    def output_specs(self, specs: Any, /, *args: Any, **kwargs: Any) -> Any:
        """A list or a dict of Spec, like the function's result. It touches no data."""
        point, values = self._sot_compiler.point_for_specs(specs), (args, kwargs, None)
        plan = self._sot_compiler.plan_for(point, values)
        if plan.outputs is None:
            self._sot_compiler.run(point, values)
        assert plan.outputs is not None
        examples = Examples(values)
        found = {key: _spec_of(type_, examples) for key, type_ in plan.outputs.items()}
        return found if plan.is_mapping else list(found.values())


def _spec_of(type_: Type, examples: Examples) -> Spec:
    def value(symbol: sizes.Symbol) -> int:
        return examples[symbol.source]

    def extent(dim: sizes.Dim) -> Any:
        symbols = sizes.free_symbols(dim)
        if any(symbol.source is None for symbol in symbols):
            return None
        return sizes.substitute(dim, {symbol: value(symbol) for symbol in symbols})

    return Spec(map(extent, shape_of(type_)), dtype_of(type_))


@dataclasses.dataclass
class _Store:
    """The user's callbacks, as the `stream` pass calls them."""

    fetch: GetItem
    set_item: SetItem
    specs: dict[Hashable, Spec]

    def get_item(self, key: Hashable, private: bool) -> np.ndarray:
        array = conforming(key, self.fetch(key), self.specs[key])
        return array.copy() if private or not (array.flags.c_contiguous and array.flags.aligned) else array


class _Plan(NamedTuple):
    guards: list[Guard]
    outputs: dict[Hashable, Type] | None  # None if the function raises.
    is_mapping: bool


class _SpecsPoint(Point):
    """The entry of the function, for one set of specs."""

    def __init__(self, function: Callable[..., Any], specs: dict[Hashable, Spec], is_mapping: bool) -> None:
        inputs = {key: Array.dense(spec.dtype, spec.shape) for key, spec in specs.items()}
        super().__init__(Start(Streamed(function, inputs, is_mapping)))
        self.history.is_exhaustive = True
        self.specs = specs
        self.plans: list[_Plan] = []


class _Planner(Compiler):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, Options(fullgraph=True))
        self._entries: dict[Hashable, _SpecsPoint] = {}

    def point_for_specs(self, specs: Any) -> _SpecsPoint:
        is_mapping = isinstance(specs, Mapping)
        if not (is_mapping or isinstance(specs, Sequence)):
            raise TypeError(f"specs must be a sequence or a mapping, not {type(specs).__name__}")
        table = {key: exact_spec(key, spec) for key, spec in (specs.items() if is_mapping else enumerate(specs))}
        signature = (is_mapping, *table.items(), *map(type, table))
        if signature not in self._entries:
            self._entries[signature] = _SpecsPoint(self.function, table, is_mapping)
        return self._entries[signature]

    def run(self, point: _SpecsPoint, values: tuple[Any, ...]) -> None:
        strict = is_strict()
        for variant in point.variants[strict]:
            if variant(*values):
                return
        if not self.variant_for(point, values, strict)(*values):
            raise GraphBreakError(f"a value that {self.name} uses changed while it was being compiled")

    def plan_for(self, point: _SpecsPoint, values: tuple[Any, ...]) -> _Plan:
        examples = Examples(values)
        for plan in reversed(point.plans):
            if all(guard.holds(examples) for guard in plan.guards):
                return plan
        self.variant_for(point, values, is_strict())
        return point.plans[-1]

    def _capture(self, point: Point, values: tuple[Any, ...], strict: bool) -> Capture:
        assert isinstance(point, _SpecsPoint)
        if not decoder.IS_SUPPORTED:
            raise GraphBreakError("sot does not know this Python, so it cannot capture any function")
        found = super()._capture(point, values, strict)
        if found.reveals:
            subject, position = found.reveals[0]
            raise self._not_whole(f"it needs data to find {subject}", position)
        graph = found.graph
        outputs = [node for node in graph.walk() if isinstance(node.op, Output)]
        if not set(graph.nodes).issuperset(outputs):
            raise self._not_whole("what it returns depends on data", outputs[0].position)
        is_mapping = graph.terminator.operands[1]
        if isinstance(is_mapping, Constant) and is_mapping.type == BOOL:
            types = {node.op.key: node.operands[0].type for node in outputs}  # type: ignore[attr-defined]
            plan = _Plan(found.guards, types, is_mapping.value)
        else:
            plan = _Plan(found.guards, None, False)
            self._raise_at_once(graph)
        _refuse_to_resume(graph)
        store = Value(OBJECT, name="store")
        graph.params.append(store)
        found.inputs[store] = _STORE
        stream(graph, store)
        point.plans.append(plan)
        return found

    def _raise_at_once(self, graph: Block) -> None:
        """Keep only what needs no input, in a graph that ends by raising."""
        unknown: set[Value] = set()
        kept = []
        for node in graph.nodes:
            if isinstance(node.op, Input) or not unknown.isdisjoint(node.inputs()):
                unknown.update(node.results)
                if isinstance(node.op, Call) and Effect.PYTHON in node.op.effects:  # It may fill in the error.
                    unknown.update(x for x in node.operands if x.node and x.type == OBJECT)
            else:
                kept.append(node)
        if kept[-2:] != graph.nodes[-2:]:
            raise self._not_whole("the error that it raises depends on data", graph.terminator.position)
        graph.nodes = kept

    def _not_whole(self, reason: str, position: Position | None) -> GraphBreakError:
        where = f"{position.code.co_filename}:{position.line}: " if position else ""
        return GraphBreakError(f"{where}{self.name} must be captured whole to be streamed, but {reason}")


def _refuse_to_resume(graph: Block) -> None:
    """An `except` or `finally` block would run in CPython, on inputs that are no longer there."""
    for node in graph.walk(handlers=False):
        if node.on_error:
            error = Value(OBJECT, name="error")
            refusal = Node(Call(_refuse, (), Effect.PYTHON | Effect.RAISES, None), [error], position=node.position)
            node.on_error = Block([error], [refusal, Node(Return(), [Constant(None), Constant(None)])])


def _refuse(error: BaseException) -> NoReturn:
    if not isinstance(error, Exception):
        raise error
    raise GraphBreakError(f"a streamed function cannot handle an error that depends on data: {error!r}") from error
