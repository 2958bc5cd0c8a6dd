//! Matrix products that gain from knowing their operands' shapes and origins. An element of a product
//! depends only on its own row and column, so no way here changes a bit.
#![allow(unsafe_code)]

use isobit::{Argument, DType, Kernel, ProductOptions, Result, Triangle, ViewMut};
use isobit_ir::product::BLOCK;

use crate::program::{Link, Program};
use crate::run::Location;
use crate::signature::Role;
use crate::{Array, Engine, Function, Order, short};

/// A pending matrix this large is multiplied a block of rows at a time, and never stored.
const LEAST_BYTES_BY_BLOCKS: u64 = 4 << 20;
/// One thread takes a block, which stays in its second-level cache.
const BLOCK_BYTES: u64 = 256 << 10;
/// A thread takes a few milliseconds over these.
const BLOCKS_BETWEEN_INTERRUPTS: usize = 128;
/// With more columns on the right, the product's arithmetic outweighs storing the left.
const MOST_COLUMNS: u64 = 8;
/// A smaller triangle takes nearly all the tiles of its square.
const LEAST_SYMMETRIC: u64 = 64;
/// The terms of a symmetric product that repay the detour, and those that take about a second, during
/// which it cannot be interrupted.
const SYMMETRIC_TERMS: std::ops::Range<u64> = 1 << 22..1 << 36;
/// Threads that share a result with such sides each read most of both operands.
const LONGEST_UNSHARED_SIDE: u64 = 64;
/// The blocks of a sum that repay a second product, and whose results take little memory.
const SHARED_BLOCKS: std::ops::Range<u64> = 8..1 << 12;
/// The side of the tiles in which a triangle is mirrored.
const MIRRORED_TILE: usize = 16;

/// A pending matrix times a vector, or a few of them.
pub struct RowBlocks {
    rows: u64,
    block: u64,
    /// For each input, whether it has the matrix's rows.
    has_rows: Vec<bool>,
    threads: usize,
}

impl RowBlocks {
    /// Those of a program that is such a product, and otherwise elementwise.
    pub fn of(program: &Program, threads: usize) -> Option<Self> {
        let (last, earlier) = program.steps.split_last()?;
        let node = last.node();
        let &[Link::Step(_), Link::Input(right)] = &program.links[last.links.clone()] else {
            return None;
        };
        let mut reads = node.reads();
        let [matrix, vectors] = [reads.next()?, reads.next()?];
        let (&[rows, _], &[_, 1]) = (&matrix.geometry.shape[..], &matrix.geometry.strides[..])
        else {
            return None;
        };
        let mut suits = node.signature.template().function.name() == "matmul"
            && matrix.is_plain()
            && matrix.value.bytes >= LEAST_BYTES_BY_BLOCKS
            && matches!(vectors.geometry.shape[..], [_] | [_, ..=MOST_COLUMNS]);
        let mut has_rows = vec![false; program.inputs.len()];
        for (index, step) in earlier.iter().enumerate() {
            suits &= step.node().signature.role == Role::Elementwise && !step.is_stretched();
            program.each_read(index, |read, link| match link {
                Link::Input(input) => {
                    has_rows[input] = matches!(read.geometry.shape[..], [(2..), _])
                }
                _ => suits &= read.is_plain(),
            });
        }
        let block = (BLOCK_BYTES / (matrix.value.bytes / rows)).max(1);
        let is_shared_out = rows.div_ceil(block) >= 2 * threads as u64;
        (suits && !has_rows[right] && is_shared_out).then_some(Self {
            rows,
            block,
            has_rows,
            threads,
        })
    }

    /// Runs a kernel of one thread on each block. The output is on the host.
    pub fn run(
        &self,
        kernel: &Kernel,
        inputs: &[Argument],
        output: &mut ViewMut,
        interrupt: &dyn Fn() -> bool,
    ) -> Result<()> {
        let output = output.view();
        let run_block = |&start: &u64| {
            let count = self.block.min(self.rows - start);
            let mut own = inputs.to_vec();
            for (input, &has_rows) in own.iter_mut().zip(&self.has_rows) {
                if let (Argument::Array(view), true) = (input, has_rows) {
                    *view = view.clone().narrow(0, start, count, 1)?;
                }
            }
            let rows = output.view().narrow(0, start, count, 1)?;
            let first = rows.as_ptr().expect("the output is on the host").cast_mut();
            // SAFETY: the output is borrowed to be written, and no other block has these rows.
            let rows = unsafe { ViewMut::from_raw(first, rows.dtype(), rows.layout().clone()) }?;
            kernel.run(&own, &mut [rows])
        };
        let starts: Vec<_> = (0..self.rows).step_by(self.block as usize).collect();
        for starts in starts.chunks(BLOCKS_BETWEEN_INTERRUPTS * self.threads) {
            if interrupt() {
                return Err(isobit::Error::Interrupted);
            }
            let outcomes =
                isobit_threads::limit(self.threads, || isobit_threads::map(starts, run_block));
            outcomes.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }
}

/// Copies the lower triangle of a dense square into the upper one.
///
/// # Safety
/// It has `side` rows, and nothing else uses it.
unsafe fn mirror<T: Copy>(first: *mut T, side: usize) {
    let tiles = |end: usize| (0..end).step_by(MIRRORED_TILE);
    for (top, left) in tiles(side).flat_map(|top| tiles(top + 1).map(move |left| (top, left))) {
        for row in top..side.min(top + MIRRORED_TILE) {
            for column in left..row.min(left + MIRRORED_TILE) {
                // SAFETY: both indices are below `side`.
                unsafe {
                    first.add(column * side + row).write(first.add(row * side + column).read())
                };
            }
        }
    }
}

impl Engine {
    /// `a @ b`, if one of the ways here is quicker than a plan's.
    pub(crate) fn special_product(
        &self,
        matmul: Function,
        a: &Array,
        b: &Array,
    ) -> Result<Option<Array>> {
        match self.product_by_blocks(matmul, a, b)? {
            None => self.symmetric_product(a, b),
            product => Ok(product),
        }
    }

