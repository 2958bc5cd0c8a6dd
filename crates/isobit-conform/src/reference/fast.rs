//! Fast references that need more than one call of `pxfm`: mostly OpenCL's special values.

use std::f64::consts::SQRT_2;

use super::exact::gamma_sign;

fn is_whole(x: f64) -> bool {
    // Above 2^52 every float is whole.
    x.abs() >= 4_503_599_627_370_496.0 || x as i64 as f64 == x
}

pub fn sinpi(x: f64) -> f64 {
    if x.is_finite() && is_whole(x) { 0_f64.copysign(x) } else { pxfm::f_sinpi(x) }
}

pub fn cospi(x: f64) -> f64 {
    // Adding zero turns -0 into +0.
    pxfm::f_cospi(x) + 0.0
}

pub fn tanpi(x: f64) -> f64 {
    // The quotient has the prescribed signs of zeros and infinities.
    if is_whole(2.0 * x) { sinpi(x) / cospi(x) } else { pxfm::f_tanpi(x) }
}

pub fn pow(x: f64, y: f64) -> f64 {
    let is_regular = |x: f64| x.is_finite() && x != 0.0;
    match (x, y) {
        // Even a signalling NaN gives way.
        (1.0, _) | (_, 0.0) => 1.0,
        _ if is_regular(x) && is_regular(y) => pxfm::f_pow(x, y),
        _ => libm::pow(x, y),
    }
}

/// `e^(y ln x)`, which is NaN where that product is.
pub fn powr(x: f64, y: f64) -> f64 {
    if (y * libm::log(x)).is_nan() { f64::NAN } else { pow(x.abs(), y) }
}

pub fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    if n == 0.0 || x < 0.0 && !odd {
        return f64::NAN;
    }
    let root = pow(x.abs(), 1.0 / n);
    if odd { root.copysign(x) } else { root }
}

pub fn erfinv(x: f64) -> f64 {
    match x.abs() {
        0.0 => x,
        1.0 => f64::INFINITY.copysign(x),
        ..1.0 => pxfm::f_erfinv(x),
        _ => f64::NAN,
    }
}

pub fn ndtr(x: f64) -> f64 {
    pxfm::f_erfc(-x / SQRT_2) / 2.0
}

pub fn ndtri(p: f64) -> f64 {
    match p {
        0.0 => f64::NEG_INFINITY,
        0.0..0.25 => -SQRT_2 * pxfm::f_erfcinv(2.0 * p),
        // Here `2p - 1` is exact.
        _ => SQRT_2 * erfinv(if p < 0.0 { f64::NAN } else { 2.0 * p - 1.0 }),
    }
}

pub fn tgamma(x: f64) -> f64 {
    match x {
        0.0 => 1.0 / x,
        172.0.. => f64::INFINITY,
        _ if gamma_sign(x) == 0.0 => f64::NAN,
        ..-200.0 => 0.0 * gamma_sign(x),
        _ => libm::tgamma(x),
    }
}

pub fn lgamma(x: f64) -> f64 {
    match x {
        // musl's is faster, but loses its relative accuracy at the negative zeros.
        -20.0..-2.0 if !is_whole(x) => pxfm::f_lgamma(x),
        _ => libm::lgamma(x),
    }
}
