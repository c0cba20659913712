"""The thread pool, as native routines.

The calling thread opens a job, takes chunks like any worker, and waits only for the workers that have joined in.
So a worker that is asleep, or has no core, costs nothing.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I1, I32, I64, PTR, Emitter, Reg, Variable
from sot.codegen.routines.support import ABORT, float_environment, null, poll, routine, stash_flags, word

_CAPACITY = 64  # In threads, the calling one included.
_SPINS = 4000  # About a tenth of a millisecond, after which an idle worker sleeps.
_SPINS_BETWEEN_POLLS, _SPINS_BETWEEN_YIELDS = 1 << 18, 1 << 10

# The words of the pool's state. Those that different threads write stand a line apart.
_LINE = 16
_WANTED, _STARTED, _BUSY = range(3)  # The thread limit, the workers that exist, and whether a kernel has the pool.
# The job, which is open at odd epochs.
_EPOCH, _TASK, _CONTEXT, _FRAME, _CHUNKS, _SHARES, _ENVIRONMENT = range(_LINE, _LINE + 7)
_INSIDE = 2 * _LINE  # How many workers have joined it.
_THREADS = 3 * _LINE  # From here, a line for each thread: its next chunk, whether it sleeps, and its lock.
_NEXT, _SLEEPING, _LOCK = range(3)
_state = (ctypes.c_int64 * (_THREADS + _CAPACITY * _LINE))()


def set_thread_limit(count: int) -> None:
    _state[_WANTED] = min(count, _CAPACITY)


def forget_workers() -> None:
    """A forked child has none of its parent's threads."""
    wanted = _state[_WANTED]
    ctypes.memset(_state, 0, ctypes.sizeof(_state))
    set_thread_limit(wanted)


def _field(b: Emitter, index: Any, thread: Any = None) -> Reg:
    base = b.address("sot.pool", ctypes.addressof(_state))
    return word(b, base, index if thread is None else b.lift(thread, I64) * _LINE + (_THREADS + index))


def thread_limit(b: Emitter) -> Reg:
    return b.load(_field(b, _WANTED), I64)


def _pause(b: Emitter) -> None:
    b.do("call void @llvm.x86.sse2.pause()" if b.target.is_x86 else "call void @llvm.donothing()")


@routine("void", I64)
def take_chunks(b: Emitter, thread: Reg) -> None:
    """Run this thread's own share, so that it meets the same data each time, and then help with the others."""
    task, context, frame = (b.load(_field(b, index), PTR) for index in (_TASK, _CONTEXT, _FRAME))
    chunks, shares = b.load(_field(b, _CHUNKS), I64), b.load(_field(b, _SHARES), I64)
    with b.loop(0, shares) as turn, b.forever() as done:
        share = b.binary("urem", thread + turn, shares)
        end = (share + 1) * chunks / shares
        b.leave_if(b.atomic_load(_field(b, _NEXT, share)) >= end, done, rarely=False)
        chunk = b.atomic("add", _field(b, _NEXT, share), 1)
        b.leave_if((chunk >= end) | b.atomic_load(word(b, frame, ABORT)).ne(0), done, rarely=False)
        b.call(task, "void", context, chunk, thread)


@routine("void", PTR)
def work(b: Emitter, argument: Reg) -> None:
    """A worker's life."""
    thread = b.convert("ptrtoint", argument, I64)
    seen, spins = Variable(b, I64, initial=0), Variable(b, I64, initial=0)
    with b.forever():
        epoch = b.atomic_load(_field(b, _EPOCH))

        def join() -> None:
            seen.set(epoch)
            b.atomic("add", _field(b, _INSIDE), 1)
            with b.when(b.atomic_load(_field(b, _EPOCH)).eq(epoch)), b.when(thread < b.load(_field(b, _SHARES), I64)):
                spins.set(0)
                # The caller's rounding mode and flags replace whatever this thread inherited.
                abi.call(b, "fesetenv", I32, b.load(_field(b, _ENVIRONMENT), PTR))
                take_chunks(b, thread)
                stash_flags(b, b.load(_field(b, _FRAME), PTR), -1)
            b.atomic("sub", _field(b, _INSIDE), 1)

        def idle() -> None:
            _pause(b)
            spins.set(spins.get() + 1)
            with b.when(spins.get() > _SPINS):
                spins.set(0)
                b.atomic("xchg", _field(b, _SLEEPING, thread), 1)
                abi.call(b, "PyThread_acquire_lock", I32, b.load(_field(b, _LOCK, thread), PTR), b.const(1, I32))

        b.either((epoch & 1).ne(0) & epoch.ne(seen.get()), join, idle)


