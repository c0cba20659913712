"""The decorator: bad input, what it keeps of the function, and the ways to turn it off."""

import inspect
import sys
import warnings

import numpy as np
import pytest

import sot
from tests.interface.support import output_of, python, write_script


def scale(x: np.ndarray, by: float = 2.0) -> np.ndarray:
    """Scales."""
    return x * by


@pytest.mark.parametrize("value", [3, None, "scale", np.ones(2)])
def test_a_non_callable_is_named(value):
    with pytest.raises(TypeError, match=type(value).__name__):
        sot.trace(value)


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"backend": "gpu"}, ValueError, "gpu"),
        ({"backend": None}, ValueError, "None"),
        ({"fastmath": True}, TypeError, "fastmath"),
        ({"fullgraph": "yes"}, TypeError, "fullgraph"),
        ({"verify": 1}, TypeError, "verify"),
        ({"expand": 2}, TypeError, "expand"),
        ({"expand": (2, 0)}, ValueError, "expand"),
    ],
)
def test_a_bad_option_is_named_before_any_function_is_given(options, error, named):
    with pytest.raises(error, match=named):
        sot.trace(**options)
    with pytest.raises(error, match=named):
        sot.trace(scale, **options)


def test_stats_wants_a_traced_function():
    with pytest.raises(TypeError, match="scale"):
        sot.stats(scale)


@pytest.mark.parametrize("verify", [False, True])
def test_the_name_the_docstring_and_the_signature_are_kept(verify):
    traced = sot.trace(scale, verify=verify)
    assert (traced.__name__, traced.__qualname__, traced.__module__) == ("scale", "scale", __name__)
    assert (traced.__doc__, traced.__wrapped__) == ("Scales.", scale)
    assert inspect.signature(traced) == inspect.signature(scale)


def test_a_function_traced_under_a_second_name_is_inlined_and_binds(backend):
    inner = sot.trace(scale, backend=backend)
    outer = sot.trace(lambda x: (inner(x, by=3.0), inner), backend=backend, fullgraph=True)
    result, same = outer(np.ones(2))
    assert result.tolist() == [3, 3] and same is inner

    class Vector(np.ndarray):
        scaled = inner

    vector = np.ones(2).view(Vector)
    assert vector.scaled(4.0).tolist() == [4, 4]


def test_a_traced_method_made_from_a_global_function_gets_self_when_inlined(backend):
    class Box:
        value = 3.0
        get = sot.trace(value_of, backend=backend)

    assert sot.trace(lambda box: box.get(), backend=backend)(Box()) == 3.0


def value_of(box):
    return box.value


def test_mypy_sees_the_signature(tmp_path):
    pytest.importorskip("mypy")
    script = write_script(tmp_path, '@sot.trace(fullgraph=True)\ndef f(n: int) -> int: return n\nf("text")\n')
    done = python("-m", "mypy", "--follow-imports=silent", script, cwd=tmp_path)
    assert 'Argument 1 to "f" has incompatible type "str"' in done.stdout


def test_disabled_runs_the_plain_function(backend):
    traced = sot.trace(scale, backend=backend)
    with sot.disabled():
        assert traced(np.ones(2)).tolist() == [2, 2]
    assert sot.stats(traced).compiles == 0
    traced(np.ones(2))
    assert sot.stats(traced).compiles == 1


@pytest.mark.parametrize(("setting", "compiles"), [("1", 0), ("0", 1), ("", 1)])
def test_the_environment_disables(tmp_path, setting, compiles):
    source = "f = sot.trace(lambda x: x + 1, backend='numpy')\nprint(f(np.ones(1)), sot.stats(f).compiles)"
    assert output_of(tmp_path, source, SOT_DISABLE=setting) == f"[2.] {compiles}\n"


def test_without_llvmlite_numpy_runs_with_one_warning(tmp_path):
    (tmp_path / "llvmlite.py").write_text("raise ImportError('no llvmlite here')")
    source = """
        import warnings

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for traced in sot.trace(lambda x: (x * 2).sum()), sot.trace(lambda x: (x + x).sum()):
                print(traced(np.ones(50)), traced(np.ones(50, int)), end=" ")
                print(sot.stats(traced).compiles, sot.stats(traced).kernels)
        print([(w.category.__name__, "llvmlite" in str(w.message)) for w in caught])
    """
    assert output_of(tmp_path, source) == "100.0 100 2 0\n" * 2 + "[('CompileWarning', True)]\n"


def test_importing_sot_loads_no_optional_package(tmp_path):
    source = "import sys\nprint(sorted({'dask', 'llvmlite', 'rich', 'sot.reports', 'sot.replay'} & set(sys.modules)))"
    assert output_of(tmp_path, source) == "[]\n"


def test_compiling_needs_little_of_the_users_stack():
    traced = sot.trace(lambda a: a * 2 + 1)

    def with_frames_left(count):
        return traced(np.ones(3)) if count == 30 else with_frames_left(count - 1)

    limit = sys.getrecursionlimit()
    with warnings.catch_warnings():
        warnings.simplefilter("error", sot.CompileWarning)
        assert with_frames_left(limit - len(inspect.stack(0)) - 30).tolist() == [3, 3, 3]
    assert (sot.stats(traced).compiles, sys.getrecursionlimit()) == (1, limit)
