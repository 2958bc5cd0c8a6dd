//! Recurrent cells. The product with the inputs is made once for all steps, and a step is one
//! kernel, which is run again for each position of the sequence.

use super::quantised::quantize_dynamically;
use super::sliding::{axes_of, shaped, working};
use crate::operators::prelude::*;

const RNN: &str = "activation_alpha activation_beta activations clip direction hidden_size layout";
const GRU: &str = "activation_alpha activation_beta activations clip direction hidden_size layout \
                   linear_before_reset";
const LSTM: &str = "activation_alpha activation_beta activations clip direction hidden_size layout \
                    input_forget";

pub const OPERATORS: &[Operator] = &[
    Operator::new("RNN", 7, RNN, |node| recur(node, Cell::Plain, Operands::Floats))
        .checked(|attributes| activations(attributes, Cell::Plain).map(drop))
        .deriving(&TRANSPOSED),
    Operator::new("GRU", 7, GRU, |node| recur(node, Cell::Gated, Operands::Floats))
        .checked(|attributes| activations(attributes, Cell::Gated).map(drop))
        .deriving(&TRANSPOSED),
    Operator::new("LSTM", 7, LSTM, |node| recur(node, Cell::Memory, Operands::Floats))
        .checked(|attributes| activations(attributes, Cell::Memory).map(drop))
        .deriving(&TRANSPOSED),
    Operator::contributed("DynamicQuantizeLSTM", LSTM, |node| {
        recur(node, Cell::Memory, Operands::Bytes)
    })
    .checked(|attributes| activations(attributes, Cell::Memory).map(drop))
    .deriving(&DEQUANTISED)
    .limited("The products are of floats, on operands that are rounded to 8 bits"),
];

/// The places of the inputs after `X`.
const WEIGHTS: usize = 1;
const RECURRENCE: usize = 2;
const BIASES: usize = 3;
const LENGTHS: usize = 4;
const FIRST_STATE: usize = 5;
const PEEPHOLES: usize = 7;
/// Each of these is followed by its zero point.
const WEIGHTS_SCALE: usize = 8;
const RECURRENCE_SCALE: usize = 10;

/// The recurrence's weights as each step multiplies them: `(directions, hidden, gates * hidden)`.
const TRANSPOSED: Derivation = Derivation {
    inputs: &[RECURRENCE],
    count: 1,
    lower: |node| node.give(working(node.input(RECURRENCE))?.apply("matrix_transpose").stored()),
};

/// The same from bytes, which lie that way already; and then the inputs' weights.
const DEQUANTISED: Derivation = Derivation {
    inputs: &[
        WEIGHTS,
        RECURRENCE,
        WEIGHTS_SCALE,
        WEIGHTS_SCALE + 1,
        RECURRENCE_SCALE,
        RECURRENCE_SCALE + 1,
    ],
    count: 2,
    lower: |node| {
        for (input, scale) in [(RECURRENCE, RECURRENCE_SCALE), (WEIGHTS, WEIGHTS_SCALE)] {
            let [count, ..] = axes_of::<3>(node, input, "(directions, terms, gates)")?;
            let [scale, zero_point] =
                [scale, scale + 1].map(|at| node.input(at).reshape([count as i64, 1, -1]));
            node.give(call!(node, "dequantize", node.input(input), scale, zero_point))?;
        }
        Ok(())
    },
};

/// What a cell's products take.
#[derive(Clone, Copy)]
enum Operands {
    Floats,
    /// Weights in bytes, and inputs and states that are rounded as by `DynamicQuantizeLinear`.
    Bytes,
}

impl Operands {
    fn rounded(self, x: Value) -> Result<Value> {
        Ok(match self {
            Self::Floats => x,
            Self::Bytes => {
                let [bytes, scale, zero_point] = quantize_dynamically(x)?;
                call!(x, "dequantize", bytes, scale, zero_point)
            }
        })
    }
}

