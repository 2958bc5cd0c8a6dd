"""Factorisations and solvers beside NumPy's, judged in long double or by mpmath."""

import re
import runpy
from pathlib import Path

import mpmath
import numpy as np
import pytest
from support import SEED, assert_same

import isobit

EPSILON = np.finfo(float).eps
ORDERS = [1, 2, 3, 5, 16, 25, 26, 37, 70]
EACH_KIND = pytest.mark.parametrize("dtype", [np.float64, np.complex128])


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)


def random(rng, shape, dtype=np.float64):
    imaginary = 1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else 0
    return (rng.normal(size=shape) + imaginary).astype(dtype)


def adjoint(a):
    return a.swapaxes(-1, -2).conj()


def long(a):
    return np.asarray(a, np.clongdouble if np.iscomplexobj(a) else np.longdouble)


def with_values(rng, shape, values, dtype):
    u, v = (np.linalg.qr(random(rng, (side, len(values)), dtype)).Q for side in shape)
    return (u * values) @ adjoint(v)


def hard_matrices(rng, m, n, dtype):
    least = min(m, n)
    plain = random(rng, (m, n), dtype)
    yield plain
    yield with_values(rng, (m, n), np.logspace(0, -15, least), dtype)
    yield with_values(rng, (m, n), np.arange(least) % 3, dtype)
    yield with_values(rng, (m, n), 1 + 1e-14 * np.arange(least), dtype)
    yield plain * np.logspace(0, -40, n)
    yield plain * np.logspace(-120, 0, m)[:, None]
    yield plain * 1e300
    yield plain * 1e-300
    yield np.ones((m, n), dtype)
    yield np.zeros((m, n), dtype)
    yield np.eye(m, n, dtype=dtype) + np.eye(m, n, 1)
    yield np.eye(m, n, -1, dtype=dtype)


def hard_hermitian(rng, n, dtype):
    for a in hard_matrices(rng, n, n, dtype):
        yield a + adjoint(a)
    q = np.linalg.qr(random(rng, (n, n), dtype)).Q
    for values in (np.arange(n) % 3, np.logspace(0, -15, n), 1 + 1e-14 * np.arange(n)):
        a = (q * values) @ adjoint(q)
        yield a + adjoint(a)
    # Wilkinson's matrix has pairs of close eigenvalues; several of them are glued weakly.
    off = np.diag(np.where(np.arange(n - 1) % 21 == 20, 1e-9, 1), 1)
    yield (np.diag(abs(np.arange(n) % 21 - 10)) + off + off.T).astype(dtype)


def relative(difference, whole):
    return float(np.linalg.norm(long(difference)) / (np.linalg.norm(long(whole)) or 1))


def loss_of_orthogonality(q):
    identity = np.eye(q.shape[1])
    return relative(adjoint(long(q)) @ q - identity, identity)


def assert_no_worse(errors):
    """`errors` has our measures and NumPy's for each case, whose backward error is the largest.

    One case may be unlucky; all together are not, in any measure.
    """
    ours, theirs = np.array(errors).swapaxes(0, 1) / EPSILON
    assert not np.argwhere(~(ours.max(1) <= 2 * theirs.max(1) + 6)).tolist()
    assert np.all(ours.mean(0) <= 1.1 * theirs.mean(0) + 0.1), (ours.mean(0), theirs.mean(0))


def both(name, error, *arrays, **options):
    results = (getattr(library, name)(*arrays, **options) for library in (isobit, np.linalg))
    return [error(*arrays, result) for result in results]


def assert_signs_follow_the_rule(vectors):
    sizes = abs(vectors)
    is_largest = sizes >= sizes.max(0) * (1 - 4 * EPSILON)
    assert np.all((is_largest & (vectors.imag == 0) & (vectors.real > 0)).any(0))
    if not np.iscomplexobj(vectors):
        assert np.all(np.take_along_axis(vectors, sizes.argmax(0)[None], 0) > 0)


@EACH_KIND
def test_solves_and_cholesky_are_backward_stable(rng, dtype):
    def of_solve(a, b, x):
        return relative(long(a) @ x - b, abs(long(a)) @ abs(x))

    def of_cholesky(a, lower):
        assert not np.triu(lower, 1).any()
        return relative(long(lower) @ adjoint(lower) - a, a)

    errors = []
    for n in [*ORDERS, 150]:
        for condition, scale in [(1, 1), (12, 1), (4, 1e200), (4, 1e-200)]:
            a = with_values(rng, (n, n), np.logspace(0, -condition, n), dtype)
            definite = (a @ adjoint(a) + 1e-13 * np.eye(n)) * scale
            solve = both("solve", of_solve, a * scale, random(rng, (n, 3), dtype))
            inverse = both("inv", lambda a, x: of_solve(a, np.eye(len(a)), x), a * scale)
            errors.append(np.transpose([solve, inverse, both("cholesky", of_cholesky, definite)]))
    assert_no_worse(errors)


