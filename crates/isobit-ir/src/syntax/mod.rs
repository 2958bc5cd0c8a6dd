//! Formulas before they have types.

mod expr;
mod lambda;
mod lexer;
mod parser;
mod postfix;
mod rewrite;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use expr::Expr;
use isobit_math::DefaultRounding;

use crate::error::{Result, fail};
use crate::functions::{KeyArguments, key_arguments};
use crate::{DType, Scalar};

/// The longest formula, in bytes.
pub const MAX_FORMULA_BYTES: usize = 1 << 20;
/// The deepest nesting of brackets, calls, signs and powers.
pub const MAX_NESTING: usize = 200;

/// A formula: statements that define named outputs from named inputs.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Arc<Tree>);

/// Terms, each after those that it uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    pub text: Arc<str>,
    pub terms: Vec<(Term, Range<usize>)>,
    pub names: Vec<String>,
    /// The names that statements define, for suggestions.
    pub locals: Vec<String>,
    pub outputs: Vec<(String, usize)>,
    /// [`Program::keys`], once a name has been looked up in them.
    keys: OnceLock<HashSet<String>>,
}

/// A term, whose parts are of type `T`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Term<T = usize> {
    Name(String),
    Number(Scalar),
    Text(Arc<str>),
    None,
    /// `...` in an index.
    Ellipsis,
    /// `start:stop:step` in an index.
    Slice([T; 3]),
    /// A tuple or a list.
    Tuple(Vec<T>),
    /// A function to give to another. The first terms of its body are names that stand for its
    /// parameters and then for `captures`, which are all that it uses of the formula around it.
    Lambda {
        arity: usize,
        body: Program,
        captures: Vec<T>,
    },
    /// Result `index` of the `count` that a call gives.
    Part {
        of: T,
        index: usize,
        count: usize,
    },
    /// A function or an operator, with the keyword of each argument that has one.
    Call {
        function: String,
        arguments: Vec<(Option<String>, T)>,
    },
}

impl<T> Term<T> {
    /// The same with other parts.
    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> Term<U> {
        match self {
            Self::Name(name) => Term::Name(name.clone()),
            Self::Number(number) => Term::Number(*number),
            Self::Text(text) => Term::Text(text.clone()),
            Self::None => Term::None,
            Self::Ellipsis => Term::Ellipsis,
            Self::Slice(parts) => Term::Slice(parts.each_ref().map(change)),
            Self::Tuple(parts) => Term::Tuple(parts.iter().map(change).collect()),
            Self::Lambda { arity, body, captures } => Term::Lambda {
                arity: *arity,
                body: body.clone(),
                captures: captures.iter().map(change).collect(),
            },
            &Self::Part { ref of, index, count } => Term::Part { of: change(of), index, count },
            Self::Call { function, arguments } => Term::Call {
                function: function.clone(),
                arguments: arguments.iter().map(|(key, x)| (key.clone(), change(x))).collect(),
            },
        }
    }
}

impl Term {
    /// The places of the terms that it uses.
    pub fn parts(&self) -> Vec<usize> {
        let mut parts = Vec::new();
        self.map(|&part| parts.push(part));
        parts
    }
}

impl Tree {
    /// A term as it is written, for a message.
    pub fn text_of(&self, id: usize) -> &str {
        match &self.terms[id] {
            (Term::Name(name), _) => name,
            (_, span) => &self.text[span.clone()],
        }
    }
}

impl Program {
    /// Parses a formula.
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_FORMULA_BYTES {
            fail!(Syntax, "the formula has {} bytes; the limit is {MAX_FORMULA_BYTES}", text.len());
        }
        let _rounding = DefaultRounding::enter();
        parser::parse(text.into()).map(|tree| Self(Arc::new(tree)))
    }

    /// The names that it reads and does not define, in order of first use.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.names.iter().map(String::as_str)
    }

    /// The value of `pi`, `e`, `inf` or `nan`, which a name has when no input has that name.
    pub fn constant(name: &str) -> Option<f64> {
        match name {
            "pi" => Some(std::f64::consts::PI),
            "e" => Some(std::f64::consts::E),
            "inf" => Some(f64::INFINITY),
            "nan" => Some(f64::from_bits(0x7ff8 << 48)),
            _ => None,
        }
    }

    /// The names of its outputs, in order.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.outputs.iter().map(|(name, _)| name.as_str())
    }

    /// Its terms, each after those that it uses. A term names its parts by their places here.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = &Term> {
        self.0.terms.iter().map(|(term, _)| term)
    }

    /// For each output, the place of its term among [`Program::terms`].
    pub fn roots(&self) -> impl ExactSizeIterator<Item = usize> {
        self.0.outputs.iter().map(|&(_, root)| root)
    }

    /// The same with each output cast to a type, in order.
    pub fn with_output_types(&self, dtypes: &[DType]) -> Self {
        let mut tree = Tree::clone(&self.0);
        for ((_, root), dtype) in tree.outputs.iter_mut().zip(dtypes) {
            let cast = Term::Call { function: dtype.name().into(), arguments: vec![(None, *root)] };
            tree.terms.push((cast, tree.terms[*root].1.clone()));
            *root = tree.terms.len() - 1;
        }
        Self(Arc::new(tree))
    }

    /// The error for the first name that is neither `available` nor a constant, if there is one.
    pub fn check_names(&self, available: &[&str]) -> Result<()> {
        let known: HashSet<_> = available.iter().copied().collect();
        for (term, span) in &self.0.terms {
            if let Term::Name(name) = term
                && !known.contains(name.as_str())
                && Self::constant(name).is_none()
            {
                let locals = self.0.locals.iter().map(String::as_str).filter(|local| local != name);
                let candidates =
                    available.iter().copied().chain(locals).chain(["pi", "inf", "nan"]);
                let message = format!("unknown name `{name}`{}", crate::nearest(name, candidates));
                let error = crate::Error::new(crate::ErrorKind::Name, message);
                return Err(error.at(&self.0.text, span.clone()));
            }
        }
        Ok(())
    }

    /// Whether the input `name` is among [`Program::keys`].
    pub fn is_only_a_key(&self, name: &str) -> bool {
        let find = || self.keys().into_iter().map(String::from).collect();
        self.0.keys.get_or_init(find).contains(name)
    }

    /// The inputs that are used only as keys of `group_` functions, so that any numbering of their
    /// distinct values will do.
    pub fn keys(&self) -> HashSet<&str> {
        let mut values: Vec<_> = self.roots().collect();
        for term in self.terms() {
            match term {
                Term::Call { function, arguments } => {
                    let keys = key_arguments(function);
                    let is_key = |place: usize, keyword: &Option<String>| match (keys, keyword) {
                        (None, _) => false,
                        (Some(_), Some(keyword)) => keyword == "key",
                        (Some(KeyArguments::Second), None) => place == 1,
                        (Some(KeyArguments::All), None) => true,
                    };
                    let others = (0..).zip(arguments).filter(|(at, given)| !is_key(*at, &given.0));
                    values.extend(others.map(|(_, given)| given.1));
                }
                other => values.extend(other.parts()),
            }
        }
        let mut keys: HashSet<_> = self.names().collect();
        for id in values {
            if let Term::Name(name) = &self.0.terms[id].0 {
                keys.remove(name.as_str());
            }
        }
        keys
    }
}

impl std::str::FromStr for Program {
    type Err = crate::Error;
    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}
