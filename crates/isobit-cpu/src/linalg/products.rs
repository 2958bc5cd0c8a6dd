//! Products of real or complex matrices. A complex one is a real product of twice the height and depth
//! (Van Zee's 1m method), so that short sums too go from registers straight to the result.

use isobit_ir::product::Triangle;

use super::Result;
use super::context::{Context, blocks};
use super::matrix::{Buffer, Matrix, update};
use super::number::Number;

/// The most rows of a complex factor that are written out at a time.
const BAND: usize = 512;

impl Context<'_> {
    /// `c = a b`.
    pub fn multiply<T: Number>(&self, c: Matrix<T>, a: Matrix<T>, b: Matrix<T>) -> Result<()> {
        self.product([1.0, 0.0], [a, b, c], None)
    }

    /// `c = a^H b`, where the columns are long. They are summed in blocks of about the root of their
    /// length, since the errors of one long chain add up if its terms are alike.
    pub fn project<T: Number>(&self, c: Matrix<T>, a: Matrix<T>, b: Matrix<T>) -> Result<()> {
        let size = a.height().isqrt().next_power_of_two().clamp(32, 256);
        blocks(0..a.height(), size).try_for_each(|rows| {
            let beta = if rows.start == 0 { 0.0 } else { 1.0 };
            self.product([1.0, beta], [a.rows(rows.clone()).adjoint(), b.rows(rows), c], None)
        })
    }

    /// `c -= a b`.
    pub fn subtract<T: Number>(&self, c: Matrix<T>, a: Matrix<T>, b: Matrix<T>) -> Result<()> {
        self.product([-1.0, 1.0], [a, b, c], None)
    }

    /// `c -= a b^H`, on and below the diagonal. Some elements above it may be updated too.
    pub fn subtract_lower<T: Number>(
        &self,
        c: Matrix<T>,
        a: Matrix<T>,
        b: Matrix<T>,
    ) -> Result<()> {
        self.product([-1.0, 1.0], [a, b.adjoint(), c], Some(Triangle::Lower))
    }

    /// `c = alpha a b + beta c`, where the rows or columns of `c` are dense.
    fn product<T: Number>(
        &self,
        scales: [f64; 2],
        [mut a, mut b, mut c]: [Matrix<T>; 3],
        mut triangle: Option<Triangle>,
    ) -> Result<()> {
        if const { T::PARTS == 1 } {
            return self.real_product(scales, [a, b, c].map(Matrix::parts), triangle);
        }
        // The strides decide, and not the shape, so a column has the same bits alone as among others.
        if c.raw().strides[1] == 1 {
            (a, b) = (b.transposed(), a.transposed());
            c = c.transposed();
            triangle = triangle.map(Triangle::transposed);
        }
        let [m, n] = c.shape();
        let k = a.width();
        let copy = (!b.has_dense_columns()).then(|| self.copy_of(b)).transpose()?;
        let b = copy.as_ref().map_or(b, Buffer::view);
        let band = if triangle.is_some() { (m / 64 * 8).clamp(32, BAND) } else { BAND };
        let buffer = Buffer::new(m.min(band), 2 * k)?;
        for rows in blocks(0..m, band) {
            // Each column is followed by `i` times itself, which the imaginary parts of `b` multiply.
            let doubled = buffer.view().rows(0..rows.len());
            self.copy(doubled.even_columns(), a.rows(rows.clone()))?;
            for j in 0..k {
                update(doubled.column(2 * j + 1), doubled.column(2 * j), |_, z: T| {
                    T::new(-z.im(), z.re())
                });
            }
            let columns = match triangle {
                None => 0..n,
                Some(Triangle::Lower) => 0..rows.end,
                Some(Triangle::Upper) => rows.start..n,
            };
            let operands = [doubled, b.columns(columns.clone()), c.block(rows, columns)];
            self.real_product(scales, operands.map(Matrix::parts), None)?;
        }
        Ok(())
    }
}
