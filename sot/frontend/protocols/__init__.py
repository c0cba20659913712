"""Models of CPython's object protocol and of its builtins. Importing this package registers them."""

from sot.frontend.protocols import open_dicts  # isort: skip (Its models go before the others.)
from sot.frontend.protocols import (
    attributes,
    classes,
    dicts,
    identity,
    iteration,
    language,
    numeric,
    operators,
    patterns,
    ranges,
    sequences,
    shaping,
    text,
)

__all__ = [
    "attributes",
    "classes",
    "dicts",
    "identity",
    "iteration",
    "language",
    "numeric",
    "open_dicts",
    "operators",
    "patterns",
    "ranges",
    "sequences",
    "shaping",
    "text",
]
