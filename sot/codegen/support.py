"""The native routines that every kernel shares: the GIL, flags, allocation and the thread pool.

They are generated and compiled like any kernel, once. A kernel passes its frame, a few words on its stack.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.codegen import abi
from sot.codegen.llvm import I8, I32, I64, PTR, Emitter, Reg, Variable

# The words of a frame.
THREAD_STATE, FLAGS, RAW_FLAGS, KEPT_FLAGS, ABORT = range(5)
FRAME_WORDS = 5
INTERRUPTED, OUT_OF_MEMORY = 1, 2

MAX_THREADS = 64
_LINE = 16  # Words that threads write stand this far apart.
WANTED, STARTED, BUSY = range(3)
_EPOCH, _TASK, _CONTEXT, _FRAME, _CHUNKS, _SHARES = range(_LINE, _LINE + 6)
_INSIDE = 2 * _LINE
_WORKERS = 3 * _LINE  # For each thread: its next chunk, whether it sleeps, and its lock.
_NEXT, _SLEEPING, _LOCK = range(3)
pool = (ctypes.c_int64 * (_WORKERS + MAX_THREADS * _LINE))()

_SPINS = 4000  # About a tenth of a millisecond, after which an idle worker sleeps.
_HUGE = 4 << 20
_MADV_HUGEPAGE = 14

ROUTINES: dict[str, tuple[str, list[str], Callable[..., Any]]] = {}
addresses: dict[str, int] = {}  # Filled in when the routines are loaded.


class Routine:
    def __init__(self, returns: str, kinds: list[str], body: Callable[..., Any]) -> None:
        self.name, self.returns = f"sot.{body.__name__}", returns
        ROUTINES[self.name] = returns, kinds, body

    def __call__(self, b: Emitter, *arguments: Any, attributes: str = "") -> Any:
        if b.known.get("defines routines"):
            return b.call(b.own(self.name), self.returns, *(b.lift(x, I64) for x in arguments))
        return b.extern(self.name, addresses.get(self.name, 0), self.returns, *arguments, attributes=attributes)


def routine(returns: str, *kinds: str) -> Callable[[Callable[..., Any]], Routine]:
    return lambda body: Routine(returns, list(kinds), body)


def define_routines(b: Emitter) -> None:
    b.known["defines routines"] = True
    for name, (returns, kinds, body) in ROUTINES.items():
        with b.function(name, returns, kinds, "") as parameters:
            b.ret(body(b, *parameters))


def word(b: Emitter, base: Reg, index: Any) -> Reg:
    return b.offset(base, index, I64)


def null(b: Emitter) -> Reg:
    return b.const(0, PTR)


@routine("void", PTR)
def hold_gil(b: Emitter, frame: Reg) -> None:
    state = b.load(word(b, frame, THREAD_STATE), PTR)
    with b.when(state.ne(null(b))):
        abi.call(b, "PyEval_RestoreThread", "void", state)
        b.store(null(b), word(b, frame, THREAD_STATE))


@routine("void", PTR)
def release_gil(b: Emitter, frame: Reg) -> None:
    with b.when(b.load(word(b, frame, THREAD_STATE), PTR).eq(null(b))):
        b.store(abi.call(b, "PyEval_SaveThread", PTR), word(b, frame, THREAD_STATE))


@routine("void", PTR, I64)
def stash_flags(b: Emitter, frame: Reg, keep: Reg) -> None:
    """Move this thread's floating-point flags into the frame, dropping those that are not in `keep`."""
    raised = b.resize(abi.call(b, "PyUFunc_getfperr", I32), I64) & keep
    with b.when(raised.ne(0), rarely=True):
        b.atomic("or", word(b, frame, RAW_FLAGS), raised)


