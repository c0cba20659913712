"""Later calls after something changed: no call may reuse code that assumed otherwise."""

import math
import types

import numpy as np

from tests.cases.harness import differential, ramp

GAIN = 2.0
TABLE = np.arange(4.0)
CONFIG = {"stages": [{"gain": 2}]}


def activation(x):
    return x + 1


@differential
def test_dtype_changes(whole):
    f = whole(lambda x: (x * 3 + 1, x / 2))
    dtypes = ["f8", "f4", "i8", "u8", "i4", "?", "f8"]
    return [f(np.arange(4).astype(dtype)) for dtype in dtypes]


@differential
def test_ndim_changes(whole):
    f = whole(lambda x: (x.T * 2, x.sum(), x.ndim))
    return [f(np.arange(math.prod(shape)).reshape(shape)) for shape in [(6,), (2, 3), (), (1, 2, 3), (6, 1), (6,)]]


@differential
def test_sizes_reach_one_and_zero(whole):
    f = whole(lambda x: (x[1:] - x[:-1], x[2:5] * 2, x[-3:] + len(x), x[::2] / 3))
    return [f(ramp(n)) for n in (8, 9, 10, 4, 2, 1, 0, 8)]


@differential
def test_a_dimension_becomes_broadcast(whole):
    f = whole(lambda a, b: a * 2 - b)
    shapes = [(3, 4, 3, 4), (5, 2, 5, 2), (5, 1, 5, 2), (5, 2, 1, 2), (1, 2, 5, 1), (1, 2, 0, 1)]
    return [f(ramp(*s[:2]), ramp(*s[2:]) + 1) for s in shapes]


@differential
def test_sizes_stop_matching(jit, attempt):
    @jit
    def f(a, b):
        a += 1
        return a * b

    pairs = [(ramp(n), ramp(m)) for n, m in [(3, 3), (4, 4), (5, 5), (5, 4), (4, 5), (0, 2), (6, 6)]]
    return [attempt(f, *pair) for pair in pairs], pairs


@differential
def test_sizes_equal_by_coincidence(whole):
    f = whole(lambda m, k: (m.reshape(m.shape[1], m.shape[0]) * k, np.arange(m.shape[1]) + m.shape[0]))
    return f(ramp(3, 3), 3), f(ramp(4, 4), 4), f(ramp(4, 2), 4), f(ramp(2, 5), 3)


