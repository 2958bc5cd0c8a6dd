//! Reading a cell as a number.

use isobit_numerals::{is_any_of, other_mark, respell, respell_amount};

use super::scan::{trim, unquote};

/// From here on, f64 no longer holds every integer.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// How a column's points and commas are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Marks {
    /// The decimal mark. The other mark may separate thousands.
    pub decimal: u8,
    /// Whether nothing settles what `1.234` means.
    pub doubt_point: bool,
    /// Whether nothing settles what `1,234` means.
    pub doubt_comma: bool,
}

/// Why a cell gives no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberError {
    NotANumber,
    Inexact,
    Ambiguous,
    OtherMark,
}

impl NumberError {
    /// The rest of a sentence that starts with the cell.
    pub(super) fn explain(self, marks: Marks) -> String {
        let mark = char::from(marks.decimal);
        let other = char::from(other_mark(marks.decimal));
        match self {
            Self::NotANumber => "is not a number".to_owned(),
            Self::Inexact => "is an integer that f64 cannot hold exactly".to_owned(),
            Self::Ambiguous => "is ambiguous: its mark may separate decimals or thousands; \
                                name the decimal mark with --decimal '.' or --decimal ','"
                .to_owned(),
            Self::OtherMark => format!(
                "is not a number with the decimal mark '{mark}', which this column is read with; \
                 correct the cell, or give --decimal '{other}' if the whole column is like it"
            ),
        }
    }
}

/// Whether trimmed text stands for a missing value.
pub(crate) fn is_missing(text: &[u8]) -> bool {
    is_any_of(text, &["", "na", "n/a", "nan", "null", "-nan", "+nan"])
}

impl Marks {
    pub(crate) fn certain(decimal: u8) -> Self {
        Self { decimal, doubt_point: false, doubt_comma: false }
    }

    /// The correctly rounded value of a cell as typed. `scratch` is working space.
    #[inline(always)]
    pub(crate) fn read(self, cell: &[u8], scratch: &mut Vec<u8>) -> Result<f64, NumberError> {
        match self.read_plain(cell) {
            Some(value) => Ok(value),
            None => self.read_text(trim(&unquote(cell)), scratch),
        }
    }

    /// The usual case: a bare number of modest size.
    #[inline(always)]
    fn read_plain(self, text: &[u8]) -> Option<f64> {
        let is_point = self.decimal == b'.';
        let in_doubt = if is_point { self.doubt_point } else { self.doubt_comma };
        if in_doubt && text.len() >= 4 && text[text.len() - 4] == self.decimal {
            return None;
        }
        let value: f64 = if is_point {
            fast_float2::parse(text).ok()?
        } else {
            let mut buffer = [0; 32];
            let swapped = buffer.get_mut(..text.len())?;
            for (to, &byte) in swapped.iter_mut().zip(text) {
                *to = if matches!(byte, b'.' | b',') { other_mark(byte) } else { byte };
            }
            fast_float2::parse(swapped).ok()?
        };
        (value.abs() < EXACT_INTEGERS).then_some(value)
    }

    fn read_text(self, text: &[u8], plain: &mut Vec<u8>) -> Result<f64, NumberError> {
        if let Some(value) = self.read_plain(text) {
            return Ok(value);
        }
        if is_missing(text) {
            return Ok(f64::NAN);
        }
        if is_any_of(text, &["true", "false"]) {
            return Ok(f64::from(is_any_of(text, &["true"])));
        }
        let in_doubt = (self.doubt_point && text.contains(&b'.'))
            || (self.doubt_comma && text.contains(&b','));
        let reads_otherwise = |plain: &mut _| respell(text, other_mark(self.decimal), plain);
        let is_ambiguous = in_doubt && reads_otherwise(plain);
        if !respell_amount(text, self.decimal, plain) {
            let other = reads_otherwise(plain);
            return Err(if other { NumberError::OtherMark } else { NumberError::NotANumber });
        }
        if is_ambiguous {
            return Err(NumberError::Ambiguous);
        }
        let value: f64 = fast_float2::parse(&plain).map_err(|_| NumberError::NotANumber)?;
        let digits = plain.strip_prefix(b"-").unwrap_or(plain);
        if value.abs() >= EXACT_INTEGERS && digits.iter().all(u8::is_ascii_digit) {
            let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
            if format!("{:.0}", value.abs()).as_bytes() != &digits[zeros..] {
                return Err(NumberError::Inexact);
            }
        }
        Ok(value)
    }
}

/// The correctly rounded value of a plain number, unless it is an integer that f64 cannot hold.
pub(crate) fn exact_value(text: &[u8]) -> Option<f64> {
    Marks::certain(b'.').read(text, &mut Vec::new()).ok()
}
