"""Writes a user's loop together with the loops over its arrays, in another order than the program gives."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator

from sot.codegen.control import absorbing, independence, transposing
from sot.codegen.control.blocks import BlockWriter, Shared
from sot.codegen.control.bodies import Body
from sot.codegen.machine.llvm import I64, Reg
from sot.codegen.nests import runs, sinking, skewing
from sot.codegen.nests.pipelines import MOST_LAPS, PipelineWriter
from sot.codegen.nodes import products
from sot.codegen.plans.expressions import Expr
from sot.codegen.values import flags, memory, numbers
from sot.codegen.values.numbers import Number
from sot.codegen.values.slots import Slots
from sot.graph import control, sizes
from sot.graph.control import Loop, Yield
from sot.graph.ir import Block, Node, Value
from sot.ops.accesses import Elsewhere

_MOST_INNER_TRIPS = 64


@contextlib.contextmanager
def with_transposed_copies(shared: Shared, loop: Node) -> Iterator[None]:
    b, abort = shared.b, shared.b.activation.abort
    if b.loop_depth:
        yield
        return
    shared.transposed = copies = list(transposing.transpose_for(b, shared.storage, loop, shared.aliases))
    b.activation.abort = transposing.written_back(b, copies, b.known, abort)
    b.known.update({copy.root: copy.copy for copy in copies})
    b.remarks += [(loop.position, "walks the columns of a matrix in a transposed copy")] * bool(copies)
    yield
    for copy in copies:
        copy.write_back()
        b.known[copy.root] = copy.original
    shared.transposed, b.activation.abort = (), abort


def _height_to_sink(body: Body) -> int:
    """How many iterations to run innermost, if every element that is written is one that stays in place."""
    plan, stages = body.plan, body.plan.stager.stages
    if sizes.estimate_of(sizes.product(axis.extent for axis in body.inner)) > _MOST_INNER_TRIPS:
        return 0
    if not plan.shrunk.keys() >= set(plan.stager.buffers) or not (
        found := sinking.height(plan, plan.items, body.counters)
    ):
        return 0
    elsewhere = Elsewhere(lambda symbol: symbol in body.counters or symbol in plan.stager.varying)
    accesses = [access for stage in stages for access in stage.accesses if access.root not in plan.shrunk]
    for write in (write for stage in stages for write in stage.writes if write.buffer not in plan.shrunk):
        is_own = all(elsewhere.meet_in_step(write.index, write.index, axis.symbol) for axis in stages[0].axes)
        if write.symbols & body.counters or not is_own:
            return 0
        for access in accesses:
            if access.root is not write.buffer:
                if plan.stager.may_alias(access.root, write.buffer):
                    return 0
            elif access.index != write.index and not elsewhere.never_meet(write.index, access.index):
                return 0
    return found


class WholeLoop:
    """A loop whose body is one plan. `live` are the values that are needed in it or after it."""

    def __init__(self, outer: BlockWriter, node: Node, live: list[Value], body: Body, count: Reg) -> None:
        self.b, self.shared, self.storage, self.flags = outer.b, outer.shared, outer.storage, outer.flags
        self.node, self.live, self.body, self.plan, self.count = node, live, body, body.plan, count
        self._is_plain = not body.prelude and not node.results
        self._pipeline: skewing.Pipeline | None = None

    def _remark(self, manner: str) -> None:
        self.b.remarks.append((self.node.position, f"a native loop, {manner}"))

    def absorb(self) -> bool:
        """For a loop whose iterations are independent."""
        b, shared, region = self.b, self.shared, self.node.regions[0]
        inner = (node for node in region.walk(handlers=False) if isinstance(node.op, Loop))
        found = (product for block in region.blocks() for product in products.found_in(block))
        if not self._is_plain or any(independence.obstacle(loop, shared.aliases) for loop in inner):
            return False
        if any(product.has_matrix or product.result in shared.ahead for product in found):
            return False
        if not (nest := absorbing.absorb(b, self.body, self.node.operands[0].size)):
            return False
        runs.convert_operands(b, self.plan)
        runs.write_nest(b, self.plan, self.storage, nest, None)
        self._remark("as part of the loop nest of its body")
        return True

    def sink(self) -> bool:
        b, body, plan = self.b, self.body, self.plan
        if not self._is_plain or not (height := _height_to_sink(body)):
            return False
        tile = self.shared.tiling.admit(plan) if self.shared.tiling else None
        masks = sinking.settling_masks(plan, plan.stager.stages, body.counters)
        with b.loop(0, self.count, height) as first:
            end = b.intrinsic("smin", first + height, self.count)
            sunk = sinking.Sunk(body.counter, first, end, height, body.inner, masks)
            runs.convert_operands(b, plan)
            runs.write_nest(b, plan, self.storage, plan.items[0], tile, sunk)
            b.spend(b.const(height, I64))
        self._remark("with the elements that it updates in registers")
        return True

    def may_pipeline(self) -> bool:
        b, body = self.b, self.body
        is_ruled_out = b.activation.is_task or body.inner
        self._pipeline = None if is_ruled_out else skewing.of_laps(b, body.plan, body.counter, body.successors)
        return self._pipeline is not None

    def pipeline(self) -> None:
        b, plan, params = self.b, self.plan, control.iter_args(self.node)
        assert self._pipeline
        self._slots = slots = Slots(b, self.storage, params)
        slots.set(control.init_args(self.node))
        with b.when(self.count > 0):
            slots.get(params)
            for buffer in plan.stager.buffers:
                if buffer not in plan.shrunk:
                    self.storage.allocate(buffer, self.live)
            writer = PipelineWriter(b, plan, self.storage, self._pipeline)
            most = writer.laps_at_a_time()
            with b.loop(0, (self.count + most - 1) / most) as turn:
                slots.get(params)
                self._laps(writer, turn * most, b.intrinsic("smin", most, self.count - turn * most))
        self._remark("with several iterations under way in the cache")

    def define_results(self) -> None:
        self._slots.get(self.node.results)

    def _laps(self, writer: PipelineWriter, first: Reg, laps: Reg) -> None:
        b, params = self.b, control.iter_args(self.node)
        tables = self._work_out_scalars(first, laps)
        cycles = {param: [b.known[x].data for x in self.body.cycle_of(param)] for param in params}

        def start_lap(lap: Reg) -> None:
            b.bind(self.body.counter, first + lap)
            for x, table in tables.items():
                b.known[x] = memory.load_packed(b, x.dtype, b.offset(table, lap * x.dtype.itemsize), 1)
            for param, (data, *later) in cycles.items():
                for place, other in enumerate(later, 1):
                    data = b.select(b.binary("urem", lap, len(later) + 1).eq(place), other, data)
                b.known[param] = dataclasses.replace(b.known[param], data=data)

        writer.write_laps(laps, start_lap)
        with b.loop(0, laps):
            self._slots.get(params)
            self._slots.set(self.node.regions[0].terminator.operands)

    def _work_out_scalars(self, first: Reg, laps: Reg) -> dict[Expr, Reg]:
        """A table of each scalar operand's values. If any fails, Python takes over from the first of these laps."""
        b, region = self.b, self.node.regions[0]
        b.known[region.params[0]] = Number.of(b, int, first)
        if self.body.prelude:
            flags.secure(b, self.flags)
        failure = BlockWriter(self.shared, region, self.live, self.flags).exit_here()
        failure = flags.dropping(b, failure) if self.body.prelude else failure
        made = {result for node in self.body.prelude for result in node.results}
        varying = [x for x in self.plan.stager.operands if x.subject in made]
        with b.changed(on_failure=failure):
            runs.convert_operands(b, self.plan, apart_from=varying)
        tables = {x: self.storage.temporary(x.dtype, MOST_LAPS) for x in varying}
        with b.loop(0, laps) as lap:
            b.bind(self.body.counter, first + lap)
            b.known[region.params[0]] = Number.of(b, int, first + lap)

            def finish(end: Node) -> None:
                for x, table in tables.items():
                    value = numbers.convert(b, b.known[x.subject], x.dtype, x.subject.classes)
                    memory.store_packed(b, value, x.dtype, b.offset(table, lap * x.dtype.itemsize), 1)

            BlockWriter(self.shared, Block(nodes=[*self.body.prelude, Node(Yield())]), (), self.flags, failure).write(
                finish
            )
        return tables
