"""The ways in which the evaluation of an instruction can end, other than with a value."""

from __future__ import annotations

import enum
from typing import NamedTuple

from sot.frontend import hints
from sot.frontend.variables import GraphVariable, ObjectVariable, Variable
from sot.graph.sizes import Dim


class Reason(enum.Enum):
    """Why CPython has to take over. Each has a stable id, an explanation, and a hint."""

    OPAQUE_CALL = (
        "opaque-call",
        "sot cannot see what {} does",
        hints.OTHERWISE,
    )
    UNSUPPORTED = ("unsupported-operation", "sot has no model of {}", "use plain arrays, numbers and containers here")
    CHANGING_VALUE = (
        "changing-value",
        "{} needs a constant, and this value keeps changing",
        "keep dict keys, attribute names and axes fixed; append to a list or index an array instead",
    )
    GENERATOR_ESCAPES = (
        "generator-escapes",
        "the iterator made by {} is still in use when CPython takes over",
        "finish the generator before the break or the return, or build a list",
    )
    RECURSION = (
        "recursion",
        "{} recurses to a depth that depends on data, or around a graph break",
        "rewrite the recursion as a loop",
    )
    BYTECODE = ("unsupported-syntax", "sot has no model of the instruction {}", "move that statement into a helper")
    TOO_LARGE = ("too-large", "{}", "loop over arrays and ranges rather than over long Python containers")
    LIGHT_LOOP = (
        "light-loop",
        "{} does too little to pay for its returns to Python and its recompiles, so CPython runs it",
        "remove the other breaks from the loop, and keep its data in arrays",
    )
    REQUESTED = ("requested", "{} was called", "remove the call")

    def __init__(self, id_: str, explanation: str, hint: str) -> None:
        self.id, self.explanation, self.hint = id_, explanation, hint


class Break(Exception):
    """This instruction's call must be made in CPython."""

    def __init__(self, reason: Reason, subject: str) -> None:
        self.reason, self.subject = reason, subject

    @property
    def hint(self) -> str:
        return hints.for_call(self.subject) if self.reason is Reason.OPAQUE_CALL else self.reason.hint


class Abandon(Break):
    """CPython must run the rest of the innermost frame."""


class Bypass(Abandon):
    """CPython must run the loop whose header the innermost frame is at."""


def unsupported(subject: str) -> Break:
    return Break(Reason.UNSUPPORTED, subject)


class Reveal(Exception):
    """Run the graph up to here, then go on tracing with real values. Not a graph break: CPython runs nothing."""

    def __init__(self, subject: str, size: Dim | None = None) -> None:
        self.subject, self.size = subject, size


class Split(Exception):
    """Evaluate this instruction again, once for each class that an operand may have."""

    def __init__(self, variable: GraphVariable) -> None:
        self.variable = variable


class Thrown(Exception):
    """The instruction raises an exception, and that is known at compile time."""

    def __init__(self, error: ObjectVariable) -> None:
        self.error = error


class Restart(Exception):
    """Trace the segment again, with what has been learnt."""


class TailCall(NamedTuple):
    """The instruction's result is that of another call."""

    function: Variable
    args: tuple[Variable, ...]
    kwargs: dict[str, Variable]
