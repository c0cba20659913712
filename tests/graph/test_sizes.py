"""Symbolic sizes agree with integer arithmetic, and whatever is proved of them is true."""

import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sot.graph import sizes
from sot.graph.sizes import Derived, Symbol

quick = settings(max_examples=200, deadline=None, derandomize=True, database=None)
SMALL = st.integers(-4, 4)
OPERATIONS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (sizes.minimum, min),
    (sizes.maximum, max),
    (sizes.wrap, lambda index, extent: index + extent if index < 0 else index),
    (sizes.stretch, lambda a, b: b if a == 1 else a),
]


@st.composite
def worlds(draw):
    """Sizes, each with its value, over symbols whose bounds are earlier sizes; and the value of each symbol."""
    known, values = [(number, number) for number in (0, 1, draw(SMALL))], {}
    for step in range(draw(st.integers(3, 9))):
        (a, x), (b, y) = sorted((draw(st.sampled_from(known[::-1])) for _ in range(2)), key=lambda pair: pair[1])
        kind = "symbol" if step < 2 else draw(st.sampled_from(["symbol", "quotient", "operation", "operation"]))
        if kind == "symbol":
            low, high = draw(st.sampled_from([(a, b), (a, None), (None, b), (None, None)]))
            symbol = Symbol(low, high)
            values[symbol] = draw(st.integers(x - 3 * (low is None), y + 3 * (high is None)))
            known.append((symbol.size, values[symbol]))
        elif kind == "quotient":
            divisor, z = draw(st.sampled_from([(2, 2), (3, 3), *(pair for pair in known if pair[1] > 0)]))
            known.append((sizes.floordiv(b, divisor), y // z))
        else:
            symbolic, concrete = draw(st.sampled_from(OPERATIONS))
            known.append((symbolic(a, b), concrete(x, y)) if draw(st.booleans()) else (symbolic(b, a), concrete(y, x)))
    return known, values


def value_of(dim, values):
    def value(symbol):
        if isinstance(symbol, Derived):
            return sizes.FUNCTIONS[symbol.function](*(value_of(operand, values) for operand in symbol.operands))
        return values[symbol]

    return sizes.evaluate(dim, value)


@quick
@given(worlds())
def test_sizes_have_the_values_of_what_they_stand_for(world):
    known, values = world
    for dim, value in known:
        assert value_of(dim, values) == sizes.substitute(dim, values) == value


@quick
@given(worlds())
def test_nothing_false_is_proved(world):
    known, _ = world
    for a, x in known:
        for b, y in known[1:]:
            for factor in (1, -1, 2):
                # This is -1, the falsehood that is nearest to being true.
                assert not sizes.nonnegative(a - factor * b - (x - factor * y) - 1)


@quick
@given(worlds())
def test_division_undoes_multiplication(world):
    known, _ = world
    (a, _), (b, _) = known[-2:]
    assert sizes.exact_quotient(a * b, b) == (None if b == 0 else a)


n = Symbol(1, sizes.MAX_EXTENT, name="n").size
i = Symbol(0, n - 1, name="i").size
j = Symbol(0, i, name="j").size


@pytest.mark.parametrize(
    "index",
    [i, n - 1 - i, i - j, sizes.floordiv(i + j, 2), sizes.minimum(i + 1, n - 1), sizes.maximum(j - 1, 0)],
    ids=repr,
)
def test_usual_indices_are_proved_in_range(index):
    assert sizes.within(index, 0, n - 1)


def test_a_fact_about_the_inputs_is_assumed_only_if_it_holds_now():
    extent, asked = Symbol(0), []
    extent.example = 10
    index = Symbol(0, 4).size

    def assume(size):
        asked.append(size)
        return True

    assert not sizes.nonnegative(extent.size - index)
    assert not sizes.nonnegative(extent.size - 3 * index, assume)
    assert sizes.nonnegative(extent.size - index, assume)
    assert asked == [extent.size - 4]
