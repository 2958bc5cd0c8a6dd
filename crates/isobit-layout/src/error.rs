//! Why an operation has no result.

use std::ops::Range;

/// Why an operation has no result. Messages show modes in CuTe's notation, `extent:stride`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A size, a stride or the distance between two offsets does not fit `i64`.
    #[error("{what} overflows a signed 64-bit integer")]
    Overflow {
        /// The quantity and its modes.
        what: String,
    },
    /// The operands break a precondition.
    #[error("{operation}: {cause}")]
    Precondition {
        /// The operation that refuses.
        operation: &'static str,
        /// The rule that is broken, and the modes that break it.
        cause: String,
    },
    /// An expression cannot be read or evaluated.
    #[error("{message}")]
    Text {
        /// The bytes of the expression that are at fault.
        span: Range<usize>,
        /// The cause.
        message: String,
    },
}

impl Error {
    /// The bytes at fault, if the error comes from an expression.
    pub fn span(&self) -> Option<Range<usize>> {
        match self {
            Self::Text { span, .. } => Some(span.clone()),
            _ => None,
        }
    }
}

/// Returns an [`Error::Precondition`] from the enclosing function.
macro_rules! refuse {
    ($operation:expr, $($cause:tt)+) => {
        return Err($crate::Error::Precondition { operation: $operation, cause: format!($($cause)+) })
    };
}
pub(crate) use refuse;
