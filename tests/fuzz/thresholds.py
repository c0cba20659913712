"""Generated arrays are small, so some programs run as if caches were tiny and threads were free."""

import contextlib
from unittest import mock

import sot

_LOWERED = {
    "compiler.CALLS_BEFORE_A_SHORTCUT": 2,
    "points.FIRST_REVIEW": 4,
    "passes.mask_lists._LONG_MASK": 30,
    "codegen.nests.chunks.LEAST_WORK": 100,
    "codegen.nests.evaluation._OUT_OF_CACHE": 0,
    "codegen.plans.fusion._WORTH_SAVING": 256,
    "codegen.plans.fusion._CACHED": 256,
    "codegen.nests.loops._WORTH_ALIGNING": 64,
    "codegen.nests.pipelines._BLOCK_BYTES": 2048,
    "codegen.nests.pipelines._NARROWEST_RING": 0,
    "codegen.control.regions._THREADED_WORK": 300,
    "codegen.nests.skewing._OUT_OF_CACHE": 0,
    "codegen.nests.skewing._OUT_OF_FIRST_CACHE": 0,
    "codegen.control.tiling._CONTIGUOUS_BYTES": 256,
    "codegen.nests.tallies._FEWEST_TRIPS": 100,
    "passes.reuse._SMALLEST": 0,
    "runtime.lists.LEAST_ITEMS": 20,
    "passes.in_place._SMALLEST": 0,
    "passes.reshapes._LONG_ROW": 0,
}


@contextlib.contextmanager
def lowered():
    with contextlib.ExitStack() as stack:
        for name, value in _LOWERED.items():
            stack.enter_context(mock.patch(f"sot.{name}", value))
        stack.callback(sot.set_num_threads, sot.get_num_threads())
        sot.set_num_threads(3)
        yield


def outer_lanes():
    """As if an inner loop were very dear to run, so that lanes go along an outer axis wherever that is legal."""
    return mock.patch("sot.codegen.nests.vectors._LOOP_OVERHEAD", 300)
