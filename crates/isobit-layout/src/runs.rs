//! The inner addressing loop: a range of indices as evenly spaced runs of offsets.

use smallvec::SmallVec;

use crate::layout::{Layout, Mode};

/// The offsets `offset + i * stride` for `i` in `0..len`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    /// The first offset.
    pub offset: i64,
    /// The distance between neighbours.
    pub stride: i64,
    /// The number of offsets: at least 1.
    pub len: u64,
}

/// The iterator behind [`Layout::runs`]: an odometer over the leaves after the first.
#[derive(Clone, Debug)]
pub struct Runs<'a> {
    first: Mode,
    outer: &'a [Mode],
    coordinates: SmallVec<[u64; 8]>,
    /// The offset of `coordinates`.
    base: i64,
    /// Where in the first leaf the next run starts.
    skip: u64,
    left: u64,
}

impl Layout {
    /// The offsets of the indices `start..start + count`, in order, as runs along the first leaf.
    /// Indices past the size are left out. [`coalesce`](Self::coalesce) first for the longest runs.
    ///
    /// Up to nine leaves need no allocation. Only finding `start` divides, and only if it lies
    /// beyond the first leaf.
    #[inline]
    pub fn runs(&self, start: u64, count: u64) -> Runs<'_> {
        let (first, outer) = match self.leaves() {
            [first, outer @ ..] => (*first, outer),
            [] => (Mode { extent: 1, stride: 0 }, &[][..]),
        };
        let coordinates = match outer.len() {
            len @ ..=8 => SmallVec::from_buf_and_len([0; 8], len),
            len => SmallVec::from_elem(0, len),
        };
        let left = count.min(self.size().saturating_sub(start));
        let mut runs = Runs { first, outer, coordinates, base: 0, skip: start, left };
        if left != 0 && start >= first.extent {
            runs.seek(start);
        }
        runs
    }
}

impl Runs<'_> {
    #[inline]
    fn seek(&mut self, index: u64) {
        self.skip = index % self.first.extent;
        let mut rest = index / self.first.extent;
        for (coordinate, leaf) in self.coordinates.iter_mut().zip(self.outer) {
            (*coordinate, rest) = if rest < leaf.extent {
                (rest, 0)
            } else {
                (rest % leaf.extent, rest / leaf.extent)
            };
            self.base += *coordinate as i64 * leaf.stride;
        }
    }

    #[inline]
    fn advance(&mut self) {
        self.skip = 0;
        for (coordinate, leaf) in self.coordinates.iter_mut().zip(self.outer) {
            if *coordinate + 1 < leaf.extent {
                *coordinate += 1;
                self.base += leaf.stride;
                return;
            }
            self.base -= *coordinate as i64 * leaf.stride;
            *coordinate = 0;
        }
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    #[inline]
    fn next(&mut self) -> Option<Run> {
        if self.left == 0 {
            return None;
        }
        let Mode { extent, stride } = self.first;
        let len = self.left.min(extent - self.skip);
        let run = Run { offset: self.base + self.skip as i64 * stride, stride, len };
        self.left -= len;
        if self.left != 0 {
            self.advance();
        }
        Some(run)
    }
}

impl std::iter::FusedIterator for Runs<'_> {}
