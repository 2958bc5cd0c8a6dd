//! A product with all that its kernel does besides, and the arrangement in which the kernel walks it.

use isobit_ir::graph::Buffer;
use isobit_ir::plan::chain::{Attention, Epilogue, Placed};
use isobit_ir::plan::{Access, Convolution};
use isobit_ir::product::{Axis, BLOCK, Matrix, Order, Product};
use isobit_layout::Mode;
use isobit_math::Width;
use isobit_math::op::Op;

use super::windows::Windows;

/// An epilogue that costs more than this is printed once, in a loop over a thread's rows.
const MOST_UNROLLED_COST: u64 = 24;

/// The softmax of an earlier product, as the left operand of a later one.
#[derive(Clone)]
pub struct Softmax {
    /// The product of the queries and the keys.
    pub first: Product,
    /// Its two loads.
    pub loads: Vec<Access>,
    /// The host values that are the parts of its `alpha` and `beta`.
    pub parameters: Vec<usize>,
    pub scores: Epilogue,
    pub exp: Op,
    pub rounding: Option<Op>,
}

/// What one kernel computes.
#[derive(Clone)]
pub struct FusedProduct {
    pub product: Product,
    /// What takes the place of the store to `out`.
    pub epilogue: Option<Epilogue>,
    /// If `b` stands for the windows of images: its rows are then channels, and its columns pixels.
    pub windows: Option<Windows>,
    /// What takes the place of `a`.
    pub softmax: Option<Box<Softmax>>,
}

fn axes_mut(matrix: &mut Matrix) -> [&mut Axis; 3] {
    [&mut matrix.batch, &mut matrix.rows, &mut matrix.columns]
}

/// An axis as the first `inner` positions, and the rest, if its leaves divide there.
fn split(axis: &Axis, inner: u64) -> Option<[Axis; 2]> {
    let mut parts = [Vec::new(), Vec::new()];
    let mut left = inner;
    for &Mode { extent, stride } in axis.leaves() {
        let taken = extent.min(left);
        if !extent.is_multiple_of(taken) || !left.is_multiple_of(taken) {
            return None;
        }
        parts[0].push(Mode { extent: taken, stride });
        parts[1].push(Mode { extent: extent / taken, stride: stride.wrapping_mul(taken as i64) });
        left /= taken;
    }
    Some(parts.map(Axis::new))
}

/// One of the two axes of a result's matrix, by its index after the batch.
#[derive(Clone, Copy)]
enum Side {
    Rows = 1,
    Columns = 2,
}

impl From<Product> for FusedProduct {
    fn from(product: Product) -> Self {
        Self { product, epilogue: None, windows: None, softmax: None }
    }
}

impl FusedProduct {
    /// A convolution, whose stage has this product, unless its windows are beyond the kernels.
    pub fn of_convolution(product: &Product, convolution: &Convolution) -> Option<Self> {
        let leaf = |extent, stride| Mode { extent, stride };
        let [across, down] = convolution.windows;
        let [column, row, channel] = convolution.spacing;
        let [.., groups, images] = convolution.shape;
        let [.., group, image] = convolution.image.strides;
        let is_pointwise =
            convolution.windows.iter().all(|axis| axis.taps == 1 && !axis.is_padded());
        let (windows, pixels) = if is_pointwise {
            let strides = [column * across.stride as i64, row * down.stride as i64];
            (None, [leaf(across.count, strides[0]), leaf(down.count, strides[1])])
        } else {
            (
                Some(Windows::new(convolution)?),
                [leaf(across.extent, column), leaf(down.extent, row)],
            )
        };
        let b = Matrix {
            batch: Axis::new([leaf(groups, group), leaf(images, image)]),
            rows: Axis::new([leaf(convolution.channels, channel)]),
            columns: Axis::new(pixels),
            ..product.b.clone()
        };
        Some(Self { windows, ..Product { b, sizes: None, ..product.clone() }.into() })
    }

    /// Attention, unless one of its sums has several blocks.
    pub fn of_attention(attention: Attention) -> Option<Self> {
        let Attention { first: (stage, first), scores, exp, rounding, second, epilogue } =
            attention;
        let is_one_block = |product: &Product| (1..=BLOCK).contains(&product.shape()[3]);
        let softmax = Softmax {
            first: first.clone(),
            loads: stage.loads.clone(),
            parameters: stage.parameters.clone(),
            scores,
            exp,
            rounding,
        };
        (is_one_block(first) && is_one_block(second.1)).then(|| Self {
            product: Product { sizes: None, ..second.1.clone() },
            epilogue,
            windows: None,
            softmax: Some(Box::new(softmax)),
        })
    }

