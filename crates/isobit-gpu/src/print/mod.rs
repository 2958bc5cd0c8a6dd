//! Printing kernels, in the C that `kernels/prelude.h` makes common to OpenCL and CUDA.

mod access;
mod butterflies;
mod code;
mod folds;
mod lanes;
mod rows;
mod state;
mod tape;

use std::collections::HashSet;

pub(crate) use access::{BufferBinding, Indexing, StageParameters, WordBinding, division};
pub(crate) use butterflies::passes as transform_passes;
pub(crate) use code::{evaluate, evaluate_usual};
pub(crate) use folds::{Folds, PARTIAL};
use isobit_math::op::{Class, Op};
use isobit_math::{Number, Width};
pub(crate) use lanes::LaneMemory;
pub(crate) use rows::row_functions;
use tape::{Tables, Variant};

use crate::{Api, Gpu, Result, refuse};

/// What a kernel's text depends on, of the device that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// Whether it has f64.
    pub f64: bool,
    /// Whether its f32 division and square root are correctly rounded. If not, they go through f64,
    /// where rounding twice changes nothing.
    pub exact_division: bool,
    /// Whether it is a GPU, where many loads in flight repay the time to compile them.
    pub is_gpu: bool,
    /// Whether its compiler takes inline PTX: CUDA's, or that of NVIDIA's OpenCL.
    pub has_ptx: bool,
    /// The most threads in a group.
    pub group: u64,
    /// The bytes of memory that a group can share.
    pub shared: u64,
    /// The most 8-byte arguments that a kernel takes.
    pub arguments: usize,
    /// Whether a buffer's handle is an address, which a kernel can read from memory.
    pub has_addresses: bool,
    /// See [`Gpu::stressed`].
    pub stressed: bool,
    /// See [`Gpu::for_changing_sizes`].
    pub sizes_change: bool,
}

impl Target {
    /// Any NVIDIA GPU.
    pub const NVIDIA: Self = Self {
        f64: true,
        exact_division: true,
        is_gpu: true,
        has_ptx: true,
        group: 1024,
        shared: 48 << 10,
        arguments: 512,
        has_addresses: true,
        stressed: false,
        sizes_change: false,
    };

    /// That of a device.
    pub fn of(gpu: &Gpu) -> Self {
        let info = gpu.info();
        Self {
            f64: info.f64,
            exact_division: info.exact_division,
            is_gpu: info.is_gpu,
            // NVIDIA's version is such as "OpenCL 3.0 CUDA".
            has_ptx: info.api == Api::Cuda || info.version.split([' ', ',']).nth(2) == Some("CUDA"),
            group: info.group,
            shared: info.shared,
            arguments: info.arguments,
            has_addresses: info.api == Api::Cuda,
            stressed: gpu.is_stressed(),
            sizes_change: gpu.sizes_change,
        }
    }
}

/// A source text under construction, with the functions and tables that it needs.
pub struct Unit {
    target: Target,
    text: String,
    printed: HashSet<String>,
    tables: Tables,
    needs_f64: bool,
    /// Whether costly functions are called rather than copied into each use.
    pub(crate) calls: bool,
}

impl Unit {
    /// No text yet.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            text: String::new(),
            printed: HashSet::new(),
            tables: Tables::default(),
            needs_f64: false,
            calls: false,
        }
    }

    /// Adds text.
    pub fn push(&mut self, text: &str) {
        self.text += text;
    }

    /// Adds a macro.
    pub fn define(&mut self, name: &str, value: impl std::fmt::Display) {
        self.text += &format!("#define {name} {value}\n");
    }

    /// Notes that the text uses f64. The functions of [`Unit::operation`] note it themselves.
    pub fn require_f64(&mut self) {
        self.needs_f64 = true;
    }

    /// Adds the function for an operation, once, and gives its name. It takes a pointer to
    /// [`Unit::tables`] and then words of this `width`.
    pub fn operation(&mut self, op: Op, width: Width) -> String {
        let is_called = self.calls && op.row().class == Class::Costly;
        self.print(op, width, if is_called { Variant::Outline } else { Variant::Inline })
    }

    fn print(&mut self, op: Op, width: Width, variant: Variant) -> String {
        let suffix = if variant == Variant::Speculating { "_usual" } else { "" };
        let name = format!("{}_{}{suffix}", op.row().name, word_type(width));
        if self.printed.insert(name.clone()) {
            let text = tape::operation(self, op, width, &name, variant);
            self.push(&text);
        }
        name
    }

    /// The bytes that the functions' look-ups read.
    pub fn tables(&self) -> &[u8] {
        &self.tables.bytes
    }

    /// The whole text, for kernels that run in groups of `group` threads. It is an error if the
    /// target lacks what it needs.
    pub fn source(&self, group: u64) -> Result<String> {
        if self.needs_f64 && !self.target.f64 {
            let why = if self.target.exact_division { "" } else { " (also to divide f32 exactly)" };
            refuse!("the formula needs f64{why}, which the device lacks");
        }
        let f64 = u8::from(self.target.f64);
        let prelude = include_str!("../kernels/prelude.h");
        Ok(format!("#define GROUP {group}\n#define F64 {f64}\n{prelude}\n{}", self.text))
    }
}

/// The C type of a word.
pub fn word_type(width: Width) -> &'static str {
    if width == Width::W64 { "u64" } else { "u32" }
}

/// The C type of a number.
pub(crate) fn number_type(number: Number) -> String {
    let letter = match number {
        _ if number.is_float() => 'f',
        _ if number.is_signed() => 'i',
        _ => 'u',
    };
    format!("{letter}{}", 8 * number.size())
}

/// A word as a C constant.
fn literal(word: u64, width: Width) -> String {
    if width == Width::W64 { format!("((u64){word:#x}u)") } else { format!("{:#x}u", word as u32) }
}
