//! Tokens to terms, with Python's precedence.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::lambda::Scope;
use super::lexer::{Token, tokens, unescaped};
use super::postfix::type_named;
use super::{MAX_NESTING, Term, Tree};
use crate::error::Result;
use crate::{Error, ErrorKind, Scalar, functions};

const COMPARISON: u8 = 1;
const SIGN: u8 = 8;

/// A binary operator's binding strength.
fn strength(symbol: &str) -> Option<u8> {
    Some(match symbol {
        "<" | "<=" | ">" | ">=" | "==" | "!=" => COMPARISON,
        "|" => 2,
        "^" => 3,
        "&" => 4,
        "<<" | ">>" => 5,
        "+" | "-" => 6,
        "*" | "/" | "//" | "%" | "@" => 7,
        "**" => 9,
        _ => return None,
    })
}

pub struct Parser<'a> {
    pub tokens: Vec<(Token<'a>, Range<usize>)>,
    pub next: usize,
    depth: usize,
    pub tree: Tree,
    /// The places of the tuples that are in square brackets.
    pub lists: HashSet<Range<usize>>,
    defined: HashMap<&'a str, usize>,
}

pub fn parse(text: Arc<str>) -> Result<Tree> {
    let tree = Tree { text: text.clone(), ..Tree::default() };
    let mut parser = Parser {
        tokens: tokens(&text)?,
        next: 0,
        depth: 0,
        tree,
        lists: HashSet::new(),
        defined: HashMap::new(),
    };
    let mut assigned = Vec::new();
    let mut bare = None;
    while parser.peek() != Token::End {
        if parser.peek() == Token::Break {
            parser.next += 1;
            continue;
        }
        let start = parser.span();
        let targets = parser.targets();
        let value = parser.list(None)?;
        if !matches!(parser.peek(), Token::Break | Token::End) {
            return Err(parser.unexpected("an operator or the end of the statement"));
        }
        if targets.is_empty() && bare.replace(value).is_some() {
            let message = "only one statement can be a bare expression; name each: `a = ...`";
            return Err(parser.error(message, start));
        }
        for (index, &name) in targets.iter().enumerate() {
            let part = Term::Part { of: value, index, count: targets.len() };
            let id = if targets.len() == 1 { value } else { parser.push(part, start.start) };
            parser.defined.insert(name, id);
            assigned.push(name);
        }
    }
    let mut seen = HashSet::new();
    assigned.retain(|name| seen.insert(*name));
    let named = assigned.iter().filter(|name| !name.starts_with('_'));
    parser.tree.outputs = match bare {
        Some(value) => vec![("result".into(), value)],
        None => named.map(|name| (name.to_string(), parser.defined[name])).collect(),
    };
    if parser.tree.outputs.is_empty() {
        let why = if assigned.is_empty() { "it is empty" } else { "every name starts with `_`" };
        return Err(parser.error(format!("the formula has no output: {why}"), parser.span()));
    }
    parser.tree.locals = assigned.into_iter().map(String::from).collect();
    Ok(parser.tree)
}

