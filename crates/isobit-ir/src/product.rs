//! Matrix products as the back ends see them. docs/blas-orders.md gives their orders.

use isobit_layout::Mode;
use isobit_math::Width;
use smallvec::SmallVec;

use crate::{DType, Kind};

/// The positions of the summed axis whose products make one partial sum.
pub const BLOCK: u64 = 4096;
/// The chains into which [`Order::Gemv`] deals a block.
pub const LANES: usize = 32;

/// The order in which an element's products are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// One chain for each block.
    Gemm,
    /// [`LANES`] interleaved chains for each block. The right operand has one column.
    Gemv,
}

/// The elements on one side of the diagonal, and those on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// Those whose column is at most their row.
    Lower,
    /// Those whose column is at least their row.
    Upper,
}

impl Triangle {
    /// The same elements, in the transposed matrix.
    pub fn transposed(self) -> Self {
        if self == Self::Lower { Self::Upper } else { Self::Lower }
    }
}

/// Tile and work-group sizes, whose meaning is the back end's. Those that it does not use are 0.
pub type Sizes = [u32; 5];

/// The offsets along an axis: a coalesced layout that takes only nanoseconds to make.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    size: u64,
    /// Fastest first. None has the extent 1.
    leaves: SmallVec<[Mode; 2]>,
}

impl Axis {
    /// The axis with these leaves of a layout.
    #[inline]
    pub fn new(leaves: impl IntoIterator<Item = Mode>) -> Self {
        let mut axis = Self { size: 1, leaves: SmallVec::new() };
        for leaf in leaves.into_iter().filter(|leaf| leaf.extent != 1) {
            axis.size *= leaf.extent;
            match axis.leaves.last_mut() {
                Some(last) if last.stride.checked_mul(last.extent as i64) == Some(leaf.stride) => {
                    last.extent *= leaf.extent;
                }
                _ => axis.leaves.push(leaf),
            }
        }
        axis
    }

    #[inline]
    fn of(leaf: Mode) -> Self {
        let leaves = SmallVec::from_buf_and_len([leaf; 2], usize::from(leaf.extent != 1));
        Self { size: leaf.extent, leaves }
    }

    /// The number of positions.
    #[inline]
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The leaves, fastest first. A lone position has none.
    #[inline]
    pub fn leaves(&self) -> &[Mode] {
        &self.leaves
    }

    /// The distance between all neighbours, if it is the same. For a lone position it is 1.
    #[inline]
    pub fn stride(&self) -> Option<i64> {
        match self.leaves[..] {
            [] => Some(1),
            [only] => Some(only.stride),
            _ => None,
        }
    }

    /// Whether neighbours lie closer together than those of `other`. An axis that does not move is
    /// the furthest.
    #[inline]
    pub fn is_closer_than(&self, other: &Self) -> bool {
        let distance = |axis: &Self| match axis.leaves.first() {
            Some(leaf) if leaf.stride != 0 => leaf.stride.unsigned_abs(),
            _ => u64::MAX,
        };
        distance(self) < distance(other)
    }

    /// The offset of a position.
    #[inline]
    pub fn offset(&self, mut position: u64) -> i64 {
        let Some((last, inner)) = self.leaves.split_last() else { return 0 };
        let mut offset = 0;
        for leaf in inner {
            offset += (position % leaf.extent) as i64 * leaf.stride;
            position /= leaf.extent;
        }
        offset + position as i64 * last.stride
    }
}

/// Where the elements of a batch of matrices lie, counted in elements from the first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    /// How an element is stored: as the product's type, a 16-bit float as f32, or an integer operand
    /// as its `values`.
    pub storage: DType,
    /// A type that holds every element. In an integer product it is i8 or u8 for both operands, or
    /// else for neither; there it may be narrower than `storage`.
    pub values: DType,
    /// The matrices, in C order.
    pub batch: Axis,
    /// The rows of one.
    pub rows: Axis,
    /// The columns of one.
    pub columns: Axis,
}

impl Matrix {
    /// The matrices with the leaves of a layout whose shape is `batch` and then `[rows, columns]`,
    /// apart from axes of extent 1.
    #[inline]
    pub fn new(storage: DType, leaves: &[Mode], batch: &[u64], [rows, columns]: [u64; 2]) -> Self {
        const LONE: Mode = Mode { extent: 1, stride: 0 };
        let (first, second) = match *leaves {
            [first] => (first, LONE),
            [first, second] => (first, second),
            _ => return Self::nested(storage, leaves, batch, [rows, columns]),
        };
        if !batch.is_empty() || [first.extent, second.extent] != [rows, columns] {
            return Self::nested(storage, leaves, batch, [rows, columns]);
        }
        let [batch, rows, columns] = [LONE, first, second].map(Axis::of);
        Self { storage, values: storage, batch, rows, columns }
    }

