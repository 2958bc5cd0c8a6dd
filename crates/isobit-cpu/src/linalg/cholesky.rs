//! Cholesky factorisation, by halving.

use isobit_ir::product::Triangle;

use super::context::{Context, half};
use super::matrix::Matrix;
use super::number::Number;
use super::{Failure, Result};
use crate::blas::Diagonal;

/// The largest order that is taken column by column. The results depend on it.
const LEAF: usize = 64;

/// Sets `lower` to the factor of the Hermitian matrix whose lower triangle `a` has.
pub fn cholesky<T: Number>(context: &Context, lower: Matrix<T>, a: Matrix<T>) -> Result<()> {
    if a.height() <= LEAF {
        return by_columns(context, lower, a);
    }
    context.copy(lower, a)?;
    by_halves(context, lower)?;
    lower.clear_upper();
    Ok(())
}

fn by_columns<T: Number>(context: &Context, to: Matrix<T>, a: Matrix<T>) -> Result<()> {
    let n = a.height();
    let buffer = context.copy_of(a)?;
    let lower = buffer.view();
    lower.clear_upper();
    for j in 0..n {
        let column = &lower.column(j)[j..];
        context.subtract_product(
            column,
            lower.block(j..n, 0..j),
            lower.block(j..j + 1, 0..j).adjoint(),
        );
        let square = column[0].get().re();
        if square <= 0.0 {
            return Err(Failure::Matrix);
        }
        let root = T::real(square.sqrt());
        context.divide(column, root);
        column[0].set(root);
    }
    context.copy(to, lower)
}

fn by_halves<T: Number>(context: &Context, a: Matrix<T>) -> Result<()> {
    let n = a.height();
    if n <= LEAF {
        return by_columns(context, a, a);
    }
    let cut = half(n, LEAF / 4);
    let corner = a.block(0..cut, 0..cut);
    let below = a.block(cut..n, 0..cut);
    by_halves(context, corner)?;
    context.solve(corner.conjugated(), (Triangle::Lower, Diagonal::Stored), below.transposed())?;
    context.subtract_lower(a.corner(cut, cut), below, below)?;
    by_halves(context, a.corner(cut, cut))
}
