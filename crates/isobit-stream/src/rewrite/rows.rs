//! What depends on the rows and not on their values: counts, lengths and random numbers.

use isobit_ir::Term;

use super::{Arguments, Origin, Result, Rewriter, Value};

/// The functions along a column whose results are as long as it, besides the `rolling_` ones.
const ALONG: [&str; 9] =
    ["shift", "cumsum", "nancumsum", "cummin", "cummax", "cumprod", "ewm_mean", "ffill", "bfill"];
/// Some that make one value of a column.
const SUMMARIES: [&str; 12] = [
    "sum", "mean", "std", "var", "min", "max", "median", "nansum", "nanmean", "nanstd", "nanvar",
    "count",
];
pub const DRAWS: [&str; 3] = ["uniform", "normal", "integers"];

/// The shape of a term, as far as that shows before it has a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    One,
    Rows,
    Unknown,
}

/// What a formula asks of a column's extent.
#[derive(Clone, Copy)]
pub enum Measure {
    Length,
    Shape,
}

impl<'a> Rewriter<'a, '_> {
    /// That of the term in hand, which has this value. `function` is the first name of any that it calls.
    pub(super) fn extent(&self, value: Value, function: Option<&str>) -> Extent {
        let term = self.old[self.at];
        let widest =
            term.parts().into_iter().map(|part| self.extents[part]).fold(Extent::One, Extent::max);
        match (value, term, function) {
            (Value::Column(..), ..) => Extent::Rows,
            (Value::Rows(Measure::Length), ..)
            | (_, Term::Number(_) | Term::Text(_) | Term::None, _) => Extent::One,
            (_, Term::Name(name), _) if !self.columns.arrays.contains(name.as_str()) => Extent::One,
            (.., Some(name)) if DRAWS.contains(&name) => Extent::Unknown,
            (.., Some(name)) if SUMMARIES.contains(&name) && widest <= Extent::Rows => Extent::One,
            (.., Some(name))
                if isobit_ir::is_elementwise(name)
                    || ALONG.contains(&name)
                    || name.starts_with("rolling_") =>
            {
                widest
            }
            _ => Extent::Unknown,
        }
    }

    /// The table's length or shape, as whole numbers that are known before the run.
    pub(super) fn measure(&mut self, measure: Measure) -> usize {
        let rows = self.input(Origin::Length);
        match measure {
            Measure::Length => self.apply("len", &[rows]),
            Measure::Shape => self.apply("shape", &[rows]),
        }
    }

    /// The number of rows, as a reduction.
    pub(super) fn count_rows(&mut self) -> usize {
        let zeros = self.input(Origin::Length);
        let each = self.apply("logical_not", &[zeros]);
        self.apply("count_nonzero", &[each])
    }

    pub(super) fn count_values(&mut self, x: usize) -> Result<usize> {
        let is_there = if self.has_texts(x) {
            let operands = [self.texts(x)?, self.text_id(&"".into())];
            self.apply("!=", &operands)
        } else {
            let values = if self.has_dates(x) { self.dates(x)?.local } else { self.number(x)? };
            self.apply("==", &[values, values])
        };
        Ok(self.apply("count_nonzero", &[is_there]))
    }

    /// A call of one of [`DRAWS`]. One with a draw for each row takes the row's number in the table,
    /// so it streams, and no two groups get the same draws.
    pub(super) fn draw(&mut self, name: &str, arguments: &Arguments) -> Result<usize> {
        let is_shape =
            |place: usize| arguments[place].0.as_ref().map_or(place == 1, |word| word == "shape");
        let shape = (0..arguments.len()).find(|&place| is_shape(place));
        let is_for_each_row = match shape.map(|place| arguments[place].1) {
            Some(old) if !matches!(self.old[old], Term::None) => {
                matches!(self.values[old], Value::Rows(_))
            }
            _ => {
                arguments.iter().map(|argument| self.extents[argument.1]).max()
                    == Some(Extent::Rows)
            }
        };
        if !is_for_each_row || arguments.iter().any(|argument| argument.0.as_deref() == Some("at"))
        {
            return self.copy(&[]);
        }
        let mut new = Vec::new();
        for (place, (keyword, old)) in arguments.iter().enumerate() {
            new.push((
                keyword.clone(),
                if shape == Some(place) { self.push(Term::None) } else { self.number(*old)? },
            ));
        }
        new.push((Some("at".into()), self.input(Origin::RowNumber)));
        Ok(self.push(Term::Call { function: name.into(), arguments: new }))
    }
}
