//! What [`Settings::group_by`](super::Settings::group_by) does to a formula: it gives each group
//! the results that the group's rows would have alone.

use isobit_math::Width;

use super::{Builder, Id, Input, OpenAxes, Real, Source, Temporary, TermValue};
use crate::error::{Result, fail};
use crate::functions::{self, Dependence};
use crate::{DType, Fold, Term};

/// What is done with a column in each group, in the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InGroups {
    /// The fold of the group's rows up to this one.
    Running(Fold),
    /// The fold of the group's last so many rows.
    Window(Fold, u64),
    /// The group's row so many places before, or NaN.
    Shift(i64),
    /// A number for each distinct value of each group, which no other group has.
    Number,
}

/// How many values a term has in one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PerGroup {
    /// It does not depend on the rows.
    Same,
    /// One, which the graph repeats on each of the group's rows.
    One,
    /// One for each row.
    EachRow,
}

impl PerGroup {
    /// That of a term with this value, given the value of each term before it, and its count.
    pub fn of(
        term: &Term,
        value: &TermValue,
        values: &[TermValue],
        earlier: &[Self],
    ) -> Result<Self> {
        let (function, arguments) = match term {
            Term::Call { function, arguments } => (function, arguments),
            Term::Tuple(parts) | Term::Lambda { captures: parts, .. } => {
                return Ok(parts.iter().map(|&id| earlier[id]).fold(Self::Same, Self::max));
            }
            Term::Part { of, .. } => return Ok(earlier[*of]),
            _ if value.open().is_empty() => return Ok(Self::Same),
            _ => return Ok(Self::EachRow),
        };
        let given = arguments.iter().map(|&(_, id)| earlier[id]).fold(Self::Same, Self::max);
        // Along another axis, as in `max(stack([a, b]), axis=0)`, a function keeps to its own row.
        let is_column = |value: &TermValue| match value {
            TermValue::Tuple(_) => value.open().is_empty(),
            _ => value.shape().len() <= 1,
        };
        let is_of_columns = || arguments.iter().all(|&(_, id)| is_column(&values[id]));
        Ok(match (functions::dependence(function), given) {
            (Dependence::Elementwise | Dependence::Positional, _) | (_, Self::Same) => given,
            _ if !is_of_columns() => given,
            (_, Self::One) => fail!(
                Type,
                "`{function}` needs a value for each row, but with `--group-by` its argument has \
                 one for each group"
            ),
            (Dependence::Reduction, Self::EachRow) => Self::One,
            (Dependence::Line, Self::EachRow) => Self::EachRow,
        })
    }
}

impl Builder {
    /// Whether the formula is grouped, and an array with this shape and these open axes has a value for each row.
    pub(crate) fn is_grouped(&self, shape: &[u64], open: OpenAxes) -> bool {
        let key = self.settings.group_by.and_then(|key| self.inputs.get(key));
        let may_have_rows = self.unknown_axes.is_none() || !open.is_empty();
        may_have_rows && matches!(key, Some(Input::Array(_, layout)) if *layout.shape() == *shape)
    }

    /// The i64 keys of the groups, if [`Builder::is_grouped`].
    pub(crate) fn group_key(&self, shape: &[u64], open: OpenAxes) -> Result<Option<Real<'_>>> {
        let key = self.settings.group_by.filter(|_| self.is_grouped(shape, open));
        key.map(|key| self.input(key)?.to_real(self, DType::I64)).transpose()
    }
}

impl<'g> Real<'g> {
    /// Does `work` with the node `operand` in the groups of these keys. The result is of `dtype`.
    pub fn in_groups(self, work: InGroups, operand: Id, dtype: DType) -> Result<Self> {
        let source = Source::InGroups { work, operands: [operand, self.exact][..].into() };
        let temporary =
            Temporary { source, width: Width::holding(dtype.size()), shape: self.shape() };
        Ok(Self::new(self.graph, dtype, self.graph.open_temporary(temporary, OpenAxes::LAST)?.1))
    }
}
