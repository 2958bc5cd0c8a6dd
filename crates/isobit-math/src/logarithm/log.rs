//! Logarithms to the bases e, 2 and 10.

use super::coefficients::{
    LOG_RELAXED, LOG2_E, LOG2_RELAXED, LOG2S, LOG10_E, LOG10_RELAXED, LOG10S, LOGS, WIDE,
};
use super::kernel::{Reduced, is_subnormal, is_unusual, special_log};
use crate::exponential::{LN2, LOG10_2};
use crate::{Constant, Float, Lanes, rare};

/// Stands for e among the bases.
const E: u8 = 0;

/// `ln x`.
///
/// Method: in f64, as [`log2`] without the last product. In f32 a table saves nothing: split
/// `x = 2^k (1 + f)` with `|f| <= 1/3`; then `ln x = k ln 2 + f + f^2 P(f)`.
///
/// Bound in f32: 0.93 ULP, worst at 2.6698785e0.
/// Bound in f64: 0.73 ULP, worst at 1.0156358675888606e0.
#[inline(always)]
pub fn log<L: Lanes>(x: Float<L>) -> Float<L> {
    if L::DOUBLE {
        return logarithm::<L, E, false>(x);
    }
    let unit = (1_i64 << Float::<L>::MANTISSA) as f64;
    let exponent = (x.bits() - Float::<L>::from(2.0 / 3.0).bits()) & (-1 << Float::<L>::MANTISSA);
    let f = (x.bits() - exponent).as_float() - 1.0;
    let square = f * f;
    let usual = exponent.to_float().fma(LN2[0].of::<L>() / unit, square.fma(f.horner(&WIDE), f));
    with_unusual::<L, E, false>(x, usual)
}

/// `log2(x)`.
///
/// Method: split `x = 2^k (1 + r) / c` exactly, with `c` from a table of 16. Sum
/// `k ln 2 - ln c + r + r^2 P(r)` as a pair, and multiply it by `1 / ln 2`.
///
/// Bound in f32: 0.56 ULP, worst at 1.0215117e0.
/// Bound in f64: 0.77 ULP, worst at 1.0214182960382043e0.
#[inline(always)]
pub fn log2<L: Lanes>(x: Float<L>) -> Float<L> {
    logarithm::<L, 2, false>(x)
}

/// `log10(x)`.
///
/// Method: as [`log2`], with the factor `1 / ln 10`.
///
/// Bound in f32: 0.55 ULP, worst at 1.0195622e0.
/// Bound in f64: 0.74 ULP, worst at 9.822663523391558e-1.
#[inline(always)]
pub fn log10<L: Lanes>(x: Float<L>) -> Float<L> {
    logarithm::<L, 10, false>(x)
}

/// `ln x` in relaxed mode.
///
/// Method: split `x` as [`log2`] does; then `ln x = k ln 2 - ln c + r P(r)`, without pairs.
///
/// Bound in f32: 2.25 ULP, worst at 1.0187373e0.
/// Bound in f64: 1.88 ULP, worst at 1.0185809944999973e0.
#[inline(always)]
pub fn log_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    logarithm::<L, E, true>(x)
}

/// `log2(x)` in relaxed mode.
///
/// Method: as [`log_relaxed`], with the base folded into the table and the polynomial.
///
/// Bound in f32: 2.37 ULP, worst at 1.0218221e0.
/// Bound in f64: 1.68 ULP, worst at 1.0185821701900564e0.
#[inline(always)]
pub fn log2_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    logarithm::<L, 2, true>(x)
}

/// `log10(x)` in relaxed mode.
///
/// Method: as [`log_relaxed`], with the base folded into the table and the polynomial.
///
/// Bound in f32: 1.77 ULP, worst at 1.0011126e0.
/// Bound in f64: 1.73 ULP, worst at 1.1435588334737714e0.
#[inline(always)]
pub fn log10_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    logarithm::<L, 10, true>(x)
}

/// The logarithm of any `x`.
#[inline(always)]
fn logarithm<L: Lanes, const BASE: u8, const RELAXED: bool>(x: Float<L>) -> Float<L> {
    with_unusual::<L, BASE, RELAXED>(x, of_reduced::<L, BASE, RELAXED>(Reduced::new(x)))
}

/// `usual` where `x` is a positive normal number, and the logarithm elsewhere.
#[inline(always)]
fn with_unusual<L: Lanes, const BASE: u8, const RELAXED: bool>(
    x: Float<L>,
    usual: Float<L>,
) -> Float<L> {
    rare!(is_unusual(x), usual, {
        rare!(
            is_subnormal(x),
            special_log(x),
            of_reduced::<L, BASE, RELAXED>(Reduced::subnormal(x))
        )
    })
}

/// The logarithm of a reduced number.
#[inline(always)]
fn of_reduced<L: Lanes, const BASE: u8, const RELAXED: bool>(x: Reduced<L>) -> Float<L> {
    if RELAXED {
        let (of_two, of_cell, quotient) = match BASE {
            2 => (Constant(1.0, 1.0), &LOG2S, &LOG2_RELAXED),
            10 => (LOG10_2[0], &LOG10S, &LOG10_RELAXED),
            _ => (LN2[0], &LOGS, &LOG_RELAXED),
        };
        let cell = x.cell.lookup(of_cell);
        // The second part of `log10(2)` keeps the powers of ten exact.
        let base = if BASE == 10 { x.k.fma(LOG10_2[1], cell) } else { cell };
        return x.k.fma(of_two, x.r.fma(x.r.horner(quotient), base));
    }
    let log = x.log();
    let [hi, lo] = match BASE {
        2 => LOG2_E,
        10 => LOG10_E,
        _ => return log.value(),
    };
    log.hi.fma(hi, log.lo.fma(hi, log.hi * lo))
}
