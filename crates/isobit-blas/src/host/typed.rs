//! From operands to the kernels of [`isobit_cpu::blas`], which take every type but f16.
//!
//! A function here that returns an `Option` gives `None`, having done nothing, if no kernel fits.

use isobit::{DType, Result, Triangle};
use isobit_cpu::blas::{self as kernels, Element, RawMatrix, RawTriangle, RawVector, Symmetry};
use isobit_cpu::product::{Strided, gemm_strided};
use isobit_cpu::{Cpu, Stopped};

use crate::jobs::Chains;
use crate::matrix::Form;
use crate::{Diagonal, Factor, Matrix, ZERO};

/// A product with so many rows and columns goes through `isobit::gemm`, which applies the tuning file.
const TUNED: usize = 512;

/// `Some($body)`, with `$T` the [`Element`] of `$dtype`; or for f16, `None`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::host::with_element!($dtype, $T => $body;
            F32: [f32; 1], F64: [f64; 1], C64: [f32; 2], C128: [f64; 2])
    };
    ($dtype:expr, $T:ident => $body:expr; $($name:ident: $type:ty),+) => {
        match $dtype {
            $(isobit::DType::$name => {
                type $T = $type;
                Some($body)
            })+
            _ => None,
        }
    };
}
pub(crate) use with_element;

#[inline(always)]
pub fn rounded<T: Element>(factor: Factor) -> T {
    T::nearest(factor.re, factor.im)
}

/// Whether a factor is 0 only if it was before rounding. The kernels see no other.
#[inline(always)]
pub fn survives<T: Element>(factor: Factor) -> bool {
    factor == ZERO || !rounded::<T>(factor).is_zero()
}

impl Matrix<'_> {
    /// A matrix in full storage on the host.
    #[inline(always)]
    pub(super) fn raw<T>(&self) -> RawMatrix<T> {
        RawMatrix {
            first: self.address.cast::<T>().wrapping_offset(self.origin as isize),
            shape: [self.shape[0] as usize, self.shape[1] as usize],
            strides: [self.strides[0] as isize, self.strides[1] as isize],
            conjugate: self.conjugate,
        }
    }

    /// Column `j` of a general one.
    #[inline(always)]
    pub(super) fn raw_column<T>(&self, j: i64) -> RawVector<T> {
        RawVector {
            first: self.address.cast::<T>().wrapping_offset(self.offset(0, j) as isize),
            len: self.shape[0] as usize,
            step: self.strides[0] as isize,
            conjugate: self.conjugate,
        }
    }

    #[inline(always)]
    fn raw_triangle<T>(&self) -> RawTriangle<T> {
        RawTriangle { matrix: self.raw(), triangle: self.triangle }
    }

    /// Whether it is in full storage on the host, with neighbours along one axis.
    #[inline]
    fn has_runs(&self) -> bool {
        self.buffer.is_none() && self.is_full && self.strides.contains(&1)
    }

    fn diagonal(&self) -> Diagonal {
        if let Form::Triangular(diagonal) = self.form { diagonal } else { Diagonal::Stored }
    }
}

/// The product of a general, symmetric or Hermitian matrix and a vector.
pub fn matrix_times_vector(cpu: Cpu, job: &Chains) -> Option<Result<()>> {
    unsafe fn typed<T: Element>(cpu: Cpu, job: &Chains) -> Option<Result<()>> {
        let Chains { alpha, a, b, beta, c } = job;
        if !a.has_runs() || !survives::<T>(*alpha) || !survives::<T>(*beta) {
            return None;
        }
        let alpha = rounded::<T>(*alpha);
        let beta = rounded::<T>(*beta);
        let x = b.raw_column(0);
        let y = c.raw_column(0);
        let symmetry = match a.form {
            Form::General => None,
            Form::Symmetric => Some(Symmetry::Symmetric),
            Form::Hermitian => Some(Symmetry::Hermitian),
            Form::Triangular(_) => return None,
        };
        // SAFETY: the caller's terms.
        let outcome = unsafe {
            match symmetry {
                Some(symmetry) => {
                    kernels::symv(cpu, alpha, (a.raw_triangle(), symmetry), x, beta, y)
                }
                None => kernels::gemv(cpu, alpha, a.raw(), x, beta, y),
            }
        };
        Some(outcome.map_err(Into::into))
    }
    // SAFETY: the operands are checked, and have this type.
    with_element!(job.a.dtype, T => unsafe { typed::<T>(cpu, job) })?
}

