"""`sot.print_ir`."""

from __future__ import annotations

from typing import Any

from sot.graph.printer import format_graph
from sot.passes.pipeline import PASSES
from sot.tracing import compiler_of

STAGES = ("tracing", *PASSES)


def print_ir(traced: Any, after: str | None = None) -> None:
    """Print each graph that a traced function has compiled so far: as it runs, or after the named pass."""
    compiler = compiler_of(traced)
    if after is not None and after not in STAGES:
        raise ValueError(f"unknown pass {after!r}; choose one of {', '.join(STAGES)}")
    for at, segment in enumerate(compiler.segments):
        graph = segment.graph if after is None else compiler.graph_after(segment, after)
        print("\n" * bool(at) + format_graph(graph))
