"""Plain memory for a kernel's temporaries, as native routines.

Large blocks are kept for the next call, up to a limit, since touching fresh pages costs more than most kernels do.
A slot is two words: a block and its capacity.
"""

from __future__ import annotations

import contextlib
import ctypes
import sys
from collections.abc import Iterator

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, I64, PTR, Emitter, Reg, Variable
from sot.codegen.routines.support import ABORT, OUT_OF_MEMORY, null, routine, word

MOST_KEPT = 64 << 20  # In bytes, for the whole process.
_SMALLEST_KEPT = 64 << 10
_PLACES = 32
_HUGE = 4 << 20  # From this size, as in NumPy, a block asks for huge pages.
_MADV_HUGEPAGE = 14

_LOCK, _TOTAL, _SLOTS = range(3)
_kept = (ctypes.c_int64 * (_SLOTS + 2 * _PLACES))()


def _field(b: Emitter, index: Reg | int) -> Reg:
    return word(b, b.address("sot.scratch", ctypes.addressof(_kept)), index)


def _capacity(b: Emitter, slot: Reg) -> Reg:
    return b.load(word(b, slot, 1), I64)


def _count(b: Emitter, change: Reg) -> None:
    b.store(b.load(_field(b, _TOTAL), I64) + change, _field(b, _TOTAL))


def _move(b: Emitter, source: Reg, target: Reg) -> None:
    b.store(b.load(source, I64, 2), target)
    b.store(b.splat(b.const(0, I64), 2), source)


def _free(b: Emitter, slot: Reg) -> None:
    with b.when(b.load(slot, I64).ne(0)):
        abi.call(b, "PyMem_RawFree", "void", b.load(slot, PTR))
        b.store(b.splat(b.const(0, I64), 2), slot)


@contextlib.contextmanager
def _if_unlocked(b: Emitter, size: Reg) -> Iterator[None]:
    """Nobody waits for the lock, so a fork while it is held does no harm."""
    with b.when(size >= _SMALLEST_KEPT), b.when(b.compare_and_swap(_field(b, _LOCK), 0, 1)):
        yield
        b.atomic("xchg", _field(b, _LOCK), 0)


def _evict(b: Emitter, most: Reg) -> None:
    with b.loop(_SLOTS, _SLOTS + 2 * _PLACES, 2) as at, b.when(b.load(_field(b, _TOTAL), I64) > most):
        _count(b, -_capacity(b, _field(b, at)))
        _free(b, _field(b, at))


def _take_kept(b: Emitter, slot: Reg, size: Reg) -> None:
    """The smallest block that is large enough. If there is none, make room, so that keeping raises no peak."""
    best, least = Variable(b, PTR, initial=0), Variable(b, I64, initial=MOST_KEPT + 1)
    with b.loop(_SLOTS, _SLOTS + 2 * _PLACES, 2) as at:
        capacity = _capacity(b, _field(b, at))
        with b.when((capacity > size) & (capacity < least.get())):
            best.set(_field(b, at))
            least.set(capacity)

    def take() -> None:
        _count(b, -least.get())
        _move(b, best.get(), slot)

    b.either(best.get().ne(null(b)), take, lambda: _evict(b, b.load(_field(b, _TOTAL), I64) - size))


@routine("void", PTR, I64)
def release(b: Emitter, slots: Reg, count: Reg) -> None:
    with b.loop(0, count) as number:
        slot = word(b, slots, number * 2)
        size = _capacity(b, slot)
        with b.when(size <= MOST_KEPT), _if_unlocked(b, size):
            _evict(b, MOST_KEPT - size)
            with b.loop(_SLOTS, _SLOTS + 2 * _PLACES, 2) as at, b.when(_capacity(b, _field(b, at)).eq(0)):
                _count(b, _capacity(b, slot))
                _move(b, slot, _field(b, at))
        _free(b, slot)


@routine(PTR, PTR, PTR, I64)
def provide(b: Emitter, frame: Reg, slot: Reg, size: Reg) -> Reg:
    """Aligned memory from a slot, which grows as needed. Null if it cannot."""
    with b.when(b.compare("uge", size, _capacity(b, slot))):
        _free(b, slot)
        with _if_unlocked(b, size):
            _take_kept(b, slot, size)
    with b.when(b.load(slot, I64).eq(0)):
        block = abi.call(b, "PyMem_RawMalloc", PTR, size + 128)
        b.store(block, slot)
        b.store(b.select(block.eq(null(b)), 0, size + 1), word(b, slot, 1))
        with b.when(block.eq(null(b)), rarely=True):
            b.atomic("xchg", word(b, frame, ABORT), OUT_OF_MEMORY)
        if sys.platform == "linux":
            with b.when(size >= _HUGE):
                page = (b.convert("ptrtoint", block, I64) + 4095) & -4096
                abi.call(b, "madvise", I32, page, size - 4096, b.const(_MADV_HUGEPAGE, I32))
    return b.convert("inttoptr", (b.load(slot, I64) + 63) & -64, PTR)
