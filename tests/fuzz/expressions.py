"""Random expressions of a wanted shape.

Every result is exact: what the promise lets sot round differently goes through `snap`, so any difference is a fault.
"""

from typing import NamedTuple

from tests.fuzz.inputs import INDEXED

KINDS = "bifc"  # Each can be stored in those after it.
WHOLE = (":", ":", ":", ":", "::-1")
# The slices in each group pick equally many elements.
CUTS = [("1:", ":-1", ":0:-1"), ("2:", ":-2", "1:-1"), ("::2", "::-2")]


class Dim(NamedTuple):
    axis: str
    slices: tuple[str, ...] = WHOLE


class Variable(NamedTuple):
    name: str
    shape: tuple[Dim, ...]
    kind: str
    is_assignable: bool = True


class Term(NamedTuple):
    text: str
    kind: str

    def __str__(self):
        return self.text


def widest(*terms, at_least="b"):
    return max([at_least, *(term.kind for term in terms)], key=KINDS.index)


class Expressions:
    def __init__(self, rng, variables, is_large):
        self.rng, self.variables, self.is_large = rng, variables, is_large
        self.is_plain = rng.random() < 0.45  # Stencils and nests, with little that could raise.
        self.counters = []  # The name and the axis of each loop around the present statement.

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def free_axes(self):
        """Those that the present statement may run over, at a cost that CPython can bear."""
        looped = [axis for _, axis in self.counters if self.is_large or len(self.counters) > 1]
        return [axis for axis in "nmk" if axis not in looped]

    def dim(self, axis):
        if self.counters and self.chance(0.2):
            counter = self.rng.choice(self.counters)[0]
            return Dim(axis, (self.pick(f":{counter}", f"{counter} + 1:", f":{counter} + 1"),))
        return Dim(axis, self.rng.choice(CUTS)) if self.chance(0.25) else Dim(axis)

    def shape(self):
        choices = ["n", "n", "m", "m", "k", "nm", "nm", "nm", "mn", "mk", "nk", "nmk", "kmn"]
        possible = [axes for axes in choices if set(axes) <= set(self.free_axes())]
        return tuple(map(self.dim, self.rng.choice(possible or [""])))

    def index(self, axis):
        own = [name for name, looped in self.counters if looped == axis]
        if own and self.chance(0.9):
            i, table = self.rng.choice(own), {"n": "q", "m": "p"}.get(axis)
            others = [
                name for name, looped in self.counters if table and looped == INDEXED["p" if table == "q" else "q"]
            ]
            rare = [
                f"{i} - 1",
                f"{i} - 1",
                f"-1 - {i}",
                f"({i} + 1) % {axis}",
                f"{i} // 2",
                f"min({i} + 1, {axis} - 1)",
            ]
            if self.is_plain:
                return self.rng.choice(rare[:4]) if self.chance(0.15) else i
            rare += [f"{table}[{name}]" for name in others] * 2 + [f"{i} + 1"] * self.chance(0.3)
            return self.rng.choice(rare) if self.chance(0.3) else i
        return self.pick("0", "0", "-1", f"{axis} // 2", f"z % {axis}")

    def view(self, variable, shape, broadcasts=False):
        """The text of a view of `variable` with this shape, or None if it has none."""
        wanted, parts, kept = {dim.axis: dim for dim in shape}, [], []
        for own in variable.shape:
            if dim := wanted.get(own.axis):
                if own != dim and own.slices != WHOLE:
                    return None
                parts.append(self.rng.choice(WHOLE if own == dim else dim.slices))
                kept.append(own.axis)
            elif own.slices != WHOLE:
                return None
            else:
                parts.append(self.index(own.axis))
        if len(kept) < len(shape) and not broadcasts:
            return None
        text = variable.name + (f"[{', '.join(parts)}]" if set(parts) - {":"} else "")
        order = [kept.index(axis) for axis in wanted if axis in kept]
        if order != sorted(order):
            text += ".T" if len(order) == 2 else f".transpose{tuple(order)}"
        if 0 < len(kept) < len(shape):
            text += f"[{', '.join(':' if axis in kept else 'None' for axis in wanted)}]"
        return text

    def candidates(self):
        """The variables in a random order, which favours the latest and those that the loops around walk along."""
        looped = {axis for _, axis in self.counters}
        walked = [x for x in self.variables if looped and looped <= {dim.axis for dim in x.shape}]
        weighted = self.variables + self.variables[-3:] * 2 + walked * (12 if self.is_plain else 1)
        return self.rng.sample(weighted, len(weighted))

    def leaf(self, shape, broadcasts=False):
        if (broadcasts or not shape) and self.chance(0.2):
            return self.constant()
        for variable in self.candidates():
            if text := self.view(variable, shape, broadcasts):
                return Term(text, variable.kind)
        raise AssertionError(f"t has a view of every shape, but not {shape}")

    def constant(self):
        if self.chance(0.5):
            return Term(self.pick("0.5", "2.0", "-1.25", "0.1", "s", "np.float32(1.5)", "0.0"), "f")
        return Term(self.pick("1", "2", "3", "7", "z", "np.int16(5)", *(name for name, _ in self.counters)), "i")

    def term(self, shape, depth, at_most="c", broadcasts=False):
        if depth <= 0 or self.chance(0.15):
            return self.narrowed(self.leaf(shape, broadcasts), at_most, shape)
        makers = [self.arithmetic] * 5 + [self.unary, self.unary, self.choice, self.bitwise, self.condition]
        makers += [self.reduction] + ([self.rearranged, self.gather, self.product] if shape else [self.scalar] * 2)
        makers = [self.arithmetic] if self.is_plain and self.chance(0.6) else makers
        return self.narrowed(self.rng.choice(makers)(shape, depth - 1), at_most, shape)

    def narrowed(self, x, at_most, shape):
        if x.kind == "c" and at_most != "c":
            x = Term(f"({x}).{self.pick('real', 'imag')}", "f")
        if x.kind != "b" and at_most == "b":
            return Term(f"({x} {self.pick('<', '>', '>=', '!=')} {self.pick(0, 1, 2)})", "b")
        if x.kind == "f" and at_most == "i":
            return Term(f"np.int64({x})" if self.chance(0.1) else f"snap({x}).astype(np.int32)", "i")
        return x

    def number(self, shape, depth, at_most="c", broadcasts=False):
        x = self.term(shape, depth, at_most, broadcasts)
        return Term(f"({x} * 2)", "i") if x.kind == "b" else x

    def arithmetic(self, shape, depth):
        operator = self.pick(*"+++---***/", "//", "%")
        at_most = "c" if operator in "+-" else "f"
        x, y = self.number(shape, depth, at_most), self.term(shape, depth, at_most, broadcasts=True)
        if operator == "*" and not shape:  # A Python int that is squared in a loop fills the memory.
            y = self.constant() if self.chance(0.5) else Term(f"np.float64({y})", "f")
        x, y = (x, y) if self.chance(0.7) else (y, x)
        return Term(f"({x} {operator} {y})", widest(x, y, at_least="f" if operator == "/" else "i"))

    def unary(self, shape, depth):
        x = self.number(shape, depth, "f")
        same = ["(-{})", "abs({})", "np.sign({})", "np.square(np.asarray({}))", "np.clip({}, 1, 5)", "np.floor({})"]
        real = ["np.sqrt(abs({}))", "np.sqrt({})", "np.float32({})", "np.float64({})", "np.rint({})"]
        real += [f"snap(np.{name}(snap({{}})) * 3.3)" for name in (self.pick("exp", "sin", "cos", "tanh", "log"),)]
        if shape:
            same += ["{}.copy()", "({} ** 2)", "np.ascontiguousarray({})", "np.zeros_like({})"]
        form = self.rng.choice(same + real)
        return Term(form.format(x), x.kind if form in same else "f")

    def choice(self, shape, depth):
        x, y = self.number(shape, depth, "f"), self.number(shape, depth, "f", broadcasts=True)
        if self.chance(0.4):
            return Term(f"(np.{self.pick('maximum', 'minimum', 'fmax')}({x}, {y}) + 0)", widest(x, y))
        test = self.term(shape, depth, "b", broadcasts=True)
        return Term(f"np.where({test}, {x}, {y})" if shape else f"({x} if {test} else {y})", widest(x, y))

    def bitwise(self, shape, depth):
        x = self.number(shape, depth, "i")
        if self.chance(0.4):
            return Term(f"({x} {self.pick('<<', '>>')} {self.pick(1, 3, 9, 40)})", "i")
        return Term(f"({x} {self.pick(*'&|^')} {self.term(shape, depth, 'i', broadcasts=True)})", "i")

    def condition(self, shape, depth):
        if self.chance(0.3):
            operator = self.pick(*"&|^") if shape else self.pick("and", "or", "and not")
            return Term(f"({self.term(shape, depth, 'b')} {operator} {self.term(shape, depth, 'b')})", "b")
        x, y = self.term(shape, depth, "f"), self.term(shape, depth, "f", broadcasts=True)
        if self.chance(0.1):
            return Term(f"np.{self.pick('isnan', 'isfinite', 'logical_not')}({x})", "b")
        return Term(f"({x} {self.pick('<', '<=', '>', '==', '!=')} {y})", "b")

    def scalar(self, shape, depth):
        x, y = self.number((), depth, "f"), self.number((), depth, "f")
        return self.pick(
            Term(f"{self.pick('min', 'max')}({x}, {y})", widest(x, y)),
            Term(f"float({x})", "f"),
            Term(f"{self.pick('int', 'round', 'math.floor')}({x})", "i"),
            Term(f"math.sqrt(abs({x}))", "f"),
            Term(f"larger({x}, {y})", widest(x, y)),
        )

    def _spare_axes(self, shape):
        return [axis for axis in self.free_axes() if all(dim.axis != axis for dim in shape)]

    def reduction(self, shape, depth):
        if not (spare := self._spare_axes(shape)):
            return self.arithmetic(shape, depth)
        wider, extra = list(shape), self.rng.sample(spare, self.pick(1, 1, len(spare)))
        for axis in extra:
            wider.insert(self.rng.randint(0, len(wider)), self.dim(axis))
        axes = tuple(at for at, dim in enumerate(wider) if dim.axis in extra)
        x, where = self.term(tuple(wider), depth, "f"), f"axis={axes[0] if len(axes) == 1 else axes}" * bool(shape)
        exact = f"snap({x})" if x.kind == "f" else f"{x}"
        forms = [Term(f"{exact}.sum({where})", widest(x, at_least="i"))] * 3
        forms += [Term(f"({x}.{self.pick('max', 'min')}({where}) + 0)", widest(x, at_least="i"))] * 2
        forms += [Term(f"{x}.{self.pick('any', 'all')}({where})", "b"), Term(f"snap({x}).mean({where})", "f")]
        if shape:
            forms += [Term(f"snap({x}).sum({where}, keepdims=True).squeeze({where})", "f")]
        if len(axes) == 1 or not shape:
            forms += [Term(f"{x}.{self.pick('argmax', 'argmin')}({where})", "i")]
        if not shape:
            mask = self.term(tuple(wider), depth, "b")
            forms += [Term(f"snap({x})[{mask}].sum()", "f"), Term(f"np.count_nonzero({mask})", "i")]
        return self.rng.choice(forms)

    def product(self, shape, depth):
        if len(shape) > 2 or not (spare := self._spare_axes(shape)):
            return self.arithmetic(shape, depth)
        inner = self.dim(self.rng.choice(spare))
        x, y = self.term((shape[0], inner), depth, "f"), self.term((inner, *shape[1:]), depth, "f")
        if self.chance(0.25):
            return Term(f"(np.einsum('ij,j...->i...', snap({x}), snap({y})) + 0).copy()", "f")
        return Term(f"(snap({x}) @ snap({y}) + 0)", "f")

    def rearranged(self, shape, depth):
        x, axis = self.number(shape, depth, "f"), self.rng.randrange(len(shape))
        before, window = ":, " * axis, ", ".join(self.pick("2:", ":-2", "1:-1") for _ in shape)
        forms = [
            f"np.cumsum({x}, axis={axis})",
            f"np.roll({x}, {self.pick(1, -1, 2, 'z')}, axis={axis})",
            f"np.flip({x}, {axis})",
            f"{x}[{before}::-1]",
            f"np.concatenate([{x}[{before}1:], {self.leaf(shape)}.real[{before}:1]], axis={axis})",
            f"np.stack([{x}, {self.leaf(shape)}.real], axis=-1)[..., {self.pick(0, 1)}]",
            f"{x}.ravel().reshape({self.leaf(shape)}.shape)",
            f"np.sort({x} + 0, axis={axis})",
            f"np.roll({x}, {self.pick(1, -1)}, axis={axis})",
            f"np.pad({x}, 1, {self.pick('edge', 'wrap', 'constant')!r})[{window}]",
            f"np.repeat({x}, 2, axis={axis})[{before}{self.pick('::2', '1::2')}]",
            f"np.diff({x}, axis={axis}, prepend=0)",
        ]
        at = self.rng.randrange(len(forms))
        return Term(forms[at], "f" if at in (4, 5, 11) else x.kind)

    def indices(self, shape):
        """An index that gives `shape`, and the shape that it applies to; or None."""
        at = self.rng.randrange(len(shape))
        table = {"n": "p", "m": "q"}.get(shape[at].axis)
        if not table or INDEXED[table] not in self._spare_axes(shape):
            return None
        index = f"{':, ' * at}{table}[{self.rng.choice(shape[at].slices)}]"
        return index, (*shape[:at], Dim(INDEXED[table]), *shape[at + 1 :])

    def gather(self, shape, depth):
        if not (found := self.indices(shape)):
            return self.arithmetic(shape, depth)
        if len(shape) == 1 and self.chance(0.3):
            weights, length = self.term(shape, depth, "f"), found[1][0].axis
            counts = f"np.bincount({found[0]} % {length}, {weights}, {length})"
            return Term(f"{counts}[{found[0]}]", "f")
        x = self.term(found[1], depth)
        return Term(f"{x}[{found[0]}]", x.kind)
