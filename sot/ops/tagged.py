"""An array with names for its axes and a table of metadata. The evaluator inlines all of this."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


class Meta(Mapping[Any, Any]):
    """A read-only mapping. Unlike a mapping proxy, it can be pickled, and traced code can read it."""

    __slots__ = ("_items",)

    def __init__(self, items: Mapping[Any, Any]) -> None:
        self._items = snapshot(items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    # The inherited versions of these are in the standard library, which the evaluator does not enter.

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def get(self, key: Any, default: Any = None) -> Any:
        return self._items.get(key, default)

    def keys(self) -> Any:
        return self._items.keys()

    def values(self) -> Any:
        return self._items.values()

    def items(self) -> Any:
        return self._items.items()


def snapshot(items: Mapping[Any, Any]) -> dict[Any, Any]:
    return dict(items)


@dataclasses.dataclass(frozen=True, eq=False, init=False)
class Tagged:
    """An ndarray, a letter for each of its axes ("" if they are unknown), and read-only metadata.

    It is no ndarray subclass, as that would keep "HWC" through a transpose. Only `sot.ops` passes tags on.
    """

    array: np.ndarray
    layout: str
    meta: Mapping[Any, Any]

    def __init__(self, array: np.ndarray, layout: str = "", meta: Mapping[Any, Any] | None = None) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"Tagged needs an ndarray, not {type(array).__name__}")
        check_layout(layout, array.ndim, "")
        if not (meta is None or isinstance(meta, Mapping)):
            raise TypeError(f"meta must be a mapping, not {type(meta).__name__}")
        object.__setattr__(self, "array", array)
        object.__setattr__(self, "layout", layout)
        object.__setattr__(self, "meta", meta if type(meta) is Meta else Meta({} if meta is None else meta))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype:
        return self.array.dtype

    @property
    def ndim(self) -> int:
        return self.array.ndim

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.array, dtype, copy=copy)


def check_layout(layout: object, ndim: int, where: str) -> None:
    if not isinstance(layout, str):
        raise ValueError(f"{where}a layout is a string of one letter per axis, not {layout!r}")
    if layout and not (layout.isascii() and layout.isalpha() and len(set(layout)) == len(layout) == ndim):
        raise ValueError(f"{where}the layout {layout!r} is not one distinct ASCII letter for each of {ndim} axes")


def array_of(x: object, where: str) -> np.ndarray:
    if isinstance(x, Tagged):
        return x.array
    if not isinstance(x, np.ndarray):
        raise TypeError(f"{where}expected an ndarray or a Tagged, not {type(x).__name__}")
    return x
