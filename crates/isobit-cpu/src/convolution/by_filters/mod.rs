//! Blocks whose vectors run along the filters, for small images with many channels.
//!
//! The weights are in panels, as for a product, and pixels are broadcast. So no lane is lost to a
//! short row or a halo, and the image is copied only to pad it. Each panel's sums are transposed.

mod tiles;

use isobit_ir::graph::Window;
use isobit_ir::plan::{Convolution, ResultAxes};
use isobit_ir::product::{Axis, BLOCK, Matrix};
use isobit_layout::Mode;
use isobit_math::Width;
use isobit_simd::{Isa, LINE, Span};

use self::tiles::{Offsets, Tiles, covered};
use super::blocking::{RESULT, even_sizes, quickest};
use super::grid::Grid;
use super::transfer::Transfer;
use super::{FILTER, Operands, add_to_totals};
use crate::product::pieces;
use crate::product::right::{RightOperand, panel_columns};
use crate::threads::Watch;
use crate::vectors::vector_bytes;
use crate::{Cpu, Region, Stopped};

/// The terms of one pass. It divides a [`BLOCK`], and two passes' weights suit the second-level cache.
const PASS: usize = 512;
/// A block's most positions, and the most bytes of its copy. They share that cache too.
const MOST_POSITIONS: u64 = 400;
const MOST_COPIED: usize = 512 << 10;
/// The most terms of a sum, each of which has an offset in a table.
const MOST_TERMS: u64 = 1 << 16;
/// Channels whose distance is a multiple of so many bytes would crowd into few sets of the caches.
const CROWDED: u64 = 512;

/// The work of every block of one shape.
#[derive(Debug)]
pub struct ByFilters {
    isa: Isa,
    weights: Matrix,
    /// The strides of the copy's columns, rows, channels and images, if the image is copied.
    copy: Option<[usize; 4]>,
    positions: Offsets,
    taps: Offsets,
    pass: usize,
    /// The bytes of the copy, the sums, the totals and the transposed sums.
    pub buffers: [usize; 4],
}

/// The pixels, with padding, that so many positions of a window cover.
fn reach(window: &Window, positions: u64) -> usize {
    ((positions - 1) * window.stride + window.span()) as usize
}

/// The strides of the copy that a block of this shape needs, if it needs one.
fn copy_strides(of: &Convolution, shape: ResultAxes<u64>) -> Option<[usize; 4]> {
    let size = of.dtype.size();
    let is_crowded = of.spacing[2].unsigned_abs().wrapping_mul(size as u64).is_multiple_of(CROWDED);
    let [columns, rows] = [0, 1].map(|axis| reach(&of.windows[axis], shape[axis]));
    let lines = columns.saturating_mul(rows).saturating_mul(size).div_ceil(LINE) | 1;
    let channel = lines.saturating_mul(LINE) / size;
    (is_crowded || of.windows.iter().any(Window::is_padded)).then_some([
        1,
        columns,
        channel,
        channel.saturating_mul(of.channels as usize),
    ])
}

/// Roughly the cycles of a block of this shape, unless its copy is too large. The model's core is
/// that of the other blocks.
fn cycles(of: &Convolution, shape: ResultAxes<u64>, isa: Isa) -> Option<f64> {
    let [columns, rows, filters, _, images] = shape.map(|extent| extent as usize);
    let size = of.dtype.size();
    let mut copying = 0;
    if let Some([_, row, channel, image]) = copy_strides(of, shape) {
        let bytes = image.saturating_mul(images).saturating_mul(size);
        if bytes > MOST_COPIED {
            return None;
        }
        copying = 4 * bytes / LINE + 4 * images * image / channel * channel.div_ceil(row);
    }
    let lanes = (vector_bytes(isa) / size).max(1);
    let vectors =
        (filters.next_multiple_of(panel_columns(isa, Width::holding(size))) / lanes) as f64;
    let positions = covered(columns * rows * images) as f64;
    let terms = of.terms.size() as f64;
    // A vector of weights may have to be packed, and one of sums is transposed.
    Some(3000.0 + copying as f64 + vectors * (terms * (0.5 * positions + 2.0) + 12.0 * positions))
}

/// The shape of the blocks in which the threads would end soonest, and when that is.
pub fn block_shape(of: &Convolution, cpu: Cpu) -> Option<(ResultAxes<u64>, f64)> {
    let [width, height, all_filters, groups, all_images] = of.shape;
    if groups > 1 || of.terms.size() > MOST_TERMS || width > MOST_POSITIONS {
        return None;
    }
    let panel = panel_columns(cpu.isa, Width::holding(of.dtype.size())) as u64;
    let mut shapes = Vec::new();
    for rows in even_sizes(height, MOST_POSITIONS / width, 1) {
        let most = if rows == height { MOST_POSITIONS / (width * rows) } else { 1 };
        for images in even_sizes(all_images, most, 1) {
            let most = RESULT / (of.dtype.size() as u64 * width * rows * images);
            let filters = even_sizes(all_filters, most, panel).into_iter();
            shapes.extend(filters.map(|filters| [width, rows, filters, 1, images]));
        }
    }
    quickest(of, shapes, cpu, |shape| cycles(of, shape, cpu.isa))
}

