//! Numbering the distinct keys of groups.

use foldhash::HashMap;

use crate::Stopped;

/// The distinct keys, numbered in order of first appearance.
///
/// Keys are mostly small whole numbers or lie close together. Those in a window near the first index a
/// table, and only the others are hashed.
#[derive(Clone, Debug)]
pub struct Keys {
    /// Each number's key.
    keys: Vec<i64>,
    /// The window's first key, and its length.
    start: i64,
    window: usize,
    /// For each key of the window up to the greatest so far, its number plus 1, or 0.
    table: Vec<u32>,
    hashed: HashMap<i64, u32>,
}

impl Keys {
    /// No keys yet. The table will have at most `window` entries.
    pub fn new(window: usize) -> Self {
        Self { keys: Vec::new(), start: 0, window, table: Vec::new(), hashed: HashMap::default() }
    }

    /// Each number's key.
    pub fn all(&self) -> &[i64] {
        &self.keys
    }

    /// Takes [`Keys::all`], for its memory. Afterwards keys can only be found.
    pub fn take_list(&mut self) -> Vec<i64> {
        std::mem::take(&mut self.keys)
    }

    /// The key's place in the window, which is past its end if it is outside.
    #[inline(always)]
    fn place(&self, key: i64) -> usize {
        key.wrapping_sub(self.start) as usize
    }

    /// The number of a key, if it has one.
    #[inline(always)]
    pub fn find(&self, key: i64) -> Option<u32> {
        match self.table.get(self.place(key)) {
            Some(entry) => entry.checked_sub(1),
            None => self.hashed.get(&key).copied(),
        }
    }

    /// The number of a key, which is the next one if it is new.
    #[inline(always)]
    pub fn number(&mut self, key: i64) -> Result<u32, Stopped> {
        self.find(key).map_or_else(|| self.insert(key), Ok)
    }

    #[inline(never)]
    fn insert(&mut self, key: i64) -> Result<u32, Stopped> {
        /// The most entries before a first key that is not small. They are all cleared.
        const BELOW_FIRST: usize = 1 << 15;
        if self.keys.is_empty() && self.place(key) >= self.window {
            self.start = key.wrapping_sub(BELOW_FIRST.min(self.window / 2) as i64);
        }
        // Each list grows to twice its size.
        let no_room = Stopped::memory::<(i64, i64)>(2 * self.keys.len());
        let count = u32::try_from(self.keys.len() + 1).map_err(|_| no_room)?;
        self.keys.try_reserve(1).map_err(|_| no_room)?;
        self.keys.push(key);
        let place = self.place(key);
        if place < self.window {
            let missing = (place + 1).saturating_sub(self.table.len());
            self.table.try_reserve(missing).map_err(|_| Stopped::memory::<u32>(2 * place))?;
            self.table.resize(self.table.len() + missing, 0);
            self.table[place] = count;
        } else {
            self.hashed.try_reserve(1).map_err(|_| no_room)?;
            self.hashed.insert(key, count - 1);
        }
        Ok(count - 1)
    }
}
