"""Mutable objects. The state holds a list for a ListVariable, and a dict for each of the others."""

from __future__ import annotations

import types

import numpy as np

from sot.frontend.intrinsics import Sentinel
from sot.frontend.variables.base import Mutable

OWNER = Sentinel("OWNER")  # In the `__dict__` of a virtual object: that object.
COMPLETE = Sentinel("COMPLETE")  # In a real dict whose every key the state holds.


class ListVariable(Mutable):
    """A list. Once its length depends on data, the state holds an OpenList in place of its items."""

    cls = list


class OpenList(dict):  # type: ignore[type-arg]
    """The contents of a real list whose items are not tracked: its "length", and an "item".

    That is a placeholder whose type covers every item, or the constant MISSING if they are not all scalars.
    """


class Table(Mutable):
    """Maps constant keys to variables. For a real object, the state holds only the changes."""


class DictVariable(Table):
    cls = dict


class SetVariable(Table):
    cls = set


class CellVariable(Table):
    cls = types.CellType


class ClassTable(Table):
    """The attributes that one class defines."""


class ObjectVariable(Table):
    """An instance. Its keys are the names of slots, and "__dict__"."""


class FunctionVariable(Table):
    """Its keys are the names of a function's attributes."""

    cls = types.FunctionType


class ErrstateVariable(Mutable):
    """An `np.errstate`. It holds its "settings", and once entered, the "outer" ones."""

    cls = np.errstate
