"""Where the polyfills of NumPy's helpers meet the graph, and arrays meet lists of numbers."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.polyfills import numpy_
from sot.frontend.protocols import numeric
from sot.frontend.protocols.registry import Outcome, as_index, is_none, is_value, models, user_method
from sot.frontend.state import Frame
from sot.frontend.trace import Trace
from sot.frontend.variables import (
    NONE,
    Const,
    FunctionVariable,
    GeneratorVariable,
    GraphVariable,
    MethodVariable,
    PartialVariable,
    Variable,
)
from sot.graph import control
from sot.graph.control import For
from sot.graph.ir import Constant, Effect, Undefined, Unsupported, Value
from sot.graph.types import BOOL, Array, Object, Scalar
from sot.ops import dispatch, inference
from sot.ops.calls import Call
from sot.ops.rules.arguments import dtype_of
from sot.ops.scalars import classes_of
from sot.ops.symbolic import Stage, Symbolic

_MOST_LISTED = 8  # The items of a list that is made from a vector of up to so many are tracked.


@models(numpy_.usually)
def _usually(t: Trace, condition: Variable) -> Outcome:
    value, g = t.scalar(condition), numeric.stage(t)
    if value is None or value.type != BOOL or t.source_of(value) or not g.can_resume():
        return condition
    g.expect(Symbolic(g, value))
    return Const(True)


@models(numpy_.is_worth_inlining)
def _is_worth_inlining(t: Trace, function: Variable) -> Outcome:
    function = t.look(function)
    if isinstance(function, MethodVariable | PartialVariable):
        return _is_worth_inlining(t, function.fields[0])
    if isinstance(function, Const):
        return Const(dispatch.is_known(function.value))
    return Const(isinstance(function, FunctionVariable) or bool(user_method(t, function, "__call__")))


# `array.flat`


@models(getattr)
def _flat(t: Trace, owner: Variable, name: Variable, /) -> Outcome:
    is_flat = t.equals(name, "flat") and t.look(owner).cls is np.ndarray and (array := t.array(owner)) is not None
    return t.call(numpy_.flat, owner) if is_flat and array and inference.is_numeric(array.array.dtype) else None


@models(operator.getitem)
def _item_of_flat(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    """Indexing rewinds a flat iterator, which changes nothing if that has not started."""
    generator = t.look_as(variable, GeneratorVariable)
    fields = heap.fields(t, generator) if generator and generator not in t.state.handles else {}
    frame = fields.get("frame")
    if not isinstance(frame, Frame) or frame.flow.code is not numpy_.flat.__code__:
        return None
    index = as_index(t, key) if t.equals(fields["status"], "fresh") and t.look(key).cls is not bool else None
    array, g = t.array(frame.locals[0] or NONE), numeric.stage(t)
    if index is None or array is None:
        return None
    return numeric.run(t, functools.partial(_read_flat, g, Symbolic(g, array), g.wrap(t.number(index))), [])


def _read_flat(g: Stage, array: Any, index: Any) -> Any:
    with g.running_rule(True):
        if not all(g.proves(extent - 1) for extent in array.shape):
            raise Unsupported("it may be empty")
        g.refer((index < -array.size) | (index >= array.size), _index_flat, array, index)
        rest, place = index % array.size, list[Any]()
        for extent in array.shape[:0:-1]:
            rest, place = rest // extent, [rest % extent, *place]
        return array[(rest, *place)[: array.ndim]]


def _index_flat(array: np.ndarray, index: int) -> Any:
    return array.flat[index]


# Lists. Where one goes straight from an array or into one, `passes/lists.py` does without it.


@models(np.ndarray.tolist)
def _tolist(t: Trace, variable: Variable, /) -> Outcome:
    value, g = t.array(variable), numeric.stage(t)
    if value is None or value.array.ndim != 1 or not inference.is_numeric(value.array.dtype):
        return None
    vector: Any = Symbolic(g, value)
    (length,) = vector.shape
    if isinstance(length, int) and length <= _MOST_LISTED:
        return numeric.run(t, lambda: [vector[at, ...].item() for at in range(length)], [])
    real = g.emit(Call(np.ndarray.tolist, (), Effect.READS | Effect.PYTHON, Object(list), fresh=True), vector).value
    item = GraphVariable(Undefined(Scalar.of(type(vector.dtype.type().item()))))
    return heap.adopt_list(t, real, numeric.result_of(t, length), item)


@models(np.array, np.asarray)
def _array_of_list(t: Trace, variable: Variable, /, dtype: Variable = NONE) -> Variable | None:
    """For a list of numbers that the trace has made, and whose items give the dtype."""
    items = t.look(variable)
    contents = heap.open_contents(t, items) if items.source is None else None
    if not contents or not (sample := t.scalar(contents["item"])):
        return None
    classes = classes_of(sample)
    if is_none(t, dtype):
        wanted = np.dtype(float) if set(classes) <= {float, np.float64} else None  # Also that of an empty list.
    else:
        is_fixed = is_value(t, dtype) or isinstance(t.look(dtype), Const)
        wanted = dtype_of(t.constant(dtype)) if is_fixed else None
    if wanted is None or not inference.is_numeric(wanted) or not all(np.dtype(cls) == wanted for cls in classes):
        return None
    effects = Effect.PYTHON | (Effect.RAISES if int in classes else Effect.NONE)
    call = Call(
        np.array, (), effects, Array.dense(wanted, [_counted(t, t.number(contents["length"])).size]), fresh=True
    )
    return GraphVariable(t.builder.emit(call, heap.force(t, items), Constant(wanted)))


def _counted(t: Trace, length: Value) -> Value:
    """A length that grows by one in each iteration of a loop, in terms of that loop's trips."""
    loop = length.node
    if loop is None or not isinstance(loop.op, For) or control.stops_early(loop) or loop not in t.builder.block.nodes:
        return length
    slot = next(slot for slot in control.slots(loop) if slot.result is length)
    if slot.next.size != slot.param.size + 1:
        return length
    return t.apply(operator.add, [slot.init, t.apply(max, [loop.operands[0], Constant(0)])])


@models(np.sum, np.mean, np.prod, np.max, np.min, np.std, np.var, np.argmax, np.argmin, np.cumsum, family=True)
def _of_list(t: Trace, function: Any, variable: Variable, /) -> Outcome:
    array = _array_of_list(t, variable)
    return t.call(function, array) if array else None
