//! Gathering 8-bit operands into quads: words of four neighbours along the summed axis.

use std::ops::Range;

use bytemuck::Pod;
use isobit_simd::{Isa, Kernel, Simd, Span};

use super::grid::Grid;
use super::operand::{MatrixView, adjacent};
use super::pieces;

/// The quads that are gathered at a time. They stay in the first-level cache.
const CHUNK: usize = 4096;
/// The lines of a chunk, where lines are runs; and its quads of each line, where they are not.
const RUN_LINES: usize = 16;
const ACROSS_QUADS: usize = 8;

/// A way to store an 8-bit number.
trait Byte: Pod {
    fn low(self) -> u8;
}

impl Byte for u8 {
    #[inline(always)]
    fn low(self) -> u8 {
        self
    }
}

impl Byte for u32 {
    #[inline(always)]
    fn low(self) -> u8 {
        self as u8
    }
}

/// Some quads of some lines, counted from the first that were asked for.
pub struct Chunk<'a> {
    pub lines: Range<usize>,
    pub quads: Range<usize>,
    /// A row for each quad, and a column for each line.
    pub words: Grid<'a>,
}

/// Calls `take` with the quads of some lines and steps, a chunk at a time. Each byte is XORed with
/// `flip`, and the last quad ends in zeros. A chunk starts at a multiple of 16 lines.
pub fn gather(
    isa: Isa,
    from: &MatrixView,
    [lines, steps]: [&Range<usize>; 2],
    flip: u8,
    take: &mut dyn FnMut(Chunk),
) {
    let depth = steps.len().div_ceil(4);
    let has_runs = from.steps.stride() == Some(1);
    let has_quads = has_runs && from.storage.size() == 1 && flip == 0 && steps.len() % 4 == 0;
    if let (Some(pitch), true) = (from.lines.stride(), has_quads) {
        let start = (from.line(lines.start) + from.step(steps.start)) as isize;
        let words = Grid { span: from.span, start, row: 4, column: pitch as isize, matrix: 0 };
        return take(Chunk { lines: 0..lines.len(), quads: 0..depth, words });
    }
    let mut buffer = [0; CHUNK];
    let (most_lines, most_quads) = match has_runs {
        true => (RUN_LINES, CHUNK / RUN_LINES),
        false => (CHUNK / ACROSS_QUADS, ACROSS_QUADS),
    };
    for some in pieces(0..lines.len(), most_lines) {
        for quads in pieces(0..depth, most_quads) {
            isa.run(GatherQuads {
                from,
                lines: lines.start + some.start..lines.start + some.end,
                steps: steps.start + 4 * quads.start..steps.end.min(steps.start + 4 * quads.end),
                flip,
                has_runs,
                to: &mut buffer,
            });
            let words = match has_runs {
                true => Grid::of_rows(Span::new(&buffer), 4 * most_quads, 4).transposed(),
                false => Grid::of_rows(Span::new(&buffer), 4 * most_lines, 4),
            };
            take(Chunk { lines: some.clone(), quads, words });
        }
    }
}

struct GatherQuads<'a> {
    from: &'a MatrixView<'a>,
    lines: Range<usize>,
    steps: Range<usize>,
    flip: u8,
    has_runs: bool,
    to: &'a mut [u32; CHUNK],
}

impl Kernel for GatherQuads<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        match (self.has_runs, self.from.storage.size()) {
            (true, 1) => self.along::<u8>(),
            (true, _) => self.along::<u32>(),
            (false, 1) => self.across::<u8>(),
            (false, _) => self.across::<u32>(),
        }
    }
}

impl GatherQuads<'_> {
    /// Fills `to[line][quad]`.
    #[inline(always)]
    fn along<B: Byte>(self) {
        let Self { from, lines, steps, flip, to, .. } = self;
        for (to, line) in to.chunks_exact_mut(CHUNK / RUN_LINES).zip(lines) {
            to[(steps.len() - 1) / 4] = 0;
            let run = adjacent::<B>(from.span, from.line(line) + steps.start as i64, steps.len());
            for (to, number) in bytemuck::cast_slice_mut::<_, u8>(to).iter_mut().zip(run) {
                *to = B::low(number.0) ^ flip;
            }
        }
    }

    /// Fills `to[quad][line]`, a leaf of the lines at a time.
    #[inline(always)]
    fn across<B: Byte>(self) {
        let Self { from, lines, steps, flip, to, .. } = self;
        // Steps past the last repeat it, and are masked.
        let offsets: [_; 4 * ACROSS_QUADS] =
            std::array::from_fn(|index| from.step((steps.start + index).min(steps.end - 1)));
        let leaf = from.lines.leaves().first();
        let (extent, stride) = leaf.map_or((1, 1), |leaf| (leaf.extent as usize, leaf.stride));
        let flip = u32::from_ne_bytes([flip; 4]);
        let mut line = lines.start;
        while line < lines.end {
            let len = (extent - line % extent).min(lines.end - line);
            let start = from.line(line);
            let rows = to.chunks_exact_mut(CHUNK / ACROSS_QUADS).zip(offsets.as_chunks::<4>().0);
            for ((to, offsets), step) in rows.zip(steps.clone().step_by(4)) {
                let mask = u32::MAX >> (8 * (step + 4).saturating_sub(steps.end));
                let quad = |[w, x, y, z]: [B; 4]| {
                    let byte = |number: B, place: u32| u32::from(number.low()) << (8 * place);
                    ((byte(w, 0) | byte(x, 1) | byte(y, 2) | byte(z, 3)) ^ flip) & mask
                };
                let to = &mut to[line - lines.start..][..len];
                if stride == 1 {
                    let [w, x, y, z] =
                        offsets.map(|step| adjacent::<B>(from.span, start + step, len));
                    for index in 0..len {
                        to[index] = quad([w[index].0, x[index].0, y[index].0, z[index].0]);
                    }
                } else {
                    for (to, index) in to.iter_mut().zip(0..) {
                        let number =
                            |step: i64| from.span.get((start + index * stride + step) as usize);
                        *to = quad(offsets.map(number));
                    }
                }
            }
            line += len;
        }
    }
}

/// Widens each quad to its even bytes and then its odd ones, as 16-bit numbers.
pub struct Widen<'a> {
    pub from: &'a [u32],
    pub is_signed: bool,
    pub to: &'a mut [[u32; 2]],
}

impl Kernel for Widen<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let signs = if self.is_signed { 0x0080_0080 } else { 0 };
        // A sign bit times 0x1fe is the eight bits above it.
        let extended = |pair: u32| (pair & 0x00ff_00ff) | ((pair & signs) * 0x1fe);
        for (to, &quad) in self.to.iter_mut().zip(self.from) {
            *to = [extended(quad), extended(quad >> 8)];
        }
    }
}
