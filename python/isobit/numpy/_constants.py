"""The constants."""

from math import e, inf, nan, pi

from numpy import euler_gamma, little_endian

from isobit.numpy._dtypes import bool_

__all__ = ["False_", "True_", "e", "euler_gamma", "inf", "little_endian", "nan", "newaxis", "pi"]

False_ = bool_(False)
True_ = bool_(True)
newaxis = None
