//! What an operator sees of its node.

use std::cell::RefCell;

use isobit::DType;
use isobit::layout::Shape;
use isobit_ir::compose::{GraphBuilder, Operand, Value};

use super::recorder::{Item, Recorder};
use crate::attributes::Attributes;
use crate::error::{Result, fail};
use crate::known::{Known, Origin};
use crate::plan::Ending;

/// A node with its inputs. It dereferences to its [`Attributes`].
pub struct Node<'g> {
    pub(super) recorder: &'g Recorder<'g>,
    pub(super) attributes: &'g Attributes,
    pub(super) inputs: Vec<Option<Item<'g>>>,
    /// Whether the model names each output.
    pub(super) named_outputs: Vec<bool>,
    /// What its row's derivation gives, and then any seed.
    pub(super) hidden: Vec<Item<'g>>,
    pub(super) outputs: RefCell<Vec<Item<'g>>>,
}

/// A loop that runs a kernel for each position of some arrays' first axis.
pub struct Scan<'a, 'g> {
    /// The first values of what each step hands to the next. They keep their types and shapes.
    pub carried: &'a [Value<'g>],
    /// At least one array. Each step is given one position of each.
    pub sequences: &'a [Value<'g>],
    /// Whether the steps go from the last position to the first. Results keep their positions.
    pub is_reversed: bool,
}

/// One of `rank` axes, counted from the end if negative.
pub fn axis_of(axis: i64, rank: usize) -> Result<usize> {
    match usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }) {
        Ok(axis) if axis < rank => Ok(axis),
        _ => fail!(Node, "there is no axis {axis} among {rank} axes"),
    }
}

impl std::ops::Deref for Node<'_> {
    type Target = Attributes;

    fn deref(&self) -> &Attributes {
        self.attributes
    }
}

