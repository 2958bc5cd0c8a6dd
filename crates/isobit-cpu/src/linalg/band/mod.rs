//! Eigenvalues of real tridiagonal matrices, and singular values of real bidiagonal ones.
//!
//! A small matrix takes the QR iteration. A larger one takes bisection for values alone, which finds
//! even the tiny values of a graded matrix, and divide and conquer for vectors.

mod bisection;
mod divide;
mod iteration;
mod merge;
mod secular;

use super::Result;
use super::context::Context;
use super::matrix::{Buffer, Matrix, update};
use super::number::{Number, exponent, ldexp};

/// The largest order that takes the QR iteration as a whole. The results depend on it.
const SMALL: usize = 25;

/// What is sought.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    /// The eigenvalues of a symmetric tridiagonal matrix, in ascending order.
    Eigen,
    /// The singular values of an upper bidiagonal matrix, in descending order.
    Singular,
}

/// A diagonal and the one next to it. Both are finite.
#[derive(Clone)]
pub struct Band {
    pub diagonal: Vec<f64>,
    pub off: Vec<f64>,
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| largest.max(value.abs()))
}

fn rescale(values: &mut [f64], exponent: i64) {
    values.iter_mut().for_each(|value| *value = ldexp(*value, exponent));
}

/// The indices of `values` in ascending order.
fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

impl Problem {
    /// The indices of `values` in the order of the results.
    fn order(self, values: &[f64]) -> Vec<usize> {
        match self {
            Self::Eigen => ascending(values),
            Self::Singular => ascending(&values.iter().map(|value| -value).collect::<Vec<_>>()),
        }
    }
}

impl Band {
    /// The order is at least 1.
    pub fn zeros(order: usize) -> Self {
        Self { diagonal: vec![0.0; order], off: vec![0.0; order - 1] }
    }

    /// Scales all elements to below 1/2, and gives the exponent that undoes that.
    fn normalise(&mut self) -> i64 {
        let scale = exponent(largest(&self.diagonal).max(largest(&self.off))) + 1;
        rescale(&mut self.diagonal, -scale);
        rescale(&mut self.off, -scale);
        scale
    }

    /// The diagonal's elements in an order, scaled back.
    fn results(&self, order: &[usize], scale: i64) -> Vec<f64> {
        order.iter().map(|&index| ldexp(self.diagonal[index], scale) + 0.0).collect()
    }

    pub fn values(mut self, context: &Context, problem: Problem) -> Result<Vec<f64>> {
        let scale = self.normalise();
        let n = self.diagonal.len();
        let mut start = 0;
        for last in 0..n {
            let is_split = last + 1 == n
                || match problem {
                    Problem::Eigen => iteration::is_negligible(&self.diagonal, &self.off, last),
                    Problem::Singular => self.off[last] == 0.0,
                };
            if !is_split {
                continue;
            }
            let diagonal = &mut self.diagonal[start..=last];
            let off = &mut self.off[start..last];
            match problem {
                _ if diagonal.len() > SMALL => bisection::values(context, problem, diagonal, off)?,
                Problem::Eigen => iteration::eigen(diagonal, off, None)?,
                Problem::Singular => iteration::singular(diagonal, off, None)?,
            }
            start = last + 1;
        }
        Ok(self.results(&problem.order(&self.diagonal), scale))
    }

    /// The eigenvalues. It sets `vectors` to their vectors.
    pub fn eigen<T: Number>(mut self, context: &Context, vectors: Matrix<T>) -> Result<Vec<f64>> {
        let scale = self.normalise();
        let n = self.diagonal.len();
        let found = Buffer::identity(n, n)?;
        match n {
            ..=SMALL => iteration::eigen(&mut self.diagonal, &mut self.off, Some(found.view()))?,
            _ => divide::eigen(context, &mut self.diagonal, &mut self.off, found.view())?,
        }
        let order = Problem::Eigen.order(&self.diagonal);
        reorder(vectors, found.view(), &order);
        Ok(self.results(&order, scale))
    }

    /// The singular values. It sets `vectors` to their left and right vectors.
    pub fn singular<T: Number>(
        mut self,
        context: &Context,
        vectors: [Matrix<T>; 2],
    ) -> Result<Vec<f64>> {
        let scale = self.normalise();
        let n = self.diagonal.len();
        let buffers = [Buffer::identity(n, n)?, Buffer::identity(n, n)?];
        let found = buffers.each_ref().map(Buffer::view);
        match n {
            ..=SMALL => iteration::singular(&mut self.diagonal, &mut self.off, Some(found))?,
            _ => divide::singular(context, &mut self.diagonal, &mut self.off, found)?,
        }
        let order = Problem::Singular.order(&self.diagonal);
        vectors.into_iter().zip(found).for_each(|(to, from)| reorder(to, from, &order));
        Ok(self.results(&order, scale))
    }
}

/// Sets `to` to the columns of `from` in an order.
fn reorder<T: Number>(to: Matrix<T>, from: Matrix<f64>, order: &[usize]) {
    for (j, &source) in order.iter().enumerate() {
        update(to.column(j), from.column(source), |_, element| T::real(element));
    }
}
