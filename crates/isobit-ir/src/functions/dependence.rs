//! Which elements a function's result depends on, and so what it can do along an open axis.

use super::FunctionCall;
use crate::error::{Result, fail};
use crate::graph::{OpenAxes, TermValue};

/// The elements that a function's result depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dependence {
    /// Those at its own place.
    Elementwise,
    /// Those that it picks by position.
    Positional,
    /// Others along an axis, and each element has a result.
    Line,
    /// All along an axis, which give one result.
    Reduction,
}

/// The case in which a positional function needs no unknown length.
#[derive(Clone, Copy)]
pub(super) enum Exemption {
    /// It picks from an array whose lengths are known.
    KnownSource,
    /// It picks from a vector whose length is known.
    KnownVector,
    /// It is given a vector, which it leaves as it is.
    Vector,
    /// The same, if the new shape is -1.
    FlattenedVector,
    /// It checks each axis whose length it needs.
    ChecksItself,
}

pub(super) const EXEMPTIONS: &[(&str, Exemption)] = &[
    ("take", Exemption::KnownSource),
    ("gather", Exemption::KnownSource),
    ("searchsorted", Exemption::KnownVector),
    ("take_along_axis", Exemption::KnownVector),
    ("[]", Exemption::ChecksItself),
    (".dtype", Exemption::ChecksItself),
    ("interp", Exemption::ChecksItself),
    ("len", Exemption::ChecksItself),
    ("ndim", Exemption::ChecksItself),
    ("ravel", Exemption::Vector),
    ("reshape", Exemption::FlattenedVector),
];

impl<'g> FunctionCall<'_, 'g> {
    /// The open axes of all its arguments, broadcast together.
    pub fn open(&self) -> OpenAxes {
        self.values().fold(OpenAxes::NONE, |open, value| open | value.open())
    }

    /// Fails if a positional function would read a length that is unknown.
    pub fn check_positions(&self, exemption: Option<Exemption>) -> Result<()> {
        let source = self.value(0);
        let is_vector = source.shape().len() == 1;
        let needs_no_length = match exemption {
            Some(Exemption::KnownSource) => source.open().is_empty(),
            Some(Exemption::KnownVector) => source.open().is_empty() && is_vector,
            Some(Exemption::Vector) => is_vector,
            Some(Exemption::FlattenedVector) => {
                is_vector && matches!(self.value(1), TermValue::Integer(-1, _))
            }
            Some(Exemption::ChecksItself) => true,
            None => false,
        };
        if self.graph.lacks_lengths(self.open()) && !needs_no_length {
            fail!(Shape, "`{}` needs the length of an axis, which is unknown", self.written);
        }
        Ok(())
    }

    /// Fails if the first `count` arguments, which broadcast to `shape`, pair an axis of unknown
    /// length with one of a fixed length.
    pub fn check_unknown_axes(&self, count: usize, shape: &[u64]) -> Result<()> {
        let open =
            self.values().take(count).fold(OpenAxes::NONE, |open, value| open | value.open());
        self.check_known_extents(open, shape)
    }

    /// Fails if an axis of `shape` that is of unknown length has met a fixed length.
    pub fn check_known_extents(&self, open: OpenAxes, shape: &[u64]) -> Result<()> {
        let mut axes = open.flags(shape.len()).zip(shape);
        if self.graph.lacks_lengths(open) && axes.any(|(is_open, &extent)| is_open && extent != 1) {
            fail!(Shape, "`{}` pairs an axis of unknown length with a fixed one", self.written);
        }
        Ok(())
    }
}
