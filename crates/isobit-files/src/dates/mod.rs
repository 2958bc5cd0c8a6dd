//! Dates and times of day, as microseconds since 1970 began.

mod parse;

use std::io::Write;

pub use parse::DateError;

pub(crate) const SECOND: i64 = 1_000_000;
/// The microseconds of a day.
pub const DAY: i64 = 86_400 * SECOND;

/// The order of the first two numbers in a date such as `1/2/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
}

/// What a column's f64 values stand for. In all but the first, NaN is a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// Themselves, in any type.
    #[default]
    Number,
    /// Whole numbers.
    Whole,
    /// Dates. This and those below count microseconds since 1970 began.
    Date,
    /// Dates, some of which may have a time of day.
    DateOrTimestamp,
    /// Dates with times of day.
    Timestamp,
    /// Dates with times of day in UTC.
    Instant,
    /// Times of day.
    Time,
}

/// A date, a time of day or both, as one cell has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// What the calendar and the clock show. A time alone is on the first day of 1970.
    pub clock: i64,
    /// How far the clock is ahead of UTC, or 0 if no zone is given.
    pub offset: i64,
    /// What is given: [`Notation::Instant`] if that includes a zone.
    pub notation: Notation,
}

/// Which of a moment's two values is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TimeScale {
    /// What the calendar and the clock show in its own zone.
    Local,
    /// The same in UTC.
    Utc,
}

impl Moment {
    /// Its microseconds since 1970 began.
    pub fn on(self, scale: TimeScale) -> f64 {
        match scale {
            TimeScale::Local => self.clock as f64,
            TimeScale::Utc => (self.clock - self.offset) as f64,
        }
    }
}

/// A part of a date that rows can be grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DatePart {
    Year,
    Month,
    Day,
    /// From 0 for Monday.
    Weekday,
    Hour,
    Minute,
    Second,
}

impl DatePart {
    const NAMED: [(&str, Self); 7] = [
        ("year", Self::Year),
        ("month", Self::Month),
        ("day", Self::Day),
        ("weekday", Self::Weekday),
        ("hour", Self::Hour),
        ("minute", Self::Minute),
        ("second", Self::Second),
    ];

    /// The part that the formula's function of this name gives.
    pub fn named(function: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(name, _)| *name == function).map(|&(_, part)| part)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    pub(crate) fn of(self, date: i64) -> i64 {
        let days = date.div_euclid(DAY);
        let seconds = date.rem_euclid(DAY) / SECOND;
        match self {
            Self::Year => civil(days)[0],
            Self::Month => civil(days)[1],
            Self::Day => civil(days)[2],
            // 1970 began on a Thursday.
            Self::Weekday => (days + 3).rem_euclid(7),
            Self::Hour => seconds / 3600,
            Self::Minute => seconds / 60 % 60,
            Self::Second => seconds % 60,
        }
    }
}

/// The Gregorian year, month and day that are `days` after 1970-01-01.
fn civil(days: i64) -> [i64; 3] {
    // Counted from 0000-03-01, a leap day is the last of its year, of its 4 years and of its 400.
    let days = days + 719_468;
    let cycles = days.div_euclid(146_097);
    let day = days.rem_euclid(146_097);
    let centuries = (day / 36_524).min(3);
    let day = day - centuries * 36_524;
    let fours = day / 1461;
    let day = day % 1461;
    let years = (day / 365).min(3);
    let day = day - years * 365;
    // From March on, every 5 months have 153 days.
    let month = (5 * day + 2) / 153;
    let day = day - (153 * month + 2) / 5 + 1;
    let year = cycles * 400 + centuries * 100 + fours * 4 + years + i64::from(month >= 10);
    [year, (month + 2) % 12 + 1, day]
}

/// Appends the date that is `days` after 1970-01-01.
pub(crate) fn push_date(out: &mut Vec<u8>, days: i64) {
    let [year, month, day] = civil(days);
    let sign = if year < 0 { "-" } else { "" };
    // Writing to a Vec cannot fail.
    let _ = write!(out, "{sign}{:04}-{month:02}-{day:02}", year.abs());
}

/// Appends a time of day in units of 10^-digits seconds, with all those digits.
pub(crate) fn push_time(out: &mut Vec<u8>, units: i64, digits: u32) {
    let seconds = units / 10i64.pow(digits);
    let _ = write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if digits > 0 {
        let _ = write!(out, ".{:01$}", units % 10i64.pow(digits), digits as usize);
    }
}

impl Notation {
    /// The whole number that an element stands for, unless it is missing.
    pub(crate) fn count(element: &[u8]) -> Option<i64> {
        let value: f64 = bytemuck::pod_read_unaligned(element);
        value.is_finite().then_some(value.round_ties_even() as i64)
    }

    /// Appends a [count](Self::count). Dates and times follow ISO 8601.
    pub(crate) fn print(self, count: i64, out: &mut Vec<u8>) {
        let time = count.rem_euclid(DAY);
        let push_clock = |out: &mut Vec<u8>| match time % SECOND {
            0 => push_time(out, time / SECOND, 0),
            _ => push_time(out, time, 6),
        };
        match self {
            Self::Number | Self::Whole => crate::print::push_integer(out, count),
            Self::Time => push_clock(out),
            Self::Date | Self::DateOrTimestamp if time == 0 => {
                push_date(out, count.div_euclid(DAY))
            }
            _ => {
                push_date(out, count.div_euclid(DAY));
                out.push(b'T');
                push_clock(out);
                out.extend((self == Self::Instant).then_some(b'Z'));
            }
        }
    }

    /// The notation of dates that come in this one and in another.
    #[must_use]
    pub fn joined(self, other: Self) -> Self {
        let has = |notation| self == notation || other == notation;
        let widest = [Self::Instant, Self::Timestamp].into_iter().find(|&notation| has(notation));
        if self == other { self } else { widest.unwrap_or(Self::DateOrTimestamp) }
    }
}
