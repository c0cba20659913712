"""Traces a function over arrays that are not in memory."""

from __future__ import annotations

import collections
import types
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.protocols.dicts import key_of
from sot.frontend.protocols.registry import known_items, models, throw
from sot.frontend.signals import TailCall
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, Variable
from sot.graph.ir import Value
from sot.graph.types import Array, Scalar
from sot.ops.streaming import Input, Output


class Streamed:
    """`function`, called on a list or a dict of Input nodes, with an Output node for each array that it returns."""

    def __init__(self, function: Callable[..., Any], inputs: dict[Hashable, Array], is_mapping: bool) -> None:
        self.function, self.inputs, self.is_mapping = function, inputs, is_mapping

    def __call__(self, /, *args: Any, **kwargs: Any) -> bool:
        """Gives whether the result is a mapping."""
        result = self.function(declare_inputs(self), *args, **kwargs)
        if isinstance(result, (list, tuple)):
            declare_outputs(None, result if type(result) in (list, tuple) else tuple(result))
            return False
        if not isinstance(result, Mapping):
            raise TypeError(f"the function must return a list, a tuple or a mapping, not {type(result).__name__}")
        table = result if type(result) is dict else dict(result.items())
        declare_outputs(tuple(table), tuple(table.values()))
        return True


def declare_inputs(streamed: Streamed) -> Any:
    raise NotImplementedError("only traced code has inputs")


def declare_outputs(keys: tuple[Hashable, ...] | None, arrays: Any) -> None:
    raise NotImplementedError("only traced code has outputs")


@models(declare_inputs)
def _declare_inputs(t: Trace, variable: Variable) -> Variable:
    assert variable.source
    streamed = t.examples[variable.source]
    arrays = {key: t.wrap(t.builder.emit(Input(key, type_))) for key, type_ in streamed.inputs.items()}
    return heap.new_dict(t, arrays) if streamed.is_mapping else heap.new_list(t, arrays.values())


@models(declare_outputs)
def _declare_outputs(t: Trace, keys: Variable, arrays: Variable) -> Variable | None:
    items, named = known_items(t, arrays), known_items(t, keys)
    if items is None:
        return None
    names = range(len(items)) if named is None else [key_of(t, key) for key in named]
    values = [_output(t, name, item) for name, item in zip(names, items, strict=True)]
    for name, value in zip(names, values, strict=True):
        t.builder.emit(Output(name), value)
    return NONE


@models(collections.OrderedDict)
def _ordered_dict(t: Trace, /, *args: Variable, **kwargs: Variable) -> TailCall | None:
    """State dicts are often written so. In a streamed function only the items leave, so a dict will do."""
    return t.call(dict, *args, **kwargs) if t.history.is_exhaustive else None


@models(types.MappingProxyType)
def _mapping_proxy(t: Trace, mapping: Variable) -> Variable | None:
    return mapping if t.history.is_exhaustive and t.look(mapping).cls is dict else None


def _output(t: Trace, key: Hashable, item: Variable) -> Value:
    cls = t.class_of(item)
    if not issubclass(cls, np.ndarray | np.generic):
        raise throw(t, TypeError, f"the result must hold only arrays, but at {key!r} it has a {cls.__name__}")
    value = heap.force(t, t.look(item))
    if not isinstance(value.type, Array | Scalar):
        raise throw(t, TypeError, f"the result at {key!r} is not a plain array of numbers")
    return value