@differential
def test_branch_on_size(whole):
    @whole
    def f(x):
        n = len(x)
        if n % 2:
            return x[n // 2]
        return (x[n // 2 - 1] + x[n // 2]) / 2 if n > 4 else x * n

    return [f(ramp(n)) for n in (6, 8, 7, 4, 10, 1, 0)]


@differential
def test_squeeze_depends_on_sizes(jit):
    f = jit(lambda m: np.squeeze(m) + 1)
    return [f(ramp(*shape)) for shape in [(2, 3), (4, 5), (1, 5), (4, 1), (1, 1), (0, 1)]]


@differential
def test_strides_change_under_one_shape(whole):
    f = whole(lambda m: m * 2 + m[0])
    big = ramp(6, 8)
    inputs = [ramp(3, 4), ramp(4, 3).T, big[::2, ::2], big[:3, :4], big[2::-1, 3::-1], np.broadcast_to(ramp(4), (3, 4))]
    return [(y, y.flags.c_contiguous, y.flags.f_contiguous) for y in map(f, inputs)]


@differential
def test_reshape_is_a_view_only_for_some_layouts(jit):
    @jit
    def f(m):
        flat = m.reshape(-1)
        flat[1] = 99
        return flat + m[0, 1]

    inputs = [ramp(2, 3), ramp(3, 2).T, ramp(2, 6)[:, ::2], ramp(2, 6)[:, :3], ramp(2, 3)]
    return [f(m) for m in inputs], inputs


@differential
def test_argument_becomes_read_only(jit, attempt):
    @jit
    def f(a, b):
        a += 1
        b[0] = a[0]

    a, b = np.zeros(2), np.zeros(2)
    seen = []
    for writeable in (True, True, False, True):
        b.flags.writeable = writeable
        seen.append((attempt(f, a, b), a.copy(), b.copy()))
    return seen


@differential
def test_arguments_become_the_same_array(whole):
    @whole
    def f(a, b):
        before = b * 1
        a += 1
        return before, a * b, a is b

    x, y = ramp(3), ramp(3) + 5
    return f(x, y), f(x, x), f(x, x[:]), f(x, y), x, y


@differential
def test_arguments_stop_being_the_same_array(whole):
    f = whole(lambda a, b, parts: a - b * 2 + parts[0] * parts[1])
    x, y = ramp(3), ramp(3) + 5
    return f(x, x, [x, x]), f(x, y, [x, x]), f(x, x, [x, y]), f(y, x, [y, x])


@differential
def test_arguments_begin_to_overlap(jit):
    @jit
    def f(dst, src):
        dst[:] = src * 2 + 1
        return src + 0

    seen = []
    for d, s in [(0, 50), (1, 0), (0, 1), (49, 0), (50, 0)]:
        base = ramp(100)
        seen.append((f(base[d : d + 50], base[s : s + 50]), base))
    return seen


@differential
def test_equal_scalars_of_different_types(jit):
    f = jit(lambda x, k: (x * k, k + k))
    ones = [1, True, 1.0, np.int64(1), np.True_, np.float32(1), np.float64(1), np.array(1), 1 + 0j, 1]
    return [f(np.arange(3, dtype=np.int8), k) for k in ones]


@differential
def test_signed_zero_nan_and_infinity_as_scalars(jit):
    f = jit(lambda x, k: (x * k, k + -0.0, k == k, math.copysign(1, k) if k == 0 else 2.0))
    return [f(ramp(3), k) for k in (0.0, -0.0, math.nan, float("nan"), math.inf, 0.0, -0.0)]


@differential
def test_equal_tuples_of_different_types(whole):
    f = whole(lambda x, pair: x * pair[0] * pair[1][0])
    return [f(np.arange(1, 3), pair) for pair in [(1, (0,)), (1.0, (0,)), (1.0, (-0.0,)), (True, (False,))]]


@differential
def test_many_scalar_values(whole):
    f = whole(lambda x, k, t: x * k + t)
    return [f(ramp(2), k, k / 7) for k in range(-3, 100)]


@differential
def test_python_int_outgrows_the_dtype(jit, attempt):
    f = jit(lambda x, k: x + k)
    small = [attempt(f, np.arange(2, dtype=np.uint8), k) for k in (1, 2, 255, 256, -1, 3)]
    return small, [attempt(f, x, k) for x in (np.arange(2), ramp(2)) for k in (1, 2, 2**62, 2**63, 10**400)]


@differential
def test_int_used_as_axis_index_and_bound(whole):
    f = whole(lambda m, k: (m.max(axis=k), m[k] * 2, m[:k] + 1, m[:, k:] - 1))
    return [f(ramp(3, 4), k) for k in (0, 1, -1, -2, 1)]


@differential
def test_global_is_rebound(whole):
    global GAIN
    f = whole(lambda x: x * GAIN)
    seen = []
    for GAIN in (2.0, 3.0, 3, np.float32(3), np.arange(3), np.arange(3) + 1, 2.0):
        seen.append(f(np.arange(3, dtype=np.int16)))
    return seen


@differential
def test_global_array_contents_change(whole):
    @whole
    def f(x):
        return x * (TABLE * 2).max() + TABLE[1] if TABLE[0] == 0 else x - TABLE

    seen = [f(ramp(4))]
    for i in (1, 3, 0):
        TABLE[i] += 10
        seen.append(f(ramp(4)))
    return seen


@differential
def test_argument_is_the_global_array(jit):
    @jit
    def f(x):
        before = TABLE + 1
        x *= 2
        return before, TABLE + 1

    return f(ramp(4)), f(TABLE), f(TABLE[::-1]), f(ramp(4)), TABLE


@differential
def test_nested_global_container_changes(whole):
    f = whole(lambda x: x * CONFIG["stages"][-1]["gain"] + CONFIG.get("bias", 0))
    seen = [f(ramp(2))]
    CONFIG["stages"][0]["gain"] = 3
    seen.append(f(ramp(2)))
    CONFIG["stages"].append({"gain": 4})
    seen.append(f(ramp(2)))
    CONFIG["bias"] = 1
    return seen, f(ramp(2))


@differential
def test_global_shadows_a_builtin_then_goes(jit, attempt):
    global abs, GAIN
    f = jit(lambda x: abs(x) * GAIN)
    seen = [f(ramp(3))]
    abs = np.negative
    seen.append(f(ramp(3)))
    del abs
    seen.append(f(ramp(3)))
    del GAIN
    return seen, attempt(f, ramp(3))


@differential
def test_closure_cell_changes(whole):
    f = whole(lambda x: op(x, k))
    seen = []
    for op, k in [(np.add, 1), (np.add, 2), (np.subtract, 2), (np.subtract, ramp(3) * 2), (np.add, 1)]:
        seen.append(f(ramp(3)))
    return seen


@differential
def test_closures_share_code_but_not_cells(whole):
    def make(k):
        return lambda x: x * k

    apply = whole(lambda g, x: g(x) + 1)
    a, b = whole(make(2)), whole(make(3))
    return a(ramp(2)), b(ramp(2)), a(ramp(2)), [apply(make(k), ramp(2)) for k in (2, 3, ramp(2), -0.0, 0.0)]


@differential
def test_attribute_moves_between_class_and_instance(jit):
    class Base:
        gain = 2

    class Model(Base):
        pass

    model, f = Model(), jit(lambda m, x: x * m.gain)
    seen = [f(model, ramp(2))]
    for owner, gain in [(Base, 3), (Model, 4), (model, 5), (Model, property(lambda self: 6))]:
        owner.gain = gain
        seen.append(f(model, ramp(2)))
    del Model.gain, model.gain
    return seen, f(model, ramp(2))


@differential
def test_short_lived_objects_reuse_addresses(jit):
    f = jit(lambda options, x: x * options.gain if options.on else x - options.gain)
    return [f(types.SimpleNamespace(gain=np.full(2, k), on=k % 3 == 0), ramp(2)) for k in range(12)]


@differential
def test_list_length_and_items_change(whole):
    f = whole(lambda parts: (sum(p * i for i, p in enumerate(parts, 1)), parts[:1]))
    parts = [ramp(2), ramp(2) + 1]
    seen = [f(parts)]
    parts.append(3)
    seen.append(f(parts))
    parts[0] = np.arange(2)
    return seen, f(parts), f(tuple(parts)), f([])


@differential
def test_dict_and_keyword_order_change(whole):
    @whole
    def f(table, **more):
        total = 0
        for value in (*table.values(), *more.values()):
            total = total * 10 + value
        return total, list(table | more)

    a, b = ramp(2), ramp(2) + 1
    return f({"a": a, "b": b}, c=1, d=2), f({"b": b, "a": a}, c=1, d=2), f({"a": a, "b": b}, d=2, c=1)


@differential
def test_helper_and_method_are_monkeypatched(jit):
    global activation

    class Model:
        def forward(self, x):
            return activation(x) * 2

    model, f = Model(), jit(lambda m, x: m.forward(x))
    seen = [f(model, ramp(2))]
    activation = lambda x: x - 1
    seen.append(f(model, ramp(2)))
    Model.forward = lambda self, x: activation(x) * 3
    seen.append(f(model, ramp(2)))
    model.forward = np.negative
    return seen, f(model, ramp(2)), f(Model(), ramp(2))


@differential
def test_numpy_function_is_monkeypatched(jit):
    f = jit(lambda x: np.flip(x) + 1)
    seen, original = [f(ramp(3))], np.flip
    np.flip = lambda x: x * 100
    try:
        seen.append(f(ramp(3)))
    finally:
        np.flip = original
    return seen, f(ramp(3))


@differential
def test_defaults_of_a_callee_change(jit):
    def callee(x, gain=2, *, bias=1):
        return x * gain + bias

    f = jit(lambda x: callee(x))
    seen = [f(ramp(2))]
    callee.__defaults__ = (3,)
    seen.append(f(ramp(2)))
    callee.__kwdefaults__["bias"] = 7
    return seen, f(ramp(2))


@differential
def test_ndarray_gives_way_to_other_types(jit):
    f = jit(lambda x: x * 2)
    inputs = [np.arange(2), [0, 1], np.ma.array([0, 1], mask=[1, 0]), (0, 1), "01", np.int64(1), np.arange(2)]
    return [f(x) for x in inputs]
