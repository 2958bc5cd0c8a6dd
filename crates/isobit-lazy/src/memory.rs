//! The memory of a computed value: on the host, on a GPU, or the same bytes on both.

use std::any::Any;
use std::sync::Arc;

use isobit::gpu::Buffer;
use isobit::{DType, Device, Layout, Result, Tensor};

/// Whatever keeps memory alive, on any thread.
pub type Owner = Arc<dyn Any + Send + Sync>;

/// A larger block comes from isobit's pool, whose pages are already faulted in.
const LARGEST_FROM_HEAP: u64 = 32 << 10;
/// A larger block on the heap is aligned to a cache line.
const LARGEST_UNALIGNED: u64 = 256;
const LINE: usize = 64;
/// More zeros than this are fresh pages, which cost nothing until they are used.
const MOST_CLEARED: u64 = 32 << 20;

/// Bytes on the host, aligned for any element.
pub struct Block {
    start: *mut u8,
    keeper: Keeper,
}

enum Keeper {
    Heap(Vec<u128>),
    /// The pool's memory, or another library's.
    Owner(Owner),
}

impl Block {
    /// Bytes that hold anything.
    #[inline]
    pub fn unfilled(bytes: u64) -> Result<Self> {
        if bytes > LARGEST_FROM_HEAP {
            return Self::of_tensor(bytes, Tensor::to_overwrite);
        }
        let alignment = if bytes > LARGEST_UNALIGNED { LINE } else { size_of::<u128>() };
        let mut words =
            Vec::<u128>::with_capacity((bytes as usize + alignment - 1) / size_of::<u128>());
        let first = words.as_mut_ptr().cast::<u8>();
        let start = first.wrapping_add(first.align_offset(alignment));
        Ok(Self { start, keeper: Keeper::Heap(words) })
    }

    #[allow(unsafe_code)]
    pub fn zeros(bytes: u64) -> Result<Self> {
        if bytes > MOST_CLEARED {
            return Self::of_tensor(bytes, Tensor::with_layout);
        }
        let block = Self::unfilled(bytes)?;
        // SAFETY: the block has that many bytes.
        unsafe { block.start.write_bytes(0, bytes as usize) };
        Ok(block)
    }

    fn of_tensor(bytes: u64, new: fn(DType, Layout, &Device) -> Result<Tensor>) -> Result<Self> {
        static HOST: isobit_threads::LazyLock<Device> = isobit_threads::LazyLock::new(Device::cpu);
        let mut tensor = new(DType::U8, Layout::leaf(bytes, 1)?, &HOST)?;
        let start = tensor.view_mut().view().as_ptr().expect("it is on the host").cast_mut();
        Ok(Self::foreign(start, Arc::new(tensor)))
    }

    /// The bytes from `start` on, which live as long as `owner`.
    pub fn foreign(start: *mut u8, owner: Owner) -> Self {
        Self { start, keeper: Keeper::Owner(owner) }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// The bytes from its start to the end of its allocation, if that is its own and on the heap.
    #[inline]
    pub fn heap_capacity(&self) -> Option<u64> {
        let Keeper::Heap(words) = &self.keeper else { return None };
        Some((words.as_ptr().wrapping_add(words.capacity()).addr() - self.start.addr()) as u64)
    }

    /// A handle that keeps the bytes where they are.
    pub fn lend(&mut self) -> Owner {
        let owner: Owner = match &mut self.keeper {
            Keeper::Heap(words) => Arc::new(std::mem::take(words)),
            Keeper::Owner(owner) => owner.clone(),
        };
        self.keeper = Keeper::Owner(owner.clone());
        owner
    }
}

/// One of the two sides of a value's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Gpu,
}

/// Who else can reach a value's memory.
#[derive(Default)]
pub enum Loan {
    #[default]
    None,
    /// Whoever holds a clone of the token.
    Exported(Side, Arc<()>),
    /// The library that it came from, which a GPU's buffer has to keep alive.
    Foreign(Side, Option<Owner>),
}

#[derive(Default)]
pub struct Memory {
    pub host: Option<Block>,
    pub gpu: Option<Arc<Buffer>>,
    pub loan: Loan,
}

impl Memory {
    /// The side that another library can read and write at any time. The other side is then stale.
    #[inline]
    pub fn shared_side(&self) -> Option<Side> {
        match &self.loan {
            Loan::None => None,
            Loan::Exported(side, token) => (Arc::strong_count(token) > 1).then_some(*side),
            Loan::Foreign(side, _) => Some(*side),
        }
    }
}
