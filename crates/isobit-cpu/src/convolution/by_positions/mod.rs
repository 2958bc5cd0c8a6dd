//! Blocks whose vectors run along the result's positions.
//!
//! A block copies its few rows of the image, with their padding (`copies.rs`), and weights are
//! broadcast from where they lie (`sweep.rs`). So one kernel serves every stride, dilation and number
//! of groups.

mod blocking;
mod copies;
mod sweep;

use std::ops::Range;

pub use blocking::block_shape;
use isobit_ir::plan::Convolution;
use isobit_ir::product::BLOCK;
use isobit_simd::{Isa, LINE, Span};

use self::blocking::Blocking;
use self::sweep::{HEIGHT, RunTable, Sweep, height};
use super::grid::Grid;
use super::transfer::Transfer;
use super::{FILTER, GROUP, Operands, add_to_totals};
use crate::product::pieces;
use crate::threads::Watch;
use crate::{Cpu, Stopped};

/// The work of every block of one shape.
#[derive(Debug)]
pub struct ByPositions {
    isa: Isa,
    blocking: Blocking,
    runs: RunTable,
    /// The terms of a channel.
    taps: usize,
    /// The elements of one group's copies.
    group_pitch: usize,
    /// The rows of sums that each group has at a time.
    sum_rows: usize,
    /// The bytes of the copies, the sums, the totals and the gathered weights.
    pub buffers: [usize; 4],
}

/// So many filters, a sweep's at a time. Eight are four and four, since two alone are slow.
fn sweeps(filters: usize) -> impl Iterator<Item = Range<usize>> {
    let is_short = filters > HEIGHT && matches!(filters % HEIGHT, 1 | 2);
    let tall = if is_short { filters - filters % HEIGHT - HEIGHT } else { filters };
    pieces(0..tall, HEIGHT).chain(pieces(tall..filters, 4)).filter(|sweep| !sweep.is_empty())
}

impl ByPositions {
    /// For a block that is no larger than [`block_shape`] gave.
    pub fn new(of: &Convolution, cpu: Cpu) -> Self {
        let (blocking, _) = Blocking::best(of, of.shape, cpu).expect("a larger block had room");
        let Blocking { plane, plane_pitch, lanes, vectors, channels, groups, .. } = blocking;
        let [across, down] = plane.copies;
        let [columns, rows] = of.windows.map(|window| window.taps as usize);
        let taps = columns * rows;
        let start = |term: usize| {
            let (x_copy, x) = across.tap(term % columns);
            let (y_copy, y) = down.tap(term / columns % rows);
            let index = term / taps * plane.count() + y_copy * across.count + x_copy;
            (index * plane_pitch + y * across.pitch + x) as u32
        };
        let runs = RunTable::new((0..channels * taps).map(start).collect());
        let group_pitch = channels * plane.count() * plane_pitch;
        let filters = of.shape[FILTER] as usize;
        let sum_rows = height(if blocking.is_one_pass { filters.min(HEIGHT) } else { filters });
        let sums = groups * sum_rows * vectors * lanes;
        let buffers = [
            // The last vector of the last run can pass the end.
            groups * group_pitch + lanes,
            sums,
            if of.terms.size() > BLOCK { sums } else { 0 },
            if of.terms.stride() == Some(1) { 0 } else { groups * HEIGHT * channels * taps },
        ]
        .map(|elements| (elements * of.dtype.size()).next_multiple_of(LINE));
        Self { isa: cpu.isa, blocking, runs, taps, group_pitch, sum_rows, buffers }
    }

    /// Zeroes the cells of the copies that no pixel fills. Nothing overwrites them, so they serve
    /// every channel and group.
    fn clear(&self, of: &Convolution, copies: Span) {
        let zero = |line: usize| copies.set(line, [0_u64; LINE / 8]);
        let lines = copies.len() / LINE;
        if of.windows.iter().all(|window| window.taps == 1 && !window.is_padded()) {
            // Only the line with a plane's last pixel has any.
            let size = of.dtype.size();
            let last = (self.blocking.plane.cells() - 1) * size / LINE;
            (last..lines).step_by(self.blocking.plane_pitch * size / LINE).for_each(zero);
        } else {
            (0..lines).for_each(zero);
        }
    }

    /// Computes a block. `watch` counts terms.
    pub fn run(
        &self,
        operands: &Operands,
        buffers: [Span; 4],
        watch: &Watch,
    ) -> Result<(), Stopped> {
        let of = operands.of;
        let [copies, sums, totals, gathered] = buffers;
        self.clear(of, copies);
        let run = BlockRun { block: self, operands, copies, sums, totals, gathered };
        let Blocking { channels, groups, vectors, lanes, .. } = self.blocking;
        for groups in pieces(0..of.shape[GROUP] as usize, groups) {
            for channels in pieces(0..of.channels as usize, channels) {
                run.copy(&groups, &channels);
                let all = channels.start * self.taps..channels.end * self.taps;
                let mut first = all.start;
                while first < all.end {
                    let terms = first..all.end.min((first + 1).next_multiple_of(BLOCK as usize));
                    for filters in sweeps(of.shape[FILTER] as usize) {
                        run.add_terms(&groups, &filters, &terms, all.start);
                        watch
                            .count(groups.len() * filters.len() * terms.len() * vectors * lanes)?;
                    }
                    first = terms.end;
                }
            }
        }
        Ok(())
    }
}

/// One block, with its memory.
struct BlockRun<'a> {
    block: &'a ByPositions,
    operands: &'a Operands<'a>,
    copies: Span<'a>,
    /// The chains of the present [`BLOCK`] of terms, and the sums of those before it.
    sums: Span<'a>,
    totals: Span<'a>,
    /// A sweep's weights, if they are not adjacent where they lie.
    gathered: Span<'a>,
}

