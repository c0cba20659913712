"""What the readers and the writers of all formats share."""

from __future__ import annotations

import abc
import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Self

import numpy as np

from sot.spec import Spec, conforming, exact_spec

_LONGEST_STEM = 40  # Keeps a temporary's name within the limit of any file system.


class Reader(abc.ABC):
    """An open checkpoint, of which only the headers have been read."""

    damage: ClassVar[tuple[type[Exception], ...]] = (ValueError,)  # What a bad file makes this format raise.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.specs: dict[str, Spec] = {}
        self.metadata: dict[str, str] = {}
        with contextlib.ExitStack() as stack:
            self._file = stack.enter_context(path.open("rb"))
            with self._naming_the_file():
                self._read_headers()
            stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def get_item(self, key: str) -> np.ndarray:
        """Read one array into new memory."""
        if key not in self.specs:
            raise KeyError(key)
        with self._naming_the_file():
            return self._read(key)

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except self.damage as error:
            raise ValueError(f"cannot read {self.path}: {str(error) or 'it ends too soon'}") from error

    @abc.abstractmethod
    def _read_headers(self) -> None:
        """Fill in `specs` and `metadata`, and check them against the size of the file."""

    @abc.abstractmethod
    def _read(self, key: str) -> np.ndarray: ...


class Writer(abc.ABC):
    """A context manager, whose file replaces `path` only if the block ends well and has set every key."""

    holds_metadata: ClassVar[bool]

    def __init__(self, path: Path, specs: Mapping[str, Any], metadata: Mapping[str, str] | None) -> None:
        if not isinstance(specs, Mapping):
            raise TypeError(f"a checkpoint needs a mapping with str keys, not a {type(specs).__name__}")
        for key in specs:
            if not isinstance(key, str):
                raise TypeError(f"a checkpoint's keys must be str, but {key!r} is of type {type(key).__name__}")
        self.path = path
        self.specs = {key: exact_spec(key, spec) for key, spec in specs.items()}
        self.metadata = _checked_metadata(metadata)
        if self.metadata and not self.holds_metadata:
            raise ValueError(f"a {path.suffix} file cannot hold metadata")
        self._missing: set[str] | None = None  # None outside the `with` block.
        self._plan()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._writing(stack.enter_context(_replacing(self.path))))
            stack.enter_context(self._expecting_every_key())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def set_item(self, key: str, array: np.ndarray | np.generic) -> None:
        """Write one array. Keys may come in any order."""
        if self._missing is None:
            raise ValueError("a checkpoint writer works only inside its `with` block")
        spec = self.specs[key]
        if key not in self._missing:
            raise ValueError(f"{key!r} is written twice")
        self._write(key, conforming(key, array, spec))
        self._missing.remove(key)

    @contextlib.contextmanager
    def _expecting_every_key(self) -> Iterator[None]:
        missing = self._missing = set(self.specs)
        try:
            yield
        finally:
            self._missing = None
        if missing:
            raise ValueError(f"never written: {', '.join(repr(key) for key in self.specs if key in missing)}")

    @abc.abstractmethod
    def _plan(self) -> None:
        """Check that the specs fit the format, before any file exists."""

    @abc.abstractmethod
    def _writing(self, file: BinaryIO) -> contextlib.AbstractContextManager[None]:
        """Write what comes before the arrays on entry, and what comes after them on exit."""

    @abc.abstractmethod
    def _write(self, key: str, array: np.ndarray) -> None: ...


def is_metadata(table: object) -> bool:
    return isinstance(table, Mapping) and all(isinstance(text, str) for pair in table.items() for text in pair)


def _checked_metadata(metadata: Mapping[str, str] | None) -> dict[str, str]:
    if metadata is not None and not is_metadata(metadata):
        raise TypeError(f"metadata must map str to str, but is {metadata!r}")
    return dict(metadata or {})


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path`, whole or not at all. Unlike `tempfile`'s, it follows the umask."""
    temporary = path.absolute().with_name(f".{path.stem[:_LONGEST_STEM]}.{os.urandom(8).hex()}.tmp")
    destination = path.absolute()
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, destination)
    finally:
        temporary.unlink(missing_ok=True)
