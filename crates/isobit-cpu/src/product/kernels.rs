//! Choosing the micro-kernels for a product's types and an instruction set.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit_ir::DType;
use isobit_ir::product::Product;
use isobit_math::Width;
use isobit_simd::Isa;

use super::arithmetic::{Arithmetic, Floats, Integers, Pairs, Quads, has_dot_product};
use super::tile::{HEIGHT, MOST_VECTORS, Tiles, finish_rows, multiply, vectors};
use crate::Cpu;
use crate::vectors::vector_bytes;

type MicroKernel = unsafe fn(Isa, &Tiles);
type FinishRows = unsafe fn(Isa, &Tiles, &[Range<usize>]);

/// The micro-kernels of one height.
pub struct Widths {
    pub full: MicroKernel,
    /// For one vector, two, and so on, of which the last is masked.
    pub masked: [MicroKernel; MOST_VECTORS],
}

pub struct Table {
    /// For 2, 4 and [`HEIGHT`] rows.
    pub heights: [Widths; 3],
    /// Only floats have triangles.
    pub finish_rows: Option<FinishRows>,
    /// The entries of `masked` that are what it says.
    masked: usize,
    parts: usize,
}

impl Widths {
    const fn all<A: Arithmetic, const R: usize>() -> Self {
        let masked = [
            multiply::<A, R, 1, true>, multiply::<A, R, 2, true>, multiply::<A, R, 3, true>,
            multiply::<A, R, 4, true>,
        ];
        Self { full: multiply::<A, R, MOST_VECTORS, false>, masked }
    }

    const fn few<A: Arithmetic, const R: usize>() -> Self {
        let masked = [multiply::<A, R, 1, true> as MicroKernel; MOST_VECTORS];
        Self { full: multiply::<A, R, MOST_VECTORS, false>, masked }
    }
}

impl Table {
    const fn of_floats<A: Arithmetic>() -> Self {
        let heights = [Widths::all::<A, 2>(), Widths::all::<A, 4>(), Widths::all::<A, HEIGHT>()];
        Self { heights, finish_rows: Some(finish_rows::<A>), masked: MOST_VECTORS, parts: 1 }
    }

    /// To keep the code small, a tile that is not full goes a vector at a time.
    const fn of_integers<A: Arithmetic>() -> Self {
        let heights = [Widths::few::<A, 2>(), Widths::few::<A, 4>(), Widths::few::<A, HEIGHT>()];
        Self { heights, finish_rows: None, masked: 1, parts: A::PARTS }
    }
}

/// By whether a word has 8 bytes.
static FLOATS: [Table; 2] =
    [Table::of_floats::<Floats<false>>(), Table::of_floats::<Floats<true>>()];
static INTEGERS: [Table; 2] =
    [Table::of_integers::<Integers<false>>(), Table::of_integers::<Integers<true>>()];
/// By whether the bytes of `b` are signed.
static QUADS: [Table; 2] =
    [Table::of_integers::<Quads<false>>(), Table::of_integers::<Quads<true>>()];
static PAIRS: [Table; 2] =
    [Table::of_integers::<Pairs<false>>(), Table::of_integers::<Pairs<true>>()];

/// What the words of the operands hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Words {
    /// One number each.
    Numbers,
    /// Quads. Those of `b` keep their type, and those of `a` are moved into this one.
    Quads(DType),
}

/// The micro-kernels of one product. Their processor has their instructions.
#[derive(Clone, Copy)]
pub struct Kernels {
    pub isa: Isa,
    pub words: Words,
    /// The bytes of a word, and the columns of a vector and of a tile. All are powers of two.
    pub size: usize,
    pub vector: usize,
    pub tile: usize,
    table: &'static Table,
}

/// The bytes of a register of words of this size.
#[inline]
fn register(isa: Isa, size: usize) -> usize {
    vector_bytes(isa).max(size)
}

impl Kernels {
    #[inline]
    fn new(isa: Isa, words: Words, width: Width, table: &'static Table) -> Self {
        let size = width.size();
        let register = register(isa, size);
        let vector = register >> size.trailing_zeros();
        Self { isa, words, size, vector, tile: vector * vectors(register), table }
    }

    #[inline]
    pub fn of_floats(isa: Isa, width: Width) -> Self {
        Self::new(isa, Words::Numbers, width, &FLOATS[usize::from(width == Width::W64)])
    }

    /// Those for a product whose right operand has such `values`.
    #[inline]
    pub fn of(cpu: Cpu, product: &Product, values: DType) -> Self {
        let width = product.width();
        if !product.dtype.is_integer() {
            return Self::of_floats(cpu.isa, width);
        } else if values.size() > 1 {
            let table = &INTEGERS[usize::from(width == Width::W64)];
            return Self::new(cpu.isa, Words::Numbers, width, table);
        }
        let is_signed = values == DType::I8;
        let (tables, left) = match has_dot_product(register(cpu.isa, 4)) && !cpu.stressed {
            true if cfg!(target_arch = "x86_64") => {
                (&QUADS, if is_signed { DType::U8 } else { DType::I8 })
            }
            true => (&QUADS, values),
            false => (&PAIRS, values),
        };
        Self::new(cpu.isa, Words::Quads(left), width, &tables[usize::from(is_signed)])
    }

    #[inline]
    pub fn table(&self) -> &'static Table {
        self.table
    }

    /// The words of `a` that each word of `b` meets.
    #[inline]
    pub fn parts(&self) -> usize {
        self.table.parts
    }

    /// The most columns of a tile that is not full.
    #[inline]
    pub fn widest_masked(&self) -> usize {
        self.table.masked * self.vector
    }

    /// The terms that one step of the micro-kernel adds.
    #[inline]
    pub fn terms(&self) -> usize {
        if self.words == Words::Numbers { 1 } else { 4 }
    }

    /// The steps that add so many terms.
    #[inline]
    pub fn steps(&self, terms: usize) -> usize {
        if self.words == Words::Numbers { terms } else { terms.div_ceil(4) }
    }
}
