import collections
import fnmatch
import gc
import re
import types
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sot
from tests.features.test_acceptance import Store, ramp, same, same_items


@pytest.fixture(autouse=True)
def no_cycle_collector():
    gc.disable()
    yield
    gc.enable()


def copies(params):
    return {k: v.copy() for k, v in params.items()} if isinstance(params, dict) else [v.copy() for v in params]


def checked(fn, params, *args):
    store = Store(params).run(fn, *args)
    want = fn(copies(params), *args)
    same_items(store.out, want if isinstance(want, list | tuple) else dict(want))
    return store


def events(store):
    return " ".join(f"{event}{key}" for event, key in store.log)


def vectors(count):
    return [ramp(4) + at for at in range(count)]


def test_constants_go_first_and_shapes_are_free():
    def fn(p):
        return [p[0] + 1, np.ones(p[1].shape, p[1].dtype), np.zeros_like(p[2]), np.float32(len(p)), p[0].sum()]

    assert events(checked(fn, vectors(3))) == "set1 set2 set3 get0 set0 set4"


@pytest.mark.parametrize(
    "pick", [lambda v: np.delete(v, [0, 2]), lambda v: np.repeat(v, [1, 2, 3, 0]), lambda v: v[np.triu_indices(3)[0]]]
)
def test_a_shape_that_constants_decide_is_free(pick):
    assert events(checked(lambda p: [np.zeros(pick(p[0]).shape), pick(p[0])], vectors(1))) == "set0 get0 set1"


def test_operations_keep_program_order_and_operands_go_left_to_right():
    def fn(p):
        late, early = p[3] * 2, p[2] - p[0]
        return [early + p[1] * late]

    assert events(checked(fn, vectors(4))) == "get3 get2 get0 get1 set0"


def test_a_later_output_goes_out_while_an_earlier_one_is_pursued():
    assert events(checked(lambda p: [p[0] * 2 + p[1], -p[0]], vectors(2))) == "get0 set1 get1 set0"


def running_sum(p):
    total = np.zeros(4, np.float32)
    for at in range(len(p)):
        total += p[at]
    return [total]


@pytest.mark.parametrize("fn", [running_sum, lambda p: [sum(p)], lambda p: [sum(v.sum() for v in p)]])
def test_a_running_sum_holds_one_input(fn):
    assert checked(fn, vectors(100)).alive == [[]] * 100


def test_an_output_waits_for_its_last_update_through_any_view():
    def fn(p):
        w = p[0] * 1
        head = w[:2]
        w += p[1]
        return [head, p[0]]

    assert events(checked(fn, vectors(2))) == "get0 set1 get1 set0"


def test_an_update_does_not_wait_for_the_inputs_of_an_earlier_reader():
    def fn(p):
        before = p[0][::-1] + p[1]
        unused = p[0] + p[2]  # noqa: F841
        p[0] *= 2
        return [p[0], before]

    assert events(checked(fn, vectors(3))) == "get0 set0 get1 set1"


_STEP = st.tuples(st.integers(0, 4), st.integers(0, 99), st.integers(0, 99))


def interpret(p, steps, picks):
    values = list(p)
    for kind, i, j in steps:
        a, b = values[i % len(values)], values[j % len(values)]
        if kind == 0:
            a += b
        elif kind == 1:
            a[0] = b[1]
        else:
            values.append(a[::-1] if kind == 2 else a - b if kind == 3 else a * b.max())
    return [values[at % len(values)] for at in picks]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(_STEP, max_size=8), st.lists(st.integers(0, 99), max_size=4))
def test_any_mix_of_views_and_updates_matches_eager(steps, picks):
    steps, picks = tuple(steps), tuple(picks)
    params, kept, seen = [np.arange(3) + at for at in range(4)], {}, {}
    for array in params:
        array.flags.writeable = False

    def set_item(key, array):
        kept[key], seen[key] = array, array.copy()

    sot.lazy_transform_params(lambda p: interpret(p, steps, picks))(params.__getitem__, set_item, params)
    want = interpret(copies(params), steps, picks)
    same_items(kept, want)
    same_items(seen, want)


def test_fetched_arrays_may_be_strided_shared_or_mapped(tmp_path):
    def fn(p):
        p[0] += 1
        return [p[0], sot.ops.reshape(p[1], -1), p[2] * 2]

    mapped = np.memmap(tmp_path / "raw", np.float32, "w+", shape=(3,))
    shared, out = ramp(2, 3).T, {}
    params = [shared, shared, mapped]
    sot.lazy_transform_params(fn)(params.__getitem__, out.__setitem__, params)
    same_items(out, fn([shared.copy(), shared.copy(), np.zeros(3, np.float32)]))
    same(shared, ramp(2, 3).T)


