//! Roots of unity, and the tables of them that butterflies read.

use isobit_math::trig::sinpi_pair;
use isobit_math::{Float, Lanes, Pair};

/// Complex numbers that depend on a transform's length alone. They are those of the forward
/// direction, and an inverse butterfly conjugates them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// `unit_root(j * k, order)`, with a row for each `j` from 1 and a column for each `k` from 0.
    Roots {
        /// The number of rows.
        rows: u64,
        /// The number of columns.
        columns: u64,
        /// The order of the roots.
        order: u64,
    },
    /// `(1 - i * unit_root(k, length)) / 2` for each `k` up to a quarter of this length.
    Weights(u64),
    /// `unit_root(k * k, 2 * length)` for each `k` below this length.
    Chirp(u64),
    /// The transform of the conjugate chirp, laid both ways around a circle, over that circle's length.
    /// It is computed in f64.
    Spectrum {
        /// The length of the chirp.
        chirp: u64,
        /// The length of the circle.
        circle: u64,
    },
}

impl Table {
    /// The elements from one row to the next.
    pub fn pitch(&self) -> u64 {
        let columns = match *self {
            Self::Roots { columns, .. } => columns,
            Self::Weights(length) => length / 4 + 1,
            Self::Chirp(length) => length,
            Self::Spectrum { circle, .. } => circle,
        };
        // Rows start on cache lines, and in different sets of the cache.
        columns.next_multiple_of(8) + if columns.is_multiple_of(64) { 8 } else { 0 }
    }

    /// The elements that it takes.
    pub fn size(&self) -> u64 {
        match *self {
            Self::Roots { rows, .. } => rows * self.pitch(),
            Self::Weights(_) | Self::Chirp(_) | Self::Spectrum { .. } => self.pitch(),
        }
    }
}

/// The parts of `exp(-2 pi i power / order)` in f64, for whole numbers with `power` below `order`.
/// Each is within 0.54 ULP, and those of a quarter turn are exact.
#[inline(always)]
pub fn unit_root<L: Lanes>(power: Float<L>, order: Float<L>) -> [Float<L>; 2] {
    // In these units `order` is a quarter turn.
    let angle = power * 4.0;
    let (cosine, cosine_lost) = rounded_sine(order - angle, order);
    let (sine, sine_lost) = rounded_sine(0.0 - angle, order);
    [
        cosine.hi + cosine_lost.fma(sine.hi.abs(), cosine.lo),
        sine.hi + sine_lost.fma(cosine.hi.abs(), sine.lo),
    ]
}

/// The sine of a rounded `angle / quarter` quarter turns, and the radians that the rounding lost.
#[inline(always)]
fn rounded_sine<L: Lanes>(angle: Float<L>, quarter: Float<L>) -> (Pair<L>, Float<L>) {
    let turn = quarter * 4.0;
    let half = quarter * 2.0;
    // Both steps are exact, on whole numbers.
    let within_a_turn = (-(angle / turn).rint()).fma(turn, angle);
    let folded = within_a_turn.at_most(quarter).at_least(-quarter).fma(2.0, -within_a_turn);
    let half_turns = folded / half;
    let lost = (-half_turns).fma(half, folded) / half;
    (sinpi_pair(half_turns), lost * std::f64::consts::PI)
}
