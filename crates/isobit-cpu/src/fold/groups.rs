//! One fold for each distinct key.

use foldhash::HashMap;
use isobit_ir::Fold;

use super::{Partial, Words};

/// The state of a fold in each group, in order of first appearance.
#[derive(Clone, Debug)]
pub struct Groups {
    empty: Partial,
    places: HashMap<i64, usize>,
    states: Vec<Partial>,
}

impl Groups {
    /// No groups yet. `double` says whether the words have 64 bits.
    pub fn new(fold: Fold, double: bool) -> Self {
        Self { empty: Partial::new(fold, double), places: HashMap::default(), states: Vec::new() }
    }

    fn state(&mut self, key: i64) -> &mut Partial {
        let place = *self.places.entry(key).or_insert_with(|| {
            self.states.push(self.empty.clone());
            self.states.len() - 1
        });
        &mut self.states[place]
    }

    /// Adds each element of `x`, and for a dot product of `y`, to the group of its key.
    pub fn feed(&mut self, keys: Words, x: Words, y: Words) {
        for index in 0..keys.count() {
            self.state(keys.integer(index)).push(x, y, index);
        }
    }

    /// Adds what other groups were fed. Only for folds whose order does not matter.
    pub fn merge(&mut self, other: &Self) {
        for (&key, &place) in &other.places {
            self.state(key).merge(&other.states[place]);
        }
    }

    /// The function from a key to its group's result.
    pub fn results(self) -> impl Fn(i64) -> i64 + Send + Sync {
        let (results, empty): (Vec<_>, _) =
            (self.states.iter().map(Partial::result).collect(), self.empty.result());
        let places = self.places;
        move |key| places.get(&key).map_or(empty, |&place| results[place])
    }
}
