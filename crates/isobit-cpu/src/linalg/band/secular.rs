//! The roots of the secular equation `1 + sum(weight / (pole - x)) = 0`, by rational interpolation with
//! two poles inside a bracket (Li). For singular values the poles and `x` are squared.

use isobit_simd::Isa;

use super::Problem;
use crate::blas::octets::pole_sums;
use crate::linalg::number::two_to;

/// The steps after which only bisection is left, which ends in 64 more.
const INTERPOLATIONS: usize = 32;
/// After a Newton step of this share of the offset, the error is far below one rounding.
const LAST_STEP: f64 = two_to(-28);
/// No root of a deflated equation is nearer to its pole.
const LEAST_OFFSET: f64 = two_to(-500);

/// A root, kept as its distance from the nearer pole so that its distance from each is accurate.
#[derive(Clone, Copy, Default)]
pub struct Root {
    pub pole: f64,
    pub offset: f64,
}

impl Problem {
    /// `pole - origin`, or the difference of their squares.
    #[inline(always)]
    pub(super) fn gap(self, pole: f64, origin: f64) -> f64 {
        (pole - origin) * if self == Self::Eigen { 1.0 } else { pole + origin }
    }

    /// The eigenvalue or singular value.
    pub(super) fn value(self, Root { pole, offset }: Root) -> f64 {
        match self {
            Self::Eigen => pole + offset,
            Self::Singular => pole + offset / (pole + (pole * pole + offset).sqrt()),
        }
    }
}

/// Which of the two poles of the model stands in for the slope of all the others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Model {
    /// Neither: the others are taken as a constant.
    Constant,
    /// The farther one.
    FixedWeight,
    /// The one on their side of the root.
    MiddleWay,
}

/// The poles ascend strictly, and the weights are positive.
pub struct Equation<'a> {
    pub isa: Isa,
    pub problem: Problem,
    pub poles: &'a [f64],
    pub weights: &'a [f64],
}

impl Equation<'_> {
    /// The root after the pole with this index.
    pub fn root(&self, index: usize) -> Root {
        let Self { isa, problem, poles, weights } = *self;
        if poles.len() == 1 {
            return Root { pole: poles[0], offset: weights[0] };
        }
        let is_last = index + 1 == poles.len();
        let lower = index - usize::from(is_last);
        let upper = lower + 1;
        let others =
            [[&poles[..lower], &weights[..lower]], [&poles[upper + 1..], &weights[upper + 1..]]];
        let sums_at = |pole: f64, offset: f64| {
            let gap = if problem == Problem::Eigen { [pole, 0.0, 1.0] } else { [pole, 1.0, pole] };
            pole_sums(isa, &others, gap, offset)
        };

        let mut offset = match is_last {
            true => weights.iter().sum(),
            false => 0.5 * problem.gap(poles[upper], poles[lower]),
        };
        let mut sums = sums_at(poles[index], offset);
        let mut own = index;
        if !is_last
            && 1.0 + sums[0][0] + sums[1][0] + (weights[upper] - weights[lower]) / offset < 0.0
        {
            own = upper;
            offset = -offset;
        }
        let other = lower + upper - own;
        let pole = poles[own];
        let gap = problem.gap(poles[other], pole);
        let sign = offset.signum();
        // The magnitude of the offset lies between these.
        let mut low = 0.0;
        let mut high = 2.0 * offset.abs();
        let mut model = Model::Constant;
        let mut previous = 0.0;
        for step in 0.. {
            // The sums over the poles behind its own, and over those beyond the other.
            let [behind, beyond] = if own == lower { sums } else { [sums[1], sums[0]] };
            let distance = gap - offset;
            let own_term = -weights[own] / offset;
            let other_term = weights[other] / distance;
            let rest = 1.0 + behind[0] + beyond[0];
            let value = rest + other_term + own_term;
            let size = 1.0 + behind[0].abs() + beyond[0].abs() + own_term.abs() + other_term.abs();
            // The slope times the offset.
            let leverage = (behind[1] + beyond[1] + other_term / distance) * offset - own_term;
            if value.abs() <= LAST_STEP * leverage.abs() {
                return Root { pole, offset: offset - value / leverage * offset };
            } else if value.abs() <= f64::EPSILON * size {
                break;
            }
            *(if value * sign > 0.0 { &mut high } else { &mut low }) = offset.abs();

            let is_slow = value * previous > 0.0 && value.abs() > 0.1 * f64::abs(previous);
            previous = value;
            model = match model {
                _ if step == 0 => Model::Constant,
                Model::FixedWeight if is_slow => Model::MiddleWay,
                Model::MiddleWay if !is_slow => Model::MiddleWay,
                _ => Model::FixedWeight,
            };
            let [own_slope, other_slope] = match model {
                Model::Constant => [0.0, 0.0],
                Model::FixedWeight => [0.0, behind[1] + beyond[1]],
                Model::MiddleWay => [behind[1], beyond[1]],
            };
            // The model is `constant - near / x + far / (gap - x)`: a quadratic equation in `x / gap`.
            let near = weights[own] + offset * offset * own_slope;
            let far = weights[other] + distance * distance * other_slope;
            let level = rest + offset * own_slope;
            let constant = level - distance * other_slope;
            // `constant gap + far`, without the terms that cancel.
            let joint = level * gap + weights[other] - other_slope * distance * offset;
            let radical = ((joint - near) * (joint - near) + 4.0 * near * far).sqrt();
            let linear = joint + near;
            let stable = linear + radical.copysign(linear);
            // The last root lies outside the two poles, and is the equation's other solution.
            let mut next = sign
                * match linear.is_sign_positive() != is_last {
                    true => 2.0 * near / stable * gap,
                    false => stable / (2.0 * constant),
                };
            let is_bracketed = |next: f64| low < next && next < high;
            if step >= INTERPOLATIONS || !is_bracketed(next) {
                let floor =
                    f64::max(low, if step < INTERPOLATIONS { high / 4.0 } else { LEAST_OFFSET });
                next = f64::from_bits(floor.to_bits().midpoint(high.to_bits()));
                if !is_bracketed(next) {
                    break;
                }
            }
            offset = sign * next;
            sums = sums_at(pole, offset);
        }
        Root { pole, offset }
    }
}
