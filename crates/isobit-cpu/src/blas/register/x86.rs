//! The registers of AVX-512 and AVX2.
#![allow(clippy::missing_transmute_annotations)]

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::Range;

use super::Register;

/// Defines methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($($($word:ident)+ ($($parameters:tt)*) $(-> $result:ty)? = $body:expr;)+) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        $($word)+ ($($parameters)*) $(-> $result)? {
            // SAFETY: the processor has the instruction; see the parent module. The caller answers
            // for the lanes that are loaded or stored.
            unsafe { $body }
        }
    )+};
}

impl Register for __m512d {
    type Real = f64;
    type Mask = __mmask8;

    intrinsics! {
        fn splat(x: f64) -> Self = _mm512_set1_pd(x);
        fn pairs(pair: [f64; 2]) -> Self = _mm512_broadcast_f64x2(transmute(pair));
        fn mask(lanes: Range<usize>) -> __mmask8 =
            ((1_u32 << lanes.end) - (1 << lanes.start)) as _;
        unsafe fn load_masked(from: *const f64, mask: __mmask8) -> Self =
            _mm512_maskz_loadu_pd(mask, from);
        unsafe fn store_some(self, to: *mut f64, count: usize) =
            _mm512_mask_storeu_pd(to, Self::mask(0..count), self);
        unsafe fn load_singles(from: *const f32, count: usize) -> Self = _mm512_cvtps_pd(match count {
            8.. => _mm256_loadu_ps(from),
            _ => _mm256_maskz_loadu_ps(Self::mask(0..count), from),
        });
        fn add(self, other: Self) -> Self = _mm512_add_pd(self, other);
        fn sub(self, other: Self) -> Self = _mm512_sub_pd(self, other);
        fn mul(self, other: Self) -> Self = _mm512_mul_pd(self, other);
        fn div(self, other: Self) -> Self = _mm512_div_pd(self, other);
        fn fma(self, b: Self, c: Self) -> Self = _mm512_fmadd_pd(self, b, c);
        fn fnma(self, b: Self, c: Self) -> Self = _mm512_fnmadd_pd(self, b, c);
        fn abs(self) -> Self = _mm512_andnot_pd(Self::splat(-0.0), self);
        fn flip(self, signs: Self) -> Self = _mm512_xor_pd(self, signs);
        fn greater(self, other: Self) -> Self = _mm512_max_pd(self, other);
        fn equal_lanes(self, other: Self) -> u32 = _mm512_cmpeq_pd_mask(self, other).into();
        fn select(mask: __mmask8, chosen: Self, other: Self) -> Self =
            _mm512_mask_blend_pd(mask, other, chosen);
        fn canonical(self) -> Self = {
            let is_nan = _mm512_cmpunord_pd_mask(self, self);
            Self::select(is_nan, Self::splat(f64::from_bits(0x7ff8 << 48)), self)
        };
        fn exchange(self, other: Self, size: usize) -> [Self; 2] = match size {
            1 => [_mm512_unpacklo_pd(self, other), _mm512_unpackhi_pd(self, other)],
            2 => [
                _mm512_permutex2var_pd(self, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), other),
                _mm512_permutex2var_pd(self, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), other),
            ],
            _ => [_mm512_shuffle_f64x2::<0x44>(self, other), _mm512_shuffle_f64x2::<0xee>(self, other)],
        };
        fn swapped(self) -> Self = _mm512_permute_pd::<0x55>(self);
        fn evens(self) -> Self = _mm512_movedup_pd(self);
        fn odds(self) -> Self = _mm512_unpackhi_pd(self, self);
    }
}

impl Register for __m512 {
    type Real = f32;
    type Mask = __mmask16;

