"""Symbolic integers: polynomials over symbols, and just enough reasoning to prove an index in range."""

from __future__ import annotations

import itertools
import math
import operator
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

Dim: TypeAlias = "int | Size"
Monomial: TypeAlias = "tuple[Symbol, ...]"

MAX_EXTENT = 2**47  # No address space holds more.
_UNKNOWN_ESTIMATE = 256
_PROOF_DEPTH = 10
_serials = itertools.count()
_serial = operator.attrgetter("serial")
_derived: weakref.WeakValueDictionary[tuple[str, Dim, Dim], Derived] = weakref.WeakValueDictionary()


class Bound(NamedTuple):
    """`scale * symbol` is bounded by at least one of `cases`."""

    cases: tuple[Dim, ...]
    scale: int = 1


class Symbol:
    """An integer that is known only at run time. Its bounds mention older symbols alone."""

    def __init__(
        self, low: Dim | None = None, high: Dim | None = None, *, name: str = "", estimate: int | None = None
    ) -> None:
        self.serial = next(_serials)
        self.name = name
        self.lower = [] if low is None else [Bound((low,))]
        self.upper = [] if high is None else [Bound((high,))]
        # Set when the symbol follows from the call's inputs, so that a guard can test it.
        self.example: int | None = None
        self.source: Any = None
        if estimate is None:
            limit = MAX_EXTENT if high is None else estimate_of(high)
            estimate = (limit + 1) // 2 if 0 <= limit < 2**30 else _UNKNOWN_ESTIMATE
        self.estimate = estimate  # Steers heuristics; never relied on.

    @property
    def size(self) -> Size:
        return Size({(self,): 1})

    def __repr__(self) -> str:
        return self.name or f"s{self.serial}"


def _wrap(index: int, extent: int) -> int:
    return index + extent if index < 0 else index


def _stretch(a: int, b: int) -> int:
    return b if a == 1 else a


FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "min": min,
    "max": max,
    "floordiv": operator.floordiv,
    "wrap": _wrap,
    "stretch": _stretch,
}


class Derived(Symbol):
    """One of FUNCTIONS applied to two sizes. Equal applications are the same symbol."""

    def __init__(self, function: str, a: Dim, b: Dim) -> None:
        super().__init__(estimate=FUNCTIONS[function](estimate_of(a), estimate_of(b) or 1))
        self.function, self.operands = function, (a, b)
        x, y = example_of(a), example_of(b)
        if x is not None and y is not None:
            self.example = FUNCTIONS[function](x, y)
        each, either = [Bound((a,)), Bound((b,))], [Bound((a, b))]
        if function == "min":
            self.lower, self.upper = either, each
        elif function == "max":
            self.lower, self.upper = each, either
        elif function == "wrap" and within(a, -b, b - 1):
            self.lower, self.upper = [Bound((0,))], [Bound((b - 1,))]
        elif function == "stretch":
            self.lower, self.upper = either, either
        elif function == "floordiv" and isinstance(b, int):
            self.lower, self.upper = [Bound((a - b + 1,), b)], [Bound((a,), b)]
            self.lower += [Bound((0,))] if nonnegative(a) else []
        elif function == "floordiv" and nonnegative(a):
            self.lower, self.upper = [Bound((0,))], [Bound((a,))]

    @classmethod
    def of(cls, function: str, a: Dim, b: Dim) -> Size:
        symbol = _derived.get((function, a, b))
        if symbol is None:
            symbol = _derived[function, a, b] = cls(function, a, b)
        return symbol.size

    def __repr__(self) -> str:
        return f"{self.function}({self.operands[0]}, {self.operands[1]})"


class Size:
    """A polynomial with at least one symbol. Arithmetic gives a plain int when the symbols cancel."""

    __slots__ = ("_hash", "symbols", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self.symbols = frozenset(itertools.chain.from_iterable(terms))
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Size) and self.terms == other.terms

    def __add__(self, other: Dim) -> Dim:
        return self if other == 0 else _collect([*self.terms.items(), *terms_of(other).items()])

    def __mul__(self, other: Dim) -> Dim:
        if other == 1:
            return self
        pairs = itertools.product(self.terms.items(), terms_of(other).items())
        return _collect((tuple(sorted(m + n, key=_serial)), a * b) for (m, a), (n, b) in pairs)

    def __neg__(self) -> Size:
        return Size({monomial: -factor for monomial, factor in self.terms.items()})

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        return render(self, repr)


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Dim:
    total: dict[Monomial, int] = {}
    for monomial, factor in terms:
        total[monomial] = total.get(monomial, 0) + factor
    total = {monomial: factor for monomial, factor in total.items() if factor}
    return Size(total) if any(total) else total.get((), 0)


