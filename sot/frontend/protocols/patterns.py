"""Regular expressions and glob patterns on constant strings, as code that renames keys uses them."""

from __future__ import annotations

import fnmatch
import operator
import re
from typing import Any

from sot.frontend.protocols.registry import fold_values, models
from sot.frontend.trace import Trace
from sot.frontend.variables import Variable

_SEARCHES = ("findall", "fullmatch", "match", "search", "split", "sub", "subn")


@models(
    *(getattr(owner, name) for owner in (re, re.Pattern) for name in _SEARCHES),
    *(re.compile, re.escape, fnmatch.fnmatch, fnmatch.fnmatchcase),
    *(re.Match.end, re.Match.expand, re.Match.group, re.Match.groups, re.Match.span, re.Match.start),
    family=True,
)
def _search(t: Trace, function: Any, /, *args: Variable, **kwargs: Variable) -> Variable | None:
    try:
        return fold_values(t, function, *args, **kwargs)
    except re.error:
        return None  # CPython raises it, in its place.


@models(operator.getitem)
def _group(t: Trace, found: Variable, group: Variable) -> Variable | None:
    return fold_values(t, operator.getitem, found, group) if t.look(found).cls is re.Match else None
