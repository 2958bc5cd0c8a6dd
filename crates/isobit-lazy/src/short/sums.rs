//! Correctly rounded statistics of a line of floats.

use isobit::DType;
use isobit_math::exact_sum::{Moments, Precision, Statistic};
use isobit_simd::{Kernel, Simd};

use super::host;

pub const LANES: usize = 8;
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
        Statistic::Sum => quotient(estimate(terms), 1.0, dtype),
        Statistic::Mean => quotient(estimate(terms), terms.len() as f64, dtype),
        _ => None,
    };
    quick.unwrap_or_else(|| exact(statistic, dtype, terms.iter().map(|&x| (x, 1.0))))
}

/// A sum as `high + low`, with the sum of its terms' magnitudes and that of `low`'s own errors.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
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
    pub fn plus(self, x: f64) -> Self {
        let (high, error) = two_sum(self.high, x);
        let (low, lost) = two_sum(self.low, error);
        Self { high, low, magnitude: self.magnitude + x.abs(), lost: self.lost + lost.abs() }
    }

    /// Whether it has no term but zeros.
    pub fn is_empty(self) -> bool {
        self.magnitude == 0.0
    }
}

/// The sums of the first [`LANES`] terms of some rows, which start `pitch` apart.
struct InLanes<'a> {
    terms: &'a [f64],
    rows: usize,
    pitch: usize,
}

impl Kernel for InLanes<'_> {
    type Output = [[f64; LANES]; 4];

    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> Self::Output {
        let [mut high, mut low, mut magnitude, mut lost] = [[0.0; LANES]; 4];
        for row in 0..self.rows {
            let terms = &self.terms[row * self.pitch..][..LANES];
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

/// Gives `found` the sum or the mean of each column of a matrix in C order, after which `terms` has
/// [`LANES`] more numbers.
pub fn of_columns(
    statistic: Statistic,
    dtype: DType,
    terms: &[f64],
    [rows, columns]: [usize; 2],
    mut found: impl FnMut(f64),
) {
    let divisor = if statistic == Statistic::Mean { rows as f64 } else { 1.0 };
    for first in (0..columns).step_by(LANES) {
        let [high, low, magnitude, lost] =
            host().isa.run(InLanes { terms: &terms[first..], rows, pitch: columns });
        for i in 0..LANES.min(columns - first) {
            let sum =
                Estimate { high: high[i], low: low[i], magnitude: magnitude[i], lost: lost[i] };
            let column = (0..rows).map(|row| (terms[row * columns + first + i], 1.0));
            found(quotient(sum, divisor, dtype).unwrap_or_else(|| exact(statistic, dtype, column)));
        }
    }
}

fn estimate(terms: &[f64]) -> Estimate {
    let mut sum = Estimate::default();
    let rows = if terms.len() >= 4 * LANES { terms.len() / LANES } else { 0 };
    if rows > 0 {
        let [high, low, magnitude, lost] = host().isa.run(InLanes { terms, rows, pitch: LANES });
        sum = high.into_iter().fold(sum, Estimate::plus);
        sum = low.into_iter().filter(|&low| low != 0.0).fold(sum, Estimate::plus);
        sum.magnitude += magnitude.iter().sum::<f64>();
        sum.lost += lost.iter().sum::<f64>();
    }
    terms[rows * LANES..].iter().copied().fold(sum, Estimate::plus)
}

/// The sum over `divisor`, rounded once, unless the estimate leaves that in doubt.
///
/// The true sum is within twice `lost` of `high + low`. That is mostly 0, so ties are settled too.
#[inline]
pub fn quotient(sum: Estimate, divisor: f64, dtype: DType) -> Option<f64> {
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
