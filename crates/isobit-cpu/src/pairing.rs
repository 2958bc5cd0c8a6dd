//! Joining neighbouring cheap steps, so that a tile is passed over less often. Each keeps its rounding.

use isobit_ir::plan::{Code, Step, StepKind};
use isobit_math::op::Op;

/// The steps of `code`, with `None` for each that has become part of another.
///
/// A step that is the same at every place (`uniform`) is computed once, and is left alone. No step
/// is moved past a control step.
pub fn paired(code: &Code, uniform: &[bool]) -> Vec<Option<StepKind>> {
    let mut uses = vec![0_u32; code.steps.len()];
    let operands = code.steps.iter().flat_map(|step| step.kind.operands());
    operands.chain(&code.results).for_each(|&step| uses[step] += 1);
    let mut steps: Vec<_> = code.steps.iter().map(|step| Some(step.kind.clone())).collect();
    let mut controls = 0;
    let count = |step: &Step| {
        controls += usize::from(matches!(step.kind, StepKind::Control(..)));
        controls
    };
    let stretch: Vec<_> = code.steps.iter().map(count).collect();
    // From the end, so that the longest pattern gets its steps first.
    for index in (0..steps.len()).rev() {
        let Some(StepKind::Op(op, operands)) = &steps[index] else { continue };
        let &[a, b] = &operands[..] else { continue };
        let inner = |step: usize, wanted: Op| match &steps[step] {
            Some(StepKind::Op(op, operands))
                if *op == wanted
                    && uses[step] == 1
                    && !uniform[step]
                    && stretch[step] == stretch[index] =>
            {
                Some([operands[0], operands[1]])
            }
            _ => None,
        };
        if let Some((op, operands, absorbed)) = join(*op, a, b, inner) {
            steps[index] = Some(StepKind::Op(op, operands.into()));
            absorbed.into_iter().for_each(|step| steps[step] = None);
        }
    }
    steps
}

/// The operation and operands that do `a op b` together with some steps before it, and those steps.
fn join(
    op: Op,
    a: usize,
    b: usize,
    inner: impl Fn(usize, Op) -> Option<[usize; 2]>,
) -> Option<(Op, Vec<usize>, Vec<usize>)> {
    use Op::*;
    let both_ways = |[a, b]: [usize; 2]| [(a, b), (b, a)].into_iter();
    let with = |first: Op, joined: Op| {
        both_ways([a, b])
            .find_map(|(a, z)| inner(a, first).map(|[x, y]| (joined, vec![x, y, z], vec![a])))
    };
    let products = |joined: Op| {
        let ([x, y], [z, w]) = (inner(a, Multiply)?, inner(b, Multiply)?);
        Some((joined, vec![x, y, z, w], vec![a, b]))
    };
    let horner = |(outer, w)| {
        both_ways(inner(outer, Multiply)?).find_map(|(sum, y)| {
            both_ways(inner(sum, Add)?).find_map(|(product, z)| {
                let (x, _) = both_ways(inner(product, Multiply)?).find(|&(_, other)| other == y)?;
                Some((HornerTwice, vec![x, y, z, w], vec![outer, sum, product]))
            })
        })
    };
    match op {
        Add => both_ways([a, b])
            .find_map(horner)
            .or_else(|| products(AddProducts))
            .or_else(|| with(Multiply, MultiplyAdd))
            .or_else(|| with(Add, AddAdd)),
        Subtract => products(SubtractProducts)
            .or_else(|| inner(a, Multiply).map(|[x, y]| (MultiplySubtract, vec![x, y, b], vec![a])))
            .or_else(|| {
                inner(b, Multiply).map(|[x, y]| (MultiplySubtractFrom, vec![x, y, a], vec![b]))
            }),
        Multiply => with(Multiply, MultiplyMultiply)
            .or_else(|| with(Add, AddMultiply))
            .or_else(|| with(Subtract, SubtractMultiply)),
        _ => None,
    }
}
