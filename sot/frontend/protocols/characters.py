"""The characters of a long string. Each stands as its code point, so that a loop over them is arithmetic."""

from __future__ import annotations

import operator
from typing import Any

from sot.frontend import heap
from sot.frontend.loader import SMALL_EXTENT
from sot.frontend.polyfills import containers
from sot.frontend.protocols.registry import Outcome, as_index, code_of, comes_from_data, models
from sot.frontend.trace import Trace
from sot.frontend.variables import Const, GraphVariable, TextVariable, Variable
from sot.graph import sizes
from sot.graph.ir import Effect
from sot.graph.types import Scalar
from sot.ops.calls import code_point
from sot.ops.spelling import COMPARISONS


def is_long_text(t: Trace, text: Variable) -> bool:
    text = t.look(text)
    return text.cls is str and (len(text.value) > SMALL_EXTENT if isinstance(text, Const) else comes_from_data(t, text))


def length_of(t: Trace, text: Variable) -> Variable:
    if isinstance(text := t.look(text), Const):
        return Const(len(text.value))
    return GraphVariable(heap.emit(t, len, text, returns=Scalar((int,), sizes.new_extent()), effects=Effect.NONE))


def character_at(t: Trace, text: Variable, index: Variable) -> Variable:
    code = heap.emit(t, code_point, text, index, returns=Scalar.of(int), effects=Effect.RAISES)
    return TextVariable([Const(chr), GraphVariable(code)])


@models(operator.getitem)
def _getitem(t: Trace, text: Variable, key: Variable, /) -> Outcome:
    if t.look(text).cls is not str or not (index := as_index(t, key)):
        return None
    return character_at(t, text, index) if comes_from_data(t, text) or comes_from_data(t, index) else None


@models(ord)
def _ord(t: Trace, text: Variable, /) -> Outcome:
    return code_of(t, text)


@models(*COMPARISONS, family=True)
def _compare(t: Trace, function: Any, a: Variable, b: Variable, /) -> Outcome:
    if not (code_of(t, a) or code_of(t, b)):
        return None
    fixed = [x.value if isinstance(x, Const) and x.cls is str else "" for x in map(t.look, (a, b))]
    codes = [Const(ord(text)) if len(text) == 1 else code_of(t, x) for x, text in zip((a, b), fixed, strict=True)]
    return t.compute(function, *codes) if all(codes) else None


@models(operator.contains, str.index, str.find, family=True)
def _search(t: Trace, function: Any, text: Variable, part: Variable, /) -> Outcome:
    alphabet, code = t.look_as(text, Const), code_of(t, part)
    if not code or not alphabet or alphabet.cls is not str or len(alphabet.value) > SMALL_EXTENT:
        return None
    codes = tuple(map(ord, alphabet.value))
    if function is str.index:
        return t.call(containers.position_in_text, codes, code)
    return t.call(containers.position_of if function is str.find else containers.scan_for, codes, code)
