//! The typed graph: elementwise operations on 32- and 64-bit words, between arrays in memory.
//!
//! Narrow integers and bools are 32-bit words, f16 and bf16 are f32, and a complex number is two
//! nodes. What is not elementwise is a [`Temporary`], which nodes load like any other array.

mod bounds;
mod build;
mod builder;
mod cast;
pub mod compose;
mod control;
mod factor;
mod groups;
mod lambda;
mod linalg;
mod loops;
mod open;
mod part;
mod real;
mod sealed;
mod sliding;
mod sorting;
mod split;
mod terms;
mod transform;
mod unknown;
mod value;
mod view;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use builder::{Builder, broadcast};
pub use control::Control;
pub(crate) use factor::Factor;
pub use groups::InGroups;
use isobit_layout::{Layout, Shape};
use isobit_math::op::{MAX_OPERANDS, Op};
use isobit_math::{Number, Width};
pub(crate) use lambda::Lambda;
pub(crate) use linalg::{Factorised, Matrices};
pub(crate) use loops::{Course, Finished, LoopRequest};
pub use loops::{Kept, Loop, LoopAxis, Recurrence, Role, WalkOrder};
pub use open::OpenAxes;
pub(crate) use part::Lengths;
pub use part::{Part, Port};
pub(crate) use real::Real;
pub use sealed::Graph;
pub(crate) use sliding::Sliding;
pub use sliding::Window;
use smallvec::SmallVec;
pub(crate) use sorting::Direction;
pub(crate) use split::Splitter;
pub use unknown::{Extent, OpenGraph, OpenInput};
pub(crate) use value::{Complex, TermValue};

use crate::product::Product;
use crate::sorting::Sorting;
use crate::transform::Transform;
use crate::{DType, Fold, Scalar};

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// An array, whose layout has one mode for each axis.
    Array(DType, Layout),
    /// A weak number.
    Scalar(Scalar),
}

/// Choices that change what a formula means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Use the 4 ULP forms of the elementary functions.
    pub relaxed: bool,
    /// The input whose values are group keys. Every reduction, scan, window and shift of a column
    /// is taken within the row's group, and nothing else may reach another row.
    pub group_by: Option<usize>,
    /// Whether a recurrence may go down a column of unknown length. The caller then carries its
    /// values from batch to batch.
    #[doc(hidden)]
    pub carries_recurrences: bool,
}

/// The index of a node. A node comes after those that it uses.
pub type Id = usize;

/// Memory that is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Buffer {
    /// An input array.
    Input(usize),
    /// An output array.
    Output(usize),
    /// A temporary.
    Temporary(usize),
    /// No memory: each element is its own offset.
    Offsets,
}

/// Elements of a buffer, as a tensor. Elements narrower than a word are extended when loaded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// Where they are.
    pub buffer: Buffer,
    /// Their size and signedness.
    pub element: Number,
    /// The offset of the first, in elements from the buffer's origin.
    pub offset: i64,
    /// The offsets of the others from it.
    pub layout: Layout,
}

/// What a node computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// A word that the formula's text fixes.
    Constant(u64),
    /// A word that an integer input fixes. It reaches a kernel as an argument. The id keeps equal
    /// ones apart, so that the kernel does not depend on their being equal.
    Pinned(u64, Id),
    /// One part of the scalar input with this index, which may change at each run.
    Scalar(usize, usize),
    /// Elements from memory.
    Load(View),
    /// The element of the buffer at the offset that a node gives.
    Gather(Buffer, Number, Id),
    /// An operation of the table.
    Op(Op, SmallVec<[Id; MAX_OPERANDS]>),
    /// A conversion.
    Convert(Number, Number, Id),
    /// The same values in a larger shape.
    Broadcast(Id),
    /// A step of a [lane program](crate::lane): its operands, then the control node before it, if any.
    Control(Control, Vec<Id>),
}

/// An array of words that is computed element by element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it computes.
    pub kind: NodeKind,
    /// The width of its words.
    pub width: Width,
    /// Its shape. Operands are broadcast to it.
    pub shape: Shape,
    /// The axes of its shape that the formula cannot index.
    pub open: OpenAxes,
    /// Whether it depends on no array, so that the host computes it before a run.
    pub host: bool,
    /// Whether it is worth storing rather than computing again for each broadcast element.
    pub costly: bool,
}

/// The elements that each result of a fold combines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// All along these axes, in ascending order.
    Axes(SmallVec<[usize; 4]>),
    /// Those up to its own along an axis: the last `window` of them, or all.
    Scan {
        /// The axis.
        axis: usize,
        /// The window's length.
        window: Option<u64>,
    },
    /// Those with its key, which is the last operand.
    Group,
    /// [`Reach::Group`] of a vector whose keys are below this count, and begin with 0, 1, 2 and so on up
    /// to it. Only the results of those first rows are defined.
    Bins(u64),
}

