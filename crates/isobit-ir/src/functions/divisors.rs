//! Common divisors and multiples of integers.

use isobit_math::op::Op;

use super::{Definition, FunctionCall};
use crate::DType;
use crate::error::{Result, fail};
use crate::graph::{Course, LoopRequest, Real, TermValue};

/// Euclid's algorithm is slowest on neighbouring Fibonacci numbers, of which 64 bits hold 93.
const MOST_STEPS: u64 = 94;

pub const FUNCTIONS: &[Definition] = &[
    ("gcd", "x, y", |call| {
        let (dtype, [x, y]) = magnitudes(call)?;
        Ok(greatest_divisor(x, y)?.cast(dtype).into())
    }),
    ("lcm", "x, y", |call| {
        let (dtype, [x, y]) = magnitudes(call)?;
        let quotient = x.int_op(Op::DivideUnsigned, &[greatest_divisor(x, y)?]);
        Ok((quotient * y).cast(dtype).into())
    }),
];

/// The operands' common type, and their magnitudes as unsigned words.
fn magnitudes<'g>(call: &FunctionCall<'_, 'g>) -> Result<(DType, [Real<'g>; 2])> {
    let dtype = call.dtype(2)?;
    if !dtype.is_integer() {
        fail!(Type, "`{}` takes integers, not {dtype}", call.written);
    }
    let word = if dtype.size() == 8 { DType::U64 } else { DType::U32 };
    let magnitude = |x: Real<'g>| if dtype.size() < 4 { x.cast(DType::I32) } else { x }.abs();
    Ok((dtype, call.reals()?.map(|x| magnitude(x).cast(word))))
}

fn greatest_divisor<'g>(x: Real<'g>, y: Real<'g>) -> Result<Real<'g>> {
    let real = |value: &TermValue<'g>| value.to_real(x.graph, x.dtype);
    let step = |pair: &[TermValue<'g>]| {
        let divisor = real(&pair[1])?;
        Ok(vec![divisor.into(), real(&pair[0])?.int_op(Op::ModuloUnsigned, &[divisor]).into()])
    };
    let finished = x.graph.run_loop(LoopRequest {
        first: [x, y].map(|value| Real { weak: false, ..value }.into()).into(),
        course: Course::Counted(MOST_STEPS),
        body: &step,
        until: Some(&|pair| Ok(real(&pair[1])?.eq(0.0))),
    })?;
    real(&finished.last(0)?)
}
