//! LU factorisation with partial pivoting, by halving the columns (Toledo), and what follows from it.

use isobit_ir::product::Triangle;

use super::context::{Context, half, product_time};
use super::matrix::{Buffer, Matrix};
use super::number::{Number, exponent, ldexp};
use super::{Failure, Result};
use crate::blas::Diagonal;

/// The most columns that are taken one by one. The results depend on it.
const PANEL: usize = 16;
/// So many fractions have a product that is far from underflow.
const FRACTIONS: usize = 256;

const LOWER: (Triangle, Diagonal) = (Triangle::Lower, Diagonal::Unit);
pub const UPPER: (Triangle, Diagonal) = (Triangle::Upper, Diagonal::Stored);

/// Exchanges each row with the one that its pivot names, in order.
fn exchange_rows<T: Number>(a: Matrix<T>, pivots: &[usize]) {
    let exchange = |column: &[std::cell::Cell<T>], row: usize, pivot: usize| {
        column[pivot].set(column[row].replace(column[pivot].get()));
    };
    // Neighbouring columns wait for their memory together.
    for pair in 0..a.width() / 2 {
        let left = a.column(2 * pair);
        let right = &a.column(2 * pair + 1)[..left.len()];
        for (row, &pivot) in pivots.iter().enumerate() {
            exchange(left, row, pivot);
            exchange(right, row, pivot);
        }
    }
    if a.width() % 2 == 1 {
        let last = a.column(a.width() - 1);
        pivots.iter().enumerate().for_each(|(row, &pivot)| exchange(last, row, pivot));
    }
}

fn factorise_panel<T: Number>(context: &Context, a: Matrix<T>, pivots: &mut [usize]) -> Result<()> {
    let [m, n] = a.shape();
    for (j, pivot) in pivots.iter_mut().enumerate() {
        let (above, rest) = a.column(j).split_at(j);
        if j > 1 {
            context.solve(a.block(0..j, 0..j), LOWER, Matrix::of(above))?;
        }
        context.subtract_product(rest, a.block(j..m, 0..j), Matrix::of(above));
        *pivot = j + context.pivot(rest);
        for column in (0..n).map(|k| a.column(k)) {
            column[*pivot].set(column[j].replace(column[*pivot].get()));
        }
        if rest[0].get() != T::ZERO {
            context.divide(&rest[1..], rest[0].get());
        }
    }
    Ok(())
}

/// Replaces `a`, which is no wider than it is tall, by its factors.
fn factorise<T: Number>(context: &Context, a: Matrix<T>, pivots: &mut [usize]) -> Result<()> {
    let [m, n] = a.shape();
    if n <= PANEL {
        return factorise_panel(context, a, pivots);
    }
    let cut = half(n, PANEL);
    let (early, late) = pivots.split_at_mut(cut);
    let left = a.columns(0..cut);
    let right = a.columns(cut..n);
    factorise(context, left, early)?;
    context.share(
        n - cut,
        PANEL,
        product_time::<T>([cut, cut / 2, n - cut]),
        |context, columns| {
            let part = right.columns(columns);
            exchange_rows(part, early);
            context.solve(left.rows(0..cut), LOWER, part.rows(0..cut))
        },
    )?;
    context.subtract(right.rows(cut..m), left.rows(cut..m), right.rows(0..cut))?;
    factorise(context, right.rows(cut..m), late)?;
    context.share(cut, PANEL, cut * late.len() / 2, |_, columns| {
        exchange_rows(left.block(cut..m, columns), late);
        Ok(())
    })?;
    late.iter_mut().for_each(|pivot| *pivot += cut);
    Ok(())
}

/// The factors of a square matrix with its rows exchanged.
pub struct Lu<T> {
    factors: Buffer<T>,
    pivots: Vec<usize>,
}

impl<T: Number> Lu<T> {
    pub fn new(context: &Context, a: Matrix<T>) -> Result<Self> {
        let factors = context.copy_of(a)?;
        let mut pivots: Vec<_> = (0..a.width()).collect();
        factorise(context, factors.view(), &mut pivots)?;
        Ok(Self { factors, pivots })
    }

    fn diagonal(&self) -> impl Iterator<Item = T> {
        (0..self.pivots.len()).map(|i| self.factors.view().get(i, i))
    }

    /// Sets `x`, whose rows are dense, to the solution of `a x = b`; without `b`, to the inverse.
    pub fn solve(&self, context: &Context, x: Matrix<T>, b: Option<Matrix<T>>) -> Result<()> {
        if self.diagonal().any(|pivot| pivot == T::ZERO) {
            return Err(Failure::Matrix);
        }
        match b {
            Some(b) => context.copy(x, b)?,
            None => x.set_identity(),
        }
        let rows = x.transposed();
        for (row, &pivot) in self.pivots.iter().enumerate() {
            for (own, other) in rows.column(row).iter().zip(rows.column(pivot)) {
                other.set(own.replace(other.get()));
            }
        }
        context.solve(self.factors.view(), LOWER, x)?;
        context.solve(self.factors.view(), UPPER, x)
    }

    /// The determinant, as a fraction and a power of two.
    pub fn determinant(&self) -> (T, i64) {
        let mut total = 0;
        let mut fraction_of = |x: T| {
            let own = exponent(x.re().abs() + x.im().abs());
            total += own;
            x.map(|part| ldexp(part, -own))
        };
        let mut fraction = T::ONE;
        for (count, pivot) in (1_usize..).zip(self.diagonal()) {
            fraction = fraction * fraction_of(pivot);
            if count.is_multiple_of(FRACTIONS) {
                fraction = fraction_of(fraction);
            }
        }
        let exchanges =
            self.pivots.iter().enumerate().filter(|&(row, &pivot)| row != pivot).count();
        (if exchanges % 2 == 1 { -fraction } else { fraction }, total)
    }
}
