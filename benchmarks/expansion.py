"""Time nests of scalar loops under several settings of `expand`, on one thread.

python -m benchmarks.expansion [--size 400]
"""

import argparse
import functools
import math
import timeit

import numpy as np

import sot

SETTINGS = [(), None, (2, 2), (4, 4)]


def distances(x):
    n, width = x.shape
    out = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(width):
                difference = x[i, k] - x[j, k]
                total += difference * difference
            out[i, j] = math.sqrt(total)
    return out


def square(x):
    out = np.empty_like(x)
    for i in range(len(x)):
        for j in range(len(x)):
            total = 0.0
            for k in range(len(x)):
                total += x[i, k] * x[k, j]
            out[i, j] = total
    return out


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", type=int, default=400, help="the number of rows")
    size = parser.parse_args().size
    sot.set_num_threads(1)
    for function, width in (distances, 3), (distances, 64), (square, size):
        x = np.random.default_rng(0).random((size, width))
        runs = [functools.partial(sot.trace(function, fullgraph=True, expand=expand), x) for expand in SETTINGS]
        assert len({run().tobytes() for run in runs}) == 1, "the settings disagree"
        times = [min(timeit.repeat(run, number=1, repeat=7)) for run in runs]
        for expand, seconds in zip(SETTINGS, times, strict=True):
            label = f"{function.__name__} {x.shape}"
            print(f"{label:22} expand={expand!s:7} {seconds * 1e3:8.3f} ms {times[0] / seconds:5.1f}x")


if __name__ == "__main__":
    main()
