//! The register allocator: one pass forwards, in time that is linear in the program.
//!
//! When it needs a register it evicts the node whose next use is furthest away (Belady's rule). Where
//! paths meet, the first to be seen fixes what the registers hold, and the others move to that. So a
//! rare block pays for all that it disturbs.

mod blocks;
mod liveness;
mod loops;
mod registers;

use foldhash::HashMap;

use self::blocks::{OpenBranch, OpenLoop};
use self::liveness::{Afterwards, Ranges, Structure, Uses};
use self::loops::Residents;
use self::registers::{Held, Register, RegisterFile, RegisterSet, members};
use crate::Target;
use crate::instruction::{Class, Instruction, Node, Operation, Origin, Program};
use crate::machine::{Allocated, Form, Label, Location, Step};

/// An operand that could stay in memory is loaded if it is used again within so many instructions,
/// as a constant is by interleaved vectors, and a register is free.
const SOON: u32 = 4;

struct Allocator {
    target: Target,
    file: RegisterFile,
    structure: Structure,
    ranges: Ranges,
    /// For each node, its next use.
    next_uses: Vec<u32>,
    destinations: Vec<Node>,
    residents: HashMap<u32, Residents>,
    /// For each node, its register at the start of the innermost loop's turn.
    turn_registers: Vec<Option<Register>>,
    /// The same, as a set.
    turn_set: RegisterSet,
    loops: Vec<OpenLoop>,
    branches: Vec<OpenBranch>,
    /// The code of rare blocks; while one is open, the other code.
    set_aside: Vec<Step>,
    /// The moves of jumps that leave loops.
    exits: Vec<Step>,
    labels: Label,
    position: u32,
}

pub fn allocate(mut program: Program, target: Target) -> Allocated {
    program.remove_dead();
    program.read_variables_in_place();
    let structure = Structure::new(&program.instructions);
    let ranges = Ranges::new(&program, &structure);
    let Uses { afterwards, first, destinations } = Uses::new(&program, &structure, &ranges);
    let residents = loops::residents(&program, &structure, &ranges, target);

    // The nodes whose ranges end at each position, as linked lists.
    let mut first_ending = vec![Node::NONE; program.instructions.len()];
    let mut next_ending = vec![Node::NONE; program.nodes.len()];
    for (node, &end) in (0..).map(Node).zip(&ranges.ends).filter(|(_, end)| **end > 0) {
        next_ending[node.index()] = std::mem::replace(&mut first_ending[end as usize], node);
    }

    let mut allocator = Allocator {
        target,
        turn_registers: vec![None; program.nodes.len()],
        turn_set: 0,
        file: RegisterFile::new(target, program.nodes, program.frame, program.pool),
        structure,
        ranges,
        next_uses: first,
        destinations,
        residents,
        loops: Vec::new(),
        branches: Vec::new(),
        set_aside: Vec::new(),
        exits: Vec::new(),
        labels: 0,
        position: 0,
    };
    for (position, instruction) in program.instructions.iter().enumerate() {
        allocator.position = position as u32;
        allocator.instruction(instruction, afterwards[position]);
        let mut node = first_ending[position];
        while node != Node::NONE {
            allocator.file.retire(node);
            node = next_ending[node.index()];
        }
    }
    let RegisterFile { mut steps, pool, frame, .. } = allocator.file;
    steps.extend(allocator.set_aside);
    steps.extend(allocator.exits);
    Allocated { steps, labels: allocator.labels, pool, frame }
}

impl Allocator {
    fn instruction(&mut self, instruction: &Instruction, afterwards: Afterwards) {
        match instruction.operation {
            Operation::Loop => self.begin_loop(),
            Operation::EndLoop => self.end_loop(),
            Operation::EndIf => self.end_branch(),
            Operation::Leave(test) | Operation::If(test) | Operation::Rarely(test) => {
                let form = self.target.backend.form(Operation::If(test));
                let [a, b, ..] = self.place_operands(instruction, form, afterwards);
                self.finish_operands(instruction, afterwards);
                self.branch(instruction, test, [a, b]);
            }
            Operation::Copy => self.copy(instruction, afterwards),
            Operation::Call => self.call(instruction, afterwards),
            _ => self.compute(instruction, afterwards),
        }
    }

    fn compute(&mut self, instruction: &Instruction, afterwards: Afterwards) {
        let form = self.target.backend.form(instruction.operation);
        let operands = self.place_operands(instruction, form, afterwards);
        let mut read = 0;
        let mut kept = 0;
        for (at, node) in instruction.uses() {
            let Some(register) = self.file.register_of(node) else { continue };
            read |= register.bit();
            if form.overwritten >> at & 1 == 0 {
                kept |= register.bit();
            }
        }
        self.finish_operands(instruction, afterwards);
        self.emit(instruction, operands, afterwards, read, kept);
    }

    /// Adds an instruction, with a register for its result. Of those that it `reads`, the result takes
    /// one that is free again, unless that has to be `kept`.
    fn emit(
        &mut self,
        instruction: &Instruction,
        operands: [Location; 4],
        afterwards: Afterwards,
        reads: RegisterSet,
        kept: RegisterSet,
    ) {
        let Instruction { operation, width, result: node, shift, offset, .. } = *instruction;
        let mut result = Location::None;
        if node != Node::NONE {
            let class = self.file.class_of(node);
            let free = self.file.free(class) & !kept;
            let destination = self.turn_registers[self.destinations[node.index()].index()];
            let register = destination
                .filter(|register| free & register.bit() != 0)
                .or_else(|| members(free & reads).next())
                .unwrap_or_else(|| self.acquire(class, reads));
            self.define(node, register, afterwards);
            result = register.location();
        }
        let placed = Instruction { operation, width, result, operands, shift, offset };
        self.file.steps.push(Step::Compute(placed));
    }

