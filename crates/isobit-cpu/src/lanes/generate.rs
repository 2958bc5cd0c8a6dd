//! From a lane program's steps to vectors, variables, loops and branches.
//!
//! A value that is the same in all lanes is a vector of one lane, and an index that is computed from a
//! loop's turn stays in a general register. Where lanes part ways a mask says which are still in the
//! block, and the block is left when none is.

use isobit_ir::graph::{Control, word};
use isobit_ir::plan::StepKind;
use isobit_ir::primitive::{Nans, Primitive};
use isobit_jit::{
    Address, Builder, Condition, Scalar, ScalarOperation, ScalarVariable, Variable, Vector, nans_of,
};
use isobit_math::op::{MAX_OPERANDS, Op};
use isobit_math::{Number, Width};
use smallvec::SmallVec;

use super::columns::Columns;
use super::flow::Flow;
use super::lines::Line;
use super::{Argument, Key, callbacks};

/// The steps that loops run between two checks for an interrupt: about a millisecond's worth.
const FUEL: i64 = 1 << 20;

/// What stands for a step.
#[derive(Clone, Copy)]
enum Value {
    /// Nothing: it has no value, or is a constant, parameter or load, which each use makes anew. That
    /// costs no more than reloading it after a spill.
    None,
    Vector(Vector),
    Index(Scalar),
    Variable(Variable),
}

/// A block that has yet to end.
struct OpenBlock {
    head: usize,
    /// The lanes that are in it, unless all are.
    mask: Option<Vector>,
    /// If it is a loop, its turn.
    turn: Option<ScalarVariable>,
    /// If it is a loop that lanes leave one by one, `mask` from turn to turn.
    remaining: Option<Variable>,
}

pub struct Generator<'a> {
    pub(super) builder: Builder,
    pub(super) key: &'a Key,
    pub(super) flow: Flow<'a>,
    /// For each array, its first word; for each accumulator, its number.
    pub(super) places: Vec<usize>,
    /// Through which vectors pass to [`callbacks::Accumulate`].
    pub(super) buffer: Address,
    /// The lines and columns of the outermost loop, while it is open.
    pub(super) lines: Vec<Line>,
    pub(super) columns: Vec<Columns>,
    values: Vec<Value>,
    blocks: Vec<OpenBlock>,
    fuel: ScalarVariable,
}

/// The function of a key.
pub(super) fn function(key: &Key) -> Builder {
    let code = &key.code;
    let mut flow = Flow::new(code, &key.load_varies);
    if key.lanes == 1 {
        flow.varies.fill(false);
        flow.diverges.fill(false);
    }
    let arrays = flow.blocks.arrays().starts;
    let places = arrays.iter().zip(flow.blocks.accumulators().starts).map(|(a, b)| a + b).collect();
    let mut builder = Builder::new(key.target, Argument::Context as usize + 1);
    let buffer = builder.buffer(8 * callbacks::VECTORS * key.lanes);
    let fuel = builder.integer(FUEL);
    let fuel = builder.scalar_variable(fuel);
    let values = vec![Value::None; code.steps.len()];
    let mut generator = Generator {
        builder,
        key,
        flow,
        places,
        buffer,
        lines: Vec::new(),
        columns: Vec::new(),
        values,
        blocks: Vec::new(),
        fuel,
    };
    for (index, nans) in nans_of(code).into_iter().enumerate() {
        generator.values[index] = generator.step(index, nans);
    }
    generator.store_results();
    generator.builder
}

fn scalar_operation(op: Op) -> Option<ScalarOperation> {
    Some(match op {
        Op::IntAdd => ScalarOperation::Add,
        Op::IntSubtract => ScalarOperation::Sub,
        Op::IntMultiply => ScalarOperation::Mul,
        Op::And => ScalarOperation::And,
        Op::Or => ScalarOperation::Or,
        Op::IntMin => ScalarOperation::Min,
        Op::IntMax => ScalarOperation::Max,
        _ => return None,
    })
}

