//! Adding nodes, with constants folded and repeats shared.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use isobit_layout::{Layout, Shape};
use isobit_math::op::{Class, Op};
use isobit_math::{Number, Width};

use super::{
    Buffer, Id, Input, Node, NodeKind, OpenAxes, Settings, Sliding, Source, Temporary, View, word,
};
use crate::error::Result;
use crate::{Error, Scalar};

/// A graph under construction. Its methods take `&self`, so that values can have operators.
pub(crate) struct Builder {
    pub inputs: Vec<Input>,
    pub settings: Settings,
    /// In an [`OpenGraph`](super::OpenGraph), the unknown axes of each input.
    pub unknown_axes: Option<Vec<OpenAxes>>,
    pub nodes: RefCell<Vec<Node>>,
    /// The present value of each host node.
    values: RefCell<Vec<Option<u64>>>,
    node_ids: RefCell<HashMap<Node, Id>>,
    pub temporaries: RefCell<Vec<Temporary>>,
    temporary_ids: RefCell<HashMap<Temporary, usize>>,
    pub checks: RefCell<Vec<(usize, Error)>>,
    pub convolutions: RefCell<Vec<Sliding>>,
    pub pins_floats: Cell<bool>,
}

/// The shape that both broadcast to, by NumPy's rule.
pub(crate) fn broadcast(a: &[u64], b: &[u64]) -> Option<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return None;
        }
    }
    Some(shape)
}

impl Builder {
    pub fn new(inputs: Vec<Input>, settings: Settings) -> Self {
        Self {
            inputs,
            settings,
            unknown_axes: None,
            nodes: RefCell::default(),
            values: RefCell::default(),
            node_ids: RefCell::default(),
            temporaries: RefCell::default(),
            temporary_ids: RefCell::default(),
            checks: RefCell::default(),
            convolutions: RefCell::default(),
            pins_floats: Cell::new(false),
        }
    }

    pub fn node(&self, id: Id) -> Node {
        self.nodes.borrow()[id].clone()
    }

    pub fn width(&self, id: Id) -> Width {
        self.nodes.borrow()[id].width
    }

    pub fn shape(&self, id: Id) -> Shape {
        self.nodes.borrow()[id].shape.clone()
    }

    pub fn open(&self, id: Id) -> OpenAxes {
        self.nodes.borrow()[id].open
    }

    /// The value of a node that the formula's text fixes.
    pub fn literal(&self, id: Id) -> Option<u64> {
        match self.nodes.borrow()[id].kind {
            NodeKind::Constant(word) => Some(word),
            _ => None,
        }
    }

    /// The value of a host node. If a scalar input decides it, the graph now depends on that value.
    pub fn pin(&self, id: Id) -> Option<u64> {
        let value = self.values.borrow()[id]?;
        if !matches!(self.node(id).kind, NodeKind::Constant(_) | NodeKind::Pinned(..)) {
            self.pins_floats.set(true);
        }
        Some(value)
    }

    /// Adds a node whose shape is `shape`, broadcast with those of its operands.
    ///
    /// # Panics
    /// If they do not broadcast. A call checks its arguments' shapes before it builds anything.
    pub fn add(&self, kind: NodeKind, width: Width, shape: Shape) -> Id {
        self.add_open(kind, width, shape, OpenAxes::NONE)
    }

    /// [`Builder::add`] with these axes open, besides those of its operands.
    pub fn add_open(
        &self,
        kind: NodeKind,
        width: Width,
        mut shape: Shape,
        mut open: OpenAxes,
    ) -> Id {
        let mut host = true;
        let mut literal = !kind.operands().is_empty();
        let mut costly = false;
        for operand in kind.operands().iter().map(|&id| self.node(id)) {
            shape = broadcast(&shape, &operand.shape).expect("the call checked the shapes");
            open = open | operand.open;
            host &= operand.host;
            literal &= matches!(operand.kind, NodeKind::Constant(_));
            costly |= operand.costly;
        }
        if let NodeKind::Op(op, _) = kind {
            costly |= op.row().class == Class::Costly || matches!(op, Op::Divide | Op::Sqrt);
        }
        let scalar = |index: usize| match self.inputs[index] {
            Input::Scalar(scalar) => scalar,
            Input::Array(..) => Scalar::Int(0),
        };
        let operand = |id: Id| self.values.borrow()[id].expect("a host node has a value");
        let value = if host { kind.evaluate(width, operand, scalar) } else { None };
        let kind = match value {
            Some(word) if literal => NodeKind::Constant(word),
            _ => kind,
        };
        let host = value.is_some();
        let node = Node { kind, width, shape, open, host, costly: costly && !host };
        *self.node_ids.borrow_mut().entry(node).or_insert_with_key(|node| {
            self.values.borrow_mut().push(value);
            let mut nodes = self.nodes.borrow_mut();
            nodes.push(node.clone());
            nodes.len() - 1
        })
    }

