"""Writes LLVM IR as text. Every operation takes scalars or vectors alike, and broadcasts a scalar where needed."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import operator
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sot.codegen.machine.target import Target

I1, I8, I16, I32, I64, F32, F64, PTR = "i1", "i8", "i16", "i32", "i64", "float", "double", "ptr"
BITS = {I1: 1, I8: 8, I16: 16, I32: 32, I64: 64, "i128": 128, "half": 16, F32: 32, F64: 64, PTR: 64}
_MOST_HALF_LANES = 8  # LLVM aborts on a strict cast to halves that is wider than the x86 instruction.
_MANGLED = {F32: "f32", F64: "f64", "half": "f16", PTR: "p0"}
_FOLDED = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_RARELY = '!prof !{!"branch_weights", i32 1, i32 4000}'
_STRICT = 'metadata !"fpexcept.strict"'
_NEAREST = 'metadata !"round.tonearest"'


def type_text(kind: str, lanes: int) -> str:
    return kind if lanes == 1 else f"<{lanes} x {kind}>"


def mangle(kind: str, lanes: int) -> str:
    return ("" if lanes == 1 else f"v{lanes}") + _MANGLED.get(kind, kind)


def _operator(integer: str, real: str = "", reflected: bool = False) -> Callable[[Reg, Any], Reg]:
    def method(self: Reg, other: Any) -> Reg:
        return self.b.binary(real if self.is_float else integer, *((other, self) if reflected else (self, other)))

    return method


def _comparison(integer: str, real: str) -> Callable[[Reg, Any], Reg]:
    return lambda self, other: self.b.compare(real if self.is_float else integer, self, other)


class Reg:
    """A value. Its operators are signed for integers, and do not keep track of floating-point conditions."""

    __slots__ = ("b", "comparison", "constant", "function", "kind", "lanes", "text")

    def __init__(self, b: Emitter, text: str, kind: str, lanes: int = 1, function: _Function | None = None) -> None:
        self.b, self.text, self.kind, self.lanes, self.function = b, text, kind, lanes, function
        self.constant: Any = None
        self.comparison: tuple[str, Reg, Reg] | None = None  # If it is a strict comparison of two floats.

    @property
    def type(self) -> str:
        return type_text(self.kind, self.lanes)

    @property
    def mangled(self) -> str:
        """The type, as part of an intrinsic's name."""
        return mangle(self.kind, self.lanes)

    @property
    def is_float(self) -> bool:
        return self.kind in (F32, F64)

    __add__, __radd__ = _operator("add", "fadd"), _operator("add", "fadd", True)
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", True)
    __mul__, __rmul__ = _operator("mul", "fmul"), _operator("mul", "fmul", True)
    __truediv__, __rtruediv__ = _operator("sdiv", "fdiv"), _operator("sdiv", "fdiv", True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __lt__, __le__ = _comparison("slt", "olt"), _comparison("sle", "ole")
    __gt__, __ge__ = _comparison("sgt", "ogt"), _comparison("sge", "oge")
    eq, ne = _comparison("eq", "oeq"), _comparison("ne", "une")

    def __neg__(self) -> Reg:
        return self.b.emit(f"fneg {self.b.typed(self)}", self.kind, self.lanes) if self.is_float else 0 - self

    def __invert__(self) -> Reg:
        return self.b.const(not self.constant, I1) if self.kind == I1 and self.constant is not None else self ^ -1

    def __abs__(self) -> Reg:
        return self.b.intrinsic("fabs", self) if self.is_float else self.b.select(self < 0, -self, self)


def any_of(conditions: Iterable[Reg]) -> Reg:
    """There must be at least one."""
    return functools.reduce(operator.or_, conditions)


def all_of(conditions: Iterable[Reg]) -> Reg:
    return functools.reduce(operator.and_, conditions)


class Variable:
    """A mutable value, which LLVM keeps in a register."""

    def __init__(self, b: Emitter, kind: str, lanes: int = 1, initial: Any = None) -> None:
        self.b, self.kind, self.lanes = b, kind, lanes
        self.address = b.alloca(type_text(kind, lanes))
        if initial is not None:
            self.set(initial)

    def get(self) -> Reg:
        return self.b.load(self.address, self.kind, self.lanes)

    def set(self, value: Any) -> None:
        self.b.store(self.b.splat(self.b.lift(value, self.kind), self.lanes), self.address)


class _Function:
    def __init__(self, header: str) -> None:
        self.header = header
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.tail: list[str] = []  # Blocks that are written out of line.
        self.block = "start"
        self.captured: dict[str, tuple[Reg, str]] = {}  # Values of the enclosing function, and their names here.


class Emitter:
    """One module. `known` remembers values for as long as the code that computed them dominates."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.symbols: dict[str, int] = {}  # What the linker must supply.
        self.objects: list[Any] = []  # Whatever must outlive the code.
        self.known: dict[Any, Any] = {}
        self._globals: dict[str, str] = {}
        self._functions: list[str] = []
        self._names: dict[int, str] = {}
        self._alias_classes: dict[Hashable, int] = {}
        self._counter = itertools.count()
        self.current = self._just_closed = _Function("")

    def text(self) -> str:
        wide = '"prefer-vector-width"="512" "min-legal-vector-width"="512"' if self.target.has_masks else ""
        return "\n".join([*self._functions, *self._globals.values(), f"attributes #0 = {{ nounwind strictfp {wide} }}"])

    # Functions and blocks

    @contextlib.contextmanager
    def function(self, name: str, returns: str, kinds: Sequence[str], linkage: str = "") -> Iterator[list[Reg]]:
        """A value of an enclosing function may be used inside, if the first parameter is a context: see `context`."""
        parameters = ", ".join(f"{kind} %a{at}" for at, kind in enumerate(kinds))
        outer, known = self.current, self.known
        self.current = function = _Function(f'define {linkage} {returns} @"{name}"({parameters}) #0 {{')
        self.known = dict(known)
        try:
            yield [Reg(self, f"%a{at}", kind, 1, function) for at, kind in enumerate(kinds)]
        finally:
            self.current, self.known, self._just_closed = outer, known, function
        body = ["entry:", *function.entry, "br label %start", "start:", *function.lines, *function.tail]
        self._functions.append("\n".join([function.header, *body, "}"]))

    def context(self) -> Reg:
        """Pack what the function that was just closed has borrowed from this one."""
        captured = list(self._just_closed.captured.values())
        context = self.alloca(f"[{max(len(captured), 1)} x i64]")
        for at, (value, _) in enumerate(captured):
            self.store(value, self.offset(context, at, I64))
        return context

    def ref(self, value: Reg) -> str:
        """A value's name in the current function, which borrows it through its context if it is another's."""
        function = self.current
        if value.function is function or value.function is None:
            return value.text
        if value.text not in function.captured:
            assert value.lanes == 1
            name = f"%b{len(function.captured)}"
            function.entry.append(f"{name}.at = getelementptr i64, ptr %a0, i64 {len(function.captured)}")
            function.entry.append(f"{name} = load {value.kind}, ptr {name}.at")
            function.captured[value.text] = value, name
        return function.captured[value.text][1]

    def typed(self, value: Reg) -> str:
        return f"{value.type} {self.ref(value)}"

    def do(self, text: str) -> None:
        self.current.lines.append(text)

    def emit(self, text: str, kind: str, lanes: int = 1) -> Reg:
        name = f"%r{next(self._counter)}"
        self.current.lines.append(f"{name} = {text}")
        return Reg(self, name, kind, lanes, self.current)

    def label(self) -> str:
        return f"L{next(self._counter)}"

    def place(self, label: str) -> None:
        self.do(f"{label}:")
        self.current.block = label

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def branch(self, condition: Reg, yes: str, no: str, rarely: bool = False) -> None:
        self.do(f"br {self.typed(condition)}, label %{yes}, label %{no}" + (f", {_RARELY}" if rarely else ""))

    def leave_if(self, condition: Reg, label: str, rarely: bool = True) -> None:
        if condition.constant is not False:
            rest = self.label()
            self.branch(condition, label, rest, rarely)
            self.place(rest)

    def ret(self, value: Reg | None = None) -> None:
        self.do(f"ret {self.typed(value)}" if value else "ret void")

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """What becomes `known` inside is forgotten afterwards."""
        known, self.known = self.known, dict(self.known)
        try:
            yield
        finally:
            self.known = known

    @contextlib.contextmanager
    def aside(self, label: str) -> Iterator[None]:
        """Write a block out of line. It must end with a jump or a return."""
        function = self.current
        lines, block, function.lines = function.lines, function.block, []
        self.place(label)
        with self.scope():
            yield
        function.tail += function.lines
        function.lines, function.block = lines, block

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """Take back what was written, if an exception comes out."""
        function, functions = self.current, len(self._functions)
        lines, block, count, tail = function.lines, function.block, len(function.lines), len(function.tail)
        try:
            with self.scope():
                yield
        except BaseException:
            del lines[count:], function.tail[tail:], self._functions[functions:]
            function.lines, function.block = lines, block
            raise

    @contextlib.contextmanager
    def when(self, condition: Reg, rarely: bool = False) -> Iterator[None]:
        yes, rest = self.label(), self.label()
        self.branch(condition, yes, rest, rarely)
        self.place(yes)
        with self.scope():
            yield
        self.jump(rest)
        self.place(rest)

    def either(self, condition: Reg, yes: Callable[[], Any], no: Callable[[], Any]) -> None:
        labels, rest = (self.label(), self.label()), self.label()
        self.branch(condition, *labels)
        for label, arm in zip(labels, (yes, no), strict=True):
            self.place(label)
            with self.scope():
                arm()
            self.jump(rest)
        self.place(rest)

    @contextlib.contextmanager
    def forever(self) -> Iterator[str]:
        """A loop; gives the label that leaves it."""
        head, rest = self.label(), self.label()
        self.jump(head)
        self.place(head)
        with self.scope():
            yield rest
        self.jump(head)
        self.place(rest)

    @contextlib.contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1) -> Iterator[Reg]:
        """`for index in range(start, stop, step)`. One that is known to run once is no loop."""
        start, stop = self.lift(start, I64), self.lift(stop, I64)
        if start.constant is not None and stop.constant is not None and 0 < stop.constant - start.constant <= step:
            with self.scope():
                yield start
            return
        before, body, latch, rest = self.label(), self.label(), self.label(), self.label()
        self.jump(before)
        self.place(before)
        self.branch(start < stop, body, rest)
        self.place(body)
        index = self.emit(f"phi i64 [{self.ref(start)}, %{before}], [%{latch}.next, %{latch}]", I64)
        with self.scope():
            yield index
        self.jump(latch)
        self.place(latch)
        self.do(f"%{latch}.next = add nsw i64 {index.text}, {step}")
        self.branch(Reg(self, f"%{latch}.next", I64, 1, self.current) < stop, body, rest)
        self.place(rest)

    # Constants and names from outside

    def const(self, value: Any, kind: str) -> Reg:
        if kind in (F32, F64):
            value = float(np.float32(value) if kind == F32 else value)
            text = "0x" + struct.pack(">d", value).hex()
        elif kind == PTR:
            text = "null"
        elif kind == I1:
            value = bool(value)
            text = str(value).lower()
        else:
            half = 1 << BITS[kind] - 1
            value = (int(value) + half) % (2 * half) - half
            text = str(value)
        reg = Reg(self, text, kind)
        reg.constant = value
        return reg

    def lift(self, value: Any, kind: str) -> Reg:
        return value if isinstance(value, Reg) else self.const(value, kind)

    def vector(self, values: Sequence[Any], kind: str) -> Reg:
        if len(values) == 1:
            return self.const(values[0], kind)
        return Reg(self, f"<{', '.join(f'{kind} {self.const(x, kind).text}' for x in values)}>", kind, len(values))

    def address(self, name: str, address: int) -> Reg:
        """A pointer that the linker fills in, so that the object code does not depend on it."""
        self.symbols[name] = address
        self._globals.setdefault(name, f'@"{name}" = external global i8')
        return Reg(self, f'@"{name}"', PTR)

    def object(self, value: Any) -> Reg:
        """A borrowed reference to a Python object."""
        if id(value) not in self._names:
            self._names[id(value)] = f"object.{len(self._names)}"
            self.objects.append(value)
        return self.address(self._names[id(value)], id(value))

    def table(self, values: Sequence[Any], kind: str, writable: bool = False) -> Reg:
        items = ", ".join(self.typed(self.lift(value, kind)) for value in values)
        name = f"table.{len(self._globals)}"
        storage = "global" if writable else "constant"
        self._globals[name] = f'@"{name}" = private {storage} [{len(values)} x {kind}] [{items}], align 64'
        return Reg(self, f'@"{name}"', PTR)

    def alias_notes(self, name: Hashable) -> str:
        """Metadata by which LLVM knows that accesses under different names never overlap."""
        number = 1 + 2 * self._alias_classes.setdefault(name, len(self._alias_classes))
        self._globals["!0"] = '!0 = !{!"memory"}'
        type_note = f'!{number} = !{{!"{number}", !0, i64 0}}'
        access_note = f"!{number + 1} = !{{!{number}, !{number}, i64 0}}"
        self._globals[f"!{number}"] = f"{type_note}\n{access_note}"
        return f", !tbaa !{number + 1}"

    def own(self, name: str) -> Reg:
        """A function of this module."""
        return Reg(self, f'@"{name}"', PTR)

    def call(self, function: Reg, returns: str, *arguments: Reg, attributes: str = "") -> Any:
        text = f"call {returns} {self.ref(function)}({', '.join(map(self.typed, arguments))}) {attributes}"
        return self.do(text) if returns == "void" else self.emit(text, returns)

    def extern(self, name: str, address: int, returns: str, *arguments: Any, attributes: str = "") -> Any:
        """Call a C function. Python ints are passed as 64 bits."""
        values = [self.lift(argument, I64) for argument in arguments]
        self.symbols[name] = address
        self._globals.setdefault(name, f'declare {returns} @"{name}"({", ".join(x.type for x in values)})')
        return self.call(self.own(name), returns, *values, attributes=attributes)

    def raw_intrinsic(self, name: str, kind: str, lanes: int, arguments: Sequence[str], flags: str = "") -> Any:
        """LLVM's parser declares an intrinsic at its first call."""
        text = f"call {flags} {type_text(kind, lanes)} @llvm.{name}({', '.join(arguments)})"
        return self.do(text) if kind == "void" else self.emit(text, kind, lanes)

    def intrinsic(self, name: str, *operands: Any, extra: Sequence[str] = ()) -> Reg:
        """An intrinsic whose operands and result have one type."""
        values = self.matched(*operands)
        kind, lanes = values[0].kind, values[0].lanes
        return self.raw_intrinsic(f"{name}.{mangle(kind, lanes)}", kind, lanes, [*map(self.typed, values), *extra])

    def strict(self, name: str, *operands: Any) -> Reg:
        """A floating-point operation that raises exactly its own flags: it is never dropped, nor speculated."""
        extra = [_STRICT] if name in ("floor", "ceil", "trunc", "roundeven") else [_NEAREST, _STRICT]
        return self.intrinsic(f"experimental.constrained.{name}", *operands, extra=extra)

    def strict_cast(self, name: str, value: Reg, kind: str) -> Reg:
        if "half" in (kind, value.kind) and value.lanes > _MOST_HALF_LANES:
            parts = (range(value.lanes // 2), range(value.lanes // 2, value.lanes))
            low, high = (self.strict_cast(name, self.shuffle(value, None, part), kind) for part in parts)
            return self.shuffle(low, high, range(value.lanes))
        suffix = f"{mangle(kind, value.lanes)}.{value.mangled}"
        extra = [_NEAREST, _STRICT] if name == "fptrunc" else [_STRICT]
        arguments = [self.typed(value), *extra]
        return self.raw_intrinsic(f"experimental.constrained.{name}.{suffix}", kind, value.lanes, arguments)

    # Arithmetic

    def splat(self, value: Reg, lanes: int) -> Reg:
        if value.lanes == lanes:
            return value
        assert value.lanes == 1
        if value.constant is not None:
            return Reg(self, f"splat ({self.typed(value)})", value.kind, lanes)
        key = ("splat", value.text, lanes, self.current)
        if key not in self.known:
            type_ = type_text(value.kind, lanes)
            first = self.emit(f"insertelement {type_} poison, {self.typed(value)}, i64 0", value.kind, lanes)
            text = f"shufflevector {self.typed(first)}, {type_} poison, <{lanes} x i32> zeroinitializer"
            self.known[key] = self.emit(text, value.kind, lanes)
        return self.known[key]

    def matched(self, *operands: Any) -> list[Reg]:
        """Operands with one type: Python numbers become constants, and scalars fill the lanes."""
        given = [x for x in operands if isinstance(x, Reg)]
        lanes = max(x.lanes for x in given)
        return [self.splat(self.lift(x, given[0].kind), lanes) for x in operands]

    def binary(self, name: str, a: Any, b: Any) -> Reg:
        kind = (a if isinstance(a, Reg) else b).kind
        a, b = self.lift(a, kind), self.lift(b, kind)
        if kind == I1 and name in ("and", "or"):
            for mine, other in ((a, b), (b, a)):
                if mine.constant is not None:
                    return other if mine.constant == (name == "and") else mine
        elif name in _FOLDED and a.constant is not None and b.constant is not None:
            return self.const(_FOLDED[name](a.constant, b.constant), kind)
        elif (name in ("add", "sub") and b.constant == 0) or (name == "mul" and b.constant == 1):
            return a
        a, b = self.matched(a, b)
        return self.emit(f"{name} {self.typed(a)}, {self.ref(b)}", kind, a.lanes)

    def compare(self, predicate: str, a: Any, b: Any) -> Reg:
        """A comparison of floats is quiet. Left to itself, LLVM picks instructions that a NaN makes signal.

        It does so for equality too, if it finds that one side is infinite.
        """
        constants = [x.constant if isinstance(x, Reg) else x for x in (a, b)]
        has_finite_side = any(x is not None and math.isfinite(x) for x in constants)
        a, b = self.matched(a, b)
        is_quiet = predicate in ("uno", "ord") or (predicate in ("oeq", "une") and has_finite_side)
        if a.is_float and not is_quiet:
            arguments = [self.typed(a), self.typed(b), f'metadata !"{predicate}"', _STRICT]
            result = self.raw_intrinsic(f"experimental.constrained.fcmp.{a.mangled}", I1, a.lanes, arguments)
            result.comparison = predicate, a, b
            return result
        return self.emit(f"{'fcmp' if a.is_float else 'icmp'} {predicate} {self.typed(a)}, {self.ref(b)}", I1, a.lanes)

    def select(self, condition: Reg, yes: Any, no: Any) -> Reg:
        kind = next((x.kind for x in (yes, no) if isinstance(x, Reg)), I64)
        yes, no = self.lift(yes, kind), self.lift(no, kind)
        if condition.constant is not None or yes is no:
            return yes if condition.constant else no
        lanes = max(condition.lanes, yes.lanes, no.lanes)
        yes, no = self.splat(yes, lanes), self.splat(no, lanes)
        return self.emit(f"select {self.typed(condition)}, {self.typed(yes)}, {self.typed(no)}", kind, lanes)

    def convert(self, name: str, value: Reg, kind: str) -> Reg:
        if value.kind == kind:
            return value
        return self.emit(f"{name} {self.typed(value)} to {type_text(kind, value.lanes)}", kind, value.lanes)

    def resize(self, value: Reg, kind: str, signed: bool = True) -> Reg:
        """An integer at another width."""
        widen = "sext" if signed and value.kind != I1 else "zext"
        return self.convert("trunc" if BITS[kind] < BITS[value.kind] else widen, value, kind)

    def overflowing(self, name: str, a: Any, b: Any) -> tuple[Reg, Reg]:
        """The wrapped result of "sadd", "umul" or the like, and whether it overflowed."""
        a, b = self.matched(a, b)
        pair = f"{{{a.type}, {type_text(I1, a.lanes)}}}"
        both = self.raw_intrinsic(f"{name}.with.overflow.{a.mangled}", pair, 1, [self.typed(a), self.typed(b)])
        result = self.emit(f"extractvalue {self.typed(both)}, 0", a.kind, a.lanes)
        return result, self.emit(f"extractvalue {self.typed(both)}, 1", I1, a.lanes)

    def shuffle(self, a: Reg, b: Reg | None, picks: Sequence[int]) -> Reg:
        if len(picks) == 1:
            return self.emit(f"extractelement {self.typed(a)}, i64 {picks[0]}", a.kind)
        second = self.typed(b) if b else f"{a.type} poison"
        order = self.typed(self.vector(picks, I32))
        return self.emit(f"shufflevector {self.typed(a)}, {second}, {order}", a.kind, len(picks))

    def mask_bits(self, mask: Reg) -> Reg:
        return self.emit(f"bitcast {self.typed(self.opaque(mask))} to i{mask.lanes}", f"i{mask.lanes}")

    def any(self, mask: Reg) -> Reg:
        if mask.lanes == 1:
            return mask
        return self.emit(f"icmp ne {self.typed(self.mask_bits(mask))}, 0", I1)

    # Memory

    def alloca(self, type_: str, align: int = 0) -> Reg:
        name = f"%r{next(self._counter)}"
        self.current.entry.append(f"{name} = alloca {type_}" + (f", align {align}" if align else ""))
        return Reg(self, name, PTR, 1, self.current)

    def at_entry(self, text: str) -> None:
        self.current.entry.append(text)

    def offset(self, pointer: Reg, count: Any, kind: str = I8) -> Reg:
        count = self.lift(count, I64)
        if count.constant == 0:
            return pointer
        lanes = max(pointer.lanes, count.lanes)
        return self.emit(f"getelementptr {kind}, {self.typed(pointer)}, {self.typed(count)}", PTR, lanes)

    def load(self, pointer: Reg, kind: str, lanes: int = 1, notes: str = "") -> Reg:
        text = f"load {type_text(kind, lanes)}, {self.typed(pointer)}, align {_align(kind)}{notes}"
        return self.emit(text, kind, lanes)

    def store(self, value: Reg, pointer: Reg, notes: str = "") -> None:
        self.do(f"store {self.typed(value)}, {self.typed(pointer)}, align {_align(value.kind)}{notes}")

    def masked_load(self, pointer: Reg, mask: Reg, otherwise: Reg) -> Reg:
        """Contiguous from one pointer, or a gather from a vector of them."""
        otherwise = self.splat(otherwise, mask.lanes)
        name = f"masked.{'load' if pointer.lanes == 1 else 'gather'}.{otherwise.mangled}.{pointer.mangled}"
        where = f"{pointer.type} align {_align(otherwise.kind)} {self.ref(pointer)}"
        return self.raw_intrinsic(name, otherwise.kind, mask.lanes, [where, self.typed(mask), self.typed(otherwise)])

    def opaque(self, mask: Reg) -> Reg:
        """The same mask in a mask register, of which LLVM can know nothing.

        LLVM 22 would else take its bits straight from a vector, by an instruction that reaches only 16 of the 32.
        """
        if self.target.has_masks and 1 < mask.lanes < 8:  # Narrower ones cannot be operands of assembly.
            wide = self.opaque(
                self.shuffle(mask, self.vector([False] * mask.lanes, I1), [min(lane, mask.lanes) for lane in range(8)])
            )
            return self.shuffle(wide, None, range(mask.lanes))
        if not self.target.has_masks or mask.lanes not in (8, 16, 32, 64):
            return mask
        call = f'call {mask.type} asm "", "=k,0"({self.typed(mask)}) nounwind willreturn memory(none)'
        return self.emit(call, I1, mask.lanes)

    def masked_store(self, value: Reg, pointer: Reg, mask: Reg) -> None:
        if pointer.lanes == 1 and value.kind in (I8, I16, I32):
            # If LLVM sees that just one lane is on, it forgets to truncate the value, and writes past the element.
            mask = self.opaque(mask)
        name = f"masked.{'store' if pointer.lanes == 1 else 'scatter'}.{value.mangled}.{pointer.mangled}"
        where = f"{pointer.type} align {_align(value.kind)} {self.ref(pointer)}"
        self.raw_intrinsic(name, "void", 1, [self.typed(value), where, self.typed(mask)])

    def atomic(self, operation: str, pointer: Reg, value: Any) -> Reg:
        operand = self.lift(value, I64)
        return self.emit(f"atomicrmw {operation} {self.typed(pointer)}, {self.typed(operand)} seq_cst", I64)

    def atomic_load(self, pointer: Reg) -> Reg:
        return self.emit(f"load atomic i64, {self.typed(pointer)} seq_cst, align 8", I64)

    def compare_and_swap(self, pointer: Reg, old: Any, new: Any) -> Reg:
        operands = ", ".join(self.typed(self.lift(x, I64)) for x in (old, new))
        pair = self.emit(f"cmpxchg {self.typed(pointer)}, {operands} seq_cst seq_cst", "{i64, i1}")
        return self.emit(f"extractvalue {self.typed(pair)}, 1", I1)


def _align(kind: str) -> int:
    return max(BITS[kind] // 8, 1)
