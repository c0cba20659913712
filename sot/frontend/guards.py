"""The assumptions that a trace makes, as data, and their translation into one Python function."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sot.frontend.sources import Argument, Examples, Fixed, Source, computed, describe
from sot.graph.naming import Namespace
from sot.graph.printer import literal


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


def equality_is_exact(value: Any) -> bool:
    """Whether `==` tells this value from all others of its type. It cannot for a zero's sign, or for NaN."""
    if isinstance(value, complex | np.complexfloating):
        return equality_is_exact(value.real) and equality_is_exact(value.imag)
    return not isinstance(value, float | np.floating) or (value != 0 and not math.isnan(value))


def compile_guards(
    guards: Sequence[Guard], arity: int, inputs: Sequence[Source], program: Callable[..., Any]
) -> Callable[..., Any]:
    """A function of a segment's arguments that runs `program` on `inputs`, or gives None if a guard fails."""
    names = Namespace()
    # Reading an item already fails if it is missing.
    read = {source for guard in guards for source in guard.sources}
    guards = [g for g in guards if g.test is not Test.CONTAINS or computed(operator.getitem, *g.sources) not in read]
    uses: dict[Source, int] = {}

    def count(source: Source) -> None:
        uses[source] = uses.get(source, 0) + 1
        if uses[source] == 1:
            for part in source.parts():
                count(part)

    for source in (*(source for guard in guards for source in guard.sources), *inputs, *inputs):
        count(source)
    lines: list[str] = []
    variables: dict[Source, str] = {}

    def expression(source: Source) -> str:
        if source not in variables:
            text = source.python(names, *map(expression, source.parts()))
            if isinstance(source, Argument | Fixed):
                return text
            if uses[source] == 1:
                return f"({text})"
            variables[source] = f"s{len(variables)}"
            lines.append(f"{variables[source]} = {text}")
        return variables[source]

    for guard in guards:
        lines.append(f"if not {guard.python([expression(source) for source in guard.sources])}: return None")
    arguments = ", ".join(map(expression, inputs))
    body = "".join(f"  {line}\n" for line in lines or ["pass"])
    parameters = ", ".join(f"v{index}" for index in range(arity))
    text = f"def guards({parameters}):\n try:\n{body} except Exception: return None\n return {names.of(program)}({arguments})"
    exec(compile(text, "<sot guards>", "exec"), names.objects)
    return names.objects.pop("guards")
