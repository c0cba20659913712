"""Calls of every function that sot knows. `operands.Operands` says what each name stands for."""

import numpy as np

from tests.ops.promise import Row


def rows(text, is_rounded=False):
    """One row for each line. A line `p q r: template` makes a row for each word, which takes the place of `$`."""
    found = []
    for line in filter(None, map(str.strip, text.splitlines())):
        words, _, template = line.partition(": ") if "$" in line else ("-", "", line)
        found += [Row(template.replace("$", word), is_rounded) for word in words.split()]
    return found


UFUNCS = sorted({x.__name__ for x in vars(np).values() if isinstance(x, np.ufunc) and not x.signature})
_ROUNDED_UFUNCS = """arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh exp exp2 expm1
    float_power hypot log log10 log1p log2 logaddexp logaddexp2 power sin sinh tan tanh"""
# Which of two zeros these return is left open, as it is for a reduction.
_EXTREMES = "fmax fmin maximum minimum"


def _ufunc_row(name):
    operands = "dates" if name == "isnat" else "a" if getattr(np, name).nin == 1 else "a, y"
    return Row(f"np.{name}({operands})", name in f"{_ROUNDED_UFUNCS} {_EXTREMES}".split())


ELEMENTWISE = (
    [_ufunc_row(name) for name in UFUNCS]
    + rows("""
    + - * / // % << >> & | ^ < <= > >= == !=: a $ y
    - / // <: s $ a
    + - * / // % & |: a $= y; a
    + * / // % < ==: s1 $ s2
    - + ~: $a
    abs(x), abs(a.real)
    abs(a)
    divmod(a, y)
    divmod(s1, s2)
    np.add(a, y, out=same)
    np.multiply(a, y, same)
    np.divide(a, b, out=(x,), where=mask)
    np.add(a, y, dtype=dtype)
    np.divmod(x, 3, x, x2)
    np.add(s1, s2)
    (-1) ** counts, k**counts, counts**counts2, np.power(counts, np.int64(n))
    np.subtract.outer(a, short)
    np.where(mask, a, y)
    np.where(a, s1, s2)
    np.select([mask, mask2], [a, y], s)
    np.clip(a, y1, y2) + 0
    np.clip(a, None, y) + 0
    np.clip(a, k, 300, out=a) + 0
    a.clip(min=k) + 0
    round around: np.$(a, k)
    x.round(n)
    np.nan_to_num(a)
    np.nan_to_num(x, nan=t, posinf=k)
    np.nan_to_num(x, copy=False)
    isposinf isneginf real imag iscomplex isreal fix real_if_close: np.$(a)
    a.real, a.imag
    conj conjugate: a.$()
    a.conj(same)
    np.isclose(a, y)
    np.isclose(x, x + 1e-7, rtol=0, atol=1e-6, equal_nan=flag)
    np.isclose(s1, s2)
    np.allclose(a, y)
    np.polyval(short, a)
    np.polyval(v, x), np.polyval(x.ravel()[:n], t)
    np.polyder(v, n), np.polyder(ascending)
    np.unwrap(x.astype(float), axis=axis), np.unwrap(ascending * 3, period=n)
    round(s, k), round(s)
    round(x.ravel()[0], k), round(float(x.ravel()[0]), n)
    dates + k, dates == dates2
""")
    + rows(
        """
    a ** y
    a ** 2, a ** 0.5, a ** -1
    a **= n; a
    np.angle(a, deg=flag)
    sinc i0 unwrap: np.$(x)
    blackman hamming hanning: np.$(n)
    logspace geomspace: np.$(1, t, n)
    logspace geomspace: np.$(t, k, n, flag)
    np.logspace(k, t, n, base=n2), np.geomspace(s1, s2, 5)
""",
        is_rounded=True,
    )
)

