"""NumPy's ufuncs. Each is the function of the formula language that has its name."""

from inspect import Parameter, Signature

import numpy

import isobit.functions
from isobit._arrays import ufunc
from isobit.numpy._ufunc_calls import general

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_count",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "cbrt", "ceil", "conj", "conjugate", "copysign", "cos", "cosh", "deg2rad",
    "degrees", "divide", "divmod", "equal", "exp", "exp2", "expm1", "fabs", "float_power", "floor",
    "floor_divide", "fmax", "fmin", "fmod", "frexp", "gcd", "greater", "greater_equal", "heaviside",
    "hypot", "invert", "isfinite", "isinf", "isnan", "lcm", "ldexp", "left_shift", "less",
    "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "modf", "multiply",
    "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "radians",
    "reciprocal", "remainder", "right_shift", "rint", "sign", "signbit", "sin", "sinh", "spacing",
    "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "ufunc",
]  # fmt: skip

_OPTIONS = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}


def _signature(*inputs: str) -> Signature:
    return Signature(
        [
            *(Parameter(name, Parameter.POSITIONAL_ONLY) for name in inputs),
            Parameter("out", Parameter.POSITIONAL_OR_KEYWORD, default=None),
            *(Parameter(name, Parameter.KEYWORD_ONLY, default=x) for name, x in _OPTIONS.items()),
        ]
    )


_SIGNATURES = {1: _signature("x"), 2: _signature("x1", "x2")}
_DESCRIPTIONS = ("identity", "nargs", "ntypes", "resolve_dtypes", "signature", "types")
"""The attributes that are those of NumPy's ufunc."""


def _named(name: str) -> ufunc:
    theirs = getattr(numpy, name)
    function = ufunc(name, name, theirs.nin, theirs.nout, general)
    vars(function).update(
        {attribute: getattr(theirs, attribute) for attribute in _DESCRIPTIONS},
        __doc__=getattr(isobit.functions, name).__doc__,
        __module__="isobit.numpy",
        __signature__=_SIGNATURES[theirs.nin],
    )
    return function


absolute = abs = _named("absolute")
add = _named("add")
arccos = acos = _named("arccos")
arccosh = acosh = _named("arccosh")
arcsin = asin = _named("arcsin")
arcsinh = asinh = _named("arcsinh")
arctan = atan = _named("arctan")
arctan2 = atan2 = _named("arctan2")
arctanh = atanh = _named("arctanh")
bitwise_and = _named("bitwise_and")
bitwise_count = _named("bitwise_count")
bitwise_or = _named("bitwise_or")
bitwise_xor = _named("bitwise_xor")
cbrt = _named("cbrt")
ceil = _named("ceil")
conjugate = conj = _named("conjugate")
copysign = _named("copysign")
cos = _named("cos")
cosh = _named("cosh")
deg2rad = _named("deg2rad")
degrees = _named("degrees")
divide = true_divide = _named("divide")
divmod = _named("divmod")
equal = _named("equal")
exp = _named("exp")
exp2 = _named("exp2")
expm1 = _named("expm1")
fabs = _named("fabs")
float_power = _named("float_power")
floor = _named("floor")
floor_divide = _named("floor_divide")
fmax = _named("fmax")
fmin = _named("fmin")
fmod = _named("fmod")
frexp = _named("frexp")
gcd = _named("gcd")
greater = _named("greater")
greater_equal = _named("greater_equal")
heaviside = _named("heaviside")
hypot = _named("hypot")
invert = bitwise_invert = bitwise_not = _named("invert")
isfinite = _named("isfinite")
isinf = _named("isinf")
isnan = _named("isnan")
lcm = _named("lcm")
ldexp = _named("ldexp")
left_shift = bitwise_left_shift = _named("left_shift")
less = _named("less")
less_equal = _named("less_equal")
log = _named("log")
log10 = _named("log10")
log1p = _named("log1p")
log2 = _named("log2")
logaddexp = _named("logaddexp")
logaddexp2 = _named("logaddexp2")
logical_and = _named("logical_and")
logical_not = _named("logical_not")
logical_or = _named("logical_or")
logical_xor = _named("logical_xor")
maximum = _named("maximum")
minimum = _named("minimum")
modf = _named("modf")
multiply = _named("multiply")
negative = _named("negative")
nextafter = _named("nextafter")
not_equal = _named("not_equal")
positive = _named("positive")
power = pow = _named("power")
rad2deg = _named("rad2deg")
radians = _named("radians")
reciprocal = _named("reciprocal")
remainder = mod = _named("remainder")
right_shift = bitwise_right_shift = _named("right_shift")
rint = _named("rint")
sign = _named("sign")
signbit = _named("signbit")
sin = _named("sin")
sinh = _named("sinh")
spacing = _named("spacing")
sqrt = _named("sqrt")
square = _named("square")
subtract = _named("subtract")
tan = _named("tan")
tanh = _named("tanh")
trunc = _named("trunc")
