//! Triangular products and solves. Full storage is halved until its diagonal blocks are small, so
//! that nearly all the work is in dense products.

use std::ops::Range;

use isobit::{DType, Result, Triangle};

use crate::jobs::{Chains, Operation, Solve};
use crate::matrix::{Form, require};
use crate::products::DenseProduct;
use crate::{Blas, Factor, Matrix, ONE, Output, ZERO, host, reject};

const LEAF: i64 = isobit_cpu::blas::LEAF as i64;

/// The rows that need no others, and then the rest. The cut is at a multiple of [`LEAF`].
fn halves(a: &Matrix) -> Option<[Range<i64>; 2]> {
    let n = a.shape[0];
    let cut = (n + LEAF - 1) / LEAF / 2 * LEAF;
    let halves = if a.triangle == Triangle::Lower { [0..cut, cut..n] } else { [cut..n, 0..cut] };
    // Between blocks, f16 would be rounded.
    (cut > 0 && a.is_full && a.dtype != DType::F16).then_some(halves)
}

fn check(a: &Matrix, b: &Matrix, is_vector: bool) -> Result<()> {
    let fit = matches!(a.form, Form::Triangular(_)) && b.is_dense() && b.shape[0] == a.shape[1];
    let needs = "this routine needs a triangular matrix, and a general operand with as many rows";
    require(fit, needs, &[a, b])?;
    require(!is_vector || b.is_vector(), "this routine needs a vector", &[b])
}

impl Blas {
    /// `x = a x`, for a triangular `a` in any storage. That is also `tbmv` and `tpmv`.
    pub fn trmv(&self, a: Matrix, x: &mut Output) -> Result<()> {
        let _rounding = self.enter(&[&a, &x.0], &[])?;
        check(&a, &x.0, true)?;
        if a.is_empty() {
            return Ok(());
        }
        if let Some(outcome) = host::trmv(self.cpu, &a, &x.0) {
            return outcome;
        }
        self.with_room(a.dtype, x.0.shape, true, |room| self.multiply_copy(ONE, &a, &x.0, &room))
    }

    /// `b = alpha a b`, for a triangular `a`. To have `a` on the right, transpose both.
    pub fn trmm(&self, alpha: Factor, a: Matrix, b: &mut Output) -> Result<()> {
        let _rounding = self.enter(&[&a, &b.0], &[alpha])?;
        let b = &b.0;
        check(&a, b, false)?;
        if alpha == ZERO || b.is_empty() {
            return self.scale_or_clear(ZERO, b);
        }
        if self.device.gpu().is_none() && a.is_full && a.dtype != DType::F16 {
            return self.multiply_halves(alpha, &a, b, None);
        }
        let rows = if halves(&a).is_some() { LEAF } else { b.shape[0] };
        self.with_room(a.dtype, [rows, b.shape[1]], b.runs_down(), |room| {
            self.multiply_halves(alpha, &a, b, Some(&room))
        })
    }

    /// Sets `x` to the solution of `a y = x`, for a triangular `a` in any storage. That is also
    /// `tbsv` and `tpsv`. Nothing checks for a zero on the diagonal.
    pub fn trsv(&self, a: Matrix, x: &mut Output) -> Result<()> {
        self.solve(DenseProduct::Gemv, ONE, &a, &x.0)
    }

    /// Sets `b` to the solution of `a y = alpha b`. To have `a` on the right, transpose both.
    pub fn trsm(&self, alpha: Factor, a: Matrix, b: &mut Output) -> Result<()> {
        self.solve(DenseProduct::Gemm, alpha, &a, &b.0)
    }

    fn solve(&self, kind: DenseProduct, alpha: Factor, a: &Matrix, b: &Matrix) -> Result<()> {
        let _rounding = self.enter(&[a, b], &[alpha])?;
        check(a, b, kind == DenseProduct::Gemv)?;
        if a.dtype == DType::F16 {
            reject!("a triangular solve takes f32, f64, c64 or c128, not f16");
        }
        self.scale_or_clear(alpha, b)?;
        if alpha == ZERO || b.is_empty() { Ok(()) } else { self.solve_halves(kind, a, b) }
    }

    fn solve_halves(&self, kind: DenseProduct, a: &Matrix, b: &Matrix) -> Result<()> {
        let Some([first, rest]) = halves(a) else {
            return host::small_triangle(self.cpu, a, b, None)
                .unwrap_or_else(|| self.substitute(&Solve { a: *a, b: *b }));
        };
        let [solved, waiting] = [&first, &rest].map(|rows| b.block(rows, &(0..b.shape[1])));
        self.solve_halves(kind, &a.block(&first, &first), &solved)?;
        self.multiply(kind, -ONE, [&a.block(&rest, &first), &solved, &waiting], ONE)?;
        self.solve_halves(kind, &a.block(&rest, &rest), &waiting)
    }

    /// Without `room` for a copy of a block of `b`, the host's kernels do the diagonal blocks.
    fn multiply_halves(
        &self,
        alpha: Factor,
        a: &Matrix,
        b: &Matrix,
        room: Option<&Matrix>,
    ) -> Result<()> {
        match (halves(a), room) {
            (Some([first, rest]), _) => {
                let [old, new] = [&first, &rest].map(|rows| b.block(rows, &(0..b.shape[1])));
                self.multiply_halves(alpha, &a.block(&rest, &rest), &new, room)?;
                self.multiply(
                    DenseProduct::Gemm,
                    alpha,
                    [&a.block(&rest, &first), &old, &new],
                    ONE,
                )?;
                self.multiply_halves(alpha, &a.block(&first, &first), &old, room)
            }
            (None, Some(room)) => self.multiply_copy(alpha, a, b, room),
            (None, None) => host::small_triangle(self.cpu, a, b, Some(alpha))
                .expect("a block on the host that is not halved is small"),
        }
    }

    fn multiply_copy(&self, alpha: Factor, a: &Matrix, b: &Matrix, room: &Matrix) -> Result<()> {
        let copy = room.block(&(0..b.shape[0]), &(0..b.shape[1]));
        self.map(Operation::Copy, &[&copy, b], [ZERO; 2])?;
        self.chains(&Chains { alpha, a: *a, b: copy, beta: ZERO, c: *b })
    }
}
