//! Operations on vectors, and on masks, whose lanes are all ones or all zeros.

use asmkit::aarch64::InstId::{self, *};
use isobit_math::Number;
use std::option::Option::None;

use super::assembler::Argument::{self, Immediate, Lane, Lanes};
use super::encoder::{Encoder, whole};
use super::{SPARE_CONSTANT, SPARE_VECTOR};
use crate::instruction::{Class, Comparison, Operation, Parity, Shift};
use crate::machine::{Location, Placed};

/// The instruction of an operation on lanes that takes its operands as they are.
fn on_lanes(operation: Operation) -> Option<InstId> {
    Some(match operation {
        Operation::Add => Fadd_v,
        Operation::Sub => Fsub_v,
        Operation::Mul => Fmul_v,
        Operation::Div => Fdiv_v,
        Operation::Sqrt => Fsqrt_v,
        Operation::Floor => Frintm_v,
        Operation::Ceil => Frintp_v,
        Operation::Trunc => Frintz_v,
        Operation::Rint => Frintn_v,
        Operation::IntAdd => Add_v,
        Operation::IntSub => Sub_v,
        Operation::IntMul => Mul_v,
        Operation::IntMin => Smin_v,
        Operation::IntMax => Smax_v,
        Operation::Shift(Shift::Left) => Ushl_v,
        Operation::Compare(Comparison::Eq) => Fcmeq_v,
        Operation::Compare(Comparison::IntEq) => Cmeq_v,
        _ => return None,
    })
}

/// The same for an operation on bits.
fn on_bits(operation: Operation) -> Option<InstId> {
    Some(match operation {
        Operation::And | Operation::Both | Operation::Keep => And_v,
        Operation::Or | Operation::Either => Orr_v,
        Operation::Xor => Eor_v,
        Operation::Not => Mvn_v,
        _ => return None,
    })
}

/// The low half of a register, in lanes of so many bytes.
fn half(number: u8, bytes: u8) -> Argument {
    Lanes(number, 8 / bytes, bytes)
}