    /// Whether its operands are 8-bit numbers, which a word can hold four of.
    pub fn has_bytes(&self) -> bool {
        let is_bytes =
            |matrix: &Matrix| matrix.values.size() == 1 && matches!(matrix.storage.size(), 1 | 4);
        let Product { a, b, .. } = &self.product;
        is_bytes(a) && is_bytes(b) && self.product.width() == Width::W32
    }

    pub fn has_costly_epilogue(&self) -> bool {
        self.epilogue.as_ref().is_some_and(|each| each.code.cost() > MOST_UNROLLED_COST)
    }

    /// The batch, rows and columns of each array that it stores.
    pub fn stores(&self) -> Vec<[&Axis; 3]> {
        let out = &self.product.out;
        match &self.epilogue {
            Some(epilogue) => epilogue.stores.iter().map(|store| store.axes.each_ref()).collect(),
            None => vec![[&out.batch, &out.rows, &out.columns]],
        }
    }

    /// The arrays in memory that its code loads and stores.
    pub fn placed(&self) -> impl Iterator<Item = &Placed> {
        let codes = self.epilogue.iter().chain(self.softmax.iter().map(|softmax| &softmax.scores));
        let placed = codes.flat_map(|code| code.loads.iter().chain(&code.stores));
        placed.filter(|placed| placed.buffer != Buffer::Offsets)
    }

    /// The axes of the epilogue's arrays.
    fn epilogue_axes(epilogue: &mut Option<Epilogue>) -> impl Iterator<Item = [&mut Axis; 3]> {
        let placed =
            epilogue.iter_mut().flat_map(|code| code.loads.iter_mut().chain(&mut code.stores));
        placed.map(|placed| placed.axes.each_mut())
    }

    /// The same with only the first `kept` matrices as a batch, and the others continuing one side.
    /// The other side's operand must be the same for those.
    fn joined(&self, kept: u64, side: Side) -> Option<Self> {
        let mut joined = self.clone();
        let Product { a, b, c, out, .. } = &mut joined.product;
        let (own, shared) = match side {
            Side::Rows => (a, b),
            Side::Columns => (b, a),
        };
        let [batch, others] = split(&shared.batch, kept)?;
        if others.leaves().iter().any(|leaf| leaf.stride != 0) {
            return None;
        }
        shared.batch = batch;
        let matrices = [own, c, out].into_iter().map(axes_mut);
        for axes in matrices.chain(Self::epilogue_axes(&mut joined.epilogue)) {
            let [batch, others] = split(axes[0], kept)?;
            *axes[0] = batch;
            let leaves = axes[side as usize].leaves().iter().chain(others.leaves());
            *axes[side as usize] = Axis::new(leaves.copied());
        }
        Some(joined)
    }

    /// The same work in the form that suits tiles: matrices that share an operand are one, and stores
    /// run along the rows. With it, whether `a` and `b` have changed places.
    pub fn arranged(self) -> (Self, bool) {
        let Product { a, order, triangle, .. } = &self.product;
        let is_gemm = *order == Order::Gemm;
        if self.softmax.is_some() || self.product.shape().contains(&0) {
            return (self, false);
        }
        // A convolution's groups come before its images, which share the weights.
        let moving = a.batch.leaves().iter().take_while(|leaf| leaf.stride != 0);
        let groups = moving.map(|leaf| leaf.extent).product();
        let joined = match self.windows {
            _ if triangle.is_some() => None,
            Some(windows) if windows.is_depthwise(&self.product) => None,
            Some(_) => self.joined(groups, Side::Columns),
            None if is_gemm => {
                self.joined(1, Side::Rows).or_else(|| self.joined(groups, Side::Columns))
            }
            None => self.joined(1, Side::Rows),
        };
        let mut arranged = joined.unwrap_or(self);
        let [_, rows, columns] = arranged.stores()[0];
        let is_transposed = is_gemm && arranged.windows.is_none() && rows.is_closer_than(columns);
        if is_transposed {
            arranged.product = arranged.product.transposed();
            for [_, rows, columns] in Self::epilogue_axes(&mut arranged.epilogue) {
                std::mem::swap(rows, columns);
            }
        }
        (arranged, is_transposed)
    }
}
