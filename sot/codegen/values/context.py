"""What all parts of the code generator share while they write one kernel: the frame, the lanes and the sizes."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Container, Iterator
from typing import Any

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I1, I16, I64, PTR, Emitter, Reg, Variable
from sot.codegen.machine.target import Target
from sot.codegen.routines import pool, scratch, support
from sot.graph import sizes
from sot.graph.ir import Position, Value
from sot.graph.sizes import Derived, Dim, Symbol

# Work is counted in simple operations, each of which takes about a quarter of a nanosecond.
_WORK_BETWEEN_POLLS = 1 << 25
_WORK_WITHOUT_GIL = 1 << 21
_QUOTIENTS = {abi.DIVIDE: (1.0, 0.0), abi.OVERFLOW: (1e300, 1e-300)}  # That raise each flag.


class NotParallel(Exception):
    """Something in a loop's body cannot run in several lanes, or on another thread. Its one argument says what."""


@dataclasses.dataclass(frozen=True)
class Lanes:
    """Iterations of one loop that run side by side. `symbol` is bound to the first of them.

    Lanes outside `live` lie past the end, and repeat the work of lane 0, so they raise no flags of their own.
    Lanes outside `mask` are on another branch, and must be given harmless operands.
    """

    count: int = 1
    symbol: Symbol | None = None
    live: Reg | None = None
    mask: Reg | None = None
    live_count: Reg | None = None
    starts_evenly: bool = False  # The first is a multiple of the count.
    masks_every_step: bool = False

    @property
    def active(self) -> Reg | None:
        return self.mask or self.live


class Activation:
    """The state of the function being written: the kernel itself, or a task for the pool."""

    def __init__(self, b: Emitter, thread: Reg, is_task: bool) -> None:
        self.thread, self.is_task = thread, is_task
        self.abort = b.label()  # Where to go when the frame's abort word is set.
        self._b, self._slots, self._name = b, 0, f"%{b.label()}.scratch"
        self.slots = Reg(b, self._name, PTR, 1, b.current)
        self.budget = Variable(b, I64, initial=_WORK_WITHOUT_GIL)
        self.stack_bytes = 0

    def scratch_slot(self) -> Reg:
        self._slots += 1
        return self._b.offset(self.slots, 2 * (self._slots - 1), I64)

    def free_scratch(self) -> None:
        """Write this last, when the number of slots is known."""
        if self._slots:
            self._b.at_entry(f"{self._name} = alloca [{2 * self._slots} x i64]")
            self._b.at_entry(f"store [{2 * self._slots} x i64] zeroinitializer, ptr {self._name}")
            scratch.release(self._b, self.slots, self._slots)


