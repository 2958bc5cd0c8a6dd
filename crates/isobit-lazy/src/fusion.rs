//! Choosing which of a program's steps are stored. No choice changes a result.
//!
//! A stage of a kernel computes all its elementwise operands itself. So a step is stored where that
//! costs less than computing it again: for another stage, another view, or whoever still holds it.
//! Whether a holder will use it again is a guess, which a loop's later turns correct.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;

use crate::geometry::Geometry;
use crate::program::{Demand, Link, Program};
use crate::signature::Role;
use crate::value::Read;

/// What moving an element costs, in additions: within the caches, and beyond them.
const CACHED_MOVE: f64 = 6.0;
const UNCACHED_MOVE: f64 = 16.0;
/// The bytes of an array that stays in the caches among a few others.
const CACHED_BYTES: u64 = 4 << 20;
/// Storing a value reads its lines, writes them, and later reads them again.
const MOVES_TO_STORE: f64 = 3.0;
/// A step that is computed in more ways than this is stored, however cheap it is.
const MOST_CONTEXTS: usize = 16;
/// The bytes of a cache line, which a strided view reads whole.
const LINE: u64 = 64;
/// Below this size, a pass by blocks of rows gains nothing over passes through memory.
const LEAST_BYTES_BY_ROWS: u64 = 512 << 10;

/// What is done with a program.
pub enum Choice {
    /// These steps are computed first, in a program of their own.
    Cut(Vec<usize>),
    /// It runs fused. It stores some steps, and guesses that some others are not needed again.
    Fuse { stored: Vec<usize>, guessed: Vec<usize> },
}

/// Whether a program writes memory that it also reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    None,
    /// It runs without copies only as a single pass with one result.
    InPlace,
}

/// What a choice depends on besides the program.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    /// The overlap, if the last step is a conversion into a view.
    pub overlap: Option<Overlap>,
    /// The held steps that earlier runs have shown to be needed again.
    pub needed: &'a [usize],
    /// Whether the last step is a product that takes its matrix by blocks, and not from memory.
    pub is_by_blocks: bool,
}

/// What computing a step takes, back to memory.
#[derive(Clone, Default)]
struct Effort {
    /// The operations and loads at each place.
    operations: f64,
    /// The bytes that it reads of each array.
    traffic: BTreeMap<*const (), u64>,
    /// Whether it keeps a large array alive that nothing names.
    retains: bool,
    /// Whether it repeats a step that nothing names, as a recurrence does that is never stored.
    repeats: bool,
    /// The longest chain of passes behind it.
    passes: u32,
}

fn hashed(parts: impl Hash) -> u64 {
    FixedState::default().hash_one(parts)
}

fn move_cost(bytes: u64) -> f64 {
    if bytes <= CACHED_BYTES { CACHED_MOVE } else { UNCACHED_MOVE }
}

/// The bytes that reading a view moves.
fn traffic(view: &Geometry) -> u64 {
    let size = view.dtype.size() as u64;
    let steps = view.modes().map(|mode| mode.1.unsigned_abs()).filter(|&step| step != 0);
    view.distinct() * (size * steps.min().unwrap_or(1)).min(LINE)
}

impl Effort {
    /// What computing a value of this size again costs at each place, over loading it.
    fn over_loading(&self, bytes: u64) -> f64 {
        let moved = self.traffic.values().sum::<u64>() as f64 / bytes as f64;
        self.operations - 1.0 + move_cost(bytes) * (moved - 1.0)
    }

    fn load(&mut self, read: &Read) {
        self.operations += 1.0;
        let bytes = self.traffic.entry(std::rc::Rc::as_ptr(&read.value).cast()).or_default();
        *bytes = traffic(&read.geometry).max(*bytes);
    }
}

struct Chooser<'a> {
    program: &'a Program,
    efforts: Vec<Effort>,
    is_stored: Vec<bool>,
    circumstances: Circumstances<'a>,
}

