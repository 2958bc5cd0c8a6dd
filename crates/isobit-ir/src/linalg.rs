//! A factorisation or solve of each matrix of a stack, as the graph hands it to the host.
//! docs/linalg.md gives the algorithms.

use isobit_layout::{Layout, Shape};
use smallvec::{SmallVec, smallvec};

use crate::{DType, Kind};

/// Which columns of an orthogonal factor are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vectors {
    /// None.
    Omitted,
    /// As many as the matrix's shorter side.
    Reduced,
    /// All.
    Complete,
}

/// What is computed from a matrix `a`, and from `b` if there is a second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// `x` with `a x = b`.
    Solve,
    /// The inverse.
    Inverse,
    /// The determinant, as a fraction and a power of two.
    Determinant,
    /// The lower factor, from the lower triangle.
    Cholesky,
    /// `q` and `r`.
    Qr(Vectors),
    /// `x`, the residuals, the rank and the singular values.
    LeastSquares {
        /// The bits of the f64 share of the largest singular value up to which others count as 0.
        cutoff: u64,
    },
    /// The eigenvalues and eigenvectors, from the lower triangle.
    Eigen(Vectors),
    /// The eigenvalues and eigenvectors of any square matrix, which are complex.
    GeneralEigen(Vectors),
    /// `u`, the singular values and `vh`.
    Svd(Vectors),
}

/// Where the matrices of an operand lie. Distances count the words of their parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The rows and columns of each.
    pub shape: [u64; 2],
    /// From one row to the next, and from one column to the next.
    pub strides: [i64; 2],
    /// The offset of each, by its index in C order.
    pub stack: Layout,
}

/// One result for one matrix: f64 or c128, in C order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Its type.
    pub dtype: DType,
    /// At most two extents.
    pub shape: SmallVec<[u64; 2]>,
}

/// A routine on a stack of matrices. They are f64 or c128, and so is the arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    /// What is computed.
    pub routine: Routine,
    /// The type that the results are rounded to afterwards.
    pub dtype: DType,
    /// The leading axes of the operands and the results.
    pub stack: Shape,
    /// `a`, and any `b`.
    pub operands: Vec<Operand>,
}

/// What makes several temporaries at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// The host, from the loads of the operands. After the results comes a [fault word](fault_word).
    Host(Job),
    /// A map with a matrix in each lane. Each result takes so many of the nodes, side by side.
    Lanes(Vec<usize>),
}

/// The word of a check that fails at the matrix with this index. It is positive, and the greatest
/// is that of the first matrix.
pub fn fault_word(index: u64) -> i32 {
    i32::MAX - index.min(i32::MAX as u64 - 1) as i32
}

/// The inverse of [`fault_word`], as a position in `stack`.
pub(crate) fn fault_position(word: i32, stack: &[u64]) -> Shape {
    let mut index = (i32::MAX - word) as u64;
    let mut position = Shape::from_slice(stack);
    for extent in position.iter_mut().rev() {
        (index, *extent) = (index / *extent, index % *extent);
    }
    position
}

impl Routine {
    /// The results for an `a` of this shape and a `b` of `k` columns, whose results become `dtype`.
    pub(crate) fn outcomes(self, dtype: DType, [m, n]: [u64; 2], k: u64) -> SmallVec<[Outcome; 4]> {
        let number = |shape: &[u64]| Outcome { dtype: working_type(dtype), shape: shape.into() };
        let real = |shape: &[u64]| Outcome { dtype: DType::F64, shape: shape.into() };
        let complex = |shape: &[u64]| Outcome { dtype: DType::C128, shape: shape.into() };
        let least = m.min(n);
        let count = |vectors: Vectors, all: u64| match vectors {
            Vectors::Omitted => 0,
            Vectors::Reduced => least,
            Vectors::Complete => all,
        };
        match self {
            Self::Solve => smallvec![number(&[n, k])],
            Self::Inverse | Self::Cholesky => smallvec![number(&[n, n])],
            Self::Determinant => smallvec![number(&[]), real(&[])],
            Self::Qr(q) => {
                smallvec![number(&[m, count(q, m)]), number(&[count(q, m).max(least), n])]
            }
            Self::LeastSquares { .. } => {
                let residuals = if m > n { k } else { 0 };
                smallvec![number(&[n, k]), real(&[residuals]), real(&[]), real(&[least])]
            }
            Self::Eigen(v) => smallvec![real(&[n]), number(&[n, count(v, n)])],
            Self::GeneralEigen(v) => smallvec![complex(&[n]), complex(&[n, count(v, n)])],
            Self::Svd(v) => {
                smallvec![number(&[m, count(v, m)]), real(&[least]), number(&[count(v, n), n])]
            }
        }
    }
}

/// The type of the arithmetic for results of type `dtype`.
pub(crate) fn working_type(dtype: DType) -> DType {
    if dtype.kind() == Kind::Complex { DType::C128 } else { DType::F64 }
}

impl Outcome {
    /// The f64 that it takes.
    pub fn words(&self) -> u64 {
        self.shape
            .iter()
            .fold(self.dtype.size() as u64 / 8, |words, &each| words.saturating_mul(each))
    }
}

impl Job {
    /// The number of matrices.
    pub fn count(&self) -> u64 {
        self.stack.iter().product()
    }

    fn right_hand_sides(&self) -> u64 {
        self.operands.get(1).map_or(0, |b| b.shape[1])
    }

    /// The results for each matrix.
    pub fn outcomes(&self) -> SmallVec<[Outcome; 4]> {
        self.routine.outcomes(self.dtype, self.operands[0].shape, self.right_hand_sides())
    }

    /// Roughly the nanoseconds that one core takes over one matrix.
    pub fn nanoseconds(&self) -> f64 {
        let [m, n] = self.operands[0].shape.map(|extent| extent as f64);
        let weight = match self.routine {
            Routine::Cholesky => 0.5,
            Routine::Solve | Routine::Determinant => 1.0,
            Routine::Inverse | Routine::Qr(_) => 3.0,
            Routine::Eigen(Vectors::Omitted) => 6.0,
            Routine::Svd(Vectors::Omitted) | Routine::LeastSquares { .. } => 10.0,
            Routine::Eigen(_) => 12.0,
            Routine::Svd(_) => 24.0,
            Routine::GeneralEigen(Vectors::Omitted) => 60.0,
            Routine::GeneralEigen(_) => 150.0,
        };
        let parts = if self.dtype.kind() == Kind::Complex { 3.0 } else { 1.0 };
        // An LU factorisation takes about 2 ns an element, and a hundredth of that for each step.
        let steps = weight * (200.0 + m.min(n)) + 3.0 * self.right_hand_sides() as f64;
        100.0 * weight + parts * m * n * steps / 100.0
    }
}
