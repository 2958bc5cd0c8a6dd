//! Small products, and stacks of them: straight to the macro-kernel, with no blocking, and no
//! packing unless the rows of `b` are not runs.

use isobit_ir::product::{BLOCK, Triangle};
use isobit_simd::Span;

use super::copy::copy_to_panels;
use super::grid::{Grid, Panels};
use super::kernels::{Kernels, Words};
use super::macro_kernel::{Diagonal, MacroKernel, Scaling};
use super::{BoundProduct, SharedProduct, with_buffers};
use crate::{Memory, Stopped, Team};

/// The most bytes of `b`, which each row of tiles reads again.
const MOST_BYTES: usize = 64 << 10;
/// The most multiply-adds of whole vectors: some microseconds, which a second thread cannot shorten.
const MOST_VECTOR_TERMS: usize = 1 << 16;
/// The bytes of the matrices of a stack that are taken together, tile by tile.
const STACK_BYTES: usize = 16 << 10;
/// The cycles that it takes to start and finish a matrix of a stack.
const MATRIX_CYCLES: usize = 30;

/// A product of evenly spaced words.
#[derive(Clone, Copy)]
pub struct Small<'a> {
    /// `m`, `n` and `k`.
    pub shape: [usize; 3],
    pub a: Grid<'a>,
    pub b: Grid<'a>,
    /// Integers have none.
    pub scaling: Option<Scaling<'a>>,
    pub out: Grid<'a>,
    pub triangle: Option<Triangle>,
}

impl<'a> Small<'a> {
    /// A product's matrices from one of its batch on, if they are evenly spaced words.
    #[inline]
    fn of(job: &BoundProduct<'a>, kernels: &Kernels, k: usize, batch: usize) -> Option<Self> {
        let (out, scaling) = job.destination(kernels, batch)?;
        let a = job.a.matrix(batch).grid(kernels)?;
        let b = job.b.matrix(batch).grid(kernels)?.transposed();
        let shape = [job.a.count(), job.b.count(), k];
        Some(Self { shape, a, b, scaling, out, triangle: job.triangle })
    }

    #[inline]
    pub fn transpose(&mut self) {
        self.shape.swap(0, 1);
        (self.a, self.b) = (self.b.transposed(), self.a.transposed());
        self.out = self.out.transposed();
        if let Some(Scaling { c: Some(c), .. }) = &mut self.scaling {
            *c = c.transposed();
        }
        self.triangle = self.triangle.map(Triangle::transposed);
    }

    /// Whether it is best transposed, so that the result's rows are runs. `None` if it is not small,
    /// or they are no runs either way.
    #[inline]
    pub fn is_best_transposed(&self, kernels: &Kernels) -> Option<bool> {
        let [m, n, k] = self.shape;
        let size = kernels.size as isize;
        let c = self.scaling.as_ref().and_then(|scaling| scaling.c.as_ref());
        let are_runs = |len: usize, out: isize, c: Option<isize>| {
            len == 1 || out == size && c.is_none_or(|stride| stride == 0 || stride == size)
        };
        let across = are_runs(n, self.out.column, c.map(|c| c.column));
        let down = are_runs(m, self.out.row, c.map(|c| c.row));
        let transposes = match (across, down) {
            (false, false) => return None,
            // A lone row or column: the way that needs no packing, or else has the fuller vectors.
            (true, true) => {
                (m == 1 || self.a.row == size, m) > (n == 1 || self.b.column == size, n)
            }
            _ => down,
        };
        let (rows, columns) = if transposes { (n, m) } else { (m, n) };
        let vectors = (columns + kernels.vector - 1) >> kernels.vector.trailing_zeros();
        let per_row = vectors.saturating_mul(k.max(1));
        let is_small = k <= BLOCK as usize
            && per_row.saturating_mul(rows) <= MOST_VECTOR_TERMS
            && per_row * kernels.vector * kernels.size <= MOST_BYTES;
        is_small.then_some(transposes)
    }

    /// Computes so many matrices, once it is the best way round.
    #[inline]
    pub fn run(&self, kernels: &Kernels, matrices: usize) -> Result<(), Stopped> {
        let [_, n, k] = self.shape;
        if n == 1 || k == 0 || self.b.column == kernels.size as isize {
            self.multiply(kernels, matrices, self.b.panels(kernels.tile * kernels.size));
            return Ok(());
        }
        self.run_packed(kernels, matrices)
    }

    fn run_packed(&self, kernels: &Kernels, matrices: usize) -> Result<(), Stopped> {
        let [_, n, k] = self.shape;
        let bytes = kernels.right_bytes(n, k);
        let distinct = if self.b.matrix == 0 { 1 } else { matrices };
        with_buffers::<u8, 1>([distinct * bytes], 0, |[buffer], _| {
            let first = Panels::packed(Span::new_mut(buffer), k, kernels.panel_width(n));
            let panels = Panels { matrix: if distinct > 1 { bytes as isize } else { 0 }, ..first };
            copy_to_panels(kernels, [distinct, k, n], &self.b, &panels);
            self.multiply(kernels, matrices, panels);
            Ok(())
        })
    }

    #[inline]
    fn multiply(&self, kernels: &Kernels, matrices: usize, b: Panels) {
        let diagonal = self.triangle.map(|side| Diagonal { side, column: 0 });
        let one = MacroKernel::new(self.shape, self.a, b, self.out);
        MacroKernel { matrices, scaling: self.scaling, diagonal, ..one }.run(kernels);
    }
}

/// Computes a product if its matrices are small. Otherwise it gives `None`.
pub fn run<'a>(
    call: &SharedProduct<'a>,
    memory: &Memory<'a>,
    team: Team,
) -> Option<Result<(), Stopped>> {
    let kernels = &Kernels::of(call.cpu, call.product, call.product.b.values);
    let job = call.job(memory, false);
    let first = Small::of(&job, kernels, call.k, 0).filter(|_| kernels.words == Words::Numbers)?;
    let transposes = first.is_best_transposed(kernels)?;
    let run = |mut small: Small, matrices: usize| {
        if transposes {
            small.transpose();
        }
        small.run(kernels, matrices)
    };
    let batch = call.product.out.batch.size() as usize;
    if batch == 1 {
        return Some(run(first, 1));
    }
    let [m, n, k] = first.shape;
    let most = match job.triangle {
        None => (STACK_BYTES / kernels.size / ((m + n) * k + m * n)).max(1),
        Some(_) => 1,
    };
    let cycles = batch.saturating_mul(m * n.div_ceil(kernels.vector) * (k + 4) / 2 + MATRIX_CYCLES);
    let team = call.team(team, cycles);
    Some(team.try_share(memory, 0..batch as u64, call.grain(batch, cycles), |memory, pieces| {
        let job = call.job(memory, false);
        for stack in pieces.flat_map(|piece| job.stacks(piece, most)) {
            let small = Small::of(&job, kernels, k, stack.start);
            run(small.expect("the matrices of a batch lie alike"), stack.len())?;
        }
        Ok(())
    }))
}
