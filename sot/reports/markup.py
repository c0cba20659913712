"""HTML built from elements, so that every plain string in it is escaped."""

from __future__ import annotations

import html


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An underscore in an attribute's name is a hyphen, and one at its end is dropped, as in `class_`."""
    pairs = (f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items())
    inside = (child if isinstance(child, Markup) else html.escape(child) for child in children)
    return Markup(f"<{name}{''.join(pairs)}>{''.join(inside)}</{name}>")
