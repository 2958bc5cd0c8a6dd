//! Operands: where each element lies, and which elements are stored.

use std::marker::PhantomData;
use std::ops::Range;

use isobit::gpu::Buffer;
use isobit::{DType, Result, Triangle};
use isobit_cpu::blas::Diagonal;

use crate::reject;

/// What the elements that are not stored are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Absent, so that they take no part in a product.
    General,
    /// The same, on one side of the diagonal.
    Triangular(Diagonal),
    Symmetric,
    Hermitian,
}

/// A matrix to read. A vector is a matrix with one column.
///
/// Element `(i, j)` lies `origin + strides · (i, j) + growth · (i (i - 1) / 2, j (j - 1) / 2)`
/// elements into its memory, which covers full, band and packed storage in either order.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub(crate) dtype: DType,
    /// Its memory: a buffer, or else the host's from `address` on. Every stored element is inside it.
    pub(crate) buffer: Option<&'a Buffer>,
    pub(crate) address: *mut u8,
    pub(crate) origin: i64,
    pub(crate) shape: [i64; 2],
    pub(crate) strides: [i64; 2],
    pub(crate) growth: [i64; 2],
    /// The least and the greatest `j - i` that is stored.
    pub(crate) diagonals: [i64; 2],
    pub(crate) form: Form,
    /// The stored side, unless the form is general.
    pub(crate) triangle: Triangle,
    /// Whether every element has a place, as opposed to band and packed storage.
    pub(crate) is_full: bool,
    pub(crate) conjugate: bool,
}

/// A matrix or a vector to write. No routine touches the elements that it does not store.
#[derive(Debug)]
pub struct Output<'a>(pub(crate) Matrix<'a>, pub(crate) PhantomData<&'a mut [u8]>);

impl<'a> Matrix<'a> {
    /// A general matrix in full storage. The caller has checked that it lies inside its memory.
    #[inline]
    pub(crate) fn full(
        dtype: DType,
        (buffer, address): (Option<&'a Buffer>, *mut u8),
        origin: i64,
        shape: [i64; 2],
        strides: [i64; 2],
    ) -> Self {
        // The stride of an axis that does not move can be anything, however large.
        let strides = [0, 1].map(|axis| if shape[axis] > 1 { strides[axis] } else { 1 });
        Self {
            dtype,
            buffer,
            address,
            origin,
            shape,
            strides,
            growth: [0; 2],
            diagonals: [-shape[0], shape[1]],
            form: Form::General,
            triangle: Triangle::Lower,
            is_full: true,
            conjugate: false,
        }
    }

    /// Its rows and columns.
    pub fn shape(&self) -> [u64; 2] {
        self.shape.map(i64::unsigned_abs)
    }

    /// The transpose.
    #[inline]
    #[must_use]
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self.growth.reverse();
        self.diagonals = [-self.diagonals[1], -self.diagonals[0]];
        self.triangle = self.triangle.transposed();
        self
    }

    /// The same with each element conjugated.
    #[inline]
    #[must_use]
    pub fn conjugated(self) -> Self {
        Self { conjugate: !self.conjugate && self.is_complex(), ..self }
    }

    /// The conjugate transpose.
    #[inline]
    #[must_use]
    pub fn adjoint(self) -> Self {
        self.transposed().conjugated()
    }

    /// The band matrix with `rows` rows that this one holds: each column here is the band's part of
    /// that column, with the diagonal's element in row `above`.
    #[inline]
    pub fn band(self, rows: u64, above: u64) -> Result<Self> {
        let [height, columns] = self.shape;
        let [down, across] = self.strides;
        if !self.is_dense() || above >= height as u64 || rows > i64::MAX as u64 / 4 {
            reject!("{height} x {columns} holds no band with {above} diagonals above the main one");
        }
        let above = above as i64;
        Ok(Self {
            origin: self.origin + above * down,
            shape: [rows as i64, columns],
            strides: [down, across - down],
            diagonals: [above + 1 - height, above],
            is_full: false,
            ..self
        })
    }

    /// The triangle of order `n` that this vector holds, column after column.
    #[inline]
    pub fn packed(self, n: u64, triangle: Triangle) -> Result<Self> {
        let needed = u128::from(n) * (u128::from(n) + 1) / 2;
        if !self.is_vector() || needed != self.shape[0] as u128 {
            reject!("a packed triangle of order {n} is a vector of {needed} elements");
        }
        let n = n as i64;
        let step = self.strides[0];
        let (across, growth, diagonals) = match triangle {
            Triangle::Upper => (step, step, [0, n]),
            Triangle::Lower => ((n - 1) * step, -step, [-n, 0]),
        };
        let strides = [step, across];
        let growth = [0, growth];
        Ok(Self { shape: [n, n], strides, growth, diagonals, is_full: false, ..self })
    }

    /// The triangular matrix on one side of this one's diagonal.
    #[inline]
    pub fn triangular(self, triangle: Triangle, diagonal: Diagonal) -> Result<Self> {
        self.with_form(Form::Triangular(diagonal), triangle)
    }

    /// The symmetric matrix of which this one stores a side.
    #[inline]
    pub fn symmetric(self, triangle: Triangle) -> Result<Self> {
        self.with_form(Form::Symmetric, triangle)
    }

    /// The Hermitian matrix of which this one stores a side. The diagonal's imaginary parts are 0,
    /// whatever is stored.
    #[inline]
    pub fn hermitian(self, triangle: Triangle) -> Result<Self> {
        self.with_form(if self.is_complex() { Form::Hermitian } else { Form::Symmetric }, triangle)
    }

