//! Small arrays that were dropped lately, whose three allocations the next results take.

use std::cell::RefCell;
use std::rc::Rc;

use crate::DeviceId;
use crate::array::Storage;
use crate::geometry::Geometry;
use crate::memory::Loan;

/// More than the temporaries that one statement has alive.
const KEPT: usize = 8;
/// A result takes a block with up to twice its bytes, and these.
const SLACK: u64 = 64;

struct Spares {
    /// The bytes that each one's block can hold, or 0 where there is none.
    capacities: [u64; KEPT],
    storages: [Option<Rc<Storage>>; KEPT],
    /// The place that was last given up to a newcomer.
    turn: usize,
}

thread_local! {
    static SPARES: RefCell<Spares> = const {
        RefCell::new(Spares { capacities: [0; KEPT], storages: [const { None }; KEPT], turn: 0 })
    };
}

/// Keeps a storage if nothing else can reach it or its value, which is a block of the heap.
#[inline]
pub fn keep(mut storage: Rc<Storage>) {
    let capacity = |storage: &mut Rc<Storage>| {
        let value = Rc::get_mut(Rc::get_mut(storage)?.0.get_mut())?;
        let memory = value.memory.get_mut();
        let is_plain = memory.gpu.is_none() && matches!(memory.loan, Loan::None);
        let block = memory
            .host
            .as_ref()
            .filter(|block| is_plain && block.start() == value.address.get())?;
        block.heap_capacity().filter(|&capacity| capacity > 0)
    };
    let Some(capacity) = capacity(&mut storage) else { return };
    // A thread that is ending keeps nothing.
    _ = SPARES.try_with(|spares| {
        let spares = &mut *spares.borrow_mut();
        let place =
            spares.capacities.iter().position(|&capacity| capacity == 0).unwrap_or_else(|| {
                spares.turn = (spares.turn + 1) % KEPT;
                spares.turn
            });
        spares.capacities[place] = capacity;
        spares.storages[place] = Some(storage);
    });
}

/// A kept storage, whose value has become one of this geometry and so many bytes, which hold anything.
#[inline(always)]
pub fn take(
    geometry: impl FnOnce() -> Geometry,
    bytes: u64,
    device: DeviceId,
) -> Option<Rc<Storage>> {
    let fits = |capacity: &u64| {
        (bytes.max(1)..=bytes.saturating_mul(2).saturating_add(SLACK)).contains(capacity)
    };
    let found = SPARES.try_with(|spares| {
        let spares = &mut *spares.borrow_mut();
        let place = spares.capacities.iter().position(fits)?;
        spares.capacities[place] = 0;
        spares.storages[place].take()
    });
    let mut storage = found.ok()??;
    let value = Rc::get_mut(Rc::get_mut(&mut storage)?.0.get_mut())?;
    value.geometry = geometry();
    value.bytes = bytes;
    value.device = device;
    value.small_uses.set(0);
    Some(storage)
}
