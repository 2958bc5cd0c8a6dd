//! The registers of keys of AVX-512 and AVX2, and the routines that are compiled for them.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::vector::{self, Register};
use super::{Key, Routines};

/// For each mask of lanes that have `words` words of 32 bits, or stand for one, the indices that put
/// the lanes of the mask first and the others after them, both in order.
const fn partitions<const MASKS: usize>(words: usize) -> [[u8; 8]; MASKS] {
    let mut table = [[0; 8]; MASKS];
    let mut mask = 0;
    while mask < MASKS {
        let mut next = [words * mask.count_ones() as usize, 0];
        let mut word = 0;
        while word < 8 {
            let side = (mask >> (word / words)) & 1;
            table[mask][next[side]] = word as u8;
            next[side] += 1;
            word += 1;
        }
        mask += 1;
    }
    table
}
static EIGHT_LANES: [[u8; 8]; 256] = partitions(1);
static FOUR_LANES: [[u8; 8]; 16] = partitions(2);

/// Defines methods whose bodies are intrinsics: one for keys of 32 bits, and one for those of 64.
macro_rules! by_width {
    ($($($word:ident)+ ($($parameters:tt)*) $(-> $result:ty)? = $narrow:expr, $wide:expr;)+) => {$(
        #[inline(always)]
        $($word)+ ($($parameters)*) $(-> $result)? {
            // SAFETY: the processor has the instructions; see `Register`. The caller answers for
            // the lanes that are loaded or stored.
            unsafe { if const { size_of::<K>() == 4 } { $narrow } else { $wide } }
        }
    )+};
}

#[derive(Clone, Copy)]
struct Zmm<K>(__m512i, PhantomData<K>);

impl<K: Key> Zmm<K> {
    #[inline(always)]
    fn new(keys: __m512i) -> Self {
        Self(keys, PhantomData)
    }

    by_width! {
        fn indices() -> __m512i =
            _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
            _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
        fn each(number: i64) -> __m512i = _mm512_set1_epi32(number as i32), _mm512_set1_epi64(number);
        fn first_lanes(count: i32) -> u16 =
            _mm512_cmplt_epi32_mask(Self::indices(), Self::each(count.into())),
            _mm512_cmplt_epi64_mask(Self::indices(), Self::each(count.into())).into();
        fn zipped_from(self, other: Self, first: i64) -> Self = {
            let lanes = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let lanes = _mm512_add_epi32(lanes, Self::each(first));
            Self::new(_mm512_permutex2var_epi32(self.0, lanes, other.0))
        }, {
            let lanes = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
            let lanes = _mm512_add_epi64(lanes, Self::each(first));
            Self::new(_mm512_permutex2var_epi64(self.0, lanes, other.0))
        };
    }
}

impl<K: Key> Register for Zmm<K> {
    type Key = K;

    #[inline(always)]
    fn splat(key: K) -> Self {
        Self::new(Self::each(key.into()))
    }

    #[inline(always)]
    fn zipped(self, other: Self) -> [Self; 2] {
        [self.zipped_from(other, 0), self.zipped_from(other, Self::LANES as i64 / 2)]
    }

