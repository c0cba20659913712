"""NumPy's `.npz` format: a zip archive of `.npy` files."""

from __future__ import annotations

import contextlib
import io
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO

import numpy as np
from numpy.lib import format as npy

from sot.checkpoint.base import Reader, Writer
from sot.spec import Spec

MAX_HEADER_BYTES = 10_000  # For each array; `np.load` has the same limit.
_SUFFIX = ".npy"
_LENGTH_BYTES = {(1, 0): 2, (2, 0): 4, (3, 0): 4}  # By version.
_MOST_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}  # So a small file cannot ask for all memory.


class NpzReader(Reader):
    # zipfile raises RuntimeError for encryption.
    damage = (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

    def _read_headers(self) -> None:
        if not zipfile.is_zipfile(self._file):
            raise ValueError("it is truncated, or not a zip archive")
        self._archive, self._size = zipfile.ZipFile(self._file), os.fstat(self._file.fileno()).st_size
        self._members: dict[str, zipfile.ZipInfo] = {}
        for member in self._archive.infolist():
            if member.filename.endswith("/"):  # `is_dir` fails on an empty name.
                continue
            key = member.filename.removesuffix(_SUFFIX)
            if key in self._members:
                raise ValueError(f"it has {key!r} twice")
            self._members[key] = member
            try:
                self.specs[key] = self._spec_of(member)
            except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
                raise ValueError(f"{key!r} is not a usable array: {error}") from None

    def _spec_of(self, member: zipfile.ZipInfo) -> Spec:
        if not 0 <= member.header_offset <= self._size - member.compress_size:
            raise ValueError("bytes are missing from the archive")
        if member.compress_type not in _MOST_EXPANSION:
            raise ValueError("it is compressed by a method that NumPy does not use")
        if member.file_size > member.compress_size * _MOST_EXPANSION[member.compress_type]:
            raise ValueError(f"its {member.compress_size} bytes cannot hold the {member.file_size} that it claims")
        with self._archive.open(member) as stream:
            spec = _read_header(stream)
            stored = member.file_size - stream.tell()
        if spec.dtype.hasobject:
            raise ValueError("it holds Python objects, and sot never unpickles")
        if spec.nbytes != stored:
            raise ValueError(f"{spec} takes {spec.nbytes} bytes, but it has {stored}")
        return spec

    def _read(self, key: str) -> np.ndarray:
        with self._archive.open(self._members[key]) as stream:
            return npy.read_array(stream, allow_pickle=False)


def _read_header(stream: IO[bytes]) -> Spec:
    version = npy.read_magic(stream)
    if version not in _LENGTH_BYTES:
        raise ValueError(f"version {version} of the .npy format is unknown")
    length = int.from_bytes(stream.read(_LENGTH_BYTES[version]), "little")
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"its header of {length} bytes is past the limit of {MAX_HEADER_BYTES}")
    # The versions differ in the header's length field and encoding alone, and NumPy has no public reader for the third.
    text = stream.read(length).decode("utf-8" if version == (3, 0) else "latin-1").encode("ascii", "backslashreplace")
    try:
        shape, _, dtype = npy.read_array_header_2_0(io.BytesIO(len(text).to_bytes(4, "little") + text), len(text))
    except (IndexError, MemoryError):  # NumPy finds a tuple too short, or Python's parser an expression too deep.
        raise ValueError("its header is malformed") from None
    if dtype.subdtype or any(type(extent) is not int for extent in shape):
        raise ValueError(f"no array has the shape {shape} and the dtype {dtype}")
    return Spec(shape, dtype)


class NpzWriter(Writer):
    holds_metadata = False

    def _plan(self) -> None:
        for key, spec in self.specs.items():
            if not _survives(spec.dtype):
                raise TypeError(f"{key!r} is {spec.dtype}, which a .npz file cannot hold")
            if zipfile.ZipInfo(key).filename != key:
                raise ValueError(f"{key!r} cannot be a name in a zip archive")

    @contextlib.contextmanager
    def _writing(self, file: BinaryIO) -> Iterator[None]:
        with zipfile.ZipFile(file, "w") as self._archive:
            yield
            # Readers then list the keys as the specs do, in whatever order they were written.
            self._archive.filelist = [self._archive.getinfo(key + _SUFFIX) for key in self.specs]

    def _write(self, key: str, array: np.ndarray) -> None:
        with self._archive.open(key + _SUFFIX, "w", force_zip64=True) as stream:
            npy.write_array(stream, array, allow_pickle=False)


def _survives(dtype: np.dtype) -> bool:
    """Whether a `.npy` header can name this dtype. An extension's, such as bfloat16, comes back as anonymous bytes."""
    try:
        return not dtype.hasobject and npy.descr_to_dtype(npy.dtype_to_descr(dtype)) == dtype
    except TypeError:
        return False
