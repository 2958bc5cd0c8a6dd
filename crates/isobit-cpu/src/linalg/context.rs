//! The threads and the instruction set of a factorisation, and the BLAS on checked views.
//!
//! As in the BLAS, what a routine writes is no part of what it only reads.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;

use isobit_ir::DType;
use isobit_ir::product::Triangle;
use isobit_simd::Shared;

use super::matrix::{Buffer, Matrix, Vector};
use super::number::Number;
use super::{Failure, Result};
use crate::blas::octets::Start;
use crate::blas::{self, Diagonal, LEAF, RawMatrix, RawTriangle, RawVector, octets};
use crate::product::{Strided, gemm_in_team};
use crate::{Cpu, Memory, Stopped, Team};

/// The nanoseconds of work that repay one more thread.
const THREAD_NANOSECONDS: usize = 3_000;
/// Work of more nanoseconds than this first asks whether the run goes on.
const CHECKED_NANOSECONDS: usize = 20_000;

/// About the nanoseconds in which one core does so many multiply-adds of a product.
pub fn product_time<T: Number>([m, n, k]: [usize; 3]) -> usize {
    m.saturating_mul(n).saturating_mul(k) / (48 / T::PARTS.pow(2))
}

/// About the nanoseconds in which one core passes over a matrix.
pub fn pass_time<T: Number>(a: Matrix<T>) -> usize {
    a.height() * a.width() * T::PARTS / 8
}

/// Where a recursion cuts an order of more than `unit`.
pub fn half(order: usize, unit: usize) -> usize {
    (order / 2).next_multiple_of(unit)
}

