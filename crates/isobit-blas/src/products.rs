//! Products of a matrix and a vector or another matrix.

use isobit::{Layout, ProductOptions, Result};

use crate::jobs::{Chains, Operation};
use crate::matrix::{Form, require};
use crate::{Blas, Factor, Matrix, ONE, Output, ZERO, host};

/// So many products, with the distances between their matrices `a`, `b` and `c`.
pub type BatchStrides = (u64, [i64; 3]);

/// Which of isobit's products to use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DenseProduct {
    Gemv,
    Gemm,
    Batched(BatchStrides),
}

fn multiplies(a: &Matrix, b: &Matrix, c: &Matrix) -> bool {
    a.shape[1] == b.shape[0] && c.shape == [a.shape[0], b.shape[1]]
}

/// Whether the host's kernel is the faster way to a dense product with a vector. It shares only the
/// rows between threads, where isobit's gemv also shares the blocks of a long one.
#[inline]
pub(crate) fn suits_kernel(rows: i64, columns: i64) -> bool {
    rows >= 1024 || columns <= 1 << 14
}

impl Blas {
    /// `y = alpha a x + beta y`, for an `a` of any form and storage. That is also `gbmv`, `symv`,
    /// `sbmv`, `spmv`, `hemv`, `hbmv` and `hpmv`. If `a` has no columns, `y` stays as it is.
    pub fn gemv(
        &self,
        alpha: Factor,
        a: Matrix,
        x: Matrix,
        beta: Factor,
        y: &mut Output,
    ) -> Result<()> {
        let operands = [&a, &x, &y.0];
        let _rounding = self.enter(&operands, &[alpha, beta])?;
        let fit = x.is_vector() && y.0.is_vector() && multiplies(&a, &x, &y.0);
        require(fit, "gemv needs an m x n matrix and vectors of n and m", &operands)?;
        if a.is_empty() {
            Ok(())
        } else if alpha == ZERO {
            self.scale_or_clear(beta, &y.0)
        } else if a.is_dense() {
            self.multiply(DenseProduct::Gemv, alpha, operands, beta)
        } else {
            let job = Chains { alpha, a, b: x, beta, c: y.0 };
            host::matrix_times_vector(self.cpu, &job).unwrap_or_else(|| self.chains(&job))
        }
    }

    /// `c = alpha a b + beta c`, in full storage. With a symmetric or Hermitian operand it is `symm`
    /// or `hemm`. Of such a `c` only the stored side is computed: that is `syrk`, `herk` and `gemmtr`.
    pub fn gemm(
        &self,
        alpha: Factor,
        a: Matrix,
        b: Matrix,
        beta: Factor,
        c: &mut Output,
    ) -> Result<()> {
        self.gemm_as(DenseProduct::Gemm, alpha, [&a, &b, &c.0], beta)
    }

    pub(crate) fn gemm_as(
        &self,
        kind: DenseProduct,
        alpha: Factor,
        operands @ [a, b, c]: [&Matrix; 3],
        beta: Factor,
    ) -> Result<()> {
        let _rounding = self.enter(&operands, &[alpha, beta])?;
        let is_whole = |each: &&Matrix| each.is_dense() || each.is_full && each.is_mirrored();
        let fit = operands.iter().all(is_whole) && multiplies(a, b, c);
        require(fit, "gemm needs m x k, k x n and m x n, not triangular or compact", &operands)?;
        let is_idle = alpha == ZERO || a.is_empty();
        if c.is_empty() || is_idle && beta == ONE {
            return Ok(());
        } else if is_idle || a.is_dense() && b.is_dense() {
            self.multiply(kind, alpha, operands, beta)?;
        } else {
            self.expanded(a, &|a| {
                self.expanded(b, &|b| self.multiply(kind, alpha, [a, b, c], beta))
            })?;
        }
        self.settle_diagonal(c)
    }

    /// `c = alpha a transpose(b) + alpha b transpose(a) + beta c`, for a symmetric `c`. For a
    /// Hermitian one it is `her2k`: the transposes and the second `alpha` are conjugated.
    pub fn syr2k(
        &self,
        alpha: Factor,
        a: Matrix,
        b: Matrix,
        beta: Factor,
        c: &mut Output,
    ) -> Result<()> {
        require(c.0.is_mirrored(), "syr2k needs a symmetric or Hermitian output", &[&c.0])?;
        if c.0.form == Form::Hermitian {
            self.gemm(alpha, a, b.adjoint(), beta, c)?;
            return self.gemm(alpha.conj(), b, a.adjoint(), ONE, c);
        }
        self.gemm(alpha, a, b.transposed(), beta, c)?;
        self.gemm(alpha, b, a.transposed(), ONE, c)
    }

    /// Calls `work` with `a`, or with a dense copy if it stores only one side.
    fn expanded(&self, a: &Matrix, work: &dyn Fn(&Matrix) -> Result<()>) -> Result<()> {
        if a.is_dense() {
            return work(a);
        }
        self.with_room(a.dtype, a.shape, a.runs_down(), |room| {
            for side in [*a, a.mirror()] {
                let to = Matrix { diagonals: side.diagonals, ..room };
                self.map(Operation::Copy, &[&to, &side], [ZERO; 2])?;
            }
            self.settle_diagonal(&Matrix { form: a.form, ..room })?;
            work(&room)
        })
    }

    /// isobit's product, of all that `a` and `b` hold.
    pub(crate) fn multiply(
        &self,
        kind: DenseProduct,
        alpha: Factor,
        [a, b, c]: [&Matrix; 3],
        beta: Factor,
    ) -> Result<()> {
        if kind == DenseProduct::Gemv && suits_kernel(a.shape[0], a.shape[1]) {
            let job = Chains { alpha, a: *a, b: *b, beta, c: *c };
            if let Some(outcome) = host::matrix_times_vector(self.cpu, &job) {
                return outcome;
            }
        } else if kind == DenseProduct::Gemm
            && let Some(outcome) = host::matrix_times_matrix(self.cpu, [alpha, beta], [a, b, c])
        {
            return outcome;
        }
        let layout = |matrix: &Matrix, index: usize| match kind {
            DenseProduct::Batched((count, distances)) => {
                let [rows, columns] = matrix.shape();
                let [down, across] = matrix.strides;
                Ok(Layout::strided(&[count, rows, columns], &[distances[index], down, across])?)
            }
            _ => matrix.layout(kind == DenseProduct::Gemv && index > 0),
        };
        let options = ProductOptions {
            conjugate: [a.conjugate, b.conjugate],
            triangle: c.is_mirrored().then_some(c.triangle),
            ..ProductOptions::new(alpha, beta)
        };
        let product = if kind == DenseProduct::Gemv { isobit::gemv } else { isobit::gemm };
        let (left, right) = (a.view(layout(a, 0)?)?, b.view(layout(b, 1)?)?);
        product(&mut c.view_mut(layout(c, 2)?)?, &left, &right, &options, &self.device)
    }
}
