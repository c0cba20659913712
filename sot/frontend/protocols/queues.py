"""Deques, and lists that are kept as heaps. Each operation is a call in the graph, whose result has a known type."""

from __future__ import annotations

import collections
import heapq
import operator
from typing import Any

import numpy as np

from sot.frontend import heap
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import Outcome, as_index, is_none, known_items, models
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, Collection, Const, ListVariable, OpenList, TupleVariable, Variable
from sot.graph.ir import Effect

_MAY_FAIL = Effect.PYTHON | Effect.RAISES
_ORDERED = {bool, int, float, np.int32, np.int64, np.float64}  # Any two of these compare without a warning.
_EMPTY = TupleVariable(())
_GROWTH: dict[Any, int] = {heapq.heappush: 1, heapq.heappop: -1}


def _deque(t: Trace, variable: Variable) -> Collection | None:
    found = t.look_as(variable, Collection)
    return found if found and found.cls is collections.deque else None


@models(collections.deque)
def _new_deque(t: Trace, iterable: Variable = _EMPTY, maxlen: Variable = NONE) -> Outcome:
    if not (is_none(t, maxlen) or t.look(maxlen).cls is int):
        return None
    contents = heap.open_contents(t, t.look(iterable))
    if (samples := [contents["item"]] if contents else known_items(t, iterable)) is None:
        return (
            t.call(containers.deque_from, iterable, maxlen)
            if t.array(iterable) or t.look(iterable).cls is range
            else None
        )
    real = heap.emit(t, collections.deque, iterable if contents else TupleVariable(samples), maxlen, effects=_MAY_FAIL)
    return heap.new_open(t, collections.deque, real, heap.item_type(t, samples))


@models(collections.deque.append, collections.deque.appendleft, family=True)
def _append(t: Trace, method: Any, variable: Variable, item: Variable, /) -> Outcome:
    if not (queue := _deque(t, variable)):
        return None
    heap.open_table(t, queue)
    heap.emit(t, method, queue, item, returns=None)
    heap.admit(t, queue, item)
    return NONE


@models(collections.deque.pop, collections.deque.popleft, family=True)
def _pop(t: Trace, method: Any, variable: Variable, /) -> Outcome:
    queue = _deque(t, variable)
    return queue and heap.take_item(t, heap.open_table(t, queue), method, queue)


@models(operator.getitem)
def _getitem(t: Trace, variable: Variable, key: Variable, /) -> Outcome:
    if not (queue := _deque(t, variable)) or not (index := as_index(t, key)):
        return None
    return heap.read_item(t, heap.open_table(t, queue), operator.getitem, queue, index, effects=_MAY_FAIL)


@models(sum, min, max, np.array, np.asarray, np.sum, np.mean, np.std, np.median, np.min, np.max, family=True)
def _consumed(t: Trace, function: Any, variable: Variable, /) -> Outcome:
    """None of the user's code runs, so nothing can change the deque meanwhile."""
    queue = _deque(t, variable)
    return t.call(containers.on_list, function, queue) if queue and t.scalar(heap.open_table(t, queue)) else None


@models(heapq.heapify, heapq.heappush, heapq.heappop, heapq.heapreplace, heapq.heappushpop, family=True)
def _heap_operation(t: Trace, function: Any, variable: Variable, /, *added: Variable) -> Outcome:
    items = t.look_as(variable, ListVariable)
    if not items or len(added) != (function not in (heapq.heapify, heapq.heappop)):
        return None
    heap.scan_items(t, items)
    contents = heap.list_contents(t, items)
    item = heap.item_type(t, [*([contents["item"]] if isinstance(contents, OpenList) else contents), *added])
    if not all(_is_ordered(t, leaf) for leaf in heap.leaves(item)):
        return None
    length, real = heap.open_list(t, items)["length"], heap.changing(t, items)
    result: Variable = NONE
    if function in (heapq.heapify, heapq.heappush):
        heap.emit(t, function, real, *added, returns=None)
    else:  # As no comparison can fail, it fails only for an empty heap, which it leaves unchanged.
        result = heap.take_item(t, item, function, real, *added)
    growth = Const(_GROWTH.get(function, 0))
    t.state.new(items, OpenList(length=t.compute(operator.add, length, growth) if growth.value else length, item=item))
    return result


def _is_ordered(t: Trace, leaf: Variable) -> bool:
    scalar = t.scalar(leaf)
    return _ORDERED.issuperset(scalar.classes) if scalar else leaf.cls is str
