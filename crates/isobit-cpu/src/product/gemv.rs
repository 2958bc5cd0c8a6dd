//! gemv. A matrix whose rows are runs is read row by row, with a row's lanes in vectors.
//! Any other is read a few columns at a time, with the rows of a lane in vectors.
//!
//! The job is the transposed product: `a` is the vector, and the lines of `b` are the matrix's rows.

use std::ops::Range;

use isobit_ir::product::{BLOCK, LANES};
use isobit_math::Float;
use isobit_simd::{Isa, Simd, Span};

use super::blocks::even;
use super::decode::PackLine;
use super::dots::{ColumnDots, Dots, MOST_ROWS, SHORT_BYTES};
use super::grid::Grid;
use super::kernels::Kernels;
use super::operand::{MatrixView, ProductFloat, adjacent, kernel, part};
use super::{BoundProduct, CHECKED_TERMS, SharedProduct, pieces, with_buffers};
use crate::threads::zeros;
use crate::{Memory, Stopped, Team};

/// The rows that are copied together, and the columns that are read together.
const ROWS: usize = 4;
const COLUMNS: usize = 8;
/// The bytes of a column that one task reads, and about all that a task of whole rows does.
const COLUMN_BYTES: usize = 16 << 10;
const TASK_BYTES: usize = 1 << 20;
/// The most sums of single blocks that are kept. Only a broadcast operand is long enough for more.
const MOST_PARTIAL_SUMS: usize = 1 << 24;

pub fn run<'a, T: ProductFloat>(
    call: &SharedProduct<'a>,
    memory: &Memory<'a>,
    team: Team,
) -> Result<(), Stopped> {
    let job = call.job(memory, true);
    let k = call.k;
    let size = size_of::<T>();
    let kernels = &Kernels::of_floats(call.cpu.isa, T::WIDTH);
    let batch = call.product.out.batch.size() as usize;
    let m = job.b.count();
    let parts = job.b.parts;
    let cycles = (batch * m).saturating_mul(k * size / 8 + 8);
    let team = call.team(team, cycles);
    // Short rows that have to be copied are copied more quickly as long columns.
    let by_rows = !job.b.lines.is_closer_than(job.b.steps) && (k >= LANES || m <= 2 * ROWS);
    let depth = k.clamp(1, BLOCK as usize);
    let most = match by_rows {
        _ if call.cpu.stressed => 22,
        true => (TASK_BYTES / size / depth).min(COLUMN_BYTES / size),
        false => COLUMN_BYTES / size,
    };
    let blocks = k.div_ceil(BLOCK as usize);
    let strips = match m.div_ceil(most) {
        strips if batch * blocks < 4 * team.threads => strips.next_multiple_of(team.threads),
        strips => strips,
    };
    let height = even(m, m.div_ceil(strips), if call.cpu.stressed || m < 16 { 2 } else { 16 });
    let strips = m.div_ceil(height);
    // With too few strips for the threads, each block is a task, and their sums are added afterwards.
    let sums = parts * height;
    let has_few_strips = team.threads > 1 && batch * strips < 8 * team.threads;
    let splits =
        has_few_strips && blocks.saturating_mul(batch * strips * sums) <= MOST_PARTIAL_SUMS;
    let chunks = if splits { blocks.max(1) } else { 1 };
    let tasks = batch * strips * chunks;
    let mut partial = if chunks > 1 { zeros::<T>(tasks * sums)? } else { Vec::new() };
    let finish = |job: &BoundProduct, strip: usize, sums: &[T]| {
        let batch = strip / strips;
        let first = strip % strips * height;
        let columns = first..m.min(first + height);
        let totals = Grid::of_rows(Span::new(sums), height * size, size);
        job.store(kernels, batch..batch + 1, [0..parts, columns], totals);
    };

    let padded = depth.next_multiple_of(LANES) * parts;
    let lengths = match by_rows {
        true => [padded * parts, ROWS * padded, MOST_ROWS * parts, sums],
        false => [padded, COLUMNS * height, LANES.min(depth) * sums, sums],
    };
    let shared = Memory { scratch: Span::new_mut(&mut partial), ..*memory };
    team.try_share(
        &shared,
        0..tasks as u64,
        call.grain(tasks, cycles),
        |memory, pieces_of_work| {
            let job = &call.job(memory, true);
            let watch = pieces_of_work.watch(CHECKED_TERMS);
            with_buffers::<T, 4>(lengths, 0, |[x, packed, lanes, totals], _| {
                for task in pieces_of_work.flatten().map(|task| task as usize) {
                    let strip = task / chunks;
                    let start = task % chunks * BLOCK as usize;
                    let batch = strip / strips;
                    let first = strip % strips * height;
                    let vector = job.a.matrix(batch);
                    let matrix = job.b.matrix(batch);
                    let isa = call.cpu.isa;
                    let lines = first..m.min(first + height);
                    let mut worker =
                        GemvWorker { isa, vector, matrix, lines, height, x, packed, totals };
                    worker.totals.fill(T::default());
                    let steps =
                        if chunks > 1 { start..k.min(start + BLOCK as usize) } else { 0..k };
                    for block in pieces(steps, BLOCK as usize).filter(|block| !block.is_empty()) {
                        watch.count(height * block.len())?;
                        if by_rows {
                            worker.by_rows(block, lanes)
                        } else {
                            worker.by_columns(block, lanes)
                        }
                    }
                    match chunks {
                        1 => finish(job, strip, totals),
                        _ => part::<T>(memory.scratch, (task * sums) as i64, sums)
                            .copy_from(Span::new(&totals[..sums])),
                    }
                }
                Ok(())
            })
        },
    )?;
    for (strip, blocks) in partial.chunks_mut(chunks * sums).enumerate() {
        let (totals, later) = blocks.split_at_mut(sums);
        later.chunks(sums).for_each(|block| add(totals, block));
        finish(&job, strip, totals);
    }
    Ok(())
}

