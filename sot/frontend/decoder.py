"""Translates the bytecode of each supported CPython into neutral instructions."""

from __future__ import annotations

import builtins
import dis
import inspect
import operator
import sys
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from bytecode import ConcreteBytecode

from sot.frontend import intrinsics
from sot.frontend.instructions import (
    Advance,
    Branch,
    Call,
    CallUnpacked,
    Copy,
    Handler,
    Instruction,
    Invoke,
    Jump,
    LoadCell,
    LoadLocal,
    MakeCell,
    Pop,
    Push,
    PushGlobals,
    PushHandled,
    PushNull,
    Raise,
    Return,
    SetHandled,
    Spread,
    StoreLocal,
    Swap,
    TakeLocal,
    Unknown,
    Yield,
)
from sot.frontend.intrinsics import DONE, MISSING

_VERSION = sys.version_info[:2]
IS_SUPPORTED = sys.implementation.name == "cpython" and (3, 11) <= _VERSION <= (3, 15)
NULL_ABOVE_CALLABLE = _VERSION >= (3, 13)
_ITERATOR_SLOTS = 2 if _VERSION >= (3, 15) else 1
_EXIT_SLOTS = 2 if _VERSION >= (3, 14) else 1

_BINARY = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow", "@": "matmul",
    "<<": "lshift", ">>": "rshift", "&": "and_", "|": "or_", "^": "xor",
}  # fmt: skip
_OPERATORS = {
    **{symbol: getattr(operator, name) for symbol, name in _BINARY.items()},
    **{symbol + "=": getattr(operator, "i" + name.rstrip("_")) for symbol, name in _BINARY.items()},
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "[]": operator.getitem,
}  # fmt: skip
_UNARY: dict[str, Any] = {
    "UNARY_NEGATIVE": operator.neg, "UNARY_POSITIVE": operator.pos, "UNARY_INVERT": operator.invert,
    "LIST_TO_TUPLE": tuple, "TO_BOOL": bool, "FORMAT_SIMPLE": format,
    "INTRINSIC_UNARY_POSITIVE": operator.pos, "INTRINSIC_LIST_TO_TUPLE": tuple,
}  # fmt: skip
_BUILDERS: dict[str, Any] = {
    "BUILD_TUPLE": intrinsics.build_tuple, "BUILD_LIST": intrinsics.build_list, "BUILD_SET": intrinsics.build_set,
    "BUILD_STRING": intrinsics.build_string, "BUILD_SLICE": slice,
}  # fmt: skip
_ADDERS: dict[str, Any] = {
    "LIST_APPEND": list.append, "LIST_EXTEND": intrinsics.extend_list, "SET_ADD": set.add, "SET_UPDATE": set.update,
    "DICT_UPDATE": intrinsics.update_dict,
}  # fmt: skip
_IGNORED = frozenset(["NOP", "RESUME", "PRECALL", "KW_NAMES", "EXTENDED_ARG", "COPY_FREE_VARS", "NOT_TAKEN", "CACHE"])
_PREFIXES = ("KW_NAMES", "PRECALL", "EXTENDED_ARG")
_CONVERSIONS: tuple[Any, ...] = (None, str, repr, ascii)
_FUNCTION_PARTS = {1: "__defaults__", 2: "__kwdefaults__", 4: "__annotations__", 16: "__annotate__"}
_CLOSURE = 8


def slot_names(code: CodeType) -> tuple[str, ...]:
    """The names of a frame's slots. An argument that is also a cell has one slot."""
    return (*code.co_varnames, *(n for n in code.co_cellvars if n not in code.co_varnames), *code.co_freevars)


class _Skip(int):
    """A jump target inside the expansion of one CPython instruction: so many instructions on."""


