//! What the routines ask of a back end, as data. [`Map`], [`Chains`] and [`Solve`] each have a loop
//! for the host and a kernel for GPUs, with the same operations in the same order.

use isobit_math::exact_sum::Statistic;

use crate::{Factor, Matrix};

/// What a [`Map`] does to an element. `kernels/map.h` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `z = 0`.
    Clear,
    /// `z.im = 0`.
    MakeReal,
    /// `z = x`, bit for bit.
    Copy,
    /// `(z, x) = (x, z)`, bit for bit.
    Swap,
    /// `z = alpha z`.
    Scale,
    /// `z = alpha x + beta z`.
    Add,
    /// `z = x (alpha y) + beta z`.
    AddProduct,
    /// `(z, x) = (alpha.re z + alpha.im x, beta.re z + beta.im x)`.
    Rotate,
}

/// An operation on each stored element of `z`. `x` and `y` have its shape, and full storage.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    pub operation: Operation,
    pub z: Matrix<'a>,
    pub x: Matrix<'a>,
    pub y: Matrix<'a>,
    pub alpha: Factor,
    pub beta: Factor,
}

/// `c = alpha a b + beta c` for an `a` of any form and storage, with one chain for each element.
pub struct Chains<'a> {
    pub alpha: Factor,
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
    pub beta: Factor,
    pub c: Matrix<'a>,
}

/// Sets `b` to the solution of `a x = b` by substitution, for a triangular `a` in any storage.
pub struct Solve<'a> {
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
}

/// The element that [`Blas::search`](crate::Blas::search) looks for. A complex one always
/// counts as `|re| + |im|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// `amax`: the greatest magnitude.
    Largest,
    /// `amin`: the least magnitude.
    Smallest,
    /// `max`: the greatest value.
    Highest,
    /// `min`: the least value.
    Lowest,
}

impl Extreme {
    pub(crate) fn takes_magnitudes(self) -> bool {
        matches!(self, Self::Largest | Self::Smallest)
    }

    pub(crate) fn negates(self) -> bool {
        matches!(self, Self::Smallest | Self::Lowest)
    }
}

/// What to make of one or two vectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// [`Statistic::Dot`], [`Statistic::Norm`] or [`Statistic::Sum`].
    Exact(Statistic),
    Magnitudes,
    Search(Extreme),
}
