"""Laguerre series, the lowest degree first."""

from functools import partial

from isobit.numpy.polynomial._basis import LAGUERRE, POWER
from isobit.numpy.polynomial._series import Laguerre as Laguerre

lagadd = LAGUERRE.add
lagder = LAGUERRE.der
lagfit = LAGUERRE.fit
lagfromroots = LAGUERRE.fromroots
laggauss = LAGUERRE.gauss
lagint = LAGUERRE.integral
lagline = LAGUERRE.line
lagmul = LAGUERRE.mul
lagpow = LAGUERRE.pow
lagroots = LAGUERRE.roots
lagsub = LAGUERRE.sub
lagval = LAGUERRE.val
lagvander = LAGUERRE.vander
lag2poly = partial(LAGUERRE.converted, target=POWER)
poly2lag = partial(POWER.converted, target=LAGUERRE)
