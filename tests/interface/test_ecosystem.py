"""Traced functions among the tools that people use with NumPy."""

import concurrent.futures
import copy
import pickle
import threading

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.interface.support import output_of

FUNCTIONS = """
    @sot.trace
    def decorated(x):
        return x * 2

    def plain(x):
        return x * 3

    def rebound(x):
        return x * 4

    alias, rebound, checked = sot.trace(plain), sot.trace(rebound), sot.trace(plain, verify=True)
    FUNCTIONS = [decorated, alias, rebound, checked]
"""


@sot.trace
def decorated(x):
    return x * 2


def affine(x):
    return x * 3 + 1


def test_a_decorated_function_pickles_by_name():
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    assert copy.deepcopy(decorated) is decorated


def test_a_second_name_pickles_with_its_options_and_compiles_once_per_process():
    data = pickle.dumps(sot.trace(affine, backend="numpy"))
    assert pickle.loads(data)(np.ones(50)).sum() == 200
    stats = sot.stats(pickle.loads(data))
    assert (stats.compiles, stats.kernels) == (1, 0)


@pytest.mark.parametrize("verify", [False, True])
def test_cloudpickle_sends_a_closure_that_has_been_compiled(backend, verify):
    cloudpickle, offset = pytest.importorskip("cloudpickle"), 5
    traced = sot.trace(lambda x: x + offset, backend=backend, verify=verify)
    traced(np.ones(2))
    twin = pickle.loads(cloudpickle.dumps(traced))
    assert sot.stats(twin).compiles == 0
    assert (twin(np.ones(2)).tolist(), sot.stats(twin).compiles) == ([6, 6], 1)


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_multiprocessing(tmp_path, method):
    source = f"""
    if __name__ == "__main__":
        import multiprocessing

        decorated(np.ones(1_000_000))
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            print([float(pool.apply(f, [np.ones(1_000_000)]).mean()) for f in FUNCTIONS])
    """
    assert output_of(tmp_path, FUNCTIONS + source) == "[2.0, 3.0, 4.0, 3.0]\n"


@pytest.mark.filterwarnings("error::sot.CompileWarning")
def test_many_threads_that_make_the_first_call_together_do_not_each_compile(backend):
    traced, barrier = sot.trace(lambda x: np.sin(x * 7).max() + x, backend=backend), threading.Barrier(40)

    def call(_):
        barrier.wait()
        return traced(np.zeros(100)).sum()

    with concurrent.futures.ThreadPoolExecutor(40) as pool:
        assert list(pool.map(call, range(40))) == [0] * 40
    assert sot.stats(traced).compiles < 4


def test_joblib(tmp_path):
    pytest.importorskip("joblib")
    source = """
    from joblib import Parallel, delayed

    print([float(x[0]) for x in Parallel(2)(delayed(f)(np.ones(3)) for f in FUNCTIONS)])
    """
    assert output_of(tmp_path, FUNCTIONS + source) == "[2.0, 3.0, 4.0, 3.0]\n"


def test_a_callback_of_solve_ivp(backend):
    solve_ivp = pytest.importorskip("scipy.integrate").solve_ivp

    def predation(t, y, rate):
        return np.array([rate * y[0] - y[0] * y[1], y[0] * y[1] - y[1] + 0.01 * t])

    traced = sot.trace(predation, backend=backend, fullgraph=True)
    got, want = (solve_ivp(f, (0, 5), [2.0, 1.0], args=(1.5,)).y for f in (traced, predation))
    assert_same(got, want)
    assert sot.stats(traced).compiles <= 2  # The time is first a float, and then a NumPy scalar.


def test_a_callback_of_minimize(backend):
    minimize = pytest.importorskip("scipy.optimize").minimize
    valley = sot.trace(lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2), backend=backend)
    np.testing.assert_allclose(minimize(valley, np.zeros(4)).x, 1, atol=1e-3)
    assert (sot.stats(valley).compiles, sot.stats(valley).breaks) == (1, [])


def test_ipython_with_redefined_cells(tmp_path):
    pytest.importorskip("IPython")
    source = r"""
        from IPython.core.interactiveshell import InteractiveShell

        shell = InteractiveShell.instance()
        for cell in [
            "import numpy as np, sot",
            "def helper(x): return x + 1",
            "@sot.trace\ndef f(x): return helper(x) * 2",
            "print(f(np.ones(1)))",
            "def helper(x): return x + 2",
            "print(f(np.ones(1)))",
            "@sot.trace\ndef f(x): return helper(x) * 10",
            "print(f(np.ones(1)))",
            "shown, _ = get_ipython().display_formatter.format(sot.explain(f, np.ones(1)))",
            "print(['helper(x) * 10' in shown[kind] for kind in ('text/plain', 'text/html')])",
        ]:
            shell.run_cell(cell, store_history=True).raise_error()
    """
    assert output_of(tmp_path, source, IPYTHONDIR=str(tmp_path)) == "[4.]\n[6.]\n[30.]\n[True, True]\n"


@pytest.mark.filterwarnings("error::sot.CompileWarning")
def test_pandas_objects_stay_pandas_objects(backend):
    pd = pytest.importorskip("pandas")

    def f(frame, weights):
        centred = frame - frame.mean()
        return centred, np.sqrt(frame["a"]) * weights, (frame["b"].to_numpy() * 2).sum()

    args = pd.DataFrame({"a": [1.0, 4.0], "b": [3, 5]}, index=["x", "y"]), pd.Series({"y": 10.0, "x": 1.0})
    got, want = sot.trace(f, backend=backend)(*args), f(*args)
    pd.testing.assert_frame_equal(got[0], want[0])
    pd.testing.assert_series_equal(got[1], want[1])
    assert_same(got[2], want[2])


@pytest.mark.filterwarnings("error::sot.CompileWarning")
def test_a_memmap_is_read_and_written(backend, tmp_path):
    def f(x):
        x[1:] += x[:-1] * 2
        return x * 2, x[::2], np.asarray(x).max()

    ours, theirs = (np.memmap(tmp_path / name, np.float64, "w+", shape=50) for name in ("ours", "theirs"))
    ours[:] = theirs[:] = np.arange(50)
    assert_same(sot.trace(f, backend=backend)(ours), f(theirs))
    ours.flush()
    assert np.fromfile(tmp_path / "ours").tolist() == theirs.tolist()


def test_a_read_only_array_is_read_but_never_written(backend):
    def halve(x):
        for i in range(len(x)):
            x[i] /= 2

    frozen, traced = np.frombuffer(np.ones(50).tobytes()), sot.trace(halve, backend=backend)
    assert_same(sot.trace(affine, backend=backend)(frozen), affine(frozen))
    traced(np.ones(50))
    with pytest.raises(ValueError, match="read-only"):
        traced(frozen)
    assert frozen.sum() == 50