@routine("void", PTR, I64)
def settle_flags(b: Emitter, frame: Reg, keep: Reg) -> None:
    """Apply an errstate to all that any thread has raised since the last time."""
    raised = b.resize(abi.call(b, "PyUFunc_getfperr", I32), I64) | b.load(word(b, frame, RAW_FLAGS), I64)
    b.store(b.const(0, I64), word(b, frame, RAW_FLAGS))
    b.store(b.load(word(b, frame, FLAGS), I64) | (raised & keep), word(b, frame, FLAGS))


@routine(I64, PTR, I64)
def poll(b: Emitter, frame: Reg, thread: Reg) -> Reg:
    """Let signal handlers and other Python threads run. Gives whether the kernel must stop."""
    with b.when(thread.eq(0) & b.atomic_load(word(b, frame, ABORT)).eq(0)):
        stash_flags(b, frame, -1)
        hold_gil(b, frame)
        with b.when(abi.call(b, "PyErr_CheckSignals", I32).ne(0)):
            b.atomic("xchg", word(b, frame, ABORT), INTERRUPTED)
        release_gil(b, frame)
        stash_flags(b, frame, 0)
    return b.atomic_load(word(b, frame, ABORT))


@routine(PTR, PTR, PTR, I64)
def scratch(b: Emitter, frame: Reg, slot: Reg, size: Reg) -> Reg:
    """Aligned memory from a slot of two words, a block and its capacity, which grows as needed. Null if it cannot."""
    with b.when(b.compare("uge", size, b.load(word(b, slot, 1), I64))):
        abi.call(b, "PyMem_RawFree", "void", b.load(slot, PTR))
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


@routine("void", PTR, I64)
def free_scratch(b: Emitter, slots: Reg, count: Reg) -> None:
    with b.loop(0, count) as at:
        slot = word(b, slots, at * 2)
        with b.when(b.load(slot, I64).ne(0)):
            abi.call(b, "PyMem_RawFree", "void", b.load(slot, PTR))
            b.store(b.splat(b.const(0, I64), 2), slot)


@routine("void", PTR, I64)
def release_objects(b: Emitter, slots: Reg, count: Reg) -> None:
    with b.loop(0, count) as at:
        abi.call(b, "Py_DecRef", "void", b.load(word(b, slots, at), PTR))
        b.store(null(b), word(b, slots, at))


@routine("i1", PTR, PTR)
def is_dtype(b: Emitter, actual: Reg, expected: Reg) -> Reg:
    """Unpickling and deep copies make dtypes that are equal to the usual ones without being them."""
    same = Variable(b, "i1", initial=actual.eq(expected))
    with b.when(~same.get()):
        scalar_types = [abi.field(b, dtype, abi.HEADER) for dtype in (actual, expected)]
        same.set(scalar_types[0].eq(scalar_types[1]) & abi.field(b, actual, abi.BYTE_ORDER, I8).ne(ord(">")))
    return same.get()


@routine(PTR, PTR, PTR, PTR, I64, I64, PTR)
def call_python(b: Emitter, frame: Reg, function: Reg, arguments: Reg, count: Reg, named: Reg, names: Reg) -> Reg:
    """Takes over the references in `arguments`, any of which may be null. Keeps the callee's flags apart."""
    complete, result = Variable(b, "i1", initial=True), Variable(b, PTR, initial=0)
    with b.loop(0, count) as at:
        complete.set(complete.get() & b.load(word(b, arguments, at), I64).ne(0))
    with b.when(complete.get()):
        stash_flags(b, frame, -1)
        result.set(abi.call(b, "PyObject_Vectorcall", PTR, function, arguments, count - named, names))
        stash_flags(b, frame, 0)
    release_objects(b, arguments, count)
    return result.get()


@routine("i1", PTR, PTR, PTR, I64)
def call_aside(b: Emitter, frame: Reg, function: Reg, arguments: Reg, count: Reg) -> Reg:
    """Call Python for an effect, even while an exception is on its way out. Gives whether the call succeeded."""
    pending = [b.alloca(PTR) for _ in range(3)]
    abi.call(b, "PyErr_Fetch", "void", *pending)
    result = call_python(b, frame, function, arguments, count, 0, null(b))
    abi.call(b, "Py_DecRef", "void", result)
    with b.when(b.load(pending[0], I64).ne(0)):
        abi.call(b, "PyErr_Restore", "void", *(b.load(part, PTR) for part in pending))
    return result.ne(null(b))


