//! Moving short rows of pixels into their copies.
#![allow(unsafe_code)]

use isobit_math::Width;
use isobit_simd::{Kernel, Simd};

use super::grid::Grid;

/// Moves the elements of a shape, which is not empty, between two grids that do not overlap.
pub struct Transfer<'a> {
    pub width: Width,
    pub shape: [usize; 5],
    pub from: Grid<'a, 5>,
    pub to: Grid<'a, 5>,
}

impl Kernel for &Transfer<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        match self.width {
            Width::W32 => self.on::<S, u32>(),
            Width::W64 => self.on::<D, u64>(),
        }
    }
}

/// The first two axes of a transfer.
struct Rows<T> {
    from: *const T,
    to: *mut T,
    len: usize,
    count: usize,
    from_strides: [isize; 2],
    to_strides: [isize; 2],
}

/// Evaluates `$body` with `$from` and `$to` at each piece of `$width` elements of every row. The last
/// piece of a row overlaps the one before it.
macro_rules! for_each_piece {
    ($rows:expr, $width:expr, |$from:ident, $to:ident| $body:expr) => {{
        let last = ($rows.len - $width) as isize;
        let mut from = $rows.from;
        let mut to = $rows.to;
        for _ in 0..$rows.count {
            let mut at = 0;
            loop {
                let $from = from.offset(at * $rows.from_strides[0]);
                let $to = to.offset(at * $rows.to_strides[0]);
                $body;
                if at == last {
                    break;
                }
                at = last.min(at + $width as isize);
            }
            from = from.wrapping_offset($rows.from_strides[1]);
            to = to.wrapping_offset($rows.to_strides[1]);
        }
    }};
}

impl Transfer<'_> {
    /// `T` is a lane of `L`.
    #[inline(always)]
    fn on<L: Simd, T: Copy>(&self) {
        let from = self.from.checked::<T>(self.shape);
        let to = self.to.writable::<T>(self.shape);
        let [mut len, mut count, inner, middle, outer] = self.shape;
        if [self.from, self.to].iter().all(|grid| grid.strides[..2] == [1, len as i64]) {
            len *= std::mem::replace(&mut count, 1);
        }
        let first_two = |grid: &Grid<5>| [grid.strides[0] as isize, grid.strides[1] as isize];
        for k in 0..outer as i64 {
            for j in 0..middle as i64 {
                for i in 0..inner as i64 {
                    let at = |grid: &Grid<5>| {
                        (i * grid.strides[2] + j * grid.strides[3] + k * grid.strides[4]) as isize
                    };
                    let rows = Rows {
                        from: from.wrapping_offset(at(&self.from)),
                        to: to.wrapping_offset(at(&self.to)),
                        len,
                        count,
                        from_strides: first_two(&self.from),
                        to_strides: first_two(&self.to),
                    };
                    // SAFETY: both grids were checked.
                    unsafe { rows.run::<L>() }
                }
            }
        }
    }
}

impl<T: Copy> Rows<T> {
    /// Moves them in the widest pieces that fit.
    ///
    /// # Safety
    /// The rows can be read and written.
    #[inline(always)]
    unsafe fn run<L: Simd>(&self) {
        let is_near = matches!(self.from_strides[0], 1 | 2) && self.to_strides[0] == 1;
        // SAFETY: the caller's terms, and the rows are as long and as dense as each method needs.
        unsafe {
            match self.len {
                16.. if const { L::LANES >= 16 } && is_near => self.in_pieces::<16>(),
                8.. if const { L::LANES >= 8 } && is_near => self.in_pieces::<8>(),
                4.. if const { L::LANES > 1 } && is_near => self.in_pieces::<4>(),
                _ => for_each_piece!(self, 1, |from, to| to.write_unaligned(from.read_unaligned())),
            }
        }
    }

    /// # Safety
    /// The rows have at least `W` elements, and can be read and written. The target's are adjacent.
    /// The source's are adjacent or two apart.
    #[inline(always)]
    unsafe fn in_pieces<const W: usize>(&self) {
        let with_stride = |stride: isize| Self {
            from_strides: [stride, self.from_strides[1]],
            to_strides: [1, self.to_strides[1]],
            ..*self
        };
        let dense = with_stride(1);
        let sparse = with_stride(2);
        // SAFETY: the caller's terms.
        unsafe {
            if self.from_strides[0] == 1 {
                for_each_piece!(dense, W, |from, to| {
                    to.cast::<[T; W]>().write_unaligned(from.cast::<[T; W]>().read_unaligned())
                });
            } else {
                for_each_piece!(sparse, W, |from, to| every_other::<T, W>(from, to));
            }
        }
    }
}

/// Copies elements 0, 2, 4 and so on. Two loads that overlap by one element hold them all.
///
/// # Safety
/// `2 * W - 1` elements can be read and `W` written. If they have 4 bytes, the processor has vectors
/// of `W` of them.
#[inline(always)]
unsafe fn every_other<T: Copy, const W: usize>(from: *const T, to: *mut T) {
    // SAFETY: the caller's terms.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if const { size_of::<T>() == 4 } {
            use std::arch::x86_64::*;
            /// The even lanes of the first operand, and the odd ones of the second.
            const EVEN_THEN_ODD: i32 = 0b11_01_10_00;
            let low = from.cast::<f32>();
            let high = low.add(W - 1);
            let to = to.cast::<f32>();
            return if const { W == 16 } {
                let lanes =
                    _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31);
                _mm512_storeu_ps(
                    to,
                    _mm512_permutex2var_ps(_mm512_loadu_ps(low), lanes, _mm512_loadu_ps(high)),
                )
            } else if const { W == 8 } {
                let pairs =
                    _mm256_shuffle_ps::<EVEN_THEN_ODD>(_mm256_loadu_ps(low), _mm256_loadu_ps(high));
                let ordered = _mm256_permute4x64_pd::<0b11_01_10_00>(_mm256_castps_pd(pairs));
                _mm256_storeu_ps(to, _mm256_castpd_ps(ordered))
            } else {
                _mm_storeu_ps(
                    to,
                    _mm_shuffle_ps::<EVEN_THEN_ODD>(_mm_loadu_ps(low), _mm_loadu_ps(high)),
                )
            };
        }
        let piece: [T; W] = std::array::from_fn(|index| from.add(2 * index).read_unaligned());
        to.cast::<[T; W]>().write_unaligned(piece);
    }
}