/// One task, and its buffers.
struct GemvWorker<'a, T> {
    isa: Isa,
    vector: MatrixView<'a>,
    matrix: MatrixView<'a>,
    lines: Range<usize>,
    height: usize,
    /// A block of the vector, and the rows or columns that cannot be read where they lie.
    x: &'a mut [T],
    packed: &'a mut [T],
    /// For each part of the vector, `height` apart, the total of each line.
    totals: &'a mut [T],
}

impl<T: ProductFloat> GemvWorker<'_, T> {
    fn copy_vector(&mut self, block: &Range<usize>) {
        let from = &self.vector;
        let positions = block.clone();
        self.isa.run(PackLine {
            from,
            axis: from.steps,
            start: from.line(0),
            positions,
            to: self.x,
        });
    }

    /// `sums` has room for the parts of [`MOST_ROWS`] rows.
    fn by_rows(&mut self, block: Range<usize>, sums: &mut [T]) {
        self.copy_vector(&block);
        let from = &self.matrix;
        let parts = self.matrix.parts;
        let len = block.len() * parts;
        let padded = block.len().next_multiple_of(LANES) * parts;
        if parts == 2 {
            // Each part of the vector meets both parts of a row's element.
            let (re, im) = self.x.split_at_mut(padded);
            for (re, im) in re.as_chunks_mut().0.iter_mut().zip(im.as_chunks_mut().0) {
                let [first, second] = *re;
                (*re, *im) = ([first; 2], [second; 2]);
            }
        }
        let size = size_of::<T>();
        let pitch = from.lines.stride().filter(|_| from.stride::<T>() == Some(parts as i64));
        let most = if pitch.is_some() { MOST_ROWS } else { ROWS };
        for lines in pieces(self.lines.clone(), most * parts) {
            let a = if let Some(pitch) = pitch {
                let start =
                    (from.line(lines.start) + from.step(block.start)) as isize * size as isize;
                let row = pitch as isize * (parts * size) as isize;
                Grid { start, row, ..Grid::of_rows(from.span, 0, size) }
            } else {
                for (line, to) in lines.clone().step_by(parts).zip(self.packed.chunks_mut(padded)) {
                    let start = from.line(line);
                    let positions = block.clone();
                    self.isa.run(PackLine { from, axis: from.steps, start, positions, to });
                }
                Grid::of_rows(Span::new(self.packed), padded * size, size)
            };
            for part in 0..parts {
                let x = Grid::of_rows(Span::new(&self.x[part * padded..]), 0, size);
                let sums = &mut sums[..lines.len()];
                let shape = [1, lines.len() / parts, len];
                self.isa.run(Dots { shape, parts, a, x, sums });
                add(&mut self.totals[part * self.height + lines.start - self.lines.start..], sums);
            }
        }
    }

    /// `lanes` has room for `totals` for each lane that has a step.
    fn by_columns(&mut self, block: Range<usize>, lanes: &mut [T]) {
        self.copy_vector(&block);
        let from = &self.matrix;
        let parts = self.matrix.parts;
        let height = self.height;
        let count = self.lines.len();
        let sums = parts * height;
        let is_aligned = from.span.as_ptr().cast::<T>().is_aligned();
        let in_place = from.storage == T::DTYPE && from.has_adjacent_lines() && is_aligned;
        let grid = from.grid(&Kernels::of_floats(self.isa, T::WIDTH));
        if let Some(a) =
            grid.filter(|_| in_place && parts == 1 && count * size_of::<T>() <= SHORT_BYTES)
        {
            let a = a.at(self.lines.start, block.start);
            let x = Grid::of_rows(Span::new(self.x), 0, size_of::<T>());
            self.isa.run(ColumnDots { shape: [1, count, block.len()], a, x, sums: lanes });
            return add(self.totals, &lanes[..count]);
        }
        let top = from.line(self.lines.start);
        let origin = from.line(0);
        for group in pieces(block.clone(), LANES * COLUMNS) {
            for (lane, first) in group.clone().take(LANES).enumerate() {
                let steps = (first..group.end).step_by(LANES);
                let mut columns = [&[][..]; COLUMNS];
                let mut buffers = self.packed.chunks_mut(height);
                for ((column, step), to) in columns.iter_mut().zip(steps.clone()).zip(&mut buffers)
                {
                    *column = if in_place {
                        bytemuck::cast_slice(adjacent::<T>(from.span, top + from.step(step), count))
                    } else {
                        let positions = self.lines.start / parts..self.lines.end / parts;
                        let start = origin + from.step(step);
                        self.isa.run(PackLine { from, axis: from.lines, start, positions, to });
                        &to[..count]
                    };
                }
                for part in 0..parts {
                    self.isa.run(GemvChains {
                        columns: &columns[..steps.len()],
                        x: &self.x[(first - block.start) * parts + part..],
                        stride: LANES * parts,
                        fresh: group.start == block.start,
                        sums: &mut lanes[lane * sums + part * height..][..count],
                    });
                }
            }
        }
        // A lane with no step would add +0, as the total does anyway.
        let used = block.len().min(LANES);
        self.isa.run(Halve { lanes: &mut lanes[..used * sums], totals: &mut self.totals[..sums] });
    }
}

