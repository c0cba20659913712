"""Each polyfill against the real builtin of the running Python: results, errors, and what is left of the inputs."""

import functools
import itertools
import math
import operator

import numpy as np
import pytest

from tests.frontend.support import agree, define

INPUTS = [
    ([], []),
    ([3, 1, 2], [1]),
    ((0.1,) * 10, (1e100, 1.0, -1e100)),
    ([1, 0.1, True, 2**70, 0.2], [0, 0.0]),
    ([math.nan, 1.0, 0.0], [-0.0, 0.0]),
    (["b", "a"], "xyz"),
    ([(1, "a"), (0, "b")], {"k": 1}),
    (np.array([0.1, 0.7, -0.3, 0.1, 5.0]), range(2, 9, 2)),
    ([1j, 0.1, 2], [None]),
    (5, None),
]
EXPRESSIONS = """
sum(xs)
sum(ys, 0.5)
sum(xs, start=[])
sum(xs, "")
max(xs)
min(ys)
max(xs, default=None, key=repr)
min(*xs)
max(xs, ys, default=1)
any(xs), all(ys)
math.prod(xs, start=2)
math.fsum(xs)
functools.reduce(operator.sub, xs)
functools.reduce(lambda a, b: (a, b), ys, None)
sorted(xs)
sorted(xs, key=repr, reverse=True)
sorted(ys, reverse=1)
list(reversed(xs)), reversed(ys)
list(enumerate(xs, -1)), enumerate(ys)
list(zip(xs, ys)), zip(ys, xs)
list(zip(xs, ys, strict=True))
list(zip(ys, ys, xs, strict=True))
list(map(operator.mul, xs, ys)), map(repr, xs)
list(map(max, xs, ys, strict=True))
list(filter(None, xs)), filter(bool, ys)
[(it := iter(xs)), list(zip(it, ys)), next(it, "end")][1:]
[(it := iter(xs)), list(map(lambda a, b: (a, b), it, it)), it][1:]
next(iter(xs))
list(iter([1, 2, *xs].pop, 1))
tuple(xs), list(ys), [*xs, *ys]
set(xs), frozenset(ys)
dict(xs)
dict(zip(ys, xs), more=1)
dict.fromkeys(ys, xs)
{**ys}
xs.index(1), xs.count(0.1)
xs.index(7), ys.index(7)
[x.conjugate() for x in xs]
xs.remove(1)
xs.extend(ys)
xs.sort(reverse=True)
xs.insert(-5, ys), xs.pop(1)
ys.pop("k"), ys.setdefault("j", xs), ys.popitem(), ys.copy(), ys.clear()
ys.update(xs)
1 in xs, 0.0 not in ys
xs == ys, xs != list(xs)
xs < ys
",".join(xs)
hasattr(xs, "append"), pow(ys, 2)
operator.itemgetter(0, -1)(xs)
operator.attrgetter("real")(xs)
operator.call(len, xs)
list(itertools.chain(xs, ys)), itertools.chain(ys)
list(itertools.chain.from_iterable([xs, ys]))
list(itertools.islice(itertools.cycle(ys), 7))
list(itertools.repeat(xs, 2)), list(itertools.repeat(1, ys))
list(itertools.accumulate(xs)), list(itertools.accumulate(ys, max, initial=0))
[(it := iter(xs)), list(itertools.islice(it, 1, 4, 2)), list(it)][1:]
list(itertools.islice(xs, -1))
list(itertools.zip_longest(xs, ys, fillvalue=7))
list(itertools.starmap(operator.add, zip(xs, xs)))
list(itertools.pairwise(xs))
[(it := iter(xs)), next(itertools.batched(it, 2), None), list(itertools.batched(ys, 3)), list(it)][1:]
list(itertools.batched(xs, 0))
list(itertools.takewhile(bool, xs)), list(itertools.dropwhile(bool, xs)), list(itertools.filterfalse(None, ys))
list(itertools.compress(xs, ys))
list(itertools.product(xs, ys)), list(itertools.product(range(2), repeat=2))
list(itertools.combinations(ys, 2)), list(itertools.combinations_with_replacement(ys, 2))
list(itertools.permutations(ys, 2)), list(itertools.permutations("abc"))
list(zip(itertools.count(1, 0.5), xs))
type(itertools.chain(xs)), isinstance(itertools.pairwise(xs), itertools.pairwise)
list(np.ndindex(len(xs), 2))
""".strip().splitlines()


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_agrees_with_the_builtin(expression):
    modules = {"functools": functools, "itertools": itertools, "math": math, "operator": operator}
    function = define(f"def f(xs, ys): return {expression}", **modules)
    for args in INPUTS:
        agree(function, args)
