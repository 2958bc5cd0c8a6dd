//! The passes that a formula makes over a table, and what each does with a batch.

use std::collections::{BTreeMap, BTreeSet};

use isobit::ir::graph::{Id, Output};
use isobit::ir::{ErrorKind, Graph};

use crate::Result;
use crate::cuts::{Cut, Cuts, Link, OTHER_ROWS, ROWS, Refusal};
use crate::form::Form;
use crate::inputs::Inputs;
use crate::memory::word_type;
use crate::piece::Piece;

/// Past this, reading the table once into temporary files is clearly the cheaper way.
const MOST_PASSES: usize = 8;

pub struct Schedule {
    /// For [`ROWS`] rows.
    pub graph: Graph,
    pub cuts: BTreeMap<usize, Cut>,
    pub form: Form,
    /// Each pass is levels, which run in turn on each batch.
    pub passes: Vec<Vec<Level>>,
    /// The formula's outputs: for each batch of the last pass if they are rows, or else after it.
    pub outputs: Piece,
}

/// Cuts that do not depend on each other, and the kernel of their operands.
pub struct Level {
    pub piece: Piece,
    pub steps: Vec<Step>,
}

/// The work at one cut.
pub struct Step {
    /// The cut's temporary.
    pub cut: usize,
    /// Whether it takes in rows for a later pass, and does not give any to this one.
    pub gathers: bool,
    /// Its operands among the level's outputs.
    pub operands: Vec<usize>,
}

impl Schedule {
    /// The way to stream a formula, or why there is none.
    pub fn new(inputs: &Inputs) -> Result<std::result::Result<Self, Refusal>> {
        match inputs.graph(ROWS).and_then(|graph| Ok((graph, inputs.graph(OTHER_ROWS)?))) {
            Ok((graph, twin)) => Ok(Self::of(graph, &twin, inputs)),
            Err(error) if matches!(error.kind, ErrorKind::Name | ErrorKind::Type) => {
                Err(error.into())
            }
            // With the true number of rows it may pass, or else fail with the true shapes.
            Err(_) => Ok(Err("it holds only for some numbers of rows")),
        }
    }

    fn of(graph: Graph, twin: &Graph, inputs: &Inputs) -> std::result::Result<Self, Refusal> {
        let form = Form::of(&graph, inputs, ROWS);
        if form == Form::Arrays {
            return Err("its results are not columns");
        }
        let cuts = Cuts::find(&graph, twin, inputs.column_count())?;
        // A check that has rows is a total like any other. The rest go with the outputs.
        let checks = graph.checks.iter().filter(|check| !cuts.cuts.contains_key(&check.0));
        let outputs = Piece::new(&graph, &cuts, graph.outputs.clone(), checks.cloned().collect());

        let gathering = cuts.cuts.values().filter(|cut| cut.takes_a_pass());
        let mut last = gathering.map(|cut| cut.ready.pass).max().unwrap_or(0);
        if form == Form::Rows {
            let read = outputs.supplied.iter().map(|index| &cuts.cuts[index]);
            last = read
                .map(|cut| cut.ready.pass + usize::from(cut.takes_a_pass()))
                .fold(last, usize::max);
        }
        if last >= MOST_PASSES {
            return Err("its reductions nest so deeply that it would take more than 8 passes");
        }
        let pass = |pass| {
            let writes = form == Form::Rows && pass == last;
            levels(&graph, &cuts, pass, if writes { &outputs.supplied } else { &[] })
        };
        let passes = (0..=last).map(pass).collect();
        Ok(Self { graph, cuts: cuts.cuts, form, passes, outputs })
    }
}

/// The levels of a pass that gathers all that it can, and gives each row of the cuts in `read`.
fn levels(graph: &Graph, cuts: &Cuts, pass: usize, read: &[usize]) -> Vec<Level> {
    // By depth, each cut and whether it gathers.
    let mut waiting = BTreeMap::<usize, BTreeSet<(usize, bool)>>::new();
    for (&index, cut) in
        cuts.cuts.iter().filter(|(_, cut)| cut.takes_a_pass() && cut.ready.pass == pass)
    {
        waiting.entry(cut.ready.depth).or_default().insert((index, true));
    }
    let (mut levels, mut read) = (Vec::new(), read.to_vec());
    loop {
        for index in
            read.into_iter().filter(|index| !matches!(cuts.cuts[index].link, Link::Total(_)))
        {
            waiting.entry(cuts.cuts[&index].ready.depth).or_default().insert((index, false));
        }
        // The deepest first: what it reads is less deep.
        let Some((_, members)) = waiting.pop_last() else { break };
        let level = level(graph, cuts, &members);
        read = level.piece.supplied.clone();
        levels.push(level);
    }
    levels.reverse();
    levels
}

fn level(graph: &Graph, cuts: &Cuts, members: &BTreeSet<(usize, bool)>) -> Level {
    let (mut outputs, mut places) = (Vec::new(), BTreeMap::new());
    let mut place = |&id: &Id| {
        *places.entry(id).or_insert_with(|| {
            outputs.push(Output {
                name: format!("operand {}", outputs.len()),
                dtype: word_type(graph.nodes[id].double),
                shape: [ROWS][..].into(),
                parts: [id][..].into(),
            });
            outputs.len() - 1
        })
    };
    let step = |&(index, gathers): &(usize, bool)| {
        let Cut { link, operands, .. } = &cuts.cuts[&index];
        // Once the groups are gathered, only the key is needed.
        let first = if matches!(link, Link::Group(_)) && !gathers { operands.len() - 1 } else { 0 };
        Step { cut: index, gathers, operands: operands[first..].iter().map(&mut place).collect() }
    };
    let steps = members.iter().map(step).collect();
    Level { piece: Piece::new(graph, cuts, outputs, Vec::new()), steps }
}
