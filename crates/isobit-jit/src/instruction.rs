//! Instructions on single registers: what the builder makes, and what a back end encodes.

use isobit_math::{Number, Width};

/// A value that fits one register. Only a variable is defined more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub u32);

impl Node {
    /// Stands where an instruction has no operand or no result.
    pub const NONE: Self = Self(0);
    /// The address of the frame: the arguments, then the buffers, then the spilled values.
    pub const FRAME: Self = Self(1);
    /// The address of the constants.
    pub const POOL: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether the allocator finds a register for it.
    pub fn is_allocated(self) -> bool {
        self > Self::POOL
    }
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Vector,
    /// Where there are none, a mask is a vector whose lanes are all ones or all zeros.
    Mask,
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Scalar, Self::Vector, Self::Mask];
}

/// Where a node's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One of the nodes that are not [allocated](Node::is_allocated).
    Fixed,
    /// The instruction with this index, in the order of building.
    Computed(u32),
    /// Any number of [`Operation::Copy`]s.
    Variable,
    /// The function's argument with this index.
    Argument(u32),
    /// A constant scalar.
    Integer(i64),
    /// A constant vector that repeats these eight bytes.
    Splat(u64),
    /// The constant vector at this offset in the pool.
    Pooled(u32),
}

/// A way to shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shift {
    Left,
    Right,
    /// Right, with the sign shifted in.
    Signed,
}

/// A comparison of lanes. Those of floats are false for NaN, and integers are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Lt,
    Le,
    Eq,
    IntLt,
    IntEq,
}

/// Which of two neighbouring blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parity {
    Even,
    Odd,
}

/// An operation on two signed 64-bit integers. It wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarOperation {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// The smaller.
    Min,
    /// The larger.
    Max,
}

/// What decides a branch: of a mask, or of two scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    AnyLane,
    NoLane,
    Less,
    AtLeast,
    Equal,
    NotEqual,
}

impl Test {
    pub fn opposite(self) -> Self {
        match self {
            Self::AnyLane => Self::NoLane,
            Self::NoLane => Self::AnyLane,
            Self::Less => Self::AtLeast,
            Self::AtLeast => Self::Less,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
        }
    }
}

