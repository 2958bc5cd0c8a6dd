//! Recognising what usually follows a convolution: a residual, and a ReLU or a clip. A back end can
//! do those as it stores the sums.

use isobit_math::Width;
use isobit_math::op::Op;

use super::Nest;
use crate::plan::{Code, Convolution, Operand, StepKind, Work};

/// `minimum(maximum(sum + residual, low), high)`, with a canonical NaN.
#[derive(Clone, Copy, Debug)]
pub struct Rectifier {
    /// Its columns are adjacent.
    pub residual: Option<Operand>,
    /// `low` and `high`. Neither is NaN or -0, and no sum is -0, so comparing tells which is greater.
    pub bounds: [f64; 2],
}

impl Default for Rectifier {
    /// The one that changes nothing.
    fn default() -> Self {
        Self { residual: None, bounds: [f64::NEG_INFINITY, f64::INFINITY] }
    }
}

/// The operands of a step, if it is this operation but for making a NaN canonical.
fn operands(code: &Code, step: usize, op: Op) -> Option<[usize; 2]> {
    match &code.steps[step].kind {
        StepKind::Op(Op::Canonical, inner) => operands(code, inner[0], op),
        StepKind::Op(own, pair) if *own == op => pair[..].try_into().ok(),
        _ => None,
    }
}

/// If a step is this operation on another step and a bound, those two.
fn bounded(code: &Code, step: usize, op: Op) -> Option<(usize, f64)> {
    let [value, bound] = operands(code, step, op)?;
    let StepKind::Constant(word) = code.steps[bound].kind else { return None };
    let bound = match code.steps[bound].width {
        Width::W32 => f32::from_bits(word as u32).into(),
        Width::W64 => f64::from_bits(word),
    };
    (!bound.is_nan() && bound.to_bits() != (-0.0_f64).to_bits()).then_some((value, bound))
}

impl Rectifier {
    /// The rectifier that a block's stage is, and where it stores. The stage is the only one after
    /// `convolution`, and `axes` numbers the axes of that one's result.
    pub(super) fn of(
        nest: &Nest,
        convolution: &Convolution,
        axes: &[(usize, u64)],
    ) -> Option<(Self, Operand)> {
        let stage = &nest.stage;
        let code = &stage.code;
        let size = convolution.dtype.size();
        let has_same_places = nest.loops.iter().all(|each| each.axis.is_some())
            && nest.accesses().all(|access| access.element.size() == size);
        let (Work::Map, &[mut step], true) = (&stage.work, &code.results[..], has_same_places)
        else {
            return None;
        };
        let operand = |index: usize| {
            let access = nest.accesses().nth(index)?;
            let stride =
                |axis: usize| nest.find(axes[axis].0).map_or(0, |at| nest.loops[at].strides[index]);
            let strides = std::array::from_fn(stride);
            let operand = Operand { buffer: access.buffer, offset: access.offset, strides };
            (strides[0] == 1).then_some(operand)
        };
        let load = |step: usize| match code.steps[step].kind {
            StepKind::Load(index) => operand(index),
            _ => None,
        };

        let mut rectifier = Self::default();
        for (end, op) in [(1, Op::Minimum), (0, Op::Maximum)] {
            if let Some((inner, bound)) = bounded(code, step, op) {
                step = inner;
                rectifier.bounds[end] = bound;
            }
        }
        let own = convolution.result.buffer;
        let sums = match operands(code, step, Op::Add) {
            Some([left, right]) => {
                let [left, right] = [load(left)?, load(right)?];
                let (sums, other) = if left.buffer == own { (left, right) } else { (right, left) };
                rectifier.residual = Some(Some(other).filter(|other| other.buffer != own)?);
                sums
            }
            None => load(step)?,
        };
        (sums.buffer == own).then_some((rectifier, operand(stage.loads.len())?))
    }
}
