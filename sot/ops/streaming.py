"""The two ends of a function whose arrays are streamed. The `stream` pass replaces both with calls."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence

from sot.graph.builder import Inference
from sot.graph.ir import Effect, Op, Value
from sot.graph.types import Array, Type


@dataclasses.dataclass(frozen=True)
class Input(Op, name="input"):
    """An array that has not been fetched yet."""

    key: Hashable
    type: Array = dataclasses.field(repr=False)

    def infer(self, facts: Inference) -> Type:
        return self.type


@dataclasses.dataclass(frozen=True)
class Output(Op, name="output"):
    """One position in the function's result."""

    key: Hashable
    effects = Effect.READS

    def infer(self, facts: Inference, array: Value) -> Sequence[Type]:
        return ()
