"""Turn the JSON of a race into a Markdown table and an SVG chart.

python -m benchmarks.publish workloads.json --chart docs/workloads.svg > table.md
"""

from __future__ import annotations

import argparse
import html
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.summary import Results, Table, mean_speed_up, speed_up

WIDTH, LABELS, TOP, ROW, MARGIN = 760, 190, 56, 18, 24
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#555555", "#56b4e9", "#d55e00")  # Apart for the colour-blind.


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def cell(results: Results, engine: str) -> str:
    return results[engine].get("fail") or figure(speed_up(results, engine))


def mean_cell(table: Table, engine: str) -> str:
    """A workload with no hand-tuned version is left out, where any other failure counts as 1."""
    entered = [results for results in table.values() if results[engine].get("fail") != "-"]
    return f"**{figure(mean_speed_up(entered, engine))}**" if entered else "-"


def markdown(table: Table, engines: Sequence[str]) -> Iterator[str]:
    rows = [["Program", "Kind", "NumPy ms", *engines], ["---", "---", *["---:"] * (len(engines) + 1)]]
    for name, results in sorted(table.items(), key=lambda item: (item[1]["numpy"]["kind"], item[0])):
        base = results["numpy"]
        rows.append([name, base["kind"], figure(base["time"] * 1e3), *(cell(results, engine) for engine in engines)])
    rows.append(["**Geometric mean**", "", "", *(mean_cell(table, engine) for engine in engines)])
    return (f"| {' | '.join(row)} |" for row in rows)


def chart(table: Table, engines: Sequence[str]) -> Iterator[str]:
    """A row for each workload, with a dot for each engine that was right, on a logarithmic axis."""
    names = sorted(table, key=lambda name: -speed_up(table[name], engines[0]))
    decades = [0, *(math.log10(speed_up(results, engine)) for results in table.values() for engine in engines)]
    low, high = math.floor(min(decades)), math.floor(max(decades)) + 1
    bottom = TOP + ROW * len(names)

    def across(ratio: float) -> float:
        return round(LABELS + (math.log10(ratio) - low) / (high - low) * (WIDTH - LABELS - MARGIN), 1)

    def text(x: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{html.escape(words)}</text>'

    def dot(x: float, y: float, at: int) -> str:
        return f'<circle cx="{x}" cy="{y}" r="{3.5 if at else 5}" fill="{COLOURS[at % len(COLOURS)]}"/>'

    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" font-family="sans-serif">'
    yield '<title>Speed-up over NumPy</title><rect width="100%" height="100%" fill="#fff"/><g font-size="12">'
    for at, engine in enumerate(engines):
        x = LABELS + at * (WIDTH - LABELS) // max(len(engines), 5)
        yield dot(x, 16, at) + text(x + 10, 16, engine, "start")
    for decade in range(low, high + 1):
        x, colour = across(10.0**decade), "#ccc" if decade else "#444"
        yield f'<path d="M{x} {TOP - 10}V{bottom}" stroke="{colour}"/>' + text(
            x, TOP - 20, f"{10**decade:g}x", "middle"
        )
    for row, name in enumerate(names):
        y, results = TOP + ROW * row, table[name]
        yield text(LABELS - 12, y, name, "end") + f'<path d="M{LABELS} {y}H{WIDTH - MARGIN}" stroke="#eee"/>'
        for at, engine in enumerate(engines):
            if "time" in results[engine]:
                yield dot(across(speed_up(results, engine)), y, at)
    yield text((LABELS + WIDTH - MARGIN) / 2, bottom + 12, "speed-up over NumPy", "middle") + "</g></svg>"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("json", type=Path, help="what `race --json` wrote")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args(argv)
    table = {name: row for name, row in json.loads(options.json.read_text()).items() if "time" in row["numpy"]}
    engines = [engine for engine in next(iter(table.values()), ()) if engine != "numpy"]
    if not engines:
        parser.error(f"{options.json} compares nothing with NumPy")
    print(*markdown(table, engines), sep="\n")
    if options.chart:
        options.chart.write_text("\n".join(chart(table, engines)) + "\n")


if __name__ == "__main__":
    main()
