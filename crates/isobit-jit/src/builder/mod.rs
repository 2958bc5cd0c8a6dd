//! Building a function. This file keeps its nodes and blocks; the others add the kinds of step.

mod code;
mod control;
mod convert;
mod memory;
mod runs;
mod scalar;
mod shuffle;
mod simplify;
mod tape;
mod vector;

use std::sync::Arc;

pub use code::{Leaf, instructions_of, nans_of};
pub use control::{Condition, ScalarVariable, Variable};
use foldhash::HashMap;
use isobit_math::Width;
pub use memory::Address;
pub use scalar::Scalar;
pub use vector::Vector;

use crate::allocate::allocate;
use crate::fallback::Fallback;
use crate::instruction::{Class, Instruction, Node, NodeInfo, Operation, Origin, Program};
use crate::machine::Allocated;
use crate::{Error, Function, Target};

/// What buffers and tables are aligned to: a cache line.
const ALIGNMENT: usize = 64;
/// The most bytes of a frame or a pool.
const LARGEST: usize = 1 << 30;

/// Names a block, and says how many lie around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Scope {
    /// The index of its first instruction.
    head: u32,
    depth: u32,
}

/// A block that has yet to end. Its instructions are a linked list, so that one can be added to an
/// outer block, and a block to its parent, in constant time.
#[derive(Clone, Copy)]
struct Block {
    scope: Scope,
    last: u32,
    /// The depth of the innermost rare block that it is or lies in, which nothing is hoisted out of.
    floor: u32,
}

/// A function that is being built, from its first step to its last.
///
/// A value that is defined inside a block cannot be used after it: a [`Variable`] carries it out.
/// Steps without effects are shared, moved out of loops, and dropped if nothing uses them.
///
/// # Panics
/// Its methods panic if they are misused, such as on operands of different widths.
pub struct Builder {
    target: Target,
    arguments: usize,
    nodes: Vec<NodeInfo>,
    /// For each node, the block that defines it.
    scopes: Vec<Scope>,
    instructions: Vec<Instruction>,
    /// For each instruction, the one after it.
    successors: Vec<u32>,
    /// From the outermost to the innermost.
    open: Vec<Block>,
    /// The depths of the open blocks that are loops.
    loops: Vec<u32>,
    /// The node of each instruction without effects.
    shared: HashMap<Instruction, Node>,
    constants: HashMap<Origin, Node>,
    /// The registers of all vectors.
    parts: Vec<Node>,
    pool: Vec<u8>,
    /// The offset of each table in the pool.
    tables: HashMap<Vec<u8>, u32>,
    frame: usize,
    /// The offset and size of a buffer that one step at a time may use.
    scratch: (usize, usize),
    fallbacks: Vec<Arc<Fallback>>,
}

impl Builder {
    const OUTERMOST: Scope = Scope { head: 0, depth: 0 };

    /// A function of so many 64-bit arguments.
    pub fn new(target: Target, arguments: usize) -> Self {
        let fixed = [Node::NONE, Node::FRAME, Node::POOL];
        Self {
            target,
            arguments,
            nodes: fixed.map(|_| NodeInfo { class: Class::Scalar, origin: Origin::Fixed }).into(),
            scopes: fixed.map(|_| Self::OUTERMOST).into(),
            instructions: vec![Instruction::new(Operation::Enter, Width::W64, &[])],
            successors: vec![0],
            open: vec![Block { scope: Self::OUTERMOST, last: 0, floor: 0 }],
            loops: Vec::new(),
            shared: HashMap::default(),
            constants: HashMap::default(),
            parts: Vec::new(),
            pool: Vec::new(),
            tables: HashMap::default(),
            frame: arguments * size_of::<u64>(),
            scratch: (0, 0),
            fallbacks: Vec::new(),
        }
    }

    /// What it generates code for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Compiles the function.
    pub fn finish(mut self) -> Result<Function, Error> {
        let allocated = self.allocated()?;
        let code = self.target.backend.encode(&allocated, None)?;
        Function::new(&code, &allocated, self.arguments, self.fallbacks)
    }

    /// The function's assembly, for people.
    pub fn listing(mut self) -> Result<String, Error> {
        let mut listing = String::new();
        self.target.backend.encode(&self.allocated()?, Some(&mut listing))?;
        Ok(listing)
    }

    fn allocated(&mut self) -> Result<Allocated, Error> {
        assert_eq!(self.open.len(), 1, "a block was left open");
        let zero = self.integer(0);
        self.effect(Instruction::new(Operation::Return, Width::W64, &[zero.0]));
        let order = std::iter::successors(Some(0), |&at| Some(self.successors[at as usize]));
        let in_order = order.take(self.instructions.len()).map(|at| self.instructions[at as usize]);
        let program = Program {
            instructions: in_order.collect(),
            nodes: std::mem::take(&mut self.nodes),
            pool: std::mem::take(&mut self.pool),
            frame: self.frame,
        };
        let allocated = allocate(program, self.target);
        if allocated.frame.max(allocated.pool.len()) > LARGEST {
            return Err(Error::TooLarge);
        }
        Ok(allocated)
    }

    fn supports(&self, operation: Operation, width: Width) -> bool {
        self.target.backend.supports(operation, width)
    }

