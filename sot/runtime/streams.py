"""Bulk draws from a PCG64 `Generator` in native code, which give NumPy's numbers and leave its state.

The constants are measured from NumPy's own functions, and each method is compared with NumPy's before it is used.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import logging
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I64, PTR
from sot.codegen.routines import streams
from sot.codegen.routines.support import Routine
from sot.graph import sizes
from sot.graph.ir import Node, Unsupported
from sot.graph.types import Array
from sot.ops.alternatives.registry import decline_unless
from sot.ops.calls import Call
from sot.runtime.kernels import routine_library

LEAST_DRAWS = 8192  # For fewer, the call costs more than it saves.
_WIDEST_SPAN = 2**26  # Beyond this, too many words are left to NumPy.
_MEASURED_BITS = 10  # Of a layer's limit. Rounding it down only leaves a few more words to NumPy.
_C_TYPES = {PTR: ctypes.c_void_p, I64: ctypes.c_int64, F64: ctypes.c_double}
_NORMAL, _EXPONENTIAL = streams.Layers(0, 9, 52), streams.Layers(3, 8, 53)
logger = logging.getLogger("sot")

Attempt = Callable[..., tuple[np.ndarray] | None]
Fill = Callable[..., np.ndarray]


def _bitgen(source: Any) -> int:
    return abi.capsule_pointer(source.capsule, b"BitGenerator")


def _exported(name: str) -> Any:
    """A function of NumPy's C API for random numbers."""
    try:
        return ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)[name]
    except (ImportError, OSError, AttributeError) as error:
        raise Unsupported(str(error)) from None


class _Probe:
    """A generator whose state can be set quickly. No pointer is followed unless it leads into the object itself."""

    def __init__(self) -> None:
        self.source = source = np.random.PCG64(0)
        self.generator, address = np.random.Generator(source), _bitgen(source)
        for _ in range(2):
            address = abi.word_at(address)
            decline_unless(0 < address - id(source) <= type(source).__basicsize__ - 32)
        self._words = (ctypes.c_uint64 * 4).from_address(address)
        state = source.state["state"]
        decline_unless(int.from_bytes(self._words, "little") == state["state"] | state["inc"] << 128)

    def multiplier(self) -> int:
        self._words[:] = [1, 0, 0, 0]
        self.source.random_raw()
        return self.source.state["state"]["state"]

    def layer_table(self, layers: streams.Layers, method: str) -> np.ndarray:
        draw, words = getattr(self.generator, method), self._words

        def from_one_word(index: int, magnitude: int) -> float | None:
            word = index << layers.index_shift | magnitude << layers.magnitude_shift
            words[:] = [0, 0, word, 0]  # The next state is the increment, and a state this small is its own output.
            number = draw()
            return number if words[0] == word and not words[1] else None

        table = np.zeros(1 << layers.index_bits, [("width", float), ("limit", np.int64)])
        for index in range(len(table)):
            limit = 0
            for bit in range(1, _MEASURED_BITS + 1):
                higher = limit | 1 << layers.magnitude_bits - bit
                limit = limit if from_one_word(index, higher) is None else higher
            table[index] = from_one_word(index, 1) or 0.0, limit
        return table


def _filler(routine: Routine, numpy_name: str, dtype: type, *tables: np.ndarray) -> Fill:
    signature = ctypes.CFUNCTYPE(None, *map(_C_TYPES.__getitem__, routine.kinds))
    draw, native = _exported(numpy_name), signature(routine_library(routine.library).addresses[routine.name])
    pointers = [table.ctypes.data_as(ctypes.c_void_p) for table in tables]  # These keep the arrays alive.

    def fill(generator: Any, size: Any, *parameters: float) -> np.ndarray:
        decline_unless(type(generator) is np.random.Generator and type(generator.bit_generator) is np.random.PCG64)
        shape = size if type(size) in (tuple, list) else (size,)
        decline_unless(all(type(extent) in (int, np.int64) and extent > 0 for extent in shape))
        decline_unless(LEAST_DRAWS <= math.prod(map(int, shape)) < 2**40)
        out, source = np.empty(shape, dtype), generator.bit_generator
        with source.lock:
            native(_bitgen(source), abi.word_at(id(out) + abi.DATA), out.size, draw, *parameters, *pointers)
        return out

    return fill