CREATION = rows("""
    zeros ones: np.$((n, 2), dtype, order)
    np.empty(n, dtype).shape
    np.ndarray((n, 2), dtype=dtype).strides
    zeros_like ones_like: np.$(a, order=order)
    np.empty_like(a, dtype).shape
    np.full((2, n), s)
    np.full(n, s, dtype)
    np.full_like(a, s)
    np.full(a.shape, b, order=order)
    np.arange(n)
    np.arange(k, n, k2)
    np.arange(k, n, dtype=dtype)
    np.arange(t, n, 0.3)
    np.arange(t1, t2, t3), np.arange(0.0, t1, step=0.1), np.arange(t2)
    np.arange(s1, s2, s3)
    np.arange(-0.0, n, t), np.arange(k, n, n2, dtype=float)
    np.linspace(t, s, n, flag, True)
    np.linspace(s, s, n)
    np.linspace(t1, t2, n, flag)
    np.linspace(s1, s2, n, dtype=dtype)
    np.linspace(0, 5e-324, 7)
    np.linspace(v, 2, n, retstep=flag)
    eye tri: np.$(n, n2, k, dtype)
    np.identity(n)
    tril triu diag diagflat: np.$(a, k)
    np.diag(v, k)
    np.meshgrid(v, short, sparse=flag)
    np.meshgrid(v, short, v2, indexing="ij")
    np.indices((n, 2), sparse=flag)
    np.ix_(counts, counts2)
    mgrid ogrid: np.$[k:n, :3]
    np.mgrid[k:n:2], np.mgrid[0:1:4j]
    np.r_[v, s, short], np.r_[0:n]
    np.c_[v, v2]
    np.array([s1, s2, k])
    np.array([[s, 1], [2, n]], dtype)
    np.array([a, same])
    np.array([a, same], dtype)
    np.array(y, dtype, order=order, ndmin=2)
    asarray asanyarray: np.$(a, order=order)
    np.asarray(y, dtype)
    ascontiguousarray asfortranarray asarray_chkfinite: np.$(a)
    np.ascontiguousarray(m[:, :n])
    np.require(a, dtype, "C")
    np.copy(a), a.copy(), a.copy(order)
    a.flatten(order)
    a.astype(dtype, order, copy=flag)
    np.astype(a, dtype)
    bool int float complex: $(a[(0,) * a.ndim + (...,)])
    bool(a)
    float32 int64 uint8 bool_ complex128: np.$(y)
    item tolist tobytes: np.ones_like(a).$()
    np.frombuffer(b"abcdefgh", dtype)
    a.view(dtype).shape
    np.bartlett(n)
    np.kaiser(n, 2.0)
    tril_indices triu_indices: np.$(n, k, n2)
    tril_indices_from triu_indices_from: np.$(right, k)
    np.diag_indices(n)
    np.vander(v, increasing=flag), np.vander(v, 3)
    tril_indices triu_indices diag_indices: np.$(n, k % 3)
    tril_indices_from triu_indices_from diag_indices_from: np.$(square)
    np.vander(short, n)
""")

