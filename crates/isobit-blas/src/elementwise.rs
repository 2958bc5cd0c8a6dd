//! The routines in which each element of the output needs one element of each operand.

use isobit::Result;
use isobit_math::DefaultRounding;

use crate::jobs::Operation;
use crate::matrix::{Form, require};
use crate::{Blas, Factor, Matrix, ONE, Output, ZERO};

impl Blas {
    #[inline]
    fn enter_alike(&self, operands: &[&Matrix], factors: &[Factor]) -> Result<DefaultRounding> {
        let alike = operands.iter().all(|each| each.is_dense() && each.shape == operands[0].shape);
        require(alike, "this routine needs general operands of one shape", operands)?;
        self.enter(operands, factors)
    }

    /// `y = x`, bit for bit.
    pub fn copy(&self, x: Matrix, y: &mut Output) -> Result<()> {
        let _rounding = self.enter_alike(&[&y.0, &x], &[])?;
        self.map(Operation::Copy, &[&y.0, &x], [ZERO; 2])
    }

    /// Exchanges `x` and `y`, bit for bit.
    pub fn swap(&self, x: &mut Output, y: &mut Output) -> Result<()> {
        let _rounding = self.enter_alike(&[&x.0, &y.0], &[])?;
        self.map(Operation::Swap, &[&x.0, &y.0], [ZERO; 2])
    }

    /// `x = alpha x`. A NaN times 0 is NaN.
    pub fn scal(&self, alpha: Factor, x: &mut Output) -> Result<()> {
        let _rounding = self.enter_alike(&[&x.0], &[alpha])?;
        if alpha == ONE { Ok(()) } else { self.map(Operation::Scale, &[&x.0], [alpha, ZERO]) }
    }

    /// `y = alpha x + beta y`, which is also `axpy` and `omatcopy`. An operand whose factor is 0 is
    /// not read.
    pub fn axpby(&self, alpha: Factor, x: Matrix, beta: Factor, y: &mut Output) -> Result<()> {
        let _rounding = self.enter_alike(&[&y.0, &x], &[alpha, beta])?;
        if alpha == ZERO {
            return self.scale_or_clear(beta, &y.0);
        }
        self.map(Operation::Add, &[&y.0, &x], [alpha, beta])
    }

    /// `z = alpha x y + beta z`, element by element. If `beta` is 0, `z` is not read.
    pub fn had(
        &self,
        alpha: Factor,
        x: Matrix,
        y: Matrix,
        beta: Factor,
        z: &mut Output,
    ) -> Result<()> {
        let _rounding = self.enter_alike(&[&z.0, &x, &y], &[alpha, beta])?;
        self.map(Operation::AddProduct, &[&z.0, &x, &y], [alpha, beta])
    }

    /// Multiplies each pair `(x, y)` by the real matrix `h`. That is `rotm`, and with
    /// `[[c, s], [-s, c]]` it is `rot`.
    pub fn rot(&self, x: &mut Output, y: &mut Output, h: [[f64; 2]; 2]) -> Result<()> {
        let _rounding = self.enter_alike(&[&x.0, &y.0], &[])?;
        self.map(Operation::Rotate, &[&x.0, &y.0], h.map(|[re, im]| Factor::new(re, im)))
    }

    /// Adds `alpha x transpose(y)` to the stored elements of `a`. With a conjugated `y` it is `gerc`;
    /// on a symmetric or Hermitian `a`, `syr`, `spr`, `her` and `hpr`.
    pub fn ger(&self, alpha: Factor, x: Matrix, y: Matrix, a: &mut Output) -> Result<()> {
        let operands = [&a.0, &x, &y];
        let _rounding = self.enter(&operands, &[alpha])?;
        let fit = x.is_vector() && y.is_vector() && a.0.shape == [x.shape[0], y.shape[0]];
        require(fit, "a rank-1 update needs an m x n matrix and vectors of m and n", &operands)?;
        if alpha == ZERO {
            return Ok(());
        }
        let (x, y) = (x.repeated(y.shape[0]), y.repeated(x.shape[0]).transposed());
        self.map(Operation::AddProduct, &[&a.0, &x, &y], [alpha, ONE])?;
        self.settle_diagonal(&a.0)
    }

    /// Adds `alpha x transpose(y)` and its mirror image to a symmetric or Hermitian `a`. That is also
    /// `spr2`, `her2` and `hpr2`.
    pub fn syr2(&self, alpha: Factor, x: Matrix, y: Matrix, a: &mut Output) -> Result<()> {
        require(a.0.is_mirrored(), "syr2 needs a symmetric or Hermitian matrix", &[&a.0])?;
        if a.0.form == Form::Hermitian {
            self.ger(alpha, x, y.conjugated(), a)?;
            return self.ger(alpha.conj(), y, x.conjugated(), a);
        }
        self.ger(alpha, x, y, a)?;
        self.ger(alpha, y, x, a)
    }

    /// `z = factor z`, where a factor of 0 leaves no NaN.
    pub(crate) fn scale_or_clear(&self, factor: Factor, z: &Matrix) -> Result<()> {
        match factor {
            ONE => Ok(()),
            ZERO => self.map(Operation::Clear, &[z], [ZERO; 2]),
            _ => self.map(Operation::Scale, &[z], [factor, ZERO]),
        }
    }

    /// Makes the diagonal real, if the matrix is Hermitian.
    pub(crate) fn settle_diagonal(&self, z: &Matrix) -> Result<()> {
        if z.form != Form::Hermitian {
            return Ok(());
        }
        self.map(Operation::MakeReal, &[&Matrix { diagonals: [0, 0], ..*z }], [ZERO; 2])
    }
}
