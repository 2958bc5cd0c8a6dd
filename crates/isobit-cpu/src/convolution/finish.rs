//! Storing complete sums, each with its bias and through any rectifier.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit_math::{Float, Scalar32, Scalar64, Width};
use isobit_simd::{Kernel, Simd};

use super::grid::Grid;
use crate::product::registers::{bytes, load, load_first, store, store_first};

/// The sums of a shape that is not empty, and what becomes of them. Each grid has the axes of the
/// result. The columns of the sums are adjacent, and so are those of a residual and its result.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    pub width: Width,
    pub shape: [usize; 5],
    pub sums: Grid<'a, 5>,
    /// The same along the first two axes.
    pub bias: Option<Grid<'a, 5>>,
    pub residual: Option<Grid<'a, 5>>,
    pub bounds: [f64; 2],
    pub result: Grid<'a, 5>,
}

/// The addresses of the first elements of a [`Finish`], whose grids have been checked.
pub struct Targets<'a, T> {
    of: &'a Finish<'a>,
    bias: Option<*const T>,
    residual: Option<*const T>,
    result: *mut T,
}

/// What the sums of one filter for one image need.
#[derive(Clone, Copy)]
pub struct Target<T> {
    bias: f64,
    residual: Option<*const T>,
    result: *mut T,
}

/// The offset of a filter, a group and an image.
#[inline(always)]
fn offset(grid: &Grid<5>, [filter, group, image]: [usize; 3]) -> isize {
    let [.., filters, groups, images] = grid.strides;
    (filter as i64 * filters + group as i64 * groups + image as i64 * images) as isize
}

impl Kernel for &Finish<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        match self.width {
            Width::W32 => self.on::<S, Scalar32>(),
            Width::W64 => self.on::<D, Scalar64>(),
        }
    }
}

impl Finish<'_> {
    /// The same with each image's rows as one, if they follow each other everywhere.
    pub fn merged(self) -> Self {
        let [columns, rows, filters, groups, images] = self.shape;
        let mut grids = [self.sums, self.result].into_iter().chain(self.residual);
        match grids.all(|grid| grid.strides[..2] == [1, columns as i64]) {
            true => Self { shape: [columns * rows, 1, filters, groups, images], ..self },
            false => self,
        }
    }

    /// Whether each filter's sums are one run, and so are its results.
    pub fn has_single_runs(&self) -> bool {
        matches!(self.shape, [_, 1, _, _, 1]) && self.result.strides[0] == 1
    }

    /// Asks for some filters' results and residuals to be brought into the cache.
    #[inline]
    pub fn prefetch(&self, filters: Range<usize>) {
        let [columns, 1, _, _, images] = self.shape else { return };
        let size = self.width.size();
        for grid in [self.result].iter().chain(&self.residual) {
            for filter in filters.clone() {
                for image in 0..images {
                    let first = grid.start as isize + offset(grid, [filter, 0, image]);
                    grid.span.prefetch((first as usize).wrapping_mul(size), columns * size);
                }
            }
        }
    }

    /// # Panics
    /// Unless every grid but that of the sums has all its elements.
    #[inline(always)]
    pub fn targets<T>(&self) -> Targets<'_, T> {
        let [.., filters, groups, images] = self.shape;
        assert!(
            self.residual.is_none_or(|grid| [grid.strides[0], self.result.strides[0]] == [1; 2])
        );
        Targets {
            of: self,
            bias: self
                .bias
                .map(|grid| grid.checked::<T>([1, 1, filters, groups, images]).cast_const()),
            residual: self.residual.map(|grid| grid.checked::<T>(self.shape).cast_const()),
            result: self.result.writable::<T>(self.shape),
        }
    }

    /// `One` is one lane of `L`.
    #[inline(always)]
    fn on<L: Simd, One: Simd<F: Into<f64>>>(&self) {
        assert!(self.sums.strides[0] == 1);
        let sums = self.sums.checked::<One::F>(self.shape);
        let targets = self.targets::<One::F>();
        let [columns, rows, filters, groups, images] = self.shape;
        let [column, row, ..] = self.result.strides.map(|stride| stride as isize);
        let residual_row = self.residual.map_or(0, |grid| grid.strides[1] as isize);
        for image in 0..images {
            for group in 0..groups {
                for filter in 0..filters {
                    let place = [filter, group, image];
                    let mut from = sums.wrapping_offset(offset(&self.sums, place)).cast_const();
                    // SAFETY: every grid was checked for the whole shape.
                    unsafe {
                        let mut target = targets.at(place);
                        for _ in 0..rows {
                            if column == 1 {
                                target.store::<L>(from, columns, self.bounds);
                            } else {
                                for index in 0..columns {
                                    let one = target.moved(index as isize * column, 0);
                                    one.store::<One>(from.add(index), 1, self.bounds);
                                }
                            }
                            from = from.wrapping_offset(self.sums.strides[1] as isize);
                            target = target.moved(row, residual_row);
                        }
                    }
                }
            }
        }
    }
}