/// The cell of an RNN, of a GRU and of an LSTM.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    Plain,
    Gated,
    Memory,
}

impl Cell {
    fn gates(self) -> u64 {
        match self {
            Self::Plain => 1,
            Self::Gated => 3,
            Self::Memory => 4,
        }
    }

    fn states(self) -> usize {
        if self == Self::Memory { 2 } else { 1 }
    }

    fn usual_activations(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &["Tanh"],
            Self::Gated => &["Sigmoid", "Tanh"],
            Self::Memory => &["Sigmoid", "Tanh", "Tanh"],
        }
    }
}

type Function = for<'g> fn(Value<'g>, [f32; 2]) -> Value<'g>;

/// Each activation, with the defaults of as many of alpha and beta as it takes.
const FUNCTIONS: &[(&str, &[f32], Function)] = &[
    ("Relu", &[], |x, _| x.apply("relu")),
    ("Tanh", &[], |x, _| x.apply("tanh")),
    ("Sigmoid", &[], |x, _| x.apply("sigmoid")),
    ("Affine", &[1.0, 0.0], |x, [alpha, beta]| x * alpha + beta),
    ("LeakyRelu", &[0.01], |x, [alpha, _]| x.with("leaky_relu", alpha)),
    ("ThresholdedRelu", &[1.0], |x, [alpha, _]| x.gt(alpha).select(x, 0)),
    ("ScaledTanh", &[1.0, 1.0], |x, [alpha, beta]| call!(x, "scaled_tanh", x, alpha, beta)),
    ("HardSigmoid", &[0.2, 0.5], |x, [alpha, beta]| call!(x, "clip", x * alpha + beta, 0, 1)),
    ("Elu", &[1.0], |x, [alpha, _]| x.with("elu", alpha)),
    ("Softsign", &[], |x, _| x / (x.apply("abs") + 1)),
    ("Softplus", &[], |x, _| x.apply("softplus")),
];

#[derive(Clone, Copy)]
struct Activation {
    function: Function,
    parameters: [f32; 2],
}

/// For each direction, whether it goes backwards.
fn directions(attributes: &Attributes) -> Result<&'static [bool]> {
    let choices: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    attributes.choice("direction", &choices)
}

/// Those of the first direction, and then those of any second.
fn activations(attributes: &Attributes, cell: Cell) -> Result<Vec<Activation>> {
    let usual = cell.usual_activations().repeat(directions(attributes)?.len());
    let names: Vec<_> = match attributes.texts("activations")? {
        None => usual,
        // An RNN's default has two for any direction.
        Some(names) if names.len() >= usual.len() => names.iter().map(String::as_str).collect(),
        Some(names) => {
            fail!(Model, "`activations` needs {} names, not {}", usual.len(), names.len())
        }
    };
    let mut given = [attributes.floats("activation_alpha")?, attributes.floats("activation_beta")?]
        .map(|numbers| numbers.into_iter().flatten());
    let activation = |name: &str| {
        let row = FUNCTIONS.iter().find(|row| row.0.eq_ignore_ascii_case(name));
        let Some(&(_, defaults, function)) = row else {
            fail!(Unsupported, "there is no activation {name:?}")
        };
        let parameter = |index: usize| {
            defaults.get(index).map_or(0.0, |&default| given[index].next().unwrap_or(default))
        };
        Ok(Activation { function, parameters: [0, 1].map(parameter) })
    };
    names.into_iter().map(activation).collect()
}

/// What the steps in one direction share.
struct Step<'a, 'g> {
    node: &'a Node<'g>,
    cell: Cell,
    operands: Operands,
    hidden: u64,
    /// `(hidden, gates * hidden)`.
    recurrence: Value<'g>,
    /// The recurrence's bias of a GRU's last gate, if the reset gate scales it.
    inner_bias: Option<Value<'g>>,
    peepholes: Option<Value<'g>>,
    activations: &'a [Activation],
    clip: Option<f32>,
}

