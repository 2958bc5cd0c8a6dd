//! The right answers. Nothing here calls isobit's math or shares its methods.
//!
//! A fast reference, mostly from `pxfm`, is good to about f64's last bit, which measures f16 and
//! f32 to 2^-20 ULP or better. A precise one, in 192 bits from `astro-float`, measures f64.

mod big;
pub mod exact;
pub mod fast;
pub mod precise;
pub mod special;

pub use big::Big;

use crate::Format;

/// A function's operands. Integers are held as floats, and absent operands are 1.
#[derive(Clone, Copy, Debug)]
pub struct Args {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub format: Format,
}

impl Args {
    pub fn new(format: Format, operands: impl IntoIterator<Item = f64>) -> Self {
        let mut operands = operands.into_iter();
        let [x, y, z] = [(); 3].map(|()| operands.next().unwrap_or(1.0));
        Self { x, y, z, format }
    }

    /// Whether an operand is zero, infinite or NaN.
    pub fn is_special(&self) -> bool {
        [self.x, self.y, self.z].iter().any(|x| *x == 0.0 || !x.is_finite())
    }
}

/// A reference in f64, for any operands.
pub type Fast = fn(&Args) -> f64;

/// A reference in high precision, for operands that are inside the domain and not special.
pub type Precise = fn(&Args) -> Big;