LAYOUT = rows("""
    a.T, np.transpose(a), a.transpose()
    m.transpose(1, 0, *range(2, m.ndim))
    matrix_transpose linalg.matrix_transpose linalg.diagonal flipud fliplr: np.$(a)
    atleast_1d atleast_2d atleast_3d squeeze unstack: np.$(a)
    swapaxes moveaxis rollaxis: np.$(a, axis1, axis2)
    a.swapaxes(0, axis)
    np.reshape(a, -1, order=order)
    a.reshape(n, -1)
    m.reshape(m.shape[-1], 1, -1, order=order)
    a.reshape((1, *a.shape))
    np.ravel(a, order), a.ravel()
    expand_dims flip: np.$(a, axes)
    a.squeeze(anyaxis)
    np.rot90(m, k)
    np.broadcast_to(y, (n, *a.shape))
    np.broadcast_arrays(a, b)
    np.lib.stride_tricks.sliding_window_view(a, n, axis)
    np.lib.stride_tricks.as_strided(v, (len(v) // 2,), (2 * v.strides[0],))
    np.diagonal(m, k), m.diagonal()
    split array_split: np.$(a, n, axis)
    np.split(a, [k, n], axis)
    hsplit vsplit dsplit: np.$(a, [1])
    np.concatenate([a, same], anyaxis)
    np.stack([a, same], axis)
    vstack hstack dstack column_stack block: np.$([a, same])
    np.hstack([v, s, [1, 2]])
    np.append(a, y)
    np.append(a, same, axis)
    np.roll(a, k, axes)
    np.roll(m, (k, n), (0, 1))
    fftshift ifftshift: np.fft.$(a, axes)
    constant edge wrap reflect symmetric mean: np.pad(a, (n % 4, 1), "$")
    np.pad(a, n, constant_values=s)
    np.pad(m, ((0, 1), (k, 0)))
    np.repeat(a, n, anyaxis)
    stack concatenate: np.$([np.broadcast_to(v, m.shape), m.copy(), m], axis)
    1 2 3: np.repeat(a, $, anyaxis)
    v.repeat(counts)
    np.repeat(a.T, counts, 0)
    np.tile(a, (n % 4, 2))
    np.resize(a, (n, 2))
    np.delete(a, k, anyaxis)
    np.delete(a, [0, k], 0), np.delete(v, counts)
    np.delete(a, rows, 0)
    np.insert(v, k, s)
    np.insert(a, k, y, anyaxis)
    np.insert(v, n, short), np.insert(m, k, v, 0)
    np.repeat(triples.ravel()[:3], [1, n, k]), np.tile(v, n)
    np.kron(m, square), np.kron(v, m)
    np.gradient(a, ascending, axis=-1, edge_order=n)
    np.gradient(v, v2, edge_order=2), np.gradient(v, np.arange(len(v)) * k)
    np.gradient(a, s, edge_order=2)
    np.trim_zeros(v)
    np.kron(a, short)
    np.diff(a, n % 4, axis)
    np.diff(a, prepend=s), np.diff(v, append=short)
    np.ediff1d(a)
    np.gradient(a)
    np.gradient(a, s, axis=axis)
    shares_memory may_share_memory: np.$(a, a.T)
""")

INDEXING = rows("""
    a[k]
    a[k:n], a[::-1], a[n:k:-2]
    a[k1:n:k2]
    a[:: abs(k) + 1]
    a[..., k, None], a[...], a[()]
    m[k, n]
    a[index]
    a[[0, k]]
    m[:, index]
    m[index1, index2]
    m[index, ..., k]
    m[None, index, 1:, ...]
    m[..., index, None]
    m[index, None, index]
    a[mask]
    a[rows]
    a[mask] * same[mask]
    a[..., columns]
    m[rows, k]
    m[rows, 1:]
    m[None, mask]
    a[True]
    records["p"] * 2, records["q"]
    records["p"] += s
    records["q"] = k
    records[index]
    records.ravel()[k]["p"], records.ravel()[k][-1] + 0
    records.ravel()[k]["p"] += s
    a[k] = s
    m[k, n] = s
    a[...] = y
    a[...] = x.max() * 100
    np.array([x.max() * 100, k], dtype)
    a[1:] = a[:-1]
    a[k:n] += s
    a[..., :2] = [s, 1]
    a[index] = s
    a[index] += 1
    m[:, index] = s
    m[:, index] = same[:, index]
    m[..., index] = short
    m[index1, index2] = s
    a[mask] = s
    a[mask] = same[mask]
    a[mask] = short
    a[rows] = y
    a[..., columns] = s
    a[..., columns] *= 2
    add multiply subtract bitwise_or: np.$.at(a, index, s)
    np.add.at(m, (slice(None), index), 1)
    np.maximum.at(a, counts % 2, a[counts % 2]); a + 0
    np.add.at(x, index, 0.5), np.add.at(a, index, 1), np.subtract.at(a, [0, 0], same[0])
    np.negative.at(a, index)
    a.fill(s)
    np.fill_diagonal(m, s)
    np.copyto(a, y)
    np.copyto(a, b, where=mask)
    np.take(a, index, anyaxis)
    a.take(k)
    a.take(k, axis)
    wrap clip: np.take(square, index, 1, mode="$"), v.take(k, mode="$")
    np.choose(counts % 4, [v, -v, v * v])
    np.take_along_axis(a, np.argsort(same, axis, kind="stable"), axis)
    np.put_along_axis(a, np.argmax(x, axis, keepdims=True), s, axis)
    np.put(a, index, s)
    a.put(index, s)
    place putmask: np.$(a, mask, short)
    nonzero flatnonzero argwhere where: np.$(a)
    mask.nonzero()
    np.extract(mask, a)
    np.compress(rows, a, 0), a.compress(rows, 0)
    np.choose(mask, [a, same]), mask.choose([a, same])
    np.arange(np.int64(n)), np.arange(k, mask.sum(), np.int64(2))
    np.unravel_index(counts, (3, 4))
    np.unravel_index(counts, (n, 2, n2)), np.unravel_index(counts, n)
    np.unravel_index(k, a.shape), np.unravel_index(a.argmax(), np.array(a.shape))
    np.ravel_multi_index(np.stack([counts, counts2, counts]), np.array([9, n, 40]))
    np.ravel_multi_index([k, n], (n2, 7)), np.ravel_multi_index((counts,), n)
    np.ravel_multi_index((counts, counts), (9, 9))
""")

