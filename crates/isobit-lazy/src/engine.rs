//! What all arrays share: the devices, the pending calls, and the caches.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use isobit::Device;

use crate::pending::Pending;
use crate::plan::Plan;
use crate::program::Program;
use crate::signature::Typing;
use crate::unplanned::Novelty;
use crate::value::Pass;

/// Calls `work` once, while other threads may use the engine. It gives `work` a test that says
/// whether to stop, and that may itself use the engine.
pub type Detach = fn(work: &mut (dyn FnMut(&dyn Fn() -> bool) + Send));

/// One of an engine's devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(pub(crate) u32);

impl DeviceId {
    /// The device that the engine was made with.
    pub const DEFAULT: Self = Self(0);
}

/// What an engine holds and has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// The calls that are waiting.
    pub pending: u64,
    /// The kernels that have been planned.
    pub plans_made: u64,
    /// The runs of kernels.
    pub runs: u64,
}

/// Values under keys of words. It keeps those that were used since it was last but one full.
pub(crate) struct Recent<T> {
    capacity: usize,
    young: HashMap<Box<[u64]>, T>,
    old: HashMap<Box<[u64]>, T>,
}

impl<T: Clone> Recent<T> {
    fn new(capacity: usize) -> Self {
        Self { capacity, young: HashMap::default(), old: HashMap::default() }
    }

    #[inline]
    pub fn get(&mut self, key: &[u64]) -> Option<T> {
        if let Some(found) = self.young.get(key) {
            return Some(found.clone());
        }
        let found = self.old.remove(key)?;
        self.insert(key, found.clone());
        Some(found)
    }

    pub fn insert(&mut self, key: &[u64], value: T) {
        if self.young.len() >= self.capacity {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(key.into(), value);
    }
}

/// Enough for the longest loop body. A signature takes a few hundred bytes, and a plan some kilobytes.
const KEPT_SIGNATURES: usize = 4096;
const KEPT_PLANS: usize = 512;

/// Records calls on arrays, and runs them. Arrays belong to the engine that made them.
pub struct Engine {
    devices: RefCell<Vec<Rc<Device>>>,
    pub(crate) detach: Detach,
    pub(crate) is_stepwise: Cell<bool>,
    pub(crate) pending: Pending,
    pub(crate) signatures: RefCell<Recent<Typing>>,
    pub(crate) plans: RefCell<Recent<Rc<Plan>>>,
    /// By the hash of its key, the nanoseconds that a program has lost for want of a plan.
    pub(crate) losses: RefCell<Recent<u64>>,
    pub(crate) novelty: Novelty,
    /// An empty program whose lists have room.
    pub(crate) spare_program: Cell<Option<Box<Program>>>,
    pub(crate) log: RefCell<Option<Vec<String>>>,
    pub(crate) plans_made: Cell<u64>,
    pub(crate) runs: Cell<u64>,
    last_number: Cell<u64>,
}

impl Engine {
    /// An engine whose arrays are on `default` unless they are given a device. It is stepwise if
    /// `ISOBIT_FUSE` is 0.
    pub fn new(default: Device, detach: Detach) -> Self {
        let is_stepwise = std::env::var_os("ISOBIT_FUSE").is_some_and(|setting| setting == "0");
        Self {
            devices: RefCell::new(vec![Rc::new(default)]),
            detach,
            is_stepwise: Cell::new(is_stepwise),
            pending: Pending::default(),
            signatures: RefCell::new(Recent::new(KEPT_SIGNATURES)),
            plans: RefCell::new(Recent::new(KEPT_PLANS)),
            losses: RefCell::new(Recent::new(KEPT_PLANS)),
            novelty: Novelty::default(),
            spare_program: Cell::new(None),
            log: RefCell::new(None),
            plans_made: Cell::new(0),
            runs: Cell::new(0),
            last_number: Cell::new(0),
        }
    }

    /// The number of a device. Devices of one name have one number.
    pub fn device_id(&self, device: Device) -> DeviceId {
        let mut devices = self.devices.borrow_mut();
        let name = device.name();
        let index = devices.iter().position(|known| known.name() == name).unwrap_or_else(|| {
            devices.push(Rc::new(device));
            devices.len() - 1
        });
        DeviceId(index as u32)
    }

    /// The device with this number.
    pub fn device(&self, id: DeviceId) -> Device {
        Device::clone(&self.device_at(id))
    }

    #[inline]
    pub(crate) fn device_at(&self, id: DeviceId) -> Rc<Device> {
        self.devices.borrow()[id.0 as usize].clone()
    }

    /// Whether the device with this number is a GPU.
    #[inline]
    pub fn is_gpu(&self, id: DeviceId) -> bool {
        self.devices.borrow()[id.0 as usize].gpu().is_some()
    }

    /// Sets whether every call runs at once and alone, which changes no result. Gives the old setting.
    pub fn set_stepwise(&self, is_stepwise: bool) -> bool {
        self.is_stepwise.replace(is_stepwise)
    }

    /// What it holds and has done.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            pending: self.pending.prune() as u64,
            plans_made: self.plans_made.get(),
            runs: self.runs.get(),
        }
    }

    /// A positive number that has not been given before.
    #[inline]
    pub(crate) fn new_number(&self) -> u64 {
        self.last_number.update(|number| number + 1);
        self.last_number.get()
    }

    #[inline]
    pub(crate) fn new_pass(&self) -> Pass {
        Pass(self.new_number())
    }
}
