//! General registers, and the calling convention: that of System V.

use asmkit::x86::InstId::*;
use isobit_math::Number;

use super::assembler::{Argument, Index, Memory};
use super::encoder::{Encoder, address, scalar};
use super::{FRAME, POOL, SPARE_SCALAR};
use crate::instruction::{Class, ScalarOperation, Shift};
use crate::machine::{Location, Placed};

/// The registers of the first arguments: rdi, rsi, rdx and rcx.
const ARGUMENTS: [u8; 4] = [7, 6, 2, 1];
/// The registers that a function keeps for its caller, and one more that aligns the stack to 16 bytes.
const PUSHED: [u8; 7] = [FRAME, POOL, 12, 13, 14, 15, 1];
const RESULT: Location = Location::Register(SPARE_SCALAR);

impl Encoder<'_> {
    pub fn enter(&mut self) {
        // A landing pad, where indirect calls are checked.
        self.emit(Endbr64, &[]);
        PUSHED.iter().for_each(|&register| self.emit(Push, &[Argument::Scalar(register, 8)]));
        for (to, from) in [FRAME, POOL].into_iter().zip(ARGUMENTS) {
            self.copy(Class::Scalar, Location::Register(to), Location::Register(from));
        }
    }

    pub fn leave(&mut self, result: Location) {
        self.copy(Class::Scalar, RESULT, result);
        PUSHED.iter().rev().for_each(|&register| self.emit(Pop, &[Argument::Scalar(register, 8)]));
        // Compiled SSE code is slow while the upper halves are in use.
        self.emit(Vzeroupper, &[]);
        self.emit(Ret, &[]);
    }

    pub fn call(&mut self, instruction: &Placed) {
        for (to, from) in ARGUMENTS.into_iter().zip(instruction.operands) {
            if from != Location::None {
                self.copy(Class::Scalar, Location::Register(to), from);
            }
        }
        self.copy(Class::Scalar, RESULT, Location::Immediate(instruction.offset));
        self.emit(Vzeroupper, &[]);
        self.emit(Call, &[scalar(RESULT, 8)]);
        self.copy(Class::Scalar, instruction.result, RESULT);
    }

    pub fn arithmetic(&mut self, operation: ScalarOperation, instruction: &Placed) {
        let result = instruction.result;
        let [mut a, mut b, ..] = instruction.operands;
        // Only a subtraction does not commute, and its form keeps the result out of `b`.
        if result == b {
            std::mem::swap(&mut a, &mut b);
        }
        let sum = |index, offset| {
            let sum = Memory { base: a.register(), index, shift: 0, offset, bytes: 0, copies: 1 };
            [scalar(result, 8), Argument::Memory(sum)]
        };
        match (operation, b) {
            (ScalarOperation::Add, Location::Register(b)) if result != a => {
                return self.emit(Lea, &sum(Index::Scalar(b), 0));
            }
            (ScalarOperation::Add, Location::Immediate(b)) if result != a => {
                return self.emit(Lea, &sum(Index::None, b as i32));
            }
            (ScalarOperation::Mul, Location::Immediate(_)) => {
                return self.emit(Imul, &[result, a, b].map(|each| scalar(each, 8)));
            }
            _ => self.copy(Class::Scalar, result, a),
        }
        let operands = [scalar(result, 8), scalar(b, 8)];
        if matches!(operation, ScalarOperation::Min | ScalarOperation::Max) {
            self.emit(Cmp, &operands);
        }
        let id = match operation {
            ScalarOperation::Add => Add,
            ScalarOperation::Sub => Sub,
            ScalarOperation::Mul => Imul,
            ScalarOperation::And => And,
            ScalarOperation::Or => Or,
            ScalarOperation::Min => Cmovnle,
            ScalarOperation::Max => Cmovl,
        };
        self.emit(id, &operands);
    }

    pub fn scalar_shift(&mut self, shift: Shift, count: u8, instruction: &Placed) {
        self.copy(Class::Scalar, instruction.result, instruction.operands[0]);
        let id = match shift {
            Shift::Left => Shl,
            Shift::Right => Shr,
            Shift::Signed => Sar,
        };
        self.emit(id, &[scalar(instruction.result, 8), Argument::Immediate(count.into())]);
    }

    pub fn load_scalar(&mut self, element: Number, instruction: &Placed) {
        // Writing 32 bits clears the rest.
        let (id, written) = match (element.size(), element.is_signed()) {
            (8, _) => (Mov, 8),
            (4, true) => (Movsxd, 8),
            (4, false) => (Mov, 4),
            (_, true) => (Movsx, 8),
            (_, false) => (Movzx, 4),
        };
        let address = Argument::Memory(address(instruction, element.size() as u8));
        self.emit(id, &[scalar(instruction.result, written), address]);
    }
}
