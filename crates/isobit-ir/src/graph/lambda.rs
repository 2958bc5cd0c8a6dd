//! A lambda, as the function that is given it sees it.

use super::terms::Values;
use super::{Builder, TermValue};
use crate::Program;
use crate::error::{Result, fail};

/// A function that a formula writes out.
#[derive(Clone)]
pub(crate) struct Lambda<'g> {
    /// How many parameters it has.
    pub arity: usize,
    /// The values of those parts of its body that use no parameter.
    pub captures: Vec<TermValue<'g>>,
    pub(super) body: Program,
}

impl<'g> Lambda<'g> {
    /// Its result for these arguments.
    pub fn apply(&self, graph: &'g Builder, arguments: &[TermValue<'g>]) -> Result<TermValue<'g>> {
        self.apply_with(graph, arguments, &self.captures)
    }

    /// [`Lambda::apply`] in any graph, with a value of that graph for each capture.
    pub fn apply_with<'h>(
        &self,
        graph: &'h Builder,
        arguments: &[TermValue<'h>],
        captures: &[TermValue<'h>],
    ) -> Result<TermValue<'h>> {
        assert_eq!(captures.len(), self.captures.len());
        if arguments.len() != self.arity {
            let given = arguments.len();
            fail!(Type, "the lambda has {} parameters, but is given {given} values", self.arity);
        }
        let tree = &*self.body.0;
        let mut values = Values::new(graph, tree);
        values.all.extend(arguments.iter().chain(captures).cloned());
        while values.all.len() < tree.terms.len() {
            values.push_next(|_| unreachable!("a body's names are its parameters and captures"))?;
        }
        Ok(values.all.swap_remove(tree.outputs[0].1))
    }
}
