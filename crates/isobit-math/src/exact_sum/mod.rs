//! Exact accumulators: sums of floats and of their products with no rounding, and statistics of
//! them that are rounded once.

mod moments;
mod rounding;
pub mod running;
mod wide;

pub use moments::Moments;
pub use wide::Wide;

/// What is computed from a sequence of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    /// The sum.
    Sum,
    /// The sum of the products of two sequences.
    Dot,
    /// The sum over the count.
    Mean,
    /// The square root of the sum of squares.
    Norm,
    /// The sum of squared distances from the mean, over the count less this number (`ddof`).
    Variance(u64),
    /// The square root of that.
    Deviation(u64),
}

impl Statistic {
    /// Whether it needs the sum of the terms.
    pub const fn needs_sum(self) -> bool {
        !matches!(self, Self::Norm)
    }

    /// Whether it needs the sum of their squares.
    pub const fn needs_squares(self) -> bool {
        matches!(self, Self::Norm | Self::Variance(_) | Self::Deviation(_))
    }
}

impl std::fmt::Display for Statistic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sum => f.write_str("sum"),
            Self::Dot => f.write_str("dot"),
            Self::Mean => f.write_str("mean"),
            Self::Norm => f.write_str("nrm2"),
            Self::Variance(ddof) => write!(f, "var (ddof {ddof})"),
            Self::Deviation(ddof) => write!(f, "std (ddof {ddof})"),
        }
    }
}

/// A float format that a result is rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// f16.
    Half,
    /// bf16.
    Bfloat,
    /// f32.
    Single,
    /// f64.
    Double,
}

impl Precision {
    /// The number of stored fraction bits.
    pub const fn mantissa(self) -> i32 {
        [10, 7, 23, 52][self as usize]
    }

    /// The exponent of the largest finite number. That of the smallest normal one is 1 minus this.
    pub const fn max_exponent(self) -> i32 {
        [15, 127, 127, 1023][self as usize]
    }
}