def terms_of(dim: Dim) -> Mapping[Monomial, int]:
    return dim.terms if isinstance(dim, Size) else {(): dim}


def ordered_terms(dim: Dim) -> list[tuple[Monomial, int]]:
    """The terms by their newest symbol, oldest first, and the constant last."""
    return sorted(terms_of(dim).items(), key=lambda term: [s.serial for s in reversed(term[0])] or [math.inf])


def symbols_of(dim: Dim) -> frozenset[Symbol]:
    return dim.symbols if isinstance(dim, Size) else frozenset()


def free_symbols(dim: Dim) -> set[Symbol]:
    """The symbols that must have a value before `dim` can be computed."""
    found: set[Symbol] = set()
    for symbol in symbols_of(dim):
        if isinstance(symbol, Derived):
            found.update(*map(free_symbols, symbol.operands))
        else:
            found.add(symbol)
    return found


def bare_symbol(dim: Dim | None) -> Symbol | None:
    """The free symbol that `dim` consists of, if it is just that."""
    if isinstance(dim, Size) and len(dim.terms) == 1:
        ((monomial, factor),) = dim.terms.items()
        if factor == 1 and len(monomial) == 1 and not isinstance(monomial[0], Derived):
            return monomial[0]
    return None


def render(dim: Dim, name: Callable[[Symbol], str]) -> str:
    """`dim` as a Python expression."""
    text = ""
    for monomial, factor in ordered_terms(dim):
        coefficient = [] if monomial and abs(factor) == 1 else [str(abs(factor))]
        text += (" - " if factor < 0 else " + ") + "*".join([*coefficient, *map(name, monomial)])
    return text[3:] if text[1] == "+" else "-" + text[3:]


def evaluate(dim: Dim, value: Callable[[Symbol], Any]) -> Any:
    if isinstance(dim, int):
        return dim
    return sum(math.prod(map(value, monomial), start=factor) for monomial, factor in dim.terms.items())


def example_of(dim: Dim) -> int | None:
    """The value of `dim` in the call being traced, if it follows from the inputs."""
    if any(symbol.example is None for symbol in symbols_of(dim)):
        return None
    return evaluate(dim, lambda symbol: symbol.example)


def estimate_of(dim: Dim) -> int:
    return evaluate(dim, lambda symbol: symbol.estimate)


def substitute(dim: Dim, values: Mapping[Symbol, Dim]) -> Dim:
    def replacement(symbol: Symbol) -> Dim:
        if isinstance(symbol, Derived) and not values.keys().isdisjoint(free_symbols(symbol.size)):
            return _SIMPLIFIERS[symbol.function](*(substitute(operand, values) for operand in symbol.operands))
        return values.get(symbol, symbol.size)

    return evaluate(dim, replacement)


def split(dim: Dim, symbol: Symbol) -> tuple[Dim, Dim]:
    """The `(factor, rest)` with `dim == factor * symbol + rest`."""
    if symbol not in symbols_of(dim):
        return 0, dim
    factor, rest = [], []
    for monomial, coefficient in terms_of(dim).items():
        if symbol in monomial:
            at = monomial.index(symbol)
            factor.append((monomial[:at] + monomial[at + 1 :], coefficient))
        else:
            rest.append((monomial, coefficient))
    return _collect(factor), _collect(rest)


