//! Copying parts of a float operand from any layout and storage, through tables of offsets.

use std::ops::Range;

use isobit_ir::product::Axis;
use isobit_simd::{Simd, prefetch};

use super::operand::{
    ElementFormat, MatrixView, ProductFloat, adjacent, kernel, part, with_storage,
};
use super::pieces;

/// The steps that are transposed together, so that their part of a panel stays in the cache.
const TRANSPOSED: usize = 64;
/// The steps that are copied together, so that each panel is written in whole cache lines.
const COPIED: usize = 8;

/// Fills panels of `width` lines each: `to[panel][step][line]`. The last vector is padded with zeros.
pub struct Decode<'a, T> {
    pub from: &'a MatrixView<'a>,
    /// The offsets of the lines, and of the steps.
    pub lines: &'a [i64],
    pub steps: &'a [i64],
    /// Whole vectors.
    pub width: usize,
    pub to: &'a mut [T],
}
kernel!(Decode);

#[inline(always)]
fn are_adjacent(offsets: &[i64]) -> bool {
    offsets.windows(2).fold(true, |all, pair| all & (pair[1] == pair[0] + 1))
}

impl<T: ProductFloat> Decode<'_, T> {
    #[inline(always)]
    fn on<L: Simd>(self) {
        with_storage!(self.from, S => self.in_runs::<S>(L::LANES))
    }

    /// Lines that are adjacent in memory are copied `run` at a time, and the others gathered.
    #[inline(always)]
    fn in_runs<S: ElementFormat<T>>(mut self, run: usize) {
        let lines = self.lines;
        let width = self.width;
        let depth = self.steps.len();
        let mut first = 0;
        while first < lines.len() {
            let is_run = |start: usize| lines.get(start..start + run).is_some_and(are_adjacent);
            let copied = is_run(first);
            let mut end = first + run;
            while end < lines.len()
                && is_run(end) == copied
                && (!copied || lines[end] == lines[end - 1] + 1)
            {
                end += run;
            }
            if copied {
                self.copy::<S>(first..end, run);
            } else {
                for panel in first / width..end.div_ceil(width) {
                    let within = first.max(panel * width)..end.min((panel + 1) * width);
                    let start = panel * width * depth + within.start % width;
                    if within.end > lines.len() {
                        for step in 0..depth {
                            self.to[start + step * width + within.len() - run..][..run]
                                .fill(T::default());
                        }
                    }
                    self.gather::<S>(&lines[within.start..within.end.min(lines.len())], start);
                }
            }
            first = end;
        }
    }

    #[inline(always)]
    fn copy<S: ElementFormat<T>>(&mut self, lines: Range<usize>, run: usize) {
        let span = self.from.span;
        let width = self.width;
        let start = self.lines[lines.start];
        let panel = width * self.steps.len();
        for chunk in pieces(0..self.steps.len(), COPIED) {
            let mut sources = [&[][..]; COPIED];
            let steps = &self.steps[chunk.clone()];
            for (source, offset) in sources.iter_mut().zip(steps) {
                *source = adjacent::<S::Encoded>(span, start + offset, lines.len());
            }
            // How far the next chunk lies from this one, if the steps are evenly spaced.
            let ahead = self.steps.get(chunk.end).map_or(0, |next| (next - steps[0]) as isize);
            let mut row = lines.start / width * panel + chunk.start * width;
            let mut column = lines.start % width;
            for first in (0..lines.len()).step_by(run) {
                for (step, source) in sources[..steps.len()].iter().enumerate() {
                    let from = &source[first..first + run];
                    let mut numbers = [T::default(); 16];
                    prefetch(from.as_ptr().wrapping_offset(ahead).cast());
                    for (number, &stored) in numbers.iter_mut().zip(from) {
                        *number = S::decode(stored.0);
                    }
                    self.to[row + step * width + column..][..run].copy_from_slice(&numbers[..run]);
                }
                column += run;
                if column == width {
                    (row, column) = (row + panel, 0);
                }
            }
        }
    }

    /// Lines of one panel, the first of which goes to `start`.
    #[inline(always)]
    fn gather<S: ElementFormat<T>>(&mut self, lines: &[i64], start: usize) {
        let span = self.from.span;
        let width = self.width;
        let size = size_of::<S::Encoded>();
        for chunk in pieces(0..self.steps.len(), TRANSPOSED) {
            let steps = &self.steps[chunk.clone()];
            let to = &mut self.to[start + chunk.start * width..];
            let (fours, _) = lines.as_chunks::<4>();
            let whole = if are_adjacent(steps) { steps.len() / 4 * 4 } else { 0 };
            for (index, four) in fours.iter().enumerate().filter(|_| whole > 0) {
                for line in four {
                    span.prefetch(
                        (line + steps[0]) as usize * size + TRANSPOSED * size,
                        whole * size,
                    );
                }
                let row = |i: usize| {
                    adjacent::<S::Encoded>(span, four[i] + steps[0], whole).as_chunks::<4>().0
                };
                let blocks = row(0).iter().zip(row(1)).zip(row(2)).zip(row(3));
                for (block, (((&w, &x), &y), &z)) in blocks.enumerate() {
                    let to = &mut to[4 * (block * width + index)..][..3 * width + 4];
                    for i in 0..4 {
                        let column = [
                            S::decode(w[i].0),
                            S::decode(x[i].0),
                            S::decode(y[i].0),
                            S::decode(z[i].0),
                        ];
                        to[i * width..][..4].copy_from_slice(&column);
                    }
                }
            }
            for (step, offset) in steps.iter().enumerate() {
                let done = if step < whole { 4 * fours.len() } else { 0 };
                for (to, line) in to[step * width + done..].iter_mut().zip(&lines[done..]) {
                    *to = S::decode(span.get((line + offset) as usize));
                }
            }
        }
    }
}

/// Copies the elements at some positions of one axis, with their parts side by side.
pub struct PackLine<'a, T> {
    pub from: &'a MatrixView<'a>,
    pub axis: &'a Axis,
    /// The offset of the axis's position 0.
    pub start: i64,
    pub positions: Range<usize>,
    pub to: &'a mut [T],
}
kernel!(PackLine);

impl<T: ProductFloat> PackLine<'_, T> {
    #[inline(always)]
    #[allow(clippy::extra_unused_type_parameters)]
    fn on<L: Simd>(self) {
        with_storage!(self.from, S => self.copy::<S>())
    }

    #[inline(always)]
    fn copy<S: ElementFormat<T>>(self) {
        let Self { from, axis, start, positions, to } = self;
        let to = &mut to[..positions.len() * from.parts];
        let first = start + from.along(axis, positions.start);
        match axis.stride() {
            Some(1) => {
                let run = part::<S::Encoded>(from.span, first, to.len());
                for (index, to) in to.iter_mut().enumerate() {
                    *to = S::decode(run.get(index));
                }
            }
            Some(stride) if from.parts == 1 => {
                for (index, to) in to.iter_mut().enumerate() {
                    *to = S::decode(from.span.get((first + index as i64 * stride) as usize));
                }
            }
            _ => {
                for (element, position) in to.chunks_exact_mut(from.parts).zip(positions) {
                    for (to, offset) in element.iter_mut().zip(start + from.along(axis, position)..)
                    {
                        *to = S::decode(from.span.get(offset as usize));
                    }
                }
            }
        }
    }
}
