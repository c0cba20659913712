"""How many threads kernels may use, and the lock that lets one thread compile at a time."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable

MAX_THREADS = 64
_count: int | None = None
_listeners: list[Callable[[int], None]] = []
compile_lock = threading.RLock()

if hasattr(os, "register_at_fork"):  # A child must not inherit half a compile, or a lock that nobody will release.
    os.register_at_fork(
        before=compile_lock.acquire, after_in_parent=compile_lock.release, after_in_child=compile_lock.release
    )


def _default() -> int:
    if text := os.environ.get("SOT_NUM_THREADS", "").strip():
        if not text.isdecimal() or int(text) < 1:
            raise ValueError(f"SOT_NUM_THREADS must be a positive integer, not {text!r}")
        return int(text)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")  # How Dask and joblib give each worker process its share.
    return min(int(share) or cores, cores) if share.isdecimal() else cores


def subscribe(listener: Callable[[int], None]) -> None:
    """Tell `listener` the number of threads, now and whenever it changes."""
    listener(get_num_threads())
    _listeners.append(listener)


def get_num_threads() -> int:
    """The most threads that a kernel uses, the calling one included."""
    return min(_count or _default(), MAX_THREADS)


def set_num_threads(n: int) -> None:
    """Limit the threads that kernels use, the calling one included. No result depends on the number."""
    global _count
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"the number of threads must be an integer, not {n!r}")
    if n < 1:
        raise ValueError(f"the number of threads must be at least 1, not {n}")
    _count = int(n)
    for listener in _listeners:
        listener(get_num_threads())