def decode(code: CodeType) -> list[Instruction]:
    raw = list(dis.get_instructions(code))
    decoded: list[Instruction] = []
    starts: dict[int, int] = {}
    expansions = []
    line = code.co_firstlineno
    for at, inst in enumerate(raw):
        starts[inst.offset] = len(decoded)
        line = (inst.positions and inst.positions.lineno) or line
        expansion = list(_Translator(code, raw, at).translate())
        for part in expansion:
            part.line = line
        if expansion:
            first = at
            while first and raw[first - 1].opname in _PREFIXES:
                first -= 1
            expansion[0].offset = raw[first].offset
        decoded += expansion
        expansions.append((inst.offset, expansion))
    for at, part in enumerate(decoded):
        if isinstance(part, Jump):
            part.target = at + 1 + part.target if isinstance(part.target, _Skip) else starts[part.target]
    # The evaluator turns a generator's StopIteration into a RuntimeError itself, as CPython 3.11 does.
    implicit = {inst.offset for inst in raw if inst.argrepr == "INTRINSIC_STOPITERATION_ERROR"}
    entries = ConcreteBytecode.from_code(code, extended_arg=True).exception_table if code.co_exceptiontable else ()
    by_offset = dict(expansions)
    for entry in entries:
        if entry.target * 2 not in implicit:
            handler = Handler(starts[entry.target * 2], entry.stack_depth, entry.push_lasti)
            for offset in range(entry.start_offset * 2, entry.stop_offset * 2 + 1, 2):
                for part in by_offset.get(offset, ()):
                    part.handler = handler
    return decoded


def _rotate(count: int) -> list[Instruction]:
    """Brings the slot at depth `count` to the top."""
    return [Swap(depth) for depth in range(2, count + 1)]


def _statement(function: Callable[..., Any], count: int) -> list[Instruction]:
    return [Invoke(function, count), Pop()]


def _as_callable() -> list[Instruction]:
    return [PushNull()] if NULL_ABOVE_CALLABLE else [PushNull(), Swap(2)]