    #[inline]
    fn with_form(self, form: Form, triangle: Triangle) -> Result<Self> {
        let [rows, columns] = self.shape;
        let [lowest, highest] = self.diagonals;
        if rows != columns || self.form != Form::General {
            reject!("only a general square matrix has triangles, and this is {rows} x {columns}");
        }
        let diagonals = if triangle == Triangle::Lower { [lowest, 0] } else { [0, highest] };
        Ok(Self { form, triangle, diagonals, ..self })
    }

    #[inline]
    pub(crate) fn is_complex(&self) -> bool {
        matches!(self.dtype, DType::C64 | DType::C128)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.shape[0] == 0 || self.shape[1] == 0
    }

    #[inline]
    pub(crate) fn is_dense(&self) -> bool {
        self.is_full && self.form == Form::General
    }

    #[inline]
    pub(crate) fn is_vector(&self) -> bool {
        self.is_dense() && self.shape[1] == 1
    }

    #[inline]
    pub(crate) fn is_mirrored(&self) -> bool {
        matches!(self.form, Form::Symmetric | Form::Hermitian)
    }

    /// Whether memory is better walked down the columns than along the rows. Either way, that walk
    /// has even steps.
    #[inline]
    pub(crate) fn runs_down(&self) -> bool {
        match (self.growth, self.shape) {
            ([0, 0], [_, 1]) => true,
            ([0, 0], [1, _]) => false,
            ([0, 0], _) => self.strides[0].abs() <= self.strides[1].abs(),
            ([down, _], _) => down == 0,
        }
    }

    #[inline(always)]
    pub(crate) fn offset(&self, i: i64, j: i64) -> i64 {
        let along = |axis: usize, k: i64| match self.growth[axis] {
            0 => k.wrapping_mul(self.strides[axis]),
            growth => k * self.strides[axis] + growth * ((k * (k - 1)) >> 1),
        };
        self.origin.wrapping_add(along(0, i)).wrapping_add(along(1, j))
    }

    /// Those of `rows` that are stored in column `j`.
    #[inline(always)]
    pub(crate) fn rows_in(&self, j: i64, rows: &Range<i64>) -> Range<i64> {
        rows.start.max(j - self.diagonals[1])..rows.end.min(j - self.diagonals[0] + 1)
    }

    /// The columns that have a stored element in some of `rows`.
    #[inline(always)]
    pub(crate) fn columns_in(&self, rows: &Range<i64>) -> Range<i64> {
        (rows.start + self.diagonals[0]).max(0)..(rows.end + self.diagonals[1]).min(self.shape[1])
    }

    /// A block of a matrix in full storage. Off the diagonal it is general, and must be all stored.
    #[inline]
    pub(crate) fn block(&self, rows: &Range<i64>, columns: &Range<i64>) -> Self {
        let shape = [rows.end - rows.start, columns.end - columns.start];
        let origin = self.offset(rows.start, columns.start);
        let block = Self { shape, origin, ..*self };
        if rows == columns && self.form != Form::General { block } else { block.whole() }
    }

    /// All that full storage holds, as a general matrix.
    #[inline]
    pub(crate) fn whole(self) -> Self {
        Self { form: Form::General, diagonals: [-self.shape[0], self.shape[1]], ..self }
    }

    /// The stored side without the diagonal.
    #[inline]
    pub(crate) fn strict(self) -> Self {
        let [lowest, highest] = self.diagonals;
        let diagonals = if self.triangle == Triangle::Lower { [lowest, -1] } else { [1, highest] };
        Self { diagonals, ..self }
    }

    /// The side that a symmetric or Hermitian matrix does not store, without the diagonal.
    #[inline]
    pub(crate) fn mirror(self) -> Self {
        let strict = self.strict();
        if self.form == Form::Hermitian { strict.adjoint() } else { strict.transposed() }
    }

    /// A vector as each of `columns` columns.
    #[inline]
    pub(crate) fn repeated(self, columns: i64) -> Self {
        Self { shape: [self.shape[0], columns], strides: [self.strides[0], 0], ..self }.whole()
    }
}

impl<'a> Output<'a> {
    #[inline]
    pub(crate) fn of(matrix: Matrix<'a>) -> Self {
        Self(matrix, PhantomData)
    }

    /// See [`Matrix::transposed`].
    #[must_use]
    pub fn transposed(self) -> Self {
        Self::of(self.0.transposed())
    }

    /// See [`Matrix::packed`].
    pub fn packed(self, n: u64, triangle: Triangle) -> Result<Self> {
        self.0.packed(n, triangle).map(Self::of)
    }

    /// See [`Matrix::symmetric`].
    pub fn symmetric(self, triangle: Triangle) -> Result<Self> {
        self.0.symmetric(triangle).map(Self::of)
    }

    /// See [`Matrix::hermitian`]. A routine that writes it sets the diagonal's imaginary parts to 0.
    pub fn hermitian(self, triangle: Triangle) -> Result<Self> {
        self.0.hermitian(triangle).map(Self::of)
    }
}

/// Refuses operands that do not fit a routine, which `needs` what they lack.
#[inline]
pub(crate) fn require(fit: bool, needs: &str, operands: &[&Matrix]) -> Result<()> {
    #[cold]
    fn refuse(needs: &str, operands: &[&Matrix]) -> Result<()> {
        let show = |operand: &&Matrix| format!("{} x {}", operand.shape[0], operand.shape[1]);
        let shapes: Vec<_> = operands.iter().map(show).collect();
        reject!("{needs}; the operands are {}", shapes.join(", "))
    }
    if fit { Ok(()) } else { refuse(needs, operands) }
}
