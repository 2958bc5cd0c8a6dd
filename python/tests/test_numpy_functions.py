"""The functions of the array API standard in `isobit.numpy`, with NumPy's further arguments."""

import numpy
import pytest
from numpy_cases import assert_alike, check, check_error, check_view, lines
from support import DEVICES, assert_same

import isobit.numpy

CREATION = """
    np.array([1, 2.5]), np.array([[True]], ndmin=3), np.array(3, "f4"), np.array([v, w])
    np.asarray(range(3)), np.asanyarray(m.T), np.ascontiguousarray(o), np.copy(m.T).strides
    np.asfortranarray(m).strides, np.ones((2, 3), order="F").strides, np.ones_like(m.T).strides
    np.ones(3), np.ones((), int), np.ones([2, 0], np.complex64), np.zeros((2, 3), bool)
    np.full(3, 2), np.full((2, 6), v), np.full(2, 2.7, int), np.full(2, True), np.full(1, f[0, 0])
    np.zeros_like(i), np.ones_like(z), np.full_like(i, 2.5), np.zeros_like(f, int, shape=(2,))
    np.zeros_like([1, 2]), np.ones_like(2.0), np.empty_like(f).dtype, np.empty_like(m.T).strides
    np.eye(3), np.eye(2, 4, 1, int), np.eye(3, k=-1), np.eye(2, k=5), np.identity(0), np.eye(1)
    np.arange(5), np.arange(2, 9, 3), np.arange(1, 0, -0.3), np.arange(3, dtype="f4"), np.arange(0)
    np.arange(k[0]), np.arange(np.float32(2)), np.arange(stop=3)
    np.arange(5, 1), np.arange(2, step=0.5)
    np.arange(2048), np.arange(2049), np.arange(2047, 2048, 5), np.arange(-1, 3), np.arange(3, 3)
    np.arange(3000), np.arange(250, 256, dtype="u1"), np.arange(10, -7, -4, np.int32)
    np.arange(2**62, 2**62 + 2)
    np.linspace(0, 1), np.linspace(0, 1, 4, False, True), np.linspace(v, 2, 3, axis=1)
    np.linspace(0, 10, 4, dtype=int), np.linspace(1j, 2, 3), np.linspace(0, 1, 1, retstep=True)
    np.linspace(f[0, 0], 1, 3), np.linspace([0, 1], (2, 3), k[0]), np.linspace(0, 1, 0)
    np.meshgrid(v, k), np.meshgrid(v, u, [1], indexing="ij"), np.meshgrid(v, u, sparse=True)
    np.tril(m), np.triu(t, 1), np.tril(b, -1), np.triu(v)
    np.copyto(m, v[:4]); np.copyto(f, 0, where=b); np.copyto(i, m, "unsafe"); None
"""
SHAPES = """
    np.shape(t), np.shape([[1, 2]]), np.ndim(3), np.ndim([v, w]), np.size(t), np.size(t, 1)
    np.broadcast_shapes((3, 1), 4), np.broadcast_arrays(m, v[:4], 1), np.broadcast_to(2, (2,))
    np.concatenate([m, i]), np.concatenate((f, f), 1), np.concatenate([m, v], None), np.concat(t)
    np.concatenate([e, m.T]), np.concatenate([[1], u]), np.concatenate([i, i], dtype="f4")
    np.concatenate([m.T, m.T]).strides, np.concatenate([w[:3], w[:3]], out=v)
    np.stack([v, k]), np.stack([m, f], -1), np.stack([1, 2.5]), np.unstack(m, axis=1), np.unstack(v)
    np.roll(v, 2), np.roll(m, -1), np.roll(t, (1, 2), (0, -1)), np.roll(m, 1, [0, 1]), np.roll(e, 1)
    np.repeat(v, [0, 0, 2, 0, 1, 0]), np.repeat(v, 0 * k), np.concatenate([t, t[..., :1]], 2)
    np.tile(v, 2), np.tile(m, (2, 1, 2)), np.tile(3, 2), np.tile(i, k[:2]), np.tile(m, 0)
    np.repeat(m, 2), np.repeat(m, [1, 0, 2], 0), np.repeat(v, k), np.repeat(3, 2), m.repeat(k[2], 1)
    np.diagonal(t), np.diagonal(t, 1, 2, 1), m.diagonal(-1)
    m.diagonal(9), m.diagonal().flags.writeable
    np.take(m, [0, -1]), np.take(m, 5), m.take(i, 1, mode="wrap")
    np.take(v, i, mode="clip"), np.take(v, [])
    np.take_along_axis(m, np.argsort(m), 1), np.take_along_axis(m, k, None)
    np.put(m, [0, 5, 7], [1, 2]); i.T.put(13, 4, mode="wrap"); None
    np.compress([1, 0, 1], m, 0), m.compress(b[0]), np.choose(k, [v, w, 0, 1])
    np.choose(i, [1, 2], mode="clip")
    np.nonzero(i), np.where(b), np.where(b, f, 0), np.where(b, 1, 2.5)
    np.where(True, 1, 2), np.where([1, 0], (1, 2), 3)
    np.clip(m, 0, None), np.clip(i, a_min=-1, a_max=2.5), m.clip(max=0)
    np.clip(u, -1, 300), np.clip(3, 0, 2)
    np.clip(m, 0, 1, out=m), np.round(f, 1), np.around(i * 7, -1)
    np.round(2.5), z.round(), np.round(b)
    np.real(z), np.imag(m), np.real(2j), np.imag(z[0, 0]), z.conj(), np.astype(m, np.int8)
"""
VIEWS = """
    np.reshape(m, (4, 3))
    np.reshape(m.T, -1)
    np.reshape(m.T, -1, order="F")
    np.ravel(m.T, "K")
    np.transpose(t, (1, 0, 2))[0]
    np.matrix_transpose(t)[0]
    np.swapaxes(t, 0, 2)[1]
    np.moveaxis(t, [0, 1], [-1, 0])[0]
    np.squeeze(t[:1, ::2, 1:2])
    t[:, :1].squeeze(1)
    np.expand_dims(m.T[::2], (0, -1))
    np.flip(m, 1)[:, :1]
    np.flip(t)[0]
    np.unstack(t, axis=1)[1]
    np.broadcast_arrays(m, 1)[0]
    np.real(z)
    np.imag(z)
    m.conj()
    np.asarray(m)
    np.arange(3)
    np.array(m)
    np.astype(m, float, copy=False)
    np.meshgrid(v, copy=False)[0]
    np.meshgrid(v)[0]
    np.take(m, 1, 0)
    np.tile(m, 1)
    np.roll(m, 0)
    np.repeat(m, 1, 0)
    np.clip(m, None, None)
    np.positive(m)
    np.concatenate([m])
    np.sum(m, ())
    np.subtract.reduce(m[:1])
    np.diff(m, 0)
    np.einsum("ii->i", a)
    np.einsum("...ji", t)[0]
    m.flat[::2]
    copy.copy(m)
"""
REDUCTIONS = """
    np.sum(m), m.sum(0), t.sum((0, -1), keepdims=True), np.sum(b)
    u.sum(), np.sum([1, 2]), np.sum(3), z.sum(1)
    np.sum(u, dtype="u1"), f.sum(dtype=float), m.sum(dtype=int), np.sum(e, 0)
    o.sum(0), np.sum((1, 2.5)), b.sum(dtype=bool)
    m.sum(initial=2), m.sum(1, where=b), np.sum(m, 0, out=v[:4])
    f.sum(keepdims=True), h.sum(), i.sum(k[1])
    np.prod(m), i.prod(0), np.prod(m.shape), np.prod(()), f.prod(initial=2, where=b)
    z.prod(1), u.prod(dtype="u1")
    m.max(), m.min(0), t.max((0, 2), keepdims=True), np.amax(n)
    b.min(), np.max([1, 5]), o.max(), e.max(1)
    m.max(initial=1), np.min(i, 1, initial=0, where=b), e.max(0, initial=3), np.max(m, 0, v[:4])
    z.max(), z.min(0), z.argmax(), z.argmin(1, keepdims=True), np.argmax(n + 1j)
    m.argmax(), m.argmin(1), np.argmax(n), b.argmax(0, keepdims=True)
    np.argmin(t, keepdims=True), o.argmax()
    b.any(), b.all(0), np.any(m > 9, keepdims=True), np.all(e), np.all(b, where=b)
    np.any(m, 1, where=~b), np.all(True)
    np.count_nonzero(i, 0), int(np.count_nonzero(b)), np.count_nonzero(z, keepdims=True)
    m.mean(), f.mean(0), i.mean(1, keepdims=True), b.mean()
    z.mean(), h.mean(), np.mean(e), np.mean([1, 2])
    f.mean(dtype=float), i.mean(dtype="f4"), f.mean(where=b)
    i.mean(0, where=b), np.mean(m, 0, out=v[:4])
    m.var(), f.std(0), i.var(1, ddof=1), z.std(), np.std(t, (0, 1), keepdims=True)
    np.var(m, correction=1)
    m.var(ddof=0.5), f.std(where=b), z.var(where=b), f.var(dtype=float)
    np.var(m, 1, mean=m.mean(1, keepdims=True))
    m.cumsum(), i.cumsum(1), u.cumsum(dtype="u1"), b.cumprod(0)
    np.cumprod(z, 1), np.cumsum(o), np.cumsum(w, out=v)
    np.cumulative_sum(v, include_initial=True), np.cumulative_prod(i, axis=1, include_initial=True)
    np.trace(m), t.trace(1, 1, 2), np.trace(i, dtype=float), np.trace(b)
    np.diff(m), np.diff(i, 2, 0), np.diff(b), np.diff(k, prepend=0)
    np.diff(f, append=f[:, :2]), np.diff(v, 9)
"""
ORDER = """
    np.sort(m.T).strides, np.sort(m.T, 0), t.T.cumsum(1), t.T.cumsum(0).strides, t.T.sum(0).strides
    np.roll(t.T, (1, 2), (0, 1)), np.roll(m.T, 1, 0).strides, np.roll(m.T, 1).strides, t.T.max(1)
    np.sort(m), np.sort(i, 0), np.sort(t, None), np.sort(n)
    np.sort(z), np.sort(b), np.sort(e, kind="stable")
    np.argsort(m), i.argsort(0, "stable"), np.argsort(n, stable=True)
    np.argsort(z, None, "stable"), np.argsort(o)
    m.sort(); i.T.sort(axis=0); v[::2].sort(); None
    np.partition(m, 1)[:, 1], np.argpartition(v, [0, -1])[[0, -1]]
    np.searchsorted(np.sort(v), w), np.searchsorted([1, 2, 2], 2, "right")
    v.searchsorted(0, sorter=v.argsort())
    np.unique(i), np.unique(k, True, True, True), np.unique(n)
    np.unique(n, equal_nan=False), np.unique(z)
    np.unique(e, True, True, True), np.unique(3), np.unique(n, True, True, True)
    np.unique(b, return_inverse=True)
    np.unique(b.T, True, True, True, axis=0), np.unique(i % 2, axis=1)
    np.unique(k, axis=0), np.unique(e, axis=0)
    np.unique_all(i), np.unique_counts(k), np.unique_inverse(i), np.sort(np.unique_values(n))
"""
PRODUCTS = """
    np.dot(v, w), m.dot(a), np.dot(m, a[0]), np.dot(2, v), np.dot(t, s)
    np.dot(t, a[0]), np.dot(i, i.T), np.dot(o, t)
    np.dot([1, 2], [3, 4]), np.dot(z, z.T), np.dot(b, b.T), np.dot(e.T, e)
    np.dot(a[0], s), np.dot(a, a, out=p)
    np.matmul(t, s), np.matmul(v, w), np.matmul(i, i.T, dtype=float)
    np.matmul(a, a, out=p), np.matmul(f, a[0])
    np.vdot(z, m), np.inner(t, m), np.inner(v, w), np.inner(2, m)
    np.inner(m, a[0]), np.outer(m, k), np.outer(2, [1])
    np.tensordot(t, m), np.tensordot(m, a, 1), np.tensordot(v, m, 0)
    np.tensordot(t, s, ([0, 2], [0, 1])), np.tensordot(m, m)
    np.vecdot(z, m), np.vecdot(t, m, axis=-2), np.vecdot(v, w), np.vecdot(i, i, keepdims=True)
    np.einsum("ij,jk", m, a), np.einsum("ii", a), np.einsum("...j,...j->...", t, m)
    np.einsum("ij->", i), np.einsum("ii->i", a)
    np.einsum(m, [0, 1], a, [1, 2], [2, 0]), np.einsum(t, [..., 1], [...])
    np.einsum("i,i", k, k, dtype=float), np.einsum("ij,j", m, a[0], optimize=True)
    np.cross(v[:3], w[:3]), np.cross(m, i, axis=0), np.cross([1, 2], [3, 4])
    np.cross(m.T, [1, 2]), np.cross(m, m.T, 0, 1, 0)
"""
LINALG = """
    np.linalg.solve(a, m.T), np.linalg.solve(s, a[0]), np.linalg.inv(s)
    np.linalg.det(a), np.linalg.slogdet(s)
    np.linalg.cholesky(p), np.linalg.cholesky(p, upper=True), np.linalg.qr(m.T)
    np.linalg.qr(m, "r"), np.linalg.det([[1, 2], [3, 4]])
    np.linalg.eigvalsh(p), abs(np.linalg.eigh(p).eigenvectors)
    np.linalg.svd(m).S, np.linalg.svd(f, compute_uv=False)
    np.sort(np.linalg.eigvals(a)), np.sort(np.linalg.eig(p).eigenvalues), np.linalg.eig(p)[1].dtype
    np.sort(abs(np.linalg.eigvals(z[:, :3])))
    np.linalg.lstsq(m.T, a[0]), np.linalg.lstsq(np.ones((4, 2)), a, rcond=None)[:3]
    np.linalg.lstsq(m, m, -1)
    np.linalg.pinv(m), np.linalg.pinv(t, 0.5), np.linalg.pinv(f, rtol=None)
    np.linalg.matrix_rank(s), np.linalg.matrix_rank(m, 1)
    [np.linalg.norm(v, order) for order in (None, 0, 1, 2, 3, -1, 0.5, np.inf, -np.inf)]
    [np.linalg.norm(z, order) for order in (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)]
    np.linalg.norm(t), np.linalg.norm(i, axis=1), np.linalg.norm(t, 1, (2, 0), True)
    np.linalg.norm(f, keepdims=True), np.linalg.norm(u)
    np.linalg.vector_norm(t, axis=(0, 2), ord=1), np.linalg.vector_norm(f, ord=3)
    np.linalg.matrix_norm(t, ord=2, keepdims=True)
    [np.linalg.cond(s, order) for order in (None, -2, 1, "fro", np.inf)]
    np.linalg.cond(0 * a), np.linalg.cond(0 * a, 1)
    [np.linalg.matrix_power(a, power) for power in (0, 1, 2, 5, -3)]
    np.linalg.matrix_power(i[:, :3], 4)
    np.linalg.multi_dot([m, a, p, m.T]), np.linalg.multi_dot([a[0], a, p, a[1]])
    np.linalg.multi_dot([m, a])
    np.linalg.tensorinv(a.reshape(4, 2, 2), 1), np.linalg.tensorsolve(a.reshape(2, 2, 4), m[:2, :2])
    np.linalg.cross(m.T, i.T), np.linalg.outer(v, k), np.linalg.diagonal(t, offset=1)
    np.linalg.trace(t)
"""
FFT = """
    np.fft.fft(v), np.fft.ifft(z, 5, 0, "ortho"), np.fft.rfft(f)
    np.fft.irfft(z), np.fft.hfft(z), np.fft.ihfft(k)
    np.fft.fft2(t), np.fft.ifft2(z, [2, 5]), np.fft.rfft2(t, axes=(0, 1))
    np.fft.irfft2(z), np.fft.fft(m, out=z)
    np.fft.fftn(t), np.fft.ifftn(t, axes=[0]), np.fft.rfftn(t, (2, 2), (1, 2))
    np.fft.irfftn(z, norm="forward")
    np.fft.fftfreq(5), np.fft.rfftfreq(k[0], w[0]), np.fft.fftshift(t)
    np.fft.ifftshift(i, 0), np.fft.fft([1, 2])
"""
LARGE = """
    np.concatenate([x, x.T]), np.stack([x, 2 * x], -1), np.repeat(x, k[0] % 3, 0), np.roll(x, 3, 1)
    np.unique(k, True, True, True), np.sum(x, 0, where=k > 4), np.max(x + 1j * k, 1), np.diff(x)
    np.add.at(x, k[0], 1.5), np.maximum.reduceat(x, [0, 9, 30]), np.gcd.reduce(6 * k), x
    np.linalg.norm(x, 1), np.sort(abs(np.linalg.eigvals(x))), np.tensordot(x, x, (0, 0))
"""
ERRORS = """
    np.zeros(-1)
    np.arange(0, 1, 0)
    np.linspace(0, 1, -1)
    np.linspace(0, 1, 2.5)
    np.copyto(i, m)
    np.concatenate([m, v])
    np.concatenate([m, a], 1)
    np.concatenate([m, m], 2)
    np.concatenate([])
    np.concatenate([o, o])
    np.concatenate([m, m], dtype=int)
    np.stack([v, u])
    np.squeeze(m, 0)
    np.expand_dims(v, 3)
    np.moveaxis(t, 0, 3)
    np.repeat(v, [1, 2])
    np.repeat(v, -k)
    np.take(v, [6])
    np.take(v, v)
    np.choose(k, [v, w])
    np.where(b, m)
    m.diagonal().fill(0)
    m.sum(2)
    m.sum((0, 0))
    m.sum(0, out=v)
    e.max()
    e.argmin(0)
    m.max(where=b)
    np.cumulative_sum(m)
    np.sort(o)
    np.partition(v, 6)
    np.dot(m, m)
    np.matmul(v, 2)
    np.tensordot(m, m, 1)
    np.vecdot(v, v[:1])
    np.einsum("ii->i", m)
    np.linalg.inv(0 * a)
    np.linalg.inv(m)
    np.linalg.cholesky(-p)
    np.linalg.eig(a * np.nan)
    np.linalg.norm(t, 2)
    np.linalg.norm(v, "fro")
    np.linalg.matrix_power(m, 2)
    np.fft.fft(v, 0)
    np.fft.fft(v, norm="other")
"""


