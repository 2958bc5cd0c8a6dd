//! Bisection on Sturm counts, with a value in each lane. It halves the range of bit patterns, so it
//! takes a fixed number of steps and ends on a neighbour of the value, however small that is.
#![allow(clippy::needless_range_loop)]

use std::cell::Cell;

use super::Problem;
use crate::blas::octets::vectorised;
use crate::linalg::Result;
use crate::linalg::context::{Context, blocks};
use crate::linalg::number::two_to;

/// The values that are sought together: enough to keep a divider busy.
const LANES: usize = 32;
/// The square of a smaller singular value underflows, so it counts as 0.
const SMALLEST: f64 = two_to(-510);

/// Between the bits of a number and integers in the order of the numbers, either way.
#[inline(always)]
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

#[inline(always)]
fn number(key: i64) -> f64 {
    f64::from_bits(ordered(key) as u64)
}

/// For each lane, the last of the `2^bits` keys from `lowest` on at which `count` is at most the
/// lane's index, which starts at `first`.
#[inline(always)]
fn search(
    first: usize,
    lowest: f64,
    bits: u32,
    count: impl Fn(&[f64; LANES]) -> [i64; LANES],
) -> [i64; LANES] {
    let mut keys = [ordered(lowest.to_bits() as i64); LANES];
    let mut trials = [0.0; LANES];
    for bit in (0..bits).rev() {
        for lane in 0..LANES {
            trials[lane] = number(keys[lane] + (1 << bit));
        }
        let counts = count(&trials);
        for lane in 0..LANES {
            keys[lane] += i64::from(counts[lane] <= (first + lane) as i64) << bit;
        }
    }
    keys
}

/// The eigenvalues up to each `x`: the pivots of `x - t` that are not negative. A zero pivot makes the
/// next one infinite, which is right. Each row has its diagonal element, and the square of the next.
#[inline(always)]
fn count_eigenvalues(rows: &[[f64; 2]], x: &[f64; LANES]) -> [i64; LANES] {
    let mut counts = [rows.len() as i64; LANES];
    let mut taken = [0.0; LANES];
    for &[diagonal, square] in rows {
        for lane in 0..LANES {
            let pivot = (x[lane] - diagonal) - taken[lane];
            counts[lane] -= (pivot.to_bits() >> 63) as i64;
            taken[lane] = square / pivot;
        }
    }
    counts
}

/// The singular values below each `x`: the negative pivots of `b^T b - x^2`, by the differential
/// stationary qd transform. Each row has the squares of its two elements.
#[inline(always)]
fn count_singular_values(rows: &[[f64; 2]], x: &[f64; LANES]) -> [i64; LANES] {
    let mut counts = [0; LANES];
    let mut shifts = [0.0; LANES];
    for lane in 0..LANES {
        shifts[lane] = x[lane] * x[lane];
    }
    let mut carried = [0.0; LANES];
    for &[diagonal, off] in rows {
        for lane in 0..LANES {
            let change = carried[lane] - shifts[lane];
            let pivot = diagonal + change;
            counts[lane] += (pivot.to_bits() >> 63) as i64;
            let ratio = change / pivot;
            // After a zero pivot both are infinite, and their ratio tends to 1.
            carried[lane] = if ratio.is_nan() { off } else { ratio * off };
        }
    }
    counts
}

/// Replaces the diagonal by the values. All elements are below 1/2.
pub fn values(
    context: &Context,
    problem: Problem,
    diagonal: &mut [f64],
    off: &[f64],
) -> Result<()> {
    let row = |(&own, &next): (&f64, &f64)| {
        let own = if problem == Problem::Eigen { own } else { own * own };
        [own, (next * next).max(f64::MIN_POSITIVE)]
    };
    let rows: Vec<_> = diagonal.iter().zip(off.iter().chain(&[0.0])).map(row).collect();
    let rows = &rows[..];
    let n = rows.len();
    let values = Cell::from_mut(diagonal).as_slice_of_cells();
    // A division takes about a sixth of a nanosecond in each lane.
    let time = |count: usize| 10 * n * count;
    context.share(n, LANES, time(n), |context, indices| {
        for indices in blocks(indices, LANES) {
            context.check(time(LANES))?;
            let first = indices.start;
            let keys = vectorised(
                context.cpu.isa,
                #[inline(always)]
                || match problem {
                    Problem::Eigen => search(
                        first,
                        -2.0,
                        63,
                        #[inline(always)]
                        |x| count_eigenvalues(rows, x),
                    ),
                    Problem::Singular => search(
                        first,
                        SMALLEST,
                        61,
                        #[inline(always)]
                        |x| count_singular_values(rows, x),
                    ),
                },
            );
            for (value, key) in values[indices].iter().zip(keys) {
                value.set(match problem {
                    Problem::Eigen => number(key + 1),
                    Problem::Singular if number(key) == SMALLEST => 0.0,
                    Problem::Singular => number(key),
                });
            }
        }
        Ok(())
    })
}
