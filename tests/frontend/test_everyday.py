"""Everyday Python is captured whole. Each function here takes an array, a float and an int."""

import abc
import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import itertools
import math
import numbers
import operator
import sys
import types
import typing

import numpy as np
import pytest

import sot
from tests.frontend.support import agree, op_names

CALLS = [(np.arange(6.0), 0.5, 3), (np.arange(40.0) - 7, -2.0, 2), (np.arange(9.0)[::-1], 1.5, 1)]
PROGRAMS = []
TABLE = {1: 0.5, 2: 0.25, 3: 0.125}
NAMES = {"alpha", "beta", "gamma"}
SECOND = operator.itemgetter(1)


def program(function):
    PROGRAMS.append(function)
    return function


class Colour(enum.Enum):
    RED = 1
    GREEN = 2

    @property
    def weight(self):
        return self.value * 0.5


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 4


class Point(typing.NamedTuple):
    x: typing.Any
    y: typing.Any = 0.0

    def norm(self):
        return abs(self.x) + abs(self.y)


@dataclasses.dataclass(frozen=True, order=True, slots=True)
class Settings:
    rate: float
    steps: int = 2


@dataclasses.dataclass
class Run:
    start: typing.Any
    log: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.log.append(self.start)


class Shape(abc.ABC):
    made = 0

    def __init__(self, size):
        self._size = size

    @abc.abstractmethod
    def area(self): ...

    @property
    def size(self):
        return self._size

    @size.setter
    def size(self, value):
        self._size = abs(value)

    @classmethod
    def unit(cls):
        return cls(1.0)

    @staticmethod
    def sides():
        return 4


class Square(Shape):
    def __init__(self, size, /, *, scale=1):
        super().__init__(size * scale)

    def area(self):
        return self.size**2


class Vector:
    __slots__ = ("items",)
    __match_args__ = ("items",)

    def __init__(self, items):
        self.items = items

    def __add__(self, other):
        return Vector(self.items + other.items) if isinstance(other, Vector) else NotImplemented

    def __rmul__(self, factor):
        return Vector(factor * self.items)

    def __neg__(self):
        return Vector(-self.items)

    def __eq__(self, other):
        return isinstance(other, Vector) and len(self) == len(other)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, at):
        return self.items[at]

    def __iter__(self):
        yield from self.items

    def __call__(self, power):
        return self.items * power

    def __repr__(self):
        return "a vector"


class Countdown:
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __next__(self):
        if self.left <= 0:
            raise StopIteration
        self.left -= 1
        return self.left


class Defaults:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return len(name)


class Diverged(ArithmeticError):
    def __init__(self, step):
        super().__init__("diverged")
        self.step = step


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@contextlib.contextmanager
def noting(log):
    log.append("in")
    try:
        yield log
    finally:
        log.append("out")


@program
def calls_of_every_form(a, x, n):
    def g(p, /, q=2, *rest, r, s=4, **more):
        return p, q, rest, r, s, more

    return g(a, r=x), g(*(a, x, n), **{"r": 1}, t=2), g(1, *[2], *(3,), r=n, **{"p": 0})


@program
def closures_and_nonlocal(a, x, n):
    total = 0

    def add(value):
        nonlocal total
        total = total + value

    for value in a:
        add(value * x)
    return total, [scale(x) for scale in [lambda v, k=k: v * k for k in range(3)]]


@program
def decorators_applied_inside(a, x, n):
    @doubled
    def shifted(v: float, by: float = 1.0) -> float:
        """Shifts."""
        return v + by

    return shifted(a, by=x), shifted.__name__, shifted


@program
def partial_and_reduce(a, x, n):
    scale = functools.partial(np.multiply, x)
    return functools.reduce(operator.add, map(scale, a), 0), functools.partial(max, 1, key=abs)(x)


@program
def recursion_of_known_depth(a, x, n):
    def halve(v, depth):
        return v if depth == 0 else halve(v / 2, depth - 1) + 1

    return halve(a, n)


@program
def classes_and_properties(a, x, n):
    square = Square(a, scale=n)
    square.size -= x
    return square.area(), Square.unit().area(), square.sides(), isinstance(square, Shape), vars(square)