impl ByFilters {
    /// For a block that is no larger than [`block_shape`] gave.
    pub fn new(of: &Convolution, cpu: Cpu) -> Self {
        let [columns, rows, filters, _, images] = of.shape;
        let [across, down] = of.windows;
        let copy = copy_strides(of, of.shape);
        let [column, row, channel] = of.spacing;
        let [column, row, channel, image] =
            copy.map_or([column, row, channel, of.image.strides[4]], |own| own.map(|n| n as i64));
        let offsets = |leaves: [(u64, u64, i64); 3]| {
            let mode = |(extent, step, stride): (u64, u64, i64)| Mode {
                extent,
                stride: if extent > 1 { step as i64 * stride } else { 0 },
            };
            let axis = Axis::new(leaves.map(mode));
            Offsets::new((0..axis.size()).map(|position| axis.offset(position)).collect())
        };
        let positions = offsets([
            (columns, across.stride, column),
            (rows, down.stride, row),
            (images, 1, image),
        ]);
        let taps = offsets([
            (across.taps, across.dilation, column),
            (down.taps, down.dilation, row),
            (of.channels, 1, channel),
        ]);
        let weights = Matrix {
            storage: of.dtype,
            values: of.dtype,
            batch: Axis::new([]),
            rows: of.terms.clone(),
            columns: Axis::new([Mode { extent: filters, stride: of.weights.strides[FILTER] }]),
        };
        let panel = panel_columns(cpu.isa, Width::holding(of.dtype.size()));
        let sums = covered(positions.len()) * panel;
        let buffers = [
            copy.map_or(0, |strides| strides[3] * images as usize),
            sums,
            if of.terms.size() > BLOCK { sums } else { 0 },
            Self::pitch(&positions) * panel,
        ];
        let buffers = buffers.map(|elements| (elements * of.dtype.size()).next_multiple_of(LINE));
        let pass = if cpu.stressed { 4 } else { PASS };
        Self { isa: cpu.isa, weights, copy, positions, taps, pass, buffers }
    }

    /// The distance between the filters of the transposed sums: an odd number of cache lines of f32.
    fn pitch(positions: &Offsets) -> usize {
        (positions.len().div_ceil(LINE / 4) | 1) * LINE / 4
    }

    /// The memory that the block's pixels are read from, and the index of the first.
    fn pixels<'a>(&self, operands: &Operands<'a>, copy: Span<'a>) -> (Span<'a>, i64) {
        let Operands { of, image, start, width, .. } = *operands;
        let corner = [0, 1].map(|axis| start[axis] * of.windows[axis].stride);
        let offset = |[x, y]: [u64; 2]| x as i64 * of.spacing[0] + y as i64 * of.spacing[1];
        let Some([_, row, channel, own_image]) = self.copy else {
            return (image.span, image.start + offset(corner));
        };
        if of.windows.iter().any(Window::is_padded) {
            (0..copy.len() / LINE).for_each(|line| copy.set(line, [0_u64; LINE / 8]));
        }
        let [columns, rows] = [0, 1].map(|axis| {
            let window = &of.windows[axis];
            let end = corner[axis] + reach(window, of.shape[axis]) as u64;
            corner[axis].max(window.padding)..end.min(window.padding + window.extent)
        });
        if !columns.is_empty() && !rows.is_empty() {
            let first = [columns.start - of.windows[0].padding, rows.start - of.windows[1].padding];
            let cell = columns.start - corner[0] + (rows.start - corner[1]) * row as u64;
            let shape =
                [columns.end - columns.start, rows.end - rows.start, of.channels, of.shape[4], 1];
            let [x, y, z] = of.spacing;
            self.isa.run(&Transfer {
                width,
                shape: shape.map(|extent| extent as usize),
                from: Grid {
                    span: image.span,
                    start: image.start + offset(first),
                    strides: [x, y, z, image.strides[4], 0],
                },
                to: Grid {
                    span: copy,
                    start: cell as i64,
                    strides: [1, row, channel, own_image, 0].map(|n| n as i64),
                },
            });
        }
        (copy, 0)
    }

    /// Computes a block. `watch` counts terms.
    pub fn run(
        &self,
        operands: &Operands,
        buffers: [Span; 4],
        watch: &Watch,
    ) -> Result<(), Stopped> {
        let Operands { of, width, weights, .. } = *operands;
        let [copy, sums, totals, transposed] = buffers;
        let (image, first) = self.pixels(operands, copy);
        let [columns, rows, all_filters, ..] = of.shape.map(|extent| extent as usize);
        let pitch = Self::pitch(&self.positions);
        let all = self.taps.len();
        let origin = (weights.start as usize).wrapping_mul(width.size());
        let region = Region { span: weights.span, origin };
        RightOperand::with(self.isa, &self.weights, region, self.pass, |weights| {
            for filters in pieces(0..all_filters, panel_columns(self.isa, width)) {
                let strides = [1, columns, pitch, 0, columns * rows].map(|n| n as i64);
                let by_filter = Grid { span: transposed, start: 0, strides };
                let finish = operands.finish(by_filter, &filters, &(0..1));
                for terms in pieces(0..all, self.pass) {
                    self.isa.run(&Tiles {
                        width,
                        image,
                        first,
                        positions: &self.positions,
                        taps: &self.taps,
                        terms: terms.clone(),
                        weights: weights.panel(terms.clone(), filters.clone()),
                        sums,
                        is_fresh: terms.start.is_multiple_of(BLOCK as usize),
                        finish: (terms.end == all).then_some(&finish),
                    });
                    add_to_totals(of, &terms, sums, totals);
                    watch.count(filters.len() * terms.len() * self.positions.len())?;
                }
                weights.transpose(sums, [self.positions.len(), filters.len()], transposed, pitch);
                self.isa.run(&finish);
            }
            Ok(())
        })
    }
}
