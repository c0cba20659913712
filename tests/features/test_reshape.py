import copy
import pickle

import numpy as np
import pytest

import sot
from sot import Tagged
from sot.ops import reshape
from tests.features.test_acceptance import ramp, same
from tests.features.test_crop import whole


def described(result):
    if isinstance(result, list):
        return list(map(described, result))
    if isinstance(result, Tagged):
        return described(result.array), result.layout, dict(result.meta)
    return result.shape, result.tolist(), result.flags.writeable


def outcome(fn, *args, **kwargs):
    try:
        return described(fn(*args, **kwargs))
    except (TypeError, ValueError) as error:
        return type(error), str(error)


CASES = [
    ({}, (4, 1, 6)),
    ({"shape": 24}, (24,)),
    ({"shape": np.array(-1)}, (24,)),
    ({"shape": np.array([2, -1], np.int8)}, (2, 12)),
    ({"shape": [np.int64(2), np.array(2), 1, -1]}, (2, 2, 1, 6)),
    ({"shape": (0, -1)}, ValueError),
    ({"shape": (5, -1)}, ValueError),
    ({"shape": (-4, -6)}, ValueError),
    ({"shape": (2.0, 12)}, TypeError),
    ({"shape": (True, 24)}, TypeError),
    ({"shape": (24,), "src_dims": (0,)}, ValueError),
    ({"rel_shape": (6,)}, (24,)),
    ({"rel_shape": np.array([0.5, -1, 1 / 3], np.float32)}, (2, 6, 2)),
    ({"rel_shape": (0.3, -1)}, ValueError),
    ({"rel_shape": (0.5001, -1)}, ValueError),
    ({"rel_shape": (-0.25, 1)}, ValueError),
    ({"rel_shape": (np.nan, -1)}, ValueError),
    ({"rel_shape": (np.inf, -1)}, ValueError),
    ({"rel_shape": (-1, -1)}, ValueError),
    ({"rel_shape": (1, 1, 1, 1)}, ValueError),
    ({"rel_shape": ("a",)}, TypeError),
    ({"rel_shape": (2, 0.5, -1), "src_dims": (-1, 0, 2)}, (2, 2, 6)),
    ({"rel_shape": (-1,), "src_dims": (2,)}, (24,)),
    ({"rel_shape": (1,), "src_dims": (0, 2)}, ValueError),
    ({"rel_shape": (1, 1), "src_dims": (2, 0)}, ValueError),
    ({"src_dims": (1, 0, 2)}, (1, 4, 6)),
    ({"src_dims": np.array([0, -1, 2, -1])}, (4, 1, 6, 1)),
    ({"src_dims": (2, 0)}, ValueError),
    ({"src_dims": (0, 1, 1, 2)}, ValueError),
    ({"src_dims": (0, 1)}, ValueError),
    ({"src_dims": (0, 2, 3)}, ValueError),
    ({"src_dims": (0, 2, -2)}, ValueError),
    ({"layout": "ABC"}, (4, 1, 6)),
    ({"layout": "AB"}, ValueError),
    ({"layout": "AÄB"}, ValueError),
]


@pytest.mark.parametrize(("arguments", "expected"), CASES, ids=str)
def test_arguments_mean_the_same_eager_and_traced(arguments, expected, backend):
    x = Tagged(ramp(4, 1, 6), "HWC", {"id": 1})
    if isinstance(expected, tuple):
        assert reshape(x, **arguments).shape == expected
    else:
        assert outcome(reshape, x, **arguments)[0] is expected
    for given in x, x.array, [x.array, x]:
        want = outcome(reshape, given, **arguments)
        assert outcome(whole(reshape, backend), given, **arguments) == want
        assert outcome(whole(lambda x: reshape(x, **arguments), backend), given) == want


def test_errors_in_a_batch_name_the_sample():
    for arguments in {"shape": (4, -1)}, {"rel_shape": (0.5, -1)}, {"src_dims": (0,)}, {"layout": "AB"}:
        with pytest.raises(ValueError, match="sample 1"):
            reshape([ramp(4, 1), ramp(3, 3, 1)], **arguments)
    with pytest.raises(TypeError, match="sample 1"):
        reshape([ramp(4), [1, 2]])


def test_letters_follow_their_axes():
    assert reshape(Tagged(ramp(4, 1, 6), "HCW"), src_dims=(1, 0, 2)).layout == "CHW"
    assert reshape(Tagged(ramp(4, 6), "HW"), rel_shape=(1, 1)).layout == ""


