//! What the values of a model are during a run.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use isobit::layout::Shape;
use isobit::{Constant, DType, Device, Layout, Tensor, View};

use crate::error::{Result, fail};
use crate::known::{Known, Origin};

/// Where an array's elements were made.
pub enum Home<'a> {
    /// The caller's memory. If it is on the host and the run is on a GPU, it has no gaps.
    Feed(View<'a>),
    Computed(Tensor),
    Constant(Constant),
    /// Nowhere: only shapes are being inferred.
    Absent,
}

/// Elements that arrays share.
struct Memory<'a> {
    home: Home<'a>,
    /// For those on the host, their copy on the session's GPU, once a kernel there has read them.
    sent: OnceLock<Tensor>,
}

/// A view of shared elements.
#[derive(Clone)]
pub struct Array<'a> {
    memory: Arc<Memory<'a>>,
    pub dtype: DType,
    pub layout: Layout,
    offset: i64,
}

/// A value of a model.
#[derive(Clone)]
pub enum Datum<'a> {
    Array(Array<'a>),
    Known(Known, Origin),
    Sequence(Vec<Datum<'a>>),
}

/// All of a [`Datum`] that a plan depends on.
pub enum Description {
    Array(DType, Layout),
    Known(Known, Origin),
    Sequence(Vec<Description>),
}

impl<'a> Array<'a> {
    pub fn new(home: Home<'a>, dtype: DType, layout: Layout) -> Self {
        Self { memory: Arc::new(Memory { home, sent: OnceLock::new() }), dtype, layout, offset: 0 }
    }

    pub fn computed(tensor: Tensor) -> Self {
        let dtype = tensor.dtype();
        let layout = tensor.layout().clone();
        Self::new(Home::Computed(tensor), dtype, layout)
    }

    pub fn constant(constant: Constant) -> Self {
        let dtype = constant.view().dtype();
        let layout = constant.view().layout().clone();
        Self::new(Home::Constant(constant), dtype, layout)
    }

    /// A copy, on the host, of elements in C order.
    pub fn copied(dtype: DType, shape: &[u64], bytes: &[u8]) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        let mut tensor = Tensor::to_overwrite(dtype, layout, &Device::cpu())?;
        match tensor.bytes_mut() {
            Some(own) if own.len() == bytes.len() => own.copy_from_slice(bytes),
            _ => fail!(Node, "a table does not fill the shape {}", isobit_ir::show_shape(shape)),
        }
        Ok(Self::computed(tensor))
    }

    pub fn of_known(known: &Known) -> Result<Self> {
        Self::copied(known.dtype, &known.shape, &known.bytes())
    }

    /// The same for many runs to share. Products keep their packed forms of it.
    pub fn into_constant(self) -> Result<Self> {
        Ok(match self.into_tensor() {
            Ok(tensor) => Self::constant(Constant::new(tensor)?),
            Err(view) => view,
        })
    }

    /// Some of its elements, from `offset` on.
    pub fn part(&self, layout: Layout, offset: i64) -> Self {
        let offset = if layout.size() == 0 { 0 } else { self.offset + offset };
        Self { memory: self.memory.clone(), dtype: self.dtype, layout, offset }
    }

    /// One position of an axis, without that axis.
    pub fn at(&self, axis: usize, position: u64) -> Result<Self> {
        let offset = self.layout.mode(axis)?.offset(position);
        Ok(self.part(without_axis(&self.layout, axis)?, offset))
    }

    fn whole(&self) -> Result<View<'_>> {
        Ok(match &self.memory.home {
            Home::Feed(view) => view.view(),
            Home::Computed(tensor) => tensor.view(),
            Home::Constant(constant) => constant.view(),
            Home::Absent => fail!(Interrupted, "the shapes depend on data"),
        })
    }

    /// Its elements, where they were made.
    pub fn view(&self) -> Result<View<'_>> {
        Ok(self.whole()?.rearranged(self.layout.clone(), self.offset)?)
    }

    /// Its elements, where a kernel on `device` reads them.
    pub fn view_on(&self, device: &Device) -> Result<View<'_>> {
        if device.gpu().is_none() || !self.is_on_host() {
            return self.view();
        }
        if self.memory.sent.get().is_none() {
            let copy = self.whole()?.to(device)?;
            if matches!(self.memory.home, Home::Constant(_)) {
                // Runs on other queues will read it.
                device.finish()?;
            }
            // Of two threads that send it at once, the first one's copy is kept.
            _ = self.memory.sent.set(copy);
        }
        let sent = self.memory.sent.get().expect("it has been set");
        Ok(sent.view().rearranged(self.layout.clone(), self.offset)?)
    }

    pub fn is_on_host(&self) -> bool {
        self.whole().is_ok_and(|view| view.buffer().is_none())
    }

    /// The tensor that it is the whole of, in C order, if nothing else holds that.
    #[allow(clippy::result_large_err, reason = "it gives the array back")]
    pub fn into_tensor(mut self) -> std::result::Result<Tensor, Self> {
        let Some(Memory { home, .. }) = Arc::get_mut(&mut self.memory) else { return Err(self) };
        match std::mem::replace(home, Home::Absent) {
            Home::Computed(tensor) if self.offset == 0 && *tensor.layout() == self.layout => {
                Ok(tensor)
            }
            other => {
                *home = other;
                Err(self)
            }
        }
    }
}

