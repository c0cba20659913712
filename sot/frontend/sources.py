"""Where a value came from: a recipe for finding it again on a later call."""

from __future__ import annotations

import dataclasses
import functools
import keyword
import operator
import types
from collections.abc import Callable
from typing import Any

from sot.frontend.shelter import as_the_user_has_it
from sot.graph.literals import literal
from sot.ops.spelling import spell


@dataclasses.dataclass(frozen=True)
class Source:
    def parts(self) -> tuple[Source, ...]:
        return ()

    def python(self, names: Any, *parts: str) -> str:
        raise NotImplementedError

    @property
    def is_stable(self) -> bool:
        """Whether the value is more like a setting than like an argument."""
        return all(part.is_stable for part in self.parts())


@dataclasses.dataclass(frozen=True)
class Argument(Source):
    """One of the values that a segment is called with."""

    index: int
    name: str
    is_typed: bool = False  # Whether its class is the same on every call.

    def python(self, names: Any, *parts: str) -> str:
        return f"v{self.index}"

    @property
    def is_stable(self) -> bool:
        return False


class Fixed(Source):
    """An object that is known at compile time."""

    value: Any

    def __init__(self, value: Any) -> None:
        object.__setattr__(self, "value", value)

    @functools.cached_property
    def _key(self) -> tuple[type, Any]:
        by_value = type(self.value) in (str, bytes, int, float, bool)
        return type(self.value), repr(self.value) if by_value else id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fixed) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def python(self, names: Any, *parts: str) -> str:
        return names.of(self.value)


@dataclasses.dataclass(frozen=True)
class Attribute(Source):
    base: Source
    name: str

    def parts(self) -> tuple[Source, ...]:
        return (self.base,)

    def python(self, names: Any, *parts: str) -> str:
        plain = self.name.isascii() and self.name.isidentifier() and not keyword.iskeyword(self.name)
        return f"{parts[0]}.{self.name}" if plain else spell(names, getattr, [parts[0], repr(self.name)])

    @property
    def is_stable(self) -> bool:
        return self.name in ("__defaults__", "__kwdefaults__") or self.base.is_stable


@dataclasses.dataclass(frozen=True)
class Computed(Source):
    """A function that has no effects, applied to other sources."""

    function: Callable[..., Any]
    arguments: tuple[Source, ...]

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.function, self.arguments))

    def parts(self) -> tuple[Source, ...]:
        return self.arguments

    def python(self, names: Any, *parts: str) -> str:
        return spell(names, self.function, parts)


def computed(function: Callable[..., Any], *arguments: Any) -> Computed:
    return Computed(function, tuple(x if isinstance(x, Source) else Fixed(x) for x in arguments))


def item(base: Source, key: Any) -> Computed:
    return computed(operator.getitem, base, key)


class Examples:
    """The value of each source in the call that is being traced."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self._arguments = arguments
        self._values: dict[Source, Any] = {}

    def forget(self) -> None:
        self._arguments = ()
        self._values.clear()

    def __getitem__(self, source: Source) -> Any:
        if source not in self._values:
            self._values[source] = as_the_user_has_it(self._find(source))
        return self._values[source]

    def _find(self, source: Source) -> Any:
        if isinstance(source, Fixed):
            return source.value
        if isinstance(source, Argument):
            return self._arguments[source.index]
        parts = [self[part] for part in source.parts()]
        if isinstance(source, Attribute):
            return getattr(parts[0], source.name)
        assert isinstance(source, Computed)
        return source.function(*parts)


class _Labels:
    of = staticmethod(literal)


def _is_parked(source: Source) -> bool:
    """Whether this is a field of an iterator that an earlier segment has handed on."""
    holder = source.parts()[0] if isinstance(source, Computed) and source.arguments else None
    while isinstance(holder, Attribute) and holder.name == "fields":
        if isinstance(holder.base, Argument):
            return not holder.base.name.isidentifier()  # No variable of the user's holds it.
        holder = holder.base.parts()[0] if isinstance(holder.base, Computed) else None
    return False


def describe(source: Source) -> str:
    """A source in the user's terms."""
    match source:
        case Argument(name=name):
            return name
        case Computed(operator.getitem, (Fixed(value=dict() | types.MappingProxyType()), Fixed(value=str() as name))):
            return name
        case Computed(operator.getitem, (Attribute(base, "__dict__"), Fixed(value=str() as name))):
            return f"{describe(base)}.{name}"
        case Computed(operator.getitem, (items, position)) if _is_parked(items) and _is_parked(position):
            return "the loop's item"
        case Computed() if _is_parked(source):
            return "the state of the loop"
    return source.python(_Labels, *map(describe, source.parts()))
