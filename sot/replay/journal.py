"""Saves what a call can change, just before it can, and puts that back.

Saving in place, rather than calling on copies, keeps every stride, overlap and identity as the caller has it.
"""

from __future__ import annotations

import functools
import operator
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot.graph.ir import Block, Constant, Effect, Node
from sot.graph.literals import literal
from sot.ops.calls import Call, Pack
from sot.replay import objects

_OUTSIDE_WORLD = (operator.call, print)  # A graph break makes its call through `operator.call`.


class Journal:
    def __init__(self) -> None:
        self.obstacle = ""  # Why the call cannot be run again, if it cannot.
        self.watched: list[Any] = []  # What the first segment was given. Later ones also get the call's own objects.
        self.segments = 0
        self._seen: dict[int, Any] = {}
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._undos: list[objects.Undo] = [
            functools.partial(random.setstate, random.getstate()),
            functools.partial(np.random.set_state, np.random.get_state(legacy=False)),
        ]

    def save(self, root: Any) -> None:
        for value in objects.reachable(root, self._seen):
            self._undos.extend(objects.undos(value))
            if objects.is_namespace(value):
                self._namespaces[id(value)] = dict(value)

    def enter(self, graph: Block, inputs: Sequence[Any]) -> None:
        """Prepare for a run of one compiled segment."""
        touched = list(inputs)
        known = dict(zip(graph.params, inputs, strict=True))
        for node in graph.walk(handlers=False):
            if isinstance(node.op, Call | Pack):
                constants = [x.value for x in node.operands if isinstance(x, Constant)]
                touched += [x for x in constants if isinstance(x, dict | list | set | np.ndarray)]
                given = [known[x] for x in node.operands if x in known]
                self.obstacle = self.obstacle or _obstacle(node, given)
                for value in (*constants, *given) if Effect.PYTHON in node.effects else ():
                    if isinstance(value, type):  # Every object leads to a class, so only those named here are saved.
                        self._undos.extend(objects.undos(value))
        self.save(touched)
        self.watched = self.watched if self.segments else touched
        self.segments += 1

    def changes_in(self, namespace: dict[str, Any]) -> dict[str, Any]:
        """The globals worth comparing: the numbers, which equal values cannot tell from new ones, and the rebound."""
        before = self._namespaces.get(id(namespace), namespace)
        return {
            name: value
            for name, value in sorted(namespace.items())
            if not name.startswith("__") and (isinstance(value, objects.ATOMS) or before.get(name) is not value)
        }

    def roll_back(self) -> None:
        """Latest first, so that memory saved twice, through two views, ends as it was at first. May be repeated."""
        for undo in reversed(self._undos):
            undo()


def _obstacle(node: Node, operands: Sequence[Any]) -> str:
    if not isinstance(node.op, Call) or Effect.PYTHON not in node.effects:
        return ""
    if any(node.op.function is function for function in _OUTSIDE_WORLD):
        return "it prints" if node.op.function is print else "part of it runs in CPython, after a graph break"
    strangers = [value for value in operands if not objects.is_understood(value)]
    return f"it calls {literal(node.op.function)} on a {type(strangers[0]).__name__}" if strangers else ""
