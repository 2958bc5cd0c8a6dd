//! The back ends for x86-64: AVX2 with FMA, and AVX-512 (F, DQ, BW and VL).

mod assembler;
mod encoder;
mod lookup;
mod memory;
mod scalar;
mod vector;

use isobit_math::{Number, Width};

use crate::instruction::{Class, Comparison, Operation, ScalarOperation, Shift, Test};
use crate::machine::{Allocated, Form};
use crate::target::Backend;
use crate::{Builder, Error, Vector};

/// rbx and rbp, which a callee keeps.
const FRAME: u8 = 3;
const POOL: u8 = 5;
/// rax, which no value is allocated to.
const SPARE_SCALAR: u8 = 0;
/// AVX2's spare register. So ymm4 is never a gather's index, which QEMU 7.2 would ignore.
const SPARE_VECTOR: u8 = 4;
/// AVX-512's spare mask. k0 cannot mask an instruction.
const SPARE_MASK: u8 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Avx2,
    Avx512,
}

impl Backend for Level {
    fn vector_bytes(&self) -> usize {
        match self {
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    fn registers(&self, class: Class) -> &'static [u8] {
        match (class, self) {
            (Class::Scalar, _) => &[1, 2, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
            (Class::Vector, Self::Avx2) => &[0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
            (Class::Vector, Self::Avx512) => &[
                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
                23, 24, 25, 26, 27, 28, 29, 30, 31,
            ],
            (Class::Mask, Self::Avx2) => &[],
            (Class::Mask, Self::Avx512) => &[1, 2, 3, 4, 5, 6],
        }
    }

    fn frame_and_pool(&self) -> (u8, u8) {
        (FRAME, POOL)
    }

    fn reads_splats(&self) -> bool {
        *self == Self::Avx512
    }

    /// With AVX2, such a page costs a slow assist at best, and under QEMU it faults.
    fn masks_faults(&self) -> bool {
        *self == Self::Avx512
    }

    fn most_permuted(&self) -> usize {
        4
    }

    fn supports(&self, operation: Operation, width: Width) -> bool {
        use Operation::*;
        let is_avx512 = *self == Self::Avx512;
        match operation {
            IntMul | IntMin | IntMax | Permute => is_avx512 || width == Width::W32,
            Shift(self::Shift::Signed) | ShiftBy(self::Shift::Signed, _) => {
                is_avx512 || width == Width::W32
            }
            Ternary(_) | PermuteTwo | CompareNot(Comparison::IntLt | Comparison::IntEq) => {
                is_avx512
            }
            Clear => !is_avx512,
            Convert(Number::U32, Number::F64) => false,
            Convert(..) => is_avx512,
            Interleave(bytes, _) => !is_avx512 || matches!(bytes, 8 | 32),
            Stream(bytes) => bytes >= 16,
            LoadMasked(size) | StoreMasked(size) => is_avx512 || size >= 4,
            Gather(size) => size >= 4,
            _ => true,
        }
    }

    fn form(&self, operation: Operation) -> Form {
        use Operation::*;
        let is_avx512 = *self == Self::Avx512;
        let memory = |memory| Form { memory, ..Form::REGISTERS };
        match operation {
            Add | Mul | IntAdd | IntMul | MulLowHalves | IntMin | IntMax | And | Or | Xor => {
                memory(0b11)
            }
            Sub | Div | Lesser | Greater | IntSub | Shift(_) | Permute | Select | Clear => {
                memory(0b10)
            }
            Compare(Comparison::IntLt) if !is_avx512 => memory(0b01),
            Compare(_) | CompareNot(_) => memory(0b11),
            Keep if !is_avx512 => memory(0b10),
            Fma { .. } | Ternary(_) => memory(0b111),
            PermuteTwo => Form { overwritten: 0b011, ..memory(0b100) },
            Gather(_) => Form { overwritten: 0, ..Form::REGISTERS },
            Scalar(ScalarOperation::Min | ScalarOperation::Max) => memory(0b10),
            Scalar(ScalarOperation::Sub) => {
                Form { memory: 0b10, immediate: 0b10, overwritten: 0b01 }
            }
            If(Test::AnyLane | Test::NoLane) => Form::REGISTERS,
            Scalar(_) | If(_) | Leave(_) | Rarely(_) => Form { immediate: 0b10, ..memory(0b10) },
            Return => Form { immediate: 0b1, ..memory(0b1) },
            _ => Form::REGISTERS,
        }
    }

    fn lookup(&self, builder: &mut Builder, entries: &[u64], index: Vector) -> Option<Vector> {
        (*self == Self::Avx2).then(|| lookup::by_halves(builder, entries, index))?
    }

    fn encode(&self, function: &Allocated, listing: Option<&mut String>) -> Result<Vec<u8>, Error> {
        encoder::encode(*self, function, listing)
    }
}