impl Encoder<'_> {
    /// An instruction on whole registers in lanes of so many bytes. Absent operands are left out.
    fn on_whole(&mut self, id: InstId, bytes: u8, operands: [Location; 3]) {
        let count = operands.iter().take_while(|&&operand| operand != Location::None).count();
        let arguments = std::array::from_fn::<_, 3, _>(|at| {
            whole(operands[at.min(count - 1)].register(), bytes)
        });
        self.emit(id, &arguments[..count]);
    }

    pub fn on_vectors(&mut self, instruction: &Placed) {
        let Placed { operation, width, result, operands: [a, b, c, _], .. } = *instruction;
        let size = width.size() as u8;
        let spare = Location::Register(SPARE_VECTOR);
        if let Some(id) = on_lanes(operation) {
            return self.on_whole(id, size, [result, a, b]);
        }
        if let Some(id) = on_bits(operation) {
            return self.on_whole(id, 1, [result, a, b]);
        }
        match operation {
            Operation::Fma { negates_product, .. } => {
                self.copy(Class::Vector, result, c);
                self.on_whole(if negates_product { Fmls_v } else { Fmla_v }, size, [result, a, b]);
            }
            Operation::Compare(Comparison::Lt) => self.on_whole(Fcmgt_v, size, [result, b, a]),
            Operation::Compare(Comparison::Le) => self.on_whole(Fcmge_v, size, [result, b, a]),
            Operation::Compare(Comparison::IntLt) => self.on_whole(Cmgt_v, size, [result, b, a]),
            Operation::Clear => self.on_whole(Bic_v, 1, [result, b, a]),
            Operation::Select if result == b => self.on_whole(Bif_v, 1, [result, c, a]),
            Operation::Select if result == c => self.on_whole(Bit_v, 1, [result, b, a]),
            Operation::Select => {
                self.copy(Class::Vector, result, a);
                self.on_whole(Bsl_v, 1, [result, b, c]);
            }
            // A negative count shifts to the right.
            Operation::Shift(shift) => {
                self.on_whole(Neg_v, size, [spare, b, Location::None]);
                let id = if shift == Shift::Signed { Sshl_v } else { Ushl_v };
                self.on_whole(id, size, [result, a, spare]);
            }
            Operation::ShiftBy(shift, count) => {
                let id = match shift {
                    Shift::Left => Shl_v,
                    Shift::Right => Ushr_v,
                    Shift::Signed => Sshr_v,
                };
                let [result, a] = [result, a].map(|each| whole(each.register(), size));
                self.emit(id, &[result, a, Immediate(count.into())]);
            }
            Operation::MulLowHalves => {
                let result = result.register();
                self.emit(Xtn_v, &[half(SPARE_VECTOR, 4), whole(a.register(), 8)]);
                self.emit(Xtn_v, &[half(result, 4), whole(b.register(), 8)]);
                self.emit(Umull_v, &[whole(result, 8), half(SPARE_VECTOR, 4), half(result, 4)]);
            }
            Operation::Convert(from, to) => self.convert(from, to, result.register(), a.register()),
            Operation::Interleave(bytes, Parity::Even) => {
                self.on_whole(Trn1_v, bytes, [result, a, b])
            }
            Operation::Interleave(bytes, Parity::Odd) => {
                self.on_whole(Trn2_v, bytes, [result, a, b])
            }
            Operation::Permute => {
                // Index `i` becomes the bytes `4 i` to `4 i + 3`. The result is free until the last step.
                let steps = [
                    (And_v, 1, a, 3),
                    (Mul_v, 4, spare, 0x0404_0404),
                    (Add_v, 4, spare, 0x0302_0100),
                ];
                for (id, bytes, operand, constant) in steps {
                    let scalar = Argument::Scalar(SPARE_CONSTANT, 4);
                    self.set_constant(SPARE_CONSTANT, constant);
                    self.emit(Dup_v, &[whole(result.register(), 4), scalar]);
                    self.on_whole(id, bytes, [spare, operand, result]);
                }
                self.on_whole(Tbl_v, 1, [result, b, spare]);
            }
            Operation::Splat => {
                let scalar = Argument::Scalar(a.register(), size);
                self.emit(Dup_v, &[whole(result.register(), size), scalar]);
            }
            Operation::FirstLane => {
                let scalar = Argument::Scalar(result.register(), size);
                self.emit(Umov_v, &[scalar, Lane(a.register(), size, 0)]);
            }
            _ => unreachable!("NEON does not support {operation:?}"),
        }
    }

    /// Integers change their size by halving or doubling, and become floats of their own size.
    fn convert(&mut self, from: Number, to: Number, result: u8, mut source: u8) {
        let mut size = from.size() as u8;
        let target = to.size() as u8;
        if from.is_float() && to.is_float() {
            return match target {
                8 => self.emit(Fcvtl_v, &[whole(result, 8), half(source, 4)]),
                _ => self.emit(Fcvtn_v, &[half(result, 4), whole(source, 8)]),
            };
        }
        if from.is_float() {
            let id = if to.is_signed() { Fcvtzs_v } else { Fcvtzu_v };
            self.emit(id, &[whole(result, size), whole(source, size)]);
            source = result;
        }
        while size < target {
            let id = if from.is_signed() { Sshll_v } else { Ushll_v };
            self.emit(id, &[whole(result, 2 * size), half(source, size), Immediate(0)]);
            source = result;
            size *= 2;
        }
        while size > target {
            self.emit(Xtn_v, &[half(result, size / 2), whole(source, size)]);
            source = result;
            size /= 2;
        }
        if to.is_float() {
            let id = if from.is_signed() { Scvtf_v } else { Ucvtf_v };
            self.emit(id, &[whole(result, size), whole(source, size)]);
        }
    }
}
