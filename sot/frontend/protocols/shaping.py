"""The places where `sot.ops.crop`, `sot.ops.reshape` and `sot.Tagged` meet the graph. The rest of them is inlined."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.loader import constant
from sot.frontend.protocols import numeric
from sot.frontend.protocols.registry import fold, fold_values, is_value, models
from sot.frontend.signals import Restart
from sot.frontend.sources import Attribute, Computed, computed
from sot.frontend.trace import Trace
from sot.frontend.variables import DictVariable, Lazy, ListVariable, OpenList, TupleVariable, Variable
from sot.graph import sizes
from sot.graph.ir import Effect, Unsupported, Value
from sot.graph.types import Object, Scalar, Type
from sot.ops import cropping, entries, reshaping, tagged
from sot.ops.calls import Call
from sot.ops.scalars import Narrow
from sot.ops.symbolic import Symbolic
from sot.ops.views import Unflatten


def _numbers(t: Trace, numbers: Variable) -> list[Value]:
    return [heap.force(t, t.look(number)) for number in t.expect(numbers, TupleVariable).fields]


def _raise_now_if_static(t: Trace, function: Any, array: Value, *args: Variable) -> None:
    shape: Any = array.array.shape
    if all(isinstance(extent, int) for extent in shape) and all(is_value(t, x) for x in args):
        fold(t, lambda: function(np.broadcast_to(False, shape), *map(t.constant, args)).ndim)


@models(entries.items_of)
def _items_of(t: Trace, sequence: Variable) -> Variable | None:
    if not (value := t.array(sequence)):
        return None
    array: Any = Symbolic(numeric.stage(t), value)
    length = t.constant(numeric.result_of(t, array.shape[0]))
    return numeric.result_of(t, tuple(array[at] for at in range(length)))


@models(entries.runtime)
def _runtime(t: Trace, number: Variable) -> Variable:
    value = t.scalar(number)
    from_inputs = [symbol for symbol in sizes.free_symbols(value.size) if symbol.example is not None] if value else []
    if from_inputs and t.history.ties_ints:
        t.history.ties_ints = False
        raise Restart
    if not value or all(map(_is_extent, from_inputs)):
        return number
    hidden = t.builder.emit(Narrow((int,)), value)  # A new symbol, with no example for a guard to hold on to.
    for symbol in sizes.free_symbols(hidden.size):
        symbol.source = t.source_of(value)
    return t.wrap(hidden)


def _is_extent(symbol: sizes.Symbol) -> bool:
    match symbol.source:
        case Computed(arguments=(Attribute(name="shape"), _)):
            return True
    return False


models(reshaping.fixed)(lambda t, axis: constant(t.constant(axis)))


@models(cropping.window)
def _window(t: Trace, array: Variable, starts: Variable, extents: Variable) -> Variable | None:
    if not (value := t.array(array)):
        return None
    try:
        return t.wrap(t.builder.emit(cropping.Crop(), value, *_numbers(t, starts), *_numbers(t, extents)))
    except Unsupported:  # It can never fit, and `window` words the error.
        _raise_now_if_static(t, cropping.window, value, starts, extents)
        return t.wrap(heap.emit(t, cropping.window, array, starts, extents, effects=Effect.RAISES))


@models(reshaping.view_as)
def _view_as(t: Trace, array: Variable, extents: Variable, where: Variable) -> Variable | None:
    if not (value := t.array(array)):
        return None
    _raise_now_if_static(t, reshaping.view_as, value, extents, where)
    operands = [value, *_numbers(t, extents)]
    try:
        is_certain = not t.builder.infer(Unflatten(), operands).checks
    except Unsupported:
        is_certain = False
    return t.wrap(t.builder.emit(Unflatten() if is_certain else reshaping.ViewAs(t.constant(where)), *operands))


@models(reshaping.reshape)
def _reshape_open_batch(t: Trace, batch: Variable, /, *args: Variable, **kwargs: Variable) -> Variable | None:
    """A batch whose samples are not tracked one by one is reshaped by a single call."""
    batch = t.look(batch)
    if not (isinstance(batch, ListVariable) and isinstance(heap.list_contents(t, batch), OpenList)):
        return None
    call = Call(reshaping.reshape, tuple(kwargs), Effect.READS | Effect.RAISES | Effect.PYTHON, Object(list))
    return t.wrap(t.builder.emit(call, *(heap.force(t, x) for x in (batch, *args, *kwargs.values()))))


def _folded_or_called(t: Trace, function: Any, args: tuple[Variable, ...], returns: Type | None) -> Variable | None:
    if all(is_value(t, x, known=True) for x in args) and all(is_value(t, x) for x in args[1:]):
        return fold_values(t, function, *args)
    return t.wrap(heap.emit(t, function, *args, returns=returns, effects=Effect.RAISES))


models(reshaping.scaled)(lambda t, *args: _folded_or_called(t, reshaping.scaled, args, Scalar.of(int)))
models(tagged.check_layout)(lambda t, *args: _folded_or_called(t, tagged.check_layout, args, None))


@models(tagged.snapshot)
def _snapshot(t: Trace, items: Variable) -> Variable | None:
    """An outside dict that is still as it came is copied on entry, so no guard looks inside until something reads."""
    items = t.look(items)
    if isinstance(items, DictVariable) and items.source is not None and items not in t.state.heap:
        return Lazy(computed(dict, items.source))
    return None


@models(
    *{function for function in vars(np).values() if isinstance(function, np.ufunc)},
    *(np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.copy, np.transpose, np.reshape, np.clip),
    *(np.sum, np.prod, np.mean, np.std, np.var, np.min, np.max, np.any, np.all, np.zeros_like, np.ones_like),
    family=True,
)
def _untagged(t: Trace, function: Any, /, *args: Variable, **kwargs: Variable) -> Any:
    """NumPy sees a Tagged input as its array."""
    inputs = [t.look(x) for x in args[: getattr(function, "nin", 1)]]
    if not any(x.cls is tagged.Tagged for x in inputs):
        return None
    return t.call(_call_untagged, function, TupleVariable(inputs), *args[len(inputs) :], **kwargs)


def _call_untagged(function: Any, inputs: tuple[Any, ...], /, *args: Any, **kwargs: Any) -> Any:
    return function(*[x.array if type(x) is tagged.Tagged else x for x in inputs], *args, **kwargs)
