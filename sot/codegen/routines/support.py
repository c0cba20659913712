"""The native routines that every kernel shares: the GIL, flags, memory and Python objects.

They are generated and compiled like any kernel, once. A kernel passes its frame, a few words on its stack.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I1, I8, I32, I64, PTR, Emitter, Reg, Variable

# The words of a frame.
THREAD_STATE = 0  # Null while the kernel holds the GIL.
FLAGS = 1  # The floating-point conditions to report.
RAW_FLAGS = 2  # Those that threads have raised, to which no errstate has been applied yet.
KEPT_FLAGS = 3  # Those that the current errstate does not ignore.
ABORT = 4  # Why every thread must stop, or 0.
LOCK, UNLOCK = 5, 6  # The lock of a random generator that the kernel holds, or null; and the method that releases it.
FRAME_WORDS = 7
INTERRUPTED, OUT_OF_MEMORY, START_OVER = 1, 2, 3

ROUTINES: dict[str, Routine] = {}
CORE = "core"


class Routine:
    """Calling this writes a call of the routine. The linker loads its library."""

    def __init__(self, returns: str, kinds: list[str], body: Callable[..., Any], library: str = CORE) -> None:
        self.returns, self.kinds, self.body, self.library = returns, kinds, body, library
        self.name = f"sot.{library}.{body.__name__}"
        ROUTINES[self.name] = self

    def __call__(self, b: Emitter, *arguments: Any, attributes: str = "") -> Any:
        if b.known.get("library") == self.library:
            return b.call(b.own(self.name), self.returns, *(b.lift(x, I64) for x in arguments))
        return b.extern(self.name, 0, self.returns, *arguments, attributes=attributes)


def routine(returns: str, *kinds: str) -> Callable[[Callable[..., Any]], Routine]:
    return lambda body: Routine(returns, list(kinds), body)


def define_routines(b: Emitter, library: str = CORE) -> list[str]:
    """Gives their names."""
    b.known["library"] = library
    own = [each for each in ROUTINES.values() if each.library == library]
    for each in own:
        with b.function(each.name, each.returns, each.kinds) as parameters:
            b.ret(each.body(b, *parameters))
    return [each.name for each in own]


def word(b: Emitter, base: Reg, index: Any) -> Reg:
    return b.offset(base, index, I64)


def null(b: Emitter) -> Reg:
    return b.const(0, PTR)


def new_reference(b: Emitter, item: Reg) -> Reg:
    abi.call(b, "Py_IncRef", "void", item)
    return item


def float_environment(b: Emitter) -> Reg:
    """A copy, on the stack, of this thread's flags and rounding mode."""
    environment = b.alloca("[8 x i64]")
    abi.call(b, "fegetenv", I32, environment)
    return environment


@routine("void", PTR)
def hold_gil_only(b: Emitter, frame: Reg) -> None:
    """For work on Python objects that can run none of the user's code."""
    state = b.load(word(b, frame, THREAD_STATE), PTR)
    with b.when(state.ne(null(b))):
        abi.call(b, "PyEval_RestoreThread", "void", state)
        b.store(null(b), word(b, frame, THREAD_STATE))


@routine("void", PTR)
def hold_gil(b: Emitter, frame: Reg) -> None:
    """Get ready to run Python, which may draw from a generator, or wait for a thread that does."""
    hold_gil_only(b, frame)
    with b.when(b.load(word(b, frame, LOCK), PTR).ne(null(b)), rarely=True):
        _call_on_lock(b, frame, b.load(word(b, frame, UNLOCK), PTR))
        b.store(null(b), word(b, frame, LOCK))


def _call_on_lock(b: Emitter, frame: Reg, method: Reg) -> Reg:
    result = abi.call(b, "PyObject_Vectorcall", PTR, method, word(b, frame, LOCK), 1, null(b))
    abi.call(b, "Py_DecRef", "void", result)
    return result.ne(null(b))


@routine("void", PTR)
def release_gil(b: Emitter, frame: Reg) -> None:
    with b.when(b.load(word(b, frame, THREAD_STATE), PTR).eq(null(b))):
        b.store(abi.call(b, "PyEval_SaveThread", PTR), word(b, frame, THREAD_STATE))


@routine(I1, PTR, PTR, PTR, PTR)
def take_lock(b: Emitter, frame: Reg, lock: Reg, acquire: Reg, release: Reg) -> Reg:
    """Wait for a generator's lock, holding no other. Gives false if a signal handler has raised meanwhile."""
    state, earlier = (b.load(word(b, frame, at), PTR) for at in (THREAD_STATE, LOCK))
    hold_gil(b, frame)
    b.store(lock, word(b, frame, LOCK))
    b.store(release, word(b, frame, UNLOCK))
    is_taken = _call_on_lock(b, frame, acquire)
    b.store(b.select(is_taken, lock, null(b)), word(b, frame, LOCK))
    # A kernel that alternates between generators keeps the GIL, rather than queue for it at each draw.
    with b.when(state.ne(null(b)) & earlier.eq(null(b))):
        release_gil(b, frame)
    return is_taken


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
        environment = float_environment(b)  # Keeps the flags of signal handlers apart from the kernel's.
        hold_gil(b, frame)
        with b.when(abi.call(b, "PyErr_CheckSignals", I32).ne(0)):
            b.atomic("xchg", word(b, frame, ABORT), INTERRUPTED)
        release_gil(b, frame)
        abi.call(b, "fesetenv", I32, environment)
    return b.atomic_load(word(b, frame, ABORT))


