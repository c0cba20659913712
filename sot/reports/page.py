"""Reports as HTML, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import resources

from sot.compiler import Compiler
from sot.graph.printer import format_graph
from sot.points import Segment
from sot.reports.findings import Listing, Recompile
from sot.reports.markup import Markup, tag
from sot.reports.picture import picture
from sot.reports.printing import STAGES
from sot.reports.summary import TIME_HEADINGS, Summary, duration

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta name="color-scheme" '
    'content="light dark"><meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
    "style-src 'unsafe-inline'\">"
)
_NUMBER_COLUMNS = 7


def _source(listing: Listing) -> Iterator[Markup]:
    for line in listing.lines:
        yield tag("div", tag("span", str(line.number)), line.text, class_="line")
        indent = _NUMBER_COLUMNS + len(line.text) - len(line.text.lstrip())
        for kind, text, details in line.remarks:
            parts = tag("b", kind.value), text, *(tag("div", detail) for detail in details)
            yield tag("div", *parts, class_=f"remark {kind.name.lower()}", style=f"margin-left: {indent * 0.6:.1f}em")


def _times(rows: Sequence[Sequence[str]]) -> Markup:
    head = tag("tr", *(tag("th", heading) for heading in TIME_HEADINGS))
    return tag("table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))


def _recompile(recompile: Recompile) -> Markup:
    cost = f" stopped being true {recompile.place}, which cost {duration(recompile.seconds)}."
    return tag("li", tag("code", recompile.cause), cost, tag("div", f"hint: {recompile.hint}"))


def _stages(compiler: Compiler, segment: Segment) -> Iterator[Markup]:
    before = ""
    for name in STAGES:
        text = format_graph(compiler.graph_after(segment, name))
        title = tag("summary", f"IR after {name}", tag("small", "unchanged" if text == before else ""))
        yield tag("details", title, tag("pre", text))
        before = text


def _section(summary: Summary) -> Iterator[Markup]:
    yield tag("h1", summary.name)
    yield from (tag("p", text) for text in (summary.headline.capitalize() + ".", *summary.notes))
    if summary.times:
        yield from (tag("h2", "Time"), _times(summary.times))
    for listing in summary.listings:
        yield tag("h2", f"{listing.name}()", tag("small", listing.filename))
        yield tag("div", *_source(listing), class_="source")
    if summary.recompiles:
        yield from (tag("h2", "Recompiles"), tag("ul", *map(_recompile, summary.recompiles)))
    segments = summary.compiler.segments
    if segments:
        yield tag("h2", "Graphs")
    for number, segment in enumerate(segments, 1):
        title = tag("summary", f"Graph {number} of {len(segments)}")
        state = {"open": ""} if number == 1 else {}
        yield tag("details", title, picture(segment.graph), *_stages(summary.compiler, segment), **state)


def fragment(summaries: Sequence[Summary]) -> Markup:
    """For a notebook's cell: its styles reach nothing outside it."""
    style = Markup(resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    parts = (part for summary in summaries for part in _section(summary))
    return tag("div", tag("style", style), *parts, class_="sot-report")


def document(summaries: Sequence[Summary]) -> str:
    title = tag("title", "sot: " + ", ".join(summary.name for summary in summaries))
    return "<!DOCTYPE html>\n" + tag("html", tag("head", _HEAD, title), tag("body", fragment(summaries)), lang="en")
