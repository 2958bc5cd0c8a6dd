//! Tensors whose elements are known on the host, such as shapes and axes.

use isobit::layout::Shape;
use isobit::{DType, Device, Kind, Layout, Tensor, View, bf16, f16};
use smallvec::SmallVec;

use crate::error::{Result, fail};

/// The most elements of a tensor that is folded, and that plans are made for. It holds the pads of
/// eight axes.
pub const MOST_FOLDED: u64 = 16;

/// What a known tensor follows from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The model alone, so a kernel's code may hold it.
    Model,
    /// Shapes too, so it reaches a kernel as an argument, and a new size needs no new code.
    Shapes,
}

/// A tensor on the host, in C order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Known {
    pub dtype: DType,
    pub shape: Shape,
    /// The bits of each element.
    pub words: SmallVec<[u64; 4]>,
}

impl Known {
    /// An i64 tensor.
    pub fn from_ints(shape: &[u64], ints: impl IntoIterator<Item = i64>) -> Self {
        let words = ints.into_iter().map(|int| int as u64).collect();
        Self { dtype: DType::I64, shape: shape.into(), words }
    }

    /// The elements of `bytes`, which are in native order.
    pub fn from_bytes(dtype: DType, shape: &[u64], bytes: &[u8]) -> Self {
        let word = |element: &[u8]| {
            let mut word = [0; 8];
            word[..element.len()].copy_from_slice(element);
            let word = u64::from_le_bytes(word);
            if dtype == DType::Bool { word.min(1) } else { word }
        };
        Self { dtype, shape: shape.into(), words: bytes.chunks(dtype.size()).map(word).collect() }
    }

    /// A copy of an array, which waits for its GPU if it is on one.
    pub fn read(view: &View, host: &Device) -> Result<Self> {
        if view.buffer().is_some() {
            return Self::read(&view.to(host)?.view(), host);
        }
        let shape = view.shape();
        if let Some(bytes) = view.dense_bytes() {
            return Ok(Self::from_bytes(view.dtype(), &shape, bytes));
        }
        let mut copy = Tensor::unfilled(view.dtype(), Layout::row_major(&shape)?, host)?;
        isobit::copy(&mut copy.view_mut(), view, host)?;
        Ok(Self::from_bytes(view.dtype(), &shape, copy.bytes().expect("it is on the host")))
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> Vec<u8> {
        let size = self.dtype.size();
        self.words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(size)).collect()
    }

    /// The elements, which have to be integers or bools. A u64 saturates.
    pub fn ints(&self) -> Result<Vec<i64>> {
        let spare = 64 - 8 * self.dtype.size();
        let int = |&word: &u64| match self.dtype.kind() {
            Kind::Signed => (word << spare) as i64 >> spare,
            _ => i64::try_from(word).unwrap_or(i64::MAX),
        };
        if self.dtype.kind() > Kind::Signed {
            fail!(Node, "integers are expected, but the tensor holds {}", self.dtype.numpy_name());
        }
        Ok(self.words.iter().map(int).collect())
    }

    /// The elements, of any type, as floats.
    pub fn floats(&self) -> Vec<f64> {
        if let Ok(ints) = self.ints() {
            return ints.into_iter().map(|int| int as f64).collect();
        }
        let float = |&word: &u64| match self.dtype {
            DType::F16 => f16::from_bits(word as u16).into(),
            DType::BF16 => bf16::from_bits(word as u16).into(),
            DType::F32 => f32::from_bits(word as u32).into(),
            _ => f64::from_bits(word),
        };
        self.words.iter().map(float).collect()
    }

    /// Fails unless it has one element.
    pub fn single(self) -> Result<Self> {
        if self.words.len() != 1 {
            let shape = isobit_ir::show_shape(&self.shape);
            fail!(Node, "one number is expected, but the tensor has the shape {shape}");
        }
        Ok(self)
    }
}
