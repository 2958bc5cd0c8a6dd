//! The operands of a matrix product, which are arrays in memory, and its result.

use isobit_layout::{Layout, Mode, Shape};
use isobit_math::Width;
use isobit_math::op::Op;

use super::{Buffer, Builder, Id, NodeKind, Real, Source, Temporary, View, word};
use crate::DType;
use crate::error::{Result, fail};
use crate::product::{Matrix, Order, Product};

/// A batch of matrices in memory.
pub(crate) struct Factor<'g> {
    graph: &'g Builder,
    dtype: DType,
    storage: DType,
    conjugate: bool,
    /// The elements, or their real parts. Each imaginary part follows its real one.
    view: View,
}

/// The memory whose elements a node has, as words or in the size of its type.
pub(super) fn loaded(graph: &Builder, id: Id, dtype: DType) -> Option<View> {
    let source = |id: Id, size: usize| match graph.node(id).kind {
        NodeKind::Load(view) if view.buffer != Buffer::Offsets && view.element.size() == size => {
            Some(view)
        }
        _ => None,
    };
    let node = graph.node(id);
    let view = match (&node.kind, dtype) {
        (&NodeKind::Broadcast(operand), _) => loaded(graph, operand, dtype),
        (NodeKind::Op(Op::HalfToFloat, ids), DType::F16)
        | (NodeKind::Op(Op::BfloatToFloat, ids), DType::BF16) => source(ids[0], 2),
        (_, DType::I8 | DType::U8) => source(id, 1).or_else(|| source(id, 4)),
        _ => source(id, dtype.size().max(4)),
    }?;
    Some(View { layout: view.layout.broadcast_to(&node.shape).ok()?, ..view })
}

/// The type of the words that hold a type.
fn in_words(dtype: DType) -> DType {
    match dtype.size() {
        4.. => dtype,
        _ if dtype.is_float() => DType::F32,
        _ => DType::I32,
    }
}

/// A new temporary, and the views of its parts: one, or two side by side.
pub(super) fn temporary(
    graph: &Builder,
    dtype: DType,
    shape: &[u64],
    source: Source,
) -> Result<Vec<View>> {
    let width = Width::holding(dtype.real().size());
    let parts = (dtype.size() / dtype.real().size()) as u64;
    let words: Shape = shape.iter().copied().chain((parts == 2).then_some(2)).collect();
    let (index, _) = graph.temporary(Temporary { source, width, shape: words })?;
    let views = View::parts(Buffer::Temporary(index), dtype, &Layout::row_major(shape)?)?;
    Ok(views.into_iter().map(|view| View { element: word(width), ..view }).collect())
}