impl<'g> Step<'_, 'g> {
    /// Some gates, from a matrix that has them side by side.
    fn gates(&self, all: Value<'g>, first: u64, count: u64) -> Value<'g> {
        all.narrow(1, first * self.hidden, count * self.hidden, 1)
    }

    fn activate(&self, index: usize, x: Value<'g>) -> Value<'g> {
        let Activation { function, parameters } = self.activations[index];
        function(x, parameters)
    }

    /// An activation of a gate, which is clipped first.
    fn open(&self, index: usize, gate: Value<'g>) -> Value<'g> {
        self.activate(index, self.clip.map_or(gate, |clip| call!(gate, "clip", gate, -clip, clip)))
    }

    /// The next states. `input` is the product with this position of the sequence, and the biases.
    fn next(&self, states: &[Value<'g>], input: Value<'g>) -> Result<Vec<Value<'g>>> {
        let hidden = states[0];
        Ok(match self.cell {
            Cell::Plain => vec![self.open(0, hidden.with("@", self.recurrence) + input)],
            Cell::Gated => vec![self.gated(hidden, input)?],
            Cell::Memory => self.with_memory(hidden, states[1], input)?.to_vec(),
        })
    }

    fn gated(&self, hidden: Value<'g>, input: Value<'g>) -> Result<Value<'g>> {
        let resets_product = self.node.flag("linear_before_reset", false)?;
        let count = if resets_product { 3 } else { 2 };
        let product = hidden.with("@", self.gates(self.recurrence, 0, count));
        let [update, reset] = [0, 1]
            .map(|gate| self.open(0, self.gates(product, gate, 1) + self.gates(input, gate, 1)));
        let recalled = if resets_product {
            let last = self.gates(product, 2, 1);
            reset * self.inner_bias.map_or(last, |bias| last + bias)
        } else {
            (reset * hidden).with("@", self.gates(self.recurrence, 2, 1))
        };
        let candidate = self.open(1, recalled + self.gates(input, 2, 1));
        Ok((1 - update) * candidate + update * hidden)
    }

    fn with_memory(
        &self,
        hidden: Value<'g>,
        memory: Value<'g>,
        input: Value<'g>,
    ) -> Result<[Value<'g>; 2]> {
        let all = self.operands.rounded(hidden)?.with("@", self.recurrence) + input;
        let gate = |index: u64, memory: Value<'g>| {
            let own = self.gates(all, index, 1);
            self.open(0, self.peepholes.map_or(own, |all| own + self.gates(all, index, 1) * memory))
        };
        let admit = gate(0, memory);
        let keep = if self.node.flag("input_forget", false)? { 1 - admit } else { gate(2, memory) };
        let memory = keep * memory + admit * self.open(1, self.gates(all, 3, 1));
        Ok([gate(1, memory) * self.activate(2, memory), memory])
    }
}

