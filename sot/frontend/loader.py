"""Turns outside values into Variables, guarding what each Variable takes for granted."""

from __future__ import annotations

import collections
import enum
import functools
import gc
import operator
import random
import re
import types
from typing import Any

import numpy as np

from sot.frontend.classinfo import is_plain_tuple_class
from sot.frontend.guards import Guard, Test, equality_is_exact, guard, same_bits, same_members
from sot.frontend.history import History
from sot.frontend.intrinsics import Sentinel, range_length
from sot.frontend.sources import Argument, Attribute, Examples, Fixed, Source, computed, item
from sot.frontend.variables import (
    CellVariable,
    Collection,
    Const,
    DictVariable,
    DictView,
    FunctionVariable,
    GetterVariable,
    GraphVariable,
    Grid,
    GridVariable,
    Lazy,
    ListVariable,
    MethodVariable,
    Mutable,
    ObjectVariable,
    Parked,
    PartialVariable,
    RangeVariable,
    SetVariable,
    SliceVariable,
    TupleVariable,
    Variable,
)
from sot.graph import sizes
from sot.graph.ir import Block, Value
from sot.graph.sizes import Derived, Dim, Size, Symbol
from sot.graph.types import NUMPY_NUMBERS, OBJECT, Array, Object, Scalar, Type, integer
from sot.ops import dispatch
from sot.ops.rules.indexing import MAKERS

SMALL_EXTENT = 32  # Up to here an extent is static, until it is seen to change.
LONGEST_TRACKED = 256  # The items of a longer container are not tracked one by one.
MODEST_INT = 2**31 - 1  # An int up to here in size fits any signed array of 32 bits, and two multiply without overflow.
_LARGE_ARRAY, _MOST_SHORT_EXTENTS = 1 << 16, 3
_LONGEST_FIXED_TEXT = 4096
_BY_IDENTITY = (type, types.ModuleType, enum.Enum, Sentinel, np.ufunc, types.CodeType, types.EllipsisType)
_DESCRIPTORS = (
    *(types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType),
    *(types.MemberDescriptorType, types.GetSetDescriptorType, property, classmethod, staticmethod),
)
_IMMUTABLE = (np.finfo, np.iinfo, type(np.s_), re.Pattern, types.UnionType, *MAKERS)
_DICT_VIEWS = {type(getattr({}, name)()): name for name in ("keys", "values", "items")}
GETTERS = (operator.itemgetter, operator.attrgetter, operator.methodcaller)
_ATOMS = (str, bytes, bool, int, float, complex, type(None), types.EllipsisType, *NUMPY_NUMBERS)
_SINGLETONS = (type(None), bool, types.NotImplementedType)
_CONTAINERS: dict[type, type[Mutable]] = {
    list: ListVariable,
    dict: DictVariable,
    set: SetVariable,
    **dict.fromkeys((collections.deque, collections.defaultdict, collections.Counter), Collection),
    types.CellType: CellVariable,
    types.FunctionType: FunctionVariable,
}


def is_deeply_constant(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(is_deeply_constant, value))
    if type(value) is slice:
        return is_deeply_constant((value.start, value.stop, value.step))
    return type(value) in _ATOMS or type(value) is type


def constant(value: Any) -> Variable:
    """A Variable for an immutable value."""
    if type(value) is tuple:
        return TupleVariable(map(constant, value), source=Fixed(value))
    if type(value) is slice:
        return SliceVariable(map(constant, (value.start, value.stop, value.step)))
    if type(value) is range:
        return RangeVariable(map(Const, (value.start, value.stop, value.step, range_length(value))))
    return Const(value)


def layout_of(array: np.ndarray) -> tuple[tuple[int, ...], tuple[int | None, ...]]:
    """The order of an array's axes, and those of its strides that are small enough to compile in."""
    order = tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))
    steps = [divmod(stride, array.itemsize or 1) for stride in array.strides]
    return order, tuple(step if not rest and abs(step) <= 4 else None for step, rest in steps)


