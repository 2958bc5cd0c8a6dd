//! General registers, and the calling convention: AAPCS64.

use asmkit::CondCode;
use asmkit::aarch64::InstId::*;
use isobit_math::Number;

use super::assembler::Argument::{self, Condition, Immediate, Low, Memory, ShiftLeft};
use super::assembler::STACK;
use super::encoder::{Encoder, x};
use super::{FRAME, POOL, SPARE_ADDRESS, SPARE_CONSTANT};
use crate::instruction::{Class, ScalarOperation, Shift};
use crate::machine::{Location, Placed};

const FRAME_POINTER: u8 = 29;
const LINK: u8 = 30;
/// The registers that a function keeps for its caller, as they lie on the stack.
const SAVED: [[Argument; 2]; 6] = [
    [Argument::Scalar(FRAME_POINTER, 8), Argument::Scalar(LINK, 8)],
    [Argument::Scalar(FRAME, 8), Argument::Scalar(POOL, 8)],
    [Low(8, 8), Low(9, 8)],
    [Low(10, 8), Low(11, 8)],
    [Low(12, 8), Low(13, 8)],
    [Low(14, 8), Low(15, 8)],
];
const SAVED_BYTES: i64 = 16 * SAVED.len() as i64;
/// Arguments are in the registers from 0 on, and so is the result.
const RESULT: Location = Location::Register(0);

impl Encoder<'_> {
    pub fn enter(&mut self) {
        self.add_offset(STACK, STACK, -SAVED_BYTES);
        for (offset, [first, second]) in (0..).step_by(16).zip(SAVED) {
            let id = if matches!(first, Low(..)) { Stp_v } else { Stp };
            self.emit(id, &[first, second, Memory(STACK, offset)]);
        }
        self.add_offset(FRAME_POINTER, STACK, 0);
        self.emit(Mov, &[x(FRAME), x(0)]);
        self.emit(Mov, &[x(POOL), x(1)]);
    }

    pub fn leave(&mut self, result: Location) {
        self.copy(Class::Scalar, RESULT, result);
        for (offset, [first, second]) in (0..).step_by(16).zip(SAVED) {
            let id = if matches!(first, Low(..)) { Ldp_v } else { Ldp };
            self.emit(id, &[first, second, Memory(STACK, offset)]);
        }
        self.add_offset(STACK, STACK, SAVED_BYTES);
        self.emit(Ret, &[x(LINK)]);
    }

    pub fn call(&mut self, instruction: &Placed) {
        for (to, from) in (0..).zip(instruction.operands) {
            if from != Location::None {
                self.copy(Class::Scalar, Location::Register(to), from);
            }
        }
        self.set_constant(SPARE_ADDRESS, instruction.offset);
        self.emit(Blr, &[x(SPARE_ADDRESS)]);
        self.copy(Class::Scalar, instruction.result, RESULT);
    }

    /// Sets a register 16 bits at a time. asmkit 0.7's own sequences are wrong for -1, and for 32-bit
    /// values with a half that is all ones.
    pub fn set_constant(&mut self, register: u8, value: i64) {
        let part = |shift: u8| value >> shift & 0xffff;
        let (first, rest) = if value < 0 { (Movn, 0xffff) } else { (Movz, 0) };
        self.emit(first, &[x(register), Immediate(part(0) ^ rest)]);
        for shift in [16, 32, 48].into_iter().filter(|&shift| part(shift) != rest) {
            self.emit(Movk, &[x(register), Immediate(part(shift)), ShiftLeft(shift)]);
        }
    }

    /// The register that holds a scalar, which may be an immediate.
    fn register_operand(&mut self, location: Location) -> Argument {
        let Location::Immediate(value) = location else { return x(location.register()) };
        self.set_constant(SPARE_CONSTANT, value);
        x(SPARE_CONSTANT)
    }

    /// The last operand of an addition or a comparison, which have room for 12 bits.
    pub fn small_operand(&mut self, location: Location) -> Argument {
        match location {
            Location::Immediate(value @ 0..4096) => Immediate(value),
            _ => self.register_operand(location),
        }
    }

    pub fn arithmetic(&mut self, operation: ScalarOperation, instruction: &Placed) {
        let result = instruction.result.register();
        let a = instruction.operands[0].register();
        match (operation, instruction.operands[1]) {
            (ScalarOperation::Add, Location::Immediate(b)) => return self.add_offset(result, a, b),
            (ScalarOperation::Sub, Location::Immediate(b)) => {
                return self.add_offset(result, a, -b);
            }
            _ => {}
        }
        let b = self.register_operand(instruction.operands[1]);
        let id = match operation {
            ScalarOperation::Add => Add,
            ScalarOperation::Sub => Sub,
            ScalarOperation::Mul => Mul,
            ScalarOperation::And => And,
            ScalarOperation::Or => Orr,
            ScalarOperation::Min | ScalarOperation::Max => {
                let keeps_a =
                    if operation == ScalarOperation::Min { CondCode::LT } else { CondCode::GT };
                self.emit(Cmp, &[x(a), b]);
                return self.emit(Csel, &[x(result), x(a), b, Condition(keeps_a)]);
            }
        };
        self.emit(id, &[x(result), x(a), b]);
    }

    pub fn scalar_shift(&mut self, shift: Shift, count: u8, instruction: &Placed) {
        let id = match shift {
            Shift::Left => Lsl,
            Shift::Right => Lsr,
            Shift::Signed => Asr,
        };
        let result = x(instruction.result.register());
        self.emit(id, &[result, x(instruction.operands[0].register()), Immediate(count.into())]);
    }

    pub fn load_scalar(&mut self, element: Number, instruction: &Placed) {
        // Writing 32 bits clears the rest.
        let (id, written) = match (element.size(), element.is_signed()) {
            (8, _) => (Ldr, 8),
            (4, true) => (Ldrsw, 8),
            (2, true) => (Ldrsh, 8),
            (_, true) => (Ldrsb, 8),
            (4, false) => (Ldr, 4),
            (2, false) => (Ldrh, 4),
            (_, false) => (Ldrb, 4),
        };
        let address = self.address(instruction, element.size() as u8);
        self.emit(id, &[Argument::Scalar(instruction.result.register(), written), address]);
    }

    pub fn store_scalar(&mut self, bytes: u8, instruction: &Placed) {
        let id = [Strb, Strh, Str, Str][bytes.ilog2() as usize];
        let address = self.address(instruction, bytes);
        self.emit(
            id,
            &[Argument::Scalar(instruction.operands[0].register(), bytes.max(4)), address],
        );
    }
}
