//! Numbers with no type of their own.

/// A weak number: it takes the type of the array that it meets, as Python's numbers do in NumPy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer. Arithmetic on these is checked.
    Int(i128),
    /// A real number.
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

macro_rules! from {
    ($variant:ident: $($type:ty),+) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
from!(Bool: bool);
from!(Int: i32, i64, u64);
from!(Float: f32, f64);

impl Scalar {
    /// The encodings of the parts that can change between runs of one graph.
    pub(crate) fn parts(self) -> [u64; 2] {
        match self {
            Self::Bool(value) => [value.into(), 0],
            Self::Int(value) => [value as u64, (value >> 64) as u64],
            Self::Float(value) => [value.to_bits(), 0],
            Self::Complex(re, im) => [re.to_bits(), im.to_bits()],
        }
    }
}
