//! Dates and times as programs and people write them.

use super::{DAY, DateOrder, Moment, Notation, SECOND};

/// Why a text gives no date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateError {
    /// It has no date's form, or the calendar has no such day.
    NotADate,
    /// It is one date with the day first and another with the month first.
    Ambiguous,
    /// It is a date, but not in this order, which it was read with.
    OtherOrder(DateOrder),
}

/// The rest of a sentence that starts with the text.
impl std::fmt::Display for DateError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [first, option] = match self {
            Self::NotADate => {
                return f.write_str("is not a date or a time, such as 2024-01-31 or 17:30");
            }
            Self::Ambiguous => {
                return f.write_str(
                    "is ambiguous: its first number may be the day or the month; give --dates dmy \
                     or --dates mdy",
                );
            }
            Self::OtherOrder(DateOrder::Dmy) => ["day", "mdy"],
            Self::OtherOrder(DateOrder::Mdy) => ["month", "dmy"],
        };
        write!(
            f,
            "is not a date with the {first} first, as it is read; correct it, or give --dates \
             {option} if all the dates are like it"
        )
    }
}

/// English, German, French and Spanish. Three letters or more from a name's start stand for it.
const MONTHS: [&str; 12] = [
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// Words that say nothing of the date.
const FILLERS: [&str; 11] = ["st", "nd", "rd", "th", "of", "de", "at", "t", "年", "月", "日"];
/// A year of two digits is this one or later, as in POSIX.
const FIRST_SHORT_YEAR: i64 = 1969;

#[derive(Clone, Copy)]
enum Field {
    /// A value, and how many digits it has.
    Number(i64, usize),
    /// A month's name, as its number.
    Month(i64),
}

impl Moment {
    /// Reads trimmed text. With no `order`, a date such as `31/1/2024` has to show its own.
    pub fn parse(text: &[u8], order: Option<DateOrder>) -> Result<Self, DateError> {
        let Some((date, time)) = split(text) else {
            return Ok(Self {
                clock: days(text, order)? * DAY,
                offset: 0,
                notation: Notation::Date,
            });
        };
        let (time, offset) = time_of_day(time).ok_or(DateError::NotADate)?;
        let (days, notation) = match (date, offset) {
            ([], None) => (0, Notation::Time),
            (_, None) => (days(date, order)?, Notation::Timestamp),
            (_, Some(_)) => (days(date, order)?, Notation::Instant),
        };
        Ok(Self { clock: days * DAY + time, offset: offset.unwrap_or(0), notation })
    }
}

/// What comes before a time of day, and that time, if the text has one.
fn split(text: &[u8]) -> Option<(&[u8], &[u8])> {
    if matches!(text.get(7..10), Some([b'0'..=b'9', b'T', b'0'..=b'9'])) {
        return Some((&text[..8], &text[9..]));
    }
    let colon = text.iter().position(|&byte| byte == b':')?;
    let digits = text[..colon].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (date, time) = text.split_at(colon - digits);
    Some((date.strip_suffix(b"T").unwrap_or(date).trim_ascii_end(), time))
}

fn value(digits: &[u8]) -> Option<i64> {
    let add =
        |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    digits.iter().try_fold(0, add)
}

/// Takes up to `most` digits, and at least one, from the start of a text.
fn take_number(text: &mut &[u8], most: usize) -> Option<i64> {
    let count = text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
    value(text.split_off(..count).filter(|_| count > 0)?)
}

/// Takes a word, in any letter case, and the spaces before it.
fn take_word(text: &mut &[u8], word: &str) -> bool {
    let trimmed = text.strip_prefix("\u{202f}".as_bytes()).unwrap_or(text).trim_ascii_start();
    match trimmed.split_at_checked(word.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(word.as_bytes()) => *text = rest,
        _ => return false,
    }
    true
}

/// The microseconds since midnight, and how far any zone is ahead of UTC.
fn time_of_day(mut text: &[u8]) -> Option<(i64, Option<i64>)> {
    let text = &mut text;
    let mut hour = take_number(text, 2)?;
    let is_compact = !take_word(text, ":");
    let minute = take_number(text, 2)?;
    let has_seconds = if is_compact {
        text.first().is_some_and(u8::is_ascii_digit)
    } else {
        take_word(text, ":")
    };
    let second = if has_seconds { take_number(text, 2)? } else { 0 };
    let mut fraction = 0;
    if has_seconds && (take_word(text, ".") || take_word(text, ",")) {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = text.split_off(..count)?;
        let kept = count.min(6);
        fraction = value(&digits[..kept])? * 10_i64.pow(6 - kept as u32);
    }
    let halves = [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)];
    if !text.is_empty()
        && let Some((_, half)) = halves.into_iter().find(|(word, _)| take_word(text, word))
    {
        hour = Some(hour).filter(|&hour| hour <= 12)? % 12 + half;
    }
    let time = ((hour * 60 + minute) * 60 + second) * SECOND + fraction;
    // 24:00 ends a day, and second 60 is a leap second.
    let exists = (hour < 24 || time == DAY) && minute < 60 && second <= 60;
    let offset = if text.is_empty() { None } else { Some(zone(text)?) };
    exists.then_some((time, offset))
}

