//! The diagonals and triangles of matrices.

use isobit_layout::Layout;

use super::creation::diagonals;
use super::indexing::padded;
use super::rearranging::two_axes;
use super::shapes::moved;
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};

const BETWEEN_AXES: &str = "x, offset=0, axis1=0, axis2=1";

pub const FUNCTIONS: &[Definition] = &[
    ("tril", "x, k=0", |call| triangle(call, |numbers, k| numbers.le(k))),
    ("triu", "x, k=0", |call| triangle(call, |numbers, k| numbers.ge(k))),
    ("diagonal", BETWEEN_AXES, between_axes),
    ("trace", BETWEEN_AXES, |call| {
        call.other("sum", [between_axes(call)?, TermValue::Integer(-1, false)])
    }),
    ("diag", "x, k=0", |call| moved(call, diag)),
];

/// `is_kept` compares the number of each element's diagonal with `k`.
fn triangle<'g>(
    call: &FunctionCall<'_, 'g>,
    is_kept: fn(Real<'g>, Real<'g>) -> Real<'g>,
) -> Result<TermValue<'g>> {
    let shape = match call.value(0).shape()[..] {
        [] => fail!(Shape, "`{}` needs a matrix, but {} has no axes", call.written, call.quote(0)),
        [len] => [len; 2],
        [.., rows, columns] => [rows, columns],
    };
    let numbers = diagonals(call.graph, shape)?;
    let kept = is_kept(numbers, numbers.argument(call.whole("k", call.value(1))?));
    moved(call, |_, x| x.need_closed().map(|()| kept.select(x, 0.0)))
}

/// The elements that are `offset` further along the second axis than along the first, as the last axis.
pub fn diagonal(x: Real, axes: [usize; 2], offset: i64) -> Result<Real> {
    let shape = x.shape();
    let others = (0..shape.len()).filter(|axis| !axes.contains(axis));
    let x = x.permute(&others.chain(axes).collect::<Vec<_>>())?;
    let row = offset.min(0).unsigned_abs();
    let column = offset.max(0).unsigned_abs();
    let count = shape[axes[0]].saturating_sub(row).min(shape[axes[1]].saturating_sub(column));
    let places = Real::positions(x.graph, count)?;
    let indices = [row, column].map(|start| places + places.argument(start as i64));
    x.gather_along(shape.len() - 2, &[count], &indices)
}

fn between_axes<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let axes = two_axes(call)?;
    if axes[0] == axes[1] {
        fail!(Shape, "`{}` has axis {} twice", call.written, axes[0]);
    }
    let offset = call.whole("offset", call.value(1))?;
    moved(call, |_, x| diagonal(x, axes, offset))
}

/// A matrix's diagonal, or the matrix that has a vector for a diagonal.
fn diag<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let offset = call.whole("k", call.value(1))?;
    let len = match x.shape()[..] {
        [len] => len,
        [_, _] => return diagonal(x, [0, 1], offset),
        _ => fail!(Shape, "`{}` takes a vector or a matrix; see `diagonal`", call.written),
    };
    x.need_closed()?;
    let shape = [len.saturating_add(offset.unsigned_abs()); 2];
    Layout::row_major(&shape)?;
    let numbers = diagonals(call.graph, shape)?;
    let by_column = padded(
        x,
        &[[offset.max(0).unsigned_abs(), offset.min(0).unsigned_abs()]],
        x.constant(0.0),
    )?;
    Ok(numbers.eq(numbers.argument(offset)).select(by_column, 0.0))
}
