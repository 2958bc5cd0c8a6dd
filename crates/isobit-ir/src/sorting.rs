//! What a stage that sorts lines is asked for. Every function of order is composed from it.

use isobit_math::Width;

/// How words are ordered, and what is wanted of each line in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sorting {
    /// What the words stand for.
    pub coding: Coding,
    /// What is stored.
    pub gives: Gives,
}

/// What words stand for. Each order is total, so a sorted line does not depend on how it was sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coding {
    /// Signed integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
    /// Floats. -0 is below +0, and the NaNs come last: the positive ones, then the negative.
    Float,
}

/// The results of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gives {
    /// Its words in ascending order.
    Elements,
    /// The places of its least words, so many of them, as i64. Equal words keep their order.
    Places(u64),
    /// So many words, at the ranks that a [table](crate::plan::Stage::table_of_ranks) has. A rank
    /// counts from 0, and one out of range is the last.
    Selected(u64),
    /// At each place, two of the last so many words: that whose rank is the code's second result,
    /// and the next. The rank is in range, and the greatest word stands for a next one that is lacking.
    Moving(u64),
}

/// Makes a word into a signed key of the same order: `flip` is applied to a negative word, and
/// `bias` is then subtracted, wrapping. Each key has one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Masks {
    /// The bits that are flipped.
    pub flip: u64,
    /// What is subtracted.
    pub bias: u64,
}

impl Masks {
    /// Words that are their own keys.
    pub const NONE: Self = Self { flip: 0, bias: 0 };
}

impl Coding {
    /// The masks for words of this width.
    pub fn masks(self, width: Width) -> Masks {
        let sign = 1 << (8 * width.size() - 1);
        let digits = if width == Width::W64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
        match self {
            Self::Signed => Masks::NONE,
            Self::Unsigned => Masks { flip: 0, bias: sign },
            // The bias is the number of negative NaNs, which so wrap around from first to last.
            Self::Float => Masks { flip: sign - 1, bias: (1 << (digits - 1)) - 1 },
        }
    }
}
