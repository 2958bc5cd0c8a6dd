//! Quicksort and quickselect, on one thread or several.

use std::sync::{Mutex, PoisonError};

use super::{Key, Sorter, for_each, vectorised};
use crate::{Stopped, Team};

/// The fewest keys that a thread takes (a few microseconds), and the most (a few milliseconds,
/// after which it looks for an interrupt).
const PART_LENGTHS: (usize, usize) = (1 << 12, 1 << 20);
/// The keys of which a pivot is the median, in a short part and in a long one. Every network of the
/// largest size takes as many.
const SAMPLES: (usize, usize) = (16, 64);
/// A longer part repays the larger sample.
const ROUGH_PIVOTS: usize = 1 << 12;

/// The places whose keys must end up as sorting would leave them.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    All,
    /// These, in ascending order.
    Places(&'a [usize]),
}

/// Keys that are in their place as a whole, but not among themselves.
struct Part<'a, K> {
    keys: &'a mut [K],
    /// The place of the first.
    start: usize,
    /// No key is outside these.
    floor: K,
    ceiling: K,
    /// How often it may still be split. After that the pivots were bad, and the standard library,
    /// whose worst case is n log n, takes over.
    splits: u32,
}

impl<'a, K: Key> Part<'a, K> {
    fn whole(keys: &'a mut [K]) -> Self {
        let splits = 2 * keys.len().max(1).ilog2();
        Self { keys, start: 0, floor: K::MIN, ceiling: K::MAX, splits }
    }

    #[inline]
    fn is_done(&self, wanted: Wanted) -> bool {
        let is_unwanted = |places: &[usize]| {
            let next = places.get(places.partition_point(|&place| place < self.start));
            next.is_none_or(|&place| place >= self.start + self.keys.len())
        };
        self.floor >= self.ceiling
            || self.keys.len() < 2
            || matches!(wanted, Wanted::Places(places) if is_unwanted(places))
    }
}

impl<K: Key> Sorter<K> {
    /// Whether a line of this length is sorted as soon as anything is selected from it.
    pub fn is_short(&self, length: usize) -> bool {
        length <= self.routines.few()
    }

    /// The least and the greatest of some keys.
    pub(super) fn bounds(&self, keys: &[K]) -> (K, K) {
        vectorised(
            self.cpu.isa,
            #[inline(always)]
            || {
                let widen = |(low, high): (K, K), &key: &K| (low.min(key), high.max(key));
                keys.iter().fold((K::MAX, K::MIN), widen)
            },
        )
    }

    /// Sorts each line of `length` keys, and calls `finish` with all the keys, a stretch at a time.
    pub fn sort_lines(
        &self,
        keys: &mut [K],
        length: usize,
        team: Team,
        finish: &(dyn Fn(&mut [K]) + Sync),
    ) -> Result<(), Stopped> {
        if !self.is_short(length) {
            let sort = |line| self.arrange(line, Wanted::All, team, finish);
            return keys.chunks_mut(length).try_for_each(sort);
        }
        // A network's registers reach into the next lines, and a load there would wait for its
        // stores. So lines take their turns out of that reach.
        let reach = length.next_power_of_two().max(self.routines.lanes).div_ceil(length);
        let network = self.routines.network(length);
        for first in 0..reach {
            keys.chunks_exact_mut(length).skip(first).step_by(reach).for_each(network);
        }
        finish(keys);
        Ok(())
    }

    /// Puts the `wanted` keys in their places, and calls `finish` as [`Self::sort_lines`] does.
    pub fn arrange(
        &self,
        keys: &mut [K],
        wanted: Wanted,
        team: Team,
        finish: &(dyn Fn(&mut [K]) + Sync),
    ) -> Result<(), Stopped> {
        // Three or more parts for each thread leave a slow one little to finish alone.
        let longest = match team.threads {
            _ if self.cpu.stressed => self.routines.few(),
            1 => PART_LENGTHS.1,
            threads => (keys.len() / (3 * threads)).clamp(PART_LENGTHS.0, PART_LENGTHS.1),
        };
        let mut whole = Part::whole(keys);
        if whole.keys.is_sorted() {
            finish(whole.keys);
            return Ok(());
        }
        let complete = |part: &mut Part<K>| {
            self.arrange_part(Part { keys: part.keys, ..*part }, wanted);
            finish(part.keys);
        };
        if whole.keys.len() <= longest {
            complete(&mut whole);
            return Ok(());
        }
        let mut parts = vec![whole];
        loop {
            let is_long = |part: &mut Part<K>| {
                part.keys.len() > longest && part.splits > 0 && !part.is_done(wanted)
            };
            let long: Vec<_> = parts.extract_if(.., is_long).collect();
            if long.is_empty() {
                return for_each(team, parts.iter_mut(), complete);
            }
            let found = Mutex::new(parts);
            for_each(team, long.into_iter(), |part| {
                let halves = self.split(part);
                found.lock().unwrap_or_else(PoisonError::into_inner).extend(halves);
            })?;
            parts = found.into_inner().unwrap_or_else(PoisonError::into_inner);
            // In order, a thread mostly gets the keys that are in its cache.
            parts.sort_unstable_by_key(|part| part.start);
        }
    }

    /// [`Self::arrange`] on this thread.
    pub(super) fn arrange_here(&self, keys: &mut [K], wanted: Wanted) {
        self.arrange_part(Part::whole(keys), wanted);
    }

    fn arrange_part(&self, mut part: Part<K>, wanted: Wanted) {
        while !part.is_done(wanted) {
            if self.is_short(part.keys.len()) {
                return self.routines.network(part.keys.len())(part.keys);
            }
            if part.splits == 0 {
                return part.keys.sort_unstable();
            }
            let [low, high] = self.split(part);
            self.arrange_part(low, wanted);
            part = high;
        }
    }

    /// The keys below a pivot, and the others. The part is not short, and not done.
    fn split<'a>(&self, part: Part<'a, K>) -> [Part<'a, K>; 2] {
        let Part { keys, start, mut floor, mut ceiling, splits } = part;
        let mut room = [K::MIN; SAMPLES.1];
        let sample = self.sample(keys, &mut room);
        if sample.first() == sample.last() {
            // All may be equal, which reading them shows sooner than splitting would.
            (floor, ceiling) = self.bounds(keys);
        }
        let mut pivot = sample[sample.len() / 2];
        let mut below = 0;
        if floor < ceiling {
            // Nothing is below the floor, so its own keys are split off, and are done.
            pivot = pivot.max(K::from_word(floor.into() + 1));
            below = (self.routines.partition)(keys, pivot);
        }
        let (low, high) = keys.split_at_mut(below);
        let last = K::from_word(pivot.into().wrapping_sub(1));
        let splits = splits - 1;
        [
            Part { keys: low, start, floor, ceiling: last, splits },
            Part { keys: high, start: start + below, floor: pivot, ceiling, splits },
        ]
    }

    /// A key from each of some equal stretches, sorted.
    fn sample<'a>(&self, keys: &[K], room: &'a mut [K; SAMPLES.1]) -> &'a [K] {
        let count = if keys.len() > ROUGH_PIVOTS { SAMPLES.1 } else { SAMPLES.0 };
        let stretch = keys.len() >> count.trailing_zeros();
        let sample = &mut room[..count];
        for (index, key) in sample.iter_mut().enumerate() {
            // In 256ths of the stretch. It is irregular, so that no period of the keys meets it.
            let shift = index * index * 157 % 256;
            *key = keys[index * stretch + shift * stretch / 256];
        }
        self.routines.network(count)(sample);
        sample
    }
}
