"""Put `@sot.trace` on ordinary NumPy code: it runs many times faster and behaves exactly as before."""

from sot.errors import CompileWarning, GraphBreakError, MismatchError, VerifyError
from sot.frontend.intrinsics import graph_break
from sot.tracing import disabled, stats, trace

__all__ = [
    "CompileWarning",
    "GraphBreakError",
    "MismatchError",
    "VerifyError",
    "disabled",
    "graph_break",
    "stats",
    "trace",
]
