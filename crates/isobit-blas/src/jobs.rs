//! The three loops that the routines need besides isobit's products and reductions. Each has a form
//! for the host and a kernel for GPUs, with the same operations in the same order.

use isobit::Result;

use crate::{Blas, Factor, Matrix, gpu, host};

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

impl Blas {
    /// A [`Map`] of `z` and as many of `x` and `y` as the operation has.
    pub(crate) fn map(
        &self,
        operation: Operation,
        operands: &[&Matrix],
        [alpha, beta]: [Factor; 2],
    ) -> Result<()> {
        let z = operands[0];
        if z.is_empty() {
            return Ok(());
        }
        let down = z.runs_down();
        let operand = |index: usize| {
            let matrix = **operands.get(index).unwrap_or(&z);
            if down { matrix } else { matrix.transposed() }
        };
        let job = Map { operation, z: operand(0), x: operand(1), y: operand(2), alpha, beta };
        match self.device.gpu() {
            Some(gpu) => return gpu::map(gpu, &self.modules, &job),
            None => host::map(&self.device, &job),
        }
        Ok(())
    }

    pub(crate) fn chains(&self, job: &Chains) -> Result<()> {
        match self.device.gpu() {
            Some(gpu) => return gpu::chains(gpu, &self.modules, job),
            None => host::chains(&self.device, job),
        }
        Ok(())
    }

    pub(crate) fn substitute(&self, job: &Solve) -> Result<()> {
        match self.device.gpu() {
            Some(gpu) => return gpu::solve(gpu, &self.modules, job),
            None => host::solve(&self.device, job),
        }
        Ok(())
    }
}
