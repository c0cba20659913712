"""Lists that only lie between arrays and loops."""

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.cases.harness import attempt, ramp


def filled(x):
    return np.array([t * 2 for t in x])


def filled_after_a_first_item(x):
    items = [0.5]
    for t in x:
        items.append(t)
    return np.array(items)


def read(x):
    return [t * 2 for t in x.tolist()][-1]


def filtered(x):
    return np.array([t for t in x if t > 0])


def cut_short(x):
    items = []
    for t in x:
        items.append(t)
        if t > 1:
            break
    return np.array(items)


def also_returned(x):
    items = [t * 2 for t in x]
    return np.array(items), items


def read_beyond_its_end(x):
    return x.tolist()[int(x[1] * 100)]


@pytest.mark.parametrize(
    ("function", "call", "stays"),
    [
        (filled, "append", False),
        (filled_after_a_first_item, "append", False),
        (read, "tolist", False),
        (filtered, "append", True),
        (cut_short, "append", True),
        (also_returned, "append", True),
        (read_beyond_its_end, "tolist", True),
    ],
)
def test_a_list_goes_only_if_nothing_else_can_tell(function, call, stays, capsys):
    traced = sot.trace(function)
    assert_same(attempt(traced, ramp(50)), attempt(function, ramp(50)))
    sot.print_ir(traced, after="keep_lists_as_arrays")
    assert (f"function={call}" in capsys.readouterr().out) == stays