@functools.cache
def _reals(name: str, layers: streams.Layers | None = None) -> Fill:
    probe = _Probe()
    table = probe.layer_table(layers, name) if layers else np.empty(0)
    return _filler(streams.reals(probe.multiplier(), layers), f"random_{name}", float, table)


@functools.cache
def _integers() -> Fill:
    return _filler(streams.integers(_Probe().multiplier()), "random_bounded_uint64", np.int64)


def _real(number: Any) -> float:
    decline_unless(type(number) in (float, np.float64) or (type(number) in (int, np.int64) and -1e15 < number < 1e15))
    decline_unless(math.isfinite(number))
    return float(number)


def _scale(number: Any) -> float:
    scale = _real(number)
    decline_unless(scale > 0)
    return scale


# The methods of a Generator, with their parameters. Adding -0.0 changes no number, not even a zero.


def random(generator: Any, /, size: Any) -> np.ndarray:
    return uniform(generator, size=size)


def uniform(generator: Any, /, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> np.ndarray:
    return _reals("standard_uniform")(generator, size, _real(low), _scale(_real(high) - _real(low)))


def standard_normal(generator: Any, /, size: Any) -> np.ndarray:
    return normal(generator, -0.0, 1.0, size)


def normal(generator: Any, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> np.ndarray:
    return _reals("standard_normal", _NORMAL)(generator, size, _real(loc), _scale(scale))


def standard_exponential(generator: Any, /, size: Any) -> np.ndarray:
    return exponential(generator, 1.0, size)


def exponential(generator: Any, /, scale: Any = 1.0, size: Any = None) -> np.ndarray:
    return _reals("standard_exponential", _EXPONENTIAL)(generator, size, -0.0, _scale(scale))


def integers(generator: Any, /, low: Any, high: Any = None, size: Any = None) -> np.ndarray:
    low, high = (0, low) if high is None else (low, high)
    decline_unless(all(type(bound) in (int, np.int64) and -(2**62) < bound < 2**62 for bound in (low, high)))
    decline_unless(1 < high - low <= _WIDEST_SPAN)
    return _integers()(generator, size, int(low), int(high - low))


# With the parameters that each is compared at. Those of the reals show whether NumPy was built to use FMA.
_METHODS: dict[Fill, tuple[float, ...]] = {
    random: (),
    uniform: (-0.3, 1.4),
    standard_normal: (),
    normal: (0.3, 1.7),
    standard_exponential: (),
    exponential: (1.7,),
    integers: (-5, _WIDEST_SPAN - 1000),
}


def _agrees_with_numpy(method: Fill) -> bool:
    ours, theirs = (np.random.Generator(np.random.PCG64(0)) for _ in range(2))
    arguments = *_METHODS[method], 4 * LEAST_DRAWS + 1
    try:
        got, wanted = method(ours, *arguments), getattr(theirs, method.__name__)(*arguments)
    except Unsupported:
        return False
    return got.tobytes() == wanted.tobytes() and ours.bit_generator.state == theirs.bit_generator.state


@functools.cache
def _attempt(method: Fill) -> Attempt | None:
    if not _agrees_with_numpy(method):
        logger.info("Generator.%s is left to NumPy, which draws in a way that sot does not know", method.__name__)
        return None

    @functools.wraps(method)
    def attempt(*args: Any, **kwargs: Any) -> tuple[np.ndarray] | None:
        try:
            return (method(*args, **kwargs),)
        except Unsupported:
            return None

    return attempt


def attempt_for(node: Node) -> Attempt | None:
    """What to try before a call, if that is a long draw."""
    if not isinstance(node.op, Call) or not node.operands or not node.results:
        return None
    owner, result = getattr(node.operands[0].type, "cls", None), node.result.type
    if owner is None or not owner.__module__.startswith("numpy.random") or not isinstance(result, Array):
        return None
    has_arrays = any(isinstance(x.type, Array) for x in node.operands)
    if has_arrays or sizes.estimate_of(result.size) < LEAST_DRAWS:
        return None
    method = next((x for x in _METHODS if getattr(np.random.Generator, x.__name__) is node.op.function), None)
    return _attempt(method) if method else None
