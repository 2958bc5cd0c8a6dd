"""Legendre series, the lowest degree first."""

from functools import partial

from isobit.numpy.polynomial._basis import LEGENDRE, POWER
from isobit.numpy.polynomial._series import Legendre as Legendre

legadd = LEGENDRE.add
legder = LEGENDRE.der
legfit = LEGENDRE.fit
legfromroots = LEGENDRE.fromroots
leggauss = LEGENDRE.gauss
legint = LEGENDRE.integral
legline = LEGENDRE.line
legmul = LEGENDRE.mul
legpow = LEGENDRE.pow
legroots = LEGENDRE.roots
legsub = LEGENDRE.sub
legval = LEGENDRE.val
legvander = LEGENDRE.vander
leg2poly = partial(LEGENDRE.converted, target=POWER)
poly2leg = partial(POWER.converted, target=LEGENDRE)
