"""Writes the nodes of a region. Array nodes wait in a run, which is fused and written when something needs it."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot.codegen import abi, boxing, coverage, elements, memory, numbers, scalars, support
from sot.codegen.context import Context, Lanes, NotParallel
from sot.codegen.exits import Exits, sources_of
from sot.codegen.fusion import Plan
from sot.codegen.llvm import I32, I64, PTR, Reg, Variable
from sot.codegen.nests import NestWriter
from sot.codegen.numbers import Number, NumberVariable
from sot.codegen.slots import define, fetch
from sot.codegen.storage import Storage
from sot.codegen.tiling import Tiling
from sot.graph import sizes
from sot.graph.alias import Aliases
from sot.graph.ir import Block, Constant, Effect, Node, Value
from sot.graph.types import Object, Scalar, dense_strides
from sot.ops import accesses
from sot.ops.calls import Call, Pack, Refer
from sot.ops.elementwise import Assign
from sot.ops.families import Checked, Support, View
from sot.ops.joins import Vector
from sot.ops.scalars import Apply, Extent, HasClass, Narrow, Same, Within
from sot.ops.selection import CountTrue
from sot.ops.views import Load, Part, Reinterpretation, Store

_FLAG_BITS = {"divide": abi.DIVIDE, "over": abi.OVERFLOW, "invalid": abi.INVALID}
REPORTED = abi.DIVIDE | abi.OVERFLOW | abi.INVALID
_LONGEST_RUN = 400
_PACKERS: dict[type, Callable[..., Any]] = {
    tuple: lambda *items: items,
    list: lambda *items: list(items),
    set: lambda *items: set(items),
    dict: lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    slice: slice,
}


def kept_flags(node: Node) -> int:
    ignored = [name for name, mode in node.position.errstate if mode == "ignore"] if node.position else []
    return REPORTED & ~sum(_FLAG_BITS.get(name, 0) for name in ignored)


@dataclasses.dataclass
class Deferred:
    """The latest scalar for a place in a Python object, which is published as the kernel ends."""

    node: Node
    turn: Variable  # 0 until it is set. Places are published in the order of their first writes, which dicts keep.
    turns: Variable  # How many of all the places have been set.
    value: NumberVariable


@dataclasses.dataclass
class Shared:
    """What the writers of all of a kernel's regions have in common."""

    b: Context
    graph: Block
    aliases: Aliases
    storage: Storage
    exits: Exits
    write_region: Callable[[BlockWriter, Node], None]
    deferred: dict[Node, Deferred]
    expand: tuple[int, ...] | None
    varying: frozenset[Value] = frozenset()  # In a loop whose iterations run in lanes: what differs between them.
    tiling: Tiling | None = None
    has_stored: bool = False  # In such a loop: whether an iteration can no longer be redone.


