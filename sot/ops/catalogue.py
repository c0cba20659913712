"""The NumPy functions that stay in the graph as calls, and what is known of their results."""

from __future__ import annotations

import dataclasses
import enum
import functools
import operator
from typing import Any

import numpy as np

from sot.graph.ir import Effect
from sot.ops.calls import NUMPY_CALL
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE


class Result(enum.Enum):
    LIKE_FIRST = "has the shape of the first argument, if the ranks agree"
    RANK_KNOWN = "has a dtype and a rank that follow from those of the arguments"
    UNKNOWN = "depends on the values of the arguments"
    FIRST = "is the first argument"


@dataclasses.dataclass(frozen=True)
class Entry:
    result: Result
    fresh: bool = True
    effects: Effect = NUMPY_CALL


_MUTATES = NUMPY_CALL | Effect.WRITES
_DRAWS = NUMPY_CALL | Effect.PYTHON
_DISTRIBUTIONS = """beta binomial chisquare choice dirichlet exponential f gamma geometric gumbel hypergeometric laplace
    logistic lognormal logseries multinomial multivariate_normal negative_binomial noncentral_chisquare noncentral_f
    normal pareto permutation poisson power random rayleigh standard_cauchy standard_exponential standard_gamma
    standard_normal standard_t triangular uniform vonmises wald weibull zipf"""
_NAMES: list[tuple[Entry, str, str]] = [
    (
        Entry(Result.LIKE_FIRST),
        "",
        """argpartition argsort digitize fix i0 interp isin partition sort sort_complex unwrap nancumsum nancumprod
        ndarray.argsort ndarray.argpartition fft.fftshift fft.ifftshift linalg.inv linalg.cholesky""",
    ),
    (
        Entry(Result.RANK_KNOWN),
        "",
        """allclose argwhere array_equiv bartlett bincount blackman block choose compress corrcoef cov cumulative_prod
        cumulative_sum delete diagflat ediff1d extract geomspace hamming hanning histogram histogram2d
        histogram_bin_edges indices insert intersect1d isclose iscomplex isreal kaiser kron lexsort linspace logspace
        median nanargmax nanargmin nanmedian nanpercentile nanquantile packbits percentile polyfit quantile
        ravel_multi_index resize searchsorted setdiff1d setxor1d tril_indices triu_indices diag_indices union1d unique
        unique_values unpackbits unravel_index vander ndarray.searchsorted ndarray.compress ndarray.choose
        linalg.det linalg.eigh linalg.eigvalsh linalg.cond linalg.matrix_norm linalg.matrix_rank linalg.multi_dot
        linalg.pinv linalg.qr linalg.slogdet linalg.solve linalg.svd linalg.svdvals linalg.tensorinv linalg.tensorsolve
        linalg.vecdot linalg.vector_norm linalg.cross linalg.trace linalg.tensordot
        fft.fft fft.ifft fft.fft2 fft.ifft2 fft.fftn fft.ifftn fft.rfft fft.irfft fft.rfft2 fft.irfft2 fft.rfftn
        fft.irfftn fft.hfft fft.ihfft fft.fftfreq fft.rfftfreq""",
    ),
    (
        Entry(Result.RANK_KNOWN, fresh=False),
        "",
        """array_split ascontiguousarray asfortranarray atleast_3d broadcast_arrays dsplit ix_ rollaxis rot90 trim_zeros
        vsplit linalg.diagonal linalg.matrix_power ndarray.view lib.stride_tricks.as_strided""",
    ),
    (
        Entry(Result.UNKNOWN, fresh=False),
        "",
        """histogramdd poly polyadd polyder polydiv polyint polymul polysub real_if_close roots unique_all unique_counts
        unique_inverse linalg.eig linalg.eigvals linalg.lstsq ndarray.tolist ndarray.tobytes frombuffer
        shares_memory may_share_memory""",
    ),
    (
        Entry(Result.RANK_KNOWN, effects=_MUTATES),
        "",
        "place put put_along_axis putmask ndarray.put ndarray.sort ndarray.partition",
    ),
    (Entry(Result.RANK_KNOWN, effects=_DRAWS), "random.Generator.", _DISTRIBUTIONS + " integers permuted"),
    (
        Entry(Result.RANK_KNOWN, effects=_DRAWS),
        "random.RandomState.",
        _DISTRIBUTIONS + " rand randn randint random_sample",
    ),
    (Entry(Result.RANK_KNOWN, effects=_DRAWS | Effect.WRITES), "random.", "Generator.shuffle RandomState.shuffle"),
    (Entry(Result.RANK_KNOWN, effects=_DRAWS), "random.", "default_rng RandomState"),
]
_WRITING_RULES = (operator.setitem, np.copyto, np.fill_diagonal, np.ndarray.fill)


@functools.cache
def named_entries(with_random: bool) -> dict[Any, Entry]:
    """`numpy.random` is slow to import, so its entries wait until the user has imported it."""
    return {
        operator.attrgetter(prefix + name)(np): entry
        for entry, prefix, names in _NAMES
        for name in names.split()
        if with_random or not prefix
    }


def entry_for_rule(function: Any) -> Entry:
    """What holds for a function that has a rule, when the rule leaves a call to NumPy."""
    if function in PLAIN_OF_IN_PLACE:
        return Entry(Result.FIRST, effects=_MUTATES)
    method = function.__name__ if isinstance(getattr(function, "__self__", None), np.ufunc) else ""
    if function in _WRITING_RULES or method == "at":
        return Entry(Result.RANK_KNOWN, effects=_MUTATES)
    if function in (np.squeeze, np.ndarray.squeeze):
        return Entry(Result.UNKNOWN, fresh=False)
    return Entry(Result.RANK_KNOWN, fresh=bool(method) or function in OPERATORS or isinstance(function, np.ufunc))
