"""Draws the operands of a call. In the table of calls, an operand's name says what it is."""

import math

import numpy as np

FLOATS = ["f8", "f4"]
INTEGERS = ["i8", "u1", "i4", "i1", "u8", "i2", "u4", "u2"]
DTYPES = [*FLOATS, "i8", "?", "c16", *FLOATS, *INTEGERS, "f2", "c8"]
EXTENTS = [3, 2, 4, 35, 3, 1, 5, 33, 0, 2]
LAYOUTS = ["C", "C", "F", "strided", "C", "permuted", "reversed", "broadcast", "read-only", "unaligned"]
_MOST_ELEMENTS = 6000


class Operands:
    """`once` decides what compiled code specialises on, and stays the same for a second call; `pick` does not."""

    def __init__(self, seed, is_rounded):
        self.rng, self.is_rounded = np.random.default_rng(seed), is_rounded
        self.settled = {}

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def once(self, key, options):
        if key not in self.settled:
            self.settled[key] = self.pick(options)
        return self.settled[key]

    def draw(self, names):
        """For each name, a function that makes the operand afresh."""
        self.dtype_a = self.once("dtype", DTYPES)
        ranks = [2, 3] if "m" in names else [2, 1, 3, 1, 2, 0]
        self.shape = self.extents(self.once("rank", ranks))
        self.length = self.shape[0] if self.shape else 3
        self.width = self.shape[-1] if self.shape else 2
        self.side = self.once("side", [2, 3, 4, 1, 6])
        return {name: self.maker(name) for name in names}

    def extents(self, rank):
        shape = []
        for _ in range(rank):
            shape.append(self.pick([n for n in EXTENTS if math.prod(shape) * n <= _MOST_ELEMENTS]))
        return tuple(shape)

    def maker(self, name):
        self.name = name
        value = getattr(self, name.rstrip("0123456789"))()
        if not isinstance(value, np.ndarray):
            return value if callable(value) and not isinstance(value, type) else lambda: value
        layout = self.once((name, "layout"), LAYOUTS)
        return lambda: laid_out(value, layout)

    def values(self, shape, dtype):
        dtype = np.dtype(dtype)
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype.kind == "c":
            result = np.empty(shape, dtype)
            result.real, result.imag = self.rng.normal(0, 3, (2, *shape))
            return result
        if dtype.kind == "f":
            plain = np.where(
                self.rng.random(shape) < 0.2, self.rng.integers(-4, 5, shape) / 2, self.rng.normal(0, 3, shape)
            )
            limits = np.finfo(dtype)
            # What overflows or cancels in a rounded result depends on the order of its terms.
            special = [self.once("not finite", [np.nan, np.inf]), 0.0] + (
                [] if self.is_rounded else [np.nan, np.inf, -np.inf, -0.0, limits.max, limits.smallest_subnormal]
            )
        else:
            limits = np.iinfo(dtype)
            plain = self.rng.integers(max(limits.min, -9), 10, shape)
            special = [0, 1] if self.is_rounded else [limits.min, limits.max, limits.max - 1, 0]
        share = self.pick([0, 0.3, 0])
        special = self.rng.choice(np.array(special, dtype), shape)
        return np.where(self.rng.random(shape) < share, special, np.asarray(plain).astype(dtype))

    def other_dtype(self):
        return self.once((self.name, "dtype"), [self.dtype_a] * len(DTYPES) + DTYPES)

    def misfit(self, shape):
        """Now and then, a shape that is wrong."""
        return (*shape[:-1], shape[-1] + 1) if shape and self.pick([False] * 11 + [True]) else shape

    # Arrays

    def a(self):
        return self.values(self.shape, self.dtype_a)

    m = a  # With two axes or more.

    def x(self):
        """Real floats, in the shape of `a`."""
        return self.values(self.shape, self.once("float", FLOATS))

    def same(self):
        return self.values(self.misfit(self.shape), self.other_dtype())

    def b(self):
        """An array that broadcasts to `a`."""
        how = self.once((self.name, "stretch"), ["same", "row", "column", "same", "0-d"])
        shape = {"same": self.shape, "row": self.shape[1:], "column": (*self.shape[:-1], 1), "0-d": ()}[how]
        return self.values(self.misfit(shape), self.other_dtype())

    def y(self):
        """An array or a scalar."""
        return self.once((self.name, "kind"), [self.b, self.s])()

    def mask(self):
        return self.values(self.misfit(self.shape), "?")

    def rows(self):
        return self.values(self.misfit((self.length,)), "?")

    def columns(self):
        return self.values(self.misfit((self.width,)), "?")

    def v(self):
        """A vector, as long as the last axis of `a`."""
        return self.values(self.misfit((self.width,)), self.other_dtype())

    def short(self):
        return self.values((self.pick([3, 2, 1, 4]),), self.other_dtype())

    def right(self):
        """A matrix that `a` can be multiplied by."""
        return self.values((*self.misfit((self.width,)), self.pick(EXTENTS)), self.other_dtype())

    def triples(self):
        return self.values((*self.shape[:-1], 3), self.other_dtype())

    def square(self):
        """Well conditioned, unless it is exactly singular."""
        matrix = self.rng.uniform(-1, 1, (self.side, self.side)) + 8 * np.eye(self.side)
        matrix[0] *= self.pick([1, 1, 1, 0])
        return self.rng.permutation(matrix).astype(self.once("square", [*FLOATS, "f8", "i8", "c16"]))

    def wide(self):
        """Too large to be written out in scalars. It may be singular, or not finite."""
        side = self.once("wide", [5, 7, 12])
        matrix = self.rng.uniform(-1, 1, (side, side)) + 8 * np.eye(side)
        dtype = self.once("square", [*FLOATS, "f8", "i8", "c16"])
        matrix[0] *= self.pick([1, 1, 1, 0, 1 if dtype == "i8" else np.nan])
        return self.rng.permutation(matrix).astype(dtype)

    def definite(self):
        matrix = self.rng.uniform(-1, 1, (self.side, self.side))
        return (matrix + matrix.T + self.pick([12, 12, -12]) * np.eye(self.side)).astype(self.once("float", FLOATS))

    def rhs(self):
        return self.values(self.once("rhs", [(self.side,), (self.side, 2)]), self.once("float", FLOATS))

    def ascending(self):
        return np.cumsum(self.rng.uniform(0.1, 2, self.width)) - 3

    def index(self):
        """Indices that suit any axis of `a`, mostly."""
        bound = max(min(self.shape, default=1), 1) + self.pick([0] * 7 + [40])
        shape = self.once((self.name, "shape"), [(4,), (4,), (2, 4), (1,), (36, 1)])
        dtype = np.dtype(self.once((self.name, "dtype"), ["i8", "i4", "u1"]))
        return self.rng.integers(-bound * (dtype.kind == "i"), bound, shape).astype(dtype)

    def counts(self):
        """A vector of small integers, which are mostly not negative."""
        dtype = self.once("counts", INTEGERS)
        return self.rng.integers(self.pick([0, 0, -1]) if "i" in dtype else 0, 9, self.width).astype(dtype)

    def records(self):
        result = np.zeros(self.shape, self.once("records", [[("p", "f8"), ("q", "i8", 2)], [("q", "i1"), ("p", "f4")]]))
        result["p"] = self.values(self.shape, "f4")
        return result

    def dates(self):
        return self.values(self.shape, "i2").astype("M8[D]")

    # Scalars and options

    def s(self):
        cls = self.once((self.name, "class"), [float, int, np.float64, np.float32, np.int64, bool, np.uint8, complex])
        if cls in (int, float):
            return cls(self.pick([2, -3, 0.5, 0, 1, 300, -1] + ([math.nan, math.inf, -0.0] if cls is float else [])))
        return cls(self.pick([2, 0, 1, 3.5, 200]))

    def t(self):
        return self.pick([1.5, -2.0, 0.0, 7.25])

    def n(self):
        return self.pick([3, 2, 1, 40, 0, 5, -1])

    def k(self):
        return self.pick([1, -1, 0, 2, -2, 7, -40])

    def axis(self):
        rank = len(self.shape)
        return self.once(self.name, [*range(rank), *range(-rank, 0), *range(rank), rank])

    def anyaxis(self):
        return self.axis() if self.once("has axis", [True, False, True]) else None

    def axes(self):
        return self.once("axes", [self.anyaxis, self.anyaxis, lambda: (0, -1), self.anyaxis, tuple])()

    def flag(self):
        return self.once(self.name, [True, False])

    def dtype(self):
        return np.dtype(self.once("given dtype", DTYPES))

    def order(self):
        return self.once("order", ["C", "F", "K", "A"])

    def generator(self):
        return lambda: np.random.default_rng(5)

    def legacy(self):
        return lambda: np.random.RandomState(5)


def laid_out(values, layout):
    """A new array with these values, or with their first row everywhere if it is to be broadcast."""
    if layout == "F":
        return np.array(values, order="F")
    if layout == "permuted" and values.ndim:
        return np.moveaxis(np.moveaxis(values, 0, -1).copy(), -1, 0)
    if layout == "strided" and values.ndim:
        return np.repeat(values, 2, axis=-1)[..., ::2]
    if layout == "reversed" and values.ndim:
        return values[::-1].copy()[::-1]
    if layout == "broadcast" and values.ndim and len(values):
        return np.broadcast_to(values[:1].copy(), values.shape)
    result = values.copy()
    if layout == "unaligned":
        result = np.zeros(values.nbytes + 1, "u1")[1:].view(values.dtype).reshape(values.shape)
        result[...] = values
    result.flags.writeable = layout != "read-only"
    return result
