//! A Parquet column's dates and times, as microseconds since 1970 began.

use std::io;

use bytemuck::pod_read_unaligned as read;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::batch::AlignedBytes;
use crate::cells::ColumnCells;
use crate::content::DateReading;
use crate::dates::{DAY, Moment, SECOND};
use crate::error::{excerpt, problem};
use crate::meaning::{JULIAN_DAY_OF_1970, Meaning, integer};

/// Zones have changed their offsets only at whole quarters of an hour since they were standardised.
const STEADY_SECONDS: i64 = 15 * 60;

/// The zone that Arrow names so: `Europe/Paris` or `+01:00`.
pub(super) fn time_zone(name: &str) -> io::Result<TimeZone> {
    let fixed = Moment::parse(format!("1970-01-01T00:00{name}").as_bytes(), None).ok();
    let offset = fixed
        .and_then(|moment| jiff::tz::Offset::from_seconds((moment.offset / SECOND) as i32).ok());
    offset.map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok()).ok_or_else(|| {
        problem!("the time zone {} is not in this system's database", excerpt(name.as_bytes()))
    })
}

/// The cells as f64, or the row that has no date and why. Instants are seen in the `zone`, if any.
pub(super) fn dates(
    cells: &ColumnCells,
    meaning: Meaning,
    reading: DateReading,
    zone: Option<&TimeZone>,
) -> Result<AlignedBytes, (usize, String)> {
    let mut text = Vec::new();
    let mut steady = (i64::MIN, 0);
    let mut offset_at = |instant: i64| {
        let period = instant.div_euclid(STEADY_SECONDS * SECOND);
        if let Some(zone) = zone.filter(|_| steady.0 != period) {
            let start = Timestamp::from_second(period * STEADY_SECONDS);
            steady = (period, start.map_or(0, |start| zone.to_offset(start).seconds()));
        }
        i64::from(steady.1) * SECOND
    };
    let mut date = |value: &[u8]| match meaning {
        Meaning::Date => Ok(integer(value) as f64 * DAY as f64),
        Meaning::Time { digits } | Meaning::Timestamp { digits, .. } => {
            let instant = microseconds(integer(value), digits);
            Ok(instant.saturating_add(offset_at(instant)) as f64)
        }
        Meaning::JulianTimestamp => {
            let [low, high, day] = read::<[u32; 3]>(value).map(i64::from);
            Ok((day - JULIAN_DAY_OF_1970) as f64 * DAY as f64
                + microseconds(high << 32 | low, 9) as f64)
        }
        _ => {
            let text = meaning.spell(value, &mut text).trim_ascii();
            reading.read(text).map_err(|why| format!("{} {why}", excerpt(text)))
        }
    };
    let words = cells.iter().enumerate().map(|(row, cell)| {
        cell.map_or(Ok(f64::NAN), &mut date).map(f64::to_bits).map_err(|why| (row, why))
    });
    words.collect::<Result<_, _>>().map(AlignedBytes::from_words)
}

/// Units of 10^-digits seconds, rounded down.
fn microseconds(units: i64, digits: u32) -> i64 {
    match digits.checked_sub(6) {
        Some(finer) => units.div_euclid(10_i64.pow(finer)),
        None => units.saturating_mul(10_i64.pow(6 - digits)),
    }
}
