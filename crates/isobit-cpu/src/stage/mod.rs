//! A stage made ready for the CPU. Each kind of stage is one module that implements [`CpuKind`], and
//! `dispatch!` is the crate's one match on them.

mod chain;
mod delayed;
mod group;
mod linalg;
mod map;
mod passes;
mod product;
mod reduce;
mod rows;
mod scan;
mod sort;
mod transform;

use std::ops::Range;

use isobit_ir::plan::{Access, Stage, Work};
use isobit_jit::Builder;
use isobit_layout::Layout;
use isobit_math::{DefaultRounding, Width};
use isobit_simd::{GROUP, Span};

pub use self::chain::CpuChain;
pub use self::delayed::DelayedMap;
pub use self::passes::{CpuPlan, TRANSPOSED_TILE, Task, aligned_inputs};
pub use self::rows::RowBlocks;
use crate::fold::Partial;
use crate::generated::{Traffic, Traversal};
use crate::interpreter::{Interpreter, Program};
use crate::lanes::LaneProgram;
use crate::transform::CpuTransform;
use crate::walk::Walk;
use crate::{Cpu, Memory, Stopped, TILE, Team};

/// Arrays of more bytes than this, together, are taken to come from memory rather than the cache.
const CACHED: u64 = 2 << 20;
/// A map that moves more bytes than this writes past the cache: they would not stay in it, and
/// reading them first would cost a third of the bandwidth.
const STREAMED: u64 = 24 << 20;
/// The places by which prefetches lead up to three loads. More share it, so as to stay in the first-level cache.
const AHEAD: usize = 4 * TILE;
/// The cost, in the units of `Code::cost`, of the smallest piece of work that is worth sharing (about a
/// microsecond) and of the largest (so that threads end together).
const PIECES: (u64, u64) = (3 << 16, 1 << 22);

/// How the CPU runs a kind of stage.
trait CpuKind {
    /// Runs some of the stage's [units](Stage::units), at least one.
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        units: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped>;

    /// Works out, once, what only this kind's runs need.
    fn prepare(&self, _stage: &mut CpuStage) {}

    /// The program of the machine code that a long run takes, if there is any.
    fn assembly(&self, stage: &CpuStage) -> Option<Builder> {
        stage.along.as_ref()?.builder()
    }
}

/// Evaluates `$body` with `$kind` as the [`CpuKind`] of a `&Work`. A scan resumes from `$before`. It is
/// a macro so that the calls are static, and a small map is inlined into its caller.
macro_rules! dispatch {
    ($work:expr, $before:expr, $kind:ident => $body:expr) => {
        match *$work {
            Work::Map => {
                let $kind = map::CpuMap;
                $body
            }
            Work::Reduce(ref folds) => {
                let $kind = reduce::CpuReduce { folds };
                $body
            }
            Work::Scan(fold, window) => {
                let $kind = scan::CpuScan { fold, window, before: $before };
                $body
            }
            Work::Sort(sorting) => {
                let $kind = sort::CpuSort { sorting };
                $body
            }
            Work::Transform(transform) => {
                let $kind = transform::TransformKind { transform };
                $body
            }
            Work::Group(fold, bins) => {
                let $kind = group::CpuGroup { fold, bins };
                $body
            }
            Work::Linalg(ref job, ref stored) => {
                let $kind = linalg::CpuLinalg { job, stored };
                $body
            }
            Work::Product(ref product) => {
                let $kind = product::CpuProduct { product };
                $body
            }
        }
    };
}

/// A stage with its routines chosen and its registers assigned.
#[derive(Debug)]
pub struct CpuStage {
    pub(crate) stage: Stage,
    pub(crate) cpu: Cpu,
    pub(crate) program: Program,
    /// For each load and then each store, its offsets line after line.
    pub(crate) by_lines: Vec<Layout>,
    /// For each load, its offsets place after place. Only a reduction has them.
    pub(crate) by_places: Vec<Layout>,
    /// How generated code takes the places in those two orders, if it can.
    pub(crate) along: Option<Traversal>,
    pub(crate) across: Option<Traversal>,
    /// Whether the inputs are prefetched, and how many places ahead.
    pub(crate) prefetches: bool,
    pub(crate) ahead: usize,
    /// Whether a map writes past the cache.
    streams: bool,
    /// For each fold of a reduction, the one whose state it reads.
    state_owners: Vec<usize>,
    /// The generated code of a map that has control steps.
    lanes: Option<LaneProgram>,
    /// A reduction's quick pass, if it has one.
    quick: Option<reduce::Quick>,
    /// A Fourier transform's passes.
    transform: Option<Box<CpuTransform>>,
    /// The places in one piece of work.
    grain: u64,
    /// The bytes that the stage reads and writes.
    traffic: u64,
}