impl<'g> Node<'g> {
    /// The builder of its values.
    pub fn builder(&self) -> &'g GraphBuilder {
        self.recorder.builder
    }

    /// A weak number, a text or a list as a value.
    pub fn value(&self, operand: impl Operand<'g>) -> Value<'g> {
        self.builder().value(operand)
    }

    /// A known tensor as a value.
    pub fn constant(&self, known: &Known) -> Value<'g> {
        self.recorder.known_value(known, Origin::Model)
    }

    /// The number of its inputs, with those that are left out.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// Whether this input is given.
    pub fn has_input(&self, index: usize) -> bool {
        matches!(self.inputs.get(index), Some(Some(_)))
    }

    fn item(&self, index: usize) -> Result<&Item<'g>> {
        match self.inputs.get(index) {
            Some(Some(item)) => Ok(item),
            _ => fail!(Model, "input {index} is missing"),
        }
    }

    /// An input that is a tensor. It is never weak. If it is left out, the value carries an error.
    pub fn input(&self, index: usize) -> Value<'g> {
        let value = self.item(index).and_then(|item| self.recorder.value(item));
        value.unwrap_or_else(|error| self.recorder.failure(error))
    }

    /// An input that may be left out.
    pub fn optional(&self, index: usize) -> Option<Value<'g>> {
        self.has_input(index).then(|| self.input(index))
    }

    /// All of its inputs.
    pub fn inputs(&self) -> Vec<Value<'g>> {
        (0..self.inputs.len()).map(|index| self.input(index)).collect()
    }

    /// The shape of an input.
    pub fn input_shape(&self, index: usize) -> Result<Shape> {
        Ok(self.item(index)?.describe()?.1)
    }

    /// The type of an input.
    pub fn input_dtype(&self, index: usize) -> Result<DType> {
        Ok(self.item(index)?.describe()?.0)
    }

    /// The tensors of an input that is a sequence.
    pub fn sequence(&self, index: usize) -> Result<Vec<Value<'g>>> {
        match self.item(index)? {
            Item::Sequence(items) => items.iter().map(|item| self.recorder.value(item)).collect(),
            _ => fail!(Node, "input {index} is a tensor, where a sequence is expected"),
        }
    }

    /// The elements of an input, if they happen to be known: it is small, and follows from constants
    /// and shapes. It is for short cuts, which may change no bit.
    pub fn peek(&self, index: usize) -> Option<&Known> {
        self.inputs.get(index)?.as_ref()?.known()
    }

    /// The elements of an input, unless it is left out. If they depend on data, the run is cut here
    /// and they are read, and the plan holds only for those elements.
    pub fn known(&self, index: usize) -> Result<Option<Known>> {
        match self.peek(index) {
            Some(known) => Ok(Some(known.clone())),
            None => self.optional(index).map(|value| self.read(value)).transpose(),
        }
    }

    /// [`Node::known`] for integers or bools.
    pub fn known_ints(&self, index: usize) -> Result<Option<Vec<i64>>> {
        self.known(index)?.map(|known| known.ints()).transpose()
    }

    /// [`Node::known_ints`] for an input that has to be given.
    pub fn required_ints(&self, index: usize) -> Result<Vec<i64>> {
        self.item(index)?;
        Ok(self.known_ints(index)?.expect("the input is given"))
    }

    /// [`Node::known`] for one integer or bool.
    pub fn known_int(&self, index: usize) -> Result<Option<i64>> {
        self.known(index)?.map(|known| Ok(known.single()?.ints()?[0])).transpose()
    }

    /// [`Node::known`] for numbers of any type.
    pub fn known_floats(&self, index: usize) -> Result<Option<Vec<f64>>> {
        Ok(self.known(index)?.map(|known| known.floats()))
    }

    /// [`Node::known`] for one number of any type.
    pub fn known_float(&self, index: usize) -> Result<Option<f64>> {
        self.known(index)?.map(|known| Ok(known.single()?.floats()[0])).transpose()
    }

    /// [`Node::known`] for any value, such as the count of a result whose shape depends on data.
    /// What it is computed from is computed again if it is used later, unless it is [`Node::computed`].
    pub fn read(&self, value: Value<'g>) -> Result<Known> {
        self.recorder.read(value)
    }

    /// The same values, computed now by a kernel of their own, so that later kernels only load them.
    pub fn computed<const N: usize>(&self, values: [Value<'g>; N]) -> Result<[Value<'g>; N]> {
        let computed = self.recorder.computed(&values)?;
        Ok(std::array::from_fn(|index| computed[index]))
    }

    /// Runs a loop. `body` takes the carried values and one position of each sequence, and gives the
    /// next carried values and then any results. This gives the last carried values and then each
    /// result, stacked along a new first axis.
    ///
    /// `body` may use other values, which each step computes again unless they are inputs, views of
    /// inputs, or [`Node::computed`]. It may not read a value or start another loop.
    pub fn scan(
        &self,
        scan: Scan<'_, 'g>,
        body: impl Fn(&[Value<'g>], &[Value<'g>]) -> Result<Vec<Value<'g>>>,
    ) -> Result<Vec<Value<'g>>> {
        self.recorder.scan(&scan, Ending::AtLastPosition, &body)
    }

    /// [`Node::scan`] whose first carried value is one bool. The loop ends once that is false, and
    /// the results at later positions are 0.
    pub fn scan_while(
        &self,
        scan: Scan<'_, 'g>,
        body: impl Fn(&[Value<'g>], &[Value<'g>]) -> Result<Vec<Value<'g>>>,
    ) -> Result<Vec<Value<'g>>> {
        self.recorder.scan(&scan, Ending::OnceFalse, &body)
    }

    /// Makes the run fail with this message if `condition` holds anywhere. It makes a GPU wait.
    pub fn forbid(&self, condition: Value<'g>, message: &str) -> Result<()> {
        Ok(self.builder().forbid(condition, message)?)
    }

    /// For a random operator, a u64 with no axes. It follows from the run's seed, the node's `seed`
    /// attribute or else its place in the model, and how often the node has run in this run.
    pub fn seed(&self) -> Result<Value<'g>> {
        self.recorder.value(self.hidden.last().expect("the operator's row is marked as random"))
    }

    /// An output of its row's [`Derivation`](crate::operators::Derivation).
    pub fn derived(&self, index: usize) -> Value<'g> {
        let value = self.recorder.value(&self.hidden[index]);
        value.unwrap_or_else(|error| self.recorder.failure(error))
    }

    /// [`Node::peek`] for one of those.
    pub fn peek_derived(&self, index: usize) -> Option<&Known> {
        match &self.hidden[index] {
            Item::Known(known, _) => Some(known),
            _ => None,
        }
    }

    /// The number of its outputs, with those that are left out.
    pub fn output_count(&self) -> usize {
        self.named_outputs.len()
    }

    /// Whether the model names this output. One that is given and not used costs no work in a run.
    pub fn has_output(&self, index: usize) -> bool {
        self.named_outputs.get(index) == Some(&true)
    }

    fn push(&self, output: Item<'g>) -> Result<()> {
        self.outputs.borrow_mut().push(output);
        Ok(())
    }

    /// Gives the next output.
    pub fn give(&self, value: Value<'g>) -> Result<()> {
        self.push(Item::tensor(value)?)
    }

    /// Gives the next outputs. The node may have fewer.
    pub fn give_all(&self, values: impl IntoIterator<Item = Value<'g>>) -> Result<()> {
        values.into_iter().try_for_each(|value| self.give(value))
    }

    /// Gives a known tensor as the next output.
    pub fn give_known(&self, known: Known) -> Result<()> {
        self.push(Item::Known(known, Origin::Shapes))
    }

    /// Gives an input, of any kind, as the next output.
    pub fn give_input(&self, index: usize) -> Result<()> {
        self.push(self.item(index)?.clone())
    }

    /// Gives a sequence as the next output.
    pub fn give_sequence(&self, values: impl IntoIterator<Item = Value<'g>>) -> Result<()> {
        let items = values.into_iter().map(Item::tensor).collect::<Result<_>>()?;
        self.push(Item::Sequence(items))
    }
}