@pytest.mark.parametrize(
    "line", lines(CREATION + SHAPES + REDUCTIONS + ORDER + PRODUCTS + LINALG + FFT)
)
def test_values_are_numpys(line):
    check(line)


@pytest.mark.parametrize("line", lines(VIEWS))
def test_views_and_copies_are_numpys(line):
    check_view(line)


@pytest.mark.parametrize("line", lines(ERRORS))
def test_errors_are_numpys(line):
    check_error(line)


@pytest.mark.parametrize("line", lines(LARGE))
def test_arrays_past_the_short_path_have_the_same_bits_on_each_device(line):
    rng = numpy.random.default_rng(2)
    values = {"x": rng.normal(size=(70, 70)), "k": rng.integers(0, 9, (70, 70))}

    def results(np, **options):
        return eval(
            line, {"np": np, **{name: np.array(x, **options) for name, x in values.items()}}
        )

    def flattened(results):
        return [x for each in results for x in (each if type(each) is tuple else [each])]

    on_host = results(isobit.numpy, device="cpu")
    assert_alike(on_host, results(numpy))
    for device in DEVICES:
        on_device = flattened(results(isobit.numpy, device=device))
        for got, wanted in zip(on_device, flattened(on_host), strict=True):
            assert_same(got, wanted)
