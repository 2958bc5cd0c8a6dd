//! The micro-kernel: a few positions by a panel of filters, whose sums stay in registers.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit_math::{Float, Width};
use isobit_simd::{Kernel, Simd, Span, prefetch};

use crate::convolution::FILTER;
use crate::convolution::finish::Finish;
use crate::product::registers::{broadcast, bytes, load, store, word};
use crate::product::right::Panel;

/// The most positions of a tile. The others have one fewer.
pub const POSITIONS: usize = 6;

/// Offsets in an image, in elements.
#[derive(Debug)]
pub struct Offsets {
    all: Vec<i64>,
    /// The least and the greatest.
    bounds: [i64; 2],
}

impl Offsets {
    pub fn new(all: Vec<i64>) -> Self {
        let bounds = all.iter().fold([0; 2], |[low, high], &each| [each.min(low), each.max(high)]);
        Self { all, bounds }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }
}

/// The positions that the tiles for so many compute.
pub fn covered(positions: usize) -> usize {
    positions.max(positions.div_ceil(POSITIONS) * (POSITIONS - 1))
}

/// Takes the sums of a panel of filters at all positions along some terms.
pub struct Tiles<'a> {
    pub width: Width,
    /// The pixel for a position and a term is at `first` plus the offsets of both.
    pub image: Span<'a>,
    pub first: i64,
    pub positions: &'a Offsets,
    pub taps: &'a Offsets,
    /// They are not empty, and the panel has a row for each.
    pub terms: Range<usize>,
    pub weights: Panel<'a>,
    /// A row as wide as the panel's for each position that is [`covered`].
    pub sums: Span<'a>,
    /// Whether the chains start here, from 0, rather than from `sums`.
    pub is_fresh: bool,
    /// What stores the sums, if these terms are their last. Each tile prefetches its share for it.
    pub finish: Option<&'a Finish<'a>>,
}

impl Kernel for &Tiles<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        if self.width == Width::W64 { self.on::<D>() } else { self.on::<S>() }
    }
}

impl Tiles<'_> {
    /// A panel has four vectors where there are 32 registers, and else two.
    #[inline(always)]
    fn on<L: Simd>(&self) {
        if const { matches!(bytes::<L>(), 16 | 64) } {
            self.all::<L, 4>()
        } else {
            self.all::<L, 2>()
        }
    }

    #[inline(always)]
    fn all<L: Simd, const V: usize>(&self) {
        let row = V * bytes::<L>();
        let count = self.positions.len();
        let [low, high] =
            [0, 1].map(|end| self.first + self.positions.bounds[end] + self.taps.bounds[end]);
        assert!(low >= 0 && (high as usize) < self.image.len() / word::<L>(), "a span was left");
        assert!(self.weights.rows.len() == self.terms.len() * row);
        assert!(self.sums.is_writable() && self.sums.len() >= covered(count) * row);
        let tiles = count.div_ceil(POSITIONS);
        let full = covered(count) - tiles * (POSITIONS - 1);
        // Each tile prefetches its share of the next weights.
        let step = row.div_ceil(tiles);
        let mut first = 0;
        for tile in 0..tiles {
            if let Some(finish) = self.finish {
                let filters = finish.shape[FILTER];
                finish.prefetch(tile * filters / tiles..(tile + 1) * filters / tiles);
            }
            let upcoming = self.weights.upcoming.wrapping_add(tile * step * self.terms.len());
            // SAFETY: the image, the weights and the sums were checked for all the tiles.
            first += unsafe {
                if tile < full {
                    self.tile::<L, POSITIONS, V>(first, upcoming, step)
                } else {
                    self.tile::<L, { POSITIONS - 1 }, V>(first, upcoming, step)
                }
            };
        }
    }

    /// Takes `R` positions from `first` on, and gives their number. One past the last repeats it.
    ///
    /// # Safety
    /// The image has every pixel, the weights a row for each term, and the sums these `R` rows.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn tile<L: Simd, const R: usize, const V: usize>(
        &self,
        first: usize,
        mut upcoming: *const u8,
        step: usize,
    ) -> usize {
        let size = word::<L>() as isize;
        let mut corners = [self.image.as_ptr().cast_const(); R];
        for r in 0..R {
            let offset = self.positions.all[(first + r).min(self.positions.len() - 1)];
            corners[r] = corners[r].wrapping_offset((self.first + offset) as isize * size);
        }
        // SAFETY: the caller's terms.
        unsafe {
            let kept =
                |r: usize, v: usize| self.sums.as_ptr().add(((first + r) * V + v) * bytes::<L>());
            let mut sums = [[Float::<L>::from(0.0); V]; R];
            if !self.is_fresh {
                for r in 0..R {
                    for v in 0..V {
                        sums[r][v] = load(kept(r, v));
                    }
                }
            }
            let mut row = self.weights.rows.as_ptr().cast_const();
            for &tap in &self.taps.all[self.terms.clone()] {
                let mut weights = [Float::<L>::from(0.0); V];
                for v in 0..V {
                    weights[v] = load(row.add(v * bytes::<L>()));
                }
                prefetch(upcoming);
                for r in 0..R {
                    let pixel = broadcast::<L>(corners[r].wrapping_offset(tap as isize * size));
                    for v in 0..V {
                        sums[r][v] = weights[v].fma(pixel, sums[r][v]);
                    }
                }
                row = row.add(V * bytes::<L>());
                upcoming = upcoming.wrapping_add(step);
            }
            for r in 0..R {
                for v in 0..V {
                    store(kept(r, v), sums[r][v]);
                }
            }
        }
        R
    }
}
