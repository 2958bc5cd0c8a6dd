//! Elements at even distances along a few axes, with their bounds checked once.

use isobit_simd::Span;

/// Elements of a span: the index of the first, and the strides of `N` axes.
#[derive(Clone, Copy)]
pub struct Grid<'a, const N: usize> {
    pub span: Span<'a>,
    pub start: i64,
    pub strides: [i64; N],
}

impl<const N: usize> Grid<'_, N> {
    /// The address of the first element.
    ///
    /// # Panics
    /// Unless the span has all the elements of this shape, which is not empty.
    #[inline(always)]
    pub fn checked<T>(&self, shape: [usize; N]) -> *mut T {
        let mut low = i128::from(self.start);
        let mut high = low;
        for (&stride, extent) in self.strides.iter().zip(shape) {
            let reach = i128::from(stride) * (extent as i128 - 1);
            low += reach.min(0);
            high += reach.max(0);
        }
        assert!(low >= 0 && high < (self.span.len() / size_of::<T>()) as i128, "a span was left");
        self.span.as_ptr().cast::<T>().wrapping_offset(self.start as isize)
    }

    /// [`Grid::checked`], for writing.
    #[inline(always)]
    pub fn writable<T>(&self, shape: [usize; N]) -> *mut T {
        assert!(self.span.is_writable());
        self.checked(shape)
    }

    /// The grid from a position of one axis on.
    #[inline]
    pub fn skip(self, axis: usize, count: usize) -> Self {
        Self { start: self.start + self.strides[axis] * count as i64, ..self }
    }
}
