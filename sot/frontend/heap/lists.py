"""Lists. The items of a short one are tracked one by one; an open one is real, and only its length is tracked."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from sot.frontend.guards import Test
from sot.frontend.heap.escape import changing, emit, force
from sot.frontend.heap.placeholders import guarded_item, item_type
from sot.frontend.loader import LONGEST_TRACKED, SMALL_EXTENT
from sot.frontend.polyfills.containers import keys_for_sorting
from sot.frontend.signals import Break, Reason, Restart, Reveal, unsupported
from sot.frontend.sources import Source, computed, item
from sot.frontend.trace import Trace
from sot.frontend.variables import ABSENT, Const, GraphVariable, Lazy, ListVariable, OpenList, Variable
from sot.graph import sizes
from sot.graph.ir import Effect, Value
from sot.graph.types import Scalar

_LONGEST_TAIL = 4
_FEW_TEXTS = 8


def new_list(t: Trace, items: Iterable[Variable]) -> ListVariable:
    return t.state.new(ListVariable(), list(items))


def adopt_list(t: Trace, real: Value, length: Variable, item: Variable) -> ListVariable:
    """The variable for a new list that a node has made."""
    variable = t.state.new(ListVariable(), OpenList(length=length, item=item))
    t.state.handles[variable] = real
    return variable


def list_contents(t: Trace, variable: ListVariable) -> list[Variable] | OpenList:
    _refuse_if_being_sorted(t, variable)
    if variable in t.state.heap:
        contents = t.state.heap[variable]
        if isinstance(contents, OpenList) and not contents:
            raise Reveal("a list in a dict whose keys come from data")
        return contents
    if variable.original is None:
        assert variable.source
        variable.original = _load(t, variable.source)
    return variable.original


def _refuse_if_being_sorted(t: Trace, variable: ListVariable) -> None:
    frames = t.state.frames
    for depth, frame in enumerate(frames):
        if frame.flow.code is keys_for_sorting.__code__ and t.look(frame.locals[0] or ABSENT) is variable:
            site = t.state.site[: depth - 1]  # The call of `sort`.
            if site not in t.lessons.native_calls:
                t.lessons.native_calls[site] = Break(Reason.OPAQUE_CALL, "list.sort with a key that uses the list")
                raise Restart


def open_contents(t: Trace, variable: Variable) -> OpenList | None:
    contents = list_contents(t, variable) if isinstance(variable, ListVariable) else None
    return contents if isinstance(contents, OpenList) else None


def _load(t: Trace, source: Source) -> list[Variable] | OpenList:
    length = len(real := t.examples[source])
    if _FEW_TEXTS < length <= LONGEST_TRACKED and _are_texts(real) and _has_many_repeats(real):
        return _scanned(t, source)
    if length <= LONGEST_TRACKED and not t.history.keeps_changing((source, len), length, t.resumes_a_loop):
        t.loader.guard(Test.EQUALS, computed(len, source), length)
        return [Lazy(item(source, at)) for at in range(length)]
    return _untracked(t, source) if t.resumes_a_loop else _scanned(t, source)


def scan_items(t: Trace, variable: Variable) -> None:
    """Find the classes in a long real list that is about to be read whole, if that was put off as too slow."""
    contents = open_contents(t, variable)
    is_untouched = isinstance(variable, ListVariable) and not variable.was_changed and variable not in t.state.heap
    if contents and variable.source and is_untouched and contents["item"] is ABSENT:
        contents.update(_scanned(t, variable.source))


def open_if_data(t: Trace, variable: Variable) -> None:
    """Before a loop over a real list that is too long to unroll well: leave it untracked if it holds plain data."""
    source = variable.source
    if isinstance(variable, ListVariable) and source and variable.original is None and variable not in t.state.heap:
        real = t.examples[source]
        if SMALL_EXTENT < len(real) <= LONGEST_TRACKED and not _are_texts(real):
            variable.original = found if (found := _scanned(t, source))["item"] is not ABSENT else None


def _are_texts(items: list[Any]) -> bool:
    return all(type(x) is str for x in items)


def _has_many_repeats(texts: list[str]) -> bool:
    """Such strings are data. Those that are all different are names, which are better as constants."""
    return len(set(texts)) <= len(texts) // 2


def _scanned(t: Trace, source: Source) -> OpenList:
    contents = _untracked(t, source)
    if t.examples[source]:
        t.items_scanned += len(t.examples[source])
        contents["item"] = guarded_item(t, source)
    return contents


def _untracked(t: Trace, source: Source) -> OpenList:
    return OpenList(length=t.loader.load(computed(len, source)), item=ABSENT)


def items(t: Trace, variable: ListVariable) -> list[Variable]:
    contents = list_contents(t, variable)
    if not isinstance(contents, OpenList):
        return contents
    if isinstance(variable.original, OpenList):
        raise unsupported("this use of a list that is very long, or whose length keeps changing")
    raise Reveal("the items of a list that grew in a loop")


def set_items(t: Trace, variable: ListVariable, contents: list[Variable], method: Any, *args: Variable) -> None:
    """Replace a list's items, as calling `method` with `args` does."""
    if target := changing(t, variable):
        emit(t, method, target, *args, returns=None)
    t.state.new(variable, contents)


