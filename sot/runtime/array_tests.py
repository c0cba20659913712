"""Native predicates for arrays. Each is a kernel with nothing to do but its entry checks."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sot.graph import control, sizes
from sot.graph.ir import Block, Constant, Node, Value
from sot.graph.types import Array
from sot.runtime.kernels import Kernel


class Form(NamedTuple):
    """That of an aligned ndarray with no gaps. A negative extent names a length that may be anything."""

    dtype: np.dtype
    extents: tuple[int, ...]
    order: tuple[int, ...]


class _Predicate(Kernel):
    def _take_over(self, status: int, address: int, arguments: tuple[Any, ...]) -> bool:
        return False


@functools.lru_cache(maxsize=64)
def have_forms(*forms: Form) -> Callable[..., bool]:
    """A predicate that takes one object for each form."""
    named: dict[int, sizes.Dim] = collections.defaultdict(sizes.new_extent)
    types = [Array.dense(dtype, [named[n] if n < 0 else n for n in extents], order) for dtype, extents, order in forms]
    graph = Block(map(Value, types), [Node(control.Yield(), [Constant(True)])])
    return _Predicate(Node(control.Kernel(), regions=[graph]), None).function
