//! The stable order of a line with few distinct keys, by counting them.
//!
//! Each chunk numbers its own keys. That gives every key of every chunk its range of the order, and
//! the chunks then fill their ranges side by side.

use std::slice::IterMut;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Key, Sorter, chunk_length, for_each};
use crate::{Stopped, Team};

/// The most distinct keys of a chunk: those that a byte can number.
const MOST_KEYS: usize = 1 << u8::BITS;
/// The logarithm of the hash table's size. It is so sparse that a probe is seldom repeated.
const TABLE_BITS: u32 = 12;
/// On a shorter line, finding that there are too many keys takes a noticeable part of the time.
const SHORTEST_LINE: usize = 1 << 12;

/// The keys of one chunk.
struct Tally<K> {
    /// For each place, its key's number.
    numbers: Vec<u8>,
    /// For each number, its key and how often that occurs.
    distinct: Vec<(K, usize)>,
}

impl<K: Key> Tally<K> {
    /// `None` if there are too many distinct keys.
    fn of(keys: &[K]) -> Option<Self> {
        // An entry is a number plus 1, or 0.
        let mut table = [0_u16; 1 << TABLE_BITS];
        let mut distinct = [(K::MIN, 0); MOST_KEYS];
        let mut found = 0;
        let mut numbers = vec![0; keys.len()];
        for (&key, number) in keys.iter().zip(&mut numbers) {
            // Fibonacci hashing. The keys of round floats differ only in their high bits.
            let bits = key.into() as u64;
            let mixed = (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mut entry = (mixed >> (u64::BITS - TABLE_BITS)) as usize;
            *number = loop {
                if table[entry] == 0 {
                    distinct.get_mut(found)?.0 = key;
                    found += 1;
                    table[entry] = found as u16;
                }
                let known = (table[entry] - 1) as u8;
                if distinct[usize::from(known)].0 == key {
                    break known;
                }
                entry = (entry + 1) % table.len();
            };
            distinct[usize::from(*number)].1 += 1;
        }
        Some(Self { numbers, distinct: distinct[..found].into() })
    }
}

impl<K: Key> Sorter<K> {
    /// Orders one line if it is long and has few distinct keys, and says whether it has.
    pub(super) fn order_by_counting(
        &self,
        keys: &[K],
        mut places: &mut [i64],
        team: Team,
    ) -> Result<bool, Stopped> {
        if keys.len() < SHORTEST_LINE {
            return Ok(false);
        }
        let chunk = chunk_length(self.cpu);
        let mut tallies: Vec<Option<Tally<K>>> = keys.chunks(chunk).map(|_| None).collect();
        let has_failed = AtomicBool::new(false);
        for_each(team, keys.chunks(chunk).zip(&mut tallies), |(keys, tally)| {
            if !has_failed.load(Ordering::Relaxed) {
                *tally = Tally::of(keys);
                has_failed.fetch_or(tally.is_none(), Ordering::Relaxed);
            }
        })?;
        let Some(tallies) = tallies.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };

        let mut entries = Vec::new();
        let mut ranges: Vec<Vec<IterMut<i64>>> = Vec::new();
        for (index, tally) in tallies.iter().enumerate() {
            let numbered = tally.distinct.iter().enumerate();
            entries.extend(numbered.map(|(number, &(key, count))| (key, index, number, count)));
            ranges.push(tally.distinct.iter().map(|_| IterMut::default()).collect());
        }
        entries.sort_unstable();
        for (_, index, number, count) in entries {
            let range = places.split_off_mut(..count).expect("each key was counted once");
            ranges[index][number] = range.iter_mut();
        }
        for_each(team, tallies.iter().zip(ranges).enumerate(), |(index, (tally, mut ranges))| {
            for (place, &number) in ((index * chunk) as i64..).zip(&tally.numbers) {
                *ranges[usize::from(number)].next().expect("each key was counted once") = place;
            }
        })?;
        Ok(true)
    }
}
