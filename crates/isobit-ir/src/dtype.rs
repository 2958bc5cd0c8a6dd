//! Element types, and NumPy 2's rules for combining them.

use std::fmt;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DType {
    /// One byte; any value but 0 is true.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    /// Two f32: the real part, then the imaginary one.
    C64,
    /// Two f64.
    C128,
}

/// A family of types, in the order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

use DType::*;

impl DType {
    /// Every type, each after all those that convert to it safely.
    pub const ALL: [Self; 15] =
        [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64, C64, C128];

    const fn facts(self) -> (&'static str, &'static str, Kind, usize) {
        match self {
            Bool => ("bool", "bool", Kind::Bool, 1),
            I8 => ("i8", "int8", Kind::Signed, 1),
            I16 => ("i16", "int16", Kind::Signed, 2),
            I32 => ("i32", "int32", Kind::Signed, 4),
            I64 => ("i64", "int64", Kind::Signed, 8),
            U8 => ("u8", "uint8", Kind::Unsigned, 1),
            U16 => ("u16", "uint16", Kind::Unsigned, 2),
            U32 => ("u32", "uint32", Kind::Unsigned, 4),
            U64 => ("u64", "uint64", Kind::Unsigned, 8),
            F16 => ("f16", "float16", Kind::Float, 2),
            BF16 => ("bf16", "bfloat16", Kind::Float, 2),
            F32 => ("f32", "float32", Kind::Float, 4),
            F64 => ("f64", "float64", Kind::Float, 8),
            C64 => ("c64", "complex64", Kind::Complex, 8),
            C128 => ("c128", "complex128", Kind::Complex, 16),
        }
    }

    /// The name in formulas, such as `f32`.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// NumPy's name, such as `float32`.
    pub const fn numpy_name(self) -> &'static str {
        self.facts().1
    }

    /// The family.
    pub const fn kind(self) -> Kind {
        self.facts().2
    }

    /// The size of an element in bytes.
    pub const fn size(self) -> usize {
        self.facts().3
    }

    /// The type with this name, ours or NumPy's.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|each| name == each.name() || name == each.numpy_name())
    }

    /// Whether this is a real floating-point type.
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// Whether this is a signed or unsigned integer type.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The type of each part of a complex number; any other type is its own.
    pub fn real(self) -> Self {
        match self {
            C64 => F32,
            C128 => F64,
            other => other,
        }
    }

    /// The least and greatest value of an integer or bool type.
    pub fn range(self) -> (i128, i128) {
        let count = 1_i128 << (8 * self.size().min(8));
        match self.kind() {
            Kind::Bool => (0, 1),
            Kind::Unsigned => (0, count - 1),
            _ => (-count / 2, count / 2 - 1),
        }
    }

    /// NumPy's `can_cast(self, to, "safe")`.
    pub fn casts_safely_to(self, to: Self) -> bool {
        let wider = to.real().size() > self.real().size();
        match (self.kind(), to.kind()) {
            (from, to) if from > to => false,
            (Kind::Bool, _) => true,
            (Kind::Float | Kind::Complex, _) => wider || self.real() == to.real(),
            _ => wider || self == to || to.real() == F64,
        }
    }

    /// NumPy's `promote_types`: the first type that holds both.
    pub fn promote(self, other: Self) -> Self {
        let holds_both = |&to: &Self| self.casts_safely_to(to) && other.casts_safely_to(to);
        Self::ALL.into_iter().find(holds_both).unwrap_or(C128)
    }

    /// The type in which a float function takes this one.
    pub fn to_float(self) -> Self {
        if self.kind() >= Kind::Float { self } else { self.promote(F16) }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