    fn define(&mut self, node: Node, register: Register, afterwards: Afterwards) {
        self.file.hold(Held { register, node, is_dirty: true });
        self.next_uses[node.index()] = afterwards.result_use;
    }

    fn copy(&mut self, instruction: &Instruction, afterwards: Afterwards) {
        let Instruction { result, operands: [source, ..], .. } = *instruction;
        self.file.release(result);
        let register = match self.file.register_of(source) {
            Some(register) if afterwards.dying != 0 => register,
            Some(from) => {
                let to = self.acquire_for(result, from.bit());
                self.file.emit_move(to, from.location());
                to
            }
            None => {
                let to = self.acquire_for(result, 0);
                let from = self.file.home(source);
                self.file.emit_move(to, from);
                to
            }
        };
        self.finish_operands(instruction, afterwards);
        self.define(result, register, afterwards);
    }

    fn call(&mut self, instruction: &Instruction, afterwards: Afterwards) {
        self.file.snapshot().into_iter().for_each(|held| self.file.evict(held));
        let mut operands = [Location::None; 4];
        instruction.uses().for_each(|(at, node)| operands[at] = self.file.home(node));
        self.finish_operands(instruction, afterwards);
        self.emit(instruction, operands, afterwards, 0, 0);
    }

    /// Puts each operand where the instruction can read it.
    fn place_operands(
        &mut self,
        instruction: &Instruction,
        form: Form,
        afterwards: Afterwards,
    ) -> [Location; 4] {
        let (frame, pool) = self.target.backend.frame_and_pool();
        let mut locations = instruction.operands.map(|node| match node {
            Node::FRAME => Location::Register(frame),
            Node::POOL => Location::Register(pool),
            _ => Location::None,
        });
        let held = instruction.uses().filter_map(|(_, node)| self.file.register_of(node));
        let mut locked = held.fold(0, |set, register| set | register.bit());
        let mut memory = form.memory;
        for (at, node) in instruction.uses() {
            locations[at] =
                match (self.file.nodes[node.index()].origin, self.file.register_of(node)) {
                    (Origin::Integer(value), _)
                        if form.immediate >> at & 1 == 1 && i32::try_from(value).is_ok() =>
                    {
                        Location::Immediate(value)
                    }
                    (_, Some(register)) => register.location(),
                    _ if memory >> at & 1 == 1
                        && self.stays_in_memory(instruction, node, afterwards.next_uses[at]) =>
                    {
                        memory = 0;
                        self.file.home(node)
                    }
                    _ => {
                        let register = self.acquire_for(node, locked);
                        self.file.load(register, node);
                        locked |= register.bit();
                        register.location()
                    }
                };
        }
        locations
    }

    fn stays_in_memory(&self, instruction: &Instruction, node: Node, next_use: u32) -> bool {
        let info = self.file.nodes[node.index()];
        let is_repeated = instruction.uses().filter(|&(_, other)| other == node).count() > 1;
        let is_worth_loading =
            next_use <= self.position + SOON && self.file.free(info.class).count_ones() > 1;
        !is_repeated && !is_worth_loading && !matches!(info.origin, Origin::Integer(_))
    }

    /// Frees the registers of operands that are dead, or that this turn of a loop has done with.
    fn finish_operands(&mut self, instruction: &Instruction, afterwards: Afterwards) {
        let rare_head = self.structure.rare_heads[self.position as usize];
        let turn_end = self.loops.last().map_or(u32::MAX, |inner| inner.end);
        for (at, node) in instruction.uses() {
            let is_tracked = self.ranges.starts[node.index()] >= rare_head;
            if is_tracked {
                self.next_uses[node.index()] = afterwards.next_uses[at];
            }
            let is_idle = is_tracked
                && afterwards.next_uses[at] > turn_end
                && self.turn_registers[node.index()].is_none()
                && self.file.register_of(node).is_some_and(|own| !self.file.held(own).is_dirty);
            if afterwards.dying >> at & 1 == 1 || is_idle {
                self.file.release(node);
            }
        }
    }

    /// A free register for a node: if possible, the one that it has at the start of a turn.
    fn acquire_for(&mut self, node: Node, locked: RegisterSet) -> Register {
        let class = self.file.class_of(node);
        let own = self.turn_registers[node.index()];
        own.filter(|own| self.file.free(class) & own.bit() != 0)
            .unwrap_or_else(|| self.acquire(class, locked))
    }

    /// A free register that is not `locked`.
    fn acquire(&mut self, class: Class, locked: RegisterSet) -> Register {
        let free = self.file.free(class) & !locked;
        if let Some(register) = members(free & !self.turn_set).chain(members(free)).next() {
            return register;
        }
        let turn_end = self.loops.last().map_or(u32::MAX, |inner| inner.end);
        let distance = |held: &Held| {
            let mut next_use = self.next_uses[held.node.index()];
            if self.turn_registers[held.node.index()].is_some() {
                next_use = next_use.min(turn_end);
            }
            // Evicting a dirty node also takes a store.
            u64::from(next_use.saturating_sub(self.position)) * if held.is_dirty { 1 } else { 2 }
        };
        let candidates = members(self.file.taken(class) & !locked).map(|each| self.file.held(each));
        let victim = candidates.max_by_key(distance).expect("no instruction needs every register");
        self.file.evict(victim);
        victim.register
    }
}