    by_width! {
        fn min(self, other: Self) -> Self =
            Self::new(_mm512_min_epi32(self.0, other.0)), Self::new(_mm512_min_epi64(self.0, other.0));
        fn max(self, other: Self) -> Self =
            Self::new(_mm512_max_epi32(self.0, other.0)), Self::new(_mm512_max_epi64(self.0, other.0));
        fn below(self, pivot: Self) -> u32 =
            _mm512_cmplt_epi32_mask(self.0, pivot.0).into(), _mm512_cmplt_epi64_mask(self.0, pivot.0).into();
        fn exchanged(self, distance: usize) -> Self = {
            let lanes = _mm512_xor_si512(Self::indices(), Self::each(distance as i64));
            Self::new(_mm512_permutexvar_epi32(lanes, self.0))
        }, {
            let lanes = _mm512_xor_si512(Self::indices(), Self::each(distance as i64));
            Self::new(_mm512_permutexvar_epi64(lanes, self.0))
        };
        fn blended(self, other: Self, bit: usize) -> Self = {
            let mask = _mm512_test_epi32_mask(Self::indices(), Self::each(bit as i64));
            Self::new(_mm512_mask_blend_epi32(mask, self.0, other.0))
        }, {
            let mask = _mm512_test_epi64_mask(Self::indices(), Self::each(bit as i64));
            Self::new(_mm512_mask_blend_epi64(mask, self.0, other.0))
        };
        unsafe fn load_first(from: *const K, count: i32) -> Self =
            Self::new(_mm512_mask_loadu_epi32(Self::splat(K::MAX).0, Self::first_lanes(count), from.cast())),
            Self::new(_mm512_mask_loadu_epi64(Self::splat(K::MAX).0, Self::first_lanes(count) as u8, from.cast()));
        unsafe fn store_first(self, to: *mut K, count: i32) =
            _mm512_mask_storeu_epi32(to.cast(), Self::first_lanes(count), self.0),
            _mm512_mask_storeu_epi64(to.cast(), Self::first_lanes(count) as u8, self.0);
        unsafe fn store_apart(self, mask: u32, start: *mut K, end: *mut K) = {
            // Compressing straight to memory takes dozens of steps on AMD's cores.
            let count = Self::LANES - mask.count_ones() as usize;
            let others = _mm512_mask_compress_epi32(self.0, !mask as u16, self.0);
            Self::new(_mm512_mask_compress_epi32(self.0, mask as u16, self.0)).store(start);
            _mm512_mask_storeu_epi32(end.sub(count).cast(), ((1_u32 << count) - 1) as u16, others);
        }, {
            let lanes = _mm_loadl_epi64(EIGHT_LANES[mask as usize].as_ptr().cast());
            let parted = Self::new(_mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(lanes), self.0));
            parted.store(start);
            parted.store(end.sub(Self::LANES));
        };
    }
}

#[derive(Clone, Copy)]
struct Ymm<K>(__m256i, PhantomData<K>);

impl<K: Key> Ymm<K> {
    #[inline(always)]
    fn new(keys: __m256i) -> Self {
        Self(keys, PhantomData)
    }

    /// `other` in the lanes where `mask` is set.
    #[inline(always)]
    fn selected(self, other: Self, mask: __m256i) -> Self {
        // SAFETY: the processor has the instruction; see `Register`.
        Self::new(unsafe { _mm256_blendv_epi8(self.0, other.0, mask) })
    }

    /// Its words of 32 bits in another order.
    #[inline(always)]
    fn permuted(self, words: __m256i) -> Self {
        // SAFETY: as above.
        Self::new(unsafe { _mm256_permutevar8x32_epi32(self.0, words) })
    }

    by_width! {
        // The lane of each word.
        fn indices() -> __m256i =
            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3);
        fn interleaved(self, other: Self) -> [__m256i; 2] =
            [_mm256_unpacklo_epi32(self.0, other.0), _mm256_unpackhi_epi32(self.0, other.0)],
            [_mm256_unpacklo_epi64(self.0, other.0), _mm256_unpackhi_epi64(self.0, other.0)];
    }

    #[inline(always)]
    fn first_lanes(count: i32) -> __m256i {
        // SAFETY: as above.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(count), Self::indices()) }
    }
}

impl<K: Key> Register for Ymm<K> {
    type Key = K;

