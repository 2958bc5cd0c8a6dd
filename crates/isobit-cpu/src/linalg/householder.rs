//! Householder reflections, and blocks of them in the compact form `I - V T V^H` (Schreiber and Van Loan).

use std::cell::Cell;
use std::ops::Range;

use super::Result;
use super::context::{Context, blocks, pass_time, product_time};
use super::matrix::{Buffer, Matrix, Vector, fill, update};
use super::number::{Number, SAFE_SQUARES, exponent, ldexp};

/// With no more rows than this, or no more columns or reflections than [`FEW`], reflections are applied
/// one by one, which is more accurate. The results depend on both.
pub const SHORT: usize = 128;
const FEW: usize = 4;
/// The most columns that a reflection takes in one go, and the elements that then stay in the cache.
const GROUP: usize = 32;
const CACHED: usize = 4096;

/// Finds `H = I - tau v v^H` such that `H^H x` is a real multiple of the first unit vector, and gives
/// `tau`. That multiple replaces the first element, and the rest of `v`, which starts with 1, the others.
pub fn reflector<T: Number>(context: &Context, x: Vector<T>) -> T {
    let (head, tail) = (&x[0], &x[1..]);
    let mut rest = context.sum_of_squares(tail);
    let mut scale = 0;
    if !SAFE_SQUARES.contains(&rest) || !SAFE_SQUARES.contains(&(rest + head.get().squared())) {
        if head.get().im() == 0.0 && tail.iter().all(|each| each.get() == T::ZERO) {
            return T::ZERO;
        }
        scale = exponent(context.largest_part(Matrix::of(x)));
        x.iter().for_each(|each| each.set(each.get().map(|part| ldexp(part, -scale))));
        rest = context.sum_of_squares(tail);
    }
    let alpha = head.get();
    let length = (alpha.squared() + rest).sqrt();
    let beta = if alpha.re() <= 0.0 && alpha.re().is_sign_negative() { length } else { -length };
    context.divide(tail, alpha - T::real(beta));
    head.set(T::real(ldexp(beta, scale)));
    (T::real(beta) - alpha).map(|part| part / beta)
}

/// Sets `to` to some zeros and then the vector of a reflection, which `stored` has but for its first 1.
pub fn expand<T: Number>(to: Vector<T>, stored: Vector<T>) {
    let (zeros, own) = to.split_at(to.len() - stored.len());
    fill(zeros, T::ZERO);
    update(own, stored, |_, element| element);
    own[0].set(T::ONE);
}

/// Which of a product of reflections and its inverse is applied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Inverse,
}

/// The product `H_0 H_1 ...` of the reflections whose vectors lie below the diagonal of a matrix.
#[derive(Clone, Copy)]
pub struct Reflections<'a, T> {
    pub vectors: Matrix<'a, T>,
    pub taus: &'a [T],
}

impl<T: Number> Reflections<'_, T> {
    /// The reflections of one block.
    pub fn block_size(rows: usize) -> usize {
        if rows <= 512 { 32 } else { 64 }
    }

    /// Some of them, on the rows that they change.
    fn part(self, range: Range<usize>) -> Self {
        let vectors = self.vectors.block(range.start..self.vectors.height(), range.clone());
        Self { vectors, taus: &self.taus[range] }
    }

    /// Multiplies `c`, whose columns are dense, from the left.
    pub fn apply(self, context: &Context, direction: Direction, c: Matrix<T>) -> Result<()> {
        let mut all = blocks(0..self.taus.len(), Self::block_size(c.height()));
        let apply = |block: Range<usize>| {
            self.part(block.clone()).apply_block(context, direction, c.corner(block.start, 0))
        };
        match direction {
            Direction::Forward => all.rev().try_for_each(apply),
            Direction::Inverse => all.try_for_each(apply),
        }
    }

    /// The first columns of the product: at least as many as there are reflections.
    pub fn first_columns(self, context: &Context, count: usize) -> Result<Buffer<T>> {
        let rows = self.vectors.height();
        let product = Buffer::identity(rows, count)?;
        for block in blocks(0..self.taus.len(), Self::block_size(rows)).rev() {
            let changed = product.view().corner(block.start, block.start);
            self.part(block).apply_block(context, Direction::Forward, changed)?;
        }
        Ok(product)
    }

    fn apply_block(self, context: &Context, direction: Direction, c: Matrix<T>) -> Result<()> {
        let count = self.taus.len();
        if c.height() <= SHORT || c.width() <= FEW || count <= FEW {
            return (0..count).try_for_each(|step| {
                let (j, tau) = match direction {
                    Direction::Forward => (count - 1 - step, self.taus[count - 1 - step]),
                    Direction::Inverse => (step, self.taus[step].conj()),
                };
                reflect(context, &self.vectors.column(j)[j..], tau, c.corner(j, 0))
            });
        }
        let v = self.vectors;
        // The triangle above the vectors holds something else, which is put back.
        let top = v.rows(0..count);
        let displaced = context.copy_of(top)?;
        top.clear_upper();
        (0..count).for_each(|j| top.set(j, j, T::ONE));
        let triangle = self.triangle(context)?;
        let t = if direction == Direction::Forward {
            triangle.view()
        } else {
            triangle.view().adjoint()
        };
        let time = product_time::<T>([c.height(), c.width(), count]);
        context.share(c.width(), 16, time, |context, columns| {
            let c = c.columns(columns);
            let projected = Buffer::new(count, c.width())?;
            let mixed = Buffer::new(count, c.width())?;
            context.project(projected.view(), v, c)?;
            context.multiply(mixed.view(), t, projected.view())?;
            context.subtract(c, v, mixed.view())
        })?;
        context.copy(top, displaced.view())
    }

    /// `T`, once the vectors are written out in full.
    fn triangle(self, context: &Context) -> Result<Buffer<T>> {
        let count = self.taus.len();
        let products = Buffer::new(count, count)?;
        context.project(products.view(), self.vectors, self.vectors)?;
        let triangle = Buffer::new(count, count)?;
        let t = triangle.view();
        t.fill(T::ZERO);
        for (j, &tau) in self.taus.iter().enumerate() {
            let earlier = &products.view().column(j)[..j];
            earlier.iter().for_each(|product| product.set(tau * product.get()));
            context.subtract_product(&t.column(j)[..j], t.block(0..j, 0..j), Matrix::of(earlier));
            t.set(j, j, tau);
        }
        Ok(triangle)
    }
}

/// `c -= tau v v^H c`, where `v` is `stored` but starts with 1.
pub fn reflect<T: Number>(
    context: &Context,
    stored: Vector<T>,
    tau: T,
    c: Matrix<T>,
) -> Result<()> {
    if tau == T::ZERO || c.width() == 0 {
        return Ok(());
    }
    let head = stored[0].replace(T::ONE);
    let group = if c.height() * GROUP <= CACHED { GROUP } else { FEW };
    context.share(c.width(), FEW, pass_time(c), |context, columns| {
        let room = [const { Cell::new(T::ZERO) }; GROUP];
        for columns in blocks(columns, group) {
            let factors = &room[..columns.len()];
            let c = c.columns(columns);
            context.dots(factors, c, stored);
            factors.iter().for_each(|factor| factor.set(tau * factor.get().conj()));
            context.subtract_outer(c, stored, factors);
        }
        Ok(())
    })?;
    stored[0].set(head);
    Ok(())
}
