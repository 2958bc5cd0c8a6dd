//! The float formats. Every value of each is held exactly in an f64.

use half::f16;
use serde::{Deserialize, Serialize};

/// An IEEE 754 binary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// binary16.
    F16,
    /// binary32.
    F32,
    /// binary64.
    F64,
}

/// `2^n`, for `n` from -1074 to 1024, which gives infinity.
pub(crate) const fn power_of_two(n: i32) -> f64 {
    f64::from_bits(if n < -1022 { 1 << (n + 1074) } else { ((n + 1023) as u64) << 52 })
}

impl Format {
    /// All three.
    pub const ALL: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    /// Its name in formulas.
    pub const fn name(self) -> &'static str {
        ["f16", "f32", "f64"][self as usize]
    }

    /// The width of its encoding.
    pub const fn bits(self) -> u32 {
        16 << self as u32
    }

    /// How many bits follow the binary point.
    pub(crate) const fn mantissa(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    /// The exponent of its largest values.
    pub(crate) const fn bias(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    pub(crate) const fn epsilon(self) -> f64 {
        power_of_two(-self.mantissa())
    }

    pub(crate) const fn largest(self) -> f64 {
        power_of_two(self.bias()) * (2.0 - self.epsilon())
    }

    /// The power of two that stands for infinity, so that overflow is measured like rounding.
    pub(crate) const fn top(self) -> f64 {
        power_of_two(self.bias() + 1)
    }

    pub(crate) const fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    pub(crate) const fn smallest(self) -> f64 {
        power_of_two(1 - self.bias() - self.mantissa())
    }

    pub(crate) fn is_subnormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < self.smallest_normal()
    }

    /// The spacing of its values between `2^exponent` and twice that.
    pub(crate) fn spacing_at(self, exponent: i32) -> f64 {
        power_of_two(exponent.clamp(1 - self.bias(), self.bias()) - self.mantissa())
    }

    /// One ULP at `x`. At a power of two, the smaller spacing counts.
    pub(crate) fn spacing(self, x: f64) -> f64 {
        self.spacing_at((x.abs().to_bits().saturating_sub(1) >> 52) as i32 - 1023)
    }

    /// Its value nearest `x`, ties to even.
    #[inline]
    pub(crate) fn round(self, x: f64) -> f64 {
        match self {
            // Not `f16::from_f64` alone, which may round twice.
            Self::F16 => {
                let unit = self.spacing(x);
                f16::from_f64((x / unit).round_ties_even() * unit).to_f64()
            }
            Self::F32 => f64::from(x as f32),
            Self::F64 => x,
        }
    }

    /// The encoding of its value nearest `x`. Every NaN becomes the positive quiet one.
    pub(crate) fn encode(self, x: f64) -> u64 {
        match self {
            _ if x.is_nan() => self.encode(f64::INFINITY) | 1 << (self.mantissa() - 1),
            Self::F16 => f16::from_f64(self.round(x)).to_bits().into(),
            Self::F32 => (x as f32).to_bits().into(),
            Self::F64 => x.to_bits(),
        }
    }

    /// The value that the low bits of `word` encode.
    pub(crate) fn decode(self, word: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(word as u16).to_f64(),
            Self::F32 => f32::from_bits(word as u32).into(),
            Self::F64 => f64::from_bits(word),
        }
    }

    /// The shortest decimal that reads back as `x`.
    pub(crate) fn show(self, x: f64) -> String {
        match self {
            Self::F64 => format!("{x:?}"),
            _ => format!("{:?}", x as f32),
        }
    }
}
