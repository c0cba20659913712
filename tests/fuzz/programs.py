"""Random programs, and the calls to try them with. A seed gives the same case on every machine."""

import dataclasses
import random
import warnings

from tests.fuzz import inputs
from tests.fuzz.expressions import Dim, Expressions, Variable, widest
from tests.fuzz.idioms import Idioms
from tests.fuzz.inputs import AXES, INDEXED, PARAMETERS
from tests.fuzz.motifs import Motifs, indented

PRELUDE = """
import collections
import heapq
import itertools
import math
import numpy as np
import sot
from tests.fuzz.inputs import Record

def snap(x):
    return np.rint(np.minimum(np.maximum(x * np.float32(1), -8), 8)) + 0

def larger(x, y):
    if x > y:
        return x
    return y

def evens(stop):
    for at in range(stop):
        if at % 2 == 0:
            yield at
"""


@dataclasses.dataclass(frozen=True)
class Case:
    source: str  # Defines `f`, after the prelude.
    calls: list[inputs.Call]
    expand: tuple[int, ...] | None = None
    lowers_thresholds: bool = False
    has_outer_lanes: bool = False

    def function(self):
        scope = {"__name__": "generated"}
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # Shrinking may leave `1[0]`.
            exec(compile(PRELUDE + self.source, "<generated>", "exec"), scope)
        return scope["f"]


def generate(seed):
    rng = random.Random(seed)
    flat = rng.choice([Motifs] * 3 + [Idioms] * 2 + [None] * 5)
    is_flat, is_large = flat is not None, rng.random() < 0.4
    kinds = inputs.random_kinds(rng, is_flat)
    variables = [Variable(name, tuple(map(Dim, axes)), kinds[name], name not in INDEXED) for name, axes in AXES.items()]
    body = (flat(rng, variables) if flat else _Statements(rng, variables, is_large)).body()
    fields = [f"{name} = records['{name}']" for name in inputs.FIELDS] if rng.random() < 0.12 else []
    source = "\n".join([f"def f({', '.join(PARAMETERS)}):", *indented(fields + body)])
    expand = rng.choice([None] * 6 + [(), (2, 3), (3, 2, 2)])
    calls = inputs.random_calls(rng, kinds, is_large, is_flat)
    return Case(source, calls, expand, rng.random() < 0.5, rng.random() < (0.6 if flat is Idioms else 0.25))


