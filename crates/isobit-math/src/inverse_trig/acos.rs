//! `acos x`, in radians and in half turns.

use super::asin::Halved;
use super::coefficients::HALF_PI;
use super::quotients::half_turns;
use crate::{Float, Lanes, Pair};

/// The arccosine, in radians.
///
/// Method: `pi / 2 - asin x` for `|x| <= 1/2`. Beyond that, `2 asin t` or `pi - 2 asin t` with
/// `t^2 = (1 - |x|) / 2`, and the root's rounding error is put back.
///
/// Bound in f32: 0.70 ULP, worst at 5.435928e-1.
/// Bound in f64: 0.76 ULP, worst at 5.643332224485174e-1.
#[inline(always)]
pub fn acos<L: Lanes>(x: Float<L>) -> Float<L> {
    arccosine(x).value()
}

/// `acos(x) / pi`.
///
/// Method: [`acos`] before its last rounding, times `1 / pi` in two parts.
///
/// Bound in f32: 0.64 ULP, worst at 7.441684e-1.
/// Bound in f64: 0.69 ULP, worst at 7.134435320785125e-1.
#[inline(always)]
pub fn acospi<L: Lanes>(x: Float<L>) -> Float<L> {
    half_turns(arccosine(x))
}

/// The arccosine, not normalised.
#[inline(always)]
fn arccosine<L: Lanes>(x: Float<L>) -> Pair<L> {
    let halved = Halved::new(x.abs());
    // The result is `right_angles * pi / 2 + first + ...`.
    let side = halved.far.select(Float::from(-1.0).flip_sign(x.sign_bit()), 0.0);
    let right_angles = side + 1.0;
    let first = halved.far.select(halved.root.flip_sign(x.sign_bit()), -x);
    let top = Pair::ordered_sum(right_angles * HALF_PI[0], first);
    let excess = halved.root_excess(halved.root, 0.0.into());
    let lo = side.fma(excess, right_angles.fma(HALF_PI[1], top.lo));
    Pair { hi: top.hi, lo: halved.add_series(first, lo) }
}
