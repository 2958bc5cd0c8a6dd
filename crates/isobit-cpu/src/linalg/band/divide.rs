//! Divide and conquer: after Cuppen for eigenvalues, and after Gu and Eisenstat for singular values.
//!
//! The vectors start as identity matrices. The values replace the diagonal, in no order.

use std::sync::Mutex;

use super::merge::Merge;
use super::{Problem, iteration};
use crate::linalg::Result;
use crate::linalg::context::Context;
use crate::linalg::matrix::Matrix;
use crate::linalg::number::Rotation;

/// The largest part that is not divided. The results depend on it.
const LEAF: usize = 16;
/// The merges of a larger order keep any number of threads busy by themselves.
const MOST_SIDE_BY_SIDE: usize = 512;

/// Calls `work` with each of two halves of a matrix of this order, side by side if that pays.
fn both<H>(
    context: &Context,
    order: usize,
    halves: [H; 2],
    work: impl Fn(&Context, &mut H) -> Result<()>,
) -> Result<()> {
    let halves = halves.map(Mutex::new);
    let unit = if order <= MOST_SIDE_BY_SIDE || context.cpu.threads == 2 { 1 } else { 2 };
    context.share(2, unit, 200 * order, |context, indices| {
        halves[indices]
            .iter()
            .try_for_each(|half| work(context, &mut half.lock().expect("each half is taken once")))
    })
}

pub fn eigen(
    context: &Context,
    diagonal: &mut [f64],
    off: &mut [f64],
    q: Matrix<f64>,
) -> Result<()> {
    let n = diagonal.len();
    if n <= LEAF {
        return iteration::eigen(diagonal, off, Some(q));
    }
    let cut = n / 2;
    let coupling = off[cut - 1];
    diagonal[cut - 1] -= coupling.abs();
    diagonal[cut] -= coupling.abs();
    let (upper, lower) = diagonal.split_at_mut(cut);
    let (upper_off, lower_off) = off.split_at_mut(cut);
    let halves = [
        (upper, &mut upper_off[..cut - 1], q.block(0..cut, 0..cut)),
        (lower, lower_off, q.corner(cut, cut)),
    ];
    both(context, n, halves, |context, (diagonal, off, q)| eigen(context, diagonal, off, *q))?;

    let z =
        (0..n).map(|j| if j < cut { q.get(cut - 1, j) } else { coupling.signum() * q.get(cut, j) });
    let merge = Merge {
        problem: Problem::Eigen,
        values: diagonal,
        z: z.collect(),
        weight: coupling.abs(),
        bases: &[q],
        cut,
    };
    merge.run(context)
}

/// If `off` is as long as the diagonal, the matrix has one more column than rows. The last column of
/// `v` then becomes its null vector.
pub fn singular(
    context: &Context,
    diagonal: &mut [f64],
    off: &mut [f64],
    [u, v]: [Matrix<f64>; 2],
) -> Result<()> {
    let n = diagonal.len();
    let is_wide = off.len() == n;
    if n <= LEAF {
        if is_wide {
            clear_last_column(diagonal, off, v);
        }
        return iteration::singular(diagonal, &mut off[..n - 1], Some([u, v]));
    }
    // This row joins the halves.
    let middle = n / 2;
    let cut = middle + 1;
    let [before, after] = [diagonal[middle], off[middle]];
    let (upper, lower) = diagonal.split_at_mut(middle);
    let (upper_off, lower_off) = off.split_at_mut(middle);
    let halves = [
        (upper, upper_off, [u.block(0..middle, 0..middle), v.block(0..cut, 0..cut)]),
        (&mut lower[1..], &mut lower_off[1..], [u.corner(cut, cut), v.corner(cut, cut)]),
    ];
    both(context, n, halves, |context, (diagonal, off, vectors)| {
        singular(context, diagonal, off, *vectors)
    })?;

    let element = |j| if j < cut { before * v.get(middle, j) } else { after * v.get(cut, j) };
    let mut z: Vec<_> = (0..n).map(element).collect();
    if is_wide {
        let (rotation, length) = Rotation::onto_first(z[middle], element(n));
        z[middle] = length;
        v.rotate([middle, n], rotation);
    }
    diagonal[middle] = 0.0;
    let bases = &[v.columns(0..n), u];
    Merge { problem: Problem::Singular, values: diagonal, z, weight: 1.0, bases, cut }.run(context)
}

/// Rotates the extra column of a wide matrix into the others, from the bottom up.
fn clear_last_column(diagonal: &mut [f64], off: &mut [f64], v: Matrix<f64>) {
    let n = diagonal.len();
    let mut extra = off[n - 1];
    for i in (0..n).rev() {
        let (rotation, length) = Rotation::onto_first(diagonal[i], extra);
        diagonal[i] = length;
        v.rotate([i, n], rotation);
        if i > 0 {
            (off[i - 1], extra) = rotation.apply(off[i - 1], 0.0);
        }
    }
}
