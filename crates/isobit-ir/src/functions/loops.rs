//! Loops whose bodies a formula writes as lambdas.

use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Course, Finished, Lambda, LoopRequest, TermValue, WalkOrder, broadcast};
use crate::{DType, show_shape};

const ALONG: &str = "body, init, *arrays, axis=-1, reverse=False";
/// The greatest `limit`. A lane takes some seconds for so many turns.
const MOST_TURNS: u64 = 1 << 32;

pub const ELEMENTWISE: &[Definition] = &[("iterate", "body, init, limit, until=None", iterate)];
pub const LINES: &[Definition] =
    &[("scan", ALONG, |call| results(call, &along(call, true)?, Finished::every))];
pub const REDUCTIONS: &[Definition] =
    &[("fold", ALONG, |call| results(call, &along(call, false)?, Finished::last))];

/// The values of a tuple, or the one value.
fn items<'g>(value: &TermValue<'g>) -> Vec<TermValue<'g>> {
    match value {
        TermValue::Tuple(items) => items.clone(),
        one => vec![one.clone()],
    }
}

/// What `take` gives of each carried value, as a tuple if `init` is one.
fn results<'g>(
    call: &FunctionCall<'_, 'g>,
    finished: &Finished<'g>,
    take: fn(&Finished<'g>, usize) -> Result<TermValue<'g>>,
) -> Result<TermValue<'g>> {
    let TermValue::Tuple(first) = call.named("init") else { return take(finished, 0) };
    (0..first.len()).map(|index| take(finished, index)).collect::<Result<_>>().map(TermValue::Tuple)
}

/// A lambda with a parameter for each value of `init`, and for each of so many arrays.
fn lambda<'a, 'g>(
    call: &'a FunctionCall<'_, 'g>,
    parameter: &str,
    arrays: usize,
) -> Result<&'a Lambda<'g>> {
    let lambda = call.lambda(parameter)?;
    let wanted = items(call.named("init")).len() + arrays;
    if lambda.arity != wanted {
        fail!(
            Type,
            "`{parameter}` of `{}` needs {wanted} parameters and not {}: one for each value of \
             `init`{}",
            call.written,
            lambda.arity,
            if arrays > 0 { ", then one for each array" } else { "" }
        );
    }
    Ok(lambda)
}

fn iterate<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let limit = call.count("limit", 0)?;
    if limit > MOST_TURNS {
        fail!(Value, "`limit` of `{}` is at most {MOST_TURNS}, not {limit}", call.written);
    }
    let body = lambda(call, "body", 0)?;
    let test = call.has("until").then(|| lambda(call, "until", 0)).transpose()?;
    let until = test.map(|test| {
        move |values: &[TermValue<'g>]| test.apply(graph, values)?.to_real(graph, DType::Bool)
    });
    let finished = graph.run_loop(LoopRequest {
        first: items(call.named("init")),
        course: Course::Counted(limit),
        body: &|values| Ok(items(&body.apply(graph, values)?)),
        until: until.as_ref().map(|until| until as _),
    })?;
    results(call, &finished, Finished::last)
}

/// The call's arrays, broadcast together.
fn sequences<'g>(call: &FunctionCall<'_, 'g>) -> Result<Vec<TermValue<'g>>> {
    let arrays = items(call.named("arrays"));
    let mut shape = isobit_layout::Shape::new();
    for array in &arrays {
        let Some(both) = broadcast(&shape, &array.shape()) else {
            let first = show_shape(&shape);
            let second = show_shape(&array.shape());
            let name = call.written;
            fail!(Shape, "the arrays of `{name}` must broadcast, but are {first} and {second}")
        };
        shape = both;
    }
    if shape.is_empty() {
        fail!(Shape, "`{}` needs an array to go along; `iterate` only counts", call.written);
    }
    let open = call.named("arrays").open();
    call.check_known_extents(open, &shape)?;
    let widened = |array: &TermValue<'g>| {
        array.map_parts(call.graph, |part| Ok(part.broadcast_open(&shape, open)))
    };
    arrays.iter().map(widened).collect()
}

fn along<'g>(call: &FunctionCall<'_, 'g>, keeps_every: bool) -> Result<Finished<'g>> {
    let sequences = sequences(call)?;
    let body = lambda(call, "body", sequences.len())?;
    let rank = sequences[0].shape().len();
    let given = call.whole("axis", call.named("axis"))?;
    let Ok(axis) = call.checked_axis(given, rank) else {
        fail!(Shape, "`{}` has axis {given}, but its arrays have {rank} axes", call.written)
    };
    let order = if call.flag("reverse")? { WalkOrder::Backward } else { WalkOrder::Forward };
    call.graph.run_loop(LoopRequest {
        first: items(call.named("init")),
        course: Course::Along { sequences, axis, order, keeps_every },
        body: &|values| Ok(items(&body.apply(call.graph, values)?)),
        until: None,
    })
}
