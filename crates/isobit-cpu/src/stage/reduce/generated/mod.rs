//! The quick pass as generated code: the stage's code and the first step of each fold in one loop, so
//! that a term never leaves the registers. It fills the same states as the loops over tiles do.
#![allow(unsafe_code)]

mod extremes;
mod folds;
mod loops;
mod tallies;

use std::sync::Arc;

use isobit_ir::Fold;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Code, StepKind};
use isobit_jit::{Builder, Function, Target, Tiered, instructions_of};
use isobit_layout::{Layout, Mode};
use isobit_math::{Number, Width};
use smallvec::SmallVec;

use self::extremes::Extreme;
use super::batch::{Batch, QuickPass};
use super::{Method, with_operands};
use crate::stage::CACHED;
use crate::{CpuStage, Memory};

/// The most loads. More would leave their addresses no registers, and gain little.
const MOST_LOADS: usize = 16;
/// Longer code gains nothing from keeping its results in registers.
const MOST_INSTRUCTIONS: usize = 1000;
/// The shortest run of evenly spaced places that repays a call for a long line.
const SHORTEST_RUN: u64 = 512;
/// The bytes by which prefetching runs ahead along a line.
const AHEAD: i64 = 4096;

/// What the lanes of a vector are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Nest {
    /// Places of one row. The outer loop takes rows, and the inner one groups of their places.
    Rows,
    /// Each has a state of its own. The outer loop takes groups of lanes, and the inner one their terms.
    Band,
}

/// How the code reads one load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Reading {
    element: Number,
    /// The elements from one lane to the next.
    stride: i32,
    is_prefetched: bool,
}

/// A fold that takes terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Folding {
    fold: Fold,
    /// Their indices among the results.
    operands: [usize; 2],
    /// If the result is a float in the place of its key.
    extreme: Option<Extreme>,
}

/// All that decides the code.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Key {
    target: Target,
    nest: Nest,
    code: Code,
    parameters: usize,
    readings: Vec<Reading>,
    folds: Vec<Folding>,
}

/// The function's first arguments. Those of each load follow, then each fold's, then the parameters.
#[derive(Clone, Copy)]
enum Argument {
    /// The rows, or the lanes of a band: at least a group.
    Count,
    /// The terms of a row, at least a group, or those of each lane of a band.
    Depth,
    /// The place of a band's first terms, and the places from one of a lane's terms to the next.
    Place,
    Turns,
    /// 1 if a band's tallies hold terms already.
    Continues,
}

/// The arguments of a load, in bytes.
#[derive(Clone, Copy)]
enum LoadArgument {
    First,
    /// From one row to the next, or from one term of a band's lane to the next.
    Pitch,
    /// From what is read to what is prefetched.
    Ahead,
}

impl Key {
    fn of_load(&self, load: usize, argument: LoadArgument) -> usize {
        Argument::Continues as usize
            + 1
            + load * (LoadArgument::Ahead as usize + 1)
            + argument as usize
    }

    /// A fold has two addresses: its tallies twice, or its totals and their places.
    fn of_fold(&self, fold: usize) -> usize {
        self.of_load(self.readings.len(), LoadArgument::First) + 2 * fold
    }

    fn of_parameter(&self, parameter: usize) -> usize {
        self.of_fold(self.folds.len()) + parameter
    }
}

/// A reduction's generated loop, which is compiled when that pays.
#[derive(Debug)]
pub struct Generated {
    tiered: Arc<Tiered<Key>>,
    /// The lines by which prefetching runs ahead of rows, if it is not just ahead along them.
    lines_ahead: Option<u64>,
}

fn first_leaf(layout: &Layout) -> Mode {
    layout.leaves().first().copied().unwrap_or(Mode { extent: 1, stride: 0 })
}

