"""Writes the nodes of a region. Array nodes wait in a run, which is fused and written when something needs it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence

from sot.codegen.arithmetic import scalars
from sot.codegen.control.lookahead import Lookahead
from sot.codegen.control.tiling import Tiling
from sot.codegen.control.transposing import Transposed, written_back
from sot.codegen.draws import writing as draws
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I64, Reg, Variable
from sot.codegen.nests import runs
from sot.codegen.nodes import borrowed, callbacks, coverage, products, statements
from sot.codegen.plans.fusion import Plan
from sot.codegen.routines import support
from sot.codegen.values import flags, memory
from sot.codegen.values.context import Context, Lanes, NotParallel
from sot.codegen.values.exits import Exits, sources_of
from sot.codegen.values.numbers import Number, NumberVariable
from sot.codegen.values.slots import define, fetch
from sot.codegen.values.storage import Storage
from sot.graph.alias import Aliases
from sot.graph.ir import Block, Effect, Node, Value
from sot.graph.types import Scalar
from sot.ops import accesses
from sot.ops.calls import Call, Pack, Publish, Refer
from sot.ops.draws import Random
from sot.ops.families import Borrowed, Checked, Support, View
from sot.ops.reductions import Contract
from sot.ops.scalars import Apply, Extent, HasClass, Narrow, Same, Within
from sot.ops.selection import CountTrue, may_overwrite_its_operands
from sot.ops.views import Load, Reinterpretation, Store

_FLAG_BITS = {"divide": abi.DIVIDE, "over": abi.OVERFLOW, "invalid": abi.INVALID}
REPORTED = abi.DIVIDE | abi.OVERFLOW | abi.INVALID
_LONGEST_RUN = 400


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

    def set(self, number: Number) -> None:
        b, is_first = self.turn.b, self.turn.get().eq(0)
        self.value.set(number)
        self.turns.set(self.turns.get() + b.resize(is_first, I64, signed=False))
        self.turn.set(b.select(is_first, self.turns.get(), self.turn.get()))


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
    unseen: set[Node]  # The loops by whose end nothing outside the kernel has changed.
    publish_deferred: Callable[[], None] = lambda: None
    varying: frozenset[Value] = frozenset()  # In a loop whose iterations run in lanes: what differs between them.
    tiling: Tiling | None = None
    ahead: dict[Value, Lookahead] = dataclasses.field(default_factory=dict)  # The products that a loop has ready.
    transposed: Sequence[Transposed] = ()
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
        self._run_failure = self.b.on_failure
        self._are_flags_secured = False
        self._run: list[Node] = []
        self._after_run: list[Node] = []  # Calls that can wait for the run.
        self._pending: set[Value] = set()
        self._last_use = {
            value: at
            for at, node in enumerate(block.nodes)
            for value in (node.inputs() if node.blocks else node.operands)
        }
        self._products = {
            node: product for product in products.found_in(block) if self._is_tiled(product) for node in product.nodes
        }

    def _is_tiled(self, product: products.Product) -> bool:
        is_fused = isinstance(product.nodes[0].op, Contract) and products.is_fused(product.nodes[0])
        return product.result in self.shared.ahead or (not is_fused and products.pays(product, self.b.target))

    def live_at(self, at: int) -> list[Value]:
        """Every value that is needed from node `at` on; some may not exist yet."""
        return sources_of([*self.outer, *(value for value, last in self._last_use.items() if last >= at)])

    def exit_here(self) -> Callable[[], str]:
        """Gives, on demand, the label of an exit to just before the current node."""
        b, node, at = self.b, self.block.nodes[self.at], self.at
        transposed = self.shared.transposed
        known = b.known | {each.root: each.original for each in transposed}

        @functools.cache
        def label() -> str:
            saved = [value for value in self.live_at(at) if value in known and value not in self.shared.graph.params]
            return written_back(b, transposed, known, self.shared.exits.at(node, saved, known))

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
            return bool(self._run) and statements.is_plain_store(node)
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
        if node in self._products or isinstance(op, Borrowed | Random):
            return True
        if isinstance(op, Apply | Load | Store) and self._joins_run(node):
            return self._confuses_flags(node)
        if isinstance(op, Apply | Load | HasClass | Narrow | Within) and coverage.support_for(node) is Support.NATIVE:
            return self._depends_on_run(node)
        if self._confuses_flags(node):
            return True
        if isinstance(op, Checked):  # Its indices are checked before anything is written.
            return self._writes_outside(self._run)
        if statements.must_check_any_of(node, self._pending):  # That is done before the run starts.
            return True
        if isinstance(op, Reinterpretation):
            return accesses.root_of(node.operands[0]) in self._pending
        if isinstance(op, Call | Pack):
            return bool(node.results or node.effects != Effect.PYTHON)
        return bool(node.regions) or isinstance(op, Apply | Store | Same) or len(self._run) > _LONGEST_RUN

    def _secure_flags(self) -> None:
        """What is done from here to the end of the run must not warn if Python then raises before reaching it."""
        b = self.b
        if not self._are_flags_secured and b.checks_python_flags and not b.activation.is_task:
            flags.secure(b, self.flags)
            self._are_flags_secured = True
            self._failure = self._run_failure = flags.dropping(b, self._run_failure)

    def _has_silent(self, nodes: list[Node]) -> bool:
        is_heard = self.b.checks_python_flags and self.flags & flags.OF_A_CONTRACTION
        return bool(is_heard) and any(map(flags.is_silent, nodes))

    def _confuses_flags(self, node: Node) -> bool:
        """A run with both silent and audible flags leaves NumPy to tell them apart, so it must be fit to be redone."""
        nodes = [*self._run, node]
        if not (self._has_silent(nodes) and flags.any_warns(nodes)):
            return False
        return self.b.activation.is_task or self._writes_outside(nodes)

    def _writes_outside(self, nodes: list[Node]) -> bool:
        return any(accesses.root_of(target) not in self._pending for target in self.shared.aliases.written_in(nodes))

    @contextlib.contextmanager
    def _minding_flags(self, run: list[Node]) -> Iterator[None]:
        b, has_silent = self.b, self._has_silent(run)
        is_mixed = has_silent and flags.any_warns(run)
        if is_mixed or any(isinstance(x.op, Checked) for x in run):  # Indices are checked alongside later work.
            self._secure_flags()
        if has_silent and not is_mixed:
            flags.secure(b, self.flags)
        with b.changed(on_failure=self._run_failure):
            yield
            if is_mixed:
                b.fail_if(flags.are_raised(b, self.flags & flags.OF_A_CONTRACTION))
            elif has_silent:
                flags.drop(b)
        self._are_flags_secured = False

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
        with self._minding_flags(run):
            plan = Plan(run, needed, self.shared.aliases)
            tile = self.shared.tiling.admit(plan) if self.shared.tiling else None
            runs.write(b, plan, self.storage, self.live_at(self._run_start), tile)
        for value in plan.stager.buffers:
            if isinstance(value.type, Scalar):
                held = b.known.pop(value, None)
                if value in needed:
                    self._define(value, held)
        self._pending = set()
        self.had_effect()
        for call in calls:
            self._call(call)
        self._release(self.live_at(self._run_start), later)

    def _define(self, value: Value, held: memory.Block) -> None:
        is_scalar = isinstance(value.type, Scalar)
        define(self.b, value, Number.of(self.b, value.classes[0], memory.load(self.b, held, ())) if is_scalar else held)

    def _release(self, before: list[Value], after: list[Value]) -> None:
        if not self.b.loop_depth and self.block is self.shared.graph:
            for value in before:
                if value not in after:
                    self.storage.release(value)

    def _multiply(self, product: products.Product) -> None:
        b = self.b
        if self.shared.tiling:
            raise NotParallel("it multiplies matrices")
        if ahead := self.shared.ahead.get(product.result):
            self._define(product.result, ahead.result(b))
        else:
            self.storage.allocate(product.result, self.live_at(self.at))
            products.Writer(b, self.storage, product, b.known[product.result]).write(self.flags)
        b.remarks.append((product.nodes[-1].position, "a matrix product in tiles of registers, threaded when large"))
        self.had_effect()
        self._release(self.live_at(self.at), self.live_at(self.at + len(product.nodes)))

    def _borrow(self, node: Node) -> None:
        b = self.b
        if self.shared.tiling or b.lanes.count > 1:
            raise NotParallel("it runs NumPy's code on whole arrays")
        if b.loop_depth:  # A result may reuse the memory of an array that an earlier exit would save.
            self._failure = None
        with b.changed(on_failure=self.failure()):
            for result in node.results:
                self.storage.allocate(result, self.live_at(self.at))
            borrowed.write(b, self.storage, node, self.flags)
        for result in node.results:
            self._define(result, b.known.pop(result))
        self.had_effect()
        self._release(self.live_at(self.at), self.live_at(self.at + 1))

    def _draw(self, node: Node) -> None:
        if self.b.activation.is_task or self.b.lanes.count > 1:
            raise NotParallel("it draws random numbers")
        draws.write(self.b, self.storage, node, self.live_at(self.at), self.flags)
        self.had_effect()
        self._release(self.live_at(self.at), self.live_at(self.at + 1))

    # Nodes

    def _node(self, node: Node) -> None:
        b, op = self.b, node.op
        statements.check(b, node)
        if may_overwrite_its_operands(node, self.shared.aliases):
            b.fail_if(b.true())
        if node.regions:
            return self.shared.write_region(self, node)
        if isinstance(op, View | Refer):
            return None
        if isinstance(op, Borrowed):
            return self._borrow(node)
        if isinstance(op, Random):
            return self._draw(node)
        if isinstance(op, Call | Pack) or (isinstance(op, Apply) and coverage.support_for(node) is Support.CALLBACK):
            return self._after_run.append(node) if self._run else self._call(node)
        if type(op) in statements.WRITERS and not (isinstance(op, Apply | Load | Store) and self._joins_run(node)):
            return self._statement(node)
        if b.lanes.count > 1:
            raise NotParallel("it has array operations")
        if product := self._products.get(node):
            return self._multiply(product) if node is product.nodes[0] else self.had_effect()
        if not self._run:
            if b.loop_depth:  # The run may reuse the memory of an array that an earlier exit would save.
                self._failure = None
            self._run_start, self._run_failure = self.at, self.failure()
        self._run.append(node)
        self._pending.update(node.results)
        return self.flush(self.at + 1) if isinstance(op, CountTrue) else None

    def number(self, value: Value) -> Number:
        return fetch(self.b, self.storage, value)

    def _statement(self, node: Node) -> None:
        b = self.b
        if node.effects & Effect.WARNS and any(x.effects & Effect.RAISES for x in self._run):
            self._secure_flags()  # It overtakes the run.
        # What is the same in all lanes must stay a scalar, even on a branch. Some lane is always on that branch.
        is_uniform = isinstance(node.op, Apply) and node.result not in self.shared.varying
        with b.changed(lanes=Lanes() if is_uniform else b.lanes):
            held = statements.WRITERS[type(node.op)](b, self.storage, node, node.op)
        if node.results:
            define(b, node.result, held)
        else:
            self.shared.has_stored = True
            self.had_effect()

    def _call(self, node: Node) -> None:
        b = self.b
        if b.activation.is_task or b.lanes.count > 1:
            raise NotParallel("it calls Python")
        if deferred := self.shared.deferred.get(node):
            deferred.set(self.number(node.operands[-1]))
        else:
            if isinstance(node.op, Publish) and any(x.operands[0] is node.operands[0] for x in self.shared.deferred):
                self.shared.publish_deferred()  # A dict keeps its keys in the order in which they came.
            made = [b.known.get(x) for x in self.live_at(self.at) if x not in self.shared.graph.params]
            callbacks.call(b, self.storage, node, [x for x in made if isinstance(x, Reg)])
        self.had_effect()
