//! The places of keys in their stable order.
//!
//! A key and its place are packed into one word, and the words are sorted. Where a key's lowest bits
//! have no room, the runs that agree in the others are sorted again.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use super::quicksort::Wanted;
use super::{Key, Sorter, chunk_length, for_each, vectorised};
use crate::{Stopped, Team};

/// The bits of a packed word, which is never negative.
const WORD_BITS: u32 = 63;
/// A run of up to so many words is sorted where it lies, by looking its keys up.
const SHORT_RUN: usize = 8;
/// The keys that are compared with a bound at once.
const STRETCH: usize = 32;

/// How keys and places share a word.
#[derive(Clone, Copy)]
struct Packing {
    /// Keys count from this one.
    least: i64,
    /// Their lowest bits that are left out.
    dropped: u32,
    place_bits: u32,
}

impl Packing {
    #[inline(always)]
    fn distance(self, key: impl Key) -> u64 {
        key.into().wrapping_sub(self.least) as u64
    }

    #[inline(always)]
    fn dropped_bits(self, key: impl Key) -> u64 {
        self.distance(key) & ((1 << self.dropped) - 1)
    }

    #[inline(always)]
    fn word(self, key_bits: u64, place: usize) -> i64 {
        (key_bits << self.place_bits) as i64 | place as i64
    }

    #[inline(always)]
    fn place(self, word: i64) -> usize {
        (word & ((1 << self.place_bits) - 1)) as usize
    }

    #[inline(always)]
    fn agree(self, a: i64, b: i64) -> bool {
        (a ^ b) >> self.place_bits == 0
    }
}

impl<K: Key> Sorter<K> {
    /// For each line of `length` keys, their places in the line from the least key to the greatest.
    /// Equal keys keep their order.
    pub fn order_lines(
        &self,
        keys: &[K],
        length: usize,
        places: &mut [i64],
        team: Team,
    ) -> Result<(), Stopped> {
        if keys.len() == length
            && (self.order_monotonic(keys, places, team)?
                || self.order_by_counting(keys, places, team)?)
        {
            return Ok(());
        }
        let packing = self.packing(keys, length, team)?;
        let is_exact = self.pack(keys, length, packing, places, team)?;
        let words = Sorter::<i64>::new(self.cpu);
        let unpack = |words: &mut [i64]| {
            vectorised(
                self.cpu.isa,
                #[inline(always)]
                || words.iter_mut().for_each(|word| *word = packing.place(*word) as i64),
            );
        };
        if is_exact {
            return words.sort_lines(places, length, team, &unpack);
        }
        words.sort_lines(places, length, team, &|_| {})?;
        if keys.len() > length {
            for (keys, line) in keys.chunks(length).zip(places.chunks_mut(length)) {
                words.settle_runs(keys, packing, line);
            }
            unpack(places);
            return Ok(());
        }
        let mut stretches = Vec::new();
        let mut rest = places;
        while !rest.is_empty() {
            let last = rest[chunk_length(self.cpu).min(rest.len()) - 1];
            let end = rest.partition_point(|&word| word <= last || packing.agree(word, last));
            stretches.extend(rest.split_off_mut(..end));
        }
        for_each(team, stretches.into_iter(), |stretch| {
            words.settle_runs(keys, packing, stretch);
            unpack(stretch);
        })
    }

    /// Orders one line if its keys ascend, or strictly descend, and says whether they do.
    fn order_monotonic(&self, keys: &[K], places: &mut [i64], team: Team) -> Result<bool, Stopped> {
        let (first, step) = if keys.is_sorted() {
            (0, 1)
        } else if keys.is_sorted_by(|a, b| a > b) {
            (keys.len() as i64 - 1, -1)
        } else {
            return Ok(false);
        };
        let chunk = chunk_length(self.cpu);
        for_each(team, places.chunks_mut(chunk).enumerate(), |(index, places)| {
            let mut next = first + step * (index * chunk) as i64;
            for place in places {
                *place = next;
                next += step;
            }
        })?;
        Ok(true)
    }

    fn packing(&self, keys: &[K], length: usize, team: Team) -> Result<Packing, Stopped> {
        let least = AtomicI64::new(i64::MAX);
        let greatest = AtomicI64::new(i64::MIN);
        for_each(team, keys.chunks(chunk_length(self.cpu)), |keys| {
            let (low, high) = self.bounds(keys);
            least.fetch_min(low.into(), Ordering::Relaxed);
            greatest.fetch_max(high.into(), Ordering::Relaxed);
        })?;
        let least = least.into_inner();
        let key_bits = u64::BITS - greatest.into_inner().abs_diff(least).leading_zeros();
        let place_bits = length.next_power_of_two().ilog2();
        Ok(Packing {
            least,
            dropped: (key_bits + place_bits).saturating_sub(WORD_BITS),
            place_bits,
        })
    }

