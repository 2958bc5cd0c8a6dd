//! Equality, which texts have as well as numbers and dates.

use std::sync::Arc;

use isobit_files::{Content, DateError, Moment, TextIds};
use isobit_ir::Term;

use super::{Origin, Result, Rewriter, Value};

/// The place of the list, if a term is `isin(x, [...])`.
pub fn choices_of(term: &Term, terms: &[&Term]) -> Option<usize> {
    match term {
        Term::Call { function, arguments } if function == "isin" => arguments
            .get(1)
            .map(|list| list.1)
            .filter(|&list| matches!(terms[list], Term::Tuple(_))),
        _ => None,
    }
}

impl<'a> Rewriter<'a, '_> {
    pub(super) fn has_texts(&self, old: usize) -> bool {
        matches!(
            self.values[old],
            Value::Texts(_) | Value::Literal(_) | Value::Column(_, Content::Texts)
        )
    }

    pub(super) fn text_id(&mut self, text: &Arc<str>) -> usize {
        let next = self.texts.len();
        let id = *self.texts.entry(text.clone()).or_insert(next);
        self.constant(id as i64)
    }

    /// An old term where texts are needed.
    pub(super) fn texts(&mut self, old: usize) -> Result<usize> {
        match self.values[old] {
            Value::Texts(term) => Ok(term),
            Value::Literal(text) => Ok(self.text_id(text)),
            Value::Column(name, _) => Ok(self.input(Origin::Text(name))),
            Value::Dates(_) => self.fail("a date is here with a text that is no date"),
            Value::Plain(_) | Value::Whole(_) | Value::Rows(_) => {
                self.fail("a number is here with a text; a number has no quotes")
            }
        }
    }

    /// Whether `==` takes `a` and `b` as dates because of what `a` is.
    fn asks_for_dates(&self, a: usize, b: usize) -> bool {
        match (self.values[a], self.values[b]) {
            (Value::Dates(_), _) => true,
            // A text such as `n/a` is looked for as it is, and `2024-13-01` is a slip.
            (Value::Column(_, Content::Dates(_)), Value::Literal(text)) => {
                text.contains(|c: char| c.is_ascii_digit())
            }
            (Value::Column(_, Content::Dates(_)), _) => !self.has_texts(b),
            // Dates such as 20240131 look like numbers.
            (Value::Column(_, Content::Numbers | Content::Missing), Value::Literal(text)) => {
                text.parse::<f64>().is_err()
                    && Moment::parse(text.as_bytes(), None) != Err(DateError::NotADate)
            }
            _ => false,
        }
    }

    /// The truth that the text `b` spells, if `a` is a column of truths or numbers. Files spell
    /// truths in many ways, and Parquet in none.
    fn truth_beside(&self, a: usize, b: usize) -> Option<bool> {
        match (self.values[a], self.values[b]) {
            (Value::Column(_, Content::Numbers), Value::Literal(text)) => {
                text.to_ascii_lowercase().parse().ok()
            }
            _ => None,
        }
    }

    pub(super) fn equality(&mut self, operator: &str, a: usize, b: usize) -> Result<usize> {
        let is_plain = |old: usize| matches!(self.values[old], Value::Plain(_) | Value::Whole(_));
        let is_column = |old: usize| matches!(self.values[old], Value::Column(..));
        // The reader names the cell of a column of texts that is compared with numbers.
        let is_for_reader = is_plain(a) && is_column(b) || is_column(a) && is_plain(b);
        let truth = self.truth_beside(a, b).map(|truth| (a, truth));
        let operands = if let Some((column, truth)) =
            truth.or_else(|| self.truth_beside(b, a).map(|truth| (b, truth)))
        {
            [self.number(column)?, self.constant(i64::from(truth))]
        } else if self.asks_for_dates(a, b) || self.asks_for_dates(b, a) {
            self.comparable(a, b)?
        } else if (self.has_texts(a) || self.has_texts(b)) && !is_for_reader {
            [self.texts(a)?, self.texts(b)?]
        } else {
            [self.number(a)?, self.number(b)?]
        };
        Ok(self.apply(operator, &operands))
    }

    /// `isin(x, [...])`.
    pub(super) fn is_among(&mut self, x: usize, list: usize) -> Result<usize> {
        let mut any = None;
        for choice in self.old[list].parts() {
            let is_it = self.equality("==", x, choice)?;
            any = Some(any.map_or(is_it, |before| self.apply("|", &[before, is_it])));
        }
        any.map_or_else(|| self.fail("`isin` needs a list with something in it"), Ok)
    }

    /// A call that gives texts, if this is one.
    pub(super) fn call_on_texts(
        &mut self,
        name: &str,
        operands: &[usize],
    ) -> Result<Option<Value<'a>>> {
        let is_literal = |old: usize| matches!(self.values[old], Value::Literal(_));
        let given = match (name, operands) {
            ("where", &[_, a, b]) if self.has_texts(a) && self.has_texts(b) => {
                vec![None, Some(self.texts(a)?), Some(self.texts(b)?)]
            }
            ("shift" | "flip" | "roll" | "take" | "[]", &[x, ..])
                if self.has_texts(x) && !is_literal(x) =>
            {
                vec![Some(self.texts(x)?)]
            }
            ("bitwise_and" | "bitwise_or", _) if operands.iter().any(|&old| is_literal(old)) => {
                return self.fail("comparisons need brackets: `(shop != \"c\") & (x > 0)`");
            }
            _ => return Ok(None),
        };
        // These texts may meet those of other rows.
        self.text_ids = TextIds::Throughout;
        Ok(Some(Value::Texts(self.copy(&given)?)))
    }
}
