"""The assumptions that a trace makes, as data, and their translation into one Python function."""

from __future__ import annotations

import collections
import enum
import math
import operator
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.frontend.shelter import BUILTINS
from sot.frontend.sources import Argument, Examples, Fixed, Source, computed, describe
from sot.graph.literals import literal
from sot.graph.naming import Namespace

GUARDS_FILENAME = "<sot guards>"


class Test(enum.Enum):
    IS = "{} is {}"
    IS_NOT = "{} is not {}"
    EQUALS = "{} == {}"
    HAS_TYPE = "type({}) is {}"
    LACKS_TYPE = "type({}) is not {}"
    CONTAINS = "{1} in {0}"
    LACKS = "{1} not in {0}"
    AT_LEAST = "{} >= {}"
    BETWEEN = "{1} <= {0} <= {2}"
    HOLDS = "{}"
    IS_EMPTY = "not {}"
    DIFFER = "len({{{all}}}) == {count}"


class Guard(NamedTuple):
    test: Test
    sources: tuple[Source, ...]

    def python(self, operands: Sequence[str]) -> str:
        return self.test.value.format(*operands, all=", ".join(f"id({x})" for x in operands), count=len(operands))

    def __str__(self) -> str:
        return self.python([literal(s.value) if isinstance(s, Fixed) else describe(s) for s in self.sources])

    def holds(self, examples: Examples) -> bool:
        try:
            scope = {f"x{at}": examples[source] for at, source in enumerate(self.sources)}
            return bool(eval(self.python(list(scope)), scope))
        except Exception:
            return False


def guard(test: Test, *operands: Any) -> Guard:
    return Guard(test, tuple(x if isinstance(x, Source) else Fixed(x) for x in operands))


def same_bits(a: Any, b: Any) -> bool:
    return type(a) is type(b) and np.asarray(a).tobytes() == np.asarray(b).tobytes()


def same_members(a: frozenset[Any], b: frozenset[Any]) -> bool:
    """Equal sets may differ in their order, and in the classes of their members."""
    return a is b or (a == b and repr(a) == repr(b))


def equality_is_exact(value: Any) -> bool:
    """Whether `==` tells this value from all others of its type. It cannot for a zero's sign, or for NaN."""
    if isinstance(value, complex | np.complexfloating):
        return equality_is_exact(value.real) and equality_is_exact(value.imag)
    return not isinstance(value, float | np.floating) or (value != 0 and not math.isnan(value))


def compile_guards(
    guards: Sequence[Guard],
    arity: int,
    inputs: Sequence[Source],
    program: Callable[..., Any],
    boxed: Container[Source] = (),
) -> Callable[..., Any]:
    """A function of a segment's arguments that runs `program` on `inputs`, or gives None if a guard fails.

    It hands over each `boxed` input in a list, and keeps no reference to it.
    """
    # Reading an item already fails if it is missing.
    read = {source for guard in guards for source in guard.sources}
    guards = [g for g in guards if g.test is not Test.CONTAINS or computed(operator.getitem, *g.sources) not in read]
    # An input counts twice, so that it gets a variable and is read where a failure is caught.
    writer = _Writer([*(source for guard in guards for source in guard.sources), *inputs, *inputs])
    for guard in guards:
        condition = guard.python([writer.expression(source) for source in guard.sources])
        writer.lines.append(f"if not {condition}: return None")
    arguments = ", ".join(map(writer.expression, inputs))
    for source in inputs:
        if source in boxed:
            writer.lines.append("{0} = [{0}]".format(writer.expression(source)))
    lines = [
        f"def guards({', '.join(f'v{index}' for index in range(arity))}):",
        " try:",
        *(f"  {line}" for line in writer.lines or ["pass"]),
        " except Exception: return None",
        f" return {writer.names.of(program)}({arguments})",
    ]
    writer.names.objects["__builtins__"] = BUILTINS
    exec(compile("\n".join(lines), GUARDS_FILENAME, "exec"), writer.names.objects)
    return writer.names.objects.pop("guards")


class _Writer:
    """Spells sources as expressions. One that is used several times is computed once, by a line of its own."""

    def __init__(self, used: Iterable[Source]) -> None:
        self.names = Namespace()
        self.lines: list[str] = []
        self._variables: dict[Source, str] = {}
        self._uses: collections.Counter[Source] = collections.Counter()
        pending = list(used)
        while pending:
            source = pending.pop()
            self._uses[source] += 1
            if self._uses[source] == 1:
                pending += source.parts()

    def expression(self, source: Source) -> str:
        if source not in self._variables:
            text = source.python(self.names, *map(self.expression, source.parts()))
            if isinstance(source, Argument | Fixed):
                return text
            if self._uses[source] == 1:
                return f"({text})"
            self._variables[source] = f"s{len(self._variables)}"
            self.lines.append(f"{self._variables[source]} = {text}")
        return self._variables[source]
