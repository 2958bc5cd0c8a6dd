//! Matrix products, in the orders of docs/blas-orders.md.
//!
//! Everything here multiplies real matrices. A complex row or column is two real *lines*, so the
//! four totals of a complex element come out as a block of two by two, which [`finish`] combines.
//! Integers take the same loops, with another [`arithmetic`] in the micro-kernel.

mod arithmetic;
mod blocks;
mod constant;
mod copy;
mod decode;
mod dots;
mod finish;
mod gemm;
mod gemv;
mod grid;
mod kernels;
mod macro_kernel;
mod operand;
mod pack;
mod quads;
pub(crate) mod registers;
pub(crate) mod right;
mod small;
mod strided;
mod thin;
mod tile;

use std::cell::Cell;
use std::ops::Range;

pub use blocks::{accepts, candidates};
use bytemuck::Pod;
pub use constant::{ConstantBytes, ConstantMemory};
use std::time::Duration;

use isobit_ir::DType;
use isobit_ir::product::{Order, Product, Scales, Triangle};
use isobit_math::{DefaultRounding, Width};
use isobit_simd::Span;
use isobit_threads::threads_for;
pub(crate) use strided::gemm_in_team;
pub use strided::{Strided, gemm_strided};

use self::operand::MatrixView;
use crate::threads::zeros;
use crate::{Cpu, Memory, Region, Stopped, Team};

/// The cycles of a piece of work worth handing to another thread.
const PIECE: usize = 20_000;
/// Roughly the cycles in a nanosecond.
const GIGAHERTZ: usize = 3;
/// The terms between two checks for an interrupt: at least a hundred times the cost of a check.
const CHECKED_TERMS: u64 = 1 << 20;

/// Computes `product` from the memory of `a`, `b` and `c`. No element of `out` is another's, or
/// one of `a` or `b`.
///
/// # Panics
/// If a region lacks an element that is read or written.
pub(crate) fn multiply(
    cpu: Cpu,
    product: &Product,
    scales: Scales,
    inputs: [Region; 3],
    out: Region,
    team: Team,
) -> Result<(), Stopped> {
    if product.shape()[..3].contains(&0) {
        return Ok(());
    }
    let _rounding = DefaultRounding::enter();
    let merged = product.with_batch_as_rows();
    let product = merged.as_ref().unwrap_or(product);
    let (scales, k) = product.settle(scales);
    let call = SharedProduct { cpu, product, scales, k: k as usize };
    let outputs = &[out];
    let scratch = Span::EMPTY;
    let memory = Memory { inputs: &inputs, outputs, scratch, temporaries: &[], host: &[] };
    // A stressed device takes small products through the loops of large ones.
    let quick = match product.order {
        _ if cpu.stressed => None,
        Order::Gemm => small::run(&call, &memory, team),
        Order::Gemv => thin::run(&call, &memory, team),
    };
    quick.unwrap_or_else(|| match (product.order, product.width()) {
        (Order::Gemm, _) => gemm::run(&call, &memory, team),
        (Order::Gemv, Width::W32) => gemv::run::<f32>(&call, &memory, team),
        (Order::Gemv, Width::W64) => gemv::run::<f64>(&call, &memory, team),
    })
}

/// What the threads of one product share, besides its memory.
struct SharedProduct<'a> {
    cpu: Cpu,
    product: &'a Product,
    scales: Scales,
    /// The terms of each sum.
    k: usize,
}

/// A product with its memory, as one thread sees it.
struct BoundProduct<'a> {
    dtype: DType,
    scales: Scales,
    conjugate: [bool; 2],
    triangle: Option<Triangle>,
    /// Its lines are the result's rows.
    a: MatrixView<'a>,
    /// Its lines are the result's columns.
    b: MatrixView<'a>,
    c: MatrixView<'a>,
    out: MatrixView<'a>,
}

