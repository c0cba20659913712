"""A graph as SVG: ops from top to bottom, in frames for kernels, loops and branches, with arcs for data."""

from __future__ import annotations

import math

from sot.graph import control
from sot.graph.control import If, Kernel, Loop, Return
from sot.graph.ir import Block, Effect, Node, Value
from sot.graph.printer import Printer
from sot.graph.types import Array
from sot.reports.findings import does_array_work, label
from sot.reports.markup import Markup, tag

_WIDTH, _ROW, _GUTTER, _INDENT, _PADDING = 760, 22, 110, 16, 5
_MOST_ROWS = 300


def _frame_title(node: Node) -> str:
    return {Kernel: "native kernel", If: "branch"}.get(type(node.op), f"{node.op.name} loop")


def _is_shown(node: Node) -> bool:
    return does_array_work(node) or isinstance(node.op, Return) or bool(node.effects & (Effect.WRITES | Effect.WARNS))


class _Drawing:
    def __init__(self) -> None:
        self.printer, self.y, self.rows = Printer(), _PADDING, 0
        self.frames: list[Markup] = []
        self.marks: list[Markup] = []
        self.origins: dict[Value, frozenset[int]] = {}  # The heights of the rows that a value comes from.

    def sources(self, values: list[Value]) -> frozenset[int]:
        return frozenset().union(*(self.origins.get(value, ()) for value in values))

    def caption(self, text: str, aside: str, depth: int, style: str = "") -> int:
        middle = self.y + _ROW // 2
        self.marks.append(tag("text", text, x=_GUTTER + (depth + 1) * _INDENT, y=middle + 4, class_=style))
        self.marks.append(tag("text", aside, x=_WIDTH - 40, y=middle + 4, class_="aside"))
        self.y, self.rows = self.y + _ROW, self.rows + 1
        return middle

    def op(self, text: str, aside: str, depth: int, operands: list[Value], results: list[Value]) -> None:
        middle = self.caption(text, aside, depth)
        for source in sorted(self.sources(operands)):
            bend = round(_GUTTER - min(_GUTTER, 5 * math.sqrt(middle - source)))
            self.marks.append(tag("path", d=f"M{_GUTTER} {source}C{bend} {source} {bend} {middle} {_GUTTER} {middle}"))
        self.marks.append(tag("circle", cx=_GUTTER, cy=middle, r=3))
        self.origins.update(dict.fromkeys(results, frozenset([middle])))

    def block(self, block: Block, depth: int) -> None:
        for node in block.nodes:
            line = f"line {node.position.line}" if node.position else ""
            if self.rows >= _MOST_ROWS:
                return
            if node.regions:
                self.frame(node, line, depth)
            elif _is_shown(node):
                types = ", ".join(self.printer.type(value.type) for value in node.results)
                self.op(
                    f"{label(node)} \N{RIGHTWARDS ARROW} {types}" if types else label(node),
                    line,
                    depth,
                    node.operands,
                    node.results,
                )
            else:
                self.origins.update(dict.fromkeys(node.results, self.sources(node.operands)))

    def frame(self, node: Node, line: str, depth: int) -> None:
        top, behind = self.y, len(self.frames)
        self.caption(_frame_title(node), line, depth + 1, "title")
        is_loop = isinstance(node.op, Loop)
        params = control.iter_args(node) if is_loop else node.regions[0].params
        for param, operand in zip(params, control.init_args(node) if is_loop else node.operands, strict=False):
            self.origins[param] = self.sources([operand])
        for at, region in enumerate(node.regions):
            if at and len(region.nodes) > 1:
                self.caption("otherwise", "", depth + 1, "title")
            self.block(region, depth + 1)
        for at, result in enumerate(node.results):
            self.origins[result] = self.sources([r.terminator.operands[at] for r in control.yielding_regions(node)])
        left, height = _GUTTER + (depth + 1) * _INDENT, self.y - top + _PADDING
        box = {"x": left, "y": top, "width": max(_WIDTH - left - 4 * (depth + 1), 0), "height": height, "rx": 6}
        self.frames.insert(behind, tag("rect", class_="kernel" if isinstance(node.op, Kernel) else "", **box))
        self.y += 2 * _PADDING


def picture(graph: Block) -> Markup:
    drawing = _Drawing()
    for param in graph.params:
        if isinstance(param.type, Array):
            drawing.op(f"input {drawing.printer.type(param.type)}", "", 0, [], [param])
    drawing.block(graph, 0)
    if drawing.rows >= _MOST_ROWS:
        drawing.caption("The rest is in the IR below.", "", 0, "title")
    size = {"width": _WIDTH, "viewBox": f"0 0 {_WIDTH} {drawing.y + _PADDING}"}
    return tag("svg", *drawing.frames, *drawing.marks, role="img", aria_label="The compiled graph", **size)