/// What an instruction does to its operands `a`, `b` and `c`, on lanes of its width.
///
/// The builder makes an *optional* one only if the back end
/// [supports](crate::target::Backend::supports) it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
    /// `a * b + c`, rounded once. Optional if either term is negated.
    Fma {
        negates_product: bool,
        negates_addend: bool,
    },
    /// Optional: `a` where `a < b`, else `b`, bit for bit.
    Lesser,
    /// Optional: `a` where `a > b`, else `b`, bit for bit.
    Greater,

    IntAdd,
    IntSub,
    /// Optional for 64 bits.
    IntMul,
    /// The product of the unsigned low halves of 64-bit lanes. Needed only without `IntMul`.
    MulLowHalves,
    /// Optional.
    IntMin,
    /// Optional.
    IntMax,
    And,
    Or,
    Xor,
    /// Optional: each bit is bit `4 a + 2 b + c` of this truth table.
    Ternary(u8),
    /// By the counts in `b`. A signed shift of 64 bits is optional.
    Shift(Shift),
    /// By a count from 1 to the width less one. A signed shift of 64 bits is optional.
    ShiftBy(Shift, u8),

    Compare(Comparison),
    /// Optional: the opposite of the comparison.
    CompareNot(Comparison),
    Both,
    Either,
    Not,
    /// `b` where the mask `a` holds, else `c`.
    Select,
    /// `b` where the mask `a` holds, else 0.
    Keep,
    /// Optional: 0 where the mask `a` holds, else `b`.
    Clear,

    /// One that widens reads the low lanes. One that narrows writes them, and leaves the rest
    /// unspecified. A float that becomes an integer is truncated, and is in its range.
    ///
    /// Needed: I8 and I16 to I32; U8 and U16 to U32 and back; I32 to I64; U32 to U64 and back; F32 to
    /// F64 and back; I32 to F32 and F64 and back. The others are optional.
    Convert(Number, Number),
    /// The even or the odd blocks of so many bytes, from `a` and `b` in turn: 4 bytes up to half a
    /// register. Optional where there is `PermuteTwo`.
    Interleave(u8, Parity),
    /// The lanes of `b` at the indices `a`, modulo the lanes of a register. Optional for 64 bits.
    Permute,
    /// Optional: the same with `b` and then `c` as one table.
    PermuteTwo,
    /// The low bits of a scalar, in every lane.
    Splat,
    /// The first lane as a scalar, with zeros above it.
    FirstLane,
    /// One that only its back end knows, and makes in [`lookup`](crate::target::Backend::lookup).
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only AVX2 has any"))]
    Special(u8),

    /// So many bytes, a power of two, repeated to fill the register.
    Load(u8),
    /// So many low bytes of `a`, a power of two.
    Store(u8),
    /// Optional: `Store` past the cache, to an address that is a multiple of that size.
    Stream(u8),
    /// Optional: one element of so many bytes for each lane of the mask `a`, packed from the low
    /// end. Where it does not hold, memory is not touched and the element is unspecified.
    LoadMasked(u8),
    /// Optional: the reverse, of `b`.
    StoreMasked(u8),
    /// Optional: the elements of so many bytes, 4 or 8 and no wider than a lane, at the signed
    /// indices `a`. They are packed from the low end. The address has no index of its own.
    Gather(u8),
    /// Asks for a line to be brought into the cache.
    Prefetch,

    Scalar(ScalarOperation),
    ScalarShift(Shift, u8),
    /// An element, extended as its type says.
    LoadScalar(Number),
    /// So many low bytes of `a`.
    StoreScalar(u8),
    /// The address itself.
    AddressOf,
    /// Calls the C function at [`Instruction::offset`] with up to four scalars, none of which is in
    /// a register. It may overwrite every allocated register.
    Call,
    /// The first instruction: `fn(frame, pool) -> u64` begins.
    Enter,
    /// Ends the function with `a`.
    Return,

    // The allocator turns the rest into moves and jumps.
    Copy,
    Loop,
    /// Goes on after the end of the innermost loop if the test holds.
    Leave(Test),
    EndLoop,
    If(Test),
    /// An `If` whose body lies out of line.
    Rarely(Test),
    EndIf,
}

/// The operands that make up an address.
pub const BASE: usize = 2;
pub const INDEX: usize = 3;

/// An instruction whose operands are `T`s. One that has an address finds it at
/// `operands[BASE] + (operands[INDEX] << shift) + offset`, where the index may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<T = Node> {
    pub operation: Operation,
    pub width: Width,
    pub result: T,
    pub operands: [T; 4],
    /// From 0 to 3.
    pub shift: u8,
    /// In the range of i32, except for a call.
    pub offset: i64,
}

impl Instruction {
    /// One that has no result yet.
    pub fn new(operation: Operation, width: Width, given: &[Node]) -> Self {
        let mut operands = [Node::NONE; 4];
        operands[..given.len()].copy_from_slice(given);
        Self { operation, width, result: Node::NONE, operands, shift: 0, offset: 0 }
    }

    /// The position and node of each operand that the allocator places.
    pub fn uses(&self) -> impl Iterator<Item = (usize, Node)> + use<> {
        self.operands.into_iter().enumerate().filter(|(_, node)| node.is_allocated())
    }
}

/// What the allocator needs to know of a node.
#[derive(Clone, Copy, Debug)]
pub struct NodeInfo {
    pub class: Class,
    pub origin: Origin,
}

/// A whole function.
pub struct Program {
    /// In the order in which they run.
    pub instructions: Vec<Instruction>,
    pub nodes: Vec<NodeInfo>,
    pub pool: Vec<u8>,
    /// The bytes of the frame that are taken.
    pub frame: usize,
}
