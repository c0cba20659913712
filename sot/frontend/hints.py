"""What to do about an opaque call, which depends on whose it is."""

from __future__ import annotations

import re

# By a pattern in the name of what is called. The first that matches applies.
_HINTS = {
    r"^(print|logging\.|warnings\.|sys\.std|TextIOWrapper\.)": (
        "this costs little unless it runs very often; or else append the values to a list, and show them afterwards"
    ),
    r"\btqdm\b": "show progress outside the traced function, or only for an outer loop",
    r"^(random\.|Random\.)": "draw the numbers with a np.random.Generator",
    r"\bvectorize\b|\bfrompyfunc\b": "write it with array operations such as np.where, or as a plain loop",
    r"^scipy\.ndimage\.": "write a small filter with slices or np.roll, so that it fuses with the code around it",
    r"^pandas\.|\b(DataFrame|Series)\b": "take the columns out with .to_numpy() first, and pass the arrays",
    r"^the next step of": "loop over a range, a list or an array, which can be made before the traced function",
}
OTHERWISE = (
    "if its result is needed only once, move the call out of the loop or out of the traced function; "
    "otherwise write the same in NumPy, or keep it, as the code on both sides is still compiled"
)


def for_call(subject: str) -> str:
    return next((hint for pattern, hint in _HINTS.items() if re.search(pattern, subject)), OTHERWISE)
