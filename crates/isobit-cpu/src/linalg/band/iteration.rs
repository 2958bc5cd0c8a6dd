//! The implicit QR iteration: with Wilkinson's shift for eigenvalues, and after Demmel and Kahan for
//! singular values. Each block is swept from its larger end, which suits a graded matrix.
//!
//! The elements are at most about 1. The values replace the diagonal, in no order.

use std::ops::Range;

use crate::linalg::matrix::Matrix;
use crate::linalg::number::{Rotation, hypot, two_to};
use crate::linalg::{Failure, Result};

/// The sweeps for each value after which an iteration gives up. It usually takes two.
const MOST_SWEEPS: usize = 100;
/// An element of a bidiagonal matrix that changes no singular value by more than this share is dropped.
const TOLERANCE: f64 = 4.0 * f64::EPSILON;
/// So is one below this, whose products would underflow.
const TINY: f64 = two_to(-1000);
/// A shift would cost the small singular values their digits if the condition is above this times the order.
const SHIFTED_CONDITION: f64 = 100.0;

/// Whether an element next to the diagonal of a tridiagonal matrix can be dropped.
pub fn is_negligible(diagonal: &[f64], off: &[f64], index: usize) -> bool {
    const SQUARED_ROUNDOFF: f64 = f64::EPSILON * f64::EPSILON / 4.0;
    let neighbours = (diagonal[index] * diagonal[index + 1]).abs();
    off[index] * off[index] <= SQUARED_ROUNDOFF * neighbours + f64::MIN_POSITIVE
}

/// Rows that no zero divides, in the order of a sweep.
struct Block<'a> {
    diagonal: &'a mut [f64],
    off: &'a mut [f64],
    columns: Columns,
}

/// Where the vectors of a block's rows lie.
#[derive(Clone, Copy)]
struct Columns {
    first: usize,
    last: usize,
    is_reversed: bool,
}

impl Columns {
    /// Those of the row `index` and the next.
    fn pair(self, index: usize) -> [usize; 2] {
        match self.is_reversed {
            true => [self.last - index, self.last - index - 1],
            false => [self.first + index, self.first + index + 1],
        }
    }
}

impl Block<'_> {
    /// Turns it end to end if it is swept backwards, or back again.
    fn turn(&mut self) {
        if self.columns.is_reversed {
            self.diagonal.reverse();
            self.off.reverse();
        }
    }
}

/// Calls `sweep` on the last block that `splits` does not divide, until none is left.
fn iterate(
    diagonal: &mut [f64],
    off: &mut [f64],
    splits: impl Fn(&[f64], &[f64], usize) -> bool,
    sweep: impl Fn(&mut Block),
) -> Result<()> {
    let mut sweeps = MOST_SWEEPS * diagonal.len();
    let mut last = diagonal.len() - 1;
    let mut previous: Range<usize> = 0..0;
    let mut is_reversed = false;
    while last > 0 {
        let split = (0..last).rev().find(|&index| splits(diagonal, off, index));
        split.into_iter().for_each(|index| off[index] = 0.0);
        let first = split.map_or(0, |index| index + 1);
        if first == last {
            last -= 1;
            continue;
        }
        // A block keeps its direction until it is done.
        if !previous.contains(&last) {
            is_reversed = diagonal[first].abs() < diagonal[last].abs();
        }
        previous = first..last + 1;
        sweeps = sweeps.checked_sub(1).ok_or(Failure::Matrix)?;
        let columns = Columns { first, last, is_reversed };
        let mut block =
            Block { diagonal: &mut diagonal[first..=last], off: &mut off[first..last], columns };
        block.turn();
        sweep(&mut block);
        block.turn();
    }
    Ok(())
}

/// Diagonalises a symmetric tridiagonal matrix, and rotates the columns of `vectors` with it.
pub fn eigen(diagonal: &mut [f64], off: &mut [f64], vectors: Option<Matrix<f64>>) -> Result<()> {
    iterate(diagonal, off, is_negligible, |block| {
        let columns = block.columns;
        sweep_tridiagonal(block, |index, rotation| {
            if let Some(vectors) = vectors {
                vectors.rotate(columns.pair(index), rotation);
            }
        });
    })
}

