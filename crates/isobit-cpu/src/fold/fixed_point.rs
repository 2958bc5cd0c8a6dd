//! Exact sums as 128-bit multiples of one power of two, for when there are very many of them.

use isobit_math::exact_sum::Wide;

use super::Words;

/// The bits of a float that fits, which leaves room to add `2^28` of the largest.
const BITS: i64 = 99;
/// The binades by which a float may exceed those of the sample.
const HEADROOM: i64 = 10;

/// The power of two that the sums count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    exponent: i64,
}

fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Scale {
    /// One for floats like `sample`, unless those are all zeros or not finite.
    pub fn fitting(sample: Words) -> Option<Self> {
        let floats = (0..sample.count()).map(|index| sample.float(index));
        let top = floats.filter(|x| x.is_finite()).map(f64::abs).fold(0.0, f64::max);
        // The limits keep every sum, and every constant below, a normal number.
        let binade = ((top.to_bits() >> 52) as i64 - 1023).clamp(-900, 900);
        (top > 0.0).then_some(Self { exponent: binade + HEADROOM - BITS })
    }

    /// Any one, for as long as every finite term is 0.
    pub const ANY: Self = Self { exponent: 0 };

    /// A function that gives a float as a multiple, if it is one and is not too large. It is the
    /// [extraction](super::extraction), with two levels.
    #[inline(always)]
    pub fn multiples(self) -> impl Fn(f64) -> Option<i128> {
        let limit = two_to(self.exponent + BITS);
        let high = 1.5 * two_to(self.exponent + 104);
        let low = 1.5 * two_to(self.exponent + 52);
        let units =
            |sum: f64, constant: f64| i128::from(sum.to_bits() as i64 - constant.to_bits() as i64);
        move |x| {
            let first = x + high;
            let rest = x - (first - high);
            let second = rest + low;
            (x.abs() < limit && second - low == rest)
                .then(|| (units(first, high) << 52) + units(second, low))
        }
    }

    /// The value of a multiple that was rounded to a float.
    pub fn value(self, multiple: f64) -> f64 {
        multiple * two_to(self.exponent)
    }

    /// Adds the value of a multiple to `sum`.
    pub fn add_to(self, sum: &mut Wide, multiple: i128) {
        let exponent = self.exponent as i32;
        sum.add((multiple as u32).into(), exponent);
        sum.add(((multiple >> 32) as u32).into(), exponent + 32);
        sum.add((multiple >> 64) as i64, exponent + 64);
    }
}
