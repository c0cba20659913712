"""Faster ways to the very result of a NumPy function that stays a call. Importing this package fills their table."""

from sot.ops.alternatives import quantiles, records, sets, sorting
from sot.ops.alternatives.registry import spell_with_alternative

__all__ = ["quantiles", "records", "sets", "sorting", "spell_with_alternative"]
