"""Time a chain of elementwise ops and a sum on a local Dask cluster, over more data than its workers may hold.

python -m benchmarks.cluster --gigabytes 4
"""

from __future__ import annotations

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import sot

CHUNK = 4_000_000  # 32 MB of float64.
WORKERS, WORKER_MEMORY = 2, "1GB"


def wave_energy(x):
    envelope = np.exp(-0.5 * x**2)
    wave = envelope * np.sin(6 * x) + 0.1 * x
    return np.where(wave > 0, wave * wave, 0.5 * np.abs(wave)).sum()


def stored_samples(folder: Path, chunks: int) -> da.Array:
    """On disk, as such data would be, so that the clock leaves out making it."""
    samples = da.random.default_rng(0).normal(size=chunks * CHUNK, chunks=CHUNK)
    da.to_npy_stack(folder, samples)
    return da.from_npy_stack(folder, mmap_mode=None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=4)
    chunks = math.ceil(parser.parse_args().gigabytes * 1e9 / (8 * CHUNK))
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=WORKER_MEMORY,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster):
        x = stored_samples(Path(folder), chunks)
        print(f"{x.nbytes / 1e9:.2f} GB on {WORKERS} workers of {WORKER_MEMORY}")
        traced, seconds, results = sot.trace(wave_energy), {}, []
        wave_energy(x).compute()  # Warms the workers and the page cache for both sides.
        for name, function in ("Dask", wave_energy), ("sot, first call", traced), ("sot", traced):
            start = time.perf_counter()
            results.append(function(x).compute())
            seconds[name] = time.perf_counter() - start
            print(f"{name:16}{seconds[name]:7.2f} s{seconds['Dask'] / seconds[name]:7.2f}x")
    is_right = np.allclose(results, results[0], rtol=1e-12, atol=0)
    print("the results agree" if is_right else f"the results differ: {results}")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
