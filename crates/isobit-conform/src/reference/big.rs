//! 192-bit floats with operators.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use astro_float_num::{BigFloat, Consts, RoundingMode, WORD_BIT_SIZE};

const PRECISION: usize = 192;
/// No rounding: the library would otherwise raise its precision without end on exact results.
const ROUNDING: RoundingMode = RoundingMode::None;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().expect("memory for pi and e"));
}

/// A float with 192 bits and an exponent that does not overflow in practice.
#[derive(Clone, Debug)]
pub struct Big(BigFloat);

impl From<f64> for Big {
    fn from(x: f64) -> Self {
        // Split first: the library misreads subnormal numbers.
        let (fraction, exponent) = libm::frexp(x);
        Self(BigFloat::from_f64(fraction, PRECISION)).scale(exponent)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Big {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(BigFloat::$method(&self.0, &other.0, PRECISION, RoundingMode::ToEven))
            }
        }
        impl $operator<f64> for Big {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.$method(Self::from(other))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Big {
    type Output = Self;
    fn neg(self) -> Self {
        Self(BigFloat::neg(&self.0))
    }
}

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(self) -> Self {
            CONSTANTS.with_borrow_mut(|constants| Self(self.0.$name(PRECISION, ROUNDING, constants)))
        }
    )*};
}

impl Big {
    functions!(exp ln sin cos tan asin acos atan asinh acosh atanh);

    pub fn pi() -> Self {
        CONSTANTS.with_borrow_mut(|constants| Self(constants.pi(PRECISION, ROUNDING)))
    }

    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt(PRECISION, ROUNDING))
    }

    pub fn square(self) -> Self {
        self.clone() * self
    }

    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    pub fn negated_if(self, negate: bool) -> Self {
        if negate { -self } else { self }
    }

    /// `self * 2^n`.
    pub fn scale(mut self, n: i32) -> Self {
        if let Some(exponent) = self.0.exponent().filter(|_| !self.0.is_zero()) {
            self.0.set_exponent(exponent.saturating_add(n));
        }
        self
    }

    /// `floor(log2 |self|)`.
    pub fn exponent(&self) -> i32 {
        match self.0.exponent() {
            Some(_) if self.0.is_zero() => i32::MIN / 2,
            Some(exponent) => exponent.saturating_sub(1),
            None => i32::MAX / 2,
        }
    }

    /// A float within one ULP.
    pub fn to_f64(&self) -> f64 {
        let size = match self.0.as_raw_parts() {
            Some((words, _, _, exponent, _)) => {
                let shift = |x: f64| libm::ldexp(x, -(WORD_BIT_SIZE as i32));
                libm::ldexp(words.iter().fold(0.0, |low, &word| shift(low + word as f64)), exponent)
            }
            None if self.0.is_inf() => f64::INFINITY,
            None => f64::NAN,
        };
        if self.0.is_negative() { -size } else { size }
    }
}
