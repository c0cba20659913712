"""How NumPy's functions become primitives. Importing this package fills the table of rules."""

from sot.ops.rules import creation, indexing, layout, products, statistics, ufuncs

__all__ = ["creation", "indexing", "layout", "products", "statistics", "ufuncs"]