REDUCTIONS = rows("""
    any all count_nonzero: np.$(a, axes, keepdims=flag)
    any all: a.$(where=mask)
    argmax argmin: np.$(a, anyaxis, keepdims=flag)
    argmax argmin: a.$()
    nanargmax nanargmin: np.$(x, anyaxis)
    cumsum cumprod nancumsum nancumprod: np.$(a, anyaxis)
    cumsum cumprod: a.$(axis, dtype)
    np.cumsum(m, axis, out=np.zeros_like(m))
    cumulative_sum cumulative_prod: np.$(a, axis=axis, include_initial=flag)
    logical_xor bitwise_or bitwise_and subtract: np.$.reduce(a, axis)
    add logical_or subtract: np.$.accumulate(a, axis)
    subtract divide gcd lcm: np.$.reduce(v), np.$.accumulate(v)
    np.maximum.accumulate(a, axis) + 0
    maximum minimum: np.$.reduceat(a, counts % 3) + 0
    logical_or logical_and bitwise_or: np.$.reduceat(a, counts)
    np.add.reduceat(a > 0, index.ravel())
    np.maximum.accumulate(counts, out=counts)
    array_equal array_equiv: np.$(a, same), np.$(a, a)
    np.bincount(counts, minlength=n)
    np.bincount(counts, v)
    np.histogram(a, n, (-2, 3))
    np.histogram(x, n, density=flag)
    np.histogram(v, n, (-2, 3), flag, v2)
    histogram histogram_bin_edges: np.$(a, ascending)
    np.histogram(a, np.sort(v), density=flag), np.histogram(a, [-1, 0, 0, t])
    np.histogram(v, ascending, weights=v2.real.astype(float))
    np.histogram(x, short)
    np.histogram_bin_edges(a, n), np.histogram_bin_edges(a, n, (t, s))
    np.histogram2d(v, v2, n)
    np.histogram2d(v.astype(float), ascending, (n, n2), weights=v2)
    np.histogram2d(ascending, v, n, [[-2, t], [k, 3.5]])
    np.histogramdd(square)
""") + rows(
    """
    sum prod max min amax amin mean ptp: np.$(a, axes, keepdims=flag)
    sum prod max min mean var std: a.$()
    sum mean: a.$(axis, np.float64)
    a.sum(dtype=dtype) > 1e30
    sum max: a.$(axes, initial=s, where=mask)
    a.min(initial=k)
    sum mean max: np.$(a, 0, out=same[0, ...])
    var std: np.$(a, axes, ddof=n, keepdims=flag)
    nansum nanprod nanmean nanmax nanmin: np.$(x, axes, keepdims=flag)
    nanvar nanstd: np.$(x, axes, ddof=n)
    hypot logaddexp logaddexp2: np.$.reduce(v), np.$.accumulate(v)
    np.trapezoid(v[:n], ascending[:n2])
    np.mean(x, axes, keepdims=flag, where=mask)
    np.average(v[:n], weights=ascending[:n2] + 4), np.nansum(a, anyaxis), np.nanargmax(x.ravel()[:n])
    np.corrcoef(v[:n], ascending[:n2]), np.linalg.norm(v[:n], np.inf)
    np.gradient(v[:n], ascending[:n2]), np.polyfit(ascending[:n], v[:n2], 1)
    np.nanmean(a)
    np.average(a, anyaxis)
    np.average(x, axes, abs(x2))
    np.average(x, -1, counts, keepdims=flag)
    np.linalg.norm(a, axis=axes, keepdims=flag)
    np.linalg.norm(a, n, axis), np.linalg.norm(v, np.inf)
    np.trace(m, k), m.trace()
    np.trapezoid(a, dx=t, axis=axis)
    np.trapezoid(a, ascending)
    median nanmedian: np.$(a, axes, keepdims=flag)
    np.median(x, overwrite_input=True)
    np.median(a, axes), np.median(triples, -1)
    np.isin(a, [0, k, 2]), np.isin(a, (t, 0.5), invert=True)
    percentile quantile nanpercentile nanquantile: np.$(a, [0.25, 1], anyaxis)
    cov corrcoef: np.$(a)
    cov corrcoef: np.$(v, v2), np.$(square, rowvar=flag)
    np.cov(a, same, flag1, flag2), np.cov(a, ddof=n)
    np.linalg.norm(square, n), np.linalg.norm(square, np.inf)
""",
    is_rounded=True,
)

