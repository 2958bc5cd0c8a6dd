//! Reducing a matrix to a real upper bidiagonal one, a panel at a time. Both products of a step share
//! one pass over what remains (Howell, Demmel, Fulton, Hammarling and Marmol).

use std::cell::Cell;

use super::Result;
use super::band::Band;
use super::context::{Context, blocks, pass_time};
use super::householder::{Reflections, expand, reflector};
use super::matrix::{Buffer, Matrix, Vector, fill, update};
use super::number::{Number, two_to};
use super::tridiagonal::{PANEL, add_parts, panel_width, parts};
use crate::blas::octets::{LANES, Start};

/// The most columns between the two products, and the f64 that then stay in the first-level cache.
const GROUP: usize = 16;
const CACHED: usize = 3072;
/// The products with a shorter row may have lost digits to underflow.
const SHORTEST_ROW: f64 = two_to(-300);

/// One pass over the columns after a step's own.
struct Pass<'a, T> {
    columns: Matrix<'a, T>,
    /// The index among their rows of the step's own.
    own_row: usize,
    /// The left reflection.
    v: Vector<'a, T>,
    tau: T,
    /// Comes as what the due update adds to `columns^H v`, and leaves as `tau` times the sum.
    y: Vector<'a, T>,
    /// Comes as what that update adds to the conjugated row, and leaves as that row, reflected.
    row: Vector<'a, T>,
}

impl<T: Number> Pass<'_, T> {
    /// Also sets `product` to `columns` times `row`, without the first column. `room` has a column for
    /// each part.
    fn run(&self, context: &Context, product: Vector<T>, room: Matrix<T>) -> Result<()> {
        let [m, n] = self.columns.shape();
        let count = parts(m * n * T::PARTS);
        let size = n.div_ceil(count).next_multiple_of(4);
        let group = (CACHED / (m * T::PARTS) / 4 * 4).clamp(4, GROUP);
        context.share(count, 1, pass_time(self.columns), |context, parts| {
            let factors = [const { Cell::new(T::ZERO) }; GROUP];
            for part in parts {
                let sums = room.column(part);
                fill(sums, T::ZERO);
                for range in blocks(part * size..n.min((part + 1) * size), group) {
                    let factors = &factors[..range.len()];
                    let columns = self.columns.columns(range.clone());
                    context.dots(factors, columns, self.v);
                    for (k, factor) in range.zip(factors) {
                        let y = self.tau * (self.y[k].get() + factor.get());
                        let row = self.columns.get(self.own_row, k).conj() + self.row[k].get() - y;
                        self.y[k].set(y);
                        self.row[k].set(row);
                        factor.set(if k == 0 { T::ZERO } else { row });
                    }
                    // Sums by groups round less than one long chain.
                    context.subtract_from(Start::Zero, sums, columns, Matrix::of(factors));
                }
            }
            Ok(())
        })?;
        add_parts(context, product, -1.0, room.columns(0..count));
        Ok(())
    }
}

/// `a = q b p^H`, where `p` leaves the first row alone.
pub struct Bidiagonal<T> {
    pub band: Band,
    left_vectors: Buffer<T>,
    left_taus: Vec<T>,
    right_vectors: Buffer<T>,
    right_taus: Vec<T>,
}

impl<T: Number> Bidiagonal<T> {
    /// `matrix` is finite, not empty, and no wider than it is tall.
    pub fn new(context: &Context, matrix: Buffer<T>) -> Result<Self> {
        let a = matrix.view();
        let [m, n] = a.shape();
        let mut band = Band::zeros(n);
        let mut left_taus = vec![T::ZERO; n];
        let mut right_taus = vec![T::ZERO; n - 1];
        let right_vectors = Buffer::new(n, n - 1)?;
        let width = panel_width(n).min(n);
        let buffer = Buffer::new(m, 4 * width + parts(m * n * T::PARTS))?;
        // The update that is still due is `a -= left right^H`: `v y^H + x u^H` for each step.
        let left = buffer.view().columns(0..2 * width);
        let right = buffer.view().block(0..n, 2 * width..4 * width);
        let room = buffer.view().corner(0, 4 * width);
        let factors = [const { Cell::new(T::ZERO) }; 2 * PANEL];
        for panel in blocks(0..n, width) {
            for j in panel.clone() {
                let due = 2 * (j - panel.start);
                let column = &a.column(j)[j..];
                let row = right.block(j..j + 1, 0..due);
                context.subtract_product(column, left.block(j..m, 0..due), row.adjoint());
                let tau = reflector(context, column);
                left_taus[j] = tau;
                band.diagonal[j] = column[0].get().re();
                if j + 1 == n {
                    break;
                }

                // With zeros before them, the vectors start on a cache line.
                let top = j / LANES * LANES;
                let v = &left.column(due)[top..];
                let x = &left.column(due + 1)[top..];
                let y = &right.column(due)[j + 1..];
                let u = &right.column(due + 1)[j + 1..];
                let row = &right_vectors.view().column(j)[j + 1..];
                let earlier = right.block(j + 1..n, 0..due);
                expand(v, column);
                context.dots(&factors[..due], left.block(top..m, 0..due), v);
                fill(y, T::ZERO);
                context.subtract_product(y, earlier, Matrix::of(&factors[..due]));
                fill(row, T::ZERO);
                context.subtract_product(row, earlier, left.block(j..j + 1, 0..due).adjoint());
                let columns = a.corner(top, j + 1);
                Pass { columns, own_row: j - top, v, tau, y, row }.run(
                    context,
                    x,
                    room.corner(top, 0),
                )?;

                let first = row[0].get();
                let tau = reflector(context, row);
                right_taus[j] = tau;
                band.off[j] = row[0].get().re();
                expand(u, row);
                if tau == T::ZERO {
                    fill(x, T::ZERO);
                    continue;
                } else if band.off[j].abs() >= SHORTEST_ROW {
                    context.divide(x, first - row[0].get());
                    update(x, columns.column(0), |x, first| x + first);
                } else {
                    fill(x, T::ZERO);
                    context.subtract_product(x, columns, Matrix::of(u));
                    x.iter().for_each(|each| each.set(-each.get()));
                }
                let factors = &factors[..due + 1];
                context.dots(factors, right.block(j + 1..n, 0..due + 1), u);
                context.subtract_product(x, left.block(top..m, 0..due + 1), Matrix::of(factors));
                x.iter().for_each(|each| each.set(tau * each.get()));
                fill(&x[..=j - top], T::ZERO);
            }
            let end = panel.end;
            if end < n {
                context.subtract(
                    a.corner(end, end),
                    left.corner(end, 0),
                    right.corner(end, 0).adjoint(),
                )?;
            }
        }
        Ok(Self { band, left_vectors: matrix, left_taus, right_vectors, right_taus })
    }

    pub fn q(&self) -> Reflections<'_, T> {
        Reflections { vectors: self.left_vectors.view(), taus: &self.left_taus }
    }

    /// `p` without its first row and column.
    pub fn p(&self) -> Reflections<'_, T> {
        Reflections { vectors: self.right_vectors.view().corner(1, 0), taus: &self.right_taus }
    }
}
