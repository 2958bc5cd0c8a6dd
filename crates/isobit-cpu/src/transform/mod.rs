//! Fourier transforms: the passes of a [`Schedule`], over lines that threads share.
//!
//! A long line has its own butterflies in the lanes. Short lines, and lines that lie side by side,
//! are copied into a block in which each lane has a line.

mod generated;
mod lines;
mod nest;
mod tables;

use std::cell::Cell;
use std::ops::Range;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Stage};
use isobit_ir::transform::{Schedule, Transform, padded};
use isobit_jit::Builder;
use isobit_simd::{LINE, Span};
use lines::{Block, Planes};
use nest::{Arrays, CpuNest};
pub use tables::TransformTables;

use crate::threads::zeros;
use crate::{Cpu, Memory, Stopped, Team};

/// The longest line that is too short to fill the lanes of all its passes.
const SHORT: u64 = 255;
/// The bytes of a block of short lines. Two of them stay in the first-level cache.
const SHORT_BLOCK: u64 = 8 << 10;
/// The bytes of a block of lines that lie side by side. Two of them stay in the second-level cache.
const WIDE_BLOCK: u64 = 128 << 10;
/// The most bytes of each of a thread's two work arrays.
const MOST_LOCAL: u64 = 4 << 20;
/// The elements in a piece of work: a few microseconds.
const PIECE: u64 = 4096;
/// The most pieces of one pass for each thread. A piece walks dozens of streams, which must be long
/// enough to be prefetched.
const PIECES_OF_A_PASS: u64 = 16;

thread_local! {
    /// The thread's two work arrays.
    static LOCAL: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// A transform made ready for the lines of one stage.
#[derive(Debug)]
pub struct CpuTransform {
    transform: Transform,
    schedule: Schedule,
    cpu: Cpu,
    passes: Vec<Vec<CpuNest>>,
    lines: u64,
    /// The lines that are transformed together, with each position's elements side by side.
    block: u64,
    input: Planes,
    output: Planes,
    workspace: Option<Buffer>,
}

/// The lines in a block.
fn lines_in_a_block(stage: &Stage, transform: &Transform, longest: u64, cpu: Cpu) -> u64 {
    // The interpreter gains from blocks too.
    let lanes = cpu.target().map_or(8, |target| target.lanes(transform.width)) as u64;
    let line = longest * 2 * transform.width.size() as u64;
    let bytes = if stage.loads.iter().chain(&stage.stores).any(Access::has_lines_side_by_side) {
        WIDE_BLOCK
    } else if longest <= SHORT {
        SHORT_BLOCK
    } else {
        return 1;
    };
    if 2 * stage.lines < lanes || lanes * line > MOST_LOCAL {
        return 1;
    }
    let for_each_thread = stage.lines.div_ceil(cpu.threads as u64);
    (bytes / line).clamp(1, for_each_thread).next_multiple_of(lanes)
}

impl CpuTransform {
    pub fn new(transform: Transform, stage: &Stage, cpu: Cpu) -> Self {
        let schedule = Schedule::new(&transform);
        let block = lines_in_a_block(stage, &transform, schedule.longest, cpu);
        let ready = |nests: &Vec<_>| nests.iter().map(|it| CpuNest::new(it, block, cpu)).collect();
        Self {
            transform,
            cpu,
            passes: schedule.passes.iter().map(ready).collect(),
            lines: stage.lines,
            block,
            input: Planes::new(&stage.loads, schedule.inputs, transform.width),
            output: Planes::new(&stage.stores, schedule.outputs, transform.width),
            workspace: stage.gathers.first().map(|gather| gather.0),
            schedule,
        }
    }

    /// The program of the middle pass's main butterfly.
    pub fn assembly(&self) -> Option<Builder> {
        self.passes[self.passes.len() / 2].last()?.builder()
    }

    /// The bytes of a work array.
    fn work_bytes(&self) -> usize {
        padded(self.schedule.longest * self.block) as usize * 2 * self.transform.width.size()
    }

    /// The elements in a piece of work.
    fn piece(&self) -> u64 {
        if self.cpu.stressed { 96 } else { PIECE }
    }

    /// Transforms every line.
    pub fn run(&self, memory: &Memory, team: Team) -> Result<(), Stopped> {
        let tables = TransformTables::of(&self.schedule, self.transform.width, self.cpu, team)?;
        let tables = tables.bytes();
        self.passes.iter().flatten().for_each(CpuNest::compile);
        let is_long = self.work_bytes() as u64 > 2 * MOST_LOCAL;
        let are_few = self.lines < 2 * team.threads as u64;
        match self.workspace.filter(|_| self.block == 1 && (is_long || are_few)) {
            Some(workspace) => (0..self.lines)
                .try_for_each(|line| self.share_line(memory, line, workspace, tables, team)),
            None => self.share_blocks(memory, tables, team),
        }
    }

    /// Each thread takes whole blocks through all the passes, in work arrays of its own.
    fn share_blocks(&self, memory: &Memory, tables: &[u8], team: Team) -> Result<(), Stopped> {
        let blocks = self.lines.div_ceil(self.block);
        let grain = self.piece() / (self.block * self.schedule.longest);
        team.try_share(memory, 0..blocks, grain, |memory, pieces| {
            let words = (2 * self.work_bytes() + LINE).div_ceil(8);
            let mut local = LOCAL.take();
            if local.len() < words {
                local = zeros(words)?;
            }
            let work = Span::new_mut(&mut local);
            let work = work.skip(work.as_ptr().align_offset(LINE));
            for block in pieces.flatten() {
                let lines = block * self.block..self.lines.min((block + 1) * self.block);
                let route = Route { owner: self, memory, lines, work, tables };
                route.copy_in(0..self.schedule.inputs);
                for (index, pass) in self.passes.iter().enumerate() {
                    let arrays = route.arrays(index);
                    pass.iter().for_each(|nest| nest.run(&arrays, 0, 1));
                }
                route.copy_out(0..self.schedule.outputs);
            }
            LOCAL.set(local);
            Ok(())
        })
    }

    /// The threads share each pass of one line, in the plan's work arrays.
    fn share_line(
        &self,
        memory: &Memory,
        line: u64,
        workspace: Buffer,
        tables: &[u8],
        team: Team,
    ) -> Result<(), Stopped> {
        let share = |count: u64, grain: u64, work: &(dyn Fn(&Route, Range<u64>) + Sync)| {
            team.share(memory, 0..count, grain, |memory, pieces| {
                let (span, origin) = memory.locate(workspace, 1);
                let arrays = span.skip(origin as usize);
                let route =
                    Route { owner: self, memory, lines: line..line + 1, work: arrays, tables };
                pieces.for_each(|piece| work(&route, piece));
            })
        };
        if !self.input.is_dense() {
            share(self.schedule.inputs, self.piece(), &|route, piece| route.copy_in(piece))?;
        }
        let wanted =
            (self.schedule.longest / self.piece()).min(PIECES_OF_A_PASS * team.threads as u64);
        for (index, pass) in self.passes.iter().enumerate() {
            for nest in pass {
                let pieces = wanted.clamp(1, nest.most_pieces());
                share(pieces, 1, &|route, piece| {
                    nest.run(&route.arrays(index), piece.start, pieces)
                })?;
            }
        }
        if !self.output.is_dense() {
            share(self.schedule.outputs, self.piece(), &|route, piece| route.copy_out(piece))?;
        }
        Ok(())
    }
}

/// The way of one block through the passes. They write the two work arrays in turn, except that a
/// lone dense line is read and written where it lies.
struct Route<'a> {
    owner: &'a CpuTransform,
    memory: &'a Memory<'a>,
    lines: Range<u64>,
    work: Span<'a>,
    tables: &'a [u8],
}

