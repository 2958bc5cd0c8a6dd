"""NumPy's generators and distributions, on isobit's own stream.

A seed gives the same numbers on every device, but not those that NumPy gives for it.
"""

from __future__ import annotations

from typing import Any

import numpy.random
from numpy.random import SeedSequence as SeedSequence

from isobit.numpy._host import to_host
from isobit.numpy.random._generators import Generator as Generator
from isobit.numpy.random._generators import RandomState as RandomState
from isobit.numpy.random._stream import BitGenerator as BitGenerator

MT19937 = PCG64 = PCG64DXSM = Philox = SFC64 = BitGenerator


def default_rng(seed: Any = None) -> Generator:
    """A generator for this seed, or without one for a seed from the operating system."""
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, RandomState):
        return Generator(seed._stream)
    return Generator(seed if isinstance(seed, BitGenerator) else BitGenerator(seed))


_global = RandomState()


def seed(seed: Any = None) -> None:
    """Seeds this module's functions, and NumPy's, from which SciPy, pandas and others draw."""
    numpy.random.seed(to_host(seed))
    _global.seed(seed)


beta = _global.beta
binomial = _global.binomial
bytes = _global.bytes
chisquare = _global.chisquare
choice = _global.choice
dirichlet = _global.dirichlet
exponential = _global.exponential
f = _global.f
gamma = _global.gamma
geometric = _global.geometric
get_state = _global.get_state
gumbel = _global.gumbel
hypergeometric = _global.hypergeometric
laplace = _global.laplace
logistic = _global.logistic
lognormal = _global.lognormal
logseries = _global.logseries
multinomial = _global.multinomial
multivariate_normal = _global.multivariate_normal
negative_binomial = _global.negative_binomial
noncentral_chisquare = _global.noncentral_chisquare
noncentral_f = _global.noncentral_f
normal = _global.normal
pareto = _global.pareto
permutation = _global.permutation
poisson = _global.poisson
power = _global.power
rand = _global.rand
randint = _global.randint
randn = _global.randn
random = random_sample = ranf = sample = _global.random
random_integers = _global.random_integers
rayleigh = _global.rayleigh
set_state = _global.set_state
shuffle = _global.shuffle
standard_cauchy = _global.standard_cauchy
standard_exponential = _global.standard_exponential
standard_gamma = _global.standard_gamma
standard_normal = _global.standard_normal
standard_t = _global.standard_t
triangular = _global.triangular
uniform = _global.uniform
vonmises = _global.vonmises
wald = _global.wald
weibull = _global.weibull
zipf = _global.zipf
