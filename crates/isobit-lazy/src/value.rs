//! What a storage holds: memory, or a call that has not run.

use std::cell::{Cell, Ref, RefCell};
use std::ptr::null_mut;
use std::rc::Rc;

use isobit::Scalar;
use smallvec::SmallVec;

use crate::geometry::Geometry;
use crate::memory::{Block, Memory};
use crate::signature::Signature;
use crate::{DeviceId, Function};

/// A dense array. Views refer to its bytes, whether or not they have been computed.
pub struct Value {
    pub geometry: Geometry,
    pub bytes: u64,
    pub device: DeviceId,
    /// The start of its memory on the host, or null unless that is up to date.
    pub address: Cell<*mut u8>,
    pub memory: RefCell<Memory>,
    /// Its call, until that has run.
    pub node: RefCell<Option<Box<Node>>>,
    /// The storages whose value it is.
    pub storages: Cell<u32>,
    /// On a GPU, the small pieces of work on it since the last large one.
    pub small_uses: Cell<u32>,
    mark: Cell<(Pass, u32)>,
}

/// One walk over the values. It can leave a number on each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Pass(pub u64);

/// A view of a value.
#[derive(Clone)]
pub struct Read {
    pub value: Rc<Value>,
    pub geometry: Geometry,
}

#[derive(Clone)]
pub enum Operand {
    Read(Read),
    Number(Scalar),
}

pub type Operands = SmallVec<[Operand; 2]>;

/// A pending call.
pub struct Node {
    pub signature: Rc<Signature>,
    pub operands: Operands,
    pub history: History,
    /// Whether a program has computed it on the way to something else, and has not stored it.
    pub was_computed: Cell<bool>,
    /// If so, and storing it might have paid, the flag that tells that program's plan that it would have.
    pub guess: Cell<Option<Rc<Cell<bool>>>>,
}

/// A summary of the pending calls behind a node. Some may since have been computed.
#[derive(Clone, Copy, Default)]
pub struct History {
    /// The longest chain of calls.
    pub depth: u32,
    /// The signature that begins that chain.
    pub first: u64,
    /// The longest chain of calls that each need a pass over memory.
    pub passes: u32,
    /// Roughly the machine operations, counting shared ones at each use.
    pub work: u64,
}

impl History {
    /// That of a call with a result of this size, as its operands are at present.
    #[inline]
    fn new(signature: &Signature, operands: &[Operand], size: u64) -> Self {
        let mut history = Self { first: signature.id, ..Self::default() };
        let mut places = size;
        for read in operands.iter().filter_map(Operand::read) {
            places = places.max(read.geometry.size());
            let Some(behind) = read.value.history() else { continue };
            if behind.depth > history.depth {
                history.depth = behind.depth;
                history.first = behind.first;
            }
            history.passes = history.passes.max(behind.passes);
            history.work = history.work.saturating_add(behind.work);
        }
        history.depth += 1;
        history.passes += u32::from(signature.needs_pass());
        history.work = history.work.saturating_add(signature.work(places));
        history
    }
}

impl Node {
    pub fn new(signature: Rc<Signature>, operands: Operands, size: u64) -> Box<Self> {
        let history = History::new(&signature, &operands, size);
        Box::new(Self {
            signature,
            operands,
            history,
            was_computed: Cell::new(false),
            guess: Cell::new(None),
        })
    }

    /// Notes that it has been computed, which refutes any plan's guess that it would not be needed again.
    #[inline]
    pub fn note_computed(&self) {
        self.was_computed.set(true);
        self.guess.take().inspect(|is_refuted| is_refuted.set(true));
    }

    /// Whether all of its value's bits are 0.
    pub fn is_zeros(&self) -> bool {
        matches!(self.operands[..], [Operand::Number(Scalar::Float(value))] if value.to_bits() == 0)
            && self.signature.template().function == Function::cast(self.signature.dtype)
    }

    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.operands.iter().filter_map(Operand::read)
    }
}

impl Operand {
    #[inline]
    pub fn read(&self) -> Option<&Read> {
        if let Self::Read(read) = self { Some(read) } else { None }
    }
}

impl Read {
    /// Whether it is the value as it is.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.geometry.is_same(&self.value.geometry)
    }
}

impl Value {
    #[inline]
    fn new(
        geometry: Geometry,
        device: DeviceId,
        memory: Memory,
        node: Option<Box<Node>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            bytes: geometry.bytes(),
            geometry,
            device,
            address: Cell::new(memory.host.as_ref().map_or(null_mut(), Block::start)),
            memory: RefCell::new(memory),
            node: RefCell::new(node),
            storages: Cell::new(0),
            small_uses: Cell::new(0),
            mark: Cell::default(),
        })
    }

    #[inline]
    pub fn computed(geometry: Geometry, device: DeviceId, memory: Memory) -> Rc<Self> {
        Self::new(geometry, device, memory, None)
    }

    #[inline]
    pub fn on_host(geometry: Geometry, device: DeviceId, block: Block) -> Rc<Self> {
        Self::computed(geometry, device, Memory { host: Some(block), ..Memory::default() })
    }

    #[inline]
    pub fn pending(geometry: Geometry, device: DeviceId, node: Box<Node>) -> Rc<Self> {
        Self::new(geometry, device, Memory::default(), Some(node))
    }

    #[inline]
    pub fn node(&self) -> Option<Ref<'_, Node>> {
        Ref::filter_map(self.node.borrow(), Option::as_deref).ok()
    }

    #[inline]
    pub fn history(&self) -> Option<History> {
        self.node().map(|node| node.history)
    }

    /// Leaves out of its history what has been computed, given that its operands' histories do.
    pub fn refresh_history(&self) {
        if let Some(node) = &mut *self.node.borrow_mut() {
            node.history = History::new(&node.signature, &node.operands, self.geometry.size());
        }
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        self.node.borrow().is_some()
    }

    #[inline]
    pub fn is_on_host(&self) -> bool {
        !self.address.get().is_null()
    }

    /// Whether another library can reach its memory.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.memory.borrow().shared_side().is_some()
    }

    /// Whether an array names it.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.storages.get() > 0
    }

    /// Gives a pending value its memory, and gives up its call. Another thread may have been first.
    pub fn complete(&self, memory: Memory) -> Option<Box<Node>> {
        let node = self.node.take()?;
        self.address.set(memory.host.as_ref().map_or(null_mut(), Block::start));
        self.memory.replace(memory);
        Some(node)
    }

    /// The number that this pass has left on it.
    #[inline]
    pub fn mark(&self, pass: Pass) -> Option<u32> {
        let (last, number) = self.mark.get();
        (last == pass).then_some(number)
    }

    #[inline]
    pub fn set_mark(&self, pass: Pass, number: u32) {
        self.mark.set((pass, number));
    }
}