def _start_workers(b: Emitter, wanted: Reg) -> None:
    with b.loop(b.load(_field(b, _STARTED), I64) + 1, wanted) as thread:
        lock = abi.call(b, "PyThread_allocate_lock", PTR)
        with b.when(lock.ne(null(b))):
            abi.call(b, "PyThread_acquire_lock", I32, lock, b.const(1, I32))
            b.store(lock, _field(b, _LOCK, thread))
            start = b.own(work.name), b.convert("inttoptr", thread, PTR)
            if sys.platform == "win32":
                abi.call(b, "PyThread_start_new_thread", I64, *start)
            else:  # That function would obey `threading.stack_size`, and read thread states without the GIL.
                abi.call(b, "pthread_create", I32, b.alloca(PTR), null(b), *start)
        b.store(thread, _field(b, _STARTED))


def _wake_workers(b: Emitter, shares: Reg) -> None:
    with b.loop(1, shares) as thread, b.when(b.atomic_load(_field(b, _SLEEPING, thread)).ne(0)):
        b.atomic("xchg", _field(b, _SLEEPING, thread), 0)
        abi.call(b, "PyThread_release_lock", "void", b.load(_field(b, _LOCK, thread), PTR))


def _wait_for_workers(b: Emitter, frame: Reg) -> None:
    spins = Variable(b, I64, initial=0)
    with b.forever() as done:
        b.leave_if(b.atomic_load(_field(b, _INSIDE)).eq(0), done, rarely=False)
        _pause(b)
        spins.set(spins.get() + 1)
        with b.when((spins.get() & (_SPINS_BETWEEN_POLLS - 1)).eq(0), rarely=True):
            poll(b, frame, 0)
        if sys.platform != "win32":  # The worker may be waiting for this core.
            with b.when((spins.get() & (_SPINS_BETWEEN_YIELDS - 1)).eq(0), rarely=True):
                abi.call(b, "sched_yield", I32)


@routine("void", PTR, PTR, PTR, I64)
def parallel(b: Emitter, frame: Reg, task: Reg, context: Reg, chunks: Reg) -> None:
    """Call `task(context, chunk, thread)` for each chunk. If the pool is in use, this thread does them all."""
    shares = b.intrinsic("smin", thread_limit(b), chunks)
    shared = Variable(b, I1, initial=False)
    with b.when(shares > 1):
        shared.set(b.compare_and_swap(_field(b, _BUSY), 0, 1))

    def together() -> None:
        _start_workers(b, shares)
        b.store(float_environment(b), _field(b, _ENVIRONMENT))
        for index, value in {_TASK: task, _CONTEXT: context, _FRAME: frame, _CHUNKS: chunks, _SHARES: shares}.items():
            b.store(value, _field(b, index))
        with b.loop(0, shares) as share:
            b.store(share * chunks / shares, _field(b, _NEXT, share))
        b.atomic("add", _field(b, _EPOCH), 1)
        _wake_workers(b, shares)
        take_chunks(b, 0)
        b.atomic("add", _field(b, _EPOCH), 1)
        _wait_for_workers(b, frame)
        b.atomic("xchg", _field(b, _BUSY), 0)

    def alone() -> None:
        with b.loop(0, chunks) as chunk, b.when(b.load(word(b, frame, ABORT), I64).eq(0)):
            b.call(task, "void", context, chunk, b.const(0, I64))

    b.either(shared.get(), together, alone)
