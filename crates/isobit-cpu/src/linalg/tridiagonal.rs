//! Reducing a Hermitian matrix to a real tridiagonal one, a panel at a time (Dongarra, Hammarling and
//! Sorensen).

use std::cell::Cell;

use super::Result;
use super::band::Band;
use super::context::{Context, blocks, pass_time};
use super::householder::{Reflections, expand, reflector};
use super::matrix::{Buffer, Matrix, Vector, fill, update};
use super::number::Number;
use crate::blas::octets::LANES;

/// The most columns of a panel, and the most parts of a pass over what remains.
pub const PANEL: usize = 16;
pub const MOST_PARTS: usize = 16;

/// The columns whose reflections are gathered before the rest of a matrix is updated.
pub fn panel_width(columns: usize) -> usize {
    if columns <= 128 { PANEL / 2 } else { PANEL }
}

/// The parts of a pass over so many f64. Each has sums of its own, whichever thread takes it.
pub fn parts(words: usize) -> usize {
    match words {
        0..0xc000 => 1,
        0xc000..0x4_0000 => 2,
        0x4_0000..0x10_0000 => 4,
        0x10_0000..0x80_0000 => 8,
        _ => MOST_PARTS,
    }
}

/// `y = sign` times the sum of the columns of `sums`.
pub fn add_parts<T: Number>(context: &Context, y: Vector<T>, sign: f64, sums: Matrix<T>) {
    let factors: [_; MOST_PARTS] = std::array::from_fn(|_| Cell::new(T::real(-sign)));
    fill(y, T::ZERO);
    context.subtract_product(y, sums, Matrix::of(&factors[..sums.width()]));
}

/// `y = a x`, from the lower triangle. `room` has two columns for each part.
fn multiply<T: Number>(
    context: &Context,
    y: Vector<T>,
    a: Matrix<T>,
    x: Vector<T>,
    room: Matrix<T>,
) -> Result<()> {
    let n = a.height();
    let count = parts(n * n / 2 * T::PARTS);
    // The parts have about equal areas.
    let first_column = |part: usize| match (1.0 - part as f64 / count as f64).sqrt() {
        0.0 => n,
        share => (n as f64 * (1.0 - share)) as usize / LANES * LANES,
    };
    context.share(count, 1, pass_time(a) / 2, |context, parts| {
        for part in parts {
            let start = first_column(part);
            let end = first_column(part + 1);
            let sums = if count == 1 { y } else { room.column(part) };
            fill(sums, T::ZERO);
            let across = &room.column(count + part)[start..end];
            context.hermitian_product(
                [&sums[start..], across],
                a.block(start..n, start..end),
                &x[start..],
            );
            for (j, dot) in (start..end).zip(across) {
                sums[j].set(sums[j].get() + (dot.get() + x[j].get().scaled(a.get(j, j).re())));
            }
        }
        Ok(())
    })?;
    if count > 1 {
        add_parts(context, y, 1.0, room.columns(0..count));
    }
    Ok(())
}

/// `a = q t q^H`, where `q` leaves the first row alone.
pub struct Tridiagonal<T> {
    pub band: Band,
    vectors: Buffer<T>,
    taus: Vec<T>,
}

impl<T: Number> Tridiagonal<T> {
    /// `matrix` is finite and not empty. Only its lower triangle is used.
    pub fn new(context: &Context, matrix: Buffer<T>) -> Result<Self> {
        let a = matrix.view();
        let n = a.height();
        let mut band = Band::zeros(n);
        let mut taus = vec![T::ZERO; n - 1];
        let width = panel_width(n).min(n);
        let parts = parts(n * n / 2 * T::PARTS);
        let buffer = Buffer::new(n, 4 * width + 2 * parts)?;
        // The update that is still due is `a -= left right^H`: `v w^H + w v^H` for each reflection.
        let left = buffer.view().columns(0..2 * width);
        let right = buffer.view().columns(2 * width..4 * width);
        let room = buffer.view().corner(0, 4 * width);
        let factors = [const { Cell::new(T::ZERO) }; 2 * PANEL];
        for panel in blocks(0..n, width) {
            for j in panel.clone() {
                let due = 2 * (j - panel.start);
                let column = &a.column(j)[j..];
                let row = right.block(j..j + 1, 0..due);
                context.subtract_product(column, left.block(j..n, 0..due), row.adjoint());
                band.diagonal[j] = column[0].get().re();
                if j + 1 == n {
                    break;
                }
                let tau = reflector(context, &column[1..]);
                taus[j] = tau;
                band.off[j] = column[1].get().re();

                // With zeros before them, the vectors start on a cache line.
                let top = (j + 1) / LANES * LANES;
                let v = &left.column(due)[top..];
                let w = &left.column(due + 1)[top..];
                expand(v, &column[1..]);
                multiply(context, w, a.corner(top, top), v, room.corner(top, 0))?;
                context.dots(&factors[..due], right.block(top..n, 0..due), v);
                context.subtract_product(
                    w,
                    left.block(top..n, 0..due),
                    Matrix::of(&factors[..due]),
                );
                fill(&w[..j + 1 - top], T::ZERO);
                context.dots(&factors[..1], Matrix::of(w), v);
                let along = 0.5 * tau.squared() * factors[0].get().re();
                update(w, v, |w, v| tau * w - v.scaled(along));
                update(&right.column(due)[top..], w, |_, w| w);
                update(&right.column(due + 1)[top..], v, |_, v| v);
            }
            let end = panel.end;
            if end < n {
                context.subtract_lower(
                    a.corner(end, end),
                    left.corner(end, 0),
                    right.corner(end, 0),
                )?;
            }
        }
        Ok(Self { band, vectors: matrix, taus })
    }

    /// `q` without its first row and column.
    pub fn q(&self) -> Reflections<'_, T> {
        Reflections { vectors: self.vectors.view().corner(1, 0), taus: &self.taus }
    }
}
