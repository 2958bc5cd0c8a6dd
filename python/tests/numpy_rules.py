"""Formulas that are also NumPy expressions, and where the two must agree."""

import re

import numpy as np

TYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]
WEAK = [True, 3, -2, 300, 0.5, 2j]

# Each of these is both a formula and Python.
EXACT = """
    a + b; a - b; a * b; a // b; a % b; a & b; a | b; a ^ b; a << b; a >> b; a < b; a >= b;
    a == b; a != b; a / b; -a; ~a; where(a, b, a); where(a, a, b); minimum(a, b); fmax(a, b);
    fmod(a, b); copysign(a, b); logical_and(a, b); logical_not(a); abs(a); square(a); sign(a);
    floor(a); ceil(a); trunc(a); rint(a); round(a); isnan(a); isinf(a); isfinite(a); signbit(a);
    real(a); imag(a); conj(a); bitwise_count(a); zeros_like(a); ones_like(a); clip(a, b, None);
    sum(a); sum(a, axis=-1); max(a, axis=0, keepdims=True); min(a); argmax(a, axis=-1);
    any(a, axis=0); all(a); count_nonzero(a); cumsum(a); cumsum(a, axis=0);
    dot(ravel(a), ravel(a)); vdot(ravel(a), ravel(a)); transpose(a); flip(a); flip(a, -1);
    ravel(a); reshape(a, (1, -1)); expand_dims(a, -2); concatenate((a, b));
    concatenate((a, b), -1); concatenate((a, b), None); stack((a, b), 1); take(a, -1, 0);
    pad(a, (1, 2)); gcd(a, b); lcm(a, b); heaviside(a, b); spacing(abs(a))
"""
ROUNDED = """
    sqrt(a); exp(a); log1p(a); sin(a); arctanh(a); cbrt(a); angle(a); reciprocal(a);
    arctan2(a, b); hypot(a, b); nextafter(a, b); a ** b; a ** 2; fabs(a); radians(a); mean(a);
    mean(a, axis=0); var(a, axis=-1); std(a, keepdims=True); prod(a, axis=0); logaddexp(a, b);
    float_power(a, b)
"""
STEPS = {
    step.strip(): exact
    for steps, exact in [(EXACT, True), (ROUNDED, False)]
    for step in steps.split(";")
}
REFUSALS = (TypeError, ValueError, OverflowError, IndexError)


def array(rng, shape, dtype):
    """Small multiples of 1/2, whose sums and products are exact in any order."""
    values = rng.integers(-6, 7, shape) / 2 + 1j * rng.integers(-2, 3, shape)
    if dtype.kind == "c":
        return np.asarray(values, dtype)
    return np.asarray(values.real if dtype.kind == "f" else np.int64(values.real)).astype(dtype)


def attempt(evaluate):
    try:
        with np.errstate(all="ignore"):
            return np.asarray(evaluate())
    except REFUSALS:
        return None


def by_numpy(formula, names):
    return attempt(lambda: eval(formula, dict(vars(np)), names))


def uses_b(step):
    return "b" in compile(step, "", "eval").co_names


def is_left_out(step, a, b):
    """The cases in which isobit differs on purpose."""
    if any(word in step for word in ["min(", "max(a)", "max(a, axis"]):
        # Reductions do not order complex numbers.
        return np.iscomplexobj(a)
    if step.startswith(("where", "concatenate")) and type(b) is int and a.dtype.kind in "iu":
        # NumPy wraps a weak integer that does not fit in these two, and nowhere else.
        return not np.iinfo(a.dtype).min <= b <= np.iinfo(a.dtype).max
    # NumPy's operator gives int8 here, but its `power` gives int64.
    return step == "a ** 2" and a.dtype == bool


def is_exact(step, a, b):
    is_complex = np.iscomplexobj(a) or (uses_b(step) and np.iscomplexobj(b))
    return STEPS[step] and not (is_complex and step in ["a / b", "abs(a)", "sign(a)"])


def random_formula(choices, names, steps=tuple(STEPS)):
    """Up to three steps on `x`, `y` and `z`, and whether NumPy's values for it are exact."""
    formula, exact = "x", True
    for _ in range(3):
        step, other = choices.choice(steps), choices.choice(["y", "z", "3", "0.5"])
        a, b = by_numpy(formula, names), eval(other, names.copy())
        if a.ndim == 0 and any(word in step for word in ["axis", "pad", "take"]):
            continue
        if by_numpy(step, {"a": a, "b": b}) is None or is_left_out(step, a, b):
            continue
        pieces = re.split(r"\b([ab])\b", step)
        formula = "".join({"a": f"({formula})", "b": other}.get(x, x) for x in pieces)
        # After a quotient, or in f16, sums and products are no longer exact in every order.
        exact &= is_exact(step, a, b) and step != "a / b" and a.dtype != "f2"
    return formula, exact
