//! The one rounding of an exact value, after exact division and square root.

use super::{Precision, Wide};

/// Enough digits for a quotient of 128 bits after two divisors of 64.
const WINDOW: usize = 9;

impl Wide {
    /// The nearest value of the format, ties to even. Zero is +0.
    pub fn round(&self, precision: Precision) -> f64 {
        self.round_ratio([1, 1], false, precision)
    }

    /// This over both `divisors`, or the square root of that if `root`, rounded once.
    pub(super) fn round_ratio(&self, divisors: [u64; 2], root: bool, precision: Precision) -> f64 {
        let (negative, first, digits) = self.digits();
        if digits.is_empty() {
            return 0.0;
        }
        // Each divisor costs a division for each digit, so two small ones go together.
        let [first_divisor, second_divisor] = divisors;
        let divisors = match u32::try_from(first_divisor.saturating_mul(second_divisor)) {
            Ok(both) => [both.into(), 1],
            Err(_) => divisors,
        };
        let divisors = divisors.into_iter().filter(|&divisor| divisor > 1);
        let used = 5 + divisors.clone().map(|each| 1 + usize::from(each >> 32 > 0)).sum::<usize>();
        // The leading digits, most significant first. `sticky` says that more follow.
        let mut window = [0; WINDOW + 4];
        window.iter_mut().zip(digits.iter().rev().take(used)).for_each(|(to, &from)| *to = from);
        let mut sticky = digits.len() > used;
        for divisor in divisors.map(u128::from) {
            let mut rest = 0;
            for digit in &mut window[..used] {
                rest = rest << 32 | u128::from(*digit);
                // A machine word's division, where that will do, is several times as fast.
                *digit = match (u64::try_from(rest), divisor as u64) {
                    (Ok(rest), divisor) => (rest / divisor) as u32,
                    _ => (rest / divisor) as u32,
                };
                rest -= u128::from(*digit) * divisor;
            }
            sticky |= rest != 0;
        }
        // The quotient's leading 126 to 128 bits, with an even exponent.
        let zeros = window.iter().take_while(|&&digit| digit == 0).count();
        let head =
            window[zeros..zeros + 4].iter().fold(0, |head, &digit| head << 32 | u128::from(digit));
        let shift = head.leading_zeros() & !1;
        let next = u64::from(window[zeros + 4]) << shift;
        sticky |= next as u32 != 0 || window[zeros + 5..].iter().any(|&digit| digit != 0);
        let mut mantissa = head << shift | u128::from(next >> 32);
        let mut exponent = 32 * (first + digits.len() as i32 - zeros as i32 - 4) - shift as i32;
        if root {
            let floor = mantissa.isqrt();
            sticky |= floor * floor != mantissa;
            (mantissa, exponent) = (floor << 64, exponent / 2 - 64);
        }
        let magnitude =
            nearest(mantissa >> 1 | u128::from(sticky) | mantissa & 1, exponent + 1, precision);
        if negative { -magnitude } else { magnitude }
    }
}

/// The value of the format nearest to `mantissa * 2^exponent`, for `2^120 < mantissa < 2^127`.
fn nearest(mantissa: u128, exponent: i32, precision: Precision) -> f64 {
    let top = exponent + mantissa.ilog2() as i32;
    let unit = top.max(1 - precision.max_exponent()) - precision.mantissa();
    let dropped = unit - exponent;
    if dropped > 127 {
        return 0.0;
    }
    let units = (mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
    if units != 0 && unit + units.ilog2() as i32 > precision.max_exponent() {
        return f64::INFINITY;
    }
    // Two exact steps, since `2^unit` may be subnormal.
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    units as u64 as f64 * power(unit / 2) * power(unit - unit / 2)
}