def product(dims: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for dim in dims:
        total = total * dim
    return total


def exact_quotient(dim: Dim, divisor: Dim) -> Dim | None:
    """`dim / divisor`, where that is a polynomial and long division finds it."""
    if divisor == 0:
        return None

    def leading(dim: Dim) -> tuple[Monomial, int]:
        return max(terms_of(dim).items(), key=lambda term: (len(term[0]), [s.serial for s in reversed(term[0])]))

    lead, lead_factor = leading(divisor)
    quotient: Dim = 0
    while dim != 0:
        monomial, factor = leading(dim)
        left = list(monomial)
        for symbol in lead:
            if symbol not in left:
                return None
            left.remove(symbol)
        if factor % lead_factor:
            return None
        term = _collect([(tuple(left), factor // lead_factor)])
        quotient, dim = quotient + term, dim - term * divisor
    return quotient


# Asked about a size that depends on the inputs alone. Gives whether a guard will see that it is not negative.
Assume: TypeAlias = "Callable[[Size], bool] | None"


def nonnegative(dim: Dim, assume: Assume = None, depth: int = _PROOF_DEPTH) -> bool:
    """Whether `dim >= 0` is certain.

    Symbols are replaced by their bounds, newest first. If what is left depends only on the call's inputs and
    holds for this call, `assume` may agree to guard it.
    """
    if isinstance(dim, int):
        return dim >= 0
    if depth == 0:
        return False
    unknown = [symbol for symbol in dim.symbols if symbol.example is None]
    if not unknown:
        if evaluate(dim, lambda symbol: symbol.example) < 0:
            return False
        if assume:
            return nonnegative(dim, None, depth) or assume(dim)
    symbol = max(unknown or dim.symbols, key=_serial)
    factor, rest = split(dim, symbol)
    for attempt, sign in itertools.product((None, assume) if assume else (None,), (1, -1)):
        if nonnegative(factor * sign, attempt, depth - 1):
            bounds = symbol.lower if sign > 0 else symbol.upper
            break
    else:
        return False

    def follows(bound: Bound, assume: Assume) -> bool:
        # A scaled inequality between integers may round: scale * dim > -scale is enough.
        slack = rest * bound.scale + (bound.scale - 1)
        return all(nonnegative(factor * case + slack, assume, depth - 1) for case in bound.cases)

    return any(follows(bound, None) for bound in bounds) or bool(assume and any(follows(b, assume) for b in bounds))


def learn(fact: Dim) -> None:
    """Record for later proofs that a size is never negative, if that bounds its newest symbol."""
    symbol = max(symbols_of(fact), key=_serial)
    factor, rest = split(fact, symbol)
    if factor in (1, -1) and not nonnegative(fact):
        (symbol.lower if factor == 1 else symbol.upper).append(Bound((-rest * factor,)))


def within(dim: Dim, low: Dim, high: Dim, assume: Assume = None) -> bool:
    """Whether `low <= dim <= high` is certain."""
    return nonnegative(dim - low, assume) and nonnegative(high - dim, assume)


def are_equal(a: Dim, b: Dim) -> bool:
    """Whether two sizes are certainly equal, however they are written."""
    return a == b or (estimate_of(a) == estimate_of(b) and within(a - b, 0, 0))


def _ordered(a: Dim, b: Dim, assume: Assume) -> tuple[Dim, Dim] | None:
    for attempt in (None, assume) if assume else (None,):
        if nonnegative(b - a, attempt):
            return a, b
        if nonnegative(a - b, attempt):
            return b, a
    return None


def minimum(a: Dim, b: Dim, assume: Assume = None) -> Dim:
    pair = _ordered(a, b, assume)
    return pair[0] if pair else Derived.of("min", a, b)


def maximum(a: Dim, b: Dim, assume: Assume = None) -> Dim:
    pair = _ordered(a, b, assume)
    return pair[1] if pair else Derived.of("max", a, b)


def floordiv(dim: Dim, divisor: Dim) -> Dim:
    """`dim // divisor`, for a positive divisor."""
    if isinstance(divisor, Size):
        quotient = exact_quotient(dim, divisor)
        return Derived.of("floordiv", dim, divisor) if quotient is None else quotient
    whole = _collect((m, factor // divisor) for m, factor in terms_of(dim).items() if not m or factor % divisor == 0)
    left = dim - whole * divisor
    return whole if within(left, 0, divisor - 1) else whole + Derived.of("floordiv", left, divisor)


def wrap(index: Dim, extent: Dim, assume: Assume = None) -> Dim:
    """The position that a Python index names: a negative one counts from the end."""
    if nonnegative(index, assume):
        return index
    return index + extent if nonnegative(-1 - index, assume) else Derived.of("wrap", index, extent)


def stretch(a: Dim, b: Dim) -> Dim:
    """What two extents broadcast to, where either may turn out to be 1."""
    if isinstance(a, int):
        return b if a == 1 else a
    return a if b in (a, 1) else Derived.of("stretch", a, b)


_SIMPLIFIERS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "stretch": stretch,
    "min": minimum,
    "max": maximum,
    "floordiv": floordiv,
    "wrap": wrap,
}


def new_extent(high: Dim = MAX_EXTENT, estimate: int | None = None) -> Size:
    """An extent that is not known until the array exists."""
    return Symbol(0, high, estimate=estimate).size
