//! Which node each register holds, where the others are, and the moves that change that.

use smallvec::SmallVec;

use crate::Target;
use crate::instruction::{Class, Node, NodeInfo, Origin};
use crate::machine::{Location, Step};

/// The most registers of one class.
const CLASS_SIZE: u8 = 32;

/// A register of any class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u8);

impl Register {
    fn new(class: Class, number: u8) -> Self {
        Self(class as u8 * CLASS_SIZE + number)
    }

    pub fn class(self) -> Class {
        Class::ALL[usize::from(self.0 / CLASS_SIZE)]
    }

    pub fn location(self) -> Location {
        Location::Register(self.0 % CLASS_SIZE)
    }

    /// The set of it alone.
    pub fn bit(self) -> RegisterSet {
        1 << self.0
    }
}

/// A bit for each register.
pub type RegisterSet = u128;

pub fn members(mut set: RegisterSet) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| Register(set.trailing_zeros() as u8))?;
        set ^= first.bit();
        Some(first)
    })
}

/// A node in a register.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub register: Register,
    pub node: Node,
    /// Whether its place in memory lacks its value.
    pub is_dirty: bool,
}

/// The state of the registers at one point of the code. A live node that is in none is in memory.
pub struct RegisterFile {
    target: Target,
    pub nodes: Vec<NodeInfo>,
    /// For each class, the registers that may be used.
    usable: [RegisterSet; 3],
    occupied: RegisterSet,
    dirty: RegisterSet,
    holders: [Node; 3 * CLASS_SIZE as usize],
    /// For each node, its register.
    registers: Vec<Option<Register>>,
    /// For each node, its place in memory, once it has one.
    homes: Vec<Location>,
    /// For each class, the offsets in the frame whose nodes are dead.
    free_slots: [Vec<u32>; 3],
    pub frame: usize,
    pub pool: Vec<u8>,
    /// Where the moves go.
    pub steps: Vec<Step>,
}

impl RegisterFile {
    pub fn new(target: Target, nodes: Vec<NodeInfo>, frame: usize, pool: Vec<u8>) -> Self {
        let usable = |class| {
            target.registers(class).iter().map(|&number| Register::new(class, number).bit()).sum()
        };
        Self {
            target,
            usable: Class::ALL.map(usable),
            occupied: 0,
            dirty: 0,
            holders: [Node::NONE; _],
            registers: vec![None; nodes.len()],
            homes: vec![Location::None; nodes.len()],
            nodes,
            free_slots: Default::default(),
            frame,
            pool,
            steps: Vec::new(),
        }
    }

    pub fn class_of(&self, node: Node) -> Class {
        self.nodes[node.index()].class
    }

    pub fn is_variable(&self, node: Node) -> bool {
        self.nodes[node.index()].origin == Origin::Variable
    }

    pub fn register_of(&self, node: Node) -> Option<Register> {
        self.registers[node.index()]
    }

    pub fn free(&self, class: Class) -> RegisterSet {
        self.usable[class as usize] & !self.occupied
    }

    pub fn taken(&self, class: Class) -> RegisterSet {
        self.usable[class as usize] & self.occupied
    }

    /// What an occupied register holds.
    pub fn held(&self, register: Register) -> Held {
        let node = self.holders[usize::from(register.0)];
        Held { register, node, is_dirty: self.dirty & register.bit() != 0 }
    }

    pub fn snapshot(&self) -> Vec<Held> {
        members(self.occupied).map(|register| self.held(register)).collect()
    }

    /// Notes that a free register holds a node that is in no other, or changes whether it is dirty.
    pub fn hold(&mut self, Held { register, node, is_dirty }: Held) {
        self.holders[usize::from(register.0)] = node;
        self.registers[node.index()] = Some(register);
        self.occupied |= register.bit();
        self.dirty = self.dirty & !register.bit() | if is_dirty { register.bit() } else { 0 };
    }

    /// Frees a node's register, if it has one, without saving it.
    pub fn release(&mut self, node: Node) {
        if let Some(register) = self.registers[node.index()].take() {
            self.occupied &= !register.bit();
            self.dirty &= !register.bit();
        }
    }

    /// Frees all that a dead node has.
    pub fn retire(&mut self, node: Node) {
        self.release(node);
        let NodeInfo { class, origin } = self.nodes[node.index()];
        if let (Location::Frame(slot), Origin::Computed(_) | Origin::Variable) =
            (self.homes[node.index()], origin)
        {
            self.free_slots[class as usize].push(slot);
        }
    }

