"""Side exits: a kernel saves the values that are live at a point, and Python finishes its work from there."""

from __future__ import annotations

import ctypes
import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sot.codegen.machine.llvm import I64, PTR, Reg, Variable
from sot.codegen.values import memory
from sot.codegen.values.context import Context, Lanes
from sot.codegen.values.memory import Block
from sot.codegen.values.numbers import VALUELESS, Number, storage, storages
from sot.graph import sizes
from sot.graph.ir import Constant, Node, Value
from sot.graph.types import SCALAR_CLASSES, UNBOUND, Array, NoneType, Scalar
from sot.ops.accesses import is_view

# How a kernel ends: with its result; before it starts, as an input is not of its type or inputs overlap; as if it had
# not started, since iterations that ran out of order have failed; or at a point.
FINISHED, MISFIT, OVERLAP, RESTART, FIRST_POINT = range(5)
_WORD = 8
_MOST_OWN_SCALARS = 16  # That an exit saves by itself.
_LARGEST_BY_VALUE = 512  # In bytes. An array whose address is not saved can stay in registers.
# The first word of a saved array. The middle two are also whether it is its own owner.
_BY_VALUE, _VIEW, _OWNER, _SCRATCH = range(-1, 3)


def _padded(size: int) -> int:
    return size + -size % _WORD


def sources_of(values: Iterable[Value]) -> list[Value]:
    """What must be saved for `values` to be had. Python makes views again, from what they look at."""
    found: dict[Value, None] = {}
    for value in values:
        if value.node and is_view(value.node):
            found.update(dict.fromkeys(sources_of(value.node.operands)))
        elif not isinstance(value, Constant):
            found[value] = None
    return list(found)


@dataclasses.dataclass
class Point:
    """Just before `node`. The kernel writes out each of `saved`, at its offset in the area."""

    node: Node
    saved: list[Value]
    offsets: list[int]

    def restore(self, address: int) -> Iterator[Any]:
        return (_Reader(address + offset).value(value) for value, offset in zip(self.saved, self.offsets, strict=True))


class _Ending(NamedTuple):
    """Code that saves scalars for several exits. Without it, code would grow as the exits times the live values."""

    label: str
    line: int  # Where it starts among the blocks that are out of line.
    scalars: dict[Value, tuple[Number, int]]  # With those of the ending that it leads to, each with its offset.


class Exits:
    """Every exit sets `status` and jumps to `end`. All share one `area`, on the stack, for what they save."""

    def __init__(self, b: Context) -> None:
        self.b = b
        self.points: list[Point] = []
        self.status = Variable(b, I64, initial=FINISHED)
        self.end = b.label()
        self.area = Reg(b, "%saved", PTR, 1, b.current)
        self._size = self._used = 0
        self._floor = 0  # What endings save lies below the area's address.
        self._no_ending = self._ending = _Ending(self.end, 0, {})

    def reserve_area(self) -> None:
        """Write this last, when the size is known."""
        self.b.at_entry(f"%saved.floor = alloca [{max(self._size - self._floor, 1)} x i8], align 16")
        self.b.at_entry(f"%saved = getelementptr i8, ptr %saved.floor, i64 {-self._floor}")

    def simple(self, status: int) -> str:
        """The label of a new exit that saves nothing."""
        b, label = self.b, self.b.label()
        with b.aside(label):
            self.status.set(status)
            b.jump(self.end)
        return label

    def at(self, node: Node, values: list[Value], known: dict[Any, Any]) -> str:
        """The label of a new exit, which saves `values` as they are in `known`."""
        b, label = self.b, self.b.label()
        with b.changed(known=dict(known), lanes=Lanes()):
            ending, offsets = self._ending_for([x for x in values if isinstance(known[x], Number)]), []
            with b.aside(label):
                self._used = 0
                for value in values:
                    offsets.append(ending.scalars[value][1] if value in ending.scalars else self._used)
                    if value not in ending.scalars:
                        self._save(value, known[value])
                self.status.set(FIRST_POINT + len(self.points))
                b.jump(ending.label)
        self.points.append(Point(node, values, offsets))
        return label

    def _ending_for(self, scalars: list[Value]) -> _Ending:
        """The latest ending if it suits, or a new one if that leaves too many of `scalars` unsaved."""
        b, ending = self.b, self._ending
        if len(scalars) <= _MOST_OWN_SCALARS:
            return self._no_ending
        is_written = b.current.tail[ending.line : ending.line + 1] == [f"{ending.label}:"]  # It may be taken back.
        is_in_reach = all(b.known.get(value) is held for value, (held, _) in ending.scalars.items())
        if not (is_written and is_in_reach) or len(ending.scalars) > 2 * len(scalars):
            ending = self._no_ending
        missing = [value for value in scalars if value not in ending.scalars]
        if len(missing) <= _MOST_OWN_SCALARS:
            return ending
        self._ending = _Ending(b.label(), len(b.current.tail), dict(ending.scalars))
        with b.aside(self._ending.label):
            for value in missing:
                self._used = self._floor = self._floor - _scalar_size(value.classes)
                self._ending.scalars[value] = b.known[value], self._used
                self._save(value, b.known[value])
            b.jump(ending.label)
        return self._ending

    def _place(self, size: int) -> Reg:
        place = self.b.offset(self.area, self._used)
        self._used += _padded(size)
        self._size = max(self._size, self._used)
        return place

    def _save(self, value: Value, held: Any) -> None:
        if isinstance(held, Number):
            self._save_scalar(value.classes, held)
        elif isinstance(held, Block):
            self._save_array(value.array, held)
        else:
            self.b.store(held, self._place(_WORD))

    def _save_scalar(self, classes: tuple[type, ...], number: Number) -> None:
        b = self.b
        if len(classes) > 1:
            b.store(number.tag, self._place(1))
        for dtype in storages(classes):
            memory.store_packed(b, number.payload(b, dtype), dtype, self._place(dtype.itemsize), 1)

    def _save_array(self, array: Array, block: Block) -> None:
        b = self.b
        if (size := _copied_size(array)) is not None and not block.owner:
            b.store(b.const(_BY_VALUE, I64), self._place(_WORD))
            arguments = [b.typed(self._place(size)), b.typed(block.data), f"i64 {size}", "i1 false"]
            b.raw_intrinsic("memcpy.p0.p0.i64", "void", 1, arguments)
            return
        state = b.resize(block.is_owner, I64) if block.is_owner else b.const(_SCRATCH, I64)
        dims = [*array.shape, *(stride * block.unit.itemsize for stride in block.strides)]
        for word in (state, block.owner or block.data, block.data, *map(b.size, dims)):
            b.store(word, self._place(_WORD))