@program
def special_methods(a, x, n):
    v = -(Vector(a) + x * Vector(a))
    return v[1], len(v), v(n), sum(v), v != Vector(a), bool(v), f"{v} {v!r}", list(Countdown(3))


@program
def attribute_fallbacks(a, x, n):
    d = Defaults()
    d.set = x
    del d.set
    return d.set * a, getattr(d, "_hidden", n), hasattr(d, "_no"), types.SimpleNamespace(a=a).a


@program
def dataclasses_of_all_kinds(a, x, n):
    settings = dataclasses.replace(Settings(x), steps=n)
    return settings.rate * a, settings == Settings(x, 2), settings < Settings(0.0), Run(a).log


@program
def named_tuples(a, x, n):
    p = Point(a)._replace(y=x)
    return p.norm(), p._asdict(), Point._make([x, n]), p._fields, Point(*p)[::-1]


@program
def enums(a, x, n):
    weights = {colour: colour.weight for colour in Colour}
    chosen = Colour["RED"] if Level.HIGH > 2 else Colour(2)
    return weights[chosen] * a, chosen.name, chosen is Colour.RED, chosen == Colour.GREEN, Level.HIGH * x


@program
def list_methods(a, x, n):
    items = [a, x, n]
    items.insert(1, 7)
    items += (8, 9)
    items[1:3] = [x] * 3
    del items[0]
    items.reverse()
    return items.pop(), items.index(8), items.count(9), items.copy(), sorted([3, 1, 2], reverse=True), [*items, *"ab"]


@program
def sorting_numbers(a, x, n):
    return sorted([a[3], a[0], a[1]])[1], sorted(a, reverse=True), sorted(["bb", "a"], key=len)


@program
def dict_methods(a, x, n):
    d = dict(p=a, q=x) | {"r": n}
    d.setdefault("s", []).append(d.pop("q"))
    d.update(t=1)
    d |= dict.fromkeys("uv", 0)
    return d.get("z"), d.popitem(), {v: k for k, v in {"k": "v"}.items()}, {**d}, "p" in d.keys(), {"a": x} != {"a": 1}


@program
def lookups_by_a_run_time_key(a, x, n):
    return sum(TABLE.get(int(v), 0.0) + (1, 2, 4)[int(v) % 3] for v in a)


@program
def sets(a, x, n):
    seen = {name[0] for name in NAMES}
    seen.discard("a")
    seen |= {"z", "y", "x"}
    return sorted(seen), [k * x for k in set([8, 0, 16, 3])], [len(name) for name in NAMES], frozenset("ab") & seen


@program
def unpacking(a, x, n):
    first, *middle, (p, q) = a, x, n, a[:2]
    head, *tail = range(100)
    return first, middle, p, q, head, len(tail)


@program
def text(a, x, n):
    return f"{a.sum():.3f}/{n:>4}/{x!r}", "%d of %s" % (n, "a"), "{}:{:.1e}".format(n, x), "-".join(map(str, [n, 2]))


@program
def match_statements(a, x, n):
    found = []
    for subject in (Vector(a), Point(x, 0.0), {"k": n, "j": 1}, [1, x, 3], "s", Colour.GREEN, None, n):
        match subject:
            case Vector(items):
                found.append(items)
            case Point(x=value, y=0.0) | {"k": value}:
                found.append(value)
            case [1, *rest]:
                found.append(rest)
            case str() | Colour.GREEN:
                found.append("label")
            case int(value) if value > 2:
                found.append(-value)
            case _:
                found.append(None)
    return found


@program
def exceptions(a, x, n):
    log = []
    try:
        try:
            if a[0] > x:
                raise Diverged(n)
            {}["missing"]
        except KeyError as error:
            raise ValueError(f"no {error.args[0]}") from error
        finally:
            log.append("tidied")
    except (ValueError, Diverged) as error:
        log += [str(error), f"{error}", error, sys.exc_info()[0]]
    else:
        log.append("fine")
    assert len(log) == 5, "impossible"
    return log


@program
def context_managers(a, x, n):
    with noting([]) as log, contextlib.nullcontext(x) as y, np.errstate(all="ignore"):
        log.append(y * 2)
    with contextlib.suppress(KeyError):
        TABLE["missing"]
    return log


