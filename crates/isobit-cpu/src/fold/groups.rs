//! One fold for each distinct key.

use foldhash::HashMap;
use isobit_ir::Fold;
use isobit_math::Width;
use isobit_math::exact_sum::{Precision, Statistic};

use super::fixed_point::Scale;
use super::keys::Keys;
use super::{Partial, Word, Words, float_word, on_words};
use crate::threads::Watch;
use crate::{Stopped, TILE};

/// The keys that a table looks up, where the number of rows is not known.
const USUAL_WINDOW: usize = 1 << 16;
/// The most that it looks up.
const LARGEST_WINDOW: u64 = 1 << 24;

/// The state of a fold in each group, in order of first appearance.
#[derive(Clone, Debug)]
pub struct Groups {
    empty: Partial,
    keys: Keys,
    /// The number of groups, if each key is its group's number. `keys` is then empty.
    bins: Option<u32>,
    states: States,
}

/// A state for each key's number.
#[derive(Clone, Debug)]
enum States {
    /// For any fold.
    General(Vec<Partial>),
    /// For [`Fold::IntSum`], which counts too.
    Integers(Vec<i64>),
    /// For [`Fold::Max`].
    Greatest(Vec<i64>),
    /// For the sum or mean of floats.
    Floats(FloatSums),
}

impl States {
    fn len(&self) -> usize {
        match self {
            Self::General(states) => states.len(),
            Self::Integers(words) | Self::Greatest(words) => words.len(),
            Self::Floats(floats) => floats.sums.len(),
        }
    }
}

/// A tenth of the memory of general states, so that many more groups stay in the cache.
#[derive(Clone, Debug, Default)]
struct FloatSums {
    /// It is chosen by the first terms that are not zeros.
    scale: Option<Scale>,
    /// The sum and the number of the terms that fit the scale.
    sums: Vec<(i128, u64)>,
    /// The other terms, for the groups that have any.
    others: HashMap<u32, Partial>,
}

/// Lengthens `list` to `len`, if there is room.
fn grow<T: Clone>(list: &mut Vec<T>, len: usize, value: &T) -> Result<(), Stopped> {
    list.try_reserve(len - list.len()).map_err(|_| Stopped::memory::<T>(2 * len))?;
    list.resize(len, value.clone());
    Ok(())
}

impl FloatSums {
    fn scale(&self) -> Scale {
        self.scale.unwrap_or(Scale::ANY)
    }

    fn choose_scale(&mut self, sample: Words) {
        self.scale = self.scale.or_else(|| Scale::fitting(sample));
    }

    #[cold]
    fn others(&mut self, number: u32, empty: &Partial) -> Result<&mut Partial, Stopped> {
        let no_room = Stopped::memory::<Partial>(2 * self.others.len());
        self.others.try_reserve(1).map_err(|_| no_room)?;
        Ok(self.others.entry(number).or_insert_with(|| empty.clone()))
    }

    /// Adds a multiple that stands for `count` terms, unless the sum would overflow.
    #[inline(always)]
    fn try_add(&mut self, number: u32, multiple: i128, count: u64) -> Option<()> {
        let (sum, terms) = &mut self.sums[number as usize];
        *sum = sum.checked_add(multiple)?;
        *terms += count;
        Some(())
    }

    fn feed(&mut self, numbers: &[u32], x: Words, empty: &Partial) -> Result<(), Stopped> {
        self.choose_scale(x);
        let multiple = self.scale().multiples();
        on_words!(x, words => for (index, (&number, word)) in numbers.iter().zip(words).enumerate() {
            if multiple(word.float()).and_then(|term| self.try_add(number, term, 1)).is_none() {
                self.others(number, empty)?.push(x, x, index);
            }
        });
        Ok(())
    }

    /// Adds all the terms of one group to `state`.
    fn add_to(&self, state: &mut Partial, number: u32) {
        let (sum, count) = self.sums[number as usize];
        self.scale().add_to(&mut state.moments.sum, sum);
        state.moments.count += count;
        self.others.get(&number).into_iter().for_each(|others| state.merge(others));
    }

