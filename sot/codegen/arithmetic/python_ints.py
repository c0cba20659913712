"""Python's ints in 64 bits. Whatever would not fit, or would raise, is left to Python through `fail_if`.

A check is left out where the sizes in the node's types show that it cannot fail.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

from sot.codegen.arithmetic import formulas
from sot.codegen.machine.llvm import F64, I64, Reg, Variable
from sot.codegen.values.context import Context
from sot.graph import sizes
from sot.graph.ir import Node, Value
from sot.graph.types import Scalar

EXACT_IN_DOUBLE = 2**53
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1


def is_exact_in_double(x: Reg) -> Reg:
    return x.b.compare("ule", x + EXACT_IN_DOUBLE, 2 * EXACT_IN_DOUBLE)


def _is_known(value: Value, low: int, high: int | None = None) -> bool:
    """Whether an int is certain to be at least `low`, and at most `high`."""
    if not isinstance(value.type, Scalar) or (size := value.type.size) is None:
        return False
    return sizes.nonnegative(size - low) if high is None else sizes.within(size, low, high)


def _checked(b: Context, node: Node, x: Reg | int, y: Reg, *, name: str) -> Reg:
    if _is_known(node.result, _LOWEST, _HIGHEST):
        return b.binary(f"{name} nsw", x, y)
    result, overflowed = b.overflowing("s" + name, x, y)
    b.fail_if(overflowed)
    return result


def _divide(b: Context, node: Node, x: Reg, y: Reg, *, part: int) -> Reg:
    """Part 0 is the quotient, and part 1 the remainder."""
    dividend, divisor = node.operands
    if not _is_known(divisor, 1):
        b.fail_if(y.eq(0) | (y.eq(-1) & x.eq(_LOWEST)))
    elif _is_known(dividend, 0):
        return b.binary(("udiv", "urem")[part], x, b.harmless(y))
    return formulas.divide_integers(b, x, y, signed=True)[part]


def _true_divide(b: Context, node: Node, x: Reg, y: Reg) -> Reg:
    for value, operand in zip(node.operands, (x, y), strict=True):
        if not _is_known(value, -EXACT_IN_DOUBLE, EXACT_IN_DOUBLE):
            b.fail_if(~is_exact_in_double(operand))
    if not _is_known(node.operands[1], 1):
        b.fail_if(y.eq(0))
    return formulas.rounded(b, "fdiv", b.convert("sitofp", x, F64), b.convert("sitofp", y, F64))


def _shift_left(b: Context, node: Node, x: Reg, y: Reg) -> Reg:
    b.fail_if(b.compare("ugt", y, 63))
    count = y & 63
    b.fail_if(((x << count) >> count).ne(x))
    return x << count


def _shift_right(b: Context, node: Node, x: Reg, y: Reg) -> Reg:
    if not _is_known(node.operands[1], 0):
        b.fail_if(y < 0)
    return x >> b.intrinsic("umin", y, 63)


def _power(b: Context, node: Node, x: Reg, y: Reg) -> Reg:
    def multiply(p: Reg, q: Reg, needed: Reg | None = None) -> Reg:
        product, overflowed = b.overflowing("smul", p, q)
        b.fail_if(overflowed & needed if needed else overflowed)
        return product

    if y.constant is not None and y.constant > 0:
        return formulas.by_squaring(x, y.constant, multiply)
    b.fail_if(y < 0)
    x, y = b.matched(x, b.intrinsic("smax", y, 0))
    result, base, left = (Variable(b, I64, x.lanes, value) for value in (1, x, y))
    with b.forever() as done:
        is_odd = (left.get() & 1).ne(0)
        result.set(b.select(is_odd, multiply(result.get(), base.get(), is_odd), result.get()))
        left.set(left.get() >> 1)
        b.leave_if(~b.any(left.get().ne(0)), done, rarely=False)
        base.set(multiply(base.get(), base.get(), left.get().ne(0)))
    return result.get()


def _absolute(b: Context, node: Node, x: Reg) -> Reg:
    if not _is_known(node.operands[0], _LOWEST + 1):
        b.fail_if(x.eq(_LOWEST))
    return abs(x)


def _factorial(b: Context, node: Node, n: Reg) -> Reg:
    return _rising_product(b, n, n, divides=False)


def _combinations(b: Context, node: Node, n: Reg, k: Reg) -> Reg:
    b.fail_if((n < 0) | (k < 0))
    count = b.intrinsic("smax", b.intrinsic("smin", k, n - k), 0)
    return b.select(k > n, 0, _rising_product(b, n, count, divides=True))


def _rising_product(b: Context, last: Reg, count: Reg, divides: bool) -> Reg:
    """Of `count` consecutive ints up to `last`. If it `divides`, that is by the factorial of `count`."""
    b.fail_if(b.compare("ugt", count, 63))
    last, count = b.matched(last, count & 63)
    result, step = Variable(b, I64, last.lanes, 1), Variable(b, I64, initial=1)
    with b.forever() as done:
        is_due = count >= step.get()
        b.leave_if(~b.any(is_due), done, rarely=False)
        product, overflowed = b.overflowing("smul", result.get(), last - count + step.get())
        b.fail_if(overflowed & is_due)
        result.set(b.select(is_due, b.binary("udiv", product, step.get()) if divides else product, result.get()))
        step.set(step.get() + 1)
    return result.get()


# Each takes the context, the node and its operands.
OPERATIONS: dict[Any, Callable[..., Reg]] = {
    operator.add: functools.partial(_checked, name="add"),
    operator.sub: functools.partial(_checked, name="sub"),
    operator.mul: functools.partial(_checked, name="mul"),
    operator.neg: lambda b, node, x: _checked(b, node, 0, x, name="sub"),
    operator.floordiv: functools.partial(_divide, part=0),
    operator.mod: functools.partial(_divide, part=1),
    operator.truediv: _true_divide,
    operator.lshift: _shift_left,
    operator.rshift: _shift_right,
    operator.pow: _power,
    operator.and_: lambda b, node, x, y: x & y,
    operator.or_: lambda b, node, x, y: x | y,
    operator.xor: lambda b, node, x, y: x ^ y,
    operator.invert: lambda b, node, x: ~x,
    operator.pos: lambda b, node, x: x,
    math.factorial: _factorial,
    math.comb: _combinations,
    abs: _absolute,
    min: lambda b, node, x, y: b.intrinsic("smin", x, y),
    max: lambda b, node, x, y: b.intrinsic("smax", x, y),
    int.bit_length: lambda b, node, x: 64 - b.intrinsic("ctlz", abs(x), extra=["i1 false"]),
    int.bit_count: lambda b, node, x: b.intrinsic("ctpop", abs(x)),
}