@routine("void", PTR, I64)
def release_objects(b: Emitter, slots: Reg, count: Reg) -> None:
    with b.loop(0, count) as at:
        abi.call(b, "Py_DecRef", "void", b.load(word(b, slots, at), PTR))
        b.store(null(b), word(b, slots, at))


@routine(I1, PTR, PTR)
def is_dtype(b: Emitter, actual: Reg, expected: Reg) -> Reg:
    """Unpickling and deep copies make dtypes that are equal to the usual ones without being them."""
    same = Variable(b, I1, initial=actual.eq(expected))
    with b.when(~same.get()):
        scalar_types = [abi.field(b, dtype, abi.HEADER) for dtype in (actual, expected)]
        same.set(scalar_types[0].eq(scalar_types[1]) & abi.field(b, actual, abi.BYTE_ORDER, I8).ne(ord(">")))
    return same.get()


@routine(PTR, PTR, PTR, PTR, I64, I64, PTR)
def call_python(b: Emitter, frame: Reg, function: Reg, arguments: Reg, count: Reg, named: Reg, names: Reg) -> Reg:
    """As `call_quiet`, but keeps the callee's flags apart."""
    stash_flags(b, frame, -1)
    result = call_quiet(b, function, arguments, count, named, names)
    stash_flags(b, frame, 0)
    return result


@routine(PTR, PTR, PTR, I64, I64, PTR)
def call_quiet(b: Emitter, function: Reg, arguments: Reg, count: Reg, named: Reg, names: Reg) -> Reg:
    """Takes over the references in `arguments`, any of which may be null."""
    complete, result = Variable(b, I1, initial=True), Variable(b, PTR, initial=0)
    with b.loop(0, count) as at:
        complete.set(complete.get() & b.load(word(b, arguments, at), I64).ne(0))
    with b.when(complete.get()):
        result.set(abi.call(b, "PyObject_Vectorcall", PTR, function, arguments, count - named, names))
    release_objects(b, arguments, count)
    return result.get()


@routine(I1, PTR, PTR, PTR, I64)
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
        result.set(new_reference(b, b.object(None)))
    abi.call(b, "Py_DecRef", "void", item)
    return result.get()


def _new_array(b: Emitter, dtype: Reg, ndim: Reg, layout: Reg, data: Reg, flags: Any) -> Reg:
    abi.call(b, "Py_IncRef", "void", dtype)
    arguments = b.object(np.ndarray), dtype, b.resize(ndim, I32), layout, word(b, layout, ndim), data
    return abi.call(b, "PyArray_NewFromDescr", PTR, *arguments, b.lift(flags, I32), null(b))


@routine(PTR, PTR, PTR, PTR, I64, PTR)
def allocate(b: Emitter, frame: Reg, slot: Reg, dtype: Reg, ndim: Reg, layout: Reg) -> Reg:
    """An ndarray whose shape and strides are in `layout`: the slot's own, if it fits and nothing else holds it."""
    old, fits = b.load(slot, PTR), Variable(b, I1, initial=False)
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
        abi.call(b, "PyArray_SetBaseObject", I32, view, new_reference(b, owner))
    return view


@routine(I1, PTR, PTR, I64, I64)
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
    found = Variable(b, I1, initial=False)
    with b.loop(0, written) as first, b.loop(first + 1, count) as second:
        mine, theirs = ([b.load(word(b, bounds, at * 2 + end), I64) for end in (0, 1)] for at in (first, second))
        found.set(found.get() | ((mine[0] < theirs[1]) & (theirs[0] < mine[1])))
    return found.get()


@routine(PTR, PTR, PTR, PTR, I64, PTR, I64)
def hand_over(b: Emitter, frame: Reg, handler: Reg, arguments: Reg, count: Reg, saved: Reg, status: Reg) -> Reg:
    """Call `handler(status, address of the saved values, the kernel's arguments)`."""
    items = abi.call(b, "PyTuple_New", PTR, count)
    with b.when(items.ne(null(b))), b.loop(0, count) as at:
        abi.call(b, "PyTuple_SetItem", I32, items, at, new_reference(b, b.load(word(b, arguments, at), PTR)))
    vector = b.alloca("[3 x ptr]")
    numbers = [abi.call(b, "PyLong_FromLongLong", PTR, x) for x in (status, b.convert("ptrtoint", saved, I64))]
    for place, item in enumerate([*numbers, items]):
        b.store(item, word(b, vector, place))
    return call_python(b, frame, handler, vector, 3, 0, null(b))
