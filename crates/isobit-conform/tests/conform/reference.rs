//! The reference agrees with the standards' special values, and with values from MPFR.

use isobit_conform::{Format, ulp_error};

use crate::function;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[rustfmt::skip]
const PRESCRIBED: &[(&str, &[f64], f64)] = &[
    ("sinpi", &[-3.0], -0.0), ("sinpi", &[3.0], 0.0), ("sinpi", &[INF], NAN), ("cospi", &[-1.5], 0.0),
    ("tanpi", &[2.0], 0.0), ("tanpi", &[1.0], -0.0), ("tanpi", &[-1.0], 0.0), ("tanpi", &[0.5], INF),
    ("tanpi", &[1.5], -INF), ("acospi", &[1.0], 0.0), ("asinpi", &[-0.0], -0.0), ("atanpi", &[-INF], -0.5),
    ("atan2pi", &[INF, -INF], 0.75), ("atan2pi", &[-0.0, -0.0], -1.0), ("exp10", &[-INF], 0.0),
    ("pow", &[-0.0, -INF], INF), ("pow", &[1.0, NAN], 1.0), ("pow", &[-0.0, -3.0], -INF),
    ("pown", &[NAN, 0.0], 1.0), ("pown", &[-0.0, 2.0], 0.0), ("rootn", &[-0.0, -3.0], -INF),
    ("rootn", &[2.0, 0.0], NAN), ("rootn", &[-4.0, 2.0], NAN), ("powr", &[0.0, 0.0], NAN),
    ("powr", &[1.0, INF], NAN), ("powr", &[-1.0, 2.0], NAN), ("powr", &[-0.0, 3.0], 0.0),
    ("ceil", &[-0.5], -0.0), ("rint", &[2.5], 2.0), ("round", &[2.5], 3.0), ("fract.fraction", &[-INF], -0.0),
    ("modf.fraction", &[-2.0], -0.0), ("frexp.exponent", &[INF], 0.0), ("remquo.quotient", &[1.0, 0.0], 0.0),
    ("remquo.quotient", &[-131.0, 1.0], -3.0), ("lgamma_r.sign", &[-2.0], 0.0), ("lgamma_r.sign", &[-0.5], -1.0),
    ("fdim", &[NAN, 1.0], NAN), ("fmax", &[-0.0, 0.0], 0.0), ("fmin", &[NAN, 2.0], 2.0), ("rsqrt", &[-0.0], -INF),
    ("hypot", &[NAN, -INF], INF), ("tgamma", &[-0.0], -INF), ("tgamma", &[-1.0], NAN), ("lgamma", &[-1.0], INF),
    ("erfinv", &[-1.0], -INF), ("ndtr", &[0.0], 0.5), ("ndtri", &[0.5], 0.0), ("ndtri", &[1.0], INF),
];

#[test]
fn special_values_are_those_of_c_and_opencl() {
    for format in Format::ALL {
        for &(name, operands, value) in PRESCRIBED {
            let error = |got| ulp_error(function(name), format, operands, got);
            assert!(error(value) < 1e-20, "{name}{operands:?} in {format:?}");
            assert!(error(if value.is_nan() { 0.0 } else { 9.0 }) > 1.0);
        }
    }
}

#[test]
fn a_fused_product_rounds_once_in_f16() {
    let error =
        |got| ulp_error(function("fma"), Format::F16, &[683.0, 3.0, 1.0 / 16_777_216.0], got);
    assert!(error(2050.0) == 0.0 && error(2048.0) > 0.5);
}

/// Operands, the f64 nearest the value, and its error in ULP.
#[rustfmt::skip]
const FROM_MPFR: &[(&str, &[f64], f64, f64)] = &[
    ("exp", &[-740.3], 3.1e-322, 0.19266),
    ("expm1", &[3e-17], 3e-17, 0.07302),
    ("log", &[1e-320], -736.8272408909739, 0.29522),
    ("log1p", &[-0.3], -0.35667494393873234, 0.48450),
    ("log10", &[1.0000001], 4.3429446044209946e-08, 0.21423),
    ("pow", &[1.0000001, 7000000000.0], 1.0141969717459648e304, 0.23567),
    ("rootn", &[-5.5, 7.0], -1.275751531904173, 0.20433),
    ("sin", &[1e300], -0.8178819121159085, 0.43067),
    ("cos", &[5.319372648326541e255], -4.687165924254628e-19, 0.04540),
    ("sinpi", &[1234.9999], 0.00031415926011240617, 0.41142),
    ("tanpi", &[0.4999999], 3183098.8617462697, 0.27647),
    ("acos", &[0.99999999], 0.00014142135671046477, 0.10685),
    ("atan2pi", &[-0.3, -7.0], -0.9863664906970718, 0.23192),
    ("sinh", &[710.4], 1.6663642832806496e308, 0.03430),
    ("tanh", &[1e-05], 9.999999999666668e-06, 0.27011),
    ("acosh", &[1.0000001], 0.0004472135919037347, 0.49004),
    ("erf", &[5.1], 0.9999999999994507, 0.39334),
    ("erfc", &[5.9], 7.190409783550478e-17, 0.47065),
    ("erfc", &[26.7], 5.253110413596e-312, 0.38404),
    ("erfinv", &[0.9999999999999999], 5.8635847487551676, 0.42159),
    ("ndtr", &[-37.2], 3.412054343470239e-303, 0.34410),
    ("ndtri", &[1e-310], -37.663060331949524, 0.01445),
    ("ndtri", &[0.5000001], 2.506628273311648e-07, 0.14319),
    ("tgamma", &[-170.5], -3.3127395215386074e-308, 0.22195),
    ("lgamma", &[-2.4570247382208006], 5.619192358950097e-17, 0.17118),
    ("lgamma", &[1.0000000001], -5.772157125783244e-11, 0.02618),
    ("lgamma", &[1e200], 4.595170185988091e202, 0.22461),
];

#[test]
fn fractions_of_an_ulp_in_f64_match_mpfr() {
    for &(name, operands, nearest, expected) in FROM_MPFR {
        let error = ulp_error(function(name), Format::F64, operands, nearest);
        assert!((error - expected).abs() < 1e-4, "{name}{operands:?}: {error}, not {expected}");
    }
}
