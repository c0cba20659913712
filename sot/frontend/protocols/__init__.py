"""Models of CPython's object protocol and of its builtins. Importing this package registers them."""

from sot.frontend.protocols import characters, open_tables  # isort: skip (Their models go before the others.)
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
    queues,
    ranges,
    sequences,
    shaping,
    text,
)

__all__ = [
    "attributes",
    "characters",
    "classes",
    "dicts",
    "identity",
    "iteration",
    "language",
    "numeric",
    "open_tables",
    "operators",
    "patterns",
    "queues",
    "ranges",
    "sequences",
    "shaping",
    "text",
]
