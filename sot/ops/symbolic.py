"""Stand-ins for arrays and scalars, on which ordinary NumPy code appends nodes to a graph."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from sot.graph import sizes
from sot.graph.builder import Builder
from sot.graph.control import For, If, Yield
from sot.graph.ir import Block, Constant, Effect, Node, Op, Unsupported, Value
from sot.graph.sizes import Dim
from sot.graph.types import Array, Scalar, integer, shape_of
from sot.ops import inference
from sot.ops.calls import InPython, Pack, Refer
from sot.ops.scalars import Extent, Narrow, Surprise, classes_of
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


def rule_for_each(table: Mapping[Any, Any]) -> Callable[[Rule], Rule]:
    """Declare one rule for several functions. Before the Stage, it takes what `table` holds for the function."""

    def register(body: Rule) -> Rule:
        RULES.update({function: functools.partial(body, variant) for function, variant in table.items()})
        return body

    return register


@dataclasses.dataclass
class Stage:
    """Where rules run."""

    builder: Builder
    fix: Callable[[Value], Value]  # Turns a scalar into a constant, if a guard can hold it fixed.
    dispatch: Callable[..., Any]
    is_strict: bool = False  # A floating-point condition may raise.
    can_resume: Callable[[], bool] = bool  # Whether CPython could take over at the present instruction.
    rehearses: bool = False  # Whether to make a call at full size, if only that gives its result's shape.
    in_rule: bool = False

    @property
    def may_repeat(self) -> bool:
        """Whether nodes go into a region, and so perhaps into a loop."""
        return self.builder.block is not self.builder.root

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`function(*args, **kwargs)`, by its rule if that applies, else as a NumPy call in the graph.

        Inside a rule there is no such fallback, since an inner call would fail in words that are not the outer one's.
        """
        return self.dispatch(self, function, args, kwargs)

    def call_or_keep(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """An inner call that may stay a call, as NumPy makes the very same one."""
        with self.running_rule(False):
            return self.call(function, *args, **kwargs)

    @contextlib.contextmanager
    def running_rule(self, in_rule: bool) -> Iterator[None]:
        outer, self.in_rule = self.in_rule, in_rule
        try:
            with self.builder.all_or_nothing():
                yield
        finally:
            self.in_rule = outer

    @contextlib.contextmanager
    def certainly(self) -> Iterator[None]:
        """Decline unless all that happens inside is proved to fit, for NumPy would word a misfit otherwise."""
        start = len(self.builder.block.nodes)
        yield
        if any(node.checks for node in self.builder.block.nodes[start:]):
            raise Unsupported("a size may not fit")

    @contextlib.contextmanager
    def quietly(self) -> Iterator[None]:
        """As under `np.errstate(all="ignore")`."""
        outer = self.builder.position
        modes = tuple((name, "ignore") for name in ("divide", "invalid", "over", "under"))
        self.builder.position = outer and outer._replace(errstate=modes)
        try:
            yield
        finally:
            self.builder.position = outer

    def choose(self, condition: Any, if_true: Sequence[Any], if_false: Sequence[Any]) -> list[Any]:
        """One of two lists of scalars."""
        if not isinstance(condition, Symbolic):
            return list(if_true if condition else if_false)
        arms = [[self.value(x) for x in arm] for arm in (if_true, if_false)]
        types = [Scalar.of(*classes_of(a), *classes_of(b)) for a, b in zip(*arms, strict=True)]
        node = Node(If(), [condition.value], types, [Block(nodes=[Node(Yield(), arm)]) for arm in arms])
        return [self.wrap(result) for result in self.builder.append(node).results]

    def either(self, condition: Any, if_true: Callable[[], None], if_false: Callable[[], None]) -> None:
        """Run one of two pieces of code, for what it writes."""
        test, arms = self.value(self.call(bool, condition)), [Block(), Block()]
        for arm, body in zip(arms, (if_true, if_false), strict=True):
            with self.builder.inside(arm):
                body()
                self.builder.append(Node(Yield()))
        self.builder.append(Node(If(), [test], [], arms))

    def refer(self, trouble: Any, function: Any, *args: Any, into: Any = None) -> None:
        """Where `trouble` is true, call `function` for its error or its warning, and to overwrite `into`."""
        flag = self.call(int, trouble) if isinstance(trouble, Symbolic) else int(trouble)
        if self.size(flag) != 0:
            self.emit(Refer(function, into is not None), *([] if into is None else [into]), flag, *args)

    def loop_natively(
        self, trips: Any, body: Callable[..., Any], inits: Sequence[int], trouble: Any, *call: Any, into: Any
    ) -> None:
        """Fill `into` by `ints = body(index, *ints)` for each trip; or by `call`, on `trouble` and outside a kernel."""
        index = Value(integer(sizes.Symbol(0, self.size(trips) - 1).size))
        block = Block([index, *(Value(Scalar.of(int)) for _ in inits)])
        with self.builder.inside(block):
            carried = body(*map(self.wrap, block.params))
            self.builder.append(Node(Yield(), [*map(self.value, carried), Constant(False)]))
        trouble = self.call(int, self.emit(InPython(), into) | trouble)
        warns = any(Effect.WARNS in node.effects for node in block.walk())
        self.emit(Refer(call[0], overwrites=True, warns=warns), into, trouble, *call[1:])
        (trips_left,) = self.choose(self.call(operator.not_, trouble), [trips], [0])
        operands = list(map(self.value, [trips_left, *inits]))
        self.builder.append(Node(For(), operands, [Scalar.of(int) for _ in inits], [block]))

    def expect(self, condition: Any) -> None:
        """Bet on a condition that the result's type rests on. Where it fails, CPython makes the whole call."""
        if condition is True:
            return
        if not isinstance(condition, Symbolic) or not self.can_resume():
            raise Unsupported("cannot bet on this")
        self.emit(Narrow((bool,), (Surprise,)), *self.choose(condition, [True], [None]))

    def ensure(self, size: Any) -> None:
        """Bet that an int is not negative, unless that is proved."""
        if not self.proves(size):
            self.expect(sizes.example_of(self.size(size)) is None and size >= 0)

    def ensure_equal(self, a: Any, b: Any) -> None:
        self.ensure(a - b)
        self.ensure(b - a)

    def emit(self, op: Op, *operands: Any) -> Any:
        return self.wrap(self.builder.emit(op, *map(self.value, operands)))

    def emit_several(self, op: Op, *operands: Any) -> list[Any]:
        node = self.builder.append(self.builder.infer(op, list(map(self.value, operands))))
        return list(map(self.wrap, node.results))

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
        item = map_leaves(self.constant_if_known, item)
        for unknown in leaves(item):
            raise NotConstant(unknown.value)
        return item

    def constant_if_known(self, item: Any) -> Any:
        return self.wrap(self.fix(item.value)) if isinstance(item, Symbolic) else item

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
    """A value of the graph, on which operators, NumPy's functions and an array's methods all call the Stage."""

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
        method = None if name.startswith("_") else getattr(np.ndarray, name, None)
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
