"""Looking up many keys in a sorted table."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from sot.graph import sizes
from sot.graph.types import shape_of
from sot.ops import inference
from sot.ops.elementwise import Map
from sot.ops.reductions import Scan
from sot.ops.rules.arguments import array, class_of, flag, is_small, need, operand
from sot.ops.searches import ENTRIES_PER_KEY, SHORT_TABLE, Interpolate, SearchSorted
from sot.ops.symbolic import Stage, is_array, rule

_FEW_MEMBERS = 9  # NumPy too compares with each of so few.
_FEW_PAIRS = 1 << 15


def _operands(g: Stage, keys: Any, *tables: Any) -> list[Any]:
    operands = [operand(g, keys), *(array(g, table) for table in tables)]
    dtypes = [inference.dtype_of(g.value(x).type) for x in operands]
    need(all(dtype.kind in "iuf" and inference.is_numeric(dtype) and dtype != np.float16 for dtype in dtypes))
    need(all(table.ndim == 1 for table in operands[1:]))
    count = sizes.estimate_of(sizes.product(shape_of(g.value(operands[0]).type)))
    need(_is_new(g, operands[1]) or sizes.estimate_of(operands[1].type.size) <= ENTRIES_PER_KEY * count + SHORT_TABLE)
    return operands


def _is_new(g: Stage, table: Any) -> bool:
    """Whether a table has been computed in the same region, and so as often as it is searched."""
    return isinstance(table.value.op, Scan | Map) and table.value.node in g.builder.block.nodes


def _search(g: Stage, function: Any, keys: Any, table: Any, side: str) -> Any:
    keys, table = _operands(g, keys, table)
    need(side in ("left", "right"))
    dtype = np.promote_types(inference.dtype_of(g.value(keys).type), table.dtype)
    return g.emit(SearchSorted(function, side, dtype, is_new=_is_new(g, table)), keys, table)


@rule(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(g: Stage, a: Any, v: Any, side: str = "left") -> Any:
    return _search(g, np.searchsorted, v, a, side)


@rule(np.digitize)
def digitize(g: Stage, x: Any, bins: Any, right: Any = False) -> Any:
    side, bins = "left" if flag(g, right) else "right", _operands(g, x, bins)[1]
    if not g.proves(bins.size - 2):
        return _search(g, np.digitize, x, bins, side)
    is_falling = (bins[:-1] >= bins[1:]).all() & (g.call(np.float64, bins[0]) > g.call(np.float64, bins[-1]))
    found = _search(g, np.digitize, x, np.where(is_falling, bins[::-1], bins), side)
    found = np.where(is_falling, bins.size - found, found)
    return found if found.ndim else found[()]


@rule(np.isin)
def isin(g: Stage, element: Any, test_elements: Any, *, invert: Any = False) -> Any:
    need(is_array(element) and element.ndim and element.dtype.kind in "iuf" and element.type.is_c_contiguous)
    members = array(g, test_elements)
    need(members.ndim == 1 and members.dtype.kind in "iuf")
    if isinstance(members.size, int) and 0 < members.size <= _FEW_MEMBERS:
        found = functools.reduce(operator.or_, [element == members[at] for at in range(members.size)])
    else:
        need(members.dtype == element.dtype and is_small(g, element.size * members.size, _FEW_PAIRS))
        found = (element[..., None] == members).any(axis=-1)
    return ~found if flag(g, invert) else found


@rule(np.interp)
def interp(g: Stage, x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = _operands(g, x, xp, fp)
    y = g.emit(Interpolate(is_new=_is_new(g, xp)), x, xp, fp)
    for value, is_outside, end in ((left, np.less, 0), (right, np.greater, -1)):
        if value is not None:
            need(is_array(y) and class_of(g, value) in (int, float, np.float64) and x.type.is_c_contiguous)
            y = np.where(is_outside(x, g.call(np.float64, xp[end])), value, y)
    return y
