//! `atan x`, in radians and in half turns.

use super::coefficients::{ATAN, QUARTER_PI};
use super::quotients::{half_turns, rough_reciprocal};
use crate::{Constant, Float, Lanes, Pair};

/// Beyond this magnitude the result no longer changes.
const SATURATED: Constant = Constant(1e9, 1e18);

/// The arctangent, in radians.
///
/// Method: `atan |x|` is a multiple of `pi / 4` plus or minus `atan t`, where `t` is `|x|`,
/// `(|x| - 1) / (|x| + 1)` or `1 / |x|`, at most 1/2 and in two parts; `atan t = t + t^3 P(t^2)`.
///
/// Bound in f32: 0.84 ULP, worst at -4.83298e-1.
/// Bound in f64: 0.78 ULP, worst at -4.969331036402271e-1.
#[inline(always)]
pub fn atan<L: Lanes>(x: Float<L>) -> Float<L> {
    arctangent(x.abs()).value().copysign(x)
}

/// `atan(x) / pi`.
///
/// Method: [`atan`] before its last rounding, times `1 / pi` in two parts.
///
/// Bound in f32: 0.76 ULP, worst at -2.8368438e-38.
/// Bound in f64: 0.76 ULP, worst at 6.266202241918921e-308.
#[inline(always)]
pub fn atanpi<L: Lanes>(x: Float<L>) -> Float<L> {
    half_turns(arctangent(x.abs())).copysign(x)
}

/// Plus or minus the arctangent of `size >= 0`, not normalised.
#[inline(always)]
fn arctangent<L: Lanes>(size: Float<L>) -> Pair<L> {
    let long = size.at_least(1.0).at_most(SATURATED);
    turned_slope(size.at_most(1.0), long, size.gt(1.0).select(-2.0, 0.0))
}

/// `atan(short / long) + eighths * pi / 4`, not normalised, for `0 <= short <= long` and `eighths`
/// one of -4, -2, 0 and 2. `long` must be far from overflow and underflow.
#[inline(always)]
pub(super) fn turned_slope<L: Lanes>(
    short: Float<L>,
    long: Float<L>,
    eighths: Float<L>,
) -> Pair<L> {
    // A slope above 1/2 is turned back by `pi / 4`. The difference is then exact.
    let steep = (short + short).gt(long).select(1.0, 0.0);
    let rise = (-steep).fma(long, short);
    let run = steep.fma(short, long);
    let run_lo = steep.fma(short, long - run);
    let t = rise / run;
    let t_lo = (-t).fma(run_lo, (-t).fma(run, rise)) * rough_reciprocal(run, 0);

    let eighths = eighths + steep;
    let hi = eighths.fma(QUARTER_PI[0], t);
    let lo = eighths.fma(QUARTER_PI[1], eighths.fma(QUARTER_PI[0], -hi) + t) + t_lo;
    // `t_lo` counts `1 / (1 + t^2)` times, which is about `1 - t^2`.
    let square = t * t;
    let series = t.fma(square.horner2(square * square, &ATAN), -t_lo);
    Pair { hi, lo: square.fma(series, lo) }
}
