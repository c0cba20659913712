"""Arrays that touch a protected page, so that a read or a write past them is a crash."""

import ctypes
import math
import mmap

import numpy as np

_PROT_NONE = 0


def fenced(shape, dtype, at_end):
    """Zeros whose last byte, or else whose first, is next to memory that cannot be read."""
    count, page = math.prod(shape), mmap.PAGESIZE
    size = count * np.dtype(dtype).itemsize
    usable = size + -size % page
    memory = mmap.mmap(-1, usable + 2 * page, flags=mmap.MAP_PRIVATE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for fence in (start, start + page + usable):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(page), _PROT_NONE) == 0
    return np.frombuffer(memory, dtype, count, page + (usable - size if at_end else 0)).reshape(shape)
