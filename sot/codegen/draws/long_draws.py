"""Hands a long draw from PCG64 to the routines that make many words at once. Their constants are measured here."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.codegen.draws.sources import Source, bitgen_of, exported
from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, Reg
from sot.codegen.routines import streams
from sot.ops.alternatives.registry import decline_unless

LEAST_DRAWS = 8  # For fewer, a block of words costs more than it saves.
_WIDEST_SPAN = 2**26  # Beyond this, too many words are left to NumPy.
_MEASURED_BITS = 10  # Of a layer's limit. Rounding it down only leaves a few more words to NumPy.
_LAYERS = {"standard_normal": streams.Layers(0, 9, 52), "standard_exponential": streams.Layers(3, 8, 53)}
# Each real algorithm as a standard one, an offset and a scale. Adding -0.0 changes no number, not even a zero.
_REALS: dict[str, Callable[..., tuple[str, Any, Any]]] = {
    "standard_uniform": lambda: ("standard_uniform", -0.0, 1.0),
    "uniform": lambda low, high: ("standard_uniform", low, low.b.strict("fsub", high, low)),
    "standard_normal": lambda: ("standard_normal", -0.0, 1.0),
    "normal": lambda loc, scale: ("standard_normal", loc, scale),
    "standard_exponential": lambda: ("standard_exponential", -0.0, 1.0),
    "exponential": lambda scale: ("standard_exponential", -0.0, scale),
}
ALGORITHMS = {*_REALS, "integers"}


class _Probe:
    """A generator whose state can be set quickly. No pointer is followed unless it leads into the object itself."""

    def __init__(self) -> None:
        self.source = source = np.random.PCG64(0)
        self.generator, address = np.random.Generator(source), bitgen_of(source)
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


@functools.cache
def _measured(name: str) -> tuple[int, np.ndarray]:
    """The multiplier, and the table for a standard distribution."""
    probe = _Probe()
    return probe.multiplier(), probe.layer_table(_LAYERS[name], name) if name in _LAYERS else np.empty(1)


def fill(
    algorithm: str, source: Source, out: Reg, count: Reg, parameters: list[Reg], otherwise: Callable[[], None]
) -> None:
    b = source.b
    applies = (count >= LEAST_DRAWS) & source.runs_on(np.random.PCG64(0))
    if algorithm == "integers":
        low, span = parameters[0], parameters[1] - parameters[0]
        applies &= (span > 1) & (span <= _WIDEST_SPAN)
        name, arguments = "bounded_uint64", [low, span]
        routine = streams.integers(_measured(name)[0])
    else:
        name, *numbers = _REALS[algorithm](*parameters)
        multiplier, table = _measured(name)
        arguments = [*(b.lift(x, F64) for x in numbers), b.address(f"layers.{name}", table.ctypes.data)]
        routine = streams.reals(multiplier, _LAYERS.get(name))
    draw = b.address(f"address.{name}", exported(name))
    b.either(applies, lambda: routine(b, source.bitgen, out, count, draw, *arguments), otherwise)
