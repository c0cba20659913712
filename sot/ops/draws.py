"""Draws from NumPy's random generators. Each means the call of a method, so NumPy words any error."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

from sot.graph.builder import Inference
from sot.graph.ir import Constant, Effect, Op, Unsupported, Value
from sot.graph.types import Array, Scalar, Type
from sot.ops import inference
from sot.ops.distributions import DISTRIBUTIONS, Distribution
from sot.ops.elementwise import Fill
from sot.ops.spelling import spell, spell_tuple

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Random(Op):
    """Advances a generator, which keeps no hold on the other operands."""

    distribution: str
    effects = Effect.READS | Effect.RAISES | Effect.PYTHON

    @property
    def row(self) -> Distribution:
        return DISTRIBUTIONS[self.distribution]


class Draw(Random, name="draw"):
    """Takes the generator, the parameters, and then the extents of `size`, if that is given."""

    def split(self, operands: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
        """The parameters and the extents, among the operands after the generator."""
        count = len(self.row.parameters)
        return operands[:count], operands[count:]

    def infer(self, facts: Inference, source: Value, *operands: Value) -> Type:
        (parameters, extents), (cls, dtype) = self.split(operands), self.row.results
        shapes = inference.shapes(parameters)
        if self.row.is_weighted:
            facts.require_equal(shapes.pop()[0], parameters[0].size)
        if not extents:
            shape = inference.broadcast(facts, shapes)
            return Array.dense(dtype, shape) if shape else Scalar.of(cls)
        result = Fill(dtype).infer(facts, Constant(None), *extents)
        assert isinstance(result, Array)
        for shape in shapes:
            if len(shape) > result.ndim:
                raise Unsupported("a parameter has more axes than `size`")
            inference.broadcast_onto(facts, shape, result.shape)
        return result

    def python(self, names: Any, source: str, *operands: str) -> str:
        parameters, extents = self.split(operands)
        keywords = {parameter.name: x for parameter, x in zip(self.row.parameters, parameters, strict=True)}
        keywords |= {"size": spell_tuple(extents)} if extents else {}
        keywords |= {name: names.of(value) for name, value in self.row.options.items()}
        return spell(names, self.row.function, [source, *keywords.values()], list(keywords))


class Shuffle(Random, name="shuffle"):
    """Takes a vector, and then the generator."""

    effects = Random.effects | Effect.WRITES

    def infer(self, facts: Inference, vector: Value, source: Value) -> Sequence[Type]:
        return ()

    def python(self, names: Any, vector: str, source: str) -> str:
        return spell(names, self.row.function, [source, vector])