impl Chooser<'_> {
    /// Calls `visit` with each array that a step reads, and its step if it has one.
    fn each_read(&self, index: usize, mut visit: impl FnMut(&Read, Option<usize>)) {
        self.program.each_read(index, |read, link| {
            visit(read, if let Link::Step(source) = link { Some(source) } else { None });
        });
    }

    fn role(&self, index: usize) -> Role {
        self.program.steps[index].node().signature.role
    }

    fn needs_pass(&self, index: usize) -> bool {
        !matches!(self.role(index), Role::Elementwise | Role::Moving)
    }

    /// That of a step, given those before it.
    fn effort(&self, index: usize) -> Effort {
        let value = &self.program.steps[index].value;
        let own = self.program.steps[index].node().signature.cost;
        let mut effort = Effort { operations: own.into(), ..Effort::default() };
        let mut counted = BTreeSet::new();
        self.each_read(index, |read, source| {
            let Some(source) = source else {
                effort.retains |= !read.value.is_held() && 2 * read.value.bytes >= value.bytes;
                return effort.load(read);
            };
            let behind = &self.efforts[source];
            effort.passes = effort.passes.max(behind.passes);
            // The graph stores a costly operand that is broadcast.
            let is_broadcast = 2 * read.geometry.distinct() <= value.geometry.size();
            if self.is_stored[source] || self.needs_pass(source) || is_broadcast {
                effort.retains |= !is_broadcast && !self.is_stored[source];
                return effort.load(read);
            }
            if counted.insert((source, read.geometry.offset)) {
                effort.operations += behind.operations;
            }
            effort.retains |= behind.retains;
            effort.repeats |=
                behind.repeats || self.program.steps[source].demand == Demand::Repeated;
            effort.traffic.extend(&behind.traffic);
        });
        effort.passes += u32::from(self.needs_pass(index));
        effort
    }

    /// Whether a step is stored for those who need it after this program.
    fn is_kept(&self, index: usize, consumers: &[Vec<usize>]) -> bool {
        let steps = &self.program.steps;
        let step = &steps[index];
        let effort = &self.efforts[index];
        let saving = effort.over_loading(step.value.bytes);
        let unit = move_cost(step.value.bytes);
        let own = &consumers[index][..];
        let is_needed = self.circumstances.needed.contains(&index);
        let reads_memory =
            |&each: &usize| self.role(each) == Role::Immediate { reads_memory: true };
        // While a call runs at its line, its caller holds even a temporary operand, or the `b` of `a += b`.
        let runs_at_its_line = |each: usize| {
            let is_prompt = matches!(self.role(each), Role::Immediate { .. })
                || steps[each].value.geometry.rank() == 0;
            steps[each].demand == Demand::Root && is_prompt || self.is_written(&consumers[each])
        };
        match step.demand {
            Demand::Nobody | Demand::Repeated => false,
            Demand::Root => true,
            Demand::Possible if self.is_written(own) && !is_needed => false,
            _ if self.needs_pass(index)
                || own.iter().any(reads_memory) && !self.circumstances.is_by_blocks =>
            {
                true
            }
            Demand::Possible if !effort.repeats && !is_needed => {
                let is_costly = saving >= (MOVES_TO_STORE - 1.0) * unit;
                let is_likely = is_costly || effort.retains && self.repays_storing(index);
                is_likely && !own.iter().copied().any(runs_at_its_line)
            }
            Demand::Possible | Demand::Likely => self.repays_storing(index),
        }
    }

    /// Whether a step that is needed again is better stored.
    fn repays_storing(&self, index: usize) -> bool {
        let bytes = self.program.steps[index].value.bytes;
        self.efforts[index].over_loading(bytes) >= move_cost(bytes) / 2.0
    }

    /// Whether these steps only copy their operand into a view.
    fn is_written(&self, consumers: &[usize]) -> bool {
        self.circumstances.overlap.is_some() && *consumers == [self.program.steps.len() - 1]
    }

    /// Whether the back end takes blocks of rows through a reduction of this step and then through its
    /// other use, and computes it once on the way.
    fn is_shared_by_rows(&self, index: usize, consumers: &[usize]) -> bool {
        let reduces_rows =
            |&each: &usize| matches!(self.role(each), Role::Reducing { is_by_rows: true, .. });
        let step = &self.program.steps[index];
        let is_last =
            |&each: &usize| each == self.program.steps.len() - 1 && !self.needs_pass(each);
        step.demand <= Demand::Repeated
            && step.value.bytes >= LEAST_BYTES_BY_ROWS
            && matches!(consumers, [first, second] if reduces_rows(first) && is_last(second))
    }
}