fn sweep_tridiagonal(block: &mut Block, rotate: impl Fn(usize, Rotation)) {
    let Block { diagonal: d, off: e, .. } = block;
    let last = e.len();
    // The rotation with this tangent diagonalises the last two rows.
    let cotangent = (d[last] - d[last - 1]) / (2.0 * e[last - 1]);
    let tangent = 1.0 / (cotangent + hypot(cotangent, 1.0).copysign(cotangent));
    let change = tangent * e[last - 1];
    if last == 1 {
        d[0] -= change;
        d[1] += change;
        e[0] = 0.0;
        return rotate(0, Rotation::onto_first(1.0, -tangent).0);
    }
    let mut kept = d[0] - d[last] - change;
    let mut rotation = Rotation { cos: 1.0, sin: 1.0 };
    // What the last rotation has taken from the next diagonal element.
    let mut moved = 0.0;
    for i in 0..last {
        let bulge = rotation.sin * e[i];
        let coupling = rotation.cos * e[i];
        let length;
        (rotation, length) = Rotation::onto_first(kept, bulge);
        if i > 0 {
            e[i - 1] = length;
        }
        let own = d[i] - moved;
        let mixed = (d[i + 1] - own) * rotation.sin + 2.0 * rotation.cos * coupling;
        moved = rotation.sin * mixed;
        d[i] = own + moved;
        kept = rotation.cos * mixed - coupling;
        rotate(i, rotation);
    }
    d[last] -= moved;
    e[last - 1] = kept;
}

/// Diagonalises an upper bidiagonal matrix, and rotates the columns of the left and right `vectors` with it.
pub fn singular(
    diagonal: &mut [f64],
    off: &mut [f64],
    vectors: Option<[Matrix<f64>; 2]>,
) -> Result<()> {
    let splits = |_: &[f64], off: &[f64], index: usize| off[index].abs() < TINY;
    iterate(diagonal, off, splits, |block| {
        let columns = block.columns;
        sweep_bidiagonal(block, |index, rotations| {
            let Some([left, right]) = vectors else { return };
            // Backwards, the block is its own transpose.
            let sides = if columns.is_reversed { [right, left] } else { [left, right] };
            sides[0].rotate(columns.pair(index), rotations[0]);
            sides[1].rotate(columns.pair(index), rotations[1]);
        });
    })?;
    for (j, value) in diagonal.iter_mut().enumerate() {
        if let (true, Some([_, right])) = (*value < 0.0, vectors) {
            right.column(j).iter().for_each(|element| element.set(-element.get()));
        }
        *value = value.abs();
    }
    Ok(())
}

/// Drops a negligible element, or else sweeps once. `rotate` gets a left and a right rotation.
fn sweep_bidiagonal(block: &mut Block, rotate: impl Fn(usize, [Rotation; 2])) {
    let Block { diagonal: d, off: e, .. } = block;
    let last = e.len();
    if e[last - 1].abs() <= TOLERANCE * d[last].abs() {
        e[last - 1] = 0.0;
        return;
    }
    // The least of these estimates is near the smallest singular value.
    let mut estimate = d[0].abs();
    let mut smallest = estimate;
    for i in 0..last {
        if e[i].abs() <= TOLERANCE * estimate {
            e[i] = 0.0;
            return;
        }
        estimate = d[i + 1].abs() * (estimate / (estimate + e[i].abs()));
        smallest = smallest.min(estimate);
    }
    let largest = super::largest(d).max(super::largest(e));
    if smallest * SHIFTED_CONDITION * d.len() as f64 <= largest {
        return sweep_without_shift(d, e, rotate);
    }

    // The shift is the smaller singular value of the last two rows.
    let [upper, lower] = [d[last - 1].abs(), d[last].abs()];
    let larger = 0.5 * (hypot(upper + lower, e[last - 1]) + hypot(upper - lower, e[last - 1]));
    let shift = upper / larger * lower;
    let mut kept = (d[0].abs() - shift) * (1.0_f64.copysign(d[0]) + shift / d[0]);
    let mut bulge = e[0];
    for i in 0..last {
        let (right, length) = Rotation::onto_first(kept, bulge);
        if i > 0 {
            e[i - 1] = length;
        }
        let (own, next) = right.apply(d[i], e[i]);
        let (left, length) = Rotation::onto_first(own, right.sin * d[i + 1]);
        d[i] = length;
        (kept, d[i + 1]) = left.apply(next, right.cos * d[i + 1]);
        if i + 1 < last {
            bulge = left.sin * e[i + 1];
            e[i + 1] *= left.cos;
        }
        rotate(i, [left, right]);
    }
    e[last - 1] = kept;
}

/// A sweep that subtracts nothing, and so keeps every element's relative accuracy.
fn sweep_without_shift(d: &mut [f64], e: &mut [f64], rotate: impl Fn(usize, [Rotation; 2])) {
    let last = e.len();
    let mut left = Rotation { cos: 1.0, sin: 0.0 };
    let mut right = left;
    for i in 0..last {
        let length;
        (right, length) = Rotation::onto_first(d[i] * right.cos, e[i]);
        if i > 0 {
            e[i - 1] = left.sin * length;
        }
        (left, d[i]) = Rotation::onto_first(left.cos * length, d[i + 1] * right.sin);
        rotate(i, [left, right]);
    }
    let corner = d[last] * right.cos;
    d[last] = corner * left.cos;
    e[last - 1] = corner * left.sin;
}
