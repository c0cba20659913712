"""The safetensors format: a 64-bit length, a JSON header of that length, and the tensors' bytes end to end."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from sot.checkpoint.base import Reader, Writer, is_metadata
from sot.spec import Spec

MAX_HEADER_BYTES = 100_000_000  # The safetensors library's limit.
_LENGTH_BYTES = 8
_MOST_AXES = 64  # NumPy's limit.
_METADATA = "__metadata__"
_SLAB_BYTES = 2**21
_TILE_COLUMNS = 128

_NUMPY_DTYPES = {
    "BOOL": "bool",
    "C64": "complex64",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_ML_DTYPES = {
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_CODES = {name: code for code, name in (_NUMPY_DTYPES | _ML_DTYPES).items()}


class SafetensorsReader(Reader):
    damage = (ValueError, RecursionError)

    def _read_headers(self) -> None:
        size = os.fstat(self._file.fileno()).st_size
        header = self._read_json(size)
        metadata = header.pop(_METADATA, None)
        if metadata is not None and not is_metadata(metadata):
            raise ValueError("its metadata does not map strings to strings")
        self.metadata = metadata or {}
        self.specs = {key: _spec_of(key, entry) for key, entry in header.items()}
        self._positions: dict[str, int] = {}
        first = position = self._file.tell()
        for key in sorted(header, key=lambda key: header[key]["data_offsets"]):
            if first + header[key]["data_offsets"][0] != position:
                raise ValueError(f"{key!r} overlaps the tensor before it, or leaves a gap")
            self._positions[key] = position
            position += self.specs[key].nbytes
        if position != size:
            problem = "is truncated" if position > size else "has bytes after its last tensor"
            raise ValueError(f"it {problem}: the header describes {position} bytes, and the file has {size}")

    def _read_json(self, size: int) -> dict[str, Any]:
        length = int.from_bytes(self._file.read(_LENGTH_BYTES), "little")
        if length > MAX_HEADER_BYTES:
            raise ValueError(
                f"it is not a safetensors file, or its header of {length} bytes is past the limit of {MAX_HEADER_BYTES}"
            )
        if _LENGTH_BYTES + length > size:
            raise ValueError(f"it is truncated: its {size} bytes end inside the header")
        try:
            header = json.loads(self._file.read(length).decode(), object_pairs_hook=_without_repeats)
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"its header is not JSON ({error})") from None
        if not isinstance(header, dict):
            raise ValueError("its header is not a JSON object")
        return header

    def _read(self, key: str) -> np.ndarray:
        array = np.empty(self.specs[key].shape, self.specs[key].dtype)
        self._file.seek(self._positions[key])
        if self._file.readinto(_bytes_of(array)) != array.nbytes:
            raise ValueError(f"it was truncated after it was opened, inside {key!r}")
        return array


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"its header has {key!r} twice")
        table[key] = value
    return table


def _spec_of(key: str, entry: Any) -> Spec:
    match entry:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [begin, end]} if all(
            type(number) is int and 0 <= number < 2**63 for number in (*shape, begin, end)
        ):
            if len(shape) > _MOST_AXES:
                raise ValueError(f"{key!r} has {len(shape)} axes, and an array can have {_MOST_AXES}")
            spec = Spec(shape, _dtype_of(key, code))
            if spec.nbytes != end - begin:
                raise ValueError(f"{key!r} is {spec}, which takes {spec.nbytes} bytes, but it has {end - begin}")
            return spec
    raise ValueError(f"{key!r} lacks a valid dtype, shape or data_offsets")


def _dtype_of(key: str, code: str) -> np.dtype:
    if code in _NUMPY_DTYPES:
        return np.dtype(_NUMPY_DTYPES[code]).newbyteorder("=" if np.little_endian else "<")
    if code not in _ML_DTYPES:
        raise ValueError(f"{key!r} has the unsupported dtype {code!r}")
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError(f"{key!r} is {_ML_DTYPES[code]}, which needs ml_dtypes", name="ml_dtypes") from error
    return np.dtype(getattr(ml_dtypes, _ML_DTYPES[code]))


class SafetensorsWriter(Writer):
    holds_metadata = True

    def _plan(self) -> None:
        if _METADATA in self.specs:
            raise ValueError(f"a tensor in a .safetensors file cannot be called {_METADATA!r}")
        self._offsets: dict[str, int] = {}
        end = 0
        # Widest first: every tensor is then aligned, with no gaps.
        for key in sorted(self.specs, key=lambda key: -self.specs[key].dtype.itemsize):
            self._offsets[key] = end
            end += self.specs[key].nbytes
        header = {_METADATA: self.metadata} if self.metadata else {}
        header |= {key: self._entry(key, spec) for key, spec in self.specs.items()}
        text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
        text += b" " * (-len(text) % _LENGTH_BYTES)
        if len(text) > MAX_HEADER_BYTES:
            raise ValueError(f"a header of {len(text)} bytes is past the limit of {MAX_HEADER_BYTES}")
        self._header = len(text).to_bytes(_LENGTH_BYTES, "little") + text

    def _entry(self, key: str, spec: Spec) -> dict[str, Any]:
        if spec.dtype.name not in _CODES:
            raise TypeError(f"{key!r} is {spec.dtype}, which a .safetensors file cannot hold")
        begin = self._offsets[key]
        return {"dtype": _CODES[spec.dtype.name], "shape": spec.shape, "data_offsets": (begin, begin + spec.nbytes)}

    @contextlib.contextmanager
    def _writing(self, file: BinaryIO) -> Iterator[None]:
        self._file = file
        file.write(self._header)
        yield

    def _write(self, key: str, array: np.ndarray) -> None:
        position = self._file.seek(len(self._header) + self._offsets[key])
        for slab in _slabs(array, array.dtype.newbyteorder("<")):
            self._file.write(_bytes_of(slab))
        if array.nbytes >= _SLAB_BYTES and hasattr(os, "posix_fadvise"):
            # Starts the disk on these bytes now, which leaves little for the final sync to wait for.
            os.posix_fadvise(self._file.fileno(), position, array.nbytes, os.POSIX_FADV_DONTNEED)


def _bytes_of(contiguous: np.ndarray) -> memoryview:
    return contiguous.reshape(-1).view(np.uint8).data


def _slabs(array: np.ndarray, dtype: np.dtype) -> Iterator[np.ndarray]:
    """The elements in C order, as contiguous pieces. What must be copied is copied a cacheful at a time."""
    if array.nbytes <= _SLAB_BYTES or (array.flags.c_contiguous and array.dtype == dtype):
        yield np.asarray(array, dtype, order="C")
    elif (rows := _SLAB_BYTES * len(array) // array.nbytes) == 0:
        for at in range(len(array)):
            yield from _slabs(array[at], dtype)
    else:
        for at in range(0, len(array), rows):
            yield _tiled_copy(array[at : at + rows], dtype)


def _tiled_copy(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """NumPy copies a transposed array along whole rows, and so misses the cache on every element."""
    if abs(array.strides[-1]) == min(map(abs, array.strides)):
        return np.asarray(array, dtype, order="C")
    copy = np.empty(array.shape, dtype)
    for at in range(0, array.shape[-1], _TILE_COLUMNS):
        copy[..., at : at + _TILE_COLUMNS] = array[..., at : at + _TILE_COLUMNS]
    return copy
