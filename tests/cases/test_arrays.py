"""NumPy's own semantics: dtypes, special values, indexing, memory layout and unusual arrays."""

import math

import numpy as np

from tests.cases.harness import differential, ramp

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
SPECIALS = np.array([0.0, -0.0, 1.5, -2.5, np.inf, -np.inf, np.nan, 5e-324, 1.7e308])
BIG = 300_007


def extremes(dtype):
    info = np.iinfo(dtype)
    return np.array([info.min, info.min + 1, 0, 1, 7, info.max - 1, info.max], dtype)


def order(x):
    return x.flags.c_contiguous, x.flags.f_contiguous


@differential
def test_promotion_between_arrays(jit):
    f = jit(lambda a, b: (a + b, a / b))
    pairs = [("i1", "u1"), ("i8", "u8"), ("i2", "f2"), ("i4", "f4"), ("?", "i1"), ("u4", "i4"), ("f8", "c8")]
    return [f(np.arange(3).astype(a), np.array([1, 2, 4]).astype(b)) for a, b in pairs]


@differential
def test_python_scalars_are_weak_and_numpy_scalars_are_not(whole):
    f = whole(lambda x: (x * 0.1, x + 3, x * np.float64(0.1), x + np.array(3), x[1] * 0.1, x * len(x), x * (1 / 3)))
    return [f(np.arange(1, 4).astype(dtype)) for dtype in ("f4", "f2", "u1", "?")]


@differential
def test_item_and_float_make_a_value_weak(whole):
    f = whole(lambda x, y: (x * y[0], x * y[0].item(), x * float(y[1]), x + int(y[2]), x * math.sqrt(y[1])))
    return f(ramp(4).astype("f4"), np.array([0.1, 0.7, -2.9])), f(ramp(4).astype("f4"), np.array([0.3, 1.7, 5.5]))


@differential
def test_comparisons_across_types_are_exact(jit):
    @jit
    def f(signed, unsigned, small, single):
        return signed < unsigned, signed == unsigned, small < 300, small == -1, single == 0.1, single > np.float64(0.1)

    signed, unsigned = np.array([-1, 2**63 - 1, 2**53 + 1]), np.array([2**64 - 1, 2**63, 2**53], "u8")
    small, single = np.array([0, 44, 255], "u1"), np.array([0.1, 0.2], "f4")
    return f(signed, unsigned, small, single), f(signed[::-1].copy(), unsigned, small, single * 0.5)


