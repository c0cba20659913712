"""The arguments of generated programs: their extents, dtypes, layouts, values and aliasing."""

import dataclasses
import math
import pickle

import numpy as np

from tests.fuzz.fences import fenced

# Each array parameter, with a letter for each of its extents.
AXES = {"a": "nm", "b": "nm", "c": "mk", "t": "nmk", "u": "n", "w": "n", "v": "m", "r": "k", "p": "n", "q": "m"}
INDEXED = {"p": "m", "q": "n"}  # These hold indices, into the axis named here.
FIELDS = "ub"  # A program may take these from a packed structured array.
PARAMETERS = [*AXES, "records", "s", "z", "box"]

_DTYPES = {
    "b": ["?"],
    "i": ["i8", "i8", "i8", "i4", "i4", "i2", "i1", "u1", "u2", "u4", "u8"],
    "f": ["f8"] * 6 + ["f4"] * 3 + ["f2"],
    "c": ["c16", "c8"],
}
_LAYOUTS = ["C"] * 6 + ["F", "F", "reversed", "stepped", "padded"]
_RARE_LAYOUTS = ["unaligned", "field", "read-only"]
_ALIASES = {  # What may be passed in place of an array.
    "a": ["t[..., 0]", "t[::-1, :, -1]"],
    "b": ["a", "a[::-1]", "a[:, ::-1]"],
    "c": ["t[0]", "t[-1, ::-1]"],
    "u": ["a[:, 0]", "b[::-1, -1]"],
    "w": ["u", "u[::-1]"],
    "v": ["a[-1]", "b[0, ::-1]"],
    "r": ["c[0]"],
}
_SMALL_EXTENTS = [1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 17, 31, 32, 33, 37, 40]
_LARGE_EXTENTS = [*_SMALL_EXTENTS, 63, 64, 65, 100, 129, 257, 700, 1500, 4099]
_FLAT_EXTENTS = [3, 7, 24, 33, 37, 40, 47, 48, 53, 64, 65, 70, 96, 100, 121, 129, 200, 333, 1100]
_MOST_ELEMENTS = 16_000  # Past 256 KiB NumPy reuses temporaries, which changes their memory order.
_SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e300, -1e30, 1e-310, 6e4]


@dataclasses.dataclass
class Record:
    gain: float
    steps: int


class Box:
    def __init__(self, rng, is_wild):
        self.total, self.log, self.rng = 0, [], rng
        gains = (rng.integers(-8, 60, rng.choice([17, 40, 70, 300])) / 4).tolist()
        if is_wild:  # One is of another class.
            gains[rng.integers(len(gains))] = [3, True, np.float32(1.5), None][rng.integers(4)]
        self.tuples = [(gain, at % 3) for at, gain in enumerate(gains)]
        self.dicts = [{"gain": gain, "steps": steps} for gain, steps in self.tuples]
        self.objects = [Record(*pair) for pair in self.tuples]

    def state(self):
        """The long lists as text, which is quicker to compare."""
        lists = {name: repr(getattr(self, name)) for name in ("tuples", "dicts", "objects")}
        return vars(self) | lists | {"rng": pickle.dumps(self.rng)}


@dataclasses.dataclass(frozen=True)
class Call:
    """All that is needed to make one call's arguments again."""

    seed: int
    extents: dict[str, int]
    dtypes: dict[str, str]
    layouts: dict[str, str]  # C order, for a name that is missing.
    aliases: dict[str, str]
    is_wild: bool  # Whether it has special values and indices out of range.
    errors: str = "warn"  # How NumPy treats division by zero and invalid values.
    is_flat: bool = False  # Whether the array with three axes is left out.

    def arguments(self):
        rng = np.random.default_rng(self.seed)
        made = {name: self._array(name, rng) for name in AXES}
        made["records"] = _packed({name: made[name] for name in FIELDS})
        if all(self.extents.values()):
            for name, view in self.aliases.items():
                made[name] = eval(view, made.copy())
        made |= {"s": float(rng.integers(-9, 9) / 4), "z": int(rng.integers(-2, 5))}
        return made | {"box": Box(rng, self.is_wild)}

    def _array(self, name, rng):
        shape, dtype = [self.extents[axis] for axis in AXES[name]], np.dtype(self.dtypes[name])
        shape = [0, 0, 0] if self.is_flat and len(shape) == 3 else shape
        array = _laid_out(shape, dtype, self.layouts.get(name, "C"), at_end=rng.random() < 0.7)
        if name in INDEXED:
            limit = self.extents[INDEXED[name]]
            values = rng.integers(-limit, max(limit, 1) + (self.is_wild and rng.random() < 0.3), shape)
        else:
            values = self._values(shape, dtype, rng)
        with np.errstate(all="ignore"):
            array[...] = values
        array.flags.writeable = self.layouts.get(name) != "read-only"
        return array

    def _values(self, shape, dtype, rng):
        if dtype.kind == "b":
            return rng.random(shape) < 0.5
        if dtype.kind == "c":
            return rng.integers(-9, 9, shape) + 1j * rng.integers(-9, 9, shape)
        if dtype.kind == "f":
            values, special = rng.integers(-40, 40, shape) / 7 + 0.01, _SPECIAL
        else:
            values = rng.integers(1, 12, shape) * rng.choice([1, -1 if dtype.kind == "i" else 1], shape)
            values, special = values.astype(dtype), [0, np.iinfo(dtype).min, np.iinfo(dtype).max]
        rare = rng.random(shape) < self.is_wild * min(0.2, 3 / max(values.size, 1))
        return np.where(rare, rng.choice(np.array(special, values.dtype), shape), values)


