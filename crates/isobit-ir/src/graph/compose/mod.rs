//! A checked builder of graphs, for front ends that have no formula text.
//!
//! Each call of a function gives a [`Value`], whose type and shape are known at once. A call that
//! fails gives a value that carries the error, and so does every call on that value.
//!
//! ```
//! use isobit_ir::compose::GraphBuilder;
//! use isobit_ir::{DType, call, formula};
//! use isobit_layout::Layout;
//!
//! let builder = GraphBuilder::new();
//! let x = builder.input(DType::F32, Layout::row_major(&[2, 3])?);
//! let centred = x - call!(x, "mean", x, axis = -1, keepdims = true);
//! let y = formula!(x, "where(centred < 0, slope * centred, centred)", centred, slope = 0.1);
//! assert_eq!(*y.shape()?, [2, 3]);
//! assert_eq!(builder.graph(&[y])?.outputs()[0].dtype, DType::F32);
//! assert!(builder.graph(&[(y + x.transpose(&[1, 0])).apply("exp")]).is_err());
//! # Ok::<(), isobit_ir::Error>(())
//! ```

mod known;
mod operand;
mod value;

use std::cell::RefCell;

use isobit_layout::{Layout, Shape};
use isobit_math::{DefaultRounding, Width};
#[doc(hidden)]
pub use isobit_threads::LazyLock;
pub use operand::{Ellipsis, NoValue, Operand, Slice};
use value::Detached;
pub use value::{InputView, Value};

use super::terms::Values;
use super::{Buffer, Builder, Graph, Id, Input, Real, Settings, TermValue, View};
use crate::error::{Result, fail};
use crate::functions::{self, CallArgument};
use crate::{DType, Error, ErrorKind, Kind, Program, Scalar};

/// How a number reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// In its code.
    Literal,
    /// As an argument, so that another number needs no other kernel.
    Argument,
}

/// A graph under construction.
pub struct GraphBuilder {
    graph: Builder,
    inputs: RefCell<Vec<Input>>,
    values: RefCell<Vec<Result<Detached>>>,
    _rounding: DefaultRounding,
}

impl Default for GraphBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl GraphBuilder {
    /// A builder with no inputs.
    pub fn new() -> Self {
        Self {
            graph: Builder::new(Vec::new(), Settings::default()),
            inputs: RefCell::default(),
            values: RefCell::default(),
            _rounding: DefaultRounding::enter(),
        }
    }

    /// Itself, for [`call!`](crate::call) and [`formula!`](crate::formula).
    pub fn builder(&self) -> &Self {
        self
    }