impl<'a> Route<'a> {
    /// The work array from which a pass reads, and which the pass before it writes.
    fn work_array(&self, pass: usize) -> Span<'a> {
        let bytes = self.owner.work_bytes();
        self.work.part(pass % 2 * bytes, bytes)
    }

    fn is_direct(&self, planes: &Planes) -> bool {
        self.owner.block == 1 && planes.is_dense()
    }

    fn arrays(&self, pass: usize) -> Arrays<'a> {
        let CpuTransform { input, output, passes, transform, .. } = self.owner;
        let source = match pass == 0 && self.is_direct(input) {
            true => input.line(self.memory, self.lines.start),
            false => self.work_array(pass),
        };
        let target = match pass + 1 == passes.len() && self.is_direct(output) {
            true => output.line(self.memory, self.lines.start),
            false => self.work_array(pass + 1),
        };
        Arrays { source, tables: Span::new(self.tables), target, scale: transform.scale }
    }

    fn block(&self, pass: usize, positions: Range<u64>) -> Block<'a> {
        let lines = self.lines.clone();
        Block { span: self.work_array(pass), pitch: self.owner.block, lines, positions }
    }

    fn copy_in(&self, positions: Range<u64>) {
        if !self.is_direct(&self.owner.input) {
            self.owner.input.copy_into(self.memory, &self.block(0, positions));
        }
    }

    fn copy_out(&self, positions: Range<u64>) {
        if !self.is_direct(&self.owner.output) {
            let block = self.block(self.owner.passes.len(), positions);
            self.owner.output.copy_from(self.memory, &block);
        }
    }
}
