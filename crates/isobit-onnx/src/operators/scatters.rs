//! Copies of a tensor with some elements changed.

use super::arguments::{Types, numbered, own_axis, positions, size, typed};
use super::gathers::{elements_at, slices_at};
use super::prelude::*;

const IN_ORDER: &str = "Of the updates of one place, the last wins. Float sums are rounded once, and integer ones wrap";

pub const OPERATORS: &[Operator] = &[
    Operator::new("Scatter", 9, "axis", scatter_elements).limited(IN_ORDER),
    Operator::new("ScatterElements", 11, "axis reduction", scatter_elements)
        .checked(|attributes| reduction(attributes).map(drop))
        .limited(IN_ORDER),
    Operator::new("ScatterND", 11, "reduction", scatter_slices)
        .checked(|attributes| reduction(attributes).map(drop))
        .limited(IN_ORDER),
    Operator::new("TensorScatter", 24, "axis mode", update_cache)
        .checked(|attributes| is_circular(attributes).map(drop)),
];

#[derive(Clone, Copy)]
enum Reduction {
    /// A function of the language.
    Function(&'static str),
    Mean,
}

fn reduction(attributes: &Attributes) -> Result<Reduction> {
    use Reduction::*;
    let choices = [
        ("none", Function("scatter")),
        ("add", Function("scatter_add")),
        ("mul", Function("scatter_multiply")),
        ("max", Function("scatter_max")),
        ("min", Function("scatter_min")),
        ("mean", Mean),
    ];
    attributes.choice("reduction", &choices)
}

/// The input with this number, which has to have the type of the first, and this shape.
fn updates<'g>(node: &Node<'g>, index: usize, shape: &[u64]) -> Result<Value<'g>> {
    let wanted = (node.input_dtype(0)?, shape);
    let given = (node.input_dtype(index)?, &node.input_shape(index)?[..]);
    if given != wanted {
        let [wanted, given] = [wanted, given]
            .map(|(dtype, shape)| format!("{} {}", dtype.numpy_name(), show_shape(shape)));
        fail!(Node, "the updates must be {wanted}, but are {given}");
    }
    Ok(node.input(index))
}

fn scatter_elements(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let indices = typed(node, 1, Types::Integers)?;
    let places = elements_at(numbered(node, &shape), indices, own_axis(node, 0)?)?;
    scatter_rows(node, shape.len(), places)
}

fn scatter_slices(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let indices = typed(node, 1, Types::Integers)?;
    let depth = indices.shape()?.last().map_or(0, |&depth| shape.len().min(depth as usize));
    scatter_rows(node, depth, slices_at(node, numbered(node, &shape[..depth]), indices, 0)?)
}

/// Changes the slices whose numbers among the first `depth` axes are `places`.
fn scatter_rows<'g>(node: &Node<'g>, depth: usize, places: Value<'g>) -> Result<()> {
    let shape = node.input_shape(0)?;
    let (outer, inner) = shape.split_at(depth);
    let values = updates(node, 2, &[&places.shape()?, inner].concat())?;
    let values = values.reshape([places.size()?, size(inner)]);
    let x = node.input(0).reshape([size(outer), size(inner)]);
    let places = places.apply("ravel");
    let changed = match reduction(node)? {
        Reduction::Function(function) => call!(node, function, x, places, values),
        Reduction::Mean => {
            let dtype = typed(node, 0, Types::Numbers)?.dtype()?;
            let counts = call!(node, "ones", [size(outer), 1], DType::I64);
            let counts = call!(node, "scatter_add", counts, places, 1);
            let (wide, divide) = match dtype.kind() {
                Kind::Float => (DType::F64, "/"),
                Kind::Unsigned => (DType::U64, "//"),
                _ => (DType::I64, "//"),
            };
            let sums = call!(node, "scatter_add", x.cast(wide), places, values.cast(wide));
            sums.with(divide, counts.cast(wide)).cast(dtype)
        }
    };
    node.give(changed.reshape(&shape))
}

fn is_circular(attributes: &Attributes) -> Result<bool> {
    attributes.choice("mode", &[("linear", false), ("circular", true)])
}

/// Each position of the cache takes the update that falls on it, if one does.
fn update_cache(node: &Node) -> Result<()> {
    let cache = node.input(0);
    let mut shape = cache.shape()?;
    let axis = own_axis(node, -2)?;
    let room = shape[axis];
    let count = node.input_shape(1)?.get(axis).map_or(0, |&count| count.min(room));
    shape[axis] = count;
    let update = updates(node, 1, &shape)?;
    if axis == 0 {
        fail!(Node, "`axis` cannot be the batch's");
    } else if count == 0 {
        return node.give(cache);
    }
    let starts = match node.has_input(2) {
        true => typed(node, 2, Types::Integers)?.cast(DType::I64),
        false => call!(node, "zeros", shape[0], DType::I64),
    };
    let starts = starts.reshape([vec![shape[0]], vec![1; shape.len() - 1]].concat());
    let mut offsets = positions(node, room, shape.len() - axis - 1) - starts;
    if is_circular(node)? {
        offsets = offsets % room;
    } else {
        node.forbid(starts.lt(0) | starts.gt(room - count), "the update is outside the cache")?;
    }
    let inside = call!(node, "clip", offsets, 0, count - 1);
    let new = call!(node, "take_along_axis", update, inside, axis);
    node.give(inside.eq(offsets).select(new, cache))
}
