"""How calls are written in generated Python, and which ufunc stands behind each operator."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

CLIP: np.ufunc = np._core.umath.clip  # type: ignore[attr-defined]


class Operator(NamedTuple):
    template: str
    ufunc: np.ufunc


OPERATORS: dict[Any, Operator] = {
    operator.add: Operator("{} + {}", np.add),
    operator.sub: Operator("{} - {}", np.subtract),
    operator.mul: Operator("{} * {}", np.multiply),
    operator.truediv: Operator("{} / {}", np.divide),
    operator.floordiv: Operator("{} // {}", np.floor_divide),
    operator.mod: Operator("{} % {}", np.remainder),
    operator.pow: Operator("{} ** {}", np.power),
    operator.lshift: Operator("{} << {}", np.left_shift),
    operator.rshift: Operator("{} >> {}", np.right_shift),
    operator.and_: Operator("{} & {}", np.bitwise_and),
    operator.or_: Operator("{} | {}", np.bitwise_or),
    operator.xor: Operator("{} ^ {}", np.bitwise_xor),
    operator.lt: Operator("{} < {}", np.less),
    operator.le: Operator("{} <= {}", np.less_equal),
    operator.gt: Operator("{} > {}", np.greater),
    operator.ge: Operator("{} >= {}", np.greater_equal),
    operator.eq: Operator("{} == {}", np.equal),
    operator.ne: Operator("{} != {}", np.not_equal),
    operator.neg: Operator("-{}", np.negative),
    operator.pos: Operator("+{}", np.positive),
    operator.invert: Operator("~{}", np.invert),
    abs: Operator("", np.absolute),
}
COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
PLAIN_OF_IN_PLACE: dict[Any, Any] = {
    getattr(operator, "i" + function.__name__.rstrip("_")): function
    for function in (*OPERATORS, operator.matmul)
    if function not in (*COMPARISONS, operator.neg, operator.pos, operator.invert, abs)
}
_TEMPLATES: dict[Any, str] = {
    **{function: known.template for function, known in OPERATORS.items()},
    operator.matmul: "{} @ {}",
    operator.not_: "not {}",
    operator.getitem: "{}[{}]",
}


def ufunc_of(function: Any) -> Any:
    function = PLAIN_OF_IN_PLACE.get(function, function)
    return OPERATORS[function].ufunc if function in OPERATORS else function


def spell(names: Any, function: Callable[..., Any], arguments: Sequence[str], keywords: Sequence[str] = ()) -> str:
    """A call as Python source; the last arguments belong to `keywords`."""
    template = _TEMPLATES.get(function) if type(function) is type(abs) else None
    if template and not keywords and template.count("{}") == len(arguments):
        return template.format(*arguments)
    split = len(arguments) - len(keywords)
    named = [f"{keyword}={argument}" for keyword, argument in zip(keywords, arguments[split:], strict=True)]
    return f"{names.of(function)}({', '.join([*arguments[:split], *named])})"


def spell_tuple(items: Sequence[str]) -> str:
    return f"({''.join(item + ', ' for item in items)})"
