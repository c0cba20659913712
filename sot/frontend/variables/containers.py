"""Mutable objects. The state holds a list for a ListVariable, and a dict for each of the others."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from sot.frontend.intrinsics import Sentinel
from sot.frontend.sources import Fixed, Source
from sot.frontend.variables.base import GraphVariable, Mutable, Variable

OWNER = Sentinel("OWNER")  # In the `__dict__` of a virtual object: that object.
COMPLETE = Sentinel("COMPLETE")  # In a real dict whose every key the state holds.
CONTENTS = "cell_contents"  # The one key of a cell.


class ListVariable(Mutable):
    """A list. Once its length depends on data, the state holds an OpenList in place of its items."""

    cls = list
    original: list[Variable] | OpenList | None = None  # What the real list held as the trace began, once read.
    was_changed = False  # On any path. A loop leaves no mark on the state if it only overwrites unknown items.


class OpenList(dict[str, Variable]):
    """The contents of a real list whose items are not tracked: its "length", and an "item".

    That is a placeholder for every item. Where it is ABSENT, "tail1" may be the last item, "tail2" the one before, and
    so on. It has no entry once the list is in an open dict, through which it may change unseen.
    """


class OpenTable(dict[str, Variable]):
    """The contents of a real dict, set or deque whose keys are not tracked: only an "item" that covers its values."""


class StoredList(GraphVariable):
    """A list that was read from an open dict. It can be measured and grown; for the rest its class is unknown."""


class Table(Mutable):
    """Maps constant keys to variables. For a real object, the state holds only the changes."""

    def __init__(self, cls: type | None = None, source: Source | None = None) -> None:
        super().__init__(cls, source)
        self.original: dict[Any, Variable] = {}  # What the real object held as the trace began, as far as it is read.


class DictVariable(Table):
    cls = dict


class SetVariable(Table):
    cls = set
    has_only_grown = True  # By single items. A set's order depends on its history, and only that one is replayed.


class Collection(Mutable):
    """A `deque`, a `defaultdict` or a `Counter`. It is always real, and open."""


class CellVariable(Table):
    cls = types.CellType


class ClassTable(Table):
    """The attributes that one class defines."""

    def __init__(self, owner: type) -> None:
        super().__init__(type(owner), Fixed(owner))
        self.members = Fixed(vars(owner))


class ObjectVariable(Table):
    """An instance. Its keys are the names of slots, and "__dict__"."""


class FunctionVariable(Table):
    """Its keys are the names of a function's attributes."""

    cls = types.FunctionType


class ErrstateVariable(Mutable):
    """An `np.errstate`. It holds its "settings", and once entered, the "outer" ones."""

    cls = np.errstate
