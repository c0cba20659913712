"""The Python around the arrays: calls, closures, classes, syntax and control of exceptions."""

import collections
import contextlib
import dataclasses
import enum
import functools
import operator

import numpy as np

from tests.cases.harness import differential, ramp


@differential
def test_every_kind_of_parameter(whole):
    def callee(a, b=2.0, /, c=3, *rest, d, e=0.5, **extra):
        return a * b + c - d * e, rest, list(extra.items())

    @whole
    def f(x, *args, **kwargs):
        return callee(x, d=x), callee(x, *args, **kwargs), callee(x, c=7, d=1, b="a keyword, not the parameter")

    return f(ramp(3), 1.5, 2, 8, 9, d=4, z=1, y=2), f(ramp(4), e=3, d=-1)


@differential
def test_bad_calls_raise_type_error_after_earlier_writes(jit, attempt):
    def callee(a, b, *, c=1):
        return a + b + c

    @jit
    def f(x, args, kwargs):
        x += 1
        return callee(x, *args, **kwargs)

    x = np.zeros(2)
    calls = [((1,), {}), ((), {}), ((1, 2), {}), ((1,), {"b": 2}), ((1,), {"d": 2}), ((), {"c": 5, "b": 2})]
    return [attempt(f, x, *call) for call in calls], x


@differential
def test_mutable_default_persists_between_calls(jit):
    def accumulate(x, total=np.zeros(3), seen=[]):
        total += x
        seen.append(len(seen))
        return total.copy(), tuple(seen)

    f = jit(lambda x: accumulate(x * 2))
    return f(ramp(3)), f(ramp(3) + 1), accumulate(np.ones(3)), f(ramp(3))


@differential
def test_closures_bind_late_and_defaults_early(whole):
    @whole
    def f(x):
        late = [lambda v: v * k for k in (1, 2, 3)]
        early = [lambda v, k=k: v * k for k in (1, 2, 3)]
        return [g(x) for g in late + early]

    return f(ramp(2)), f(ramp(2) + 1)


@differential
def test_nonlocal_through_two_levels(whole):
    @whole
    def f(x):
        total = x

        def outer(k):
            def inner():
                nonlocal total
                total = total * k + 1

            inner()
            return total

        return total + outer(2) + total, outer(3), total

    return f(ramp(3)), f(ramp(5))


@differential
def test_returned_closures_share_one_cell(jit):
    @jit
    def make(x):
        state = x * 2

        def bump(k):
            nonlocal state
            state = state + k

        return bump, lambda: state

    (bump, read), (other_bump, other_read) = make(ramp(2)), make(ramp(2) + 1)
    bump(1)
    other_bump(10)
    bump(2)
    return read(), other_read()


@differential
def test_object_built_inside_and_returned(whole):
    class Particle:
        count = 0

        def __init__(self, position, velocity=0.5):
            self.position, self.velocity = position, velocity
            Particle.count += 1

        def moved(self, dt):
            return type(self)(self.position + self.velocity * dt, velocity=-self.velocity)

    f = whole(lambda x: Particle(x).moved(0.1).moved(0.3))
    a, b = f(ramp(3)), f(ramp(3) + 1)
    return vars(a), vars(b), type(a) is Particle, a is b, Particle.count


@differential
def test_property_getter_and_setter(whole):
    class Temperature:
        def __init__(self, kelvin):
            self.kelvin, self.writes = kelvin, 0

        @property
        def celsius(self):
            return self.kelvin - 273.15

        @celsius.setter
        def celsius(self, value):
            self.writes += 1
            self.kelvin = value + 273.15

    @whole
    def f(t, x):
        before = t.celsius
        t.celsius += x
        return before, t.celsius

    t = Temperature(ramp(3) + 300)
    return f(t, ramp(3)), f(t, ramp(3)), vars(t)


@differential
def test_reflected_operator_after_not_implemented(whole):
    class Left:
        def __sub__(self, other):
            return NotImplemented

    class Right:
        def __init__(self, data):
            self.data = data

        def __rsub__(self, other):
            return self.data * (2 if isinstance(other, Left) else other)

        def __gt__(self, other):
            return self.data > other

    f = whole(lambda x: (Left() - Right(x), 5 - Right(x), 0.5 < Right(x)))
    return f(ramp(4)), f(-ramp(4))