def open_list(t: Trace, variable: ListVariable, newcomers: Iterable[Variable] = ()) -> OpenList:
    """Stop tracking the items of a list, so that a loop can grow it or index it."""
    contents = list_contents(t, variable)
    if not isinstance(contents, OpenList):
        force(t, variable)
        tail = {f"tail{back}": contents[-back] for back in range(1, min(t.lessons.tail, len(contents)) + 1)}
        contents = OpenList(length=Const(len(contents)), item=item_type(t, [*contents, *newcomers]))
        t.state.new(variable, contents)
        contents |= tail if contents["item"] is ABSENT else {}
    return contents


def change_open_list(
    t: Trace,
    variable: ListVariable,
    growth: int | None,
    method: Any,
    args: Sequence[Variable],
    added: Sequence[Variable],
) -> None:
    """Call a method that puts items like those `added` into the list. A `growth` of None is found out afterwards."""
    contents, variable.was_changed = open_list(t, variable), True
    item, real = item_type(t, [contents["item"], *added]), changing(t, variable)
    effects = Effect.PYTHON if method is list.append else Effect.PYTHON | Effect.RAISES
    emit(t, method, real, *args, returns=None, effects=effects)
    if growth is None:
        length = length_now(t, variable)
    else:
        length = t.compute(operator.add, contents["length"], growth) if growth else contents["length"]
    earlier = (contents.get(f"tail{back}") for back in range(1, t.lessons.tail))
    tail = [*added, *filter(None, earlier)] if method is list.append and "tail1" in contents else []
    t.state.new(variable, OpenList(length=length, item=item, **{f"tail{at}": x for at, x in enumerate(tail, 1)}))


def recent_item(t: Trace, contents: OpenList, index: Variable) -> Variable | None:
    """`states[-1]`, where each lap appends what it makes from that. Lists keep their last items once that is seen."""
    back = -index.value if isinstance(index, Const) and contents["item"] is ABSENT else 0
    if t.lessons.tail < back <= _LONGEST_TAIL:
        t.lessons.tail = back
        raise Restart
    return contents.get(f"tail{back}")


def length_now(t: Trace, real: Variable | Value) -> Variable:
    return GraphVariable(emit(t, len, real, returns=Scalar((int,), sizes.new_extent())))


def append(t: Trace, variable: ListVariable, value: Variable) -> None:
    source = variable.source
    # A log that grows from call to call must not be guarded on its length.
    if source and variable.original is None and t.history.varies((source, list.append), len(t.examples[source])):
        variable.original = _untracked(t, source)
    contents = list_contents(t, variable)
    if isinstance(contents, OpenList):
        change_open_list(t, variable, 1, list.append, [value], [value])
        return
    if target := changing(t, variable):
        emit(t, list.append, target, value, returns=None)
    if variable not in t.state.heap:
        t.state.new(variable, list(contents))
    t.state.edit(variable).append(value)
