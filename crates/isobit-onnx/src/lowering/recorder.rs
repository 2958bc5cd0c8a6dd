//! Recording a plan while operators build their graph.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use isobit::layout::Shape;
use isobit::{DType, Device, Layout};
use isobit_ir::compose::{GraphBuilder, InputView, Passing, Value};
use isobit_ir::show_shape;

use super::node::Scan;
use crate::datum::{Array, Datum, without_axis};
use crate::error::{Error, Result, fail};
use crate::known::{Known, Origin};
use crate::plan::{Action, End, Ending, Launch, Outcome, Part, Plan, Repeat, Source};

/// The most elements of a tensor that a plan may depend on.
const MOST_READ: u64 = 1 << 20;

/// A value of a model while its segment is lowered.
#[derive(Clone)]
pub enum Item<'g> {
    Tensor(Value<'g>),
    Known(Known, Origin),
    Sequence(Vec<Item<'g>>),
}

/// What an input of the builder stands for.
enum Binding {
    Source(Source),
    /// It takes memory only if a kernel reads it.
    Known(Known),
}

/// Why lowering has stopped at a node. The node has been given an error, which means nothing.
#[allow(clippy::large_enum_variant, reason = "a lowering has at most one")]
pub enum Pause {
    /// Its inputs have to be computed before it can start a kernel of its own.
    ForInputs,
    /// These elements have to be read.
    ForRead(Part),
}

type Body<'a, 'g> = &'a dyn Fn(&[Value<'g>], &[Value<'g>]) -> Result<Vec<Value<'g>>>;

pub struct Recorder<'g> {
    pub builder: &'g GraphBuilder,
    device: &'g Device,
    bindings: RefCell<Vec<Binding>>,
    /// The actions since the last read. Earlier ones have run.
    actions: RefCell<Vec<Action>>,
    arguments: Cell<usize>,
    made: Cell<usize>,
    /// What each read so far has given.
    answers: &'g [Known],
    answered: RefCell<Vec<InputView>>,
    /// The place of the node that is being lowered.
    pub node: Cell<usize>,
    /// Whether an input of that node has yet to be computed.
    pub has_pending_inputs: Cell<bool>,
    pub pause: RefCell<Option<Pause>>,
}

impl<'g> Item<'g> {
    pub fn tensor(value: Value<'g>) -> Result<Self> {
        Ok(Self::Tensor(value.strong()?))
    }

    pub fn known(&self) -> Option<&Known> {
        if let Self::Known(known, _) = self { Some(known) } else { None }
    }

    pub fn describe(&self) -> Result<(DType, Shape)> {
        match self {
            Self::Tensor(value) => Ok((value.dtype()?, value.shape()?)),
            Self::Known(known, _) => Ok((known.dtype, known.shape.clone())),
            Self::Sequence(_) => fail!(Node, "a sequence is given where a tensor is expected"),
        }
    }

    /// Whether some of it has yet to be computed.
    pub fn is_pending(&self) -> bool {
        match self {
            Self::Tensor(value) => value.as_input_view().is_none(),
            Self::Known(..) => false,
            Self::Sequence(items) => items.iter().any(Self::is_pending),
        }
    }

    fn tensors<'i>(&'i mut self, found: &mut Vec<&'i mut Value<'g>>) {
        match self {
            Self::Tensor(value) => found.push(value),
            Self::Known(..) => {}
            Self::Sequence(items) => items.iter_mut().for_each(|item| item.tensors(found)),
        }
    }
}

impl<'g> Recorder<'g> {
    pub fn new(builder: &'g GraphBuilder, device: &'g Device, answers: &'g [Known]) -> Self {
        Self {
            builder,
            device,
            bindings: RefCell::default(),
            actions: RefCell::default(),
            arguments: Cell::new(0),
            made: Cell::new(0),
            answers,
            answered: RefCell::default(),
            node: Cell::new(0),
            has_pending_inputs: Cell::new(false),
            pause: RefCell::default(),
        }
    }

    pub fn device(&self) -> &Device {
        self.device
    }

