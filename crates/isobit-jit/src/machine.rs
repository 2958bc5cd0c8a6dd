//! Instructions with their registers chosen: what the allocator hands to a back end.

use isobit_math::Width;

use crate::instruction::{Class, Instruction, Test};

/// Where an operand is. Its instruction says which class a register has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    None,
    /// The register with this number, as the processor counts them.
    Register(u8),
    /// These bytes past the start of the frame, aligned to their size.
    Frame(u32),
    /// These bytes past the start of the pool, aligned to their size.
    Pool(u32),
    /// Eight bytes of the pool, repeated to fill a vector.
    PoolSplat(u32),
    Immediate(i64),
}

impl Location {
    /// The number of an operand that its form keeps in a register.
    pub fn register(self) -> u8 {
        match self {
            Self::Register(number) => number,
            _ => unreachable!("{self:?} stands where the form has a register"),
        }
    }
}

/// An instruction with its operands' locations.
pub type Placed = Instruction<Location>;

/// A place in the code, numbered from 0.
pub type Label = u32;

/// One step of a function.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Its result, if any, is a register. Its operands keep to its [`Form`].
    Compute(Placed),
    /// A whole register's worth. At least one side is a register.
    Move {
        class: Class,
        to: Location,
        from: Location,
    },
    Label(Label),
    /// A label at which a loop begins.
    LoopLabel(Label),
    Jump(Label),
    /// Jumps if the test holds.
    Branch {
        test: Test,
        #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only x86 needs it"))]
        width: Width,
        operands: [Location; 2],
        to: Label,
    },
}

/// What a back end allows of an instruction's operands. Each field has a bit for each operand.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// Those that may be in memory, one at a time.
    pub memory: u8,
    /// The scalars that may be immediates, in the range of i32.
    pub immediate: u8,
    /// Those whose register may also be the result's.
    pub overwritten: u8,
}

impl Form {
    /// Every operand in a register, which the result may take over.
    pub const REGISTERS: Self = Self { memory: 0, immediate: 0, overwritten: 0b1111 };
}

/// A function for a back end to encode.
pub struct Allocated {
    pub steps: Vec<Step>,
    pub labels: u32,
    pub pool: Vec<u8>,
    /// The bytes of the frame.
    pub frame: usize,
}