def test_rows_and_empty_things(backend):
    for run in reshape, whole(reshape, backend):
        assert run([], (2, 3)) == run((), np.zeros((0, 2), int)) == []
        assert run(np.zeros((0, 3)), (3, 0, 5)).shape == (3, 0, 5)
        assert run(np.zeros((0, 3)), (-1, 5)).shape == (0, 5)
        assert run([np.zeros(1)], ())[0].shape == ()
        assert [y.shape for y in run([ramp(6), ramp(4)], [(6,), np.array([2, 2])])] == [(6,), (2, 2)]
        assert [y.shape for y in run([ramp(2, 2)] * 2, rel_shape=np.array([[2, 0.5], [0.5, 2]]))] == [(4, 1), (1, 4)]


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.T,
        lambda x: x.T * 2,
        lambda x: x[:, :20],
        lambda x: x[:, :20] * 2,
        lambda x: x[::-1, ::-1],
        lambda x: x.T.copy(),
        lambda x: np.broadcast_to(x[0, 0], (3, 3)),
        lambda x: np.broadcast_to(x[0], (2, 40)),
    ],
)
def test_intermediates_are_judged_by_their_eager_strides(make, backend):
    for fn in (lambda x: reshape(make(x), -1)), (lambda x: reshape(make(x), -1) + 1):
        assert outcome(whole(fn, backend), ramp(36, 40)) == outcome(fn, ramp(36, 40))


def test_runtime_shapes_do_not_recompile(backend):
    def fn(x, shape, factors):
        return [reshape(x, shape) * 2, reshape(x, rel_shape=factors) * 2]

    traced = whole(fn, backend)
    for shape, factors in [((2, 12), (1, 1)), ((-1, 3), (0.5, -1)), ((5, 5), (1, 1)), ((24, 1), (0.3, 1))]:
        args = ramp(4, 6), np.array(shape), np.array(factors, float)
        assert outcome(traced, *args) == outcome(fn, *args)
    assert sot.stats(traced).compiles == 1


def test_writes_go_through_the_view(backend):
    def fn(x):
        y = x * 2
        reshape(y, -1)[1] = -1
        reshape(x, (2, 2, 3))[1] = 0
        return y

    got, want = ramp(4, 3), ramp(4, 3)
    same(whole(fn, backend)(got), fn(want))
    same(got, want)


def test_batches_of_any_length_never_break(backend):
    traced = whole(lambda batch: reshape(batch, (-1, 2), layout="NC"), backend)
    for count in *range(12), 300:
        batch = [ramp(2 * (1 + at % 3)) for at in range(count)]
        assert described(traced(batch)) == described(reshape(batch, (-1, 2), layout="NC"))


def test_traced_code_reads_and_builds_tags(backend):
    def fn(t):
        scaled = np.sqrt(t) * t.meta["gain"] + t.meta.get("bias", 0) + np.asarray(t).ndim + np.mean(t)
        meta = {**t.meta, "count": len(t.meta), "known": "gain" in t.meta, "copy": dict(t.meta)}
        return Tagged(scaled.T, t.layout[::-1] if t.ndim == len(t.shape) else "", meta)

    traced = whole(fn, backend)
    for t in Tagged(ramp(2, 2) ** 2, "HW", {"gain": 2.0}), Tagged(ramp(2, 2) ** 2, "XY", {"gain": 3.0, "bias": 1}):
        assert described(traced(t)) == described(fn(t))


def test_unread_meta_with_new_keys_does_not_recompile(backend):
    traced = whole(lambda t, meta: [sot.ops.crop(reshape(t, -1)), Tagged(t.array, meta=meta)], backend)
    for meta in {}, {"a": 1}, {"b": [], 3: None}:
        want = dict(meta)
        results = traced(Tagged(ramp(2, 2), meta=meta), meta)
        meta["later"] = 0
        assert [y.meta for y in results] == [want, want]
    assert sot.stats(traced).compiles == 1


def test_meta_is_copied_when_the_tag_is_made(backend):
    def fn(x, meta):
        first = Tagged(x, meta=meta)
        meta["n"] += 1
        return [first, Tagged(x, meta=meta)]

    assert [t.meta["n"] for t in whole(fn, backend)(ramp(2), {"n": 0})] == [0, 1]


def test_tagged_is_a_plain_record():
    t = Tagged(ramp(2), "X", {"k": []})
    for twin in pickle.loads(pickle.dumps(t)), copy.deepcopy(t):
        assert described(twin) == described(t)
    assert not np.shares_memory(np.array(t), t.array)
    for bad in (lambda: t + 1), (lambda: Tagged([1.0])), (lambda: Tagged(t)), (lambda: Tagged(t.array, meta=[1])):
        with pytest.raises(TypeError):
            bad()