/// The layout of one position of an axis.
pub fn without_axis(layout: &Layout, axis: usize) -> Result<Layout> {
    let others = layout.modes().enumerate().filter(|mode| mode.0 != axis);
    Ok(Layout::tuple(others.map(|mode| mode.1))?)
}

impl<'a> Datum<'a> {
    /// The type and shape of a tensor.
    pub fn type_and_shape(&self) -> Result<(DType, Shape)> {
        match self {
            Self::Array(array) => Ok((array.dtype, array.layout.shape())),
            Self::Known(known, _) => Ok((known.dtype, known.shape.clone())),
            Self::Sequence(_) => fail!(Node, "a sequence is given where a tensor is expected"),
        }
    }

    /// A tensor as an array, whose elements no plan depends on.
    pub fn into_array(self) -> Result<Array<'a>> {
        match self {
            Self::Array(array) => Ok(array),
            Self::Known(known, _) => Array::of_known(&known),
            Self::Sequence(_) => fail!(Node, "a sequence is given where a tensor is expected"),
        }
    }

    /// The one integer or bool of a tensor. It waits for a GPU that the tensor is on.
    pub fn read_int(&self, host: &Device) -> Result<i64> {
        let shape = self.type_and_shape()?.1;
        if shape.iter().any(|&extent| extent != 1) {
            let shape = isobit_ir::show_shape(&shape);
            fail!(Node, "one number is expected, but the tensor has the shape {shape}");
        }
        let ints = match self {
            Self::Known(known, _) => known.ints(),
            _ => Known::read(&self.clone().into_array()?.view()?, host)?.ints(),
        };
        Ok(ints?[0])
    }

    /// Calls `visit` with each array in it.
    pub fn for_each_array<'d>(&'d self, visit: &mut impl FnMut(&'d Array<'a>)) {
        match self {
            Self::Array(array) => visit(array),
            Self::Known(..) => {}
            Self::Sequence(items) => items.iter().for_each(|item| item.for_each_array(visit)),
        }
    }

    pub fn describe(&self) -> Description {
        match self {
            Self::Array(array) => Description::Array(array.dtype, array.layout.clone()),
            Self::Known(known, origin) => Description::Known(known.clone(), *origin),
            Self::Sequence(items) => {
                Description::Sequence(items.iter().map(Self::describe).collect())
            }
        }
    }

    /// Whether this is its description.
    pub fn matches(&self, description: &Description) -> bool {
        match (self, description) {
            (Self::Array(array), Description::Array(dtype, layout)) => {
                array.dtype == *dtype && array.layout == *layout
            }
            (Self::Known(ours, own), Description::Known(known, origin)) => {
                ours == known && own == origin
            }
            (Self::Sequence(items), Description::Sequence(others)) => {
                items.len() == others.len() && items.iter().zip(others).all(|(a, b)| a.matches(b))
            }
            _ => false,
        }
    }

    /// Hashes the part of its description that most often differs.
    pub fn hash_description(&self, hasher: &mut impl Hasher) {
        match self {
            Self::Array(array) => array.layout.leaves().hash(hasher),
            Self::Known(known, _) => known.words.hash(hasher),
            Self::Sequence(items) => items.len().hash(hasher),
        }
    }
}
