"""How NumPy's functions become primitives. Importing this package fills the table of rules."""

from sot.ops.rules import (
    conversions,
    counting,
    creation,
    differences,
    elementwise,
    indexing,
    joins,
    linalg,
    medians,
    padding,
    products,
    reductions,
    searching,
    statistics,
    ufuncs,
    views,
)

__all__ = [
    "conversions",
    "counting",
    "creation",
    "differences",
    "elementwise",
    "indexing",
    "joins",
    "linalg",
    "medians",
    "padding",
    "products",
    "reductions",
    "searching",
    "statistics",
    "ufuncs",
    "views",
]