class _Translator:
    """Has a method for each opcode, or family of opcodes, that no table covers."""

    def __init__(self, code: CodeType, raw: list[dis.Instruction], at: int) -> None:
        self.code, self.raw, self.at = code, raw, at
        self.inst = raw[at]
        self.name, self.arg, self.value = self.inst.opname, self.inst.arg or 0, self.inst.argval

    def translate(self) -> Iterable[Instruction]:
        name = self.inst.argrepr if self.name == "CALL_INTRINSIC_1" else self.name.replace("_BORROW", "")
        if name in _IGNORED:
            return []
        if name in _UNARY:
            return [Invoke(_UNARY[name], 1)]
        if name in _BUILDERS:
            return [Invoke(_BUILDERS[name], self.arg)]
        if name in _ADDERS:
            return [Copy(self.arg + 1), Swap(2), *_statement(_ADDERS[name], 2)]
        if name.startswith("POP_JUMP"):
            return self._pop_jump(name.partition("_IF_")[2])
        if name in ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"):
            return [Jump(self.value)]
        if name in ("LOAD_FAST_LOAD_FAST", "STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST"):
            kinds = [LoadLocal if part.endswith("LOAD_") else StoreLocal for part in name.split("FAST")[:2]]
            return [kinds[0](self.arg >> 4), kinds[1](self.arg & 15)]
        method = getattr(self, name.lower(), None)
        return method() if method else [Unknown(name)]

    def _pop_jump(self, test: str) -> list[Instruction]:
        if test.endswith("NONE"):
            return [Branch(self.value, None, test == "NONE")]
        return [*([Invoke(bool, 1)] if _VERSION < (3, 13) else []), Branch(self.value, True, test == "TRUE")]

    def jump_if_true_or_pop(self) -> list[Instruction]:
        return [Copy(1), *self._pop_jump(self.name.split("_")[2]), Pop()]

    jump_if_false_or_pop = jump_if_true_or_pop

    # The stack and the variables

    def pop_top(self) -> list[Instruction]:
        return [Pop()]

    def push_null(self) -> list[Instruction]:
        return [PushNull()]

    def copy(self) -> list[Instruction]:
        return [Copy(self.arg)]

    def swap(self) -> list[Instruction]:
        return [Swap(self.arg)]

    def load_const(self) -> list[Instruction]:
        return [Push(self.code.co_consts[self.arg])]

    def load_small_int(self) -> list[Instruction]:
        return [Push(self.arg)]

    def load_common_constant(self) -> list[Instruction]:
        return [Push(sys.modules["opcode"]._common_constants[self.arg])]

    def load_assertion_error(self) -> list[Instruction]:
        return [Push(AssertionError)]

    def load_build_class(self) -> list[Instruction]:
        return [Push(builtins.__build_class__)]

    def load_fast(self) -> list[Instruction]:
        return [LoadLocal(self.arg)]

    load_fast_check = load_closure = load_fast

    def load_fast_and_clear(self) -> list[Instruction]:
        return [TakeLocal(self.arg)]

    def store_fast(self) -> list[Instruction]:
        return [StoreLocal(self.arg)]

    def delete_fast(self) -> list[Instruction]:
        return [LoadLocal(self.arg), Pop(), PushNull(), StoreLocal(self.arg)]

    def make_cell(self) -> list[Instruction]:
        return [MakeCell(self.arg)]

    def load_deref(self) -> list[Instruction]:
        return [LoadCell(self.arg)]

    def store_deref(self) -> list[Instruction]:
        return [LoadLocal(self.arg), *_statement(intrinsics.store_cell, 2)]

    def delete_deref(self) -> list[Instruction]:
        return [LoadCell(self.arg), Pop(), Push(MISSING), *self.store_deref()]

    def load_global(self) -> list[Instruction]:
        load = [PushGlobals(), Push(self.value), Invoke(intrinsics.load_global, 2)]
        return load + _as_callable() if self.arg & 1 else load

    def store_global(self) -> list[Instruction]:
        return [PushGlobals(), Push(self.value), *_statement(intrinsics.store_global, 3)]

    def delete_global(self) -> list[Instruction]:
        return [PushGlobals(), Push(self.value), *_statement(intrinsics.delete_global, 2)]

    def import_name(self) -> list[Instruction]:
        if _VERSION >= (3, 15) and self.arg & 1:  # A lazy import.
            return [Unknown(self.name)]
        return [Push(self.value), PushGlobals(), Invoke(intrinsics.import_name, 4)]

    def import_from(self) -> list[Instruction]:
        return [Copy(1), Push(self.value), Invoke(intrinsics.import_from, 2)]

    # Attributes, items and operators

    def load_attr(self) -> list[Instruction]:
        is_method = self.name == "LOAD_METHOD" or (_VERSION >= (3, 12) and self.arg & 1)
        return [Push(self.value), Invoke(getattr, 2), *(_as_callable() if is_method else [])]

    load_method = load_attr

    def load_super_attr(self) -> list[Instruction]:
        make = [Call(2)] if self.arg & 2 else [Pop(), Pop(), Call(0)]
        load = [PushNull(), Swap(3), Swap(2), *make, Push(self.value), Invoke(getattr, 2)]
        return load + _as_callable() if self.arg & 1 else load

    def store_attr(self) -> list[Instruction]:
        return [Push(self.value), *_rotate(3), *_statement(setattr, 3)]

    def delete_attr(self) -> list[Instruction]:
        return [Push(self.value), *_statement(delattr, 2)]

    def binary_op(self) -> list[Instruction]:
        return [Invoke(_OPERATORS[self.inst.argrepr], 2)]

    def compare_op(self) -> list[Instruction]:
        return [Invoke(_OPERATORS[self.value], 2), *([Invoke(bool, 1)] if "bool" in self.inst.argrepr else [])]

    def is_op(self) -> list[Instruction]:
        return [Invoke(operator.is_, 2), *([Invoke(operator.not_, 1)] if self.arg else [])]

    def contains_op(self) -> list[Instruction]:
        return [Swap(2), Invoke(operator.contains, 2), *([Invoke(operator.not_, 1)] if self.arg else [])]

    def unary_not(self) -> list[Instruction]:
        return [Invoke(bool, 1), Invoke(operator.not_, 1)]

    def binary_subscr(self) -> list[Instruction]:
        return [Invoke(operator.getitem, 2)]

    def binary_slice(self) -> list[Instruction]:
        return [Invoke(slice, 2), *self.binary_subscr()]

    def store_subscr(self) -> list[Instruction]:
        return [*_rotate(3), *_statement(operator.setitem, 3)]

    def store_slice(self) -> list[Instruction]:
        return [Invoke(slice, 2), *self.store_subscr()]

    def delete_subscr(self) -> list[Instruction]:
        return _statement(operator.delitem, 2)

    # Containers and text

    def build_map(self) -> list[Instruction]:
        return [Invoke(intrinsics.build_dict, 2 * self.arg)]

    def build_const_key_map(self) -> list[Instruction]:
        return [Invoke(intrinsics.build_dict_with_keys, self.arg + 1)]

    def map_add(self) -> list[Instruction]:
        return [Copy(self.arg + 2), Swap(3), Swap(2), *_statement(operator.setitem, 3)]

    def dict_merge(self) -> list[Instruction]:
        # Under the dict lie the positional arguments, then the two slots of the callable.
        copies = [Copy(self.arg + 4), Copy(self.arg + 4), Copy(self.arg + 3)]
        return [*copies, *_rotate(4), *_statement(intrinsics.merge_keywords, 4)]

    def unpack_sequence(self) -> list[Instruction]:
        return [Push(self.arg), Invoke(intrinsics.unpack, 2), Spread()]

    def unpack_ex(self) -> list[Instruction]:
        return [Push(self.arg & 255), Push(self.arg >> 8), Invoke(intrinsics.unpack_starred, 3), Spread()]

    def format_value(self) -> list[Instruction]:
        convert = [Invoke(_CONVERSIONS[self.arg & 3], 1)] if self.arg & 3 else []
        return [Swap(2), *convert, Swap(2), Invoke(format, 2)] if self.arg & 4 else [*convert, Invoke(format, 1)]

    def format_with_spec(self) -> list[Instruction]:
        return [Invoke(format, 2)]

    def convert_value(self) -> list[Instruction]:
        return [Invoke(_CONVERSIONS[self.arg], 1)]

    # Functions and calls

    def make_function(self) -> list[Instruction]:
        following = next(inst for inst in self.raw[self.at + 1 :] if inst.opname != "EXTENDED_ARG")
        flags = following.arg or 0 if following.opname == "SET_FUNCTION_ATTRIBUTE" else 0
        closure = (flags if _VERSION >= (3, 13) else self.arg) & _CLOSURE
        make = [PushGlobals(), *(_rotate(3) if closure else []), Invoke(intrinsics.make_function, 3 if closure else 2)]
        return make + [part for flag in (4, 2, 1) if self.arg & flag for part in self._set_part(flag)]

    def set_function_attribute(self) -> list[Instruction]:
        return [] if self.arg == _CLOSURE else self._set_part(self.arg)

    def _set_part(self, flag: int) -> list[Instruction]:
        return [Push(_FUNCTION_PARTS[flag]), Invoke(intrinsics.set_function_attribute, 3)]

    def call(self) -> list[Instruction]:
        for inst in reversed(self.raw[max(self.at - 4, 0) : self.at]):
            if inst.opname == "KW_NAMES":
                return [Call(self.arg, self.code.co_consts[inst.arg or 0])]
            if inst.opname not in _PREFIXES:
                break
        return [Call(self.arg)]

    def call_kw(self) -> list[Instruction]:
        names = next(inst for inst in reversed(self.raw[: self.at]) if inst.opname == "LOAD_CONST")
        return [Pop(), Call(self.arg, names.argval)]

    def call_function_ex(self) -> list[Instruction]:
        if _VERSION < (3, 14) and not self.arg & 1:
            return [Invoke(intrinsics.as_arguments, 1), CallUnpacked(1)]
        return [Swap(2), Invoke(intrinsics.as_arguments, 1), Swap(2), CallUnpacked(2)]

    def return_value(self) -> list[Instruction]:
        return [Return()]

    def return_const(self) -> list[Instruction]:
        return [*self.load_const(), Return()]

    # Loops and generators

    def get_iter(self) -> list[Instruction]:
        return [Invoke(iter, 1), *(PushNull() for _ in range(_ITERATOR_SLOTS - 1))]

    get_yield_from_iter = get_iter

    def for_iter(self) -> list[Instruction]:
        head = [Advance(_ITERATOR_SLOTS), Copy(1)]
        if _VERSION >= (3, 12):
            return [*head, Branch(self.value, DONE)]
        return [*head, Branch(_Skip(3), DONE, when=False), Pop(), Pop(), Jump(self.value)]

    def end_for(self) -> list[Instruction]:
        return [Pop() for _ in range(2 if _VERSION == (3, 12) else 1)]

    def pop_iter(self) -> list[Instruction]:
        return [Pop() for _ in range(_ITERATOR_SLOTS)]

    def return_generator(self) -> list[Instruction]:
        return [Push(None), Yield()] if self.code.co_flags & inspect.CO_GENERATOR else [Unknown(self.name)]

    def yield_value(self) -> list[Instruction]:
        return [Yield()]

    def send(self) -> list[Instruction]:
        step = [Copy(_ITERATOR_SLOTS + 1), Swap(2), Invoke(intrinsics.delegate, 2), Spread()]
        if _VERSION >= (3, 12):
            return [*step, Branch(self.value, True)]
        return [*step, Branch(_Skip(3), True, when=False), Swap(2), Pop(), Jump(self.value)]

    def end_send(self) -> list[Instruction]:
        return [part for _ in range(_ITERATOR_SLOTS) for part in (Swap(2), Pop())]

    def cleanup_throw(self) -> list[Instruction]:
        return [Raise(again=True)]  # Reached only by a throw into `yield from`, which is left to CPython.

    # Exceptions and `with`

    def raise_varargs(self) -> list[Instruction]:
        if self.arg == 0:
            return [PushHandled(), Invoke(intrinsics.active_exception, 1), Raise(again=True)]
        return [Invoke(intrinsics.as_exception if self.arg == 1 else intrinsics.with_cause, self.arg), Raise()]

    def reraise(self) -> list[Instruction]:
        return [Raise(again=True)]

    def push_exc_info(self) -> list[Instruction]:
        return [PushHandled(), Swap(2), Copy(1), SetHandled()]

    def pop_except(self) -> list[Instruction]:
        return [SetHandled()]

    def check_exc_match(self) -> list[Instruction]:
        return [Copy(2), Swap(2), Invoke(intrinsics.matches_exception, 2)]

    def before_with(self) -> list[Instruction]:
        enter = [Copy(1), Push("__enter__"), Invoke(intrinsics.special_method, 2), Swap(2)]
        return [*enter, Push("__exit__"), Invoke(intrinsics.special_method, 2), Swap(2), PushNull(), Call(0)]

    def load_special(self) -> list[Instruction]:
        if self.arg > 1:
            return [Unknown(self.name)]
        return [Push(("__enter__", "__exit__")[self.arg]), Invoke(intrinsics.special_method, 2), PushNull()]

    def with_except_start(self) -> list[Instruction]:
        return [Copy(3 + _EXIT_SLOTS), Copy(2), Invoke(intrinsics.exit_with_error, 2)]

    # `match`

    def get_len(self) -> list[Instruction]:
        return [Copy(1), Invoke(len, 1)]

    def match_sequence(self) -> list[Instruction]:
        return [Copy(1), Invoke(intrinsics.is_sequence, 1)]

    def match_mapping(self) -> list[Instruction]:
        return [Copy(1), Invoke(intrinsics.is_mapping, 1)]

    def match_keys(self) -> list[Instruction]:
        return [Copy(2), Copy(2), Invoke(intrinsics.match_keys, 2)]

    def match_class(self) -> list[Instruction]:
        return [Push(self.arg), Invoke(intrinsics.match_class, 4)]
