//! What can go wrong.

/// A failure of a [`Job`](crate::Job).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The formula, an input or the device is at fault.
    #[error(transparent)]
    Run(#[from] isobit::Error),
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] isobit_files::Error),
    /// A name is not a column. The text lists those that there are.
    #[error("{0}\nnote: {1}")]
    Column(isobit::ir::Error, String),
    /// The results do not fit the output's format.
    #[error("{0}")]
    Format(String),
    /// A fault in one part of the work, which the text names.
    #[error("{0}: {1}")]
    Within(String, Box<Error>),
    /// Two passes over the table found different numbers of rows.
    #[error("the table changed while it was being read")]
    Changed,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the reader of a pipe went away, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::File(error) if error.is_closed_pipe())
    }
}

impl From<isobit::ir::Error> for Error {
    fn from(error: isobit::ir::Error) -> Self {
        Self::Run(error.into())
    }
}

impl From<isobit::layout::Error> for Error {
    fn from(error: isobit::layout::Error) -> Self {
        Self::Run(error.into())
    }
}