@EACH_KIND
def test_qr_is_accurate_and_has_numpys_signs(rng, dtype):
    def error(a, factors):
        q, r = factors
        assert not np.tril(r, -1).any()
        return relative(long(q) @ r - a, a), loss_of_orthogonality(q)

    errors = []
    for m, n in [(1, 1), (3, 3), (2, 5), (30, 9), (60, 60), (50, 80), (600, 21), (140, 135)]:
        errors += [both("qr", error, a) for a in hard_matrices(rng, m, n, dtype)]
        a = random(rng, (m, n), dtype)
        for ours, theirs in zip(isobit.qr(a, "complete"), np.linalg.qr(a, "complete"), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-11, strict=True)
    assert_no_worse(errors)


@EACH_KIND
def test_eigh_is_accurate_on_hard_matrices(rng, dtype):
    def error(a, results):
        w, v = results
        assert np.all(np.diff(w) >= 0)
        return relative(long(a) @ v - long(v) * w, a), loss_of_orthogonality(v)

    errors = []
    for n in ORDERS:
        for a in hard_hermitian(rng, n, dtype):
            errors.append(both("eigh", error, a))
            w, v = isobit.eigh(a)
            assert_signs_follow_the_rule(v)
            assert relative(isobit.eigvalsh(a) - w, w) < 8 * EPSILON
    assert_no_worse(errors)


@EACH_KIND
def test_eig_is_accurate_on_hard_matrices(rng, dtype):
    for n in [1, 2, 3, 4, 7, 37]:
        cycle = np.roll(np.eye(n, dtype=dtype), 1, 0)
        for a in [*hard_matrices(rng, n, n, dtype), cycle]:
            values, vectors = isobit.eig(a)
            residual = long(a) @ long(vectors) - long(vectors) * long(values)
            assert abs(residual).max() <= 10 * n * EPSILON * abs(a).max()
            np.testing.assert_allclose(np.linalg.norm(vectors, axis=0), 1, rtol=(n + 2) * EPSILON)
            assert abs(long(values).sum() - long(a).trace()) <= 10 * n * EPSILON * abs(a).max()


def test_a_real_matrix_has_real_or_conjugate_eigenvalues(rng):
    stack = random(rng, (20, 9, 9))
    for a, values, vectors in zip(stack, *isobit.eig(stack), strict=True):
        np.testing.assert_allclose(np.sort(values), np.sort(np.linalg.eigvals(a)), atol=1e-12)
        assert_same(isobit.eigvals(a), values)
        first = np.flatnonzero(values.imag > 0)
        assert_same(values[first + 1], values[first].conj())
        np.testing.assert_array_equal(vectors[:, first + 1], vectors[:, first].conj())
        assert not vectors[:, values.imag == 0].imag.any()
    scales = np.logspace(-30, 30, 9)
    graded = isobit.eigvals(stack[0] * scales / scales[:, None])
    np.testing.assert_allclose(np.sort(graded), np.sort(isobit.eigvals(stack[0])), atol=1e-12)
    assert sorted(isobit.eigvals(np.tril(stack[0])).real) == sorted(stack[0].diagonal())


@EACH_KIND
def test_svd_is_accurate_on_hard_matrices(rng, dtype):
    def error(a, results):
        u, s, vh = results
        assert np.all(np.diff(s) <= 0) and s[-1] >= 0
        product = long(u[:, : len(s)]) * s @ vh[: len(s)]
        return relative(product - a, a), loss_of_orthogonality(u), loss_of_orthogonality(vh)

    errors = []
    for m, n in [*zip(ORDERS, ORDERS, strict=True), (5, 1), (2, 7), (40, 33), (28, 75)]:
        for a in hard_matrices(rng, m, n, dtype):
            errors.append(both("svd", error, a))
            u, s, _ = isobit.svd(a, full_matrices=False)
            assert_signs_follow_the_rule(u)
            assert relative(isobit.svdvals(a) - s, s) < 8 * EPSILON
    assert_no_worse(errors)


