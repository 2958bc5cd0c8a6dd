//! A call without its arrays and changing numbers, and what the graph says of it.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;
use isobit::{DType, Expr, Input, Layout, Program, Result, Scalar};
use isobit_ir::graph::{NodeKind, Reach, Source, Temporary};
use isobit_ir::{ErrorKind, Graph, Settings};
use isobit_math::op::{Class, Op};

use crate::value::Operand;
use crate::{Engine, Function, Shape};

/// What operations cost, in additions.
const DIVISION: u32 = 12;
const ELEMENTARY_FUNCTION: u32 = 40;
const FOLD: u64 = 8;
/// The extent of the arrays that an elementwise call is tried on. No other argument is likely to be it.
const TRIAL_EXTENT: u64 = 7919;

/// The form of an argument.
#[derive(Clone)]
pub enum Form {
    /// The next operand.
    Operand,
    /// The next operand, which is a weak number, in this type.
    Cast(DType),
    Literal(Scalar),
    Text(Box<str>),
    None,
    Ellipsis,
    Slice([Option<i64>; 3]),
    Tuple(Vec<Form>),
}

/// The form of a call.
#[derive(Clone)]
pub struct Template {
    pub function: Function,
    pub arguments: Vec<(Option<Box<str>>, Form)>,
}

/// How a call can be fused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Each result comes from the operands at its own place.
    Elementwise,
    /// Each result comes from a few elements anywhere.
    Moving,
    /// It puts pieces together in memory.
    Joining,
    /// It reduces. Those with one `pass` can share a pass over memory.
    Reducing { pass: u64, is_by_rows: bool },
    /// It takes the elements where a mask is true.
    Selecting,
    /// It gains little from waiting, or can fail on its data. So it runs when it is recorded.
    Immediate { reads_memory: bool },
}

/// One result of a call on operands of certain types.
pub struct Signature {
    /// What stands for it in a program's key.
    pub id: u64,
    template: Template,
    /// Which of several results it is.
    part: Option<i64>,
    pub dtype: DType,
    /// Its shape, unless it is that of the operands broadcast together.
    pub shape: Option<Shape>,
    pub role: Role,
    /// If it is a roll by a few places, how far it moves elements along each axis.
    pub rolled: Option<Shape>,
    /// The operations at one place.
    pub cost: u32,
    /// Roughly the places of its largest stage, which may exceed those of its arrays.
    terms: u64,
}

/// What is known of calls with one key.
#[derive(Clone)]
pub enum Typing {
    Results(Rc<[Rc<Signature>]>),
    /// The key lacks something that decides the results: the shapes, or the numbers' values.
    Undecided,
}

/// What a key holds besides the call's form and types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Nothing,
    Shapes,
    ShapesAndNumbers,
}

impl Form {
    /// Its values, if it is a literal integer or a tuple of them.
    fn integers(&self) -> Option<Vec<i128>> {
        let integer = |form: &Self| {
            if let Self::Literal(Scalar::Int(value)) = form { Some(*value) } else { None }
        };
        match self {
            Self::Tuple(items) => items.iter().map(integer).collect(),
            one => Some(vec![integer(one)?]),
        }
    }

    fn expression(&self, next: &mut dyn FnMut() -> Expr) -> Expr {
        match self {
            Self::Operand => next(),
            Self::Cast(dtype) => next().apply(dtype.name()),
            Self::Literal(number) => (*number).into(),
            Self::Text(text) => Expr::text(text),
            Self::None => Expr::none(),
            Self::Ellipsis => Expr::ellipsis(),
            &Self::Slice([start, stop, step]) => Expr::slice(start, stop, step.unwrap_or(1)),
            Self::Tuple(parts) => Expr::tuple(parts.iter().map(|part| part.expression(next))),
        }
    }
}

impl Template {
    fn expression(&self, part: Option<i64>, next: &mut dyn FnMut() -> Expr) -> Expr {
        let positional = self.arguments.iter().filter(|(keyword, _)| keyword.is_none());
        let name = self.function.name();
        let mut call = Expr::call(name, positional.map(|(_, form)| form.expression(next)));
        for (keyword, form) in &self.arguments {
            if let Some(keyword) = keyword {
                call = call.with(keyword, form.expression(next));
            }
        }
        part.map_or(call.clone(), |part| call.at([part]))
    }

