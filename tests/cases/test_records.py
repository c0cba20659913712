"""Structured arrays, whose fields need not be aligned."""

import numpy as np
import pytest

import sot
from tests.cases.comparison import assert_same
from tests.cases.harness import HAS_KERNELS, attempt

DTYPES = {
    "packed": [("flag", "?"), ("x", "f8"), ("n", "i4"), ("xyz", "f4", 3), ("z", "c16")],
    "shifted": [("flag", "?"), ("x", "f8"), ("n", "i4"), ("xyz", "f4", 3), ("z", "c16"), ("rest", "u1", 7)],
    "aligned": np.dtype([("flag", "?"), ("x", "f8"), ("n", "i4"), ("xyz", "f4", 3), ("z", "c16")], align=True),
}


def records(dtype, count):
    rng, result = np.random.default_rng(count), np.zeros(count, DTYPES[dtype])
    for name in ("flag", "x", "n", "xyz", "z"):
        result[name] = rng.integers(-2, 3, result[name].shape) * (1 + 2j if name == "z" else 1)
    return result


def read(r):
    x, z = r["x"], r["z"]
    return x * r["n"] + z.imag, x[r["flag"]], x[r["n"]], np.cumsum(x[::-2]), r["xyz"].sum(1), z + z, x[1:], z.real


def write(r):
    x, n = r["x"], r["n"]
    r["xyz"] += x[:, None]
    x[r["flag"]] = 7
    np.add.at(x, n, 1)
    for at in range(1, len(r)):
        n[at] += n[at - 1]


def carry(r):
    x, other = r["x"], r["x"] * 2
    for _ in range(len(r) % 5):
        x, other = other[::-1], x
        x += 1
    return x


def fail_midway(r):
    x = r["x"][::2]
    for at in range(len(r)):
        x[at] += x[at // 2]


def one_by_one(r):
    total = 0.0
    for row in r:
        if row["flag"]:
            total += row["x"] * row[2] + row["xyz"][1]
            row["n"] += 1
    for at in range(len(r)):
        r["x"][at] = r[at]["n"] + r[r[at]["n"]]["x"]
    return total


def keep_a_record(r):
    first, last = r[0], r[-1]
    r["x"] += 1
    first["xyz"] = last["xyz"] * 2
    return first["x"], last.item()[:3], type(last).__name__, r["x"] is r["x"], first["missing" if len(r) == 1 else "n"]


@pytest.mark.parametrize("function", [read, write, carry, fail_midway, one_by_one, keep_a_record])
@pytest.mark.parametrize("dtype", DTYPES)
def test_fields_behave_as_in_numpy(function, dtype):
    traced = sot.trace(function, fullgraph=function is not keep_a_record)
    for count in (203, 64, 1, 0):
        mine, theirs = records(dtype, count), records(dtype, count)
        got, want = attempt(traced, mine), attempt(function, theirs)
        assert mine.tobytes() == theirs.tobytes()
        assert_same(got, want)
        if HAS_KERNELS and count == 203 and function in (read, write, one_by_one):
            assert {kernel.side_exits for kernel in traced._sot_compiler.kernels} == {0}
