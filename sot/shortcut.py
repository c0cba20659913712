"""The quickest way into a function that is called often: one test of everything that its usual variant needs."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sot import debuggers, disabling, strictness
from sot.frontend.guards import Guard, Test, compile_guards, guard
from sot.frontend.loader import contiguity_guards, shape_guards
from sot.frontend.sources import Argument, Attribute, Examples, Source, computed, item
from sot.graph.sizes import Dim
from sot.graph.types import Array, Type
from sot.ops.inference import is_numeric
from sot.points import Point, Segment


def no_shortcut(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    return None


def shortcut_for(entry: Point, values: tuple[Any, ...]) -> Callable[..., Any]:
    """The variant that serves calls like this one, with the tests that the driver would make before it."""
    surroundings, strict, examples = list(_surroundings()), strictness.is_strict(), Examples(values)
    for segment in reversed(entry.segments):
        if segment.is_strict == strict and all(each.holds(examples) for each in (*surroundings, *segment.guards)):
            return compile_guards(
                [*surroundings, *_quickened(segment)], len(values), segment.used, segment.program, segment.boxed
            )
    return no_shortcut


def _surroundings() -> Iterator[Guard]:
    yield guard(Test.IS_EMPTY, computed(disabling.is_disabled))
    yield guard(Test.IS, computed(sys.gettrace), None)
    if debuggers.monitoring_tool is not bool:
        yield guard(Test.IS, computed(debuggers.monitoring_tool, debuggers.DEBUGGER_TOOL), None)
    yield from strictness.guards_on_settings()


def _quickened(segment: Segment) -> list[Guard]:
    """Reading an array's shape and flags in Python makes an object of each, which takes longer than a small kernel."""
    guards, inputs = segment.guards, zip(segment.inputs, segment.traced.params, strict=True)
    arrays = {source: x.array for source, x in inputs if segment.is_native and _is_dense(guards, source, x.type)}
    # Arguments can be tested together, as reading one needs no other guard first.
    arguments = [source for source in arrays if any(isinstance(part, Argument) for part in source.parts())]
    for group in filter(None, [arguments, *([source] for source in arrays if source not in arguments)]):
        guards = _tested_natively(guards, {source: arrays[source] for source in group})
    return guards


def _on_class(source: Source) -> Guard:
    return guard(Test.HAS_TYPE, source, np.ndarray)


def _on_order(source: Source, array: Array) -> list[Guard]:
    return [each for each, order in contiguity_guards(source, array.ndim) if order == array.order]


def _is_dense(guards: list[Guard], source: Source, type_: Type) -> bool:
    if not isinstance(type_, Array) or not is_numeric(type_.dtype):
        return False
    return _on_class(source) in guards and any(each in guards for each in _on_order(source, type_))


def _tested_natively(guards: list[Guard], arrays: dict[Source, Array]) -> list[Guard]:
    from sot.runtime.array_tests import Form, have_forms

    places: dict[Dim, list[Source]] = {}  # Where each symbolic extent occurs.
    forms, covered = [], []
    for source, array in arrays.items():
        for axis, extent in enumerate(array.shape):
            if not isinstance(extent, int):
                places.setdefault(extent, []).append(item(Attribute(source, "shape"), axis))
        extents = tuple(n if isinstance(n, int) else ~list(places).index(n) for n in array.shape)
        forms.append(Form(array.dtype, extents, array.order))
        fixed = tuple(n if n >= 0 else None for n in extents)
        covered += [_on_class(source), *_on_order(source, array), *shape_guards(source, fixed)]
        covered.append(guard(Test.IS, Attribute(source, "dtype"), array.dtype))
    covered += [guard(Test.EQUALS, a, b) for equal in places.values() for a, b in itertools.permutations(equal, 2)]
    first = min(guards.index(_on_class(source)) for source in arrays)
    rest = [each for each in guards[first:] if not any(_alike(each, other) for other in covered)]
    return [*guards[:first], guard(Test.HOLDS, computed(have_forms(*forms), *arrays)), *rest]


def _alike(a: Guard, b: Guard) -> bool:
    """As `==`, which would tell two equal tuples apart."""
    return (a.test, a.sources[0]) == (b.test, b.sources[0]) and str(a) == str(b)
