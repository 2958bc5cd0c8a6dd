//! From a formula over a table's texts, dates and rows to one over columns of numbers.
//!
//! A text becomes an id, and a date its microseconds since 1970 began. A column is read in the form
//! that each use of it needs, and each form is an input of its own.

mod dates;
mod rows;
mod texts;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isobit_files::{Content, DateOrder, Notation, TextIds, TimeScale};
use isobit_ir::{Error, ErrorKind, Program, Scalar, Term};

use self::dates::Dates;
use self::rows::{DRAWS, Extent, Measure};

type Result<T> = std::result::Result<T, Error>;
type Arguments = [(Option<String>, usize)];

/// Where an input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin<'a> {
    Number(&'a str),
    Text(&'a str),
    Date(&'a str, TimeScale),
    /// The ids of the job's groups.
    Groups,
    RowNumber,
    /// Zeros, one for each row.
    Length,
}

impl Origin<'_> {
    /// The input's name. A formula's own names have no backticks, and messages trim them.
    pub fn name(self) -> String {
        match self {
            Self::Number(column) => column.into(),
            Self::Text(column) => format!("`{column}"),
            Self::Date(column, TimeScale::Local) => format!("``{column}"),
            Self::Date(column, TimeScale::Utc) => format!("```{column}"),
            Self::Groups => "key`".into(),
            Self::RowNumber => "row`".into(),
            Self::Length => "rows`".into(),
        }
    }
}

/// What the rewriting knows of the table.
pub struct Columns<'a> {
    /// What each of the formula's columns holds.
    pub contents: HashMap<&'a str, Content>,
    /// Those that the rows are grouped by.
    pub keys: HashSet<&'a str>,
    /// The job's own inputs that are arrays.
    pub arrays: HashSet<&'a str>,
    pub order: Option<DateOrder>,
}

/// A formula over numbers alone.
pub struct Rewritten<'a> {
    pub program: Program,
    /// Its inputs from the table, in order of first use.
    pub origins: Vec<Origin<'a>>,
    /// What each output stands for.
    pub notations: Vec<Notation>,
    /// The formula's own texts, by id.
    pub texts: Vec<Arc<str>>,
    pub text_ids: TextIds,
}

impl<'a> Rewritten<'a> {
    /// The place of an input, which is added if the formula has none such.
    pub fn require(&mut self, origin: Origin<'a>) -> usize {
        self.origins.iter().position(|&other| other == origin).unwrap_or_else(|| {
            self.origins.push(origin);
            self.origins.len() - 1
        })
    }
}

