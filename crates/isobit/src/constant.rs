//! Arrays that never change, such as a model's weights.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

use isobit_cpu::Span;
use isobit_cpu::product::{ConstantBytes, ConstantMemory};
use memmap2::Mmap;

use crate::error::reject;
use crate::tensor::{Backing, reach};
use crate::{DType, Layout, Result, Tensor, View};

/// An array on the host that never changes. The first matrix product on the CPU that reads it packs
/// it, and it keeps that form for every later kernel and any size of the other operand. Its slices
/// and transposes are constant too. A clone shares the elements and the packed forms.
///
/// ```
/// use isobit::{Constant, Device, View};
///
/// let weights = vec![0.5_f32; 300 * 200];
/// let weights = Constant::new(View::new(&weights, &[300, 200])?.to(&Device::cpu())?)?;
/// for rows in [1, 7] {
///     let x = vec![1.0_f32; rows * 300];
///     let inputs = [("x", View::new(&x, &[rows as u64, 300])?.into()), ("w", (&weights).into())];
///     assert_eq!(isobit::evaluate("x @ w", &inputs, &Device::cpu())?[0].to_vec::<f32>()?[0], 150.0);
/// }
/// assert!(weights.packed_bytes() >= 300 * 200 * 4);
/// # Ok::<(), isobit::Error>(())
/// ```
#[derive(Clone)]
pub struct Constant {
    dtype: DType,
    layout: Layout,
    /// The byte at offset 0 of the layout.
    origin: usize,
    memory: Arc<ConstantMemory>,
}

/// A tensor on the host.
struct Owned(Tensor);

impl ConstantBytes for Owned {
    fn bytes(&self) -> &[u8] {
        self.0.bytes().expect("`Constant::new` takes only tensors on the host")
    }
}

/// The bytes of one array, among those of an owner that may hold many.
struct Share {
    owner: Arc<dyn ConstantBytes>,
    range: Range<usize>,
}

impl ConstantBytes for Share {
    fn bytes(&self) -> &[u8] {
        &self.owner.bytes()[self.range.clone()]
    }

    fn release(&self, Range { start, end }: Range<usize>) {
        self.owner.release(self.range.start + start..self.range.start + end);
    }
}

impl Constant {
    /// Takes over a tensor that is on the host.
    pub fn new(tensor: Tensor) -> Result<Self> {
        if tensor.bytes().is_none() {
            reject!("a constant is on the host, but the tensor is on a GPU");
        }
        let dtype = tensor.dtype();
        let layout = tensor.layout().clone();
        let offset = tensor.view().origin / dtype.size();
        Self::from_bytes(Arc::new(Owned(tensor)), dtype, layout, offset as u64)
    }

    /// [`View::from_bytes`] for the bytes of `owner`, such as a [`MappedFile`]. Nothing is copied.
    pub fn from_bytes(
        owner: Arc<dyn ConstantBytes>,
        dtype: DType,
        layout: Layout,
        offset: u64,
    ) -> Result<Self> {
        let view = View::from_bytes(owner.bytes(), dtype, layout.clone(), offset)?;
        let range = view.bytes();
        let origin = view.origin - range.start;
        Ok(Self::of_share(Share { owner, range }, dtype, layout, origin))
    }

    /// Elements in C order from any byte of `owner` on, aligned or not. Nothing is copied, but a
    /// kernel that sorts, scans or plainly folds a misaligned array copies it at each run.
    ///
    /// # Safety
    /// Only kernels, and this crate's copies, read its views.
    #[doc(hidden)]
    pub unsafe fn at_any_byte(
        owner: Arc<dyn ConstantBytes>,
        dtype: DType,
        shape: &[u64],
        start: usize,
    ) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        let range = start..start.saturating_add(reach(&layout, dtype)?.end as usize);
        if range.end > owner.bytes().len() {
            reject!("the bytes {range:?} leave the {} that there are", owner.bytes().len());
        }
        Ok(Self::of_share(Share { owner, range }, dtype, layout, 0))
    }

    fn of_share(share: Share, dtype: DType, layout: Layout, origin: usize) -> Self {
        Self { dtype, layout, origin, memory: Arc::new(ConstantMemory::new(Arc::new(share))) }
    }

    /// Its elements.
    #[inline]
    pub fn view(&self) -> View<'_> {
        let place = Backing::Host(Span::new(self.memory.bytes()));
        View { dtype: self.dtype, layout: Cow::Borrowed(&self.layout), place, origin: self.origin }
    }

    /// The bytes that its packed forms take: about its own for each form, and at most three times that.
    pub fn packed_bytes(&self) -> u64 {
        self.memory.packed_bytes() as u64
    }
}

impl<'a> From<&'a Constant> for View<'a> {
    fn from(constant: &'a Constant) -> Self {
        constant.view()
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dtype, layout, .. } = self;
        f.debug_struct("Constant")
            .field("dtype", dtype)
            .field("layout", layout)
            .finish_non_exhaustive()
    }
}

/// A file in memory, for [`Constant::from_bytes`]. On Unix, the pages of a matrix leave the process
/// once it is packed, so the process holds it only once.
#[derive(Debug)]
pub struct MappedFile(Mmap);

impl MappedFile {
    /// Maps all of `file`.
    ///
    /// # Safety
    /// Nothing writes or truncates the file while the map lives.
    pub unsafe fn new(file: &File) -> io::Result<Self> {
        // SAFETY: the caller's terms.
        unsafe { Mmap::map(file) }.map(Self)
    }
}

impl ConstantBytes for MappedFile {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[cfg(unix)]
    fn release(&self, bytes: Range<usize>) {
        let advice = memmap2::UncheckedAdvice::DontNeed;
        if self.0.get(bytes.clone()).is_some() {
            // SAFETY: the range is in the map, whose pages come back from the file if they are read.
            // It is only advice, so a refusal is no error.
            _ = unsafe { self.0.unchecked_advise_range(advice, bytes.start, bytes.len()) };
        }
    }
}
