"""Checks, as a graph runs, all that its nodes claim: types, layouts, aliasing and writes."""

import numpy as np

from sot.graph import sizes
from sot.graph.ir import Effect, Node
from sot.graph.sizes import Derived
from sot.graph.types import Array, Scalar, defined_symbols
from sot.ops.calls import Call


class Audit:
    def __init__(self, knows_sizes):
        self.faults = []
        self._knows_sizes = knows_sizes
        self._symbols = {}
        self._before = {}

    def instrument(self, graph, *settings):
        """Takes the place of the passes."""
        nodes = [_hook(self._enter, graph.params, graph.params)]
        for node in graph.nodes[:-1]:
            nodes += [_hook(self._remember, node, node.operands), node]
            nodes.append(_hook(self._inspect, node, [*node.operands, *node.results]))
        graph.nodes[:-1] = nodes

    def _enter(self, params, *values):
        self._symbols = {}
        for param, value in zip(params, values, strict=True):
            self._bind(param.type, value)

    def _bind(self, type_, value):
        for symbol, axis in defined_symbols(type_):
            self._symbols.setdefault(symbol, value if axis is None else value.shape[axis])

    def _value(self, dim):
        def of(symbol):
            if isinstance(symbol, Derived):
                return sizes.FUNCTIONS[symbol.function](*map(self._value, symbol.operands))
            return self._symbols[symbol]

        return sizes.evaluate(dim, of)

    def _remember(self, node, *operands):
        self._before = [x.tobytes() if isinstance(x, np.ndarray) else None for x in operands]

    def _inspect(self, node, *values):
        operands, results = values[: len(node.operands)], values[len(node.operands) :]
        written = [x for value, x in zip(node.operands, operands, strict=True) if value in node.op.written(node)]
        for x, before in zip(operands, self._before, strict=True):
            if before is not None and before != x.tobytes() and not any(np.may_share_memory(x, w) for w in written):
                self.faults.append(f"{node.op} writes an operand")
        for result, value in zip(node.results, results, strict=True):
            arrays = [x for x in operands if isinstance(x, np.ndarray) and isinstance(value, np.ndarray)]
            # The layout of a call's result is predicted from an example, which holds for ordinary operands.
            is_ordinary = self._knows_sizes and all(min(x.shape, default=2) > 1 and x.flags.forc for x in arrays)
            if problem := self._type_problem(result.type, value, is_ordinary or not isinstance(node.op, Call)):
                self.faults.append(f"{node.op} gives {problem}, for {result.type}")
            if not node.op.aliased(node) and any(x is value or np.may_share_memory(x, value) for x in arrays):
                self.faults.append(f"{node.op} shares memory with an operand")

    def _type_problem(self, type_, value, with_strides):
        if isinstance(type_, Scalar):
            if type(value) not in type_.classes:
                return type(value)
            self._bind(type_, value)
            return type_.size is not None and self._value(type_.size) != value and f"the int {value}"
        if not isinstance(type_, Array):
            return None
        if type(value) is not np.ndarray or (value.dtype, value.ndim) != (type_.dtype, type_.ndim):
            return repr(value)
        self._bind(type_, value)
        if tuple(map(self._value, type_.shape)) != value.shape:
            return f"the shape {value.shape}"
        steps = zip(value.shape, value.strides, type_.strides, strict=True)
        wrong = any(n > 1 and s is not None and self._value(s) * value.itemsize != real for n, real, s in steps)
        return with_strides and value.size and wrong and f"the strides {value.strides} of {value.shape}"


def _hook(method, subject, operands):
    return Node(Call(lambda *values: method(subject, *values), (), Effect.PYTHON, None), operands)