def test_the_plan_is_reused_for_equal_specs():
    lazy = sot.lazy_transform_params(lambda p, scale, rows: {"w": sot.ops.crop(p["w"], None, (rows, 0)) * scale})
    for scale, rows in (0.5, 1), (0.25, 3):
        store = Store({"w": ramp(40, 2)})
        assert lazy.output_specs(store.params, scale, rows) == {"w": sot.Spec((40 - rows, 2), np.float32)}
        lazy(store.get_item, store.set_item, store.specs, scale, rows)
        same(store.out["w"], ramp(40, 2)[rows:] * scale)
    assert sot.stats(lazy).compiles == 1
    for rows in range(41, 71):
        assert lazy.output_specs({"w": ramp(rows, 2)}, 1.0, 0)["w"].shape == (rows, 2)


def test_a_callback_that_raises_ends_the_run_only():
    lazy, params = sot.lazy_transform_params(lambda p: [-v for v in p]), vectors(2)

    def fail(*args):
        raise StopIteration

    for get_item, set_item in (fail, print), (params.__getitem__, fail):
        with pytest.raises(StopIteration):
            lazy(get_item, set_item, params)
    out = {}
    lazy(params.__getitem__, out.__setitem__, params)
    assert list(out) == [0, 1]


def test_thousands_of_parameters():
    def fn(p, count):
        return {f"h.{at}": p[f"layer{at}"].T for at in range(count)}

    specs = {f"layer{at}": sot.Spec((2, 3), np.int8) for at in range(2100)}
    assert len(sot.lazy_transform_params(fn).output_specs(specs, 2100)) == 2100


Pair = collections.namedtuple("Pair", "first second")


@pytest.mark.parametrize(
    "fn",
    [
        lambda p: p,
        lambda p: {},
        lambda p: Pair(p["a"], p["b"]),
        lambda p: collections.OrderedDict((k, -v) for k, v in p.items()),
        lambda p: types.MappingProxyType({"x": p["a"]}),
        lambda p: {(0, k): p.pop(k) for k in sorted(p, reverse=True)},
        lambda p: {"a": p["a"] / 2 if p["a"].max() > 1 else p["a"], "b": p["b"]},
        lambda p: {"big": p["a"][p["a"] > 1], "set": np.unique(p["b"])},
    ],
)
def test_kinds_of_result(fn):
    checked(fn, {"a": ramp(4), "b": ramp(2, 2)})


def row_by_row(p):
    for i in range(len(p["a"])):
        p["a"][i] /= p["a"][i].max()
    return p


def until_small(p):
    w = p["a"]
    while w.max() > 1:
        w = w / 2
    return {"w": w}


def with_a_default(p):
    try:
        w = p["absent"]
    except KeyError:
        w = p["b"]
    with np.errstate(divide="ignore"):
        return {"w": 1 / (w - 1)}


def piece_by_piece(p):
    both = np.empty((200, 200), np.float32)
    both[:100], both[100:] = p["b"], p["a"]
    both[0].sort()
    return {"both": both, "b": p["b"]}


def low_rank(p):
    u, s, v = np.linalg.svd(p["a"], full_matrices=False)
    return {"u": u[:, :4] * s[:4], "v": v[:4]}


def two_steps_from_one_temporary(p):
    w = p["a"] * 2
    return {"w": w, "more": w + p["b"], "less": p["b"] - 1}


@pytest.mark.parametrize(
    "fn", [row_by_row, until_small, with_a_default, piece_by_piece, low_rank, two_steps_from_one_temporary]
)
def test_programs_leave_what_is_fetched_and_handed_over_alone(fn):
    params, out = {"a": ramp(100, 200) + 1, "b": ramp(100, 200)[::-1].copy()}, {}
    given, lazy = copies(params), sot.lazy_transform_params(fn)
    lazy(given.__getitem__, out.__setitem__, given)
    same_items(out, fn(copies(params)))
    same_items(given, params)
    assert lazy.output_specs(params) == {key: sot.Spec(value.shape, value.dtype) for key, value in out.items()}


LAYER = re.compile(r"h\.(\d+)\.(?P<name>\w+)")


@pytest.mark.parametrize(
    "rename",
    [
        lambda key: re.sub(r"^H\.(\d)", r"layer\1", key, flags=re.IGNORECASE),
        lambda key: f"{int(found.group(1)) + 1}{found['name']}" if (found := LAYER.match(key)) else key,
        lambda key: key.upper() if re.search("w$", key) is not None and fnmatch.fnmatch(key, "h.*") else key,
    ],
)
def test_keys_can_be_renamed_by_patterns(rename):
    checked(lambda p: {rename(key): value for key, value in p.items()}, {"h.0.w": ramp(2), "bias": ramp(3)})


def test_wide_casts_to_half():
    checked(lambda p: [np.concatenate(p).T.astype(np.float16)], [ramp(64, 1024) / 7] * 2)


def test_only_extents_that_depend_on_data_are_none():
    def fn(p):
        w = p[0]
        return [w[w[:, 0] > 0], np.unique(w), w.sum(), np.packbits(w > 0, axis=1), *np.array_split(w, 3), w.view("u1")]

    shapes = [spec.shape for spec in sot.lazy_transform_params(fn).output_specs([sot.Spec((50, 40), "f4")])]
    assert shapes == [(None, 40), (None,), (), (50, 5), (17, 40), (17, 40), (16, 40), (50, 160)]


