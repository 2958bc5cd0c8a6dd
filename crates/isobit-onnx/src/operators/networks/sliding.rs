//! The attributes that say how a kernel slides, which convolutions and pooling share.

use crate::operators::arguments::widened;
use crate::operators::prelude::*;

/// How `auto_pad` chooses the padding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AutoPad {
    /// `pads` gives it.
    NotSet,
    Valid,
    /// As much as keeps the size, with an odd element at the end; at the start.
    SameUpper,
    SameLower,
}

impl AutoPad {
    pub fn of(attributes: &Attributes) -> Result<Self> {
        let choices = [
            ("NOTSET", Self::NotSet),
            ("", Self::NotSet),
            ("VALID", Self::Valid),
            ("SAME_UPPER", Self::SameUpper),
            ("SAME_LOWER", Self::SameLower),
        ];
        attributes.choice("auto_pad", &choices)
    }

    pub fn keeps_size(self) -> bool {
        matches!(self, Self::SameUpper | Self::SameLower)
    }

    /// So much padding, as that before an axis and that after it.
    pub fn split(self, total: u64) -> [u64; 2] {
        let less = total / 2;
        if self == Self::SameUpper { [less, total - less] } else { [total - less, less] }
    }
}

/// The check of a row with these attributes.
pub fn check(attributes: &Attributes) -> Result<()> {
    if attributes.ints("kernel_shape")?.is_some_and(|sizes| sizes.len() > MOST_AXES) {
        fail!(Unsupported, "a kernel has at most {MOST_AXES} axes");
    }
    AutoPad::of(attributes).map(drop)
}

const MOST_AXES: usize = 3;
pub const LIMITS: &str = "1 to 3 spatial axes";

