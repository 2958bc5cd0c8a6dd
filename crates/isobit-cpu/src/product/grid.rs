//! Evenly spaced words in a span. All distances are in bytes.

use isobit_simd::Span;

/// A stack of matrices.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub span: Span<'a>,
    pub start: isize,
    pub row: isize,
    pub column: isize,
    pub matrix: isize,
}

/// A stack of right operands. Each is cut into panels as wide as a tile, whose rows are runs.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    pub span: Span<'a>,
    pub start: isize,
    pub row: isize,
    pub panel: isize,
    pub matrix: isize,
}

/// The first of some runs of `len` bytes, which are checked to be in `span`. Each axis has a count,
/// at least 1, and a stride.
#[inline(always)]
pub fn checked<const N: usize>(
    span: Span,
    start: isize,
    axes: [(usize, isize); N],
    len: usize,
) -> *mut u8 {
    let mut low = start;
    let mut high = start;
    for (count, stride) in axes {
        let reach = stride.saturating_mul(count as isize - 1);
        low = low.saturating_add(reach.min(0));
        high = high.saturating_add(reach.max(0));
    }
    assert!(low >= 0 && (high as usize).saturating_add(len) <= span.len(), "a span was left");
    span.as_ptr().wrapping_offset(start)
}

impl<'a> Grid<'a> {
    /// No words, for an operand that is not read.
    pub const EMPTY: Self = Self { span: Span::EMPTY, start: 0, row: 0, column: 0, matrix: 0 };

    /// One matrix of words of `size` bytes, whose rows are runs `pitch` bytes apart.
    #[inline]
    pub fn of_rows(span: Span<'a>, pitch: usize, size: usize) -> Self {
        Self { span, start: 0, row: pitch as isize, column: size as isize, matrix: 0 }
    }

    /// The same from a row and a column on.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> Self {
        Self { start: self.start + row as isize * self.row + column as isize * self.column, ..self }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The first word, after checking that there are so many matrices, rows and columns.
    #[inline(always)]
    pub fn first(&self, [matrices, rows, columns]: [usize; 3], size: usize) -> *mut u8 {
        let axes = [(matrices, self.matrix), (rows, self.row), (columns, self.column)];
        checked(self.span, self.start, axes, size)
    }

    /// It as a right operand, in panels of `width` bytes. Its rows are runs.
    #[inline]
    pub fn panels(self, width: usize) -> Panels<'a> {
        let Self { span, start, row, matrix, .. } = self;
        Panels { span, start, row, panel: width as isize, matrix }
    }
}

impl<'a> Panels<'a> {
    /// Packed panels: one after the other, each with `depth` rows of `width` bytes.
    #[inline]
    pub fn packed(span: Span<'a>, depth: usize, width: usize) -> Self {
        Self { span, start: 0, row: width as isize, panel: (depth * width) as isize, matrix: 0 }
    }

    /// The same from a row and a panel on.
    #[inline]
    pub fn at(self, row: usize, panel: usize) -> Self {
        Self { start: self.start + row as isize * self.row + panel as isize * self.panel, ..self }
    }

    /// The first panel, for words of `size` bytes.
    #[inline]
    pub fn grid(self, size: usize) -> Grid<'a> {
        let Self { span, start, row, matrix, .. } = self;
        Grid { span, start, row, column: size as isize, matrix }
    }

    /// The first word, after checking that there are so many matrices and rows of `len` bytes, in
    /// panels of `width` bytes, which is a power of two.
    #[inline(always)]
    pub fn first(&self, [matrices, rows]: [usize; 2], len: usize, width: usize) -> *mut u8 {
        let before = (len - 1) >> width.trailing_zeros();
        assert!(before == 0 || self.panel >= width as isize, "panels overlap");
        let axes = [(matrices, self.matrix), (rows, self.row), (before + 1, self.panel)];
        checked(self.span, self.start, axes, len - before * width)
    }
}
