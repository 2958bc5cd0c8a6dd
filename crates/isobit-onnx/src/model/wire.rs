//! Protocol Buffers' encoding, read where it lies. A nested message stays bytes until it is asked for.

use crate::error::{Result, fail};

/// The value of a field.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    Varint(u64),
    /// Four or eight bytes.
    Fixed(&'a [u8]),
    /// A text, a message, or packed numbers.
    Delimited(&'a [u8]),
}

fn damaged<T>(cause: &str) -> Result<T> {
    fail!(Model, "the model is damaged or is not an ONNX file: {cause}")
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = take(bytes, 1)?[0];
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    damaged("a number is too long")
}

fn take<'a>(bytes: &mut &'a [u8], count: u64) -> Result<&'a [u8]> {
    match usize::try_from(count).ok().and_then(|count| bytes.split_off(..count)) {
        Some(taken) => Ok(taken),
        None => damaged("it ends inside a field"),
    }
}

/// Calls `visit` with the number and the value of each field of a message.
pub fn each_field<'a>(
    mut message: &'a [u8],
    visit: &mut dyn FnMut(u64, Field<'a>) -> Result<()>,
) -> Result<()> {
    let bytes = &mut message;
    while !bytes.is_empty() {
        let tag = varint(bytes)?;
        let field = match (tag >> 3, tag & 7) {
            (1.., 0) => Field::Varint(varint(bytes)?),
            (1.., 1) => Field::Fixed(take(bytes, 8)?),
            (1.., 2) => Field::Delimited(varint(bytes).and_then(|count| take(bytes, count))?),
            (1.., 5) => Field::Fixed(take(bytes, 4)?),
            _ => return damaged("a field has no valid tag"),
        };
        visit(tag >> 3, field)?;
    }
    Ok(())
}

/// The last field with this number.
pub fn find(message: &[u8], wanted: u64) -> Result<Option<Field<'_>>> {
    let mut found = None;
    each_field(message, &mut |number, field| {
        if number == wanted {
            found = Some(field);
        }
        Ok(())
    })?;
    Ok(found)
}

/// The bytes of the last message with this number.
pub fn find_message(message: &[u8], wanted: u64) -> Result<Option<&[u8]>> {
    find(message, wanted)?.map(Field::bytes).transpose()
}

/// The text with this number, which is empty if it is left out.
pub fn find_text(message: &[u8], wanted: u64) -> Result<&str> {
    find(message, wanted)?.map_or(Ok(""), Field::text)
}

impl<'a> Field<'a> {
    pub fn int(self) -> Result<i64> {
        match self {
            Self::Varint(value) => Ok(value as i64),
            _ => damaged("a field is not an integer"),
        }
    }

    pub fn bytes(self) -> Result<&'a [u8]> {
        match self {
            Self::Delimited(bytes) => Ok(bytes),
            _ => damaged("a field is not a text or a message"),
        }
    }

    pub fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).or_else(|_| damaged("a name is not UTF-8"))
    }

    /// Calls `visit` with each integer of a repeated field, packed or not.
    pub fn each_int(self, mut visit: impl FnMut(i64)) -> Result<()> {
        let Self::Delimited(mut bytes) = self else { return self.int().map(visit) };
        while !bytes.is_empty() {
            visit(varint(&mut bytes)? as i64);
        }
        Ok(())
    }

    /// The bytes of a repeated field of floats of this size, packed or not.
    pub fn floats(self, size: usize) -> Result<&'a [u8]> {
        match self {
            Self::Fixed(bytes) if bytes.len() == size => Ok(bytes),
            Self::Delimited(bytes) if bytes.len().is_multiple_of(size) => Ok(bytes),
            _ => damaged("a field is not a float"),
        }
    }
}
