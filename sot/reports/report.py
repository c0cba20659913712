"""A report on one function, in each of its forms."""

from __future__ import annotations

from typing import Any

from sot.reports import page, text
from sot.reports.summary import Summary


class Report:
    """Print it, show it in a notebook, or save `to_html()`."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary

    def to_html(self) -> str:
        """One self-contained page, with the annotated source, a picture of each graph and the IR after each pass."""
        return page.document([self.summary])

    def __repr__(self) -> str:
        return "\n".join(line for line, _ in text.styled_lines(self.summary))

    def _repr_html_(self) -> str:
        return page.fragment([self.summary])

    def __rich__(self) -> Any:
        from rich.text import Text

        return Text("\n").join(Text(line, style) for line, style in text.styled_lines(self.summary))
