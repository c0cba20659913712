"""SSA values, nodes and regions."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import CodeType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from sot.graph.sizes import Dim
from sot.graph.types import Array, Scalar, Type, type_of_constant

if TYPE_CHECKING:
    from sot.graph.builder import Inference


class Effect(enum.Flag):
    NONE = 0
    READS = enum.auto()  # The memory of its array operands.
    WRITES = enum.auto()  # The memory of the operands that `Op.written` names.
    RAISES = enum.auto()
    WARNS = enum.auto()  # A floating-point condition: unused does not mean dead.
    PYTHON = enum.auto()  # Reads or changes Python objects, or a random stream: keeps its place among its like.


class Unsupported(Exception):
    """An op cannot describe these operands. The caller falls back on something more general."""


class Value:
    """Defined once, by a node or as a region's parameter. `array`, `classes` and `size` insist on a kind of type."""

    __slots__ = ("copy", "name", "node", "type")

    def __init__(self, type_: Type, node: Node | None = None, name: str = "") -> None:
        self.type = type_
        self.node = node  # None for a region's parameter and for a constant.
        self.name = name
        self.copy: tuple[int | None, ...] = ()  # Which iteration of each expanded loop this value belongs to.

    @property
    def array(self) -> Array:
        if not isinstance(self.type, Array):
            raise Unsupported("not an array")
        return self.type

    @property
    def classes(self) -> tuple[type, ...]:
        if not isinstance(self.type, Scalar):
            raise Unsupported("not a scalar")
        return self.type.classes

    @property
    def size(self) -> Dim:
        if not isinstance(self.type, Scalar) or self.type.size is None:
            raise Unsupported("not a Python int")
        return self.type.size

    @property
    def op(self) -> Op | None:
        return self.node.op if self.node else None


class Constant(Value):
    """A Python object that is fixed at compile time. Constants belong to no region."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        super().__init__(type_of_constant(value))
        self.value = value


class Undefined(Constant):
    """Fills a slot on a path that never reads it."""

    __slots__ = ()

    def __init__(self, type_: Type) -> None:
        super().__init__(None)
        self.type = type_


def identity(value: Value) -> object:
    """A key under which equal constants fall together, though 1, 1.0 and True, or 0.0 and -0.0, stay apart."""
    if type(value) is not Constant:
        return value
    return (type(value.value), repr(value.value) if isinstance(value.type, Scalar) else id(value.value))


class Position(NamedTuple):
    """A line of the user's code, and the `np.errstate` settings that traced code has made around it."""

    code: CodeType
    line: int
    globals: dict[str, Any]
    caller: Position | None = None
    errstate: tuple[tuple[str, str], ...] = ()


class Check(NamedTuple):
    """`0 <= value < limit`. Where it fails, only the node's Python meaning is defined."""

    value: Dim
    limit: Dim


@dataclasses.dataclass(frozen=True)
class Op:
    """What a node does. Subclasses are frozen dataclasses, whose fields are the op's attributes."""

    registry: ClassVar[dict[str, type[Op]]] = {}
    name: ClassVar[str]
    effects = Effect.NONE

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            cls.name = name
            Op.registry[name] = cls

    # Each op names its own operands, which this open signature allows.
    def infer(self, facts: Inference, *operands: Any, **_: Any) -> Type | Sequence[Type]:
        """The result's type, or one for each result. Raises Unsupported if the op does not fit these operands."""
        raise NotImplementedError

    def python(self, names: Any, *operands: Any, **_: Any) -> str:
        """The op's meaning as Python source. `names.of(obj)` names an object that the source needs."""
        raise NotImplementedError

    def written(self, node: Node) -> Sequence[Value]:
        """The operands whose memory the node may change."""
        return node.operands[:1] if Effect.WRITES in self.effects else ()

    def aliased(self, node: Node) -> Sequence[Value]:
        """The operands whose memory a result may share."""
        return ()


