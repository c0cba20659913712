"""Runs one row of the table plainly and traced, and compares all that a program could see."""

import ast
import dataclasses
import functools
import os
import warnings
import zlib
from unittest import mock

import hypothesis
import numpy as np
from hypothesis import strategies as st

import sot
from sot.passes import kernels, pipeline
from tests.ops.audit import Audit
from tests.ops.operands import Operands

_EFFORT = int(os.environ.get("SOT_TEST_EFFORT", "1"))
_EXAMPLES = {"numpy": 3, "native": 1}
_ROUNDING_STEPS = 300
_FEW_STEPS = 4  # For complex arithmetic, and for float16.
_MODULI = ("abs(a)", "np.absolute(a)")
_MOST_ATTEMPTS = 60


class Raised(str):
    """An exception, by its class and its message."""


@dataclasses.dataclass(frozen=True)
class Row:
    """An expression, or statements that write to their operands."""

    source: str
    is_rounded: bool = False

    @functools.cached_property
    def names(self):
        found = {node.id for node in ast.walk(ast.parse(self.source)) if isinstance(node, ast.Name)}
        return sorted(name for name in found if hasattr(Operands, name.rstrip("0123456789")))

    def function(self, makers, mode):
        """`mode` says how sizes and scalars are known: as "arguments", as "constants", or as "data" at run time."""
        scope = {"np": np}
        *lines, last = self.source.split("; ")
        is_expression = isinstance(ast.parse(last).body[0], ast.Expr)
        lines.append(f"return {last}" if is_expression else last)
        for name, make in makers.items():
            value = make()
            if mode == "constants" and type(value) in (bool, int, float, complex):
                lines.insert(0, f"{name} = fixed_{name}")
                scope[f"fixed_{name}"] = value
            elif mode == "data" and isinstance(value, np.ndarray) and value.ndim:
                lines.insert(0, f"{name} = {name}[: box[1]]")
            elif mode == "data" and name[0] in "nk":
                lines.insert(0, f"{name} += int(box[0])")
        exec(f"def call({', '.join(['box', *makers])}):\n " + "\n ".join(lines), scope)
        return scope["call"]


def observe(function, makers, errors):
    operands = {name: make() for name, make in makers.items()}
    with warnings.catch_warnings(record=True) as caught, np.errstate(**errors):
        warnings.simplefilter("always")
        try:
            result = function(np.array([0, 99]), *operands.values())
        except Exception as error:
            result = Raised(f"{type(error).__name__}: {error}")
    fallbacks = [str(w.message) for w in caught if w.category is sot.CompileWarning]
    assert not fallbacks, fallbacks
    return result, operands, {w.category for w in caught}


def layout(x):
    """The axes that count, from the longest stride to the shortest, and whether the array is contiguous."""
    axes = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.size]
    return sorted(axes, key=lambda axis: -abs(x.strides[axis])), x.flags.forc


def assert_same_numbers(got, want, is_rounded, is_modulus=False):
    if want.dtype.kind not in "fc":
        assert got.tobytes() == want.tobytes() or got.tolist() == want.tolist(), f"{got!r} != {want!r}"
    elif is_rounded or is_modulus or want.dtype.kind == "c":
        finite = np.isfinite(want)
        steps = _ROUNDING_STEPS if is_rounded and want.dtype != np.float16 else _FEW_STEPS
        tolerance = np.finfo(want.dtype).eps * steps
        scale = np.abs(want[finite]).max(initial=1) if is_rounded else 0
        if want.dtype.kind == "c":  # Which part of an infinity is a NaN depends on how the product is formed.
            got, want = np.where(np.isfinite(got), got, np.nan), np.where(finite, want, np.nan)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(got, want)
        assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all(), f"signs of {got!r} != {want!r}"


def assert_same(got, want, row, operands):
    assert type(got) is type(want), f"{got!r} is no {want!r}"
    if isinstance(want, tuple | list):
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs, row, operands)
    elif isinstance(want, np.random.Generator | np.random.RandomState):
        assert got.random() == want.random()
    elif isinstance(want, np.ndarray | np.generic | float | complex):
        ours, theirs = np.asarray(got), np.asarray(want)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        with np.errstate(all="ignore"):
            is_complex = any(x.dtype.kind == "c" for x, _ in operands)
            assert_same_numbers(ours, theirs, row.is_rounded, is_modulus=is_complex and row.source in _MODULI)
    else:
        assert got == want, f"{got!r} != {want!r}"
    if isinstance(want, np.ndarray):
        assert layout(got) == layout(want), f"strides {got.strides} != {want.strides} for {want.shape}"
        assert _is_writable(got) == _is_writable(want)
        for ours, theirs in operands:
            assert (got is ours) == (want is theirs), "identity differs"
            assert np.shares_memory(got, ours) == np.shares_memory(want, theirs), "aliasing differs"


def _is_writable(x):
    return not x.__array_interface__["data"][1]


def compare(row, plain, traced, makers, errors):
    want, wanted_operands, wanted_warnings = observe(plain, makers, errors)
    got, operands, got_warnings = observe(traced, makers, errors)
    pairs = list(zip(operands.values(), wanted_operands.values(), strict=True))
    assert_same(got, want, row, [pair for pair in pairs if isinstance(pair[0], np.ndarray)])
    for ours, theirs in pairs:
        assert_same(ours, theirs, row, [])
    assert got_warnings == wanted_warnings, f"{got_warnings} != {wanted_warnings}"


def draw_calls(row, seeds, failing_share):
    """Operands for one or two calls. Most that NumPy refuses are drawn again, or there would be little else."""
    for attempt in range(_MOST_ATTEMPTS):
        source = Operands([*seeds, attempt, zlib.crc32(row.source.encode())], row.is_rounded)
        calls = [source.draw(row.names) for _ in range(source.pick([1, 1, 2]))]
        result, _, _ = observe(row.function(calls[0], "arguments"), calls[0], {})
        if not isinstance(result, Raised) or (attempt == 0 and source.rng.random() < failing_share):
            break
    return source, calls


def check(row, backend):
    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=_EXAMPLES[backend] * _EFFORT,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.integers(0, 2**32))
    def run(seed):
        # With so few examples, choices that hypothesis made one by one would nearly all be the simplest.
        source, calls = draw_calls(row, [seed, zlib.crc32(backend.encode())], failing_share=0.25)
        mode = source.pick(["arguments", "constants", "data", "arguments"])
        errors = source.pick([{}] * 7 + [{"all": "raise", "under": "ignore"}])
        plain = row.function(calls[0], mode)
        traced, audited, audit = (
            sot.trace(plain, backend=backend),
            sot.trace(plain, backend="numpy"),
            Audit(mode != "data"),
        )
        for makers in calls:
            hypothesis.note(f"{row.source}, with {mode} {errors}: {_described(makers)}")
            with mock.patch.object(kernels, "_GAIN_WORTH_A_KERNEL", 0):  # Or one small op would get none.
                compare(row, plain, traced, makers, errors)
            if backend == "numpy":
                with mock.patch.object(pipeline, "run", audit.instrument):
                    compare(row, plain, audited, makers, errors)
                assert not audit.faults, audit.faults[0]

    run()


def _described(makers):
    def described(x):
        if not isinstance(x, np.ndarray):
            return repr(x)
        return f"{x.dtype}{list(x.shape)} by {x.strides}{'' if x.flags.writeable else ' read-only'} {x.ravel()[:6]}"

    return "; ".join(f"{name}={described(make())}" for name, make in makers.items())
