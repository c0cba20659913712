"""Every function of the tables against NumPy. SOT_TEST_EFFORT multiplies the number of examples."""

import pytest

from tests.ops import promise, table


@pytest.mark.parametrize("row", table.ROWS, ids=lambda row: row.source)
def test_a_call_keeps_the_promise(row, backend):
    promise.check(row, backend)