PRODUCTS = rows(
    """
    a @ right
    a @ v
    m @ same.mT
    v @ right
    np.matmul(a, right), np.linalg.matmul(a, right)
    np.dot(a, right), a.dot(v)
    np.dot(a, s)
    np.dot(square, square, square2)
    square @= square2; square
    a @= right
    inner vdot: np.$(v, v2)
    vdot vecdot linalg.vecdot: np.$(a, same)
    np.matvec(m, v), np.vecmat(v, right)
    outer linalg.outer: np.$(a, short)
    np.tensordot(a, right, 1), np.linalg.tensordot(a, right, axes=1)
    np.tensordot(m, same, ([0, -1], [0, -1]))
    cross linalg.cross: np.$(triples, triples2)
    np.einsum("...i,...i", a, b)
    np.einsum("...j,jK->K...", a, right)
    np.einsum("i...->...", a), np.einsum("ij...->ji...", m)
    np.einsum("ii", square), np.einsum("ii->i", square)
    np.einsum("i,j,i->ji", v, short, v2)
    np.einsum("...j,jk", a, right, optimize=True)
    full same valid: np.convolve(v, short, "$")
    full same valid: np.correlate(v, short, "$")
    inv det slogdet pinv cond matrix_rank eigvals svdvals qr svd trace matrix_norm vector_norm: np.linalg.$(square)
    cholesky eigh eigvalsh eig: np.linalg.$(definite)
    inv det: np.linalg.$(np.stack([square, square2]))
    np.linalg.cholesky(definite * np.ones((n, 2, 1, 1), definite.dtype))
    np.linalg.solve(np.stack([square, square2]).mT, np.stack([square2, square])[..., :2])
    solve lstsq: np.linalg.$(square, rhs)
    np.linalg.qr(right, "complete"), np.linalg.svd(right[:, :2] > 0, flag1, flag2)
    np.linalg.matrix_power(square, k % 4 - 1)
    inv det slogdet svd svdvals: np.linalg.$(np.stack([wide, wide2]))
    inv det slogdet pinv svd: np.linalg.$(wide)
    cholesky eigh eigvalsh: np.linalg.$(wide + wide.T.conj() + n * np.eye(len(wide)))
    np.linalg.solve(wide, wide2), np.linalg.solve(wide, wide2[0])
    np.linalg.eigvalsh(square, "U"), np.linalg.svd(wide[:, :n], flag1, flag2)
    np.linalg.lstsq(wide[:n], wide2[0, :n]), np.linalg.lstsq(wide[:, :3], wide2, 1e-3)
    np.linalg.matrix_power(square, k % 9 - 2)
    np.polyfit(ascending, v, n % 3), np.polyfit(ascending, right, 1, w=ascending + 4)
    np.linalg.multi_dot([square, square2, rhs])
    np.linalg.tensorinv(square, 1), np.linalg.tensorsolve(square, square2[0])
""",
    is_rounded=True,
)

