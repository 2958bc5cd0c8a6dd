//! Dividing a range between threads. Each has a portion of its own, the same at every run, so that a
//! repeated call finds its data in that thread's cache. One that has finished takes pieces from the
//! back of the others' portions, so a thread that is late or slow holds nobody up.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isobit_threads::Padded;
use smallvec::SmallVec;

/// The portions that fit on the stack. With more threads, several share each.
const MOST_PORTIONS: usize = 64;

/// The pieces that are left of a portion: the first in the low half, and their end in the high half.
type Remaining = Padded<AtomicU64>;

#[derive(Clone, Copy)]
pub struct Portions<'a> {
    remaining: &'a [Remaining],
    start: u64,
    end: u64,
    /// The length of a piece: a multiple of the grain, such that pieces can be counted in 32 bits.
    piece: u64,
}

/// Where one thread takes its next piece.
pub struct Portion<'a> {
    all: Portions<'a>,
    own: usize,
    /// How many portions, from its own on, it has found empty.
    emptied: usize,
}

impl<'a> Portions<'a> {
    /// Calls `work` with `range`, which is not empty, divided between `threads`.
    pub fn with(range: Range<u64>, grain: u64, threads: usize, work: impl FnOnce(Portions)) {
        let length = range.end - range.start;
        let piece = grain * length.div_ceil(grain).div_ceil(u32::MAX.into());
        let pieces = length.div_ceil(piece);
        let count = threads.min(MOST_PORTIONS) as u64;
        // Rounding up favours the caller, which starts first.
        let first_of = |portion: u64| (pieces * portion).div_ceil(count);
        let mut remaining = SmallVec::<[Remaining; MOST_PORTIONS]>::new();
        for portion in 0..count {
            remaining.push(Padded((first_of(portion) | (first_of(portion + 1) << 32)).into()));
        }
        work(Portions { remaining: &remaining, start: range.start, end: range.end, piece });
    }

    pub fn of_rank(self, rank: usize) -> Portion<'a> {
        Portion { all: self, own: rank % self.remaining.len(), emptied: 0 }
    }
}

impl Portion<'_> {
    /// The first piece that is left of its own portion, or else the last of another's.
    pub fn take(&mut self) -> Option<Range<u64>> {
        let Portions { remaining, start, end, piece } = self.all;
        let bounds = |left: u64| (left & u64::from(u32::MAX), left >> 32);
        while self.emptied < remaining.len() {
            let is_own = self.emptied == 0;
            let shorten = |left: u64| {
                let (first, end) = bounds(left);
                (first < end).then(|| if is_own { left + 1 } else { left - (1 << 32) })
            };
            let portion = &remaining[(self.own + self.emptied) % remaining.len()];
            if let Ok(left) = portion.0.fetch_update(Relaxed, Relaxed, shorten) {
                let (first, after_last) = bounds(left);
                let from = start + piece * if is_own { first } else { after_last - 1 };
                return Some(from..end.min(from + piece));
            }
            self.emptied += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_ranks_take_each_piece_once() {
        for (length, grain, threads) in [(10, 3, 2), (1000, 7, 5), (500, 1, 100), (9, 1, 9)] {
            for present in [1, 2, threads] {
                Portions::with(5..5 + length, grain, threads, |all| {
                    let mut ranks: Vec<_> = (0..present).map(|rank| all.of_rank(rank)).collect();
                    let turn = |count: usize| ranks[count % present].take();
                    let mut taken: Vec<_> = (0..).map_while(turn).flatten().collect();
                    taken.sort_unstable();
                    assert!(taken.into_iter().eq(5..5 + length));
                });
            }
        }
    }

    #[test]
    fn a_range_of_more_pieces_than_32_bits_count_is_covered() {
        Portions::with(0..1 << 60, 3, 2, |all| {
            assert_eq!(all.of_rank(0).take().unwrap().start, 0);
            assert_eq!(all.piece % 3, 0);
            let mut thief = Portion { emptied: 1, ..all.of_rank(0) };
            assert_eq!(thief.take().unwrap().end, 1 << 60);
        });
    }
}