    fn nested(storage: DType, leaves: &[Mode], batch: &[u64], [rows, columns]: [u64; 2]) -> Self {
        if leaves.iter().any(|leaf| leaf.extent == 0) {
            let [batch, rows, columns] = [batch.iter().product(), rows, columns]
                .map(|extent| Axis::new([Mode { extent, stride: 0 }]));
            return Self { storage, values: storage, batch, rows, columns };
        }
        let mut rest = leaves;
        let mut last_axis = |extent: u64| {
            let mut start = rest.len();
            let mut size = 1;
            while size < extent {
                start -= 1;
                size *= rest[start].extent;
            }
            let axis;
            (rest, axis) = rest.split_at(start);
            axis.iter().copied()
        };
        // Each call takes leaves off the end, so the last axis goes first.
        let columns = Axis::new(last_axis(columns));
        let rows = Axis::new(last_axis(rows));
        let batch = Axis::new(batch.iter().rev().flat_map(|&extent| last_axis(extent)));
        Self { storage, values: storage, batch, rows, columns }
    }

    /// The leaves of all three axes.
    pub fn leaves(&self) -> impl Iterator<Item = &Mode> {
        [&self.columns, &self.rows, &self.batch].into_iter().flat_map(Axis::leaves)
    }

    fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }
}

/// `out = alpha * a * b + beta * c`, for each matrix of a batch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    /// The type of the result: a float, a complex one, or an integer of 32 or 64 bits. Integers wrap,
    /// and have the order of gemm, an `alpha` of 1 and a `beta` of 0.
    pub dtype: DType,
    /// The order of the sums.
    pub order: Order,
    /// Whether `a`, and whether `b`, is conjugated.
    pub conjugate: [bool; 2],
    /// The only elements of `c` to read and of `out` to write.
    pub triangle: Option<Triangle>,
    /// Sizes in the place of the back end's own. They change no result.
    pub sizes: Option<Sizes>,
    /// `m` rows of `k`.
    pub a: Matrix,
    /// `k` rows of `n`.
    pub b: Matrix,
    /// `m` rows of `n`. It may lie exactly on `out`.
    pub c: Matrix,
    /// `m` rows of `n`.
    pub out: Matrix,
}

/// The real and the imaginary part of a product's two factors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scales {
    /// That of `a * b`.
    pub alpha: [f64; 2],
    /// That of `c`.
    pub beta: [f64; 2],
}

impl Scales {
    /// From the encodings of the four numbers, which `word` gives by index.
    pub fn from_words(word: impl Fn(usize) -> u64) -> Self {
        let [alpha, beta] = [[0, 1], [2, 3]].map(|pair| pair.map(|i| f64::from_bits(word(i))));
        Self { alpha, beta }
    }
}

impl Product {
    /// The real numbers in an element.
    #[inline]
    pub fn parts(&self) -> u64 {
        if self.dtype.kind() == Kind::Complex { 2 } else { 1 }
    }

    /// The width of the words that it is computed in.
    #[inline]
    pub fn width(&self) -> Width {
        Width::holding(self.dtype.real().size())
    }

    /// The number of matrices, then `m`, `n` and `k`.
    #[inline]
    pub fn shape(&self) -> [u64; 4] {
        [&self.out.batch, &self.out.rows, &self.out.columns, &self.a.columns].map(Axis::size)
    }

    /// The scales in the product's precision, and the number of terms to add. With no term or an
    /// `alpha` of 0, `alpha` becomes -0: times the empty sum, that leaves `beta * c` as it is.
    #[inline]
    pub fn settle(&self, scales: Scales) -> (Scales, u64) {
        let round = |x: f64| if self.width() == Width::W64 { x } else { f64::from(x as f32) };
        let (alpha, beta) = (scales.alpha.map(round), scales.beta.map(round));
        match self.a.columns.size() {
            k if k > 0 && alpha != [0.0; 2] => (Scales { alpha, beta }, k),
            _ => (Scales { alpha: [-0.0, 0.0], beta }, 0),
        }
    }

    /// The same as one taller product, if every matrix has the same `b` and their rows continue evenly.
    #[inline]
    pub fn with_batch_as_rows(&self) -> Option<Self> {
        let shares_b = self.b.batch.leaves().iter().all(|leaf| leaf.stride == 0);
        if self.out.batch.size() == 1 || !shares_b || self.triangle.is_some() {
            return None;
        }
        let stacked = |matrix: &Matrix| {
            let rows = Axis::new(matrix.rows.leaves().iter().chain(matrix.batch.leaves()).copied());
            rows.stride().map(|_| Matrix { batch: Axis::new([]), rows, ..matrix.clone() })
        };
        Some(Self {
            a: stacked(&self.a)?,
            b: Matrix { batch: Axis::new([]), ..self.b.clone() },
            c: stacked(&self.c)?,
            out: stacked(&self.out)?,
            ..*self
        })
    }

    /// The product of the transposes in the other order, which stores the same bits.
    pub fn transposed(self) -> Self {
        Self {
            conjugate: [self.conjugate[1], self.conjugate[0]],
            triangle: self.triangle.map(Triangle::transposed),
            a: self.b.transposed(),
            b: self.a.transposed(),
            c: self.c.transposed(),
            out: self.out.transposed(),
            ..self
        }
    }
}
