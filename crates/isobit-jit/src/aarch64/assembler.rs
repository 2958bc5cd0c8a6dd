//! Instructions as bytes, through asmkit, and as text in Arm's syntax.

use std::fmt::{self, Display};

use asmkit::aarch64::{self as a64, InstId};
use asmkit::{Arch, CodeBuffer, CondCode, Operand, OperandCast};
use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::machine::Label;

/// The number that stands for the stack pointer.
pub const STACK: u8 = 31;

/// An operand. A register has its number first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A general register of 4 or 8 bytes.
    Scalar(u8, u8),
    /// So many low bytes of a vector register, as one number.
    Low(u8, u8),
    /// So many lanes of so many bytes.
    Lanes(u8, u8, u8),
    /// The lane of so many bytes with this index.
    Lane(u8, u8, u8),
    /// A general register plus an offset.
    Memory(u8, i32),
    Immediate(i64),
    ShiftLeft(u8),
    Condition(CondCode),
}

impl Argument {
    fn operand(self) -> Operand {
        let vector = |number: u8| a64::v(number.into());
        let vector = match self {
            Self::Scalar(number, 8) => return *a64::x(number.into()).as_operand(),
            Self::Scalar(number, _) => return *a64::w(number.into()).as_operand(),
            Self::Memory(base, offset) => {
                return *a64::ptr(a64::x(base.into()), offset).as_operand();
            }
            Self::Immediate(value) => return *a64::imm(value).as_operand(),
            // A shift that names no kind is to the left.
            Self::ShiftLeft(count) => return *a64::imm(count).as_operand(),
            Self::Condition(condition) => return *a64::imm(condition as u8).as_operand(),
            Self::Low(number, 1) => vector(number).b(),
            Self::Low(number, 2) => vector(number).h(),
            Self::Low(number, 4) => vector(number).s(),
            Self::Low(number, 8) => vector(number).d(),
            Self::Low(number, _) => vector(number).q(),
            Self::Lanes(number, 8, 1) => vector(number).b8(),
            Self::Lanes(number, _, 1) => vector(number).b16(),
            Self::Lanes(number, 4, 2) => vector(number).h4(),
            Self::Lanes(number, _, 2) => vector(number).h8(),
            Self::Lanes(number, 2, 4) => vector(number).s2(),
            Self::Lanes(number, _, 4) => vector(number).s4(),
            Self::Lanes(number, ..) => vector(number).d2(),
            Self::Lane(number, 4, index) => vector(number).s_at(index.into()),
            Self::Lane(number, _, index) => vector(number).d_at(index.into()),
        };
        *vector.as_operand()
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |bytes: u8| ['b', 'h', 's', 'd', 'q'][bytes.ilog2() as usize];
        match *self {
            Self::Scalar(STACK, _) => write!(f, "sp"),
            Self::Scalar(number, 8) => write!(f, "x{number}"),
            Self::Scalar(number, _) => write!(f, "w{number}"),
            Self::Low(number, bytes) => write!(f, "{}{number}", letter(bytes)),
            Self::Lanes(number, count, bytes) => write!(f, "v{number}.{count}{}", letter(bytes)),
            Self::Lane(number, bytes, index) => write!(f, "v{number}.{}[{index}]", letter(bytes)),
            Self::Memory(base, 0) => write!(f, "[{}]", Self::Scalar(base, 8)),
            Self::Memory(base, offset) => write!(f, "[{}, #{offset}]", Self::Scalar(base, 8)),
            Self::Immediate(value @ -0xffff..=0xffff) => write!(f, "#{value}"),
            Self::Immediate(value) => write!(f, "#{value:#x}"),
            Self::ShiftLeft(count) => write!(f, "lsl #{count}"),
            Self::Condition(condition) => write!(f, "{}", format!("{condition:?}").to_lowercase()),
        }
    }
}

/// An instruction as a line of a listing.
fn text(id: InstId, arguments: &[Argument]) -> String {
    let mnemonic = format!("{id:?}").to_lowercase();
    let operands: Vec<_> = arguments.iter().map(Argument::to_string).collect();
    format!("{:<14} {}", mnemonic.trim_end_matches("_v"), operands.join(", ")).trim_end().into()
}

/// The word of an instruction on one vector of two f64. asmkit 0.7 encodes these as if on four f32.
fn on_two_doubles(id: InstId, arguments: &[Argument]) -> Option<u32> {
    let [Argument::Lanes(to, 2, 8), Argument::Lanes(from, 2, 8)] = *arguments else { return None };
    // The fields of the Arm manual's "Advanced SIMD two-register miscellaneous".
    let (u, high_size, opcode): (u32, u32, u32) = match id {
        InstId::Frintn_v => (0, 0, 0b11000),
        InstId::Frintm_v => (0, 0, 0b11001),
        InstId::Frintp_v => (0, 1, 0b11000),
        InstId::Frintz_v => (0, 1, 0b11001),
        InstId::Fcvtzs_v => (0, 1, 0b11011),
        InstId::Fcvtzu_v => (1, 1, 0b11011),
        InstId::Scvtf_v => (0, 0, 0b11101),
        InstId::Ucvtf_v => (1, 0, 0b11101),
        InstId::Fsqrt_v => (1, 1, 0b11111),
        _ => return None,
    };
    let registers = u32::from(from) << 5 | u32::from(to);
    Some(0x4e60_0800 | u << 29 | high_size << 23 | opcode << 12 | registers)
}

/// Code that is being written.
pub struct Assembler<'a>(pub Buffer<'a>);

impl<'a> Assembler<'a> {
    pub fn new(labels: Label, listing: Option<&'a mut String>) -> Self {
        Self(Buffer::new(Arch::AArch64, labels, listing))
    }

    pub fn emit(&mut self, id: InstId, arguments: &[Argument]) {
        let operands: SmallVec<[_; 4]> = arguments.iter().map(|each| each.operand()).collect();
        let operands: SmallVec<[_; 4]> = operands.iter().collect();
        let encode = |code: &mut CodeBuffer| match on_two_doubles(id, arguments) {
            Some(word) => {
                code.put4(word);
                Ok(())
            }
            None => a64::Assembler::new(code).try_emit_n(id as u32, &operands),
        };
        self.0.emit(|| text(id, arguments), encode);
    }

    /// A branch, which reaches 1 MiB if it has a condition and 128 MiB if not.
    pub fn branch(&mut self, condition: Option<CondCode>, to: Label) {
        let label = self.0.label(to);
        let id = condition.map_or(InstId::B as u32, |condition| InstId::B.with_cc(condition));
        let suffix = |condition| format!(".{}", Argument::Condition(condition));
        self.0.emit(
            || format!("b{:<13} .L{to}", condition.map(suffix).unwrap_or_default()),
            |code| a64::Assembler::new(code).try_emit_n(id, &[label.as_operand()]),
        );
    }
}