def _packed(fields):
    dtype = [("flag", "u1"), *((name, array.dtype, array.shape[1:]) for name, array in fields.items())]
    records = fenced([len(fields[FIELDS[0]])], dtype, at_end=True)
    for name, array in fields.items():
        records[name] = array
    return records


def _laid_out(shape, dtype, layout, at_end):
    *outer, last = shape
    match layout:
        case "F":
            return fenced(shape[::-1], dtype, at_end).T
        case "reversed":
            return fenced(shape, dtype, at_end)[..., ::-1]
        case "stepped":
            return fenced([*outer, max(2 * last - 1, 0)], dtype, at_end)[..., ::2]
        case "unaligned":
            return fenced([math.prod(shape) * dtype.itemsize + 1], "u1", False)[1:].view(dtype).reshape(shape)
        case "field":
            return fenced(shape, [("flag", "u1"), ("value", dtype)], at_end)["value"]
        case "padded":
            return fenced([*outer, last + 3], dtype, at_end)[..., 3:]
    return fenced(shape, dtype, at_end)


def random_kinds(rng, is_flat):
    """The kind of dtype of each array: b, i, f or c."""
    pool = "f" if is_flat else rng.choice(["f", "ffffi", "fffiib", "iiib", "ffffiibc"])
    return {name: "i" if name in INDEXED else rng.choice(pool) for name in AXES}


def random_calls(rng, kinds, is_large, is_flat):
    """A first call, one that should hit its guards, and one that may miss them."""
    usual = {kind: rng.choice(choices) for kind, choices in _DTYPES.items()}
    dtypes = {name: rng.choice([usual[kind]] * 2 + [rng.choice(_DTYPES[kind])]) for name, kind in kinds.items()}
    dtypes |= {name: rng.choice(["i8", "i8", "i4"]) for name in INDEXED}
    layouts = {name: rng.choice(_LAYOUTS) for name in AXES} if rng.random() < 0.5 else {}
    first = Call(rng.randrange(1000), _extents(rng, is_large, is_flat), dtypes, layouts, {}, rng.random() < 0.2)
    first = dataclasses.replace(first, is_flat=is_flat)
    views = {name: rng.choice(choices) for name, choices in _ALIASES.items()}
    aliases = {name: view for name, view in views.items() if kinds[name] == kinds[view[0]] and rng.random() < 0.8}
    aliases = {name: view for name, view in aliases.items() if not (is_flat and view[0] == "t")}
    change = rng.choice(
        [
            {"extents": _extents(rng, is_large, is_flat)},
            {"extents": {axis: extent + rng.randrange(9) * (extent > 32) for axis, extent in first.extents.items()}},
            {"extents": first.extents | {rng.choice("nmk"): rng.choice([0, 1])}},
            {"layouts": {name: rng.choice(_LAYOUTS) for name in AXES}},
            {"layouts": layouts | dict.fromkeys(rng.sample("abctuwvr", 4), rng.choice(_RARE_LAYOUTS))},
            {"dtypes": dtypes | {name: rng.choice(_DTYPES[kinds[name]]) for name in rng.sample("abctuwvr", 3)}},
            {"aliases": {name: f"{name}[1:]" for name in rng.sample("abcuwvpq", 3)}},  # Extents that no longer agree.
            {"errors": rng.choice(["raise", "ignore"]), "is_wild": True},
            {"aliases": aliases},
            {"aliases": aliases},
        ]
    )
    second = dataclasses.replace(first, seed=first.seed + 1, is_wild=rng.random() < 0.7)
    third = dataclasses.replace(first, seed=first.seed + 2, **change)
    return [first, second, third] if _largest(third.extents, is_flat) <= _MOST_ELEMENTS else [first, second]


def _largest(extents, is_flat):
    n, m, k = extents.values()
    return max(n * m, m * k, n * k) if is_flat else n * m * k


def _extents(rng, is_large, is_flat):
    while is_flat:
        extents = {axis: rng.choice(_FLAT_EXTENTS) for axis in "nmk"}
        if 1500 <= _largest(extents, is_flat) <= _MOST_ELEMENTS:
            return extents
    while True:
        n, m = (rng.choice(_LARGE_EXTENTS if is_large else _SMALL_EXTENTS) for _ in range(2))
        extents = {"n": n, "m": n if rng.random() < 0.15 else m, "k": rng.choice([1, 2, 3, 3, 4, 5, 9, 35])}
        if 2000 * is_large <= math.prod(extents.values()) <= _MOST_ELEMENTS:
            return extents
