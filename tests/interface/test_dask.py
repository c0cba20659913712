"""Traced functions on Dask arrays stay lazy, and fuse the work on each chunk."""

import numpy as np
import pytest

import sot
from tests.cases.comparison import Close, assert_same

da = pytest.importorskip("dask.array")
pytestmark = pytest.mark.filterwarnings("error::sot.CompileWarning")
DATA = np.random.default_rng(0).normal(size=(60, 50))


def chain(x):
    y = np.exp(-0.5 * x**2) * 3
    return np.where(y > 1, y * y + y, np.abs(x)).clip(0, 5)


def in_place(x):
    y = x * 2
    y += 1
    y[y < 0] = 0
    return y * 3


PROGRAMS = {
    "elementwise": chain,
    "sum": lambda x: chain(x).sum(),
    "mean": lambda x: chain(x).astype(np.float32).mean(axis=0),
    "extremes": lambda x: (chain(x).max(axis=1), (x * 2).min(), (x > 3).any()),
    "centred": lambda x: (x - x.mean(axis=0)) / (x * 2).std(axis=1, keepdims=True),
    "broadcast": lambda x: x * np.arange(50) + x[:, :1] * np.float32(2),
    "other ops": lambda x: np.sin((x + 1).T @ (x * 2))[::2] * 2 + 1,
    "both ways": lambda x: (y := x[:50] * 2) + y.T,
    "shared": lambda x: (y := x * 2, y + 1, (y * y).sum()),
    "masked": lambda x: (x[x > 2.5] * 2).max(),
    "in place": in_place,
}


def kernels_in(array):
    from sot.chunked.kernel import ChunkKernel

    tasks = (getattr(layer, "task", None) for layer in array.dask.layers.values())
    return [task.func for task in tasks if task and isinstance(task.func, ChunkKernel)]


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_are_lazy_and_match_dask(name, backend):
    x = da.from_array(DATA, chunks=25)
    got, want = (f(x) for f in (sot.trace(PROGRAMS[name], backend=backend), PROGRAMS[name]))
    for ours, theirs in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert type(ours) is da.Array and kernels_in(ours)
        assert (ours.dtype, ours.numblocks) == (theirs.dtype, theirs.numblocks)
        assert_same(Close(ours.compute()), Close(theirs.compute()))


def test_a_chain_and_its_reduction_are_one_native_kernel():
    from sot.chunked import kernel

    inner = sot.trace(chain)
    total = sot.trace(lambda parts: inner(parts["x"]).sum())({"x": da.from_array(DATA, chunks=(20, 50))})
    (fused,) = kernels_in(total)
    assert not any(name.startswith(("exp", "mul", "where")) for name in total.dask.layers)
    kernel.build.cache_clear()
    total.compute(scheduler="synchronous")
    stats = sot.stats(kernel.build(fused.recipe).compiled)
    assert (stats.compiles, stats.kernels, stats.breaks) == (1, 1, [])


def test_a_new_coefficient_needs_no_new_kernel(backend):
    traced, x = sot.trace(lambda x, a: x * a + 1, backend=backend), da.from_array(DATA)
    assert len({kernels_in(traced(x, a))[0].recipe for a in (0.5, 0.25)}) == 1


def test_nothing_is_computed_and_arguments_keep_their_graphs(backend):
    def fail(block):
        raise RuntimeError("computed")

    x = da.from_array(DATA).map_blocks(fail, meta=DATA[:0, :0]) * 2
    same, doubled = sot.trace(lambda x: (x, x * 2), backend=backend)(x)
    assert same is x and not kernels_in(x) and len(kernels_in(doubled)) == 1


def test_a_long_loop_of_layers(backend):
    def iterate(x):
        for _ in range(300):
            x = x * 0.5 + 1
        return x

    x = da.from_array(DATA[0], chunks=25)
    assert_same(sot.trace(iterate, backend=backend)(x).compute(), iterate(DATA[0]))


def test_masked_chunks_keep_their_mask(backend):
    x = da.from_array(np.ma.masked_less(DATA, 0), chunks=25)
    mean = sot.trace(lambda x: (x * 2).mean(), backend=backend)(x)
    assert mean.compute() == pytest.approx(2 * DATA[DATA >= 0].mean())


def test_the_same_function_takes_numpy_and_dask_arrays(backend):
    traced = sot.trace(chain, backend=backend)
    kinds = [type(traced(x)) for x in (DATA, da.from_array(DATA), DATA)]
    assert kinds == [np.ndarray, da.Array, np.ndarray] and sot.stats(traced).compiles == 1


def test_map_blocks_and_apply_ufunc(backend):
    xarray, traced = pytest.importorskip("xarray"), sot.trace(chain, backend=backend)
    x = da.from_array(DATA, chunks=30)
    labelled = xarray.apply_ufunc(traced, xarray.DataArray(x), dask="parallelized", output_dtypes=[float])
    for result in x.map_blocks(traced).compute(), labelled.to_numpy():
        assert_same(Close(result), Close(chain(DATA)))


def test_on_a_cluster_of_processes(monkeypatch):
    for name in "SOT_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    x, offset = da.from_array(DATA, chunks=(10, 50)), 2
    with distributed.LocalCluster(processes=True, **options) as cluster, distributed.Client(cluster) as client:
        total = sot.trace(PROGRAMS["sum"])(x).compute()
        shifted = x.map_blocks(sot.trace(lambda block: block + offset)).compute()
        threads = client.run(sot.get_num_threads)
    assert list(threads.values()) == [1, 1]
    assert_same(Close(total), Close(chain(DATA).sum()))
    assert_same(shifted, DATA + offset)