fn recur<'g>(node: &Node<'g>, cell: Cell, operands: Operands) -> Result<()> {
    let directions = directions(node)?;
    let count = directions.len() as u64;
    let is_batch_first = node.flag("layout", false)?;
    let in_layout = |x: Value<'g>| if is_batch_first { x.transpose(&[1, 0, 2]) } else { x };
    let [first, second, features] = axes_of(node, 0, "(sequence, batch, features)")?;
    let [steps, batch] = if is_batch_first { [second, first] } else { [first, second] };
    let hidden = match operands {
        Operands::Floats => axes_of::<3>(node, RECURRENCE, "(directions, gates, hidden)")?[2],
        Operands::Bytes => axes_of::<3>(node, RECURRENCE, "(directions, hidden, gates)")?[1],
    };
    if node.int("hidden_size", hidden as i64)? != hidden as i64 {
        fail!(Node, "`hidden_size` is not that of the weights, {hidden}");
    }
    let width = hidden.saturating_mul(cell.gates());
    let weights = match operands {
        Operands::Floats => {
            shaped(node, WEIGHTS, &[count, width, features])?;
            shaped(node, RECURRENCE, &[count, width, hidden])?;
            node.input(WEIGHTS).apply("matrix_transpose")
        }
        Operands::Bytes => {
            shaped(node, WEIGHTS, &[count, features, width])?;
            shaped(node, RECURRENCE, &[count, hidden, width])?;
            node.derived(1)
        }
    };
    shaped(node, BIASES, &[count, 2 * width])?;
    shaped(node, PEEPHOLES, &[count, 3 * hidden])?;
    let state_shape = if is_batch_first { [batch, count, hidden] } else { [count, batch, hidden] };

    let x = operands.rounded(working(node.input(0))?)?;
    let dtype = x.dtype()?;
    let lengths = shaped(node, LENGTHS, &[batch])?.map(|lengths| lengths.expand_dims(1));
    let is_live =
        lengths.map(|lengths| call!(node, "arange", steps).reshape([steps, 1, 1]).lt(lengths));
    let activations = activations(node, cell)?;
    let [recurrences] = node.computed([node.derived(0).cast(dtype)])?;
    let mut results = vec![Vec::new(); 1 + cell.states()];
    for (direction, &is_reversed) in directions.iter().enumerate() {
        let own = |input: usize| node.input(input).at([direction]).cast(dtype);
        let mut bias = None;
        let mut inner_bias = None;
        if node.has_input(BIASES) {
            let [outer, mut inner] = [0, width].map(|start| own(BIASES).narrow(0, start, width, 1));
            if node.flag("linear_before_reset", false)? {
                inner_bias = Some(inner.narrow(0, 2 * hidden, hidden, 1));
                inner = call!(node, "arange", width).lt(2 * hidden).select(inner, 0);
            }
            bias = Some(outer + inner);
        }
        let inputs = call!(node, "gemm", x, weights.at([direction]).cast(dtype), c = bias);
        let step = Step {
            node,
            cell,
            operands,
            hidden,
            recurrence: recurrences.at([direction]),
            inner_bias,
            peepholes: node.has_input(PEEPHOLES).then(|| own(PEEPHOLES).expand_dims(0)),
            activations: &activations[direction * cell.usual_activations().len()..],
            clip: node.optional_float("clip")?,
        };
        let first_state = |index: usize| match shaped(node, FIRST_STATE + index, &state_shape)? {
            Some(states) => Ok(in_layout(states).at([direction]).cast(dtype)),
            None => Ok(call!(node, "zeros", [batch, hidden], dtype)),
        };
        let carried = (0..cell.states()).map(first_state).collect::<Result<Vec<_>>>()?;
        let sequences: Vec<_> = [in_layout(inputs)].into_iter().chain(is_live).collect();
        let scan = Scan { carried: &carried, sequences: &sequences, is_reversed };
        let mut last = node.scan(scan, |states, elements| {
            let mut next = step.next(states, elements[0])?;
            let mut output = next[0];
            if let Some(is_live) = elements.get(1) {
                output = is_live.select(output, 0);
                next.iter_mut()
                    .zip(states)
                    .for_each(|(new, &old)| *new = is_live.select(*new, old));
            }
            next.push(output);
            Ok(next)
        })?;
        last.rotate_right(1);
        results.iter_mut().zip(last).for_each(|(all, own)| all.push(own));
    }

    let joined = |parts: &[Value<'g>], axis: usize| match parts {
        [only] => only.expand_dims(axis),
        _ => call!(node, "stack", parts, axis),
    };
    let dtype = node.input_dtype(0)?;
    let outputs = joined(&results[0], 1).cast(dtype);
    node.give(if is_batch_first { outputs.transpose(&[2, 0, 1, 3]) } else { outputs })?;
    node.give_all(results[1..].iter().map(|states| {
        let states = joined(states, 0).cast(dtype);
        // A sequence with no steps has no last state.
        in_layout(lengths.map_or(states, |lengths| lengths.gt(0).select(states, 0)))
    }))
}
