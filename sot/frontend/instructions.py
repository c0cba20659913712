"""The one instruction set that the evaluator sees, whatever the Python version.

The value stack keeps CPython's own layout, NULL slots included, so that a frame can be handed back to CPython.
Everything that computes is a call of an ordinary function, so a graph break is always "make this call for real".
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple


class Handler(NamedTuple):
    target: int
    depth: int
    pushes_offset: bool


@dataclasses.dataclass(eq=False)
class Instruction:
    line: int = dataclasses.field(default=0, init=False)
    handler: Handler | None = dataclasses.field(default=None, init=False)
    offset: int | None = dataclasses.field(default=None, init=False)  # Set where CPython can take over.


@dataclasses.dataclass(eq=False)
class Push(Instruction):
    value: Any


class PushNull(Instruction):
    pass


class Pop(Instruction):
    pass


@dataclasses.dataclass(eq=False)
class Copy(Instruction):
    depth: int


@dataclasses.dataclass(eq=False)
class Swap(Instruction):
    depth: int


class Spread(Instruction):
    """Replaces a tuple with its items, the first on top."""


@dataclasses.dataclass(eq=False)
class Local(Instruction):
    slot: int


class LoadLocal(Local):
    pass


class TakeLocal(Local):
    """Moves a local to the stack, as NULL if it is unbound."""


class StoreLocal(Local):
    """Storing NULL unbinds it."""


class MakeCell(Local):
    pass


class LoadCell(Local):
    pass


class PushGlobals(Instruction):
    pass


@dataclasses.dataclass(eq=False)
class Invoke(Instruction):
    """Calls a fixed function on the top `count` slots."""

    function: Callable[..., Any]
    count: int


@dataclasses.dataclass(eq=False)
class Call(Instruction):
    """Calls the callable under `count` arguments. It takes two slots, of which the other is NULL."""

    count: int
    keywords: tuple[str, ...] = ()


@dataclasses.dataclass(eq=False)
class CallUnpacked(Instruction):
    """As Call, on a tuple and, with a count of 2, a dict or NULL."""

    count: int


@dataclasses.dataclass(eq=False)
class Jump(Instruction):
    target: int


@dataclasses.dataclass(eq=False)
class Branch(Jump):
    """Pops a value, and jumps if `value is self.value` comes out as `when`."""

    value: Any
    when: bool = True


class Return(Instruction):
    pass


class Yield(Instruction):
    pass


@dataclasses.dataclass(eq=False)
class Raise(Instruction):
    """Raises the exception on top of the stack; `again` leaves its traceback and context alone."""

    again: bool = False


class PushHandled(Instruction):
    """Pushes the exception that is being handled, or None."""


class SetHandled(Instruction):
    pass


@dataclasses.dataclass(eq=False)
class Advance(Instruction):
    """Heads a `for` loop: pushes the next item of the iterator at `depth`, or DONE."""

    depth: int


@dataclasses.dataclass(eq=False)
class Unknown(Instruction):
    """Has no model. CPython runs the rest of the frame."""

    name: str
