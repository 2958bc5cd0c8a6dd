//! The keys of given ranks in a window that moves along a span of keys.
//!
//! The span is ordered once. The window is then a set of ranks in the span, in which a cursor takes
//! a step or two for each move of the window.

use super::{Key, Sorter};
use crate::{Stopped, Team};

const BITS: usize = u64::BITS as usize;

/// A set of small numbers as a tree of bits, which finds a number's neighbours in a few steps.
#[derive(Default)]
struct BitTree {
    /// A bit for each number, and then a bit for each word of the level before that is not 0.
    levels: Vec<Vec<u64>>,
}

impl BitTree {
    /// Makes it empty, with room for the numbers up to `last`.
    fn reset(&mut self, mut last: usize) {
        self.levels.resize_with(last.max(1).ilog(BITS) as usize + 1, Vec::new);
        for level in &mut self.levels {
            last /= BITS;
            level.clear();
            level.resize(last + 1, 0);
        }
    }

    #[inline]
    fn insert(&mut self, mut number: usize) {
        for level in &mut self.levels {
            level[number / BITS] |= 1 << (number % BITS);
            number /= BITS;
        }
    }

    #[inline]
    fn remove(&mut self, mut number: usize) {
        let mut is_gone = true;
        for level in &mut self.levels {
            level[number / BITS] &= !(u64::from(is_gone) << (number % BITS));
            is_gone = level[number / BITS] == 0;
            number /= BITS;
        }
    }

    /// The least member of a level from `number` on. There is one.
    #[inline]
    fn first_from(&self, level: usize, number: usize) -> usize {
        let words = &self.levels[level];
        let later = words[number / BITS] >> (number % BITS);
        if later != 0 {
            return number + later.trailing_zeros() as usize;
        }
        let word = self.first_from(level + 1, number / BITS + 1);
        word * BITS + words[word].trailing_zeros() as usize
    }

    /// The greatest member of a level up to `number`. There is one.
    #[inline]
    fn last_up_to(&self, level: usize, number: usize) -> usize {
        let words = &self.levels[level];
        let earlier = words[number / BITS] << (BITS - 1 - number % BITS);
        if earlier != 0 {
            return number - earlier.leading_zeros() as usize;
        }
        let word = self.last_up_to(level + 1, number / BITS - 1);
        word * BITS + words[word].ilog2() as usize
    }
}

/// What one thread keeps from span to span.
#[derive(Default)]
pub struct MovingWindow {
    members: BitTree,
}

impl MovingWindow {
    /// For each of the last `wanted.len()` places of `keys`, finds among the `window` keys that end
    /// there the one of rank `wanted`, and the next. The greatest key stands for one that is lacking.
    ///
    /// Fewer than `window` keys come before those places. `room` has two words for each key.
    pub fn select<K: Key>(
        &mut self,
        sorter: &Sorter<K>,
        (keys, wanted): (&[K], &[i64]),
        window: usize,
        room: &mut [i64],
        [lower, upper]: [&mut [K]; 2],
    ) -> Result<(), Stopped> {
        let (places, ranks) = room.split_at_mut(keys.len());
        sorter.order_lines(keys, keys.len(), places, Team::ALONE)?;
        for (rank, &place) in (0..).zip(&*places) {
            ranks[place as usize] = rank;
        }
        let key_of = |rank: usize| places.get(rank).map_or(K::MAX, |&place| keys[place as usize]);

        // The end is always a member, so a search finds one.
        let members = &mut self.members;
        members.reset(keys.len());
        members.insert(keys.len());
        let lead = keys.len() - wanted.len();
        ranks[..lead].iter().for_each(|&rank| members.insert(rank as usize));
        // So many members are below the cursor.
        let mut cursor = 0;
        let mut below = 0;
        for (index, &wanted) in wanted.iter().enumerate() {
            let place = lead + index;
            let entering = ranks[place] as usize;
            members.insert(entering);
            below += usize::from(entering < cursor);
            if place >= window {
                let leaving = ranks[place - window] as usize;
                members.remove(leaving);
                below -= usize::from(leaving < cursor);
            }
            let wanted = (wanted as usize).min(place).min(window - 1);
            while below > wanted {
                cursor = members.last_up_to(0, cursor - 1);
                below -= 1;
            }
            cursor = members.first_from(0, cursor);
            while below < wanted {
                cursor = members.first_from(0, cursor + 1);
                below += 1;
            }
            lower[index] = key_of(cursor);
            upper[index] = key_of(members.first_from(0, cursor + 1));
        }
        Ok(())
    }
}