    /// Adds the group `theirs` of `other` to the group `ours`.
    fn merge(
        &mut self,
        ours: u32,
        other: &Self,
        theirs: u32,
        empty: &Partial,
    ) -> Result<(), Stopped> {
        let (sum, count) = other.sums[theirs as usize];
        let is_alike = self.scale == other.scale && !other.others.contains_key(&theirs);
        if !is_alike || self.try_add(ours, sum, count).is_none() {
            other.add_to(self.others(ours, empty)?, theirs);
        }
        Ok(())
    }

    fn result(&self, number: u32, empty: &Partial) -> i64 {
        let sum = self.sums[number as usize].0;
        if let Fold::Exact { statistic: Statistic::Sum, precision, .. } = empty.fold
            && !self.others.contains_key(&number)
        {
            // The cast rounds. A sum that is subnormal in its type is not rounded at all.
            match precision {
                Precision::Double => return float_word(self.scale().value(sum as f64), precision),
                Precision::Single => {
                    return float_word(self.scale().value((sum as f32).into()), precision);
                }
                Precision::Half | Precision::Bfloat => {}
            }
        }
        let mut state = empty.clone();
        self.add_to(&mut state, number);
        state.result()
    }
}

impl Groups {
    /// No groups yet.
    pub fn new(fold: Fold, width: Width) -> Self {
        let states = match fold {
            Fold::IntSum => States::Integers(Vec::new()),
            Fold::Max => States::Greatest(Vec::new()),
            Fold::Exact { statistic: Statistic::Sum | Statistic::Mean, .. } => {
                States::Floats(FloatSums::default())
            }
            _ => States::General(Vec::new()),
        };
        Self { empty: Partial::new(fold, width), keys: Keys::new(USUAL_WINDOW), bins: None, states }
    }

    /// [`Groups::new`] for so many rows, whose first operands are like `sample`. Its clones merge quickly.
    pub(crate) fn for_rows(fold: Fold, width: Width, rows: u64, sample: Words) -> Self {
        let keys = Keys::new(rows.saturating_mul(2).min(LARGEST_WINDOW) as usize);
        let mut groups = Self { keys, ..Self::new(fold, width) };
        if let States::Floats(sums) = &mut groups.states {
            sums.choose_scale(sample);
        }
        groups
    }

    /// [`Groups::for_rows`] for keys that are below `count`, each of which is its group's number.
    pub(crate) fn for_bins(fold: Fold, width: Width, count: u32, sample: Words) -> Self {
        Self { bins: Some(count), ..Self::for_rows(fold, width, 0, sample) }
    }

    fn count(&self) -> usize {
        self.bins.map_or(self.keys.all().len(), |count| count as usize)
    }

    /// The plain twin of [`Groups::new`]: every key is hashed, and every state is general.
    pub(crate) fn plain(fold: Fold, width: Width) -> Self {
        Self { keys: Keys::new(0), states: States::General(Vec::new()), ..Self::new(fold, width) }
    }

