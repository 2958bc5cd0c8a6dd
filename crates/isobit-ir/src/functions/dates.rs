//! The calendar's parts of a date, which is a number of microseconds since 1970 began.
//!
//! Every step is exact in f64, and a missing date, NaN, stays NaN.

use isobit_math::op::Op;

use super::{Definition, FunctionCall};
use crate::DType;
use crate::error::Result;
use crate::graph::{Real, TermValue};

const SECOND: f64 = 1e6;
const MINUTE: f64 = 60.0 * SECOND;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;

pub const FUNCTIONS: &[Definition] = &[
    ("year", "date", |call| part(call, |date| Civil::of(date).year)),
    ("month", "date", |call| part(call, |date| Civil::of(date).month)),
    ("day", "date", |call| part(call, |date| Civil::of(date).day)),
    // 1970 began on a Thursday.
    ("weekday", "date", |call| part(call, |date| rest(wholes(date, DAY) + 3.0, 7.0))),
    ("hour", "date", |call| part(call, |date| wholes(rest(date, DAY), HOUR))),
    ("minute", "date", |call| part(call, |date| wholes(rest(date, HOUR), MINUTE))),
    ("second", "date", |call| part(call, |date| wholes(rest(date, MINUTE), SECOND))),
];

fn part<'g>(call: &FunctionCall<'_, 'g>, find: fn(Real<'g>) -> Real<'g>) -> Result<TermValue<'g>> {
    Ok(find(call.real(0, DType::F64)?).into())
}

/// How many whole units there are in `x`, rounded down.
fn wholes(x: Real, unit: f64) -> Real {
    (x / unit).apply(Op::Floor)
}

/// What is left of `x` after its whole units.
fn rest(x: Real, unit: f64) -> Real {
    x - wholes(x, unit) * unit
}

/// A date of the Gregorian calendar.
struct Civil<'g> {
    year: Real<'g>,
    month: Real<'g>,
    day: Real<'g>,
}

impl<'g> Civil<'g> {
    fn of(date: Real<'g>) -> Self {
        // Counted from 0000-03-01, a leap day is the last of its year, of its 4 years and of its 400.
        let days = wholes(date, DAY) + 719_468.0;
        let mut year = wholes(days, 146_097.0) * 400.0;
        let mut day = rest(days, 146_097.0);
        for (years, length, most) in
            [(100.0, 36_524.0, 3.0), (4.0, 1461.0, 24.0), (1.0, 365.0, 3.0)]
        {
            let count = wholes(day, length).minimum(most);
            year = year + count * years;
            day = day - count * length;
        }
        // From March on, every 5 months have 153 days.
        let month = wholes(day * 5.0 + 2.0, 153.0);
        let is_next_year = month.ge(10.0);
        Self {
            year: is_next_year.select(year + 1.0, year),
            month: is_next_year.select(month - 9.0, month + 3.0),
            day: day - wholes(month * 153.0 + 2.0, 5.0) + 1.0,
        }
    }
}
