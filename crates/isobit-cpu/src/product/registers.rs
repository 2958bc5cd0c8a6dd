//! What products need of vector registers besides [`Simd`]: parts of them, and shuffles.
//!
//! The size of a register tells its instruction set: 64 bytes are AVX-512, and 32 are AVX2. Lanes
//! exist only where the processor has their instructions.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::mem::transmute_copy;

use isobit_math::{Float, Int};
use isobit_simd::Simd;

/// The bytes of a register.
pub const fn bytes<L: Simd>() -> usize {
    size_of::<L::I>()
}

/// The bytes of a lane.
pub const fn word<L: Simd>() -> usize {
    if L::DOUBLE { 8 } else { 4 }
}

/// # Safety
/// A register can be read at `from`.
#[inline(always)]
pub unsafe fn load<L: Simd>(from: *const u8) -> Float<L> {
    // SAFETY: the caller's terms, and any bits are floats.
    Float(unsafe { from.cast::<L::F>().read_unaligned() })
}

/// # Safety
/// A register can be written at `to`.
#[inline(always)]
pub unsafe fn store<L: Simd>(to: *mut u8, value: Float<L>) {
    // SAFETY: the caller's terms.
    unsafe { to.cast::<L::F>().write_unaligned(value.0) }
}

/// The word at `from`, in every lane.
///
/// # Safety
/// It can be read.
#[inline(always)]
pub unsafe fn broadcast<L: Simd>(from: *const u8) -> Float<L> {
    // SAFETY: the caller's terms.
    let bits = unsafe {
        match L::DOUBLE {
            true => from.cast::<i64>().read_unaligned(),
            false => from.cast::<i32>().read_unaligned().into(),
        }
    };
    Int::<L>::from(bits).as_float()
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn avx512_mask(len: usize) -> __mmask16 {
    ((1_u32 << (len / 4)) - 1) as __mmask16
}

/// # Safety
/// The processor has AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn avx2_mask(len: usize) -> __m256i {
    // SAFETY: the caller's terms.
    unsafe {
        let starts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
        _mm256_cmpgt_epi32(_mm256_set1_epi32(len as i32), starts)
    }
}

/// The `len` bytes at `from`, and then zeros.
///
/// # Safety
/// They can be read, and are from one lane to a whole register.
#[inline(always)]
pub unsafe fn load_first<L: Simd>(from: *const u8, len: usize) -> Float<L> {
    // SAFETY: the caller's terms; a masked load touches no other byte.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if const { bytes::<L>() == 64 } {
            return Float(transmute_copy(&_mm512_maskz_loadu_ps(avx512_mask(len), from.cast())));
        } else if const { bytes::<L>() == 32 } {
            return Float(transmute_copy(&_mm256_maskload_ps(from.cast(), avx2_mask(len))));
        }
        if const { L::LANES == 1 } || len == bytes::<L>() {
            return load(from);
        }
        let word = |index: usize| match 4 * index < len {
            true => from.cast::<u32>().add(index).read_unaligned(),
            false => 0,
        };
        Float(transmute_copy(&[word(0), word(1), word(2), 0]))
    }
}

/// Writes the first `len` bytes of `value`.
///
/// # Safety
/// They can be written, and are from one lane to a whole register.
#[inline(always)]
pub unsafe fn store_first<L: Simd>(to: *mut u8, len: usize, value: Float<L>) {
    // SAFETY: the caller's terms; a masked store touches no other byte.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if const { bytes::<L>() == 64 } {
            return _mm512_mask_storeu_ps(to.cast(), avx512_mask(len), transmute_copy(&value.0));
        }
        // AVX2's masked store is slow on AMD's cores before Zen 4, so a whole register avoids it.
        if const { L::LANES == 1 } || len == bytes::<L>() {
            return store(to, value);
        }
        #[cfg(target_arch = "x86_64")]
        if const { bytes::<L>() == 32 } {
            return _mm256_maskstore_ps(to.cast(), avx2_mask(len), transmute_copy(&value.0));
        }
        let words: [u32; 4] = transmute_copy(&value.0);
        for (index, word) in words.into_iter().enumerate().take(3) {
            if 4 * index < len {
                to.cast::<u32>().add(index).write_unaligned(word);
            }
        }
    }
}

