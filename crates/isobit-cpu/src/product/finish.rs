//! From totals to stored elements: `fma(alpha, total, beta * c)`, rounded to the product's type.

use std::marker::PhantomData;
use std::ops::Range;

use isobit_ir::DType;
use isobit_math::narrow::{float_to_bfloat, float_to_half, round_bfloat, round_half};
use isobit_math::{Float, Lanes, Scalar32};
use isobit_simd::Simd;

use super::BoundProduct;
use super::grid::Grid;
use super::kernels::Kernels;
use super::macro_kernel::{MacroKernel, Scaling};
use super::operand::{ElementFormat, MatrixView, ProductFloat, kernel, with_storage};

impl<'a> BoundProduct<'a> {
    /// The result from one of its matrices on, and how it is scaled, if all are evenly spaced words
    /// that need no rounding. Integers are not scaled.
    #[inline]
    pub fn destination(
        &self,
        kernels: &Kernels,
        batch: usize,
    ) -> Option<(Grid<'a>, Option<Scaling<'a>>)> {
        if self.out.parts > 1 || self.dtype.size() != kernels.size {
            return None;
        }
        let out = self.out.matrix(batch).grid(kernels)?;
        let alpha = self.scales.alpha[0];
        let scaling = match self.scales.beta[0] {
            _ if self.dtype.is_integer() => None,
            0.0 => Some(Scaling { alpha, beta: 0.0, c: None }),
            beta => Some(Scaling { alpha, beta, c: Some(self.c.matrix(batch).grid(kernels)?) }),
        };
        Some((out, scaling))
    }

    /// [`BoundProduct::destination`], if tiles can store it.
    #[inline]
    pub fn runs(&self, kernels: &Kernels, batch: usize) -> Option<(Grid<'a>, Option<Scaling<'a>>)> {
        let size = kernels.size as isize;
        self.destination(kernels, batch).filter(|(out, scaling)| {
            let c = scaling.and_then(|scaling| scaling.c);
            out.column == size && c.is_none_or(|c| c.column == size || c.column == 0)
        })
    }

    /// Stores some lines of some evenly spaced matrices from their totals, whose rows are runs.
    pub fn store(
        &self,
        kernels: &Kernels,
        matrices: Range<usize>,
        [rows, columns]: [Range<usize>; 2],
        totals: Grid,
    ) {
        if let (Some((out, scaling)), None) = (self.runs(kernels, matrices.start), self.triangle) {
            let out = out.at(rows.start, columns.start);
            let scaling = scaling.map(|scaling| scaling.at(rows.start, columns.start));
            let one = MacroKernel::storing([rows.len(), columns.len()], totals, out);
            return MacroKernel { matrices: matrices.len(), scaling, ..one }.run(kernels);
        }
        for (index, batch) in (0..).zip(matrices) {
            let totals = Grid { start: totals.start + index * totals.matrix, ..totals };
            let lines = [rows.clone(), columns.clone()];
            match kernels.size {
                8 => kernels.isa.run(Epilogue::<f64>::new(self, batch, lines, totals)),
                _ => kernels.isa.run(Epilogue::<f32>::new(self, batch, lines, totals)),
            }
        }
    }
}

/// Stores some lines of one matrix of any type and layout, an element at a time.
struct Epilogue<'a, T> {
    job: &'a BoundProduct<'a>,
    batch: usize,
    rows: Range<usize>,
    columns: Range<usize>,
    totals: Grid<'a>,
    word: PhantomData<T>,
}
kernel!(Epilogue);

#[inline(always)]
fn fma<T: ProductFloat>(a: T, b: T, c: T) -> T {
    T::One::fma(a, b, c)
}

impl<'a, T: ProductFloat> Epilogue<'a, T> {
    fn new(
        job: &'a BoundProduct<'a>,
        batch: usize,
        [rows, columns]: [Range<usize>; 2],
        totals: Grid<'a>,
    ) -> Self {
        Self { job, batch, rows, columns, totals, word: PhantomData }
    }

