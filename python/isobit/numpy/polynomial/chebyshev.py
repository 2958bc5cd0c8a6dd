"""Chebyshev series, the lowest degree first."""

from functools import partial

from isobit.numpy.polynomial._basis import CHEBYSHEV, POWER
from isobit.numpy.polynomial._series import Chebyshev as Chebyshev

chebadd = CHEBYSHEV.add
chebder = CHEBYSHEV.der
chebfit = CHEBYSHEV.fit
chebfromroots = CHEBYSHEV.fromroots
chebgauss = CHEBYSHEV.gauss
chebint = CHEBYSHEV.integral
chebline = CHEBYSHEV.line
chebmul = CHEBYSHEV.mul
chebpow = CHEBYSHEV.pow
chebroots = CHEBYSHEV.roots
chebsub = CHEBYSHEV.sub
chebval = CHEBYSHEV.val
chebvander = CHEBYSHEV.vander
cheb2poly = partial(CHEBYSHEV.converted, target=POWER)
poly2cheb = partial(POWER.converted, target=CHEBYSHEV)
