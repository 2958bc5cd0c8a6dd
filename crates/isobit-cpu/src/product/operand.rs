//! A batch of matrices in memory, as lines of real numbers.
#![allow(unsafe_code)]

use std::ops::{Add, Mul, Neg, Range, Sub};

use bytemuck::{Pod, Zeroable};
use isobit_ir::product::{Axis, Matrix};
use isobit_ir::{DType, Kind};
use isobit_math::narrow::{bfloat_to_float, half_to_float};
use isobit_math::{Int, Scalar32, Scalar64, Width};
use isobit_simd::{Simd, Span};

use super::grid::Grid;
use super::kernels::Kernels;
use crate::Region;

/// The type that a product is computed in.
pub trait ProductFloat:
    Pod
    + Default
    + PartialEq
    + Into<f64>
    + From<f32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    const DTYPE: DType;
    const WIDTH: Width = Width::holding(size_of::<Self>());
    /// One lane of it.
    type One: Simd<F = Self>;
}

impl ProductFloat for f32 {
    const DTYPE: DType = DType::F32;
    type One = Scalar32;
}

impl ProductFloat for f64 {
    const DTYPE: DType = DType::F64;
    type One = Scalar64;
}

/// Implements `Kernel` for a type that is generic over a [`ProductFloat`], by its method `on::<L>()` for
/// the lanes of that width.
macro_rules! kernel {
    ($type:ident) => {
        impl<T: ProductFloat> isobit_simd::Kernel for $type<'_, T> {
            type Output = ();
            #[inline(always)]
            fn run<S: Simd, D: Simd>(self) {
                if const { matches!(T::WIDTH, isobit_math::Width::W64) } {
                    self.on::<D>()
                } else {
                    self.on::<S>()
                }
            }
        }
    };
}
pub(super) use kernel;

/// A way to store a `T`.
pub trait ElementFormat<T> {
    type Encoded: Pod;
    fn decode(stored: Self::Encoded) -> T;
}

pub struct Plain;
pub struct Half;
pub struct Bfloat;

impl<T: ProductFloat> ElementFormat<T> for Plain {
    type Encoded = T;
    #[inline(always)]
    fn decode(stored: T) -> T {
        stored
    }
}

impl<T: ProductFloat> ElementFormat<T> for Half {
    type Encoded = u16;
    #[inline(always)]
    fn decode(stored: u16) -> T {
        half_to_float(Int::<Scalar32>(stored.into())).0.into()
    }
}

impl<T: ProductFloat> ElementFormat<T> for Bfloat {
    type Encoded = u16;
    #[inline(always)]
    fn decode(stored: u16) -> T {
        bfloat_to_float(Int::<Scalar32>(stored.into())).0.into()
    }
}

/// Evaluates `$work` with `$name` as the [`ElementFormat`] of an operand.
macro_rules! with_storage {
    ($operand:expr, $name:ident => $work:expr) => {
        match $operand.storage {
            isobit_ir::DType::F16 if T::WIDTH == isobit_math::Width::W32 => {
                type $name = super::operand::Half;
                $work
            }
            isobit_ir::DType::BF16 if T::WIDTH == isobit_math::Width::W32 => {
                type $name = super::operand::Bfloat;
                $work
            }
            _ => {
                type $name = super::operand::Plain;
                $work
            }
        }
    };
}
pub(super) use with_storage;

/// Matrices whose offsets are counted in stored real numbers, from the start of `span`.
#[derive(Clone, Copy)]
pub struct MatrixView<'a> {
    pub span: Span<'a>,
    origin: i64,
    /// The type of a stored real number.
    pub storage: DType,
    /// See [`Matrix::values`].
    pub values: DType,
    /// The real numbers in an element.
    pub parts: usize,
    pub batch: &'a Axis,
    /// The axis whose positions are one or two lines each.
    pub lines: &'a Axis,
    /// The axis along a line.
    pub steps: &'a Axis,
}

impl<'a> MatrixView<'a> {
    /// The lines are the matrix's rows, or if `by_columns` its columns.
    #[inline]
    pub fn new(matrix: &'a Matrix, Region { span, origin }: Region<'a>, by_columns: bool) -> Self {
        let Matrix { storage, values, batch, rows, columns } = matrix;
        let (lines, steps) = if by_columns { (columns, rows) } else { (rows, columns) };
        let parts = 1 + usize::from(storage.kind() == Kind::Complex);
        let storage = storage.real();
        let origin = (origin >> storage.size().trailing_zeros()) as i64;
        Self { span, origin, storage, values: *values, parts, batch, lines, steps }
    }

    /// The matrix with this index alone.
    #[inline]
    pub fn matrix(self, index: usize) -> Self {
        Self { origin: self.origin + self.along(self.batch, index), ..self }
    }

