"""Writes a pipeline: all its steps move down the rows together, one block at a time.

Each thread takes a band of rows, and does all that needs no row of another band. The steps thus leave a wedge undone
at each seam, which a second round fills in.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from sot.codegen.machine.llvm import I64, Reg
from sot.codegen.nests import chunks
from sot.codegen.nests.loops import NestWriter
from sot.codegen.nests.skewing import Pipeline, Step
from sot.codegen.plans.fusion import Loop, Plan
from sot.codegen.plans.stages import bytes_of, dtype_of, row_axis
from sot.codegen.routines import pool
from sot.codegen.values.context import Context
from sot.codegen.values.memory import Ring
from sot.codegen.values.storage import Storage
from sot.graph import sizes
from sot.graph.sizes import Symbol

_BLOCK_BYTES = 16 << 10
_LAPS_IN_CACHE = 512 << 10  # In bytes: the rows that lie between the first lap and the last.
MOST_LAPS = 64
_NARROWEST_RING = 256  # In bytes. A shorter row is not worth working out its place.
_EDGE = 1 << 60


class PipelineWriter:
    def __init__(self, b: Context, plan: Plan, storage: Storage, pipeline: Pipeline) -> None:
        self.b, self.storage, self.pipeline = b, storage, pipeline
        steps = pipeline.steps
        self.height = max(_BLOCK_BYTES // pipeline.row_bytes, 1)
        self.nests = {step: NestWriter(b, plan, storage, step.item, self.height) for step in steps}
        lanes = max(self.nests[x].counts.get(x.item, 1) if isinstance(x.item, Loop) else 1 for x in steps if x.walks)
        self.height -= self.height % lanes if self.height > lanes else 0
        self.lag, self.lead = max(step.lag for step in steps), max(step.lead for step in steps)
        self.rows = functools.reduce(functools.partial(b.intrinsic, "smax"), (b.size(step.stop) for step in steps))
        self.work = functools.reduce(Reg.__add__, (nest.work() for nest in self.nests.values()))
        loops = [step.item for step in steps if step.walks and isinstance(step.item, Loop)]
        self.totals = {buffer: combiner for loop in loops for buffer, combiner in loop.totals.items()}
        for step in steps:
            self.nests[step].remark(", a few rows behind its neighbours, threaded when large")

    def write(self) -> None:
        with self.b.scope():
            self._in_bands(self.b.const(1, I64), None)
        self.b.charge(self.work)

    def laps_at_a_time(self) -> Reg:
        """As the body of a loop, how many of its iterations may be under way together."""
        b, pipeline = self.b, self.pipeline
        spread = max(pipeline.lag_per_lap + pipeline.lead_per_lap, 1)
        most = min(max(_LAPS_IN_CACHE // (pipeline.row_bytes * max(pipeline.lag_per_lap, 1)), 1), MOST_LAPS)
        return b.intrinsic("smax", b.intrinsic("smin", self.rows / pool.thread_limit(b) / (3 * spread), most), 1)

    def write_laps(self, laps: Reg, start_lap: Callable[[Reg], None]) -> None:
        self._in_bands(laps, start_lap)
        self.b.spend(self.work * laps + 1)

    def _in_bands(self, laps: Reg, start_lap: Callable[[Reg], None] | None) -> None:
        b, pipeline = self.b, self.pipeline
        lag, lead = (laps - 1) * pipeline.lag_per_lap + self.lag, (laps - 1) * pipeline.lead_per_lap + self.lead
        # Where the grouping of terms shows, it must not follow the number of threads.
        is_rounded = any(dtype_of(x).kind in "fc" and self.totals[x] in (np.add, np.multiply) for x in self.totals)
        most = chunks.FEW_CHUNKS if self.totals else chunks.MOST_CHUNKS
        wanted = b.const(most, I64) if is_rounded else b.intrinsic("smin", pool.thread_limit(b), most)
        room = b.intrinsic("smin", self.rows / ((lag + lead) * 2 + 1), self.work * laps / chunks.LEAST_WORK)
        bands = b.intrinsic("smax", b.intrinsic("smin", wanted, room), 1)
        partials = [chunks.Partials(b, self.storage, x, combiner, most) for x, combiner in self.totals.items()]

        def task(is_seam: Reg, band: Reg) -> None:
            top, bottom = chunks.bounds(b, band, bands, self.rows, 1)
            is_last = band.eq(bands - 1)
            # The wedge at a seam is a band from the seam to itself, turned inside out.
            upper = b.select(is_seam, bottom, b.select(band.eq(0), -_EDGE, top))
            lower = b.select(is_last, _EDGE, bottom)
            start = b.select(is_seam, bottom, top)
            stop = bottom + b.select(is_seam, lag + lead, b.select(is_last, lag, 0))
            for partial in partials:
                partial.start(band)
            if not start_lap:
                self._fold(top, b.select(is_seam, top, bottom))
            with contextlib.ExitStack() as stack:
                for nest in self.nests.values():
                    stack.enter_context(nest.prepared() if self._walks(nest) else contextlib.nullcontext())
                with b.loop(start, stop, self.height) as row, b.loop(0, laps) as lap:
                    if start_lap:
                        start_lap(lap)
                    for step in pipeline.steps:
                        self._step(step, row, lap, is_seam, upper, lower)
                    b.spend(b.const(self.height * pipeline.row_bytes // 8, I64))

        with b.loop(0, b.select((bands > 1) & (lag + lead > 0), 2, 1)) as turn:
            b.share_out(bands - turn, self.work * laps, functools.partial(task, turn.eq(1)))
            for partial in partials:
                partial.gather(bands - turn)

    def _walks(self, nest: NestWriter) -> bool:
        return any(step.walks for step in self.pipeline.steps if step.item is nest.item)

    def _step(self, step: Step, row: Reg, lap: Reg, is_seam: Reg, upper: Reg, lower: Reg) -> None:
        b, nest = self.b, self.nests[step]
        lag, lead = lap * self.pipeline.lag_per_lap + step.lag, lap * self.pipeline.lead_per_lap + step.lead
        low, high = upper + b.select(is_seam, -lag, lead), lower + b.select(is_seam, lead, -lag)
        first = b.intrinsic("smax", b.intrinsic("smax", row - lag, low), b.size(step.start))
        end = b.intrinsic("smin", b.intrinsic("smin", row - lag + self.height, high), b.size(step.stop))
        with b.when(first < end), contextlib.nullcontext() if step.walks else nest.prepared():
            nest.write((first, end) if step.walks else None)

    def _fold(self, top: Reg, bottom: Reg) -> None:
        """Away from the seams, let the arrays that only pass rows along use a few rows over and over."""
        b = self.b
        for root, uses in self.pipeline.passing().items():
            axis = row_axis(root)
            assert axis is not None
            rows = root.array.shape[axis]
            if bytes_of(root) < _NARROWEST_RING * sizes.estimate_of(rows):
                continue
            times = [step.lag - offset for step, offset in uses]
            length = 1 << (max(times) - min(times) + self.height - 1).bit_length()
            margin = max(0, *times, *(step.lead + offset for step, offset in uses))
            start, stop = top + margin, b.intrinsic("smin", bottom, b.size(rows)) - margin
            ring = Ring(axis, Symbol(), Symbol(), length)
            b.bind(ring.start, start)
            b.bind(ring.stop, b.select(stop - start >= length, stop, start))
            b.known[root] = dataclasses.replace(b.known[root], ring=ring)
