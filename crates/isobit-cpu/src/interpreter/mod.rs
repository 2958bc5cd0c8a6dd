//! The plain interpreter: each step of a stage's code is one precompiled routine over a tile.
//!
//! It is the twin that generated code is tested against, the way for work too small to repay
//! compiling, and the fallback where executable memory is refused. It assumes nothing about which
//! values are the same in all lanes.
#![allow(unsafe_code)]

mod control;
mod program;

use std::cell::Cell;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::StepKind;
use isobit_layout::Layout;
use isobit_math::Width;
use isobit_simd::{GROUP, LINE, Routine, Span};

pub use self::control::Accumulators;
use self::program::Home;
pub use self::program::Program;
use crate::fold::Words;
use crate::threads::{Watch, zeros};
use crate::walk::Walk;
use crate::{CpuStage, Memory, Stopped};

thread_local! {
    /// The thread's tiles, kept between runs.
    static WORKSPACE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// A larger workspace, in words, is freed after its run.
const MOST_KEPT: usize = 1 << 20;
/// Stands for the byte of a load that was copied to its tile.
const COPIED: u64 = u64::MAX;

/// One thread's interpreter.
pub struct Interpreter<'a> {
    stage: &'a CpuStage,
    memory: &'a Memory<'a>,
    tiles: Span<'a>,
    groups: Span<'a>,
    /// The lanes' arrays, with each word of all lanes together.
    arrays: Span<'a>,
    /// For each load, the byte of its buffer at which it is read in place, or [`COPIED`].
    in_place: Span<'a>,
    accumulators: Accumulators,
    /// The places that are being evaluated, and their number in whole groups.
    count: usize,
    padded: usize,
}

impl Interpreter<'_> {
    /// Calls `work` with an interpreter of `stage`.
    pub fn with<R>(
        stage: &CpuStage,
        memory: &Memory,
        work: impl FnOnce(&mut Interpreter) -> R,
    ) -> Result<R, Stopped> {
        let mut words = Self::workspace(&stage.program)?;
        let mut rest = Span::new_mut(&mut words);
        rest = rest.skip(rest.as_ptr().align_offset(LINE));
        let [tiles, groups, arrays, in_place] = stage.program.parts().map(|bytes| {
            let part = rest.part(0, bytes);
            rest = rest.skip(bytes);
            part
        });
        let mut interpreter = Interpreter {
            stage,
            memory,
            tiles,
            groups,
            arrays,
            in_place,
            accumulators: Accumulators::default(),
            count: 0,
            padded: 0,
        };
        for (index, step) in stage.stage.code.steps.iter().enumerate() {
            match step.kind {
                StepKind::Constant(word) => interpreter.spread(index, word),
                StepKind::Parameter(parameter) => {
                    interpreter.spread(index, memory.host[stage.stage.parameters[parameter]]);
                }
                _ => {}
            }
        }
        let result = work(&mut interpreter);
        Self::keep(words);
        Ok(result)
    }

    /// Takes the thread's workspace, grown to what `program` needs.
    fn workspace(program: &Program) -> Result<Vec<u64>, Stopped> {
        let needed = (program.parts().iter().sum::<usize>() + LINE) / 8;
        let words = WORKSPACE.take();
        if words.len() < needed { zeros(needed) } else { Ok(words) }
    }

    fn keep(words: Vec<u64>) {
        if words.len() <= MOST_KEPT {
            WORKSPACE.set(words);
        }
    }

    /// Grows this thread's workspace now, so that a run need not. The run reports any lack of room.
    pub fn reserve(program: &Program) {
        if program.array_words == 0 {
            Self::workspace(program).into_iter().for_each(Self::keep);
        }
    }
}

impl<'a> Interpreter<'a> {
    /// Computes `count` places from `start`, at most a tile, in the order of the loads' `layouts`.
    /// Only a loop asks `watch` whether to stop.
    pub fn evaluate(
        &mut self,
        layouts: &[Layout],
        start: u64,
        count: usize,
        watch: Option<&Watch>,
    ) -> Result<(), Stopped> {
        assert!(count <= self.stage.program.tile);
        self.count = count;
        self.padded = count.next_multiple_of(GROUP);
        let steps = &self.stage.stage.code.steps;
        let mut index = 0;
        while let Some(step) = steps.get(index) {
            let routine = self.stage.program.instructions[index].routine;
            match (&step.kind, routine) {
                (StepKind::Constant(_) | StepKind::Parameter(_), _) => {}
                (&StepKind::Load(load), _) => self.load(index, load, &layouts[load], start),
                (&StepKind::Gather(gather, offsets), _) => self.gather(index, gather, offsets),
                (StepKind::Op(_, operands), Some(routine)) => {
                    routine.run(|i| self.value(operands[i]), self.home(index), self.padded);
                }
                (kind @ (StepKind::Op(..) | StepKind::Convert(..)), _) => {
                    let operand = self.whole(kind.operands()[0]);
                    self.convert(routine, operand, self.home(index));
                }
                (StepKind::Control(control, operands), _) => {
                    index = self.control(index, *control, operands, watch)?;
                    continue;
                }
            }
            index += 1;
        }
        Ok(())
    }

