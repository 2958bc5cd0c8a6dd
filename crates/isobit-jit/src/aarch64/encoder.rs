//! A function's steps as AArch64 instructions: addresses, moves, branches, loads and stores.

use asmkit::CondCode;
use asmkit::aarch64::InstId::{self, *};
use std::option::Option::None;

use super::assembler::Argument::{self, Immediate, Lane, Lanes, Low, Memory, ShiftLeft};
use super::assembler::Assembler;
use super::{FRAME, POOL, SPARE_ADDRESS, SPARE_CONSTANT, SPARE_VECTOR};
use crate::Error;
use crate::instruction::{BASE, Class, INDEX, Operation, Test};
use crate::machine::{Allocated, Label, Location, Placed, Step};

/// The most steps that surely lie within a conditional branch's 1 MiB. None takes 32 instructions.
const NEAR_STEPS: usize = 1 << 13;
/// The most steps that surely lie within any branch's 128 MiB.
const MOST_STEPS: usize = 1 << 20;

pub struct Encoder<'a> {
    assembler: Assembler<'a>,
    /// Whether a conditional branch reaches every label.
    is_short: bool,
}

pub fn encode(function: &Allocated, listing: Option<&mut String>) -> Result<Vec<u8>, Error> {
    if function.steps.len() > MOST_STEPS {
        return Err(Error::TooLarge);
    }
    let assembler = Assembler::new(function.labels, listing);
    let mut encoder = Encoder { assembler, is_short: function.steps.len() <= NEAR_STEPS };
    for step in &function.steps {
        match *step {
            Step::Compute(ref instruction) => encoder.compute(instruction),
            Step::Move { class, to, from } => encoder.copy(class, to, from),
            Step::Label(label) | Step::LoopLabel(label) => encoder.assembler.0.bind(label),
            Step::Jump(label) => encoder.assembler.branch(None, label),
            Step::Branch { test, operands, to, .. } => encoder.branch(test, operands, to),
        }
    }
    encoder.assembler.0.finish()
}

/// A whole general register.
pub fn x(number: u8) -> Argument {
    Argument::Scalar(number, 8)
}

/// A whole vector register, in lanes of so many bytes.
pub fn whole(number: u8, bytes: u8) -> Argument {
    Lanes(number, 16 / bytes, bytes)
}

