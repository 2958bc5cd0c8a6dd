"""isobit.numpy.random: its distributions against SciPy's, and its stream."""

import copy
import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy
import pandas
import pytest
from scipy import stats
from support import EACH_GPU, assert_same, in_new_interpreter

import isobit
import isobit.numpy as np

COUNT = 20_000
# With about a hundred checks, a sound generator fails one for one seed in a thousand.
LEAST_P = 1e-5

DISTRIBUTIONS = [
    ("random", (), stats.uniform()),
    ("uniform", (-1, 3), stats.uniform(-1, 4)),
    ("standard_normal", (), stats.norm()),
    ("normal", (2, 3), stats.norm(2, 3)),
    ("lognormal", (0, 0.5), stats.lognorm(0.5)),
    ("exponential", (2,), stats.expon(scale=2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("rayleigh", (2,), stats.rayleigh(scale=2)),
    ("standard_cauchy", (), stats.cauchy()),
    ("gamma", (2.5, 2), stats.gamma(2.5, scale=2)),
    ("standard_gamma", (0.1,), stats.gamma(0.1)),
    ("beta", (0.5, 3), stats.beta(0.5, 3)),
    ("chisquare", (3,), stats.chi2(3)),
    ("noncentral_chisquare", (0.5, 4), stats.ncx2(0.5, 4)),
    ("f", (3, 7), stats.f(3, 7)),
    ("noncentral_f", (3, 7, 2), stats.ncf(3, 7, 2)),
    ("standard_t", (4,), stats.t(4)),
    ("pareto", (3,), stats.lomax(3)),
    ("power", (3,), stats.powerlaw(3)),
    ("weibull", (1.5,), stats.weibull_min(1.5)),
    ("triangular", (1, 2, 5), stats.triang(0.25, 1, 4)),
    ("vonmises", (0, 2), stats.vonmises(2)),
    ("vonmises", (0, 0), stats.uniform(-numpy.pi, 2 * numpy.pi)),
    ("wald", (2, 3), stats.invgauss(2 / 3, scale=3)),
    ("integers", (-3, 9), stats.randint(-3, 9)),
    ("poisson", (0.3,), stats.poisson(0.3)),
    ("poisson", (19,), stats.poisson(19)),
    ("poisson", (130,), stats.poisson(130)),
    ("poisson", (1e15,), stats.norm(1e15, 1e15**0.5)),
    ("binomial", (1, 0.3), stats.binom(1, 0.3)),
    ("binomial", (10**6, 0.3), stats.binom(10**6, 0.3)),
    ("binomial", (500, 0.9), stats.binom(500, 0.9)),
    ("negative_binomial", (3, 0.4), stats.nbinom(3, 0.4)),
    ("geometric", (0.2,), stats.geom(0.2)),
    ("hypergeometric", (15, 8, 10), stats.hypergeom(23, 15, 10)),
    ("logseries", (0.7,), stats.logser(0.7)),
    ("zipf", (3.5,), stats.zipf(3.5)),
]
EACH = pytest.mark.parametrize(
    ("name", "parameters", "law"), DISTRIBUTIONS, ids=[f"{n}{p}" for n, p, _ in DISTRIBUTIONS]
)


def assert_follows(draws, law):
    draws = numpy.asarray(draws)
    if hasattr(law, "pmf"):
        # A uniform place within each step of the distribution function is uniform overall.
        values, places = numpy.unique(draws, return_inverse=True)
        within = numpy.random.default_rng(0).random(len(draws))
        shares = law.cdf(values)[places] - within * law.pmf(values)[places]
    else:
        shares = law.cdf(draws)
    assert stats.kstest(shares, "uniform", method="asymp").pvalue > LEAST_P


@EACH
def test_distributions(name, parameters, law):
    draw = getattr(np.random.default_rng(1), name)
    theirs = getattr(numpy.random.default_rng(1), name)
    draws = draw(*parameters, size=COUNT)
    assert isinstance(draws, np.ndarray) and draws.dtype == theirs(*parameters, size=1).dtype
    assert isinstance(draw(*parameters), type(theirs(*parameters)))
    assert_follows(draws, law)
    if parameters:
        assert_follows(draw(np.full(COUNT, parameters[0]), *parameters[1:]), law)


@EACH
def test_a_draw_is_the_same_alone_and_in_any_array(name, parameters, law):
    whole = getattr(np.random.default_rng(2), name)(*parameters, size=300)
    draw = getattr(np.random.default_rng(2), name)
    pieces = [[draw(*parameters) for _ in range(4)], draw(*parameters, size=(2, 3)).ravel()]
    assert_same(np.concatenate([*pieces, draw(*parameters, size=290)]), whole)


@EACH
def test_a_long_run_of_single_draws_is_the_same_as_an_array(name, parameters, law):
    whole = getattr(np.random.default_rng(2), name)(*parameters, size=400)
    draw = getattr(np.random.default_rng(2), name)
    assert_same(np.array([draw(*parameters) for _ in range(400)]), whole)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("poisson", [[0.5, 300, 7, 1e6]]),
        ("binomial", [[3, 900, 50, 9], [0.5, 0.2, 0.99, 1]]),
        ("gamma", [[0.2, 4, 1, 9]]),
    ],
)
def test_a_draw_depends_on_its_own_parameters_alone(name, parameters):
    columns = [values * 70 for values in parameters]
    draw = getattr(np.random.default_rng(2), name)
    alone = np.array([draw(*row) for row in zip(*columns, strict=True)])
    assert_same(getattr(np.random.default_rng(2), name)(*columns), alone)
    assert_same(getattr(np.random.default_rng(2), name)(*parameters), alone[:4])


