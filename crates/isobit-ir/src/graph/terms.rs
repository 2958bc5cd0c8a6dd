//! From terms to their values, one after another.

use super::{Builder, Lambda, TermValue};
use crate::error::{Result, fail};
use crate::functions::{self, CallArgument};
use crate::syntax::{Term, Tree};

/// The most items of lists that a formula may handle, where each use of a list counts. Lists of
/// lists could otherwise grow exponentially.
const MOST_ITEMS: usize = 1 << 21;
/// The deepest nesting of lists: one for each axis of an array.
const MOST_NESTED: usize = 64;

/// The values of a tree's first terms.
pub(super) struct Values<'a, 'g> {
    graph: &'g Builder,
    tree: &'a Tree,
    pub all: Vec<TermValue<'g>>,
    items: usize,
}

impl<'a, 'g> Values<'a, 'g> {
    pub fn new(graph: &'g Builder, tree: &'a Tree) -> Self {
        Self { graph, tree, all: Vec::new(), items: 0 }
    }

    /// Evaluates the next term. `input` gives the value of a name.
    pub fn push_next(&mut self, input: impl Fn(&str) -> Result<TermValue<'g>>) -> Result<()> {
        let tree = self.tree;
        let (term, span) = &tree.terms[self.all.len()];
        let placed = |error: crate::Error| error.at(&tree.text, span.clone());
        let checks = self.graph.checks.borrow().len();
        let value = self.evaluate(term, input).map_err(placed)?;
        self.all.push(value);
        for (_, error) in &mut self.graph.checks.borrow_mut()[checks..] {
            *error = placed(error.clone());
        }
        Ok(())
    }

    fn evaluate(
        &mut self,
        term: &Term,
        input: impl Fn(&str) -> Result<TermValue<'g>>,
    ) -> Result<TermValue<'g>> {
        let tree = self.tree;
        Ok(match term {
            Term::Name(name) => input(name)?,
            Term::Number(number) => self.graph.number(*number, None),
            Term::Text(text) => TermValue::Text(text.clone()),
            Term::None => TermValue::None,
            Term::Ellipsis => TermValue::Ellipsis,
            Term::Slice(parts) => {
                let [start, stop, step] = parts.map(|id| bound(&self.all[id]));
                TermValue::Slice([start?, stop?, step?])
            }
            Term::Tuple(parts) => TermValue::Tuple(self.copies(parts)?),
            &Term::Part { of, index, count } => part(&self.all[of], index, count)?,
            Term::Lambda { arity, body, captures } => TermValue::Lambda(Lambda {
                arity: *arity,
                captures: self.copies(captures)?,
                body: body.clone(),
            }),
            Term::Call { function, arguments } => {
                let mut given = Vec::with_capacity(arguments.len());
                for &(ref keyword, id) in arguments {
                    let is_list = matches!(tree.terms[id].0, Term::Tuple(_));
                    let argument =
                        CallArgument { value: self.copy(id)?, text: tree.text_of(id), is_list };
                    given.push((keyword.as_deref(), argument));
                }
                functions::call(self.graph, function, given)?
            }
        })
    }

    fn copy(&mut self, id: usize) -> Result<TermValue<'g>> {
        self.items += items(&self.all[id], 0)?;
        if self.items > MOST_ITEMS {
            fail!(
                Value,
                "the formula uses over {MOST_ITEMS} items of lists; give arrays as inputs"
            );
        }
        Ok(self.all[id].clone())
    }

    fn copies(&mut self, ids: &[usize]) -> Result<Vec<TermValue<'g>>> {
        ids.iter().map(|&id| self.copy(id)).collect()
    }
}

/// How many values lie inside one that is `depth` lists deep.
fn items(value: &TermValue, depth: usize) -> Result<usize> {
    let (TermValue::Tuple(parts) | TermValue::Lambda(Lambda { captures: parts, .. })) = value
    else {
        return Ok(0);
    };
    if depth == MOST_NESTED {
        fail!(Shape, "lists nest more than {MOST_NESTED} deep, the limit");
    }
    parts.iter().map(|part| Ok(1 + items(part, depth + 1)?)).sum()
}

/// A part of a slice.
fn bound(value: &TermValue) -> Result<Option<i64>> {
    match (value, value.whole()) {
        (TermValue::None, _) => Ok(None),
        (_, Some(number)) => Ok(Some(number)),
        (&TermValue::Integer(huge, _), _) => Ok(Some(huge.signum() as i64 * i64::MAX)),
        _ => fail!(
            Type,
            "a slice takes whole numbers that depend on no array's elements; to start at a \
             computed place, write `x[start + arange(count)]`"
        ),
    }
}

fn part<'g>(value: &TermValue<'g>, index: usize, count: usize) -> Result<TermValue<'g>> {
    match value {
        TermValue::Tuple(parts) if parts.len() == count => Ok(parts[index].clone()),
        TermValue::Tuple(parts) => fail!(Type, "{count} names are given to {} values", parts.len()),
        _ => fail!(Type, "{count} names are given to one value"),
    }
}
