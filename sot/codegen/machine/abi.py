"""All that generated code assumes of CPython's and NumPy's binary interfaces, checked once on import."""

from __future__ import annotations

import ctypes
import functools
import importlib
import sys
import sysconfig
from typing import Any, NamedTuple

import numpy as np

from sot.codegen.machine.llvm import I32, PTR, Emitter, Reg

HEADER = object.__basicsize__  # A number's value, and an array's fields, come right after this.
TYPE = HEADER - 8
DATA, NDIM, SHAPE, STRIDES, BASE, DESCR, FLAGS = range(HEADER, HEADER + 56, 8)
LENGTH = HEADER  # Of a list, a tuple or a string.
LIST_ITEMS, TUPLE_ITEMS = HEADER + 8, tuple.__basicsize__  # A pointer to the items, and the items themselves.
BYTE_ORDER = HEADER + 10  # In a dtype, whose first field is its scalar type.
ALIGNED, WRITEABLE, WARNS_ON_WRITE = 0x100, 0x400, 1 << 31
DIVIDE, OVERFLOW, UNDERFLOW, INVALID = 1, 2, 4, 8  # The bits of `PyUFunc_getfperr`.
_NUMPY_SLOTS = {
    "PyArray_Scalar": 60,
    "PyArray_NewFromDescr": 94,
    "PyArray_SetBaseObject": 282,
    "_PyDataType_GetArrFuncs": 365,
}
_UFUNC_SLOTS = {"PyUFunc_getfperr": 28}
_SORT_SLOTS = {(False, False): 33, (False, True): 35, (True, False): 36, (True, True): 38}  # In `PyArray_ArrFuncs`.
_CALL_INFO = b"numpy_1.24_ufunc_call_info"
_METH_FASTCALL = 0x80

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def word_at(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _check_layouts() -> None:
    """Nothing is read through a pointer before the fields around it have proved right."""
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise ImportError("sot has no native code for a Python without the GIL")
    array, swapped = np.zeros((3, 5))[::2], np.dtype(">f8")
    fields = [word_at(id(array) + offset) for offset in (TYPE, DATA, BASE, DESCR)]
    numbers = [1.5, np.float64(1.5), 1.5 + 0j, np.complex128(1.5)]
    pair, text = (array, swapped), "three"
    sound = (
        ctypes.sizeof(ctypes.c_void_p) == 8
        and sys.byteorder == "little"
        and fields == [id(np.ndarray), array.ctypes.data, id(array.base), id(array.dtype)]
        and [word_at(word_at(id(array) + offset) + 8) for offset in (SHAPE, STRIDES)] == [5, 8]
        and word_at(id(swapped) + HEADER) == id(np.float64)
        and ctypes.string_at(id(swapped) + BYTE_ORDER, 1) == b">"
        and ctypes.c_int.from_address(id(array) + NDIM).value == 2
        and ctypes.c_int.from_address(id(array) + FLAGS).value & 0xFFF == array.flags.num & 0xFFF
        and [word_at(id(sized) + LENGTH) for sized in (numbers, pair, text)] == [4, 2, 5]
        and word_at(id(pair) + TUPLE_ITEMS + 8) == id(swapped)
        and word_at(word_at(id(numbers) + LIST_ITEMS) + 8) == id(numbers[1])
        and all(ctypes.c_double.from_address(id(number) + HEADER).value == 1.5 for number in numbers)
    )
    if not sound:
        raise ImportError("this build of Python or NumPy lays out its objects in a way that sot does not know")


_check_layouts()


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@functools.cache
def address_of(name: str) -> int:
    """A function of NumPy, of CPython or of the C library."""
    module = importlib.import_module("numpy._core._multiarray_umath")
    for slots, capsule in ((_NUMPY_SLOTS, module._ARRAY_API), (_UFUNC_SLOTS, module._UFUNC_API)):
        if name in slots:
            return word_at(capsule_pointer(capsule, None) + 8 * slots[name])
    library = ctypes.pythonapi if name.startswith("Py") else _c_library()
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def call(b: Emitter, name: str, returns: str, *arguments: Any) -> Any:
    # The prefix keeps LLVM from reasoning about functions that it knows by name.
    return b.extern(f"c.{name}", address_of(name), returns, *arguments)


def field(b: Emitter, base: Reg, offset: int, kind: str = PTR) -> Reg:
    return b.load(b.offset(base, offset), kind)


def is_unshared(b: Emitter, owner: Reg) -> Reg:
    """Whether an object has one reference. The count's low half comes first in every supported version."""
    return b.load(owner, I32).eq(1)


class _CallInfo(ctypes.Structure):
    _fields_ = (
        ("function", ctypes.c_size_t),
        ("context", ctypes.c_size_t),
        ("auxiliary", ctypes.c_size_t),
        ("needs_python", ctypes.c_bool),
    )


class InnerLoop(NamedTuple):
    """NumPy's own strided loop for a ufunc, which can be called without the GIL."""

    function: int
    context: int
    auxiliary: int
    capsule: Any  # Owns the other three.


@functools.cache
def inner_loop(ufunc: Any, dtypes: tuple[np.dtype, ...]) -> InnerLoop | None:
    """None if there is no such loop, or if NumPy has changed this interface, which it marks as unstable."""
    try:
        resolved, capsule = ufunc._resolve_dtypes_and_context(dtypes)
        ufunc._get_strided_loop(capsule)
        info = _CallInfo.from_address(capsule_pointer(capsule, _CALL_INFO))
    except (AttributeError, TypeError, ValueError):
        return None
    if resolved != dtypes or info.needs_python:
        return None
    return InnerLoop(info.function, info.context, info.auxiliary, capsule)


@functools.cache
def sorting_function(dtype: np.dtype, gives_places: bool, is_stable: bool) -> int | None:
    """The address of `int f(values, [places,] count, array)`, if `np.sort` or `np.argsort` orders ties as it does."""
    table = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object)(address_of("_PyDataType_GetArrFuncs"))(dtype)
    if not (address := word_at(table + 8 * _SORT_SLOTS[gives_places, is_stable])):
        return None
    function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * (3 + gives_places))(address)
    for count in (7, 40, 600):
        values, places = np.copysign(np.arange(count) ** 2 % 5, np.arange(count) % 3 - 1), np.arange(count)
        values = np.where(places == 30 * (count == 40) - 1, np.nan, values) if dtype.kind == "f" else abs(values)
        values = values.astype(dtype)
        wanted = (np.argsort if gives_places else np.sort)(values, stable=is_stable)
        function(values.ctypes.data, *[places.ctypes.data][:gives_places], count, 0)
        if (places if gives_places else values).tobytes() != wanted.tobytes():
            return None
    return address


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_definitions: list[_MethodDefinition] = []


def builtin_function(address: int, owner: Any) -> Any:
    """A builtin that calls `PyObject *f(self, args, nargs)` at `address`, and keeps `owner` alive."""
    # CPython reads the definition while it frees the function, when `owner` may be gone. It takes 32 bytes.
    _definitions.append(_MethodDefinition(b"kernel", address, _METH_FASTCALL, None))
    return _new_function(ctypes.addressof(_definitions[-1]), owner, None)
