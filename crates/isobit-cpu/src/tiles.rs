//! Evaluating a stage's code on one tile at a time.
#![allow(unsafe_code)]

use std::cell::Cell;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::Access;
use isobit_layout::{Layout, Run};
use isobit_math::Number;
use isobit_simd::{GROUP, Isa, Kernel, Simd, Span};
use smallvec::SmallVec;

use crate::fold::Words;
use crate::program::{Action, Instruction, Program, Register};
use crate::{CpuStage, Memory, TILE};

thread_local! {
    /// The thread's registers, kept between runs.
    static WORKSPACE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// How far ahead of a tile its inputs are prefetched, in bytes.
const AHEAD: usize = 8192;

/// Elements of one buffer, in the order in which a stage visits them.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub span: Span<'a>,
    /// The index in `span` of the element at offset 0 of `layout`.
    pub first: i64,
    pub layout: &'a Layout,
    pub size: usize,
}

impl<'a> Walk<'a> {
    #[inline]
    pub fn new(memory: &Memory<'a>, access: &Access, layout: &'a Layout) -> Self {
        let size = access.element.size();
        let (span, origin) = memory.locate(access.buffer, size);
        Self { span, first: origin + access.offset, layout, size }
    }

    /// The byte at which the places `start..start + count` begin, if they are adjacent.
    #[inline]
    pub fn adjacent(&self, start: u64, count: usize) -> Option<usize> {
        let offset = match self.layout.leaves() {
            [only] if only.stride == 1 => start as i64,
            [inner, ..]
                if inner.stride == 1 && start % inner.extent + count as u64 <= inner.extent =>
            {
                self.layout.offset(start)
            }
            _ => return None,
        };
        Some((self.first + offset) as usize * self.size)
    }

    /// Reads places of `buffer` from `start` into `tile`, and pads them to whole groups.
    #[inline]
    pub fn fill(&self, buffer: Buffer, start: u64, count: usize, tile: Span) {
        if buffer == Buffer::Offsets {
            let runs = self.layout.runs(start, count as u64);
            let offsets =
                runs.flat_map(|run| (0..run.len as i64).map(move |i| run.offset + i * run.stride));
            offsets.enumerate().for_each(|(i, offset)| tile.set(i, self.first + offset));
        } else {
            self.transfer(start, count, tile, false);
        }
        // Spare lanes repeat an element, so they take no rare path that it does not.
        let spare = count.next_multiple_of(GROUP) - count;
        tile.copy_strided((count as i64, 1), tile, (0, 0), spare, self.size);
    }

    /// Copies places from `start` into `tile`, or out of it if `store`.
    #[inline]
    pub fn transfer(&self, start: u64, count: usize, tile: Span, store: bool) {
        if let Some(byte) = self.adjacent(start, count) {
            let (memory, tile) =
                (self.span.part(byte, count * self.size), tile.part(0, count * self.size));
            return if store { memory.copy_from(tile) } else { tile.copy_from(memory) };
        }
        let mut done = 0;
        for Run { offset, stride, len } in self.layout.runs(start, count as u64) {
            let (far, near) = ((self.first + offset, stride), (done, 1));
            match store {
                true => self.span.copy_strided(far, tile, near, len as usize, self.size),
                false => tile.copy_strided(near, self.span, far, len as usize, self.size),
            }
            done += len as i64;
        }
    }
}

/// Copies the elements of a buffer at `count` offsets into `out`.
#[inline(never)]
pub fn gather(
    memory: &Memory,
    (buffer, element): (Buffer, Number),
    offsets: Span,
    out: Span,
    count: usize,
) {
    fn each<T: bytemuck::Pod>((from, origin): (Span, i64), offsets: Span, out: Span, count: usize) {
        (0..count)
            .for_each(|i| out.set(i, from.get::<T>((origin + offsets.get::<i64>(i)) as usize)));
    }
    let gather =
        [each::<u8>, each::<u16>, each::<u32>, each::<u64>][element.size().ilog2() as usize];
    gather(memory.locate(buffer, element.size()), offsets, out, count);
}

/// Whether any bit of these groups of 64-bit words is set.
#[inline]
pub fn any(isa: Isa, groups: Span) -> bool {
    struct Any<'a>(&'a [u64]);
    impl Kernel for Any<'_> {
        type Output = bool;
        #[inline(always)]
        fn run<S: Simd, D: Simd>(self) -> bool {
            let mut union = 0;
            for word in self.0 {
                union |= word;
            }
            union != 0
        }
    }
    // SAFETY: the bytes are a register of this thread's, and the slice ends with this call.
    isa.run(Any(bytemuck::cast_slice(unsafe { groups.as_slice() })))
}

/// One thread's evaluator.
pub struct Tiles<'a> {
    stage: &'a CpuStage,
    memory: &'a Memory<'a>,
    workspace: Span<'a>,
    registers: &'a mut [Span<'a>],
}

