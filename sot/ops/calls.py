"""Calls that stay calls: NumPy functions with no lowering, and changes to Python objects."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any

from sot.graph.builder import Inference
from sot.graph.ir import Effect, Node, Op, Value
from sot.graph.types import BOOL, OBJECT, Object, Type, is_bulky
from sot.ops.alternatives import spell_with_alternative
from sot.ops.alternatives.registry import spell_with_attempt
from sot.ops.spelling import spell, spell_tuple


def code_point(text: str, at: int) -> int:
    return ord(text[at])


def unchanged(item: Any) -> Any:
    return item


NUMPY_CALL = Effect.READS | Effect.RAISES | Effect.WARNS
# CPython is quicker at these than at a call. By function, and by whether the node has no result.
_SYNTAX = {
    (id(dict.__getitem__), False): "{}[{}]",
    (id(list.__getitem__), False): "{}[{}]",
    (id(tuple.__getitem__), False): "{}[{}]",
    (id(unchanged), False): "{}",
    (id(code_point), False): "ord({}[{}])",
    (id(operator.contains), False): "{1} in {0}",
    (id(dict.__setitem__), True): "{}[{}] = {}",
    (id(operator.setitem), True): "{}[{}] = {}",
    (id(list.append), True): "{}.append({})",
    (id(dict.__delitem__), True): "del {}[{}]",
}


@dataclasses.dataclass(frozen=True)
class Call(Op, name="call"):
    """Calls `function`; the last operands belong to `keywords`. Whoever makes the node vouches for the rest."""

    function: Callable[..., Any]
    keywords: tuple[str, ...] = ()
    effects: Effect = NUMPY_CALL
    returns: Type | None = OBJECT
    fresh: bool = False  # The result shares no memory with an operand.

    def infer(self, facts: Inference, *operands: Value) -> Type | Sequence[Type]:
        return self.returns or ()

    def python(self, names: Any, *operands: str) -> str:
        if Effect.WARNS not in self.effects and (syntax := _SYNTAX.get((id(self.function), self.returns is None))):
            return syntax.format(*operands)
        return (spell_with_alternative if self.fresh else spell)(names, self.function, operands, self.keywords)

    def written(self, node: Node) -> Sequence[Value]:
        return node.operands if Effect.WRITES in self.effects else ()

    def aliased(self, node: Node) -> Sequence[Value]:
        return () if self.fresh else node.operands


@dataclasses.dataclass(frozen=True)
class AttemptedCall(Call, name="attempted_call"):
    """Calls `function` only if `attempt`, which has the same result and effects, declines."""

    attempt: Callable[..., Any] | None = None

    def python(self, names: Any, *operands: str) -> str:
        return spell_with_attempt(names, self.attempt, self.function, operands, self.keywords)


@dataclasses.dataclass(frozen=True)
class Refer(Op, name="refer"):
    """Leaves a rare case of a decomposed function to NumPy. Native code has only to check that the case is absent.

    Takes the array to overwrite with the result (if `overwrites`), an int that is 0 in the usual case, and then the
    arguments of `function`.
    """

    function: Callable[..., Any]
    overwrites: bool = False
    warns: bool = False  # The call may meet a floating-point condition.
    effects = Effect.READS | Effect.RAISES

    def infer(self, facts: Inference, *operands: Value) -> Sequence[Type]:
        facts.require(operands[self.overwrites].size, 1)
        facts.effects |= Effect.WRITES if self.overwrites else Effect.NONE
        facts.effects |= Effect.WARNS if self.warns else Effect.NONE
        return ()

    def python(self, names: Any, *operands: str) -> str:
        trouble, *arguments = operands[self.overwrites :]
        call = spell(names, self.function, arguments)
        return f"{trouble} and " + (f"{operands[0]}.__setitem__(..., {call})" if self.overwrites else call)

    def written(self, node: Node) -> Sequence[Value]:
        return node.operands[: self.overwrites]


class Reraise(Op, name="reraise"):
    """In an error handler, sends the exception on its way."""

    effects = Effect.PYTHON

    def infer(self, facts: Inference) -> Sequence[Type]:
        return ()

    def python(self, names: Any) -> str:
        return "raise"


class InPython(Op, name="in_python"):
    """Whether this node runs outside a kernel. It poses as a read of an array, to stay beside that one's users."""

    effects = Effect.READS

    def infer(self, facts: Inference, array: Value) -> Type:
        return BOOL

    def python(self, names: Any, array: str) -> str:
        return "True"


@dataclasses.dataclass(frozen=True)
class Pack(Op, name="pack"):
    """A new tuple, list, set or slice; or a dict, from keys and values in turn."""

    cls: type

    def infer(self, facts: Inference, *items: Value) -> Type:
        return Object(self.cls)

    def python(self, names: Any, *items: str) -> str:
        if self.cls is dict:
            return "{" + ", ".join(f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)) + "}"
        if self.cls is list:
            return f"[{', '.join(items)}]"
        if self.cls is tuple:
            return spell_tuple(items)
        return spell(names, self.cls, items if self.cls is slice else [spell_tuple(items)])

    def aliased(self, node: Node) -> Sequence[Value]:
        return node.operands


@dataclasses.dataclass(frozen=True)
class Publish(Call, name="publish"):
    """Overwrites one place in a Python object, which the operands before the last name.

    The graph never reads the place back, so a kernel may keep the latest value and publish it as it ends.
    """

    effects: Effect = Effect.PYTHON
    returns: Type | None = None


def displaces_an_array(node: Node) -> bool:
    """As `state[key] = new` may, after which the old array is freed unless compiled code still holds it."""
    return isinstance(node.op, Publish) and is_bulky(node.operands[-1].type)
