//! The few ways to combine many elements into one. Every reduction, scan and window is one of them.

use isobit_math::exact_sum::{Precision, Statistic};

/// How elements are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// A statistic of floats, computed exactly and rounded once.
    Exact {
        /// Which one.
        statistic: Statistic,
        /// The format that it is rounded to.
        precision: Precision,
        /// Whether NaN elements are left out. A window then has a result before it is full.
        skip_nan: bool,
    },
    /// The product of floats: a chain in index order over each block of [`Fold::PRODUCT_BLOCK`],
    /// then a chain over the blocks, with the exponent kept apart.
    Product,
    /// The wrapping sum of 64-bit integers.
    IntSum,
    /// The wrapping product of 64-bit integers.
    IntProduct,
    /// The greatest signed word. A window that is not yet full gives the greatest possible one.
    Max,
    /// The index of the first greatest signed word.
    ArgMax,
}

impl Fold {
    /// The length of the blocks of [`Fold::Product`].
    pub const PRODUCT_BLOCK: u64 = 4096;

    /// How many operands it reads.
    pub fn operands(self) -> usize {
        1 + usize::from(matches!(self, Self::Exact { statistic: Statistic::Dot, .. }))
    }
}
