//! A product that is a convolution, described so that a back end can read the image where it lies.

use isobit_layout::Mode;

use super::{Access, Stage, Work};
use crate::graph::{Buffer, Sliding, Window};
use crate::product::{Axis, Matrix};
use crate::{DType, show_shape};

/// Something for each axis of a convolution's result, fastest first: its columns, its rows, the
/// filters of a group, the groups and the images.
pub type ResultAxes<T> = [T; 5];

/// Where the part of an array starts that each element of the result needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The buffer, whose elements have the convolution's type.
    pub buffer: Buffer,
    /// The offset for the first element.
    pub offset: i64,
    /// The distance between the starts for neighbours.
    pub strides: ResultAxes<i64>,
}

/// `conv2d` in f32 or f64, with at least one term in each sum. docs/blas-orders.md gives its order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Convolution {
    /// The type of every array.
    pub dtype: DType,
    /// The extents of the result.
    pub shape: ResultAxes<u64>,
    /// How the kernel slides along a row of the image, and down a column.
    pub windows: [Window; 2],
    /// The channels of a group.
    pub channels: u64,
    /// The distances in the image between columns, between rows and between channels.
    pub spacing: [i64; 3],
    /// The offsets of a filter's weights, in the order of the sum.
    pub terms: Axis,
    /// The first weight of the filter.
    pub weights: Operand,
    /// The first pixel of the group's first channel. It has no padding.
    pub image: Operand,
    /// The bias.
    pub bias: Option<Operand>,
    /// The element itself.
    pub result: Operand,
}

/// The strides of an axis that is two with these extents, if each has one.
fn split(axis: &Axis, [inner, outer]: [u64; 2]) -> Option<[i64; 2]> {
    let stride = |extent: u64, position: u64| if extent > 1 { axis.offset(position) } else { 0 };
    let strides = [stride(inner, 1), stride(outer, inner)];
    let leaves = [inner, outer].into_iter().zip(strides);
    (Axis::new(leaves.map(|(extent, stride)| Mode { extent, stride })) == *axis).then_some(strides)
}

impl Convolution {
    /// The convolution that a product's stage computes, if every axis has one stride. `image` is
    /// the buffer in which the image lives.
    pub(super) fn new(sliding: &Sliding, image: Buffer, stage: &Stage) -> Option<Self> {
        let Work::Product(product) = &stage.work else { return None };
        let &[images, channels, rows, columns] = sliding.image.layout.leaves() else { return None };
        let windows = sliding.windows;
        let groups = sliding.groups;
        let filters = product.out.rows.size();
        let shape = [windows[0].count, windows[1].count, filters, groups, images.extent];
        let operand = |access: &Access, matrix: &Matrix, pixels: [i64; 2]| {
            let [filter, _] = split(&matrix.rows, [filters, 1])?;
            let [group, image] = split(&matrix.batch, [groups, images.extent])?;
            let strides = [pixels[0], pixels[1], filter, group, image];
            Some(Operand { buffer: access.buffer, offset: access.offset, strides })
        };
        let like_result = |access: &Access, matrix: &Matrix| {
            operand(access, matrix, split(&matrix.columns, [shape[0], shape[1]])?)
        };
        let in_group = channels.extent / groups;
        let group = if groups > 1 { in_group as i64 * channels.stride } else { 0 };
        let strides = [0, 0, 0, group, images.stride];
        Some(Self {
            dtype: product.dtype,
            shape,
            windows,
            channels: in_group,
            spacing: [columns.stride, rows.stride, channels.stride],
            terms: product.a.columns.clone(),
            weights: operand(&stage.loads[0], &product.a, [0; 2])?,
            image: Operand { buffer: image, offset: sliding.image.offset, strides },
            bias: match stage.loads.get(2) {
                Some(load) => Some(like_result(load, &product.c)?),
                None => None,
            },
            result: like_result(&stage.stores[0], &product.out)?,
        })
    }

    /// The operands, in the order of its stage's loads and then its store.
    pub(super) fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        let loads = [&mut self.weights, &mut self.image].into_iter().chain(&mut self.bias);
        loads.chain([&mut self.result])
    }

    /// What it is, for `explain`.
    pub(super) fn heading(&self) -> String {
        let pair = |part: fn(&Window) -> u64| {
            show_shape(&[part(&self.windows[1]), part(&self.windows[0])])
        };
        format!(
            "a convolution with a kernel of {}, stride {} and dilation {}, which adds its own \
             padding of {} in the place of any stages that pad the image",
            pair(|window| window.taps),
            pair(|window| window.stride),
            pair(|window| window.dilation),
            pair(|window| window.padding),
        )
    }
}
