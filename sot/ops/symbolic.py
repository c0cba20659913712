"""Stand-ins for arrays and scalars, on which ordinary NumPy code appends nodes to a graph."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Builder
from sot.graph.ir import Constant, Op, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, Scalar, shape_of
from sot.ops import inference
from sot.ops.calls import Pack
from sot.ops.scalars import Extent
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE

Rule = TypeVar("Rule", bound=Callable[..., Any])
RULES: dict[Any, Callable[..., Any]] = {}


class NotConstant(Unsupported):
    """A value that is needed at compile time depends on data. Its one argument is that value."""


def rule(*functions: Any) -> Callable[[Rule], Rule]:
    """Declare how `functions` become primitives. A rule takes a Stage, then the function's own arguments.

    It raises Unsupported, or fails to bind, for a call that it does not cover; that call is left to NumPy.
    """

    def register(body: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, body))
        return body

    return register


class Stage:
    """Where rules run. The front end supplies `fix`, which turns a scalar into a constant if it can guard it."""

    def __init__(self, builder: Builder, fix: Callable[[Value], Value], dispatch: Callable[..., Any]) -> None:
        self.builder = builder
        self.rehearses = False  # Whether to make a call at full size, if only that gives its result's shape.
        self._fix = fix
        self._dispatch = dispatch

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`function(*args, **kwargs)`, by its rule if that applies, else as a NumPy call in the graph."""
        return self._dispatch(self, function, args, kwargs)

    def emit(self, op: Op, *operands: Any) -> Any:
        return self.wrap(self.builder.emit(op, *map(self.value, operands)))

    def wrap(self, value: Value) -> Any:
        return value.value if isinstance(value, Constant) else Symbolic(self, value)

    def value(self, item: Any) -> Value:
        if isinstance(item, Symbolic):
            return item.value
        if type(item) in (tuple, list) and (type(item) is list or any(leaves(item))):
            return self.builder.emit(Pack(type(item)), *map(self.value, item))
        if type(item) is slice and any(leaves(item)):
            return self.builder.emit(Pack(slice), *map(self.value, (item.start, item.stop, item.step)))
        return Constant(item)

    def constant(self, item: Any) -> Any:
        """`item`, with each scalar in it fixed at its present value."""
        if type(item) in (tuple, list):
            return type(item)(map(self.constant, item))
        item = self.constant_if_known(item)
        if isinstance(item, Symbolic):
            raise NotConstant(item.value)
        return item

    def constant_if_known(self, item: Any) -> Any:
        return self.wrap(self._fix(item.value)) if isinstance(item, Symbolic) else item

    def size(self, item: Any) -> Dim:
        return item if isinstance(item, sizes.Size) else self.value(item).size

    def proves(self, nonnegative: Any) -> bool:
        return sizes.nonnegative(self.size(nonnegative), self.builder.assume)

    def within(self, item: Any, low: int, high: int) -> bool:
        return sizes.within(self.size(item), low, high, self.builder.assume)

    def equal(self, a: Any, b: Any) -> bool:
        """Whether two ints are equal. The answer is guarded, or else the call is left to NumPy."""
        difference, assume = self.size(a) - self.size(b), self.builder.assume
        if sizes.example_of(difference) in (0, None) and sizes.within(difference, 0, 0, assume):
            return True
        if sizes.nonnegative(difference - 1, assume) or sizes.nonnegative(-1 - difference, assume):
            return False
        raise Unsupported("depends on a size that is not known")


def leaves(item: Any) -> Iterator[Symbolic]:
    if isinstance(item, Symbolic):
        yield item
    elif type(item) in (tuple, list, slice):
        for part in (item.start, item.stop, item.step) if type(item) is slice else item:
            yield from leaves(part)


def map_leaves(function: Callable[[Symbolic], Any], item: Any) -> Any:
    if type(item) in (tuple, list):
        return type(item)(map_leaves(function, part) for part in item)
    if type(item) is slice:
        return slice(*map_leaves(function, (item.start, item.stop, item.step)))
    return function(item) if isinstance(item, Symbolic) else item


class Symbolic:
    def __init__(self, stage: Stage, value: Value) -> None:
        self.stage, self.value = stage, value

    @property
    def is_array(self) -> bool:
        return isinstance(self.value.type, Array)

    @property
    def type(self) -> Array:
        return self.value.array

    @property
    def dtype(self) -> np.dtype:
        return inference.dtype_of(self.value.type)

    @property
    def ndim(self) -> int:
        return len(shape_of(self.value.type))

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(self.stage.emit(Extent(), self, axis) for axis in range(self.ndim))

    @property
    def size(self) -> Any:
        return count(self.shape)

    @property
    def T(self) -> Any:
        return self.stage.call(np.transpose, self)

    def __getattr__(self, name: str) -> Any:
        method = getattr(np.ndarray, name) if not name.startswith("_") else None
        if not callable(method):
            raise AttributeError(name)
        return lambda *args, **kwargs: self.stage.call(method, self, *args, **kwargs)

    def __bool__(self) -> bool:
        return True  # A rule tests for presence; it asks the stage about values.

    def __iter__(self) -> Iterator[Any]:
        raise Unsupported("a rule cannot iterate over an array")

    def __index__(self) -> int:
        return operator.index(self.stage.constant(self))

    def __array__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        raise Unsupported("the elements are not known")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return self.stage.call(ufunc if method == "__call__" else getattr(ufunc, method), *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self.stage.call(function, *args, **kwargs)


def _forward(function: Any, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Symbolic, *others: Any) -> Any:
        return self.stage.call(function, *((*others, self) if reflected else (self, *others)))

    return method


for _function in (*OPERATORS, *PLAIN_OF_IN_PLACE, operator.matmul, operator.getitem, operator.setitem):
    setattr(Symbolic, f"__{_function.__name__.rstrip('_')}__", _forward(_function))
for _function in PLAIN_OF_IN_PLACE.values():
    setattr(Symbolic, f"__r{_function.__name__.rstrip('_')}__", _forward(_function, reflected=True))


def count(extents: Sequence[Any]) -> Any:
    total = extents[0] if extents else 1
    for extent in extents[1:]:
        total = total * extent
    return total


def is_array(item: Any) -> bool:
    return isinstance(item, Symbolic) and item.is_array


def is_scalar(item: Any) -> bool:
    if isinstance(item, Symbolic):
        return isinstance(item.value.type, Scalar)
    return isinstance(Constant(item).type, Scalar) and item is not None
