//! gemm: loops around the macro-kernel, after Goto and van de Geijn.
//!
//! A task is a rectangle of the result. It takes a few hundred steps at a time, and between them
//! keeps each chain's value in memory, so the chain is the same however it is cut.

use std::ops::Range;

use isobit_ir::DType;
use isobit_ir::product::{BLOCK, Triangle};
use isobit_simd::Span;
use smallvec::SmallVec;

use super::blocks::{CacheBlocking, RightSource, cycles};
use super::constant::{self, Entry, Packed};
use super::copy::copy;
use super::grid::Grid;
use super::kernels::{Kernels, Words};
use super::macro_kernel::{Diagonal, Lookahead, MacroKernel, Scaling};
use super::operand::MatrixView;
use super::pack::Part;
use super::tile::HEIGHT;
use super::{BoundProduct, CHECKED_TERMS, SharedProduct, pieces, with_buffers};
use crate::threads::Watch;
use crate::{Memory, Stopped, Team};

/// The rows that are finished together where tiles cannot store them: whole tiles, and whole cache
/// lines of the transposed result.
const BAND: usize = 8 * HEIGHT;

/// The packed form of each matrix of a constant, or just one if they are all the same.
fn packed_forms(
    constant: &Entry,
    b: &MatrixView,
    kernels: &Kernels,
    batch: usize,
) -> Option<SmallVec<[Packed; 1]>> {
    let distinct = if b.is_stack() { batch } else { 1 };
    (0..distinct).map(|index| constant.packed(&b.matrix(index), kernels)).collect()
}

pub fn run<'a>(call: &SharedProduct<'a>, memory: &Memory<'a>, team: Team) -> Result<(), Stopped> {
    let k = call.k;
    let batch = call.product.out.batch.size() as usize;
    let kernels_for = |job: &BoundProduct| Kernels::of(call.cpu, call.product, job.b.values);
    let mut job = call.job(memory, false);
    let mut kernels = kernels_for(&job);
    let mut cost = cycles(&job, &kernels, k);
    let mut constant = constant::find(&job.b, &kernels);
    // A constant stays on the right, so that one packed form serves any number of rows.
    let other = job.transposed();
    let other_cost = cycles(&other, &kernels, k);
    let transposed = constant.is_none() && other_cost < cost;
    if transposed {
        job = other;
        kernels = kernels_for(&job);
        cost = other_cost;
        constant = constant::find(&job.b, &kernels);
    }
    let kernels = &kernels;
    let kept = constant.filter(|_| k > 0);
    let kept = kept.and_then(|constant| packed_forms(&constant, &job.b, kernels, batch));
    let kept = kept.as_deref();
    let cycles = (cost * batch as f64) as usize;

    let team = call.team(team, cycles);
    let blocks = &CacheBlocking::new(call, &job, kernels, kept.is_some(), team.threads);
    let (m, n) = (job.a.count(), job.b.count());
    let (down, across) = (m.div_ceil(blocks.rows), n.div_ceil(blocks.columns));
    let tasks = batch * down * across;

    // Integer sums are exact, and so need no blocks.
    let block = if call.product.dtype.is_integer() { k.max(1) } else { BLOCK as usize };
    let pitch = blocks.strip * kernels.size;
    let all_sums = blocks.rows * blocks.columns.div_ceil(blocks.strip) * pitch;
    let band = if job.runs(kernels, 0).is_some() { 0 } else { BAND * pitch };
    let lengths = [
        if blocks.packs_a { kernels.left_bytes(blocks.rows, blocks.depth) } else { 0 },
        match blocks.b {
            RightSource::Packed => kernels.right_bytes(blocks.strip, blocks.depth),
            RightSource::InPlace | RightSource::Kept => 0,
        },
        if k > blocks.depth { all_sums } else { 0 },
        if k > block { all_sums } else { 0 },
        pitch,
        band,
        band,
    ];
    let table = blocks.rows.max(blocks.strip) + blocks.depth;
    team.try_share(memory, 0..tasks as u64, call.grain(tasks, cycles), |memory, pieces| {
        let job = &call.job(memory, transposed);
        let watch = pieces.watch(CHECKED_TERMS);
        with_buffers::<u8, 7>(lengths, table, |[a, b, rest @ ..], table| {
            let [sums, totals, column_sums, band, turned] = rest.map(Span::new_mut);
            let buffers = Buffers { sums, totals, column_sums, band, turned };
            let worker = Worker { kernels, job, blocks, k, block, kept, buffers };
            let mut packing = Packing { a, b, table };
            for task in pieces.flatten().map(|task| task as usize) {
                let rest = task / across;
                let column = task % across * blocks.columns;
                let row = rest % down * blocks.rows;
                let task = Task {
                    batch: rest / down,
                    rows: row..m.min(row + blocks.rows),
                    columns: column..n.min(column + blocks.columns),
                };
                worker.task(&task, &mut packing, &watch)?;
            }
            Ok(())
        })
    })
}

