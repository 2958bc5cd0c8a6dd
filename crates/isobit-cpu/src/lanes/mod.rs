//! Lane programs as machine code: those with loops, branches and memory of each lane's own.
//!
//! One call of the generated function takes a few registers of lanes through the whole program, so
//! that their chains of dependent steps overlap. A lone lane gets code of its own, with plain branches.
#![allow(unsafe_code)]

mod callbacks;
mod columns;
mod flow;
mod generate;
mod lines;
mod memory;

use std::sync::Arc;

use isobit_ir::graph::{Buffer, Control};
use isobit_ir::plan::{Code, Stage, StepKind};
use isobit_jit::{Builder, Function, Target, Tiered, instructions_of};
use isobit_math::{Number, Width};
use isobit_simd::{GROUP, LINE, Span};

use self::callbacks::Context;
use self::flow::Flow;
use crate::stage::cut;
use crate::threads::{Pieces, zeros};
use crate::walk::Walk;
use crate::{Cpu, CpuStage, Memory, Stopped};

/// The registers of lanes in one call. Four cover the latency of an addition on two ports.
const REGISTERS: usize = 4;
/// A longer code, in steps, takes half as many: it has independent work enough, and would outgrow the
/// cache of instructions.
const SHORT_CODE: usize = 400;
/// The most lanes that wait for each other in a loop which each leaves in its own time.
const DIVERGING_LANES: usize = 16;
/// The bytes of second-level cache that the lanes' arrays may take.
const ARRAY_CACHE: usize = 512 << 10;
/// The bytes of first-level cache that copies of the loads and results may take.
const TILE_CACHE: usize = 16 << 10;

/// All that decides a generated function.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Key {
    target: Target,
    /// The lanes of one call: a power of two, at most a [`GROUP`].
    lanes: usize,
    code: Code,
    parameters: usize,
    loads: Vec<Number>,
    /// For each load, whether lanes may read different elements.
    load_varies: Vec<bool>,
    gathers: Vec<Number>,
    stores: Vec<Number>,
}

/// The arguments of a generated function, in order.
enum Argument {
    /// The address of the words that [`Key::slots`] lists.
    Table,
    /// The first lane's index in the loads and stores of the table.
    Place,
    /// The address of the lanes' arrays, with each word of all lanes together.
    Arrays,
    /// The address of a [`Context`].
    Context,
}

/// Where each list begins in the table, and its end. It holds the parameters' values, and the others'
/// addresses.
#[derive(Clone, Copy)]
struct Slots {
    loads: usize,
    gathers: usize,
    stores: usize,
    end: usize,
}

impl Key {
    fn slots(&self) -> Slots {
        let loads = self.parameters;
        let gathers = loads + self.loads.len();
        let stores = gathers + self.gathers.len();
        Slots { loads, gathers, stores, end: stores + self.stores.len() }
    }
}

/// A stage's lane program, which is compiled once that pays.
#[derive(Debug)]
pub struct LaneProgram {
    function: Arc<Tiered<Key>>,
    /// The words of one lane's arrays.
    array_words: usize,
    /// Roughly the machine operations of one lane. `None` if a loop's count is not a constant.
    cost: Option<u64>,
}

impl LaneProgram {
    pub fn new(stage: &Stage, target: Target) -> Self {
        let code = &stage.code;
        let load_varies: Vec<_> = stage.loads.iter().map(|load| !load.is_uniform()).collect();
        let flow = Flow::new(code, &load_varies);
        let array_words = flow.blocks.arrays().size;
        let loops = || {
            code.steps.iter().enumerate().filter_map(|(head, step)| match &step.kind {
                StepKind::Control(Control::Loop, count) => Some((head, count[0])),
                _ => None,
            })
        };
        let register = target.lanes(Width::W64);
        let mut lanes =
            register * if code.steps.len() <= SHORT_CODE { REGISTERS } else { REGISTERS / 2 };
        if loops().any(|(head, _)| flow.diverges[head]) {
            lanes = lanes.min(DIVERGING_LANES);
        }
        let cached = (ARRAY_CACHE / (8 * array_words.max(1))).max(register);
        lanes = lanes.min(1 << cached.ilog2());
        lanes = match stage.size() {
            ..=1 => 1,
            size => lanes.min((size.next_power_of_two() as usize).max(register)),
        };
        let is_counted =
            loops().all(|(_, count)| matches!(code.steps[count].kind, StepKind::Constant(_)));
        let key = Key {
            target: if lanes == 1 { target.narrowest() } else { target },
            lanes,
            code: code.clone(),
            parameters: stage.parameters.len(),
            loads: stage.loads.iter().map(|load| load.element).collect(),
            load_varies,
            gathers: stage.gathers.iter().map(|gather| gather.1).collect(),
            stores: stage.stores.iter().map(|store| store.element).collect(),
        };
        let instructions = |key: &Key| instructions_of(&key.code) * key.lanes.div_ceil(register);
        Self {
            function: Tiered::shared(key, instructions),
            array_words,
            cost: is_counted.then(|| code.cost()),
        }
    }