/// Whether the formula language has this view of a pending value.
fn is_expressible(read: &Read) -> bool {
    let base = &read.value.geometry;
    read.geometry.spans_of(base).is_some()
        || read.geometry.dtype == base.dtype && read.geometry.fills(read.value.bytes)
}

pub fn choose(program: &Program, circumstances: Circumstances) -> Choice {
    let count = program.steps.len();
    let overlap = circumstances.overlap;
    let mut chooser =
        Chooser { program, efforts: Vec::new(), is_stored: vec![false; count], circumstances };
    let mut consumers = vec![Vec::new(); count];
    let mut is_cut = vec![false; count];
    for index in 0..count {
        chooser.each_read(index, |read, source| {
            let Some(source) = source else { return };
            consumers[source].push(index);
            is_cut[source] |= !is_expressible(read);
        });
    }
    consumers.iter_mut().for_each(Vec::dedup);
    for index in 0..count {
        chooser.efforts.push(chooser.effort(index));
        chooser.is_stored[index] = chooser.is_kept(index, &consumers);
    }

    // A context is one way in which a step is computed: in a stage, through some views.
    let mut contexts = vec![BTreeSet::new(); count];
    for index in (0..count).rev() {
        let value = &program.steps[index].value;
        let effort = &chooser.efforts[index];
        let own = hashed(&value.geometry.shape);
        let saving = effort.over_loading(value.bytes);
        let unit = move_cost(value.bytes);
        let ways = contexts[index].len();
        let is_stored = chooser.is_stored[index];
        is_cut[index] |= match ways {
            0 => false,
            _ if overlap == Some(Overlap::InPlace) && (is_stored || chooser.needs_pass(index)) => {
                true
            }
            _ if chooser.needs_pass(index) => false,
            _ if is_stored => contexts[index].iter().any(|&context| context != own),
            _ if chooser.is_shared_by_rows(index, &consumers[index]) => false,
            _ => ways > MOST_CONTEXTS || (ways - 1) as f64 * saving > MOVES_TO_STORE * unit,
        };
        let mut inherited = std::mem::take(&mut contexts[index]);
        match chooser.role(index) {
            Role::Reducing { pass, .. } => inherited = [hashed((pass, effort.passes))].into(),
            Role::Joining | Role::Selecting | Role::Immediate { .. } => {
                inherited = [hashed(index)].into()
            }
            _ if is_cut[index] || is_stored => inherited = [own].into(),
            Role::Elementwise | Role::Moving => {}
        }
        let moving = (chooser.role(index) == Role::Moving).then_some(index);
        chooser.each_read(index, |read, source| {
            let Some(source) = source else { return };
            let view = &read.geometry;
            let seen = |&context: &u64| match read.is_plain() && moving.is_none() {
                true => context,
                false => hashed((context, moving, &view.shape, &view.strides, view.offset)),
            };
            contexts[source].extend(inherited.iter().map(seen));
        });
    }

    // The earliest cuts go first, so that a chain of them keeps few arrays alive.
    let mut follows_cut = vec![false; count];
    for index in 0..count {
        for &consumer in &consumers[index] {
            follows_cut[consumer] |= follows_cut[index] || is_cut[index];
        }
    }
    let cuts: Vec<_> = (0..count).filter(|&index| is_cut[index] && !follows_cut[index]).collect();
    if cuts.is_empty() {
        let (stored, mut guessed): (Vec<_>, Vec<_>) =
            (0..count).partition(|&index| chooser.is_stored[index]);
        guessed.retain(|&index| {
            program.steps[index].demand == Demand::Possible && chooser.repays_storing(index)
        });
        Choice::Fuse { stored, guessed }
    } else {
        Choice::Cut(cuts)
    }
}
