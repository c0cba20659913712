"""`verify=True`: every call runs compiled and then plain, from the same state."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from sot import debuggers, disabling
from sot.driver import driver
from sot.errors import CompileWarning, MismatchError
from sot.replay.rehearsal import JournallingCompiler, Rehearsal


def verifying_driver(compiler: JournallingCompiler) -> Callable[..., Any]:
    function, compiled = compiler.function, driver(compiler)
    obstacles: set[str] = set()

    def traced(*args: Any, **kwargs: Any) -> Any:
        if disabling.is_disabled() or debuggers.is_watching(function):
            return function(*args, **kwargs)
        rehearsal = Rehearsal(function, args, kwargs)
        ending = rehearsal.run_compiled(compiled)
        if not rehearsal.obstacle:
            ending, difference = rehearsal.check(ending)
            if difference:
                raise MismatchError(f"in {compiler.name}, {difference}")
        elif rehearsal.obstacle not in obstacles:
            obstacles.add(rehearsal.obstacle)
            message = f"{compiler.name} ran once and is not verified, as {rehearsal.obstacle}"
            warnings.warn(message, CompileWarning, stacklevel=2)
        return ending.deliver()

    return traced
