//! What each name of a formula stands for: a column, or something that the job gives.

use std::collections::HashSet;
use std::ops::Range;

use isobit::{Argument, DType, Input, Kernel, Layout, Options, View};
use isobit_files::{KeyName, Notation, Table, Wanted};
use isobit_ir::graph::{Extent, OpenGraph, OpenInput};
use isobit_ir::plan::stream::{Passes, StreamPlan, Unstreamable};
use isobit_ir::{self as ir, ErrorKind, Graph, Program, Settings, Term};

use crate::condition::Condition;
use crate::rewrite::{self, Origin, Rewritten};
use crate::{Job, Result, names};

#[derive(Clone, Copy)]
struct Column {
    dtype: DType,
    /// Its place among the table's selected columns, unless only its length matters.
    selected: Option<usize>,
}

/// A graph's inputs: the columns, and then the job's own.
pub struct Inputs<'a> {
    pub job: &'a Job<'a>,
    /// The job's formula, over numbers alone.
    program: Program,
    /// What each of its outputs stands for.
    pub notations: Vec<Notation>,
    pub names: Vec<String>,
    columns: Vec<Column>,
    /// The input that numbers the groups of [`Job::group_by`].
    pub key: Option<usize>,
    /// What decides the rows that the formula sees, if it does not see all.
    pub condition: Option<&'a Condition<'a>>,
}

impl<'a> Inputs<'a> {
    /// Selects the columns that the formula needs.
    pub fn bind(job: &'a Job<'a>, table: &mut Table) -> Result<Self> {
        let keys = names::keys(job, table)?;
        Self::select(job, rewritten(job, &keys, table)?, &keys, table)
    }

    /// [`Inputs::bind`] as if the job had no groups.
    pub fn bind_ungrouped(job: &'a Job<'a>, table: &mut Table) -> Result<Self> {
        Self::select(job, rewritten(job, &[], table)?, &[], table)
    }

    /// [`Inputs::bind`] for a formula that gives one bool, which is made to have a value for each row.
    pub fn bind_for_each_row(job: &'a Job<'a>, table: &mut Table) -> Result<Self> {
        let keys = names::keys(job, table)?;
        let mut rewritten = rewritten(job, &keys, table)?;
        let program = &rewritten.program;
        let mut terms: Vec<_> = program.terms().cloned().zip(0..).collect();
        let root = program.roots().next().expect("a program has an output");
        let arguments = vec![(None, root), (None, terms.len())];
        terms.push((Term::Name(Origin::Length.name()), root));
        terms.push((Term::Call { function: "logical_or".into(), arguments }, root));
        let last = terms.len() - 1;
        rewritten.program = program.rewritten(terms, &[last])?;
        rewritten.require(Origin::Length);
        Self::select(job, rewritten, &keys, table)
    }

    fn select(
        job: &'a Job<'a>,
        mut rewritten: Rewritten,
        keys: &[KeyName],
        table: &mut Table,
    ) -> Result<Self> {
        let key = (!keys.is_empty()).then(|| rewritten.require(Origin::Groups));
        let Rewritten { program, origins, notations, texts, text_ids } = rewritten;
        let only_keys = program.keys();
        let read = read_by_calls(&program);
        let mut wanted = Vec::new();
        let mut places = Vec::new();
        for &origin in &origins {
            let own = match origin {
                // A key's distinct values take memory, and `group_count(x, key)` never looks at those of `x`.
                Origin::Number(name) if only_keys.contains(name) => {
                    read.contains(name).then_some(Wanted::Key(name))
                }
                Origin::Number(name) => Some(Wanted::Number(name)),
                Origin::Text(name) => Some(Wanted::Text(name)),
                Origin::Date(name, scale) => Some(Wanted::Date(name, scale)),
                Origin::Groups => Some(Wanted::Keys(keys)),
                Origin::RowNumber => Some(Wanted::RowNumber),
                Origin::Length => None,
            };
            places.push(own.map(|_| wanted.len()));
            wanted.extend(own);
        }
        let dtypes = table.select(&wanted)?;
        table.number_texts(&texts, text_ids);
        let column = |selected: Option<usize>| Column {
            dtype: selected.map_or(DType::I64, |place| dtypes[place]),
            selected,
        };
        let columns = places.into_iter().map(column).collect();
        let given = job.inputs.iter().map(|input| input.0.to_owned());
        let names = origins.into_iter().map(Origin::name).chain(given).collect();
        Ok(Self { job, program, notations, names, columns, key, condition: None })
    }

    /// Whether any of the inputs is a column.
    pub fn reads_table(&self) -> bool {
        !self.columns.is_empty()
    }

    /// How many columns a batch has.
    pub fn selected_count(&self) -> usize {
        self.columns.iter().filter(|column| column.selected.is_some()).count()
    }

    /// The place of an input among the selected columns.
    pub fn selected(&self, input: usize) -> Option<usize> {
        self.columns.get(input)?.selected
    }

    /// The place of the group key among the selected columns.
    pub fn selected_key(&self) -> Option<usize> {
        self.selected(self.key?)
    }

    /// Whether the formula may look at the values of an input.
    pub fn reads(&self, input: usize) -> bool {
        let has_values = self.columns.get(input).is_none_or(|column| column.selected.is_some());
        has_values
            && (self.key != Some(input)
                || self.program.names().any(|name| name == self.names[input]))
    }

    /// The formula as it is without groups, for columns of any length.
    pub fn kernel(&self, options: &Options) -> Kernel {
        let names: Vec<_> = self.names.iter().map(String::as_str).collect();
        Kernel::unconfigured(&self.program, &names, options)
    }

