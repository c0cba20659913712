"""Replaces each group of elementwise layers in a Dask graph, and a reduction that ends it, by one layer.

A layer that is not recognised stays as Dask made it.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.blockwise import Blockwise, blockwise, blockwise_token
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef

from sot.chunked.calls import Compile
from sot.chunked.kernel import ELEMENTWISE_EQUIVALENTS, REDUCTION_EQUIVALENTS, ChunkKernel
from sot.graph.naming import Namespace
from sot.ops.spelling import spell

_OPERATORS = "abs add and_ eq floordiv ge gt invert le lshift lt mod mul ne neg or_ pos pow rshift sub truediv xor"
_ELEMENTWISE = (
    *(getattr(operator, name) for name in _OPERATORS.split()),
    *(x for x in vars(np).values() if isinstance(x, np.ufunc) and x.nout == 1 and x.signature is None),
    *(np.where, np.clip, np.real, np.imag, *ELEMENTWISE_EQUIVALENTS),
)
_REDUCTIONS = (np.sum, np.prod, np.any, np.all, np.nansum, np.nanprod, *REDUCTION_EQUIVALENTS)
_LONGEST_GROUP = 200  # Bounds the time to compile, where a loop has added layer after layer.


class Chunk(NamedTuple):
    """An operand that is another layer's output."""

    layer: str
    ndim: int


class Step(NamedTuple):
    function: Callable[..., Any]
    operands: tuple[Any, ...]  # Chunks and scalars.
    keywords: dict[str, Any]

    @property
    def inputs(self) -> list[str]:
        return [operand.layer for operand in self.operands if isinstance(operand, Chunk)]


def names_in(array: Any) -> Collection[str]:
    return getattr(array.dask, "layers", ())


def _is_setting(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_setting, value))
    return value is None or np.isscalar(value) or isinstance(value, np.dtype)


def _step_of(layer: Any) -> Step | None:
    """What a layer does, if it calls a known function on chunks that line up as they would when broadcast."""
    if not isinstance(layer, Blockwise) or layer.new_axes or layer.io_deps or layer.annotations:
        return None
    function, keywords = layer.task.func, dict(layer.task.kwargs)
    if isinstance(function, functools.partial) and not function.args:
        function, keywords = function.func, layer.task.func.keywords | keywords
    in_order = tuple(TaskRef(blockwise_token(at)) for at in range(len(layer.indices)))
    if not any(function is known for known in (*_ELEMENTWISE, *_REDUCTIONS)) or layer.task.args != in_order:
        return None
    operands, axes = [], layer.output_indices
    for operand, index in layer.indices:
        if not (_is_setting(operand) if index is None else index == axes[len(axes) - len(index) :]):
            return None
        operands.append(operand if index is None else Chunk(operand, len(index)))
    return Step(function, tuple(operands), keywords) if all(map(_is_setting, keywords.values())) else None


def _group(root: str, steps: Mapping[str, Step], kept: Collection[str]) -> list[str]:
    """The layers that are computed inside `root`, each after its inputs."""
    entered, ordered = {root}, []

    def visit(name: str) -> None:
        for source in steps[name].inputs:
            if source in steps and source not in kept and source not in entered and len(entered) < _LONGEST_GROUP:
                entered.add(source)
                visit(source)
        ordered.append(name)

    visit(root)
    return ordered


def _kernel(group: Sequence[str], steps: Mapping[str, Step], jit: Compile) -> tuple[ChunkKernel, list[Any]]:
    """The group as one function, and the chunks and floats that it takes."""
    names, lines = Namespace(), []
    variables: dict[str, str] = {}
    parameters: list[Any] = []

    def parameter(operand: Any) -> str:
        parameters.append(operand)
        return f"x{len(parameters) - 1}"

    def text(step: Step, operand: Any) -> str:
        if isinstance(operand, Chunk):
            if operand.layer not in variables:
                variables[operand.layer] = parameter(operand)
            return variables[operand.layer]
        # A new coefficient must not recompile, but a known exponent makes far faster code.
        is_coefficient = isinstance(operand, float) and step.function not in (operator.pow, np.power)
        return parameter(operand) if is_coefficient else names.of(operand)

    for at, name in enumerate(group):
        step = steps[name]
        operands = [*(text(step, x) for x in step.operands), *map(names.of, step.keywords.values())]
        variables[name] = f"t{at}"
        lines.append(f"    t{at} = {spell(names, step.function, operands, tuple(step.keywords))}")
    header = f"def fused({', '.join(f'x{at}' for at in range(len(parameters)))}):"
    return ChunkKernel("\n".join([header, *lines, f"    return t{len(group) - 1}"]), names.objects, jit), parameters


def _fused_layer(group: Sequence[str], layers: Mapping[str, Any], kernel: ChunkKernel, operands: list[Any]) -> Any:
    axes = layers[group[-1]].output_indices
    counts = {source: blocks for name in group for source, blocks in layers[name].numblocks.items()}

    def indexed() -> Iterator[Any]:
        for x in operands:
            yield from (x.layer, axes[len(axes) - x.ndim :]) if isinstance(x, Chunk) else (x, None)

    numblocks = {x.layer: counts[x.layer] for x in operands if isinstance(x, Chunk)}
    return blockwise(kernel, group[-1], axes, *indexed(), numblocks=numblocks)


def fuse(arrays: Sequence[Any], given: Collection[str], jit: Compile) -> None:
    """Give each array a graph that computes the same chunks, with the layers that are not `given` fused."""
    arrays = [array for array in arrays if isinstance(array.dask, HighLevelGraph)]
    graph = HighLevelGraph.merge(*(array.dask for array in arrays))
    layers, dependencies = dict(graph.layers), dict(graph.dependencies)
    steps = {name: step for name in layers if name not in given and (step := _step_of(layers[name]))}
    kept = {name for name, step in steps.items() if step.function in _REDUCTIONS}
    kept.update(array.name for array in arrays)
    kept.update(source for name in layers if name not in steps for source in dependencies[name])
    pending, done = [name for name in steps if name in kept], set()
    while pending:
        if (root := pending.pop()) not in done and root in steps:
            done.add(root)
            group = _group(root, steps, kept)
            kernel, operands = _kernel(group, steps, jit)
            layers[root] = _fused_layer(group, graph.layers, kernel, operands)
            dependencies[root] = {x.layer for x in operands if isinstance(x, Chunk)}
            pending.extend(dependencies[root])
    fused = HighLevelGraph(layers, dependencies)
    for array in arrays:
        array.dask = fused.cull_layers([array.name])
