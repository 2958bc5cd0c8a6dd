"""Series of the probabilists' Hermite polynomials, the lowest degree first."""

from functools import partial

from isobit.numpy.polynomial._basis import HERMITE_E, POWER
from isobit.numpy.polynomial._series import HermiteE as HermiteE

hermeadd = HERMITE_E.add
hermeder = HERMITE_E.der
hermefit = HERMITE_E.fit
hermefromroots = HERMITE_E.fromroots
hermegauss = HERMITE_E.gauss
hermeint = HERMITE_E.integral
hermeline = HERMITE_E.line
hermemul = HERMITE_E.mul
hermepow = HERMITE_E.pow
hermeroots = HERMITE_E.roots
hermesub = HERMITE_E.sub
hermeval = HERMITE_E.val
hermevander = HERMITE_E.vander
herme2poly = partial(HERMITE_E.converted, target=POWER)
poly2herme = partial(POWER.converted, target=HERMITE_E)