/// `c = alpha a b + beta c`, or one side of it.
///
/// # Safety
/// The terms of [`isobit_cpu::blas`].
#[inline(always)]
pub unsafe fn gemm<T: Element>(
    cpu: Cpu,
    dtype: DType,
    [alpha, beta]: [Factor; 2],
    [a, b, c]: [RawMatrix<T>; 3],
    triangle: Option<Triangle>,
) -> Option<std::result::Result<(), Stopped>> {
    if const { T::IS_COMPLEX } {
        let factors = [rounded(alpha), rounded(beta)];
        // SAFETY: the caller's terms.
        let outcome = unsafe { kernels::small_complex_gemm(cpu.isa, factors, [a, b, c], triangle) };
        if outcome.is_some() {
            return outcome;
        }
    }
    let [m, n] = c.shape;
    let is_aligned = a.first.is_aligned() && b.first.is_aligned() && c.first.is_aligned();
    if !is_aligned || m.min(n) >= TUNED {
        return None;
    }
    let strided = |matrix: RawMatrix<T>| Strided {
        first: matrix.first.cast(),
        strides: matrix.strides,
        conjugate: T::IS_COMPLEX && matrix.conjugate,
    };
    let shape = [m, n, a.shape[1]];
    let alpha = [alpha.re, alpha.im];
    let beta = [beta.re, beta.im];
    // SAFETY: the caller's terms.
    Some(unsafe {
        gemm_strided(cpu, dtype, shape, alpha, strided(a), strided(b), beta, strided(c), triangle)
    })
}

/// [`gemm`] of all that `a` and `b` hold.
pub fn matrix_times_matrix(
    cpu: Cpu,
    factors: [Factor; 2],
    [a, b, c]: [&Matrix; 3],
) -> Option<Result<()>> {
    if c.buffer.is_some() {
        return None;
    }
    let triangle = c.is_mirrored().then_some(c.triangle);
    // SAFETY: the operands are checked, and have this type.
    let outcome = with_element!(c.dtype, T => unsafe {
        gemm::<T>(cpu, c.dtype, factors, [a.raw(), b.raw(), c.raw()], triangle)
    });
    Some(outcome??.map_err(Into::into))
}

/// `x = a x`.
pub fn trmv(cpu: Cpu, a: &Matrix, x: &Matrix) -> Option<Result<()>> {
    if !a.has_runs() {
        return None;
    }
    // SAFETY: the operands are checked, and have this type.
    let outcome = with_element!(a.dtype, T => unsafe {
        kernels::trmv::<T>(cpu, a.raw_triangle(), a.diagonal(), x.raw_column(0))
    });
    Some(outcome?.map_err(Into::into))
}

/// Sets `b` to `alpha a b`, or without an `alpha` to the solution of `a x = b`.
pub fn small_triangle(
    cpu: Cpu,
    a: &Matrix,
    b: &Matrix,
    alpha: Option<Factor>,
) -> Option<Result<()>> {
    if a.buffer.is_some() || !a.is_full || a.shape[0] > kernels::LEAF as i64 {
        return None;
    }
    // SAFETY: the operands are checked, and have this type.
    let outcome = with_element!(a.dtype, T => unsafe {
        match alpha {
            Some(alpha) => kernels::trmm::<T>(cpu, rounded(alpha), a.raw_triangle(), a.diagonal(), b.raw()),
            None => kernels::trsm::<T>(cpu, a.raw_triangle(), a.diagonal(), b.raw()),
        }
    });
    Some(outcome?.map_err(Into::into))
}