    fn new_node(&mut self, class: Class, origin: Origin, scope: Scope) -> Node {
        self.nodes.push(NodeInfo { class, origin });
        self.scopes.push(scope);
        Node(self.nodes.len() as u32 - 1)
    }

    /// The node of a value that no instruction computes.
    fn given(&mut self, class: Class, origin: Origin) -> Node {
        if let Some(&node) = self.constants.get(&origin) {
            return node;
        }
        let node = self.new_node(class, origin, Self::OUTERMOST);
        self.constants.insert(origin, node);
        node
    }

    /// The offset in the pool of a copy of `bytes`.
    fn pooled(&mut self, bytes: Vec<u8>) -> u32 {
        *self.tables.entry(bytes).or_insert_with_key(|bytes| {
            let offset = self.pool.len().next_multiple_of(bytes.len().min(ALIGNMENT));
            self.pool.resize(offset, 0);
            self.pool.extend(bytes);
            offset as u32
        })
    }

    /// The instruction that computes a node, if one does.
    fn definition(&self, node: Node) -> Option<Instruction> {
        match self.nodes[node.index()].origin {
            Origin::Computed(index) => Some(self.instructions[index as usize]),
            _ => None,
        }
    }

    fn depth(&self) -> usize {
        self.open.len() - 1
    }

    fn is_in_scope(&self, node: Node) -> bool {
        let scope = self.scopes[node.index()];
        self.open.get(scope.depth as usize).is_some_and(|block| block.scope == scope)
    }

    /// The depth of the block in which to compute from these operands: that just outside every loop
    /// in which none of them changes.
    fn depth_for(&self, operands: impl IntoIterator<Item = Node>) -> usize {
        let depths = operands.into_iter().map(|node| self.scopes[node.index()].depth);
        let least = depths.fold(self.open[self.depth()].floor, u32::max);
        let outermost = self.loops.get(self.loops.partition_point(|&depth| depth <= least));
        outermost.map_or(self.depth(), |&depth| depth as usize - 1)
    }

    /// Adds an instruction to the end of the open block at `depth`.
    fn append(&mut self, depth: usize, instruction: Instruction) {
        let index = self.unlinked(instruction);
        let last = std::mem::replace(&mut self.open[depth].last, index);
        self.successors[last as usize] = index;
    }

    fn unlinked(&mut self, instruction: Instruction) -> u32 {
        assert!(
            instruction.operands.iter().all(|&operand| self.is_in_scope(operand)),
            "a value is used outside the block that defines it"
        );
        self.instructions.push(instruction);
        self.successors.push(0);
        self.instructions.len() as u32 - 1
    }

    fn define_at(&mut self, depth: usize, class: Class, instruction: Instruction) -> Node {
        let origin = Origin::Computed(self.instructions.len() as u32);
        let result = self.new_node(class, origin, self.open[depth].scope);
        self.append(depth, Instruction { result, ..instruction });
        result
    }

    /// Adds an instruction that has no result.
    fn effect(&mut self, instruction: Instruction) {
        self.append(self.depth(), instruction);
    }

    /// Adds an instruction whose result depends on where it stands.
    fn ordered(&mut self, class: Class, instruction: Instruction) -> Node {
        self.define_at(self.depth(), class, instruction)
    }

    /// The result of an instruction that depends on its operands alone.
    fn pure(&mut self, class: Class, instruction: Instruction) -> Node {
        // A rare block computes its own values, so that the usual path need not keep them for it.
        let floor = self.open[self.depth()].floor;
        let is_usable =
            |&&node: &&Node| self.is_in_scope(node) && self.scopes[node.index()].depth >= floor;
        if let Some(&node) = self.shared.get(&instruction).filter(is_usable) {
            return node;
        }
        let node = self.define_at(self.depth_for(instruction.operands), class, instruction);
        self.shared.insert(instruction, node);
        node
    }

    /// Builds a result that depends on `operands` alone, outside every loop in which they are fixed.
    fn hoisted<R>(&mut self, operands: &[Vector], build: impl FnOnce(&mut Self) -> R) -> R {
        let nodes = operands.iter().flat_map(|&vector| self.parts_of(vector));
        let depth = self.depth_for(nodes.copied());
        let blocks = self.open.split_off(depth + 1);
        let loops = self.loops.split_off(self.loops.partition_point(|&at| at as usize <= depth));
        let result = build(self);
        self.open.extend(blocks);
        self.loops.extend(loops);
        result
    }

    fn open_block(&mut self, head: Instruction) {
        let depth = self.open.len() as u32;
        let floor = match head.operation {
            Operation::Rarely(_) => depth,
            _ => self.open[self.depth()].floor,
        };
        if head.operation == Operation::Loop {
            self.loops.push(depth);
        }
        let head = self.unlinked(head);
        self.open.push(Block { scope: Scope { head, depth }, last: head, floor });
    }

    /// Ends the innermost block: a loop or a branch.
    pub fn end(&mut self) {
        let depth = self.depth();
        assert!(depth > 0, "no block is open");
        let end = match self.loops.pop_if(|&mut at| at as usize == depth) {
            Some(_) => Operation::EndLoop,
            None => Operation::EndIf,
        };
        self.effect(Instruction::new(end, Width::W64, &[]));
        let block = self.open.remove(depth);
        let last = std::mem::replace(&mut self.open[depth - 1].last, block.last);
        self.successors[last as usize] = block.scope.head;
    }
}
