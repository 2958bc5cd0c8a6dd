//! Correctly rounded statistics of a line of floats.

use isobit::DType;
use isobit_math::exact_sum::{Moments, Precision, Statistic};
use isobit_simd::{Kernel, Simd};

use super::host;

const LANES: usize = 8;
const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;
/// Between these sums of magnitudes nothing overflows, and what underflows is far below the bound.
const SAFE: std::ops::Range<f64> = 1e-240..1e300;

/// A statistic of terms and their weights, rounded once to f32 or f64, through exact accumulators.
pub fn exact(statistic: Statistic, dtype: DType, terms: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut moments = Moments::default();
    terms.for_each(|(x, y)| moments.push(statistic, x, y));
    let precision = if dtype == DType::F32 { Precision::Single } else { Precision::Double };
    moments.round(statistic, precision, false)
}

/// [`exact`] for unweighted terms, with a quick way for sums and means.
pub fn statistic(statistic: Statistic, dtype: DType, terms: &[f64]) -> f64 {
    let quick = match statistic {
        Statistic::Sum => quotient(terms, 1.0, dtype),
        Statistic::Mean => quotient(terms, terms.len() as f64, dtype),
        _ => None,
    };
    quick.unwrap_or_else(|| exact(statistic, dtype, terms.iter().map(|&x| (x, 1.0))))
}

/// A sum as `high + low`, with the sum of its terms' magnitudes and that of `low`'s own errors.
#[derive(Clone, Copy, Default)]
struct Estimate {
    high: f64,
    low: f64,
    magnitude: f64,
    lost: f64,
}

/// Knuth's two-sum: the rounded sum and its error.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let taken = sum - a;
    (sum, (a - (sum - taken)) + (b - taken))
}

impl Estimate {
    #[inline(always)]
    fn plus(self, x: f64) -> Self {
        let (high, error) = two_sum(self.high, x);
        let (low, lost) = two_sum(self.low, error);
        Self { high, low, magnitude: self.magnitude + x.abs(), lost: self.lost + lost.abs() }
    }
}

struct InLanes<'a>(&'a [[f64; LANES]]);

impl Kernel for InLanes<'_> {
    type Output = [[f64; LANES]; 4];

    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> Self::Output {
        let [mut high, mut low, mut magnitude, mut lost] = [[0.0; LANES]; 4];
        for terms in self.0 {
            for i in 0..LANES {
                let before =
                    Estimate { high: high[i], low: low[i], magnitude: magnitude[i], lost: lost[i] };
                Estimate { high: high[i], low: low[i], magnitude: magnitude[i], lost: lost[i] } =
                    before.plus(terms[i]);
            }
        }
        [high, low, magnitude, lost]
    }
}

/// The sum over `divisor`, rounded once, unless the estimate leaves that in doubt.
///
/// The true sum is within twice `lost` of `high + low`. That is mostly 0, so ties are settled too.
fn quotient(terms: &[f64], divisor: f64, dtype: DType) -> Option<f64> {
    let mut sum = Estimate::default();
    let mut rest = terms;
    if terms.len() >= 4 * LANES {
        let whole;
        (whole, rest) = terms.as_chunks();
        let [high, low, magnitude, lost] = host().isa.run(InLanes(whole));
        sum = high.into_iter().chain(low).fold(sum, Estimate::plus);
        sum.magnitude += magnitude.iter().sum::<f64>();
        sum.lost += lost.iter().sum::<f64>();
    }
    sum = rest.iter().copied().fold(sum, Estimate::plus);
    if !SAFE.contains(&sum.magnitude) {
        return (sum.magnitude == 0.0 && divisor > 0.0).then_some(0.0);
    }
    let (high, low) = two_sum(sum.high, sum.low);
    let is_exact = sum.lost == 0.0;
    if is_exact && divisor == 1.0 && (low == 0.0 || dtype == DType::F64) {
        return Some(rounded(high + 0.0, dtype));
    }
    if !SAFE.contains(&high.abs()) {
        return None;
    }
    // The remainder of a rounded quotient is exact. The last term covers the roundings from here
    // on, and for f32 that to f64 before it.
    let first = high / divisor;
    let remainder = first.mul_add(-divisor, high) + low;
    let rounded_again = if dtype == DType::F32 { high } else { remainder };
    let error = 2.0 * sum.lost + 8.0 * UNIT_ROUNDOFF * rounded_again.abs();
    let [least, most] =
        [-error, error].map(|error| rounded(first + (remainder + error) / divisor, dtype));
    (least == most && least != 0.0).then_some(least)
}

fn rounded(x: f64, dtype: DType) -> f64 {
    if dtype == DType::F32 { f64::from(x as f32) } else { x }
}
