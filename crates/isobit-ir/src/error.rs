//! What is wrong with a formula, and where.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not a formula.
    Syntax,
    /// A variable or function does not exist.
    Name,
    /// A function does not take these arguments or types.
    Type,
    /// Shapes or axes do not fit.
    Shape,
    /// A value is not allowed, such as a negative window.
    Value,
    /// An integer does not fit its type.
    Overflow,
    /// An index is out of range.
    Index,
    /// A matrix is not one that a factorisation takes, such as a singular one.
    LinAlg,
}

/// A fault in a formula. Its text quotes the formula and points at the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The kind of fault.
    pub kind: ErrorKind,
    /// The cause, in one line.
    pub message: String,
    /// The formula, and the bytes of it that are at fault.
    pub place: Option<(Arc<str>, Range<usize>)>,
}

impl Error {
    /// An error with no place yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), place: None }
    }

    /// Gives the error a place, unless it has one or the formula has no text.
    pub(crate) fn at(mut self, text: &Arc<str>, span: Range<usize>) -> Self {
        if self.place.is_none() && !text.is_empty() {
            self.place = Some((text.clone(), span));
        }
        self
    }
}

impl From<isobit_layout::Error> for Error {
    fn from(error: isobit_layout::Error) -> Self {
        Self::new(ErrorKind::Shape, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some((text, span)) = &self.place {
            let mark = AnnotationKind::Primary.span(span.clone());
            let snippet = Snippet::source(&**text).path("formula").annotation(mark);
            let report = [Group::with_level(Level::ERROR).element(snippet)];
            write!(f, "\n{}", Renderer::plain().render(&report))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// "; did you mean `NAME`?" for the candidate nearest to `name`, or nothing if none is near.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let fold = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
    let name = fold(name);
    let len = name.chars().count();
    let slips = |candidate: &'a str| {
        let other = fold(candidate);
        let distance = strsim::damerau_levenshtein(&name, &other);
        // With another letter, a short name is another word: `svd` is no slip for `std`.
        let is_another_word = len <= 4
            && len == other.chars().count()
            && !name.chars().all(|letter| other.contains(letter));
        // The first letter is the least likely to slip: `sqr` is `sqrt` rather than `qr`.
        let starts_otherwise = name.chars().next() != other.chars().next();
        (distance <= (len / 4).max(1) && !is_another_word)
            .then_some(((distance, starts_otherwise), candidate))
    };
    match candidates.into_iter().filter_map(slips).min_by_key(|&(distance, _)| distance) {
        Some((_, other)) => format!("; did you mean `{other}`?"),
        None => String::new(),
    }
}

/// Returns an [`Error`] of a kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;

pub(crate) type Result<T> = std::result::Result<T, Error>;
