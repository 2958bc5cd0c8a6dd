//! `convolve` and `correlate`, along one axis.

use isobit_layout::Layout;

use super::casts::converted;
use super::indexing::padded;
use super::rearranging::axis_moved;
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue, broadcast};
use crate::{DType, Kind, show_shape};

/// The most taps that are one chain of `fma`, which fuses with its surroundings. `gemv` has as many
/// chains side by side, so it is quicker and more accurate only beyond that.
const MOST_CHAINED: u64 = 32;

pub const FUNCTIONS: &[Definition] = &[
    ("convolve", "x, v, mode='full', *, axis=-1", |call| {
        along_axis(call, |x, v| {
            let [long, short] = if len(&v) > len(&x) { [v, x] } else { [x, v] };
            slid(call, &long, &reversed(call, &short)?)
        })
    }),
    ("correlate", "x, v, mode='valid', *, axis=-1", |call| {
        along_axis(call, |x, v| {
            let v = if matches!(v, TermValue::Complex(_)) { call.other("conj", [v])? } else { v };
            if len(&v) > len(&x) {
                reversed(call, &slid(call, &v, &x)?)
            } else {
                slid(call, &x, &v)
            }
        })
    }),
];

#[derive(Clone, Copy)]
enum Mode {
    Full,
    Same,
    Valid,
}

const MODES: [(&str, Mode); 3] =
    [("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)];

fn last_axis(x: Real) -> usize {
    x.shape().len() - 1
}

fn len(x: &TermValue) -> u64 {
    *x.shape().last().expect("an operand has an axis")
}

fn reversed<'g>(call: &FunctionCall<'_, 'g>, x: &TermValue<'g>) -> Result<TermValue<'g>> {
    let len = len(x);
    x.map_parts(call.graph, |x| x.narrow(last_axis(x), len - 1, len, -1))
}

/// Does `work` on the two operands in one type, with the call's axis last in each.
fn along_axis<'g>(
    call: &FunctionCall<'_, 'g>,
    work: impl Fn(TermValue<'g>, TermValue<'g>) -> Result<TermValue<'g>>,
) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let dtype = TermValue::common_type(&[call.value(0), call.value(1)])?;
    let rank = call.value(0).shape().len().max(call.value(1).shape().len()).max(1);
    let axis = call.checked_axis(call.whole("axis", call.named("axis"))?, rank)?;
    let operand = |index: usize| {
        converted(call, call.value(index), dtype)?.with_weakness(false).map_parts(graph, |x| {
            x.need_closed()?;
            match x.shape().len() {
                0 => x.insert_axis(0),
                1 => x.rereadable(),
                own if own == rank => axis_moved(x.rereadable()?, axis, rank - 1),
                _ => fail!(Shape, "`{}` takes arrays with as many axes, or a vector", call.written),
            }
        })
    };
    let x = operand(0)?;
    let v = operand(1)?;
    if len(&x) == 0 || len(&v) == 0 {
        fail!(Value, "`{}` cannot take an empty axis", call.written);
    }
    let [ours, theirs] = [&x, &v].map(|operand| {
        operand.shape().split_last().map_or(Vec::new(), |(_, batch)| batch.to_vec())
    });
    if broadcast(&ours, &theirs).is_none() {
        let [a, b] = [0, 1].map(|index| show_shape(&call.value(index).shape()));
        fail!(Shape, "`{}` needs other axes that broadcast, but has {a} and {b}", call.written);
    }
    work(x, v)?.map_parts(graph, |result| axis_moved(result, rank - 1, axis))
}

/// The sums of `taps` times each window of `x`, which is at least as long. The mode says how far
/// windows may reach past the ends.
fn slid<'g>(
    call: &FunctionCall<'_, 'g>,
    x: &TermValue<'g>,
    taps: &TermValue<'g>,
) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let reach = len(taps) - 1;
    let [before, after] = match call.choice("mode", &MODES)? {
        Mode::Full => [reach, reach],
        Mode::Same => [reach.div_ceil(2), reach / 2],
        Mode::Valid => [0, 0],
    };
    let middle = inside(call, x, taps)?;
    if before == 0 {
        return Ok(middle);
    }
    let end = |start: u64| x.map_parts(graph, |x| x.narrow(last_axis(x), start, reach, 1));
    let mut pieces = vec![past_an_end(call, &end(0)?, taps, [before, 0])?, middle];
    if after > 0 {
        pieces.push(past_an_end(call, &end(len(x) - reach)?, taps, [0, after])?);
    }
    call.other("concatenate", [TermValue::Tuple(pieces), TermValue::Integer(-1, false)])
}

/// Each window of `size` along the last axis, as a row of a matrix.
fn windows(x: Real, size: u64) -> Result<Real> {
    x.view(|layout: &Layout| Ok((layout.windows(layout.rank() - 1, size, 1)?, 0)))
}

/// The results of the windows that lie inside `x`.
fn inside<'g>(
    call: &FunctionCall<'_, 'g>,
    x: &TermValue<'g>,
    taps: &TermValue<'g>,
) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let size = len(taps);
    let dtype = x.dtype()?;
    if size <= MOST_CHAINED
        && !matches!(dtype, DType::F16 | DType::BF16 | DType::Bool)
        && dtype.kind() != Kind::Complex
    {
        let count = len(x) - size + 1;
        let x = x.to_real(graph, dtype)?;
        let taps = taps.to_real(graph, dtype)?;
        let mut sum = x.constant(0.0);
        for place in 0..size {
            let term = x.narrow(last_axis(x), place, count, 1)?;
            let tap = taps.narrow(last_axis(taps), place, 1, 1)?;
            sum = if dtype.is_float() { term.fma(tap, sum) } else { term * tap + sum };
        }
        return Ok(sum.into());
    }
    if dtype.kind() < Kind::Float {
        let row = taps.map_parts(graph, |taps| taps.insert_axis(last_axis(taps)))?;
        return call.along_last("dot", [x.map_parts(graph, |x| windows(x, size))?, row]);
    }
    super::products::of_windows(call, x, taps)
}

/// The results of the windows of `end` that reach `widths` beyond it. A tap that lies outside takes
/// no part, even if it is infinite.
fn past_an_end<'g>(
    call: &FunctionCall<'_, 'g>,
    end: &TermValue<'g>,
    taps: &TermValue<'g>,
    widths: [u64; 2],
) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let size = len(taps);
    let rows = end.map_parts(graph, |x| {
        let mut all = vec![[0; 2]; last_axis(x)];
        all.push(widths);
        windows(padded(x, &all, x.constant(0.0))?, size)
    })?;
    let places = windows(Real::positions(graph, len(end) + widths[0] + widths[1])?, size)?;
    let is_inside = match widths {
        [0, _] => places.lt(places.argument(len(end) as i64)),
        [before, _] => places.ge(places.argument(before as i64)),
    };
    let taps = taps
        .map_parts(graph, |taps| Ok(is_inside.select(taps.insert_axis(last_axis(taps))?, 0.0)))?;
    call.along_last("dot", [rows, taps])
}