    /// The number of lines.
    #[inline]
    pub fn count(&self) -> usize {
        self.lines.size() as usize * self.parts
    }

    /// The offset of a position of one of its axes.
    #[inline]
    pub fn along(&self, axis: &Axis, position: usize) -> i64 {
        axis.offset(position as u64) * self.parts as i64
    }

    /// The offset at which a line starts.
    #[inline]
    pub fn line(&self, line: usize) -> i64 {
        let shift = self.parts / 2;
        self.origin + self.along(self.lines, line >> shift) + (line & shift) as i64
    }

    /// The offset of a step from the start of its line.
    #[inline]
    pub fn step(&self, step: usize) -> i64 {
        self.along(self.steps, step)
    }

    /// The distance between steps, if they are evenly spaced and hold `T`s.
    #[inline]
    pub fn stride<T: ProductFloat>(&self) -> Option<i64> {
        Some(self.steps.stride().filter(|_| self.storage == T::DTYPE)? * self.parts as i64)
    }

    /// A row for each line and a column for each step, if they are evenly spaced and hold the words
    /// of `kernels`. Its matrices are those along the first leaf of the batch.
    #[inline]
    pub fn grid(&self, kernels: &Kernels) -> Option<Grid<'a>> {
        let size = kernels.size as isize;
        let element = size * self.parts as isize;
        let row = match self.lines.stride()? {
            _ if self.storage.size() != kernels.size => return None,
            stride if self.parts == 1 || stride == 1 => stride as isize * size,
            _ => return None,
        };
        let column = self.steps.stride()? as isize * element;
        let matrix = self.batch.leaves().first().map_or(0, |leaf| leaf.stride as isize * element);
        Some(Grid { span: self.span, start: self.origin as isize * size, row, column, matrix })
    }

    /// The same with its lines and steps exchanged.
    #[inline]
    pub fn transposed(self) -> Self {
        Self { lines: self.steps, steps: self.lines, ..self }
    }

    /// Whether the batch has different matrices.
    pub fn is_stack(&self) -> bool {
        self.batch.leaves().iter().any(|leaf| leaf.stride != 0)
    }

    /// Whether all the elements of a matrix lie at one place.
    pub fn is_uniform(&self) -> bool {
        self.lines.leaves().iter().chain(self.steps.leaves()).all(|leaf| leaf.stride == 0)
    }

    /// The first element of a matrix of 8-bit values.
    pub fn first_byte(&self) -> f64 {
        let byte = self.span.get::<u8>(self.origin as usize * self.storage.size());
        if self.values == DType::I8 { f64::from(byte as i8) } else { f64::from(byte) }
    }

    /// The bytes of its span from the first element of a matrix to the last.
    pub fn reach(&self) -> Range<usize> {
        let mut low = self.origin;
        let mut high = self.origin + self.parts as i64;
        for leaf in self.lines.leaves().iter().chain(self.steps.leaves()) {
            let distance = (leaf.extent as i64 - 1) * leaf.stride * self.parts as i64;
            low += distance.min(0);
            high += distance.max(0);
        }
        low as usize * self.storage.size()..high as usize * self.storage.size()
    }

    /// The description of one right operand like it, with other lines.
    pub fn with_lines(&self, lines: Axis) -> Matrix {
        let storage = if self.parts == 2 { self.storage.promote(DType::C64) } else { self.storage };
        let batch = Axis::new([]);
        Matrix { storage, values: self.values, batch, rows: self.steps.clone(), columns: lines }
    }

    /// Whether each line follows the one before it in memory.
    #[inline]
    pub fn has_adjacent_lines(&self) -> bool {
        self.lines.stride() == Some(1)
    }
}

/// Fills the start of `table` with the offset of each position.
#[inline]
pub fn tabulate(
    table: &mut [i64],
    positions: Range<usize>,
    offset: impl Fn(usize) -> i64,
) -> &[i64] {
    let table = &mut table[..positions.len()];
    table.iter_mut().zip(positions).for_each(|(entry, position)| *entry = offset(position));
    table
}

/// The bytes of `count` adjacent numbers.
#[inline(always)]
pub fn part<T>(span: Span, first: i64, count: usize) -> Span {
    span.part((first as usize).wrapping_mul(size_of::<T>()), count * size_of::<T>())
}

/// A number at any address, as in a model's file.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Unaligned<T>(pub T);

// SAFETY: it has the bytes of a `T`, and no others.
unsafe impl<T: Pod> Zeroable for Unaligned<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for Unaligned<T> {}

/// `count` adjacent numbers of `a` or `b`.
#[inline(always)]
pub fn adjacent<T: Pod>(span: Span<'_>, first: i64, count: usize) -> &[Unaligned<T>] {
    // SAFETY: by `multiply`'s rule nothing writes them.
    bytemuck::cast_slice(unsafe { part::<T>(span, first, count).as_slice() })
}