class _Statements(Expressions):
    def __init__(self, rng, variables, is_large):
        super().__init__(rng, variables, is_large)
        self.names = self.depth = 0
        self.output, self.output_shape = None, ()  # Within `nest`, the one place that is written.
        self.scalar_share = rng.choice([0, 1] if self.is_plain else [0.1, 0.5, 0.9])

    def body(self):
        if self.chance(0.25):
            return self.siblings()
        count = self.rng.randint(1, 2 if self.is_plain else 5)
        return ["n, m, k = t.shape", *self.start(), *self.statements(count), self.result()]

    def siblings(self):
        """Several results from the same few arrays, which fusion puts into the same loops."""
        self.is_plain, lines = False, []
        self.variables = [x for x in self.variables if x.name in ("t", "a", "p", "q")]
        for _ in range(self.rng.randint(3, 6)):
            maker = self.pick(*[self.rearranged, self.reduction] * 3, self.arithmetic, self.gather, self.choice)
            shape, name = self.shape(), self.fresh("x")
            value = maker(shape, self.pick(0, 0, 1))
            self.variables.append(Variable(name, shape, value.kind, False))
            lines.append(f"{name} = {value}")
        kept = [x.name for x in self.variables[4:-1] if self.chance(0.7)]
        return ["n, m, k = t.shape", *lines, f"return {', '.join([*kept, name])}"]

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def start(self):
        self.variables += [Variable("total", (), "f"), Variable("count", (), "i")]
        state = "big, kept, rest = 1, None, np.arange(n) * 1.0"
        return [f"total, count = {self.pick('0', '0.0', 's')}, 0", *([] if self.is_plain else [state])]

    def result(self):
        own = [variable.name for variable in self.variables[len(AXES) :]]
        state = [] if self.is_plain else ["big", "kept", "rest"]
        return f"return {', '.join(self.rng.sample(own, self.rng.randint(1, min(len(own), 3))) + own[-1:] + state)}"

    def statements(self, count):
        return [line for _ in range(count) for line in self.statement()]

    def block(self, header, most=3, extra=()):
        known = len(self.variables)
        self.variables += extra
        self.depth += 1
        body = self.statements(self.rng.randint(1, 2 if self.is_plain else most))
        self.depth -= 1
        del self.variables[known:]
        return [header, *indented(body)]

    def statement(self):
        if self.is_plain:
            return self.plain_statement()
        makers = [self.define] * 5 + [self.store] * 7 + [self.rebind] * 4
        makers += [self.masked, self.scatter, self.out, self.alias, self.swap, self.saved_copy]
        makers += [self.effect, self.closure] if self.chance(0.4) else []
        makers += [self.leave, self.leave, self.outgrow, self.outgrow] if self.counters else []
        makers += [self.remember, self.remember, self.resize, self.reinterpret]
        if self.depth < 3:
            makers += [self.loop] * (8 if self.depth < 2 else 3) + [self.branch] * 3
            makers += [self.guarded] if self.chance(0.7) else []
        return self.rng.choice(makers)()

    def plain_statement(self):
        """What sot can run in lanes, in threads or slab by slab, if the accesses allow it."""
        if not self.counters and self.chance(0.6):
            return self.nest()
        makers = [self.store] * 4 + [self.define, self.saved_copy]
        if self.scalar_share and self.counters:
            makers = [self.store] * 4 + [self.define, self.accumulate, self.accumulate, self.iterate]
            makers += [self.branch] * 2 * (self.depth < 4)
        if len(self.counters) < 2 + self.scalar_share:
            makers += [self.loop] * (1 if self.output else 12 if self.scalar_share and len(self.counters) < 2 else 3)
        return self.rng.choice(makers)()

    def nest(self):
        """Loops over some axes of one array, which write only that array, at the place that their counters name."""
        array, outside = self.rng.choice(self.variables[:7]), self.variables
        axes = [dim.axis for dim in array.shape]
        looped = self.rng.sample(axes, len(axes) if self.scalar_share else max(len(axes) - 1, 1))
        self.counters = [(self.fresh("i"), axis) for axis in looped]
        names = {axis: name for name, axis in self.counters}
        self.output = f"{array.name}[{', '.join(names.get(axis, ':') for axis in axes)}]", array.kind
        self.output_shape = tuple(Dim(axis) for axis in axes if axis not in looped)
        is_read = array.name == "t" or self.chance(0.3)
        self.variables = [x for x in outside if x is not array or is_read]
        self.variables += [Variable(self.output[0], self.output_shape, array.kind)] * 3
        lines = [*self.statements(self.pick(0, 1, 2)), *self.store()]
        if self.chance(0.3):  # One iteration needs another.
            counter = self.rng.choice(self.counters)[0]
            lines += [f"{self.output[0]} += {self.output[0].replace(counter, f'{counter} - 1')}"]
        for name, axis in reversed(self.counters):
            lines = [f"for {name} in range({self.pick('', '', '1, ')}{axis}):", *indented(lines)]
        self.variables, self.counters, self.output = outside, [], None
        return lines

    def accumulate(self):
        """An inner loop that carries a value, which the outer iteration then stores."""
        if not (spare := self.free_loop_axes()):
            return self.store()
        i, axis, name, (target, kind) = self.fresh("i"), self.rng.choice(spare), self.fresh("x"), self.place(())
        lines = [f"{name} = {self.pick(0, 0.0) if kind == 'f' else 0}", f"for {i} in range({axis}):"]
        self.counters.append((i, axis))
        lines += [f"    {name} += {self.some_term((), kind)}"]
        lines += [f"    if {name} > 9:", "        break"] if kind != "c" and self.chance(0.3) else []
        self.counters.pop()
        return [*lines, f"{target} = {name}"]

    def iterate(self):
        """A loop whose length differs from one lane to the next."""
        name, steps = self.fresh("x"), self.fresh("x")
        lines = [f"{name}, {steps} = {self.number((), 1, 'f')}, 0", f"while {name} < 20 and {steps} < 6:"]
        lines += [f"    {name}, {steps} = {name} * 2 + {self.term((), 0, 'f')}, {steps} + 1"]
        self.variables += [Variable(name, (), "f"), Variable(steps, (), "i")]
        return [*lines, f"{self.place(())[0]} = {steps}"]

    def saved_copy(self):
        source, name = self.rng.choice(self.variables[:8]), self.fresh("x")
        if self.output or not {dim.axis for dim in source.shape} <= set(self.free_axes()):
            return self.store()
        self.variables.append(source._replace(name=name))
        shape = tuple(self.dim(dim.axis) for dim in source.shape)
        target, other = self.view(source, shape), self.view(source, shape)
        return [f"{name} = {source.name}.copy()", f"{target}[...] = {other} + {self.some_term(shape, source.kind)}"]

    def free_loop_axes(self):
        return [axis for axis in "nnmmk" if all(axis != looped for _, looped in self.counters)]

    def some_shape(self):
        if self.output:
            return self.output_shape
        return () if self.chance(self.scalar_share if self.counters else 0.15) else self.shape()

    def some_term(self, shape, at_most="c", broadcasts=False):
        return self.term(shape, self.pick(0, 1, 1, 2, 2, 3), at_most, broadcasts)

    def test(self):
        if self.counters and self.chance(0.3):
            return f"{self.rng.choice(self.counters)[0]} {self.pick('% 2', '% 3 == 1', '> z', '== 5')}"
        return self.condition((), self.pick(0, 0, 1)).text

    def place(self, shape):
        """A view to write to, and its kind."""
        if self.output and shape == self.output_shape:
            return self.output
        for variable in self.candidates():
            if variable.shape and variable.is_assignable and (text := self.view(variable, shape)):
                return text, variable.kind
        raise AssertionError(f"t has a view of every shape, but not {shape}")

    def assignment(self, kind):
        return self.pick(
            "=", "=", *{"b": ["|=", "^="], "i": ["+=", "-=", "^="], "f": ["+=", "-=", "*="]}.get(kind, ["+="])
        )

    def define(self):
        shape, name = self.some_shape(), self.fresh("x")
        value = self.term(shape, self.pick(1, 2, 3))
        self.variables.append(Variable(name, shape, value.kind, not value.text.startswith(tuple(INDEXED))))
        return [f"{name} = {value}"]

    def alias(self):
        shape, name = self.shape(), self.fresh("x")
        text, kind = self.place(shape)
        self.variables.append(Variable(name, shape, kind))
        return [f"{name} = {text}"]

    def store(self):
        shape = self.some_shape()
        target, kind = self.place(shape)
        target += "" if target.endswith("]") else "[...]"
        return [f"{target} {self.assignment(kind)} {self.some_term(shape, kind, broadcasts=True)}"]

    def _locals(self):
        own = self.variables[len(AXES) :]
        return [x for x in own if x.is_assignable and {dim.axis for dim in x.shape} <= set(self.free_axes())]

    def rebind(self):
        x = self.rng.choice(self._locals())
        operator = self.assignment(x.kind) if x.shape else self.pick("=", "+=", "-=") if x.kind != "b" else "="
        return [f"{x.name} {operator} {self.some_term(x.shape, x.kind)}"]

    def swap(self):
        pairs = [
            (x.name, y.name)
            for x in self.variables
            for y in self.variables
            if x.name < y.name and x[1:] == y[1:] and x.is_assignable
        ]
        return ["{0}, {1} = {1}, {0}".format(*self.rng.choice(pairs))] if pairs else self.define()

    def masked(self):
        if not (shape := self.shape()):
            return self.store()
        (target, kind), mask = self.place(shape), self.fresh("mask")
        picked = f"{self.term(shape, 1, kind)}[{mask}]"
        value = self.pick(picked, self.term((), 0, kind), f"1 / {picked}" if kind == "f" else picked)
        use = f"{target}[{mask}] {self.assignment(kind)} {value}" if self.chance(0.8) else f"box.log.append({picked})"
        # NumPy reads past the values if the assignment changes its own mask.
        return [f"{mask} = ({self.some_term(shape, 'b')}){'.copy()' * (kind == 'b')}", use]

    def scatter(self):
        shape = self.shape()
        if not shape or not (found := self.indices(shape)):
            return self.store()
        (index, whole), (target, kind) = found, self.place(found[1])
        value = self.some_term(shape, kind, broadcasts=True)
        if len(whole) == 1 and self.chance(0.5):
            return [f"np.add.at({target}, {index}, {value} + {value})"]
        return [f"{target}[{index}] {self.assignment(kind)} {value}"]

    def out(self):
        if not (shape := self.shape()):
            return self.store()
        target, kind = self.place(shape)
        x, y = self.some_term(shape, kind), self.some_term(shape, kind, broadcasts=True)
        where = f", where={self.term(shape, 1, 'b')}" if self.chance(0.3) else ""
        return [f"np.{'add' if widest(x, y) == 'c' else self.pick('add', 'multiply')}({x}, {y}, out={target}{where})"]

    def outgrow(self):
        """Passes 64 bits after a few iterations, so that Python has to take over in the middle of a loop."""
        return [f"big = big << {self.pick(1, 7, 22)} if big.bit_length() < 70 else 1"]

    def remember(self):
        """Keeps a value whose type is not settled until the program runs."""
        x = self.rng.choice(self.variables[:2] + self._locals())
        return [
            f"if kept is {self.pick('None', 'None or ' + self.test(), x.name if x.shape else 'None')}:",
            f"    kept = {x.name}",
        ]

    def resize(self):
        if "n" not in self.free_axes():
            return self.store()
        forms = ["rest[1:]", "rest[::-1]", "rest[rest % 3 > 0] + 1", "rest[:-1] + rest[1:] / 4", "rest[::2].copy()"]
        return [f"rest = {self.pick(*forms, 'np.concatenate([rest[:n], rest[:2]])')}"]

    def reinterpret(self):
        """Writes through a view that the compiler cannot index like the array itself."""
        x = self.rng.choice([x for x in self.variables[:8] if x.shape])
        view = self.pick(f"{x.name}.reshape(-1)", f"{x.name}.ravel()", f"{x.name}.real", f"{x.name}.T.reshape(-1)")
        return [f"{view}[{self.pick('0', '-1', '1:3', ':9:2')}] = {self.term((), 1, 'b')}"]

    def effect(self):
        value = self.some_term((), "f")
        logged = f"box.log.append({self.some_term(() if self.counters else self.shape())})"
        return [
            self.pick(
                f"box.total += {value}",
                f"box.{self.pick('one', 'two')} = {value}",
                f"box.total = {value}",
                logged,
                "print(count)",
                "sot.graph_break()",
            )
        ]

    def closure(self):
        name, shape = self.fresh("g"), self.some_shape()
        return [f"{name} = lambda y: y + {self.number(shape, 1)}", f"box.last = {name}({self.some_term(shape)})"]

    def leave(self):
        action = self.pick("break", "break", "continue", "continue", self.result(), "raise ValueError(count)")
        return [f"if {self.test()}:", f"    {action}"]

    def branch(self):
        return self.block(f"if {self.test()}:", 2) + (self.block("else:", 2) if self.chance(0.5) else [])

    def guarded(self):
        if self.chance(0.5):
            return self.block(f"with np.errstate({self.pick('all', 'divide', 'invalid')}='ignore'):")
        lines = [*self.block("try:"), "except (IndexError, ArithmeticError, ValueError):", "    count += 100"]
        return lines + (["finally:", "    count += 1"] if self.chance(0.3) else [])

    def loop(self):
        i, axis, extra, before = self.fresh("i"), self.rng.choice([*self.free_loop_axes(), "steps"]), [], []
        if axis == "steps":
            header = f"for {i} in range({self.pick(2, 5, 'z', 'z + 3')}):"
        elif self.is_plain and self.chance(0.6):
            header = f"for {i} in range({self.pick('', '', '1, ')}{axis}):"
        elif self.chance(0.1):
            before, header = [f"{i} = -1"], f"while ({i} := {i} + 1) < {axis} - 1:"
        elif self.chance(0.15):
            source = self.rng.choice([x for x in self.variables if x.name in AXES and x.shape[0].axis == axis])
            extra = [Variable(self.fresh("x"), source.shape[1:], source.kind, source.is_assignable)]
            header = f"for {i}, {extra[0].name} in {self.pick('enumerate(', f'zip(range({axis}), ')}{source.name}):"
        else:
            forms = ["range({})"] * 6 + ["range(1, {})", "range(1, {} - 1)", "range({} - 1, -1, -1)", "range(0, {}, 2)"]
            forms += ["reversed(range({}))", "evens({})"]
            for outer, _ in self.counters:
                forms += [f"range(min({outer}, {{}}))", f"range({outer} + 1, {{}})"]
            header = f"for {i} in {self.rng.choice(forms).format(axis)}:"
        self.counters.append((i, axis))
        lines = self.block(header, extra=extra)
        self.counters.pop()
        return before + lines
