"""Each op once: its type, its meaning in NumPy, and what it computes for each element."""

from sot.ops.cropping import crop
from sot.ops.reshaping import reshape

__all__ = ["crop", "reshape"]
