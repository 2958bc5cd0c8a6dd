//! The usual call on the host, straight from its numbers to a kernel. LAPACK makes thousands of
//! calls that last tens of nanoseconds, which is less than describing their operands would take.
//!
//! Each function gives `None`, having written nothing, for a call that is illegal, empty, very
//! large, or in band or packed storage. [`Call::run`] then takes its general way, with the same bits.

use std::ptr::with_exposed_provenance_mut;

use isobit_cpu::Stopped;
use isobit_cpu::blas::{
    self as kernels, Element, LEAF, RawMatrix, RawTriangle, RawVector, Real, Symmetry,
};

use super::{Call, Parameter as P, Routine};
use crate::host::{rounded, survives, with_element};
use crate::reductions::ONE_PASS;
use crate::{Blas, ONE, ZERO};

/// Sizes and steps below this cannot describe an operand that is too large for any memory.
const MODEST: i64 = 1 << 28;

type Outcome = Option<Result<(), Stopped>>;

impl Call<'_> {
    /// # Safety
    /// The terms of [`Call::run`], and the thread has the default rounding.
    #[inline]
    pub(super) unsafe fn run_directly(&self, blas: &Blas) -> Outcome {
        if !self.buffers.is_empty() || self.batch.is_some() || blas.device.gpu().is_some() {
            return None;
        }
        // SAFETY: the caller's terms.
        with_element!(self.dtype, T => unsafe { self.run_as::<T>(blas) })?
    }

    #[inline(always)]
    unsafe fn run_as<T: Element>(&self, blas: &Blas) -> Outcome {
        use Routine::*;
        if !T::IS_COMPLEX && (self.alpha.im != 0.0 || self.beta.im != 0.0) {
            return None;
        }
        // SAFETY: the caller's terms.
        unsafe {
            match self.routine {
                Rot | Swap | Scal | Copy | Axpy => self.direct_level_1::<T>(blas),
                Dot | Dotc | Nrm2 | Asum | Amax => self.direct_reduction::<T>(blas),
                _ if self.has(P::Ap) || self.has(P::Kl) => None,
                _ if self.alpha == ZERO || !survives::<T>(self.alpha) => None,
                _ if !survives::<T>(self.beta) => None,
                Gemm | Syrk | Herk => self.direct_gemm::<T>(blas),
                _ if self.has(P::K) => None,
                Gemv | Symv | Hemv => self.direct_product::<T>(blas),
                Ger | Gerc | Syr | Her | Syr2 | Her2 => self.direct_update::<T>(blas),
                Trmv | Trsv | Trmm | Trsm => self.direct_triangular::<T>(blas),
                _ => None,
            }
        }
    }

    #[inline(always)]
    fn size(&self, size: P) -> Option<usize> {
        (1..MODEST).contains(&self.get(size)).then_some(self.get(size) as usize)
    }

    #[inline(always)]
    fn address<T>(&self, operand: P) -> *mut T {
        with_exposed_provenance_mut(self.get(operand) as usize)
    }

    /// `X` or `Y`.
    #[inline(always)]
    fn raw_vector<T>(&self, operand: P, len: usize) -> Option<RawVector<T>> {
        let step = self.get(if operand == P::X { P::IncX } else { P::IncY });
        if !(1..MODEST as u64).contains(&step.unsigned_abs()) {
            return None;
        }
        let step = step as isize;
        let first = self.address::<T>(operand).wrapping_offset((len as isize - 1) * -step.min(0));
        Some(RawVector { first, len, step, conjugate: false })
    }

    /// `A`, `B` or `C`, which has this shape.
    #[inline(always)]
    fn raw_matrix<T>(&self, operand: P, shape: [usize; 2]) -> Option<RawMatrix<T>> {
        let leading = self.size(operand.leading_dimension())?;
        let (run, strides) = match self.is_row_major() {
            true => (shape[1], [leading as isize, 1]),
            false => (shape[0], [1, leading as isize]),
        };
        let first = self.address(operand);
        (leading >= run).then_some(RawMatrix { first, shape, strides, conjugate: false })
    }

    /// The same, which has this shape after the option `trans`.
    #[inline(always)]
    fn raw_turned<T>(
        &self,
        operand: P,
        trans: P,
        [rows, columns]: [usize; 2],
    ) -> Option<RawMatrix<T>> {
        if !self.is_transposed(trans) {
            return self.raw_matrix(operand, [rows, columns]);
        }
        let matrix = self.raw_matrix(operand, [columns, rows])?.transposed();
        Some(RawMatrix { conjugate: self.is_conjugated(trans), ..matrix })
    }

    #[inline(always)]
    fn raw_triangle<T>(&self, n: usize) -> Option<RawTriangle<T>> {
        Some(RawTriangle { matrix: self.raw_matrix(P::A, [n, n])?, triangle: self.triangle() })
    }

    #[inline(always)]
    fn symmetry(&self) -> Symmetry {
        match self.routine {
            Routine::Hemv | Routine::Her | Routine::Her2 => Symmetry::Hermitian,
            _ => Symmetry::Symmetric,
        }
    }

    #[inline(never)]
    unsafe fn direct_level_1<T: Element>(&self, blas: &Blas) -> Outcome {
        let isa = blas.cpu.isa;
        let n = self.size(P::N).filter(|&n| n as i64 <= ONE_PASS)?;
        let x = self.raw_vector::<T>(P::X, n)?;
        let y = || self.raw_vector::<T>(P::Y, n);
        // SAFETY: the caller's terms.
        unsafe {
            match self.routine {
                Routine::Scal if self.alpha == ONE => {}
                Routine::Scal => kernels::scal(isa, rounded(self.alpha), x),
                Routine::Copy => kernels::copy(x, y()?),
                Routine::Swap => kernels::swap(isa, x, y()?),
                Routine::Axpy if self.alpha == ZERO => return None,
                Routine::Axpy => {
                    let beta = (self.beta != ZERO).then_some(rounded(self.beta));
                    kernels::axpby(isa, rounded(self.alpha), x, beta, y()?);
                }
                _ => {
                    let cos = T::Real::rounded(self.alpha.re);
                    let sin = T::Real::rounded(self.beta.re);
                    kernels::rot(isa, x, y()?, [[cos, sin], [-sin, cos]]);
                }
            }
        }
        Some(Ok(()))
    }

    #[inline(never)]
    unsafe fn direct_reduction<T: Element>(&self, blas: &Blas) -> Outcome {
        let isa = blas.cpu.isa;
        let n = self.size(P::N).filter(|&n| n as i64 <= ONE_PASS)?;
        let x = self.raw_vector::<T>(P::X, n)?;
        let real = self.address::<T::Real>(P::Result);
        // SAFETY: the caller's terms.
        unsafe {
            match self.routine {
                Routine::Nrm2 => real.write_unaligned(kernels::nrm2(isa, x)?),
                Routine::Asum => real.write_unaligned(kernels::asum(isa, x)?),
                Routine::Amax => real.cast::<u64>().write_unaligned(kernels::amax(isa, x) as u64),
                _ => {
                    let x = RawVector { conjugate: self.routine == Routine::Dotc, ..x };
                    let y = self.raw_vector(P::Y, n)?;
                    real.cast::<T>().write_unaligned(kernels::dot(isa, x, y)?);
                }
            }
        }
        Some(Ok(()))
    }

    #[inline(never)]
    unsafe fn direct_product<T: Element>(&self, blas: &Blas) -> Outcome {
        let alpha = rounded::<T>(self.alpha);
        let beta = rounded::<T>(self.beta);
        let n = self.size(P::N)?;
        if self.routine != Routine::Gemv {
            let a = (self.raw_triangle(n)?, self.symmetry());
            let x = self.raw_vector(P::X, n)?;
            let y = self.raw_vector(P::Y, n)?;
            // SAFETY: the caller's terms.
            return Some(unsafe { kernels::symv(blas.cpu, alpha, a, x, beta, y) });
        }
        let m = self.size(P::M)?;
        let [rows, columns] = if self.is_transposed(P::Trans) { [n, m] } else { [m, n] };
        if !crate::products::suits_kernel(rows as i64, columns as i64) {
            return None;
        }
        let a = self.raw_turned(P::A, P::Trans, [rows, columns])?;
        let x = self.raw_vector(P::X, columns)?;
        let y = self.raw_vector(P::Y, rows)?;
        // SAFETY: the caller's terms.
        Some(unsafe { kernels::gemv(blas.cpu, alpha, a, x, beta, y) })
    }

    #[inline(never)]
    unsafe fn direct_update<T: Element>(&self, blas: &Blas) -> Outcome {
        use Routine::*;
        let cpu = blas.cpu;
        let alpha = rounded::<T>(self.alpha);
        let n = self.size(P::N)?;
        let is_general = matches!(self.routine, Ger | Gerc);
        let x = self.raw_vector(P::X, if is_general { self.size(P::M)? } else { n })?;
        let y = if matches!(self.routine, Syr | Her) { x } else { self.raw_vector(P::Y, n)? };
        let y = RawVector { conjugate: matches!(self.routine, Gerc | Her), ..y };
        // SAFETY: the caller's terms.
        Some(unsafe {
            match self.routine {
                Ger | Gerc => kernels::ger(cpu, alpha, x, y, self.raw_matrix(P::A, [x.len, n])?),
                Syr | Her => kernels::syr(cpu, alpha, x, y, self.raw_triangle(n)?, self.symmetry()),
                _ => kernels::syr2(cpu, alpha, x, y, self.raw_triangle(n)?, self.symmetry()),
            }
        })
    }

    #[inline(never)]
    unsafe fn direct_triangular<T: Element>(&self, blas: &Blas) -> Outcome {
        let cpu = blas.cpu;
        let n = self.size(P::N)?;
        let is_vector = matches!(self.routine, Routine::Trmv | Routine::Trsv);
        let is_right = !is_vector && !self.is_left();
        let b = if is_vector {
            let RawVector { first, step, .. } = self.raw_vector::<T>(P::X, n)?;
            RawMatrix { first, shape: [n, 1], strides: [step, 1], conjugate: false }
        } else {
            self.raw_matrix(P::B, [self.size(P::M)?, n])?
        };
        let b = if is_right { b.transposed() } else { b };
        let mut a = self.raw_triangle(b.shape[0])?;
        a.matrix.conjugate = self.is_conjugated(P::Trans);
        let a = if self.is_transposed(P::Trans) != is_right { a.transposed() } else { a };
        let diagonal = self.diagonal();
        // SAFETY: the caller's terms.
        Some(unsafe {
            match self.routine {
                Routine::Trmv => kernels::trmv(cpu, a, diagonal, self.raw_vector(P::X, n)?),
                _ if b.shape[0] > LEAF => return None,
                Routine::Trmm => kernels::trmm(cpu, rounded(self.alpha), a, diagonal, b),
                _ if self.alpha != ONE => return None,
                _ => kernels::trsm(cpu, a, diagonal, b),
            }
        })
    }

    #[inline(never)]
    unsafe fn direct_gemm<T: Element>(&self, blas: &Blas) -> Outcome {
        let n = self.size(P::N)?;
        let k = self.size(P::K)?;
        let triangle = self.has(P::Uplo).then(|| self.triangle());
        let m = if triangle.is_some() { n } else { self.size(P::M)? };
        let a = self.raw_turned::<T>(P::A, P::Trans, [m, k])?;
        let b = match self.routine {
            Routine::Gemm => self.raw_turned(P::B, P::TransB, [k, n])?,
            Routine::Herk => RawMatrix { conjugate: !a.conjugate, ..a.transposed() },
            _ => a.transposed(),
        };
        let c = self.raw_matrix(P::C, [m, n])?;
        let factors = [self.alpha, self.beta];
        // SAFETY: the caller's terms.
        unsafe {
            let outcome = crate::host::gemm(blas.cpu, self.dtype, factors, [a, b, c], triangle)?;
            if T::IS_COMPLEX && self.routine == Routine::Herk {
                kernels::make_diagonal_real(c);
            }
            Some(outcome)
        }
    }
}