def shape_guards(array: Source, extents: tuple[int | None, ...]) -> list[Guard]:
    """Those on an array's rank, and on each of its extents that is not None."""
    shape = Attribute(array, "shape")
    if None not in extents:
        return [guard(Test.EQUALS, shape, extents)]
    on_extents = [guard(Test.EQUALS, item(shape, axis), n) for axis, n in enumerate(extents) if n is not None]
    return [guard(Test.EQUALS, computed(len, shape), len(extents)), *on_extents]


def contiguity_guards(array: Source, ndim: int) -> list[tuple[Guard, tuple[int, ...]]]:
    """The two ways to have no gaps, each with its order of axes."""
    orders = {"c_contiguous": range(ndim), "f_contiguous": reversed(range(ndim))}
    return [(guard(Test.HOLDS, Attribute(Attribute(array, "flags"), flag)), tuple(x)) for flag, x in orders.items()]


class Loader:
    def __init__(self, graph: Block, examples: Examples, history: History) -> None:
        self.graph, self.examples, self.history = graph, examples, history
        self.guards: dict[Guard, None] = {}  # What the loaded variables rest on.
        self.inputs: dict[Source, Value] = {}
        self.known: dict[Value, Source] = {}  # The values that a guard can compute.
        self.input_symbols: set[Symbol] = set()
        self.parked: dict[Mutable, dict[str, Variable]] = {}  # Iterators that an earlier segment left virtual.
        self.parking: set[Source] = set()  # The places where such an iterator may turn up.
        self.objects: dict[int, tuple[Source, Mutable]] = {}
        self._variables: dict[Source, Variable] = {}
        self._symbols: dict[Any, Symbol] = {}
        self._has_large_array = False

    def guard(self, test: Test, *operands: Any) -> None:
        self.guards[guard(test, *operands)] = None

    def input(self, source: Source, type_: Type = OBJECT) -> Value:
        if source not in self.inputs:
            self.inputs[source] = Value(type_)
            self.graph.params.append(self.inputs[source])
            self.known[self.inputs[source]] = source
        elif type_ is not OBJECT:
            self.inputs[source].type = type_
        return self.inputs[source]

    def is_loaded(self, source: Source) -> bool:
        return source in self._variables

    def load(self, source: Source) -> Variable:
        if source not in self._variables:
            self._variables[source] = self._load(source, self.examples[source])
        return self._variables[source]

    def _load(self, source: Source, value: Any) -> Variable:
        cls = type(value)
        if cls in _SINGLETONS or self._is_fixed_by_identity(value):
            self.guard(Test.IS, source, value)
            return Const(value, source)
        is_table = cls is tuple and source.is_stable and is_deeply_constant(value)
        if is_table and not self.history.varies(source, id(value)):
            self.guard(Test.IS, source, value)
            return constant(value)
        if id(value) in self.objects:
            first, variable = self.objects[id(value)]
            self.guard(Test.IS, source, first)
            return variable
        if not isinstance(source, Fixed) and not (isinstance(source, Argument) and source.is_typed):
            self.guard(Test.HAS_TYPE, source, cls)
        if cls is np.ndarray and value.dtype.kind not in "OSUT" and not value.dtype.hasobject:
            return GraphVariable(self.input(source, self._array_type(source, value)))
        if cls in _ATOMS or isinstance(value, np.dtype) or (cls is frozenset and is_deeply_constant(value)):
            return self._atom(source, value)
        return self._record(source, value) or self._mutable(source, value)

    @staticmethod
    def _is_fixed_by_identity(value: Any) -> bool:
        cls = type(value)
        if issubclass(cls, _BY_IDENTITY) or cls in _DESCRIPTORS or cls in _IMMUTABLE:
            return True
        if cls is types.BuiltinFunctionType:
            return isinstance(value.__self__, types.ModuleType | types.NoneType) or value.__name__ == "__new__"
        return dispatch.is_known(value) or cls is type(np.sum) or cls.__name__ == "_tuplegetter"

    def _atom(self, source: Source, value: Any) -> Variable:
        cls = type(value)
        key = value if cls in (str, bytes, int) else repr(value)
        if cls not in (int, float, complex, *NUMPY_NUMBERS):
            if cls in (str, bytes) and (len(value) > _LONGEST_FIXED_TEXT or self._is_data(source, key)):
                return GraphVariable(self.input(source, Object(cls)))
        elif not source.is_stable or self.history.varies(source, key):
            type_ = integer(self._int_symbol(source, value).size) if cls is int else Scalar.of(cls)
            return GraphVariable(self.input(source, type_))
        self.guards[self.equality(source, value)] = None
        return Const(value, source)

    def _is_data(self, source: Source, text: str | bytes) -> bool:
        if len(text) > SMALL_EXTENT:
            return self.history.varies(source, text)
        return self.history.keeps_changing(source, text, self.history.is_in_loop)

    @staticmethod
    def equality(source: Source, value: Any) -> Guard:
        if type(value) is frozenset:
            return guard(Test.HOLDS, computed(same_members, source, value))
        if equality_is_exact(value):
            return guard(Test.EQUALS, source, value)
        return guard(Test.HOLDS, computed(same_bits, source, value))

    def _int_symbol(self, source: Source, value: int) -> Symbol:
        seen = self.history.observe(source, value)
        may_tie = value > SMALL_EXTENT and self.history.ties_ints
        if may_tie and seen in self._symbols:
            return self._extent_symbol(source, seen)
        modest = all(abs(past) <= MODEST_INT for past in seen if type(past) is int)
        if modest:
            self.guard(Test.BETWEEN, source, -MODEST_INT, MODEST_INT)
        symbol = self._symbol(source, *((-MODEST_INT, MODEST_INT) if modest else (None, None)))
        if may_tie:
            self._symbols[seen] = symbol  # It may be the extent of an array that is loaded later.
        return symbol

    def _symbol(self, source: Source, low: int | None, high: int | None) -> Symbol:
        symbol = Symbol(low, high, estimate=self.examples[source])
        symbol.example, symbol.source = self.examples[source], source
        self.input_symbols.add(symbol)
        return symbol

    def _extent_symbol(self, source: Source, seen: tuple[Any, ...]) -> Symbol:
        """Sizes that have been equal in every call so far share a symbol."""
        if seen in self._symbols:
            self.guard(Test.EQUALS, source, self._symbols[seen].source)
            return self._symbols[seen]
        self.guard(Test.BETWEEN, source, 2, sizes.MAX_EXTENT)
        self._symbols[seen] = self._symbol(source, 2, sizes.MAX_EXTENT)
        return self._symbols[seen]

    def _is_static(self, seen: tuple[int, ...]) -> bool:
        """A short axis that is compiled in runs several times faster, which on much data pays for a few variants."""
        most = _MOST_SHORT_EXTENTS if self._has_large_array and seen not in self._symbols else 1
        return seen[-1] < 2 or (seen[-1] <= SMALL_EXTENT and len(set(seen)) <= most)

    def _array_type(self, source: Source, array: np.ndarray) -> Array:
        dtype = Attribute(source, "dtype")
        self.guard(Test.IS if array.dtype.isbuiltin == 1 else Test.EQUALS, dtype, array.dtype)
        histories = [self.history.observe((source, array.ndim, axis), n) for axis, n in enumerate(array.shape)]
        self._has_large_array |= array.size >= _LARGE_ARRAY
        static = list(map(self._is_static, histories))
        fixed = tuple(n if is_static else None for n, is_static in zip(array.shape, static, strict=True))
        self.guards.update(dict.fromkeys(shape_guards(source, fixed)))
        shape: list[Dim] = [
            self._extent_symbol(item(Attribute(source, "shape"), axis), seen).size if n is None else n
            for axis, (n, seen) in enumerate(zip(fixed, histories, strict=True))
        ]
        for contiguity, order in contiguity_guards(source, array.ndim):
            if self.examples[contiguity.sources[0]]:
                self.guards[contiguity] = None
                return Array.dense(array.dtype, shape, order)
        layout = layout_of(array)
        self.guard(Test.HOLDS, computed(_has_layout, source, array.strides, layout))
        return Array(array.dtype, tuple(shape), *layout)

    def _record(self, source: Source, value: Any) -> Variable | None:
        cls = type(value)

        def attributes(*names: str) -> list[Variable]:
            return [Lazy(Attribute(source, name)) for name in names]

        if cls is Grid:
            self.guard(Test.EQUALS, computed(len, source), len(value))
            return GridVariable((Lazy(item(source, at)) for at in range(len(value))), cls, source)
        if issubclass(cls, tuple) and len(value) <= LONGEST_TRACKED and (cls is tuple or is_plain_tuple_class(cls)):
            self.guard(Test.EQUALS, computed(len, source), len(value))
            return TupleVariable((Lazy(item(source, at)) for at in range(len(value))), cls, source)
        if cls is slice:
            return SliceVariable(attributes("start", "stop", "step"), source=source)
        if cls is range:
            return self._range(source, value)
        if cls is types.MethodType:
            return MethodVariable(attributes("__func__", "__self__"), source=source)
        if issubclass(cls, functools.partial) and cls.__call__ is functools.partial.__call__:
            return PartialVariable(attributes("func", "args", "keywords"), cls, source)
        if cls in _DICT_VIEWS and type(_viewed(value)) is dict:
            table = self.load(computed(_viewed, source))
            return DictView([table, Const(_DICT_VIEWS[cls])], cls, source)
        if cls in GETTERS and _getter_arguments(value):
            arguments = self.load(computed(_getter_arguments, source))
            return GetterVariable([Const(cls), arguments], cls, source)
        if cls is types.BuiltinFunctionType:
            owner, name = Attribute(source, "__self__"), value.__name__
            home = random.Random.__mro__[1] if type(value.__self__) is random.Random else type(value.__self__)
            if isinstance(vars(home).get(name), types.MethodDescriptorType):
                self.guard(Test.EQUALS, Attribute(source, "__name__"), name)
                self.guard(Test.HAS_TYPE, owner, type(value.__self__))
                return MethodVariable([Const(getattr(home, name)), Lazy(owner)], cls, source)
        return None

    def _range(self, source: Source, value: range) -> Variable:
        start, stop, step = (Attribute(source, name) for name in ("start", "stop", "step"))
        fields: list[Variable] = [*map(Lazy, (start, stop, step, computed(range_length, source)))]
        if not self.history.varies(step, value.step):
            self.guard(Test.EQUALS, step, value.step)
            fields[2] = Const(value.step)
        return RangeVariable(fields, source=source)

    def _mutable(self, source: Source, value: Any) -> Variable:
        if type(value) is Parked:
            layout, fields = Attribute(source, "layout"), Attribute(source, "fields")
            self.guard(Test.IS, layout, value.layout)
            kind, cls, keys, flags = value.layout
            variable: Mutable = kind(cls)
            places = {key: item(fields, at) for at, key in enumerate(key for key in keys if key not in dict(flags))}
            self.parked[variable] = {
                key: Lazy(places[key]) if key in places else Const(dict(flags)[key]) for key in keys
            }
            self.parking.update(places.values())
        else:
            variable = _CONTAINERS.get(type(value), ObjectVariable)(type(value), source)
        self.objects[id(value)] = source, variable
        return variable

    def size_source(self, dim: Dim) -> Source:
        """The source for a size that follows from the inputs."""

        def of_symbol(symbol: Symbol) -> Source:
            if isinstance(symbol, Derived):
                return computed(sizes.FUNCTIONS[symbol.function], *map(self.size_source, symbol.operands))
            return symbol.source

        if not isinstance(dim, Size):
            return Fixed(dim)
        terms = [
            functools.reduce(
                functools.partial(computed, operator.mul),
                [*map(of_symbol, monomial), *([Fixed(factor)] if factor != 1 or not monomial else [])],
            )
            for monomial, factor in sizes.ordered_terms(dim)
        ]
        return functools.reduce(functools.partial(computed, operator.add), terms)


def _has_layout(array: np.ndarray, strides: tuple[int, ...], layout: Any) -> bool:
    return array.strides == strides or (layout_of(array) == layout and not array.flags.forc)


def _viewed(view: Any) -> Any:
    return gc.get_referents(view)[0]  # `view.mapping` gives only a proxy.


def _getter_arguments(getter: Any) -> tuple[Any, ...] | None:
    cls, arguments = getter.__reduce__()
    return arguments if cls is type(getter) else None  # Not for a `methodcaller` with keywords.