    /// The function for a run on so many places, or `None` if they are better interpreted.
    pub fn function(&self, cpu: Cpu, places: u64) -> Option<&Function> {
        // The interpreter loses about a nanosecond on 16 units of cost, and pays for a few groups at least.
        let saving = |cost: u64| cost.saturating_mul(places.max(2 * GROUP as u64)) / 16;
        self.function.get(cpu.compiles(), self.cost.map_or(u64::MAX, saving), generate::function)
    }

    /// The function before it is compiled.
    pub fn builder(&self) -> Builder {
        generate::function(self.function.key())
    }

    /// Runs the lanes of `pieces` on this thread, by what [`LaneProgram::function`] gave.
    pub fn run(
        &self,
        function: &Function,
        stage: &CpuStage,
        memory: &Memory,
        pieces: Pieces,
    ) -> Result<(), Stopped> {
        let key = self.function.key();
        let slots = key.slots();
        let copies = key.loads.len() + key.stores.len();
        let tile = (TILE_CACHE / (8 * GROUP * copies.max(1))).clamp(1, 8) * GROUP;
        let array_words = self.array_words * key.lanes;
        let mut workspace = zeros::<u64>(LINE / 8 + array_words + copies * tile + slots.end)?;
        let workspace = Span::new_mut(&mut workspace);
        let arrays = workspace.skip(workspace.as_ptr().align_offset(LINE));
        let tiles = arrays.skip(8 * array_words);
        let table = tiles.skip(8 * copies * tile);
        let copy = |index: usize| tiles.part(8 * tile * index, 8 * tile);
        let set_address = |slot: usize, span: Span| table.set(slot, span.as_ptr() as u64);

        for (slot, &parameter) in stage.stage.parameters.iter().enumerate() {
            table.set(slot, memory.host[parameter]);
        }
        for (index, &(buffer, element)) in stage.stage.gathers.iter().enumerate() {
            let (span, origin) = memory.locate(buffer, element.size());
            let origin = span.as_ptr().wrapping_offset(origin as isize * element.size() as isize);
            table.set(slots.gathers + index, origin as u64);
        }
        let mut context = Context::new(key, pieces.watch(0));
        for (start, count) in pieces.flat_map(|piece| cut(piece, tile)) {
            // Spare lanes repeat the first, which needs a copy. They make its `Store`s again.
            let in_place = |walk: &Walk<'_>| {
                let byte =
                    walk.adjacent(start, count).filter(|_| count.is_multiple_of(key.lanes))?;
                Some(walk.span.part(byte, count * walk.size).as_ptr())
            };
            for (index, access) in stage.stage.loads.iter().enumerate() {
                let walk = Walk::new(memory, access, &stage.by_lines[index]);
                if let Some(first) =
                    (access.buffer != Buffer::Offsets).then(|| in_place(&walk)).flatten()
                {
                    table.set(slots.loads + index, first as u64);
                } else {
                    let count = if key.load_varies[index] { count } else { 1 };
                    walk.fill(access.buffer, start, count, copy(index));
                    set_address(slots.loads + index, copy(index));
                }
            }
            let result = |index: usize| copy(key.loads.len() + index);
            for index in 0..key.stores.len() {
                let walk = stage.store(memory, index);
                assert!(walk.span.is_writable());
                table.set(
                    slots.stores + index,
                    in_place(&walk).unwrap_or(result(index).as_ptr()) as u64,
                );
            }
            for place in (0..count).step_by(key.lanes) {
                let arguments = [
                    table.as_ptr() as u64,
                    place as u64,
                    arrays.as_ptr() as u64,
                    (&raw mut context) as u64,
                ];
                // SAFETY: each load and store in the table has whole calls' lanes, as checked above, and
                // the arrays have every lane's words. A graph keeps every other index in range.
                unsafe { function.call(&arguments) };
                context.outcome()?;
            }
            for index in 0..key.stores.len() {
                let walk = stage.store(memory, index);
                if in_place(&walk).is_none() {
                    walk.transfer(start, count, result(index), true);
                }
            }
        }
        Ok(())
    }
}
