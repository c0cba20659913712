import pytest

from sot.graph.alias import Aliases
from tests.graph.support import parse, values_of

GRAPH = parse("""
    graph(%x: f64[n], %y: f64[n], %k: int, %flag: bool):
      %tail = subscript %x, 1, None, pattern=(1,)
      %new = map %x, function=abs
      %other = map %y, function=abs
      %sorted = call %x, function=np.sort, returns: f64[n], fresh=True
      %viewed = call %new, function=np.squeeze, returns: f64[n]
      %ones = call 4, function=np.ones, returns: f64[4]
      %either = if %flag:
        yield %new
      else:
        yield %other
      %front, %back = for %i in range(%k) iter(%a=%new, %b=%other):
        assign %a, %b
        yield %b, %a
      %one, %two = for %j in range(%k) iter(%c=%new, %d=%other):
        yield %c, %c
      %final = for %step in range(%k) iter(%old=%new):
        %next = map %old, function=abs
        yield %next
      return""")
VALUES = values_of(GRAPH)


def values(names):
    return [VALUES[name] for name in names.split()]


@pytest.mark.parametrize(
    ("name", "origins"),
    [
        ("tail", "x"),
        ("new", "new"),
        ("sorted", "sorted"),
        ("viewed", "new"),
        ("ones", "ones"),
        ("either", "new other"),
        ("front", "new other"),
        ("final", "new next"),
        ("k", ""),
    ],
)
def test_origins(name, origins):
    assert Aliases(GRAPH).origins(VALUES[name]) == set(values(origins))


@pytest.mark.parametrize("pair", ["x tail", "x y", "new viewed", "either new", "c d", "one two", "a back", "final new"])
def test_may_alias(pair):
    a, b = values(pair)
    assert Aliases(GRAPH).may_alias(a, b) and Aliases(GRAPH).may_alias(b, a)


@pytest.mark.parametrize("pair", ["x new", "new other", "x sorted", "either x", "a b", "front back", "old next"])
def test_cannot_alias(pair):
    a, b = values(pair)
    assert not Aliases(GRAPH).may_alias(a, b) and not Aliases(GRAPH).may_alias(b, a)


def test_inputs_are_distinct_only_on_request():
    aliases = Aliases(GRAPH, distinct_inputs=True)
    assert not aliases.may_alias(*values("x y")) and not aliases.overlaps(values("tail"), values("y"))
    assert aliases.may_alias(*values("x tail")) and Aliases(GRAPH).overlaps(values("tail"), values("y"))


def test_a_write_to_one_rotating_buffer_reaches_the_other_in_time():
    aliases = Aliases(GRAPH)
    written = aliases.written_in(GRAPH.nodes)
    assert written == values("a")
    assert aliases.overlaps(values("b"), written) and not aliases.overlaps(values("x"), written)
