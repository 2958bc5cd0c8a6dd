//! The trigonometric functions and their inverses, in both widths.

/// Runs the tests of a file once for each width, with `F` the float and `L` its lanes.
macro_rules! in_both_widths {
    ($($item:item)+) => {
        mod single {
            type F = f32;
            type L = isobit_math::Scalar32;
            $($item)+
        }
        mod double {
            type F = f64;
            type L = isobit_math::Scalar64;
            $($item)+
        }
    };
}

mod forward;
mod hard;
mod inverse;

/// The same number as an f64.
fn wide(x: impl Into<f64>) -> f64 {
    x.into()
}

/// Equal, signs of zero included, or both NaN.
fn identical(a: impl Into<f64>, b: impl Into<f64>) -> bool {
    let (a, b) = (wide(a), wide(b));
    a.total_cmp(&b).is_eq() || (a.is_nan() && b.is_nan())
}

/// Numbers spread evenly over `0..1`, by the golden ratio.
fn spread() -> impl Iterator<Item = f64> {
    (1..2000).map(|i| (f64::from(i) * 0.618033988749895).fract())
}
