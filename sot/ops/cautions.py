"""A warning that depends on data, and that `np.errstate` has no say in."""

from __future__ import annotations

import dataclasses
import warnings
from typing import Any

from sot.graph.builder import Inference
from sot.graph.ir import Effect, Node, Value
from sot.graph.sizes import Dim
from sot.graph.types import Type, shape_of
from sot.ops import inference
from sot.ops.families import Checked, Element, Elements, Index, Pointwise
from sot.ops.spelling import spell


def cautioned(x: Any, trouble: Any, message: str) -> Any:
    if trouble.any():
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return x.copy("K")


@dataclasses.dataclass(frozen=True)
class Caution(Checked, Pointwise, name="caution"):
    """A copy of a new array or a scalar, with a RuntimeWarning if any element of the second operand is true.

    Unlike a `Refer`, it fuses with the work around it.
    """

    message: str

    def infer(self, facts: Inference, x: Value, trouble: Value) -> Type:
        facts.effects |= Effect.RAISES  # Under an `error` filter.
        return x.type

    def python(self, names: Any, x: str, trouble: str) -> str:
        return spell(names, cautioned, [x, trouble, repr(self.message)])

    def element(self, node: Node, e: Elements, index: Index) -> Element:
        return e.read(node.operands[0], index, inference.dtype_of(node.result.type))

    def tables(self, node: Node) -> list[Value]:
        return node.operands[1:]

    def index_shape(self, node: Node) -> tuple[Dim, ...]:
        return shape_of(node.operands[1].type)

    def out_of_range(self, node: Node, e: Elements, index: Index) -> Element:
        return e.read(node.operands[1], index, inference.BOOL)
