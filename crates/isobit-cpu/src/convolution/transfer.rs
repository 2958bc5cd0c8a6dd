//! Moving short rows: pixels into their copies, and finished sums into the result.
#![allow(unsafe_code)]

use isobit_math::{Float, Int, Scalar32, Scalar64, Width};
use isobit_simd::{Kernel, Simd};

use super::grid::Grid;

/// What happens to an element on its way.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    None,
    /// It is a sum, which gets its bias or +0, and whose NaN becomes the canonical one. The bias is
    /// the same along the first two axes.
    Finish(Option<Grid<'a, 5>>),
}

/// Moves the elements of a shape, which is not empty, between two grids that do not overlap.
pub struct Transfer<'a> {
    pub width: Width,
    pub shape: [usize; 5],
    pub from: Grid<'a, 5>,
    pub to: Grid<'a, 5>,
    pub change: Change<'a>,
}

impl Kernel for &Transfer<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        match self.width {
            Width::W32 => self.on::<S, Scalar32>(),
            Width::W64 => self.on::<D, Scalar64>(),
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
    /// `One` is one lane of `L`.
    #[inline(always)]
    fn on<L: Simd, One: Simd<F: Into<f64>>>(&self) {
        let from = self.from.checked::<One::F>(self.shape);
        let to = self.to.writable::<One::F>(self.shape);
        let [mut len, mut count, inner, middle, outer] = self.shape;
        let bias = match self.change {
            Change::Finish(Some(grid)) => {
                Some((grid.checked::<One::F>([1, 1, inner, middle, outer]), grid))
            }
            _ => None,
        };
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
                    // SAFETY: all three grids were checked.
                    unsafe {
                        let bias = match (self.change, &bias) {
                            (Change::None, _) => None,
                            (_, None) => Some(0.0),
                            (_, Some((first, grid))) => {
                                Some(first.offset(at(grid)).read_unaligned().into())
                            }
                        };
                        rows.run::<L, One>(bias);
                    }
                }
            }
        }
    }
}

impl<T: Copy> Rows<T> {
    /// Moves them in the widest pieces that fit. They are sums if there is a `bias`.
    ///
    /// # Safety
    /// The rows can be read and written.
    #[inline(always)]
    unsafe fn run<L: Simd, One: Simd<F = T>>(&self, bias: Option<f64>) {
        let is_near =
            matches!((self.from_strides[0], bias), (1, _) | (2, None)) && self.to_strides[0] == 1;
        // SAFETY: the caller's terms, and the rows are as long and as dense as each method needs.
        unsafe {
            match self.len {
                16.. if const { L::LANES >= 16 } && is_near => self.in_pieces::<L, One, 16>(bias),
                8.. if const { L::LANES >= 8 } && is_near => self.in_pieces::<L, One, 8>(bias),
                4.. if const { L::LANES > 1 } && is_near => self.in_pieces::<L, One, 4>(bias),
                _ => match bias {
                    None => for_each_piece!(self, 1, |from, to| to
                        .write_unaligned(from.read_unaligned())),
                    Some(bias) => {
                        for_each_piece!(self, 1, |from, to| finish::<One, T>(from, to, bias))
                    }
                },
            }
        }
    }

    /// # Safety
    /// The rows have at least `W` elements, and can be read and written. The target's are adjacent.
    /// So are the source's, or if there is no bias they may be two apart.
    #[inline(always)]
    unsafe fn in_pieces<L: Simd, One: Simd<F = T>, const W: usize>(&self, bias: Option<f64>) {
        let with_stride = |stride: isize| Self {
            from_strides: [stride, self.from_strides[1]],
            to_strides: [1, self.to_strides[1]],
            ..*self
        };
        let dense = with_stride(1);
        let sparse = with_stride(2);
        // SAFETY: the caller's terms.
        unsafe {
            match bias {
                None if self.from_strides[0] == 1 => for_each_piece!(dense, W, |from, to| {
                    to.cast::<[T; W]>().write_unaligned(from.cast::<[T; W]>().read_unaligned())
                }),
                None => for_each_piece!(sparse, W, |from, to| every_other::<T, W>(from, to)),
                Some(bias) if const { W == L::LANES } => {
                    for_each_piece!(dense, W, |from, to| finish::<L, T>(from, to, bias))
                }
                Some(bias) => for_each_piece!(dense, W, |from, to| {
                    let mut piece = from.cast::<[T; W]>().read_unaligned();
                    for sum in &mut piece {
                        let sum: *mut T = sum;
                        finish::<One, T>(sum, sum, bias);
                    }
                    to.cast::<[T; W]>().write_unaligned(piece)
                }),
            }
        }
    }
}

/// `(0 + sum) + bias`, which is `sum + (0 + bias)`: either way only the sign of a zero can change.
///
/// # Safety
/// A vector can be read at `from` and written at `to`.
#[inline(always)]
unsafe fn finish<L: Simd, T>(from: *const T, to: *mut T, bias: f64) {
    // SAFETY: the caller's terms, and any bits are a vector of integers.
    unsafe {
        let sums = Int::<L>(from.cast::<L::I>().read_unaligned()).as_float();
        let bias = Float::<L>::from(bias) + 0.0;
        to.cast::<L::I>().write_unaligned((sums + bias).canonical().0);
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
