//! All that some values depend on, in order, under a key of its structure.
//!
//! The key holds whatever a plan depends on: the calls, the shapes and strides of the arrays that they
//! read, and who else needs each result. Addresses and numbers are arguments.

use std::cell::Ref;
use std::ops::Range;
use std::rc::Rc;

use isobit::Scalar;

use crate::Engine;
use crate::geometry::Geometry;
use crate::run::Values;
use crate::signature::Role;
use crate::value::{Node, Operand, Pass, Read, Value};

/// How many earlier inputs a new one is compared with. It keeps a join of many arrays linear.
const COMPARED_INPUTS: usize = 64;

/// Where an operand comes from, by its index among those of its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Step(usize),
    Input(usize),
    Number(usize),
}

/// A view of a computed value.
pub struct Input {
    pub value: Rc<Value>,
    /// The bytes before its first element.
    pub offset: i64,
    /// The words of the key that describe it.
    words: Range<usize>,
}

/// Who needs a step's result besides the program's other steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    Nobody,
    /// Nobody, and it has been computed before.
    Repeated,
    /// An array names it, and may never be used again.
    Possible,
    /// Another pending call reads it, or it has been computed before.
    Likely,
    /// It has been asked for.
    Root,
}

/// A pending value.
pub struct Step {
    pub value: Rc<Value>,
    /// Those of its operands, among the program's links.
    pub links: Range<usize>,
    pub demand: Demand,
    /// The operands of other steps that it is.
    uses: usize,
}

impl Step {
    /// Whether it is a conversion that is larger than its operand.
    pub fn is_stretched(&self) -> bool {
        let node = self.node();
        let shape = &self.value.geometry.shape;
        node.signature.shape.as_ref() != Some(shape)
            && node.operands.len() <= 1
            && node.reads().all(|read| read.geometry.shape != *shape)
    }

    pub fn node(&self) -> Ref<'_, Node> {
        self.value.node().expect("a step is pending until its program has run")
    }
}

#[derive(Default)]
pub struct Program {
    pub key: Vec<u64>,
    /// Each after those that it uses.
    pub steps: Vec<Step>,
    pub inputs: Vec<Input>,
    pub numbers: Vec<Scalar>,
    pub links: Vec<Link>,
    /// Whether a call outside the program reads one of its steps.
    pub has_outside_readers: bool,
    /// Whether a step is a selection, which no kernel computes.
    pub has_selections: bool,
    /// It has left each step's index on its value.
    pub pass: Pass,
}

/// Adds a view's type, shape and strides to a key.
#[inline]
pub fn describe(key: &mut Vec<u64>, view: &Geometry) {
    key.push(view.dtype as u64 | (view.rank() as u64) << 8);
    view.modes().for_each(|(extent, stride)| key.extend([extent, stride as u64]));
}

impl Program {
    /// Adds a pending value after all that it uses, and gives its index.
    fn visit(&mut self, value: &Rc<Value>) -> usize {
        if let Some(index) = value.mark(self.pass) {
            return index as usize;
        }
        let node = value.node().expect("a step is pending");
        for read in node.reads().filter(|read| read.value.is_pending()) {
            let index = self.visit(&read.value);
            self.steps[index].uses += 1;
        }
        self.has_selections |= node.signature.role == Role::Selecting;
        self.key.push(node.signature.id);
        // Several operands decide the result's geometry. A conversion has one, and does not.
        if node.operands.len() <= 1 {
            describe(&mut self.key, &value.geometry);
        }
        let first_link = self.links.len();
        for operand in &node.operands {
            let link = match operand {
                Operand::Number(number) => {
                    self.numbers.push(*number);
                    Link::Number(self.numbers.len() - 1)
                }
                Operand::Read(read) if read.value.is_pending() => {
                    let index = self.visit(&read.value);
                    let is_plain = read.is_plain();
                    self.key.push((index as u64) << 2 | u64::from(is_plain));
                    if !is_plain {
                        describe(&mut self.key, &read.geometry);
                        self.key.push(read.geometry.offset as u64);
                    }
                    Link::Step(index)
                }
                Operand::Read(read) => Link::Input(self.input(&read.value, &read.geometry)),
            };
            self.links.push(link);
        }
        value.set_mark(self.pass, self.steps.len() as u32);
        let links = first_link..self.links.len();
        self.steps.push(Step { value: value.clone(), links, demand: Demand::Nobody, uses: 0 });
        self.steps.len() - 1
    }