@differential
def test_integers_wrap_at_every_step(whole):
    f = whole(lambda x: ((x + x) // 2, x + 1 > x, x * x, -x, abs(x), ~x, (x - 2) / 2))
    return [f(extremes(dtype)) for dtype in INTEGERS]


@differential
def test_integer_scalars_warn_on_overflow(jit):
    f = jit(lambda x: (x[0] + x[1], x[0] * 2))
    return f(np.array([1, 2], "i1")), f(np.array([100, 100], "i1"))


@differential
def test_integer_floor_division_and_modulo_signs(whole):
    f = whole(lambda a, b: (a // b, a % b, np.fmod(a, b), divmod(a, -4), a // 4, a % 8))
    return [f(np.array([[-7], [7], [-8], [0]], t), np.array([2, -2, 3, -1, 9], t)) for t in ("i8", "i1", "i4")]


@differential
def test_integer_division_by_zero_and_minus_one(jit):
    f = jit(lambda a, b: (a // b, a % b))
    return [f(extremes(t), np.full(7, d, t)) for t in ("i8", "i4") for d in (3, 0, -1)]


@differential
def test_float_floor_division_and_modulo(whole):
    f = whole(lambda a, b: (a // b, a % b, np.fmod(a, b)))
    a, b = np.array([[1.0], [-1.0], [6.0], [-0.0], [-1e-20], [1e17]]), np.array([0.1, -0.1, 3.0, -3.0, np.inf])
    return f(a, b), f(a.astype("f4"), b.astype("f4"))


@differential
def test_shifts_at_and_past_the_width(jit):
    f = jit(lambda x, n: (x << n, x >> n, x << 1 >> 1))
    return [f(extremes(t)[:, None], np.array([0, 1, 7, 8, 31, 32, 63, 64, 65], t)) for t in ("i1", "i4", "i8", "u8")]


@differential
def test_boolean_arithmetic(whole):
    f = whole(lambda a, b: (a + b, a * b, (a + b) * 2, ~a ^ b, a > b, a.sum(), a + 1, np.logical_and(a * 2, b * 4)))
    a, b = np.array([True, True, False, False]), np.array([True, False, True, False])
    return f(a, b), f(b, b)


@differential
def test_operations_numpy_refuses(jit, attempt):
    def add_in_place(x, y):
        x += y
        return x

    functions = [add_in_place, lambda x, y: x - y, lambda x, y: x & y, lambda x, y: 1 if x > y else 0]
    pairs = [("i8", "i4"), ("i8", "f8"), ("?", "?"), ("u1", "i1")]
    return [[attempt(f, np.ones(2, a), np.ones(2, b)) for a, b in pairs] for f in map(jit, functions)]


@differential
def test_algebra_that_special_values_forbid(whole):
    f = whole(lambda x: (x + 0, x * 0, x - x, x / x, 0 - x, -x, x == x, ~(x < 1), x * 2 / 2, abs(x), np.sqrt(x * x)))
    return f(SPECIALS), f(SPECIALS[::-1].copy())


@differential
def test_nan_in_extrema_and_ordering(whole):
    @whole
    def f(x):
        pairs = np.maximum(x, 1), np.minimum(1, x), np.fmax(x, 1), np.clip(x, -1, 1), np.sign(x)
        return pairs, x.max(), x.min(), x.argmax(), x.argmin(), np.sort(x), x.astype(bool)

    return f(np.array([2.0, -3, 5, 5, -3])), f(np.array([2.0, np.nan, 5, np.nan, -np.inf]))


@differential
def test_no_fused_multiply_add_or_reciprocal(whole):
    f = whole(lambda a, b, c: (a * b - c, a / 3, a / b[0], (a + 1e8) - 1e8, a * 0.1 * 10, 1 / np.sqrt(abs(a))))
    return [f(a, a + 1, a * (a + 1)) for a in (ramp(67), ramp(67).astype("f4"))]


@differential
def test_float16_rounds_after_every_operation(jit):
    f = jit(lambda a, b: (a * b + a, (a + 2048) - 2048, np.sqrt(abs(a)) / b, a * 1e-6, (a * b).astype("f8")))
    return f(ramp(23).astype("f2"), (ramp(23) + 3).astype("f2")), f(ramp(9).astype("f2"), np.float16(0.3))


@differential
def test_complex_arithmetic_and_parts(jit, close):
    @jit
    def f(z):
        w = z * z.conj() + z * 2j
        z.imag *= 2
        return w, z.real + 1, z == z[0], z / (z + 3), abs(z)

    inputs = [(ramp(5) + 1j * ramp(5)[::-1]).astype(t) for t in ("c16", "c8")]
    return close([f(z) for z in inputs]), [(z.real, z.imag) for z in inputs]


@differential
def test_casts_truncate_wrap_and_round(whole):
    @whole
    def f(x, n):
        return x.astype("i4"), x.astype("f4").astype("f8"), [n.astype(t) for t in ("u1", "i2", "f4", "?")]

    x, n = np.array([-2.9, -0.5, 0.1, 2.9, 1e9]), np.array([-1, 256, 40_000, 2**24 + 1, 2**60 + 2**36 + 1])
    return f(x, n), f(-x, -n)


@differential
def test_assignment_casts_to_the_target(whole):
    @whole
    def f(ints, single, x):
        ints[:] = x * 3
        ints[0] = -2.7
        single += x
        return ints * x, single - x

    return [f(np.zeros(n, "i4"), ramp(n).astype("f4"), ramp(n) / 3) for n in (9, 23)]


@differential
def test_rounding_goes_to_even(jit):
    f = jit(lambda x: (np.round(x), np.rint(x), np.floor(x), np.ceil(x), np.trunc(x), round(x[0]), math.floor(x[1])))
    x = np.array([2.5, -0.5, 0.5, 1.5, -0.2, 0.49999999999999994, 2.0**52 + 1])
    return f(x), f(-x), f(np.arange(3))


@differential
def test_powers_and_transcendentals(whole, close):
    f = whole(lambda x, n: (x**2, abs(x) ** 0.5, x**-1, 2**x, np.exp(x), np.tanh(x), np.sin(n), np.arctan2(x, n)))
    g = whole(lambda n: (n**3, 3**n, n**0))
    floats = [f(ramp(6).astype(a), np.arange(6, dtype=b)) for a, b in [("f8", "i8"), ("f4", "i2"), ("f4", "i1")]]
    return close(floats), g(np.array([0, 5, 39, 41])), g(np.array([0, 5, 7], "i1"))


@differential
def test_zero_d_arrays_versus_scalars(whole):
    @whole
    def f(z, x):
        z += 1
        return z, z + 1, z[()], z[...], z.copy(), x[0], x[0, ...], np.asarray(x[0]), np.where(z > 0, z, 1), z.item()

    return f(np.array(2.5), ramp(2)), f(np.array(-4), np.arange(2))


@differential
def test_empty_arrays(whole):
    f = whole(lambda m: (m + 1, m.sum(axis=0), m.prod(), m.any(), m.all(), m.T @ m, m.max(initial=-5), m.cumsum()))
    return [f(np.ones(shape, np.int64)) for shape in [(2, 3), (0, 3), (2, 0), (0, 0)]]


@differential
def test_reductions_that_reject_empty_input(jit, attempt):
    functions = [lambda m: m.max(axis=0), lambda m: m.argmin(), lambda m: m.mean(axis=1), lambda m: m.sum(axis=2)]
    return [[attempt(f, np.ones(shape)) for shape in [(2, 4), (0, 4), (2, 0)]] for f in map(jit, functions)]


@differential
def test_broadcasting_across_ranks(whole):
    f = whole(lambda a, b, c: (a[:, None, :] - b[None, :, None]) * c + a[..., :1, None])
    return f(ramp(2, 4), ramp(3), ramp(3, 1)), f(ramp(3, 3), ramp(3), ramp(2, 1, 1, 3))


@differential
def test_integer_reductions_widen(whole):
    f = whole(lambda m: (m.sum(), m.sum(axis=0, dtype=m.dtype), m.prod(axis=1), m.cumsum(axis=-1), m.max(axis=(0, 1))))
    return [f(np.array([[100, 120, 127], [90, 2, 101]]).astype(t)) for t in ("i1", "u1", "i4", "?")]


@differential
def test_float_reductions_over_axes(whole, close):
    @whole
    def f(t):
        centred = t - t.mean(axis=(0, 2), keepdims=True)
        return centred, t.sum(axis=-2), t.var(axis=0, ddof=1), t.std(), t[0] @ t[1].T, np.einsum("ijk,ijk->j", t, t)

    return close([f(ramp(3, 4, 5)), f(ramp(5, 4, 3).T.astype("f4")), f(np.arange(24).reshape(2, 3, 4))])


@differential
def test_out_and_where(whole):
    @whole
    def f(a, b, out):
        result = np.divide(a, b, out=out, where=b != 0)
        np.add(result, a, a, where=a > 0)
        return result is out, a.sum(where=b != 0, dtype="i8"), np.multiply(b, 0.1, dtype="f4")

    calls = [(np.arange(-1.0, 3), np.array(b), np.full(4, 9.0)) for b in ([2.0, 0, 4, 0], [0.0, 1, 1, 8])]
    return [f(*call) for call in calls], calls


@differential
def test_repeated_indices(jit):
    @jit
    def f(index, values):
        once, every, last = np.zeros(4, "i8"), np.zeros(4, "i8"), np.zeros(4, "i8")
        once[index] += values
        np.add.at(every, index, values)
        last[index] = values
        return once, every, last, np.bincount(index % 4)

    return f(np.array([0, 2, 0, -2, 0]), np.arange(1, 6)), f(np.array([3, 3, -1, 1, 1]), np.arange(1, 6))


@differential
def test_advanced_index_axes_move_to_the_front(whole):
    f = whole(lambda t, i: (t[i, :, i], t[:, i, i], t[0, :, i], t[i[:, None], i], t[..., i], t[i, None, 1]))
    return f(ramp(3, 4, 5), np.array([2, 0])), f(ramp(4, 3, 2), np.array([-1, 1, 1], "i4"))


@differential
def test_boolean_masks_of_changing_count(jit):
    @jit
    def f(m):
        mask = m > 0
        picked, rows = m[mask], m[mask[:, 0]]
        m[mask] = picked[::-1] * 2
        m[~mask] -= 1
        return picked, rows, len(picked), np.nonzero(mask), m

    return [f(ramp(3, 4) + shift) for shift in (0, 0.7, 9, -9)]


@differential
def test_overlapping_slices_act_as_if_copied(whole):
    @whole
    def f(a, b, c, m):
        a[1:] += a[:-1]
        b[:] = b[::-1]
        c[1:-1] = 0.5 * (c[:-2] + c[2:])
        m += m.T
        m -= m[0]
        return a, b, c, m

    return [f(ramp(n), ramp(n), ramp(n), ramp(n, n)) for n in (4, 37)]


@differential
def test_views_and_copies(jit):
    @jit
    def f(m):
        views = m[1:], m.T, m.ravel(), m[None], np.asarray(m), m.astype(m.dtype, copy=False), m.diagonal(), np.flip(m)
        return *views, m.flatten(), m[[0, 1]], +m, m * 1, np.array(m), m.astype(m.dtype), np.ascontiguousarray(m)

    inputs = [ramp(3, 3), ramp(3, 3) + 1, ramp(3, 3).T]
    return [[(r, np.shares_memory(r, m), r is m, r.flags.writeable) for r in f(m)] for m in inputs]


@differential
def test_memory_order_of_results(whole):
    @whole
    def f(a, b):
        return a + b, a * 2, (a.T + 1).T, a.copy(), np.copy(a), a.astype("f4"), np.zeros_like(a), np.where(a > 0, a, b)

    c, fortran = ramp(3, 4), ramp(4, 3).T
    pairs = [(c, c), (fortran, fortran), (fortran, c), (fortran, ramp(4)), (ramp(4, 6).T[::2], fortran)]
    return [[(r, order(r)) for r in f(*pair)] for pair in pairs]


@differential
def test_negative_and_zero_strides(whole):
    @whole
    def f(dst, src):
        dst[::-1, ::-2] = src[:, :2] * 2 - dst[:, :2]
        return dst.ravel() + src.ravel()

    repeated = np.broadcast_to(ramp(3, 1), (3, 4))
    return f(ramp(3, 4)[::-1], repeated), f(ramp(4, 6).T[::-2, ::-1], np.broadcast_to(2.5, (3, 4)))


@differential
def test_unaligned_and_byte_swapped(jit):
    @jit
    def f(x):
        x[1:] *= 3
        return x + 1, x[2], x.copy(), x.max()

    unaligned = np.zeros(8 * 40 + 1, "u1")[1:].view("f8")
    unaligned[:] = ramp(40)
    inputs = [ramp(40), unaligned, ramp(40).astype(">f8"), np.arange(40, dtype=">i2")]
    return [f(x) for x in inputs], inputs


@differential
def test_subclass_hooks_run(jit):
    class Counted(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
            log.append((ufunc.__name__, method))
            return np.asarray(getattr(ufunc, method)(*map(np.asarray, inputs), **kwargs)).view(Counted)

    log, f = [], jit(lambda a, b: (a * 2 + b).max(axis=0))
    results = [f(ramp(2, 2), b) for b in (ramp(2), ramp(2).view(Counted), ramp(2).view(Counted))]
    return [(type(r).__name__, np.asarray(r)) for r in results], log


@differential
def test_masked_arrays(jit):
    f = jit(lambda a, b: (a / b + 1, (a * b).sum(), np.sqrt(a)))
    masked = np.ma.array([4.0, 9, -1, 16], mask=[0, 1, 0, 0])
    return f(np.ones(4), np.ones(4)), f(masked, np.array([2.0, 1, 1, 0]))


@differential
def test_structured_fields_and_records(jit):
    @jit
    def f(p):
        p["x"] += p["v"][:, 0] * p["id"]
        record = p[1]
        record["id"] = 9
        return p[p["x"] > 0]["id"], p["v"]

    p = np.zeros(3, [("id", "i1"), ("x", "f8"), ("v", "f4", 2)])
    p["id"], p["v"] = [1, 2, 3], ramp(3, 2)
    return f(p), f(p), p["x"], p["id"]


@differential
def test_datetimes_with_nat(jit):
    f = jit(lambda t, d: (t + d, t[1:] - t[:-1], t > t[0], t.max(), (t - t[0]) / d))
    days = np.array(["2024-02-28", "NaT", "2024-03-01"], "M8[D]")
    return f(days, np.timedelta64(36, "h")), f(days[::2].astype("M8[s]"), np.timedelta64(2, "D"))


@differential
def test_object_and_string_arrays(jit):
    f = jit(lambda x: (x + x, x[1], x == x[0], x[::-1].tolist()))
    return f(np.array([1, 2])), f(np.array([2**70, 1.5, "ab"], object)), f(np.array(["a", "bc"]))


@differential
def test_big_elementwise_chain(whole):
    f = whole(lambda a, b: np.where(a > b, np.sqrt(abs(a * b)) - a / 3, b * b + a))
    return [f(ramp(n).astype(t), ramp(n)[::-1].astype(t)) for n, t in [(BIG, "f8"), (BIG + 30, "f8"), (BIG, "f4")]]


@differential
def test_big_reductions(whole, close):
    f = whole(lambda x: (x.sum(), x.mean(), (x * x).sum(), x.reshape(-1, 4).sum(axis=1), x.var()))
    g = whole(lambda n: (n.sum(), n.min(), n.argmax(), (n > 3).sum(), n.cumsum(), (n == 22).any()))
    tenths = np.full(2_000_000, 0.1, "f4") + (np.arange(2_000_000) % 2).astype("f4")
    return close([f(ramp(400_000) + 1e6), f(tenths)]), [g(np.arange(BIG, dtype="i4") * 37 % k) for k in (23, 19)]


@differential
def test_big_overlapping_updates(whole):
    @whole
    def f(x, m):
        x[1:] -= x[:-1]
        x[:] = x[::-1] * 2
        m[1:-1, 1:-1] = 0.25 * (m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:])
        m /= m[:, :1]
        return x, m

    return f(ramp(BIG), ramp(601, 503)), f(ramp(BIG + 1), ramp(503, 601).T)


@differential
def test_big_scatter_with_repeats(jit):
    @jit
    def f(index, values):
        last, total = np.zeros(101, "i8"), np.zeros(101, "i8")
        last[index] = values
        np.add.at(total, index, values)
        return last, total, values[index % 3 == 0]

    return [f(np.arange(BIG) * k % 101, np.arange(BIG)) for k in (37, 5)]
