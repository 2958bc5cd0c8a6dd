"""Series of the physicists' Hermite polynomials, the lowest degree first."""

from functools import partial

from isobit.numpy.polynomial._basis import HERMITE, POWER
from isobit.numpy.polynomial._series import Hermite as Hermite

hermadd = HERMITE.add
hermder = HERMITE.der
hermfit = HERMITE.fit
hermfromroots = HERMITE.fromroots
hermgauss = HERMITE.gauss
hermint = HERMITE.integral
hermline = HERMITE.line
hermmul = HERMITE.mul
hermpow = HERMITE.pow
hermroots = HERMITE.roots
hermsub = HERMITE.sub
hermval = HERMITE.val
hermvander = HERMITE.vander
herm2poly = partial(HERMITE.converted, target=POWER)
poly2herm = partial(POWER.converted, target=HERMITE)