@differential
def test_subclass_reflected_operator_goes_first(jit):
    class Base:
        def __init__(self, data):
            self.data = data

        def __add__(self, other):
            return self.data + other.data

    class Derived(Base):
        def __radd__(self, other):
            return self.data * other.data

    f = jit(lambda a, b: a + b)
    base, derived = Base(ramp(3)), Derived(ramp(3) + 2)
    return f(base, base), f(base, derived), f(derived, base), f(derived, derived)


@differential
def test_augmented_assignment_mutates_or_rebinds(whole):
    @whole
    def f(target, extra):
        alias = target
        target += extra
        return target is alias, target

    items, pair, array, scalar, zero_d = [1], (1,), np.ones(2), np.float64(1), np.array(1.0)
    results = f(items, (2, 3)), f(pair, (2,)), f(array, 2), f(scalar, 2), f(zero_d, 2)
    return results, items, pair, array, scalar, zero_d


@differential
def test_container_dunders(whole):
    class Ring:
        def __init__(self, data):
            self.data = data

        def __len__(self):
            return len(self.data)

        def __getitem__(self, i):
            return self.data[i % len(self)]

        def __setitem__(self, i, value):
            self.data[i % len(self)] = value

        def __contains__(self, i):
            return i < len(self)

        def __call__(self, k):
            return self.data * k

    @whole
    def f(ring):
        ring[7] += ring[-9]
        return ring(2), 3 in ring, 9 not in ring, bool(ring)

    return f(Ring(ramp(5))), f(Ring(ramp(3)))


@differential
def test_super_in_a_diamond(whole):
    class A:
        def step(self, x):
            return x + 1

    class B(A):
        def step(self, x):
            return super().step(x * 2) - 0.25

    class C(A):
        def step(self, x):
            return super(C, self).step(x / 3) * 5

    class D(B, C):
        def step(self, x):
            return -super().step(x)

    f = whole(lambda model, x: model.step(x))
    return [f(cls(), ramp(3)) for cls in (B, D, C, B)]


@differential
def test_classmethod_staticmethod_and_getattr_fallback(jit):
    class Base:
        gain = 2

        @classmethod
        def scaled(cls, x):
            return x * cls.gain

        @staticmethod
        def shifted(x):
            return x + 1

        def __getattr__(self, name):
            return len(name)

    class Loud(Base):
        gain = 10

    f = jit(lambda o, x: (o.scaled(o.shifted(x)) + o.missing, Base.scaled(x), getattr(o, "gain", None)))
    return f(Base(), ramp(2)), f(Loud(), ramp(2))


@differential
def test_dataclass_with_factory_and_post_init(whole):
    @dataclasses.dataclass
    class State:
        u: np.ndarray
        dt: float = 0.1
        history: list = dataclasses.field(default_factory=list)

        def __post_init__(self):
            self.flux = self.u * self.dt

    @whole
    def f(x):
        state = State(x + 1, dt=0.25)
        state.history.append(state.flux - x)
        return state

    a, b = f(ramp(3)), f(ramp(3) * 2)
    return vars(a), vars(b), a.history is b.history


@differential
def test_frozen_dataclass_refuses_assignment(jit, attempt):
    @dataclasses.dataclass(frozen=True)
    class Config:
        data: np.ndarray

    @jit
    def f(config):
        config.data += 1  # the array changes, then the assignment fails

    config = Config(np.zeros(2))
    return attempt(f, config), attempt(f, config), config.data


@differential
def test_namedtuple_in_and_out(whole):
    Point = collections.namedtuple("Point", "x y weight", defaults=[1.0])

    @whole
    def f(p):
        x, y, _ = p
        return Point(y=x * p.weight, x=y - p[0])._replace(weight=len(p)), p[:2]

    (a, head), (b, _) = f(Point(ramp(2), ramp(2) + 1)), f(Point(ramp(3), 2, 0.5))
    return type(a) is Point, a._asdict(), b._asdict(), head


@differential
def test_enum_dispatch(whole):
    class Edge(enum.Enum):
        WRAP = 1
        ZERO = 2
        HOLD = 3

    @whole
    def f(x, edge):
        if edge is Edge.WRAP:
            x[0] = x[-1]
        elif edge == Edge.ZERO:
            x[0] = 0
        return x * edge.value, edge.name, {Edge.HOLD: 7}.get(edge)

    return [f(ramp(3), edge) for edge in (*Edge, Edge.WRAP)]