    /// Where a node is when it is in no register.
    pub fn home(&mut self, node: Node) -> Location {
        if self.homes[node.index()] == Location::None {
            let NodeInfo { class, origin } = self.nodes[node.index()];
            self.homes[node.index()] = match origin {
                Origin::Argument(index) => Location::Frame(index * size_of::<u64>() as u32),
                Origin::Integer(value) => Location::Immediate(value),
                Origin::Pooled(offset) => Location::Pool(offset),
                Origin::Splat(word) => self.pool_splat(word),
                Origin::Computed(_) | Origin::Variable => Location::Frame(self.new_slot(class)),
                Origin::Fixed => unreachable!("a fixed node is always in its register"),
            };
        }
        self.homes[node.index()]
    }

    fn pool_splat(&mut self, word: u64) -> Location {
        let is_short = self.target.backend.reads_splats();
        let size = if is_short { size_of::<u64>() } else { self.target.vector_bytes() };
        let offset = self.pool.len().next_multiple_of(size);
        self.pool.resize(offset, 0);
        self.pool.extend(word.to_le_bytes().into_iter().cycle().take(size));
        if is_short { Location::PoolSplat(offset as u32) } else { Location::Pool(offset as u32) }
    }

    fn new_slot(&mut self, class: Class) -> u32 {
        self.free_slots[class as usize].pop().unwrap_or_else(|| {
            let is_vector = class == Class::Vector;
            let size = if is_vector { self.target.vector_bytes() } else { size_of::<u64>() };
            let offset = self.frame.next_multiple_of(size);
            self.frame = offset + size;
            offset as u32
        })
    }

    pub fn emit_move(&mut self, to: Register, from: Location) {
        self.steps.push(Step::Move { class: to.class(), to: to.location(), from });
    }

    fn emit_store(&mut self, Held { register, node, .. }: Held) {
        let to = self.home(node);
        self.steps.push(Step::Move { class: register.class(), to, from: register.location() });
    }

    /// Brings a node into a free register.
    pub fn load(&mut self, register: Register, node: Node) {
        let from = self.home(node);
        self.emit_move(register, from);
        self.hold(Held { register, node, is_dirty: false });
    }

    /// Makes sure that memory has what a register holds.
    pub fn save(&mut self, held: Held) {
        if held.is_dirty {
            self.emit_store(held);
            self.dirty &= !held.register.bit();
        }
    }

    pub fn evict(&mut self, held: Held) {
        self.save(held);
        self.release(held.node);
    }

    /// Emits the moves of a jump to code that expects `wanted`, and every other node that `is_live` in
    /// memory. The present state stays as it is, for the code that does not jump.
    pub fn emit_moves_to(&mut self, wanted: &[Held], is_live: impl Fn(Node) -> bool) {
        let mut stays_dirty = 0;
        let mut moves = SmallVec::<[(Register, Held); 8]>::new();
        let mut loads = SmallVec::<[(Register, Node); 8]>::new();
        for target in wanted {
            let Some(from) = self.register_of(target.node) else {
                loads.push((target.register, target.node));
                continue;
            };
            if target.is_dirty {
                stays_dirty |= from.bit();
            }
            if from != target.register {
                moves.push((target.register, self.held(from)));
            }
        }
        for register in members(self.dirty & !stays_dirty) {
            if is_live(self.held(register).node) {
                self.emit_store(self.held(register));
            }
        }
        while !moves.is_empty() {
            let sources: RegisterSet = moves.iter().map(|(_, from)| from.register.bit()).sum();
            if let Some(ready) = moves.iter().position(|(to, _)| to.bit() & sources == 0) {
                let (to, from) = moves.swap_remove(ready);
                self.emit_move(to, from.register.location());
                continue;
            }
            // Only cycles are left. One of them is broken through memory.
            let (to, from) = moves.swap_remove(0);
            if from.register.bit() & self.dirty & stays_dirty != 0 {
                self.emit_store(from);
            }
            loads.push((to, from.node));
        }
        for (register, node) in loads {
            let from = self.home(node);
            self.emit_move(register, from);
        }
    }

    /// Goes on from a label at which the registers hold `state`.
    pub fn adopt(&mut self, state: &[Held]) {
        members(self.occupied).for_each(|register| self.release(self.held(register).node));
        state.iter().for_each(|&held| self.hold(held));
    }
}
