"""Lets native routines try a NumPy call before NumPy does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sot.graph.ir import Block, Node
from sot.ops.calls import AttemptedCall

FindAttempt = Callable[[Node], Callable[..., Any] | None]


def attach_attempts(graph: Block, finders: Sequence[FindAttempt]) -> None:
    for node in graph.walk():
        if attempt := next(filter(None, (find(node) for find in finders)), None):
            node.op = AttemptedCall(**vars(node.op), attempt=attempt)
