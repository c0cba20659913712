"""`python -m sot convert script.py:function SRC DST`."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sot.checkpoint.base import Writer
from sot.checkpoint.conversion import convert, writing_behind
from sot.errors import GraphBreakError
from sot.lazy import SetItem

_MODULE_NAME = "__conversion__"  # Not "__main__", so that the script's own command line does not run.


def main(target: str, src: str, dst: str) -> int:
    # Being told to stop then unwinds as Ctrl-C does, which removes the temporary file.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        convert(_load(target), src, dst, (), {}, None, _with_progress if sys.stderr.isatty() else writing_behind)
    except KeyboardInterrupt:
        print("sot convert: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except (GraphBreakError, ImportError, LookupError, OSError, TypeError, ValueError) as error:
        print(f"sot convert: {_script_line(error)}{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _load(target: str) -> Callable[..., Any]:
    script, _, name = target.rpartition(":")
    if not script or not name.isidentifier():
        raise ValueError(f"expected SCRIPT.py:FUNCTION, but got {target!r}")
    loader = importlib.machinery.SourceFileLoader(_MODULE_NAME, script)
    spec = importlib.machinery.ModuleSpec(_MODULE_NAME, loader, origin=script)
    spec.has_location = True
    module = sys.modules[_MODULE_NAME] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(Path(script).absolute().parent))  # As Python does for a script.
    loader.exec_module(module)
    function = getattr(module, name, None)
    if not callable(function):
        raise ValueError(f"{script} defines no function {name!r}")
    return function


def _script_line(error: BaseException) -> str:
    """The innermost line of the script that `error` passed through, if any."""
    where, traceback = "", error.__traceback__
    while traceback:
        if traceback.tb_frame.f_globals.get("__name__") == _MODULE_NAME:
            where = f"{traceback.tb_frame.f_code.co_filename}:{traceback.tb_lineno}: "
        traceback = traceback.tb_next
    return where


@contextlib.contextmanager
def _with_progress(target: Writer) -> Iterator[SetItem]:
    from rich import console, progress

    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    bar = progress.Progress(*columns, progress.TimeRemainingColumn(), console=console.Console(stderr=True))
    with bar, writing_behind(target) as write:
        task = bar.add_task("", total=sum(spec.nbytes for spec in target.specs.values()))

        def set_item(key: str, array: Any) -> None:
            write(key, array)
            bar.advance(task, array.nbytes)

        yield set_item
