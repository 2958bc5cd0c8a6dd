//! The logarithm of the gamma function's magnitude, and the sign that it leaves out.

use super::coefficients::{AT_ZEROS, DIVIDE, LN_PI, NEAR_ZERO, ZEROS};
use super::positive::{TINY, log_gamma};
use crate::error_function::pieces::paired;
use crate::logarithm::{log, log_pair};
use crate::trig::sinpi_pair;
use crate::{Float, Int, Lanes, Pair, rare};

/// `ln |Γ(x)|`. It is infinite at 0, at negative integers and at both infinities.
///
/// Method: polynomial pieces that keep the zeros at 1 and 2 as factors, and Stirling's form from 4
/// on. For negative `x`, `ln π - ln |x sin(πx)| - ln Γ(|x|)` in two parts; where that cancels, an
/// expansion about the nearest zero.
///
/// Bound in f32: 0.66 ULP, worst at -3.9587228e0.
/// Bound in f64: 0.67 ULP, worst at -3.959851194670304e0.
#[inline(always)]
pub fn lgamma<L: Lanes>(x: Float<L>) -> Float<L> {
    let a = x.abs();
    let positive = log_gamma(a);
    let y = rare!(x.lt(0.0), positive.value(), reflect(a, positive));
    rare!(
        !(a.ge(TINY) & a.is_finite() & y.is_finite()),
        y,
        a.ge(TINY).select(f64::INFINITY, -log(a))
    )
}

/// The sign of `Γ(x)`, 1 or -1, which is the second result of `lgamma_r`. It is 0 at 0, at negative
/// integers, at minus infinity and for NaN.
///
/// Exact.
#[inline(always)]
pub fn lgamma_sign<L: Lanes>(x: Float<L>) -> Int<L> {
    let below = x.floor();
    let half = 0.5 * below;
    let between_poles = half.eq(half.floor()).select_int(1, -1);
    x.gt(0.0).select_int(1, below.lt(x).select_int(between_poles, 0))
}

/// `ln |Γ(-a)|` from `ln Γ(a)`.
#[inline(always)]
fn reflect<L: Lanes>(a: Float<L>, positive: Pair<L>) -> Float<L> {
    let product = sinpi_pair(a) * a;
    let log = log_pair(product.hi.abs());
    let log = Pair::new(log.hi, log.lo + product.lo / product.hi);
    let y = (Pair::from(LN_PI) + -(log + positive)).value();
    let y = a.eq(a.floor()).select(f64::INFINITY, y);
    rare!(y.abs().lt(NEAR_ZERO), y, near_zero(a))
}

/// `ln |Γ(-a)|` where it is small. From 2 on, two zeros lie between each pair of integers, each
/// about `1 / n!` from a pole `n`. The tables end where no float is that near.
#[inline(always)]
fn near_zero<L: Lanes>(a: Float<L>) -> Float<L> {
    let whole = a.floor();
    let pole = whole + (a - whole).ge(DIVIDE).select(1.0, 0.0);
    let index = (whole + pole + (Float::<L>::SHIFTER - 4.0)).bits();
    // The scale keeps the coefficients in range. The first difference below is exact.
    let z = (a - pole) * index.lookup(&ZEROS[0]);
    let gap = Pair::sum(z - index.lookup(&ZEROS[1]), -index.lookup(&ZEROS[2]));
    let gap = Pair::new(gap.hi, gap.lo - index.lookup(&ZEROS[3]));
    (paired(Pair::new(z, 0.0), index, &AT_ZEROS) * gap * (a - index.lookup(&ZEROS[4]))).value()
}
