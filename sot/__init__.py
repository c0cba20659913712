"""Put `@sot.trace` on ordinary NumPy code: it runs many times faster and behaves exactly as before."""

import importlib
from typing import TYPE_CHECKING, Any

from sot import ops
from sot.disabling import disabled
from sot.errors import CompileWarning, GraphBreakError, MismatchError, VerifyError
from sot.frontend.intrinsics import graph_break
from sot.ops.tagged import Tagged
from sot.runtime.threads import get_num_threads, set_num_threads
from sot.spec import Spec
from sot.tracing import stats, trace

if TYPE_CHECKING:
    from sot import checkpoint
    from sot.lazy import lazy_transform_params
    from sot.reports.explaining import explain
    from sot.reports.printing import print_ir

__all__ = [
    "CompileWarning",
    "GraphBreakError",
    "MismatchError",
    "Spec",
    "Tagged",
    "VerifyError",
    "checkpoint",
    "disabled",
    "explain",
    "get_num_threads",
    "graph_break",
    "lazy_transform_params",
    "ops",
    "print_ir",
    "set_num_threads",
    "stats",
    "trace",
]

# Imported on first use, to keep `import sot` quick: the module that holds each name, or that is it.
_DEFERRED = {
    "checkpoint": "sot.checkpoint",
    "explain": "sot.reports.explaining",
    "lazy_transform_params": "sot.lazy",
    "print_ir": "sot.reports.printing",
}


def __getattr__(name: str) -> Any:
    if name not in _DEFERRED:
        raise AttributeError(f"module 'sot' has no attribute {name!r}")
    module = importlib.import_module(_DEFERRED[name])
    return globals().setdefault(name, getattr(module, name, module))


def __dir__() -> list[str]:
    return sorted({*globals(), *_DEFERRED})
