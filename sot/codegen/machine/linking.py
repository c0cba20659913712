"""Loads object code into this process, and frees it again."""

from __future__ import annotations

import dataclasses
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import llvmlite.binding as llvm

# An engine keeps 10 kB for each library that it has ever linked, and takes 130 kB itself. So a few share each one.
_LIBRARIES_PER_ENGINE = 32


@dataclasses.dataclass(eq=False)
class Library:
    """Its code is freed when it is dropped."""

    addresses: dict[str, int]


class Linker:
    """Works only under `lock`, which a fork must take, or the child could find LLVM in the middle of something."""

    def __init__(self, lock: threading.RLock) -> None:
        self._lock, self._links = lock, 0
        self._engine: Any = None
        self._dropped: list[tuple[Any, Any]] = []

    def link(self, code: bytes, symbols: Mapping[str, int], exports: Sequence[str]) -> Library:
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name, address in symbols.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        with self._lock:
            self._free_dropped()
            if self._links % _LIBRARIES_PER_ENGINE == 0:
                self._engine = _new_engine()
            self._links += 1
            tracker = builder.link(self._engine, f"sot{self._links}")
            library = Library({name: tracker[name] for name in exports})
            # The engine must outlive the tracker, in whatever order the collector goes through a cycle.
            weakref.finalize(library, self._drop, tracker, self._engine).atexit = False
        return library

    def _drop(self, tracker: Any, engine: Any) -> None:
        """A finaliser must not wait for a lock, so it may leave the job to the next caller."""
        self._dropped.append((tracker, engine))
        if self._lock.acquire(blocking=False):
            try:
                self._free_dropped()
            finally:
                self._lock.release()

    def _free_dropped(self) -> None:
        while self._dropped:
            tracker, _engine = self._dropped.pop()
            tracker.close()


def _new_engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # The older linker maps code and constants apart, and aborts if large arrays leave 2 GB between them.
    return llvm.create_lljit_compiler(use_jit_link=sys.platform != "win32")
