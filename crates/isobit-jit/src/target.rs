//! What code is generated for, and what an instruction set has to supply.

use std::hash::{Hash, Hasher};

use isobit_math::Width;
use isobit_simd::Isa;

use crate::instruction::{Class, Operation};
use crate::machine::{Allocated, Form};
use crate::{Builder, Error, Vector};

/// An instruction set's code generator.
pub(crate) trait Backend: Sync {
    /// The bytes of a vector register.
    fn vector_bytes(&self) -> usize;

    /// The numbers of the registers that the allocator may use, below 32. The back end keeps the
    /// others for itself. There may be no mask registers.
    fn registers(&self, class: Class) -> &'static [u8];

    /// The scalar registers that hold the addresses of the frame and of the pool.
    fn frame_and_pool(&self) -> (u8, u8);

    /// Whether it reads a [`PoolSplat`](crate::machine::Location::PoolSplat) wherever it reads
    /// memory. If not, the pool holds whole vectors.
    fn reads_splats(&self) -> bool;

    /// Whether a masked load can be trusted not to fault on a page that only its unused lanes reach.
    fn masks_faults(&self) -> bool {
        true
    }

    /// The most registers of a table that are faster to permute and blend than to gather from.
    fn most_permuted(&self) -> usize;

    /// Whether it has an optional operation.
    fn supports(&self, operation: Operation, width: Width) -> bool;

    /// What it allows of an operation's operands. A branch has the form of its `If`.
    fn form(&self, operation: Operation) -> Form;

    /// The words of `entries` at `index` modulo their number, a power of two, if it has a better way
    /// than permuting or gathering.
    fn lookup(&self, _builder: &mut Builder, _entries: &[u64], _index: Vector) -> Option<Vector> {
        None
    }

    /// The machine code. It also writes the assembly to `listing`, if given.
    fn encode(&self, function: &Allocated, listing: Option<&mut String>) -> Result<Vec<u8>, Error>;
}

/// The one place that names the back ends.
fn backend_of(isa: Isa) -> Option<&'static dyn Backend> {
    match isa.name() {
        #[cfg(target_arch = "x86_64")]
        "avx512" => Some(&crate::x86::Level::Avx512),
        #[cfg(target_arch = "x86_64")]
        "avx2" => Some(&crate::x86::Level::Avx2),
        #[cfg(target_arch = "aarch64")]
        "neon" => Some(&crate::aarch64::Neon),
        _ => None,
    }
}

/// Which registers the allocator uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Registers {
    /// All that there are.
    All,
    /// As few as one instruction can need, so that tests meet every way to spill.
    Few,
}

/// An instruction set that this processor has, and that code can be generated for.
#[derive(Clone, Copy)]
pub struct Target {
    isa: Isa,
    registers: Registers,
    pub(crate) backend: &'static dyn Backend,
}

impl Target {
    /// `None` if there is no generator for `isa`.
    pub fn new(isa: Isa, registers: Registers) -> Option<Self> {
        Some(Self { isa, registers, backend: backend_of(isa)? })
    }

    /// The target with the shortest registers, which is the quickest for code that has one lane.
    pub fn narrowest(self) -> Self {
        let all = Isa::available().filter_map(|isa| Self::new(isa, self.registers));
        all.min_by_key(|target| target.vector_bytes()).unwrap_or(self)
    }

    /// The instruction set.
    pub fn isa(self) -> Isa {
        self.isa
    }

    /// The bytes of a vector register.
    pub fn vector_bytes(self) -> usize {
        self.backend.vector_bytes()
    }

    /// The words of this width in a vector register.
    pub fn lanes(self, width: Width) -> usize {
        self.vector_bytes() / width.size()
    }

    /// How many vector registers hold values.
    pub fn vector_registers(self) -> usize {
        self.registers(Class::Vector).len()
    }

    pub(crate) fn registers(self, class: Class) -> &'static [u8] {
        let all = self.backend.registers(class);
        let most = match (self.registers, class) {
            (Registers::All, _) => all.len(),
            (Registers::Few, Class::Vector) => 4,
            (Registers::Few, Class::Scalar | Class::Mask) => 3,
        };
        &all[..most.min(all.len())]
    }

    /// The class of the registers that hold masks.
    pub(crate) fn mask_class(self) -> Class {
        if self.backend.registers(Class::Mask).is_empty() { Class::Vector } else { Class::Mask }
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.isa == other.isa && self.registers == other.registers
    }
}

impl Eq for Target {}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.isa, self.registers).hash(state);
    }
}

impl std::fmt::Debug for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Target").field(&self.isa).field(&self.registers).finish()
    }
}
