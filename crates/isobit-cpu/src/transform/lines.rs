//! Copying lines between their arrays and a block of complex numbers.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit_ir::plan::Access;
use isobit_layout::{Layout, Run};
use isobit_math::Width;
use isobit_simd::{LINE, Span};

use crate::Memory;

/// The rows by which prefetches lead a copy whose rows are far apart.
const ROWS_AHEAD: i64 = 8;
/// The most bytes of a row that are prefetched. The processor finds a longer one by itself.
const PREFETCHED: i64 = 512;

/// Where the real and the imaginary parts of a stage's lines lie. Those of the input may end early or
/// be missing, and zeros then follow. A missing plane of the output is not stored.
#[derive(Debug)]
pub struct Planes {
    planes: Vec<Access>,
    /// The bytes of a part.
    size: i64,
    /// Whether each imaginary part follows its real one.
    are_pairs: bool,
    is_dense: bool,
}

/// Some positions of some lines, in a work array that has a row for each position.
pub struct Block<'a> {
    pub span: Span<'a>,
    /// The complex numbers in a row.
    pub pitch: u64,
    pub lines: Range<u64>,
    pub positions: Range<u64>,
}

/// Elements of a span by position and by line. All numbers are bytes.
#[derive(Clone, Copy)]
struct Grid<'a> {
    span: Span<'a>,
    start: i64,
    strides: [i64; 2],
}

fn first_stride(layout: &Layout) -> i64 {
    layout.leaves().first().filter(|leaf| leaf.extent > 1).map_or(0, |leaf| leaf.stride)
}

impl Planes {
    /// Those of lines that are to have `length` complex numbers.
    pub fn new(planes: &[Access], length: u64, width: Width) -> Self {
        let are_pairs =
            matches!(planes, [re, im] if Access { offset: re.offset + 1, ..re.clone() } == *im);
        let is_dense = are_pairs
            && planes[0].along.size() == length
            && (length == 1 || first_stride(&planes[0].along) == 2);
        Self { planes: planes.to_vec(), size: width.size() as i64, are_pairs, is_dense }
    }

    /// Whether each line is a whole array of complex numbers.
    pub fn is_dense(&self) -> bool {
        self.is_dense
    }

    /// A dense line.
    pub fn line<'a>(&self, memory: &Memory<'a>, line: u64) -> Span<'a> {
        let re = &self.planes[0];
        let (span, origin) = memory.locate(re.buffer, self.size as usize);
        let start = (origin + re.offset + re.across.offset(line)) * self.size;
        span.part(start as usize, 2 * (re.along.size() * self.size as u64) as usize)
    }

    /// Fills a block.
    pub fn copy_into(&self, memory: &Memory, block: &Block) {
        self.each_run(memory, block, |far, near, extents, size| {
            copy(near, far, extents, size, far);
        });
        let zeros = Grid { span: Span::new(&[0_u64; 2]), start: 0, strides: [0; 2] };
        for part in 0..self.copies() {
            let given = self.planes.get(part).map_or(0, |plane| plane.along.size());
            let first = block.positions.start.max(given);
            let near = self.in_block(block, part, first, 0);
            let lines = block.lines.end - block.lines.start;
            let extents = [block.positions.end.saturating_sub(first), lines];
            copy(near, zeros, extents, self.copied_size(), near);
        }
    }

    /// Stores a block.
    pub fn copy_from(&self, memory: &Memory, block: &Block) {
        self.each_run(memory, block, |far, near, extents, size| {
            copy(far, near, extents, size, far);
        });
    }

    /// The copies that move a complex number.
    fn copies(&self) -> usize {
        if self.are_pairs { 1 } else { 2 }
    }

    fn copied_size(&self) -> i64 {
        if self.are_pairs { 2 * self.size } else { self.size }
    }

    /// One part of a block's numbers, from a position and from the `column`th of its lines.
    fn in_block<'a>(&self, block: &Block<'a>, part: usize, position: u64, column: u64) -> Grid<'a> {
        let number = 2 * self.size;
        let start = (position * block.pitch + column) as i64 * number + part as i64 * self.size;
        Grid { span: block.span, start, strides: [block.pitch as i64 * number, number] }
    }

    /// Calls `work` for each plane and each run of evenly spaced lines, with where they lie in their
    /// array and in the block, their positions and number, and the bytes of an element.
    fn each_run(&self, memory: &Memory, block: &Block, work: impl Fn(Grid, Grid, [u64; 2], i64)) {
        let first = block.positions.start;
        for (part, plane) in self.planes.iter().enumerate().take(self.copies()) {
            let (span, origin) = memory.locate(plane.buffer, self.size as usize);
            let along = first_stride(&plane.along);
            let positions = block.positions.end.min(plane.along.size()).saturating_sub(first);
            let mut column = 0;
            let runs = plane.across.runs(block.lines.start, block.lines.end - block.lines.start);
            for Run { offset, stride, len } in runs {
                let start = (origin + plane.offset + offset + first as i64 * along) * self.size;
                let far = Grid { span, start, strides: [along * self.size, stride * self.size] };
                let near = self.in_block(block, part, first, column);
                work(far, near, [positions, len], self.copied_size());
                column += len;
            }
        }
    }
}

