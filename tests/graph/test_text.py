"""The parser reads what the printer writes."""

import math
import operator
import textwrap

import numpy as np
import pytest

import sot
from sot.graph.ir import Effect
from sot.graph.literals import LiteralReader, literal
from sot.graph.parser import ParseError
from sot.graph.printer import Printer, format_graph
from sot.graph.types import UNBOUND, NoneType
from sot.graph.verifier import verify
from sot.tracing import compiler_of
from tests.graph.support import NAMES, parse, values_of

EVERY_CONSTRUCT = """\
graph(%x: f64[n, 3], %y: i32[n - 1, min(n, m)]F, %z: c128[2*n]S, %k: int, %best: None|float, %log: object):
  %t, %last = for %i in range(%k) iter(%s=0, %0=undefined):  # a note, with (brackets
    %1 = load %x, %i, 0
    except %error:
      return 'a, b  # c', %error
    %2 = apply %1, f32(0.5), function=operator.gt
    %stop = apply %2, function=bool
    yield %1, %i until %stop
  while:
    call %log, function=print, effects=RAISES|PYTHON, returns=None
    yield until True
  %u = kernel(%3=%x):
    %4 = map %3, function=np.exp
    yield %4
  %5 = has_class %best, classes=(NoneType,)
  %v.0 = if %5:
    %6 = call %u, 0, function=np.sort, keywords=('axis',), returns: f64[n, 3], fresh=True
    yield %6
  else:
    return None
  return %t, %v.0"""


def test_every_construct_survives():
    graph = parse(EVERY_CONSTRUCT)
    verify(graph, "parsing")
    assert format_graph(graph) == EVERY_CONSTRUCT


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, -3, 2**70, -0.0, 1e-300, -math.inf, math.nan, 1j, complex(1, -math.inf), ..., UNBOUND),
        *("it's, (so)", b"\0|", (), (1,), ((None, "i"), math.nan), slice(1, None), range(3)),
        *(np.float32(0.1), np.uint8(255), np.True_, np.complex64(1 + 2j), np.float64("nan"), np.dtype(np.int16)),
        *(np.add, np.where, np.float32, operator.iadd, math.sqrt, abs, NoneType, IndexError),
        *(Effect.NONE, Effect.READS | Effect.WARNS),
    ],
    ids=literal,
)
def test_literals_survive(value):
    read = LiteralReader(NAMES).value(literal(value))
    assert (type(read), repr(read)) == (type(value), repr(value))


def test_an_object_with_no_spelling_is_looked_up():
    table = {}
    assert parse("graph():\n  return <dict>", **{"<dict>": table}).terminator.operands[0].value is table


def search(x, limit):
    total = 0
    for i in range(len(x)):
        if x[i, 0] > limit:
            break
        total += x[i, 1]
    return total


def shrink(x, limit):
    while x.sum() > limit:
        x = x[1:] * 0.5
    return np.sort(x, axis=0) + 1


def masked(x, limit):
    x[x > limit] += 1.0
    return x[x < 0].sum(), np.zeros((len(x), 3), np.float32).T, x.T @ x[:, 0], x.argmax(1)


@pytest.mark.parametrize("function", [search, shrink, masked])
def test_traced_graphs_survive(function, backend):
    traced = sot.trace(function, backend=backend, fullgraph=True)
    traced(np.ones((50, 40)), 2.0)
    (segment,) = compiler_of(traced).segments
    for text in map(format_graph, (segment.traced, segment.graph)):
        graph = parse(text)
        verify(graph, "parsing")
        assert format_graph(graph) == text


def test_slots_widen_to_hold_what_is_yielded():
    graph = parse("""
        graph(%x: f32[n], %k: int):
          %a, %b, %c, %d = for %i in range(%k) iter(%s=0, %late=None, %rest=%x, %same=%x):
            %0 = load %x, %i
            %1 = subscript %rest, 1, None, pattern=(1,)
            %2 = map %same, function=abs
            yield %0, %s, %1, %2
          return""")
    printer, values = Printer(), values_of(graph)
    assert [printer.type(values[name].type) for name in "abcd"] == ["int|f32", "None|int|f32", "f32[n0]", "f32[n]"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%0 = frobnicate %x", "unknown op, in `%0 = frobnicate %x`"),
        ("return %y", "%y is not defined"),
        ("%0 = map %x, function=np.nothing", "unknown name np.nothing"),
        ("%0 = map %x, colour=1", "colour"),
        ("return print(1)", "not a literal"),
        ("%0 = transpose %x, axes=(1, 0)", "not a permutation"),
        ("%0, %1 = load %x, 0", "2 names for 1 results"),
        ("if True:\n  yield", "the `else` is missing"),
        ("while:", "nothing is indented"),
        ("for %i in %x:\n  yield", "malformed loop"),
        ("while iter(%a=0):\n  yield until True", "0 yields for 1 iter args"),
    ],
)
def test_bad_text_is_refused_with_its_line(body, message):
    with pytest.raises(ParseError, match=message):
        parse("graph(%x: f64[n]):\n" + textwrap.indent(body, "  "))


@pytest.mark.parametrize("text", ["", "return", "graph(%x: f65[n]):\n  return", "graph(%x: f64[n / 2]):\n  return"])
def test_a_bad_header_is_refused(text):
    with pytest.raises(ParseError):
        parse(text)
