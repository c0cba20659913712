"""Keeps what a program does to its interpreter, such as a low recursion limit or a mock `int`, from breaking sot."""

from __future__ import annotations

import builtins
import gc
import sys
from typing import Any

# A module that runs between segments takes these as its `__builtins__`.
BUILTINS = dict(vars(builtins))
globals()["__builtins__"] = BUILTINS

_CURRENT = vars(builtins)
_HOOKS = ("breakpoint", "copyright", "credits", "exit", "help", "input", "license", "open", "print", "quit")
_NEEDED = {name: value for name, value in BUILTINS.items() if name[0] != "_" and name not in _HOOKS}
_FRAMES_TO_COMPILE = 1500  # Building a chain of objects takes several frames for each link.
_as_found: list[dict[str, Any]] = []  # A copy of the user's builtins, while the real ones stand in their place.


class Shelter:
    """For a compile. It runs other libraries too, so the real builtins have to be put back."""

    def __enter__(self) -> None:
        self.limit = sys.getrecursionlimit()
        sys.setrecursionlimit(self.limit + _FRAMES_TO_COMPILE)
        self.collects = gc.isenabled()
        gc.disable()  # A compile makes many objects and little garbage.
        self.replaced = {name: value for name, value in _NEEDED.items() if _CURRENT.get(name, _NEEDED) is not value}
        if self.replaced:
            _as_found.append(dict(_CURRENT))
            _CURRENT.update(self.replaced)

    def __exit__(self, *error: object) -> None:
        found = _as_found.pop() if self.replaced else {}
        for name in self.replaced:
            if name in found:
                _CURRENT[name] = found[name]
            else:
                del _CURRENT[name]
        sys.setrecursionlimit(self.limit)
        if self.collects:
            gc.enable()


def as_the_user_has_it(value: Any) -> Any:
    """`value` itself, unless that is the table of builtins and a shelter has changed it."""
    return _as_found[0] if value is _CURRENT and _as_found else value