    intrinsics! {
        fn splat(x: f32) -> Self = _mm512_set1_ps(x);
        fn pairs(pair: [f32; 2]) -> Self = transmute(_mm512_set1_pd(transmute(pair)));
        fn mask(lanes: Range<usize>) -> __mmask16 =
            ((1_u32 << lanes.end) - (1 << lanes.start)) as _;
        unsafe fn load_masked(from: *const f32, mask: __mmask16) -> Self =
            _mm512_maskz_loadu_ps(mask, from);
        unsafe fn store_some(self, to: *mut f32, count: usize) =
            _mm512_mask_storeu_ps(to, Self::mask(0..count), self);
        unsafe fn load_singles(from: *const f32, count: usize) -> Self = Self::load_first(from, count);
        fn add(self, other: Self) -> Self = _mm512_add_ps(self, other);
        fn sub(self, other: Self) -> Self = _mm512_sub_ps(self, other);
        fn mul(self, other: Self) -> Self = _mm512_mul_ps(self, other);
        fn div(self, other: Self) -> Self = _mm512_div_ps(self, other);
        fn fma(self, b: Self, c: Self) -> Self = _mm512_fmadd_ps(self, b, c);
        fn fnma(self, b: Self, c: Self) -> Self = _mm512_fnmadd_ps(self, b, c);
        fn abs(self) -> Self = _mm512_andnot_ps(Self::splat(-0.0), self);
        fn flip(self, signs: Self) -> Self = _mm512_xor_ps(self, signs);
        fn greater(self, other: Self) -> Self = _mm512_max_ps(self, other);
        fn equal_lanes(self, other: Self) -> u32 = _mm512_cmpeq_ps_mask(self, other).into();
        fn select(mask: __mmask16, chosen: Self, other: Self) -> Self =
            _mm512_mask_blend_ps(mask, other, chosen);
        fn canonical(self) -> Self = {
            let is_nan = _mm512_cmpunord_ps_mask(self, self);
            Self::select(is_nan, Self::splat(f32::from_bits(0x7fc0 << 16)), self)
        };
        fn exchange(self, other: Self, size: usize) -> [Self; 2] = match size {
            1 => [
                _mm512_mask_blend_ps(0xaaaa, self, other.evens()),
                _mm512_mask_blend_ps(0xaaaa, self.odds(), other),
            ],
            _ => transmute(__m512d::exchange(transmute(self), transmute(other), size / 2)),
        };
        fn swapped(self) -> Self = _mm512_permute_ps::<0xb1>(self);
        fn evens(self) -> Self = _mm512_moveldup_ps(self);
        fn odds(self) -> Self = _mm512_movehdup_ps(self);
    }
}

impl Register for __m256d {
    type Real = f64;
    type Mask = __m256i;

    intrinsics! {
        fn splat(x: f64) -> Self = _mm256_set1_pd(x);
        fn pairs(pair: [f64; 2]) -> Self = _mm256_broadcast_pd(&transmute(pair));
        fn mask(lanes: Range<usize>) -> __m256i = word_mask(2 * lanes.start..2 * lanes.end);
        unsafe fn load_masked(from: *const f64, mask: __m256i) -> Self =
            _mm256_maskload_pd(from, mask);
        unsafe fn store_some(self, to: *mut f64, count: usize) =
            store_words(transmute(self), to.cast(), 2 * count);
        unsafe fn load_singles(from: *const f32, count: usize) -> Self = _mm256_cvtps_pd(match count {
            4.. => _mm_loadu_ps(from),
            _ => _mm_maskload_ps(from, _mm256_castsi256_si128(word_mask(0..count))),
        });
        fn add(self, other: Self) -> Self = _mm256_add_pd(self, other);
        fn sub(self, other: Self) -> Self = _mm256_sub_pd(self, other);
        fn mul(self, other: Self) -> Self = _mm256_mul_pd(self, other);
        fn div(self, other: Self) -> Self = _mm256_div_pd(self, other);
        fn fma(self, b: Self, c: Self) -> Self = _mm256_fmadd_pd(self, b, c);
        fn fnma(self, b: Self, c: Self) -> Self = _mm256_fnmadd_pd(self, b, c);
        fn abs(self) -> Self = _mm256_andnot_pd(Self::splat(-0.0), self);
        fn flip(self, signs: Self) -> Self = _mm256_xor_pd(self, signs);
        fn greater(self, other: Self) -> Self = _mm256_max_pd(self, other);
        fn equal_lanes(self, other: Self) -> u32 =
            _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_EQ_OQ>(self, other)) as u32;
        fn select(mask: __m256i, chosen: Self, other: Self) -> Self =
            _mm256_blendv_pd(other, chosen, transmute(mask));
        fn canonical(self) -> Self = {
            let is_nan = transmute(_mm256_cmp_pd::<_CMP_UNORD_Q>(self, self));
            Self::select(is_nan, Self::splat(f64::from_bits(0x7ff8 << 48)), self)
        };
        fn exchange(self, other: Self, size: usize) -> [Self; 2] = match size {
            1 => [_mm256_unpacklo_pd(self, other), _mm256_unpackhi_pd(self, other)],
            _ => [_mm256_permute2f128_pd::<0x20>(self, other), _mm256_permute2f128_pd::<0x31>(self, other)],
        };
        fn swapped(self) -> Self = _mm256_permute_pd::<0x5>(self);
        fn evens(self) -> Self = _mm256_movedup_pd(self);
        fn odds(self) -> Self = _mm256_unpackhi_pd(self, self);
    }
}

