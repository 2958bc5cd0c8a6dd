//! Stored cells as the numbers, dates, keys and texts that are asked for.

use bytemuck::pod_read_unaligned as read;
use half::f16;
use isobit_ir::DType;
use jiff::tz::TimeZone;

use super::dates::dates;
use super::times;
use crate::batch::AlignedBytes;
use crate::cells::ColumnCells;
use crate::input::{Decoded, Form, Request};
use crate::meaning::{Meaning, element};

/// How one column is decoded.
pub(super) struct Decoder {
    pub request: Request,
    pub meaning: Meaning,
    pub dtype: DType,
    /// The digits of a second, if it is read as a spreadsheet's durations.
    pub duration: Option<u32>,
    /// The zone in which its instants are seen, unless that is UTC.
    pub zone: Option<TimeZone>,
}

impl Decoder {
    /// An error has the row at fault, and the cause.
    pub(super) fn decode(&self, cells: ColumnCells) -> Result<Decoded, (usize, String)> {
        let meaning = self.meaning;
        Ok(Decoded::Elements(match (self.request.form, self.duration) {
            (Form::Stored, _) => return Ok(Decoded::Cells(keys(cells, meaning))),
            (Form::Spelled, _) => return Ok(Decoded::Cells(spelled(cells, meaning))),
            (Form::Date(reading), _) => dates(&cells, meaning, reading, self.zone.as_ref())?,
            (Form::Cells, _) if has_words(meaning) => words(&cells, meaning),
            (_, Some(digits)) => days(&cells, digits),
            (_, None) => numbers(&cells, meaning, self.dtype)?,
        }))
    }
}

pub(super) fn has_words(meaning: Meaning) -> bool {
    matches!(
        meaning,
        Meaning::Text
            | Meaning::Number(DType::Bool)
            | Meaning::Date
            | Meaning::Time { .. }
            | Meaning::Timestamp { .. }
            | Meaning::JulianTimestamp
    )
}

/// Durations, as a spreadsheet counts them.
fn days(cells: &ColumnCells, digits: u32) -> AlignedBytes {
    let days =
        |cell: Option<&[u8]>| cell.map_or(f64::NAN, |units| times::days(read(units), digits));
    AlignedBytes::from_words(cells.iter().map(|cell| days(cell).to_bits()).collect())
}

/// Strings, booleans, dates or times, as they are typed into a spreadsheet.
fn words(cells: &ColumnCells, meaning: Meaning) -> AlignedBytes {
    let typed = |value: &[u8]| match (meaning, value) {
        (Meaning::Text, _) => format!("'{}", String::from_utf8_lossy(value)),
        (Meaning::Number(_), [0, ..]) => "FALSE".into(),
        (Meaning::Number(_), _) => "TRUE".into(),
        _ => {
            let mut text = Vec::new();
            meaning.print(value, &mut text);
            String::from_utf8_lossy(&text).into()
        }
    };
    let texts = cells.iter().enumerate().filter_map(|(row, cell)| Some((row, typed(cell?))));
    AlignedBytes::from_words(vec![f64::NAN.to_bits(); cells.iter().count()])
        .with_texts(texts.collect())
}

/// The cells as keys. Both zeros are one key, and so are all NaNs.
fn keys(cells: ColumnCells, meaning: Meaning) -> ColumnCells {
    let Meaning::Number(dtype @ (DType::F16 | DType::F32 | DType::F64)) = meaning else {
        return cells;
    };
    let mut keys = ColumnCells::default();
    for cell in cells.iter() {
        keys.push(cell.map(|value| match widen(dtype, element(dtype, value, &mut [0; 2])) {
            Some(0.0) => &[0; 8][..value.len()],
            Some(number) if number.is_nan() => &[0xff; 8][..value.len()],
            _ => value,
        }));
    }
    keys
}

/// The cells as texts. A null is empty.
fn spelled(cells: ColumnCells, meaning: Meaning) -> ColumnCells {
    if meaning == Meaning::Text && !cells.has_nulls() {
        return cells;
    }
    let mut texts = ColumnCells::default();
    let mut buffer = Vec::new();
    for cell in cells.iter() {
        texts.push(Some(cell.map_or(&[], |value| meaning.spell(value, &mut buffer))));
    }
    texts
}

/// The cells as elements of `dtype`, or the row that has none and why.
fn numbers(
    cells: &ColumnCells,
    meaning: Meaning,
    dtype: DType,
) -> Result<AlignedBytes, (usize, String)> {
    if meaning == Meaning::Number(dtype) && dtype.size() >= 4 && !cells.has_nulls() {
        return Ok(AlignedBytes::from_bytes(cells.bytes()));
    }
    let mut bytes = Vec::new();
    let mut text = Vec::new();
    let mut buffer = [0; 2];
    for (row, cell) in cells.iter().enumerate() {
        match (cell, meaning) {
            (None, _) => match dtype {
                DType::F16 => bytes.extend(f16::NAN.to_ne_bytes()),
                DType::F32 => bytes.extend(f32::NAN.to_ne_bytes()),
                DType::F64 => bytes.extend(f64::NAN.to_ne_bytes()),
                _ => return Err((row, "it is null, and the file's statistics deny that".into())),
            },
            (Some(value), Meaning::Number(stored)) if stored == dtype => {
                bytes.extend_from_slice(element(dtype, value, &mut buffer));
            }
            (Some(value), _) => {
                let number = if let Meaning::Number(stored) = meaning {
                    widen(stored, element(stored, value, &mut buffer))
                } else {
                    // A decimal's digits round once, where a division would round twice.
                    text.clear();
                    meaning.print(value, &mut text);
                    crate::csv::exact_value(&text)
                };
                let Some(number) = number else {
                    text.clear();
                    meaning.print(value, &mut text);
                    let value = String::from_utf8_lossy(&text);
                    let why = "a column of decimals, of integers with nulls, or of several types is read as f64";
                    return Err((row, format!("f64 cannot hold {value} exactly, and {why}")));
                };
                bytes.extend(number.to_ne_bytes());
            }
        }
    }
    Ok(AlignedBytes::from_bytes(&bytes))
}

/// A real element as an f64, if that is exact.
fn widen(dtype: DType, bytes: &[u8]) -> Option<f64> {
    let integer: i128 = match dtype {
        DType::F16 => return Some(f16::from_bits(read(bytes)).into()),
        DType::F32 => return Some(read::<f32>(bytes).into()),
        DType::F64 => return Some(read(bytes)),
        DType::I8 => read::<i8>(bytes).into(),
        DType::I16 => read::<i16>(bytes).into(),
        DType::I32 => read::<i32>(bytes).into(),
        DType::I64 => read::<i64>(bytes).into(),
        DType::Bool | DType::U8 => bytes[0].into(),
        DType::U16 => read::<u16>(bytes).into(),
        DType::U32 => read::<u32>(bytes).into(),
        DType::U64 => read::<u64>(bytes).into(),
        DType::BF16 | DType::C64 | DType::C128 => return None,
    };
    Some(integer as f64).filter(|&number| number as i128 == integer)
}
