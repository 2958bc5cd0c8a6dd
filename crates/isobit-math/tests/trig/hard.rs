//! Angles that are hard to reduce.

use crate::spread;
use isobit_math::{Float, Lanes, Scalar32, Scalar64, trig::*};

/// `x`, `sin x`, `cos x` and `tan x` from MPFR: nearest approaches to multiples of `pi / 2`, both
/// sides of the switch between reductions, and the largest float.
const SINGLE: [[f64; 4]; 6] = [
    [252.89820861816406, 1.0, -4.185706803757208e-09, -238908276.87748507],
    [52516.43359375, 0.9999999999999999, -1.6221329239221883e-08, -61647229.10512657],
    [131072.0, -0.9991137889507709, 0.04209081525029623, -23.737097583153588],
    [131072.015625, -0.9983341870716433, 0.05769619505652817, -17.303293329716457],
    [7.729178919452902e28, 1.0, -1.6147697982476211e-09, -619283318.9506139],
    [f32::MAX as f64, -0.5218765233336585, 0.8530210398303042, -0.6117979498342481],
];
const DOUBLE: [[f64; 4]; 7] = [
    [45.553093477052, 1.0, -6.189806365883577e-19, -1.6155594228467482e18],
    [563416747700.2246, 1.0, 1.5011223641895818e-17, 6.661682111037462e16],
    [17592186044416.0, 0.39016922335187676, 0.9207431656813931, 0.423754677628406],
    [17592186044416.004, 0.39376289044491136, 0.9192120463247143, 0.4283700284600203],
    [1e22, -0.8522008497671888, 0.523214785395139, -1.6287782256068988],
    [5.319372648326541e255, 1.0, -4.687165924254628e-19, -2.133485385753704e18],
    [f64::MAX, 0.004961954789184062, -0.9999876894265599, -0.004962015874444895],
];

/// Asserts that the three functions are within 1 ULP of `want`, and their relaxed forms within 4.
fn check<L: Lanes<F: Into<f64>>>([x, want @ ..]: [f64; 4]) {
    let functions = [sin, cos, tan, sin_relaxed, cos_relaxed, tan_relaxed];
    for (i, f) in functions.into_iter().enumerate() {
        let (got, want): (f64, f64) = (f(Float::<L>::from(x)).0.into(), want[i % 3]);
        let ulp = (want.abs().log2().floor() - Float::<L>::MANTISSA as f64).exp2();
        let limit = if i < 3 { 1.0 } else { 4.0 };
        assert!((got - want).abs() <= limit * ulp, "function {i} of {x:e}: {got:e}, not {want:e}");
    }
}

#[test]
fn known_values() {
    SINGLE.into_iter().for_each(check::<Scalar32>);
    DOUBLE.into_iter().for_each(check::<Scalar64>);
}

#[test]
fn every_row_of_the_table_agrees_with_the_system() {
    let row = |x: f64| [x, x.sin(), x.cos(), x.tan()];
    for u in spread() {
        check::<Scalar32>(row(f64::from((u * 127.9).exp2() as f32)));
        check::<Scalar64>(row((u * 1023.9).exp2()));
    }
}