/// How a temporary is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// By combining elements.
    Fold {
        /// How.
        fold: Fold,
        /// Which.
        reach: Reach,
        /// Of what.
        operands: SmallVec<[Id; 3]>,
        /// The shape that the operands are broadcast to.
        domain: Shape,
    },
    /// By storing each node through a layout and offset. The pieces cover the temporary once.
    Pieces(Vec<(Id, Layout, i64)>),
    /// From a column, group by group. No stage does this: it is a cut between [`Part`]s.
    InGroups {
        /// What is done.
        work: InGroups,
        /// The column, and the keys.
        operands: SmallVec<[Id; 3]>,
    },
    /// By moving a node along an axis of unknown length, with NaN moving in. It is a cut too.
    Shift {
        /// The node.
        operand: Id,
        /// The axis.
        axis: usize,
        /// How many places later each element comes.
        periods: i64,
    },
    /// By sorting lines.
    Sort {
        /// How, and what is kept.
        sorting: Sorting,
        /// The axes of a line, in ascending order. Only a selection has more than one.
        axes: SmallVec<[usize; 4]>,
        /// The words, and then any ranks. Those of a selection are the load of a whole temporary.
        operands: SmallVec<[Id; 3]>,
    },
    /// By a Fourier transform of each line.
    Transform {
        /// Which.
        transform: Transform,
        /// The axis of the lines.
        axis: usize,
        /// The loads of the real part and of any imaginary one; none if they are empty.
        operands: SmallVec<[Id; 3]>,
    },
    /// By running a loop in each lane. Temporaries that share the `Arc` are made by one run.
    Loop {
        /// The loop.
        program: Arc<Loop>,
        /// One for each of its roles.
        operands: SmallVec<[Id; 3]>,
        /// Which of its values these are.
        result: Kept,
    },
    /// By multiplying matrices.
    Product {
        /// How.
        product: Box<Product>,
        /// The host nodes of the parts of `alpha` and `beta`, then the loads of `a`, `b` and any `c`.
        operands: SmallVec<[Id; 3]>,
    },
    /// By factorising matrices. Temporaries that differ only in `result` come from one stage.
    Linalg {
        /// How.
        task: std::sync::Arc<crate::linalg::Task>,
        /// The nodes that the task takes.
        operands: SmallVec<[Id; 3]>,
        /// Which of its results this is.
        result: usize,
    },
}

/// An array of words in C order, complete before anything reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Temporary {
    /// How it is made.
    pub source: Source,
    /// The width of its words.
    pub width: Width,
    /// Its shape.
    pub shape: Shape,
}

/// An array to be stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Its name.
    pub name: String,
    /// Its type.
    pub dtype: DType,
    /// Its shape.
    pub shape: Shape,
    /// The node to store; for a complex type, two.
    pub parts: SmallVec<[Id; 2]>,
}

impl NodeKind {
    /// The nodes that it uses.
    pub fn operands(&self) -> &[Id] {
        match self {
            Self::Op(_, operands) => operands,
            Self::Control(_, operands) => operands,
            Self::Convert(.., id) | Self::Gather(.., id) | Self::Broadcast(id) => {
                std::slice::from_ref(id)
            }
            _ => &[],
        }
    }

    /// The same with other operands.
    pub fn with_operands(&self, change: impl Fn(Id) -> Id) -> Self {
        let mut kind = self.clone();
        match &mut kind {
            Self::Op(_, operands) => operands.iter_mut().for_each(|id| *id = change(*id)),
            Self::Control(_, operands) => operands.iter_mut().for_each(|id| *id = change(*id)),
            Self::Convert(.., id) | Self::Gather(.., id) | Self::Broadcast(id) => *id = change(*id),
            _ => {}
        }
        kind
    }

    /// The buffer that it reads.
    pub fn buffer(&self) -> Option<Buffer> {
        match self {
            Self::Load(View { buffer, .. }) | Self::Gather(buffer, ..) => Some(*buffer),
            _ => None,
        }
    }

    /// The value of a host node, from those of its operands and of the scalar inputs.
    pub(crate) fn evaluate(
        &self,
        width: Width,
        operand: impl Fn(Id) -> u64,
        scalar: impl Fn(usize) -> Scalar,
    ) -> Option<u64> {
        Some(match self {
            Self::Constant(word) | Self::Pinned(word, _) => *word,
            Self::Scalar(input, part) => scalar(*input).parts()[*part],
            Self::Op(op, ids) => {
                op.evaluate(width, std::array::from_fn(|i| ids.get(i).map_or(0, |&id| operand(id))))
            }
            Self::Convert(from, to, id) => from.convert(*to, operand(*id)),
            Self::Load(_) | Self::Gather(..) | Self::Broadcast(_) | Self::Control(..) => {
                return None;
            }
        })
    }
}

impl Source {
    /// The nodes that it uses.
    pub fn operands(&self) -> SmallVec<[Id; 3]> {
        match self {
            Self::Fold { operands, .. }
            | Self::Sort { operands, .. }
            | Self::Transform { operands, .. }
            | Self::Loop { operands, .. }
            | Self::Product { operands, .. }
            | Self::Linalg { operands, .. }
            | Self::InGroups { operands, .. } => operands.clone(),
            Self::Shift { operand, .. } => [*operand][..].into(),
            Self::Pieces(pieces) => pieces.iter().map(|piece| piece.0).collect(),
        }
    }
}

/// `roots` and all the nodes that they use, in order, without looking inside those that `stop`.
pub fn reachable(nodes: &[Node], roots: &[Id], stop: impl Fn(&Node) -> bool) -> Vec<Id> {
    reachable_by_id(nodes, roots, |id| stop(&nodes[id]))
}

/// [`reachable`], for a `stop` that takes the node's index.
pub(crate) fn reachable_by_id(nodes: &[Node], roots: &[Id], stop: impl Fn(Id) -> bool) -> Vec<Id> {
    reachable_up_to(usize::MAX, nodes, roots, stop)
}

/// [`reachable_by_id`], cut short once it has found more than `most` nodes.
fn reachable_up_to(
    most: usize,
    nodes: &[Node],
    roots: &[Id],
    stop: impl Fn(Id) -> bool,
) -> Vec<Id> {
    let mut found = BTreeSet::new();
    let mut stack = roots.to_vec();
    while let Some(id) = stack.pop().filter(|_| found.len() <= most) {
        if found.insert(id) && !stop(id) {
            stack.extend(nodes[id].kind.operands());
        }
    }
    found.into_iter().collect()
}

/// The unsigned type of a word.
pub fn word(width: Width) -> Number {
    if width == Width::W64 { Number::U64 } else { Number::U32 }
}