impl<T: Copy + Into<f64>> Targets<'_, T> {
    /// That of a filter, a group and an image.
    ///
    /// # Safety
    /// They are within the shape.
    #[inline(always)]
    pub unsafe fn at(&self, place: [usize; 3]) -> Target<T> {
        let moved = |first: Option<*const T>, grid: &Option<Grid<5>>| {
            Some(first?.wrapping_offset(offset(grid.as_ref()?, place)))
        };
        // SAFETY: the caller's terms.
        let read = |bias: *const T| unsafe { bias.read_unaligned() }.into();
        Target {
            // `(0 + sum) + bias` is `sum + (0 + bias)`: either way only the sign of a zero can change.
            bias: moved(self.bias, &self.of.bias).map_or(0.0, read) + 0.0,
            residual: moved(self.residual, &self.of.residual),
            result: self.result.wrapping_offset(offset(&self.of.result, place)),
        }
    }
}

/// A sum that has its bias and residual, as it is stored.
#[inline(always)]
fn rectified<L: Simd>(sum: Float<L>, [low, high]: [Float<L>; 2]) -> Float<L> {
    sum.at_least(low).at_most(high).canonical().as_float()
}

impl<T> Target<T> {
    /// The same from so many elements on, in the result and in the residual.
    #[inline(always)]
    pub fn moved(&self, result: isize, residual: isize) -> Self {
        Self {
            bias: self.bias,
            residual: self.residual.map(|first| first.wrapping_offset(residual)),
            result: self.result.wrapping_offset(result),
        }
    }

    /// Stores a run of `len` sums, which is not empty.
    ///
    /// # Safety
    /// So many elements can be read at `sums` and at any residual, and written at the result. `L`
    /// has lanes of `T`.
    #[inline(always)]
    pub unsafe fn store<L: Simd>(&self, sums: *const T, len: usize, [low, high]: [f64; 2]) {
        let bias = Float::<L>::from(self.bias);
        let bounds = [Float::<L>::from(low), Float::<L>::from(high)];
        let sums = sums.cast::<u8>();
        let result = self.result.cast::<u8>();
        let residual = self.residual.map(<*const T>::cast::<u8>);
        let end = len * size_of::<T>();
        let mut at = 0;
        // SAFETY: the caller's terms.
        unsafe {
            while at + bytes::<L>() <= end {
                let mut sum = load::<L>(sums.add(at)) + bias;
                if let Some(residual) = residual {
                    sum = sum + load::<L>(residual.add(at));
                }
                store(result.add(at), rectified(sum, bounds));
                at += bytes::<L>();
            }
            if const { L::LANES > 1 } && at < end {
                let mut sum = load_first::<L>(sums.add(at), end - at) + bias;
                if let Some(residual) = residual {
                    sum = sum + load_first::<L>(residual.add(at), end - at);
                }
                store_first(result.add(at), end - at, rectified(sum, bounds));
            }
        }
    }
}
