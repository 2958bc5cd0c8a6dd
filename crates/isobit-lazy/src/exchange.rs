//! Memory that other libraries can reach. Their writes cannot be seen, so no pending call reads it,
//! and it never moves.

use std::any::Any;
use std::sync::Arc;

use isobit::gpu::Buffer;
use isobit::{DType, Result};
use smallvec::smallvec;

use crate::geometry::{Geometry, dense_bytes};
use crate::memory::{Block, Loan, Memory, Owner, Side};
use crate::value::{Operand, Value};
use crate::{Array, DeviceId, Engine, Order, Shape, Strides, fail};

/// A result this many times as large as its shared operands costs more to store than they do to copy.
const RESULT_TO_COPIES: u64 = 4;

/// Who can reach the memory of another library's array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Its library still can.
    Shared,
    /// Only the new array.
    Sole,
}

/// An array's memory, lent to another library for as long as this lives.
pub struct Export {
    /// The address of the first element, on the host or on the GPU.
    pub first: *mut u8,
    /// In elements.
    pub strides: Strides,
    /// Whether it is a copy, so that a write would not reach the array.
    pub is_copy: bool,
    _memory: Owner,
    _token: Option<Arc<()>>,
}

#[allow(unsafe_code)]
// SAFETY: it never uses the address, and its other parts are `Send` and `Sync`.
unsafe impl Send for Export {}
#[allow(unsafe_code)]
// SAFETY: as above.
unsafe impl Sync for Export {}

impl Export {
    fn new(array: &Array, first: *mut u8, memory: Owner, token: Option<Arc<()>>) -> Self {
        let strides = array.strides().into();
        Self { first, strides, is_copy: false, _memory: memory, _token: token }
    }
}

/// The geometry of a storage of `bytes` that holds `view`: the view's own if it is dense.
fn base_of(view: &Geometry, bytes: u64) -> Geometry {
    if view.fills(bytes) { view.clone() } else { Geometry::row_major(DType::U8, smallvec![bytes]) }
}

impl Array {
    /// Another library's array on the host. Strides are in elements.
    ///
    /// # Safety
    /// The elements lie in one allocation, which lives as long as `owner`. If the array is written, they
    /// may be.
    #[allow(unsafe_code)]
    pub unsafe fn foreign(
        first: *mut u8,
        dtype: DType,
        shape: Shape,
        strides: Strides,
        owner: Arc<dyn Any + Send + Sync>,
        sharing: Sharing,
        device: DeviceId,
    ) -> Result<Self> {
        if dense_bytes(dtype, &shape)? == 0 {
            return Self::unfilled(dtype, &shape, Order::C, device);
        }
        let mut view = Geometry { dtype, shape, strides, offset: 0 };
        let Some((reach, bytes)) = view
            .reach()
            .and_then(|reach| Some((reach.clone(), reach.end.checked_sub(reach.start)?)))
        else {
            fail!(Value, "an array's strides reach beyond any memory")
        };
        view.offset = -reach.start;
        let block = Block::foreign(first.wrapping_offset(reach.start as isize), owner);
        let loan = match sharing {
            Sharing::Shared => Loan::Foreign(Side::Host, None),
            Sharing::Sole => Loan::None,
        };
        let memory = Memory { host: Some(block), gpu: None, loan };
        let whole = Self::of(Value::computed(base_of(&view, bytes as u64), device, memory));
        whole.view(dtype, view.shape, view.strides, view.offset)
    }

    /// Another library's array in a buffer of the GPU `device`, from the byte `first` on.
    pub fn foreign_on_gpu(
        buffer: Buffer,
        first: u64,
        dtype: DType,
        shape: Shape,
        strides: Strides,
        owner: Arc<dyn Any + Send + Sync>,
        device: DeviceId,
    ) -> Result<Self> {
        if dense_bytes(dtype, &shape)? == 0 {
            return Self::unfilled(dtype, &shape, Order::C, device);
        }
        let view = Geometry { dtype, shape, strides, offset: first as i64 };
        let base = base_of(&view, buffer.size());
        let loan = Loan::Foreign(Side::Gpu, Some(owner));
        let memory = Memory { host: None, gpu: Some(Arc::new(buffer)), loan };
        Self::of(Value::computed(base, device, memory))
            .view(dtype, view.shape, view.strides, view.offset)
    }
}

impl Export {
    /// What keeps the memory lent for an array that is made in it. Lending that array in turn gives
    /// the same owner, so round trips make no chain.
    pub fn owner(&self) -> Arc<dyn Any + Send + Sync> {
        match &self._token {
            Some(token) => Arc::new((self._memory.clone(), token.clone())),
            None => self._memory.clone(),
        }
    }
}

impl Memory {
    /// Lends a side, which is the only one.
    fn lend(&mut self, side: Side) -> Option<Arc<()>> {
        match &self.loan {
            Loan::Foreign(..) => None,
            Loan::Exported(lent, token) if *lent == side => Some(token.clone()),
            Loan::None | Loan::Exported(..) => {
                let token = Arc::new(());
                self.loan = Loan::Exported(side, token.clone());
                Some(token)
            }
        }
    }
}

impl Engine {
    /// Puts copies in the place of shared operands, if those are much smaller than a result of so many
    /// bytes. The call then reads no shared memory, and can wait to be fused.
    #[cold]
    pub(crate) fn copy_small_shared(&self, operands: &mut [Operand], bytes: u64) -> Result<()> {
        let shared =
            operands.iter().filter_map(Operand::read).filter(|read| read.value.is_shared());
        let copied = shared.map(|read| read.geometry.bytes()).fold(0, u64::saturating_add);
        if copied > bytes / RESULT_TO_COPIES {
            return Ok(());
        }
        for operand in operands {
            if let Operand::Read(read) = operand
                && read.value.is_shared()
            {
                let array = Array::new(read.value.clone(), read.geometry.clone());
                *read = self.convert(&array, array.dtype(), Order::Like(&array))?.read();
            }
        }
        Ok(())
    }

    /// Lends an array's memory on the host.
    pub fn export(&self, array: &Array) -> Result<Export> {
        // Memory that is shared on a GPU cannot be shared here too.
        if array.value().memory.borrow().shared_side() == Some(Side::Gpu) {
            return Ok(Export { is_copy: true, ..self.export(&self.fetched(array)?)? });
        }
        let first = self.host_mut(array)?;
        let value = array.value();
        let mut memory = value.memory.borrow_mut();
        let owner = memory.host.as_mut().expect("it has been fetched").lend();
        Ok(Export::new(array, first, owner, memory.lend(Side::Host)))
    }

    /// Lends an array's memory on its GPU, once the work on it is done.
    pub fn export_on_gpu(&self, array: &Array) -> Result<Export> {
        if !self.is_gpu(array.device()) {
            fail!(Value, "the array is not on a GPU");
        } else if array.value().memory.borrow().shared_side() == Some(Side::Host) {
            fail!(Value, "the array shares the host's memory with another library; export a copy");
        }
        self.make_writable(array, Side::Gpu)?;
        let value = array.value().clone();
        let buffer = self.send(&value)?;
        value.keep_only(Side::Gpu);
        buffer.gpu().finish()?;
        let first = (buffer.handle() as *mut u8).wrapping_offset(array.offset() as isize);
        let mut memory = value.memory.borrow_mut();
        let owner: Owner = match &memory.loan {
            Loan::Foreign(_, Some(owner)) => owner.clone(),
            _ => buffer,
        };
        Ok(Export::new(array, first, owner, memory.lend(Side::Gpu)))
    }
}