    /// Stores a map's results, which were computed from place `start`.
    pub fn store_results(&self, start: u64) {
        for (index, narrowing) in self.stage.program.narrowing.iter().enumerate() {
            let mut elements = self.value(self.stage.stage.code.results[index]);
            if let Some(routine) = narrowing {
                routine.run(|_| elements, self.spare(1), self.padded);
                elements = self.spare(1);
            }
            self.stage.store(self.memory, index).transfer(start, self.count, elements, true);
        }
    }

    /// The first `count` words of a result.
    pub fn words(&self, index: usize, count: usize) -> Words<'_> {
        let result = self.stage.stage.code.results[index];
        let width = self.width(result);
        // SAFETY: the bytes are an input's, which no stage that folds writes, or a tile's, which
        // only `&mut self` writes.
        Words::new(unsafe { self.value(result).part(0, count * width.size()).as_slice() }, width)
    }

    fn width(&self, step: usize) -> Width {
        self.stage.stage.code.steps[step].width
    }

    fn tile(&self, number: usize) -> Span<'a> {
        let program = &self.stage.program;
        self.tiles.part(number * program.pitch(), program.tile * program.word_size)
    }

    fn spare(&self, number: usize) -> Span<'a> {
        self.tile(self.stage.program.tiles - program::SPARE_TILES + number)
    }

    /// The tile or group that a step writes.
    fn home(&self, step: usize) -> Span<'a> {
        match self.stage.program.instructions[step].home {
            Home::Tile(number) => self.tile(number),
            Home::Group(number) => {
                self.groups.part(8 * GROUP * number, GROUP * self.width(step).size())
            }
            Home::Lane(_) | Home::Nowhere => unreachable!("a graph uses only steps with values"),
        }
    }

    /// A step's words: a tile, or a group that stands for one.
    #[inline]
    fn value(&self, step: usize) -> Span<'a> {
        if let StepKind::Load(load) = self.stage.stage.code.steps[step].kind
            && let byte = self.in_place.get::<u64>(load)
            && byte != COPIED
        {
            let access = &self.stage.stage.loads[load];
            let size = access.element.size();
            return self
                .memory
                .locate(access.buffer, size)
                .0
                .part(byte as usize, self.count * size);
        }
        self.home(step)
    }

    /// A step's words at every place. They last until the next call.
    fn whole(&self, step: usize) -> Span<'a> {
        let size = self.width(step).size();
        let value = self.value(step);
        if value.len() >= self.padded * size {
            return value;
        }
        self.spare(0).copy_strided((0, 1), value, (0, 0), self.padded, size);
        self.spare(0)
    }

    /// Fills a step's tile or group with one word.
    fn spread(&self, step: usize, word: u64) {
        let word = [word];
        let size = self.width(step).size();
        let home = self.home(step);
        home.copy_strided((0, 1), Span::new(&word), (0, 0), home.len() / size, size);
    }

    /// Runs a conversion, or copies the words where none is needed.
    fn convert(&self, routine: Option<Routine>, from: Span, to: Span) {
        match routine {
            Some(routine) => routine.run(|_| from, to, self.padded),
            None => {
                let bytes = from.len().min(to.len()).min(self.padded * 8);
                to.copy_from(from.part(0, bytes));
            }
        }
    }

    fn load(&self, step: usize, load: usize, layout: &Layout, start: u64) {
        let access = &self.stage.stage.loads[load];
        let walk = Walk::new(self.memory, access, layout);
        let widening = self.stage.program.instructions[step].routine;
        let can_stay = widening.is_none()
            && self.count == self.padded
            && access.buffer != Buffer::Offsets
            && self.stage.program.reads_in_place;
        let byte = walk.adjacent(start, self.count).filter(|_| can_stay);
        self.in_place.set(load, byte.map_or(COPIED, |byte| byte as u64));
        if byte.is_none() {
            self.fetch(step, |tile| walk.fill(access.buffer, start, self.count, tile));
        }
    }

    fn gather(&self, step: usize, gather: usize, offsets: usize) {
        fn each<T: bytemuck::Pod>(from: (Span, i64), offsets: Span, out: Span, count: usize) {
            let (span, origin) = from;
            for i in 0..count {
                out.set(i, span.get::<T>((origin + offsets.get::<i64>(i)) as usize));
            }
        }
        let (buffer, element) = self.stage.stage.gathers[gather];
        let size = element.size();
        let each = [each::<u8>, each::<u16>, each::<u32>, each::<u64>][size.ilog2() as usize];
        let offsets = self.whole(offsets);
        self.fetch(step, |tile| each(self.memory.locate(buffer, size), offsets, tile, self.padded));
    }

    /// Has `fill` put a step's elements in a tile, and extends them to words.
    fn fetch(&self, step: usize, fill: impl FnOnce(Span)) {
        let Some(widening) = self.stage.program.instructions[step].routine else {
            return fill(self.home(step));
        };
        fill(self.spare(1));
        widening.run(|_| self.spare(1), self.home(step), self.padded);
    }
}