impl Grid<'_> {
    /// The address of the first element.
    ///
    /// # Panics
    /// Unless the span holds all the elements, which have `size` bytes.
    fn checked(self, extents: [u64; 2], size: i64) -> *mut u8 {
        let reaches = [0, 1].map(|axis| (extents[axis] as i64 - 1) * self.strides[axis]);
        let low = self.start + reaches[0].min(0) + reaches[1].min(0);
        let high = self.start + reaches[0].max(0) + reaches[1].max(0) + size;
        assert!(low >= 0 && high <= self.span.len() as i64, "a span was left");
        self.span.as_ptr().wrapping_add(self.start as usize)
    }
}

/// Copies elements of 4, 8 or 16 bytes, in the order in which `guide`, one of the two, lies in memory.
fn copy(to: Grid, from: Grid, extents: [u64; 2], size: i64, guide: Grid) {
    if extents.contains(&0) {
        return;
    }
    assert!(to.span.is_writable());
    let is_by_lines = extents[0] > 1 && guide.strides[0].abs() <= guide.strides[1].abs();
    let (inner, outer) = if is_by_lines || extents[1] == 1 { (0, 1) } else { (1, 0) };
    let target = to.checked(extents, size);
    let source = from.checked(extents, size);
    let count = extents[inner] as usize;
    let strides = [to, from].map(|grid| grid.strides[inner] as isize);
    let row_bytes = count as i64 * guide.strides[inner];
    let are_far_apart = guide.strides[outer].abs() > 2 * row_bytes;
    let prefetched = if are_far_apart && row_bytes <= PREFETCHED { row_bytes.max(0) } else { 0 };
    for row in 0..extents[outer] as i64 {
        if prefetched > 0 {
            let ahead = guide.start + (row + ROWS_AHEAD) * guide.strides[outer];
            // One more line, since a row seldom starts on one.
            guide.span.prefetch(ahead.max(0) as usize, prefetched as usize + LINE - 1);
        }
        let target = target.wrapping_offset((row * to.strides[outer]) as isize);
        let source = source.wrapping_offset((row * from.strides[outer]) as isize);
        // SAFETY: both grids are checked for these extents and this size.
        unsafe {
            match size {
                _ if strides == [size as isize; 2] => source.copy_to(target, count * size as usize),
                4 => copy_row::<u32>(target, source, strides, count),
                8 => copy_row::<u64>(target, source, strides, count),
                _ => copy_row::<[u64; 2]>(target, source, strides, count),
            }
        }
    }
}

/// # Safety
/// `count` elements can be written from `target` and read from `source`, with these strides in bytes.
#[inline(always)]
unsafe fn copy_row<T>(target: *mut u8, source: *const u8, strides: [isize; 2], count: usize) {
    for index in 0..count as isize {
        // SAFETY: the caller's terms.
        unsafe {
            let element = source.offset(index * strides[1]).cast::<T>().read_unaligned();
            target.offset(index * strides[0]).cast::<T>().write_unaligned(element);
        }
    }
}