    /// Adds a node of `lanes` words that keeps its place in the order, and is never shared.
    pub fn append(&self, kind: NodeKind, width: Width, lanes: u64) -> Id {
        self.values.borrow_mut().push(None);
        let mut nodes = self.nodes.borrow_mut();
        let shape = Shape::from_slice(&[lanes]);
        nodes.push(Node { kind, width, shape, open: OpenAxes::NONE, host: false, costly: true });
        nodes.len() - 1
    }

    /// The low bits of `word`.
    pub fn constant(&self, word: u64, width: Width) -> Id {
        let word = width.truncate(word);
        self.add(NodeKind::Constant(word), width, Shape::new())
    }

    /// [`Builder::constant`], or if `named` the same as a kernel argument.
    pub fn fixed(&self, word: u64, width: Width, named: bool) -> Id {
        if !named {
            return self.constant(word, width);
        }
        let word = width.truncate(word);
        let id = self.nodes.borrow().len();
        self.add(NodeKind::Pinned(word, id), width, Shape::new())
    }

    /// `op` on operands of one width.
    pub fn op(&self, op: Op, operands: &[Id]) -> Id {
        let op = if self.settings.relaxed { op.relaxed() } else { op };
        let size = |id: Id| {
            self.shape(id).iter().fold(1, |size: u64, &extent| size.saturating_mul(extent))
        };
        let kind = NodeKind::Op(op, operands.into());
        let shapes = operands.iter().map(|&id| self.shape(id));
        let whole = shapes
            .fold(Shape::new(), |a, b| broadcast(&a, &b).expect("the call checked the shapes"));
        let whole = whole.iter().fold(1, |size: u64, &extent| size.saturating_mul(extent));
        // A costly operand that is about to be broadcast is computed once, in a stage of its own.
        let open = operands.iter().fold(OpenAxes::NONE, |open, &id| open | self.open(id));
        let grows = |id: Id| size(id) < whole || self.lacks_lengths(open) && self.open(id) != open;
        let hoisted = |id: Id| match self.node(id).costly && grows(id) {
            true => self.stored(id).unwrap_or(id),
            false => id,
        };
        self.add(kind.with_operands(hoisted), self.width(operands[0]), Shape::new())
    }

    /// `op` on a node and a constant.
    pub fn op_with(&self, op: Op, operand: Id, constant: i64) -> Id {
        self.op(op, &[operand, self.constant(constant as u64, self.width(operand))])
    }

    pub fn convert(&self, from: Number, to: Number, operand: Id) -> Id {
        if from == to || from.size() == to.size() && !from.is_float() && !to.is_float() {
            return operand;
        }
        self.add(NodeKind::Convert(from, to, operand), Width::holding(to.size()), Shape::new())
    }

    /// A node of zeros and ones in words of the given width.
    pub fn truth(&self, operand: Id, width: Width) -> Id {
        self.convert(word(self.width(operand)), word(width), operand)
    }

    pub fn load(&self, view: View) -> Id {
        self.load_open(view, OpenAxes::NONE)
    }

    pub fn load_open(&self, view: View, open: OpenAxes) -> Id {
        let width = Width::holding(view.element.size());
        let shape = view.layout.shape();
        self.add_open(NodeKind::Load(view), width, shape, open)
    }

    /// Adds a temporary, and gives its index and the node that loads it.
    pub fn temporary(&self, temporary: Temporary) -> Result<(usize, Id)> {
        self.open_temporary(temporary, OpenAxes::NONE)
    }

    /// [`Builder::temporary`] with these axes open.
    pub fn open_temporary(&self, temporary: Temporary, open: OpenAxes) -> Result<(usize, Id)> {
        let element = word(temporary.width);
        let layout = Layout::row_major(&temporary.shape)?;
        let index = *self.temporary_ids.borrow_mut().entry(temporary).or_insert_with_key(|new| {
            let mut temporaries = self.temporaries.borrow_mut();
            temporaries.push(new.clone());
            temporaries.len() - 1
        });
        let view = View { buffer: Buffer::Temporary(index), element, offset: 0, layout };
        Ok((index, self.load_open(view, open)))
    }

    /// The same values, computed once into memory in C order.
    pub fn stored(&self, id: Id) -> Result<Id> {
        let Node { shape, open, width, .. } = self.node(id);
        let source = Source::Pieces(vec![(id, Layout::row_major(&shape)?, 0)]);
        Ok(self.open_temporary(Temporary { source, width, shape }, open)?.1)
    }
}
