//! The steps of a lane program that are not pure: loops, branches and memory of a lane's own.

use isobit_math::exact_sum::Statistic;

/// A step that takes effect where it stands in the code. Every word has 64 bits, except that a variable
/// and a stored value may have 32, and every index is in range.
/// Each variant lists its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Control {
    /// `[first]`: a word that can be assigned. A step that uses it reads its present value.
    Variable,
    /// `[variable, value]`.
    Assign,
    /// `[count]`: runs the steps up to its `End` so many times. Its value counts the turns from 0.
    Loop,
    /// `[truth]`: where that holds, the lane goes on after the `End` of the block, which is a loop.
    Leave,
    /// `[truth]`: runs the steps up to its `End` where that holds.
    If,
    /// `[]`: closes the innermost block.
    End,
    /// `[]`: so many words for each lane. None is read before it is written.
    Array(usize),
    /// `[array, index]`.
    Read,
    /// `[array, index, value]`.
    Write,
    /// `[]`: an exact accumulator for each lane. Its first use is a `Push` that clears it.
    Accumulator(Statistic),
    /// `[accumulator, clear, x, y]`: empties it if `clear` holds, then adds the term `x`, or for a
    /// dot product `x * y`.
    Push,
    /// `[accumulator, count]`: its statistic as an f64, taking the number of terms to be `count`.
    Round,
    /// `[offset, value]`: writes the low bits of `value` to memory, where no other lane does. In a
    /// graph the index is that of an output; in a stage, that of a gather.
    Store(usize),
    /// `[value]`: that value, once the steps before have run. Only in a graph.
    Result,
    /// `[]`: stands for the output that `Store`s with this index fill. Only in a graph.
    Stored(usize),
}

impl Control {
    /// How many operands it has.
    pub const fn operands(self) -> usize {
        match self {
            Self::End | Self::Array(_) | Self::Accumulator(_) | Self::Stored(_) => 0,
            Self::Variable | Self::Loop | Self::Leave | Self::If | Self::Result => 1,
            Self::Assign | Self::Read | Self::Round | Self::Store(_) => 2,
            Self::Write => 3,
            Self::Push => 4,
        }
    }
}
