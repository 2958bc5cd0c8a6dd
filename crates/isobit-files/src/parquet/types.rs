//! Parquet's types, to and from what values mean.

use std::io;
use std::sync::Arc;

use isobit_ir::DType;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, Type, TypePtr};

use super::io_error;
use crate::error::invalid;
use crate::meaning::Meaning;

/// Far above the 76 digits of Arrow's widest decimal.
const MAX_DECIMAL_DIGITS: i32 = 1000;

impl Meaning {
    pub(super) fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        let digits = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 3,
            TimeUnit::MICROS => 6,
            TimeUnit::NANOS => 9,
        };
        let physical = column.physical_type();
        // The crate fills in the older converted type wherever the logical type has one.
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(time)), _) => {
                Self::Timestamp { digits: digits(&time.unit), utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(time)), _) => Self::Time { digits: digits(&time.unit) },
            (Some(LogicalType::Float16), _) => Self::Number(DType::F16),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, C::DECIMAL) if column.type_precision() <= MAX_DECIMAL_DIGITS => Self::Decimal {
                scale: column.type_scale().clamp(0, MAX_DECIMAL_DIGITS) as usize,
                big_endian: !matches!(physical, Physical::INT32 | Physical::INT64),
            },
            (_, C::DATE) => Self::Date,
            (_, C::TIME_MILLIS) => Self::Time { digits: 3 },
            (_, C::TIME_MICROS) => Self::Time { digits: 6 },
            (_, C::TIMESTAMP_MILLIS) => Self::Timestamp { digits: 3, utc: true },
            (_, C::TIMESTAMP_MICROS) => Self::Timestamp { digits: 6, utc: true },
            (_, C::UTF8 | C::ENUM | C::JSON) => Self::Text,
            (_, C::INT_8) => Self::Number(DType::I8),
            (_, C::INT_16) => Self::Number(DType::I16),
            (_, C::UINT_8) => Self::Number(DType::U8),
            (_, C::UINT_16) => Self::Number(DType::U16),
            (_, C::UINT_32) => Self::Number(DType::U32),
            (_, C::UINT_64) => Self::Number(DType::U64),
            _ => match physical {
                Physical::BOOLEAN => Self::Number(DType::Bool),
                Physical::INT32 => Self::Number(DType::I32),
                Physical::INT64 => Self::Number(DType::I64),
                Physical::FLOAT => Self::Number(DType::F32),
                Physical::DOUBLE => Self::Number(DType::F64),
                Physical::INT96 => Self::JulianTimestamp,
                Physical::BYTE_ARRAY => Self::Binary,
                Physical::FIXED_LEN_BYTE_ARRAY => Self::Opaque,
            },
        }
    }

    /// A nullable column for a new field, text or bytes. Parquet has no bf16, and f32 holds it exactly.
    pub(crate) fn column_type(self, name: &str) -> io::Result<TypePtr> {
        let integer = |dtype: DType, signed| {
            let physical = if dtype.size() == 8 { Physical::INT64 } else { Physical::INT32 };
            (physical, Some(LogicalType::integer(dtype.size() as i8 * 8, signed)))
        };
        let (physical, logical) = match self {
            Self::Number(dtype) => match dtype {
                DType::Bool => (Physical::BOOLEAN, None),
                DType::I8 | DType::I16 | DType::I32 | DType::I64 => integer(dtype, true),
                DType::U8 | DType::U16 | DType::U32 | DType::U64 => integer(dtype, false),
                DType::F16 => (Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::Float16)),
                DType::BF16 | DType::F32 => (Physical::FLOAT, None),
                DType::F64 => (Physical::DOUBLE, None),
                DType::C64 | DType::C128 => {
                    return invalid!(
                        "`{name}` is complex, and Parquet has no such type; \
                         write its real and imaginary parts as two columns"
                    );
                }
            },
            Self::Date => (Physical::INT32, Some(LogicalType::Date)),
            Self::Time { digits: 6 } => {
                (Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS)))
            }
            Self::Timestamp { digits: 6, utc } => {
                (Physical::INT64, Some(LogicalType::timestamp(utc, TimeUnit::MICROS)))
            }
            Self::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            _ => (Physical::BYTE_ARRAY, None),
        };
        Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_length(if physical == Physical::FIXED_LEN_BYTE_ARRAY { 2 } else { -1 })
            .with_logical_type(logical)
            .build()
            .map(Arc::new)
            .map_err(io_error)
    }
}

/// Whether two flat columns of one meaning have values of the same bytes and range.
pub(crate) fn are_stored_alike(a: &Type, b: &Type) -> bool {
    let storage = |column: &Type| match *column {
        Type::PrimitiveType { physical_type, type_length, precision, .. } => {
            Some((physical_type, type_length.max(0), precision.max(0)))
        }
        Type::GroupType { .. } => None,
    };
    storage(a) == storage(b)
}
