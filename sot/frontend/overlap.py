"""Answers a pass's questions about the memory of a graph's array parameters, and guards the answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from sot.frontend.guards import Guard, Test, guard
from sot.frontend.sources import Examples, Source, computed
from sot.graph.ir import Value

_MOST_WORK = 1000  # Enough to tell interleaved slices apart.


def are_apart(a: np.ndarray, b: np.ndarray) -> bool:
    return not np.may_share_memory(a, b, _MOST_WORK)  # type: ignore[arg-type]


def is_plainly_writable(array: np.ndarray) -> bool:
    """Whether an array can be written, and each axis steps over all that the shorter-strided axes span."""
    if array.flags.forc or not array.flags.writeable:
        return array.flags.writeable
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return False
        span += stride * (extent - 1)
    return True


class ArgumentFacts:
    """With `examples`, each answer is added to `guards`. Without, it is looked up there."""

    def __init__(self, inputs: Mapping[Value, Source], guards: list[Guard], examples: Examples | None = None) -> None:
        self._inputs, self._guards, self._examples = inputs, guards, examples

    def are_apart(self, a: Value, b: Value) -> bool:
        return self._ask(are_apart, a, b)

    def is_plainly_writable(self, array: Value) -> bool:
        return self._ask(is_plainly_writable, array)

    def _ask(self, predicate: Callable[..., bool], *arrays: Value) -> bool:
        question = computed(predicate, *(self._inputs[array] for array in arrays))
        if self._examples and (answer := guard(Test.IS, question, self._examples[question])) not in self._guards:
            self._guards.append(answer)
        return guard(Test.IS, question, True) in self._guards