impl Encoder<'_> {
    pub fn emit(&mut self, id: InstId, arguments: &[Argument]) {
        self.assembler.emit(id, arguments);
    }

    /// Sets a general register to `base + offset`.
    pub fn add_offset(&mut self, to: u8, base: u8, offset: i64) {
        let operand = self.small_operand(Location::Immediate(offset.abs()));
        self.emit(if offset < 0 { Sub } else { Add }, &[x(to), x(base), operand]);
    }

    /// An operand for so many bytes at `base + offset`. A load or store has room for a small offset
    /// of any alignment, or for 4,095 times its own size.
    fn memory(&mut self, base: u8, offset: i64, bytes: u8) -> Argument {
        let size = i64::from(bytes);
        if (-256..256).contains(&offset)
            || offset % size == 0 && (0..4096).contains(&(offset / size))
        {
            return Memory(base, offset as i32);
        }
        self.add_offset(SPARE_ADDRESS, base, offset);
        Memory(SPARE_ADDRESS, 0)
    }

    /// The register that holds an instruction's address, but for its offset.
    pub fn indexed(&mut self, instruction: &Placed) -> u8 {
        let base = instruction.operands[BASE].register();
        let Location::Register(index) = instruction.operands[INDEX] else { return base };
        self.emit(Add, &[x(SPARE_ADDRESS), x(base), x(index), ShiftLeft(instruction.shift)]);
        SPARE_ADDRESS
    }

    /// An operand for so many bytes at an instruction's address.
    pub fn address(&mut self, instruction: &Placed, bytes: u8) -> Argument {
        let base = self.indexed(instruction);
        self.memory(base, instruction.offset, bytes)
    }

    /// The register that holds an instruction's whole address.
    fn pointer(&mut self, instruction: &Placed) -> u8 {
        let base = self.indexed(instruction);
        if instruction.offset == 0 {
            return base;
        }
        self.add_offset(SPARE_ADDRESS, base, instruction.offset);
        SPARE_ADDRESS
    }

    pub fn copy(&mut self, class: Class, to: Location, from: Location) {
        let is_scalar = class == Class::Scalar;
        let (id, number, other) = match (to, from) {
            _ if to == from => return,
            (Location::Register(to), Location::Immediate(value)) => {
                return self.set_constant(to, value);
            }
            (Location::Register(to), Location::Register(from)) if is_scalar => {
                return self.emit(Mov, &[x(to), x(from)]);
            }
            (Location::Register(to), Location::Register(from)) => {
                return self.emit(Mov_v, &[whole(to, 1), whole(from, 1)]);
            }
            (Location::Register(to), _) => (if is_scalar { Ldr } else { Ldr_v }, to, from),
            _ => (if is_scalar { Str } else { Str_v }, from.register(), to),
        };
        let (base, offset) = match other {
            Location::Frame(offset) => (FRAME, offset),
            Location::Pool(offset) => (POOL, offset),
            _ => unreachable!("{other:?} stands where a move has memory"),
        };
        let (register, bytes) = if is_scalar { (x(number), 8) } else { (Low(number, 16), 16) };
        let memory = self.memory(base, offset.into(), bytes);
        self.emit(id, &[register, memory]);
    }

    fn branch(&mut self, test: Test, [a, b]: [Location; 2], to: Label) {
        if matches!(test, Test::AnyLane | Test::NoLane) {
            let mask = whole(a.register(), 4);
            self.emit(Umaxp_v, &[whole(SPARE_VECTOR, 4), mask, mask]);
            self.emit(Umov_v, &[x(SPARE_CONSTANT), Lane(SPARE_VECTOR, 8, 0)]);
            self.emit(Cmp, &[x(SPARE_CONSTANT), Immediate(0)]);
        } else {
            let b = self.small_operand(b);
            self.emit(Cmp, &[x(a.register()), b]);
        }
        let condition = |test| match test {
            Test::AnyLane | Test::NotEqual => CondCode::NE,
            Test::NoLane | Test::Equal => CondCode::EQ,
            Test::Less => CondCode::LT,
            Test::AtLeast => CondCode::GE,
        };
        if self.is_short {
            return self.assembler.branch(Some(condition(test)), to);
        }
        let after = self.assembler.0.new_label();
        self.assembler.branch(Some(condition(test.opposite())), after);
        self.assembler.branch(None, to);
        self.assembler.0.bind(after);
    }

    fn load(&mut self, bytes: u8, instruction: &Placed) {
        let result = instruction.result.register();
        if bytes == 16 {
            let address = self.address(instruction, bytes);
            return self.emit(Ldr_v, &[Low(result, bytes), address]);
        }
        let pointer = self.pointer(instruction);
        self.emit(Ld1r_v, &[whole(result, bytes), Memory(pointer, 0)]);
    }

    /// Lane by lane, since there is no instruction for it.
    fn gather(&mut self, size: u8, instruction: &Placed) {
        let result = instruction.result.register();
        let indices = instruction.operands[0].register();
        let index_size = instruction.width.size() as u8;
        let base = self.pointer(instruction);
        let address = x(SPARE_CONSTANT);
        for lane in 0..16 / index_size {
            let extract = if index_size == 4 { Smov_v } else { Umov_v };
            self.emit(extract, &[address, Lane(indices, index_size, lane)]);
            self.emit(Add, &[address, x(base), address, ShiftLeft(size.ilog2() as u8)]);
            match lane {
                // This clears the rest, so the result does not wait for its register's last value.
                0 => self.emit(Ldr_v, &[Low(result, size), Memory(SPARE_CONSTANT, 0)]),
                _ => self.emit(Ld1_v, &[Lane(result, size, lane), Memory(SPARE_CONSTANT, 0)]),
            }
        }
    }

    fn compute(&mut self, instruction: &Placed) {
        match instruction.operation {
            Operation::Enter => self.enter(),
            Operation::Return => self.leave(instruction.operands[0]),
            Operation::Call => self.call(instruction),
            Operation::Scalar(operation) => self.arithmetic(operation, instruction),
            Operation::ScalarShift(shift, count) => self.scalar_shift(shift, count, instruction),
            Operation::AddressOf => {
                let base = self.indexed(instruction);
                self.add_offset(instruction.result.register(), base, instruction.offset);
            }
            Operation::Prefetch => {
                // The hint for a load that keeps its line in the first-level cache.
                let pointer = self.pointer(instruction);
                self.emit(Prfm, &[Immediate(0), Memory(pointer, 0)]);
            }
            Operation::LoadScalar(element) => self.load_scalar(element, instruction),
            Operation::StoreScalar(bytes) => self.store_scalar(bytes, instruction),
            Operation::Load(bytes) => self.load(bytes, instruction),
            Operation::Store(bytes) => {
                let address = self.address(instruction, bytes);
                self.emit(Str_v, &[Low(instruction.operands[0].register(), bytes), address]);
            }
            Operation::Gather(size) => self.gather(size, instruction),
            _ => self.on_vectors(instruction),
        }
    }
}
