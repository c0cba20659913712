"""The passes, in the order in which they run. The verifier follows each."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from sot.graph.ir import Block, Node
from sot.graph.verifier import verify
from sot.ops.families import Support
from sot.passes.attempts import FindAttempt, attach_attempts
from sot.passes.common_subexpressions import share_common_subexpressions
from sot.passes.dead_code import remove_dead_code
from sot.passes.destinations import forward_destinations
from sot.passes.expand_loops import expand_loops
from sot.passes.fields import hoist_fields
from sot.passes.grids import nest_grids
from sot.passes.in_place import update_in_place
from sot.passes.invariants import hoist_invariants
from sot.passes.jamming.legality import Arguments
from sot.passes.kernels import outline_kernels
from sot.passes.lists import keep_lists_as_arrays
from sot.passes.mask_lists import list_masks
from sot.passes.masks import fuse_masks
from sot.passes.recurrences import carry_stored_elements
from sot.passes.reshapes import fuse_reshapes
from sot.passes.reuse import reuse_buffers
from sot.passes.simplify import simplify


@dataclasses.dataclass(frozen=True)
class Settings:
    support: Callable[[Node], Support] | None = None  # None for the NumPy backend.
    expand: tuple[int, ...] | None = None
    arguments: Arguments | None = None  # None if nothing can be found out about them.
    attempts: tuple[FindAttempt, ...] = ()  # Empty for the NumPy backend.

    @property
    def factors(self) -> tuple[int, ...] | None:
        """Expansion gains nothing in generated Python, so there it happens only on request."""
        return self.expand if self.support else self.expand or ()


PASSES: dict[str, Callable[[Block, Settings], None]] = {
    "keep_lists_as_arrays": lambda graph, settings: keep_lists_as_arrays(graph) if settings.support else None,
    "simplify": lambda graph, settings: simplify(graph),
    "hoist_fields": lambda graph, settings: hoist_fields(graph) if settings.support else None,
    "share_common_subexpressions": lambda graph, settings: share_common_subexpressions(graph),
    "fuse_masks": lambda graph, settings: fuse_masks(graph) if settings.support else None,
    "fuse_reshapes": lambda graph, settings: fuse_reshapes(graph) if settings.support else None,
    "list_masks": lambda graph, settings: list_masks(graph) if settings.support else None,
    "forward_destinations": lambda graph, settings: forward_destinations(graph),
    "remove_dead_code": lambda graph, settings: remove_dead_code(graph),
    "nest_grids": lambda graph, settings: nest_grids(graph),
    "hoist_invariants": lambda graph, settings: hoist_invariants(graph),
    "update_in_place": lambda graph, settings: update_in_place(graph, settings.support) if settings.support else None,
    "expand_loops": lambda graph, settings: expand_loops(graph, settings.factors, settings.arguments),
    "carry_stored_elements": lambda graph, settings: carry_stored_elements(graph) if settings.support else None,
    "outline_kernels": lambda graph, settings: outline_kernels(graph, settings.support) if settings.support else None,
    "reuse_buffers": lambda graph, settings: reuse_buffers(graph),
    "attach_attempts": lambda graph, settings: attach_attempts(graph, settings.attempts),
}


def run(graph: Block, settings: Settings, until: str | None = None) -> None:
    """Transform a graph in place, through the pass named `until` or else to the end."""
    verify(graph, "tracing")
    for name, transform in PASSES.items():
        transform(graph, settings)
        verify(graph, name)
        if name == until:
            break
