//! Views of storages.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use isobit::{DType, Result};
use isobit_ir::show_shape;
use smallvec::SmallVec;

use crate::geometry::{Axes, Geometry, dense_bytes, inline};
use crate::memory::Block;
use crate::value::{Read, Value};
use crate::{DeviceId, Element, Shape, Strides, fail, spare};

/// The results of a call. Several are a tuple.
pub type Arrays = SmallVec<[Array; 1]>;

/// How the axes of a new array lie in memory.
#[derive(Clone, Copy)]
pub enum Order<'a> {
    /// The last is the fastest.
    C,
    /// The first is the fastest.
    F,
    /// As this array's do: NumPy's K.
    Like(&'a Array),
}

impl Order<'_> {
    #[inline]
    pub(crate) fn geometry(self, dtype: DType, shape: &[u64]) -> Result<Geometry> {
        dense_bytes(dtype, shape)?;
        let extents = inline(shape);
        Ok(match self {
            Self::Like(model) if model.shape().len() == shape.len() && !model.is_c_contiguous() => {
                let mut axes: Axes = (0..shape.len()).collect();
                if !model.is_f_contiguous() {
                    axes.reverse();
                    axes.sort_by_key(|&axis| model.strides()[axis].unsigned_abs());
                }
                Geometry::dense(dtype, extents, axes.into_iter())
            }
            Self::C | Self::Like(_) => Geometry::row_major(dtype, extents),
            Self::F => Geometry::dense(dtype, extents, 0..shape.len()),
        })
    }
}

/// What views share. A write may give it another value of the same size.
pub(crate) struct Storage(pub RefCell<Rc<Value>>);

impl Storage {
    #[inline(never)]
    fn unfilled(geometry: Geometry, bytes: u64, device: DeviceId) -> Result<Rc<Self>> {
        Ok(Array::of(Value::on_host(geometry, device, Block::unfilled(bytes)?)).storage)
    }
}

impl Drop for Storage {
    #[inline]
    fn drop(&mut self) {
        self.0.get_mut().storages.update(|count| count - 1);
    }
}

/// A view of a storage. A clone is the same view of the same storage.
#[derive(Clone)]
pub struct Array {
    storage: Rc<Storage>,
    pub(crate) geometry: Geometry,
}

impl Array {
    /// A view of a new storage.
    #[inline]
    pub(crate) fn new(value: Rc<Value>, geometry: Geometry) -> Self {
        value.storages.update(|count| count + 1);
        Self { storage: Rc::new(Storage(RefCell::new(value))), geometry }
    }

    /// All of a new storage.
    #[inline]
    pub(crate) fn of(value: Rc<Value>) -> Self {
        let geometry = value.geometry.clone();
        Self::new(value, geometry)
    }

    /// Host memory, all of which is to be written through [`Array::ready_mut`].
    #[inline]
    pub fn unfilled(dtype: DType, shape: &[u64], order: Order, device: DeviceId) -> Result<Self> {
        let geometry = order.geometry(dtype, shape)?;
        let bytes = geometry.bytes();
        Self::on_host(geometry, bytes, device)
    }

    /// [`Array::unfilled`] for a dense geometry of so many bytes.
    #[inline(always)]
    pub(crate) fn on_host(geometry: Geometry, bytes: u64, device: DeviceId) -> Result<Self> {
        let storage = match spare::take(|| geometry.clone(), bytes, device) {
            Some(storage) => storage,
            None => Storage::unfilled(geometry.clone(), bytes, device)?,
        };
        Ok(Self { storage, geometry })
    }

    /// [`Array::on_host`], once `fill` has written it, unless there is no room. The geometry is made
    /// where it is needed, since a copy of what has just been stored stalls the processor.
    #[inline(always)]
    pub(crate) fn filled(
        geometry: impl Fn() -> Geometry,
        bytes: u64,
        device: DeviceId,
        fill: impl FnOnce(*mut u8),
    ) -> Option<Self> {
        let storage = match spare::take(&geometry, bytes, device) {
            Some(storage) => storage,
            None => Storage::unfilled(geometry(), bytes, device).ok()?,
        };
        let first = storage.0.borrow().address.get();
        fill(first);
        Some(Self { storage, geometry: geometry() })
    }

    /// Drops it. If it is small and nothing else uses its memory, a later result may take that.
    #[inline]
    pub fn recycle(self) {
        if Rc::strong_count(&self.storage) == 1 {
            spare::keep(self.storage);
        }
    }

    /// An array with no axes.
    #[allow(unsafe_code)]
    pub fn from_element(element: Element, device: DeviceId) -> Self {
        let size = element.dtype.size();
        let block = Block::unfilled(size as u64).expect("so few bytes come from the heap");
        // SAFETY: both have `size` bytes.
        unsafe { block.start().copy_from_nonoverlapping(element.bytes.as_ptr(), size) };
        Self::of(Value::on_host(Geometry::row_major(element.dtype, Shape::new()), device, block))
    }

