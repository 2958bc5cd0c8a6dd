"""Power series, the lowest degree first."""

from isobit.numpy.polynomial._basis import POWER
from isobit.numpy.polynomial._series import Polynomial as Polynomial

polyadd = POWER.add
polyder = POWER.der
polyfit = POWER.fit
polyfromroots = POWER.fromroots
polyint = POWER.integral
polyline = POWER.line
polymul = POWER.mul
polypow = POWER.pow
polyroots = POWER.roots
polysub = POWER.sub
polyval = POWER.val
polyvander = POWER.vander
