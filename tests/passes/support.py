"""A pass test is printed IR, before and after."""

import copy
import itertools
import warnings

import numpy as np

from sot.graph import sizes
from sot.graph.printer import format_graph
from sot.graph.types import Array
from sot.graph.verifier import verify
from sot.runtime.program import compile_program
from tests.cases.comparison import Close, assert_same
from tests.cases.harness import attempt
from tests.graph.support import parse

# For each run, the first symbolic extent, and the value of every int. The other extents count up from the first.
RUNS = ((5, 3), (2, 0))


def check_pass(transform, before, after, *, rounds=False):
    """Check the text that a pass gives, that both graphs are well formed, and that they behave alike.

    With `rounds`, floats may differ as those of a reordered sum do.
    """
    original, graph = parse(before), parse(before)
    verify(graph, "parsing")
    params = list(graph.params)
    transform(graph)
    verify(graph, "the pass")
    assert format_graph(graph) == format_graph(parse(after)), f"the pass gave:\n{format_graph(graph)}"
    for extent, integer in RUNS:
        arguments = _arguments(original, extent, integer)
        want = _behaviour(original, arguments, range(len(params)))
        got = _behaviour(graph, arguments, [params.index(param) for param in graph.params])
        assert_same(*((Close(got), Close(want)) if rounds else (got, want)))


def check_unchanged(transform, text):
    check_pass(transform, text, text)


def _arguments(graph, first_extent, integer):
    rng, extents, numbers = np.random.default_rng(0), {}, itertools.count(first_extent)

    def extent_of(symbol):
        if symbol not in extents:
            extents[symbol] = next(numbers)
        return extents[symbol]

    def example(type_):
        if not isinstance(type_, Array):
            return integer if type_.only is int else type_.classes[0](integer / 2)
        shape = [sizes.evaluate(dim, extent_of) for dim in type_.shape]
        data = rng.normal(size=shape) if type_.dtype.kind in "fc" else rng.integers(0, 2, shape)
        return np.asarray(data, type_.dtype, order="C" if type_.is_c_contiguous else "F")

    return [example(param.type) for param in graph.params]


def _behaviour(graph, arguments, taken):
    """What a graph returns or raises, what it leaves in its arguments, and whether it warns."""
    arguments = copy.deepcopy(arguments)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = attempt(_with_numpy(graph), *(arguments[at] for at in taken))
    return {"result": result, "arguments": arguments, "warnings": {warning.category for warning in caught}}


def _with_numpy(graph):
    return compile_program(graph, lambda kernel: compile_program(kernel.regions[0], nested=True))
