//! Folds of integers, for many lines at once. The extremes of floats are among them.

use std::ops::Range;

use isobit_ir::Fold;
use isobit_math::Width;
use isobit_simd::{Isa, Kernel, Simd};

use super::estimate::{MOST_LANES, MOST_LINES};
use super::{Word, Words, combine, identity, on_words};

/// The state of one fold in each of some lanes.
#[repr(align(64))]
pub struct IntegerLines {
    totals: [i64; MOST_LINES],
    /// For [`Fold::ArgMax`], where each total was first met.
    places: [i64; MOST_LINES],
    fold: Fold,
    lanes: usize,
}

impl IntegerLines {
    pub fn new() -> Self {
        Self { totals: [0; MOST_LINES], places: [0; MOST_LINES], fold: Fold::IntSum, lanes: 0 }
    }

    /// Starts again with no elements in so many lanes.
    #[inline]
    pub fn start(&mut self, fold: Fold, width: Width, lanes: usize) {
        self.fold = fold;
        self.lanes = lanes;
        self.totals[..lanes].fill(identity(fold, width));
        if fold == Fold::ArgMax {
            self.places[..lanes].fill(0);
        }
    }

    /// Adds rows of `length` elements to the lines from `first`, as their places from `place` on.
    #[inline]
    pub fn add_rows(&mut self, isa: Isa, words: Words, first: usize, length: usize, place: u64) {
        let totals = &mut self.totals[first..];
        let places = &mut self.places[first..];
        isa.run(AddRows { fold: self.fold, words, length, place, totals, places });
    }

    /// Adds a word to each of the first lanes, as its element at `place`.
    #[inline]
    pub fn add_place(&mut self, isa: Isa, words: Words, place: u64) {
        isa.run(AddPlace { lines: self, words, place: place as i64 });
    }

    /// The totals and the places of some lanes, for generated code.
    #[inline]
    pub fn lanes_mut(&mut self, lanes: Range<usize>) -> [&mut [i64]; 2] {
        [&mut self.totals[lanes.clone()], &mut self.places[lanes]]
    }

    /// Counts each lane's places from where it starts, if `lines` lines were dealt to the lanes in turn.
    pub fn renumber(&mut self, lines: usize) {
        for (turn, places) in self.places[..self.lanes].chunks_mut(lines).enumerate() {
            places.iter_mut().for_each(|place| *place += turn as i64);
        }
    }

    fn merge_lane(&mut self, lane: usize, total: i64, place: i64) {
        if (total, self.places[lane]) > (self.totals[lane], place) {
            self.places[lane] = place;
        }
        self.totals[lane] = combine(self.fold, self.totals[lane], total);
    }

    /// Adds the upper half of the lanes to the lower half, which is all that stays.
    pub fn halve(&mut self) {
        self.lanes /= 2;
        for lane in 0..self.lanes {
            self.merge_lane(lane, self.totals[self.lanes + lane], self.places[self.lanes + lane]);
        }
    }

    /// Adds the elements of `other`, which has as many lanes.
    pub fn merge(&mut self, other: &Self) {
        (0..self.lanes)
            .for_each(|lane| self.merge_lane(lane, other.totals[lane], other.places[lane]));
    }

    /// Each lane's result.
    #[inline]
    pub fn results(&mut self) -> &mut [i64] {
        let results = if self.fold == Fold::ArgMax { &mut self.places } else { &mut self.totals };
        &mut results[..self.lanes]
    }
}

/// Adds each row of `length` words to its total. The first word of a row is at `place` of its line.
pub struct AddRows<'a> {
    pub fold: Fold,
    pub words: Words<'a>,
    pub length: usize,
    pub place: u64,
    pub totals: &'a mut [i64],
    pub places: &'a mut [i64],
}

impl Kernel for AddRows<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        match self.words {
            Words::Narrow(words) => self.each::<S, _>(words),
            Words::Wide(words) => self.each::<D, _>(words),
        }
    }
}

impl AddRows<'_> {
    #[inline(always)]
    fn each<L: Simd, W: Word>(self, words: &[W]) {
        let Self { fold, length, place, totals, places, .. } = self;
        for ((row, total), best) in words.chunks_exact(length).zip(totals).zip(places) {
            match fold {
                Fold::IntSum => {
                    for word in row {
                        *total = total.wrapping_add(word.integer());
                    }
                }
                Fold::IntProduct => {
                    for word in row {
                        *total = total.wrapping_mul(word.integer());
                    }
                }
                _ => {
                    let top = greatest::<L, W>(row);
                    // A thread's pieces of a line come in any order.
                    if fold == Fold::ArgMax && (top.integer(), *best) > (*total, place as i64) {
                        *best = (place + position::<L, W>(row, top) as u64) as i64;
                    }
                    *total = top.integer().max(*total);
                }
            }
        }
    }
}

/// The greatest of some words, at least one.
#[inline(always)]
fn greatest<L: Simd, W: Word>(words: &[W]) -> W {
    /// Enough to hide the wait for a comparison and a selection.
    const CHAINS: usize = 4;
    let Some(last) = words.len().checked_sub(L::LANES) else {
        return words.iter().copied().fold(words[0], W::max);
    };
    let mut tops = [L::load(&words[last..]); CHAINS];
    let rounds = words.chunks_exact(CHAINS * L::LANES);
    for vector in rounds.remainder().chunks_exact(L::LANES) {
        tops[0] = tops[0].max(L::load(vector));
    }
    for round in rounds {
        for (chain, top) in tops.iter_mut().enumerate() {
            *top = top.max(L::load(&round[chain * L::LANES..]));
        }
    }
    let mut lanes = [words[0]; MOST_LANES];
    L::store(&mut lanes, tops[0].max(tops[1]).max(tops[2].max(tops[3])));
    let mut top = lanes[0];
    for &lane in &lanes[..L::LANES] {
        top = top.max(lane);
    }
    top
}

/// The index of the first of `words` that is `wanted`.
#[inline(always)]
fn position<L: Simd, W: Word>(words: &[W], wanted: W) -> usize {
    let mut start = 0;
    for vector in words.chunks_exact(L::LANES) {
        if L::any(L::load(vector).eq(wanted.integer()).0) {
            break;
        }
        start += L::LANES;
    }
    start + words[start..].iter().take_while(|&&word| word != wanted).count()
}

/// In loops that the compiler vectorises.
struct AddPlace<'a> {
    lines: &'a mut IntegerLines,
    words: Words<'a>,
    place: i64,
}

impl Kernel for AddPlace<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let Self { lines: IntegerLines { totals, places, fold, .. }, words, place } = self;
        let fold = *fold;
        on_words!(words, words => {
            if fold == Fold::ArgMax {
                for ((total, best), word) in totals.iter().zip(places.iter_mut()).zip(words) {
                    let is_tie = (word.integer() == *total) & (place < *best);
                    let is_better = i64::from((word.integer() > *total) | is_tie);
                    // A choice would become a masked store, which is slow.
                    *best ^= (*best ^ place) & -is_better;
                }
            }
            for (total, word) in totals.iter_mut().zip(words) {
                *total = combine(fold, *total, word.integer());
            }
        });
    }
}
