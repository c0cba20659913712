"""Streams one checkpoint through a function into another."""

from __future__ import annotations

import concurrent.futures
import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sot.checkpoint.base import Writer
from sot.checkpoint.formats import PathName, format_of, reader, writer
from sot.lazy import SetItem, lazy_transform_params

# Gives the callback that writes, for as long as a conversion runs.
Sink = Callable[[Writer], contextlib.AbstractContextManager[SetItem]]


def transform(
    fn: Callable[..., Any],
    src: PathName,
    dst: PathName,
    *,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write `fn(params, *args, **kwargs)` to `dst`, where `params` is the dict of arrays in `src`.

    Only one step is in memory at a time. `dst` may be `src`, and is untouched if anything fails.
    `metadata` replaces that of `src`.
    """
    convert(fn, src, dst, args, kwargs or {}, metadata, writing_behind)


def convert(
    fn: Callable[..., Any],
    src: PathName,
    dst: PathName,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    metadata: Mapping[str, str] | None,
    sink: Sink,
) -> None:
    lazy, inherits = lazy_transform_params(fn), format_of(dst).writer.holds_metadata and metadata is None
    with reader(src) as source:
        specs = lazy.output_specs(source.specs, *args, **kwargs)
        with writer(dst, specs, source.metadata if inherits else metadata) as target, sink(target) as set_item:
            lazy(source.get_item, set_item, source.specs, *args, **kwargs)
            source.close()  # Windows cannot replace an open file.


@contextlib.contextmanager
def writing_behind(target: Writer) -> Iterator[SetItem]:
    """Write each array on a second thread, while the next is read and computed. One at most is in flight."""
    in_flight: list[concurrent.futures.Future[None]] = []

    def wait() -> None:
        if in_flight:
            in_flight.pop().result()

    def set_item(key: str, array: Any) -> None:
        wait()
        in_flight.append(thread.submit(target.set_item, key, array))

    with concurrent.futures.ThreadPoolExecutor(1, "sot-checkpoint") as thread:
        yield set_item
        wait()
