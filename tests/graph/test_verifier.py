"""The verifier accepts a sound graph, and names each way in which a pass can damage it."""

import pytest

from sot.graph.control import Return
from sot.graph.ir import Constant, Node
from sot.graph.types import Scalar
from sot.graph.verifier import VerifyError, verify
from tests.graph.support import parse, values_of

SOUND = """
    graph(%x: f64[n], %k: int, %flag: bool):
      %sum = for %i in range(%k) iter(%s=0.0):
        %next = apply %s, 1.0, function=operator.add
        yield %next
      %choice = if %flag:
        %minus = apply %sum, function=operator.neg
        yield %minus
      else:
        yield %sum
      %y = kernel(%inner=%x):
        %size = map %inner, function=abs
        yield %size
      return %choice, %y"""


class Parts:
    def __init__(self):
        self.graph = parse(SOUND)
        vars(self).update(values_of(self.graph))
        self.loop, self.branch, self.kernel, self.end = self.graph.nodes
        self.body = self.loop.regions[0]


def put(values, at, value):
    values[at] = value


DAMAGE = {
    "exactly one yield or return, in `%next = apply": lambda p: p.body.nodes.pop(),
    "exactly one yield or return, in `return": lambda p: p.graph.nodes.insert(0, Node(Return())),
    "a region is empty": lambda p: p.branch.regions[1].nodes.clear(),
    "operand 0 is not defined before its use, in `%next": lambda p: put(p.next.node.operands, 0, p.sum),
    "operand 0 is not defined before its use, in `return": lambda p: put(p.end.operands, 0, p.minus),
    "operand 0 is not defined before its use, in `%size": lambda p: put(p.size.node.operands, 0, p.x),
    "a result belongs to another node": lambda p: setattr(p.next, "node", p.loop),
    "the trip count is not an int": lambda p: put(p.loop.operands, 0, p.flag),
    "the body must yield whether to stop": lambda p: p.body.terminator.operands.pop(),
    "must yield whether to stop": lambda p: p.body.terminator.operands.clear(),
    "0 init args for 1 iter args": lambda p: p.loop.operands.pop(),
    "2 yields for 1 iter args": lambda p: p.body.terminator.operands.insert(0, p.s),
    "1 iter args for 0 results": lambda p: p.loop.results.clear(),
    "init args and iter args differ in type at position 0": lambda p: put(p.loop.operands, 1, Constant(0)),
    "yields and iter args differ in type at position 0": lambda p: put(p.body.terminator.operands, 0, p.i),
    "iter args and results differ in type": lambda p: setattr(p.sum, "type", Scalar.of(int, float)),
    "the condition is not a bool": lambda p: put(p.branch.operands, 0, p.k),
    "0 yields for 1 results": lambda p: p.branch.regions[0].terminator.operands.clear(),
    "yields and results differ in type": lambda p: put(p.branch.regions[1].terminator.operands, 0, p.x),
    "0 operands for 1 parameters": lambda p: p.kernel.operands.clear(),
    "operands and parameters differ in type": lambda p: put(p.kernel.operands, 0, p.k),
}


def test_a_sound_graph_passes():
    verify(Parts().graph, "nothing")


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named_with_the_pass_and_the_node(message):
    parts = Parts()
    DAMAGE[message](parts)
    with pytest.raises(VerifyError, match=f"^after meddling: .*{message}"):
        verify(parts.graph, "meddling")


def test_copies_of_a_carried_value_may_not_cross():
    graph = parse("""
        graph(%k: int):
          %r.0, %r.1 = for %i in range(%k) iter(%s.0=0.0, %s.1=0.0):
            yield %s.1, %s.0
          return""")
    with pytest.raises(VerifyError, match="different copies at position 0"):
        verify(graph, "expanding")
