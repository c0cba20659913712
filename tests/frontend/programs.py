"""Random programs that mix loops, branches, exceptions, generators, containers and graph breaks."""

import random

import numpy as np

from tests.frontend.support import define

_PRELUDE = """
class Box:
    def __init__(self, v): self.v = v
    def __enter__(self): self.v += 1; return self
    def __exit__(self, cls, error, traceback): self.v *= 2; return cls is KeyError
def clipped(v, limit=50):
    if v > limit: return limit
    return v if v > -limit else -limit
def noisy(v):
    print("noisy", v)
    return v % 7
def evens(items):
    for item in items:
        if item % 2 == 0: yield item
    yield 1
def f(a, n, log):
    x, y, z = 1, n, 0.5
    box, table, items, it = Box(0), {"p": 0, "q": 1}, [1, 2], iter(range(5))
    def bump(by):
        nonlocal y
        y = clipped(y + by)
        return y
"""
_PLACES = ["x", "x", "y", "z", "box.v", "table['p']", "items[0]", "a[1]"]
_ITERABLES = [
    *("range(n)", "range(3)", "range(n, 0, -2)", "a", "a[:n]", "reversed(a)", "(1, 2)", "it", "evens(a)"),
    *("map(clipped, a)", "map(noisy, a[:3])", "filter(noisy, range(n))", "(v + 1 for v in a)", "list(items)"),
    *("table.values()", "map(max, a, range(n))", "filter(None, a)"),
]
CALLS = [(np.array([3, 0, 4, 1, 6]), 4, []), (np.arange(7), 0, [0]), (np.array([5, 2, 8]), 3, [])]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def value(self, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            return self.pick([*_PLACES, "n", "2", "0", "len(items)", "len(log)"])
        p, q = self.value(depth - 1), self.value(depth - 1)
        return self.pick([
            f"({p} + {q})", f"({p} - {q})", f"clipped({p})", f"max({p}, {q})",
            f"({p} if {self.test(depth - 1)} else {q})",
            f"a[int({p}) % 6]", f"(7 // int({p}))", f"bump({p})", f"({p} or {q})", "next(it, 9)", "items[-1]",
            f"sum({self.pick(_ITERABLES)})", f"len([v for v in {self.pick(_ITERABLES)} if v > {p}])", f"noisy({p})",
        ])  # fmt: skip

    def test(self, depth=1):
        return f"{self.value(depth)} {self.pick(['<', '>', '==', '!='])} {self.value(depth)}"

    def simple(self, in_loop):
        value = self.value()
        leaving = ["break", "continue"] * 2 * in_loop + [f"return {value}", "raise KeyError(x)", "raise ValueError"]
        return self.pick([
            *[f"{self.pick(_PLACES)} = clipped({value})"] * 4, f"log.append({value})", f"items.append({value})",
            f"print({value})", "x, z = z, x", f"w = {value}", "log.append(w)",
            f"if {self.test()}: {self.pick(leaving)}", f"if {self.test()}: {self.pick(leaving)}",
        ])  # fmt: skip

    def block(self, depth, in_loop=False):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, in_loop)]
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop):
        def body(looping=in_loop):
            return self.block(depth - 1, looping)

        iterable, counter = self.pick(_ITERABLES), f"k{depth}"
        match self.random.randrange(14) if depth else None:
            case 0 | 1:
                return [f"if {self.test()}:", *body(), *self.pick([[], ["else:", *body()]])]
            case 2 | 3:
                return [f"for x in {iterable}:", *body(True), *self.pick([[], [], ["else:", *body()]])]
            case 4:
                return [f"for {counter}, (x, z) in enumerate(zip({iterable}, a)):", *body(True), f"    y = {counter}"]
            case 5:
                return [f"{counter} = 0", f"while {counter} < n:", f"    {counter} += 1", *body(True)]
            case 6:
                return ["try:", *body(), "except (LookupError, ZeroDivisionError) as e:", *body()]
            case 7:
                return ["try:", *body(), "finally:", *body(False)]
            case 8:
                return ["with box:", *body()]
        return [self.simple(in_loop)]


def random_source(seed):
    writer = _Writer(seed)
    body = [*writer.block(3), *writer.block(2), "    return x, y, z, box.v, table, items, it"]
    return _PRELUDE + "\n".join(body)


def random_program(seed):
    return define(random_source(seed))
