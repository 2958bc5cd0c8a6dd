//! Finding out whether a column holds numbers, texts or dates, and the order of its days and months.

use isobit_numerals::{is_any_of, is_number};

use crate::csv::is_missing;
use crate::dates::{DateError, DateOrder, Moment, Notation, TimeScale};

/// The cells of a column that decide what it holds.
const SAMPLE: u64 = 200;

/// What most of a column's first values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// It has shown no value.
    Missing,
    /// Numbers and booleans.
    Numbers,
    /// Numbers that count some fraction of a second.
    Durations,
    /// Anything that is not among the others.
    Texts,
    /// Dates, times or both.
    Dates(Notation),
}

/// What a search through a column is to find.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Question {
    Content,
    DateOrder,
}

/// What a column's cells have shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Evidence {
    numbers: u64,
    texts: u64,
    dates: u64,
    notation: Option<Notation>,
    has_durations: bool,
    /// Whether some date is written with the day or the month first.
    needs_order: bool,
    /// The order of the first date that allows only one.
    pub order: Option<DateOrder>,
}

impl Evidence {
    /// That of a column whose type says what it holds.
    pub(crate) fn certain(content: Content) -> Self {
        let none = Self::default();
        match content {
            Content::Missing => none,
            Content::Numbers => Self { numbers: SAMPLE, ..none },
            Content::Durations => Self { numbers: SAMPLE, has_durations: true, ..none },
            Content::Texts => Self { texts: SAMPLE, ..none },
            Content::Dates(notation) => Self { dates: SAMPLE, notation: Some(notation), ..none },
        }
    }

    fn count(&self) -> u64 {
        self.numbers + self.texts + self.dates
    }

    /// Whether it is worth reading further rows.
    pub(crate) fn is_open(&self, question: Question) -> bool {
        let lacks_order = self.needs_order && self.order.is_none() && self.dates >= self.texts;
        self.count() == 0 || question == Question::DateOrder && lacks_order
    }

    /// Whether it is worth looking at a cell that is at hand.
    pub(crate) fn wants_more(&self, question: Question) -> bool {
        self.count() < SAMPLE || self.is_open(question)
    }

    /// Counts a trimmed cell.
    pub(crate) fn add(&mut self, cell: &[u8]) {
        if is_missing_date(cell) {
            return;
        }
        if is_number(cell) || is_any_of(cell, &["true", "false"]) {
            self.numbers += 1;
            return;
        }
        let [dmy, mdy] =
            [DateOrder::Dmy, DateOrder::Mdy].map(|order| Moment::parse(cell, Some(order)));
        let Ok(Moment { notation, .. }) = dmy.or(mdy) else {
            self.texts += 1;
            return;
        };
        self.dates += 1;
        self.notation = Some(self.notation.map_or(notation, |own| own.joined(notation)));
        // `1/1/2024` is the same either way, but the dates after it will not be.
        self.needs_order |=
            dmy != mdy || !cell.iter().take(4).all(u8::is_ascii_digit) && is_numeric(cell);
        if self.order.is_none() && dmy.is_ok() != mdy.is_ok() && Moment::parse(cell, None).is_ok() {
            self.order = Some(if dmy.is_ok() { DateOrder::Dmy } else { DateOrder::Mdy });
        }
    }

    /// The evidence of one column in two files.
    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            numbers: self.numbers + other.numbers,
            texts: self.texts + other.texts,
            dates: self.dates + other.dates,
            notation: self.notation.into_iter().chain(other.notation).reduce(Notation::joined),
            has_durations: self.has_durations || other.has_durations,
            ..self
        }
    }

    pub(crate) fn content(&self) -> Content {
        match self.notation {
            Some(notation) if self.dates >= self.numbers.max(self.texts) => {
                Content::Dates(notation)
            }
            _ if self.texts > self.numbers => Content::Texts,
            _ if self.has_durations => Content::Durations,
            _ if self.numbers > 0 => Content::Numbers,
            _ => Content::Missing,
        }
    }
}

/// Whether a date starts with three numbers.
fn is_numeric(cell: &[u8]) -> bool {
    let start = cell.iter().take_while(|byte| byte.is_ascii_digit() || b"/.-".contains(byte));
    start.filter(|byte| !byte.is_ascii_digit()).count() >= 2
}

fn is_missing_date(text: &[u8]) -> bool {
    is_missing(text) || is_any_of(text, &["nat"])
}

/// How the cells of a column of dates are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct DateReading {
    pub order: Option<DateOrder>,
    pub scale: TimeScale,
}

impl DateReading {
    /// The value of a trimmed cell, which is NaN if it is missing.
    pub(crate) fn read(self, cell: &[u8]) -> Result<f64, DateError> {
        match Moment::parse(cell, self.order) {
            Ok(moment) => Ok(moment.on(self.scale)),
            Err(_) if is_missing_date(cell) => Ok(f64::NAN),
            Err(why) => Err(why),
        }
    }
}
