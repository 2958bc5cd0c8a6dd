//! What can keep a check from running. A function that misses its limit is a result, not an error.

/// The result of this crate's operations.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a check could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No function of the catalogue has this name.
    #[error("unknown function `{0}`; `isobit conform --list` names them all")]
    Function(String),
    /// isobit could not open a device, or run a formula.
    #[error(transparent)]
    Isobit(#[from] isobit::Error),
    /// A subject could not be opened, or failed to compute.
    #[error("{subject}: {cause}")]
    Subject {
        /// Its name.
        subject: String,
        /// What went wrong.
        cause: String,
    },
    /// A line of a saved report could not be read.
    #[error("line {line} is not from `isobit conform --format json`: {cause}")]
    Saved {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
}

impl Error {
    pub(crate) fn subject(subject: &str, cause: impl ToString) -> Self {
        Self::Subject { subject: subject.into(), cause: cause.to_string() }
    }

    pub(crate) fn computing(case: &crate::Case, subject: &str, cause: impl ToString) -> Self {
        Self::subject(
            &format!("{} in {} on {subject}", case.function.name, case.format.name()),
            cause,
        )
    }
}
