//! How a block's part of the image is copied, so that each term of all its sums is one run in memory.
//!
//! Along each axis, a copy holds every `stride`th pixel, with zeros for the padding. Taps a whole
//! number of strides apart can share a copy, which then has a halo. Rows and images follow each
//! other in a plane, and the kernel runs over all of it: what it computes in a halo is dropped.

use std::ops::Range;

use isobit_ir::graph::Window;

/// Whether the taps along an axis share copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taps {
    /// There is little to copy, but a halo to compute.
    Shared,
    /// There is a copy for each, and no halo.
    Apart,
}

/// The copies along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Copies {
    window: Window,
    /// How many there are.
    pub count: usize,
    /// The positions of the block.
    pub positions: usize,
    /// The cells of a copy: the positions and the halo.
    pub cells: usize,
    /// The cells from one row or image to the next. The zeros after one can be those before the next.
    pub pitch: usize,
}

impl Copies {
    pub fn new(window: Window, positions: u64, taps: Taps) -> Self {
        let shares = |&apart: &u64| (apart * window.dilation).is_multiple_of(window.stride);
        let period = (1..window.taps).find(shares).filter(|_| taps == Taps::Shared);
        let count = period.unwrap_or(window.taps) as usize;
        let mut copies = Self { window, count, positions: positions as usize, cells: 0, pitch: 0 };
        let halo = copies.tap(window.taps as usize - 1).1;
        copies.cells = copies.positions + halo;
        let zeros = |copy: usize| {
            let (cells, _) = copies.pixels(copy, 0);
            cells.start.min(copies.cells - cells.end)
        };
        let is_whole = positions == window.count;
        let overlap =
            if is_whole && halo > 0 { (0..count).map(zeros).fold(halo, usize::min) } else { 0 };
        Self { pitch: copies.cells - overlap, ..copies }
    }

    /// The copy that a tap reads, and its cell for the first position.
    pub fn tap(&self, tap: usize) -> (usize, usize) {
        let copy = tap % self.count;
        (copy, ((tap - copy) as u64 * self.window.dilation / self.window.stride) as usize)
    }

    /// For the block that starts at a position, the cells of a copy that hold pixels, and the first
    /// of those pixels.
    #[inline]
    pub fn pixels(&self, copy: usize, start: u64) -> (Range<usize>, i64) {
        let Window { extent, stride, dilation, padding, .. } = self.window;
        let in_padded = start * stride + copy as u64 * dilation;
        let cell = |pixel: u64| {
            (pixel.saturating_sub(in_padded).div_ceil(stride) as usize).min(self.cells)
        };
        let cells = cell(padding)..cell(padding + extent);
        let first = (in_padded + cells.start as u64 * stride).wrapping_sub(padding);
        (cells, first as i64)
    }
}

/// One copy of one channel, for all the images of a block.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// Along a row, and down a column.
    pub copies: [Copies; 2],
    pub images: usize,
}

impl Plane {
    /// The cells from one image to the next.
    pub fn image_pitch(&self) -> usize {
        self.copies[0].pitch.saturating_mul(self.copies[1].pitch)
    }

    /// The cells up to the last of so many columns and rows of the last image.
    fn reach(&self, [columns, rows]: [usize; 2]) -> usize {
        let images = (self.images - 1).saturating_mul(self.image_pitch());
        images
            .saturating_add((rows - 1).saturating_mul(self.copies[0].pitch))
            .saturating_add(columns)
    }

    /// The sums that the kernel computes for each filter.
    pub fn sums(&self) -> usize {
        self.reach(self.copies.map(|copies| copies.positions))
    }

    pub fn cells(&self) -> usize {
        self.reach(self.copies.map(|copies| copies.cells))
    }

    /// The planes of a channel.
    pub fn count(&self) -> usize {
        self.copies[0].count * self.copies[1].count
    }
}