/// Adds `terms` to `sums`, element by element.
#[inline(always)]
fn add<T: ProductFloat>(sums: &mut [T], terms: &[T]) {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum = *sum + term;
    }
}

/// Takes one lane of many rows through a few columns.
struct GemvChains<'a, T> {
    columns: &'a [&'a [T]],
    /// The columns' factors, `stride` apart.
    x: &'a [T],
    stride: usize,
    /// Whether the chains start here, from 0.
    fresh: bool,
    sums: &'a mut [T],
}
kernel!(GemvChains);

impl<T: ProductFloat> GemvChains<'_, T> {
    #[inline(always)]
    fn on<L: Simd>(mut self) {
        let done = self.vectors::<L, 4>(0);
        let done = self.vectors::<L, 1>(done);
        self.vectors::<T::One, 1>(done);
    }

    /// Does as many rows from `first` on as fill groups of `V` vectors, and gives the next row.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn vectors<L: Simd, const V: usize>(&mut self, mut first: usize) -> usize {
        while let Some(kept) = self.sums.get_mut(first..first + V * L::LANES) {
            let mut sums = [Float::<L>::from(0.0); V];
            if !self.fresh {
                for v in 0..V {
                    sums[v] = L::load_float(&kept[v * L::LANES..]);
                }
            }
            for (index, column) in self.columns.iter().enumerate() {
                let (a, x): (_, f64) =
                    (&column[first..first + V * L::LANES], self.x[index * self.stride].into());
                for v in 0..V {
                    sums[v] = L::load_float(&a[v * L::LANES..]).fma(x, sums[v]);
                }
            }
            for v in 0..V {
                L::store(&mut kept[v * L::LANES..], sums[v].bits());
            }
            first += V * L::LANES;
        }
        first
    }
}

/// Adds lanes, each as long as `totals`, half onto half, and their sum to `totals`.
struct Halve<'a, T> {
    lanes: &'a mut [T],
    totals: &'a mut [T],
}
kernel!(Halve);

impl<T: ProductFloat> Halve<'_, T> {
    #[inline(always)]
    #[allow(clippy::extra_unused_type_parameters)]
    fn on<L: Simd>(self) {
        for half in [LANES / 2, LANES / 4, LANES / 8, LANES / 16, LANES / 32] {
            if let Some((low, high)) = self.lanes.split_at_mut_checked(half * self.totals.len()) {
                add(low, high);
            }
        }
        add(self.totals, self.lanes);
    }
}