/// A grid over the result's axes, as a sweep takes it.
fn by_filter_and_group(Grid { span, start, strides }: Grid<5>) -> Grid<3> {
    Grid { span, start, strides: [1, strides[FILTER], strides[GROUP]] }
}

impl<'a> BlockRun<'a> {
    /// Fills the copies. Several groups come only with all their channels.
    fn copy(&self, groups: &Range<usize>, channels: &Range<usize>) {
        let ByPositions { isa, blocking, .. } = self.block;
        let Operands { of, width, start, image, .. } = *self.operands;
        let Blocking { plane, plane_pitch, .. } = *blocking;
        let [across, down] = plane.copies;
        let [column, row, channel] = of.spacing;
        let [x_step, y_step] =
            [0, 1].map(|axis| of.spacing[axis].wrapping_mul(of.windows[axis].stride as i64));
        let first = image.skip(GROUP, groups.start).start + channels.start as i64 * channel;
        let from_strides = [x_step, y_step, channel, image.strides[4], 0];
        let to_strides = [1, across.pitch, plane.count() * plane_pitch, plane.image_pitch(), 0];
        for y_copy in 0..down.count {
            let (rows, y) = down.pixels(y_copy, start[1]);
            for x_copy in 0..across.count {
                let (columns, x) = across.pixels(x_copy, start[0]);
                if rows.is_empty() || columns.is_empty() {
                    continue;
                }
                let index = y_copy * across.count + x_copy;
                let cell = index * plane_pitch + rows.start * across.pitch + columns.start;
                isa.run(&Transfer {
                    width,
                    shape: [
                        columns.len(),
                        rows.len(),
                        groups.len() * channels.len(),
                        plane.images,
                        1,
                    ],
                    from: Grid {
                        start: first + x * column + y * row,
                        strides: from_strides,
                        ..image
                    },
                    to: Grid {
                        span: self.copies,
                        start: cell as i64,
                        strides: to_strides.map(|n| n as i64),
                    },
                });
            }
        }
    }

    /// Adds terms of one [`BLOCK`] to some sums, and stores those if they are complete. The copies
    /// begin with the term `copied`.
    fn add_terms(
        &self,
        groups: &Range<usize>,
        filters: &Range<usize>,
        terms: &Range<usize>,
        copied: usize,
    ) {
        let block @ ByPositions { isa, blocking, .. } = self.block;
        let Operands { of, width, .. } = *self.operands;
        let Blocking { plane, vectors, lanes, is_one_pass, .. } = *blocking;
        let here = |grid: Grid<'a, 5>| grid.skip(FILTER, filters.start).skip(GROUP, groups.start);
        let pitch = vectors * lanes;
        let first = if is_one_pass { 0 } else { filters.start * pitch };
        let strides =
            [1, plane.copies[0].pitch, pitch, block.sum_rows * pitch, plane.image_pitch()];
        let sums =
            Grid { span: self.sums, start: first as i64, strides: strides.map(|n| n as i64) };
        let weights =
            self.weights_of(here(self.operands.weights), [filters.len(), groups.len()], terms);
        let is_last = terms.end as u64 == of.terms.size();
        // With few filters, the next pixels take longer to come than the next weights.
        let next = match filters.end == of.shape[FILTER] as usize && is_last {
            true => {
                let image = self.operands.image.skip(GROUP, groups.end);
                Grid {
                    span: image.span,
                    start: image.start,
                    strides: [1, of.spacing[2], image.strides[GROUP]],
                }
            }
            false => weights.skip(1, filters.len()),
        };
        let finish = self.operands.finish(sums, filters, groups);
        let is_finished_by_tiles = finish.has_single_runs() && of.terms.size() <= BLOCK;
        let later = match is_last {
            true => [Some(finish.result), finish.residual],
            false => [Some(sums.skip(FILTER, filters.len())), None],
        };
        let later = later.map(|grid| grid.map(by_filter_and_group));
        isa.run(&Sweep {
            width,
            vectors,
            filters: filters.len(),
            groups: groups.len(),
            runs: block.runs.part(terms.start - copied, terms.len()),
            weights,
            copies: Grid { span: self.copies, start: 0, strides: [1, 0, block.group_pitch as i64] },
            sums: by_filter_and_group(sums),
            is_fresh: terms.start.is_multiple_of(BLOCK as usize),
            upcoming: [Some(next), later[0], later[1]],
            finish: (is_last && is_finished_by_tiles).then_some(&finish),
        });
        if of.terms.size() > BLOCK {
            let own = |all: Span<'a>| {
                all.part(first * width.size(), filters.len() * pitch * width.size())
            };
            add_to_totals(of, terms, own(self.sums), own(self.totals));
        }
        if is_last && !is_finished_by_tiles {
            isa.run(&finish);
        }
    }

    /// Some terms' weights, adjacent for each of so many filters and groups.
    fn weights_of(
        &self,
        from: Grid<'a, 5>,
        [filters, groups]: [usize; 2],
        terms: &Range<usize>,
    ) -> Grid<'a, 3> {
        let of = self.operands.of;
        let from = by_filter_and_group(from);
        if of.terms.stride() == Some(1) {
            return from.skip(0, terms.start);
        }
        let strides = [1, terms.len(), filters * terms.len()].map(|n| n as i64);
        let to = Grid { span: self.gathered, start: 0, strides };
        for (index, term) in terms.clone().enumerate() {
            let offset = of.terms.offset(term as u64);
            for group in 0..groups {
                let source = (from.skip(2, group).start + offset, from.strides[1]);
                let target = (to.skip(2, group).start + index as i64, strides[1]);
                to.span.copy_strided(target, from.span, source, filters, of.dtype.size());
            }
        }
        to
    }
}