/// `range` in pieces of at most `size`.
pub fn blocks(range: Range<usize>, size: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

fn first<T: Number>(vector: Vector<T>) -> *mut T::Raw {
    vector.as_ptr().cast_mut().cast()
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cpu: Cpu,
    team: Team<'a>,
}

type SharedWork<'a> = dyn Fn(&Context, Range<usize>) -> Result<()> + 'a;

impl<'a> Context<'a> {
    pub fn new(cpu: Cpu, team: Team<'a>) -> Self {
        Self { cpu: Cpu { threads: team.threads, ..cpu }, team }
    }

    /// Fails if the run is to stop, before work that takes about so long.
    #[inline]
    pub fn check(&self, nanoseconds: usize) -> Result<()> {
        match self.team.interrupt {
            Some(stop) if nanoseconds > CHECKED_NANOSECONDS && stop() => {
                Err(Stopped::Interrupted.into())
            }
            _ => Ok(()),
        }
    }

    /// Calls `work` with parts of `0..len` that start at multiples of `unit`, on as many threads as
    /// `nanoseconds` keep busy.
    ///
    /// `work` writes only what belongs to its part. Nothing checks that, so only this module's
    /// algorithms may call it.
    #[inline]
    pub fn share(
        &self,
        len: usize,
        unit: usize,
        nanoseconds: usize,
        work: impl Fn(&Context, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        self.check(nanoseconds)?;
        let useful = if self.cpu.stressed { usize::MAX } else { nanoseconds / THREAD_NANOSECONDS };
        let threads = self.team.threads.min(useful);
        if threads <= 1 || len <= unit {
            return work(self, 0..len);
        }
        self.in_pieces(threads, len, len.div_ceil(threads).next_multiple_of(unit), &work)
    }

    /// [`Context::share`] in pieces of `grain`, each on one thread.
    pub fn in_pieces(
        &self,
        threads: usize,
        len: usize,
        grain: usize,
        work: &SharedWork,
    ) -> Result<()> {
        // SAFETY: the terms of `share`.
        let work = unsafe { Shared::new(work) };
        let cpu = self.cpu;
        let failure = OnceLock::new();
        let team = Team { threads, ..self.team };
        team.try_share(&Memory::of_regions(&[], &[]), 0..len as u64, grain as u64, |_, pieces| {
            let watch = pieces.watch(0);
            for piece in pieces {
                let piece = piece.start as usize..piece.end as usize;
                match watch.alone(|team| work.get()(&Context::new(cpu, team), piece)) {
                    Err(Failure::Stopped(reason)) => return Err(reason),
                    Err(other) => _ = failure.set(other),
                    Ok(()) => {}
                }
            }
            Ok(())
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// `c = alpha a b + beta c`, or only a triangle of it.
    pub fn real_product(
        &self,
        [alpha, beta]: [f64; 2],
        matrices: [Matrix<f64>; 3],
        triangle: Option<Triangle>,
    ) -> Result<()> {
        let raw = matrices.map(Matrix::raw);
        let [m, n] = raw[2].shape;
        let k = raw[0].shape[1];
        assert!(raw[0].shape == [m, k] && raw[1].shape == [k, n]);
        self.check(product_time::<f64>([m, n, k]))?;
        let strided = raw.map(|RawMatrix { first, strides, .. }| Strided {
            first: first.cast(),
            strides,
            conjugate: false,
        });
        let scales = [[alpha, 0.0], [beta, 0.0]];
        // SAFETY: the shapes agree, and the views lie in live memory.
        Ok(unsafe {
            gemm_in_team(self.cpu, DType::F64, [m, n, k], scales, strided, triangle, self.team)
        }?)
    }

    /// Sets `b` to the solution of `a x = b`. No column's result depends on the others.
    pub fn solve<T: Number>(
        &self,
        a: Matrix<T>,
        (triangle, diagonal): (Triangle, Diagonal),
        b: Matrix<T>,
    ) -> Result<()> {
        let [n, k] = b.shape();
        assert!(a.shape() == [n, n] && !b.raw().conjugate);
        if n == 0 || k == 0 {
            return Ok(());
        } else if n <= LEAF {
            let a = RawTriangle { matrix: a.raw(), triangle };
            // SAFETY: the shapes agree, and the views lie in live memory.
            return Ok(unsafe { blas::trsm(self.cpu, a, diagonal, b.raw()) }?);
        }
        let cut = half(n, LEAF / 2);
        let (early, late) = match triangle {
            Triangle::Lower => (0..cut, cut..n),
            Triangle::Upper => (cut..n, 0..cut),
        };
        self.share(k, 32, product_time::<T>([n, n / 2, k]), |context, columns| {
            let known = b.block(early.clone(), columns.clone());
            let rest = b.block(late.clone(), columns);
            context.solve(a.block(early.clone(), early.clone()), (triangle, diagonal), known)?;
            context.subtract(rest, a.block(late.clone(), early.clone()), known)?;
            context.solve(a.block(late.clone(), late.clone()), (triangle, diagonal), rest)
        })
    }

    /// Copies to a matrix whose columns or rows are dense, and makes each NaN the canonical one.
    pub fn copy<T: Number>(&self, mut to: Matrix<T>, mut from: Matrix<T>) -> Result<()> {
        if !to.has_dense_columns() {
            to = to.transposed();
            from = from.transposed();
        }
        assert!(to.has_dense_columns() && to.shape() == from.shape());
        let is_tall = to.height() > 8 * to.width();
        let len = to.shape()[usize::from(!is_tall)];
        // Another thread's copy would have to be fetched from its cache.
        self.share(len, octets::LANES, pass_time(to) / 4, |context, part| {
            let [from, to] = [from, to].map(|whole| match is_tall {
                true => whole.rows(part.clone()),
                false => whole.columns(part.clone()),
            });
            // SAFETY: the shapes agree, and the views lie in live memory.
            unsafe { octets::copy(context.cpu.isa, from.raw(), to.raw()) };
            Ok(())
        })
    }

    pub fn copy_of<T: Number>(&self, a: Matrix<T>) -> Result<Buffer<T>> {
        let buffer = Buffer::new(a.height(), a.width())?;
        self.copy(buffer.view(), a)?;
        Ok(buffer)
    }

    /// `y -= a x`, where `x` has one column.
    #[inline]
    pub fn subtract_product<T: Number>(&self, y: Vector<T>, a: Matrix<T>, x: Matrix<T>) {
        self.subtract_from(Start::Element, y, a, x);
    }

    /// [`Context::subtract_product`], with a choice of its order.
    #[inline]
    pub fn subtract_from<T: Number>(&self, start: Start, y: Vector<T>, a: Matrix<T>, x: Matrix<T>) {
        assert!(a.has_dense_columns() && a.height() == y.len() && x.shape() == [a.width(), 1]);
        let RawMatrix { first: head, shape, strides, conjugate } = x.raw();
        let x = RawVector { first: head, len: shape[0], step: strides[0], conjugate };
        if x.len > 0 {
            // SAFETY: the shapes agree, and the views lie in live memory.
            unsafe { octets::subtract_product(self.cpu.isa, start, first(y), &a.raw(), &x) }
        }
    }

    /// `a -= x y^T`.
    #[inline]
    pub fn subtract_outer<T: Number>(&self, a: Matrix<T>, x: Vector<T>, y: Vector<T>) {
        assert!(a.has_dense_columns() && a.shape() == [x.len(), y.len()]);
        // SAFETY: the shapes agree, and the views lie in live memory.
        unsafe { octets::subtract_outer(self.cpu.isa, &a.raw(), first(x), first(y)) }
    }

    /// `y = a^H x`.
    #[inline]
    pub fn dots<T: Number>(&self, y: Vector<T>, a: Matrix<T>, x: Vector<T>) {
        assert!(a.has_dense_columns() && a.shape() == [x.len(), y.len()]);
        // SAFETY: the shapes agree, and the views lie in live memory.
        unsafe { octets::dots(self.cpu.isa, first(y), &a.raw(), first(x)) }
    }

    /// See [`octets::hermitian_product`].
    pub fn hermitian_product<T: Number>(
        &self,
        [down, across]: [Vector<T>; 2],
        a: Matrix<T>,
        x: Vector<T>,
    ) {
        assert!(a.has_dense_columns() && a.shape() == [down.len(), across.len()]);
        assert!(x.len() == a.height() && a.width() <= a.height());
        let sums = [first(down), first(across)];
        // SAFETY: the shapes agree, and the views lie in live memory.
        unsafe { octets::hermitian_product(self.cpu.isa, sums, &a.raw(), first(x)) }
    }

    #[inline]
    pub fn divide<T: Number>(&self, x: Vector<T>, divisor: T) {
        // SAFETY: the elements are those of a slice of cells.
        unsafe { octets::divide(self.cpu.isa, first(x), x.len(), divisor.raw()) }
    }

    /// See [`octets::pivot`].
    #[inline]
    pub fn pivot<T: Number>(&self, x: Vector<T>) -> usize {
        assert!(!x.is_empty());
        // SAFETY: the elements are those of a slice.
        unsafe { octets::pivot(self.cpu.isa, first(x), x.len()) }
    }

    /// The largest magnitude of any part, or NaN unless all are finite.
    pub fn largest_part<T: Number>(&self, a: Matrix<T>) -> f64 {
        assert!(a.has_dense_columns());
        let RawMatrix { first, shape, strides, conjugate } = a.parts().raw();
        let parts = RawMatrix { first: first.cast(), shape, strides, conjugate };
        // SAFETY: the view lies in live memory.
        unsafe { octets::largest_part(self.cpu.isa, parts) }
    }

    /// See [`octets::sum_of_squares`].
    #[inline]
    pub fn sum_of_squares<T: Number>(&self, x: Vector<T>) -> f64 {
        // SAFETY: the parts are those of a slice.
        unsafe { octets::sum_of_squares(self.cpu.isa, first(x).cast(), x.len() * T::PARTS) }
    }
}