class BlockWriter:
    """`outer` holds the values that are needed after the block, or by its next iteration."""

    def __init__(
        self, shared: Shared, block: Block, outer: Sequence[Value], flags: int, failure: Callable[[], str] | None = None
    ) -> None:
        self.shared, self.b, self.storage, self.block = shared, shared.b, shared.storage, block
        self.outer, self.flags, self._flags_outside = outer, flags, flags
        self._failure = failure  # None once something has happened that an exit must not repeat.
        self.at = self._run_start = 0
        self._run: list[Node] = []
        self._after_run: list[Node] = []  # Calls that can wait for the run.
        self._pending: set[Value] = set()
        self._last_use = {
            value: at
            for at, node in enumerate(block.nodes)
            for value in (node.inputs() if node.blocks else node.operands)
        }

    def live_at(self, at: int) -> list[Value]:
        """Every value that is needed from node `at` on; some may not exist yet."""
        return sources_of([*self.outer, *(value for value, last in self._last_use.items() if last >= at)])

    def exit_here(self) -> Callable[[], str]:
        """Gives, on demand, the label of an exit to just before the current node."""
        b, node, at = self.b, self.block.nodes[self.at], self.at
        known = dict(b.known)

        @functools.cache
        def label() -> str:
            saved = [value for value in self.live_at(at) if value in known and value not in self.shared.graph.params]
            return self.shared.exits.at(node, saved, known)

        return label

    def failure(self) -> Callable[[], str]:
        """Where to go if the current node cannot be done natively."""
        if self.b.activation.is_task or self.b.lanes.count > 1:
            return self.b.on_failure  # Whoever shared out the iterations decides.
        self._failure = self._failure or self.exit_here()
        return self._failure

    def had_effect(self) -> None:
        self._failure = None

    def write(self, finish: Callable[[Node], None]) -> None:
        """Write all nodes, and leave the terminator to `finish`."""
        for self.at, node in enumerate(self.block.nodes):  # noqa: B020
            if node is self.block.terminator:
                self.flush()
                self._use_flags(self._flags_outside)
            elif self._must_wait(node):
                self.flush()
            if node.effects & Effect.WARNS or node.regions:
                self._use_flags(kept_flags(node))
            with self.b.changed(on_failure=self.failure()):
                finish(node) if node is self.block.terminator else self._node(node)

    def _use_flags(self, flags: int) -> None:
        if flags != self.flags:
            if self.b.activation.is_task or self.b.lanes.count > 1:
                raise NotParallel("it changes np.errstate")
            self.flush()
            support.settle_flags(self.b, self.b.frame, self.flags)
            self.flags = flags
            self.b.store(self.b.const(flags, I64), support.word(self.b, self.b.frame, support.KEPT_FLAGS))

    # Runs

    def _depends_on_run(self, node: Node) -> bool:
        if any(accesses.root_of(operand) in self._pending for operand in node.operands):
            return True
        written = self.shared.aliases.written_in(self._run) if isinstance(node.op, Load) else []
        return any(self.shared.aliases.may_alias(node.operands[0], target) for target in written)

    def _joins_run(self, node: Node) -> bool:
        """Whether a scalar node is better treated as an array with no axes, to keep a run whole."""
        if isinstance(node.op, Store):
            source = node.operands[1].type.classes  # type: ignore[union-attr]
            is_plain = all(cls not in numbers.VALUELESS for cls in source) and node.operands[0].array.dtype.kind in "fc"
            is_same = source == (node.operands[0].array.dtype.type,)
            return bool(self._run) and (is_plain or is_same) and node.operands[0].array.dtype != np.float16
        if not self._depends_on_run(node):
            return False
        return isinstance(node.op, Load) or (
            coverage.support_for(node) is Support.NATIVE and scalars.plain_loop(node) is not None
        )

    def _must_wait(self, node: Node) -> bool:
        """Whether the run has to be written before this node."""
        op = node.op
        if not self._run or isinstance(op, View | Extent | Refer):
            return False
        if isinstance(op, Apply | Load | Store) and self._joins_run(node):
            return False
        if isinstance(op, Apply | Load | HasClass | Narrow | Within) and coverage.support_for(node) is Support.NATIVE:
            return self._depends_on_run(node)
        if isinstance(op, Checked):  # Its indices are checked before anything is written.
            return any(
                accesses.root_of(target) not in self._pending for target in self.shared.aliases.written_in(self._run)
            )
        if isinstance(op, Assign | Vector):  # A scalar is checked against an integer dtype before the run starts.
            dtype = (node.results or node.operands)[0].array.dtype
            made = [x.type for x in node.operands if isinstance(x.type, Scalar) and x in self._pending]
            if dtype.kind in "iu" and not all(np.can_cast(x.classes[0], dtype) for x in made):
                return True
        if isinstance(op, Reinterpretation):
            return accesses.root_of(node.operands[0]) in self._pending
        if isinstance(op, Call | Pack):
            return bool(node.results or node.effects != Effect.PYTHON)
        return bool(node.regions) or isinstance(op, Apply | Store | Same) or len(self._run) > _LONGEST_RUN

    def _without_flags_of(self, run: list[Node], failure: Callable[[], str]) -> Callable[[], str]:
        """Indices are checked alongside later work, which must not warn if Python then raises before reaching it."""
        b = self.b
        if b.activation.is_task or not b.checks_python_flags or not any(isinstance(x.op, Checked) for x in run):
            return failure
        support.settle_flags(b, b.frame, self.flags)

        @functools.cache
        def label() -> str:
            quiet, target = b.label(), failure()
            with b.aside(quiet):
                support.settle_flags(b, b.frame, 0)
                b.jump(target)
            return quiet

        return label

    def flush(self, upto: int | None = None) -> None:
        if not self._run:
            return
        b, run, self._run = self.b, self._run, []
        calls, self._after_run = self._after_run, []
        later = [
            *self.live_at(self.at if upto is None else upto),
            *sources_of(x for call in calls for x in call.operands),
        ]
        needed = self._pending.intersection(later)
        assert self._run_failure
        with b.changed(on_failure=self._without_flags_of(run, self._run_failure)):
            plan = Plan(run, needed, self.shared.aliases)
            tile = self.shared.tiling and self.shared.tiling.admit(plan)
            NestWriter(b, plan, self.storage, self.live_at(self._run_start), tile).write()
        for value in plan.stager.buffers:
            if isinstance(value.type, Scalar):
                held = b.known.pop(value, None)
                if value in needed:
                    define(b, value, Number.of(b, value.type.classes[0], memory.load(b, held, ())))
        self._pending = set()
        self.had_effect()
        for call in calls:
            self._call(call)
        if not b.loop_depth and self.block is self.shared.graph:
            for value in self.live_at(self._run_start):
                if value not in later:
                    self.storage.release(value)

    # Nodes

    def _node(self, node: Node) -> None:
        b, op = self.b, node.op
        failed = b.false()
        for value, limit in node.checks:
            failed |= (
                b.compare("uge", b.size(value), b.size(limit))
                if sizes.nonnegative(limit)
                else (b.size(value) < 0) | (b.size(value) >= b.size(limit))
            )
        b.fail_if(failed)
        if node.regions:
            return self.shared.write_region(self, node)
        if isinstance(op, View | Refer):
            return None
        if isinstance(op, Call | Pack) or (isinstance(op, Apply) and coverage.support_for(node) is Support.CALLBACK):
            return self._after_run.append(node) if self._run else self._call(node)
        method = _SCALAR_METHODS.get(type(op))
        if method and not (isinstance(op, Apply | Load | Store) and self._joins_run(node)):
            return method(self, node)
        if isinstance(op, Reinterpretation):
            return self._reinterpret(node)
        if b.lanes.count > 1:
            raise NotParallel("it has array operations")
        if not self._run:
            if b.loop_depth:  # The run may reuse the memory of an array that an earlier exit would save.
                self._failure = None
            self._run_start, self._run_failure = self.at, self.failure()
        self._run.append(node)
        self._pending.update(node.results)
        return self.flush(self.at + 1) if isinstance(op, CountTrue) else None

    def number(self, value: Value) -> Number:
        return fetch(self.b, self.storage, value)

    def _apply(self, node: Node) -> None:
        b = self.b
        operands = [
            Number.of(b, int, b.const(0, I64))
            if isinstance(x, Constant) and type(x.value) is int and x.value.bit_length() > 63
            else self.number(x)
            for x in node.operands
        ]
        # What is the same in all lanes must stay a scalar, even on a branch. Some lane is always on that branch.
        with b.changed(lanes=b.lanes if node.result in self.shared.varying else Lanes()):
            result = scalars.apply(b, node, operands)
        define(b, node.result, result)

    def _load(self, node: Node) -> None:
        root, index = accesses.resolve(node.operands[0], node.detail)
        define(
            self.b,
            node.result,
            Number.of(self.b, root.array.dtype.type, memory.load(self.b, self.b.known[root], index)),
        )

    def _store(self, node: Node) -> None:
        b, (root, index) = self.b, accesses.resolve(node.operands[0], node.detail)
        dtype, value = root.array.dtype, node.operands[1]
        if isinstance(value, Constant) and type(value.value) is int:
            x = elements.constant(b, value.value, dtype)
        else:
            number = self.number(value)
            x = numbers.convert(b, number, dtype, [cls for cls in number.classes if _store_checks(cls, dtype)])
        memory.store(b, b.known[root], index, x)
        self.shared.has_stored = True
        self.had_effect()

    def _narrow(self, node: Node) -> None:
        op: Any = node.op
        number = self.number(node.operands[0])
        if op.error:
            self.b.fail_if(~number.has_class(op.classes))
        define(self.b, node.result, number.narrowed(self.b, op.classes))

    def _same(self, node: Node) -> None:
        first, second = (self.storage.block(x) for x in node.operands)
        assert first.owner and second.owner and first.is_owner and second.is_owner
        same_memory = first.owner.eq(second.owner)
        # Two views of the same memory may or may not be one object.
        self.b.fail_if(same_memory & ~first.is_owner & ~second.is_owner & first.data.eq(second.data))
        define(self.b, node.result, Number.of(self.b, bool, same_memory & first.is_owner & second.is_owner))

    def _reinterpret(self, node: Node) -> None:
        b, array, source = self.b, node.result.array, self.storage.block(node.operands[0])
        data, strides = source.data, dense_strides(array.shape, range(array.ndim))
        if isinstance(node.op, Part):
            data = b.offset(data, array.dtype.itemsize * (node.op.which == "imag"))
            strides = tuple(stride * 2 for stride in source.strides)
        b.known[node.result] = dataclasses.replace(
            source, data=data, dtype=array.dtype, strides=strides, is_owner=b.false()
        )

    def _call(self, node: Node) -> None:
        b, op = self.b, node.op
        if b.activation.is_task or b.lanes.count > 1:
            raise NotParallel("it calls Python")
        if deferred := self.shared.deferred.get(node):
            deferred.value.set(self.number(node.operands[-1]))
            is_first = deferred.turn.get().eq(0)
            deferred.turns.set(deferred.turns.get() + b.resize(is_first, I64, signed=False))
            deferred.turn.set(b.select(is_first, deferred.turns.get(), deferred.turn.get()))
            return self.had_effect()
        support.hold_gil(b, b.frame)
        result = self._list_operation(node) or self._vector_call(node)
        with b.when(result.eq(support.null(b)), rarely=True):
            if node.effects & Effect.RAISES:  # Python makes the call again, and raises in the user's frame.
                b.abort_if(abi.call(b, "PyErr_ExceptionMatches", I32, b.object(Exception)).eq(0))
                abi.call(b, "PyErr_Clear", "void")
                b.fail_if(b.true())
            b.abort_if(b.true())
        if not node.results:
            abi.call(b, "Py_DecRef", "void", result)
        else:
            held = self._keep(node.result, result)
            define(
                b,
                node.result,
                boxing.unbox_scalar(b, held, node.result.type.classes)
                if isinstance(node.result.type, Scalar)
                else held,
            )
        if b.loop_depth:
            b.activation.budget.set(b.activation.budget.get() - 200)
        return self.had_effect()

    def _vector_call(self, node: Node) -> Reg:
        op: Any = node.op
        function = _PACKERS[op.cls] if isinstance(op, Pack) else op.function
        arguments = [boxing.box(self.b, self.storage, x) for x in node.operands]
        return boxing.call(self.b, function, arguments, getattr(op, "keywords", ()))

    def _list_operation(self, node: Node) -> Reg | None:
        """Appending to a list and reading from one are common enough in hot loops to go straight to the C API."""
        b, function = self.b, getattr(node.op, "function", None)
        if len(node.operands) != 2 or not isinstance(node.operands[0].type, Object):
            return None
        items, other = node.operands
        if function is list.append:
            return support.append(b, fetch(b, self.storage, items), boxing.box(b, self.storage, other))
        if function is operator.getitem and node.effects & Effect.PYTHON and getattr(other.type, "only", None) is int:
            return abi.call(b, "PySequence_GetItem", PTR, fetch(b, self.storage, items), self.number(other).only)
        return None

    def _keep(self, value: Value, reference: Reg) -> Reg:
        """Own a reference until the same node runs again and no live value is that object any more."""
        b = self.b
        others = [
            b.known[x]
            for x in self.live_at(self.at)
            if isinstance(b.known.get(x), Reg) and x not in self.shared.graph.params
        ]
        slot = self.storage.free_slot(others if b.loop_depth and not isinstance(value.type, Scalar) else [])
        abi.call(b, "Py_DecRef", "void", b.load(slot, PTR))
        b.store(reference, slot)
        return reference