/// Of a function's three forms, the one for the spatial axes of this shape.
pub fn for_rank(shape: &[u64], functions: [&'static str; MOST_AXES]) -> Result<&'static str> {
    match shape.len().checked_sub(3).and_then(|index| functions.get(index)) {
        Some(function) => Ok(function),
        None => fail!(Node, "input 0 needs 3 to 5 axes, but is {}", show_shape(shape)),
    }
}

/// The axes of an input after those of the batch and the channels.
pub fn spatial(node: &Node, input: usize) -> Result<Vec<u64>> {
    match &node.input_shape(input)?[..] {
        [_, _, rest @ ..] => Ok(rest.to_vec()),
        shape => fail!(Node, "input {input} needs at least 2 axes, but is {}", show_shape(shape)),
    }
}

/// An attribute with `count` numbers of at least `least`, which is also their default.
pub fn counts(node: &Node, name: &str, count: usize, least: u64) -> Result<Vec<u64>> {
    match node.ints(name)? {
        None | Some([]) => Ok(vec![least; count]),
        Some(given) => at_least(name, given, count, least),
    }
}

/// `count` numbers of at least `least`, which a message calls `name`.
pub fn at_least(name: &str, given: &[i64], count: usize, least: u64) -> Result<Vec<u64>> {
    if given.len() != count || given.iter().any(|&number| number < least as i64) {
        fail!(Node, "`{name}` needs {count} numbers of at least {least}, but is {given:?}");
    }
    Ok(given.iter().map(|&number| number as u64).collect())
}

/// The attribute `kernel_shape`, which the node has to have.
pub fn kernel_shape(node: &Node, rank: usize) -> Result<Vec<u64>> {
    at_least("kernel_shape", required("kernel_shape", node.ints("kernel_shape")?)?, rank, 1)
}

/// The spatial axes of some weights, with which any `kernel_shape` has to agree.
pub fn kernel_of(node: &Node, weights: usize) -> Result<Vec<u64>> {
    let sizes = spatial(node, weights)?;
    if node.has("kernel_shape") && kernel_shape(node, sizes.len())? != sizes {
        fail!(Node, "`kernel_shape` is not that of the weights, {}", show_shape(&sizes));
    }
    Ok(sizes)
}

/// A kernel's way over an image, with an entry for each spatial axis.
pub struct Sliding {
    pub sizes: Vec<u64>,
    pub strides: Vec<u64>,
    pub dilations: Vec<u64>,
    pub pads: Vec<[u64; 2]>,
}

impl Sliding {
    /// That of a kernel with these sizes, with only such padding as `pads` gives.
    pub fn explicit(node: &Node, sizes: Vec<u64>) -> Result<Self> {
        let rank = sizes.len();
        let pads = match AutoPad::of(node)? {
            AutoPad::NotSet => counts(node, "pads", 2 * rank, 0)?,
            _ => vec![0; 2 * rank],
        };
        Ok(Self {
            sizes,
            strides: counts(node, "strides", rank, 1)?,
            dilations: counts(node, "dilations", rank, 1)?,
            pads: (0..rank).map(|axis| [pads[axis], pads[rank + axis]]).collect(),
        })
    }

    /// That of a kernel over the node's first input.
    pub fn new(node: &Node, sizes: Vec<u64>) -> Result<Self> {
        let mut sliding = Self::explicit(node, sizes)?;
        let auto_pad = AutoPad::of(node)?;
        for (axis, extent) in sliding.extents(node)?.into_iter().enumerate() {
            if auto_pad.keeps_size() {
                let last = extent.saturating_sub(1) / sliding.strides[axis] * sliding.strides[axis];
                let reach = last.saturating_add(sliding.span(axis));
                sliding.pads[axis] = auto_pad.split(reach.saturating_sub(extent));
            }
        }
        Ok(sliding)
    }

    /// The spatial axes of the node's first input, which has as many as the kernel.
    pub fn extents(&self, node: &Node) -> Result<Vec<u64>> {
        let extents = spatial(node, 0)?;
        if extents.len() != self.sizes.len() {
            let kernel = show_shape(&self.sizes);
            let shape = show_shape(&node.input_shape(0)?);
            fail!(Node, "the kernel {kernel} does not have the spatial axes of input 0, {shape}");
        }
        Ok(extents)
    }

    /// The elements from the kernel's first tap to its last.
    pub fn span(&self, axis: usize) -> u64 {
        self.sizes[axis].saturating_sub(1).saturating_mul(self.dilations[axis]).saturating_add(1)
    }

    /// The elements that so many positions of the kernel cover, padding included.
    pub fn covered(&self, axis: usize, count: u64) -> u64 {
        count.saturating_sub(1).saturating_mul(self.strides[axis]).saturating_add(self.span(axis))
    }
}

/// A vector as an array of `rank` axes that varies along `axis`.
pub fn along(vector: Value, axis: usize, rank: usize) -> Value {
    let shape: Vec<_> = (axis..rank).map(|each| if each == axis { -1 } else { 1 }).collect();
    vector.reshape(shape)
}

/// A float in the type that its operator computes in: f32 at least.
pub fn working(x: Value) -> Result<Value> {
    match x.dtype()? {
        dtype if dtype.is_float() => widened(x),
        dtype => fail!(Node, "floats are expected, but the tensor holds {}", dtype.numpy_name()),
    }
}

/// The shape of an input with `N` axes, which a message calls `axes`.
pub fn axes_of<const N: usize>(node: &Node, input: usize, axes: &str) -> Result<[u64; N]> {
    let shape = node.input_shape(input)?;
    match shape[..].try_into() {
        Ok(shape) => Ok(shape),
        Err(_) => fail!(Node, "input {input} needs the axes {axes}, but is {}", show_shape(&shape)),
    }
}

/// An input that has this shape, unless it is left out.
pub fn shaped<'g>(node: &Node<'g>, input: usize, shape: &[u64]) -> Result<Option<Value<'g>>> {
    if node.has_input(input) && *node.input_shape(input)? != *shape {
        let own = show_shape(&node.input_shape(input)?);
        fail!(Node, "input {input} needs the shape {}, but is {own}", show_shape(shape));
    }
    Ok(node.optional(input))
}
