//! Making a lambda's body a program of its own.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::{Program, Term, Tree};

/// Which terms of a tree use a lambda's parameters.
pub struct Scope {
    parameters: Range<usize>,
    /// One for each term from the first parameter on.
    dependent: Vec<bool>,
}

impl Scope {
    /// The scope of the terms at the places `parameters`.
    pub fn new(tree: &Tree, parameters: Range<usize>) -> Self {
        let mut scope = Self { dependent: vec![true; parameters.len()], parameters };
        for (term, _) in &tree.terms[scope.parameters.end..] {
            let is_dependent = term.parts().into_iter().any(|part| scope.contains(part));
            scope.dependent.push(is_dependent);
        }
        scope
    }

    /// Whether this term is a parameter, or uses one.
    pub fn contains(&self, id: usize) -> bool {
        id.checked_sub(self.parameters.start).is_some_and(|place| self.dependent[place])
    }

    /// The lambda that gives the term `result`. It captures the terms outside the scope that it uses.
    pub fn lambda(&self, tree: &Tree, result: usize) -> Term {
        let mut captures = BTreeSet::new();
        let mut members = BTreeSet::new();
        let mut stack = vec![result];
        while let Some(id) = stack.pop() {
            let term = &tree.terms[id].0;
            // What a list stands for depends on the call that it is given to.
            if !self.contains(id) && !matches!(term, Term::Tuple(_)) {
                captures.insert(id);
            } else if !self.parameters.contains(&id) && members.insert(id) {
                stack.extend(term.parts());
            }
        }
        let mut body = Tree { text: tree.text.clone(), ..Tree::default() };
        let mut places = HashMap::new();
        for id in self.parameters.clone().chain(captures.iter().copied()) {
            places.insert(id, body.terms.len());
            let name = tree.text_of(id).chars().take(64).collect();
            body.terms.push((Term::Name(name), tree.terms[id].1.clone()));
        }
        for id in members {
            let (term, span) = &tree.terms[id];
            places.insert(id, body.terms.len());
            body.terms.push((term.map(|part| places[part]), span.clone()));
        }
        body.outputs.push(("result".into(), places[&result]));
        Term::Lambda {
            arity: self.parameters.len(),
            body: Program(Arc::new(body)),
            captures: captures.into_iter().collect(),
        }
    }
}