@functools.cache
def _store_checks(cls: type, dtype: np.dtype) -> bool:
    """Whether storing a scalar of this class raises if it does not fit, where an array's cast would wrap."""
    if cls in numbers.VALUELESS or np.dtype(cls).kind not in "iu" or dtype.kind not in "iu" or cls is int:
        return True
    limits = np.iinfo(cls)  # type: ignore[type-var]
    try:
        for extreme in (limits.min, limits.max):
            np.zeros(1, dtype)[0] = cls(extreme)
    except OverflowError:
        return True
    return False


def _define(compute: Callable[[BlockWriter, Any], Number]) -> Callable[[BlockWriter, Node], None]:
    return lambda writer, node: define(writer.b, node.result, compute(writer, node))


_SCALAR_METHODS: dict[type, Callable[[BlockWriter, Node], None]] = {
    Apply: BlockWriter._apply,
    Load: BlockWriter._load,
    Store: BlockWriter._store,
    Narrow: BlockWriter._narrow,
    Same: BlockWriter._same,
    Within: _define(lambda w, node: w.number(node.operands[0])),
    Extent: _define(lambda w, node: Number.of(w.b, int, w.b.size(node.result.size))),
    HasClass: _define(lambda w, node: Number.of(w.b, bool, w.number(node.operands[0]).has_class(node.op.classes))),
}