class Node:
    """One use of an op. Its effects are the op's own, and those that inference found for these operands."""

    def __init__(
        self,
        op: Op,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        regions: Iterable[Block] = (),
        position: Position | None = None,
    ) -> None:
        self.op = op
        self.operands = list(operands)
        self.results = [Value(type_, self) for type_ in result_types]
        self.regions = list(regions)
        self.position = position
        self.effects = op.effects
        self.checks: tuple[Check, ...] = ()
        self.detail: Any = None  # What `infer` worked out, and the op's other methods need again.
        self.on_error: Block | None = None  # Takes the exception, and ends in a return.
        self.note = ""  # A pass's remark for whoever reads the printed graph.

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def blocks(self) -> list[Block]:
        """The regions, and then the error handler."""
        return [*self.regions, self.on_error] if self.on_error else self.regions

    def walk(self, handlers: bool = True) -> Iterator[Node]:
        yield self
        for block in self.blocks if handlers else self.regions:
            yield from block.walk(handlers)

    def inputs(self, handlers: bool = True) -> list[Value]:
        """The values from outside that this node, or anything inside it, uses."""
        return free_values([self], handlers)

    def all_effects(self) -> Effect:
        effects = Effect.NONE
        for node in self.walk(handlers=False):
            effects |= node.effects
        return effects


class Block:
    """A region: parameters, then nodes, of which the last is a terminator."""

    __slots__ = ("nodes", "params")

    def __init__(self, params: Iterable[Value] = (), nodes: Iterable[Node] = ()) -> None:
        self.params = list(params)
        self.nodes = list(nodes)

    @property
    def terminator(self) -> Node:
        return self.nodes[-1]

    def walk(self, handlers: bool = True) -> Iterator[Node]:
        for node in self.nodes:
            yield from node.walk(handlers)

    def copy(self) -> Block:
        return clone_block(self, {})

    def blocks(self) -> Iterator[Block]:
        """This block and all inside it, innermost first."""
        for node in self.nodes:
            for block in node.blocks:
                yield from block.blocks()
        yield self


def free_values(nodes: Iterable[Node], handlers: bool = True) -> list[Value]:
    """The values that `nodes` use but do not define, constants aside, in order of first use."""
    used: dict[Value, None] = {}
    defined: set[Value] = set()
    for outer in nodes:
        for node in outer.walk(handlers) if outer.regions or outer.on_error else (outer,):
            used.update(dict.fromkeys(node.operands))
            defined.update(node.results)
            for block in node.blocks:
                defined.update(block.params)
    return [value for value in used if value not in defined and not isinstance(value, Constant)]


def replace_uses(nodes: Iterable[Node], replacements: Mapping[Value, Value]) -> None:
    def final(value: Value) -> Value:
        while value in replacements:
            value = replacements[value]
        return value

    if replacements:
        for outer in nodes:
            for node in outer.walk():
                node.operands = [final(value) for value in node.operands]


def clone(node: Node, mapping: dict[Value, Value]) -> Node:
    """Copy a node, reading its operands through `mapping` and adding the values that it defines."""
    copy = Node(node.op, [mapping.get(value, value) for value in node.operands], position=node.position)
    copy.effects, copy.checks, copy.detail, copy.note = node.effects, node.checks, node.detail, node.note
    copy.regions = [clone_block(block, mapping) for block in node.regions]
    copy.on_error = node.on_error and clone_block(node.on_error, mapping)
    copy.results = [_clone_value(result, copy, mapping) for result in node.results]
    return copy


def clone_block(block: Block, mapping: dict[Value, Value]) -> Block:
    params = [_clone_value(param, None, mapping) for param in block.params]
    return Block(params, [clone(node, mapping) for node in block.nodes])


def _clone_value(value: Value, owner: Node | None, mapping: dict[Value, Value]) -> Value:
    twin = mapping[value] = Value(value.type, owner, value.name)
    twin.copy = value.copy
    return twin
