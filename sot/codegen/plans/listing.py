"""A plan as text, for the debug log."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from sot.codegen.plans.expressions import Kind
from sot.codegen.plans.fusion import Item, Loop, Plan
from sot.graph import sizes
from sot.graph.printer import Printer


def describe(plan: Plan, item: Item, lanes: Mapping[Loop, int]) -> str:
    """An array in parentheses lives only inside the loops."""
    printer = Printer()

    def lines(item: Item, indent: str) -> Iterator[str]:
        if isinstance(item, Loop):
            vector = f", {lanes[item]} lanes" if item in lanes else ""
            yield f"{indent}loop of about {sizes.estimate_of(item.axis.extent)}{vector}:"
            for inner in item.items:
                yield from lines(inner, indent + "  ")
            return
        write, reads = item.writes[0], dict.fromkeys(x.subject for x in item.expressions if x.kind is Kind.READ)
        names = [f"({printer.value(x)})" if x in plan.shrunk else printer.value(x) for x in (write.buffer, *reads)]
        action = f"{write.combiner.__name__}=" if write.combiner else "="
        size = f"{len(item.writes)} writes, cost {sum(x.cost for x in item.expressions)}"
        line = item.position and item.position.line
        yield f"{indent}{names[0]} {action} f({', '.join(names[1:])})  # line {line}, {size}"

    return "\n".join(lines(item, ""))
