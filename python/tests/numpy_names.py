"""Calls of NumPy's names beyond the standard, a line each, whose results NumPy judges."""

import numpy

_rng = numpy.random.default_rng(5)
INPUTS = {
    "v": _rng.normal(size=11),
    "w": _rng.random(11) + 0.1,
    "m": _rng.normal(size=(4, 6)),
    "t": _rng.normal(size=(3, 4, 5)),
    "f": _rng.normal(size=(4, 6)).astype("f4"),
    "z": _rng.normal(size=(3, 5)) + 1j * _rng.normal(size=(3, 5)),
    "i": _rng.integers(0, 6, 11),
    "k": _rng.integers(-9, 9, (4, 6)).astype("i4"),
    "n": numpy.where(numpy.arange(24).reshape(4, 6) % 5, _rng.normal(size=(4, 6)), numpy.nan),
    "x": numpy.cumsum(_rng.random(11) + 0.1),
    "big": _rng.normal(size=(3000, 2)),
    "odd": numpy.array([0.0, -0.0, 1.0, numpy.inf, -numpy.inf, numpy.nan]),
}

CALLS = """
ptp(m), ptp(k, 0), ptp(t, (0, 2), keepdims=True)
average(m), average(k, 1, returned=True), average(v, weights=w), average(i, weights=i)
average(m, 1, w[:6], True), average(t, (2, 0), abs(t[:, 0].T), keepdims=True), average(f, 0, f)
cov(m), cov(m, rowvar=False), cov(v), cov(v, w), cov(k, bias=True), cov(z), cov(big.T)
cov(v, w, fweights=i), cov(v, w, aweights=w, ddof=2), cov(v, x, fweights=i, aweights=w), cov(f)
corrcoef(m), corrcoef(v, w), corrcoef(v), corrcoef(z), corrcoef(f, rowvar=False, dtype="f4")
median(m), median(k, 0), median(t, (0, -1), keepdims=True), median(n, 1), median([3, 1, 2])
quantile(m, 0.3), quantile(f, 0.3, 0), quantile(t, [0.1, 0.9], 1), quantile(k, 0.5, method="lower")
percentile(v, [25, 75]), percentile(m, (5, 95), axis=0, keepdims=True), percentile(big, 99)
quantile(m, [0, 0.4, 1], 1, method="inverted_cdf", weights=w[:6])
percentile(v, [40], method="inverted_cdf", weights=i)
nanquantile(n, 0.5, 0, method="inverted_cdf", weights=abs(m))
nanmedian(n), nanquantile(n, 0.2, 0), nanpercentile(n, [10, 60], axis=1)
nansum(n), nansum(k, 0), nanprod(n, axis=1, keepdims=True), nancumsum(n), nancumprod(n, 1)
nanmean(n, 0), nanmean(k), nanmean(n, where=m > 0), nanvar(n, ddof=1), nanstd(n, 1), nanvar(z)
nanmin(n), nanmax(n, 0), nanmax(k), nanmin(n, 1, initial=-1), nanargmin(n), nanargmax(n, 1)
bincount(i), bincount(i, w), bincount(i, minlength=9), bincount(i > 2), bincount(i[:0])
digitize(m, [-1, 0, 1]), digitize(i, [4, 2, 1], right=True), digitize(0.5, x), digitize(i, [1, 3])
histogram(m), histogram(k, 4, (-3, 5)), histogram(v, [-1, 0, 2], density=True), histogram(f, 3)
histogram(v, 3, weights=w), histogram(big, 30), histogram([2, 2]), histogram(v[:0], 2)
[histogram_bin_edges(big, rule) for rule in "auto doane fd rice scott sqrt sturges".split()]
histogram(k, "auto"), histogram_bin_edges(v, "stone"), histogram(v, "fd", (0, 1))
histogram2d(v, w), histogram2d(v, i, (2, 3), density=True), histogram2d(v, w, [-1, 0, 1], weights=x)
histogramdd(big, [4, [-1, 0, 2]], [(-1, 1), None]), histogramdd((v, w, x), 2)
atleast_1d(3), atleast_2d(v), atleast_3d(v), atleast_3d(m), atleast_3d(1.0), atleast_2d(1, t)
vstack([v, i]), hstack((m, k)), hstack([v, 1]), dstack([m, f]), column_stack([v, w]), vstack(m)
block([[m, k], [f, m]]), block([v, 1]), block([[v], [w]]), block(2), block([[eye(1), 3]])
split(m, 2), split(v, [2, 5, 20]), array_split(v, 3), hsplit(m, 3), vsplit(m, [1]), dsplit(t, [2])
append(m, 1), append(m, k, 0), append([], 3), append(i, [[1, 2]])
delete(v, 3), delete(m, [0, -1], 1), delete(m, s_[::2], 0), delete(v, v > 0), delete(m, [])
insert(v, 2, 9), insert(m, 1, [1, 2, 3, 4], 1), insert(m, [1], [[1], [2], [3], [4]], 1)
insert(i, [3, 1, 3, -1], [7.5, 8, 9, 6]), insert(m, 0, 1, axis=0), insert(v, s_[1:5:2], 0)
insert(v, 11, [1, 2]), insert(m, -1, 5), insert(m, [0, 4], w[:6], 0)
resize(v, (3, 7)), resize(m, 5), resize([], 2), trim_zeros(r_[0, 0, v, 0]), trim_zeros(0 * i, "b")
kron(m, k), kron(v, m), kron(2, 3), fliplr(m), flipud(t), rollaxis(t, 2), rollaxis(t, 0, 3)
[rot90(m, turns) for turns in range(-1, 4)], rot90(t, 1, (2, 0))
pad(v, 2), pad(m, ((1, 2), (0, 3)), constant_values=((1, 2), (3, 4))), pad(m, {1: 2}), pad(i[:0], 1)
[pad(k, (2, 1), mode) for mode in "edge wrap reflect symmetric maximum minimum mean median".split()]
[pad(v[:3], (9, 14), mode) for mode in ("wrap", "reflect", "symmetric")], pad(v[:1], 2, "reflect")
[pad(v[:3], (1, 8), mode, reflect_type="odd") for mode in ("reflect", "symmetric")]
pad(m, 3, "linear_ramp", end_values=(1, -2)), pad(m, 1, "mean", stat_length=2), pad(m.T, 1).strides
pad(v, 2, lambda line, width, axis, options: line.__setitem__(0, options["value"]), value=4)
mgrid[0:3, 1:5], mgrid[-1:1:5j], mgrid[0:1:3j, 0:4], ogrid[:3, 0:1:0.25], mgrid[2:9:3]
r_[v, 0, 1:4], r_[1:2:3j, [5]], r_[f[0], 1.5], c_[v, w], c_[m, ones(4)], r_["0,2", v, w], c_[1, 2]
r_["1,2,0", v, w], r_["-1", m, k], m[s_[1:, ::2]], m[ix_([0, 2], [1, 3])], ix_(v > 0, [])
indices((2, 3)), indices((2, 3), float, True), fromfunction(lambda a, b: a * b + 1, (3, 4))
logspace(0, 2, 5), logspace(0, [1, 2], 3, False, 2, axis=1), logspace(1, 2, 3, base=[2, 3])
geomspace(1, 1000, 4), geomspace(-1, -8, 4), geomspace(1j, 8j, 4), geomspace([1, 2], 9, 3, False)
tri(3), tri(2, 4, 1, int), diag(v, -1), diag(m, 1), diag(v > 0), diagflat(k[:2, :2])
vander(v, 4), vander(i, 3, True), vander([1, 2, 3]), vander(f[0], 1)
list(ndindex(2, 2)), list(ndenumerate(k[:2, :2])), broadcast(m, v[:6]).shape, list(broadcast(i, 1))
[float(each) for each in nditer(m.T)], [a * b for a, b in nditer([i, v])]
flatnonzero(k > 0), argwhere(t > 1), argwhere(1), unravel_index(7, (3, 4)), unravel_index(i, (2, 3))
unravel_index(i, (2, 3), "F"), ravel_multi_index((i, i), (6, 7)), ravel_multi_index((1, 2), (3, 4))
ravel_multi_index((i, i), (3, 4), ("wrap", "clip"), "F"), diag_indices(3), mask_indices(3, triu)
tril_indices(3), triu_indices(3, 1, 5), triu_indices_from(m), diag_indices_from(m[:, :4])
fill_diagonal(m, 0), fill_diagonal(k.T, [1, 2], True), fill_diagonal(t[:, :3, :3], v), m, k, t
select([v < 0, v > 1], [w, 2], -1), select([f > 0], [f]), select([i > 2], [1])
piecewise(v, [v < 0, v > 1], [lambda a: -a, 5, square]), piecewise(2.0, [False, True], [1, 2])
extract(k, m), place(m, k > 0, [1, 2]), putmask(v, i > 1, [7, 8]), putmask(f, k < 0, 0), m, v, f
put_along_axis(m, argmax(m, 1, keepdims=True), 9, 1), put_along_axis(k, i[:2], 3, None), m, k
isin(k, [1, 2]), isin(k, arange(-40, 40, 2), invert=True), isin(n, n), isin(i, []), isin(3, i)
union1d(i, k), intersect1d(i, k), intersect1d(k, i, return_indices=True), setdiff1d(k, i)
setxor1d(i, k), lexsort((v, i)), lexsort(k), lexsort([m, k > 0], 0), sort_complex(z)
sort_complex(i)
isclose(odd, odd[:, None]), isclose(odd, odd, equal_nan=True), isclose(1, 1 + 1e-9)
isclose(k, 1, 1)
allclose(m, m + 1e-10), allclose(f, m), array_equal(n, n), array_equal(n, n, True)
array_equal(v, m)
array_equiv([1, 1], 1), array_equiv(v, m), iscomplexobj(z), isrealobj([1]), iscomplex(z), isreal(v)
isposinf(odd), isneginf(odd), isfortran(m.T), real_if_close(v + 1e-17j), real_if_close(z)
iterable(v)
nan_to_num(odd), nan_to_num(odd.astype("f4"), nan=2, neginf=-3), nan_to_num(k), nan_to_num(nan)
nan_to_num(n, copy=False) is n, n, require(m, "f4", "F").strides, asarray_chkfinite(v)
gradient(v), gradient(m), gradient(k, 2, 0.5), gradient(f, axis=1, edge_order=2), gradient(v[:2])
gradient(v, x), gradient(m, x[:4], x[:6], edge_order=2), gradient(t, 0.1, axis=(2, 0))
trapezoid(v), trapezoid(v, x), trapezoid(m, x[:4], axis=0), trapezoid(k, dx=2), trapezoid(m, f)
ediff1d(m), ediff1d(i, [1, 2], 0), interp(m, x - 3, v), interp(2, x, i)
interp(v, x, w, -1, period=3)
convolve(v, w[:3]), convolve(i, [1, 2], "same"), correlate(v, w[:4]), correlate(z[0], z[1], "full")
angle(z), angle(v, True), angle(1j), fix(m * 3), sinc(r_[0, v]), sinc(f)
sinc(0), i0(v * 20), float(i0(2).round(9))
unwrap(x * 3 % 6), unwrap(m * 4, axis=0), unwrap(i, period=4), unwrap(m * 4, 5), unwrap(f)
[window(M) for window in (bartlett, blackman, hamming, hanning) for M in (0, 1, 6)], kaiser(7, 8)
polyval(v[:4], m), polyval([1, 2], 3), polyval([1, 2.5], f), polyadd(v, i[:3]), polysub([1], v)
polymul(v[:3], [0, 1, 2]), polydiv(v[:6], w[:3]), polydiv([1, 3, 2], [1, 1]), polyder(i, 2)
polyint(v), polyint(i, 2, [1, 2]), sort(roots([1, -6, 11, -6, 0])), sort_complex(roots([2, 0, 8]))
poly([1, 2, 3]), poly([1j, -1j]), poly(m[:3, :3]), polyfit(x, v, 3), polyfit(i, c_[v, w], 1, w=w)
polyfit(x, v, 2, full=True), polyfit(x, v, 1, cov=True), polyfit(x, c_[v, w], 1, cov="unscaled")
(p := poly1d([1, -2.5, 3]))(v), (p * p - 2 * p + 1).c, (p**2).deriv().c, p(p).c, p.integ().c
str(p := poly1d([0, 2, 0.5, 1])), repr(p), p.order, p[1], p[7], (p / 2).c, list(p), bool(p == p)
apply_along_axis(sum, 1, t), apply_along_axis(lambda a: outer(a, a[:2]), 1, t)
apply_over_axes(sum, t, [0, 2]), vectorize(lambda a, b: a if a > b else b / 2)(m, v[:6])
vectorize(lambda a, b=1: (a + b, a > 0))(i, b=2), vectorize(float, otypes=[float])(i[:0])
vectorize(polyval, excluded=[0])([1, 2], i), vectorize(dot, signature="(n),(n)->()")(m, v[:6])
packbits(k > 0), packbits(k, 0, "little"), unpackbits(i.astype("u1"), count=-3), binary_repr(5)
unpackbits(k.astype("u1"), 0, 40, "little"), emath.sqrt(v), emath.log(w), emath.arccos([0, 2])
lib.stride_tricks.sliding_window_view(v, 3), lib.stride_tricks.sliding_window_view(m, (2, 3))
lib.stride_tricks.sliding_window_view(t, 2, axis=1)
lib.stride_tricks.as_strided(v, (3, 2), (16, 8))
shares_memory(m, m[1]), shares_memory(v[::2], v[1::2]), may_share_memory(v[::2], v[1::2])
shares_memory(m, m.copy()), may_share_memory(v[:3], v[3:]), shares_memory(z.real, z[::-1])
frombuffer(b"abcd", "u1"), fromiter(range(4), float), fromstring("1 2", sep=" "), loadtxt(["1 2"])
polynomial.polynomial.polyval(m, v[:4]), polynomial.polynomial.polyfit(x, v, [0, 2])
polynomial.chebyshev.chebval(w, m), polynomial.legendre.legvander(v, 3)
polynomial.legendre.leggauss(9)
polynomial.hermite.hermgauss(6), polynomial.laguerre.laggauss(5), polynomial.hermite_e.hermegauss(4)
polynomial.chebyshev.cheb2poly(v), polynomial.laguerre.lagint(v, 2, [1])
polynomial.hermite.hermder(v)
(p := polynomial.Polynomial.fit(x, v, 3))(x), p.convert().coef, p.deriv().coef, p.integ().coef
(p := polynomial.Chebyshev(v[:4], [0, 3])).roots(), (p * p - 1).coef
repr(polynomial.Legendre([1, 2]))
polynomial.Legendre.fit(x, v, 2).convert(kind=polynomial.Polynomial).coef
""".strip().splitlines()

FAULTS = """
average(m, weights=w)
average(v, weights=0 * w)
cov(t)
cov(v, fweights=w)
median(m, 2)
quantile(v, 1.5)
percentile(v, 50, weights=w)
nanargmax(n * nan)
bincount(-i)
bincount(v)
digitize(v, [0, 2, 1])
histogram(n)
histogram(v, 0)
histogram(v, [1, 0])
histogram(v, "wide")
vstack([v, m])
block([[v], v])
split(v, 2)
vsplit(v, 1)
delete(v, 11)
insert(v, 12, 0)
pad(v, -1)
pad(v, 1.5)
pad(v, 1, "edge", end_values=1)
rot90(v)
geomspace(0, 1)
diag(t)
unravel_index(12, (3, 4))
ravel_multi_index((3, 0), (3, 4))
fill_diagonal(v, 0)
select([i], [v])
gradient(v[:1])
gradient(m, 1, 2, 3)
convolve(v, [])
polyfit(x, v[:3], 1)
asarray_chkfinite(n)
lib.stride_tricks.sliding_window_view(v, 12)
lib.stride_tricks.sliding_window_view(v, 2).fill(0)
""".strip().splitlines()
