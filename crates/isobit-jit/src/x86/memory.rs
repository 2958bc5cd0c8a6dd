//! Loading and storing vectors.

use asmkit::x86::InstId::{self, *};
use isobit_math::Width;

use super::assembler::{Argument, Index, Masking, Memory};
use super::encoder::{Encoder, address, by_width, low};
use super::{SPARE_MASK, SPARE_VECTOR};
use crate::machine::Placed;

/// AVX-512's move that masks elements of this size.
fn masked_move(size: u8) -> InstId {
    [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64][size.ilog2() as usize]
}

impl Encoder<'_> {
    pub fn load(&mut self, bytes: u8, instruction: &Placed) {
        let id = match bytes {
            _ if bytes == self.bytes => Vmovups,
            32 => Vbroadcastf32x8,
            16 if self.is_avx512() => Vbroadcastf32x4,
            16 => Vbroadcastf128,
            8 => Vbroadcastsd,
            4 => Vbroadcastss,
            2 => Vpbroadcastw,
            _ => Vpbroadcastb,
        };
        self.emit(
            id,
            &[low(instruction.result, self.bytes), Argument::Memory(address(instruction, bytes))],
        );
    }

    pub fn store(&mut self, bytes: u8, instruction: &Placed) {
        let to = Argument::Memory(address(instruction, bytes));
        let from = low(instruction.operands[0], bytes);
        match bytes {
            1 => self.emit(Vpextrb, &[to, from, Argument::Immediate(0)]),
            2 => self.emit(Vpextrw, &[to, from, Argument::Immediate(0)]),
            4 => self.emit(Vmovss, &[to, from]),
            8 => self.emit(Vmovsd, &[to, from]),
            _ => self.emit(Vmovups, &[to, from]),
        }
    }

    /// The bytes of one element of this size for each lane.
    fn packed_bytes(&self, size: u8, width: Width) -> u8 {
        self.bytes / width.size() as u8 * size
    }

    pub fn load_masked(&mut self, size: u8, instruction: &Placed) {
        let bytes = self.packed_bytes(size, instruction.width);
        let to = low(instruction.result, bytes);
        let from = Argument::Memory(address(instruction, bytes));
        let mask = instruction.operands[0];
        if self.is_avx512() {
            self.assembler.emit_masked(
                masked_move(size),
                Masking::Zero(mask.register()),
                &[to, from],
            );
        } else {
            self.emit(
                by_width(instruction.width, Vmaskmovps, Vmaskmovpd),
                &[to, low(mask, bytes), from],
            );
        }
    }

    pub fn store_masked(&mut self, size: u8, instruction: &Placed) {
        let bytes = self.packed_bytes(size, instruction.width);
        let [mask, value, ..] = instruction.operands;
        let to = Argument::Memory(address(instruction, bytes));
        let from = low(value, bytes);
        if self.is_avx512() {
            self.assembler.emit_masked(
                masked_move(size),
                Masking::Merge(mask.register()),
                &[to, from],
            );
        } else {
            self.emit(
                by_width(instruction.width, Vmaskmovps, Vmaskmovpd),
                &[to, low(mask, bytes), from],
            );
        }
    }

    pub fn gather(&mut self, size: u8, instruction: &Placed) {
        let bytes = self.packed_bytes(size, instruction.width);
        let id = match (instruction.width, size) {
            (Width::W32, _) => Vgatherdps,
            (Width::W64, 4) => Vgatherqps,
            (Width::W64, _) => Vgatherqpd,
        };
        let to = low(instruction.result, bytes);
        let index = Index::Vector(instruction.operands[0].register(), self.bytes);
        let from = Argument::Memory(Memory {
            index,
            shift: size.ilog2() as u8,
            ..address(instruction, 0)
        });
        // A gather merges, and would otherwise wait for the register's last value.
        self.emit(Vxorps, &[low(instruction.result, 16); 3]);
        if self.is_avx512() {
            self.emit(Kxnorw, &[Argument::Mask(SPARE_MASK), Argument::Mask(0), Argument::Mask(0)]);
            self.assembler.emit_masked(id, Masking::Merge(SPARE_MASK), &[to, from]);
        } else {
            let all = Argument::Vector(SPARE_VECTOR, bytes);
            self.emit(Vpcmpeqd, &[all; 3]);
            self.emit(id, &[to, from, all]);
        }
    }
}
