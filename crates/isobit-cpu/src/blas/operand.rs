//! Where the elements of an operand lie. Steps and strides count elements, and have any sign.

use std::ops::Range;

use isobit_ir::product::Triangle;

/// A vector.
#[derive(Clone, Copy, Debug)]
pub struct RawVector<T> {
    /// Element 0, which need not be aligned.
    pub first: *mut T,
    /// The number of elements.
    pub len: usize,
    /// From one to the next.
    pub step: isize,
    /// Whether it stands for the conjugates of what is stored.
    pub conjugate: bool,
}

/// A matrix in full storage.
#[derive(Clone, Copy, Debug)]
pub struct RawMatrix<T> {
    /// Element `(0, 0)`, which need not be aligned.
    pub first: *mut T,
    /// The rows and the columns.
    pub shape: [usize; 2],
    /// From one row to the next, and from one column to the next.
    pub strides: [isize; 2],
    /// Whether it stands for the conjugates of what is stored.
    pub conjugate: bool,
}

/// One side of a square matrix, with the diagonal. The other side is never touched.
#[derive(Clone, Copy, Debug)]
pub struct RawTriangle<T> {
    /// The whole square.
    pub matrix: RawMatrix<T>,
    /// The side that is stored.
    pub triangle: Triangle,
}

/// What lies on a triangular matrix's diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// The elements that are stored there.
    Stored,
    /// Ones. What is stored there is not read.
    Unit,
}

/// How the side that is not stored follows from the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// It is the transpose.
    Symmetric,
    /// It is the conjugate transpose, and the diagonal is real.
    Hermitian,
}

impl<T> RawVector<T> {
    /// `len` neighbours.
    #[inline(always)]
    pub fn dense(first: *mut T, len: usize) -> Self {
        Self { first, len, step: 1, conjugate: false }
    }

    /// The same with each element conjugated.
    #[inline(always)]
    #[must_use]
    pub fn conjugated(self) -> Self {
        Self { conjugate: !self.conjugate, ..self }
    }

    /// Some of the elements.
    #[inline(always)]
    #[must_use]
    pub fn part(self, elements: &Range<usize>) -> Self {
        Self { first: self.at(elements.start), len: elements.end - elements.start, ..self }
    }

    #[inline(always)]
    pub(super) fn at(&self, index: usize) -> *mut T {
        self.first.wrapping_offset(index as isize * self.step)
    }
}

impl<T> RawMatrix<T> {
    /// The transpose.
    #[inline(always)]
    #[must_use]
    pub fn transposed(self) -> Self {
        let [rows, columns] = self.shape;
        let [down, across] = self.strides;
        Self { shape: [columns, rows], strides: [across, down], ..self }
    }

    /// Whether the elements of each column, or those of each row, are neighbours.
    #[inline(always)]
    pub fn has_runs(&self) -> bool {
        self.strides[0] == 1 || self.strides[1] == 1
    }

    /// The elements in these rows and columns.
    #[inline(always)]
    #[must_use]
    pub fn block(self, rows: &Range<usize>, columns: &Range<usize>) -> Self {
        let shape = [rows.end - rows.start, columns.end - columns.start];
        Self { first: self.at(rows.start, columns.start), shape, ..self }
    }

    #[inline(always)]
    pub(super) fn at(&self, row: usize, column: usize) -> *mut T {
        self.first
            .wrapping_offset(row as isize * self.strides[0] + column as isize * self.strides[1])
    }
}

impl<T> RawTriangle<T> {
    /// The transpose.
    #[inline(always)]
    #[must_use]
    pub fn transposed(self) -> Self {
        let is_lower = self.triangle == Triangle::Lower;
        let triangle = if is_lower { Triangle::Upper } else { Triangle::Lower };
        Self { matrix: self.matrix.transposed(), triangle }
    }
}
