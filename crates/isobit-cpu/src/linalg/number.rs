//! Real and complex scalars. Their arithmetic is never fused, and calls no math library.

use std::ops::{Add, Mul, Neg, Sub};

use isobit_math::Width;
use isobit_math::op::Op;

use crate::blas::Element;

/// f64 or [`Complex`]. Any bits are a value.
pub trait Number:
    Copy + PartialEq + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// The same bytes, for the BLAS.
    type Raw: Element<Real = f64>;
    const ZERO: Self;
    const ONE: Self;
    const PARTS: usize = size_of::<Self>() / size_of::<f64>();

    /// A real one drops `im`.
    fn new(re: f64, im: f64) -> Self;
    fn re(self) -> f64;
    fn im(self) -> f64;

    fn real(re: f64) -> Self {
        Self::new(re, 0.0)
    }

    fn conj(self) -> Self {
        Self::new(self.re(), -self.im())
    }

    /// Changes each part.
    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self::new(change(self.re()), if Self::PARTS == 2 { change(self.im()) } else { 0.0 })
    }

    fn scaled(self, factor: f64) -> Self {
        self.map(|part| part * factor)
    }

    /// The square of the magnitude.
    fn squared(self) -> f64 {
        (self * self.conj()).re()
    }

    fn raw(self) -> Self::Raw {
        Element::new(self.re(), self.im())
    }
}

impl Number for f64 {
    type Raw = [f64; 1];
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    fn new(re: f64, _: f64) -> Self {
        re
    }

    fn re(self) -> f64 {
        self
    }

    fn im(self) -> f64 {
        0.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Complex {
    re: f64,
    im: f64,
}

impl Number for Complex {
    type Raw = [f64; 2];
    const ZERO: Self = Self { re: 0.0, im: 0.0 };
    const ONE: Self = Self { re: 1.0, im: 0.0 };

    fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    fn re(self) -> f64 {
        self.re
    }

    fn im(self) -> f64 {
        self.im
    }
}

impl Add for Complex {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Complex {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let re = self.re * other.re - self.im * other.im;
        Self { re, im: self.re * other.im + self.im * other.re }
    }
}

impl Neg for Complex {
    type Output = Self;
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

/// The exponents of the normal numbers.
const NORMAL: std::ops::RangeInclusive<i64> = -1022..=1023;

/// Two to a power in [`NORMAL`].
pub const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The operation of the table, for the cases that are not one step here.
#[cold]
fn evaluated(op: Op, operands: [u64; 2]) -> u64 {
    op.evaluate(Width::W64, std::array::from_fn(|index| operands[index.min(1)]))
}

/// The exponent that `frexp` gives.
#[inline]
pub fn exponent(x: f64) -> i64 {
    match x.is_normal() {
        true => (x.abs().to_bits() >> 52) as i64 - 1022,
        false => evaluated(Op::FrexpExponent, [x.to_bits(), 0]) as i64,
    }
}

/// `x 2^exponent`, rounded once.
#[inline]
pub fn ldexp(x: f64, exponent: i64) -> f64 {
    match NORMAL.contains(&exponent) {
        true => x * two_to(exponent),
        false => f64::from_bits(evaluated(Op::Ldexp, [x.to_bits(), exponent as u64])),
    }
}

/// Sums of squares in this range have neither overflowed nor lost a digit to underflow.
pub const SAFE_SQUARES: std::ops::Range<f64> = two_to(-900)..two_to(900);

/// `sqrt(x^2 + y^2)`, at any scale.
#[inline]
pub fn hypot(x: f64, y: f64) -> f64 {
    Rotation::onto_first(x, y).1
}

/// A plane rotation.
#[derive(Clone, Copy)]
pub struct Rotation {
    pub cos: f64,
    pub sin: f64,
}

impl Rotation {
    /// The rotation that takes `(x, y)` to `(length, 0)`, and that length.
    #[inline]
    pub fn onto_first(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if !SAFE_SQUARES.contains(&square) {
            return Self::rescaled(x, y);
        }
        let length = square.sqrt();
        (Self { cos: x / length, sin: y / length }, length)
    }

    #[cold]
    fn rescaled(x: f64, y: f64) -> (Self, f64) {
        if x == 0.0 && y == 0.0 {
            return (Self { cos: 1.0, sin: 0.0 }, 0.0);
        }
        let scale = exponent(x.abs().max(y.abs()));
        let [x, y] = [x, y].map(|part| ldexp(part, -scale));
        let length = (x * x + y * y).sqrt();
        (Self { cos: x / length, sin: y / length }, ldexp(length, scale))
    }

    #[inline]
    pub fn apply(self, x: f64, y: f64) -> (f64, f64) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }
}
