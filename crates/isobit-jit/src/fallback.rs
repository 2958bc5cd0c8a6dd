//! Work that generated code leaves to precompiled routines: long rare branches, and what has no
//! instruction.
#![allow(unsafe_code)]

use isobit_math::op::{MAX_OPERANDS, Op};
use isobit_math::{Number, Width};
use isobit_simd::{Isa, Span};

/// What is done to each lane.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    Operation(Op, Width),
    Conversion(Number, Number),
}

/// Some work on a buffer of equal parts: the result, then each operand.
#[derive(Debug)]
pub struct Fallback {
    pub isa: Isa,
    pub work: Work,
    pub lanes: usize,
}

impl Fallback {
    /// The bytes between the parts of the buffer.
    pub fn pitch(&self) -> usize {
        self.lanes * size_of::<u64>()
    }

    /// The bytes of the buffer.
    pub fn buffer_size(&self) -> usize {
        (1 + MAX_OPERANDS) * self.pitch()
    }

    fn run(&self, buffer: Span) {
        let part = |index: usize, size: usize| buffer.part(index * self.pitch(), self.lanes * size);
        match self.work {
            Work::Operation(op, width) => {
                let count = op.row().operands.len();
                let out = part(0, width.size());
                let operands: [_; MAX_OPERANDS] =
                    std::array::from_fn(|index| part(1 + index.min(count - 1), width.size()));
                if self.lanes == 1 {
                    let words = operands.map(|operand| get(operand, 0, width.size()));
                    return set(out, 0, width.size(), op.evaluate(width, words));
                }
                self.isa.map(op, width, &operands[..count], out);
            }
            Work::Conversion(from, to) => {
                for lane in 0..self.lanes {
                    let word = get(part(1, from.size()), lane, from.size());
                    set(part(0, to.size()), lane, to.size(), from.convert(to, word));
                }
            }
        }
    }
}

fn get(words: Span, lane: usize, size: usize) -> u64 {
    if size == 8 { words.get(lane) } else { words.get::<u32>(lane).into() }
}

fn set(words: Span, lane: usize, size: usize, word: u64) {
    if size == 8 { words.set(lane, word) } else { words.set(lane, word as u32) }
}

impl crate::Callback for Fallback {
    /// # Safety
    /// The arguments are the addresses of a fallback and of its buffer.
    unsafe fn call([fallback, buffer, ..]: [u64; 4]) -> u64 {
        // SAFETY: the caller's terms.
        let fallback = unsafe { &*(fallback as *const Self) };
        // SAFETY: the caller's terms.
        fallback.run(unsafe { Span::from_raw(buffer as *mut u8, fallback.buffer_size(), true) });
        0
    }
}