@program
def math_functions(a, x, n):
    return math.hypot(x, n), math.fsum(v * x for v in a), math.dist((x, 1), (0, n)), math.prod(a[:3]), divmod(x, n)


@program
def operator_getters(a, x, n):
    pairs = [("b", 2), ("a", 1)]
    both = operator.attrgetter("x.size", "y")(Point(a, x))
    return sorted(pairs, key=SECOND), operator.itemgetter(0, 2)(a), both, operator.methodcaller("clip", 0, n)(a)


@program
def common_itertools(a, x, n):
    signs = itertools.cycle([1, -1])
    return (
        [v * s for v, s in zip(a[:3], signs)],
        list(itertools.chain.from_iterable([(1, x), [n]])),
        [p * q for p, q in itertools.permutations((x, n, 2), 2)],
        sum(q - p for p, q in itertools.pairwise(a)),
        list(itertools.dropwhile(lambda v: v < 2, (1, 2, 1))),
    )


@program
def type_tests(a, x, n):
    return isinstance(x, int | float), isinstance(n, numbers.Real), type(a) is np.ndarray, callable(x), copy.copy([x])


@program
def imports_and_globals(a, x, n):
    import math
    from operator import neg

    global SCRATCH
    SCRATCH = neg(x) * math.pi
    value = SCRATCH
    del SCRATCH
    return value


@program
def generators(a, x, n):
    def averager():
        total = 0.0
        while (value := (yield total)) is not None:
            total += value
        return total

    def outer():
        yield (yield from averager())

    g = outer()
    return next(g), g.send(x), g.send(a[1]), next(g), next(g, "done"), g.close()


@program
def one_tuple_stays_one_object(a, x, n):
    pair = (a, x)
    holder = [pair, pair]
    return holder[0] is holder[1], holder


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_is_captured_whole(function):
    agree(function, *CALLS, whole=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: sum(v * v for v in a),
        lambda a: [i * v for i, (v, w) in enumerate(zip(a, reversed(a)))],
        lambda a: max(map(abs, a)),
        lambda a: list(itertools.accumulate(a)),
        lambda a: [a[i] * a[j] for i, j in np.ndindex(len(a), 2)],
    ],
)
def test_iterators_over_arrays_become_counted_loops(function):
    names = op_names(agree(function, (np.arange(500.0),), whole=True))
    assert "for" in names
    assert "while" not in names
    assert len(names) < 150


def test_a_time_loop_over_objects_is_one_region():
    def simulate(run, fields, steps):
        for step in range(steps):
            run.start = run.start * 0.5 + step
            fields["u"] = fields["u"] + run.start
            run.log.append(fields["u"].sum())

    traced = agree(simulate, (Run(1.0), {"u": np.ones(3)}, 100), whole=True)
    assert op_names(traced).count("for") == 1


def test_other_containers_work_through_breaks():
    def f(a):
        counts, recent = collections.Counter(), collections.deque(maxlen=2)
        for value in a:
            counts[int(value) % 3] += 1
            recent.append(value)
        return dict(counts), list(recent)

    agree(f, (np.arange(30.0),))


class Particle:
    def __init__(self, x):
        self.x, self.v = x, 1.0


def particles(count):
    return [Particle(at / 2) for at in range(count)]


def test_new_objects_follow_a_class_that_gains_a_descriptor(monkeypatch):
    def made(x):
        particle = Particle.__new__(Particle)
        particle.__dict__["x"] = x
        return particle

    agree(particles, (100,), whole=True)
    traced = agree(made, (1.5,), whole=True)
    monkeypatch.setattr(Particle, "x", property(lambda self: 0), raising=False)
    assert vars(traced(1.5)) == {"x": 1.5}


def test_a_kernel_stores_into_a_list(backend):
    def f(items, a, last):
        for at in range(-len(a), last):
            items[at] = a[at % len(a)] * a[0] + a[1] * a[2] - a[3]

    traced, a = sot.trace(f, backend=backend), np.arange(300.0)
    got, expected = [0.0] * 300, [0.0] * 300
    for function, items in ((traced, got), (f, expected)):
        with pytest.raises(IndexError, match="list assignment index out of range"):
            function(items, a + 1, 301)
    assert got == expected