    fn bind(&self, binding: Binding, dtype: DType, layout: Layout) -> Value<'g> {
        self.bindings.borrow_mut().push(binding);
        self.builder.input(dtype, layout)
    }

    /// The next array that an action makes.
    fn made(&self, dtype: DType, layout: Layout) -> Value<'g> {
        let index = self.made.replace(self.made.get() + 1);
        self.bind(Binding::Source(Source::Made(index)), dtype, layout)
    }

    /// The next input of the segment.
    pub fn argument(&self, datum: &Datum) -> Item<'g> {
        match datum {
            Datum::Array(array) => {
                let source = Source::Argument(self.arguments.replace(self.arguments.get() + 1));
                Item::Tensor(self.bind(Binding::Source(source), array.dtype, array.layout.clone()))
            }
            Datum::Known(known, origin) => Item::Known(known.clone(), *origin),
            Datum::Sequence(items) => {
                Item::Sequence(items.iter().map(|item| self.argument(item)).collect())
            }
        }
    }

    pub fn failure(&self, error: Error) -> Value<'g> {
        self.builder.failure(isobit_ir::Error::new(isobit_ir::ErrorKind::Value, error.message))
    }

    pub fn known_value(&self, known: &Known, origin: Origin) -> Value<'g> {
        let passing = match origin {
            Origin::Model => Passing::Literal,
            Origin::Shapes => Passing::Argument,
        };
        match (&known.words[..], Layout::row_major(&known.shape)) {
            (_, Err(error)) => self.failure(error.into()),
            ([], _) => self.builder.filled(known.dtype, 0, &known.shape, Passing::Literal),
            (&[bits], _) => self.builder.filled(known.dtype, bits, &known.shape, passing),
            (_, Ok(layout)) => self.bind(Binding::Known(known.clone()), known.dtype, layout),
        }
    }

    pub fn value(&self, item: &Item<'g>) -> Result<Value<'g>> {
        match item {
            Item::Tensor(value) => Ok(*value),
            Item::Known(known, origin) => Ok(self.known_value(known, *origin)),
            Item::Sequence(_) => fail!(Node, "a sequence is given where a tensor is expected"),
        }
    }

    /// The elements of a value, if they follow from known tensors with little work.
    pub fn evaluate(&self, value: Value<'g>) -> Result<Option<Known>> {
        let bindings = self.bindings.borrow();
        let input = |index: usize, offset: i64| match &bindings[index] {
            Binding::Known(known) => known.words.get(offset as usize).copied(),
            Binding::Source(_) => None,
        };
        let Some(words) = self.builder.evaluate(value, &input) else { return Ok(None) };
        Ok(Some(Known { words: words?, dtype: value.dtype()?, shape: value.shape()? }))
    }

    fn source(&self, input: usize) -> Result<Source> {
        Ok(match &self.bindings.borrow()[input] {
            Binding::Source(source) => source.clone(),
            Binding::Known(known) => Source::Table(Array::of_known(known)?.into_constant()?),
        })
    }

    /// Where a value lies that has been computed.
    fn part(&self, value: Value<'g>) -> Result<Part> {
        let InputView { input, offset, layout } =
            value.as_input_view().expect("the value has been computed");
        Ok(Part { source: self.source(input)?, offset, layout })
    }

    fn launch(&self, outputs: &[Value<'g>]) -> Result<Launch> {
        if outputs.iter().any(|value| value.dtype().is_ok_and(|dtype| dtype.real() != dtype)) {
            fail!(Unsupported, "complex tensors are not supported");
        }
        self.builder.place_checks(self.node.get());
        Launch::new(self.builder.graph(outputs)?, |input| self.source(input), self.device)
    }

    /// Records a kernel that computes each of `values` for which `is_due` holds and makes the checks
    /// so far, and puts the results in their places.
    fn compute(
        &self,
        mut values: Vec<&mut Value<'g>>,
        is_due: impl Fn(Value<'g>) -> bool,
    ) -> Result<()> {
        values.retain(|value| is_due(**value));
        let mut outputs: Vec<Value> = Vec::new();
        let mut distinct = HashMap::default();
        let mut places = Vec::new();
        for value in &values {
            places.push(*distinct.entry(value.identity()?).or_insert_with(|| {
                outputs.push(**value);
                outputs.len() - 1
            }));
        }
        if outputs.is_empty() && !self.builder.has_checks() {
            return Ok(());
        }
        let launch = self.launch(&outputs)?;
        let made = launch.outputs.iter().map(|(dtype, layout)| self.made(*dtype, layout.clone()));
        let made: Vec<_> = made.collect();
        values.into_iter().zip(places).for_each(|(value, place)| *value = made[place]);
        self.actions.borrow_mut().push(Action::Launch(launch));
        Ok(())
    }

    /// Computes what is pending in these items.
    pub fn settle<'i>(&self, items: impl IntoIterator<Item = &'i mut Item<'g>>) -> Result<()>
    where
        'g: 'i,
    {
        let mut values = Vec::new();
        items.into_iter().for_each(|item| item.tensors(&mut values));
        self.compute(values, |value| value.as_input_view().is_none())
    }

    fn pause<T>(&self, pause: Pause) -> Result<T> {
        self.pause.borrow_mut().get_or_insert(pause);
        fail!(Interrupted, "the lowering has paused")
    }

    /// Makes sure that a kernel of the node's own repeats no work of earlier nodes.
    fn need_inputs(&self) -> Result<()> {
        if self.has_pending_inputs.get() { self.pause(Pause::ForInputs) } else { Ok(()) }
    }

    pub fn computed(&self, values: &[Value<'g>]) -> Result<Vec<Value<'g>>> {
        let mut values = strong(values)?;
        let is_pending = |value: Value| value.as_input_view().is_none();
        if values.iter().copied().any(is_pending) {
            self.need_inputs()?;
            self.compute(values.iter_mut().collect(), is_pending)?;
        }
        Ok(values)
    }

    pub fn read(&self, value: Value<'g>) -> Result<Known> {
        if value.size()? > MOST_READ {
            let shape = show_shape(&value.shape()?);
            fail!(
                Node,
                "a tensor of shape {shape} decides a shape; the limit is {MOST_READ} elements"
            );
        }
        if let Some(known) = self.evaluate(value)? {
            return Ok(known);
        }
        let value = self.computed(&[value])?[0];
        let view = value.as_input_view().expect("the value has been computed");
        let mut answered = self.answered.borrow_mut();
        if let Some(place) = answered.iter().position(|earlier| *earlier == view) {
            return Ok(self.answers[place].clone());
        }
        let Some(answer) = self.answers.get(answered.len()) else {
            return self.pause(Pause::ForRead(self.part(value)?));
        };
        answered.push(view);
        self.actions.borrow_mut().clear();
        Ok(answer.clone())
    }

    pub fn scan(
        &self,
        scan: &Scan<'_, 'g>,
        ending: Ending,
        body: Body<'_, 'g>,
    ) -> Result<Vec<Value<'g>>> {
        self.need_inputs()?;
        let mut first = strong(scan.carried)?;
        let mut sequences = self.computed(scan.sequences)?;
        let is_dense =
            |value: Value| value.as_input_view().is_some_and(|view| view.layout.is_row_major());
        self.compute(first.iter_mut().collect(), |value| !is_dense(value))?;

        let mut carried_parts = Vec::new();
        let mut carried = Vec::new();
        for value in first {
            let layout = Layout::row_major(&value.shape()?)?;
            carried_parts.push(Part { layout: layout.clone(), ..self.part(value)? });
            carried.push(self.made(value.dtype()?, layout));
        }
        let Some(&count) = sequences[0].shape()?.first() else {
            fail!(Node, "a sequence has no axis to go along")
        };
        let mut sequence_parts = Vec::new();
        for value in &mut sequences {
            if value.shape()?.first() != Some(&count) {
                fail!(
                    Node,
                    "a sequence of shape {} lacks {count} steps",
                    show_shape(&value.shape()?)
                );
            }
            let part = self.part(*value)?;
            *value = self.made(value.dtype()?, without_axis(&part.layout, 0)?);
            sequence_parts.push(part);
        }

        let outputs = strong(&body(&carried, &sequences)?)?;
        for (next, own) in outputs.iter().zip(&carried) {
            if next.dtype()? != own.dtype()? || next.shape()? != own.shape()? {
                let own = format!("{} {}", own.dtype()?, show_shape(&own.shape()?));
                let next = format!("{} {}", next.dtype()?, show_shape(&next.shape()?));
                fail!(Node, "a state of {own} becomes {next} in a step");
            }
        }
        let step = self.launch(&outputs)?;
        let stacked = step.outputs[carried.len()..].iter().map(|(dtype, layout)| {
            Ok((*dtype, Layout::row_major(&[&[count], &layout.shape()[..]].concat())?))
        });
        let stacked = stacked.collect::<Result<Vec<_>>>()?;
        carried.extend(stacked.iter().map(|(dtype, layout)| self.made(*dtype, layout.clone())));
        self.actions.borrow_mut().push(Action::Repeat(Repeat {
            carried: carried_parts,
            sequences: sequence_parts,
            count,
            is_reversed: scan.is_reversed,
            ending,
            step,
            stacked,
        }));
        Ok(carried)
    }

    fn outcome(&self, item: Item<'g>) -> Result<Outcome> {
        Ok(match item {
            Item::Tensor(value) => Outcome::Array(self.part(value)?),
            Item::Known(known, origin) => Outcome::Known(known, origin),
            Item::Sequence(items) => Outcome::Sequence(self.outcomes(items)?),
        })
    }

    fn outcomes(&self, items: Vec<Item<'g>>) -> Result<Vec<Outcome>> {
        items.into_iter().map(|item| self.outcome(item)).collect()
    }

    /// The plan that ends with these outputs.
    pub fn finish(&self, mut outputs: Vec<Item<'g>>) -> Result<Plan> {
        self.settle(&mut outputs)?;
        Ok(self.plan(End::Outcomes(self.outcomes(outputs)?)))
    }

    pub fn plan(&self, end: End) -> Plan {
        Plan { actions: self.actions.take(), end }
    }

    /// Whether it has recorded no action.
    pub fn is_empty(&self) -> bool {
        self.actions.borrow().is_empty()
    }
}

fn strong<'g>(values: &[Value<'g>]) -> Result<Vec<Value<'g>>> {
    values.iter().map(|value| Ok(value.strong()?)).collect()
}
