"""Reads and changes mutable objects, and builds the real object when a virtual one escapes.

A change is always noted in the state. If the object is real it also becomes a node, so that the graph itself is the
log of side effects, in program order.
"""

from sot.frontend.heap.escape import changing, edit_fields, emit, fields, force, is_real, make_natively, park
from sot.frontend.heap.lists import (
    adopt_list,
    append,
    change_open_list,
    item_type,
    items,
    length_now,
    list_contents,
    new_list,
    open_contents,
    open_list,
    scan_items,
    set_items,
    type_of_item,
)
from sot.frontend.heap.open_dicts import LISTS, admit, is_open, open_dict
from sot.frontend.heap.tables import (
    class_table,
    delete,
    entries,
    lookup,
    namespace,
    new_cell,
    new_dict,
    new_object,
    new_partial,
    new_set,
    original,
    store,
)

__all__ = [
    "LISTS",
    "admit",
    "adopt_list",
    "append",
    "change_open_list",
    "changing",
    "class_table",
    "delete",
    "edit_fields",
    "emit",
    "entries",
    "fields",
    "force",
    "is_open",
    "is_real",
    "item_type",
    "items",
    "length_now",
    "list_contents",
    "lookup",
    "make_natively",
    "namespace",
    "new_cell",
    "new_dict",
    "new_list",
    "new_object",
    "new_partial",
    "new_set",
    "open_contents",
    "open_dict",
    "open_list",
    "original",
    "park",
    "scan_items",
    "set_items",
    "store",
    "type_of_item",
]
