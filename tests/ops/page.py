"""Writes docs/numpy.md from the tables of rules and calls: `python -m tests.ops.page`."""

import operator
import textwrap
from pathlib import Path

import numpy as np

from sot.ops import catalogue, dispatch
from sot.ops.alternatives.registry import LEAST_SIZE
from sot.ops.symbolic import RULES

PATH = Path(__file__).parents[2] / "docs" / "numpy.md"
_NAMESPACES = ["", "ndarray.", "linalg.", "fft.", "lib.stride_tricks."]

_PAGE = """\
# NumPy coverage

sot captures {total} NumPy functions and methods with no graph break. Each keeps NumPy's results, dtypes, memory
order, errors and warnings, on NumPy 2.2 and later.
`python -m tests.ops.page` generates this page from the tables in `sot/ops`.

| Treatment | What happens | Count |
|---|---|---|
| [Ufunc](#ufuncs) | It joins the native loop around it. | {ufunc_count} |
| [Fused](#fused-functions) | It becomes primitives, which join the native loops around them. | {fused_count} |
| [Called](#called-functions) | The compiled program calls NumPy, between its kernels. | {called_count} |
| [Anything else](#left-to-cpython) | CPython makes that one call, at a graph break. | |

## Ufuncs

Operators, in-place operators and ufuncs fuse for bool, integer, float16/32/64 and complex64/128 operands, with `out`,
`where` and `dtype`. So do the ufuncs of other packages, such as `scipy.special`.

{ufuncs}

| Method | Fused for |
|---|---|
| `.reduce`, `.accumulate` | `add`, `multiply`, `maximum`, `minimum`, `fmax`, `fmin`, the logical and bitwise ufuncs |
| The same, on a short vector | `subtract`, `divide`, `hypot`, `logaddexp`, `logaddexp2`, `gcd`, `lcm` |
| `.outer` | any binary ufunc |
| `.at` | a binary ufunc, in the order of the indices |
| `.reduceat` | `add`, `maximum`, `minimum`, `logical_and`, `logical_or` and `bitwise_or`, along the first axis |

## Subscripts

Reads and writes fuse for integers, slices, `None`, `...`, integer arrays and boolean masks, in any mix and on any axis.
A slice's step may change at run time if it is known to be positive. A field of a structured array is a view, and what
uses it fuses, packed or not. So does a field of one record, as in `for row in table: total += row["price"]`.
`np.mgrid`, `np.ogrid`, `np.r_` and `np.c_` are captured too.

## Fused functions

{fused}

A call that a rule does not cover is called instead, with no graph break. These are the usual causes:

| Cause | Examples |
|---|---|
| The dtype | datetime, structured, byte-swapped and long double arrays; float16 reductions and products |
| A rare keyword or form | `np.pad(mode="mean")`, `np.einsum(optimize=True)`, `np.percentile(method="lower")` |
| The size | `linalg` beyond 8191 elements; a large matrix product goes to BLAS |
| A transform | One in single precision, or of a strided array with several axes |
| A count | From {least_size} elements: sorts, `median`, quantiles, `unique`, `cov`, `histogram` with given edges |
| A size that may not fit | `np.stack` of arrays whose lengths depend on data |
| Floating-point errors that raise | `np.errstate(all="raise")`, or an `error` filter for `RuntimeWarning` |

A kernel runs NumPy's own code for a Fourier transform, with the lines of the array shared out among threads.

It also runs NumPy's own code for a sort, so ties fall as they do in NumPy, and for LAPACK. The exceptions are `inv`,
`solve`, `det` and `cholesky` of real matrices up to 4x4, which are written out in scalars. A matrix that is singular,
nearly singular or not finite is handed to NumPy at run time, which decides whether to raise `LinAlgError`.

The functions of `np.polynomial` that sum a series, such as `polyval`, `legval` and `chebval`, are traced as the Python
code that they are.

`nanmean`, `nanvar`, `nanstd`, `nanmax` and `nanmin` give their `RuntimeWarning` for a slice of NaNs as "invalid value
encountered in divide". An `np.errstate(invalid="ignore")` around the traced call silences it.

## Called functions

The extents of a result stay known wherever the arguments decide them, so what follows a sort or a random
draw fuses. Most of the random methods here also run inside kernels: see [random numbers](random.md).

{called}

### Alternatives

From {least_size} elements, sot reaches the same result as these calls by a faster way, on both backends.

| Call | Way | Left to NumPy |
|---|---|---|
| Stable `argsort` and `sort` of a vector, `lexsort` | Sorts keys packed with their positions | NaN, sorted data |
| `unique`, also of rows; `union1d`, `intersect1d` and `setdiff1d` of integers | Counts, or sorts | NaN, -0.0 |
| `isin` of integers | A hash table | A narrow range |
| `median`, `percentile`, `quantile` and their `nan` forms | Selects by rank, or sorts | float32 quantiles |
| A vector of records or dates, by indices or a mask | `take` | |

## Left to CPython

- Any function that is not listed here, such as file input and output, apart from the
  [helpers that take a callback or an iterator](python.md#what-is-captured).
- Subclasses of `ndarray`, masked arrays, and arrays of strings or objects.
- Changing an array's shape in place, by `resize` or by assignment to `.shape`.
"""


def resolve(name):
    return operator.attrgetter(name)(np)


def _public(prefix):
    owner = resolve(prefix[:-1]) if prefix else np
    names = owner.__all__ if hasattr(owner, "__all__") else vars(owner)
    return [prefix + name for name in names if not name.startswith("_") and callable(getattr(owner, name, None))]


def treatments():
    """The ufuncs, the fused functions and the called ones, by their paths under `numpy`. An alias is left out."""
    paths = {}
    for name in (name for prefix in _NAMESPACES for name in _public(prefix)):
        function = resolve(name)
        is_own_name = name.rpartition(".")[2] == getattr(function, "__name__", None)
        if is_own_name and not isinstance(function, type) and dispatch.is_known(function):
            paths.setdefault(function, name)
    ufuncs = [name for f, name in paths.items() if isinstance(f, np.ufunc) and f.nout == 1 and not f.signature]
    fused = [name for function, name in paths.items() if function in RULES]
    called = {*paths.values(), *catalogue.names(with_random=True)} - {*ufuncs, *fused}
    return sorted(ufuncs), sorted(fused), sorted(called)


def _listed(names):
    groups = {}
    for name in names:
        owner, _, last = f"np.{name}".rpartition(".")
        groups.setdefault(owner, []).append(f"`{last}`")
    items = [f"- **{owner}**: {', '.join(members)}" for owner, members in sorted(groups.items())]
    return "\n".join(textwrap.fill(item, 120, subsequent_indent="  ") for item in items)


def text():
    lists = dict(zip(("ufuncs", "fused", "called"), treatments(), strict=True))
    return _PAGE.format(
        least_size=LEAST_SIZE,
        total=sum(map(len, lists.values())),
        **{f"{key.rstrip('s')}_count": len(names) for key, names in lists.items()},
        **{key: _listed(names) for key, names in lists.items()},
    )


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
