"""Builtins written in plain Python, which the evaluator inlines. Each is tested against the real one.

A call that does not fit a polyfill's signature goes to the real builtin. `natively` hands over any other case that
only CPython can get right, such as the wording of an error. Handlers here never catch errors from graph nodes.
"""

from sot.frontend.polyfills import aggregates, containers, iterators, itertools_, numbers, numpy_, objects
from sot.frontend.polyfills.registry import POLYFILLS

__all__ = ["POLYFILLS", "aggregates", "containers", "iterators", "itertools_", "numbers", "numpy_", "objects"]
