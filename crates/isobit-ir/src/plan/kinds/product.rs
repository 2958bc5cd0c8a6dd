//! The stages of matrix products.

use foldhash::HashMap;
use isobit_layout::Layout;
use isobit_math::Width;
use isobit_math::op::Op;

use super::{StageKind, Work};
use crate::DType;
use crate::error::{Result, fail};
use crate::graph::{Buffer, Graph, Id, NodeKind, Output, Source, View, word};
use crate::plan::schedule::Scheduler;
use crate::plan::{Access, Code, Stage};
use crate::product::{Matrix, Product};

pub struct ProductKind<'a> {
    pub product: &'a Product,
}

/// Where a product's elements go.
pub struct Destination {
    buffer: Buffer,
    storage: DType,
    /// Its axes are the batch, the rows and the columns.
    layout: Layout,
}

impl Destination {
    /// Words in C order.
    fn dense(buffer: Buffer, product: &Product) -> Result<Self> {
        let layout = Layout::row_major(&product.shape()[..3])?;
        Ok(Self { buffer, storage: product.out.storage, layout })
    }
}

/// The temporary and the product that an output is the whole of, in C order.
fn copied_product<'a>(graph: &'a Graph, output: &Output) -> Option<(usize, &'a Product)> {
    let load = |id: Id| match &graph.nodes[id].kind {
        NodeKind::Op(Op::FloatToHalf | Op::FloatToBfloat, ids) => &graph.nodes[ids[0]].kind,
        kind => kind,
    };
    let buffer @ Buffer::Temporary(index) = load(output.parts[0]).buffer()? else { return None };
    let Source::Product { product, .. } = &graph.temporaries[index].source else { return None };
    let whole = Layout::row_major(&output.shape).ok()?;
    let views = View::parts(buffer, output.dtype, &whole).ok()?.into_iter();
    let loads = views.map(|view| NodeKind::Load(View { element: word(product.width()), ..view }));
    let is_copy = product.dtype == output.dtype
        && whole.size() == product.shape()[..3].iter().product()
        && loads.zip(&output.parts).all(|(wanted, &id)| *load(id) == wanted);
    is_copy.then_some((index, product))
}

/// The products that can be stored straight into an output, in any layout, because nothing else
/// reads them. Each is given by that output's index, with its temporary.
pub fn direct(
    graph: &Graph,
    outputs: &[(&Output, &Layout)],
) -> HashMap<usize, (usize, Destination)> {
    let candidate = |(place, &(output, layout)): (usize, &(&Output, &Layout))| {
        let (index, product) =
            copied_product(graph, output).filter(|_| layout.shape() == output.shape)?;
        let buffer = Buffer::Output(place);
        let layout = layout.reshape(&product.shape()[..3]).ok()?;
        Some((place, (index, Destination { buffer, storage: output.dtype, layout })))
    };
    let mut found: HashMap<_, _> = outputs.iter().enumerate().filter_map(candidate).collect();
    if !found.is_empty() {
        let mut roots: Vec<_> =
            graph.temporaries.iter().flat_map(|each| each.source.operands()).collect();
        let others = outputs.iter().enumerate().filter(|(place, _)| !found.contains_key(place));
        roots.extend(others.flat_map(|(_, (output, _))| &output.parts));
        let mut readers = vec![0; graph.temporaries.len()];
        let copied = found.values().map(|(index, _)| *index);
        for index in graph.loaded_by(&roots).into_iter().chain(copied) {
            readers[index] += 1;
        }
        found.retain(|_, (index, _)| readers[*index] == 1);
    }
    found
}

/// Adds the stage of a temporary that is a product.
pub fn schedule(
    scheduler: &mut Scheduler,
    temporary: usize,
    product: &Product,
    operands: &[Id],
) -> Result<()> {
    // The real and imaginary parts of `alpha` and `beta` come first.
    let (scales, loads) = operands.split_at(4);
    let parameters = scales.iter().map(|&id| scheduler.host_index(id)).collect();
    let view = |&id: &Id| match &scheduler.graph.nodes[id].kind {
        NodeKind::Load(view) => Some(View { buffer: scheduler.home(view.buffer), ..view.clone() }),
        _ => None,
    };
    let loads = loads.iter().filter_map(view).collect();
    let to = match scheduler.direct.remove(&temporary) {
        Some(output) => output,
        None => Destination::dense(scheduler.home(Buffer::Temporary(temporary)), product)?,
    };
    scheduler.plan.stages.extend(stage(product, loads, parameters, to)?);
    Ok(())
}

/// The stage of a product with these loads, unless it has no elements.
fn stage(
    product: &Product,
    loads: Vec<View>,
    parameters: Vec<usize>,
    to: Destination,
) -> Result<Option<Stage>> {
    let [batch, m, n, _] = product.shape();
    if to.layout.size() == 0 {
        return Ok(None);
    }
    let out = Matrix::new(to.storage, to.layout.leaves(), &[batch], [m, n]);
    let c = if loads.len() > 2 { product.c.clone() } else { out.clone() };
    let across = Layout::leaf(product.parts(), 1)?;
    let access = |View { buffer, element, offset, layout }| Access {
        buffer,
        element,
        offset,
        along: layout.coalesce(),
        across: across.clone(),
    };
    let Some(store) = View::parts(to.buffer, to.storage, &to.layout)?.into_iter().next() else {
        fail!(Type, "a product has no parts")
    };
    Ok(Some(Stage {
        work: Work::Product(Box::new(Product { c, out, ..product.clone() })),
        code: Code::default(),
        parameters,
        loads: loads.into_iter().map(access).collect(),
        gathers: Vec::new(),
        stores: vec![access(store)],
        lines: batch * m,
        length: n,
        shape: [batch, m, n][..].into(),
    }))
}

impl StageKind for ProductKind<'_> {
    /// Two operations for each term: four times that if complex, and twice that in f64.
    fn cost(&self) -> u64 {
        let terms = self.product.shape()[3].min(1 << 32);
        (terms * self.product.parts().pow(2)) << (1 + u32::from(self.product.width() == Width::W64))
    }

    fn heading(&self, stage: &Stage, name: &dyn Fn(Buffer) -> String) -> String {
        let [batch, m, n, k] = self.product.shape();
        let order = format!("{:?}", self.product.order).to_lowercase();
        let names: Vec<_> = stage.loads.iter().map(|load| name(load.buffer)).collect();
        format!(
            "{order} of ({m}, {k}) by ({k}, {n}) in {}, for a batch of {batch}\n  {} -> {}",
            self.product.dtype,
            names.join(", "),
            name(stage.stores[0].buffer)
        )
    }

    /// Each element of `a` and `b` is read many times, so only `c`, the third load, can be overwritten.
    fn loads_in_place(&self, stage: &Stage) -> Option<Vec<bool>> {
        let is_in_place = |(index, load): (usize, &Access)| {
            index == 2 && load.offset == 0 && self.product.c == self.product.out
        };
        Some(stage.loads.iter().enumerate().map(is_in_place).collect())
    }
}

impl Stage {
    /// The matrix product that the stage computes, if any, for tuning to choose its blocking.
    pub fn product_mut(&mut self) -> Option<&mut Product> {
        if let Work::Product(product) = &mut self.work { Some(product) } else { None }
    }
}