impl<'g> Factor<'g> {
    /// The array with these parts, arranged by `change` as a batch of matrices. It is read where it
    /// lies if it is an input, a temporary or a view of one; anything else is stored first.
    pub fn new(parts: &[Real<'g>], change: &dyn Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        let graph = parts[0].graph;
        let real = parts[0].dtype;
        parts.iter().try_for_each(|part| part.need_closed())?;
        let dtype = if parts.len() == 2 { real.promote(DType::C64) } else { real };
        let arranged = |view: View, conjugate: bool| -> Result<Self> {
            let storage = if view.element.size() > dtype.size() { in_words(dtype) } else { dtype };
            let view = View { layout: change(&view.layout)?, ..view };
            Ok(Self { graph, dtype, storage, conjugate, view })
        };
        let in_place =
            Self::find(parts).and_then(|(view, conjugate)| arranged(view, conjugate).ok());
        in_place.map_or_else(|| arranged(Self::store(parts, dtype)?, false), Ok)
    }

    /// Where the elements lie.
    pub fn into_view(self) -> View {
        self.view
    }

    /// Where the elements lie, once they need no conjugating.
    pub fn into_plain_view(self) -> Result<View> {
        Ok(self.plain()?.view)
    }

    /// Where the parts lie, and whether the second is negated.
    fn find(parts: &[Real<'g>]) -> Option<(View, bool)> {
        let graph = parts[0].graph;
        let dtype = parts[0].dtype;
        let re = loaded(graph, parts[0].exact, dtype)?;
        let Some(im) = parts.get(1) else { return Some((re, false)) };
        let (im, conjugate) = match graph.node(im.exact).kind {
            NodeKind::Op(Op::Negative, ids) => (ids[0], true),
            _ => (im.exact, false),
        };
        let is_even = |leaf: &Mode| leaf.extent == 1 || leaf.stride % 2 == 0;
        let are_pairs = loaded(graph, im, dtype)? == View { offset: re.offset + 1, ..re.clone() }
            && re.layout.leaves().iter().all(is_even);
        are_pairs.then_some((re, conjugate))
    }

    fn store(parts: &[Real<'g>], dtype: DType) -> Result<View> {
        let shape = parts[0].shape();
        let layout = Layout::row_major(&shape)?.scaled(parts.len() as i64)?;
        let pieces =
            parts.iter().zip(0..).map(|(part, offset)| (part.exact, layout.clone(), offset));
        Ok(temporary(parts[0].graph, dtype, &shape, Source::Pieces(pieces.collect()))?.remove(0))
    }

    fn matrix(&self) -> Result<Matrix> {
        let shape = self.view.layout.shape();
        let parts = self.dtype.size() / self.dtype.real().size();
        let Some((batch, &last)) = shape.split_last_chunk() else {
            fail!(Shape, "a matrix needs two axes")
        };
        let in_elements = |leaf: &Mode| Mode { stride: leaf.stride / parts as i64, ..*leaf };
        let leaves: Vec<_> = self.view.layout.leaves().iter().map(in_elements).collect();
        Ok(Matrix { values: self.dtype, ..Matrix::new(self.storage, &leaves, batch, last) })
    }

    /// The same values, in memory that needs no conjugating.
    fn plain(self) -> Result<Self> {
        if !self.conjugate {
            return Ok(self);
        }
        let load = |offset| self.graph.load(View { offset, ..self.view.clone() });
        let [re, im] = [0, 1]
            .map(|part| Real::new(self.graph, self.dtype.real(), load(self.view.offset + part)));
        Ok(Self { view: Self::store(&[re, -im], self.dtype)?, conjugate: false, ..self })
    }

    /// The parts of `alpha * self * b + beta * c`, in C order under the shape `result`. All have one
    /// batch, and one type unless they are 8-bit integers, whose product is i32. `scales` are the
    /// host nodes of the parts of `alpha` and `beta`, as f64.
    pub fn times(
        self,
        b: Self,
        c: Option<Self>,
        order: Order,
        scales: [Id; 4],
        result: &[u64],
    ) -> Result<Vec<Real<'g>>> {
        let graph = self.graph;
        let dtype = if self.dtype.is_integer() { in_words(self.dtype) } else { self.dtype };
        let c = c.map(Self::plain).transpose()?;
        let (left, right) = (self.matrix()?, b.matrix()?);
        let [batch, m, n] = [&left.batch, &left.rows, &right.columns].map(|axis| axis.size());
        let words = in_words(dtype);
        let out = Matrix::new(words, Layout::row_major(&[batch, m, n])?.leaves(), &[batch], [m, n]);
        let product = Box::new(Product {
            dtype,
            order,
            conjugate: [self.conjugate, b.conjugate],
            triangle: None,
            sizes: None,
            a: left,
            b: right,
            c: c.as_ref().map_or(Ok(out.clone()), Self::matrix)?,
            out,
        });
        let loads = [self, b].into_iter().chain(c).map(|factor| graph.load(factor.view));
        let source =
            Source::Product { product, operands: scales.into_iter().chain(loads).collect() };
        let parts = temporary(graph, dtype, result, source)?.into_iter();
        Ok(parts.map(|view| Real::new(graph, dtype.real(), graph.load(view))).collect())
    }
}