def test_the_stream_is_that_of_the_formula_language():
    key = int(numpy.random.SeedSequence(7).generate_state(1, numpy.uint64)[0])
    rng = np.random.default_rng(7)
    assert_same(rng.random(500), isobit.uniform(key, 500))
    assert_same(rng.standard_normal(500), isobit.normal(key, 1000)[500:])
    other = np.random.default_rng(7)
    pieces = [np.ravel(other.random(size)) for size in (None, 1024, None, None, 1025, 700) * 3]
    assert_same(np.concatenate(pieces), isobit.uniform(key, 3 * 2752))
    # A range so wide that the leading word seldom decides the draw.
    wide = [rng.integers(2**63 - 1) for _ in range(20)]
    assert_same(np.array(wide), isobit.integers(key, 1020, 2**63 - 1)[1000:])


def test_the_numbers_are_pinned():
    rng = np.random.default_rng(3)
    digest = hashlib.sha256()
    for name, parameters, _ in DISTRIBUTIONS:
        digest.update(getattr(rng, name)(*parameters, size=8).tobytes())
    assert digest.hexdigest()[:16] == "af6c0d1fe66722d4"


@pytest.mark.parametrize("device", EACH_GPU)
def test_a_gpu_gives_the_same_numbers(device):
    script = """
import hashlib, os
os.environ["ISOBIT_DEVICE"] = "{}"
import isobit.numpy as np
rng = np.random.default_rng(4)
print(hashlib.sha256((rng.normal(size=50_000) * rng.random()).tobytes()).hexdigest())
"""
    assert in_new_interpreter(script.format(device)) == in_new_interpreter(script.format("cpu"))


def test_samples_and_orders():
    rng = np.random.default_rng(5)
    p = [0.1, 0, 0.6, 0.3]
    assert_follows(rng.choice(4, COUNT, p=p), stats.rv_discrete(values=(range(4), p)))
    assert_follows([rng.permutation(5)[0] for _ in range(500)], stats.randint(0, 5))
    firsts = [rng.choice(4, 2, False, p)[0] for _ in range(300)]
    assert_follows(firsts, stats.rv_discrete(values=(range(4), p)))
    for population in 30, 200, 10**12:
        sample = rng.choice(population, (5, 6), replace=False)
        assert sample.shape == (5, 6) and len(np.unique(sample)) == 30 and sample.max() < population
    assert rng.choice(["a", "b"]) in "ab" and rng.choice(np.eye(3), 2, axis=1).shape == (3, 2)

    rows = np.arange(40).reshape(20, 2)
    for items in rows.copy(), numpy.array(rows), rows.tolist():
        rng.shuffle(items)
        assert sorted(np.array(items).tolist()) == rows.tolist() != np.array(items).tolist()
    mixed = rng.permuted(rows, axis=0)
    assert np.array_equal(np.sort(mixed, 0), rows) and np.any(mixed[:, 1] - mixed[:, 0] != 1)


