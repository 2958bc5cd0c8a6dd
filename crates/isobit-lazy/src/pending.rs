//! The calls that are waiting, and the bounds on them.

use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};

use isobit::{Error, Result};

use crate::value::{History, Pass, Read, Value};
use crate::{Array, Engine};

/// The most calls that wait. It bounds a program, and the search for a value's readers.
const MOST_CALLS: usize = 256;
/// A chain this long is computed where its first call recurs, so that a loop is cut at the same step
/// each time and reuses its plan.
const LONG_CHAIN: u32 = 24;
const LONGEST_CHAIN: u32 = 48;
/// A chain of this many operations at a place is long at half the length: fusing more saves little,
/// and takes long to compile.
const COSTLY_CHAIN: u64 = 256;
/// A chain this long is computed once it is rolled or sliced. A stencil would store it anyway, and this
/// cuts the stencil's loop between its steps.
const ROLLED_CHAIN: u32 = 4;
const SLICED_CHAIN: u32 = 12;
/// The most passes over memory that wait for each other.
const MOST_PASSES: u32 = 4;
/// Pending calls may keep this much alive that no array names, beyond twice their own results.
const FREELY_RETAINED: u64 = 16 << 20;
/// What they keep is counted again once this much has been allocated or recorded as an operand.
const BYTES_BETWEEN_COUNTS: u64 = 16 << 20;

#[derive(Default)]
pub struct Pending {
    /// Each after those that it uses. Some have since been computed or dropped.
    values: RefCell<Vec<Weak<Value>>>,
    /// The length at which the list is next pruned.
    next_pruning: Cell<usize>,
    /// The bytes of the computed operands since the last count.
    uncounted: Cell<u64>,
}

impl Pending {
    #[inline]
    pub fn push(&self, value: &Rc<Value>) {
        let mut values = self.values.borrow_mut();
        // Calls that run at their line never reach a pruning, and each entry keeps an allocation.
        while values.pop_if(|last| last.upgrade().is_none_or(|last| !last.is_pending())).is_some() {
        }
        values.push(Rc::downgrade(value));
    }

    /// Forgets what has been computed or dropped, and gives the number of the rest.
    pub fn prune(&self) -> usize {
        let mut values = self.values.borrow_mut();
        values.retain(|value| value.upgrade().is_some_and(|value| value.is_pending()));
        values.len()
    }

    /// Calls `visit` with each pending value, after those that it uses. It records nothing.
    pub fn each(&self, mut visit: impl FnMut(&Rc<Value>)) {
        self.values.borrow_mut().retain(|value| {
            value.upgrade().filter(|value| value.is_pending()).inspect(&mut visit).is_some()
        });
    }

    /// Those that an array names, the oldest first.
    fn held(&self) -> Vec<Weak<Value>> {
        let mut held = Vec::new();
        self.each(|value| held.extend(value.is_held().then(|| Rc::downgrade(value))));
        held
    }
}

/// The bytes that only pending calls keep alive, among those behind `value` that `pass` has not met.
fn retained(value: &Value, pass: Pass) -> u64 {
    if value.mark(pass).is_some() {
        return 0;
    }
    value.set_mark(pass, 0);
    match value.node() {
        Some(node) => node.reads().map(|read| retained(&read.value, pass)).sum(),
        None if value.is_held() => 0,
        None => value.bytes,
    }
}

/// A new value, or one of its operands, if the chain behind it has grown long enough.
#[inline]
fn overdue(value: &Rc<Value>) -> Option<Rc<Value>> {
    let node = value.node()?;
    let History { depth, first, passes, work } = node.history;
    if depth <= ROLLED_CHAIN {
        return None;
    }
    let is_costly = depth >= LONG_CHAIN / 2 && work / value.geometry.size() >= COSTLY_CHAIN;
    let recurs = first == node.signature.id && (depth >= LONG_CHAIN || is_costly);
    if recurs || depth >= LONGEST_CHAIN || passes > MOST_PASSES {
        return Some(value.clone());
    }
    let is_stencil = |read: &&Read| {
        let depth = read.value.history().map_or(0, |history| history.depth);
        let is_sliced = || read.geometry.distinct() < read.value.geometry.size();
        depth >= ROLLED_CHAIN && node.signature.rolled.is_some()
            || depth >= SLICED_CHAIN && is_sliced()
    };
    node.reads().find(is_stencil).map(|read| read.value.clone())
}

impl Engine {
    /// Computes the storage of an operand, where its view is better read from memory than fused: it
    /// takes a small part, or other parts have been computed before.
    #[inline]
    pub(crate) fn prepare_to_read(&self, array: &Array) -> Result<()> {
        let view = &array.geometry;
        let is_unsuited = |value: Ref<Rc<Value>>| {
            value.node().is_some_and(|node| {
                !view.is_same(&value.geometry)
                    && (view.dtype != value.geometry.dtype
                        || 2 * view.distinct() < value.geometry.size()
                        || node.was_computed.get() && view.distinct() < value.geometry.size())
            })
        };
        if is_unsuited(array.value()) { self.compute(&[array]) } else { Ok(()) }
    }

    /// Computes what has waited long enough, now that `array` has been recorded.
    #[inline]
    pub(crate) fn keep_within_bounds(&self, array: &Array) -> Result<()> {
        if let Some(node) = array.value().node() {
            let computed = node.reads().filter(|read| !read.value.is_pending());
            let bytes: u64 = computed.map(|read| read.geometry.bytes().min(read.value.bytes)).sum();
            self.pending.uncounted.update(|so_far| so_far.saturating_add(bytes));
        }
        let due = || overdue(&array.value());
        if due().is_some() {
            self.pending.each(|value| value.refresh_history());
            self.compute_values(due().as_slice())?;
        }
        if self.pending.values.borrow().len() >= self.pending.next_pruning.get() {
            self.limit_calls()?;
            self.limit_bytes(array)?;
        } else if self.pending.uncounted.get() >= BYTES_BETWEEN_COUNTS {
            self.limit_bytes(array)?;
        }
        Ok(())
    }

    #[cold]
    fn limit_calls(&self) -> Result<()> {
        if self.pending.prune() > MOST_CALLS {
            for value in self.pending.held().iter().filter_map(Weak::upgrade) {
                match self.compute_values(&[value]) {
                    // An array that is too large to store is no fault of the present line.
                    Err(Error::Memory(_)) => continue,
                    outcome => outcome?,
                }
                if self.pending.prune() <= MOST_CALLS / 2 {
                    break;
                }
            }
        }
        self.pending.next_pruning.set(self.pending.prune() + MOST_CALLS / 4);
        Ok(())
    }

    /// Computes the arrays that keep much more alive than they would take. The newest may be the
    /// middle of an expression, and is allowed more.
    #[cold]
    fn limit_bytes(&self, newest: &Array) -> Result<()> {
        self.pending.uncounted.set(0);
        let pass = self.new_pass();
        let mut total = 0;
        self.pending.each(|value| total += retained(value, pass));
        if total <= FREELY_RETAINED {
            return Ok(());
        }
        for value in self.pending.held().iter().filter_map(Weak::upgrade) {
            let allowed = if Rc::ptr_eq(&value, &newest.value()) { 3 } else { 2 };
            if retained(&value, self.new_pass()) / allowed > value.bytes {
                self.compute_values(&[value])?;
            }
        }
        Ok(())
    }
}
