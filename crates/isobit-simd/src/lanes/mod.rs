//! `Lanes` in SIMD registers.
//!
//! The types here execute their instructions unconditionally. That is sound because they are
//! private, and only [`Isa`](crate::Isa), which proves that the processor has them, names them.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx512;
#[cfg(target_arch = "aarch64")]
pub(crate) mod neon;
mod twice;

use bytemuck::Pod;
use isobit_math::{Float, Int, Scalar32, Scalar64, Vector};
pub(crate) use twice::Twice;

/// Lanes that can be loaded and stored. Floats and integers are laid out as arrays of lanes.
pub trait Simd: Vector {
    /// The number of lanes.
    const LANES: usize = size_of::<Self::I>() / if Self::DOUBLE { 8 } else { 4 };

    /// One register's worth from the start of `from`.
    ///
    /// # Panics
    /// If `from` is shorter than that.
    #[inline(always)]
    fn load<T: Pod>(from: &[T]) -> Int<Self> {
        assert!(size_of_val(from) >= size_of::<Self::I>());
        // SAFETY: the length is checked, and any bits are a vector of integers.
        Int(unsafe { from.as_ptr().cast::<Self::I>().read_unaligned() })
    }

    /// [`Simd::load`], read as floats.
    #[inline(always)]
    fn load_float<T: Pod>(from: &[T]) -> Float<Self> {
        Self::load(from).as_float()
    }

    /// Writes `value` at the start of `to`.
    ///
    /// # Panics
    /// If `to` is shorter than a register.
    #[inline(always)]
    fn store<T: Pod>(to: &mut [T], value: Int<Self>) {
        assert!(size_of_val(to) >= size_of::<Self::I>());
        // SAFETY: the length is checked, and any bits are a `Pod`.
        unsafe { to.as_mut_ptr().cast::<Self::I>().write_unaligned(value.0) }
    }

    /// Writes `value` past the cache, where the instruction set can. Call
    /// [`finish_streaming`](crate::finish_streaming) before another thread uses the bytes.
    ///
    /// # Safety
    /// A register can be written at `to`, which is aligned to one.
    #[inline(always)]
    unsafe fn stream(to: *mut u8, value: Int<Self>) {
        // SAFETY: the caller's terms; and lanes exist only where the processor has such registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            {
                use std::arch::x86_64::{_mm256_stream_si256, _mm512_stream_si512};
                use std::mem::transmute_copy;
                if const { size_of::<Self::I>() == 64 } {
                    return _mm512_stream_si512(to.cast(), transmute_copy(&value.0));
                } else if const { size_of::<Self::I>() == 32 } {
                    return _mm256_stream_si256(to.cast(), transmute_copy(&value.0));
                }
            }
            // Arm cores detect whole-line writes by themselves.
            to.cast::<Self::I>().write(value.0);
        }
    }
}

impl Simd for Scalar32 {}
impl Simd for Scalar64 {}

/// Defines primitives whose bodies are intrinsics.
macro_rules! intrinsics {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name($($arg: $type),*) -> $result {
            // SAFETY: the processor has the instruction; see the module's comment. Table reads
            // stay inside the table, whose length is a power of two that masks the index.
            unsafe { $body }
        }
    )+};
}
use intrinsics;

/// Applies a function of two scalars to each lane, for what has no instruction.
macro_rules! by_lane {
    ($array:ty, $a:ident, $b:ident, $scalar:expr) => {{
        let (mut a, b): ($array, $array) = (std::mem::transmute($a), std::mem::transmute($b));
        for (a, b) in a.iter_mut().zip(b) {
            *a = $scalar(*a, b);
        }
        std::mem::transmute::<$array, _>(a)
    }};
}
use by_lane;

/// Calls an x86 rounding intrinsic with the immediate for a `Rounding`.
#[cfg(target_arch = "x86_64")]
macro_rules! round_x86 {
    ($intrinsic:ident, $a:ident, $mode:ident) => {
        match $mode {
            Rounding::Nearest => $intrinsic::<8>($a),
            Rounding::Down => $intrinsic::<9>($a),
            Rounding::Up => $intrinsic::<10>($a),
            Rounding::Zero => $intrinsic::<11>($a),
        }
    };
}
#[cfg(target_arch = "x86_64")]
use round_x86;

/// The first `N` entries of a table repeated without end. It folds to a constant.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn cycled<T: Pod, const N: usize>(table: &[T]) -> [T; N] {
    let mut entries = [T::zeroed(); N];
    for part in entries.chunks_mut(table.len()) {
        part.copy_from_slice(&table[..part.len()]);
    }
    entries
}