impl<'a> SharedProduct<'a> {
    /// The product, or its transpose.
    #[inline]
    fn job(&self, memory: &Memory<'a>, transposed: bool) -> BoundProduct<'a> {
        let &Product { dtype, conjugate, triangle, .. } = self.product;
        let a = MatrixView::new(&self.product.a, memory.inputs[0], false);
        let b = MatrixView::new(&self.product.b, memory.inputs[1], true);
        let c = MatrixView::new(&self.product.c, memory.inputs[2], false);
        let out = MatrixView::new(&self.product.out, memory.outputs[0], false);
        let job = BoundProduct { dtype, scales: self.scales, conjugate, triangle, a, b, c, out };
        if transposed { job.transposed() } else { job }
    }

    /// As many of the team's threads as so many cycles of work keep busy.
    #[inline]
    fn team<'t>(&self, team: Team<'t>, cycles: usize) -> Team<'t> {
        if self.cpu.stressed {
            return team;
        }
        let time = Duration::from_nanos((cycles / GIGAHERTZ) as u64);
        Team { threads: threads_for(time, team.threads.min(cycles / PIECE)), ..team }
    }

    /// The tasks in one piece of work, if all of them take so many cycles.
    #[inline]
    fn grain(&self, tasks: usize, cycles: usize) -> u64 {
        match cycles / PIECE {
            _ if self.cpu.stressed => 1,
            0 => tasks as u64,
            pieces => tasks.div_ceil(pieces) as u64,
        }
    }
}

impl BoundProduct<'_> {
    /// The product of the transposes in the other order, which stores the same bits.
    #[inline]
    fn transposed(&self) -> Self {
        Self {
            conjugate: [self.conjugate[1], self.conjugate[0]],
            triangle: self.triangle.map(Triangle::transposed),
            a: self.b,
            b: self.a,
            c: self.c.transposed(),
            out: self.out.transposed(),
            ..*self
        }
    }

    /// Some matrices of the batch, in stacks of at most `most` that are evenly spaced in every operand.
    fn stacks(&self, matrices: Range<u64>, most: usize) -> impl Iterator<Item = Range<usize>> {
        let leaves = [&self.a, &self.b, &self.c, &self.out].map(|each| each.batch.leaves().first());
        let mut start = matrices.start;
        std::iter::from_fn(move || {
            let left = leaves.iter().flatten().map(|leaf| leaf.extent - start % leaf.extent);
            let count = left.fold((matrices.end - start).min(most as u64), u64::min);
            start += count;
            (count > 0).then_some((start - count) as usize..start as usize)
        })
    }

    /// Those of the lines `columns` that have an element to compute in the lines `rows`.
    #[inline]
    fn clip(&self, rows: &Range<usize>, Range { start, end }: Range<usize>) -> Range<usize> {
        match self.triangle {
            None => start..end,
            Some(Triangle::Lower) => start..rows.end.clamp(start, end),
            Some(Triangle::Upper) => rows.start.clamp(start, end)..end,
        }
    }
}

/// `range` in pieces of at most `size`. An empty range is one empty piece.
#[inline]
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let piece = move |start: usize| start..range.end.min(start + size);
    std::iter::successors(Some(piece(range.start)), move |last| {
        (last.end < range.end).then(|| piece(last.end))
    })
}

/// Calls `work` with buffers of these lengths, each on a cache line, and a table of `offsets`. They
/// hold anything. The thread keeps their memory, which is at most a few tens of megabytes.
#[inline]
fn with_buffers<T: Pod, const N: usize>(
    lengths: [usize; N],
    offsets: usize,
    work: impl FnOnce([&mut [T]; N], &mut [i64]) -> Result<(), Stopped>,
) -> Result<(), Stopped> {
    thread_local! {
        static KEPT: Cell<Vec<i64>> = const { Cell::new(Vec::new()) };
    }
    let words = lengths.map(|length| (length * size_of::<T>()).div_ceil(64) * 8);
    let mut memory = KEPT.try_with(Cell::take).unwrap_or_default();
    let needed = 8 + words.iter().sum::<usize>() + offsets;
    if memory.len() < needed {
        memory = zeros(needed)?;
    }
    let skip = memory.as_ptr().addr().wrapping_neg() % 64 / 8;
    let mut rest = &mut memory[skip..];
    let buffers = words.map(|words| {
        bytemuck::cast_slice_mut(rest.split_off_mut(..words).expect("`needed` counts every buffer"))
    });
    let outcome = work(buffers, rest);
    _ = KEPT.try_with(|kept| kept.set(memory));
    outcome
}
