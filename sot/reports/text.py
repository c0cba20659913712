"""A report as lines for a terminal, each with the name of a `rich` style."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from sot.reports.findings import Kind, Listing
from sot.reports.summary import TIME_HEADINGS, Summary, duration

Styled = tuple[str, str]
_STYLES = {Kind.NATIVE: "green", Kind.NUMPY: "cyan", Kind.PYTHON: "yellow", Kind.BREAK: "bold red"}
_WIDTH = 100


def _wrapped(text: str, first: str, style: str = "") -> Iterator[Styled]:
    lines = textwrap.wrap(
        text, _WIDTH, initial_indent=first, subsequent_indent=" " * len(first), break_long_words=False
    )
    return ((line, style) for line in lines)


def _listing(listing: Listing) -> Iterator[Styled]:
    yield f"{listing.name}() in {listing.filename}", "bold"
    for line in listing.lines:
        yield f"{line.number:5}  {line.text}".rstrip(), ""
        margin = " " * (7 + len(line.text) - len(line.text.lstrip()))
        for kind, text, details in line.remarks:
            yield from _wrapped(f"{kind.value}: {text}", margin + "^ ", _STYLES[kind])
            for detail in details:
                yield from _wrapped(detail, margin + "  ", _STYLES[kind])


def _table(rows: Sequence[Sequence[str]]) -> Iterator[Styled]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for at, (title, *cells) in enumerate(rows):
        numbers = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "  ".join([title.ljust(widths[0]), *numbers]).rstrip(), "" if at else "bold"


def styled_lines(summary: Summary) -> Iterator[Styled]:
    yield f"{summary.name}: {summary.headline}", "bold"
    for note in summary.notes:
        yield from _wrapped(note, "")
    for listing in summary.listings:
        yield "", ""
        yield from _listing(listing)
    if summary.recompiles:
        yield from (("", ""), ("Recompiles", "bold"))
    for place, cause, seconds, hint in summary.recompiles:
        yield from _wrapped(f"`{cause}` stopped being true {place}, which cost {duration(seconds)}", "  - ")
        yield from _wrapped(f"hint: {hint}", "    ")
    if summary.times:
        yield "", ""
        yield from _table([TIME_HEADINGS, *summary.times])
