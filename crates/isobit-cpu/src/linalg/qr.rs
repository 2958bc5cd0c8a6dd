//! QR factorisation by blocks of reflections, whose panels are halved.

use super::Result;
use super::context::{Context, blocks, half};
use super::householder::{Direction, Reflections, SHORT, reflect, reflector};
use super::matrix::{Buffer, Matrix};
use super::number::Number;

/// With no more reflections than this, or no more rows than [`SHORT`], a panel is taken column by
/// column. The results depend on both.
const PANEL: usize = 8;

fn factorise<T: Number>(context: &Context, a: Matrix<T>, taus: &mut [T]) -> Result<()> {
    let m = a.height();
    let count = taus.len();
    if count <= PANEL || m <= SHORT {
        for (j, tau) in taus.iter_mut().enumerate() {
            let column = &a.column(j)[j..];
            *tau = reflector(context, column);
            reflect(context, column, tau.conj(), a.corner(j, j + 1))?;
        }
        return Ok(());
    }
    for block in blocks(0..count, half(count, PANEL).min(Reflections::<T>::block_size(m))) {
        let vectors = a.block(block.start..m, block.clone());
        let taus = &mut taus[block.clone()];
        factorise(context, vectors, taus)?;
        let rest = a.corner(block.start, block.end);
        Reflections { vectors, taus }.apply(context, Direction::Inverse, rest)?;
    }
    Ok(())
}

/// `r`, with the reflections of `q` below its diagonal.
pub struct Qr<T> {
    factors: Buffer<T>,
    taus: Vec<T>,
}

impl<T: Number> Qr<T> {
    pub fn new(context: &Context, a: Buffer<T>) -> Result<Self> {
        let [m, n] = a.view().shape();
        let mut taus = vec![T::ZERO; m.min(n)];
        factorise(context, a.view(), &mut taus)?;
        Ok(Self { factors: a, taus })
    }

    pub fn q(&self) -> Reflections<'_, T> {
        Reflections { vectors: self.factors.view(), taus: &self.taus }
    }

    /// The rows that `r` lies in.
    pub fn r(&self) -> Matrix<'_, T> {
        self.factors.view().rows(0..self.taus.len())
    }

    /// Sets `to`, which may have more rows, to `r`.
    pub fn store_r(&self, context: &Context, to: Matrix<T>) -> Result<()> {
        context.copy(to, self.factors.view().rows(0..to.height()))?;
        to.transposed().clear_upper();
        Ok(())
    }
}
