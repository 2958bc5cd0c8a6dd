//! Chains: a product, and later stages that can follow it block by block.
//!
//! A chain's *axes* are loops of its first product that every later stage has too, so that a box of
//! them needs nothing of another box. For `gelu(x @ w + b)` they are the rows and the columns. A
//! softmax needs whole rows, so for attention they are the batch, the heads and the rows. What is
//! written and read only within a chain is *local*: it exists for one block at a time, and takes no
//! scratch memory.

mod attention;
mod block;
mod epilogue;
mod nest;
mod rectifier;
mod search;

use std::collections::BTreeMap;

pub use attention::Attention;
pub use block::{Binding, Block};
pub use epilogue::{Epilogue, Placed};
use isobit_layout::Mode;
use nest::Nest;
pub use nest::Role;
pub use rectifier::Rectifier;
pub use search::Pass;

use super::{Convolution, Stage, Work};
use crate::graph::Buffer;
use crate::show_shape;

/// A product, and stages that follow it block by block.
#[derive(Clone, Debug)]
pub struct Chain {
    /// The product comes first.
    members: Vec<Nest>,
    /// What the product is, if the chain takes it as a convolution.
    convolution: Option<Convolution>,
    /// The bytes of each local temporary, when it is whole.
    locals: BTreeMap<usize, u64>,
    /// How many numbers have been given to axes.
    named_axes: usize,
    /// The number of the plan's host values.
    host_values: usize,
}

/// A load of a new member, of what an older one stores.
struct Link {
    load: usize,
    member: usize,
    /// Its index among that member's accesses.
    store: usize,
}

impl Chain {
    fn new(mut lead: Nest, convolution: Option<Convolution>, host_values: usize) -> Self {
        for (axis, each) in lead.loops.iter_mut().enumerate() {
            each.axis = (each.role != Role::Combined).then_some(axis);
        }
        let named_axes = lead.loops.len();
        Self { members: vec![lead], convolution, locals: BTreeMap::new(), named_axes, host_values }
    }