impl<'a> Parser<'a> {
    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    pub fn span(&self) -> Range<usize> {
        self.tokens[self.next].1.clone()
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    pub fn error(&self, message: impl Into<String>, span: Range<usize>) -> Error {
        Error::new(ErrorKind::Syntax, message).at(&self.tree.text, span)
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let message = match self.peek() {
            Token::Word("and" | "or" | "not") => {
                "use `&`, `|` and `~` on arrays, with brackets: `(a > 0) & (b > 0)`".into()
            }
            Token::Word("if") => "use `where(condition, a, b)` to choose".into(),
            Token::Symbol("=") if self.tokens[self.next.max(1) - 1].0 == Token::Symbol("]") => {
                "elements cannot be assigned to; `scatter` and `where` give a changed copy".into()
            }
            Token::Symbol("=") => format!("expected {wanted}, found `=`; `==` compares"),
            Token::End | Token::Break => format!("expected {wanted}, but the statement ends"),
            _ => format!("expected {wanted}, found `{}`", &self.tree.text[self.span()]),
        };
        self.error(message, self.span())
    }

    /// Adds a term whose text runs from `start` to the last token taken.
    pub fn push(&mut self, term: Term, start: usize) -> usize {
        self.tree.terms.push((term, start..self.tokens[self.next - 1].1.end));
        self.tree.terms.len() - 1
    }

    fn operator(&mut self, symbol: &str, operands: &[usize], start: usize) -> usize {
        let arguments = operands.iter().map(|&operand| (None, operand)).collect();
        self.push(Term::Call { function: symbol.into(), arguments }, start)
    }

    /// The names of `a, b =`, if the statement starts so.
    fn targets(&mut self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for pair in self.tokens[self.next..].chunks_exact(2) {
            let (Token::Word(name) | Token::Quoted(name)) = pair[0].0 else { break };
            names.push(name);
            match pair[1].0 {
                Token::Symbol(",") => {}
                Token::Symbol("=") => {
                    self.next += 2 * names.len();
                    return names;
                }
                _ => break,
            }
        }
        Vec::new()
    }

    /// One expression, or a tuple of several, up to the bracket `close`.
    fn list(&mut self, close: Option<&str>) -> Result<usize> {
        let start = self.tokens[self.next - usize::from(close.is_some())].1.start;
        let mut items = Vec::new();
        let mut tuple = close == Some("]");
        while close.is_none_or(|close| self.peek() != Token::Symbol(close)) {
            items.push(self.expression(0)?);
            if !self.eat(",") {
                break;
            }
            tuple = true;
        }
        if let Some(close) = close.filter(|close| !self.eat(close)) {
            return Err(self.unexpected(&format!("`{close}`")));
        }
        if items.len() == 1 && !tuple {
            return Ok(items[0]);
        }
        let id = self.push(Term::Tuple(items), start);
        if close == Some("]") {
            self.lists.insert(self.tree.terms[id].1.clone());
        }
        Ok(id)
    }

    /// An expression whose operators all bind more strongly than `above`.
    pub fn expression(&mut self, above: u8) -> Result<usize> {
        let start = self.span().start;
        let mut left = self.nested(Self::operand)?;
        let mut compared = None;
        while let Token::Symbol(symbol) = self.peek()
            && let Some(strength) = strength(symbol).filter(|&strength| strength > above)
        {
            self.next += 1;
            let right = match symbol {
                "**" => self.nested(|parser| parser.expression(SIGN))?,
                _ => self.expression(strength)?,
            };
            left = match compared {
                // `a < b < c` is `(a < b) & (b < c)`.
                Some(middle) => {
                    let link = self.operator(symbol, &[middle, right], start);
                    self.operator("&", &[left, link], start)
                }
                None => self.operator(symbol, &[left, right], start),
            };
            compared = (strength == COMPARISON).then_some(right);
        }
        Ok(left)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<usize>) -> Result<usize> {
        if self.depth > MAX_NESTING {
            let message = format!("the formula nests more than {MAX_NESTING} deep, the limit");
            return Err(self.error(message, self.span()));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn operand(&mut self) -> Result<usize> {
        let start = self.span().start;
        let function = match self.tokens[self.next..] {
            [(Token::Symbol("-"), _), ..] => "negative",
            [(Token::Symbol("+"), _), ..] => "positive",
            [(Token::Symbol("~"), _), ..] => "~",
            // Anywhere else, `lambda` is a name like any other.
            [
                (Token::Word("lambda"), _),
                (Token::Word(_), _),
                (Token::Symbol("," | ":"), _),
                ..,
            ] => {
                return self.lambda();
            }
            _ => {
                let atom = self.atom()?;
                return self.postfixes(atom, start);
            }
        };
        self.next += 1;
        let operand = self.expression(SIGN)?;
        Ok(self.operator(function, &[operand], start))
    }

    fn atom(&mut self) -> Result<usize> {
        let token = self.peek();
        let span = self.span();
        let start = span.start;
        self.next += 1;
        let term = match token {
            Token::Symbol("(") => return self.list(Some(")")),
            Token::Symbol("[") => return self.list(Some("]")),
            Token::Symbol("...") => Term::Ellipsis,
            Token::Number(number) => Term::Number(number),
            Token::Text(written) => match unescaped(written) {
                Some(text) => Term::Text(text.into()),
                None => return Err(self.error(r"in a text, a backslash is written `\\`", span)),
            },
            Token::Word("True") => Term::Number(Scalar::Bool(true)),
            Token::Word("False") => Term::Number(Scalar::Bool(false)),
            Token::Word("None") => Term::None,
            Token::Word(name) if self.is_module(name) => self.member_of_module(name, start)?,
            Token::Word(name) if name != "not" && self.eat("(") => self.call(name.into())?,
            Token::Word(name) | Token::Quoted(name) if token != Token::Word("not") => {
                return Ok(self.name(name, start));
            }
            _ => {
                self.next -= 1;
                return Err(self.unexpected("a number, a name or `(`"));
            }
        };
        Ok(self.push(term, start))
    }

    /// `lambda a, b: body`.
    fn lambda(&mut self) -> Result<usize> {
        let start = self.span().start;
        self.next += 1;
        let first = self.tree.terms.len();
        let mut shadowed = Vec::new();
        while shadowed.is_empty() || self.eat(",") {
            let span = self.span();
            let Token::Word(name) = self.peek() else { return Err(self.unexpected("a parameter")) };
            self.next += 1;
            let id = self.push(Term::Name(name.into()), span.start);
            let outer = self.defined.insert(name, id);
            if outer.is_some_and(|outer| outer >= first) {
                return Err(self.error(format!("the lambda has two parameters `{name}`"), span));
            }
            shadowed.push((name, outer));
        }
        if !self.eat(":") {
            return Err(self.unexpected("`,` or `:`"));
        }
        let result = self.expression(0)?;
        let scope = Scope::new(&self.tree, first..first + shadowed.len());
        let lambda = scope.lambda(&self.tree, result);
        for (name, outer) in shadowed {
            match outer {
                Some(id) => self.defined.insert(name, id),
                None => self.defined.remove(name),
            };
        }

        // The terms in its scope leave the formula, and the others close up.
        let mut moved = HashMap::new();
        for (id, (term, span)) in (first..).zip(self.tree.terms.split_off(first)) {
            if scope.contains(id) {
                continue;
            }
            let place = self.tree.terms.len();
            if let Term::Name(name) = &term {
                *self.defined.get_mut(name.as_str()).expect("an input is defined") = place;
            }
            self.tree.terms.push((term.map(|part| *moved.get(part).unwrap_or(part)), span));
            moved.insert(id, place);
        }
        Ok(self.push(lambda.map(|part| *moved.get(part).unwrap_or(part)), start))
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    fn name(&mut self, name: &'a str, start: usize) -> usize {
        if let Some(&id) = self.defined.get(name) {
            return id;
        }
        self.tree.names.push(name.into());
        let id = self.push(Term::Name(name.into()), start);
        self.defined.insert(name, id);
        id
    }

    /// A call of `function`, after its opening bracket.
    pub fn call(&mut self, function: String) -> Result<Term> {
        let arguments = self.arguments(functions::place_of_dtype(&function))?;
        Ok(Term::Call { function, arguments })
    }

    /// The arguments up to the closing bracket. That named `dtype`, or that at `place_of_dtype`,
    /// can be the bare name of a type.
    pub fn arguments(
        &mut self,
        place_of_dtype: Option<usize>,
    ) -> Result<Vec<(Option<String>, usize)>> {
        let mut arguments = Vec::<(Option<String>, usize)>::new();
        while !self.eat(")") {
            let keyword: Option<String> = match self.tokens[self.next..] {
                [(Token::Word(keyword), _), (Token::Symbol("="), _), ..] => Some(keyword.into()),
                _ if matches!(arguments.last(), Some((Some(_), _))) => {
                    return Err(self.unexpected("`name=` after a named argument"));
                }
                _ => None,
            };
            self.next += if keyword.is_some() { 2 } else { 0 };
            let is_dtype = match &keyword {
                Some(keyword) => keyword == "dtype",
                None => place_of_dtype == Some(arguments.len()),
            };
            let argument = if is_dtype { self.dtype() } else { self.expression(0) }?;
            arguments.push((keyword, argument));
            if !self.eat(",") && self.peek() != Token::Symbol(")") {
                return Err(self.unexpected("`,` or `)`"));
            }
        }
        Ok(arguments)
    }

    /// The bare name of a type, or any expression.
    fn dtype(&mut self) -> Result<usize> {
        let start = self.span().start;
        if let [(Token::Word(name), _), (Token::Symbol("," | ")"), _), ..] =
            self.tokens[self.next..]
            && let Some(term) = type_named(name)
        {
            self.next += 1;
            return Ok(self.push(term, start));
        }
        self.expression(0)
    }
}