/// The length of the runs of indices within which every one of `layouts` is evenly spaced.
pub fn common_run<'a>(layouts: impl Iterator<Item = &'a Layout>) -> u64 {
    let extents = layouts.filter(|it| it.leaves().len() > 1).map(|it| first_leaf(it).extent);
    let divisor = |mut a: u64, mut b: u64| {
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    extents.reduce(divisor).unwrap_or(u64::MAX)
}

impl Generated {
    /// `None` if the stage's loads or folds are not of the kinds that it takes.
    pub fn new(ready: &CpuStage, folds: &[Fold], method: Method) -> Option<Self> {
        let stage = &ready.stage;
        let places = common_run(stage.loads.iter().map(|load| &load.along));
        let reading = |load: &Access| {
            let stride = match method {
                Method::Rows if places == u64::MAX => first_leaf(&load.along).stride,
                Method::Long if places >= SHORTEST_RUN => first_leaf(&load.along).stride,
                Method::Across => first_leaf(&load.across).stride,
                Method::InTurns(_) => match load.by_places().leaves() {
                    [only] => only.stride,
                    _ => return None,
                },
                _ => return None,
            };
            // A broadcast load is read again and again, and so is in the cache already.
            let is_read_once = load.bytes() / load.element.size() as u64 >= stage.size();
            let is_prefetched = stride == 1 && is_read_once && stage.traffic() > CACHED;
            // The offset of every lane of a group fits 32 bits.
            let stride = i32::try_from(stride).ok().filter(|it| it.unsigned_abs() < 1 << 24)?;
            (load.buffer != Buffer::Offsets).then_some(Reading {
                element: load.element,
                stride,
                is_prefetched,
            })
        };
        let is_plain = |step: &isobit_ir::plan::Step| match step.kind {
            StepKind::Load(index) => {
                step.width == Width::holding(stage.loads[index].element.size())
            }
            _ => true,
        };
        let takes = stage.gathers.is_empty()
            && stage.loads.len() <= MOST_LOADS
            && instructions_of(&stage.code) <= MOST_INSTRUCTIONS
            && stage.code.steps.iter().all(is_plain)
            && !folds.contains(&Fold::IntProduct);
        let fed = with_operands(folds)
            .enumerate()
            .filter(|(index, _)| ready.state_owners[*index] == *index);
        let mut code = stage.code.clone();
        let folding = |(_, (fold, x, y)): (usize, (Fold, usize, usize))| {
            let behind = Extreme::behind(fold, &code, code.results[x]);
            code.results[x] = behind.map_or(code.results[x], |(_, float)| float);
            Folding { fold, operands: [x, y], extreme: behind.map(|(extreme, _)| extreme) }
        };
        let folds = fed.map(folding).collect();
        let key = Key {
            target: ready.cpu.target().filter(|_| takes)?,
            nest: if method == Method::Rows { Nest::Rows } else { Nest::Band },
            readings: stage.loads.iter().map(reading).collect::<Option<_>>()?,
            code,
            parameters: stage.parameters.len(),
            folds,
        };
        // The code is there for four or five registers, and each fold adds a few dozen steps.
        let instructions = |key: &Key| 5 * (instructions_of(&key.code) + 30 * key.folds.len());
        Some(Self { tiered: Tiered::shared(key, instructions), lines_ahead: None })
    }

    /// Has it prefetch the rows that lie so many lines on.
    pub fn prefetch_lines(&mut self, ahead: u64) {
        self.lines_ahead = Some(ahead);
    }

    /// The function for a run over so many places, if it is due.
    #[inline]
    pub fn function(&self, stage: &CpuStage, places: u64) -> Option<&Function> {
        // Each step is a pass over a tile, at roughly 16 places in a nanosecond.
        let saving = places.saturating_mul(stage.stage.code.steps.len() as u64) / 16;
        self.tiered.get(stage.cpu.compiles(), saving, loops::build)
    }

    /// The code, for people.
    pub fn builder(&self) -> Builder {
        loops::build(self.tiered.key())
    }
}

/// The terms of one call. Within them, every load is evenly spaced.
#[derive(Clone, Copy)]
pub struct Terms {
    /// Where they begin.
    pub line: u64,
    pub place: u64,
    /// See [`Argument`].
    pub count: usize,
    pub depth: usize,
    pub turns: u64,
    /// The row of the batch that the first row is.
    pub row: usize,
}

impl QuickPass<'_> {
    /// Adds some terms by the generated function, which this pass has.
    pub fn add_generated(self, batch: &mut Batch, memory: &Memory, terms: Terms) {
        let Terms { line, place, count, depth, turns, row } = terms;
        let (generated, function) = self.generated.expect("the caller has a function");
        let stage = &self.stage.stage;
        let key = generated.tiered.key();
        let group = key.target.lanes(Width::W32);
        let (lanes, pitches) = match key.nest {
            Nest::Rows => (depth, count),
            Nest::Band => (count, depth),
        };
        assert!(lanes >= group && pitches > 0);

        let mut arguments = SmallVec::<[u64; 32]>::new();
        arguments.extend_from_slice(&[count as u64, depth as u64, place, turns, 0]);
        for (load, reading) in stage.loads.iter().zip(&key.readings) {
            let size = load.element.size() as i64;
            let pitch = match key.nest {
                Nest::Rows => first_leaf(&load.across).stride,
                Nest::Band => first_leaf(&load.along).stride * turns as i64,
            };
            let (span, origin) = memory.locate(load.buffer, size as usize);
            let first = origin + load.offset + load.across.offset(line) + load.along.offset(place);
            let reaches =
                [(lanes as i64 - 1) * i64::from(reading.stride), (pitches as i64 - 1) * pitch];
            let least = first + reaches[0].min(0) + reaches[1].min(0);
            let elements = reaches[0].abs() + reaches[1].abs() + 1;
            let read = span.part((least * size) as usize, (elements * size) as usize);
            let ahead = match (key.nest, generated.lines_ahead) {
                (Nest::Rows, Some(lines)) => lines as i64 * pitch * size,
                (Nest::Band, _) if count > group => depth as i64 * pitch * size,
                _ => AHEAD,
            };
            let first = read.as_ptr().expose_provenance() as i64 + (first - least) * size;
            arguments.extend_from_slice(&[first, pitch * size, ahead].map(|bytes| bytes as u64));
        }
        for fed in self.fed(batch) {
            let addresses = if fed.is_exact() {
                let (tallies, continues) = match key.nest {
                    Nest::Rows => (fed.state.estimates.for_rows(row..row + count), false),
                    Nest::Band => fed.state.estimates.for_band(count, depth),
                };
                arguments[Argument::Continues as usize] = continues.into();
                [tallies.expose_provenance(); 2]
            } else {
                fed.state
                    .integers
                    .lanes_mut(row..row + count)
                    .map(|it| it.as_mut_ptr().expose_provenance())
            };
            arguments.extend_from_slice(&addresses.map(|address| address as u64));
        }
        arguments.extend(stage.parameters.iter().map(|&index| memory.host[index]));
        // SAFETY: the function reads only the elements whose bounds were checked above, and writes only
        // the states' lanes, which they checked.
        unsafe { function.call(&arguments) };
    }
}
