"""Chooses a file's format by its suffix."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from sot.checkpoint.base import Reader, Writer
from sot.checkpoint.npz import NpzReader, NpzWriter
from sot.checkpoint.safetensors import SafetensorsReader, SafetensorsWriter

PathName: TypeAlias = str | os.PathLike[str]


class Format(NamedTuple):
    reader: type[Reader]
    writer: type[Writer]


_FORMATS = {".safetensors": Format(SafetensorsReader, SafetensorsWriter), ".npz": Format(NpzReader, NpzWriter)}


def format_of(path: PathName) -> Format:
    suffix = Path(path).suffix
    if suffix not in _FORMATS:
        raise ValueError(f"the name of a checkpoint must end in {' or '.join(_FORMATS)}, and {path} does not")
    return _FORMATS[suffix]


def reader(path: PathName) -> Reader:
    """Open a checkpoint. The result is a context manager with `specs`, `metadata` and `get_item(key)`."""
    return format_of(path).reader(Path(path))


def writer(path: PathName, specs: Mapping[str, Any], metadata: Mapping[str, str] | None = None) -> Writer:
    """A context manager with `set_item(key, array)`, which replaces `path` once every key of `specs` is written."""
    return format_of(path).writer(Path(path), specs, metadata)
