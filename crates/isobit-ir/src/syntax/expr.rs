//! Formulas built with Rust's operators.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::lambda::Scope;
use super::{Program, Term, Tree};
use crate::Scalar;

/// An expression. Cloning shares it. Every function of the language is reached by [`Expr::call`].
#[derive(Clone)]
pub struct Expr(Arc<Term<Expr>>);

impl Expr {
    /// The input with this name.
    pub fn input(name: &str) -> Self {
        Self(Arc::new(Term::Name(name.into())))
    }

    /// A call of a function or operator, such as `"where"` or `"<"`.
    pub fn call(function: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        let arguments = arguments.into_iter().map(|argument| (None, argument)).collect();
        Self(Arc::new(Term::Call { function: function.into(), arguments }))
    }

    /// A function of this one operand, such as `"exp"` or `"sum"`.
    pub fn apply(&self, function: &str) -> Self {
        Self::call(function, [self.clone()])
    }

    /// This call with one more argument, such as `axis`. Anything but a call is kept as it is, and
    /// `validate` reports the stray argument.
    pub fn with(&self, keyword: &str, value: impl Into<Self>) -> Self {
        let (function, mut arguments) = match &*self.0 {
            Term::Call { function, arguments } => (function.clone(), arguments.clone()),
            _ => ("positive".into(), vec![(None, self.clone())]),
        };
        arguments.push((Some(keyword.into()), value.into()));
        Self(Arc::new(Term::Call { function, arguments }))
    }

    /// A tuple, such as the axes of a reduction.
    pub fn tuple(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self(Arc::new(Term::Tuple(parts.into_iter().map(Into::into).collect())))
    }

    /// A text, such as the `mode` of `convolve`.
    pub fn text(text: &str) -> Self {
        Self(Arc::new(Term::Text(text.into())))
    }

    /// `None`, which in an index is a new axis.
    pub fn none() -> Self {
        Self(Arc::new(Term::None))
    }

    /// `...` in an index.
    pub fn ellipsis() -> Self {
        Self(Arc::new(Term::Ellipsis))
    }

    /// `start:stop:step` in an index. Either end can be `None`.
    pub fn slice(start: impl Into<Option<i64>>, stop: impl Into<Option<i64>>, step: i64) -> Self {
        let parts = [start.into(), stop.into(), Some(step)];
        Self(Arc::new(Term::Slice(parts.map(|part| part.map_or_else(Self::none, Self::from)))))
    }

    /// NumPy's `self[indices]`. So `x[1:-1, None, 0]` is
    /// `x.at([Expr::slice(1, -1, 1), Expr::none(), 0.into()])`.
    pub fn at(&self, indices: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::call("[]", [self.clone()].into_iter().chain(indices.into_iter().map(Into::into)))
    }

    /// A function to give to another: `Expr::lambda(|[a, b]| a * b)`.
    pub fn lambda<const N: usize>(body: impl FnOnce([Self; N]) -> Self) -> Self {
        let parameters: [Self; N] = std::array::from_fn(|place| Self::input(&format!("_{place}")));
        let result = body(parameters.clone());
        let mut flat = Flattened::default();
        for parameter in &parameters {
            flat.add(parameter);
        }
        let result = flat.add(&result);
        let lambda = Scope::new(&flat.tree, 0..N).lambda(&flat.tree, result);
        Self(Arc::new(lambda.map(|&id| flat.expressions[id].clone())))
    }

    /// Both results of a function that has two.
    pub fn pair(&self) -> [Self; 2] {
        [0, 1].map(|index| Self(Arc::new(Term::Part { of: self.clone(), index, count: 2 })))
    }
}

impl Drop for Expr {
    /// Frees a long chain without recursion.
    fn drop(&mut self) {
        let mut parts = Vec::new();
        let open = |expr: &mut Self, parts: &mut Vec<Self>| {
            if let Some(term) = Arc::get_mut(&mut expr.0) {
                std::mem::replace(term, Term::None).map(|part| parts.push(part.clone()));
            }
        };
        open(self, &mut parts);
        while let Some(mut part) = parts.pop() {
            open(&mut part, &mut parts);
        }
    }
}

/// Expressions as the terms of a tree.
#[derive(Default)]
struct Flattened {
    tree: Tree,
    /// The expression of each term.
    expressions: Vec<Expr>,
    ids: HashMap<*const Term<Expr>, usize>,
    names: HashSet<String>,
}

impl Flattened {
    /// Adds an expression and all that it uses, and gives the place of its term.
    fn add(&mut self, root: &Expr) -> usize {
        let mut stack = vec![(root.clone(), false)];
        while let Some((expr, parts_done)) = stack.pop() {
            if self.ids.contains_key(&Arc::as_ptr(&expr.0)) {
                continue;
            }
            if !parts_done {
                stack.push((expr.clone(), true));
                let first = stack.len();
                expr.0.map(|part| stack.push((part.clone(), false)));
                stack[first..].reverse();
                continue;
            }
            if let Term::Name(name) = &*expr.0
                && self.names.insert(name.clone())
            {
                self.tree.names.push(name.clone());
            }
            self.tree.terms.push((expr.0.map(|part| self.ids[&Arc::as_ptr(&part.0)]), 0..0));
            self.ids.insert(Arc::as_ptr(&expr.0), self.expressions.len());
            self.expressions.push(expr);
        }
        self.ids[&Arc::as_ptr(&root.0)]
    }
}

impl Program {
    /// The program with these named outputs.
    pub fn new<'a>(outputs: impl IntoIterator<Item = (&'a str, Expr)>) -> Self {
        let mut flat = Flattened::default();
        for (name, root) in outputs {
            let id = flat.add(&root);
            flat.tree.outputs.push((name.into(), id));
        }
        Self(Arc::new(flat.tree))
    }
}

impl From<Expr> for Program {
    /// The program whose one output is named `result`.
    fn from(expr: Expr) -> Self {
        Self::new([("result", expr)])
    }
}

impl<T: Into<Scalar>> From<T> for Expr {
    fn from(number: T) -> Self {
        Self(Arc::new(Term::Number(number.into())))
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $symbol:literal),+) => {$(
        operators!(@one $trait $method $symbol [B: Into<Expr>] Expr, B);
        operators!(@one $trait $method $symbol [B: Into<Expr>] &Expr, B);
        operators!(@one $trait $method $symbol [] f64, Expr);
        operators!(@one $trait $method $symbol [] f64, &Expr);
        operators!(@one $trait $method $symbol [] i64, Expr);
        operators!(@one $trait $method $symbol [] i64, &Expr);
    )+};
    (@one $trait:ident $method:ident $symbol:literal [$($generics:tt)*] $left:ty, $right:ty) => {
        impl<$($generics)*> std::ops::$trait<$right> for $left {
            type Output = Expr;
            fn $method(self, right: $right) -> Expr {
                Expr::call($symbol, [self.into(), right.into()])
            }
        }
    };
}
operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/", Rem rem "%");
operators!(BitAnd bitand "&", BitOr bitor "|", BitXor bitxor "^", Shl shl "<<", Shr shr ">>");

macro_rules! signs {
    ($($trait:ident $method:ident $function:literal $type:ty),+) => {$(
        impl std::ops::$trait for $type {
            type Output = Expr;
            fn $method(self) -> Expr {
                self.apply($function)
            }
        }
    )+};
}
signs!(Neg neg "negative" Expr, Neg neg "negative" &Expr, Not not "~" Expr, Not not "~" &Expr);
