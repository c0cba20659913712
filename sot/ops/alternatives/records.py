"""Selecting from arrays that kernels do not hold. A subscript copies a record field by field, and `take` whole."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from sot.graph.ir import Unsupported
from sot.ops.alternatives.registry import alternative, check_array, decline_unless


@alternative(operator.getitem)
def select(a: Any, key: Any, /) -> np.ndarray:
    check_array(key, "bi")
    decline_unless(a.ndim == key.ndim == 1 and a.flags.c_contiguous and a.flags.aligned)  # Else `take` copies it all.
    if key.dtype == bool:
        decline_unless(key.shape == a.shape)
        return a.compress(key)
    try:
        return a.take(key)
    except IndexError:
        raise Unsupported("NumPy words the error") from None
