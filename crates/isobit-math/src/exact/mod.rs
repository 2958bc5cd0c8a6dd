//! Functions whose results are exact or correctly rounded.

mod classify;
mod exponent;
mod extrema;
mod floor_division;
mod fraction;
mod nextafter;
mod remainder;

pub use classify::{is_inf, is_normal, less_greater, sign, unordered};
pub use exponent::{frexp_exponent, frexp_fraction, ilogb, ldexp, logb};
pub use extrema::{fdim, fmax, fmin, maximum, maxmag, minimum, minmag};
pub use floor_division::{floor_divide, floor_modulo};
pub use fraction::{fract, modf_fraction, round_away};
pub(crate) use nextafter::next_by;
pub use nextafter::nextafter;
pub use remainder::{fmod, ieee_remainder, remquo_quotient};