    #[inline(always)]
    #[allow(clippy::extra_unused_type_parameters)]
    fn on<L: Simd>(self) {
        let job = self.job;
        let zero = T::default();
        let c = job.c.matrix(self.batch);
        let out = job.out.matrix(self.batch);
        let parts = job.out.parts;
        let reads = job.scales.beta != [0.0; 2];
        let alpha = job.scales.alpha.map(T::One::float);
        let beta = job.scales.beta.map(T::One::float);
        for row in self.rows.clone().step_by(parts) {
            let columns = job.clip(&(row..row + parts), self.columns.clone());
            if columns.is_empty() {
                continue;
            }
            let totals = |below: usize| {
                let first = self
                    .totals
                    .at(row + below - self.rows.start, columns.start - self.columns.start);
                first.span.skip(first.start as usize)
            };
            let upper = totals(0);
            let from = c.line(row);
            let to = out.line(row);
            if job.dtype.is_integer() {
                for (index, column) in columns.enumerate() {
                    out.span.set((to + out.step(column)) as usize, upper.get::<T>(index));
                }
            } else if parts == 1 {
                for (index, column) in columns.enumerate() {
                    let old = if reads { beta[0] * read(&c, from + c.step(column)) } else { zero };
                    let new = fma(alpha[0], zero + upper.get(index), old);
                    write(&out, job.dtype, to + out.step(column), new);
                }
            } else {
                let lower = totals(1);
                for (index, column) in (columns.start / 2..columns.end / 2).enumerate() {
                    let [rr, ri] = upper.get::<[T; 2]>(index);
                    let [ir, ii] = lower.get::<[T; 2]>(index);
                    let total = combine([rr, ri, ir, ii], job.conjugate);
                    let (from, to) = ((from + c.step(column)) as usize, to + out.step(column));
                    let old = match reads {
                        true => times(beta, [c.span.get(from), c.span.get(from + 1)]),
                        false => [zero; 2],
                    };
                    let [re, im] = times_plus(alpha, total, old);
                    write(&out, T::DTYPE, to, re);
                    write(&out, T::DTYPE, to + 1, im);
                }
            }
        }
    }
}

/// The complex total from the four real ones. Each is added to +0, or to conjugate taken from it.
#[inline(always)]
fn combine<T: ProductFloat>([rr, ri, ir, ii]: [T; 4], [a, b]: [bool; 2]) -> [T; 2] {
    let signed =
        |sum: T, negated: bool| if negated { T::default() - sum } else { T::default() + sum };
    [signed(rr, false) - signed(ii, a != b), signed(ri, b) + signed(ir, a)]
}

#[inline(always)]
fn times<T: ProductFloat>([re, im]: [T; 2], x: [T; 2]) -> [T; 2] {
    if im == T::default() {
        return [re * x[0], re * x[1]];
    }
    [fma(re, x[0], -(im * x[1])), fma(re, x[1], im * x[0])]
}

#[inline(always)]
fn times_plus<T: ProductFloat>([re, im]: [T; 2], x: [T; 2], mut y: [T; 2]) -> [T; 2] {
    if im != T::default() {
        y = [fma(-im, x[1], y[0]), fma(im, x[0], y[1])];
    }
    [fma(re, x[0], y[0]), fma(re, x[1], y[1])]
}

/// The real number at an offset.
#[inline(always)]
fn read<T: ProductFloat>(from: &MatrixView, offset: i64) -> T {
    with_storage!(from, S => <S as ElementFormat<T>>::decode(from.span.get(offset as usize)))
}

/// Stores `value`, rounded to `dtype`.
#[inline(always)]
fn write<T: ProductFloat>(to: &MatrixView, dtype: DType, offset: i64, value: T) {
    let span = to.span;
    let index = offset as usize;
    if dtype == T::DTYPE {
        return span.set(index, Float::<T::One>(value).canonical().as_float().0);
    }
    let wide = Float::<Scalar32>::from(value.into());
    let rounded = if dtype == DType::F16 { round_half(wide) } else { round_bfloat(wide) };
    let rounded = rounded.canonical().as_float();
    match to.storage {
        DType::F16 => span.set(index, float_to_half(rounded).0 as u16),
        DType::BF16 => span.set(index, float_to_bfloat(rounded).0 as u16),
        _ => span.set(index, rounded.0),
    }
}
