//! Reductions and scans along axes. Each result has its input's type, and sums are rounded once.

use super::arguments::{Types, attribute_or_input, own_axis, required_int, size, typed, widened};
use super::arithmetic::quotient;
use super::prelude::*;

const REDUCING: &str = "axes keepdims noop_with_empty_axes";
const PLACING: &str = "axis keepdims select_last_index";
const RUNNING: &str = "exclusive reverse";

pub const OPERATORS: &[Operator] = &[
    Operator::new("ReduceSum", 1, REDUCING, |node| reduce(node, |over, x| Ok(over.fold("sum", x)))),
    Operator::new("ReduceProd", 1, REDUCING, |node| {
        reduce(node, |over, x| Ok(over.fold("prod", x)))
    }),
    Operator::new("ReduceMean", 1, REDUCING, |node| reduce(node, mean)),
    Operator::new("ReduceL1", 1, REDUCING, |node| reduce(node, |over, x| Ok(over.fold("asum", x)))),
    Operator::new("ReduceL2", 1, REDUCING, |node| reduce(node, |over, x| Ok(over.fold("nrm2", x)))),
    Operator::new("ReduceSumSquare", 1, REDUCING, |node| {
        reduce(node, |over, x| Ok(call!(x, "dot", x, x, axis = &over.axes, keepdims = over.keeps)))
    }),
    Operator::new("ReduceLogSum", 1, REDUCING, |node| {
        reduce(node, |over, x| Ok(over.fold("sum", widened(x)?).apply("log")))
    }),
    Operator::new("ReduceLogSumExp", 1, REDUCING, |node| {
        reduce(node, |over, x| Ok(over.fold("logsumexp", widened(x)?)))
    }),
    Operator::new("ReduceMax", 1, REDUCING, |node| {
        reduce(node, |over, x| over.extreme("max", x, f64::NEG_INFINITY))
    }),
    Operator::new("ReduceMin", 1, REDUCING, |node| {
        reduce(node, |over, x| over.extreme("min", x, f64::INFINITY))
    }),
    Operator::new("ArgMax", 1, PLACING, |node| place_of(node, "argmax")),
    Operator::new("ArgMin", 1, PLACING, |node| place_of(node, "argmin")),
    Operator::new("CumSum", 11, RUNNING, |node| running(node, "cumsum", 0)),
    Operator::new("CumProd", 26, RUNNING, |node| running(node, "cumprod", 1)),
    Operator::new("LogCumSumExp", 29, "axis", |node| {
        node.give(typed(node, 0, Types::Floats)?.with("logcumsumexp", own_axis(node, 0)?))
    }),
];

/// The axes of a reduction.
struct Over {
    axes: Vec<usize>,
    /// Whether they stay, with extent 1.
    keeps: bool,
    /// The elements of each result.
    count: u64,
}

impl Over {
    fn fold<'g>(&self, function: &str, x: Value<'g>) -> Value<'g> {
        call!(x, function, x, axis = &self.axes, keepdims = self.keeps)
    }

    /// No elements give `bound`, or what is nearest to it in their type.
    fn extreme<'g>(&self, function: &str, x: Value<'g>, bound: f64) -> Result<Value<'g>> {
        if self.count > 0 {
            return Ok(self.fold(function, x));
        }
        let bound = if x.dtype()? == DType::Bool { bound.max(0.0) } else { bound };
        Ok(call!(x, "full", self.fold("any", x).shape()?, bound))
    }
}

fn reduce<'g>(
    node: &Node<'g>,
    function: impl Fn(&Over, Value<'g>) -> Result<Value<'g>>,
) -> Result<()> {
    let x = node.input(0);
    let shape = x.shape()?;
    let given = attribute_or_input(node, "axes", 1)?.into_iter().flatten();
    let mut axes = given.map(|axis| axis_of(axis, shape.len())).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    if axes.is_empty() && !node.flag("noop_with_empty_axes", false)? {
        axes.extend(0..shape.len());
    }
    let count = size(&axes.iter().map(|&axis| shape[axis]).collect::<Vec<_>>());
    let over = Over { axes, keeps: node.flag("keepdims", true)?, count };
    node.give(function(&over, x)?.cast(x.dtype()?))
}

fn mean<'g>(over: &Over, x: Value<'g>) -> Result<Value<'g>> {
    if x.dtype()?.is_float() {
        return Ok(over.fold("mean", x));
    }
    quotient(over.fold("sum", x), x.builder().value(over.count))
}

fn place_of(node: &Node, function: &str) -> Result<()> {
    let x = node.input(0);
    let axis = own_axis(node, 0)?;
    let keeps = node.flag("keepdims", true)?;
    let first = |x| call!(node, function, x, axis, keepdims = keeps);
    node.give(match node.flag("select_last_index", false)? {
        true => -first(x.with("flip", axis)) + x.shape()?[axis].saturating_sub(1),
        false => first(x),
    })
}

/// `identity` is the result of no elements.
fn running(node: &Node, function: &str, identity: i32) -> Result<()> {
    let x = typed(node, 0, Types::Numbers)?;
    let shape = x.shape()?;
    let axis = axis_of(required_int(node, 1)?, shape.len())?;
    let is_reversed = node.flag("reverse", false)?;
    let oriented = |x| if is_reversed { Value::with(x, "flip", axis) } else { x };
    let mut terms = oriented(x);
    if node.flag("exclusive", false)? {
        let mut widths = vec![[0, 0]; shape.len()];
        widths[axis][0] = 1;
        terms = call!(node, "pad", terms, widths, identity).narrow(axis, 0, shape[axis], 1);
    }
    node.give(oriented(terms.with(function, axis)).cast(x.dtype()?))
}