    /// Packs lines into `words`, and says whether all the bits that were dropped are 0.
    fn pack(
        &self,
        keys: &[K],
        length: usize,
        packing: Packing,
        words: &mut [i64],
        team: Team,
    ) -> Result<bool, Stopped> {
        let is_exact = AtomicBool::new(true);
        // Several lines are one chunk, so that a chunk begins a line or lies in the only one.
        let chunk = if keys.len() > length { keys.len() } else { chunk_length(self.cpu) };
        let chunks = keys.chunks(chunk).zip(words.chunks_mut(chunk)).enumerate();
        for_each(team, chunks, |(index, (keys, words))| {
            let lost = vectorised(
                self.cpu.isa,
                #[inline(always)]
                || {
                    #[expect(clippy::redundant_locals, reason = "a copy stays in registers")]
                    let packing = packing;
                    let first = index * chunk;
                    let mut lost = 0;
                    for (keys, words) in keys.chunks(length).zip(words.chunks_mut(length)) {
                        for (offset, (&key, word)) in keys.iter().zip(words).enumerate() {
                            let kept = packing.distance(key) >> packing.dropped;
                            *word = packing.word(kept, first + offset);
                            lost |= packing.dropped_bits(key);
                        }
                    }
                    lost
                },
            );
            if lost != 0 {
                is_exact.store(false, Ordering::Relaxed);
            }
        })?;
        Ok(is_exact.into_inner())
    }

    /// The first places that [`Self::order_lines`] gives for one line, as many as `places` holds.
    pub fn order_first(&self, keys: &[K], places: &mut [i64], team: Team) -> Result<(), Stopped> {
        let count = places.len();
        let bound = self.bound_of_first(keys, count, team)?;
        let candidates = vectorised(
            self.cpu.isa,
            #[inline(always)]
            || candidates(keys, bound, count),
        );
        let their_keys: Vec<_> = candidates.iter().map(|&place| keys[place]).collect();
        let mut order = vec![0; candidates.len()];
        self.order_lines(&their_keys, their_keys.len(), &mut order, team)?;
        for (place, &candidate) in places.iter_mut().zip(&order) {
            *place = candidates[candidate as usize] as i64;
        }
        Ok(())
    }

    /// A key that at least `count` keys do not exceed, and seldom many more. With the keys in rows,
    /// it is selected from the least of each column.
    fn bound_of_first(&self, keys: &[K], count: usize, team: Team) -> Result<K, Stopped> {
        // With four columns for each wanted key, about one in eight shares a column with another.
        let columns = (4 * count).next_multiple_of(2 * STRETCH).min(keys.len());
        let mut least = keys[..columns].to_vec();
        vectorised(
            self.cpu.isa,
            #[inline(always)]
            || {
                for row in keys[columns..].chunks(columns) {
                    least.iter_mut().zip(row).for_each(|(least, &key)| *least = key.min(*least));
                }
            },
        );
        self.arrange(&mut least, Wanted::Places(&[count - 1]), team, &|_| {})?;
        Ok(least[count - 1])
    }
}

/// The places of the keys below `bound`, and of the first `ties` that equal it.
#[inline(always)]
fn candidates<K: Key>(keys: &[K], bound: K, mut ties: usize) -> Vec<usize> {
    let mut places = Vec::new();
    for (index, stretch) in keys.chunks(STRETCH).enumerate() {
        let is_wanted = |key: K, ties: usize| (key < bound) | (key == bound) & (ties > 0);
        if let Some(whole) = stretch.first_chunk::<STRETCH>()
            && !whole.iter().fold(false, |any, &key| any | is_wanted(key, ties))
        {
            continue;
        }
        for (place, &key) in (index * STRETCH..).zip(stretch) {
            if is_wanted(key, ties) {
                ties -= usize::from(key == bound);
                places.push(place);
            }
        }
    }
    places
}

impl Sorter<i64> {
    /// Orders each run of sorted `words` that agree, by the bits that their `keys` dropped.
    fn settle_runs<K: Key>(&self, keys: &[K], packing: Packing, words: &mut [i64]) {
        let rest_of = |word: i64| packing.dropped_bits(keys[packing.place(word)]);
        for run in words.chunk_by_mut(|&a, &b| packing.agree(a, b)).filter(|run| run.len() > 1) {
            if run.len() <= SHORT_RUN || packing.dropped + packing.place_bits > WORD_BITS {
                run.sort_by_key(|&word| rest_of(word));
                continue;
            }
            run.iter_mut()
                .for_each(|word| *word = packing.word(rest_of(*word), packing.place(*word)));
            if !run.is_sorted() {
                self.arrange_here(run, Wanted::All);
            }
        }
    }
}