    #[inline]
    fn input(&mut self, value: &Rc<Value>, view: &Geometry) -> usize {
        let next = self.inputs.len();
        let first_of_value = value.mark(self.pass).map_or(next, |first| first as usize);
        value.set_mark(self.pass, first_of_value as u32);
        let start = self.key.len();
        self.key.push((first_of_value as u64) << 3 | u64::from(value.is_held()) << 2 | 2);
        describe(&mut self.key, view);
        let words = start..self.key.len();
        let is_same = |&index: &usize| {
            let known = &self.inputs[index];
            known.offset == view.offset && self.key[known.words.clone()] == self.key[words.clone()]
        };
        if let Some(index) = (first_of_value..next).take(COMPARED_INPUTS).find(is_same) {
            self.key.truncate(start);
            self.key.push((index as u64) << 2 | 3);
            return index;
        }
        self.inputs.push(Input { value: value.clone(), offset: view.offset, words });
        next
    }

    /// Fills an empty program with the pending ones among `roots`.
    fn collect(&mut self, roots: &[Rc<Value>], pass: Pass) {
        self.pass = pass;
        self.has_selections = false;
        for root in roots.iter().filter(|root| root.is_pending()) {
            let index = self.visit(root);
            self.steps[index].demand = Demand::Root;
        }
        self.has_outside_readers = false;
        for step in &mut self.steps {
            if step.demand != Demand::Root {
                let value = &step.value;
                // The step itself has one.
                let references = 1 + step.uses + value.storages.get() as usize;
                let is_read_outside = Rc::strong_count(value) > references;
                let was_computed = value.node().is_some_and(|node| node.was_computed.get());
                self.has_outside_readers |= is_read_outside;
                step.demand = match value.is_held() {
                    _ if is_read_outside => Demand::Likely,
                    true if was_computed => Demand::Likely,
                    true => Demand::Possible,
                    false if was_computed => Demand::Repeated,
                    false => Demand::Nobody,
                };
            }
            self.key.push(step.demand as u64);
        }
        self.key.push(self.steps.len() as u64);
    }

    fn clear(&mut self) {
        self.key.clear();
        self.steps.clear();
        self.inputs.clear();
        self.numbers.clear();
        self.links.clear();
    }

    /// Calls `visit` with each array that a step reads, and where it comes from.
    pub fn each_read(&self, index: usize, mut visit: impl FnMut(&Read, Link)) {
        let step = &self.steps[index];
        for (operand, &link) in step.node().operands.iter().zip(&self.links[step.links.clone()]) {
            if let Some(read) = operand.read() {
                visit(read, link);
            }
        }
    }

    pub fn values_of(&self, steps: &[usize]) -> Values {
        steps.iter().map(|&index| self.steps[index].value.clone()).collect()
    }

    pub fn selections(&self) -> Values {
        let selections =
            self.steps.iter().filter(|step| step.node().signature.role == Role::Selecting);
        selections.map(|step| step.value.clone()).collect()
    }

    /// The last step, which is a root.
    pub fn last(&self) -> &Rc<Value> {
        &self.steps.last().expect("a program that is planned has steps").value
    }

    /// Roughly its machine operations.
    pub fn work(&self) -> u64 {
        let roots = self.steps.iter().filter(|step| step.demand == Demand::Root);
        roots
            .filter_map(|step| step.value.history())
            .fold(0, |sum, root| sum.saturating_add(root.work))
    }
}

impl Engine {
    /// The program of the pending ones among `roots`. Give it to [`Engine::recycle`] afterwards.
    pub(crate) fn program(&self, roots: &[Rc<Value>]) -> Box<Program> {
        let mut program = self.spare_program.take().unwrap_or_default();
        program.collect(roots, self.new_pass());
        program
    }

    pub(crate) fn recycle(&self, mut program: Box<Program>) {
        program.clear();
        self.spare_program.set(Some(program));
    }
}