@routine(PTR, PTR, I64)
def new_tuple(b: Emitter, items: Reg, count: Reg) -> Reg:
    """Takes over the references in `items`. Gives null if any of them is null."""
    result = Variable(b, PTR, initial=abi.call(b, "PyTuple_New", PTR, count))
    with b.loop(0, count) as at:
        item = b.load(word(b, items, at), PTR)

        def give_up() -> None:
            abi.call(b, "Py_DecRef", "void", item)
            abi.call(b, "Py_DecRef", "void", result.get())
            result.set(0)

        b.either(
            item.eq(null(b)) | result.get().eq(null(b)),
            give_up,
            lambda: abi.call(b, "PyTuple_SetItem", I32, result.get(), at, item),
        )
    return result.get()


@routine(PTR, PTR, PTR)
def append(b: Emitter, items: Reg, item: Reg) -> Reg:
    """`items.append(item)`, taking over the reference to `item`. Gives None, or null on failure."""
    result = Variable(b, PTR, initial=0)
    with b.when(item.ne(null(b))), b.when(abi.call(b, "PyList_Append", I32, items, item).eq(0)):
        abi.call(b, "Py_IncRef", "void", b.object(None))
        result.set(b.object(None))
    abi.call(b, "Py_DecRef", "void", item)
    return result.get()


def _new_array(b: Emitter, dtype: Reg, ndim: Reg, layout: Reg, data: Reg, flags: Any) -> Reg:
    abi.call(b, "Py_IncRef", "void", dtype)
    arguments = b.object(np.ndarray), dtype, b.resize(ndim, I32), layout, word(b, layout, ndim), data
    return abi.call(b, "PyArray_NewFromDescr", PTR, *arguments, b.lift(flags, I32), null(b))


@routine(PTR, PTR, PTR, PTR, I64, PTR)
def allocate(b: Emitter, frame: Reg, slot: Reg, dtype: Reg, ndim: Reg, layout: Reg) -> Reg:
    """An ndarray whose shape and strides are in `layout`: the slot's own, if it fits and nothing else holds it."""
    old, fits = b.load(slot, PTR), Variable(b, "i1", initial=False)
    with b.when(old.ne(null(b))):
        fits.set(abi.is_unshared(b, old))
        with b.loop(0, ndim) as axis:
            extent = b.load(word(b, abi.field(b, old, abi.SHAPE), axis), I64)
            fits.set(fits.get() & extent.eq(b.load(word(b, layout, axis), I64)))
    with b.when(~fits.get()):
        hold_gil(b, frame)
        abi.call(b, "Py_DecRef", "void", old)
        b.store(_new_array(b, dtype, ndim, layout, null(b), 0), slot)
    return b.load(slot, PTR)


@routine(PTR, PTR, PTR, PTR, I64, PTR)
def new_view(b: Emitter, owner: Reg, data: Reg, dtype: Reg, ndim: Reg, layout: Reg) -> Reg:
    view = _new_array(b, dtype, ndim, layout, data, abi.field(b, owner, abi.FLAGS, I32) & abi.WRITEABLE)
    with b.when(view.ne(null(b))):
        abi.call(b, "Py_IncRef", "void", owner)
        abi.call(b, "PyArray_SetBaseObject", I32, view, owner)
    return view


