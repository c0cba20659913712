"""Which nodes a kernel can run."""

from __future__ import annotations

import operator

import numpy as np

from sot.codegen.arithmetic import formulas, scalars
from sot.codegen.machine import target
from sot.codegen.nodes import borrowed, callbacks, products
from sot.graph.control import If, Loop, Return, Yield
from sot.graph.ir import Constant, Effect, Node, Unsupported, Value
from sot.graph.types import Array, Scalar, shape_of
from sot.ops import accesses, inference
from sot.ops.calls import Call, InPython, Pack, Refer
from sot.ops.draws import Random
from sot.ops.elementwise import Map, MapInto, MapWhere
from sot.ops.families import Borrowed, Piecewise, Pointwise, Reduction, Support, Update, View
from sot.ops.reductions import Contract, Scan
from sot.ops.scalars import Apply, Extent, HasClass, Narrow, Same, Within
from sot.ops.selection import Compress, CountTrue, Expand, Scatter
from sot.ops.spelling import ufunc_of
from sot.ops.views import Load, Part, Reshape, Store


def support_for(node: Node) -> Support:
    """For one node, apart from what its regions hold."""
    op, values = node.op, [*node.operands, *node.results]
    if isinstance(op, Return) or not all(map(_is_representable, values)):
        return Support.NONE
    if isinstance(op, Yield | Loop):
        return Support.NONE if any(map(accesses.is_read_only, node.operands)) else Support.NATIVE
    if _must_warn_by_itself(node) or _converts_for_nothing(node):
        return Support.NONE
    if isinstance(op, Scatter) and 0 in node.operands[0].array.shape:
        return Support.NONE
    if any(accesses.is_read_only(x) or _is_broadcast(x) for x in op.written(node)):
        return Support.NONE
    if isinstance(op, Call | Pack):
        return _support_for_call(node)
    if isinstance(op, Apply):
        return _support_for_scalars(node)
    return Support.NATIVE if _is_lowered(node) else Support.NONE


def _is_representable(value: Value) -> bool:
    dtypes = [value.type.dtype] if isinstance(value.type, Array) else []
    has_half = np.float16 in dtypes or np.float16 in getattr(value.type, "classes", ())
    return all(map(inference.is_numeric, dtypes)) and (not has_half or target.host().has_half)


def _is_broadcast(value: Value) -> bool:
    return isinstance(value.type, Array) and inference.is_broadcast(value.type)


def _errstate_modes(node: Node) -> list[str]:
    """The modes that traced code has set around a node, if it may warn."""
    return [mode for _, mode in node.position.errstate] if node.position and node.effects & Effect.WARNS else []


def _must_warn_by_itself(node: Node) -> bool:
    """A kernel can drop flags under `np.errstate`, but it reports the rest at its end, by the setting outside."""
    keeps_its_place = Effect.WARNS | Effect.PYTHON in node.effects and not isinstance(node.op, Call)
    return keeps_its_place or any(mode != "ignore" for mode in _errstate_modes(node))


def _converts_for_nothing(node: Node) -> bool:
    """NumPy checks that a scalar fits even if there is no element to use it for, and then a kernel has no code."""
    is_empty = any(0 in shape_of(value.type) for value in (*node.operands, *node.results))
    return (
        is_empty
        and isinstance(node.op, Pointwise | Update)
        and any(isinstance(x.type, Scalar) and not isinstance(x, Constant) for x in node.operands)
    )


def _support_for_call(node: Node) -> Support:
    arrays = [x for x in node.operands if isinstance(x.type, Array)]
    if any(isinstance(result.type, Array) for result in node.results) or node.effects & Effect.WRITES:
        return Support.NONE
    if any(map(accesses.is_read_only, arrays)) or _errstate_modes(node):
        return Support.NONE
    if getattr(node.op, "function", None) is operator.is_ and isinstance(node.operands[0].type, Scalar):
        return Support.NONE  # A kernel would make a new object of the number.
    return Support.LOOKUP if callbacks.is_direct(node) else Support.CALLBACK


def _support_for_scalars(node: Node) -> Support:
    try:
        scalars.recipes(node)
    except Unsupported:
        return Support.CALLBACK
    return Support.NATIVE


def _is_lowered(node: Node) -> bool:
    op = node.op
    if isinstance(op, Map | MapInto):
        is_masked = isinstance(op, MapWhere) or (isinstance(op, MapInto) and op.masked)
        inputs = node.operands[1:] if isinstance(op, MapInto) else node.operands
        ufunc = ufunc_of(op.function)
        return formulas.is_supported(ufunc, inference.loop_for(ufunc, inputs[:-1] if is_masked else inputs))
    if isinstance(op, Contract):
        return _beats_blas(node, op)
    if isinstance(op, Borrowed):
        return borrowed.is_supported(node)
    if isinstance(op, Scatter):
        has_formula = op.ufunc is None or formulas.is_supported(op.ufunc, [node.operands[0].array.dtype] * 3)
        return has_formula and not _order_may_differ(node, op)
    if isinstance(op, Reshape):
        return node.operands[0].array.is_c_contiguous
    families = Pointwise | Reduction | Piecewise | Update | View | Scan | Compress | Expand | CountTrue | Part | Random
    return isinstance(op, families | Load | Store | If | Extent | HasClass | Narrow | Same | Within | Refer | InPython)


def _order_may_differ(node: Node, op: Scatter) -> bool:
    """A kernel visits indices in C order, and NumPy as they lie in memory. That can show where they repeat."""
    array, values = node.operands[:2]
    is_tally = op.ufunc in (np.add, np.maximum, np.minimum) and array.array.dtype.kind in "biu"
    orders = (x.type.stepping_order for x in op.indices(node) if isinstance(x.type, Array))
    return not is_tally and bool(shape_of(values.type)) and any(order != sorted(order) for order in orders)


def _beats_blas(node: Node, op: Contract) -> bool:
    has_blas = op.function is not np.einsum and inference.dtype_of(node.result.type).kind in "fc"
    return not has_blas or products.is_fused(node) or products.beats_blas(node, target.host())
