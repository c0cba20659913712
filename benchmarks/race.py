"""Time `sot.trace` beside NumPy and its peers.

    python -m benchmarks.race benchmarks/workloads --engines sot,numba,jax,torch --json workloads.json
    python -m benchmarks.race benchmarks/textbook --engines sot,numba-port,jax-port

Each pair of a workload and an engine runs in a process of its own, with an empty disk cache. A time counts only if
the return value and the mutated arguments match NumPy's: for sot, on inputs from a second seed too; for a port, the
return value alone.

`sot-whole` passes fullgraph=True, and `sot-numpy` passes backend="numpy". `numba`, `numba-par`, `jax` and `torch`
get the program unmodified; the ports are rewritten for their tool. `c` runs the file of the same name in --c-folder.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.engines import ENGINES, PORTS, SOT_OPTIONS
from benchmarks.measure import Row, measure
from benchmarks.summary import Table, summarize
from benchmarks.workload import SIZES

ROOT = Path(__file__).resolve().parent.parent
BLAS_PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # An older kernel would slow the NumPy baseline.
MUST_BE_RIGHT = ("numpy", *SOT_OPTIONS, *PORTS)


def in_child(path: Path, engine: str, options: argparse.Namespace) -> Row:
    if engine == "c" and not (options.c_folder / path.name).exists():
        return {"fail": "-"}
    command = [sys.executable, "-B", "-m", "benchmarks.race", path.resolve(), "--child", engine, "--size", options.size]
    command += ["--after", options.after] if options.after else []
    command += ["--c-folder", options.c_folder.resolve()] if options.c_folder else []
    with tempfile.TemporaryDirectory() as scratch:
        env = {name: value for name, value in os.environ.items() if name not in BLAS_PINS}
        env |= {
            "SOT_CACHE_DIR": scratch,
            "TORCHINDUCTOR_CACHE_DIR": f"{scratch}/torch",
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }
        try:
            for _ in range(2 if options.warm else 1):
                done = subprocess.run(
                    command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=options.timeout
                )
        except subprocess.TimeoutExpired:
            return {"fail": "timeout"}
    if done.returncode:
        return {"fail": "error", "why": done.stderr.strip()[-400:]}
    return json.loads(done.stdout.splitlines()[-1])


def cell(row: Row, base: Row) -> str:
    if "fail" in row:
        return row["fail"]
    if row is base or "fail" in base:
        return f"{row['time'] * 1e3:.4g} ms"
    return f"{base['time'] / row['time']:.2f}x ({row['first']:.1f}s)"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--engines", default="sot", help=f"comma-separated, from {', '.join(ENGINES)}")
    parser.add_argument("--size", default="medium", choices=SIZES)
    parser.add_argument("--after", choices=SIZES, help="call with this size first, to time generalised code")
    parser.add_argument("--warm", action="store_true", help="time a second process, on the first one's disk cache")
    parser.add_argument("--only", default="*", help="comma-separated globs over workload names")
    parser.add_argument("--c-folder", type=Path, help="hand-tuned versions: a module with `run` for each workload")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one workload on one engine")
    parser.add_argument("--json", type=Path, help="write every measurement here")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(options.folder, options.child, options.size, options.after, options.c_folder)))
        return 0

    engines = list(dict.fromkeys(["numpy", *options.engines.split(",")]))
    paths = sorted({path for glob in options.only.split(",") for path in options.folder.glob(f"{glob}.py")})
    if unknown := [engine for engine in engines if engine not in ENGINES]:
        parser.error(f"unknown engine {unknown[0]!r}")
    if "c" in engines and not options.c_folder:
        parser.error("the engine c needs --c-folder")
    if not paths:
        parser.error(f"no workload in {options.folder} matches {options.only!r}")

    print(f"{'speed-up (first call)':26}" + "".join(f"{engine:>18}" for engine in engines))
    table: Table = {}
    for path in paths:
        results = table[path.stem] = {engine: in_child(path, engine, options) for engine in engines}
        cells = (cell(row, results["numpy"]) for row in results.values())
        print(f"{path.stem:26}" + "".join(f"{text:>18}" for text in cells), flush=True)
        if options.json:
            options.json.write_text(json.dumps(table, indent=1))
    print(*summarize(table, engines), sep="\n")
    return int(any("fail" in results.get(engine, ()) for results in table.values() for engine in MUST_BE_RIGHT))


if __name__ == "__main__":
    sys.exit(main())
