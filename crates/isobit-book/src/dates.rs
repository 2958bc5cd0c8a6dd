//! ISO 8601 dates and durations, as files hold them.

use crate::DateSystem;
use crate::value::parse_number;

const SECONDS_A_DAY: f64 = 86_400.0;

/// Days from 1899-12-30 to a date of the Gregorian calendar.
pub(crate) fn days_from_civil(year: i32, month: u32, day: u32) -> i64 {
    // Years start in March, so that a leap day is a year's last.
    let year = i64::from(year) - i64::from(month <= 2);
    let month = (i64::from(month) + 9) % 12;
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + (153 * month + 2) / 5 + i64::from(day) - 693_900
}

/// Reads `2024-01-31`, `2024-01-31T12:00:00` or `12:00:00`. A time zone is ignored.
pub(crate) fn parse_date(text: &str, system: DateSystem) -> Option<f64> {
    let (date, time) = match text.split_once('T') {
        Some(parts) => parts,
        None if text.as_bytes().get(2) == Some(&b':') => ("", text),
        None => (text, ""),
    };
    let mut days = 0;
    if !date.is_empty() {
        let mut fields = date.trim_end_matches('Z').rsplitn(3, '-');
        let day = fields.next()?.parse().ok().filter(|day| (1..=31).contains(day))?;
        let month = fields.next()?.parse().ok().filter(|month| (1..=12).contains(month))?;
        days = system.serial(fields.next()?.parse::<i16>().ok()?.into(), month, day);
    }
    let mut seconds = 0.0;
    if !time.is_empty() {
        let clock = time.split(['Z', '+', '-']).next()?;
        for (field, unit) in clock.split(':').zip([3600.0, 60.0, 1.0]) {
            seconds += parse_number(field)? * unit;
        }
    }
    Some(days as f64 + seconds / SECONDS_A_DAY).filter(|serial| serial.is_finite())
}

/// Reads a duration such as `PT12H30M00S`, in days.
pub(crate) fn parse_duration(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let mut rest = text.trim_start_matches('-').strip_prefix('P')?;
    let mut seconds = 0.0;
    for (letter, unit) in [('D', SECONDS_A_DAY), ('H', 3600.0), ('M', 60.0), ('S', 1.0)] {
        if let Some((field, after)) = rest.split_once(letter) {
            seconds += parse_number(field.trim_start_matches('T'))? * unit;
            rest = after;
        }
    }
    (rest.is_empty() && seconds.is_finite()).then_some(sign * seconds / SECONDS_A_DAY)
}