    fn keep(&self, value: Result<TermValue>) -> Value<'_> {
        let mut values = self.values.borrow_mut();
        values.push(value.and_then(|value| Detached::new(&value)));
        Value { builder: self, index: values.len() - 1 }
    }

    /// A value that carries this error.
    pub fn failure(&self, error: Error) -> Value<'_> {
        self.keep(Err(error))
    }

    /// Adds an input array. Inputs are numbered from 0, in the order in which they are added.
    pub fn input(&self, dtype: DType, layout: Layout) -> Value<'_> {
        let mut inputs = self.inputs.borrow_mut();
        let views = View::parts(Buffer::Input(inputs.len()), dtype, &layout);
        inputs.push(Input::Array(dtype, layout));
        let part = |view| Real::decoded(&self.graph, dtype.real(), self.graph.load(view));
        let parts = views.map(|views| views.into_iter().map(part).collect::<Vec<_>>());
        self.keep(parts.map(|parts| TermValue::from_parts(&parts)))
    }

    /// An array of a real type, each of whose elements has these bits in memory.
    pub fn filled(&self, dtype: DType, bits: u64, shape: &[u64], passing: Passing) -> Value<'_> {
        let real = || {
            if dtype.kind() == Kind::Complex {
                fail!(Type, "the bits of one word are not a {dtype}");
            }
            Layout::row_major(shape)?;
            let word = known::loaded(dtype.in_memory(), bits);
            let width = Width::holding(dtype.size());
            let word = self.graph.fixed(word, width, passing == Passing::Argument);
            Ok(Real::decoded(&self.graph, dtype, word).broadcast(shape).into())
        };
        self.keep(real())
    }

    /// A weak float that reaches a kernel as an argument, for one that follows from a size.
    pub fn argument(&self, number: f64) -> Value<'_> {
        let word = self.graph.fixed(number.to_bits(), Width::W64, true);
        self.keep(Ok(Real { weak: true, ..Real::new(&self.graph, DType::F64, word) }.into()))
    }

    /// A number, text or list as a value.
    pub fn value<'g>(&'g self, operand: impl Operand<'g>) -> Value<'g> {
        operand.into_value(self)
    }

    fn tuple<'g>(&'g self, items: &[Value<'g>]) -> Value<'g> {
        let items = items.iter().map(|item| item.term_in(self));
        self.keep(items.collect::<Result<_>>().map(TermValue::Tuple))
    }

    /// Calls a function or operator of the language. Each argument may have a keyword.
    pub fn call<'g>(&'g self, function: &str, given: &[(Option<&str>, Value<'g>)]) -> Value<'g> {
        let arguments = given.iter().map(|&(keyword, value)| {
            let value = value.term_in(self)?;
            let is_list = matches!(value, TermValue::Tuple(_));
            Ok((keyword, CallArgument { value, text: "", is_list }))
        });
        let arguments = arguments.collect::<Result<_>>();
        self.keep(arguments.and_then(|given| functions::call(&self.graph, function, given)))
    }

    /// The output of a formula for these inputs, or the tuple of its outputs if it has several.
    pub fn formula<'g>(&'g self, program: &Program, inputs: &[(&str, Value<'g>)]) -> Value<'g> {
        let input = |name: &str| {
            let given = inputs.iter().find(|input| input.0 == name);
            match (given, Program::constant(name)) {
                (Some((_, value)), _) => value.term_in(self),
                (None, Some(number)) => Ok(self.graph.number(Scalar::Float(number), None)),
                (None, None) => fail!(Name, "unknown name `{name}`"),
            }
        };
        let evaluate = || {
            let mut values = Values::new(&self.graph, &program.0);
            program.terms().try_for_each(|_| values.push_next(input))?;
            let mut outputs: Vec<_> = program.roots().map(|id| values.all[id].clone()).collect();
            Ok(if outputs.len() == 1 { outputs.remove(0) } else { TermValue::Tuple(outputs) })
        };
        self.keep(evaluate())
    }

    /// Makes a run fail with this message if `condition` holds anywhere.
    pub fn forbid(&self, condition: Value, message: &str) -> Result<()> {
        let condition = condition.term_in(self)?.to_real(&self.graph, DType::Bool)?;
        condition.forbid(Error::new(ErrorKind::Value, message))
    }

    /// Whether a run has to look for faults in the data that no graph has taken yet.
    pub fn has_checks(&self) -> bool {
        !self.graph.checks.borrow().is_empty()
    }

    /// Gives the checks that have been made since the last call a place with no text: the empty
    /// range at `place`, which is the caller's number for the work that made them.
    pub fn place_checks(&self, place: usize) {
        let is_placed = |error: &Error| error.place.as_ref().is_some_and(|at| at.0.is_empty());
        let mut checks = self.graph.checks.borrow_mut();
        for (_, error) in checks.iter_mut().rev().take_while(|check| !is_placed(&check.1)) {
            error.place = Some(("".into(), place..place));
        }
    }

    /// The graph with these outputs, and with the checks that have been made since the last graph.
    /// Building can go on. An input that this graph does not read is the number 0 in it.
    pub fn graph(&self, outputs: &[Value]) -> Result<Graph> {
        let output = |(place, value): (usize, &Value)| {
            super::build::output(&self.graph, &format!("output {place}"), &value.term_in(self)?)
        };
        let mut graph = Graph {
            inputs: Vec::new(),
            outputs: outputs.iter().enumerate().map(output).collect::<Result<_>>()?,
            nodes: self.graph.nodes.borrow().clone(),
            temporaries: self.graph.temporaries.borrow().clone(),
            checks: self.graph.checks.take(),
            convolutions: self.graph.convolutions.borrow().clone(),
            pins_floats: false,
        };
        let inputs = self.inputs.borrow();
        let mut used = vec![Input::Scalar(Scalar::Int(0)); inputs.len()];
        for buffer in buffers_read(&graph) {
            if let Buffer::Input(index) = buffer {
                used[index] = inputs[index].clone();
            }
        }
        graph.inputs = used;
        Ok(graph)
    }
}

/// The buffers that a graph's outputs and checks depend on. One may come several times.
fn buffers_read(graph: &Graph) -> Vec<Buffer> {
    let mut buffers: Vec<_> = graph.checks.iter().map(|check| Buffer::Temporary(check.0)).collect();
    let mut pending: Vec<Id> = graph.outputs.iter().flat_map(|each| each.parts.clone()).collect();
    let mut is_seen = vec![false; graph.nodes.len()];
    let mut is_opened = vec![false; graph.temporaries.len()];
    let mut next = 0;
    loop {
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_seen[id], true) {
                let kind = &graph.nodes[id].kind;
                pending.extend(kind.operands());
                buffers.extend(kind.buffer());
            }
        }
        let Some(&buffer) = buffers.get(next) else { return buffers };
        next += 1;
        if let Buffer::Temporary(index) = buffer
            && !std::mem::replace(&mut is_opened[index], true)
        {
            pending.extend(graph.temporaries[index].source.operands());
            let images = graph.convolutions.iter().filter(|each| each.product == index);
            buffers.extend(images.map(|each| each.image.buffer));
        }
    }
}

/// The number of elements in a shape, or the greatest `u64` if there are more.
fn size(shape: &Shape) -> u64 {
    shape.iter().fold(1, |size, &extent| size.saturating_mul(extent))
}

/// Calls a function of the language: `call!(builder, "sum", x, axis = -1, keepdims = true)`.
///
/// `builder` is a [`GraphBuilder`] or any of its values, and each argument is an [`Operand`].
#[macro_export]
macro_rules! call {
    (@each $builder:ident $function:expr; [$($done:tt)*]) => {
        $builder.call($function, &[$($done)*])
    };
    (@each $builder:ident $function:expr; [$($done:tt)*]
        $keyword:ident = $value:expr $(, $($rest:tt)*)?) => {
        $crate::call!(@each $builder $function;
            [$($done)* (Some(stringify!($keyword)), $builder.value($value)),] $($($rest)*)?)
    };
    (@each $builder:ident $function:expr; [$($done:tt)*] $value:expr $(, $($rest:tt)*)?) => {
        $crate::call!(@each $builder $function;
            [$($done)* (None, $builder.value($value)),] $($($rest)*)?)
    };
    ($builder:expr, $function:expr, $($arguments:tt)+) => {{
        let builder = $builder.builder();
        $crate::call!(@each builder $function; [] $($arguments)+)
    }};
}

/// Evaluates a formula, which is parsed once: `formula!(builder, "a * x + b", x, a = 2, b = bias)`.
///
/// `builder` is a [`GraphBuilder`] or any of its values, and each input is an [`Operand`].
#[macro_export]
macro_rules! formula {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($builder:expr, $text:expr $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        static PROGRAM: $crate::compose::LazyLock<::std::result::Result<$crate::Program, $crate::Error>> =
            $crate::compose::LazyLock::new(|| $crate::Program::parse($text));
        let builder = $builder.builder();
        match &*PROGRAM {
            Ok(program) => builder.formula(program, &[
                $((stringify!($name), builder.value($crate::formula!(@value $name $($value)?)))),*
            ]),
            Err(error) => builder.failure(error.clone()),
        }
    }};
}