    by_width! {
        fn splat(key: K) -> Self =
            Self::new(_mm256_set1_epi32(key.into() as i32)), Self::new(_mm256_set1_epi64x(key.into()));
        fn min(self, other: Self) -> Self =
            Self::new(_mm256_min_epi32(self.0, other.0)),
            self.selected(other, _mm256_cmpgt_epi64(self.0, other.0));
        fn max(self, other: Self) -> Self =
            Self::new(_mm256_max_epi32(self.0, other.0)),
            other.selected(self, _mm256_cmpgt_epi64(self.0, other.0));
        fn below(self, pivot: Self) -> u32 =
            _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(pivot.0, self.0))) as u32,
            _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(pivot.0, self.0))) as u32;
    }

    #[inline(always)]
    fn exchanged(self, distance: usize) -> Self {
        let words = (distance * size_of::<K>() / 4) as i32;
        // SAFETY: the processor has the instructions; see `Register`.
        self.permuted(unsafe { _mm256_xor_si256(Ymm::<i32>::indices(), _mm256_set1_epi32(words)) })
    }

    #[inline(always)]
    fn blended(self, other: Self, bit: usize) -> Self {
        // SAFETY: as above.
        let mask = unsafe {
            let bit = _mm256_set1_epi32(bit as i32);
            _mm256_cmpeq_epi32(_mm256_and_si256(Self::indices(), bit), bit)
        };
        self.selected(other, mask)
    }

    #[inline(always)]
    fn zipped(self, other: Self) -> [Self; 2] {
        let [low, high] = self.interleaved(other);
        // SAFETY: as above.
        unsafe {
            [
                Self::new(_mm256_permute2x128_si256::<0x20>(low, high)),
                Self::new(_mm256_permute2x128_si256::<0x31>(low, high)),
            ]
        }
    }

    #[inline(always)]
    unsafe fn load_first(from: *const K, count: i32) -> Self {
        let mask = Self::first_lanes(count);
        // SAFETY: as above, and the caller's terms.
        let loaded = Self::new(unsafe { _mm256_maskload_epi32(from.cast(), mask) });
        Self::splat(K::MAX).selected(loaded, mask)
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut K, count: i32) {
        // SAFETY: as above. A masked store is slow on AMD's cores, so at most one is made.
        unsafe {
            if count >= Self::LANES as i32 {
                self.store(to);
            } else if count > 0 {
                _mm256_maskstore_epi32(to.cast(), Self::first_lanes(count), self.0);
            }
        }
    }

    #[inline(always)]
    unsafe fn store_apart(self, mask: u32, start: *mut K, end: *mut K) {
        let table = if Self::LANES == 8 { &EIGHT_LANES[..] } else { &FOUR_LANES[..] };
        // SAFETY: as above.
        unsafe {
            let words = _mm256_cvtepu8_epi32(_mm_loadl_epi64(table[mask as usize].as_ptr().cast()));
            let parted = self.permuted(words);
            parted.store(start);
            parted.store(end.sub(Self::LANES));
        }
    }
}

macro_rules! routines {
    ($module:ident, $register:ident, $features:literal) => {
        pub(super) mod $module {
            use super::*;

            #[target_feature(enable = $features)]
            fn partition<K: Key>(keys: &mut [K], pivot: K) -> usize {
                vector::partition::<$register<K>>(keys, pivot)
            }

            #[target_feature(enable = $features)]
            fn network<K: Key, const N: usize>(keys: &mut [K]) {
                vector::network::<$register<K>, N>(keys);
            }

            fn entered_network<K: Key, const N: usize>(keys: &mut [K]) {
                // SAFETY: see `routines`.
                unsafe { network::<K, N>(keys) }
            }

            /// Only `ChooseRoutines` calls this, from code that has these instructions. Every
            /// processor with them has `popcnt` too.
            pub(in crate::sort) fn routines<K: Key>() -> Routines<K> {
                Routines {
                    // SAFETY: see above.
                    partition: |keys, pivot| unsafe { partition(keys, pivot) },
                    networks: [
                        entered_network::<K, 1>, entered_network::<K, 2>, entered_network::<K, 4>,
                        entered_network::<K, 8>, entered_network::<K, 16>,
                    ],
                    lanes: $register::<K>::LANES,
                }
            }
        }
    };
}
routines!(avx512, Zmm, "avx512f,avx512dq,avx512bw,avx512vl,popcnt");
routines!(avx2, Ymm, "avx2,popcnt");
