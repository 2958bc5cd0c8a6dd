//! NumPy's order of complex numbers: by the real parts, and then by the imaginary ones.

use super::operands;
use crate::error::Result;
use crate::functions::FunctionCall;
use crate::functions::reductions::Nans;
use crate::graph::{Complex, Real, TermValue};

/// A strict or weak comparison of reals.
type Test = for<'g> fn(Real<'g>, Real<'g>) -> Real<'g>;

fn is_nan(z: Complex) -> Real {
    z.re.is_nan() | z.im.is_nan()
}

/// No test holds for a NaN in any part.
fn holds<'g>(test: Test, z: Complex<'g>, w: Complex<'g>) -> Real<'g> {
    z.re.eq(w.re).select(test(z.im, w.im), test(z.re, w.re) & !z.im.is_nan() & !w.im.is_nan())
}

pub fn compare<'g>(call: &FunctionCall<'_, 'g>, test: Test) -> Result<TermValue<'g>> {
    operands(call).map(|[z, w]| holds(test, z, w).into())
}

/// The first operand where `test` holds, and else the second.
pub fn choose<'g>(call: &FunctionCall<'_, 'g>, test: Test, nans: Nans) -> Result<TermValue<'g>> {
    let [z, w] = operands(call)?;
    let is_first = holds(test, z, w) | is_nan(if nans == Nans::Kept { z } else { w });
    Ok(Complex { re: is_first.select(z.re, w.re), im: is_first.select(z.im, w.im) }.into())
}
