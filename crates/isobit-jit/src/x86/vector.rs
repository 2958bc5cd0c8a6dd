//! Operations on vectors and masks.

use std::option::Option::None;

use asmkit::x86::InstId::{self, *};
use isobit_math::Number::{self, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use isobit_math::Width;

use super::SPARE_VECTOR;
use super::assembler::Argument::{self, Immediate};
use super::assembler::Masking;
use super::encoder::{Encoder, by_width, low, mask, scalar};
use super::lookup::{PACK_LOW_HALVES, UNPACK};
use crate::instruction::{Class, Comparison, Operation, Parity, Shift};
use crate::machine::{Location, Placed};

const SPARE: Location = Location::Register(SPARE_VECTOR);

/// The instructions for 32 and 64 bits of an operation on two vectors that needs nothing more.
fn binary(operation: Operation) -> Option<(InstId, InstId)> {
    Some(match operation {
        Operation::Add => (Vaddps, Vaddpd),
        Operation::Sub => (Vsubps, Vsubpd),
        Operation::Mul => (Vmulps, Vmulpd),
        Operation::Div => (Vdivps, Vdivpd),
        Operation::Lesser => (Vminps, Vminpd),
        Operation::Greater => (Vmaxps, Vmaxpd),
        Operation::IntAdd => (Vpaddd, Vpaddq),
        Operation::IntSub => (Vpsubd, Vpsubq),
        Operation::IntMul => (Vpmulld, Vpmullq),
        Operation::MulLowHalves => (Vpmuludq, Vpmuludq),
        Operation::IntMin => (Vpminsd, Vpminsq),
        Operation::IntMax => (Vpmaxsd, Vpmaxsq),
        Operation::And => (Vandps, Vandpd),
        Operation::Or => (Vorps, Vorpd),
        Operation::Xor => (Vxorps, Vxorpd),
        Operation::Clear => (Vandnps, Vandnpd),
        Operation::Shift(Shift::Left) => (Vpsllvd, Vpsllvq),
        Operation::Shift(Shift::Right) => (Vpsrlvd, Vpsrlvq),
        Operation::Shift(Shift::Signed) => (Vpsravd, Vpsravq),
        Operation::Permute => (Vpermps, Vpermpd),
        _ if operation == UNPACK[0] => (Vunpcklps, Vunpcklps),
        _ if operation == UNPACK[1] => (Vunpckhps, Vunpckhps),
        _ => return None,
    })
}

/// The truth table of a ternary operation whose operands are taken in this order.
fn reordered(table: u8, order: [usize; 3]) -> u8 {
    let bit = |row: usize| {
        let old_row: usize = (0..3).map(|at| (row >> (2 - at) & 1) << (2 - order[at])).sum();
        (table >> old_row & 1) << row
    };
    (0..8).map(bit).sum()
}

fn is_register(location: Location) -> bool {
    matches!(location, Location::Register(_))
}

impl Encoder<'_> {
    pub fn on_vectors(&mut self, instruction: &Placed) {
        let Placed { operation, width, result, operands: [a, b, c, _], .. } = *instruction;
        if let Some((single, double)) = binary(operation) {
            // The first operand is in memory only if the operation commutes.
            let operands = if is_register(a) { [result, a, b] } else { [result, b, a] };
            return self.whole(by_width(width, single, double), width, &operands, None);
        }
        match operation {
            Operation::Sqrt => {
                self.whole(by_width(width, Vsqrtps, Vsqrtpd), width, &[result, a], None)
            }
            Operation::Rint => self.round(0, instruction),
            Operation::Floor => self.round(1, instruction),
            Operation::Ceil => self.round(2, instruction),
            Operation::Trunc => self.round(3, instruction),
            Operation::Fma { negates_product, negates_addend } => {
                self.fma(
                    2 * usize::from(negates_product) + usize::from(negates_addend),
                    instruction,
                );
            }
            Operation::Ternary(table) => self.ternary(table, instruction),
            Operation::ShiftBy(shift, count) => {
                let id = match shift {
                    Shift::Left => by_width(width, Vpslld, Vpsllq),
                    Shift::Right => by_width(width, Vpsrld, Vpsrlq),
                    Shift::Signed => by_width(width, Vpsrad, Vpsraq),
                };
                self.whole(id, width, &[result, a], Some(count));
            }
            Operation::Compare(comparison) => self.compare(comparison, 0, instruction),
            // This bit of a predicate negates it.
            Operation::CompareNot(comparison) => self.compare(comparison, 4, instruction),
            Operation::Both
            | Operation::Either
            | Operation::Not
            | Operation::Select
            | Operation::Keep => {
                if self.is_avx512() {
                    self.with_mask_registers(instruction)
                } else {
                    self.with_vector_masks(instruction)
                }
            }
            Operation::Convert(from, to) => self.convert(from, to, result, a),
            Operation::Interleave(bytes, parity) => self.interleave(bytes, parity, [result, a, b]),
            Operation::PermuteTwo if result == b => {
                self.whole(by_width(width, Vpermt2ps, Vpermt2pd), width, &[result, a, c], None);
            }
            Operation::PermuteTwo => {
                self.copy(Class::Vector, result, a);
                self.whole(by_width(width, Vpermi2ps, Vpermi2pd), width, &[result, b, c], None);
            }
            Operation::Splat => {
                let mut word = scalar(a, width.size() as u8);
                if !self.is_avx512() {
                    self.emit(by_width(width, Vmovd, Vmovq), &[low(result, 16), word]);
                    word = low(result, 16);
                }
                self.emit(
                    by_width(width, Vpbroadcastd, Vpbroadcastq),
                    &[low(result, self.bytes), word],
                );
            }
            Operation::FirstLane => {
                self.emit(
                    by_width(width, Vmovd, Vmovq),
                    &[scalar(result, width.size() as u8), low(a, 16)],
                );
            }
            PACK_LOW_HALVES => self.whole(Vshufps, width, &[result, a, b], Some(0b10_00_10_00)),
            _ => unreachable!("{operation:?} is not for a back end"),
        }
    }

    /// An instruction whose operands are whole vectors, and perhaps an immediate.
    fn whole(&mut self, id: InstId, width: Width, vectors: &[Location], immediate: Option<u8>) {
        let mut arguments = [Immediate(immediate.unwrap_or(0).into()); 4];
        for (argument, &vector) in arguments.iter_mut().zip(vectors) {
            *argument = self.vector(vector, width);
        }
        self.emit(id, &arguments[..vectors.len() + usize::from(immediate.is_some())]);
    }

    fn round(&mut self, mode: u8, &Placed { width, result, operands, .. }: &Placed) {
        /// The flag that leaves the inexact exception alone.
        const QUIETLY: u8 = 8;
        let id = match self.is_avx512() {
            true => by_width(width, Vrndscaleps, Vrndscalepd),
            false => by_width(width, Vroundps, Vroundpd),
        };
        self.whole(id, width, &[result, operands[0]], Some(mode | QUIETLY));
    }

    /// Puts one of three operands in the result's register, unless one is there, and gives its index.
    fn overwritten(&mut self, result: Location, operands: [Location; 3]) -> usize {
        operands.iter().position(|&operand| operand == result).unwrap_or_else(|| {
            let copied = operands.iter().position(|&operand| !is_register(operand)).unwrap_or(2);
            self.copy(Class::Vector, result, operands[copied]);
            copied
        })
    }

    /// `signs` is 2 to negate the product, plus 1 to negate the addend.
    fn fma(
        &mut self,
        signs: usize,
        &Placed { width, result, operands: [a, b, c, _], .. }: &Placed,
    ) {
        // The digits say which operands are the two factors and the addend.
        const SINGLE: [[InstId; 3]; 4] = [
            [Vfmadd132ps, Vfmadd213ps, Vfmadd231ps],
            [Vfmsub132ps, Vfmsub213ps, Vfmsub231ps],
            [Vfnmadd132ps, Vfnmadd213ps, Vfnmadd231ps],
            [Vfnmsub132ps, Vfnmsub213ps, Vfnmsub231ps],
        ];
        const DOUBLE: [[InstId; 3]; 4] = [
            [Vfmadd132pd, Vfmadd213pd, Vfmadd231pd],
            [Vfmsub132pd, Vfmsub213pd, Vfmsub231pd],
            [Vfnmadd132pd, Vfnmadd213pd, Vfnmadd231pd],
            [Vfnmsub132pd, Vfnmsub213pd, Vfnmsub231pd],
        ];
        let [form_132, form_213, form_231] =
            if width == Width::W64 { DOUBLE } else { SINGLE }[signs];
        let overwritten = self.overwritten(result, [a, b, c]);
        let other_factor = if overwritten == 0 { b } else { a };
        // Only the last operand can be in memory.
        let (id, rest) = match overwritten {
            2 if is_register(a) => (form_231, [a, b]),
            2 => (form_231, [b, a]),
            _ if is_register(other_factor) => (form_213, [other_factor, c]),
            _ => (form_132, [c, other_factor]),
        };
        self.whole(id, width, &[result, rest[0], rest[1]], None);
    }

    fn ternary(
        &mut self,
        table: u8,
        &Placed { width, result, operands: [a, b, c, _], .. }: &Placed,
    ) {
        let operands = [a, b, c];
        let first = self.overwritten(result, operands);
        let mut order = [first, (first + 1) % 3, (first + 2) % 3];
        if !is_register(operands[order[1]]) {
            order.swap(1, 2);
        }
        let vectors = [result, operands[order[1]], operands[order[2]]];
        self.whole(
            by_width(width, Vpternlogd, Vpternlogq),
            width,
            &vectors,
            Some(reordered(table, order)),
        );
    }

    fn compare(&mut self, comparison: Comparison, negation: i64, instruction: &Placed) {
        let Placed { width, result, operands: [a, b, ..], .. } = *instruction;
        let floats = by_width(width, Vcmpps, Vcmppd);
        let integers = by_width(width, Vpcmpd, Vpcmpq);
        // The predicate, and that for swapped operands.
        let (id, straight, swapped) = match comparison {
            Comparison::Lt => (floats, 0x11, 0x1e),
            Comparison::Le => (floats, 0x12, 0x1d),
            Comparison::Eq => (floats, 0, 0),
            Comparison::IntLt if self.is_avx512() => (integers, 1, 6),
            Comparison::IntEq if self.is_avx512() => (integers, 0, 0),
            Comparison::IntLt => {
                return self.whole(
                    by_width(width, Vpcmpgtd, Vpcmpgtq),
                    width,
                    &[result, b, a],
                    None,
                );
            }
            Comparison::IntEq => {
                let operands = if is_register(a) { [result, a, b] } else { [result, b, a] };
                return self.whole(by_width(width, Vpcmpeqd, Vpcmpeqq), width, &operands, None);
            }
        };
        let (operands, predicate) =
            if is_register(a) { ([a, b], straight) } else { ([b, a], swapped) };
        let [a, b] = operands.map(|operand| self.vector(operand, width));
        let result = if self.is_avx512() { mask(result) } else { self.vector(result, width) };
        self.emit(id, &[result, a, b, Immediate(predicate ^ negation)]);
    }

    /// A mask of 64-bit lanes keeps its upper eight bits clear.
    fn with_mask_registers(&mut self, instruction: &Placed) {
        let Placed { operation, width, result, operands: [a, b, c, _], .. } = *instruction;
        match operation {
            Operation::Both => self.emit(Kandw, &[result, a, b].map(mask)),
            Operation::Either => self.emit(Korw, &[result, a, b].map(mask)),
            Operation::Not => self.emit(by_width(width, Knotw, Knotb), &[result, a].map(mask)),
            Operation::Keep => {
                let vectors = [result, b].map(|each| self.vector(each, width));
                let id = by_width(width, Vmovaps, Vmovapd);
                self.assembler.emit_masked(id, Masking::Zero(a.register()), &vectors);
            }
            _ => {
                let vectors = [result, c, b].map(|each| self.vector(each, width));
                let id = by_width(width, Vblendmps, Vblendmpd);
                self.assembler.emit_masked(id, Masking::Merge(a.register()), &vectors);
            }
        }
    }

    fn with_vector_masks(&mut self, instruction: &Placed) {
        let Placed { operation, width, result, operands: [a, b, c, _], .. } = *instruction;
        match operation {
            Operation::Both | Operation::Keep => self.whole(Vandps, width, &[result, a, b], None),
            Operation::Either => self.whole(Vorps, width, &[result, a, b], None),
            Operation::Not => {
                self.whole(Vpcmpeqd, width, &[SPARE; 3], None);
                self.whole(Vxorps, width, &[result, a, SPARE], None);
            }
            _ => self.whole(by_width(width, Vblendvps, Vblendvpd), width, &[result, c, b, a], None),
        }
    }

    fn convert(&mut self, from: Number, to: Number, result: Location, source: Location) {
        let id = match (from, to) {
            (U64 | U32, U32 | U16 | U8) if !self.is_avx512() => {
                return self.narrow(to, result, source);
            }
            (U64, U32) => Vpmovqd,
            (U32, U16) => Vpmovdw,
            (U32, U8) => Vpmovdb,
            (I8, I32) => Vpmovsxbd,
            (U8, U32) => Vpmovzxbd,
            (I16, I32) => Vpmovsxwd,
            (U16, U32) => Vpmovzxwd,
            (I32, I64) => Vpmovsxdq,
            (U32, U64) => Vpmovzxdq,
            (F32, F64) => Vcvtps2pd,
            (F64, F32) => Vcvtpd2ps,
            (I32, F32) => Vcvtdq2ps,
            (I32, F64) => Vcvtdq2pd,
            (U32, F32) => Vcvtudq2ps,
            (I64, F32) => Vcvtqq2ps,
            (I64, F64) => Vcvtqq2pd,
            (U64, F32) => Vcvtuqq2ps,
            (U64, F64) => Vcvtuqq2pd,
            (F32, I32) => Vcvttps2dq,
            (F64, I32) => Vcvttpd2dq,
            (F64, I64) => Vcvttpd2qq,
            (F64, U64) => Vcvttpd2uqq,
            _ => unreachable!("the builder converts {from:?} to {to:?} in several steps"),
        };
        let lanes = self.bytes / from.size().max(to.size()) as u8;
        self.emit(
            id,
            &[low(result, lanes * to.size() as u8), low(source, lanes * from.size() as u8)],
        );
    }

    /// AVX2 packs only within 128 bits, and only with saturation.
    fn narrow(&mut self, to: Number, result: Location, mut source: Location) {
        if to != U32 {
            let spare_bits = Some(32 - 8 * to.size() as u8);
            self.whole(Vpslld, Width::W32, &[result, source], spare_bits);
            self.whole(Vpsrld, Width::W32, &[result, result], spare_bits);
            source = result;
        }
        let [result, lower, upper] = [result, source, SPARE].map(|each| low(each, 16));
        self.emit(Vextracti128, &[upper, low(source, self.bytes), Immediate(1)]);
        match to {
            U32 => self.emit(Vshufps, &[result, lower, upper, Immediate(0b10_00_10_00)]),
            _ => self.emit(Vpackusdw, &[result, lower, upper]),
        }
        if to == U8 {
            self.emit(Vpackuswb, &[result; 3]);
        }
    }

    fn interleave(&mut self, bytes: u8, parity: Parity, vectors: [Location; 3]) {
        const ODD_LANES: Option<u8> = Some(0b1010_1010);
        let width = Width::W32;
        let [result, a, b] = vectors;
        match (bytes, parity) {
            (32, Parity::Even) => self.whole(Vshuff64x2, width, &vectors, Some(0b01_00_01_00)),
            (32, Parity::Odd) => self.whole(Vshuff64x2, width, &vectors, Some(0b11_10_11_10)),
            (16, Parity::Even) => {
                let operands: [Argument; 2] = [result, a].map(|each| low(each, 32));
                self.emit(Vinsertf128, &[operands[0], operands[1], low(b, 16), Immediate(1)]);
            }
            (16, Parity::Odd) => self.whole(Vperm2f128, width, &vectors, Some(0x31)),
            (8, Parity::Even) => self.whole(Vunpcklpd, width, &vectors, None),
            (8, Parity::Odd) => self.whole(Vunpckhpd, width, &vectors, None),
            (_, Parity::Even) => {
                self.whole(Vmovsldup, width, &[SPARE, b], None);
                self.whole(Vblendps, width, &[result, a, SPARE], ODD_LANES);
            }
            (_, Parity::Odd) => {
                self.whole(Vmovshdup, width, &[SPARE, a], None);
                self.whole(Vblendps, width, &[result, SPARE, b], ODD_LANES);
            }
        }
    }
}
