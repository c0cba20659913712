"""The standard library's `random.Random`. Its two methods in C are calls, and those in Python are inlined."""

from __future__ import annotations

import random

from sot.frontend import heap
from sot.frontend.protocols.registry import Outcome, is_none, models
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, DictVariable, GraphVariable, Variable
from sot.graph.ir import Undefined
from sot.graph.types import Object, Scalar


def _is_generator(t: Trace, variable: Variable) -> bool:
    return t.look(variable).cls is random.Random


@models(random.Random)
def _new(t: Trace, seed: Variable = NONE, /) -> Outcome:
    if not (is_none(t, seed) or t.look(seed).cls is int):
        return None
    real = heap.emit(t, random.Random, seed, returns=Object(random.Random))
    generator = heap.new_object(t, random.Random)
    attributes = t.expect(t.state.heap[generator]["__dict__"], DictVariable)
    heap.store(t, attributes, "gauss_next", NONE)
    t.state.handles[generator] = real
    t.state.handles[attributes] = heap.emit(t, vars, real, returns=Object(dict))
    return generator


@models(random.Random.random)
def _random(t: Trace, generator: Variable, /) -> Outcome:
    if not _is_generator(t, generator):
        return None
    return GraphVariable(heap.emit(t, random.Random.random, generator, returns=Scalar.of(float)))


@models(random.Random.getrandbits)
def _getrandbits(t: Trace, generator: Variable, count: Variable, /) -> Outcome:
    if not _is_generator(t, generator) or t.look(count).cls is not int:
        return None
    return heap.take_item(t, GraphVariable(Undefined(Scalar.of(int))), random.Random.getrandbits, generator, count)
