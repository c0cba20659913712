"""Makes an array from a long list of numbers of one class, where NumPy would look into each item twice."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.codegen.routines import lists
from sot.graph.ir import Node
from sot.graph.types import Object
from sot.ops.calls import Call
from sot.runtime.kernels import routine_library
from sot.runtime.threads import compile_lock

LEAST_ITEMS = 256
_CLASSES = {id(cls): kin for kin in ((float, np.float64), (int, np.int64)) for cls in kin}  # A hash may run code.


@functools.cache
def _unpack() -> Callable[..., int]:
    routine = lists.unpacking()
    signature = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.py_object, ctypes.c_void_p, ctypes.c_int64)
    with compile_lock:
        return signature(routine_library(routine.library).addresses[routine.name])


def array_of_list(items: Any, /, dtype: Any = None) -> tuple[np.ndarray] | None:
    if type(items) is not list or len(items) < LEAST_ITEMS:
        return None
    cls = type(items[0])
    kin = _CLASSES.get(id(cls))
    if kin is None or not any(dtype is allowed for allowed in (None, *kin)):
        return None
    out = np.empty(len(items), cls)
    return (out,) if _unpack()(items, cls, out.ctypes.data, len(out)) == len(out) else None


def attempt_for(node: Node) -> Callable[..., Any] | None:
    if not isinstance(node.op, Call) or not (node.op.function is np.array or node.op.function is np.asarray):
        return None
    return array_of_list if node.operands and isinstance(node.operands[0].type, Object) else None
