//! What can go wrong.

/// The kind of an [`Error`], by who can mend it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file cannot be read.
    Io(std::io::ErrorKind),
    /// The model is damaged, breaks ONNX's rules, or is past a stated limit.
    Model,
    /// The model needs an operator, attribute or type that isobit lacks.
    Unsupported,
    /// A feed or the name of an output does not fit the model.
    Argument,
    /// A node cannot take the values that reach it, such as an index that is out of range.
    Node,
    /// A device is missing or has failed.
    Device,
    /// There is not enough memory.
    Memory,
    /// [`RunOptions::interrupt`](crate::RunOptions::interrupt) stopped the run.
    Interrupted,
}

/// A failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Its kind.
    pub kind: ErrorKind,
    /// Its cause.
    pub message: String,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The same, with the place where it happened before its message.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        match self.kind {
            ErrorKind::Interrupted => self,
            kind => Self::new(kind, format!("{place}: {}", self.message)),
        }
    }
}

impl From<isobit_ir::Error> for Error {
    /// The formulas are the operators' own, so they are not quoted.
    fn from(error: isobit_ir::Error) -> Self {
        Self::new(ErrorKind::Node, error.message)
    }
}

impl From<isobit::layout::Error> for Error {
    fn from(error: isobit::layout::Error) -> Self {
        Self::new(ErrorKind::Node, error.to_string())
    }
}

impl From<isobit::Error> for Error {
    fn from(error: isobit::Error) -> Self {
        let kind = match error {
            isobit::Error::Formula(error) => return error.into(),
            isobit::Error::Device(_) => ErrorKind::Device,
            isobit::Error::Memory(_) => ErrorKind::Memory,
            isobit::Error::Interrupted => ErrorKind::Interrupted,
            _ => ErrorKind::Node,
        };
        Self::new(kind, error.to_string())
    }
}

/// Returns an [`Error`] of a kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;
