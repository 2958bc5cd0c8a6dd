//! The back end for AArch64, with the NEON of Armv8.0.

mod assembler;
mod encoder;
mod scalar;
mod vector;

use isobit_math::{Number, Width};

use crate::Error;
use crate::instruction::{Class, Operation, Test};
use crate::machine::{Allocated, Form};
use crate::target::Backend;

/// x19 and x20, which a callee keeps.
const FRAME: u8 = 19;
const POOL: u8 = 20;
/// x16 and x17, which no value is allocated to: one for addresses, and one for constants.
const SPARE_ADDRESS: u8 = 16;
const SPARE_CONSTANT: u8 = 17;
const SPARE_VECTOR: u8 = 31;

#[derive(Clone, Copy, Debug)]
pub struct Neon;

impl Backend for Neon {
    fn vector_bytes(&self) -> usize {
        16
    }

    fn registers(&self, class: Class) -> &'static [u8] {
        match class {
            Class::Scalar => &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
            Class::Vector => &[
                0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
                23, 24, 25, 26, 27, 28, 29, 30,
            ],
            Class::Mask => &[],
        }
    }

    fn frame_and_pool(&self) -> (u8, u8) {
        (FRAME, POOL)
    }

    fn reads_splats(&self) -> bool {
        false
    }

    /// A permutation first has to turn its indices into those of bytes, and a gather has few lanes.
    fn most_permuted(&self) -> usize {
        0
    }

    fn supports(&self, operation: Operation, width: Width) -> bool {
        use Operation::*;
        match operation {
            IntMul | IntMin | IntMax | Permute => width == Width::W32,
            Fma { negates_addend, .. } => !negates_addend,
            Convert(Number::I64 | Number::U64, Number::F32) => false,
            Gather(size) => size >= 4,
            Lesser | Greater | Ternary(_) | CompareNot(_) | PermuteTwo => false,
            Stream(_) | LoadMasked(_) | StoreMasked(_) => false,
            _ => true,
        }
    }

    fn form(&self, operation: Operation) -> Form {
        use Operation::*;
        match operation {
            Fma { .. } => Form { overwritten: 0b100, ..Form::REGISTERS },
            Permute | Gather(_) => Form { overwritten: 0, ..Form::REGISTERS },
            If(Test::AnyLane | Test::NoLane) => Form::REGISTERS,
            Scalar(_) | If(_) => Form { immediate: 0b10, ..Form::REGISTERS },
            Return => Form { immediate: 0b1, ..Form::REGISTERS },
            _ => Form::REGISTERS,
        }
    }

    fn encode(&self, function: &Allocated, listing: Option<&mut String>) -> Result<Vec<u8>, Error> {
        encoder::encode(function, listing)
    }
}
