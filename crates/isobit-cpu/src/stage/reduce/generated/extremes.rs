//! The extremes of floats. A graph asks for the greatest of integer keys that sort as the floats do.
//! Comparing the floats takes a third of the steps, so the loop does that, and makes the keys after it.

use isobit_ir::Fold;
use isobit_ir::plan::{Code, StepKind};
use isobit_ir::primitive::Primitive;
use isobit_jit::{Builder, Condition, Scalar, Variable, Vector};
use isobit_math::Width;
use isobit_math::op::Op;

/// Which float has the greatest key. Any NaN has a greater one still.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Greatest,
    Least,
}

/// The key of NaN, which is also a mask of all bits but the sign.
fn greatest_key(width: Width) -> u64 {
    width.truncate(u64::MAX) >> 1
}

impl Extreme {
    /// The extreme that `fold` of the step `key` finds, and the step of the floats, if it is one.
    pub fn behind(fold: Fold, code: &Code, key: usize) -> Option<(Self, usize)> {
        let width = code.steps[key].width;
        let operands = |step: usize, wanted: Op| match &code.steps[step].kind {
            StepKind::Op(op, operands) if *op == wanted => Some(&operands[..]),
            _ => None,
        };
        let is = |step: usize, word: u64| code.steps[step].kind == StepKind::Constant(word);
        let &[is_nan, nan, ordered] = operands(key, Op::Select)? else { return None };
        let (extreme, ordered) = match operands(ordered, Op::Xor) {
            Some(&[ordered, ones]) if is(ones, width.truncate(u64::MAX)) => (Self::Least, ordered),
            _ => (Self::Greatest, ordered),
        };
        let float = operands(ordered, Op::Order)?[0];
        if !is(nan, greatest_key(width)) || operands(is_nan, Op::Isnotequal)? != [float; 2] {
            return None;
        }
        match (fold, operands(float, Op::Add)) {
            (Fold::Max, _) => Some((extreme, float)),
            // Adding 0 makes the two zeros tie, as they do for a comparison.
            (Fold::ArgMax, Some(&[float, zero])) if is(zero, 0) => Some((extreme, float)),
            _ => None,
        }
    }
}

/// The extreme so far in each lane, or a NaN if there has been one.
pub struct FloatExtreme {
    extreme: Extreme,
    top: Variable,
    detail: Detail,
}

#[derive(Clone, Copy)]
enum Detail {
    /// Has the extreme's sign bit, which a comparison of zeros does not tell.
    Signs(Variable),
    /// Where the extreme was first met.
    Position(Variable),
}

impl FloatExtreme {
    pub fn new(builder: &mut Builder, extreme: Extreme, fold: Fold, width: Width) -> Self {
        let lanes = builder.target().lanes(Width::W32);
        let far = if extreme == Extreme::Greatest { f64::NEG_INFINITY } else { f64::INFINITY };
        let far = builder.float(width, far);
        let zero = builder.constant(width, 0);
        let detail = match fold {
            Fold::ArgMax => Detail::Position(builder.variable(zero, lanes)),
            _ => Detail::Signs(builder.variable(far, lanes)),
        };
        Self { extreme, top: builder.variable(far, lanes), detail }
    }

    pub fn add(&self, builder: &mut Builder, x: Vector, position: Scalar) {
        let position = builder.splat(x.width(), position);
        let before = builder.get(self.top);
        let (compared, signs) = match self.extreme {
            Extreme::Greatest => ([before, x], Primitive::And),
            Extreme::Least => ([x, before], Primitive::Or),
        };
        let is_better = builder.apply(Primitive::Lt, &compared);
        let after = builder.select(is_better, x, before);
        match self.detail {
            Detail::Position(best) => builder.set_where(best, is_better, position),
            Detail::Signs(variable) => {
                let before = builder.get(variable);
                let after = builder.apply(signs, &[before, x]);
                builder.set(variable, after);
            }
        }
        builder.set(self.top, after);

        // Nothing is better than a NaN, so a lane keeps its first.
        let is_nan = is_nan(builder, x);
        builder.begin_rare(Condition::AnyLane(is_nan));
        if let Detail::Position(best) = self.detail {
            let top = builder.get(self.top);
            let is_number = builder.apply(Primitive::Eq, &[top, top]);
            let is_first = builder.apply(Primitive::Both, &[is_nan, is_number]);
            builder.set_where(best, is_first, position);
        }
        builder.set_where(self.top, is_nan, x);
        builder.end();
    }

    /// Each lane's greatest key, and for an index its position.
    pub fn keys(&self, builder: &mut Builder) -> (Vector, Option<Vector>) {
        let top = builder.get(self.top);
        let width = top.width();
        let (exact, position) = match self.detail {
            Detail::Signs(signs) => {
                let signs = builder.get(signs);
                (builder.operation(Op::Copysign, &[top, signs]), None)
            }
            Detail::Position(best) => {
                let zero = builder.constant(width, 0);
                (builder.apply(Primitive::Add, &[top, zero]), Some(builder.get(best)))
            }
        };
        let ordered = builder.operation(Op::Order, &[exact]);
        let flip =
            builder.constant(width, if self.extreme == Extreme::Least { u64::MAX } else { 0 });
        let key = builder.apply(Primitive::Xor, &[ordered, flip]);
        let is_nan = is_nan(builder, top);
        let nan = builder.constant(width, greatest_key(width));
        (builder.select(is_nan, nan, key), position)
    }
}

fn is_nan(builder: &mut Builder, x: Vector) -> Vector {
    let is_number = builder.apply(Primitive::Eq, &[x, x]);
    builder.apply(Primitive::Not, &[is_number])
}
