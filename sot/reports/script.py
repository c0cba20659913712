"""`sot run`: runs a script as Python would, and then reports on its traced functions."""

from __future__ import annotations

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from sot import tracing
from sot.compiler import Compiler
from sot.reports import page
from sot.reports.report import Report
from sot.reports.summary import summarize


def run(script: Path, arguments: Sequence[str], html: Path | None) -> None:
    """The report is given however the script ends, and goes to stderr, so that the script's output stays its own."""
    sys.argv, sys.path[0] = [str(script), *arguments], str(script.resolve().parent)
    html = html and html.resolve()  # The script may change directory.
    with tracing.collecting() as compilers:
        try:
            runpy.run_path(str(script), run_name="__main__")
        finally:
            _report([compiler for compiler in compilers if compiler.segments], html)


def _report(compilers: Sequence[Compiler], html: Path | None) -> None:
    sys.stdout.flush()
    console = Console(stderr=True, soft_wrap=True, markup=False, highlight=False)
    summaries = [summarize(compiler) for compiler in compilers]
    for summary in summaries:
        console.line()
        console.print(Report(summary))
    if not summaries:
        console.print("sot: the script compiled no function. Put @sot.trace on one that it calls.")
    if html:
        html.write_text(page.document(summaries), encoding="utf-8")
        console.print(f"\nsot: wrote {html}")
