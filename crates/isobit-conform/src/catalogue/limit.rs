//! How large an error may be.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::power_of_two;
use crate::reference::Args;

/// Whose rules a subject is held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standard {
    /// isobit's contract, equal bits on every device included.
    Isobit,
    /// The limits of OpenCL's full profile.
    OpenCl,
}

/// A function's error limit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// The exact value, rounded to nearest.
    Rounded,
    /// Under 1 ULP, so that a representable value is returned exactly.
    Faithful,
    Ulps(f64),
    Unbounded,
    /// 8192 ULP, unless derived from other functions, which a caller cannot tell.
    Derived,
    /// An absolute error of 2^-11 while `|x|` is at most this.
    AbsoluteUpTo(f64),
    /// `3 + floor(2|x|)` ULP.
    Growing,
    /// An absolute error of 2^-21 from 1/2 to 2, and 3 ULP elsewhere.
    Logarithmic,
    /// 2.5 ULP while each operand's magnitude is between `2^-n` and `2^n`.
    Quotient(i32),
}

/// A limit at one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Allowance {
    Ulps(f64),
    Absolute(f64),
    /// The input is outside the domain that the limit covers.
    Outside,
}

impl Limit {
    pub fn at(self, args: &Args) -> Allowance {
        let size = args.x.abs();
        match self {
            Self::AbsoluteUpTo(end) if size <= end => Allowance::Absolute(power_of_two(-11)),
            Self::AbsoluteUpTo(_) => Allowance::Outside,
            Self::Growing => Allowance::Ulps(3.0 + (2.0 * size).floor()),
            Self::Logarithmic if (0.5..=2.0).contains(&args.x) => {
                Allowance::Absolute(power_of_two(-21))
            }
            Self::Quotient(n) => {
                let inside = |x: f64| (power_of_two(-n)..=power_of_two(n)).contains(&x.abs());
                if inside(args.x) && inside(args.y) {
                    Allowance::Ulps(2.5)
                } else {
                    Allowance::Outside
                }
            }
            _ => Allowance::Ulps(self.least_ulps()),
        }
    }

    /// An error, in ULP, that is allowed at every input.
    pub fn least_ulps(self) -> f64 {
        match self {
            Self::Rounded => 0.5,
            Self::Faithful => 1_f64.next_down(),
            Self::Ulps(ulps) => ulps,
            Self::Unbounded | Self::Derived => f64::INFINITY,
            Self::AbsoluteUpTo(_) => 4096.0,
            Self::Growing | Self::Logarithmic => 3.0,
            Self::Quotient(_) => 2.5,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rounded => write!(f, "rounded"),
            Self::Faithful => write!(f, "1"),
            Self::Ulps(ulps) => write!(f, "{ulps}"),
            Self::Unbounded => write!(f, "none"),
            Self::Derived => write!(f, "derived"),
            Self::AbsoluteUpTo(_) => write!(f, "abs 2^-11"),
            Self::Growing => write!(f, "3+2abs(x)"),
            Self::Logarithmic => write!(f, "3 or abs 2^-21"),
            Self::Quotient(_) => write!(f, "2.5"),
        }
    }
}
