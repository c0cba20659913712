"""Faster ways to the very result of a NumPy function that stays a call. Importing this package fills their table."""

from sot.ops.shortcuts import quantiles, records, sets, sorting
from sot.ops.shortcuts.registry import spell_with_shortcut

__all__ = ["quantiles", "records", "sets", "sorting", "spell_with_shortcut"]