/// A rectangle of one matrix of the result.
struct Task {
    batch: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

/// A thread's room for the packed operands, and for their offsets.
struct Packing<'a> {
    a: &'a mut [u8],
    b: &'a mut [u8],
    table: &'a mut [i64],
}

/// A thread's room for sums.
struct Buffers<'a> {
    /// The chains of the present block, and the sums of the blocks before it: strip after strip.
    sums: Span<'a>,
    totals: Span<'a>,
    /// The sum of each column of the packed quads.
    column_sums: Span<'a>,
    /// The totals of [`BAND`] rows of a strip, and their transpose.
    band: Span<'a>,
    turned: Span<'a>,
}

/// One thread.
struct Worker<'a> {
    kernels: &'a Kernels,
    job: &'a BoundProduct<'a>,
    blocks: &'a CacheBlocking,
    k: usize,
    /// The terms of one chain.
    block: usize,
    kept: Option<&'a [Packed]>,
    buffers: Buffers<'a>,
}

impl Worker<'_> {
    fn task(&self, task: &Task, packing: &mut Packing, watch: &Watch) -> Result<(), Stopped> {
        let &Self { kernels, job, blocks, .. } = self;
        let Task { batch, rows, columns } = task;
        let left = &job.a.matrix(*batch);
        let right = &job.b.matrix(*batch);
        let wanted = job.clip(rows, columns.clone());
        if wanted.is_empty() {
            return Ok(());
        }
        // A row of equal bytes, such as the ones that sum the columns, needs only those sums.
        let is_uniform = kernels.words != Words::Numbers && left.is_uniform();
        let kept = self.kept.map(|forms| &forms[*batch % forms.len()]);
        let all_steps = pieces(0..self.k, self.block).flat_map(|block| pieces(block, blocks.depth));
        for steps in all_steps {
            let depth = kernels.steps(steps.len());
            let part = Part { matrix: left, lines: rows.clone(), steps: steps.clone() };
            let a = match part.grid(kernels) {
                _ if depth == 0 || is_uniform => Grid::EMPTY,
                Some(in_place) if !blocks.packs_a => in_place,
                _ => kernels.pack_left(&part, packing.table, packing.a),
            };
            for (index, strip) in pieces(columns.clone(), blocks.strip).enumerate() {
                if strip.start >= wanted.end || strip.end <= wanted.start {
                    continue;
                }
                let part = Part { matrix: right, lines: strip.clone(), steps: steps.clone() };
                let b = match (kept, part.grid(kernels)) {
                    _ if depth == 0 => Grid::EMPTY.panels(0),
                    (Some(kept), _) => {
                        kept.panels().at(kernels.steps(steps.start), strip.start / kernels.tile)
                    }
                    (_, Some(in_place)) if blocks.b == RightSource::InPlace => {
                        in_place.transposed().panels(kernels.tile * kernels.size)
                    }
                    _ => {
                        let width = kernels.panel_width(strip.len());
                        kernels.pack_right(&part, width, packing.table, packing.b)
                    }
                };
                let shape = [rows.len(), strip.len(), if is_uniform { 0 } else { depth }];
                let mut work = MacroKernel::new(shape, a, b, Grid::EMPTY);
                work.diagonal = self.diagonal(rows.start, strip.start);
                work.lookahead = match kept {
                    Some(_) if blocks.prefetches_b => {
                        // The next strip, or after the last one the next steps of the first.
                        let (down, across) = match strip.end < columns.end || steps.end == self.k {
                            true => (0, strip.len() as isize),
                            false => {
                                (depth as isize, columns.start as isize - strip.start as isize)
                            }
                        };
                        Lookahead::Panels(down * b.row + across / kernels.tile as isize * b.panel)
                    }
                    _ => blocks.lookahead,
                };
                // Moving `a` into another type added a multiple of each column's sum.
                let beta = match kernels.words {
                    Words::Quads(_) if is_uniform && depth > 0 => left.first_byte(),
                    Words::Quads(DType::U8) if left.values == DType::I8 => -128.0,
                    Words::Quads(DType::I8) if left.values == DType::U8 => 128.0,
                    _ => 0.0,
                };
                let sums = match kept {
                    _ if beta == 0.0 || depth == 0 => None,
                    Some(kept) => {
                        (steps.end == self.k).then(|| kept.sums(kernels).at(0, strip.start))
                    }
                    None => {
                        kernels.sum_columns(b, [strip.len(), depth], self.buffers.column_sums);
                        Some(Grid::of_rows(self.buffers.column_sums, 0, 4))
                    }
                };
                work.scaling = sums.map(|sums| Scaling { alpha: 1.0, beta, c: Some(sums) });
                let place = Task { batch: *batch, rows: rows.clone(), columns: strip };
                self.advance(work, &place, &steps, index);
                watch.count(rows.len() * place.columns.len() * steps.len())?;
            }
        }
        Ok(())
    }

    /// The edge of the triangle, from a row and a column on. A complex element is two lines each way.
    fn diagonal(&self, row: usize, column: usize) -> Option<Diagonal> {
        let side = self.job.triangle?;
        let slack = self.job.out.parts as isize - 1;
        let outwards = if side == Triangle::Lower { slack } else { -slack };
        Some(Diagonal { side, column: row as isize - column as isize + outwards })
    }

    /// Takes the task's strip with this index through some steps: from its chains so far, and to
    /// them, to its totals or to the result.
    fn advance<'w>(
        &'w self,
        mut work: MacroKernel<'w>,
        strip: &Task,
        steps: &Range<usize>,
        index: usize,
    ) {
        let &Self { kernels, blocks, k, block, .. } = self;
        let pitch = blocks.strip * kernels.size;
        let own = |span| Grid::of_rows(span, pitch, kernels.size).at(index * blocks.rows, 0);
        let sums = own(self.buffers.sums);
        work.carried = (!steps.start.is_multiple_of(block)).then_some(sums);
        if steps.end < k && !steps.end.is_multiple_of(block) {
            return MacroKernel { out: sums, ..work }.run(kernels);
        }
        if k > block {
            let totals = own(self.buffers.totals);
            let earlier = Scaling { alpha: 1.0, beta: 1.0, c: Some(totals) };
            let scaling = (steps.end > block).then_some(earlier);
            MacroKernel { scaling, out: totals, ..work }.run(kernels);
            if steps.end < k {
                return;
            }
            work = MacroKernel { depth: 0, carried: Some(totals), ..work };
        }
        self.finish(work, strip);
    }

    /// Takes a strip through its last steps, and stores it.
    fn finish(&self, work: MacroKernel, strip: &Task) {
        let &Self { kernels, job, .. } = self;
        let Task { batch, rows, columns } = strip;
        if let Some((out, scaling)) = job.runs(kernels, *batch) {
            let scaling = scaling.map(|scaling| scaling.at(rows.start, columns.start));
            let out = out.at(rows.start, columns.start);
            return MacroKernel { scaling: scaling.or(work.scaling), out, ..work }.run(kernels);
        }
        let size = kernels.size;
        let totals = Grid::of_rows(self.buffers.band, self.blocks.strip * size, size);
        let other = job.transposed();
        let turns = job.triangle.is_none() && other.runs(kernels, *batch).is_some();
        for band in pieces(0..rows.len(), BAND) {
            MacroKernel { out: totals, ..work.band(&band) }.run(kernels);
            let band = rows.start + band.start..rows.start + band.end;
            if turns {
                let turned = Grid::of_rows(self.buffers.turned, BAND * size, size);
                copy(kernels, [1, columns.len(), band.len()], &totals.transposed(), &turned);
                other.store(kernels, *batch..*batch + 1, [columns.clone(), band], turned);
            } else {
                job.store(kernels, *batch..*batch + 1, [band, columns.clone()], totals);
            }
        }
    }
}
