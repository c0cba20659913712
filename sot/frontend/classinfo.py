"""Facts about classes that cannot change, and so need no guard."""

from __future__ import annotations

_IMMUTABLE_TYPE, _HEAP_TYPE, _ABSTRACT = 1 << 8, 1 << 9, 1 << 20
_TUPLE_BEHAVIOUR = ("__getitem__", "__len__", "__iter__", "__getattribute__", "__contains__")


def is_mutable_class(cls: type) -> bool:
    """Whether attributes can be set on a class, as on any that is written in Python."""
    return bool(cls.__flags__ & _HEAP_TYPE) and not cls.__flags__ & _IMMUTABLE_TYPE


def is_abstract(cls: type) -> bool:
    return bool(cls.__flags__ & _ABSTRACT)


def builtin_base(cls: type, defining: str = "__doc__") -> type:
    """The first builtin class among the ancestors; of those that have a certain attribute, if one is given."""
    return next(base for base in cls.__mro__ if not is_mutable_class(base) and defining in vars(base))


def is_struct_sequence(cls: type) -> bool:
    """A named tuple that is written in C, and may have fields beyond its items."""
    return hasattr(cls, "n_fields")


def is_plain_tuple_class(cls: type) -> bool:
    """A named tuple, say: it has no attributes of its own, and behaves as a tuple."""
    if not cls.__flags__ & _HEAP_TYPE or is_struct_sequence(cls) or cls.__dictoffset__:
        return False
    return all(getattr(cls, name) is getattr(tuple, name) for name in _TUPLE_BEHAVIOUR)
