//! The ends of a convolution, where two vectors overlap in part.

use isobit_lazy::short::{self, Value};
use isobit_lazy::{Argument, Array, Order, Shape};
use pyo3::prelude::*;

use super::calls::Known;
use super::engine::{engine, failed, fetched, only_element};
use super::object::{Ndarray, wrap};
use super::{Object, store};
use crate::error::raise;

/// A part of a vector, which has these places.
fn part(vector: &Array, start: u64, shape: &[u64]) -> PyResult<Array> {
    let strides = &vector.strides()[..shape.len()];
    let skipped = start as i64 * vector.strides()[0] * vector.dtype().size() as i64;
    let offset = vector.offset() + skipped;
    vector.view(vector.dtype(), Shape::from_slice(shape), strides.into(), offset).map_err(failed)
}

/// `x[:n] @ y[-n:]` of two vectors of one type, for `count` lengths `n` from `least` on.
#[pyfunction]
pub fn overlaps<'py>(x: &Object<'py>, y: &Object, least: u64, count: u64) -> PyResult<Object<'py>> {
    let py = x.py();
    let x = fetched(py, Ndarray::from(x)?.array())?;
    let y = fetched(py, Ndarray::from(y)?.array())?;
    let fits =
        |vector: &Array| matches!(vector.shape(), &[len] if least.saturating_add(count) <= len + 1);
    if !fits(&x) || !fits(&y) || x.dtype() != y.dtype() {
        raise!(PyValueError, "`overlaps` takes two vectors of one type, which are long enough");
    }
    let result = Array::unfilled(x.dtype(), &[count], Order::C, x.device()).map_err(failed)?;
    for (place, len) in (0..count).zip(least..) {
        let start = part(&x, 0, &[len])?;
        let end = part(&y, y.size() - len, &[len])?;
        let sum = match short::product(&start, &end) {
            Some(Value::Element(sum)) => sum,
            _ => {
                let factors = [&start, &end].map(Argument::Array);
                let sums = engine(py)?.call(Known::Matmul.function(), &factors, &[], None);
                only_element(py, &sums.map_err(failed)?[0])?
            }
        };
        store::store(py, &part(&result, place, &[])?, &Argument::Element(sum))?;
        py.check_signals()?;
    }
    wrap(py, result)
}