    /// The graph of one result, or of the only one.
    fn graph(
        &self,
        part: Option<i64>,
        inputs: &[Input],
    ) -> std::result::Result<Graph, isobit_ir::Error> {
        // Messages quote these.
        let names: Vec<_> = (1..=inputs.len()).map(|place| format!("operand {place}")).collect();
        let mut unused = names.iter();
        let mut next = || Expr::input(unused.next().expect("each operand has a form"));
        let program = Program::from(self.expression(part, &mut next));
        let named: Vec<_> = names.iter().map(String::as_str).zip(inputs.iter().cloned()).collect();
        Graph::new(&program, &named, Settings::default())
    }

    /// If it is a valid roll of an array with this shape by literals, the shift along each axis.
    fn shifts(&self, shape: &[u64]) -> Option<Shape> {
        let ("roll", [(None, Form::Operand), (None, shifts), (None, axes)]) =
            (self.function.name(), &self.arguments[..])
        else {
            return None;
        };
        let shifts = shifts.integers()?;
        let axes =
            if matches!((axes, shape), (Form::None, [_])) { vec![0] } else { axes.integers()? };
        let mut totals: Shape = shape.iter().map(|_| 0).collect();
        let pairs =
            shifts.iter().cycle().zip(axes.iter().cycle()).take(shifts.len().max(axes.len()));
        for (shift, axis) in pairs {
            let axis = axis.rem_euclid(shape.len() as i128) as usize;
            totals[axis] =
                (i128::from(totals[axis]) + shift).checked_rem_euclid(shape[axis].into())? as u64;
        }
        Some(totals)
    }

    /// The graph of each result.
    fn graphs(&self, inputs: &[Input]) -> Result<Vec<(Option<i64>, Graph)>> {
        let refusal = match self.graph(None, inputs) {
            Ok(graph) => return Ok(vec![(None, graph)]),
            Err(refusal) => refusal,
        };
        // A tuple is no output, but each of its items is.
        let item = |part| Some((Some(part), self.graph(Some(part), inputs).ok()?));
        let items: Vec<_> =
            (0..).take_while(|_| refusal.kind == ErrorKind::Type).map_while(item).collect();
        if items.is_empty() { Err(refusal.into()) } else { Ok(items) }
    }
}

impl Signature {
    /// That of `array[mask]`. It has no expression, since its data decide its shape.
    pub fn of_selection(id: u64, dtype: DType) -> Result<Self> {
        let template = Template {
            function: Function::named("[]")?,
            arguments: vec![(None, Form::Operand); 2],
        };
        Ok(Self {
            id,
            template,
            part: None,
            dtype,
            shape: None,
            role: Role::Selecting,
            rolled: None,
            cost: 0,
            terms: 0,
        })
    }

    pub fn template(&self) -> &Template {
        &self.template
    }

    /// The call on the operands that `next` gives.
    pub fn expression(&self, next: &mut dyn FnMut() -> Expr) -> Expr {
        // Of weak numbers alone, the result would be weak.
        self.template.expression(self.part, next).apply(self.dtype.name())
    }

    pub fn part(&self) -> Option<i64> {
        self.part
    }

    /// Whether it is complete in memory before anything reads it.
    #[inline]
    pub fn needs_pass(&self) -> bool {
        !matches!(self.role, Role::Elementwise | Role::Moving)
    }

    /// Roughly the operations of a call whose largest array has this size.
    #[inline]
    pub fn work(&self, size: u64) -> u64 {
        let each = if self.needs_pass() { FOLD } else { 1 };
        size.max(self.terms).saturating_mul(each + u64::from(self.cost))
    }
}

fn cost(graph: &Graph) -> u32 {
    let each = |node: &isobit_ir::graph::Node| match node.kind {
        _ if node.host => 0,
        NodeKind::Op(Op::Canonical, _) => 0,
        NodeKind::Op(Op::Divide | Op::Recip | Op::Sqrt, _) | NodeKind::Gather(..) => DIVISION,
        NodeKind::Op(op, _) if op.row().class == Class::Costly => ELEMENTARY_FUNCTION,
        NodeKind::Op(..) | NodeKind::Convert(..) => 1,
        _ => 0,
    };
    graph.nodes().iter().map(each).sum()
}

