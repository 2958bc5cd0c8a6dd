//! The words that go from part to part.

use isobit_cpu::fold::Words;
use isobit_math::Width;

use crate::{DType, Layout, Result, View};

/// Memory that is not on the heap, such as a file's.
pub trait Mapping {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
}

/// Bytes that are aligned for any element.
pub enum Bytes {
    Heap { words: Vec<u64>, len: usize },
    Mapped(Box<dyn Mapping>),
}

impl Bytes {
    /// Zeros, as many as a batch needs.
    pub fn for_batch(len: usize) -> Self {
        Self::Heap { words: vec![0; len.div_ceil(8)], len }
    }

    pub fn get(&self) -> &[u8] {
        match self {
            Self::Heap { words, len } => &bytemuck::cast_slice(words)[..*len],
            Self::Mapped(mapping) => mapping.bytes(),
        }
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap { words, len } => &mut bytemuck::cast_slice_mut(words)[..*len],
            Self::Mapped(mapping) => mapping.bytes_mut(),
        }
    }
}

/// The canonical NaN, in a word of this `width`.
pub fn nan_word(width: Width) -> i64 {
    if width == Width::W64 { 0x7ff8 << 48 } else { 0x7fc0_0000 }
}

/// The words of a node or a temporary, for some rows.
pub struct Series {
    pub width: Width,
    pub bytes: Bytes,
}

impl Series {
    pub fn zeros(width: Width, len: usize) -> Self {
        Self { width, bytes: Bytes::for_batch(len * width.size()) }
    }

    /// The words of a part's output of this type.
    pub fn of_words(dtype: DType, bytes: Bytes) -> Self {
        Self { width: Width::holding(dtype.size()), bytes }
    }

    /// Sets a word to the low bits of `word`.
    pub fn set(&mut self, index: usize, word: i64) {
        let bytes = self.bytes.get_mut();
        if self.width == Width::W64 {
            bytes.as_chunks_mut().0[index] = word.to_ne_bytes();
        } else {
            bytes.as_chunks_mut().0[index] = (word as i32).to_ne_bytes();
        }
    }

    /// Each word as a signed integer.
    pub fn integers(&self) -> impl Iterator<Item = i64> {
        let words = self.words();
        (0..words.count()).map(move |index| words.integer(index))
    }

    /// Word `i` is the low bits of `word(i)`.
    pub fn from_fn(width: Width, len: usize, word: impl Fn(usize) -> i64) -> Self {
        let mut series = Self::zeros(width, len);
        let bytes = series.bytes.get_mut();
        if width == Width::W64 {
            bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(0..)
                .for_each(|(to, i)| *to = word(i).to_ne_bytes());
        } else {
            let narrow = |i| (word(i) as i32).to_ne_bytes();
            bytes.as_chunks_mut().0.iter_mut().zip(0..).for_each(|(to, i)| *to = narrow(i));
        }
        series
    }

    /// The words of each part in turn.
    pub fn joined(width: Width, parts: &[&[u8]]) -> Self {
        let mut bytes = Bytes::for_batch(parts.iter().map(|part| part.len()).sum());
        let mut start = 0;
        for part in parts {
            bytes.get_mut()[start..][..part.len()].copy_from_slice(part);
            start += part.len();
        }
        Self { width, bytes }
    }

    pub(super) fn len(&self) -> usize {
        self.words().count()
    }

    pub fn words(&self) -> Words<'_> {
        Words::new(self.bytes.get(), self.width)
    }

    /// A copy of `count` words from `start`.
    pub fn part(&self, start: usize, count: usize) -> Self {
        let size = self.width.size();
        Self::joined(self.width, &[&self.bytes.get()[start * size..][..count * size]])
    }

    pub fn view(&self) -> Result<View<'_>> {
        let layout = Layout::row_major(&[self.len() as u64])?;
        View::from_bytes(self.bytes.get(), DType::word(self.width), layout, 0)
    }
}