@differential
def test_comprehension_scopes_and_walrus(whole):
    @whole
    def f(x):
        i = "outer"
        grid = [x[i] * j for i in range(3) for j in range(i + 1) if j != 1]
        table = {k % 2: (last := x + k) for k in range(4)}
        return i, grid, table, last, {n // 2 for n in range(5)}

    return f(ramp(3)), f(ramp(4) + 1)


@differential
def test_starred_and_nested_unpacking(whole):
    @whole
    def f(m, pairs):
        first, *middle, last = m
        (a, b), [c, *none] = pairs
        first += a
        return middle, last * b, c, none, (*first, *pairs[1]), {**{"a": a, "c": c}, "a": b}

    m = ramp(4, 2)
    return f(m, ((1, 2), [3])), m, f(ramp(2, 3), ((0.5, 4), [6]))


@differential
def test_unpacking_the_wrong_length(jit, attempt):
    @jit
    def f(x):
        a, b, c = x * 2
        return a + b - c

    return [attempt(f, x) for x in (ramp(3), ramp(4), ramp(2), ramp(3, 2), np.array(1.0), ramp(3))]


@differential
def test_assignment_targets_go_left_to_right(whole):
    @whole
    def f(x, i):
        i, x[i] = i + 1, 50
        x[i], i = 60, i + 1
        j = x[j] = i + 1
        x[0], x[-1] = x[-1], x[0]
        return i, j

    x, y = np.arange(6), np.arange(7)
    return f(x, 0), x, f(y, 2), y


@differential
def test_fstring_of_static_facts(jit):
    @jit
    def f(x, name):
        return {f"{name!r}/{x.ndim:02d}/{x.dtype}/{x.shape}": x + 1, "%s_%d" % (name.upper(), len(x)): x * 2}

    return f(ramp(2), "u"), f(ramp(3), "u"), f(np.arange(4).reshape(2, 2), "v")


@differential
def test_fstring_of_computed_values(jit):
    @jit
    def f(x, width):
        y = x * 3
        return f"{y[0]:{width}.3f}|{y.max()!r}|{y[1] > 0}|{y[:2]}|{int(y[2])=}"

    return f(ramp(3), 8), f(ramp(3) + 1, 8), f(ramp(3).astype(np.float32), 10)


@differential
def test_match_sequences_mappings_and_guards(whole):
    @whole
    def f(x, command):
        match command:
            case ("scale", k) if k > 1:
                return x * k
            case ["shift" | "add", *amounts]:
                return x + sum(amounts)
            case {"clip": (low, high), **rest}:
                return np.clip(x, low, high), rest
            case None:
                return x.copy()
            case _:
                return -x

    commands = [("scale", 3), ("scale", 1), ["add", 1, 2], {"clip": [0, 1], "z": 2}, None, "shift", ("scale", 4)]
    return [f(ramp(3), command) for command in commands]


@differential
def test_match_classes(jit):
    @dataclasses.dataclass
    class Affine:
        gain: float
        offset: float

    @jit
    def f(x, op):
        match op:
            case Affine(1, offset):
                return x + offset
            case Affine(gain=gain, offset=offset):
                return x * gain + offset
            case np.ndarray(ndim=1):
                return x * op
            case bool():
                return -x
            case int(k) | float(k):
                return x / k

    ops = [Affine(1.0, 2.0), Affine(3.0, 2.0), ramp(3), ramp(1, 3), True, 3, np.float64(7), np.float32(7)]
    return [f(ramp(3), op) for op in ops]


@differential
def test_try_except_else_finally_order(whole):
    @whole
    def f(x, table, log):
        try:
            log.append("try")
            x = x + 1
            x = x * table["gain"]
        except (IndexError, KeyError) as error:
            log.append(error.args)
            return -x
        else:
            log.append("else")
            return x
        finally:
            log.append("finally")
            x = x * 0

    log = []
    return [f(ramp(2), table, log) for table in ({"gain": 2}, {}, {"gain": 3})], log


@differential
def test_handler_catches_an_error_from_numpy(jit):
    @jit
    def f(a, b):
        try:
            a = a + 1
            return np.linalg.cholesky(a) + b
        except np.linalg.LinAlgError:
            return "not positive definite", a
        except ValueError:
            return "shapes", a

    good = np.diag([4.0, 9.0]) - 1
    return f(good, np.ones(2)), f(-good, np.ones(2)), f(good, np.ones(3)), f(good, np.ones(2))


@differential
def test_context_managers_nest_and_suppress(whole):
    class Scope:
        def __init__(self, log, name, swallow):
            self.log, self.name, self.swallow = log, name, swallow

        def __enter__(self):
            self.log.append(self.name)
            return len(self.log)

        def __exit__(self, kind, error, traceback):
            self.log.append((self.name, kind is ValueError))
            return self.swallow

    @whole
    def f(x, fail):
        log = []
        with Scope(log, "outer", True) as a, Scope(log, "inner", False) as b:
            x = x * a + b
            if fail:
                raise ValueError("stop")
            x = x / 3
        return x, log

    return f(ramp(2), False), f(ramp(2), True), f(ramp(2) + 1, True)


@differential
def test_generator_context_manager_restores_a_setting(jit):
    settings = {"gain": 1.0}

    @contextlib.contextmanager
    def gain(value):
        old, settings["gain"] = settings["gain"], value
        try:
            yield old
        finally:
            settings["gain"] = old

    @jit
    def f(x):
        with gain(4.0) as old:
            y = x * settings["gain"] + old
        return y * settings["gain"]

    first = f(ramp(3))
    settings["gain"] = 0.5
    return first, f(ramp(3)), settings


@differential
def test_recursion_over_a_tree_of_arrays(whole):
    def tree_map(fn, tree):
        if isinstance(tree, dict):
            return {key: tree_map(fn, value) for key, value in tree.items()}
        if isinstance(tree, (list, tuple)):
            return type(tree)(tree_map(fn, value) for value in tree)
        return fn(tree)

    f = whole(lambda tree, rate: tree_map(lambda w: w - rate * w, tree))
    return f({"w": [ramp(2), (ramp(2, 2), 1.5)], "b": ramp(1)}, 0.1), f([ramp(3), {}], 0.2)


@differential
def test_recursion_through_the_traced_name(whole):
    @whole
    def fold(x):
        if len(x) == 1:
            return x[0]
        return fold(x[: len(x) // 2]) - 0.5 * fold(x[len(x) // 2 :])

    return fold(ramp(8)), fold(ramp(5)), fold(ramp(1)), fold(ramp(3, 2))


@differential
def test_deep_recursion_on_data(jit, attempt):
    @jit
    def depth(x):
        return 0 if x[0] == 0 else 1 + depth(x - 1)

    return depth(np.array([3])), depth(np.array([60])), attempt(depth, np.array([-1])), depth(np.array([2]))


@differential
def test_partial_and_reduce(whole):
    def blend(a, b, *, weight):
        return a * weight + b

    outside = functools.partial(blend, weight=0.25)

    @whole
    def f(parts):
        inside = functools.partial(outside, parts[0], weight=3)
        return functools.reduce(outside, parts), functools.reduce(operator.sub, parts, 1), inside(parts[-1])

    return f([ramp(2), ramp(2) + 1, ramp(2) * 3]), f([ramp(2)])


@differential
def test_decorators_above_and_below(whole):
    calls = []

    def scaled(k):
        def decorate(fn):
            @functools.wraps(fn)
            def wrapper(*args, **kwargs):
                calls.append((fn.__name__, k))
                return fn(*args, **kwargs) * k + 1

            return wrapper

        return decorate

    @scaled(2)
    @whole
    @scaled(3)
    def f(x, shift=1):
        return x + shift

    return f(ramp(2)), f(x=ramp(2), shift=4), calls


@differential
def test_traced_methods_bind_to_their_instance(whole):
    class Filter:
        def __init__(self, alpha):
            self.alpha, self.state = alpha, np.zeros(3)

        @whole
        def __call__(self, x):
            self.state = self.alpha * x + (1 - self.alpha) * self.state
            return self.state

        @classmethod
        @whole
        def tagged(cls, x):
            return cls.__name__, x + 1

        @property
        @whole
        def doubled(self):
            return self.state * 2

    a, b, x = Filter(0.25), Filter(0.6), ramp(3)
    return a(x), b(x), Filter.__call__(a, x), a.doubled, b.doubled, a.tagged(x), Filter.tagged(x)


@differential
def test_boolean_operators_return_an_operand(whole):
    @whole
    def f(x, scale, offset):
        return x * (scale or 2.5), offset and x + offset, 0 <= len(x) < 3 != scale

    return [f(ramp(2), *args) for args in [(None, 0), (0, 1), (3, 0.0), (0.0, None), (4, 2)]]