    fn settings(&self) -> Settings {
        Settings {
            relaxed: self.job.options.relaxed,
            group_by: self.key,
            carries_recurrences: true,
        }
    }

    /// The way to stream the formula, or why there is none.
    pub fn passes(&self) -> Result<std::result::Result<Passes, Unstreamable>> {
        let column = |column: &Column| OpenInput::Array(column.dtype, vec![Extent::Unknown]);
        let mut inputs: Vec<_> = self.columns.iter().map(column).collect();
        for (_, argument) in &self.job.inputs {
            inputs.push(OpenInput::Known(describe(argument)?));
        }
        let named: Vec<_> = self.names.iter().map(String::as_str).zip(inputs).collect();
        match OpenGraph::new(&self.program, &named, self.settings()) {
            Ok(graph) => Ok(StreamPlan::new(graph).passes()?),
            Err(error) if error.kind == ErrorKind::Name => Err(error.into()),
            Err(error) if error.kind == ErrorKind::Type && !self.has_types_alone() => {
                Err(error.into())
            }
            // With the true number of rows it may pass, or else fail with the true shapes.
            Err(_) => Ok(Err(Unstreamable::NeedsLength)),
        }
    }

    /// Whether there are groups, and the formula may have sound types for one of them alone.
    fn has_types_alone(&self) -> bool {
        const USUAL_ROWS: u64 = 1 << 10;
        let settings = Settings { group_by: None, ..self.settings() };
        self.key.is_some()
            && !self
                .graph_with(USUAL_ROWS, settings)
                .is_err_and(|error| error.kind == ErrorKind::Type)
    }

    /// The graph for a table of this many rows.
    pub fn graph(&self, rows: u64) -> std::result::Result<Graph, ir::Error> {
        self.graph_with(rows, self.settings())
    }

    fn graph_with(&self, rows: u64, settings: Settings) -> std::result::Result<Graph, ir::Error> {
        let mut inputs = Vec::new();
        for column in &self.columns {
            inputs.push(Input::Array(column.dtype, layout(rows, column.selected.is_some())?));
        }
        for (_, argument) in &self.job.inputs {
            inputs.push(describe(argument)?);
        }
        let named: Vec<_> = self.names.iter().map(String::as_str).zip(inputs).collect();
        Graph::new(&self.program, &named, settings)
    }

    /// The arguments for `rows` rows from row `start` of the selected columns, whose bytes `bytes`
    /// gives. One that it does not give is all zeros.
    pub fn arguments<'b>(
        &'b self,
        start: usize,
        rows: usize,
        bytes: impl Fn(usize) -> Option<&'b [u8]>,
    ) -> Result<Vec<Argument<'b>>> {
        let mut arguments = Vec::new();
        for &Column { dtype, selected } in &self.columns {
            arguments.push(column(selected.and_then(&bytes), dtype, start..start + rows)?.into());
        }
        arguments.extend(self.job.inputs.iter().map(|input| input.1.clone()));
        Ok(arguments)
    }
}

/// Some rows of a column, which is all zeros if it has no bytes.
pub fn column(bytes: Option<&[u8]>, dtype: DType, rows: Range<usize>) -> Result<View<'_>> {
    let layout = layout(rows.len() as u64, bytes.is_some())?;
    let offset = bytes.map_or(0, |_| rows.start as u64);
    Ok(View::from_bytes(bytes.unwrap_or(bytemuck::cast_slice(&[0_u64; 2])), dtype, layout, offset)?)
}

/// A job's formula over numbers alone, for rows that are grouped by these keys.
fn rewritten<'a>(job: &'a Job, keys: &[KeyName<'a>], table: &mut Table) -> Result<Rewritten<'a>> {
    let columns = names::columns(job, table)?;
    let contents = table.contents(&columns)?;
    let columns = rewrite::Columns {
        contents: columns.into_iter().zip(contents).collect(),
        keys: keys.iter().filter(|key| key.part.is_none()).map(|key| key.column).collect(),
        arrays: job
            .inputs
            .iter()
            .filter(|input| !matches!(input.1, Argument::Scalar(_)))
            .map(|input| input.0)
            .collect(),
        order: table.date_order(),
    };
    Ok(rewrite::rewrite(&job.program, &columns)?)
}

/// The names that some call looks at the values of.
fn read_by_calls(program: &Program) -> HashSet<&str> {
    let terms: Vec<_> = program.terms().collect();
    let mut read = HashSet::new();
    for term in &terms {
        let Term::Call { function, arguments } = term else { continue };
        let are_given = |&(_, id): &(_, usize)| !matches!(terms[id], Term::None);
        let counts_by_key = function == "group_count"
            && arguments.iter().filter(|given| are_given(given)).count() == 2;
        for (place, (keyword, id)) in arguments.iter().enumerate() {
            let is_counted =
                counts_by_key && keyword.as_deref().map_or(place == 0, |name| name == "x");
            if let (Term::Name(name), false) = (terms[*id], is_counted) {
                read.insert(name.as_str());
            }
        }
    }
    read
}

/// The layout of a column, which is one element over and over unless it `moves`.
fn layout(rows: u64, moves: bool) -> std::result::Result<Layout, isobit::layout::Error> {
    Layout::strided(&[rows], &[moves.into()])
}

/// An argument as a graph knows it.
fn describe(argument: &Argument) -> std::result::Result<Input, ir::Error> {
    match argument {
        Argument::Array(view) => Ok(view.describe()),
        Argument::Scalar(number) => Ok(Input::Scalar(*number)),
        Argument::Output(_) => Err(ir::Error::new(
            ErrorKind::Value,
            "a file that is yet to be written cannot be an input",
        )),
    }
}
