"""Models of CPython's object protocol and of its builtins. Importing this package registers them."""

from sot.frontend.protocols import characters, numpy_helpers, open_tables  # isort: skip (Their models go first.)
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
    randomness,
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
    "numpy_helpers",
    "open_tables",
    "operators",
    "patterns",
    "queues",
    "randomness",
    "ranges",
    "sequences",
    "shaping",
    "text",
]
