//! Reading inputs and attributes in the forms that many operators share.

use std::ops::Range;

use super::prelude::*;

/// The one type of those of these inputs that are given. The first of them has to be.
pub fn common_type(node: &Node, inputs: Range<usize>) -> Result<DType> {
    let first = inputs.start;
    let dtype = node.input_dtype(first)?;
    for index in inputs.filter(|&index| node.has_input(index)) {
        let other = node.input_dtype(index)?;
        if other != dtype {
            let [ours, theirs] = [dtype, other].map(DType::numpy_name);
            fail!(
                Node,
                "inputs {first} and {index} must have one type, but are {ours} and {theirs}"
            );
        }
    }
    Ok(dtype)
}

/// The types that an input may have.
#[derive(Clone, Copy)]
pub enum Types {
    Bools,
    Integers,
    Floats,
    Numbers,
    Any,
}

/// An input that has to be of one of some types.
pub fn typed<'g>(node: &Node<'g>, index: usize, types: Types) -> Result<Value<'g>> {
    let dtype = node.input_dtype(index)?;
    let (fits, name) = match types {
        Types::Bools => (dtype == DType::Bool, "bools"),
        Types::Integers => (dtype.is_integer(), "integers"),
        Types::Floats => (dtype.is_float(), "floats"),
        Types::Numbers => (dtype != DType::Bool, "numbers"),
        Types::Any => (true, "anything"),
    };
    if !fits {
        fail!(Node, "input {index} must hold {name}, but is {}", dtype.numpy_name());
    }
    Ok(node.input(index))
}

/// The first two inputs, which have one type.
pub fn pair<'g>(node: &Node<'g>, types: Types) -> Result<[Value<'g>; 2]> {
    common_type(node, 0..2)?;
    Ok([typed(node, 0, types)?, node.input(1)])
}

/// A float in f32 or f64, so that work of several steps rounds to 16 bits only at its end.
pub fn widened(x: Value) -> Result<Value> {
    Ok(x.cast(x.dtype()?.promote(DType::F32)))
}

/// An input that has one element, with no axes, unless it is left out.
pub fn scalar<'g>(node: &Node<'g>, index: usize) -> Result<Option<Value<'g>>> {
    let Some(value) = node.optional(index) else { return Ok(None) };
    if value.size()? != 1 {
        fail!(Node, "input {index} must be one number, but is {}", show_shape(&value.shape()?));
    }
    Ok(Some(value.reshape([0; 0])))
}

/// An input that has to be given, and is one integer.
pub fn required_int(node: &Node, index: usize) -> Result<i64> {
    match node.known_int(index)? {
        Some(int) => Ok(int),
        None => fail!(Model, "input {index} is missing"),
    }
}

/// Integers that are an attribute in older opsets, and an input in later ones.
pub fn attribute_or_input(node: &Node, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
    match node.ints(name)? {
        Some(ints) => Ok(Some(ints.to_vec())),
        None => node.known_ints(index),
    }
}

/// A length or a count, which cannot be negative.
pub fn extent(name: &str, given: i64) -> Result<u64> {
    match u64::try_from(given) {
        Ok(extent) => Ok(extent),
        Err(_) => fail!(Node, "`{name}` cannot be negative, but has {given}"),
    }
}

/// [`extent`] of each.
pub fn extents(name: &str, given: &[i64]) -> Result<Vec<u64>> {
    given.iter().map(|&each| extent(name, each)).collect()
}

/// The attribute `axis`, as an axis of the first input.
pub fn own_axis(node: &Node, default: i64) -> Result<usize> {
    axis_of(node.int("axis", default)?, node.input_shape(0)?.len())
}

/// [`axis_of`] each, of which no two are the same.
pub fn distinct_axes(given: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    let mut is_taken = vec![false; rank];
    for &each in given {
        let axis = axis_of(each, rank)?;
        if std::mem::replace(&mut is_taken[axis], true) {
            fail!(Node, "axis {axis} is named twice");
        }
        axes.push(axis);
    }
    Ok(axes)
}

/// The number of elements in some axes of a tensor.
pub fn size(extents: &[u64]) -> u64 {
    extents.iter().fold(1, |size, &extent| size.saturating_mul(extent))
}

/// The i64 `0, 1, ..., count - 1`, along an axis that has so many axes after it.
pub fn positions<'g>(node: &Node<'g>, count: u64, axes_after: usize) -> Value<'g> {
    call!(node, "arange", count).reshape([vec![count], vec![1; axes_after]].concat())
}

/// Each element's number in C order, as i64.
pub fn numbered<'g>(node: &Node<'g>, shape: &[u64]) -> Value<'g> {
    call!(node, "arange", size(shape)).reshape(shape)
}
