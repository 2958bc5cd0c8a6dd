//! A program as a kernel.

use std::rc::Rc;

use isobit::{DType, Expr, Kernel, Layout, Options, Result};

use crate::Engine;
use crate::fusion::{self, Choice, Overlap};
use crate::geometry::Geometry;
use crate::memory::Side;
use crate::program::{Link, Program, describe};
use crate::value::{Operand, Read};

pub enum Plan {
    /// These steps are computed first.
    Cut(Vec<usize>),
    Fused(Box<Fused>),
}

/// A kernel whose arguments are a program's inputs and then its numbers.
pub struct Fused {
    pub kernel: Kernel,
    pub inputs: Vec<(DType, Layout)>,
    /// The steps that it stores.
    pub outputs: Vec<(usize, Layout)>,
}

/// The view that a program's last step is written into.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub view: &'a Geometry,
    pub overlap: Overlap,
}

fn numbers(numbers: impl IntoIterator<Item = impl TryInto<u64>>) -> Expr {
    Expr::tuple(numbers.into_iter().filter_map(|number| number.try_into().ok()))
}

/// The axes of a dense array, the slowest first.
fn in_memory_order(dense: &Geometry) -> Vec<usize> {
    let mut axes: Vec<_> = (0..dense.rank()).collect();
    axes.sort_by_key(|&axis| std::cmp::Reverse(dense.strides[axis]));
    axes
}

/// `x`, whose axes are these of the result.
fn arranged(x: Expr, axes: &[usize]) -> Expr {
    if axes.is_sorted() {
        return x;
    }
    let mut order: Vec<_> = (0..axes.len()).collect();
    order.sort_by_key(|&place| axes[place]);
    Expr::call("transpose", [x, numbers(order)])
}

/// A view of the pending value `x`.
fn viewed(x: Expr, read: &Read) -> Expr {
    let view = &read.geometry;
    let base = &read.value.geometry;
    if read.is_plain() {
        return x;
    }
    let Some(spans) = view.spans_of(base) else {
        let flat = Expr::call("transpose", [x, numbers(in_memory_order(base))]);
        let axes = in_memory_order(view);
        let shape = numbers(axes.iter().map(|&axis| view.shape[axis]));
        return arranged(Expr::call("reshape", [flat, shape]), &axes);
    };
    let sliced = x.at(spans.iter().map(|span| {
        let start = span.start as i64;
        let Some((axis, step)) = span.walk else { return start.into() };
        let stop = start + step * view.shape[axis] as i64;
        Expr::slice(start, (stop >= 0).then_some(stop), step)
    }));
    let axes: Vec<_> = spans.iter().filter_map(|span| Some(span.walk?.0)).collect();
    let index = |axis| if axes.contains(&axis) { Expr::slice(None, None, 1) } else { Expr::none() };
    let distinct = arranged(sliced, &axes).at((0..view.rank()).map(index));
    if view.distinct() == view.size() {
        return distinct;
    }
    Expr::call("broadcast_to", [distinct, numbers(view.shape.iter().copied())])
}

impl Fused {
    fn new(
        program: &Program,
        stored: &[usize],
        to: Option<Destination>,
        options: &Options,
    ) -> Result<Self> {
        let count = program.inputs.len() + program.numbers.len();
        let names: Vec<_> = (1..=count).map(|place| format!("operand {place}")).collect();
        let named: Vec<_> = names.iter().map(|name| Expr::input(name)).collect();
        let mut inputs = Vec::new();
        let mut results = Vec::<Expr>::new();
        for step in &program.steps {
            let node = step.value.node().expect("a step is pending");
            let mut operands = Vec::new();
            for (operand, &link) in node.operands.iter().zip(&program.links[step.links.clone()]) {
                operands.push(match (operand, link) {
                    (Operand::Read(read), Link::Step(index)) => {
                        viewed(results[index].clone(), read)
                    }
                    (Operand::Read(read), Link::Input(index)) => {
                        if index == inputs.len() {
                            inputs.push((read.geometry.dtype, read.geometry.layout()?));
                        }
                        named[index].clone()
                    }
                    (_, Link::Number(index)) => named[program.inputs.len() + index].clone(),
                    (Operand::Number(_), _) => unreachable!("a number is linked as one"),
                });
            }
            let mut operands = operands.into_iter();
            let mut result = node
                .signature
                .expression(&mut || operands.next().expect("each form has an operand"));
            // A conversion may be larger than its operand.
            let shape = &step.value.geometry.shape;
            let is_stretched = node.signature.shape.as_ref() != Some(shape)
                && node.operands.len() <= 1
                && node.reads().all(|read| read.geometry.shape != *shape);
            if is_stretched {
                result = Expr::call("broadcast_to", [result, numbers(shape.iter().copied())]);
            }
            results.push(result);
        }
        let mut outputs = Vec::new();
        // A stage walks memory in the order of its first output.
        for &index in stored.iter().rev() {
            let view = to.filter(|_| index == program.steps.len() - 1).map(|to| to.view);
            outputs.push((index, view.unwrap_or(&program.steps[index].value.geometry).layout()?));
        }
        let formula = isobit::Program::new(
            outputs.iter().map(|(index, _)| ("result", results[*index].clone())),
        );
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        Ok(Self { kernel: Kernel::unconfigured(&formula, &names, options), inputs, outputs })
    }
}

impl Engine {
    /// Completes the program's key, and gives the plan that is kept under it, if there is one.
    #[inline]
    pub(crate) fn known_plan(
        &self,
        program: &mut Program,
        side: Side,
        to: Option<Destination>,
    ) -> Option<Rc<Plan>> {
        if let Some(to) = to {
            describe(&mut program.key, to.view);
        }
        let destination = to.map_or(0, |to| 1 + to.overlap as u64);
        program
            .key
            .push(u64::from(program.last().device.0) << 8 | (side as u64) << 2 | destination);
        self.plans.borrow_mut().get(&program.key)
    }

    /// Makes and keeps the plan that [`Engine::known_plan`] did not find.
    #[cold]
    pub(crate) fn new_plan(
        &self,
        program: &Program,
        side: Side,
        to: Option<Destination>,
    ) -> Result<Rc<Plan>> {
        let plan =
            Rc::new(match fusion::choose(program, to.map_or(Overlap::None, |to| to.overlap)) {
                Choice::Cut(steps) => Plan::Cut(steps),
                Choice::Store(steps) => {
                    let device = self.device(program.last().device);
                    let device = if side == Side::Host && device.gpu().is_some() {
                        device.host()
                    } else {
                        device
                    };
                    self.plans_made.update(|count| count + 1);
                    Plan::Fused(
                        Fused::new(program, &steps, to, &Options { device, relaxed: false })?
                            .into(),
                    )
                }
            });
        self.plans.borrow_mut().insert(&program.key, plan.clone());
        Ok(plan)
    }
}
