"""Makes a failing case smaller while it still fails in the same way."""

import ast
import dataclasses
import itertools
import time


def shrink(case, fails, seconds):
    deadline, before = time.monotonic() + seconds, None
    while case != before:
        before = case
        for candidates in (_simpler_calls, _fewer_statements, _smaller_expressions):
            tried, left = 0, candidates(case)
            while time.monotonic() < deadline and (smaller := next(left, None)):
                if fails(smaller):  # Go on from the same place.
                    case, left = smaller, itertools.islice(candidates(smaller), tried, None)
                else:
                    tried += 1
    return case


def _simpler_calls(case):
    if len(case.calls) > 1:
        yield from (dataclasses.replace(case, calls=[call]) for call in case.calls)
    for change in ({"layouts": {}}, {"aliases": {}}, {"is_wild": False}):
        calls = [dataclasses.replace(call, **change) for call in case.calls]
        if calls != case.calls:
            yield dataclasses.replace(case, calls=calls)


def _fewer_statements(case):
    tree = ast.parse(case.source)
    for node in list(ast.walk(tree.body[0])):
        for field in ("body", "orelse"):
            if isinstance(body := getattr(node, field, None), list):
                for at, statement in reversed(list(enumerate(body))):
                    inner = [statement.body] if isinstance(statement, ast.If | ast.With | ast.Try) else []
                    for replacement in [[], *inner]:
                        if shorter := [*body[:at], *replacement, *body[at + 1 :]]:
                            yield _with(case, tree, node, field, shorter)


def _smaller_expressions(case):
    tree = ast.parse(case.source)
    for node in list(ast.walk(tree)):
        for field, value in ast.iter_fields(node):
            if field == "args" and isinstance(value, list) and value:
                yield from (_with(case, tree, node, field, [part, *value[1:]]) for part in _parts(value[0]))
            elif field in ("value", "left", "right", "test", "operand"):
                yield from (_with(case, tree, node, field, part) for part in _parts(value))


def _parts(node):
    """What may stand for an expression. Taking `snap` away would let rounding in."""
    match node:
        case ast.Call(ast.Name("snap")):
            return []
        case ast.Call(ast.Attribute(owner), []):
            return [owner]
        case ast.Call(args=[ast.List(parts), *_]):
            return parts
        case ast.Call(args=parts) | ast.BoolOp(values=parts) | ast.Tuple(elts=parts):
            return parts
        case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]) | ast.IfExp(_, left, right):
            return [left, right]
    return []


def _with(case, tree, node, field, value):
    old = getattr(node, field)
    setattr(node, field, value)
    source = ast.unparse(tree)
    setattr(node, field, old)
    return dataclasses.replace(case, source=source)
