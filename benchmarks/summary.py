"""Geometric means over a race. An engine that fails on a workload scores NumPy's time there."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence

from benchmarks.engines import SOT_OPTIONS
from benchmarks.measure import Row

Results = dict[str, Row]  # For one workload, by engine.
Table = dict[str, Results]  # By workload.


def speed_up(results: Results, engine: str) -> float:
    return results["numpy"]["time"] / results[engine].get("time", results["numpy"]["time"])


def mean_speed_up(rows: Iterable[Results], engine: str) -> float:
    return statistics.geometric_mean(speed_up(results, engine) for results in rows)


def _engine_lines(rows: list[Results], engine: str) -> Iterator[str]:
    ran = [results[engine] for results in rows if "time" in results[engine]]
    waits = [max(row["first"] - row["time"], 0) for row in ran] or [float("nan")]
    worst = min(speed_up(results, engine) for results in rows)
    yield (
        f"{engine}: right on {len(ran)}/{len(rows)}, {mean_speed_up(rows, engine):.2f}x NumPy, worst {worst:.2f}x,"
        f" compile median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s"
    )
    by_kind: dict[str, list[Results]] = {}
    for results in rows:
        by_kind.setdefault(results["numpy"]["kind"], []).append(results)
    yield "    " + ", ".join(f"{kind} {mean_speed_up(by_kind[kind], engine):.2f}x" for kind in sorted(by_kind))


def _sot_lines(table: Table) -> Iterator[str]:
    ran = {name: results for name, results in table.items() if "time" in results["sot"]}
    hungry = [name for name, r in ran.items() if r["sot"]["peak_mb"] > r["numpy"]["peak_mb"] * 1.1 + 8]
    yield "graph breaks in: " + " ".join(name for name, results in ran.items() if results["sot"]["breaks"])
    yield "more memory than NumPy in: " + " ".join(hungry)


def summarize(table: Table, engines: Sequence[str]) -> Iterator[str]:
    table = {name: results for name, results in table.items() if "time" in results["numpy"]}
    rows = list(table.values())
    if not rows:
        return
    for engine in engines:
        if engine not in ("numpy", "c"):
            yield from _engine_lines(rows, engine)
    if "sot" in engines:
        yield from _sot_lines(table)
    peers = [engine for engine in engines if engine != "c" and engine not in SOT_OPTIONS]
    if len(peers) > 1:
        best = statistics.geometric_mean(max(speed_up(results, peer) for peer in peers) for results in rows)
        yield f"best peer per workload: {best:.2f}x NumPy"
        if "sot" in engines:
            yield f"sot: {mean_speed_up(rows, 'sot') / best:.2f}x the best peer per workload"
    if tuned := [results for results in rows if "time" in results.get("c", {})]:
        yield f"c: {mean_speed_up(tuned, 'c'):.2f}x NumPy on the {len(tuned)} workloads that have it"
        if "sot" in engines:
            yield f"sot: {mean_speed_up(tuned, 'sot') / mean_speed_up(tuned, 'c'):.2f} of C's speed on those"