@routine("i1", PTR, PTR, I64, I64)
def any_overlap(b: Emitter, arrays: Reg, bounds: Reg, count: Reg, written: Reg) -> Reg:
    """Whether any of the first `written` arrays overlaps another, by address range.

    `bounds` has two words for each array, and the first holds its item size on entry.
    """
    with b.loop(0, count) as at:
        array, slot = b.load(word(b, arrays, at), PTR), word(b, bounds, at * 2)
        low = Variable(b, I64, initial=abi.field(b, array, abi.DATA, I64))
        high = Variable(b, I64, initial=low.get() + b.load(slot, I64))
        with b.loop(0, b.resize(abi.field(b, array, abi.NDIM, I32), I64)) as axis:
            extent, stride = (b.load(word(b, abi.field(b, array, x), axis), I64) for x in (abi.SHAPE, abi.STRIDES))
            span = b.select(extent > 0, (extent - 1) * stride, 0)
            low.set(low.get() + b.intrinsic("smin", span, 0))
            high.set(high.get() + b.intrinsic("smax", span, 0))
        b.store(low.get(), slot)
        b.store(high.get(), word(b, slot, 1))
    found = Variable(b, "i1", initial=False)
    with b.loop(0, written) as first, b.loop(first + 1, count) as second:
        mine, theirs = ([b.load(word(b, bounds, at * 2 + end), I64) for end in (0, 1)] for at in (first, second))
        found.set(found.get() | ((mine[0] < theirs[1]) & (theirs[0] < mine[1])))
    return found.get()


# The pool. The calling thread takes chunks too, and waits only for workers that have joined in.


def _pool(b: Emitter, index: Any, thread: Any = None) -> Reg:
    base = b.address("sot.pool", ctypes.addressof(pool))
    return word(b, base, index if thread is None else b.lift(thread, I64) * _LINE + (_WORKERS + index))


def _pause(b: Emitter) -> None:
    b.do("call void @llvm.x86.sse2.pause()" if b.target.is_x86 else "call void @llvm.donothing()")


@routine("void", I64)
def take_chunks(b: Emitter, thread: Reg) -> None:
    """Run this thread's own share, so that it meets the same data each time, and then help with the others."""
    task, context, frame = (b.load(_pool(b, index), PTR) for index in (_TASK, _CONTEXT, _FRAME))
    chunks, shares = b.load(_pool(b, _CHUNKS), I64), b.load(_pool(b, _SHARES), I64)
    with b.loop(0, shares) as turn, b.forever() as done:
        share = b.binary("urem", thread + turn, shares)
        end = (share + 1) * chunks / shares
        b.leave_if(b.atomic_load(_pool(b, _NEXT, share)) >= end, done, rarely=False)
        chunk = b.atomic("add", _pool(b, _NEXT, share), 1)
        b.leave_if((chunk >= end) | b.atomic_load(word(b, frame, ABORT)).ne(0), done, rarely=False)
        b.call(task, "void", context, chunk, thread)


@routine("void", PTR)
def work(b: Emitter, argument: Reg) -> None:
    """A worker's life. The epoch is odd while a job is open."""
    thread = b.convert("ptrtoint", argument, I64)
    seen, spins = Variable(b, I64, initial=0), Variable(b, I64, initial=0)
    with b.forever():
        epoch = b.atomic_load(_pool(b, _EPOCH))

        def join() -> None:
            seen.set(epoch)
            b.atomic("add", _pool(b, _INSIDE), 1)
            with b.when(b.atomic_load(_pool(b, _EPOCH)).eq(epoch)), b.when(thread < b.load(_pool(b, _SHARES), I64)):
                spins.set(0)
                take_chunks(b, thread)
                stash_flags(b, b.load(_pool(b, _FRAME), PTR), -1)
            b.atomic("sub", _pool(b, _INSIDE), 1)

        def idle() -> None:
            _pause(b)
            spins.set(spins.get() + 1)
            with b.when(spins.get() > _SPINS):
                spins.set(0)
                b.atomic("xchg", _pool(b, _SLEEPING, thread), 1)
                abi.call(b, "PyThread_acquire_lock", I32, b.load(_pool(b, _LOCK, thread), PTR), b.const(1, I32))

        b.either((epoch & 1).ne(0) & epoch.ne(seen.get()), join, idle)


