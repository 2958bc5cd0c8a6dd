//! What follows an operand: indices, attributes and methods. Also names that follow a module's.

use super::Term;
use super::lexer::Token;
use super::parser::Parser;
use crate::error::Result;
use crate::{DType, Program, Scalar};

/// Each attribute, and the function that gives it.
const ATTRIBUTES: [(&str, &str); 8] = [
    ("T", "transpose"),
    ("mT", "matrix_transpose"),
    ("real", "real"),
    ("imag", "imag"),
    ("shape", "shape"),
    ("size", "size"),
    ("ndim", "ndim"),
    ("dtype", ".dtype"),
];

/// The modules whose functions are found under their own names.
const MODULES: [&str; 7] = ["np", "numpy", "isobit", "math", "scipy", "linalg", "fft"];
const SUBMODULES: [&str; 4] = ["linalg", "fft", "special", "signal"];

fn attribute(name: &str) -> Option<&'static str> {
    ATTRIBUTES.iter().find(|each| each.0 == name).map(|each| each.1)
}

/// The language's name for a function that follows a dot. Python's own `max` and `min` never do.
fn qualified(name: &str) -> String {
    match name {
        "max" => "amax",
        "min" => "amin",
        "flatten" => "ravel",
        other => other,
    }
    .into()
}

/// The type that a bare name stands for where one is expected.
pub fn type_named(name: &str) -> Option<Term> {
    let dtype = match name {
        "float" => DType::F64,
        "int" => DType::I64,
        "complex" => DType::C128,
        _ => DType::from_name(name)?,
    };
    Some(Term::Text(dtype.numpy_name().into()))
}

impl<'a> Parser<'a> {
    /// The term `operand`, which starts at `start`, with all that follows it.
    pub fn postfixes(&mut self, mut operand: usize, start: usize) -> Result<usize> {
        loop {
            let term = if self.eat("[") {
                self.subscript(operand)?
            } else if self.eat(".") {
                self.member(operand)?
            } else {
                return Ok(operand);
            };
            operand = self.push(term, start);
        }
    }

    fn subscript(&mut self, operand: usize) -> Result<Term> {
        let mut items = vec![self.index()?];
        let mut is_tuple = false;
        while self.eat(",") {
            is_tuple = true;
            if self.peek() != Token::Symbol("]") {
                items.push(self.index()?);
            }
        }
        if !self.eat("]") {
            return Err(self.unexpected("`,` or `]`"));
        }
        // `x[(0, 1)]` is `x[0, 1]`, but `x[[0, 1]]` has an array of indices.
        if let (Term::Tuple(parts), span) = &self.tree.terms[items[0]]
            && !is_tuple
            && !self.lists.contains(span)
        {
            items = parts.clone();
        }
        let arguments = [operand].into_iter().chain(items).map(|id| (None, id)).collect();
        Ok(Term::Call { function: "[]".into(), arguments })
    }

    /// An expression, or a slice.
    fn index(&mut self) -> Result<usize> {
        let start = self.span().start;
        let first =
            if self.peek() == Token::Symbol(":") { self.bound() } else { self.expression(0) }?;
        if !self.eat(":") {
            return Ok(first);
        }
        let stop = self.bound()?;
        let step = if self.eat(":") { self.bound()? } else { self.nothing() };
        Ok(self.push(Term::Slice([first, stop, step]), start))
    }

    /// A part of a slice, which can be left out.
    fn bound(&mut self) -> Result<usize> {
        match self.peek() {
            Token::Symbol(":" | "," | "]") => Ok(self.nothing()),
            _ => self.expression(0),
        }
    }

    fn nothing(&mut self) -> usize {
        let end = self.tokens[self.next - 1].1.end;
        self.push(Term::None, end)
    }

    fn word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.peek() else {
            return Err(self.unexpected("a name after `.`"));
        };
        self.next += 1;
        Ok(word)
    }

    /// `x.T` is `transpose(x)`, and `x.sum(0)` is `sum(x, 0)`.
    fn member(&mut self, operand: usize) -> Result<Term> {
        let span = self.span();
        let name = self.word()?;
        if !self.eat("(") {
            let Some(function) = attribute(name) else {
                let known = ATTRIBUTES.map(|each| each.0).join(", ");
                let message = format!(
                    "there is no attribute `{name}`, only {known}; a method needs its brackets, \
                     and a name with a dot needs backticks: `Sepal.Length`"
                );
                return Err(self.error(message, span));
            };
            return Ok(Term::Call { function: function.into(), arguments: vec![(None, operand)] });
        }
        let mut arguments = self.arguments((name == "astype").then_some(0))?;
        let is_spread = arguments.len() > 1 && arguments.iter().all(|given| given.0.is_none());
        if is_spread && matches!(name, "reshape" | "transpose") {
            let parts = arguments.iter().map(|given| given.1).collect();
            arguments = vec![(None, self.push(Term::Tuple(parts), span.end))];
        }
        arguments.insert(0, (None, operand));
        Ok(Term::Call { function: qualified(name), arguments })
    }

    /// Whether `name`, which has just been taken, starts something like `np.sum(x)`.
    pub fn is_module(&self, name: &str) -> bool {
        let is_member = match self.tokens[self.next..] {
            [(Token::Symbol("."), _), (Token::Word(member), _), (next, _), ..] => {
                attribute(member).is_none() || next == Token::Symbol("(")
            }
            _ => false,
        };
        is_member && (MODULES.contains(&name) || name == "random") && !self.is_defined(name)
    }

    /// The function, constant or type that follows the name of `module`.
    pub fn member_of_module(&mut self, module: &'a str, start: usize) -> Result<Term> {
        let mut name = module;
        while self.eat(".") {
            let span = start..self.span().end;
            if name == "random" {
                let message = "random numbers take their seed: `uniform(seed, shape)` or \
                               `normal(seed, shape)`";
                return Err(self.error(message, span));
            } else if name != module && !SUBMODULES.contains(&name) {
                return Err(self.error(format!("`{name}` has no functions of its own"), span));
            }
            name = self.word()?;
        }
        if self.eat("(") {
            return self.call(qualified(name));
        }
        let constant = Program::constant(name).map(|value| Term::Number(Scalar::Float(value)));
        let found =
            constant.or_else(|| type_named(name)).or((name == "newaxis").then_some(Term::None));
        let span = start..self.tokens[self.next - 1].1.end;
        found.ok_or_else(|| {
            self.error(format!("`{name}` is no constant; a call needs its brackets"), span)
        })
    }
}