/// `Z`, `UTC`, `+01`, `-05:30` or `GMT+0100`, as microseconds ahead of UTC.
fn zone(mut text: &[u8]) -> Option<i64> {
    let text = &mut text;
    let is_named = ["z", "utc", "gmt"].into_iter().any(|word| take_word(text, word));
    if is_named && text.is_empty() {
        return Some(0);
    }
    let (_, sign) = [("+", 1), ("-", -1)].into_iter().find(|(word, _)| take_word(text, word))?;
    let hours = take_number(text, 2)?;
    take_word(text, ":");
    let minutes = if text.is_empty() { 0 } else { take_number(text, 2)? };
    (text.is_empty() && hours < 24 && minutes < 60)
        .then_some(sign * (hours * 60 + minutes) * 60 * SECOND)
}

/// The days from 1970-01-01 to a date with no time.
fn days(text: &[u8], order: Option<DateOrder>) -> Result<i64, DateError> {
    use Field::{Month, Number};
    if let [_, _, _, _, b'-', _, _, b'-', _, _] = text
        && let [Some(y), Some(m), Some(d)] = [&text[..4], &text[5..7], &text[8..]].map(value)
    {
        return day_number(y, m, d).ok_or(DateError::NotADate);
    }
    let (fields, count) = fields(text).ok_or(DateError::NotADate)?;
    let full = |year: i64, digits| match digits {
        2 => FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR).rem_euclid(100),
        _ => year,
    };
    // Such texts as `1.2.10` and `2024.1` are versions and numbers.
    let has_points = text.contains(&b'.');
    let found = match fields[..count] {
        [Number(digits, 8)] if text.len() == 8 => {
            day_number(digits / 10_000, digits / 100 % 100, digits % 100)
        }
        [Number(y, 4), Number(m, ..=2) | Month(m), Number(d, ..=2)] => day_number(y, m, d),
        [Number(d, ..=2), Month(m), Number(y, digits @ (2 | 4))]
        | [Month(m), Number(d, ..=2), Number(y, digits @ (2 | 4))] => {
            day_number(full(y, digits), m, d)
        }
        [Month(m), Number(y, 4)] | [Number(y, 4), Month(m)] => day_number(y, m, 1),
        [Number(y, 4), Number(m, ..=2)] | [Number(m, ..=2), Number(y, 4)] if !has_points => {
            day_number(y, m, 1)
        }
        [Number(_, 1), _, Number(_, 2)] | [_, Number(_, 1), Number(_, 2)] if has_points => None,
        [Number(a, ..=2), Number(b, ..=2), Number(y, digits @ (2 | 4))] => {
            let may_start_with_year = digits == 2 && text.get(2) == Some(&b'-');
            if order.is_none() && may_start_with_year && day_number(full(a, 2), b, y).is_some() {
                return Err(DateError::Ambiguous);
            }
            return in_order(full(y, digits), a, b, order);
        }
        _ => None,
    };
    found.ok_or(DateError::NotADate)
}

/// The day of a year whose day and month, in some order, are `a` and `b`.
fn in_order(year: i64, a: i64, b: i64, order: Option<DateOrder>) -> Result<i64, DateError> {
    match (order, day_number(year, b, a), day_number(year, a, b)) {
        (_, None, None) => Err(DateError::NotADate),
        (None, Some(_), Some(_)) if a != b => Err(DateError::Ambiguous),
        (None | Some(DateOrder::Dmy), Some(day), _)
        | (None | Some(DateOrder::Mdy), _, Some(day)) => Ok(day),
        (Some(order), ..) => Err(DateError::OtherOrder(order)),
    }
}

/// Up to three numbers and names of months, and how many they are.
fn fields(text: &[u8]) -> Option<([Field; 3], usize)> {
    /// No date with its weekday is longer.
    const LONGEST: usize = 48;
    let text =
        str::from_utf8(text).ok().filter(|text| text.len() <= LONGEST && !text.starts_with('-'))?;
    let mut fields = [Field::Month(0); 3];
    let mut count = 0;
    for mut word in text.split([' ', '\u{a0}', '-', '/', '.', ',', '_']) {
        while let Some(first) = word.chars().next() {
            let is_number = first.is_ascii_digit();
            let end = word.find(|c: char| c.is_ascii_digit() != is_number).unwrap_or(word.len());
            let run;
            (run, word) = word.split_at(end);
            let field = if is_number {
                Field::Number(value(Some(run.as_bytes()).filter(|run| run.len() <= 8)?)?, run.len())
            } else {
                let run = run.to_lowercase();
                let is_among = |names: &str| {
                    run.len() >= 3 && names.split(' ').any(|name| name.starts_with(&run))
                };
                if FILLERS.contains(&run.as_str()) || is_among(WEEKDAYS) {
                    continue;
                }
                let mut months = (1..).zip(MONTHS).filter(|(_, names)| is_among(names));
                Field::Month(months.next().filter(|_| months.next().is_none())?.0)
            };
            *fields.get_mut(count)? = field;
            count += 1;
        }
    }
    Some((fields, count))
}

/// The days from 1970-01-01 to a date, if the Gregorian calendar has it.
fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    const STARTS: [i64; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    let leap_years = |last: i64| last.div_euclid(4) - last.div_euclid(100) + last.div_euclid(400);
    let leap_day = leap_years(year) - leap_years(year - 1);
    let start = |month: i64| {
        Some(STARTS.get(usize::try_from(month - 1).ok()?)? + leap_day * i64::from(month > 2))
    };
    let in_year = start(month)? + day - 1;
    let exists = day >= 1 && in_year < start(month + 1)?;
    exists.then_some(365 * (year - 1970) + leap_years(year - 1) - leap_years(1969) + in_year)
}
