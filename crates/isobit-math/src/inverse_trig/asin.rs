//! `asin x`, in radians and in half turns.

use super::coefficients::{ASIN, HALF_PI};
use super::quotients::{half_turns, rough_reciprocal};
use crate::{Float, Lanes, Mask, Pair};

/// The arcsine, in radians.
///
/// Method: `asin t = t + t z P(z)` with `z = t^2`, for `t <= 1/2`. Beyond that,
/// `asin x = pi / 2 - 2 asin t` with `z = (1 - x) / 2`, and the root's rounding error is put back.
///
/// Bound in f32: 0.72 ULP, worst at 5.288529e-1.
/// Bound in f64: 0.79 ULP, worst at -5.08141044974444e-1.
#[inline(always)]
pub fn asin<L: Lanes>(x: Float<L>) -> Float<L> {
    arcsine(x.abs()).value().flip_sign(x.sign_bit())
}

/// `asin(x) / pi`.
///
/// Method: [`asin`] before its last rounding, times `1 / pi` in two parts.
///
/// Bound in f32: 0.77 ULP, worst at -5.004372e-1.
/// Bound in f64: 0.83 ULP, worst at -5.0660666079526e-1.
#[inline(always)]
pub fn asinpi<L: Lanes>(x: Float<L>) -> Float<L> {
    half_turns(arcsine(x.abs())).flip_sign(x.sign_bit())
}

/// The arcsine of `size >= 0`, not normalised.
#[inline(always)]
fn arcsine<L: Lanes>(size: Float<L>) -> Pair<L> {
    let halved = Halved::new(size);
    let hi = -halved.root + HALF_PI[0];
    // What was really subtracted stands in for the root, so one correction covers both roundings.
    let lo = halved.root_excess(hi - HALF_PI[0], HALF_PI[1].into());
    let (hi, lo) = (halved.far.select(hi, size), halved.far.select(lo, 0.0));
    Pair { hi, lo: halved.add_series(halved.far.select(-halved.root, size), lo) }
}

/// What the arcsine and arccosine share: `acos a = 2 asin(sqrt z)` for `z = (1 - a) / 2`.
#[derive(Clone, Copy)]
pub(super) struct Halved<L: Lanes> {
    /// Where `a > 1/2`, so that the identity is used.
    pub far: Mask<L>,
    /// `2 sqrt z`, rounded. It is NaN for `a > 1`.
    pub root: Float<L>,
    /// `4 z`.
    radicand: Float<L>,
    /// `z` where `far` holds, else `a^2`.
    square: Float<L>,
}

impl<L: Lanes> Halved<L> {
    /// The parts for `a >= 0`.
    #[inline(always)]
    pub fn new(a: Float<L>) -> Self {
        let radicand = a.fma(-2.0, 2.0);
        let square = (a * a).at_most(radicand * 0.25);
        Self { far: a.gt(0.5), root: radicand.sqrt(), radicand, square }
    }

    /// `|near| - 2 sqrt z + addend`, where `|near|` is close to the root.
    #[inline(always)]
    pub fn root_excess(self, near: Float<L>, addend: Float<L>) -> Float<L> {
        near.fma(near, -self.radicand).fma(rough_reciprocal(self.root, -1), addend)
    }

    /// `addend` plus the terms of the arcsine's series that follow `first`.
    #[inline(always)]
    pub fn add_series(self, first: Float<L>, addend: Float<L>) -> Float<L> {
        let z = self.square;
        (first * z).fma(z.horner2(z * z, &ASIN), addend)
    }
}