impl Tiles<'_> {
    /// Calls `work` with an evaluator whose uniform values are ready.
    #[inline]
    pub fn with<R>(stage: &CpuStage, memory: &Memory, work: impl FnOnce(&mut Tiles) -> R) -> R {
        let program = &stage.program;
        let mut words = Self::workspace(program);
        let workspace = Span::new_mut(&mut words);
        let (count, table) = (program.registers.len(), workspace.as_ptr().cast::<Span>());
        let workspace = workspace.skip(count * size_of::<Span>());
        let workspace = workspace.skip(workspace.as_ptr().align_offset(64));
        let mut tiles = Tiles { stage, memory, workspace, registers: &mut [] };
        // SAFETY: the words before `workspace` are aligned, hold `count` spans, and have no other use.
        tiles.registers = unsafe {
            (0..count).for_each(|register| table.add(register).write(tiles.home(register)));
            std::slice::from_raw_parts_mut(table, count)
        };
        for &(register, index) in &program.parameters {
            let (span, value) =
                (tiles.registers[register], [memory.host[stage.stage.parameters[index]]]);
            span.copy_strided((0, 1), Span::new(&value), (0, 0), GROUP, span.len() / GROUP);
        }
        for &(register, index) in &program.uniform_loads {
            let walk = Walk::new(memory, &stage.stage.loads[index], &stage.by_lines[index]);
            let offset = [walk.first];
            let from = if stage.stage.loads[index].buffer == Buffer::Offsets {
                (Span::new(&offset), 0)
            } else {
                (walk.span, walk.first)
            };
            tiles.registers[register].copy_strided((0, 1), from.0, (from.1, 0), GROUP, walk.size);
        }
        for instruction in &program.prologue {
            tiles.execute(instruction, tiles.registers[instruction.out], GROUP, GROUP);
        }
        let result = work(&mut tiles);
        WORKSPACE.set(words);
        result
    }

    /// Takes the thread's workspace, grown to hold a span for each register and then, aligned, the tiles.
    #[inline]
    fn workspace(program: &Program) -> Vec<u64> {
        let bytes = program.registers.len() * size_of::<Span>() + program.workspace;
        let (words, needed) = (WORKSPACE.take(), bytes / 8 + 8);
        if words.len() < needed { vec![0; needed] } else { words }
    }

    /// Grows this thread's workspace now, so that a run need not.
    pub fn reserve(program: &Program) {
        WORKSPACE.set(Self::workspace(program));
    }
}

impl<'a> Tiles<'a> {
    #[inline]
    fn home(&self, register: usize) -> Span<'a> {
        match self.stage.program.registers[register] {
            Register::Constant(index, size) => {
                Span::new(&self.stage.program.constants[index].0).part(0, GROUP * size)
            }
            Register::Workspace(start, len) => self.workspace.part(start, len),
        }
    }

    #[inline(always)]
    fn execute(&self, instruction: &Instruction, out: Span, count: usize, padded: usize) {
        let operand = |i: usize| self.registers[instruction.operands[i]];
        match instruction.action {
            Action::Run(ref routine) => routine.run(operand, out, padded),
            Action::Gather(index) => {
                gather(self.memory, self.stage.stage.gathers[index], operand(0), out, count)
            }
        }
    }

    /// Computes the results at `count` places from `start`, at most a tile, counted line after line.
    #[inline]
    pub fn along(&mut self, start: u64, count: usize) {
        self.evaluate(&self.stage.by_lines, start, count, None);
    }

    /// [`Tiles::along`], with the last instruction writing straight to `out`.
    #[inline]
    pub fn along_into(&mut self, start: u64, count: usize, out: Span) {
        self.evaluate(&self.stage.by_lines, start, count, Some(out));
    }

    /// [`Tiles::along`] at place `place` of `count` lines from `line`.
    #[inline]
    pub fn across(&mut self, line: u64, place: u64, count: usize) {
        self.evaluate(&self.stage.by_places, place * self.stage.stage.lines + line, count, None);
    }

    /// Computes places in the order of `layouts`. The last instruction writes to `direct`, if given.
    fn evaluate(&mut self, layouts: &'a [Layout], start: u64, count: usize, direct: Option<Span>) {
        debug_assert!(count <= TILE);
        let (program, padded) = (&self.stage.program, count.next_multiple_of(GROUP));
        let mut coming = SmallVec::<[(Span, usize, usize); 4]>::new();
        for &(register, index) in &program.loads {
            let access = &self.stage.stage.loads[index];
            let walk = Walk::new(self.memory, access, &layouts[index]);
            let whole = (count == padded && access.buffer != Buffer::Offsets)
                .then(|| walk.adjacent(start, count));
            self.registers[register] = if let Some(Some(byte)) = whole {
                if self.stage.from_memory && coming.len() < coming.inline_size() {
                    coming.push((walk.span, byte + AHEAD, count * walk.size / 64));
                }
                walk.span.part(byte, count * walk.size)
            } else {
                let tile = self.home(register);
                walk.fill(access.buffer, start, count, tile);
                tile
            };
        }
        // Each instruction requests its share of a later tile, so that memory is never idle.
        let prefetch = |from: usize, to: usize| {
            for &(span, byte, lines) in &coming {
                let (from, to) = ((lines * from) >> 8, (lines * to) >> 8);
                span.prefetch(byte + 64 * from, 64 * (to - from));
            }
        };
        let (mut done, share) = (0, self.stage.prefetch_share);
        for (index, instruction) in program.body.iter().enumerate() {
            prefetch(done, 256.min(done + share));
            done = 256.min(done + share);
            let out = direct.filter(|_| index + 1 == program.body.len());
            self.execute(
                instruction,
                out.unwrap_or(self.registers[instruction.out]),
                count,
                padded,
            );
        }
        prefetch(done, 256);
    }

    /// The bytes of a result.
    #[inline]
    pub fn result(&self, index: usize) -> Span<'a> {
        self.registers[self.stage.program.results[index]]
    }

    /// The first `count` words of a result that is not a map's.
    #[inline]
    pub fn words(&self, index: usize, count: usize) -> Words<'_> {
        let code = &self.stage.stage.code;
        let double = code.steps[code.results[index]].double;
        // SAFETY: the bytes are an input's, which no stage that folds writes, or a register's, which
        // only `&mut self` writes.
        Words::new(
            unsafe { self.result(index).part(0, count << if double { 3 } else { 2 }).as_slice() },
            double,
        )
    }
}
