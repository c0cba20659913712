"""The content that the text and the page have in common."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from sot.compiler import Compiler
from sot.reports import findings
from sot.reports.findings import Listing, Recompile
from sot.reports.timing import Region

TIME_HEADINGS = ("region", "launches", "sot", "plain", "speed-up")


@dataclasses.dataclass(frozen=True)
class Summary:
    name: str
    headline: str
    notes: Sequence[str]
    listings: list[Listing]
    recompiles: list[Recompile]
    times: list[tuple[str, ...]]  # Rows under TIME_HEADINGS.
    compiler: Compiler


def duration(seconds: float) -> str:
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("us", 1e-6))
    return f"{seconds / size:.{0 if seconds >= 100 * size else 1}f} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def _time_row(region: Region) -> tuple[str, ...]:
    is_comparable = region.seconds > 0 and region.plain_seconds * 100 > region.seconds
    ratio = f"{region.plain_seconds / region.seconds:.1f}x" if is_comparable else ""
    return region.title, str(region.launches or ""), duration(region.seconds), duration(region.plain_seconds), ratio


def summarize(
    compiler: Compiler, notes: Sequence[str] = (), regions: Sequence[Region] = (), earlier: Compiler | None = None
) -> Summary:
    """`earlier` has compiled the same function for the user's own calls, and knows of their recompiles."""
    recompiles = findings.recompiles(earlier if earlier and earlier.segments else compiler)
    counts = (
        (len(compiler.kernels), "native kernel"),
        (len(compiler.breaks), "graph break"),
        (len(recompiles), "recompile"),
    )
    headline = ", ".join(counted(*pair) for pair in counts)
    headline += f"; compiled in {duration(sum(segment.seconds for segment in compiler.segments))}"
    return Summary(
        name=compiler.name,
        headline=headline if compiler.segments else "nothing was compiled",
        notes=notes,
        listings=findings.listings(compiler),
        recompiles=recompiles,
        times=[_time_row(region) for region in regions],
        compiler=compiler,
    )