def _scalar_size(classes: tuple[type, ...]) -> int:
    return _WORD * (len(classes) > 1) + sum(_padded(dtype.itemsize) for dtype in storages(classes))


def _copied_size(array: Array) -> int | None:
    size = array.size * array.dtype.itemsize
    return size if isinstance(size, int) and size <= _LARGEST_BY_VALUE else None


class _Memory:
    """Lets NumPy look at raw memory, and keeps its owner alive."""

    def __init__(self, address: int, array: Array, shape: list[int], strides: list[int], owner: Any = None) -> None:
        self.owner = owner
        data = address, owner is not None and not owner.flags.writeable
        self.__array_interface__ = {
            "version": 3,
            "data": data,
            "typestr": array.dtype.str,
            "shape": tuple(shape),
            "strides": tuple(strides),
        }


class _Reader:
    """Reads back what `Exits` saves."""

    def __init__(self, address: int) -> None:
        self._address = address

    def _take(self, size: int) -> bytes:
        data = ctypes.string_at(self._address, size)
        self._address += _padded(size)
        return data

    def _word(self) -> int:
        return int.from_bytes(self._take(_WORD), "little", signed=True)

    def value(self, value: Value) -> Any:
        if isinstance(value.type, Scalar):
            return self._scalar(value.type.classes)
        return self._array(value.type) if isinstance(value.type, Array) else _object_at(self._word())

    def _scalar(self, classes: tuple[type, ...]) -> Any:
        cls = SCALAR_CLASSES[self._take(1)[0]] if len(classes) > 1 else next(iter(classes), NoneType)
        payloads = {dtype: self._take(dtype.itemsize) for dtype in storages(classes)}
        if cls in VALUELESS or cls not in classes:
            return None if cls is NoneType else UNBOUND
        return cls(np.frombuffer(payloads[storage(cls)], np.dtype(cls))[0])

    def _array(self, array: Array) -> Any:
        state = self._word()
        if state == _BY_VALUE:
            flat = np.frombuffer(self._take(_copied_size(array) or 0), array.dtype)
            in_memory_order = flat.reshape([sizes.estimate_of(array.shape[axis]) for axis in array.order])
            return in_memory_order.transpose(np.argsort(array.order).tolist()).copy("K")
        owner, data = self._word(), self._word()
        shape, strides = ([self._word() for _ in array.shape] for _ in range(2))
        if not owner:  # It is undefined.
            return np.empty((0,) * array.ndim, array.dtype)
        if state == _SCRATCH:  # The kernel is about to free it.
            return np.array(_Memory(data, array, shape, strides), order="K")
        if state == _OWNER:
            return _object_at(owner)
        base = _object_at(owner)
        if base.flags.forc and all(shape):  # Only then will NumPy take it as a buffer, and so as the view's base.
            return np.ndarray(shape, array.dtype, base, data - base.ctypes.data, strides)
        return np.asarray(_Memory(data, array, shape, strides, base))


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value if address else None
