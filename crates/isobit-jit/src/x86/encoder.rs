//! A function's steps as x86 instructions: operands, moves and branches.

use asmkit::x86::InstId::{self, *};
use isobit_math::Width;

use super::assembler::{Argument, Assembler, Index, Memory};
use super::{FRAME, Level, POOL};
use crate::Error;
use crate::instruction::{BASE, Class, INDEX, Operation, Test};
use crate::machine::{Allocated, Label, Location, Placed, Step};
use crate::target::Backend;

/// What the start of a loop is aligned to, so that a short one takes the fewest blocks to fetch.
const LOOP_ALIGNMENT: u32 = 32;

pub struct Encoder<'a> {
    pub assembler: Assembler<'a>,
    pub level: Level,
    /// The bytes of a vector register.
    pub bytes: u8,
}

pub fn encode(
    level: Level,
    function: &Allocated,
    listing: Option<&mut String>,
) -> Result<Vec<u8>, Error> {
    let assembler = Assembler::new(function.labels, listing);
    let mut encoder = Encoder { assembler, level, bytes: level.vector_bytes() as u8 };
    for step in &function.steps {
        match *step {
            Step::Compute(ref instruction) => encoder.compute(instruction),
            Step::Move { class, to, from } => encoder.copy(class, to, from),
            Step::Label(label) => encoder.assembler.0.bind(label),
            Step::LoopLabel(label) => {
                encoder.assembler.0.align(LOOP_ALIGNMENT);
                encoder.assembler.0.bind(label);
            }
            Step::Jump(label) => encoder.assembler.jump(Jmp, label),
            Step::Branch { test, width, operands, to } => encoder.branch(test, width, operands, to),
        }
    }
    encoder.assembler.0.finish()
}

/// So many bytes of the frame or the pool, or else what `register` makes of a register's number.
fn argument(location: Location, bytes: u8, register: impl FnOnce(u8) -> Argument) -> Argument {
    let (base, offset) = match location {
        Location::Frame(offset) => (FRAME, offset),
        Location::Pool(offset) | Location::PoolSplat(offset) => (POOL, offset),
        Location::Immediate(value) => return Argument::Immediate(value),
        _ => return register(location.register()),
    };
    let offset = offset as i32;
    Argument::Memory(Memory { base, index: Index::None, shift: 0, offset, bytes, copies: 1 })
}

/// The low bytes of a scalar.
pub fn scalar(location: Location, bytes: u8) -> Argument {
    argument(location, bytes, |number| Argument::Scalar(number, bytes))
}

/// The part of a vector register that has at least so many bytes.
pub fn low(location: Location, bytes: u8) -> Argument {
    Argument::Vector(location.register(), bytes.max(16))
}

pub fn mask(location: Location) -> Argument {
    argument(location, 2, Argument::Mask)
}

/// So many bytes at an instruction's address.
pub fn address(instruction: &Placed, bytes: u8) -> Memory {
    let index = match instruction.operands[INDEX] {
        Location::None => Index::None,
        index => Index::Scalar(index.register()),
    };
    let base = instruction.operands[BASE].register();
    let offset = instruction.offset as i32;
    Memory { base, index, shift: instruction.shift, offset, bytes, copies: 1 }
}

/// The instruction for lanes of this width.
pub fn by_width(width: Width, single: InstId, double: InstId) -> InstId {
    if width == Width::W64 { double } else { single }
}

impl Encoder<'_> {
    pub fn emit(&mut self, id: InstId, arguments: &[Argument]) {
        self.assembler.emit(id, arguments);
    }

    pub fn is_avx512(&self) -> bool {
        self.level == Level::Avx512
    }

    /// A whole vector, as an operand of an instruction on lanes of this width.
    pub fn vector(&self, location: Location, width: Width) -> Argument {
        match argument(location, self.bytes, |number| Argument::Vector(number, self.bytes)) {
            Argument::Memory(memory) if matches!(location, Location::PoolSplat(_)) => {
                let bytes = width.size() as u8;
                Argument::Memory(Memory { bytes, copies: self.bytes / bytes, ..memory })
            }
            other => other,
        }
    }

    pub fn copy(&mut self, class: Class, to: Location, from: Location) {
        if to == from {
            return;
        }
        match (class, from) {
            (Class::Scalar, _) => self.emit(Mov, &[scalar(to, 8), scalar(from, 8)]),
            (Class::Mask, _) => self.emit(Kmovw, &[mask(to), mask(from)]),
            (Class::Vector, Location::PoolSplat(_)) => {
                self.emit(Vbroadcastsd, &[low(to, self.bytes), scalar(from, 8)]);
            }
            (Class::Vector, _) => {
                self.emit(Vmovaps, &[to, from].map(|side| self.vector(side, Width::W32)));
            }
        }
    }

    fn branch(&mut self, test: Test, width: Width, [a, b]: [Location; 2], to: Label) {
        match test {
            Test::AnyLane | Test::NoLane if self.is_avx512() => self.emit(Kortestw, &[mask(a); 2]),
            Test::AnyLane | Test::NoLane => self.emit(Vtestps, &[self.vector(a, width); 2]),
            _ => self.emit(Cmp, &[scalar(a, 8), scalar(b, 8)]),
        }
        let jump = match test {
            Test::AnyLane | Test::NotEqual => Jnz,
            Test::NoLane | Test::Equal => Jz,
            Test::Less => Jl,
            Test::AtLeast => Jnl,
        };
        self.assembler.jump(jump, to);
    }

    fn compute(&mut self, instruction: &Placed) {
        match instruction.operation {
            Operation::Enter => self.enter(),
            Operation::Return => self.leave(instruction.operands[0]),
            Operation::Call => self.call(instruction),
            Operation::Scalar(operation) => self.arithmetic(operation, instruction),
            Operation::ScalarShift(shift, count) => self.scalar_shift(shift, count, instruction),
            Operation::AddressOf => {
                let address = Argument::Memory(address(instruction, 0));
                self.emit(Lea, &[scalar(instruction.result, 8), address]);
            }
            Operation::Prefetch => {
                self.emit(Prefetcht0, &[Argument::Memory(address(instruction, 0))])
            }
            Operation::LoadScalar(element) => self.load_scalar(element, instruction),
            Operation::StoreScalar(bytes) => {
                let address = Argument::Memory(address(instruction, bytes));
                self.emit(Mov, &[address, scalar(instruction.operands[0], bytes)]);
            }
            Operation::Load(bytes) => self.load(bytes, instruction),
            Operation::Store(bytes) => self.store(bytes, instruction),
            Operation::Stream(bytes) => {
                let address = Argument::Memory(address(instruction, bytes));
                self.emit(Vmovntps, &[address, low(instruction.operands[0], bytes)]);
            }
            Operation::LoadMasked(size) => self.load_masked(size, instruction),
            Operation::StoreMasked(size) => self.store_masked(size, instruction),
            Operation::Gather(size) => self.gather(size, instruction),
            _ => self.on_vectors(instruction),
        }
    }
}