CALLS = rows("""
    sort argsort: np.$(a, anyaxis, kind="stable")
    a.sort(axis), a.argsort(kind="stable")
    partition argpartition: np.$(a, k, anyaxis)
    a.argpartition(k), a.partition(k)
    sort argsort: np.$(a, anyaxis)
    np.sort(a, stable=flag), a.argsort(stable=flag)
    copy = a.copy("K"); copy.sort(axis); copy
    np.lexsort((v, v2)), np.lexsort([counts, v, counts2])
    median nanmedian: np.$(a), np.$(v[:n])
    np.median(a, axes, keepdims=flag)
    percentile nanpercentile: np.$(a, n), np.$(a, [t, 50, 100])
    quantile nanquantile: np.$(x.astype(float), t / 8, anyaxis)
    np.quantile(m, [0, 0.3, 0.5, 1], axis)
    np.digitize(y, ascending[::-1], flag), np.digitize(x, v)
    np.isin(a, same.ravel()), np.isin(counts, counts2, invert=True)
    np.unique(a), np.unique(v[:n], return_counts=True)
    np.sort_complex(v)
    np.searchsorted(ascending, y), ascending.searchsorted(x, "right")
    np.digitize(x, ascending)
    np.interp(y, ascending, v)
    np.interp(y, ascending, v, k, t)
    np.searchsorted(ascending, s), np.digitize(s, ascending), np.interp(s, ascending, v)
    np.unique(a, flag1, flag2, flag3)
    np.unique(m, axis=0)
    unique_all unique_counts unique_inverse unique_values: np.$(a)
    isin intersect1d setdiff1d setxor1d union1d: np.$(a, short)
    np.unpackbits(np.packbits(mask, anyaxis))
    fft ifft rfft irfft hfft ihfft: np.fft.$(a, axis=axis), np.fft.$(a, n)
    fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn: np.fft.$(m), np.fft.$(m, (n, 4), (0, 1))
    fftfreq rfftfreq: np.fft.$(n, 0.5)
    polyadd polysub polymul polydiv: np.$(short, short2)
    poly roots polyder polyint: np.$(short)
""")

_DRAWS = """
    random standard_cauchy standard_exponential standard_normal: SOURCE.$((n, 2)), SOURCE.$()
    chisquare exponential pareto poisson power rayleigh standard_gamma standard_t weibull zipf: SOURCE.$(t, n)
    geometric logseries: SOURCE.$(0.5, size=n)
    beta f gamma gumbel laplace logistic lognormal noncentral_chisquare normal vonmises wald: SOURCE.$(t, 2.0, n)
    normal uniform: SOURCE.$(x, 9.0)
    binomial negative_binomial: SOURCE.$(n, 0.5, 3)
    hypergeometric noncentral_f triangular: SOURCE.$(2, 3, 4, n)
    SOURCE.dirichlet([1, 2], n), SOURCE.multinomial(n, [0.5, 0.5])
    SOURCE.multivariate_normal(definite[0], definite, n)
    SOURCE.choice(n), SOURCE.choice(v, n, replace=flag)
    SOURCE.permutation(n), SOURCE.permutation(a)
    SOURCE.shuffle(a)
"""
RANDOM = rows(_DRAWS.replace("SOURCE", "generator") + _DRAWS.replace("SOURCE", "legacy")) + rows("""
    generator.integers(k, n, (2, n2)), generator.integers(n)
    generator.permuted(a, axis=axis), generator.choice(m)
    generator.random(out=x)
    legacy.randint(k, n, n2), legacy.randint(n)
    legacy.rand(n, 2), legacy.randn(n), legacy.random_sample(n), legacy.seed(n)
    default_rng RandomState: np.random.$(n).random(2)
""")

ROWS = [*ELEMENTWISE, *CREATION, *LAYOUT, *INDEXING, *REDUCTIONS, *PRODUCTS, *CALLS, *RANDOM]
