//! Views of matrices, which like `&[Cell<T>]` may overlap, and the memory that work takes.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ops::Range;

use isobit_simd::Span;

use super::number::{Number, Rotation};
use crate::Stopped;
use crate::blas::RawMatrix;
use crate::blas::octets::LANES;
use crate::threads::zeros;

/// Neighbouring elements.
pub type Vector<'a, T> = &'a [Cell<T>];

pub fn fill<T: Number>(vector: Vector<T>, value: T) {
    vector.iter().for_each(|cell| cell.set(value));
}

/// Sets each element of `vector` from its old value and the element of `other`.
#[inline]
pub fn update<T: Number, U: Number>(vector: Vector<T>, other: Vector<U>, new: impl Fn(T, U) -> T) {
    vector.iter().zip(other).for_each(|(cell, other)| cell.set(new(cell.get(), other.get())));
}

/// Every method checks its bounds and panics outside them.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    raw: RawMatrix<T>,
    memory: PhantomData<&'a [Cell<T>]>,
}

impl<'a, T: Number> Matrix<'a, T> {
    /// The matrix in `span` whose first element is at `byte`.
    ///
    /// # Safety
    /// It is not written unless the span may be.
    pub unsafe fn within(
        span: Span<'a>,
        byte: usize,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        let mut first = std::ptr::dangling_mut();
        if !shape.contains(&0) {
            let reach = [0, 1].map(|axis| (shape[axis] as isize - 1) * strides[axis]);
            let before = (reach[0].min(0) + reach[1].min(0)).unsigned_abs() * size_of::<T>();
            let len = (reach[0].unsigned_abs() + reach[1].unsigned_abs() + 1) * size_of::<T>();
            first =
                span.part(byte.wrapping_sub(before), len).as_ptr().wrapping_add(before).cast::<T>();
            assert!(first.is_aligned(), "an array is aligned to its element");
        }
        Self { raw: RawMatrix { first, shape, strides, conjugate: false }, memory: PhantomData }
    }

    /// A matrix of one column.
    pub fn of(column: Vector<'a, T>) -> Self {
        let first = column.as_ptr().cast_mut().cast();
        let raw = RawMatrix { first, shape: [column.len(), 1], strides: [1, 0], conjugate: false };
        Self { raw, memory: PhantomData }
    }

    pub fn raw(self) -> RawMatrix<T::Raw> {
        let RawMatrix { first, shape, strides, conjugate } = self.raw;
        RawMatrix { first: first.cast(), shape, strides, conjugate }
    }

    pub fn shape(self) -> [usize; 2] {
        self.raw.shape
    }

    pub fn height(self) -> usize {
        self.raw.shape[0]
    }

    pub fn width(self) -> usize {
        self.raw.shape[1]
    }

    /// Whether each column is a [`Vector`].
    pub fn has_dense_columns(self) -> bool {
        (self.raw.strides[0] == 1 || self.height() <= 1) && !self.raw.conjugate
    }

    #[inline]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.height());
        assert!(columns.start <= columns.end && columns.end <= self.width());
        Self { raw: self.raw.block(&rows, &columns), ..self }
    }

    #[inline]
    pub fn rows(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.width())
    }

    #[inline]
    pub fn columns(self, columns: Range<usize>) -> Self {
        self.block(0..self.height(), columns)
    }

    /// What lies from this row and column on.
    #[inline]
    pub fn corner(self, row: usize, column: usize) -> Self {
        self.block(row..self.height(), column..self.width())
    }

    pub fn even_columns(mut self) -> Self {
        self.raw.shape[1] = self.width().div_ceil(2);
        self.raw.strides[1] *= 2;
        self
    }

    /// A real matrix itself; a complex one, whose columns are dense, with a row for each part.
    pub fn parts(self) -> Matrix<'a, f64> {
        let RawMatrix { first, mut shape, mut strides, conjugate } = self.raw;
        if T::PARTS == 2 {
            assert!(self.has_dense_columns());
            shape[0] *= 2;
            strides = [1, 2 * strides[1]];
        }
        Matrix {
            raw: RawMatrix { first: first.cast(), shape, strides, conjugate },
            memory: PhantomData,
        }
    }

    pub fn transposed(self) -> Self {
        Self { raw: self.raw.transposed(), ..self }
    }

    /// The conjugate, which is only read.
    pub fn conjugated(mut self) -> Self {
        self.raw.conjugate ^= T::PARTS == 2;
        self
    }

    pub fn adjoint(self) -> Self {
        self.transposed().conjugated()
    }

    #[inline]
    pub fn column(self, column: usize) -> Vector<'a, T> {
        assert!(self.has_dense_columns());
        let first = self.columns(column..column + 1).raw.first;
        match self.height() {
            0 => &[],
            // SAFETY: the elements are neighbours in memory that lives for `'a`.
            len => unsafe { std::slice::from_raw_parts(first.cast(), len) },
        }
    }

    #[inline]
    pub fn get(self, row: usize, column: usize) -> T {
        // SAFETY: the element is checked.
        let stored = unsafe { self.block(row..row + 1, column..column + 1).raw.first.read() };
        if self.raw.conjugate { stored.conj() } else { stored }
    }

    #[inline]
    pub fn set(self, row: usize, column: usize, value: T) {
        // SAFETY: the element is checked.
        unsafe { self.block(row..row + 1, column..column + 1).raw.first.write(value) }
    }

    /// Sets every element of a matrix whose columns or rows are dense.
    pub fn fill(self, value: T) {
        let by_columns = if self.has_dense_columns() { self } else { self.transposed() };
        (0..by_columns.width()).for_each(|j| fill(by_columns.column(j), value));
    }

    pub fn set_identity(self) {
        self.fill(T::ZERO);
        (0..self.height().min(self.width())).for_each(|i| self.set(i, i, T::ONE));
    }

    /// Sets what lies above the diagonal to zero, in a matrix whose columns or rows are dense.
    pub fn clear_upper(self) {
        let [height, width] = self.shape();
        if self.has_dense_columns() {
            (1..width).for_each(|j| fill(&self.column(j)[..j.min(height)], T::ZERO));
        } else {
            (0..height.min(width))
                .for_each(|i| fill(&self.transposed().column(i)[i + 1..], T::ZERO));
        }
    }
}