/// What a term of the formula has become. A number is the place of a new term.
#[derive(Clone, Copy)]
enum Value<'a> {
    /// Each use decides how it is read.
    Column(&'a str, Content),
    /// Each use decides whether it is a text, a date or an option.
    Literal(&'a Arc<str>),
    /// The table's length or shape. Only some uses need it before the first pass.
    Rows(Measure),
    Plain(usize),
    /// Whole numbers in f64, such as years.
    Whole(usize),
    Texts(usize),
    Dates(Dates),
}

struct Rewriter<'a, 'c> {
    program: &'a Program,
    columns: &'c Columns<'a>,
    old: Vec<&'a Term>,
    /// One for each old term before the one in hand.
    values: Vec<Value<'a>>,
    extents: Vec<Extent>,
    durations: Vec<Option<&'a str>>,
    /// Each with the old term that it comes from.
    new: Vec<(Term, usize)>,
    /// The old term in hand.
    at: usize,
    origins: Vec<Origin<'a>>,
    inputs: HashMap<Origin<'a>, usize>,
    texts: HashMap<Arc<str>, usize>,
    text_ids: TextIds,
}

pub fn rewrite<'a>(program: &'a Program, columns: &Columns<'a>) -> Result<Rewritten<'a>> {
    let first_names: HashMap<_, _> =
        isobit_ir::signatures().map(|(alias, name, _)| (alias, name)).collect();
    let mut rewriter = Rewriter {
        program,
        columns,
        old: program.terms().collect(),
        values: Vec::new(),
        extents: Vec::new(),
        durations: Vec::new(),
        new: Vec::new(),
        at: 0,
        origins: Vec::new(),
        inputs: HashMap::new(),
        texts: HashMap::new(),
        text_ids: TextIds::InABatch,
    };
    let choices: HashSet<_> =
        program.terms().filter_map(|term| texts::choices_of(term, &rewriter.old)).collect();
    for (at, term) in program.terms().enumerate() {
        rewriter.at = at;
        let mut called = None;
        let value = match term {
            Term::Name(name) if columns.contents.contains_key(name.as_str()) => {
                Value::Column(name, columns.contents[name.as_str()])
            }
            Term::Text(text) => Value::Literal(text),
            Term::Tuple(parts)
                if matches!(parts[..], [only] if matches!(rewriter.values[only], Value::Rows(Measure::Length)))
                    && !choices.contains(&at) =>
            {
                Value::Rows(Measure::Shape)
            }
            Term::Tuple(_) if choices.contains(&at) && !rewriter.are_numbers(term) => {
                Value::Plain(rewriter.push(Term::None))
            }
            Term::Call { function, arguments } => {
                let name = first_names.get(function.as_str()).copied().unwrap_or(function);
                called = Some(name);
                match rewriter.call(name, arguments)? {
                    Some(value) => value,
                    None => Value::Plain(rewriter.copy(&[])?),
                }
            }
            _ => Value::Plain(rewriter.copy(&[])?),
        };
        rewriter.extents.push(rewriter.extent(value, called));
        rewriter.durations.push(rewriter.duration(value, called));
        rewriter.values.push(value);
    }
    let (roots, notations): (Vec<_>, _) =
        program.roots().map(|root| rewriter.output(root)).collect::<Result<_>>()?;
    let Rewriter { new, origins, texts, text_ids, .. } = rewriter;
    let mut texts: Vec<_> = texts.into_iter().collect();
    texts.sort_unstable_by_key(|&(_, id)| id);
    let texts = texts.into_iter().map(|(text, _)| text).collect();
    Ok(Rewritten { program: program.rewritten(new, &roots)?, origins, notations, texts, text_ids })
}

impl<'a> Rewriter<'a, '_> {
    fn push(&mut self, term: Term) -> usize {
        self.new.push((term, self.at));
        self.new.len() - 1
    }

    fn apply(&mut self, function: &str, operands: &[usize]) -> usize {
        let arguments = operands.iter().map(|&operand| (None, operand)).collect();
        self.push(Term::Call { function: function.into(), arguments })
    }

    fn constant(&mut self, number: impl Into<Scalar>) -> usize {
        self.push(Term::Number(number.into()))
    }

    fn input(&mut self, origin: Origin<'a>) -> usize {
        if let Some(&term) = self.inputs.get(&origin) {
            return term;
        }
        let term = self.push(Term::Name(origin.name()));
        self.origins.push(origin);
        self.inputs.insert(origin, term);
        term
    }

    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(self.program.error_at(self.at, ErrorKind::Type, message.into()))
    }

    /// The term in hand. Each of its first parts is a new term that is `given`, if there is one,
    /// and the others are numbers.
    fn copy(&mut self, given: &[Option<usize>]) -> Result<usize> {
        let term = self.old[self.at];
        let mut parts = Vec::new();
        for (place, part) in term.parts().into_iter().enumerate() {
            parts.push(given.get(place).copied().flatten().map_or_else(|| self.number(part), Ok)?);
        }
        let mut parts = parts.into_iter();
        Ok(self.push(term.map(|_| parts.next().expect("each part has a new term"))))
    }

    /// An old term where a number is needed.
    fn number(&mut self, old: usize) -> Result<usize> {
        match self.values[old] {
            Value::Plain(term) | Value::Whole(term) => Ok(term),
            Value::Rows(measure) => Ok(self.measure(measure)),
            Value::Literal(text) => Ok(self.push(Term::Text(text.clone()))),
            Value::Dates(_) | Value::Column(_, Content::Dates(_)) => self.fail(
                "dates are here in place of numbers; subtract a date to get days, as in \
                 `date - \"2024-01-01\"`, or take a part, as in `year(date)`",
            ),
            Value::Texts(_) => {
                self.fail("texts are here in place of numbers; compare them with `==` or `!=`")
            }
            Value::Column(name, _) => Ok(self.input(Origin::Number(name))),
        }
    }

    fn are_numbers(&self, list: &Term) -> bool {
        list.parts().into_iter().all(|part| matches!(self.values[part], Value::Plain(_)))
    }

    fn output(&mut self, root: usize) -> Result<(usize, Notation)> {
        self.at = root;
        Ok(match self.values[root] {
            Value::Whole(term) => (term, Notation::Whole),
            Value::Rows(Measure::Length) => (self.count_rows(), Notation::Number),
            Value::Texts(_) => {
                return self.fail("a result cannot be a text; compare it with `==` or `!=`");
            }
            _ if self.has_dates(root) => {
                let dates = self.dates(root)?;
                (dates.utc.unwrap_or(dates.local), dates.notation)
            }
            _ => (self.number(root)?, Notation::Number),
        })
    }

    /// A call of the function with this first name, unless it is one on plain numbers.
    fn call(&mut self, name: &str, arguments: &Arguments) -> Result<Option<Value<'a>>> {
        let operands: Vec<_> = arguments.iter().map(|argument| argument.1).collect();
        let is_positional = arguments.iter().all(|argument| argument.0.is_none());
        let is_column = |old: usize| self.extents[old] == Extent::Rows;
        let plain = match (name, &operands[..]) {
            ("count", []) => self.count_rows(),
            ("count", &[x]) if is_positional => self.count_values(x)?,
            ("count", _) => {
                return self
                    .fail("`count()` counts the rows, and `count(x)` those that have a value");
            }
            ("len" | "size", &[x]) if is_column(x) => {
                return Ok(Some(Value::Rows(Measure::Length)));
            }
            ("shape", &[x]) if is_column(x) => return Ok(Some(Value::Rows(Measure::Shape))),
            _ if DRAWS.contains(&name) => self.draw(name, arguments)?,
            ("group_sum" | "group_mean" | "group_count", _) => {
                let mut keys = Vec::new();
                for (place, (keyword, old)) in arguments.iter().enumerate() {
                    let is_key = name == "group_count"
                        || keyword.as_ref().map_or(place == 1, |word| word == "key");
                    keys.push(is_key.then(|| self.key(*old)).transpose()?);
                }
                self.copy(&keys)?
            }
            ("equal", &[a, b]) if is_positional => self.equality("==", a, b)?,
            ("not_equal", &[a, b]) if is_positional => self.equality("!=", a, b)?,
            ("isin", &[x, list]) if is_positional && matches!(self.old[list], Term::Tuple(_)) => {
                self.is_among(x, list)?
            }
            ("isin", _) => {
                return self.fail("`isin` takes a value and a list, as in `isin(x, [1, 2])`");
            }
            _ => {
                return match self.call_on_dates(name, &operands, is_positional)? {
                    None => self.call_on_texts(name, &operands),
                    found => Ok(found),
                };
            }
        };
        Ok(Some(Value::Plain(plain)))
    }

    /// An old term as integers that are equal where its values are.
    fn key(&mut self, old: usize) -> Result<usize> {
        let floats = match self.values[old] {
            Value::Column(name, _) if self.columns.keys.contains(name) => {
                return Ok(self.input(Origin::Groups));
            }
            Value::Column(name, _) => return Ok(self.input(Origin::Number(name))),
            Value::Whole(term) | Value::Texts(term) | Value::Dates(Dates { local: term, .. }) => {
                term
            }
            Value::Plain(_) | Value::Literal(_) | Value::Rows(_) => return self.number(old),
        };
        // A cast would make a missing value 0.
        let operands = [floats, self.constant(f64::NEG_INFINITY)];
        let filled = self.apply("fmax", &operands);
        Ok(self.apply("i64", &[filled]))
    }
}
