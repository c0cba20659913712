"""The tables of rules and calls, the table of tests and the page that lists them all agree."""

import re

import numpy as np
import pytest

import sot
from tests.ops import page, promise, table

NAMES = [name for names in page.treatments() for name in names]
_SPELLINGS = {"ndarray": r"(?<!np)", "random.Generator": "generator", "random.RandomState": "legacy"}


def test_the_page_is_current():
    assert page.PATH.read_text(encoding="utf-8") == page.text(), "run: python -m tests.ops.page"


def test_at_least_300_functions_are_captured():
    assert len({page.resolve(name) for name in NAMES}) >= 300


def test_every_function_has_a_row():
    sources = "\n".join(row.source for row in table.ROWS)

    def is_called(name):
        owner, _, last = name.rpartition(".")
        return re.search(_SPELLINGS.get(owner, f"np.{owner}".rstrip(".")) + rf"\.{last}\(", sources)

    assert [name for name in NAMES if not is_called(name)] == []


@pytest.mark.parametrize("rows", [table.ROWS[part::8] for part in range(8)], ids=range(8))
def test_no_row_breaks_the_graph(rows):
    for row in rows:
        _, (makers, *_) = promise.draw_calls(row, [0], failing_share=0)
        traced = sot.trace(row.function(makers, "arguments"), backend="numpy", fullgraph=True)
        result, _, _ = promise.observe(traced, makers, {})
        assert not isinstance(result, promise.Raised), f"{row.source}: {result}"


def test_the_ufuncs_of_scipy_are_captured(backend):
    special = pytest.importorskip("scipy.special")
    x = np.linspace(0.1, 3, 50)

    def f(x):
        return special.erf(x), special.gammaln(x) + special.jv(1, x)

    traced = sot.trace(f, backend=backend, fullgraph=True)
    np.testing.assert_array_max_ulp(traced(x), f(x), 4)  # Each `erf` may be 2 ULP from the true value.
    assert sot.stats(traced).kernels == (backend == "native")
