"""Writes a whole plan: gives its arrays their memory, and shares its nests out among threads."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from sot.codegen.machine.llvm import Reg
from sot.codegen.nests import chunks, skewing, tallies
from sot.codegen.nests.loops import NestWriter
from sot.codegen.nests.pipelines import PipelineWriter
from sot.codegen.nests.sinking import Sunk
from sot.codegen.nests.skewing import Pipeline
from sot.codegen.plans.expressions import Expr, Write
from sot.codegen.plans.fusion import Item, Loop, Plan, stages_of
from sot.codegen.values import memory, numbers
from sot.codegen.values.context import Context
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.ir import Value
from sot.ops.accesses import Access


class Span(NamedTuple):
    """The part of their outermost axis that nests cover, and how long that is at most."""

    first: Reg
    end: Reg
    height: int


def convert_operands(b: Context, plan: Plan, apart_from: Container[Expr] = ()) -> None:
    """A conversion may fail, so it comes before anything is written."""
    for x in (x for x in plan.stager.operands if x not in apart_from):
        b.known[x] = numbers.convert(b, b.known[x.subject], x.dtype, x.subject.type.classes)
    for stage in plan.stager.stages:
        owners: list[Expr | Write] = [*stage.expressions, *stage.writes]
        for extent in {extent: None for owner in owners for *_, extent in owner.subscripts}:
            if not sizes.nonnegative(extent - 1):  # An empty axis has no element to clamp an index to.
                b.fail_if(b.size(extent).eq(0))


def write(b: Context, plan: Plan, storage: Storage, live: Sequence[Value], tile: Span | None) -> None:
    """With `tile`, the outermost loops cover only that part of their axis."""
    convert_operands(b, plan)
    parts = plan.items if b.activation.is_task else skewing.grouped(b, plan)
    stages = {part: part.stages if isinstance(part, Pipeline) else stages_of(part) for part in parts}
    roots = {part: dict.fromkeys(x.root for stage in stages[part] for x in stage.accesses) for part in parts}
    whole = [buffer for buffer in plan.stager.buffers if buffer not in plan.shrunk]
    last = {root: part for part in parts for root in roots[part]}
    for buffer in whole:
        if buffer not in last:
            storage.allocate(buffer, live)
    for part in parts:
        for root in roots[part]:
            if root in whole and root not in b.known:
                storage.allocate(root, live)
        if isinstance(part, Pipeline):
            PipelineWriter(b, plan, storage, part).write()
        else:
            write_nest(b, plan, storage, part, tile)
        for stage in stages[part]:
            if stage.is_check:
                b.fail_if(memory.load(b, b.known[stage.writes[0].buffer], ()))
        for root in roots[part]:
            if last[root] is part and root in whole and root not in plan.needed:
                storage.release(root)


def write_nest(
    b: Context, plan: Plan, storage: Storage, item: Item, tile: Span | None, sunk: Sunk | None = None
) -> None:
    with b.scope():
        nest = NestWriter(b, plan, storage, item, tile.height if tile else None, sunk)
        _write_loop(nest, item, tile) if isinstance(item, Loop) else nest.write()


def _write_loop(nest: NestWriter, item: Loop, tile: Span | None) -> None:
    b = nest.b
    work = nest.work()
    is_fixed = work.constant is not None
    is_small = nest.cost < chunks.LEAST_WORK * (2 if is_fixed else 1 / 8 if b.loop_depth else 0)
    tallied = tallies.found_in(nest, item) if item.is_ordered and not tile else {}
    is_threaded = not ((item.is_ordered and not tallied) or item.direction or b.activation.is_task or is_small)
    nest.remark(", threaded when large" * is_threaded)
    if is_threaded:
        _threaded(nest, item, work, tallied)
    elif not tile and (fresh := _fresh_read(nest, item)):
        nest.write_with_fresh_end(
            item,
            is_first=any(
                b.counter in sizes.free_symbols(at) for at in fresh.index if item.axis.symbol in sizes.free_symbols(at)
            ),
        )
    else:
        with nest.prepared():
            nest.write(tile and (tile.first, tile.end))
    b.charge(work)


def _fresh_read(nest: NestWriter, loop: Loop) -> Access | None:
    """Of a plain reduction, a read of an array to which each iteration of the user's loop adds an element."""
    if len(loop.items) > 1 or not loop.totals or isinstance(loop.items[0], Loop) or isinstance(loop.axis.extent, int):
        return None
    grows = nest.b.counter in sizes.free_symbols(loop.axis.extent)
    return next((x for x in loop.stages[0].accesses if x.root in nest.b.recurrences), None) if grows else None


def _threaded(nest: NestWriter, loop: Loop, work: Reg, tallied: dict[Value, np.ufunc]) -> None:
    b = nest.b
    trips, multiple, totals = b.size(loop.axis.extent), nest.counts.get(loop, 1), loop.totals
    most = chunks.most_for(totals)
    count = chunks.count(b, work, trips / multiple, tallies.most_chunks(b, tallied, trips) if tallied else most)
    partials = [chunks.Partials(b, nest.storage, buffer, combiner, most) for buffer, combiner in totals.items()]
    partials += [tallies.Tally(b, nest.storage, buffer, combiner, count) for buffer, combiner in tallied.items()]

    def task(chunk: Reg) -> None:
        for partial in partials:
            partial.start(chunk)
        with nest.prepared():
            nest.write(chunks.bounds(b, chunk, count, trips, multiple))

    b.share_out(count, work, task)
    for partial in partials:
        partial.gather(count)
