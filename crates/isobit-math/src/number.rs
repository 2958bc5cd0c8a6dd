//! The machine's number types, between which back ends convert.

/// How a word, or an element in memory, is read by a conversion.
///
/// Conversions follow Rust's `as`: integers wrap, results round to nearest, and a float becomes an
/// integer by truncation and saturation, NaN giving 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Number {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Number {
    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is f32 or f64.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

impl Number {
    /// Converts the value whose encoding is the low bits of `word`, and gives the new encoding.
    pub fn convert(self, to: Self, word: u64) -> u64 {
        macro_rules! encode {
            ($value:expr) => {
                match to {
                    Self::I8 => ($value as i8 as u8).into(),
                    Self::U8 => ($value as u8).into(),
                    Self::I16 => ($value as i16 as u16).into(),
                    Self::U16 => ($value as u16).into(),
                    Self::I32 => ($value as i32 as u32).into(),
                    Self::U32 => ($value as u32).into(),
                    Self::I64 => $value as i64 as u64,
                    Self::U64 => $value as u64,
                    Self::F32 => ($value as f32).to_bits().into(),
                    Self::F64 => ($value as f64).to_bits(),
                }
            };
        }
        let spare = 64 - 8 * self.size();
        match self {
            Self::F32 => encode!(f32::from_bits(word as u32)),
            Self::F64 => encode!(f64::from_bits(word)),
            _ if self.is_signed() => encode!((word << spare) as i64 >> spare),
            _ => encode!(word << spare >> spare),
        }
    }
}
