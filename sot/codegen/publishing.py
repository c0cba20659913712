"""A loop that overwrites `self.t` or `table["loss"]` with scalars keeps them in registers until the kernel ends."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sot.codegen.control.blocks import Deferred
from sot.codegen.machine.llvm import I64, Reg, Variable
from sot.codegen.routines import support
from sot.codegen.values import boxing
from sot.codegen.values.context import Context
from sot.codegen.values.numbers import NumberVariable
from sot.graph.ir import Block, Constant, Node, Value, identity
from sot.graph.types import Scalar
from sot.ops.calls import Call, Publish

_PLAIN_KEYS = (int, float, complex, str, bytes)


def deferrable(b: Context, graph: Block) -> dict[Node, Deferred]:
    """The writes that can wait. Those to one place share their variables."""
    deferred: dict[Node, Deferred] = {}
    turns = Variable(b, I64, initial=0)
    for writes in _private_places(graph):
        values = [node.operands[-1] for node in writes]
        is_nested = any(node not in graph.nodes for node in writes)
        if is_nested and all(isinstance(value.type, Scalar) for value in values):
            classes = Scalar.of(*(cls for value in values for cls in value.classes)).classes
            place = Deferred(writes[0], Variable(b, I64, initial=0), turns, NumberVariable(b, classes))
            deferred |= dict.fromkeys(writes, place)
    return deferred


def _key(value: Value) -> object:
    """Equal keys name one place, as `1`, `1.0` and `True` do."""
    return (value.value,) if isinstance(value, Constant) and _is_plain(value.value) else identity(value)


def _is_plain(key: object) -> bool:
    return all(map(_is_plain, key)) if type(key) is tuple else key is None or isinstance(key, _PLAIN_KEYS)


def _private_places(graph: Block) -> list[list[Node]]:
    """The writes to each place; or none, unless all the places are fixed, and no other call can see their objects."""
    places: dict[tuple[object, ...], list[Node]] = {}
    seen: set[object] = set()
    for node in graph.walk(handlers=False):
        if isinstance(node.op, Publish):
            places.setdefault((node.op, identity(node.operands[0]), *map(_key, node.operands[1:-1])), []).append(node)
        elif isinstance(node.op, Call):
            seen.update(map(identity, node.operands[:1]))
    for first, *others in places.values():
        is_fixed = all(isinstance(x, Constant) or x in graph.params for x in first.operands[:-1])
        # A dict keeps the first of equal keys, and which that is may depend on a branch.
        has_one_key = all([*map(identity, x.operands[:-1])] == [*map(identity, first.operands[:-1])] for x in others)
        if not (is_fixed and has_one_key) or identity(first.operands[0]) in seen:
            return []
    return list(places.values())


def publish_all(
    b: Context, deferred: Mapping[Node, Deferred], items: Mapping[Value, Reg], call: Callable[[Any, list[Reg]], None]
) -> None:
    """Make each write that is due, through `call`. `items` has the object for each of the kernel's parameters."""
    places = [place for node, place in deferred.items() if node is place.node]
    if not places:
        return
    with b.loop(1, places[0].turns.get() + 1) as turn:
        for place in places:
            op, (*where, _) = place.node.op, place.node.operands
            assert isinstance(op, Publish)
            with b.when(place.turn.get().eq(turn)):
                objects = (b.object(x.value) if isinstance(x, Constant) else items[x] for x in where)
                arguments = [support.new_reference(b, item) for item in objects]
                call(op.function, [*arguments, boxing.box_scalar(b, place.value.get())])
