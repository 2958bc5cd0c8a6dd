"""scikit-learn and SciPy on our arrays, against their results on NumPy's.

test_numpy_libraries.py runs this with SCIPY_ARRAY_API=1.
"""

import numpy
import pytest
import sklearn
from scipy import fft, stats
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import isobit.numpy as np

_rng = numpy.random.default_rng(1)
X = _rng.normal(size=(60, 5)) * [5, 4, 3, 2, 1] + 1
TARGET = X @ _rng.normal(size=5) + _rng.normal(size=60)
CLASSES = numpy.digitize(TARGET, numpy.quantile(TARGET, [0.3, 0.7]))


def assert_ours_and_close(got, wanted, bound=1e-9):
    if isinstance(wanted, tuple):
        for ours, theirs in zip(got, wanted, strict=True):
            assert_ours_and_close(ours, theirs, bound)
        return
    if type(wanted) not in (int, float):
        assert got.__array_namespace__() is np
        assert got.dtype == wanted.dtype
    numpy.testing.assert_allclose(numpy.asarray(got), wanted, bound, bound)


_PCA = ("transform", "components_", "explained_variance_")
_SCALER = ("transform", "inverse_transform")
ESTIMATORS = [
    (PCA(3, svd_solver="full"), None, (*_PCA, "score_samples")),
    (PCA(0.9, svd_solver="covariance_eigh", whiten=True), None, _PCA),
    (PCA(2, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0), None, _PCA),
    (PCA(), None, (*_PCA, "inverse_transform")),
    (Ridge(0.5, solver="svd"), TARGET, ("predict", "coef_", "intercept_")),
    # Its `transform` has the signs of singular vectors, which each library chooses.
    (
        LinearDiscriminantAnalysis(),
        CLASSES,
        ("predict", "predict_proba", "coef_", "explained_variance_ratio_"),
    ),
    (preprocessing.StandardScaler(), None, (*_SCALER, "scale_")),
    (preprocessing.MinMaxScaler(clip=True), None, (*_SCALER, "scale_")),
    (preprocessing.MaxAbsScaler(), None, (*_SCALER, "scale_")),
    (preprocessing.Normalizer(), None, ("transform",)),
    (
        make_pipeline(preprocessing.StandardScaler(), PCA(2), Ridge(solver="svd")),
        TARGET,
        ("predict",),
    ),
]


@pytest.mark.parametrize(("dtype", "bound"), [("f8", 1e-9), ("f4", 1e-3)])
@pytest.mark.parametrize(
    ("estimator", "y", "names"), ESTIMATORS, ids=[str(each[0])[:40] for each in ESTIMATORS]
)
def test_scikit_learn(estimator, y, names, dtype, bound):
    def results(xp):
        x = xp.array(X, dtype)
        target = None if y is None else xp.array(y, dtype if y is TARGET else None)
        fitted = sklearn.clone(estimator).fit(x, target)
        values = [getattr(fitted, name) for name in names]
        return tuple(value(x) if callable(value) else value for value in values)

    with sklearn.config_context(array_api_dispatch=True):
        assert_ours_and_close(results(np), results(numpy), bound)


SCIPY = """
stats.zscore(x), stats.describe(x)[1:], stats.skew(v), stats.kurtosis(x), stats.moment(x, 3)
stats.gmean(abs(x)), stats.hmean(abs(v)), stats.variation(x), stats.sem(v), stats.entropy(abs(x))
stats.ttest_ind(v, w)[:2], stats.ttest_1samp(x, 1.0)[:2], stats.ttest_rel(v, w)[:2]
stats.pearsonr(v, w)[:2], stats.normaltest(v)[:2], stats.jarque_bera(v)[:2]
stats.bartlett(v, w)[:2], stats.rankdata(v)
stats.circmean(v), stats.tmean(v, (0, 5)), stats.quantile(x, 0.3), stats.combine_pvalues(p)[:2]
fft.fft(v), fft.irfft(fft.rfft(x, axis=0), axis=0), fft.fftn(x), fft.ifft2(x), fft.fftshift(x)
fft.hfft(v + 0j), fft.rfftn(x), fft.dct(x), fft.fftfreq(8, xp=xp)
""".strip().splitlines()


@pytest.mark.parametrize("text", SCIPY)
def test_scipy(text):
    def results(xp):
        arrays = {"x": X, "v": X[:, 0], "w": TARGET, "p": [0.1, 0.4, 0.02]}
        names = {name: xp.array(values) for name, values in arrays.items()}
        return eval(text, {"stats": stats, "fft": fft, "xp": xp, **names})

    assert_ours_and_close(results(np), results(numpy))
