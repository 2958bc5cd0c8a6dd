//! Giving a text table's columns types, where that loses nothing.

use isobit_ir::DType;
use isobit_numerals::respell_plain;

use super::number::{Marks, NumberError, is_missing};
use super::scan::trim;
use crate::cells::ColumnCells;
use crate::keys::KeyDictionary;
use crate::meaning::Meaning;

/// What a column's cells have shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    numbers: bool,
    /// A cell that no number stands for: a word, `007`, `+44`, `5%`, or too many digits.
    words: bool,
    not_i64: bool,
    not_f64: bool,
    not_utf8: bool,
    /// A fraction that ends in a needless zero, as in `1.10`.
    padded: bool,
    /// Bit n is set if a number has n decimals.
    decimals: u64,
}

impl Traits {
    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            numbers: self.numbers | other.numbers,
            words: self.words | other.words,
            not_i64: self.not_i64 | other.not_i64,
            not_f64: self.not_f64 | other.not_f64,
            not_utf8: self.not_utf8 | other.not_utf8,
            padded: self.padded | other.padded,
            decimals: self.decimals | other.decimals,
        }
    }

    pub(crate) fn add(&mut self, text: &[u8], marks: Marks, plain: &mut Vec<u8>) {
        self.not_utf8 |= str::from_utf8(text).is_err();
        let text = trim(text);
        if self.words || is_missing(text) {
            return;
        }
        let value = marks.read(text, plain);
        let is_code = matches!(text, [b'+', ..] | [b'0', b'0'..=b'9', ..]);
        if is_code || !respell_plain(text, marks.decimal, plain) {
            self.words = true;
            return;
        }
        let mantissa = plain.split(|&byte| byte == b'e').next().unwrap_or_default();
        let fraction = mantissa.split(|&byte| byte == b'.').nth(1).unwrap_or_default();
        self.numbers = true;
        self.words |= value == Err(NumberError::Ambiguous);
        self.not_i64 |= integer(plain).is_none();
        self.not_f64 |= !value.is_ok_and(|value| keeps_digits(value, plain));
        self.padded |= fraction.len() > 1 && fraction.ends_with(b"0");
        self.decimals |= 1 << fraction.len().min(63);
    }

    /// `1.10` beside `1.1` may be a version, unless the caller computes with the column.
    pub(crate) fn meaning(self, is_computed_with: bool) -> Meaning {
        let needs_zeros = self.padded && self.decimals.count_ones() > 1 && !is_computed_with;
        match self {
            Self { numbers: true, words: false, not_i64: false, .. } => Meaning::Number(DType::I64),
            Self { numbers: true, words: false, not_f64: false, .. } if !needs_zeros => {
                Meaning::Number(DType::F64)
            }
            Self { not_utf8: true, .. } => Meaning::Binary,
            _ => Meaning::Text,
        }
    }
}

fn integer(plain: &[u8]) -> Option<i64> {
    str::from_utf8(plain).ok().filter(|&text| text != "-0")?.parse().ok()
}

/// The digits of a number's mantissa, from the first to the last that is not zero.
fn significant(number: &[u8]) -> impl Iterator<Item = &u8> + Clone {
    let mantissa = number.split(|&byte| byte == b'e').next().unwrap_or_default();
    let is_significant = |byte: &u8| matches!(byte, b'1'..=b'9');
    let start = mantissa.iter().position(is_significant).unwrap_or(0);
    let end = mantissa.iter().rposition(is_significant).map_or(0, |last| last + 1);
    mantissa[start..end].iter().filter(|byte| byte.is_ascii_digit())
}

/// Whether printing `value` can give back all the digits of `plain`, which it was read from.
fn keeps_digits(value: f64, plain: &[u8]) -> bool {
    /// The exact decimal form of an f64 has no more digits.
    const MAX_DIGITS: usize = 767;
    let digits = significant(plain);
    let count = digits.clone().count();
    let agrees = |text: &str| digits.clone().eq(significant(text.as_bytes()));
    count == 0
        || (count <= f64::DIGITS as usize && value.is_normal())
        || agrees(zmij::Buffer::new().format(value))
        || (count <= MAX_DIGITS && agrees(&format!("{value:.0$e}", count - 1)))
}

/// The type of a key column: i64 if every key is an integer as it prints, and else text.
pub(crate) fn key_meaning(keys: &KeyDictionary) -> Meaning {
    let exact = |key: &[u8]| integer(key).filter(|value| value.to_string().as_bytes() == key);
    let values = || keys.iter().flatten().filter(|key| !key.is_empty());
    if values().next().is_some() && values().all(|key| exact(key).is_some()) {
        Meaning::Number(DType::I64)
    } else if values().all(|key| str::from_utf8(key).is_ok()) {
        Meaning::Text
    } else {
        Meaning::Binary
    }
}

/// Adds a cell in the type that its column's [`Traits`] or [`key_meaning`] found.
pub(crate) fn push_converted(
    cells: &mut ColumnCells,
    text: &[u8],
    meaning: Meaning,
    marks: Marks,
    plain: &mut Vec<u8>,
) {
    let Meaning::Number(dtype) = meaning else { return cells.push(Some(text)) };
    let text = trim(text);
    let bytes = if dtype == DType::I64 {
        respell_plain(text, marks.decimal, plain)
            .then(|| integer(plain))
            .flatten()
            .map(i64::to_ne_bytes)
    } else {
        marks.read(text, plain).ok().filter(|value| !value.is_nan()).map(f64::to_ne_bytes)
    };
    cells.push(bytes.as_ref().map(|bytes| &bytes[..]));
}
