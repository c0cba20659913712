"""Dicts and sets. Their keys are constants, though one that is looked up may be known only at run time."""

from __future__ import annotations

import enum
import operator
from typing import Any

from sot.frontend import heap, intrinsics
from sot.frontend.loader import constant
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import bound_to, fold, is_value, models, throw
from sot.frontend.signals import unsupported
from sot.frontend.trace import Trace
from sot.frontend.variables import NONE, Const, DictVariable, DictView, GraphVariable, SetVariable, Variable
from sot.graph.ir import Constant

_VIEW_CLASSES = {name: type(getattr({}, name)()) for name in ("keys", "values", "items")}
_MOST_SCANNED = 64


def key_of(t: Trace, key: Variable) -> Any:
    key = t.look(key)
    by_identity = isinstance(key, Const) and (
        isinstance(key.value, enum.Enum) or type(key.value).__eq__ is object.__eq__
    )
    if not by_identity and not isinstance(key, GraphVariable) and not is_value(t, key, known=True):
        if key.cls not in (tuple, str):
            raise unsupported(f"a {t.class_of(key).__name__} as a key")
    value = t.constant(key)
    try:
        hash(value)
    except TypeError:
        raise unsupported("a key that cannot be hashed") from None
    if value != value:
        raise unsupported("NaN as a key")
    return value


def _table(t: Trace, variable: Variable, kind: Any = DictVariable) -> Any:
    variable = t.look(variable)
    return variable if isinstance(variable, kind) else None


@models(intrinsics.build_dict)
def _build_dict(t: Trace, *items: Variable) -> Variable:
    return heap.new_dict(t, {key_of(t, key): value for key, value in zip(items[::2], items[1::2], strict=True)})


@models(intrinsics.build_dict_with_keys)
def _build_dict_with_keys(t: Trace, *items: Variable) -> Variable:
    return heap.new_dict(t, dict(zip(t.constant(items[-1]), items[:-1], strict=True)))


@models(intrinsics.build_set)
def _build_set(t: Trace, *items: Variable) -> Variable:
    keys = [key_of(t, item) for item in items]
    return t.state.new(SetVariable(), {key: constant(key) for key in dict.fromkeys(keys)})


@models(dict.get)
def _get(t: Trace, variable: Variable, key: Variable, default: Variable = NONE) -> Any:
    if not (table := _table(t, variable, DictVariable | SetVariable)):
        return None
    scalar = t.scalar(key)
    if scalar and not isinstance(t.fix(scalar), Constant):
        found = heap.entries(t, table)
        all_scalars = all(map(t.scalar, found.values()))
        if len(found) <= _MOST_SCANNED and (all_scalars or not t.wants_unrolling(t.look(key))):
            return t.call(containers.scan_table, tuple(found), heap.TupleVariable(found.values()), key, default)
    return heap.lookup(t, table, key_of(t, key)) or default


@models(operator.getitem)
def _getitem(t: Trace, table: Variable, key: Variable) -> Any:
    if not _table(t, table):
        return None
    found = _get(t, table, key, heap.ABSENT)
    if found is heap.ABSENT:
        raise throw(t, KeyError, key)
    return found if isinstance(found, Variable) else t.call(containers.item_or_error, table, key)


@models(operator.contains)
def _contains(t: Trace, variable: Variable, key: Variable) -> Any:
    variable = t.look(variable)
    if isinstance(variable, DictView):
        is_keys = t.constant(variable.fields[1]) == "keys"
        return t.call(
            operator.contains if is_keys else containers.scan_for, variable.fields[0] if is_keys else variable, key
        )
    if not (table := _table(t, variable, DictVariable | SetVariable)):
        return None
    found = _get(t, table, key, heap.ABSENT)
    return (
        Const(found is not heap.ABSENT)
        if isinstance(found, Variable)
        else t.call(containers.scan_for, tuple(heap.entries(t, table)), key)
    )


@models(operator.setitem)
def _setitem(t: Trace, variable: Variable, key: Variable, value: Variable) -> Variable | None:
    if table := _table(t, variable):
        heap.store(t, table, key_of(t, key), value)
    return table and NONE


@models(set.add)
def _add(t: Trace, variable: Variable, item: Variable) -> Variable | None:
    if (table := _table(t, variable, SetVariable)) and not heap.lookup(t, table, key := key_of(t, item)):
        heap.store(t, table, key, constant(key))
    return table and NONE


def _remove(t: Trace, function: Any, variable: Variable, *key: Variable) -> Variable | None:
    table = _table(t, variable, SetVariable if function is set.remove else DictVariable)
    if not table or len(key) != 1:
        return None
    if not heap.lookup(t, table, key_of(t, key[0])):
        raise throw(t, KeyError, *key)
    heap.delete(t, table, key_of(t, key[0]))
    return NONE


bound_to(_remove, operator.delitem, set.remove)


@models(len)
def _len(t: Trace, variable: Variable) -> Variable | None:
    variable = t.look(variable)
    table = _table(t, variable.fields[0] if isinstance(variable, DictView) else variable, DictVariable | SetVariable)
    return table and Const(len(heap.entries(t, table)))


def _view(t: Trace, method: Any, table: Variable, *extra: Variable) -> Variable | None:
    name = method.__name__
    return DictView([table, Const(name)], _VIEW_CLASSES[name]) if _table(t, table) and not extra else None


bound_to(_view, dict.keys, dict.values, dict.items)


@models(dict.update)
def _update(t: Trace, variable: Variable, other: Variable | None = None, /, **more: Variable) -> Variable | None:
    table, source = _table(t, variable), other and _table(t, other)
    if not table or (other and not source):
        return None
    for key, value in ((heap.entries(t, source) if source else {}) | more).items():
        heap.store(t, table, key, value)
    return NONE


@models(operator.or_)
def _union(t: Trace, a: Variable, b: Variable) -> Variable | None:
    first, second = _table(t, a), _table(t, b)
    return heap.new_dict(t, heap.entries(t, first) | heap.entries(t, second)) if first and second else None


models(operator.ior)(
    lambda t, a, b: (
        t.call(containers.updated, a, b)
        if _table(t, a) or (_table(t, a, SetVariable) and _table(t, b, SetVariable))
        else None
    )
)
models(operator.eq)(lambda t, a, b: t.call(containers.equal_dicts, a, b) if _table(t, a) and _table(t, b) else None)


def _set_operation(t: Trace, function: Any, *args: Variable) -> Variable | None:
    """An operation on sets of constants that changes none of them."""

    def members(variable: Variable) -> Any:
        variable = t.look(variable)
        if isinstance(variable, DictView) and t.constant(variable.fields[1]) == "keys":
            return dict.fromkeys(heap.entries(t, t.look(variable.fields[0]))).keys()  # type: ignore[arg-type]
        return (
            set(heap.entries(t, variable))
            if isinstance(variable, SetVariable)
            else t.constant(variable)
            if variable.cls is frozenset
            else None
        )

    operands = [members(x) for x in args]
    return fold(t, function, *operands) if operands and None not in operands else None


bound_to(
    _set_operation,
    *(operator.or_, operator.and_, operator.sub, operator.xor, operator.eq, operator.ne, operator.le, operator.lt),
    *(operator.ge, operator.gt, set.union, set.intersection, set.difference, set.symmetric_difference, set.issubset),
    *(set.issuperset, set.isdisjoint, set.copy, frozenset, sorted, min, max, sum),
)
