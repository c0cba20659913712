"""Time a streamed conversion beside a plain copy, and beside loading, transforming and saving in NumPy.

    python -m benchmarks.checkpoint [--gigabytes 4] [--directory DIR]

Each run has a process of its own, so its time includes compiling and its peak memory is its own. Each ends with a
sync, as `transform` does. The eager run needs the safetensors library, and more memory than the file is long.
"""

import argparse
import concurrent.futures
import math
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sot

TENSORS = 64


def scaled(params):
    return {key: weight * 0.5 + 1 for key, weight in params.items()}


def quantised(params):
    out = {}
    for key, weight in params.items():
        scale = np.abs(weight).max(axis=0) / 127
        out[key], out[key + ".scale"] = np.rint(weight / scale).astype(np.int8).T, scale
    return out


def generate(path, gigabytes):
    side = math.isqrt(int(gigabytes * 2**30) // TENSORS // 4)
    weight = np.random.default_rng(0).standard_normal((side, side), np.float32)
    specs = {f"layer{at}": weight for at in range(TENSORS)}
    with sot.checkpoint.writer(path, specs) as writer:
        for key in specs:
            writer.set_item(key, weight)


def copy(function, src, dst):
    shutil.copyfile(src, dst)


def eager(function, src, dst):
    from safetensors.numpy import load_file, save_file

    save_file({key: np.ascontiguousarray(value) for key, value in function(load_file(src)).items()}, dst)


def streamed(function, src, dst):
    sot.checkpoint.transform(function, src, dst)


def measure(method, function, src, dst):
    start = time.perf_counter()
    method(function, src, dst)
    with open(dst, "rb+") as file:
        os.fsync(file.fileno())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak


def in_new_process(function, *args):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--gigabytes", type=float, default=4, help="the size of the checkpoint")
    parser.add_argument("--directory", help="where to put the files")
    parser.add_argument("--skip-eager", action="store_true", help="for a machine with too little memory")
    options = parser.parse_args()
    methods = [streamed] if options.skip_eager else [eager, streamed]
    runs = [(copy, None), *((method, function) for function in (scaled, quantised) for method in methods)]
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        src, dst = Path(directory, "in.safetensors"), Path(directory, "out.safetensors")
        in_new_process(generate, src, options.gigabytes)
        for method, function in runs:
            seconds, peak = in_new_process(measure, method, function, src, dst)
            dst.unlink()
            print(
                f"{method.__name__:9} {function.__name__ if function else '':10} {seconds:7.2f} s {peak / 1e6:7.0f} MB"
            )


if __name__ == "__main__":
    main()
