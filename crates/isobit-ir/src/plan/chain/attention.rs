//! Recognising attention: a product, a softmax along its rows, and a product with that.

use isobit_math::Width;
use isobit_math::exact_sum::{Precision, Statistic};
use isobit_math::op::Op;

use super::Chain;
use super::epilogue::{Epilogue, Merged, Origin, Placed};
use crate::Fold;
use crate::plan::{Stage, StepKind, Work};
use crate::product::{Order, Product};

const SUM: Fold =
    Fold::Exact { statistic: Statistic::Sum, precision: Precision::Single, skip_nan: false };

/// `softmax(scores(first)) @ values`, computed in f32. A row's weights are
/// `rounding(term * (1 / sum(term)))`, where `term` is `exp(score - max(score))`.
#[derive(Clone, Debug)]
pub struct Attention<'a> {
    /// The product of the queries and the keys. It loads no `c`.
    pub first: (&'a Stage, &'a Product),
    /// The code whose one result is the score. It has no stores.
    pub scores: Epilogue,
    /// `exp`, or its relaxed form.
    pub exp: Op,
    /// What rounds a weight to 16 bits, if anything does.
    pub rounding: Option<Op>,
    /// The product of the weights and the values.
    pub second: (&'a Stage, &'a Product),
    /// What follows that.
    pub epilogue: Option<Epilogue>,
}

impl Merged {
    /// The step, but for making a NaN canonical. A NaN anywhere in a softmax makes its row of the
    /// second product the canonical one.
    fn bare(&self, step: usize) -> usize {
        match &self.steps[step].kind {
            StepKind::Op(Op::Canonical, operands) => self.bare(operands[0]),
            _ => step,
        }
    }

    /// The operands of a step, if it is this operation in f32.
    fn operands<const N: usize>(&self, step: usize, op: Op) -> Option<[usize; N]> {
        let step = &self.steps[self.bare(step)];
        match &step.kind {
            StepKind::Op(own, operands) if *own == op && step.width == Width::W32 => {
                operands[..].try_into().ok()
            }
            _ => None,
        }
    }

    /// What a step folds along each row, if it is this fold.
    fn folded(&self, step: usize, fold: Fold) -> Option<usize> {
        let StepKind::Load(load) = self.steps[self.bare(step)].kind else { return None };
        match self.origins[load] {
            Origin::Fold(own, operand) if own == fold => Some(operand),
            _ => None,
        }
    }

    /// If a step is the softmax of another: that one, the `exp` and the rounding.
    fn softmax(&self, weight: usize) -> Option<(usize, Op, Option<Op>)> {
        let one_of = |step, ops: [Op; 2]| {
            ops.into_iter().find_map(|op| self.operands(step, op).map(|[operand]| (op, operand)))
        };
        let rounded = one_of(weight, [Op::RoundHalf, Op::RoundBfloat]);
        let weight = rounded.map_or(weight, |(_, unrounded)| unrounded);
        let [term, reciprocal] = self.operands(weight, Op::Multiply)?;
        let [one, sum] = self.operands(reciprocal, Op::Divide)?;
        let (exp, distance) = one_of(term, [Op::Exp, Op::ExpRelaxed])?;
        let [score, top] = self.operands(distance, Op::Subtract)?;
        let [greatest_key] = self.operands(top, Op::Order)?;
        let [keyed] = self.operands(self.folded(greatest_key, Fold::Max)?, Op::Order)?;
        let is_it = self.steps[one].kind == StepKind::Constant(1_f32.to_bits().into())
            && self.bare(self.folded(sum, SUM)?) == self.bare(term)
            && self.bare(keyed) == self.bare(score);
        is_it.then(|| (self.bare(score), exp, rounded.map(|(op, _)| op)))
    }
}

/// A stage and its product, if that is a gemm in f32 or a 16-bit float.
fn gemm_in_f32(stage: &Stage) -> Option<(&Stage, &Product)> {
    let Work::Product(product) = &stage.work else { return None };
    let is_it =
        product.order == Order::Gemm && product.dtype.is_float() && product.width() == Width::W32;
    is_it.then_some((stage, product))
}

impl Chain {
    /// The attention that the chain is, if nothing before its second product outlives it.
    pub fn attention(&self) -> Option<Attention<'_>> {
        let is_product = |stage: &Stage| matches!(stage.work, Work::Product(_));
        let member = 1 + self.stages().skip(1).position(is_product)?;
        let first = gemm_in_f32(&self.members[0].stage)?;
        let second = gemm_in_f32(&self.members[member].stage)?;
        let mut merged = Merged::new(&self.members[0], &self.members[1..member])?;
        let is_local = merged.stored.iter().all(|(store, _)| self.local(store.buffer).is_some());
        if !is_local || first.0.loads.len() > 2 || self.convolution.is_some() {
            return None;
        }
        let load = &second.0.loads[0];
        let a = &second.1.a;
        let axes = [a.batch.clone(), a.rows.clone(), a.columns.clone()];
        let weights =
            Placed { buffer: load.buffer, element: load.element, offset: load.offset, axes };
        let weight = merged.read(&weights, Width::W32)?;
        let (score, exp, rounding) = merged.softmax(weight)?;
        let scores = merged.code_of(&[score])?;
        let has_epilogue = member + 1 < self.members.len();
        let epilogue = if has_epilogue { Some(self.epilogue_of(member)?) } else { None };
        Some(Attention { first, scores, exp, rounding, second, epilogue })
    }
}
