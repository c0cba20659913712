"""A `Generator` or a `RandomState` as a kernel sees it: its `bitgen_t`, its lock, and NumPy's functions for it."""

from __future__ import annotations

import ctypes
import functools
import importlib
from typing import Any, NamedTuple

import numpy as np

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import F64, I64, PTR, Reg
from sot.codegen.routines import support
from sot.codegen.values.context import Context
from sot.graph.ir import Unsupported

NEXT_WORD, NEXT_DOUBLE, _BITGEN_WORDS = 8, 24, 5  # Offsets in a `bitgen_t`, which starts with its state; its length.
ONLY_ITS_ARGUMENTS = "memory(argmem: readwrite, inaccessiblemem: readwrite)"  # A kernel never reads a state itself.


def bitgen_of(bit_generator: Any) -> int:
    return abi.capsule_pointer(bit_generator.capsule, b"BitGenerator")


@functools.cache
def exported(name: str) -> int:
    """A function of NumPy's C interface for random numbers."""
    try:
        function = ctypes.CDLL(importlib.import_module("numpy.random._generator").__file__)[f"random_{name}"]
    except (ImportError, OSError, AttributeError) as error:
        raise Unsupported(str(error)) from None
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class _Layout(NamedTuple):
    bitgen: int
    lock: int
    spare_normal: int | None  # In a RandomState: an int that says whether there is one, and then the number.
    lock_class: Any


@functools.cache
def _layout(cls: Any) -> _Layout:
    """The offsets of fields, which are found by looking for their values in an instance."""
    bit_generator = np.random.PCG64(0)
    source = cls(bit_generator)
    words = list((ctypes.c_size_t * (cls.__basicsize__ // 8)).from_address(id(source)))
    wanted = list((ctypes.c_size_t * _BITGEN_WORDS).from_address(bitgen_of(bit_generator)))
    starts = [8 * at for at in range(len(words)) if words[at : at + _BITGEN_WORDS] == wanted]
    if len(starts) != 1 or id(bit_generator.lock) not in words:
        raise Unsupported(f"a {cls.__name__} is laid out in a way that sot does not know")
    spare = next((8 * at + 8 for at, word in enumerate(words[:-2]) if word == id(source) + starts[0]), None)
    return _Layout(starts[0], 8 * words.index(id(bit_generator.lock)), spare, type(bit_generator.lock))


class Source:
    """Making one fails if the generator has a lock of some other class, as that of a third party may."""

    def __init__(self, b: Context, generator: Reg, cls: type) -> None:
        self.b, self._generator, self._layout = b, generator, _layout(cls)
        self.bitgen, self._lock = b.offset(generator, self._layout.bitgen), abi.field(b, generator, self._layout.lock)
        b.fail_if(abi.field(b, self._lock, abi.TYPE).ne(b.object(self._layout.lock_class)))

    def lock(self) -> None:
        """The kernel keeps the lock until it next needs Python or polls, so most draws find it taken already."""
        b, cls = self.b, self._layout.lock_class
        with b.when(self._lock.ne(b.load(support.word(b, b.frame, support.LOCK), PTR)), rarely=True):
            b.abort_if(~support.take_lock(b, b.frame, self._lock, b.object(cls.acquire), b.object(cls.release)))

    def call(self, name: str, returns: str, *arguments: Any) -> Any:
        """One of NumPy's functions. Python ints are passed as 64 bits."""
        address = exported(name)
        return self.b.extern(f"random.{name}", address, returns, self.bitgen, *arguments, attributes=ONLY_ITS_ARGUMENTS)

    def uniform(self) -> Reg:
        b = self.b
        function, state = abi.field(b, self.bitgen, NEXT_DOUBLE), b.load(self.bitgen, PTR)
        return b.call(function, F64, state, attributes=ONLY_ITS_ARGUMENTS)

    def runs_on(self, bit_generator: Any) -> Reg:
        """Whether the generator's bits come from one of the same class as this."""
        b, function = self.b, abi.word_at(bitgen_of(bit_generator) + NEXT_WORD)
        return abi.field(b, self.bitgen, NEXT_WORD).eq(b.address(f"random.{type(bit_generator).__name__}", function))

    def spare_normal(self) -> tuple[Reg, Reg]:
        """The addresses of the flag and of the number."""
        if self._layout.spare_normal is None:
            raise Unsupported("a RandomState is laid out in a way that sot does not know")
        flag = self.b.offset(self._generator, self._layout.spare_normal)
        return flag, self.b.offset(flag, 1, I64)