def halved(w):
    w *= 0.5
    return w


@pytest.mark.parametrize(
    "step",
    [
        lambda w: w.astype(np.float32).astype(w.dtype),
        lambda w: w.astype(w.dtype, copy=False),
        lambda w: np.ascontiguousarray(w.T),
        lambda w: np.concatenate([w, w * 2], axis=1),
        lambda w: np.stack(np.split(w, 2)).reshape(4, -1),
        lambda w: np.pad(w, ((0, 3), (0, 0))),
        lambda w: w[np.arange(50)[::-1]],
        lambda w: w.astype(np.float32) / np.abs(w).max(axis=1, keepdims=True),
        lambda w: np.zeros(w.shape, w.dtype),
        lambda w: w.view(np.uint16),
        halved,
    ],
)
def test_bfloat16_results_have_exact_specs(step):
    params = {"w": (ramp(50, 40) + 1).astype(pytest.importorskip("ml_dtypes").bfloat16)}

    def fn(p):
        return {"w": step(p["w"])}

    got = checked(fn, params).out["w"]
    assert sot.lazy_transform_params(fn).output_specs(params) == {"w": sot.Spec(got.shape, got.dtype)}


def refuses(p):
    raise NotImplementedError(f"{len(p)} arrays")


def mismatched_update(p):
    p[0] += p[1]
    return p


@pytest.mark.parametrize(
    ("fn", "error"),
    [
        (refuses, NotImplementedError),
        (lambda p: [p[0], p[2]], IndexError),
        (lambda p: [p[0], p[0] + p[1]], ValueError),
        (lambda p: [p[0], p[0] @ p[1]], ValueError),
        (lambda p: [p[0], p[0].reshape(7, -1)], ValueError),
        (lambda p: [p[0], np.concatenate(p, axis=1)], ValueError),
        (lambda p: [p[0], sot.ops.crop(p[0], (41,))], ValueError),
        (lambda p: [p[0], sot.ops.reshape(p[0], (7, -1))], ValueError),
        (mismatched_update, ValueError),
        (lambda p: p[0], TypeError),
        (lambda p: None, TypeError),
        (lambda p: [[p[0]]], TypeError),
        (lambda p: [1.0], TypeError),
        (lambda p: [float(p[0][0])], TypeError),
        (lambda p: (v for v in p), TypeError),
        (lambda p: [p[0], sot.graph_break()], sot.GraphBreakError),
        (lambda p: p if p[0].any() else p[:1], sot.GraphBreakError),
        (lambda p: [p[0], print(p[0])], sot.GraphBreakError),
    ],
)
def test_errors_come_before_any_callback(fn, error):
    store = Store([ramp(40), ramp(50)])
    with pytest.raises(error):
        store.run(fn)
    with pytest.raises(error):
        sot.lazy_transform_params(fn).output_specs(store.specs)
    assert store.log == []


def test_a_check_on_data_runs_when_its_input_arrives():
    def fn(p):
        for at, v in enumerate(p):
            if np.isnan(v).any():
                raise ValueError(f"NaN in {at}")
        return [v * 2 for v in reversed(p)]

    assert checked(fn, vectors(3)).alive == [[]] * 3
    store = Store([ramp(4), ramp(4) * np.nan, ramp(4)])
    with pytest.raises(ValueError, match="NaN in 1"):
        store.run(fn)
    assert events(store) == "get2 set0 get1"


def test_side_effects_and_random_draws_keep_their_order():
    def fn(p, rng, log):
        noisy = [v + rng.random(4) for v in p]
        log.extend(v.sum() for v in p)
        return noisy[::-1]

    got, want = [], []
    store = Store(vectors(3)).run(fn, np.random.default_rng(0), got)
    same_items(store.out, fn(vectors(3), np.random.default_rng(0), want))
    assert got == want


def test_warnings_as_errors_do_not_change_the_order():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        assert events(checked(lambda p: [v / 2 for v in p][:0:-1], vectors(3))) == "get2 set0 get1 set1"


def test_a_handler_is_fine_until_data_needs_it():
    def fn(p):
        try:
            return [p[0][p[1]]]
        except IndexError:
            return [p[0]]

    checked(fn, [ramp(4), np.array([1])])
    with pytest.raises(sot.GraphBreakError, match="IndexError"):
        Store([ramp(4), np.array([9])]).run(fn)


def test_spec_is_a_frozen_value():
    spec = sot.Spec([np.int64(2), 3], "f4")
    assert spec == sot.Spec((2, 3), np.float32) and len({spec, sot.Spec((2, 3), "<f4")}) == 1
    assert type(spec.shape) is tuple and isinstance(spec.dtype, np.dtype)
    with pytest.raises(AttributeError):
        spec.shape = ()