def test_vectors():
    rng = np.random.default_rng(6)
    cov = [[2, -1], [-1, 3]]
    for method in "svd", "cholesky":
        points = rng.multivariate_normal([1, 5], cov, COUNT, method=method)
        assert_follows(points @ [1, 2], stats.norm(11, 10**0.5))
        assert_follows(points[:, 0], stats.norm(1, 2**0.5))
    assert_follows(rng.dirichlet([1, 2, 0.5], COUNT)[:, 1], stats.beta(2, 1.5))
    counts = rng.multinomial(20, [0.2, 0.5, 0.3], COUNT)
    assert np.all(counts.sum(1) == 20)
    assert_follows(counts[:, 1], stats.binom(20, 0.5))
    assert_follows(
        rng.multivariate_hypergeometric([5, 7, 3], 6, COUNT)[:, 2], stats.hypergeom(15, 3, 6)
    )


def test_certain_outcomes():
    rng = np.random.default_rng(7)
    assert rng.binomial(5, [0, 1]).tolist() == [0, 5] == [rng.binomial(5, 0), rng.binomial(5, 1)]
    assert rng.poisson([0, 0]).tolist() == [0, 0] == [rng.poisson(0), rng.binomial(0, 0.5)]
    assert (rng.gamma(0), rng.normal(3, 0), rng.geometric(1), rng.integers(4, 5)) == (0, 3, 1, 4)
    assert rng.multinomial(3, [1, 0, 0]).tolist() == [3, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "normal(0, -1)",
        "normal([0, 1], 1, 3)",
        "random(-1)",
        "integers(3, 3)",
        "integers(300, dtype='u1')",
        "uniform(0, float('inf'))",
        "poisson(1e19)",
        "binomial(3, 1.5)",
        "beta(0, 1)",
        "choice(3, 4, replace=False)",
        "choice(2, p=[0.5, 0.6])",
        "choice([])",
        "multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid='raise')",
    ],
)
def test_faults(text):
    with pytest.raises((ValueError, OverflowError)) as wanted:
        eval(f"numpy.random.default_rng(0).{text}")
    with pytest.raises(wanted.type):
        eval(f"np.random.default_rng(0).{text}")


def test_states_repeat_and_children_differ():
    rng = np.random.Generator(np.random.PCG64(8))
    rng.normal()
    state = rng.bit_generator.state
    twins = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng)), rng]
    wanted = rng.random(3)
    rng.bit_generator.state = state
    for twin in twins:
        assert_same(twin.random(3), wanted)
    others = [*rng.spawn(3), np.random.default_rng(), np.random.default_rng()]
    assert len({each.random() for each in others}) == 5


def test_the_legacy_functions():
    def draws(source):
        return [source.rand(2, 3), source.randn(4), source.randint(9, size=5), source.rand()]

    np.random.seed(9)
    for got, wanted in zip(draws(np.random), draws(np.random.RandomState(9)), strict=True):
        assert_same(got, wanted)
    assert numpy.random.rand() == numpy.random.RandomState(9).rand()
    assert type(np.random.randint(3)) is int and np.random.random_sample((2, 1)).shape == (2, 1)


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState])
def test_other_libraries_draw_from_our_generators(kind):
    assert_same(stats.norm.rvs(size=5, random_state=kind(1)), kind(1).standard_normal(5))
    sample = pandas.Series(range(50)).sample(5, random_state=kind(1))
    assert sample.tolist() == kind(1).choice(50, 5, replace=False).tolist()
    # None of NumPy's methods is left to draw from another stream.
    ours = type(kind(1))
    theirs = getattr(numpy.random, ours.__name__)
    public = [name for name in vars(theirs) if not name.startswith("_")]
    assert [name for name in public if getattr(ours, name) is getattr(theirs, name)] == []


def test_threads_share_no_draw():
    rng = np.random.default_rng(10)
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(lambda _: [rng.random() for _ in range(5000)], range(4)))
    assert sorted(sum(lists, [])) == sorted(np.random.default_rng(10).random(20_000).tolist())