fn terms(graph: &Graph) -> u64 {
    let size = |shape: &[u64]| shape.iter().copied().fold(1, u64::saturating_mul);
    let each = |temporary: &Temporary| match &temporary.source {
        Source::Fold { domain, .. } => size(domain),
        // A fold's step costs as much as several terms of a product.
        Source::Product { product, .. } => size(&product.shape()) / FOLD,
        Source::Linalg { .. } => {
            size(&temporary.shape).saturating_mul(size(&temporary.shape).isqrt())
        }
        _ => size(&temporary.shape),
    };
    graph.temporaries().iter().map(each).max().unwrap_or(0)
}

fn role(graph: &Graph, is_elementwise: bool) -> Role {
    let sources = || graph.temporaries().iter().map(|temporary| &temporary.source);
    let can_wait = |source: &Source| {
        matches!(source, Source::Pieces(_) | Source::Fold { reach: Reach::Axes(_), .. })
    };
    if !graph.checks().is_empty() || !sources().all(can_wait) {
        let reads_memory = sources().any(|source| {
            matches!(
                source,
                Source::Product { .. } | Source::Transform { .. } | Source::Linalg { .. }
            )
        });
        return Role::Immediate { reads_memory };
    }
    let reduction = sources().find_map(|source| match source {
        Source::Fold { reach: Reach::Axes(axes), domain, .. } => Some(Role::Reducing {
            pass: FixedState::default().hash_one((domain, axes)),
            is_by_rows: domain.len() > 1 && **axes == [domain.len() - 1],
        }),
        _ => None,
    });
    match (reduction, sources().next()) {
        (Some(reduction), _) => reduction,
        (None, Some(_)) => Role::Joining,
        (None, None) if is_elementwise => Role::Elementwise,
        (None, None) => Role::Moving,
    }
}

/// Whether the graph holds only for the present values of its real numbers.
fn pins_numbers(graph: &Graph) -> bool {
    graph.inputs().iter().enumerate().any(|(index, input)| {
        let other = match *input {
            Input::Scalar(Scalar::Float(value)) => Scalar::Float(-value),
            Input::Scalar(Scalar::Complex(re, im)) => Scalar::Complex(-re, im),
            Input::Scalar(Scalar::Bool(truth)) => Scalar::Bool(!truth),
            Input::Scalar(Scalar::Int(_)) | Input::Array(..) => return false,
        };
        !graph.accepts_scalar(index, other)
    })
}

impl Engine {
    /// Asks the graph for the results of a call, as far as `detail` decides them.
    #[cold]
    pub(crate) fn type_call(
        &self,
        template: &Template,
        operands: &[Operand],
        detail: Detail,
    ) -> Result<Typing> {
        let is_general = detail == Detail::Nothing;
        let describe = |operand: &Operand| {
            Ok(match operand {
                Operand::Number(number) => Input::Scalar(*number),
                Operand::Read(read) => {
                    let shape = if is_general { &[TRIAL_EXTENT] } else { &read.geometry.shape[..] };
                    Input::Array(read.geometry.dtype, Layout::row_major(shape)?)
                }
            })
        };
        let inputs = operands.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let graphs = match template.graphs(&inputs) {
            // The true shapes will say what is wrong.
            Err(_) if is_general => return Ok(Typing::Undecided),
            graphs => graphs?,
        };
        let has_arrays = operands.iter().any(|operand| operand.read().is_some());
        let trial_shape: &[u64] = if has_arrays { &[TRIAL_EXTENT] } else { &[] };
        let mut results = Vec::new();
        for (part, graph) in graphs {
            let output = &graph.outputs()[0];
            if is_general && *output.shape != *trial_shape
                || detail != Detail::ShapesAndNumbers && pins_numbers(&graph)
            {
                return Ok(Typing::Undecided);
            }
            let rolled = template.shifts(&output.shape).filter(|_| has_arrays);
            let role = if rolled.is_some() { Role::Moving } else { role(&graph, is_general) };
            // Fused, a constant with no axes would pass for a literal, as in `x ** 2`.
            let is_constant = operands.is_empty() && output.shape.is_empty();
            results.push(Rc::new(Signature {
                id: self.new_number(),
                template: template.clone(),
                part,
                dtype: output.dtype,
                shape: (!is_general).then(|| output.shape.clone()),
                role: if is_constant { Role::Immediate { reads_memory: false } } else { role },
                rolled,
                cost: cost(&graph),
                terms: if is_general { 0 } else { terms(&graph) },
            }));
        }
        Ok(Typing::Results(results.into()))
    }
}
