"""Looking up many keys in a sorted table."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.graph import sizes
from sot.ops.rules.arguments import array, flag, need
from sot.ops.searches import Interpolate, SearchSorted
from sot.ops.symbolic import Stage, is_array, rule

_MOST_ENTRIES_PER_KEY = 32  # A kernel reads the whole table, to see that it is sorted.


def _operands(g: Stage, keys: Any, *tables: Any) -> list[Any]:
    need(is_array(keys) and keys.ndim)
    operands = [keys, *(array(g, table) for table in tables)]
    need(all(x.dtype.kind in "iuf" and x.dtype.isnative and x.dtype != np.float16 for x in operands))
    need(all(table.ndim == 1 for table in operands[1:]))
    need(sizes.estimate_of(operands[1].type.size) <= _MOST_ENTRIES_PER_KEY * sizes.estimate_of(keys.type.size))
    return operands


def _search(g: Stage, function: Any, keys: Any, table: Any, side: str) -> Any:
    keys, table = _operands(g, keys, table)
    need(side in ("left", "right"))
    return g.emit(SearchSorted(function, side, np.promote_types(keys.dtype, table.dtype)), keys, table)


@rule(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(g: Stage, a: Any, v: Any, side: str = "left") -> Any:
    return _search(g, np.searchsorted, v, a, side)


@rule(np.digitize)
def digitize(g: Stage, x: Any, bins: Any, right: Any = False) -> Any:
    return _search(g, np.digitize, x, bins, "left" if flag(g, right) else "right")


@rule(np.interp)
def interp(g: Stage, x: Any, xp: Any, fp: Any) -> Any:
    return g.emit(Interpolate(), *_operands(g, x, xp, fp))
