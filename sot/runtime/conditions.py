"""Turns the floating-point flags that a kernel has raised into NumPy's warnings."""

from __future__ import annotations

import warnings
from typing import Literal, NamedTuple

import numpy as np

from sot.codegen.machine import abi
from sot.graph.ir import Effect, Node, Position
from sot.ops.spelling import ufunc_of


class _Condition(NamedTuple):
    flag: int
    setting: Literal["divide", "over", "invalid"]  # Its key in `np.errstate`.
    message: str
    causes: tuple[str, ...]  # The ufuncs that raise it, likeliest first.


_DIVISIONS = ("divide", "floor_divide", "remainder")
_CONDITIONS = (
    _Condition(abi.DIVIDE, "divide", "divide by zero", (*_DIVISIONS, "log", "log2", "log10", "reciprocal", "power")),
    _Condition(abi.OVERFLOW, "over", "overflow", ("exp", "power", "multiply", "square")),
    _Condition(abi.INVALID, "invalid", "invalid value", ("sqrt", "log", "arcsin", "arccos", "power", "divide")),
)


def report(kernel: Node, flags: int) -> None:
    """Warn of each condition once, at the line that most likely raised it."""
    modes = np.geterr()
    for condition in _CONDITIONS:
        if flags & condition.flag and modes[condition.setting] != "ignore":
            operation, position = _culprit(kernel, condition)
            _warn_at(position, f"{condition.message} encountered in {operation}")


def _culprit(kernel: Node, condition: _Condition) -> tuple[str, Position | None]:
    ignored = (condition.setting, "ignore")
    suspects = [
        (_operation_name(node), node.position)
        for node in kernel.regions[0].walk(handlers=False)
        if node.effects & Effect.WARNS and not (node.position and ignored in node.position.errstate)
    ]
    likely = (suspect for name in condition.causes for suspect in suspects if suspect[0] == name)
    return next(likely, suspects[0] if suspects else ("a kernel", kernel.position))


def _operation_name(node: Node) -> str:
    ufunc = ufunc_of(getattr(node.op, "function", None))
    return getattr(ufunc, "__name__", node.op.name)


def _warn_at(position: Position | None, message: str) -> None:
    scope = position.globals if position else {}
    filename, line = (position.code.co_filename, position.line) if position else ("<sot>", 0)
    module = scope.get("__name__", "<string>")  # With None, the warning would be dropped.
    warnings.warn_explicit(message, RuntimeWarning, filename, line, module, scope.setdefault("__warningregistry__", {}))
