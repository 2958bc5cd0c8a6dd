//! Factorisations and solvers on the host, in the orders of docs/linalg.md.
//!
//! Each algorithm is safe code, written once for f64 and c128, over the views of `matrix.rs` and the
//! BLAS of `context.rs`. Its blocks depend on the shapes alone, and threads only divide work whose
//! parts do not depend on each other.

mod band;
mod bidiagonal;
mod cholesky;
mod context;
mod general_eigen;
mod householder;
mod least_squares;
mod lu;
mod matrix;
mod number;
mod products;
mod qr;
mod schur;
mod spectral;
mod stack;
mod tridiagonal;

pub use stack::factorise;

use crate::Stopped;

/// Why a routine has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    Stopped(Stopped),
    /// The matrix is singular, indefinite or not finite, whichever the routine cannot take.
    Matrix,
}

impl From<Stopped> for Failure {
    fn from(reason: Stopped) -> Self {
        Self::Stopped(reason)
    }
}

type Result<T> = std::result::Result<T, Failure>;
