//! What a column's stored values stand for, and how they print.

use std::io::Write;

use bytemuck::pod_read_unaligned as read;
use isobit_ir::DType;
use num_bigint::BigInt;

use crate::dates::{Notation, push_date, push_time};
use crate::print::{push_integer, push_number};

const SECONDS_PER_DAY: i64 = 86_400;
pub(crate) const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// What a cell's bytes stand for. Integers narrower than 32 bits are stored as i32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Number(DType),
    /// An integer over 10^scale: an i32 or i64, or else big-endian bytes.
    Decimal {
        scale: usize,
        big_endian: bool,
    },
    /// Days since 1970.
    Date,
    /// Units of 10^-digits seconds since midnight.
    Time {
        digits: u32,
    },
    /// Units of 10^-digits seconds since 1970.
    Timestamp {
        digits: u32,
        utc: bool,
    },
    /// Nanoseconds since midnight and a Julian day, as Spark and Impala write them.
    JulianTimestamp,
    Text,
    Binary,
    Uuid,
    /// Bytes of fixed length, which print in hexadecimal.
    Opaque,
}

impl Meaning {
    /// That of a new column.
    pub(crate) fn of_field(dtype: DType, notation: Notation) -> Self {
        match notation {
            Notation::Number if dtype == DType::BF16 => Self::Number(DType::F32),
            Notation::Number => Self::Number(dtype),
            Notation::Whole => Self::Number(DType::I64),
            Notation::Date => Self::Date,
            Notation::DateOrTimestamp | Notation::Timestamp => {
                Self::Timestamp { digits: 6, utc: false }
            }
            Notation::Instant => Self::Timestamp { digits: 6, utc: true },
            Notation::Time => Self::Time { digits: 6 },
        }
    }

    /// A value as text, using `buffer` where the two differ.
    pub(crate) fn spell<'a>(self, value: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if matches!(self, Self::Text | Self::Binary) {
            return value;
        }
        buffer.clear();
        self.print(value, buffer);
        buffer
    }

    /// Appends a value as text. Dates and times follow ISO 8601.
    pub(crate) fn print(self, value: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Number(dtype) => push_number(out, dtype, element(dtype, value, &mut [0; 2])),
            Self::Decimal { scale, big_endian } => push_decimal(out, value, scale, big_endian),
            Self::Date => push_date(out, integer(value)),
            Self::Time { digits } => push_time(out, integer(value), digits),
            Self::Timestamp { digits, utc } => {
                let units = integer(value);
                let day = SECONDS_PER_DAY * 10i64.pow(digits);
                push_date(out, units.div_euclid(day));
                out.push(b'T');
                push_time(out, units.rem_euclid(day), digits);
                out.extend(utc.then_some(b'Z'));
            }
            Self::JulianTimestamp => {
                let [low, high, day] = read::<[u32; 3]>(value).map(i64::from);
                push_date(out, day - JULIAN_DAY_OF_1970);
                out.push(b'T');
                push_time(out, high << 32 | low, 9);
            }
            Self::Text | Self::Binary => out.extend_from_slice(value),
            Self::Uuid | Self::Opaque => {
                for (index, byte) in value.iter().enumerate() {
                    let dash = self == Self::Uuid && matches!(index, 4 | 6 | 8 | 10);
                    push(out, format_args!("{}{byte:02x}", if dash { "-" } else { "" }));
                }
            }
        }
    }
}

/// A stored number as an element of its type, using `buffer` where the two differ.
pub(crate) fn element<'a>(dtype: DType, value: &'a [u8], buffer: &'a mut [u8; 2]) -> &'a [u8] {
    *buffer = match dtype {
        DType::I8 | DType::U8 => [integer(value) as u8, 0],
        DType::I16 | DType::U16 => (integer(value) as u16).to_ne_bytes(),
        DType::F16 => u16::from_le_bytes(read(value)).to_ne_bytes(),
        _ => return value,
    };
    &buffer[..dtype.size()]
}

/// A stored i32 or i64.
pub(crate) fn integer(value: &[u8]) -> i64 {
    if value.len() == 4 { read::<i32>(value).into() } else { read(value) }
}

fn push(out: &mut Vec<u8>, text: std::fmt::Arguments) {
    // Writing to a Vec cannot fail.
    let _ = out.write_fmt(text);
}

fn push_decimal(out: &mut Vec<u8>, value: &[u8], scale: usize, big_endian: bool) {
    let mut start = out.len();
    match value {
        _ if !big_endian => push_integer(out, integer(value)),
        [first, rest @ ..] if value.len() <= 16 => {
            let top = i128::from(*first as i8);
            push_integer(out, rest.iter().fold(top, |sum, &byte| sum << 8 | i128::from(byte)));
        }
        _ => push(out, format_args!("{}", BigInt::from_signed_bytes_be(value))),
    }
    if scale > 0 {
        start += usize::from(out[start] == b'-');
        let zeros = (scale + 1).saturating_sub(out.len() - start);
        out.splice(start..start, std::iter::repeat_n(b'0', zeros));
        out.insert(out.len() - scale, b'.');
    }
}
