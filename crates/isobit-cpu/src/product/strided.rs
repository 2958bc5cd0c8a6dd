//! gemm on raw strided memory, for a BLAS: a small call builds no description at all.
#![allow(unsafe_code)]

use isobit_ir::DType;
use isobit_ir::product::{Matrix, Order, Product, Scales, Triangle};
use isobit_layout::Mode;
use isobit_math::Width;
use isobit_simd::Span;

use super::grid::Grid;
use super::kernels::Kernels;
use super::macro_kernel::Scaling;
use super::small::Small;
use crate::{Cpu, Region, Stopped, Team};

/// A matrix in raw memory.
#[derive(Clone, Copy, Debug)]
pub struct Strided {
    /// The element in its first row and column.
    pub first: *mut u8,
    /// The elements from one row to the next, and from one column to the next.
    pub strides: [isize; 2],
    /// Whether an operand is conjugated.
    pub conjugate: bool,
}

impl Strided {
    /// # Safety
    /// For `'a` it has so many rows and columns of `size` bytes, which can be written if `writable`.
    #[inline(always)]
    unsafe fn grid<'a>(
        &self,
        [rows, columns]: [usize; 2],
        size: usize,
        writable: bool,
    ) -> Grid<'a> {
        if rows == 0 || columns == 0 {
            return Grid::EMPTY;
        }
        let [row, column] = self.strides.map(|stride| stride.wrapping_mul(size as isize));
        let down = (rows as isize - 1) * row;
        let across = (columns as isize - 1) * column;
        let low = down.min(0) + across.min(0);
        let len = down.unsigned_abs() + across.unsigned_abs() + size;
        // SAFETY: the caller's terms; the bytes between the elements are not used.
        let span = unsafe { Span::from_raw(self.first.wrapping_offset(low), len, writable) };
        Grid { span, start: -low, row, column, matrix: 0 }
    }

    fn matrix(&self, dtype: DType, shape: [usize; 2]) -> Matrix {
        let leaf =
            |axis: usize| Mode { extent: shape[axis] as u64, stride: self.strides[axis] as i64 };
        Matrix::new(dtype, &[leaf(0), leaf(1)], &[], shape.map(|extent| extent as u64))
    }
}

/// Sets `c` to `alpha * a * b + beta * c`, or only a `triangle` of it, for a float or complex type
/// and the shape `[m, n, k]`. Each scale is a real and an imaginary part. The caller has entered
/// [`DefaultRounding`](isobit_math::DefaultRounding).
///
/// # Safety
/// The matrices are aligned and have their shapes. `c` can be written, and none of its elements is
/// another's, or one of `a` or `b`.
#[allow(clippy::too_many_arguments)]
pub unsafe fn gemm_strided(
    cpu: Cpu,
    dtype: DType,
    shape: [usize; 3],
    alpha: [f64; 2],
    a: Strided,
    b: Strided,
    beta: [f64; 2],
    c: Strided,
    triangle: Option<Triangle>,
) -> Result<(), Stopped> {
    let team = Team { threads: cpu.threads, ..Team::ALONE };
    // SAFETY: the caller's terms.
    unsafe { gemm_in_team(cpu, dtype, shape, [alpha, beta], [a, b, c], triangle, team) }
}

/// [`gemm_strided`] on the threads of a run, which may be stopped.
///
/// # Safety
/// The same terms.
#[inline(always)]
pub unsafe fn gemm_in_team(
    cpu: Cpu,
    dtype: DType,
    shape @ [m, n, k]: [usize; 3],
    [alpha, beta]: [[f64; 2]; 2],
    [a, b, c]: [Strided; 3],
    triangle: Option<Triangle>,
    team: Team,
) -> Result<(), Stopped> {
    if m == 0 || n == 0 {
        return Ok(());
    }
    let size = dtype.size();
    // SAFETY: the caller's terms.
    let [left, right, out] = unsafe {
        [a.grid([m, k], size, false), b.grid([k, n], size, false), c.grid([m, n], size, true)]
    };
    let is_zero = |scale: f64| if dtype == DType::F32 { scale as f32 == 0.0 } else { scale == 0.0 };
    if matches!(dtype, DType::F32 | DType::F64) && k > 0 && !is_zero(alpha[0]) {
        let kernels = &Kernels::of_floats(cpu.isa, Width::holding(size));
        let scaling = match is_zero(beta[0]) {
            true => Scaling { alpha: alpha[0], beta: 0.0, c: None },
            false => Scaling { alpha: alpha[0], beta: beta[0], c: Some(out) },
        };
        let mut small = Small { shape, a: left, b: right, scaling: Some(scaling), out, triangle };
        if let Some(transposes) = small.is_best_transposed(kernels) {
            if transposes {
                small.transpose();
            }
            return small.run(kernels, 1);
        }
    }
    let product = Product {
        dtype,
        order: Order::Gemm,
        conjugate: [a.conjugate, b.conjugate],
        triangle,
        sizes: None,
        a: a.matrix(dtype, [m, k]),
        b: b.matrix(dtype, [k, n]),
        c: c.matrix(dtype, [m, n]),
        out: c.matrix(dtype, [m, n]),
    };
    let regions =
        [left, right, out].map(|grid| Region { span: grid.span, origin: grid.start as usize });
    super::multiply(cpu, &product, Scales { alpha, beta }, regions, regions[2], team)
}
