//! A program in the formula language.

use isobit::Expr;

use crate::geometry::Geometry;
use crate::program::{Link, Program};
use crate::value::Read;

/// A program's expressions. Its arguments are the inputs and then the numbers.
pub struct Formula<'a> {
    pub program: &'a Program,
    pub names: Vec<String>,
    arguments: Vec<Expr>,
    /// That of each step.
    pub steps: Vec<Expr>,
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

impl<'a> Formula<'a> {
    pub fn new(program: &'a Program) -> Self {
        let count = program.inputs.len() + program.numbers.len();
        // Messages quote these.
        let names: Vec<_> = (1..=count).map(|place| format!("operand {place}")).collect();
        let arguments = names.iter().map(|name| Expr::input(name)).collect();
        let mut formula = Self { program, names, arguments, steps: Vec::new() };
        for (index, step) in program.steps.iter().enumerate() {
            let mut result = formula.call(index, &mut |read, link| formula.operand(read, link));
            if step.is_stretched() {
                let shape = &step.value.geometry.shape;
                result = Expr::call("broadcast_to", [result, numbers(shape.iter().copied())]);
            }
            formula.steps.push(result);
        }
        formula
    }

    /// An array that a step reads.
    pub fn operand(&self, read: &Read, link: Link) -> Expr {
        match link {
            Link::Step(index) => viewed(self.steps[index].clone(), read),
            Link::Input(index) => self.arguments[index].clone(),
            Link::Number(_) => unreachable!("an array is not linked as a number"),
        }
    }

    /// A step's call, on the arrays that `array` gives.
    pub fn call(&self, index: usize, array: &mut dyn FnMut(&Read, Link) -> Expr) -> Expr {
        let step = &self.program.steps[index];
        let node = step.node();
        let mut operands = node.operands.iter().zip(&self.program.links[step.links.clone()]);
        node.signature.expression(
            &mut || match operands.next().expect("each form has an operand") {
                (_, &Link::Number(index)) => {
                    self.arguments[self.program.inputs.len() + index].clone()
                }
                (operand, &link) => array(operand.read().expect("it is not a number"), link),
            },
        )
    }
}
