"""The context of one trace: the graph being built, its guards, and the state of the current path."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np

from sot.frontend.guards import Guard, Test, guard
from sot.frontend.history import History
from sot.frontend.loader import Loader, constant
from sot.frontend.signals import Abandon, Break, Reason, Reveal, Split, TailCall, unsupported
from sot.frontend.sources import Examples, Fixed, Source, computed, describe
from sot.frontend.state import Site, State
from sot.frontend.variables import (
    ClassTable,
    Const,
    GraphVariable,
    Lazy,
    RangeVariable,
    SliceVariable,
    TextVariable,
    TupleVariable,
    Variable,
)
from sot.graph import sizes
from sot.graph.builder import Builder
from sot.graph.ir import Block, Constant, Unsupported, Value
from sot.graph.sizes import Dim, Size
from sot.graph.types import BOOL, Array, Scalar, Type
from sot.ops.scalars import Apply, classes_of
from sot.ops.spelling import COMPARISONS

Kind = TypeVar("Kind", bound=Variable)
_MOST_COMPILES_WITH_ASSUMPTIONS = 12


def int_size(value: Value) -> Dim | None:
    """The value of a Python int as a size; None for anything else."""
    return value.type.size if isinstance(value.type, Scalar) else None


@dataclasses.dataclass
class LoopMemory:
    """What a loop needed when it was last traced, by location."""

    visits: int = 0
    first_step: int = 0  # Of the trace, as unrolling began.
    carried: dict[Any, Type] = dataclasses.field(default_factory=dict)
    own: frozenset[sizes.Symbol] = frozenset()  # The symbols in those types that stand for sizes which vary.
    opened: dict[Any, Variable] = dataclasses.field(default_factory=dict)  # The lists that grew, as their items.


@dataclasses.dataclass
class Lessons:
    """What earlier attempts at the same segment found out."""

    native_calls: dict[Hashable, Break] = dataclasses.field(default_factory=dict)  # By site.
    stepwise: set[Hashable] = dataclasses.field(default_factory=set)  # The sites of generator expressions to park.
    always_guard_branches: bool = False
    no_recursion: bool = False
    unrolled: set[Hashable] = dataclasses.field(default_factory=set)  # The sites of loops.
    peeled: dict[Hashable, set[Hashable]] = dataclasses.field(default_factory=dict)  # By site: outlines of states.
    restless: set[Hashable] = dataclasses.field(default_factory=set)  # The sites of loops that peeling did not settle.
    loops: dict[Hashable, LoopMemory] = dataclasses.field(default_factory=dict)
    abandon: Abandon | None = None  # Hand the innermost frame to CPython at once.
    detours: set[Site] = dataclasses.field(default_factory=set)  # Hand these loops to CPython.
    tail: int = 0  # How many of its last items an open list keeps track of.
    tells_tuples_apart: bool = False  # The code uses `is` on them, so an equal copy will not do.
    steps: int = 0  # How many they took.

    def give_up(self) -> None:
        self.abandon = Abandon(Reason.TOO_LARGE, "the function is too long or too deeply nested to compile")


class Trace:
    def __init__(self, arguments: tuple[Any, ...], history: History, lessons: Lessons, strict: bool) -> None:
        self.strict = strict  # A floating-point condition may raise.
        self.graph = Block()
        self.items_scanned = 0  # By guards that look through a whole list.
        self.examples = Examples(arguments)
        self.history, self.lessons = history, lessons
        self.loader = Loader(self.graph, self.examples, history)
        self.builder = Builder(self.graph, self._assume if history.compiles < _MOST_COMPILES_WITH_ASSUMPTIONS else None)
        self.choices: list[Guard | Size] = []  # Guards on values, which lapse if an attempt is undone.
        self.state = State([])
        self.steps = 0
        self.resumes_a_loop = False  # The segment starts inside a loop, so its guards run on each lap.
        self.forks = 0  # How many data-dependent regions enclose the current path.
        self.branchings = 0  # How many of those are branches rather than loops.
        self.changed_classes: set[type | None] = set()  # Those of the real objects that are changed.
        self.unrollable: frozenset[sizes.Symbol] = frozenset()  # The counters of enclosing short loops.
        self.class_tables: dict[type, ClassTable] = {}

    def _assume(self, nonnegative: Size) -> bool:
        self.choices.append(nonnegative)
        return True

    def guards(self) -> list[Guard]:
        found = list(self.loader.guards)
        changeable = [source for source, x in self.loader.objects.values() if x.cls in self.changed_classes]
        if len(changeable) > 1:
            found.append(guard(Test.DIFFER, *changeable))
        floors: dict[Any, int] = {}
        for choice in self.choices:
            if isinstance(choice, Size):
                offset = choice.terms.get((), 0)
                floors[choice - offset] = max(floors.get(choice - offset, -offset), -offset)
        for size, floor in floors.items():
            sizes.learn(size - floor)
        found += [guard(Test.AT_LEAST, self.loader.size_source(size), floor) for size, floor in floors.items()]
        return list(dict.fromkeys([*found, *(choice for choice in self.choices if isinstance(choice, Guard))]))

    def look(self, variable: Variable) -> Variable:
        """A variable that can be inspected."""
        return self.loader.load(variable.source) if type(variable) is Lazy else variable

    def look_as(self, variable: Variable, kind: type[Kind]) -> Kind | None:
        variable = self.look(variable)
        return variable if isinstance(variable, kind) else None

    def expect(self, variable: Variable, kind: type[Kind]) -> Kind:
        """As `look`, for a variable that can be of only one kind."""
        variable = self.look(variable)
        assert isinstance(variable, kind), f"a {type(variable).__name__} is no {kind.__name__}"
        return variable

    def equals(self, variable: Variable, value: int | str) -> bool:
        """Whether a variable is known to have this value."""
        known = self.look_as(variable, Const)
        return known is not None and known.value == value

    def wrap(self, value: Value) -> Variable:
        return constant(value.value) if type(value) is Constant else GraphVariable(value)

    def class_of(self, variable: Variable) -> type:
        variable = self.look(variable)
        if variable.cls is not None:
            return variable.cls
        if isinstance(variable, GraphVariable):
            raise Split(variable) if isinstance(variable.value.type, Scalar) else Reveal("the class of a result")
        raise unsupported("this object")

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> TailCall:
        def lift(item: Any) -> Variable:
            return item if isinstance(item, Variable) else constant(item)

        return TailCall(lift(function), tuple(map(lift, args)), {key: lift(item) for key, item in kwargs.items()})

    # Values that follow from the inputs

    def source_of(self, value: Value) -> Source | None:
        if isinstance(value, Constant):
            return Fixed(value.value)
        size = int_size(value)
        if size is not None and sizes.example_of(size) is not None:
            return self.loader.size_source(size)
        return None if isinstance(value.type, Array) else self.loader.known.get(value)

    def fix(self, value: Value) -> Value:
        """A constant in place of `value`, if a guard can hold it fixed."""
        source = None if isinstance(value, Constant) else self.source_of(value)
        if source is None or not isinstance(value.type, Scalar):
            return value
        example = self.examples[source]
        if self.history.keeps_changing(("fixed", source), repr(example)):
            return value
        self.choices.append(self.loader.equality(source, example))
        return Constant(example)

    def wants_unrolling(self, index: Variable) -> bool:
        """Whether unrolling an enclosing loop would make `index` a constant."""
        size = int_size(index.value) if isinstance(index, GraphVariable) else None
        return size is not None and not self.unrollable.isdisjoint(sizes.free_symbols(size))

    def not_constant(self, value: Value) -> Exception:
        if source := self.source_of(value):
            return Break(Reason.CHANGING_VALUE, f"the use of {describe(source)}")
        return Reveal("a value that has to be constant", int_size(value))

    def constant(self, variable: Variable) -> Any:
        """The Python value of an immutable variable, guarded if it came from outside."""
        match variable := self.look(variable):
            case Const():
                return variable.value
            case TupleVariable(source=Fixed() as source):
                return source.value
            case TupleVariable() if variable.cls is tuple:
                return tuple(map(self.constant, variable.fields))
            case TupleVariable():
                named_tuple: Any = variable.cls
                return tuple.__new__(named_tuple, map(self.constant, variable.fields))
            case SliceVariable() | RangeVariable() | TextVariable():
                return variable.build(*map(self.constant, variable.fields))
            case GraphVariable() if not isinstance(variable.value.type, Array):
                fixed = self.fix(variable.value)
                if isinstance(fixed, Constant):
                    return fixed.value
                raise self.not_constant(variable.value)
        raise unsupported(f"a {self.class_of(variable).__name__} where a constant is needed")

    # Scalars

    def scalar(self, variable: Variable) -> Value | None:
        variable = self.look(variable)
        if isinstance(variable, Const | GraphVariable):
            value = Constant(variable.value) if isinstance(variable, Const) else variable.value
            return value if isinstance(value.type, Scalar) else None
        return None

    def array(self, variable: Variable) -> Value | None:
        found = self.look_as(variable, GraphVariable)
        return found.value if found and isinstance(found.value.type, Array) else None

    def number(self, variable: Variable) -> Value:
        """As `scalar`, for a variable that has to be one."""
        if (value := self.scalar(variable)) is None:
            raise unsupported("this operand")
        return value

    def compute(self, function: Any, *operands: Any) -> Variable:
        """An operation on scalars that cannot fail for these classes."""
        values = [self.number(x) if isinstance(x, Variable) else _as_value(x) for x in operands]
        return self.wrap(self.apply(function, values))

    def apply(self, function: Any, values: list[Value]) -> Value:
        constants = [value.value for value in values if isinstance(value, Constant)]
        if len(constants) == len(values):
            return Constant(function(*constants))
        if function is bool and values[0].type == BOOL:
            return values[0]
        known = [int_size(value) for value in values]
        if function in COMPARISONS and None not in known and (answer := _decide(function, *known)) is not None:
            return Constant(answer)
        try:
            return self.follow(self.builder.emit(Apply(function), *values))
        except Unsupported as error:
            raise unsupported(str(error)) from None

    def follow(self, result: Value) -> Value:
        """Note how a guard could compute a scalar, if its operands follow from the inputs."""
        node = result.node
        if node is None or not isinstance(node.op, Apply) or self.source_of(result):
            return result
        parts = [self.source_of(operand) for operand in node.operands]
        # A guard must be quiet and quick, and it runs even if this path does not.
        explosive = node.op.function in (operator.pow, operator.lshift) and self.forks
        if None in parts or explosive or _may_warn(node.op.function, [*node.operands, result]):
            return result
        source = computed(node.op.function, *parts)
        try:
            example = self.examples[source]
        except (ArithmeticError, ValueError, TypeError):
            return result
        self.loader.known[result] = source
        if isinstance(result.type, Scalar) and result.type.only is None:
            self.choices.append(guard(Test.HAS_TYPE, source, type(example)))
            result.type = Scalar.of(type(example))
        symbol = sizes.bare_symbol(int_size(result))
        if symbol and symbol.example is None:
            symbol.example, symbol.estimate, symbol.source = example, example, source
        return result


def _as_value(operand: Any) -> Value:
    return operand if isinstance(operand, Value) else Constant(operand)


def _may_warn(function: Any, values: list[Value]) -> bool:
    is_numpy = any(issubclass(cls, np.generic) for value in values for cls in classes_of(value))
    return is_numpy and function not in (*COMPARISONS, bool, operator.index)


def _decide(comparison: Any, a: Any, b: Any) -> bool | None:
    """The outcome of comparing two sizes, if it is the same for every sign that their difference can have."""
    signs = {-1, 0, 1}
    for sign in (-1, 1):
        if sizes.nonnegative((a - b) * sign):
            signs -= {-sign, 0} if sizes.nonnegative((a - b) * sign - 1) else {-sign}
    outcomes = {comparison(sign, 0) for sign in signs}
    return outcomes.pop() if len(outcomes) == 1 else None