/// Cuts `a` and then `b` into groups of `2 * half` bytes, and adds each group's second half onto its
/// first. `half` is a power of two, from a lane to half a register.
#[inline(always)]
pub fn add_halves<L: Simd>(a: Float<L>, b: Float<L>, half: usize) -> Float<L> {
    let words = (half / 4) as i32;
    // SAFETY: each branch has registers of its own size.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if const { bytes::<L>() == 64 } {
            let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            let first = _mm512_add_epi32(lanes, _mm512_and_si512(lanes, _mm512_set1_epi32(-words)));
            let second = _mm512_add_epi32(first, _mm512_set1_epi32(words));
            let a = transmute_copy(&a.0);
            let b = transmute_copy(&b.0);
            return Float::<L>(transmute_copy(&_mm512_permutex2var_ps(a, first, b)))
                + Float::<L>(transmute_copy(&_mm512_permutex2var_ps(a, second, b)));
        } else if const { bytes::<L>() == 32 } {
            // First halves go to a register's low 128 bits, and second halves to its high ones.
            let order = match words {
                1 => _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7),
                2 => _mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7),
                _ => _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
            };
            let a = _mm256_permutevar8x32_ps(transmute_copy(&a.0), order);
            let b = _mm256_permutevar8x32_ps(transmute_copy(&b.0), order);
            return Float::<L>(transmute_copy(&_mm256_permute2f128_ps::<0x20>(a, b)))
                + Float::<L>(transmute_copy(&_mm256_permute2f128_ps::<0x31>(a, b)));
        }
        let a: [u32; 4] = transmute_copy(&a.0);
        let b: [u32; 4] = transmute_copy(&b.0);
        let [first, second] = match words {
            1 => [[a[0], a[2], b[0], b[2]], [a[1], a[3], b[1], b[3]]],
            _ => [[a[0], a[1], b[0], b[1]], [a[2], a[3], b[2], b[3]]],
        };
        Float::<L>(transmute_copy(&first)) + Float::<L>(transmute_copy(&second))
    }
}

/// Reads 16 bytes of words from each of some rows, and writes each column as 32 bytes.
///
/// # Safety
/// There are so many rows at `from` and at `to`, each a pitch after the last.
#[inline(always)]
pub unsafe fn transpose<L: Simd>(from: *const u8, from_pitch: isize, to: *mut u8, to_pitch: isize) {
    let row = |index: isize| from.wrapping_offset(index * from_pitch);
    let column = |index: isize| to.wrapping_offset(index * to_pitch);
    // SAFETY: the caller's terms. AVX-512 includes AVX2.
    unsafe {
        // Loads place the two halves of a register, which leaves only shuffles inside a half.
        #[cfg(target_arch = "x86_64")]
        if const { bytes::<L>() >= 32 && L::DOUBLE } {
            let even = _mm256_loadu2_m128d(row(2).cast(), row(0).cast());
            let odd = _mm256_loadu2_m128d(row(3).cast(), row(1).cast());
            _mm256_storeu_pd(column(0).cast(), _mm256_unpacklo_pd(even, odd));
            return _mm256_storeu_pd(column(1).cast(), _mm256_unpackhi_pd(even, odd));
        } else if const { bytes::<L>() >= 32 } {
            let w = _mm256_loadu2_m128(row(4).cast(), row(0).cast());
            let x = _mm256_loadu2_m128(row(5).cast(), row(1).cast());
            let y = _mm256_loadu2_m128(row(6).cast(), row(2).cast());
            let z = _mm256_loadu2_m128(row(7).cast(), row(3).cast());
            let low = [_mm256_unpacklo_ps(w, x), _mm256_unpacklo_ps(y, z)];
            let high = [_mm256_unpackhi_ps(w, x), _mm256_unpackhi_ps(y, z)];
            _mm256_storeu_ps(column(0).cast(), _mm256_shuffle_ps::<0x44>(low[0], low[1]));
            _mm256_storeu_ps(column(1).cast(), _mm256_shuffle_ps::<0xee>(low[0], low[1]));
            _mm256_storeu_ps(column(2).cast(), _mm256_shuffle_ps::<0x44>(high[0], high[1]));
            return _mm256_storeu_ps(column(3).cast(), _mm256_shuffle_ps::<0xee>(high[0], high[1]));
        }
        if const { L::DOUBLE } {
            let rows = [0, 1, 2, 3].map(|index| row(index).cast::<[u64; 2]>().read_unaligned());
            for index in 0..2 {
                let words = rows.map(|row| row[index]);
                column(index as isize).cast::<[u64; 4]>().write_unaligned(words);
            }
        } else {
            let rows = [0, 1, 2, 3, 4, 5, 6, 7]
                .map(|index| row(index).cast::<[u32; 4]>().read_unaligned());
            for index in 0..4 {
                let words = rows.map(|row| row[index]);
                column(index as isize).cast::<[u32; 8]>().write_unaligned(words);
            }
        }
    }
}

/// `offset`, with its origin hidden. Otherwise the compiler keeps a pointer for each row at each
/// unrolled step, and runs out of registers.
#[inline(always)]
pub fn opaque(mut offset: isize) -> isize {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) offset, options(pure, nomem, nostack, preserves_flags));
    }
    offset
}
