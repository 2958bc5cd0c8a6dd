//! The time of the calculation, which is one of its options.

use super::{Function, function};
use crate::eval::Call;

pub const FUNCTIONS: &[Function] = &[
    function("NOW", 0, "", |call| Ok(now(call).into())).in_kernels(),
    function("TODAY", 0, "", |call| Ok(now(call).floor().into())).in_kernels(),
];

fn now(call: &Call) -> f64 {
    call.eval.options.now - f64::from(call.eval.book().settings().dates.offset())
}
