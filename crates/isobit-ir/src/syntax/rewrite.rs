//! Making a program from the terms of another.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Program, Term, Tree};
use crate::error::{Result, fail};
use crate::{Error, ErrorKind};

impl Program {
    /// A program with these terms, whose outputs are the `roots`. Each term comes with the place of
    /// the term of this program that messages point at for it.
    #[doc(hidden)]
    pub fn rewritten(&self, terms: Vec<(Term, usize)>, roots: &[usize]) -> Result<Self> {
        let old = &*self.0;
        let mut tree =
            Tree { text: old.text.clone(), locals: old.locals.clone(), ..Tree::default() };
        let mut named = HashSet::new();
        for (place, (term, origin)) in terms.into_iter().enumerate() {
            if origin >= old.terms.len() || term.parts().iter().any(|&part| part >= place) {
                fail!(Syntax, "term {place} refers to one that is not there");
            }
            if let Term::Name(name) = &term
                && named.insert(name.clone())
            {
                tree.names.push(name.clone());
            }
            tree.terms.push((term, old.terms[origin].1.clone()));
        }
        if roots.len() != old.outputs.len() || roots.iter().any(|&root| root >= tree.terms.len()) {
            fail!(Syntax, "each output needs one of the terms");
        }
        tree.outputs = self.outputs().map(String::from).zip(roots.iter().copied()).collect();
        Ok(Self(Arc::new(tree)))
    }

    /// An error that points at the term in this place.
    #[doc(hidden)]
    pub fn error_at(&self, term: usize, kind: ErrorKind, message: String) -> Error {
        let error = Error::new(kind, message);
        match self.0.terms.get(term) {
            Some((_, span)) => error.at(&self.0.text, span.clone()),
            None => error,
        }
    }
}
