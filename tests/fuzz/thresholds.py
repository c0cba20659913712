"""Generated arrays are small, so some programs run as if caches were tiny and threads were free."""

import contextlib
from unittest import mock

import sot

_LOWERED = {
    "codegen.chunks.LEAST_WORK": 100,
    "codegen.evaluation._OUT_OF_CACHE": 0,
    "codegen.fusion._WORTH_SAVING": 256,
    "codegen.fusion._CACHED": 256,
    "codegen.nests._WORTH_ALIGNING": 64,
    "codegen.pipelines._BLOCK_BYTES": 2048,
    "codegen.pipelines._NARROWEST_RING": 0,
    "codegen.regions._THREADED_WORK": 300,
    "codegen.skewing._OUT_OF_CACHE": 0,
    "codegen.skewing._OUT_OF_FIRST_CACHE": 0,
    "codegen.tiling._CONTIGUOUS_BYTES": 256,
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
