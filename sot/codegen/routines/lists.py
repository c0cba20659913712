"""Native routines that copy the numbers out of a Python list."""

from __future__ import annotations

import functools

from sot.codegen.machine import abi
from sot.codegen.machine.llvm import I32, I64, PTR, Emitter, Reg, Variable
from sot.codegen.routines.support import Routine, word


@functools.cache
def unpacking() -> Routine:
    """`unpack(items, cls, out, count)`, for a class whose value takes a word. The caller holds the GIL.

    Gives how many items came before the first that is of another class, or is too large.
    """

    def unpack(b: Emitter, items: Reg, cls: Reg, out: Reg, count: Reg) -> Reg:
        done, overflow = Variable(b, I64, initial=0), Variable(b, I32, initial=0)
        with b.when(abi.call(b, "PyList_Size", I64, items).eq(count)), b.forever() as finished:
            b.leave_if(done.get().eq(count), finished)
            item, place = abi.call(b, "PyList_GetItem", PTR, items, done.get()), word(b, out, done.get())
            b.leave_if(abi.field(b, item, abi.TYPE).ne(cls), finished)
            b.either(
                cls.eq(b.object(int)),
                lambda: b.store(abi.call(b, "PyLong_AsLongLongAndOverflow", I64, item, overflow.address), place),
                lambda: b.store(abi.field(b, item, abi.HEADER, I64), place),
            )
            b.leave_if(overflow.get().ne(0), finished)
            done.set(done.get() + 1)
        return done.get()

    return Routine(I64, [PTR, PTR, PTR, I64], unpack, "lists")