@EACH_KIND
def test_large_matrices_take_every_blocked_path(rng, dtype):
    a = random(rng, (600, 530), dtype)
    u, s, vh = isobit.svd(a, full_matrices=False)
    hermitian = a @ adjoint(a)
    w, v = isobit.eigh(hermitian)
    for got, wanted in [
        (u * s @ vh, a),
        (v * w @ adjoint(v), hermitian),
        (adjoint(u) @ u, np.eye(530)),
        (vh @ adjoint(vh), np.eye(530)),
        (adjoint(v) @ v, np.eye(600)),
        (isobit.svdvals(a), s),
        (isobit.eigvalsh(hermitian), w),
    ]:
        assert relative(got - wanted, wanted) < 25 * EPSILON


@pytest.mark.parametrize("n", [8, 27])
def test_the_small_values_of_a_graded_matrix_keep_their_digits(rng, n):
    scales = np.logspace(0, -n, n)
    plain = random(rng, (n, n))
    tridiagonal = np.triu(np.tril(plain + plain.T, 1), -1) + 4 * n * np.eye(n)
    hermitian = tridiagonal * np.outer(scales, scales)
    bidiagonal = np.triu(np.tril(plain, 1)) * scales[::-1]
    with mpmath.workdps(2 * n + 30):
        eigenvalues = mpmath.eigsy(mpmath.matrix(hermitian), eigvals_only=True)
        singular = mpmath.svd_r(mpmath.matrix(bidiagonal), compute_uv=False)
    for name, a, exact in [("eigvalsh", hermitian, eigenvalues), ("svdvals", bidiagonal, singular)]:
        exact = np.array(list(exact), float)
        ours, theirs = both(name, lambda _, values, x=exact: abs(values / x - 1).max(), a)
        assert ours <= 2 * theirs + 8 * EPSILON, name


@EACH_KIND
def test_lstsq_pinv_and_rank_agree_with_numpy(rng, dtype):
    for m, n in [(1, 1), (6, 3), (3, 6), (9, 9), (70, 40), (35, 50)]:
        for rank in {min(m, n), min(m, n) // 2}:
            a = (
                with_values(rng, (m, n), rng.uniform(1, 9, rank), dtype)
                if rank
                else np.zeros((m, n))
            )
            for b in (random(rng, m, dtype), random(rng, (m, 6))):
                x, residuals, found, values = isobit.lstsq(a, b, 1e-12)
                wanted = np.linalg.lstsq(a, b, 1e-12)
                np.testing.assert_allclose(x, wanted[0], atol=1e-13, strict=True)
                np.testing.assert_allclose(values, wanted[3], atol=1e-13, strict=True)
                squares = np.atleast_1d((abs(a @ x - b) ** 2).sum(0))
                np.testing.assert_allclose(residuals, squares if m > n else squares[:0])
                assert found == rank
            np.testing.assert_allclose(isobit.pinv(a, 1e-12), np.linalg.pinv(a, 1e-12), atol=1e-13)
            assert isobit.matrix_rank(a) == rank
    a = random(rng, (8, 3), dtype)
    b = random(rng, 8, dtype)
    for scale in (2.0**900, 2.0**-900):
        assert_same(isobit.lstsq(a * scale, b * scale)[0], isobit.lstsq(a, b)[0])


def test_an_ill_conditioned_fit_is_no_worse_than_numpys(rng):
    errors = []
    for _ in range(8):
        a = np.vander(rng.uniform(0, 4, 30), 9)
        b = random(rng, 30)
        with mpmath.workdps(60):
            exact = np.array(list(mpmath.qr_solve(mpmath.matrix(a), mpmath.matrix(b))[0]), float)
        errors.append(both("lstsq", lambda a, b, fit, x=exact: relative(fit[0] - x, x), a, b))
    ours, theirs = np.log(errors).mean(0)
    assert ours <= theirs


@EACH_KIND
def test_a_determinant_overflows_only_at_the_end(rng, dtype):
    for n in (1, 2, 9, 300):
        a = random(rng, (n, n), dtype)
        np.testing.assert_allclose(isobit.slogdet(a * 1e200), np.linalg.slogdet(a * 1e200), 1e-10)
        np.testing.assert_allclose(isobit.det(a / n**0.5), np.linalg.det(a / n**0.5), 1e-10)
    assert isobit.det(np.diag([2.0**900, 2.0**900, 2.0**-1070, -3 * 2.0**-730]).astype(dtype)) == -3
    assert isobit.slogdet(np.ones((3, 3), dtype)) == (0, -np.inf)
    assert isobit.slogdet(np.array([[1 + 2.0**-40]], dtype))[1] == pytest.approx(2.0**-40, 1e-12, 0)


CALLS = [
    ("inv", {}),
    ("det", {}),
    ("slogdet", {}),
    ("cholesky", {}),
    ("cholesky", {"upper": True}),
    ("qr", {}),
    ("qr", {"mode": "r"}),
    ("eigh", {"UPLO": "U"}),
    ("eigvalsh", {}),
    ("svd", {}),
    ("svd", {"compute_uv": False}),
    ("pinv", {}),
]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.complex64, np.float64])
@pytest.mark.parametrize("shape", [(4, 4), (2, 3, 5, 5), (2, 150, 3, 3), (0, 2, 2), (2, 0, 0)])
def test_types_shapes_and_views_are_numpys(rng, dtype, shape):
    n = shape[-1]
    a = (3 * random(rng, shape, dtype) + np.diag(40 + 30 * np.arange(n))).astype(dtype)
    view = np.repeat(a.swapaxes(-1, -2)[..., ::-1], 2, -1)[..., ::-2].swapaxes(-1, -2)
    for name, options in CALLS:
        ours, strided, theirs = (
            as_tuple(getattr(library, name)(operand, **options))
            for library, operand in [(isobit, a), (isobit, view), (np.linalg, a)]
        )
        for got, same, wanted in zip(ours, strided, theirs, strict=True):
            assert_same(same, got)
            # NumPy's pseudoinverse of no integers is of integers.
            wanted = wanted.astype(float) if wanted.dtype == np.int16 else wanted
            unsigned = abs if name in ("eigh", "svd") else np.asarray
            np.testing.assert_allclose(unsigned(got), unsigned(wanted), 1e-5, 1e-6, strict=True)


