//! The temporaries that link positions of an open axis.

use std::collections::{BTreeMap, HashMap};

use isobit_math::Width;

use crate::graph::{Buffer, Graph, Id, InGroups, Kept, OpenAxes, Reach, Recurrence, Source};
use crate::{Error, Fold};

/// How an element depends on others, and so what is carried from one piece to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carry {
    /// One fold of all elements. Its state is carried, and the result comes after the last piece.
    Total(Fold),
    /// The same for the elements of each key, which is the last operand.
    Group(Fold),
    /// The fold of the elements up to each. Its state is carried.
    Running(Fold),
    /// The fold of the last so many elements, of which one less is carried.
    Window(Fold, u64),
    /// The element so many places before. So many are carried; backwards, if it is negative.
    Shift(i64),
    /// A scan, window or shift among the elements of each key, which is the last operand.
    InGroups(InGroups),
    /// The values of a loop down a column, for each key, which is the last operand.
    Recurrence,
}

impl Carry {
    /// Whether it needs every piece before it has any result.
    pub fn takes_a_pass(self) -> bool {
        matches!(self, Self::Total(_) | Self::Group(_))
    }

    /// Whether it has to be given the last piece first.
    pub fn looks_ahead(self) -> bool {
        matches!(self, Self::Shift(..0) | Self::InGroups(InGroups::Shift(..0)))
    }
}

/// A temporary that the caller makes, from operands that a kernel computes.
#[derive(Clone, Debug)]
pub struct Cut {
    /// Its index in the graph, by which a [`Port`](crate::graph::Port) names it.
    pub temporary: usize,
    /// What it carries.
    pub carry: Carry,
    /// The axes of its operands that it works along.
    pub axes: OpenAxes,
    /// The width of its first operand.
    pub operand_width: Width,
    /// The width of its own words.
    pub width: Width,
    /// If it is a check, the fault that a total of 1 stands for. Any piece can find that alone.
    pub check: Option<Error>,
    /// The loop, for a [`Carry::Recurrence`].
    pub recurrence: Option<Recurrence>,
    pub(super) operands: Vec<Id>,
}

/// For each node, whether an output or a check needs it.
pub fn needed(graph: &Graph) -> Vec<bool> {
    let operands = |index: usize| graph.temporaries[index].source.operands();
    let mut needed = vec![false; graph.nodes.len()];
    let mut stack: Vec<_> = graph.outputs.iter().flat_map(|output| output.parts.clone()).collect();
    stack.extend(graph.checks.iter().flat_map(|check| operands(check.0)));
    while let Some(id) = stack.pop() {
        if !std::mem::replace(&mut needed[id], true) {
            let kind = &graph.nodes[id].kind;
            stack.extend(kind.operands());
            if let Some(Buffer::Temporary(index)) = kind.buffer() {
                stack.extend(operands(index));
            }
        }
    }
    needed
}

/// The cuts among the checks and the temporaries that the `needed` nodes load.
pub fn find(graph: &Graph, needed: &[bool]) -> BTreeMap<usize, Cut> {
    // Of two checks with one temporary, a run reports the first.
    let checks: HashMap<_, _> =
        graph.checks.iter().rev().map(|check| (check.0, &check.1)).collect();
    let nodes = graph.nodes.iter().zip(needed).filter(|(_, is_needed)| **is_needed);
    let loaded = nodes.filter_map(|(node, _)| match node.kind.buffer() {
        Some(Buffer::Temporary(index)) => Some(index),
        _ => None,
    });
    let cut = |temporary: usize| {
        let source = &graph.temporaries[temporary].source;
        let operands = source.operands().to_vec();
        let open = operands.iter().fold(OpenAxes::NONE, |open, &id| open | graph.nodes[id].open);
        let (carry, along) = carry(source, graph.temporaries[temporary].shape.len())?;
        let axes = Some(along & open).filter(|axes| !axes.is_empty())?;
        let recurrence = match source {
            Source::Loop { program, result: Kept::Every(result), .. } => {
                let widths = operands
                    .iter()
                    .take(program.roles.len())
                    .map(|&id| graph.nodes[id].width)
                    .collect();
                Some(Recurrence { program: program.clone(), result: *result, widths })
            }
            _ => None,
        };
        let cut = Cut {
            temporary,
            carry,
            axes,
            operand_width: graph.nodes[operands[0]].width,
            width: graph.temporaries[temporary].width,
            check: checks.get(&temporary).map(|&error| error.clone()),
            recurrence,
            operands,
        };
        Some((temporary, cut))
    };
    loaded.chain(checks.keys().copied()).filter_map(cut).collect()
}

/// What a temporary of this rank would carry, and along which axes.
fn carry(source: &Source, rank: usize) -> Option<(Carry, OpenAxes)> {
    let only = |own: usize| OpenAxes::from_flags((0..rank).map(|axis| axis == own));
    Some(match source {
        Source::Fold { fold, reach, domain, .. } => match *reach {
            Reach::Axes(ref axes) => {
                let flags = (0..domain.len()).map(|axis| axes.contains(&axis));
                (Carry::Total(*fold), OpenAxes::from_flags(flags))
            }
            Reach::Group => (Carry::Group(*fold), OpenAxes::from_flags(vec![true; rank])),
            Reach::Bins(_) => return None,
            Reach::Scan { axis, window: None } => (Carry::Running(*fold), only(axis)),
            Reach::Scan { axis, window: Some(rows) } => (Carry::Window(*fold, rows), only(axis)),
        },
        Source::Shift { axis, periods, .. } => (Carry::Shift(*periods), only(*axis)),
        Source::Transform { .. } => return None,
        Source::InGroups { work, .. } => (Carry::InGroups(*work), OpenAxes::LAST),
        // A sort has no open axis.
        Source::Sort { .. } => return None,
        Source::Loop { program, operands, .. } if operands.len() > program.roles.len() => {
            (Carry::Recurrence, OpenAxes::LAST)
        }
        // A loop without keys walks no open axis.
        Source::Loop { .. } => return None,
        Source::Pieces(_) | Source::Product { .. } | Source::Linalg { .. } => return None,
    })
}