impl Generator<'_> {
    pub(super) fn argument(&mut self, argument: Argument) -> Scalar {
        self.builder.argument(argument as usize)
    }

    fn slot(&mut self, slot: usize) -> Address {
        Address::from(self.argument(Argument::Table)).plus(8 * slot as i32)
    }

    /// The address that the table holds in a slot.
    pub(super) fn address(&mut self, slot: usize) -> Address {
        let slot = self.slot(slot);
        self.builder.load_scalar(slot, Number::I64).into()
    }

    /// That of the first lane's element of a load or a store.
    fn element_address(&mut self, slot: usize, element: Number) -> Address {
        let place = self.argument(Argument::Place);
        self.address(slot).at(place, element.size())
    }

    /// A step's present value.
    pub(super) fn vector(&mut self, step: usize) -> Vector {
        let width = self.key.code.steps[step].width;
        match (self.values[step], &self.key.code.steps[step].kind) {
            (Value::Vector(vector), _) => vector,
            (Value::Index(index), _) => self.builder.splat(width, index),
            (Value::Variable(variable), _) => self.builder.get(variable),
            (_, &StepKind::Constant(word)) => self.builder.constant(width, word),
            (_, &StepKind::Parameter(parameter)) => {
                let slot = self.slot(parameter);
                self.builder.load(slot, word(width), 1)
            }
            (_, &StepKind::Load(load)) => {
                let slot = self.key.slots().loads + load;
                let element = self.key.loads[load];
                let (address, lanes) = match self.key.load_varies[load] {
                    true => (self.element_address(slot, element), self.key.lanes),
                    false => (self.address(slot), 1),
                };
                self.builder.load(address, element, lanes)
            }
            _ => unreachable!("a graph uses only steps with values"),
        }
    }

    /// The present value of a 64-bit step that is the same in all lanes.
    pub(super) fn scalar(&mut self, step: usize) -> Scalar {
        match (self.values[step], &self.key.code.steps[step].kind) {
            (Value::Index(index), _) => index,
            (_, &StepKind::Constant(word)) => self.builder.integer(word as i64),
            (_, &StepKind::Parameter(parameter)) => {
                let slot = self.slot(parameter);
                self.builder.load_scalar(slot, Number::I64)
            }
            (_, &StepKind::Load(load)) if !self.key.load_varies[load] => {
                let address = self.address(self.key.slots().loads + load);
                self.builder.load_scalar(address, Number::I64)
            }
            _ => {
                let vector = self.vector(step);
                self.builder.first_lane(vector)
            }
        }
    }

    fn truth(&mut self, step: usize) -> Vector {
        let words = self.vector(step);
        self.builder.nonzero(words)
    }

    /// The lanes that are in the innermost block, unless all are.
    pub(super) fn mask(&self) -> Option<Vector> {
        self.blocks.last().and_then(|block| block.mask)
    }

    /// The lanes in which `step` changes `object`, unless it can change all.
    pub(super) fn mask_for(&self, step: usize, object: usize) -> Option<Vector> {
        self.mask().filter(|_| self.flow.is_masked(step, object))
    }

    pub(super) fn is_in_a_loop(&self) -> bool {
        self.blocks.iter().any(|block| block.turn.is_some())
    }

    fn step(&mut self, index: usize, nans: Nans) -> Value {
        let key = self.key;
        match key.code.steps[index].kind {
            StepKind::Constant(_) | StepKind::Parameter(_) | StepKind::Load(_) => Value::None,
            StepKind::Gather(gather, offsets) => {
                Value::Vector(match (self.line(index), self.columns(index)) {
                    (Some(line), _) => self.read_line(line),
                    (_, Some(columns)) => self.read_columns(columns, offsets),
                    _ => self.gather(gather, offsets),
                })
            }
            StepKind::Op(op, ref operands) => self.operation(index, op, operands, nans),
            StepKind::Convert(from, to, operand) => {
                let operand = self.vector(operand);
                Value::Vector(self.builder.convert(from, to, operand))
            }
            StepKind::Control(control, ref operands) => self.control(index, control, operands),
        }
    }

    fn operation(&mut self, index: usize, op: Op, operands: &[usize], nans: Nans) -> Value {
        let is_index = |&operand: &usize| matches!(self.values[operand], Value::Index(_));
        if let Some(operation) = scalar_operation(op)
            && !self.flow.varies[index]
            && operands.iter().any(is_index)
        {
            let a = self.scalar(operands[0]);
            let b = self.scalar(operands[1]);
            return Value::Index(self.builder.scalar(operation, a, b));
        }
        let operands: SmallVec<[_; MAX_OPERANDS]> =
            operands.iter().map(|&operand| self.vector(operand)).collect();
        Value::Vector(self.builder.operation_with(op, &operands, nans))
    }

    fn control(&mut self, index: usize, control: Control, operands: &[usize]) -> Value {
        match control {
            Control::Variable => {
                let first = self.vector(operands[0]);
                let lanes = if self.flow.varies[index] { self.key.lanes } else { 1 };
                return Value::Variable(self.builder.variable(first, lanes));
            }
            Control::Loop => return Value::Index(self.begin_loop(index, operands[0])),
            Control::Read => return Value::Vector(self.read(operands[0], operands[1])),
            Control::Round => return Value::Vector(self.round(index, operands)),
            Control::Assign => self.assign(index, operands[0], operands[1]),
            Control::If => self.begin_if(index, operands[0]),
            Control::Leave => {
                let truth = self.truth(operands[0]);
                self.leave_where(truth);
            }
            Control::End => self.end(index),
            Control::Write => self.write(index, operands[0], operands[1], operands[2]),
            Control::Store(gather) => match (self.line(index), self.columns(index)) {
                (Some(line), _) => self.write_line(line, operands[1]),
                (_, Some(columns)) => self.write_columns(columns, operands[0], operands[1]),
                _ => self.store(gather, operands[0], operands[1]),
            },
            Control::Push => self.accumulate(index, operands),
            Control::Array(_) | Control::Accumulator(_) | Control::Result | Control::Stored(_) => {}
        }
        Value::None
    }

    fn assign(&mut self, index: usize, target: usize, value: usize) {
        let Value::Variable(variable) = self.values[target] else {
            unreachable!("a graph assigns only to variables")
        };
        let value = self.vector(value);
        match self.mask_for(index, target) {
            Some(mut mask) => {
                if value.width() == Width::W32 {
                    let truths = self.builder.truth(mask);
                    let narrow = self.builder.convert(Number::U64, Number::U32, truths);
                    mask = self.builder.nonzero(narrow);
                }
                self.builder.set_where(variable, mask, value);
            }
            None => self.builder.set(variable, value),
        }
    }

    fn begin_if(&mut self, head: usize, truth: usize) {
        let mut truth = self.truth(truth);
        let mut mask = self.mask();
        if self.flow.diverges[head] {
            truth = self.builder.apply(Primitive::Both, &[truth, mask.unwrap_or(truth)]);
            mask = Some(truth);
        }
        self.builder.begin_if(Condition::AnyLane(truth));
        self.blocks.push(OpenBlock { head, mask, turn: None, remaining: None });
    }

    /// Gives the turn.
    fn begin_loop(&mut self, head: usize, count: usize) -> Scalar {
        if self.blocks.is_empty() {
            self.find_lines(head, count);
        }
        let outer = self.mask();
        let remaining = self.flow.diverges[head].then(|| {
            let one = self.builder.constant(Width::W64, 1);
            let first = outer.unwrap_or_else(|| self.builder.nonzero(one));
            self.builder.variable(first, self.key.lanes)
        });
        let zero = self.builder.integer(0);
        let counter = self.builder.scalar_variable(zero);
        self.builder.begin_loop();
        let mask = remaining.map(|remaining| self.builder.get(remaining)).or(outer);
        self.blocks.push(OpenBlock { head, mask, turn: Some(counter), remaining });
        let turn = self.builder.get_scalar(counter);
        if self.flow.varies[count] {
            let operands = [self.builder.splat(Width::W64, turn), self.vector(count)];
            let is_below = self.builder.apply(Primitive::IntLt, &operands);
            let is_over = self.builder.apply(Primitive::Not, &[is_below]);
            self.leave_where(is_over);
        } else {
            let count = self.scalar(count);
            self.builder.leave_if(Condition::AtLeast(turn, count));
        }
        turn
    }

    /// Takes some lanes out of the innermost block, which is a loop.
    fn leave_where(&mut self, truth: Vector) {
        let Some(OpenBlock { mask: Some(mask), remaining: Some(_), .. }) = self.blocks.last_mut()
        else {
            return self.builder.leave_if(Condition::AnyLane(truth));
        };
        let stays = self.builder.apply(Primitive::Not, &[truth]);
        *mask = self.builder.apply(Primitive::Both, &[*mask, stays]);
        self.builder.leave_if(Condition::NoLane(*mask));
    }

    fn end(&mut self, index: usize) {
        let block = self.blocks.pop().expect("a graph ends only open blocks");
        if let (Some(remaining), Some(mask)) = (block.remaining, block.mask) {
            self.builder.set(remaining, mask);
        }
        if let Some(turn) = block.turn {
            let one = self.builder.integer(1);
            self.builder.advance(turn, one);
            self.burn_fuel(index - block.head);
        }
        self.builder.end();
        if self.blocks.is_empty() {
            self.finish_lines();
            self.columns.clear();
        }
    }

    /// Counts the steps of a turn, and now and then asks whether the run goes on.
    fn burn_fuel(&mut self, steps: usize) {
        let context = self.argument(Argument::Context);
        let builder = &mut self.builder;
        let [zero, burnt, full] = [0, -(steps as i64), FUEL].map(|value| builder.integer(value));
        builder.advance(self.fuel, burnt);
        let left = builder.get_scalar(self.fuel);
        builder.begin_rare(Condition::Less(left, zero));
        let stops = builder.call(isobit_jit::callee::<callbacks::Poll>(), &[context]);
        builder.return_if(Condition::NotEqual(stops, zero), stops);
        builder.set_scalar(self.fuel, full);
        builder.end();
    }

    fn store_results(&mut self) {
        let key = self.key;
        // An output may lie on an input, so every result is read before any is written.
        let results: Vec<_> = key.code.results.iter().map(|&result| self.vector(result)).collect();
        for (index, (result, &element)) in results.into_iter().zip(&key.stores).enumerate() {
            let address = self.element_address(key.slots().stores + index, element);
            let result = self.builder.repeated(result, key.lanes);
            self.builder.store(address, element, result);
        }
    }
}
