"""Everything that differs between two paths through a function: the frame stack and the heap."""

from __future__ import annotations

import copy
import enum
import math
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sot.frontend.flow import Flow
from sot.frontend.instructions import Instruction
from sot.frontend.signals import Break
from sot.frontend.variables import NONE, IteratorVariable, Mutable, Variable
from sot.graph.ir import Position, Value

Kind = TypeVar("Kind", bound=Mutable)
Site: TypeAlias = tuple[tuple[Flow, int], ...]  # An instruction, and the calls that led to it.
_OWN_PACKAGE = __name__.partition(".")[0] + "."


def is_library(scope: dict[str, Any]) -> bool:
    """Whether these are the globals of sot's own code, which needs no guards and appears in no traceback."""
    name = str(scope.get("__name__"))
    return name.startswith(_OWN_PACKAGE) and name != _OWN_PACKAGE + "demo"


class Frame(Variable):
    """A caller's `pc` stays at its call until that returns. A suspended generator holds its frame as a field."""

    def __init__(self, flow: Flow, scope: dict[str, Any], slots: list[Variable | None]) -> None:
        self.flow, self.globals, self.locals = flow, scope, slots
        self.stack: list[Variable] = []
        self.pc = 0
        self.owner: IteratorVariable | None = None  # The iterator whose step this frame computes.
        self.laps: dict[int, int] = {}  # By header: how many iterations of a loop have been unrolled. Never edited.
        self.came_round = False  # At a loop's header, by its back edge.
        self.throwing: Variable | None = None  # An exception to raise as the frame is entered.
        self.branchings = 0  # How many data-dependent branches enclosed the call.
        self.has_broken = False  # Whether this call was under way at a graph break.
        self.is_library = is_library(scope)

    @property
    def instruction(self) -> Instruction:
        return self.flow.instructions[self.pc]

    def go_to(self, pc: int) -> None:
        self.came_round = pc in self.flow.loops and self.pc in self.flow.loops[pc]
        self.pc = pc

    def deliver(self, result: Variable) -> None:
        """Finish an instruction that has popped its operands."""
        self.stack.append(result)
        self.go_to(self.pc + 1)

    def copy(self) -> Frame:
        twin = copy.copy(self)
        twin.locals, twin.stack = self.locals.copy(), self.stack.copy()
        return twin


class Exit(enum.Enum):
    RETURN = enum.auto()
    RAISE = enum.auto()
    PAUSE = enum.auto()


class Ending(NamedTuple):
    exit: Exit
    cause: Break | None = None  # A pause without one only reveals values.
    subject: str = ""


class State:
    """Forking is cheap, as contents are copied only when written to. That also serves to undo a failed attempt."""

    def __init__(self, frames: list[Frame]) -> None:
        self.frames = frames
        self.heap: dict[Mutable, Any] = {}
        self.handles: dict[Variable, Value] = {}  # The real objects of the virtual ones that have escaped.
        self.handled: Variable = NONE
        self.scopes: tuple[Variable, ...] = ()  # Entered errstates, and generators that owe a `finally`.
        self.errstate: tuple[tuple[str, str], ...] = ()
        self.ending: Ending | None = None
        self.outcome: Variable = NONE  # What is returned or raised.
        self._owned: set[Mutable] = set()

    def fork(self) -> State:
        twin = copy.copy(self)
        twin.frames = [frame.copy() for frame in self.frames]
        twin.heap, twin.handles = self.heap.copy(), self.handles.copy()
        twin._owned, self._owned = set(), set()
        return twin

    def new(self, variable: Kind, contents: Any) -> Kind:
        self.heap[variable] = contents
        self._owned.add(variable)
        return variable

    def edit(self, variable: Mutable) -> Any:
        if variable not in self._owned:
            self.new(variable, copy.copy(self.heap.get(variable, {})))
        return self.heap[variable]

    @property
    def place(self) -> tuple[float, ...]:
        """Orders states so that one which may still reach another comes first."""
        if self.ending:
            return (math.inf,)
        ranks = [frame.flow.rank[frame.pc] for frame in self.frames]
        top = self.frames[-1]
        return (*ranks[:-1], top.flow.last_rank[top.pc] + 0.5 if top.came_round else ranks[-1])

    @property
    def is_in_loop(self) -> bool:
        return any(frame.pc in body for frame in self.frames for body in frame.flow.loops.values())

    @property
    def site(self) -> Site:
        return tuple((frame.flow, frame.pc) for frame in self.frames)

    @property
    def outer_site(self) -> Site:
        """The site of the call that the user wrote, or of the entry, when polyfills are running on its behalf."""
        depth = max((at for at, frame in enumerate(self.frames) if not frame.is_library), default=0)
        return self.site[: depth + 1]

    @property
    def position(self) -> Position | None:
        position = None
        for frame in self.frames:
            if not frame.is_library:
                position = Position(frame.flow.code, frame.instruction.line, frame.globals, position, self.errstate)
        return position
