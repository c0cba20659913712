"""`np.pad`, as writes into a new array."""

from __future__ import annotations

from typing import Any

import numpy as np

from sot.ops import inference
from sot.ops.elementwise import Fill
from sot.ops.rules.arguments import WHOLE, along, integers, is_sequence, natural, need, numbers
from sot.ops.rules.conversions import plain_order
from sot.ops.symbolic import Stage, is_scalar, rule


@rule(np.pad)
def pad(g: Stage, array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    a = numbers(g, array)
    need(a.ndim and mode in ("constant", "edge", "wrap", "reflect", "symmetric"))
    need(options.keys() <= ({"constant_values"} if mode == "constant" else set()))
    value = options.get("constant_values", 0)
    need(is_scalar(value))
    value = g.call(np.array, value)[()] if options else value  # NumPy casts from the value's own dtype.
    widths = _widths(g, pad_width, a.ndim)
    shape = [before + n + after for n, (before, after) in zip(a.shape, widths, strict=True)]
    result = g.emit(Fill(a.dtype, plain_order(g, a)), None, *shape)
    inner = [slice(before, before + n) for n, (before, _) in zip(a.shape, widths, strict=True)]
    result[tuple(inner)] = a
    for axis, (n, (before, after)) in enumerate(zip(a.shape, widths, strict=True)):
        slab = result[(*[WHOLE] * (axis + 1), *inner[axis + 1 :])]
        for width, border, is_after in ((before, slice(None, before), False), (after, slice(before + n, None), True)):
            if mode == "constant" and (options or g.size(width) != 0):
                slab[along(axis, border)] = value
            elif g.size(width) != 0:
                slab[along(axis, border)] = _border(g, slab[along(axis, inner[axis])], axis, mode, width, is_after)
    return result


def _is_signed(g: Stage, width: Any) -> bool:
    """NumPy refuses widths that are all unsigned."""
    return all(np.dtype(key).kind == "i" for key in inference.promotion_keys(g.value(width).type))


def _widths(g: Stage, widths: Any, ndim: int) -> list[list[Any]]:
    """The widths before and after each axis."""
    rows = widths if is_sequence(widths) and widths and all(map(is_sequence, widths)) else [widths]
    pairs = [integers(g, row) for row in rows]
    given = [width for row in rows for width in (row if is_sequence(row) else [row])]
    need(all(_is_signed(g, width) for width in given))
    need(len(pairs) in (1, ndim) and len({len(pair) for pair in pairs}) == 1 and len(pairs[0]) in (1, 2))
    pairs = [[natural(g, width, np.pad, (0,), -1) for width in pair] for pair in pairs]
    return [(pair * 2)[:2] for pair in (pairs * ndim)[:ndim]]


def _border(g: Stage, a: Any, axis: int, mode: str, width: Any, is_after: bool) -> Any:
    """What goes before or after an axis."""
    n, skip = a.shape[axis], int(mode == "reflect")
    need(g.proves(n - 1) and (mode == "edge" or g.proves(n - skip - width)))
    if mode == "edge":
        return a[along(axis, slice(n - 1, n) if is_after else slice(0, 1))]
    from_end = is_after != (mode == "wrap")
    strip = a[along(axis, slice(n - skip - width, n - skip) if from_end else slice(skip, skip + width))]
    return strip if mode == "wrap" else np.flip(strip, axis)
