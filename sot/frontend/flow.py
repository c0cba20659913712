"""What the evaluator needs to know of a function's control flow: order, loops, joins and live variables."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from types import CodeType

from sot.frontend import decoder, intrinsics
from sot.frontend import instructions as ins
from sot.frontend.instructions import Handler

_INTROSPECTION = frozenset(["locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe", "breakpoint"])
_SHUFFLES = (ins.Pop, ins.Copy, ins.Swap, ins.StoreLocal, ins.SetHandled)


class Flow:
    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.names = decoder.slot_names(code)
        self.instructions = decoder.decode(code)
        self.inspects_itself = not _INTROSPECTION.isdisjoint(code.co_names)
        self._successors = [self._next(pc) for pc in range(len(self.instructions))]
        self._predecessors: list[list[int]] = [[] for _ in self.instructions]
        self.loops: dict[int, frozenset[int]] = {}
        order, back_edges = self._search()
        for pc in order:
            for successor in self._successors[pc]:
                self._predecessors[successor].append(pc)
        for tail, header in back_edges:
            self.loops[header] = self.loops.get(header, frozenset()) | self._reaching([tail], {header})
        # Each loop's body comes before whatever follows the loop, so that the body's paths meet first.
        self.rank = {pc: rank for rank, pc in enumerate(self._search()[0] if self.loops else order)}
        self.last_rank = {header: max(map(self.rank.__getitem__, body)) for header, body in self.loops.items()}
        self.joins = frozenset(pc for pc in order if len(self._predecessors[pc]) > 1)
        exits = [pc for pc in order if isinstance(self.instructions[pc], ins.Return | ins.Yield | ins.Unknown)]
        self.doomed = frozenset(order) - self._reaching([*exits, *self.loops], set())

    def _next(self, pc: int) -> list[int]:
        handler = self.instructions[pc].handler
        return [*self.following(pc), handler.target] if handler else self.following(pc)

    def following(self, pc: int) -> list[int]:
        """Where an instruction may lead, unless it raises."""
        inst = self.instructions[pc]
        following = [] if isinstance(inst, ins.Return | ins.Raise) or type(inst) is ins.Jump else [pc + 1]
        following += [inst.target] if isinstance(inst, ins.Jump) else []
        return [target for target in following if target < len(self.instructions)]

    def _search(self) -> tuple[list[int], list[tuple[int, int]]]:
        """The reachable instructions in reverse postorder, and the edges that close a loop."""
        loops = self.loops.values()

        def last_first(pc: int) -> Iterable[int]:
            if len(self._successors[pc]) < 2:
                return self._successors[pc]
            return sorted(self._successors[pc], key=lambda to: (sum(pc in b and to in b for b in loops), -to))

        postorder, back_edges = [], []
        seen, active, stack = {0}, {0}, [(0, iter(last_first(0)))]
        while stack:
            pc, remaining = stack[-1]
            successor = next(remaining, None)
            if successor is None:
                postorder.append(stack.pop()[0])
                active.remove(pc)
            elif successor in active:
                back_edges.append((pc, successor))
            elif successor not in seen:
                seen.add(successor)
                active.add(successor)
                stack.append((successor, iter(last_first(successor))))
        return postorder[::-1], back_edges

    def _reaching(self, targets: list[int], found: set[int]) -> frozenset[int]:
        while targets:
            if (pc := targets.pop()) not in found:
                found.add(pc)
                targets += self._predecessors[pc]
        return frozenset(found)

    @functools.cached_property
    def _live(self) -> list[int]:
        live = [0] * len(self.instructions)
        cells = {*self.code.co_cellvars, *self.code.co_freevars}
        always = sum(1 << slot for slot, name in enumerate(self.names) if name in cells or self.inspects_itself)
        always |= "__class__" in self.code.co_freevars  # `super()` reads the first argument.
        changed = True
        while changed:
            changed = False
            for pc in reversed(self.rank):
                inst, mask = self.instructions[pc], 0
                for successor in self._successors[pc]:
                    mask |= live[successor]
                if isinstance(inst, ins.StoreLocal):
                    mask &= ~(1 << inst.slot)
                elif isinstance(inst, ins.Local):
                    mask |= 1 << inst.slot
                mask |= always | (-1 if isinstance(inst, ins.Unknown) else 0)
                changed |= mask != live[pc]
                live[pc] = mask
        return live

    def is_live(self, slot: int, pc: int) -> bool:
        return bool(self._live[pc] >> slot & 1)

    def _tidying(self, handler: Handler) -> list[ins.Instruction] | None:
        """The instructions of a handler that only tidies up and raises the exception again."""
        at = handler.target
        while isinstance(self.instructions[at], _SHUFFLES):
            at += 1
        return self.instructions[handler.target : at + 1] if isinstance(self.instructions[at], ins.Raise) else None

    def catcher(self, pc: int) -> Handler | None:
        """The handler that would act on an exception here."""
        handler = self.instructions[pc].handler
        while handler and (tidying := self._tidying(handler)):
            handler = tidying[-1].handler
        return handler

    def is_handling(self, pc: int) -> bool:
        """Whether an instruction runs while this frame handles an exception.

        If so, the handlers around it end the handling of more exceptions than they start.
        """
        balance, handler = 0, self.instructions[pc].handler
        while handler and balance >= 0:
            passed = self._tidying(handler) or [self.instructions[handler.target]]
            balance += isinstance(passed[0], ins.PushHandled) - any(isinstance(x, ins.SetHandled) for x in passed)
            handler = passed[-1].handler
        return balance < 0

    def is_with(self, handler: Handler) -> bool:
        start = self.instructions[handler.target : handler.target + 8]
        return any(isinstance(inst, ins.Invoke) and inst.function is intrinsics.exit_with_error for inst in start)

    def delegates_at(self, pc: int) -> bool:
        """Whether the yield at `pc` belongs to a `yield from`."""
        before = self.instructions[max(pc - 6, 0) : pc]
        return any(isinstance(inst, ins.Invoke) and inst.function is intrinsics.delegate for inst in before)

    def contains(self, header: int, test: type | object) -> bool:
        """Whether a loop has an instruction of a class, or one that invokes a function."""
        body = map(self.instructions.__getitem__, self.loops[header])
        return any(type(inst) is test or (isinstance(inst, ins.Invoke) and inst.function is test) for inst in body)


@functools.lru_cache(maxsize=4096)
def _flow(code: CodeType, identity: int) -> Flow:
    return Flow(code)


def flow_of(code: CodeType) -> Flow:
    return _flow(code, id(code))  # Code objects compare equal across files.
