//! The least-squares solution of least norm. After a QR factorisation, the singular values of the
//! triangle tell the rank. At full rank the triangle is solved, and otherwise its SVD is truncated.

use isobit_ir::product::Triangle;

use super::band::Problem;
use super::bidiagonal::Bidiagonal;
use super::context::Context;
use super::householder::Direction;
use super::lu::UPPER;
use super::matrix::{Buffer, Matrix};
use super::number::{Number, ldexp};
use super::qr::Qr;
use super::spectral::{normalise, rescale, store_values, triangle_of};
use super::{Failure, Result};
use crate::blas::{Diagonal, Real};

/// Where the results go.
pub struct Solution<'a, T> {
    pub x: Matrix<'a, T>,
    /// For each right-hand side, the square of its residual; or empty.
    pub residuals: Matrix<'a, f64>,
    pub rank: Matrix<'a, f64>,
    pub values: Matrix<'a, f64>,
}

/// Which matrix is inverted: the triangle, or its adjoint.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Tall,
    Wide,
}

fn rank_of(values: &[f64], cutoff: f64) -> usize {
    values.partition_point(|&value| value > cutoff * values[0])
}

/// Adds to each of `squares` the sum of the squares of a column.
fn add_squares<T: Number>(context: &Context, squares: Matrix<f64>, columns: Matrix<T>) {
    for (j, square) in squares.column(0).iter().enumerate() {
        square.set(square.get() + context.sum_of_squares(columns.column(j)));
    }
}

/// Multiplies `c` by the truncated pseudoinverse, and gives the singular values.
fn truncated<T: Number>(
    context: &Context,
    (reduced, shape): (&Bidiagonal<T>, Shape),
    cutoff: f64,
    c: Matrix<T>,
    residuals: Matrix<f64>,
) -> Result<Vec<f64>> {
    let [n, k] = c.shape();
    let buffers = [Buffer::new(n, n)?, Buffer::new(n, n)?];
    let [u, v] = buffers.each_ref().map(Buffer::view);
    let values = reduced.band.clone().singular(context, [u, v])?;
    let rank = rank_of(&values, cutoff);
    let mut sides = [(u, reduced.q(), c), (v, reduced.p(), c.corner(1, 0))];
    if shape == Shape::Wide {
        sides.reverse();
    }
    let [(vectors, reflections, rows), back] = sides;
    let buffer = Buffer::new(n, k)?;
    let components = buffer.view();
    reflections.apply(context, Direction::Inverse, rows)?;
    context.multiply(components, vectors.transposed(), c)?;
    add_squares(context, residuals, components.rows(rank..n));
    for column in (0..k).map(|j| components.column(j)) {
        for (component, value) in column.iter().zip(&values[..rank]) {
            component.set(component.get().map(|part| part / value));
        }
    }
    let (vectors, reflections, rows) = back;
    context.multiply(c, vectors.columns(0..rank), components.rows(0..rank))?;
    reflections.apply(context, Direction::Forward, rows)?;
    Ok(values)
}

/// Singular values up to `cutoff` times the largest count as 0.
pub fn least_squares<T: Number>(
    context: &Context,
    [a, b]: [Matrix<T>; 2],
    cutoff: f64,
    solution: Solution<T>,
) -> Result<()> {
    let [m, n] = a.shape();
    let least = m.min(n);
    let shape = if m >= n { Shape::Tall } else { Shape::Wide };
    let copy = context.copy_of(if shape == Shape::Tall { a } else { a.adjoint() })?;
    let a_scale = normalise(context, copy.view()).ok_or(Failure::Matrix)?;
    let qr = Qr::new(context, copy)?;

    let buffer = Buffer::new(m.max(n), b.width())?;
    let c = buffer.view();
    context.copy(c.rows(0..m), b)?;
    c.corner(m, 0).fill(T::ZERO);
    // A NaN or an infinity here just spreads through its own column.
    let b_scale = normalise(context, c).unwrap_or(0);
    if shape == Shape::Tall {
        qr.q().apply(context, Direction::Inverse, c)?;
    }
    solution.residuals.fill(0.0);
    add_squares(context, solution.residuals, c.corner(least, 0));

    let mut values = Vec::new();
    if least > 0 {
        let reduced = Bidiagonal::new(context, triangle_of(context, &qr)?)?;
        values = reduced.band.clone().values(context, Problem::Singular)?;
        let r = qr.r();
        let c = c.rows(0..least);
        if rank_of(&values, cutoff) < least || (0..least).any(|i| r.get(i, i) == T::ZERO) {
            values = truncated(context, (&reduced, shape), cutoff, c, solution.residuals)?;
        } else if shape == Shape::Tall {
            context.solve(r, UPPER, c)?;
        } else {
            context.solve(r.adjoint(), (Triangle::Lower, Diagonal::Stored), c)?;
        }
    }
    if shape == Shape::Wide {
        qr.q().apply(context, Direction::Forward, c)?;
    }

    rescale(c.rows(0..n), b_scale - a_scale);
    for square in solution.residuals.column(0) {
        square.set(ldexp(square.get(), 2 * b_scale).with_canonical_nan());
    }
    solution.rank.set(0, 0, rank_of(&values, cutoff) as f64);
    store_values(solution.values, &values, a_scale);
    context.copy(solution.x, c.rows(0..n))
}