impl Register for __m256 {
    type Real = f32;
    type Mask = __m256i;

    intrinsics! {
        fn splat(x: f32) -> Self = _mm256_set1_ps(x);
        fn pairs(pair: [f32; 2]) -> Self = transmute(_mm256_set1_pd(transmute(pair)));
        fn mask(lanes: Range<usize>) -> __m256i = word_mask(lanes);
        unsafe fn load_masked(from: *const f32, mask: __m256i) -> Self =
            _mm256_maskload_ps(from, mask);
        unsafe fn store_some(self, to: *mut f32, count: usize) =
            store_words(self, to, count);
        unsafe fn load_singles(from: *const f32, count: usize) -> Self = Self::load_first(from, count);
        fn add(self, other: Self) -> Self = _mm256_add_ps(self, other);
        fn sub(self, other: Self) -> Self = _mm256_sub_ps(self, other);
        fn mul(self, other: Self) -> Self = _mm256_mul_ps(self, other);
        fn div(self, other: Self) -> Self = _mm256_div_ps(self, other);
        fn fma(self, b: Self, c: Self) -> Self = _mm256_fmadd_ps(self, b, c);
        fn fnma(self, b: Self, c: Self) -> Self = _mm256_fnmadd_ps(self, b, c);
        fn abs(self) -> Self = _mm256_andnot_ps(Self::splat(-0.0), self);
        fn flip(self, signs: Self) -> Self = _mm256_xor_ps(self, signs);
        fn greater(self, other: Self) -> Self = _mm256_max_ps(self, other);
        fn equal_lanes(self, other: Self) -> u32 =
            _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_EQ_OQ>(self, other)) as u32;
        fn select(mask: __m256i, chosen: Self, other: Self) -> Self =
            _mm256_blendv_ps(other, chosen, transmute(mask));
        fn canonical(self) -> Self = {
            let is_nan = transmute(_mm256_cmp_ps::<_CMP_UNORD_Q>(self, self));
            Self::select(is_nan, Self::splat(f32::from_bits(0x7fc0 << 16)), self)
        };
        fn exchange(self, other: Self, size: usize) -> [Self; 2] = match size {
            1 => [
                _mm256_blend_ps::<0xaa>(self, other.evens()),
                _mm256_blend_ps::<0xaa>(self.odds(), other),
            ],
            _ => transmute(__m256d::exchange(transmute(self), transmute(other), size / 2)),
        };
        fn swapped(self) -> Self = _mm256_permute_ps::<0xb1>(self);
        fn evens(self) -> Self = _mm256_moveldup_ps(self);
        fn odds(self) -> Self = _mm256_movehdup_ps(self);
    }
}

/// The eight words from `8 - n` on have their first `n` set.
static WORD_MASKS: [i32; 16] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0];

intrinsics! {
    fn first_words(count: usize) -> __m256i =
        _mm256_loadu_si256(WORD_MASKS.as_ptr().add(8 - count.min(8)).cast());
    fn word_mask(words: Range<usize>) -> __m256i = match words.start {
        0 => first_words(words.end),
        start => _mm256_andnot_si256(first_words(start), first_words(words.end)),
    };
}

/// Stores fewer than eight words, in pieces: AVX2's masked store takes dozens of steps on AMD's cores.
#[inline(always)]
unsafe fn store_words(words: __m256, mut to: *mut f32, count: usize) {
    // SAFETY: the processor has the instructions, and so many words can be written.
    unsafe {
        let mut rest = _mm256_castps256_ps128(words);
        if count & 4 != 0 {
            _mm_storeu_ps(to, rest);
            rest = _mm256_extractf128_ps::<1>(words);
            to = to.add(4);
        }
        if count & 2 != 0 {
            to.cast::<f64>().write_unaligned(_mm_cvtsd_f64(_mm_castps_pd(rest)));
            rest = _mm_movehl_ps(rest, rest);
            to = to.add(2);
        }
        if count & 1 != 0 {
            to.write_unaligned(_mm_cvtss_f32(rest));
        }
    }
}
