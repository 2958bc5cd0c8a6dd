//! The micro-kernel: a few filters by a few vectors of sums, which stay in registers along their chains.
#![allow(unsafe_code)]

use isobit_math::{Float, Int, Width};
use isobit_simd::{Kernel, LINE, Simd, prefetch};

use crate::convolution::finish::Finish;
use crate::convolution::grid::Grid;

/// The most filters of a sweep.
pub const HEIGHT: usize = 6;

/// The rows of sums that a sweep of so many filters writes.
pub fn height(filters: usize) -> usize {
    if filters == 1 { 1 } else { filters.next_multiple_of(2) }
}

/// Where each term's run starts among the copies.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    starts: &'a [u32],
    /// No start is greater.
    furthest: u32,
}

/// The starts for all the terms of the channels that are copied together.
#[derive(Debug)]
pub struct RunTable {
    starts: Vec<u32>,
    furthest: u32,
}

impl RunTable {
    pub fn new(starts: Vec<u32>) -> Self {
        Self { furthest: starts.iter().copied().fold(0, u32::max), starts }
    }

    pub fn part(&self, first: usize, count: usize) -> Runs<'_> {
        Runs { starts: &self.starts[first..][..count], furthest: self.furthest }
    }
}

/// Takes the sums of some filters, in some groups, along their chains. Each grid has the axes of
/// adjacent elements, filters and groups.
pub struct Sweep<'a> {
    pub width: Width,
    pub vectors: usize,
    pub filters: usize,
    pub groups: usize,
    /// At least one.
    pub runs: Runs<'a>,
    /// One for each run.
    pub weights: Grid<'a, 3>,
    /// The same for every filter.
    pub copies: Grid<'a, 3>,
    pub sums: Grid<'a, 3>,
    /// Whether the chains start here, from 0, rather than from `sums`.
    pub is_fresh: bool,
    /// What is needed soon. As much of each is prefetched as there are sums.
    pub upcoming: [Option<Grid<'a, 3>>; 3],
    /// What stores each tile's sums while they are in the first-level cache. It has single runs.
    pub finish: Option<&'a Finish<'a>>,
}

impl Kernel for &Sweep<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        if self.width == Width::W64 { self.on::<D, f64>() } else { self.on::<S, f32>() }
    }
}

/// The addresses of one group's operands.
struct Group<T, const R: usize> {
    weights: [*const T; R],
    copies: *const T,
    upcoming: [*const T; 3],
}