impl Matrix<'_, f64> {
    /// Rotates each pair of elements of two columns.
    #[inline]
    pub fn rotate(self, [first, second]: [usize; 2], rotation: Rotation) {
        let [first, second] = [self.column(first), self.column(second)];
        // Two pairs at a time are loaded before either is stored, which makes them one vector.
        let (first_pairs, first_rest) = first.as_chunks::<2>();
        let (second_pairs, second_rest) = second.as_chunks::<2>();
        for (x, y) in first_pairs.iter().zip(second_pairs) {
            let low = rotation.apply(x[0].get(), y[0].get());
            let high = rotation.apply(x[1].get(), y[1].get());
            x[0].set(low.0);
            x[1].set(high.0);
            y[0].set(low.1);
            y[1].set(high.1);
        }
        for (x, y) in first_rest.iter().zip(second_rest) {
            let rotated = rotation.apply(x.get(), y.get());
            x.set(rotated.0);
            y.set(rotated.1);
        }
    }
}

/// The most blocks, and f64 in all, that a thread keeps. Faulting a fresh block's pages in takes as
/// long as a Cholesky factorisation in it.
const SPARE_BLOCKS: usize = 32;
const SPARE_WORDS: usize = 16 << 20;

thread_local! {
    /// The oldest first.
    static SPARES: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

/// The memory of a matrix whose columns each start on a cache line.
pub struct Buffer<T> {
    words: Vec<f64>,
    raw: RawMatrix<T>,
}

impl<T: Number> Buffer<T> {
    /// A matrix that holds anything.
    pub fn new(rows: usize, columns: usize) -> Result<Self, Stopped> {
        let mut pitch = rows.saturating_mul(T::PARTS).min(usize::MAX / 2).next_multiple_of(LANES);
        // The elements of a row would otherwise fall into few sets of the cache.
        if pitch.is_multiple_of(8 * LANES) {
            pitch += LANES;
        }
        let len = pitch.saturating_mul(columns).saturating_add(LANES);
        let take = |spares: &RefCell<Vec<Vec<f64>>>| {
            let mut spares = spares.borrow_mut();
            let fits = |spare: &Vec<f64>| len <= spare.len() && spare.len() <= 2 * len;
            spares.iter().rposition(fits).map(|index| spares.remove(index))
        };
        let mut words = SPARES.try_with(take).ok().flatten().map_or_else(|| zeros(len), Ok)?;
        let start = words.as_mut_ptr();
        let first = start.wrapping_add(start.addr().wrapping_neg() % 64 / size_of::<f64>()).cast();
        let strides = [1, (pitch / T::PARTS) as isize];
        Ok(Self {
            words,
            raw: RawMatrix { first, shape: [rows, columns], strides, conjugate: false },
        })
    }

    pub fn identity(rows: usize, columns: usize) -> Result<Self, Stopped> {
        Self::new(rows, columns).inspect(|buffer| buffer.view().set_identity())
    }

    pub fn view(&self) -> Matrix<'_, T> {
        Matrix { raw: self.raw, memory: PhantomData }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        keep(std::mem::take(&mut self.words));
    }
}

fn keep(words: Vec<f64>) {
    if words.len() > SPARE_WORDS {
        return;
    }
    _ = SPARES.try_with(|spares| {
        let mut spares = spares.borrow_mut();
        spares.push(words);
        while spares.len() > SPARE_BLOCKS
            || spares.iter().map(Vec::len).sum::<usize>() > SPARE_WORDS
        {
            spares.remove(0);
        }
    });
}
