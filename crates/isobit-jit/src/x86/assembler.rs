//! Instructions as bytes, through asmkit, and as text in Intel's syntax.

use std::fmt::{self, Display};

use asmkit::x86::{self, Broadcast, Gpq, InstId, KReg, Mem};
use asmkit::{Arch, BaseReg, CodeBuffer, Operand, OperandCast};
use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::machine::Label;

/// An operand. A register has its number, and the bytes of it that are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Scalar(u8, u8),
    Vector(u8, u8),
    Mask(u8),
    Memory(Memory),
    Immediate(i64),
}

/// What is scaled and added to a base register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    None,
    Scalar(u8),
    Vector(u8, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub base: u8,
    pub index: Index,
    pub shift: u8,
    pub offset: i32,
    /// The bytes that are accessed, or 0 if the instruction says.
    pub bytes: u8,
    /// How often they are repeated to fill a vector: 1, 8 or 16 times.
    pub copies: u8,
}

/// Which lanes of its result an AVX-512 instruction writes.
#[derive(Clone, Copy, Debug)]
pub enum Masking {
    All,
    Merge(u8),
    Zero(u8),
}

fn vector_register(number: u8, bytes: u8) -> Operand {
    match bytes {
        64 => *x86::Zmm::from_id(number.into()).as_operand(),
        32 => *x86::Ymm::from_id(number.into()).as_operand(),
        _ => *x86::Xmm::from_id(number.into()).as_operand(),
    }
}

impl Argument {
    fn operand(self) -> Operand {
        match self {
            Self::Scalar(number, 8) => *Gpq::from_id(number.into()).as_operand(),
            Self::Scalar(number, 4) => *x86::Gpd::from_id(number.into()).as_operand(),
            Self::Scalar(number, 2) => *x86::Gpw::from_id(number.into()).as_operand(),
            Self::Scalar(number, _) => *x86::GpbLo::from_id(number.into()).as_operand(),
            Self::Vector(number, bytes) => vector_register(number, bytes),
            Self::Mask(number) => *KReg::from_id(number.into()).as_operand(),
            Self::Memory(memory) => memory.operand(),
            Self::Immediate(value) => *x86::imm(value).as_operand(),
        }
    }
}

impl Index {
    fn register(self) -> Option<Argument> {
        match self {
            Self::None => None,
            Self::Scalar(number) => Some(Argument::Scalar(number, 8)),
            Self::Vector(number, bytes) => Some(Argument::Vector(number, bytes)),
        }
    }
}

impl Memory {
    fn operand(self) -> Operand {
        let mut memory: Mem =
            x86::ptr(Gpq::from_id(self.base.into()), self.offset, self.bytes.into());
        if let Some(index) = self.index.register() {
            memory.set_index(&index.operand().as_::<BaseReg>(), self.shift.into());
        }
        match self.copies {
            8 => memory.set_broadcast(Broadcast::B1To8),
            16 => memory.set_broadcast(Broadcast::B1To16),
            _ => {}
        }
        *memory.as_operand()
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
        match *self {
            Self::Scalar(number @ 8.., bytes) => {
                write!(f, "r{number}{}", ["b", "w", "d", ""][bytes.ilog2() as usize])
            }
            Self::Scalar(number, 1) => {
                write!(f, "{}l", NAMES[usize::from(number)].trim_end_matches('x'))
            }
            Self::Scalar(number, bytes) => {
                write!(
                    f,
                    "{}{}",
                    ["", "", "e", "r"][bytes.ilog2() as usize],
                    NAMES[usize::from(number)]
                )
            }
            Self::Vector(number, 64) => write!(f, "zmm{number}"),
            Self::Vector(number, 32) => write!(f, "ymm{number}"),
            Self::Vector(number, _) => write!(f, "xmm{number}"),
            Self::Mask(number) => write!(f, "k{number}"),
            Self::Memory(memory) => memory.fmt(f),
            Self::Immediate(value @ -0xffff..=0xffff) => write!(f, "{value}"),
            Self::Immediate(value) => write!(f, "{value:#x}"),
        }
    }
}

impl Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let 1..=8 = self.bytes {
            write!(f, "{} ", ["byte", "word", "dword", "qword"][self.bytes.ilog2() as usize])?;
        }
        write!(f, "[{}", Argument::Scalar(self.base, 8))?;
        if let Some(index) = self.index.register() {
            write!(f, "+{index}*{}", 1 << self.shift)?;
        }
        if self.offset != 0 {
            write!(f, "{:+}", self.offset)?;
        }
        write!(f, "]")?;
        if self.copies > 1 { write!(f, "{{1to{}}}", self.copies) } else { Ok(()) }
    }
}

/// An instruction as a line of a listing.
fn text(id: InstId, masking: Masking, arguments: &[Argument]) -> String {
    let mut operands: Vec<_> = arguments.iter().map(Argument::to_string).collect();
    match masking {
        Masking::All => {}
        Masking::Merge(mask) => operands[0] += &format!("{{k{mask}}}"),
        Masking::Zero(mask) => operands[0] += &format!("{{k{mask}}}{{z}}"),
    }
    format!("{:<14} {}", mnemonic(id), operands.join(", ")).trim_end().into()
}

fn mnemonic(id: InstId) -> String {
    format!("{id:?}").to_lowercase()
}

/// Code that is being written.
pub struct Assembler<'a>(pub Buffer<'a>);

impl<'a> Assembler<'a> {
    pub fn new(labels: Label, listing: Option<&'a mut String>) -> Self {
        Self(Buffer::new(Arch::X64, labels, listing))
    }

    pub fn emit(&mut self, id: InstId, arguments: &[Argument]) {
        self.emit_masked(id, Masking::All, arguments);
    }

    pub fn emit_masked(&mut self, id: InstId, masking: Masking, arguments: &[Argument]) {
        let operands: SmallVec<[_; 4]> = arguments.iter().map(|each| each.operand()).collect();
        let operands: SmallVec<[_; 4]> = operands.iter().collect();
        let encode = |code: &mut CodeBuffer| {
            let mut assembler = x86::Assembler::new(code);
            match masking {
                Masking::All => &mut assembler,
                Masking::Merge(mask) => assembler.k(KReg::from_id(mask.into())),
                Masking::Zero(mask) => assembler.k(KReg::from_id(mask.into())).z(),
            };
            assembler.try_emit_n(id as u32, &operands)
        };
        self.0.emit(|| text(id, masking, arguments), encode);
    }

    /// A jump, always in its long form: choosing short ones takes passes over the whole code.
    pub fn jump(&mut self, id: InstId, to: Label) {
        let label = self.0.label(to);
        self.0.emit(
            || format!("{:<14} .L{to}", mnemonic(id)),
            |code| x86::Assembler::new(code).long().try_emit_n(id as u32, &[label.as_operand()]),
        );
    }
}