impl CpuStage {
    /// Prepares `stage`. This takes microseconds.
    pub fn new(stage: Stage, cpu: Cpu) -> Self {
        let program = Program::new(&stage, cpu);
        Interpreter::reserve(&program);
        let by_lines: Vec<_> =
            stage.loads.iter().chain(&stage.stores).map(Access::by_lines).collect();
        let traffic = stage.traffic();
        let grain = if cpu.stressed {
            96
        } else {
            let (least, most) = (PIECES.0 / stage.cost(), PIECES.1 / stage.cost());
            // Eight pieces for each thread leave a slow one little to finish alone.
            let share = stage.size() / (8 * cpu.threads as u64);
            // Each of a few lanes can have a long loop.
            let fewest = if stage.code.has_control() { GROUP } else { TILE };
            share.clamp(least, most).next_power_of_two().max(fewest as u64)
        };
        let prefetches = traffic > CACHED || cpu.stressed;
        let work = stage.work.clone();
        let mut ready = Self {
            state_owners: Vec::new(),
            lanes: None,
            quick: None,
            transform: None,
            ahead: (AHEAD / stage.loads.len().div_ceil(3).max(1)).max(TILE / 2),
            stage,
            cpu,
            program,
            by_lines,
            by_places: Vec::new(),
            along: None,
            across: None,
            prefetches,
            streams: traffic > STREAMED || cpu.stressed,
            grain,
            traffic,
        };
        dispatch!(&work, None, kind => kind.prepare(&mut ready));
        let traversal = |layouts| Traversal::new(&ready.stage, layouts, cpu, ready.program.tile);
        if !matches!(work, Work::Product(_) | Work::Transform(_)) {
            let is_taken_across = !ready.by_places.is_empty() && ready.stage.lines > 1;
            let across = is_taken_across.then(|| traversal(&ready.by_places)).flatten();
            ready.along = traversal(&ready.by_lines);
            ready.across = across;
        }
        ready
    }

    /// The stage.
    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// The assembly of the machine code that is generated for it, if any is.
    pub fn assembly(&self) -> Option<String> {
        dispatch!(&self.stage.work, None, kind => kind.assembly(self))?.listing().ok()
    }

    /// What its generated code does about arrays that the cache does not hold.
    #[inline]
    pub(crate) fn memory_traffic(&self) -> Traffic {
        Traffic { ahead: if self.prefetches { self.ahead } else { 0 }, streams: self.streams }
    }

    /// Runs some of the stage's [units](Stage::units).
    ///
    /// # Panics
    /// If `memory` lacks an element that the stage's layouts reach.
    #[inline]
    pub fn run(&self, memory: &Memory, units: Range<u64>, team: Team) -> Result<(), Stopped> {
        self.resume(memory, units, team, None)
    }

    /// [`CpuStage::run`] on a scan without a window, as if each line began with what `before` was fed.
    #[inline]
    pub fn resume(
        &self,
        memory: &Memory,
        units: Range<u64>,
        team: Team,
        before: Option<&Partial>,
    ) -> Result<(), Stopped> {
        let _rounding = DefaultRounding::enter();
        if units.is_empty() {
            return Ok(());
        }
        dispatch!(&self.stage.work, before, kind => kind.run(self, memory, units, team))
    }

    /// Whether the result with this index has 64 bits.
    fn width(&self, result: usize) -> Width {
        self.stage.code.steps[self.stage.code.results[result]].width
    }

    /// The lines in one piece of work. Starting and finishing a line is counted as 16 places.
    fn lines_in_a_piece(&self) -> u64 {
        self.grain / (self.stage.length + 16)
    }

    /// The store with this index, place by place; for a reduction, line by line.
    #[inline]
    pub(crate) fn store<'a>(&'a self, memory: &Memory<'a>, index: usize) -> Walk<'a> {
        Walk::new(memory, &self.stage.stores[index], &self.by_lines[self.stage.loads.len() + index])
    }
}

impl Walk<'_> {
    /// Stores words from place `start` on, keeping the low bits of each. `words` is overwritten.
    #[inline]
    fn store_words(&self, start: u64, words: &mut [i64]) {
        let count = words.len();
        if self.size == 4 {
            let halves: &mut [i32] = bytemuck::cast_slice_mut(words);
            (0..count).for_each(|i| halves[i] = halves[2 * i]);
        }
        self.transfer(start, count, Span::new(words), true);
    }
}

/// `range` as the start and length of each of its tiles.
#[inline]
fn tiles_of(range: Range<u64>) -> impl Iterator<Item = (u64, usize)> {
    cut(range, TILE)
}

/// [`tiles_of`] for tiles of another size.
#[inline]
pub(crate) fn cut(mut range: Range<u64>, size: usize) -> impl Iterator<Item = (u64, usize)> {
    std::iter::from_fn(move || {
        let start = range.start;
        let count = range.end.saturating_sub(range.start).min(size as u64);
        range.start += count;
        (count > 0).then_some((start, count as usize))
    })
}
