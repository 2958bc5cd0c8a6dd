//! The BLAS's kernels on pointers and strides, in the orders of docs/blas.md. They plan nothing, so
//! a small call takes a few nanoseconds more than its arithmetic.
//!
//! They are generic over the [`Element`], and are compiled in the crate that calls them. All but
//! their loops is inlined: an operand that is copied from frame to frame is stored in words and
//! loaded in vectors, which stalls the processor for longer than a small call's arithmetic.
//!
//! # Safety
//! Every routine here has the same terms. The thread has the default rounding. The operands' shapes
//! agree, and all the elements that the routine uses can be read. Nothing else uses those that it
//! writes, and they are no other operand's. An output is not conjugated.
#![allow(unsafe_code)]

mod chains;
mod complex_gemm;
mod element;
mod elementwise;
mod gemv;
pub(crate) mod octets;
mod operand;
mod rank;
mod register;
mod search;
mod sums;
mod triangular;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

pub use chains::{symv, trmv};
pub use complex_gemm::small_complex_gemm;
pub use element::Element;
pub use elementwise::{axpby, copy, rot, scal, swap};
pub use gemv::gemv;
use isobit_simd::{Isa, Kernel, Shared, Simd};
pub use operand::{Diagonal, RawMatrix, RawTriangle, RawVector, Symmetry};
pub use rank::{ger, make_diagonal_real, syr, syr2};
pub use register::Real;
use register::Register;
pub use search::amax;
pub use sums::{asum, dot, nrm2};
pub use triangular::{LEAF, trmm, trsm};

use crate::{Cpu, Stopped, Team};

/// The scratch memory that a routine takes from the stack. More comes from the heap.
const STACK_BYTES: usize = 16 << 10;
/// The nanoseconds of work below which other threads gain nothing: they would first have to fetch
/// the operands from this one's cache.
const LEAST_SHARED: usize = 30_000;

/// Work that is compiled for the registers of each instruction set.
trait Vectorised {
    type Real: Real;
    type Output;

    /// # Safety
    /// The module's terms, and the processor has such registers.
    unsafe fn on<V: Register<Real = Self::Real>>(&self) -> Self::Output;

    /// # Safety
    /// The module's terms.
    #[inline(always)]
    unsafe fn run(&self, isa: Isa) -> Self::Output {
        isa.run(OnRegisters(self))
    }
}

struct OnRegisters<'a, W: ?Sized>(&'a W);

impl<W: Vectorised + ?Sized> Kernel for OnRegisters<'_, W> {
    type Output = W::Output;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> W::Output {
        // SAFETY: the terms of `Vectorised::run`, and the width of `D` tells the instruction set.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if const { D::LANES == 8 } {
                return self.0.on::<<W::Real as Real>::Avx512>();
            } else if const { D::LANES == 4 } {
                return self.0.on::<<W::Real as Real>::Avx2>();
            }
            self.0.on::<<W::Real as Real>::Portable>()
        }
    }
}

/// Calls `work` with room for `count` values, which starts on a cache line and holds anything.
#[inline(always)]
fn with_room<T, R>(count: usize, work: impl FnOnce(*mut T) -> R) -> Result<R, Stopped> {
    #[repr(align(64))]
    struct CacheLine(#[expect(dead_code)] [u8; 64]);
    let mut stack = MaybeUninit::<[CacheLine; STACK_BYTES / 64]>::uninit();
    let mut heap = Vec::<CacheLine>::new();
    let bytes = count.saturating_mul(size_of::<T>());
    let room = if bytes <= STACK_BYTES {
        stack.as_mut_ptr().cast()
    } else {
        heap.try_reserve_exact(bytes.div_ceil(64)).map_err(|_| Stopped::memory::<T>(count))?;
        heap.as_mut_ptr().cast()
    };
    Ok(work(room))
}

/// About the nanoseconds in which one core passes over so many elements in its caches.
#[inline(always)]
fn pass_time<T>(elements: usize) -> usize {
    elements / (64 / size_of::<T>())
}

/// Calls `work` with parts of `0..len` that start at multiples of `unit`, on as many threads as
/// `nanoseconds` of work keep busy.
///
/// # Safety
/// The parts can be done at the same time.
#[inline(always)]
unsafe fn share(
    cpu: Cpu,
    len: usize,
    unit: usize,
    nanoseconds: usize,
    work: impl Fn(Range<usize>) -> Result<(), Stopped> + Copy,
) -> Result<(), Stopped> {
    match threads_for(cpu, nanoseconds) {
        1 => work(0..len),
        // SAFETY: the caller's terms. Only this copy of `work` has to lie in memory.
        threads => unsafe { together(threads, len, unit, &{ work }) },
    }
}

#[inline(always)]
fn threads_for(cpu: Cpu, nanoseconds: usize) -> usize {
    if nanoseconds < LEAST_SHARED { 1 } else { cpu.threads.min(2 * nanoseconds / LEAST_SHARED) }
}

/// [`share`], with one part for each thread.
unsafe fn together(
    threads: usize,
    len: usize,
    unit: usize,
    work: &dyn Fn(Range<usize>) -> Result<(), Stopped>,
) -> Result<(), Stopped> {
    // SAFETY: the caller's terms.
    let work = unsafe { Shared::new(work) };
    let size = len.div_ceil(threads).next_multiple_of(unit).max(unit);
    let failure = OnceLock::new();
    Team { threads, interrupt: None }.for_each(0..len.div_ceil(size) as u64, 1, |parts| {
        let part = parts.start as usize * size..len.min(parts.end as usize * size);
        if let Err(reason) = work.get()(part) {
            _ = failure.set(reason);
        }
    })?;
    failure.into_inner().map_or(Ok(()), Err)
}