impl Sweep<'_> {
    /// A tile has as many sums as there are registers for, and at least eight to hide the latency.
    #[inline(always)]
    fn on<L: Simd, T: Copy + Into<f64>>(&self) {
        let has_few_registers = const { size_of::<L::I>() == 32 || L::LANES == 1 };
        match (height(self.filters), has_few_registers) {
            (1, _) => self.rows::<L, T, 1, 8>(),
            (2, _) => self.rows::<L, T, 2, 4>(),
            (4, true) => self.rows::<L, T, 4, 3>(),
            (4, false) => self.rows::<L, T, 4, 4>(),
            (_, true) => self.rows::<L, T, HEIGHT, 2>(),
            (_, false) => self.rows::<L, T, HEIGHT, 4>(),
        }
    }

    #[inline(always)]
    fn rows<L: Simd, T: Copy + Into<f64>, const R: usize, const V: usize>(&self) {
        let len = self.vectors * L::LANES;
        assert!([self.weights, self.copies, self.sums].iter().all(|grid| grid.strides[0] == 1));
        let weights =
            self.weights.checked::<T>([self.runs.starts.len(), self.filters, self.groups]);
        let copies = self.copies.checked::<T>([self.runs.furthest as usize + len, 1, self.groups]);
        let sums = self.sums.writable::<T>([len, R, self.groups]);
        let finish = self.finish.map(|finish| {
            assert!(finish.has_single_runs() && finish.shape[0].div_ceil(L::LANES) == self.vectors);
            assert!(finish.shape[2..4] == [self.filters, self.groups]);
            (finish, finish.targets::<T>())
        });
        for index in 0..self.groups {
            let at = |grid: &Grid<3>, filter: usize| {
                (index as i64 * grid.strides[2] + filter as i64 * grid.strides[1]) as isize
            };
            let upcoming = |grid: &Option<Grid<3>>| {
                grid.as_ref().map_or(std::ptr::null(), |grid| {
                    let origin = grid.span.as_ptr().cast_const().cast::<T>();
                    origin.wrapping_offset(grid.start as isize + at(grid, 0))
                })
            };
            let mut group = Group {
                weights: [std::ptr::null(); R],
                copies: copies.wrapping_offset(at(&self.copies, 0)),
                upcoming: self.upcoming.each_ref().map(upcoming),
            };
            // A row past the last filter repeats it.
            for (filter, row) in group.weights.iter_mut().enumerate() {
                *row = weights.wrapping_offset(at(&self.weights, filter.min(self.filters - 1)));
            }
            let sums = sums.wrapping_offset(at(&self.sums, 0));
            let mut first = 0;
            while first < len {
                // Sums that start and end in one tile all pass through the same few cache lines.
                let is_passing = self.is_fresh && finish.is_some();
                let kept = if is_passing { sums } else { sums.wrapping_add(first) };
                let left = (len - first) / L::LANES;
                // SAFETY: each grid was checked for all the vectors, and the targets for their runs.
                unsafe {
                    let count = if const { L::LANES > 1 } && left >= V {
                        self.tile::<L, T, R, V>(&group, first, kept)
                    } else if const { L::LANES > 1 && V > 4 } && left >= 4 {
                        self.tile::<L, T, R, 4>(&group, first, kept)
                    } else if const { L::LANES > 1 && V > 2 } && left >= 2 {
                        self.tile::<L, T, R, 2>(&group, first, kept)
                    } else {
                        self.tile::<L, T, R, 1>(&group, first, kept)
                    };
                    if let Some((finish, targets)) = &finish {
                        let count = count.min(finish.shape[0] - first);
                        for filter in 0..self.filters {
                            let row = kept.offset(filter as isize * self.sums.strides[1] as isize);
                            let target = targets.at([filter, index, 0]);
                            let target = target.moved(first as isize, first as isize);
                            target.store::<L>(row, count, finish.bounds);
                        }
                    }
                    first += count;
                }
            }
        }
    }

    /// Takes the sums of `V` vectors along their chains, and gives the elements of those.
    ///
    /// # Safety
    /// Each run has `V` vectors from `first` on, and its weights. So has each row from `kept` on.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn tile<L: Simd, T: Copy + Into<f64>, const R: usize, const V: usize>(
        &self,
        group: &Group<T, R>,
        first: usize,
        kept: *mut T,
    ) -> usize {
        for (start, grid) in group.upcoming.iter().zip(&self.upcoming) {
            let Some(grid) = grid else { continue };
            let mut row = start.wrapping_add(first);
            for _ in 0..R {
                for line in 0..(V * size_of::<L::I>()).div_ceil(LINE) {
                    prefetch(row.cast::<u8>().wrapping_add(line * LINE));
                }
                row = row.wrapping_offset(grid.strides[1] as isize);
            }
        }
        let pitch = self.sums.strides[1] as isize;
        // SAFETY: the caller's terms, and any bits are a vector of integers.
        unsafe {
            let kept = |r: usize, v: usize| kept.offset(r as isize * pitch).cast::<L::I>().add(v);
            let mut sums = [[Float::<L>::from(0.0); V]; R];
            if !self.is_fresh {
                for r in 0..R {
                    for v in 0..V {
                        sums[r][v] = Int::<L>(kept(r, v).read_unaligned()).as_float();
                    }
                }
            }
            let copies = group.copies.add(first);
            for (term, &start) in self.runs.starts.iter().enumerate() {
                let run = copies.add(start as usize).cast::<L::I>();
                let mut pixels = [Float::<L>::from(0.0); V];
                for v in 0..V {
                    pixels[v] = Int::<L>(run.add(v).read_unaligned()).as_float();
                }
                for r in 0..R {
                    let weight: f64 = group.weights[r].add(term).read_unaligned().into();
                    for v in 0..V {
                        sums[r][v] = pixels[v].fma(weight, sums[r][v]);
                    }
                }
            }
            for r in 0..R {
                for v in 0..V {
                    kept(r, v).write_unaligned(sums[r][v].bits().0);
                }
            }
        }
        V * L::LANES
    }
}