def test_solve_broadcasts_and_a_stack_changes_no_bit(rng):
    for n in (3, 70):
        for first, second in [((), (4,)), ((2, 1), (3,)), ((1, 1), (2, 3)), ((4,), ())]:
            a = random(rng, (*first, n, n))
            b = random(rng, (*second, n, 2), np.complex64)
            x = isobit.solve(a, b)
            np.testing.assert_allclose(x, np.linalg.solve(a, b), 1e-8, strict=True)
            last = [each.reshape(-1, *each.shape[-2:])[-1] for each in (a, b, x)]
            assert_same(isobit.solve(*last[:2]), last[2])
            assert_same(isobit.solve(a, np.ones(n)), isobit.solve(a, np.ones((n, 1)))[..., 0])


@pytest.mark.parametrize("shape", [(3, 0), (0, 3)])
def test_a_matrix_may_be_empty(shape):
    a = np.ones(shape)
    for name, *rest in [("qr", "complete"), ("svd",), ("pinv",), ("lstsq", np.ones(shape[0]))]:
        ours, theirs = (as_tuple(getattr(each, name)(a, *rest)) for each in (isobit, np.linalg))
        for got, wanted in zip(ours, theirs, strict=True):
            assert np.array_equal(got, wanted)


def test_errors_say_which_matrix():
    a = np.tile(np.eye(30), (2, 3, 1, 1))
    a[1, 1:, 7, 7] = 0
    with pytest.raises(np.linalg.LinAlgError, match=r"`a` is singular, at index \(1, 1\) of the"):
        isobit.solve(a, np.ones(30))
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite, at index 1 of the"):
        isobit.cholesky(a[1])
    with pytest.raises(
        np.linalg.LinAlgError, match=re.escape("square matrices, but `a` is (2, 3)")
    ):
        isobit.inv(np.ones((2, 3)))
    for odd in (np.nan, np.inf):
        a[1, 1:, 7, 7] = odd
        for function in (isobit.eigh, isobit.svd, isobit.pinv):
            with pytest.raises(np.linalg.LinAlgError, match=r"infinity, at index \(1, 1\)"):
                function(a)
        assert np.isfinite(isobit.qr(a)[1]).all((-1, -2)).tolist() == [[1, 1, 1], [1, 0, 0]]
    unused = np.triu(np.full((30, 30), np.nan), 1)
    assert_same(isobit.eigvalsh(np.eye(30) + unused), np.ones(30))
    assert_same(isobit.cholesky(np.eye(30) + unused), np.eye(30))


def test_a_result_may_replace_its_operand(rng):
    a = random(rng, (70, 70)) + 70 * np.eye(70)
    for function in (isobit.inv, isobit.cholesky):
        copy = a.copy()
        function(copy, out=copy)
        assert_same(copy, function(a))


def test_the_regression_example_has_the_textbook_errors():
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "regression.py"))
    design = np.column_stack([np.ones(len(names["age"])), names["area"], names["age"]])
    x, squares, *_ = np.linalg.lstsq(design, names["price"])
    variances = squares / (len(design) - 3) * np.linalg.inv(design.T @ design).diagonal()
    np.testing.assert_allclose(names["fit"]["coefficient"], x, 1e-10)
    np.testing.assert_allclose(names["fit"]["error"], np.sqrt(variances), 1e-10)
