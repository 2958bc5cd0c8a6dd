//! Discrete Fourier transforms. In: a [`Transform`]. Out: its [`Schedule`], which lists every
//! [`Butterfly`] with the places that it reads and writes.
//!
//! The schedule and the butterflies' code are all the arithmetic of a transform, so a back end
//! chooses only where the arrays lie and which butterflies run together. docs/fft.md gives the order.

mod butterfly;
mod lengths;
mod recorder;
mod roots;
mod schedule;

pub use butterfly::{Butterfly, ButterflyKind, Twiddles};
use isobit_math::Width;
pub use roots::{Table, unit_root};
pub use schedule::{Array, LOOPS, Nest, Operand, Schedule, padded};

/// The sign of the exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `exp(-2 pi i j k / n)`.
    Forward,
    /// `exp(2 pi i j k / n)`.
    Inverse,
}

/// What a transform takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// `n` complex numbers to as many.
    Complex,
    /// `n` real numbers to the first `n / 2 + 1` complex ones. The others are their conjugates.
    RealToHalf,
    /// `n` real numbers to all `n` complex ones.
    RealToWhole,
    /// The first `n / 2 + 1` complex numbers to `n` real ones.
    HalfToReal,
}

/// The transform of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    /// Its `n`, from 1 to [`Transform::LONGEST`].
    pub length: u64,
    /// What it takes and gives.
    pub form: Form,
    /// The sign of its exponent.
    pub direction: Direction,
    /// The width of its floats.
    pub width: Width,
    /// The encoding of the float that each result is multiplied by.
    pub scale: u64,
}

impl Transform {
    /// The greatest length. No memory holds more, and angles stay exact in f64.
    pub const LONGEST: u64 = 1 << 40;

    /// The numbers that it takes.
    pub fn inputs(&self) -> u64 {
        if self.form == Form::HalfToReal { self.length / 2 + 1 } else { self.length }
    }

    /// The numbers that it gives.
    pub fn outputs(&self) -> u64 {
        if self.form == Form::RealToHalf { self.length / 2 + 1 } else { self.length }
    }

    /// Whether its real numbers are taken two at a time, as the parts of half as many complex ones.
    /// Bluestein's algorithm is less accurate that way.
    pub fn is_packed(&self) -> bool {
        self.form != Form::Complex
            && self.length.is_multiple_of(2)
            && lengths::radices(self.length).is_some()
    }
}