    /// The storage's present value.
    #[inline]
    pub(crate) fn value(&self) -> Ref<'_, Rc<Value>> {
        self.storage.0.borrow()
    }

    /// This view of the storage's present value.
    #[inline]
    pub(crate) fn read(&self) -> Read {
        Read { value: self.value().clone(), geometry: self.geometry.clone() }
    }

    /// Gives the storage another value.
    pub(crate) fn rebind(&self, value: Rc<Value>) {
        value.storages.update(|count| count + 1);
        let old = self.storage.0.replace(value);
        old.storages.update(|count| count - 1);
    }

    /// Another view of the same storage, whose first element is `offset` bytes from its start.
    #[inline]
    pub fn view(&self, dtype: DType, shape: Shape, strides: Strides, offset: i64) -> Result<Self> {
        let is_empty = dense_bytes(dtype, &shape)? == 0;
        let offset = if is_empty { 0 } else { offset };
        let geometry = Geometry { dtype, shape, strides, offset };
        let value = self.value();
        let is_inside = || {
            geometry
                .reach()
                .is_some_and(|reach| reach.start >= 0 && reach.end as u64 <= value.bytes)
        };
        if geometry.shape.len() != geometry.strides.len() || !(is_empty || is_inside()) {
            let shape = show_shape(&geometry.shape);
            fail!(Value, "a view of shape {shape} with these strides leaves its array's memory");
        }
        let alignment = dtype.real().size();
        if (value.address.get() as usize | offset as usize) & (alignment - 1) != 0 && !is_empty {
            fail!(Value, "a view of {} must be aligned to {alignment} bytes", dtype.numpy_name());
        }
        Ok(Self { storage: self.storage.clone(), geometry })
    }

    /// [`Array::view`] in its own type, with no checks.
    ///
    /// # Safety
    /// There is a stride for each extent, and each element is one of this array's. With none, `offset` is 0.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub unsafe fn part(&self, shape: Shape, strides: Strides, offset: i64) -> Self {
        let geometry = Geometry { dtype: self.dtype(), shape, strides, offset };
        Self { storage: self.storage.clone(), geometry }
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.geometry.dtype
    }

    /// The extent of each axis.
    #[inline]
    pub fn shape(&self) -> &[u64] {
        &self.geometry.shape
    }

    /// The elements between neighbours along each axis.
    #[inline]
    pub fn strides(&self) -> &[i64] {
        &self.geometry.strides
    }

    /// The bytes of the storage before the first element.
    #[inline]
    pub fn offset(&self) -> i64 {
        self.geometry.offset
    }

    /// The number of elements.
    #[inline]
    pub fn size(&self) -> u64 {
        self.geometry.size()
    }

    /// The device that it belongs to. A small array of a GPU may be in the host's memory.
    #[inline]
    pub fn device(&self) -> DeviceId {
        self.value().device
    }

    /// A number that just the views of this storage have, while it lives.
    #[inline]
    pub fn storage_id(&self) -> usize {
        Rc::as_ptr(&self.storage) as usize
    }

    /// The size of the storage.
    #[inline]
    pub fn storage_bytes(&self) -> u64 {
        self.value().bytes
    }

    /// Whether it is dense, with the last axis the fastest.
    #[inline]
    pub fn is_c_contiguous(&self) -> bool {
        self.geometry.is_dense_in((0..self.geometry.rank()).rev())
    }

    /// Whether it is dense, with the first axis the fastest.
    #[inline]
    pub fn is_f_contiguous(&self) -> bool {
        self.geometry.is_dense_in(0..self.geometry.rank())
    }

    /// Whether its elements are still to be computed.
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.value().is_pending()
    }

    /// Whether another library can reach its memory, so that work on it is never left pending.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.value().is_shared()
    }

    /// Whether each index is the same element of the same storage in both.
    #[inline]
    pub fn is_same_view(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.storage, &other.storage) && self.geometry.is_same(&other.geometry)
    }

    /// The address of the first element, if it is computed and on the host. It holds until the engine
    /// is next used.
    #[inline]
    pub fn ready(&self) -> Option<*const u8> {
        let start = self.value().address.get();
        (!start.is_null()).then(|| start.wrapping_offset(self.offset() as isize).cast_const())
    }

    /// [`Array::ready`], if the elements may be written there: nothing pending reads them, no copy
    /// shares them, and no GPU has them too.
    #[inline]
    pub fn ready_mut(&self) -> Option<*mut u8> {
        let value = self.value();
        let is_alone = Rc::strong_count(&value) == 1 || value.is_shared();
        let is_free = is_alone && value.memory.borrow().gpu.is_none();
        self.ready().filter(|_| is_free).map(<*const u8>::cast_mut)
    }
}