    /// The stages, whole and in order. That of a [convolution](Self::convolution) cannot be run.
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.members.iter().map(|member| &member.stage)
    }

    /// The convolution that the first stage is. The axes are then just those of its result.
    pub fn convolution(&self) -> Option<&Convolution> {
        self.convolution.as_ref()
    }

    /// What each axis is to the first product, and its extent. Fastest first.
    pub fn axes(&self) -> impl Iterator<Item = (Role, u64)> {
        self.numbered_axes().map(|(_, role, extent)| (role, extent))
    }

    fn numbered_axes(&self) -> impl Iterator<Item = (usize, Role, u64)> {
        let loops = self.members[0].loops.iter();
        loops.filter_map(|each| Some((each.axis?, each.role, each.extent)))
    }

    /// The bytes that the local temporaries would take if they were whole.
    pub fn local_bytes(&self) -> u64 {
        self.locals.values().fold(0, |sum, &bytes| sum.saturating_add(bytes))
    }

    /// What runs together in blocks of these extents, or else in one kernel, for `explain`. `number`
    /// names the stage at a position of the plan.
    pub fn describe(&self, extents: Option<&[u64]>, number: impl Fn(usize) -> String) -> String {
        let numbers: Vec<_> = self.members.iter().map(|member| number(member.position)).collect();
        let whole: Vec<_> = self.axes().map(|(_, extent)| extent).collect();
        let show = |axes: &[u64]| show_shape(&axes.iter().rev().copied().collect::<Vec<_>>());
        let way = match extents {
            Some(extents) => format!("blocks of {} out of {}", show(extents), show(&whole)),
            None => "one kernel".into(),
        };
        let mut text = format!("fused: stage {}, in {way}", numbers.join(", "));
        if let Some(convolution) = &self.convolution {
            text += &format!("\n  stage {} is {}", numbers[0], convolution.heading());
        }
        if !self.locals.is_empty() {
            let locals: Vec<_> = self.locals.keys().map(usize::to_string).collect();
            text += &format!("\n  never stored whole: temporary {}", locals.join(", "));
        }
        text
    }

    /// The member that stores to a buffer, and the index of that access.
    fn writer(&self, buffer: Buffer) -> Option<(usize, usize)> {
        self.members.iter().enumerate().find_map(|(index, Nest { stage, .. })| {
            let store = stage.stores.iter().position(|store| store.buffer == buffer)?;
            Some((index, stage.loads.len() + store))
        })
    }

    /// The chain with one more stage, and only the axes that this one has too. Each of its loads
    /// from the chain is of a buffer that one member stores whole.
    fn joined(&self, mut nest: Nest) -> Option<Self> {
        let link = |(load, access): (usize, &super::Access)| {
            self.writer(access.buffer).map(|(member, store)| Link { load, member, store })
        };
        let links: Vec<_> = nest.stage.loads.iter().enumerate().filter_map(link).collect();
        let mut chain = self.clone();
        while links.iter().any(|link| chain.split_once(&mut nest, link)) {}

        let is_product = matches!(nest.stage.work, Work::Product(_));
        for (axis, role, extent) in chain.numbered_axes().collect::<Vec<_>>() {
            // A convolution keeps its axes of one position, which no other stage has.
            if extent == 1 {
                continue;
            }
            let follower = chain.follower(&nest, &links, axis);
            // A later product sums over the columns of the first, and takes all its rows apart.
            if is_product && follower.is_some() == (role == Role::Column) {
                return None;
            }
            match follower {
                Some(index) => nest.loops[index].axis = Some(axis),
                None => chain.drop_axis(axis),
            }
        }
        let fits = match chain.convolution {
            Some(_) => nest.stage.is_elementwise() && chain.axes().eq(self.axes()),
            None => !is_product || links.iter().all(|link| link.load == 0),
        };
        chain.members.push(nest);
        (fits && chain.axes().next().is_some()).then_some(chain)
    }

    /// Splits a loop of `nest` or an axis of the chain, where the other has a boundary inside it, as
    /// when columns are read as heads. Says whether there was one.
    fn split_once(&mut self, nest: &mut Nest, link: &Link) -> bool {
        let writer = &self.members[link.member];
        let stored = writer.bounds(link.store, |each| each.axis.is_some());
        if let Some((index, inner)) = stored.iter().find_map(|&at| nest.crossing(link.load, at)) {
            nest.split(index, inner, None);
            return true;
        }
        let crossed = nest.bounds(link.load, |_| true).into_iter().find_map(|at| {
            let (index, inner) = writer.crossing(link.store, at)?;
            Some((writer.loops[index].axis?, inner))
        });
        let Some((axis, inner)) = crossed else { return false };
        for member in &mut self.members {
            let index = member.find(axis).expect("every member has every axis");
            member.split(index, inner, Some(self.named_axes));
        }
        self.named_axes += 1;
        true
    }

    /// The loop of `nest` that follows an axis in all that it reads from the chain.
    fn follower(&self, nest: &Nest, links: &[Link], axis: usize) -> Option<usize> {
        let mut followers = links.iter().map(|link| {
            let writer = &self.members[link.member];
            let stored = &writer.loops[writer.find(axis)?];
            let mode = Mode { extent: stored.extent, stride: stored.strides[link.store] };
            writer.follower(link.store, mode)?;
            nest.follower(link.load, mode)
        });
        let first = followers.next()??;
        let is_new = nest.loops[first].axis.is_none();
        (is_new && followers.all(|other| other == Some(first))).then_some(first)
    }

    fn drop_axis(&mut self, axis: usize) {
        for each in self.members.iter_mut().flat_map(|member| &mut member.loops) {
            each.axis.take_if(|own| *own == axis);
        }
    }
}
