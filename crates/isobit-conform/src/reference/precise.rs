//! Elementary functions in high precision, from their definitions.

use super::Big;

/// Below this, two terms of a Taylor series are good to 120 bits. Above it, cancellation against 1
/// leaves more than that.
const TINY: f64 = 1e-18;

pub fn expm1(x: f64) -> Big {
    if x.abs() < TINY {
        Big::from(x).square() / 2.0 + x
    } else {
        Big::from(x.max(-200.0)).exp() - 1.0
    }
}

pub fn log1p(x: f64) -> Big {
    if x.abs() < TINY { -Big::from(x).square() / 2.0 + x } else { (Big::from(x) + 1.0).ln() }
}

pub fn log(x: f64, base: f64) -> Big {
    Big::from(x).ln() / Big::from(base).ln()
}

/// `x^y`, where `y` is whole if `x` is negative.
pub fn pow(x: f64, y: f64) -> Big {
    (Big::from(x.abs()).ln() * y).exp().negated_if(x < 0.0 && y % 2.0 != 0.0)
}

/// The `n`th root, where `n` is odd if `x` is negative.
pub fn rootn(x: f64, n: f64) -> Big {
    (Big::from(x.abs()).ln() / n).exp().negated_if(x < 0.0)
}

pub fn hypot(x: f64, y: f64) -> Big {
    (Big::from(x).square() + Big::from(y).square()).sqrt()
}

pub fn sinpi(x: f64) -> Big {
    // Both steps are exact, and leave `|r| <= 1/2`.
    let r = libm::remainder(x, 2.0);
    let r = if r.abs() > 0.5 { 1_f64.copysign(r) - r } else { r };
    (Big::pi() * r).sin()
}

pub fn cospi(x: f64) -> Big {
    ((Big::from(0.5) - libm::remainder(x, 2.0).abs()) * Big::pi()).sin()
}

pub fn atan2(y: f64, x: f64) -> Big {
    let angle = (Big::from(y) / x).abs().atan();
    if x < 0.0 { Big::pi() - angle } else { angle }.negated_if(y < 0.0)
}

pub fn sinh(x: f64) -> Big {
    let t = expm1(x.abs());
    ((t.clone() / (t.clone() + 1.0) + t) / 2.0).negated_if(x < 0.0)
}

pub fn cosh(x: f64) -> Big {
    let t = Big::from(x).exp();
    (Big::from(1.0) / t.clone() + t) / 2.0
}

pub fn tanh(x: f64) -> Big {
    let t = expm1(-2.0 * x.abs());
    (t.clone() / (t + 2.0)).negated_if(x > 0.0)
}
