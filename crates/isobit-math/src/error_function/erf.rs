//! The error function.

use super::coefficients::{ERF, ERF_LIMIT, ERF_RELAXED, ERF_WARP};
use super::pieces::polynomial;
use crate::{Float, Int, Lanes, Table};

/// The error function, `2 / sqrt(pi)` times the integral of `e^(-t^2)` from 0 to `x`.
///
/// Method: a polynomial on each of eight intervals of `|x|`, about a centre where the value is
/// nearly a float. On the first interval the leading term is `|x|` itself.
///
/// Bound in f32: 0.87 ULP, worst at 1.8095203e-1.
/// Bound in f64: 0.84 ULP, worst at 2.640034911828415e-1.
#[inline(always)]
pub fn erf<L: Lanes>(x: Float<L>) -> Float<L> {
    let (index, t) = locate(x, &ERF[0]);
    let slope = polynomial(t, index, ERF.split_at(3).1).fma(t, index.lookup(&ERF[2]));
    // The constant term is 0 on the first interval and exceeds `t` on the others.
    let lead = index.lookup(&ERF[1]).at_least(t);
    slope.fma(t, lead).flip_sign(x.sign_bit())
}

/// [`erf`] within 4 ULP.
///
/// Method: plain polynomials, one degree lower, on the same intervals.
///
/// Bound in f32: 3.16 ULP, worst at 4.3977097e-1.
/// Bound in f64: 2.36 ULP, worst at 1.1048836290283608e-1.
#[inline(always)]
pub fn erf_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    let (index, t) = locate(x, &ERF_RELAXED[0]);
    polynomial(t, index, ERF_RELAXED.split_at(1).1).flip_sign(x.sign_bit())
}

/// The interval that holds `|x|`, and the exact distance from its centre.
#[inline(always)]
fn locate<L: Lanes>(x: Float<L>, centres: &'static Table) -> (Int<L>, Float<L>) {
    let a = x.abs().at_most(ERF_LIMIT);
    let index = a.fma(a.fma(ERF_WARP[1], ERF_WARP[0]), Float::<L>::SHIFTER).bits();
    (index, a - index.lookup(centres))
}
