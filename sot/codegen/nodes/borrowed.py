"""The nodes for which a kernel runs NumPy's own compiled code. Each op has a module with the same three names."""

from __future__ import annotations

from typing import Any

from sot.codegen.nodes import fourier, lapack, sorting
from sot.codegen.values.context import Context
from sot.codegen.values.storage import Storage
from sot.graph.ir import Node
from sot.graph.types import Array
from sot.ops.fourier import Fourier
from sot.ops.lapack import Lapack
from sot.ops.sorting import Sort

_MODULES: dict[type, Any] = {Fourier: fourier, Lapack: lapack, Sort: sorting}


def is_supported(node: Node) -> bool:
    return _MODULES[type(node.op)].is_supported(node, node.op)


def write(b: Context, storage: Storage, node: Node, kept_flags: int) -> None:
    """The results have their memory already."""
    module = _MODULES[type(node.op)]
    sources = [storage.block(x) for x in node.operands if isinstance(x.type, Array)]
    module.write(b, node, node.op, [*sources, *(b.known[x] for x in node.results)], kept_flags)
    b.remarks.append((node.position, module.REMARK))