def _start_workers(b: Emitter, wanted: Reg) -> None:
    with b.loop(b.load(_pool(b, STARTED), I64) + 1, wanted) as thread:
        lock = abi.call(b, "PyThread_allocate_lock", PTR)
        with b.when(lock.ne(null(b))):
            abi.call(b, "PyThread_acquire_lock", I32, lock, b.const(1, I32))
            b.store(lock, _pool(b, _LOCK, thread))
            abi.call(b, "PyThread_start_new_thread", I64, b.own(work.name), b.convert("inttoptr", thread, PTR))
        b.store(thread, _pool(b, STARTED))


@routine("void", PTR, PTR, PTR, I64)
def parallel(b: Emitter, frame: Reg, task: Reg, context: Reg, chunks: Reg) -> None:
    """Call `task(context, chunk, thread)` for each chunk. If the pool is in use, this thread does them all."""
    shares = b.intrinsic("smin", b.load(_pool(b, WANTED), I64), chunks)
    shared = Variable(b, "i1", initial=False)
    with b.when(shares > 1):
        shared.set(b.compare_and_swap(_pool(b, BUSY), 0, 1))

    def together() -> None:
        _start_workers(b, shares)
        for index, value in ((_TASK, task), (_CONTEXT, context), (_FRAME, frame), (_CHUNKS, chunks), (_SHARES, shares)):
            b.store(value, _pool(b, index))
        with b.loop(0, shares) as share:
            b.store(share * chunks / shares, _pool(b, _NEXT, share))
        b.atomic("add", _pool(b, _EPOCH), 1)
        with b.loop(1, shares) as thread, b.when(b.atomic_load(_pool(b, _SLEEPING, thread)).ne(0)):
            b.atomic("xchg", _pool(b, _SLEEPING, thread), 0)
            abi.call(b, "PyThread_release_lock", "void", b.load(_pool(b, _LOCK, thread), PTR))
        take_chunks(b, 0)
        b.atomic("add", _pool(b, _EPOCH), 1)
        spins = Variable(b, I64, initial=0)
        with b.forever() as done:
            b.leave_if(b.atomic_load(_pool(b, _INSIDE)).eq(0), done, rarely=False)
            _pause(b)
            spins.set(spins.get() + 1)
            with b.when((spins.get() & 0x3FFFF).eq(0), rarely=True):
                poll(b, frame, 0)
            if sys.platform != "win32":
                with b.when((spins.get() & 0x3FF).eq(0), rarely=True):  # The worker may be waiting for this core.
                    abi.call(b, "sched_yield", I32)
        b.atomic("xchg", _pool(b, BUSY), 0)

    def alone() -> None:
        with b.loop(0, chunks) as chunk, b.when(b.load(word(b, frame, ABORT), I64).eq(0)):
            b.call(task, "void", context, chunk, b.const(0, I64))

    b.either(shared.get(), together, alone)


def forget_workers() -> None:
    """A forked child has none of its parent's threads."""
    wanted = pool[WANTED]
    ctypes.memset(pool, 0, ctypes.sizeof(pool))
    pool[WANTED] = wanted


@routine(PTR, PTR, PTR, PTR, I64, PTR, I64)
def hand_over(b: Emitter, frame: Reg, handler: Reg, arguments: Reg, count: Reg, saved: Reg, status: Reg) -> Reg:
    """Call `handler(status, address of the saved values, the kernel's arguments)`."""
    items = abi.call(b, "PyTuple_New", PTR, count)
    with b.when(items.ne(null(b))), b.loop(0, count) as at:
        item = b.load(word(b, arguments, at), PTR)
        abi.call(b, "Py_IncRef", "void", item)
        abi.call(b, "PyTuple_SetItem", I32, items, at, item)
    vector = b.alloca("[3 x ptr]")
    numbers = [abi.call(b, "PyLong_FromLongLong", PTR, x) for x in (status, b.convert("ptrtoint", saved, I64))]
    for at, item in enumerate([*numbers, items]):
        b.store(item, word(b, vector, at))
    return call_python(b, frame, handler, vector, 3, 0, null(b))