    /// Gives the numbers of at most a tile of keys, each of which then has a state.
    fn number<'a>(&mut self, keys: Words, room: &'a mut [u32; TILE]) -> Result<&'a [u32], Stopped> {
        if self.bins.is_some() {
            on_words!(keys, keys => for (number, key) in room.iter_mut().zip(keys) {
                *number = key.integer() as u32;
            });
        } else {
            on_words!(keys, keys => for (number, key) in room.iter_mut().zip(keys) {
                *number = self.keys.number(key.integer())?;
            });
        }
        let count = self.count();
        match &mut self.states {
            States::General(states) => grow(states, count, &self.empty),
            States::Integers(totals) => grow(totals, count, &0),
            States::Greatest(words) => grow(words, count, &self.empty.word),
            States::Floats(floats) => grow(&mut floats.sums, count, &(0, 0)),
        }?;
        Ok(&room[..keys.count()])
    }

    /// Adds each element of `x`, and for a dot product of `y`, to the group of its key.
    pub fn feed(&mut self, keys: Words, x: Words, y: Words) -> Result<(), Stopped> {
        let mut room = [0; TILE];
        for start in (0..keys.count()).step_by(TILE) {
            let count = TILE.min(keys.count() - start);
            let numbers = self.number(keys.part(start, count), &mut room)?;
            let (x, y) = (x.part(start, count), y.part(start, count));
            match &mut self.states {
                States::General(states) => {
                    for (index, &number) in numbers.iter().enumerate() {
                        states[number as usize].push(x, y, index);
                    }
                }
                States::Integers(totals) => {
                    on_words!(x, words => for (&number, word) in numbers.iter().zip(words) {
                        let total = &mut totals[number as usize];
                        *total = total.wrapping_add(word.integer());
                    });
                }
                States::Greatest(greatest) => {
                    on_words!(x, words => for (&number, word) in numbers.iter().zip(words) {
                        let greatest = &mut greatest[number as usize];
                        *greatest = word.integer().max(*greatest);
                    });
                }
                States::Floats(sums) => sums.feed(numbers, x, &self.empty)?,
            }
        }
        Ok(())
    }

    /// Adds what a clone was fed. Only for folds whose order does not matter.
    pub(crate) fn merge(&mut self, other: &Self, watch: &Watch) -> Result<(), Stopped> {
        let mut room = [0; TILE];
        for start in (0..other.states.len()).step_by(TILE) {
            let count = TILE.min(other.states.len() - start);
            watch.count(count)?;
            let numbered: [i64; TILE] = std::array::from_fn(|index| (start + index) as i64);
            let keys = if other.bins.is_some() { &numbered } else { &other.keys.all()[start..] };
            let numbers = self.number(Words::Wide(&keys[..count]), &mut room)?;
            for (theirs, &ours) in (start..).zip(numbers) {
                match (&mut self.states, &other.states) {
                    (States::General(states), States::General(others)) => {
                        states[ours as usize].merge(&others[theirs]);
                    }
                    (States::Integers(totals), States::Integers(others)) => {
                        totals[ours as usize] = totals[ours as usize].wrapping_add(others[theirs]);
                    }
                    (States::Greatest(words), States::Greatest(others)) => {
                        words[ours as usize] = words[ours as usize].max(others[theirs]);
                    }
                    (States::Floats(sums), States::Floats(others)) => {
                        sums.merge(ours, others, theirs as u32, &self.empty)?;
                    }
                    _ => unreachable!("clones have one kind of state"),
                }
            }
        }
        Ok(())
    }

    /// The result of the group with this number.
    pub(crate) fn result(&self, number: u32) -> i64 {
        match &self.states {
            States::General(states) => states[number as usize].result(),
            States::Integers(words) | States::Greatest(words) => words[number as usize],
            States::Floats(sums) => sums.result(number, &self.empty),
        }
    }

    /// The function from a key to its group's result.
    pub fn results(self) -> impl Fn(i64) -> i64 + Send + Sync {
        self.results_unless(None).expect("nothing interrupts it")
    }

    /// [`Groups::results`], unless `interrupt` gives true meanwhile.
    pub(crate) fn results_unless(
        mut self,
        interrupt: Option<&dyn Fn() -> bool>,
    ) -> Result<impl Fn(i64) -> i64 + Send + Sync + use<>, Stopped> {
        let mut results = self.keys.take_list();
        for (number, result) in results.iter_mut().enumerate() {
            if number.is_multiple_of(TILE) && interrupt.is_some_and(|stop| stop()) {
                return Err(Stopped::Interrupted);
            }
            *result = self.result(number as u32);
        }
        let empty = self.empty.result();
        let keys = self.keys;
        Ok(move |key| keys.find(key).map_or(empty, |number| results[number as usize]))
    }
}