    /// `a @ b` from one triangle, if `b` is the transpose of `a` and that is the quicker way.
    fn symmetric_product(&self, a: &Array, b: &Array) -> Result<Option<Array>> {
        let &[side, length] = a.shape() else { return Ok(None) };
        let dtype = a.dtype();
        let suits = a.storage_id() == b.storage_id()
            && (b.dtype(), b.offset()) == (dtype, a.offset())
            && a.geometry.modes().rev().eq(b.geometry.modes())
            && matches!(dtype, DType::F32 | DType::F64)
            && side >= LEAST_SYMMETRIC
            && SYMMETRIC_TERMS.contains(&side.saturating_mul(side).saturating_mul(length))
            && !self.is_gpu(a.device());
        if !suits {
            return Ok(None);
        }
        self.compute(&[a])?;
        let value = a.value().clone();
        let device = self.device(value.device);
        let result = Array::unfilled(dtype, &[side, side], Order::C, value.device)?;
        let first = result.value().address.get();
        let source = Location::Host(value.address.get());
        let target = Location::Host(first);
        // SAFETY: the views are checked, the value is held, and the result is new.
        let (left, right, mut square) = unsafe {
            let view = |array: &Array| source.view(dtype, array.geometry.layout()?, array.offset());
            (view(a)?, view(b)?, target.view_mut(dtype, result.geometry.layout()?, 0)?)
        };
        let options =
            ProductOptions { triangle: Some(Triangle::Lower), ..ProductOptions::default() };
        self.detached(|_| isobit::gemm(&mut square, &left, &right, &options, &device))?;
        // SAFETY: the result is a new square of this type.
        unsafe {
            match dtype {
                DType::F32 => mirror::<u32>(first.cast(), side as usize),
                _ => mirror::<u64>(first.cast(), side as usize),
            }
        }
        Ok(Some(result))
    }

    /// `a @ b` as a stack of products, one for each block of the sums, if the result is too small for
    /// threads to share and the sums are long. The blocks are added in gemm's own order.
    fn product_by_blocks(&self, matmul: Function, a: &Array, b: &Array) -> Result<Option<Array>> {
        let (&[rows, length], &[same, columns]) = (a.shape(), b.shape()) else { return Ok(None) };
        let dtype = a.dtype();
        let blocks = length / BLOCK;
        let suits = (same, b.dtype()) == (length, dtype)
            && matches!(dtype, DType::F32 | DType::F64)
            && [rows, columns].iter().all(|side| (1..=LONGEST_UNSHARED_SIDE).contains(side))
            && SHARED_BLOCKS.contains(&blocks)
            && !self.is_gpu(a.device())
            && !self.is_gpu(b.device())
            && self.device_at(a.device()).threads() > 1;
        if !suits {
            return Ok(None);
        }
        self.compute(&[a, b])?;
        let stacked = |first: u64, count: u64, depth: u64| {
            let view = |array: &Array, summed: usize, shape: [u64; 3]| {
                let step = BLOCK as i64 * array.strides()[summed];
                let strides = [step, array.strides()[0], array.strides()[1]];
                let offset = array.offset() + first as i64 * step * dtype.size() as i64;
                array.view(dtype, shape[..].into(), strides[..].into(), offset)
            };
            let factors = [view(a, 1, [count, rows, depth])?, view(b, 0, [count, depth, columns])?];
            let stack =
                self.call(matmul, &factors.each_ref().map(crate::Argument::Array), &[], None)?;
            self.host(&stack[0]).map(|_| stack[0].clone())
        };
        let mut stacks = vec![stacked(0, blocks, BLOCK)?];
        if length > blocks * BLOCK {
            stacks.push(stacked(blocks, 1, length - blocks * BLOCK)?);
        }
        let add = Function::named("add")?;
        let total = self.zeros(dtype, &[rows, columns], Order::C, a.device())?;
        self.host_mut(&total)?;
        let bytes = total.geometry.bytes() as i64;
        for stack in &stacks {
            for block in 0..stack.shape()[0] as i64 {
                let shape = total.shape().into();
                let sums = stack.view(dtype, shape, total.strides().into(), block * bytes)?;
                let terms = [&total, &sums].map(crate::Argument::Array);
                assert!(short::elementwise_into(&total, add, &terms), "both are on the host");
            }
        }
        Ok(Some(total))
    }
}
