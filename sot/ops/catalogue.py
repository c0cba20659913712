"""The NumPy functions that stay in the graph as calls, always or when their rule declines, and what is known of them.

Each key of a table lists paths under `numpy`.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sot.graph.ir import Effect
from sot.ops import result_shapes as shapes
from sot.ops.calls import NUMPY_CALL
from sot.ops.spelling import OPERATORS, PLAIN_OF_IN_PLACE


@dataclasses.dataclass(frozen=True)
class Entry:
    shape: Callable[..., Any] = shapes.unknown
    fresh: bool = True  # The result shares no memory with an argument.
    typed: bool = True  # The result's class, dtype and rank do not depend on the elements of an argument.
    effects: Effect = NUMPY_CALL


_SHARES = Entry(fresh=False)
_MUTATES = Entry(fresh=False, effects=NUMPY_CALL | Effect.WRITES)
_DRAWS = NUMPY_CALL | Effect.PYTHON

_FUNCTIONS: dict[str, Entry] = {
    """angle copy digitize fix i0 interp isin iscomplex isreal nan_to_num roll sinc sort_complex unwrap ndarray.copy
    fft.fftshift fft.ifftshift linalg.cholesky linalg.inv""": Entry(shapes.like_first),
    """around asarray_chkfinite ascontiguousarray asfortranarray astype imag real require round ndarray.astype
    ndarray.round linalg.matrix_power""": Entry(shapes.like_first, fresh=False),
    "sort argsort ndarray.argsort": Entry(shapes.reordered),
    "partition argpartition ndarray.argpartition": Entry(shapes.partitioned),
    "lexsort": Entry(shapes.lexically_sorted),
    "searchsorted ndarray.searchsorted": Entry(shapes.like_second),
    "unique unique_values": Entry(shapes.unique),
    """argmax argmin max mean median min prod std sum var nanargmax nanargmin nanmax nanmean nanmedian nanmin nanprod
    nanstd nansum nanvar ndarray.argmax ndarray.argmin ndarray.max ndarray.mean ndarray.min ndarray.prod ndarray.std
    ndarray.sum ndarray.var""": Entry(shapes.reduced),
    "percentile quantile": Entry(shapes.quantiles),
    "histogram": Entry(shapes.histogram, fresh=False),
    "histogram_bin_edges": Entry(shapes.bin_edges, fresh=False),
    "linspace logspace geomspace": Entry(shapes.spaced),
    "bartlett blackman hamming hanning kaiser": Entry(shapes.window),
    "resize": Entry(shapes.resized),
    "fft.fft fft.ifft": Entry(partial(shapes.fourier, "neither")),
    "fft.rfft fft.ihfft": Entry(partial(shapes.fourier, "result")),
    "fft.irfft fft.hfft": Entry(partial(shapes.fourier, "operand")),
    # Over no axes, a complex transform gives its operand itself.
    "fft.fft2 fft.ifft2": Entry(partial(shapes.fourier_2, "neither"), fresh=False),
    "fft.rfft2": Entry(partial(shapes.fourier_2, "result")),
    "fft.irfft2": Entry(partial(shapes.fourier_2, "operand")),
    "fft.fftn fft.ifftn": Entry(partial(shapes.fourier_n, "neither"), fresh=False),
    "fft.rfftn": Entry(partial(shapes.fourier_n, "result")),
    "fft.irfftn": Entry(partial(shapes.fourier_n, "operand")),
    "fft.fftfreq": Entry(shapes.sized),
    "fft.rfftfreq": Entry(shapes.half_spectrum),
    "linalg.det linalg.slogdet linalg.cond linalg.matrix_rank": Entry(shapes.per_matrix),
    "linalg.eigvalsh linalg.svdvals": Entry(shapes.spectrum),
    "linalg.eigh": Entry(shapes.eigensystem),
    "linalg.pinv": Entry(shapes.pseudo_inverse),
    "linalg.solve": Entry(shapes.solution),
    "linalg.qr": Entry(shapes.qr),
    "linalg.svd": Entry(shapes.svd),
    """argwhere array_equiv bincount block choose compress corrcoef cov cumulative_prod cumulative_sum delete
    diag_indices diag_indices_from diagflat ediff1d extract insert intersect1d kron may_share_memory packbits polyadd
    polyfit polysub ravel_multi_index setdiff1d setxor1d shares_memory tril_indices tril_indices_from triu_indices
    triu_indices_from union1d unique_all unique_counts unique_inverse unpackbits unravel_index vander ndarray.choose
    ndarray.compress linalg.matrix_norm linalg.multi_dot linalg.tensordot linalg.tensorinv linalg.tensorsolve
    linalg.trace linalg.vecdot linalg.vector_norm""": Entry(),
    """broadcast_arrays histogram2d polyder polyint rollaxis trim_zeros linalg.diagonal linalg.lstsq ndarray.view
    lib.stride_tricks.as_strided""": _SHARES,
    """frombuffer histogramdd poly polydiv polymul real_if_close roots linalg.eig linalg.eigvals ndarray.tobytes
    ndarray.tolist""": Entry(fresh=False, typed=False),
    "nanpercentile nanquantile": Entry(typed=False),
    "place put put_along_axis putmask ndarray.partition ndarray.put ndarray.sort": _MUTATES,
}

_SHARED_DRAWS: dict[str, Callable[..., Any]] = {
    "random standard_cauchy standard_exponential standard_normal": partial(shapes.drawn, 0),
    """chisquare exponential geometric logseries pareto poisson power rayleigh standard_gamma standard_t weibull
    zipf""": partial(shapes.drawn, 1),
    """beta binomial f gamma gumbel laplace logistic lognormal negative_binomial noncentral_chisquare normal uniform
    vonmises wald""": partial(shapes.drawn, 2),
    "hypergeometric noncentral_f triangular": partial(shapes.drawn, 3),
    "dirichlet": partial(shapes.drawn_vectors, 1),
    "multivariate_normal": partial(shapes.drawn_vectors, 2),
    "multinomial": shapes.unknown,
}
_RANDOM: dict[str, Entry] = {
    **{
        " ".join(f"{owner}.{name}" for name in names.split()): Entry(shape, effects=_DRAWS)
        for owner in ("Generator", "RandomState")
        for names, shape in _SHARED_DRAWS.items()
    },
    "Generator.integers RandomState.randint": Entry(partial(shapes.drawn, 2), effects=_DRAWS),
    "Generator.choice RandomState.choice": Entry(shapes.chosen, fresh=False, effects=_DRAWS),
    "Generator.permuted Generator.permutation RandomState.permutation": Entry(
        shapes.permuted, fresh=False, effects=_DRAWS
    ),
    "RandomState.random_sample": Entry(partial(shapes.drawn, 0), effects=_DRAWS),
    "RandomState.rand RandomState.randn": Entry(shapes.drawn_by_extents, effects=_DRAWS),
    "Generator.shuffle RandomState.shuffle": Entry(effects=_DRAWS | Effect.WRITES),
    "default_rng RandomState RandomState.seed": Entry(effects=_DRAWS),
}
_WRITING_RULES = (operator.setitem, np.copyto, np.fill_diagonal, np.ndarray.fill, *PLAIN_OF_IN_PLACE)


def names(with_random: bool) -> dict[str, Entry]:
    """The entries by their paths under `numpy`."""
    tables = {"": _FUNCTIONS, "random.": _RANDOM if with_random else {}}
    return {
        prefix + name: entry
        for prefix, table in tables.items()
        for group, entry in table.items()
        for name in group.split()
    }


@functools.cache
def entries(with_random: bool) -> dict[Any, Entry]:
    """`numpy.random` is slow to import, so its entries wait until the user has imported it."""
    return {operator.attrgetter(name)(np): entry for name, entry in names(with_random).items()}


def ufunc_method(function: Any) -> str:
    """The name of a method that is bound to a ufunc, or else the empty string."""
    return function.__name__ if isinstance(getattr(function, "__self__", None), np.ufunc) else ""


def entry_for_rule(function: Any) -> Entry:
    """What holds for a function that has a rule, when the rule leaves a call to NumPy."""
    method = ufunc_method(function)
    if function in _WRITING_RULES or method == "at":
        return _MUTATES
    if method:
        return Entry(shapes.reduced_at if method == "reduceat" else shapes.unknown)
    if isinstance(function, np.ufunc):
        return Entry(shapes.unknown if function.signature else shapes.broadcast)
    return Entry(shapes.broadcast) if function in OPERATORS else _SHARES