class Context(Emitter):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.frame: Reg
        self.activation: Activation
        self.lanes = Lanes()
        self.on_failure: Callable[[], str] = self.start_over
        self.may_start_over = False
        self.remarks: list[tuple[Position | None, str]] = []
        self.straightened: dict[Symbol, Dim] = {}  # What indices that wrap around are, in this segment of a loop.
        self.counter: Symbol | None = None  # Of the innermost of the user's loops.
        self.recurrences: Container[Value] = ()  # The arrays in which that stores elements for its later iterations.
        self.loop_depth = 0  # Of the user's loops.
        self.checks_python_flags = True  # Whether anything would report the flags that Python's floats raise.

    def start_over(self) -> str:
        """Where iterations that run out of order go if one fails. Python cannot take over from them, but it may be
        that nothing outside the kernel has changed yet, so that a more careful version can do it all again.
        """
        if not self.may_start_over:
            raise NotParallel("an operation in it may raise")
        label = self.label()
        with self.aside(label):
            self.compare_and_swap(support.word(self, self.frame, support.ABORT), 0, support.START_OVER)
            self.jump(self.activation.abort)
        return label

    @contextlib.contextmanager
    def changed(self, **attributes: Any) -> Iterator[None]:
        saved = {name: getattr(self, name, None) for name in attributes}
        vars(self).update(attributes)
        try:
            yield
        finally:
            vars(self).update(saved)

    def under(self, mask: Reg) -> contextlib.AbstractContextManager[None]:
        outer = self.lanes.mask or self.lanes.live
        return self.changed(lanes=dataclasses.replace(self.lanes, mask=mask & outer if outer else mask))

    def anywhere(self, condition: Reg) -> Reg:
        """Whether a condition holds in any lane that is on this branch."""
        return self.any(condition & self.lanes.mask if self.lanes.mask else condition)

    def fail_if(self, condition: Reg) -> None:
        """Hand over to Python, which redoes the operation exactly."""
        if condition.constant is not False:
            self.leave_if(self.anywhere(condition), self.on_failure())

    def abort_if(self, condition: Reg) -> None:
        self.leave_if(condition, self.activation.abort)

    def raise_flag(self, condition: Reg, flag: int) -> None:
        """Report a condition that integers do not raise by themselves. A store would make LLVM forget its loads."""
        with self.when(self.anywhere(condition), rarely=True):
            self.strict("fdiv", *(self.const(x, F64) for x in _QUOTIENTS[flag]))

    def harmless(self, value: Reg) -> Reg:
        mask = self.lanes.mask
        is_mild = value.constant is not None and 1e-9 < value.constant < 1e9
        return value if mask is None or is_mild else self.select(mask, value, 1)

    # Sizes

    def bind(self, symbol: Symbol, value: Reg) -> None:
        self.known[symbol] = value

    def is_bound(self, dim: Dim) -> bool:
        return all(symbol in self.known for symbol in sizes.free_symbols(dim))

    def lane_numbers(self) -> Reg:
        numbers = self.vector(range(self.lanes.count), I64)
        return self.select(self.lanes.live, numbers, 0) if self.lanes.live else numbers

    def size(self, dim: Dim) -> Reg:
        """The value of a size in each lane."""
        first, step = self.linear(dim)
        return first if step == 0 else first + self.lane_numbers() * self.size(step)

    def straighten(self, dim: Dim) -> Dim:
        if self.straightened.keys().isdisjoint(sizes.symbols_of(dim)):
            return dim
        return sizes.evaluate(dim, lambda symbol: self.straightened.get(symbol, symbol.size))

    def linear(self, dim: Dim) -> tuple[Reg, Dim]:
        """A size in lane 0 and its step from lane to lane; or, where it is not linear, each lane's value and 0."""
        symbol, dim = self.lanes.symbol, self.straighten(dim)
        step = sizes.split(dim, symbol)[0] if symbol else 0
        if symbol and symbol in sizes.free_symbols(step):
            return self._polynomial(dim, spread=True), 0
        return self._polynomial(dim, spread=False), step

    def _polynomial(self, dim: Dim, spread: bool) -> Reg:
        if isinstance(dim, int):
            return self.const(dim, I64)
        key = (dim, spread, self.lanes.symbol)
        if key not in self.known:
            total: Any = None
            for monomial, factor in sizes.ordered_terms(dim):  # Oldest symbols first, so that loops can hoist them.
                term: Any = None
                for symbol in monomial:
                    value = self.size(symbol.size) if spread and symbol is self.lanes.symbol else self._symbol(symbol)
                    term = value * factor if term is None else term * value
                term = factor if term is None else term
                total = term if total is None else total + term
            self.known[key] = total
        return self.known[key]

    def _symbol(self, symbol: Symbol) -> Reg:
        if not isinstance(symbol, Derived):
            return self.known[symbol]
        a, b = map(self.size, symbol.operands)
        if symbol.function == "stretch":
            return self.select(a.eq(1), b, a)
        if symbol.function == "floordiv":
            # The divisor is positive wherever the result is used, but this may be written where it is not.
            b = b if b.constant else self.intrinsic("smax", b, 1)
            return self.select(a < 0, ~self.binary("udiv", ~a, b), self.binary("udiv", a, b))
        return (
            self.select(a < 0, a + b, a) if symbol.function == "wrap" else self.intrinsic("s" + symbol.function, a, b)
        )

    def vector_loop(
        self,
        symbol: Symbol,
        start: Reg,
        stop: Reg,
        count: int,
        body: Callable[[], None],
        one_copy: bool = False,
        lead: Reg | None = None,
        backwards: bool = False,
    ) -> None:
        """Run `body` for `count` values of `symbol` at a time.

        With `one_copy`, every step is masked, to save code. A `lead` of so many values is done first, by itself.
        """

        def step(first: Reg, lanes: int, end: Reg | None = None) -> None:
            if backwards:
                top = start + stop - first
                first, end = (top - self.intrinsic("smin", end - first, lanes), top) if end else (top - lanes, None)
            self.bind(symbol, first)
            left = end and self.resize(self.intrinsic("umin", end - first, count), I16)
            live = left and self.compare("ult", self.vector(range(count), I16), left)
            side_by_side = Lanes(lanes, symbol, live, None, left, starts_evenly, one_copy and live is not None)
            with self.changed(lanes=side_by_side if lanes > 1 else self.lanes):
                body()

        def whole_then_rest(start: Reg, stop: Reg) -> None:
            end = start + (trips - trips % count if trips else self.intrinsic("smax", stop - start, 0) & -count)
            with self.loop(start, end, count) as first:
                step(first, count)
            if not self.target.has_masks:
                with self.loop(end, stop) as first:
                    return step(first, 1)
            with self.when(end < stop):
                return step(end, count, stop)

        trips, starts_evenly = (stop - start).constant, start.constant == 0 and not lead and not backwards
        is_even = count == 1 or (trips is not None and trips % count == 0)
        if is_even or (self.target.has_masks and (one_copy or (trips is not None and trips < count))):
            with self.loop(start, stop, count) as first:
                step(first, count, None if is_even else stop)
        elif lead is None or trips is not None or not self.target.has_masks:
            whole_then_rest(start, stop)
        else:
            middle = self.intrinsic("smin", start + lead, stop)
            with self.loop(0, 2) as part:
                whole_then_rest(self.select(part.eq(0), start, middle), self.select(part.eq(0), middle, stop))

    def charge(self, work: Reg | int) -> None:
        """Count work done, which brings the next poll nearer."""
        if self.loop_depth:
            self.activation.budget.set(self.activation.budget.get() - work)

    def spend(self, work: Reg, keeps_memory: bool = True) -> None:
        """Count work done, and every so often let Ctrl-C and other threads in."""
        budget = self.activation.budget
        budget.set(budget.get() - work)
        with self.when(budget.get() < 0, rarely=True):
            budget.set(_WORK_BETWEEN_POLLS)
            effects = "memory(argmem: readwrite, inaccessiblemem: readwrite)" if keeps_memory else ""
            self.abort_if(support.poll(self, self.frame, self.activation.thread, attributes=effects).ne(0))

    def share_out(self, chunks: Reg, work: Reg, body: Callable[[Reg], None]) -> None:
        """Run `body(chunk)` for each chunk, on the pool's threads."""
        name = f"task.{self.label()}"
        with self.function(name, "void", [PTR, I64, I64], "internal") as (_, chunk, thread):
            with self.changed(activation=Activation(self, thread, is_task=True), on_failure=self.start_over):
                body(chunk)
                self.jump(self.activation.abort)
                self.place(self.activation.abort)
                self.activation.free_scratch()
            self.ret()
        context = self.context()
        self.release_gil_for(work)
        pool.parallel(self, self.frame, self.own(name), context, chunks)
        self.abort_if(self.load(support.word(self, self.frame, support.ABORT), I64).ne(0))

    def release_gil_for(self, work: Reg) -> None:
        with self.when(work > _WORK_WITHOUT_GIL):
            support.release_gil(self, self.frame)

    def true(self) -> Reg:
        return self.const(True, I1)

    def false(self) -> Reg:
        return self.const(False, I1)
