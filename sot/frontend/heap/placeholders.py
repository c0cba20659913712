"""What is known of the items of a container that does not track them: one placeholder that covers them all.

A placeholder is a scalar or a string with no value, a tuple of placeholders, or ABSENT for anything else.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from sot.frontend.classinfo import is_plain_tuple_class
from sot.frontend.guards import Test
from sot.frontend.heap.escape import emit
from sot.frontend.sources import Source, computed
from sot.frontend.trace import Trace
from sot.frontend.variables import ABSENT, Const, GraphVariable, TupleVariable, Variable
from sot.graph.ir import Effect, Undefined
from sot.graph.types import OBJECT, SCALAR_CLASSES, Object, Scalar, Type
from sot.ops.calls import unchanged
from sot.ops.scalars import classes_of

_MOST_FIELDS, _DEEPEST = 12, 2
_TEXT = GraphVariable(Undefined(Object(str)))
# The classes among some real items; and if those are tuples of one class and length, the same for each field.
Census: TypeAlias = tuple[set[type], tuple["Census", ...]]


def item_type(t: Trace, samples: Iterable[Variable], depth: int = 0) -> Variable:
    """A placeholder that covers all of `samples`, which may be placeholders too."""
    found: list[Variable] = []
    for sample in map(t.look, samples):
        if _kind(t, sample) is None or (found and not is_empty(t, sample) and _kind(t, sample) != _kind(t, found[0])):
            return ABSENT
        found += [] if is_empty(t, sample) else [sample]
    if not found or t.scalar(found[0]):
        return _scalar(cls for sample in found for cls in classes_of(t.number(sample)))
    if found[0].cls is str:
        return _TEXT
    columns = zip(*(t.expect(sample, TupleVariable).fields for sample in found), strict=True)
    return TupleVariable([item_type(t, x, depth + 1) for x in columns], found[0].cls) if depth < _DEEPEST else ABSENT


def _kind(t: Trace, sample: Variable) -> Any:
    if isinstance(sample, TupleVariable):
        return (sample.cls, len(sample.fields)) if 0 < len(sample.fields) <= _MOST_FIELDS else None
    return Scalar if t.scalar(sample) else str if sample.cls is str else None


def is_empty(t: Trace, sample: Variable) -> bool:
    """Whether this is the placeholder of a container that has no items yet."""
    return (scalar := t.scalar(sample)) is not None and not classes_of(scalar)


def _scalar(classes: Iterable[type]) -> Variable:
    return GraphVariable(Undefined(Scalar.of(*classes)))


def are_alike(a: Variable, b: Variable) -> bool:
    """Whether two placeholders differ at most in the classes of their scalars."""
    if isinstance(a, TupleVariable) and isinstance(b, TupleVariable):
        return a.cls is b.cls and len(a.fields) == len(b.fields) and all(map(are_alike, a.fields, b.fields))
    return a is b or (
        isinstance(a, GraphVariable) and isinstance(b, GraphVariable) and (a.cls is str) == (b.cls is str)
    )


def leaves(item: Variable) -> Iterator[Variable]:
    if isinstance(item, TupleVariable):
        for field in item.fields:
            yield from leaves(field)
    else:
        yield item


def guarded_item(t: Trace, real_items: Source) -> Variable:
    """The placeholder for a real collection. Each call must then look at all of it."""
    source = computed(_census, real_items)
    item = _placeholder(t.examples[source])
    if item is not ABSENT:
        t.loader.guard(Test.EQUALS, source, t.examples[source])
    return item


def _census(items: Any, depth: int = 0) -> Census:
    classes = set(map(type, items))
    cls = next(iter(classes)) if len(classes) == 1 else object
    if depth < _DEEPEST and (cls is tuple or (issubclass(cls, tuple) and is_plain_tuple_class(cls))):
        lengths = set(map(len, items))
        if len(lengths) == 1 and max(lengths) <= _MOST_FIELDS:
            return classes, tuple(_census(column, depth + 1) for column in zip(*items, strict=True))
    return classes, ()


def _placeholder(census: Census) -> Variable:
    classes, fields = census
    if fields:
        return TupleVariable(map(_placeholder, fields), next(iter(classes)))
    return _TEXT if classes == {str} else _scalar(classes) if classes <= set(SCALAR_CLASSES) else ABSENT


def read_item(t: Trace, item: Variable, function: Any, *operands: Any, effects: Effect) -> Variable:
    """Make a call that gives one of the items which a placeholder covers."""
    real = emit(t, function, *operands, returns=_type_of(t, item), effects=effects)
    if not isinstance(item, TupleVariable):
        return GraphVariable(real)
    fields = [read_item(t, x, tuple.__getitem__, real, at, effects=Effect.NONE) for at, x in enumerate(item.fields)]
    record = TupleVariable(fields, item.cls)
    t.state.handles[record] = real
    return record


def take_item(t: Trace, item: Variable, function: Any, *operands: Any) -> Variable:
    """As `read_item`, for a call that changes the container. A side exit for a huge int must not repeat that."""
    real = emit(t, function, *operands, effects=Effect.PYTHON | Effect.RAISES)
    return read_item(t, item, unchanged, real, effects=Effect.NONE)


def _type_of(t: Trace, item: Variable) -> Type:
    if sample := t.scalar(item):
        return Scalar.of(*classes_of(sample)) if classes_of(sample) else OBJECT
    return OBJECT if item is ABSENT or isinstance(item, Const) else Object(item.cls)
