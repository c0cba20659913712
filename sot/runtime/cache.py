"""Object code on disk, keyed by everything that went into it, so that an entry cannot go stale.

The folder holds machine code, so it must be the user's alone. Any trouble with it only costs a compile.
"""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 256 << 20
_SUFFIX = ".kernel"
_DIGEST_SIZE = 32
_WRITES_BETWEEN_TRIMS = 64
logger = logging.getLogger("sot")


class Info(NamedTuple):
    folder: Path
    entries: int
    bytes: int
    usable: bool


def folder() -> Path:
    if chosen := os.environ.get("SOT_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("sot", appauthor=False)


def key_of(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "geteuid"):
        return True  # On Windows, the profile's access list protects it.
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def load(key: str) -> bytes | None:
    try:
        path = folder() / (key + _SUFFIX)
        if not (_is_private(path.parent.stat()) and _is_private(path.stat())):
            return None
        data = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # The least recently used entries go first.
    code = data[_DIGEST_SIZE:]
    return code if data[:_DIGEST_SIZE] == _checksum(key, code) else None


def save(key: str, code: bytes) -> None:
    temporary = None
    try:
        directory = folder()
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(directory.stat()):
            logger.info("the cache at %s is ignored, as others can write to it", directory)
            return
        descriptor, temporary = tempfile.mkstemp(_SUFFIX, dir=directory)
        with open(descriptor, "wb") as file:
            file.write(_checksum(key, code) + code)
        os.replace(temporary, directory / (key + _SUFFIX))
        if int(key[:8], 16) % _WRITES_BETWEEN_TRIMS == 0:  # By chance, as processes share no count.
            trim(MAX_BYTES)
    except OSError as error:
        logger.info("a kernel was not cached: %s", error)
        if temporary:
            with contextlib.suppress(OSError):
                os.unlink(temporary)


def _entries() -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in folder().glob("*" + _SUFFIX):
        with contextlib.suppress(OSError):
            found.append((path, path.stat()))
    return found


def trim(limit: int) -> int:
    """Remove the least recently used entries until the rest fit in `limit` bytes. Gives how many went."""
    total = removed = 0
    for path, status in sorted(_entries(), key=lambda entry: -entry[1].st_mtime):
        total += status.st_size
        if total > limit or not limit:
            with contextlib.suppress(OSError):
                path.unlink()
                removed += 1
    return removed


def clear() -> int:
    return trim(0)


def info() -> Info:
    entries, directory = _entries(), folder()
    usable = not directory.exists() or _is_private(directory.stat())
    return Info(directory, len(entries), sum(status.st_size for _, status in entries), usable)
