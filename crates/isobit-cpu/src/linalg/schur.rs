//! The Schur form `z t z^H` of a square matrix: Householder's reduction, then Francis's double-shift
//! QR iteration, which keeps a real matrix real.

use std::ops::Range;

use super::context::Context;
use super::householder::{Reflections, reflect, reflector};
use super::matrix::{Buffer, Matrix, fill, update};
use super::number::{Number, exponent, hypot, ldexp};
use super::{Failure, Result};
use crate::Stopped;

/// After so many steps with no deflation, one step takes a shift that breaks a cycle.
const PATIENCE: usize = 10;
/// The steps, for each row, after which the iteration gives up. It usually takes two.
const MOST_STEPS: usize = 30;

/// `|re| + |im|`.
pub fn size<T: Number>(x: T) -> f64 {
    x.re().abs() + x.im().abs()
}

/// A matrix that owns its columns, which lets loops over several of them be vectorised.
pub struct Columns<T> {
    elements: Vec<T>,
    pub height: usize,
}

impl<T: Number> Columns<T> {
    pub fn new([height, width]: [usize; 2], element: impl Fn(usize, usize) -> T) -> Result<Self> {
        let mut elements = Vec::new();
        let count = height * width;
        elements.try_reserve_exact(count).map_err(|_| Stopped::memory::<T>(count))?;
        for j in 0..width {
            elements.extend((0..height).map(|i| element(i, j)));
        }
        Ok(Self { elements, height })
    }

    pub fn get(&self, row: usize, column: usize) -> T {
        self.column(column)[row]
    }

    pub fn set(&mut self, row: usize, column: usize, value: T) {
        self.neighbours::<1>(column)[0][row] = value;
    }

    pub fn column(&self, column: usize) -> &[T] {
        &self.elements[column * self.height..][..self.height]
    }

    /// `N` columns, from `first` on.
    fn neighbours<const N: usize>(&mut self, first: usize) -> [&mut [T]; N] {
        let mut rest = &mut self.elements[first * self.height..];
        std::array::from_fn(|_| {
            let (column, later) = std::mem::take(&mut rest).split_at_mut(self.height);
            rest = later;
            column
        })
    }
}

/// `I - tau v v^H`, on `N` neighbouring rows or columns.
pub struct Mirror<T, const N: usize> {
    first: usize,
    v: [T; N],
    tau: T,
}

impl<T: Number, const N: usize> Mirror<T, N> {
    /// The one whose first column is a multiple of `x`.
    pub fn along(first: usize, x: [T; N]) -> Self {
        if x[1..].iter().all(|&each| each == T::ZERO) {
            return Self { first, v: [T::ZERO; N], tau: T::ZERO };
        }
        let scale = x.iter().map(|&each| size(each)).fold(0.0, f64::max);
        let x = x.map(|each| each.map(|part| part / scale));
        let length = x.iter().map(|each| each.squared()).sum::<f64>().sqrt();
        let beta = -length.copysign(x[0].re());
        let gap = x[0] - T::real(beta);
        let mut v = x.map(|each| (each * gap.conj()).map(|part| part / gap.squared()));
        v[0] = T::ONE;
        Self { first, v, tau: (-gap).map(|part| part / beta) }
    }

    /// Multiplies some columns by its adjoint, from the left.
    pub fn on_left(&self, a: &mut Columns<T>, columns: Range<usize>) {
        for j in columns {
            let [column] = a.neighbours(j);
            let x = &mut column[self.first..][..N];
            let sum = (1..N).fold(x[0], |sum, k| sum + self.v[k].conj() * x[k]) * self.tau.conj();
            x[0] = x[0] - sum;
            (1..N).for_each(|k| x[k] = x[k] - sum * self.v[k]);
        }
    }

    /// Multiplies some rows from the right.
    pub fn on_right(&self, a: &mut Columns<T>, rows: Range<usize>) {
        let x = a.neighbours::<N>(self.first).map(|column| &mut column[rows.clone()]);
        #[allow(clippy::needless_range_loop, reason = "it indexes every column")]
        for i in 0..rows.len() {
            let sum = (1..N).fold(x[0][i], |sum, k| sum + x[k][i] * self.v[k]) * self.tau;
            x[0][i] = x[0][i] - sum;
            (1..N).for_each(|k| x[k][i] = x[k][i] - sum * self.v[k].conj());
        }
    }
}

/// Whether all of the form is kept, or just its diagonal blocks, which have the same bits either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Blocks,
    Whole,
}

pub struct Schur<T> {
    /// Upper triangular, but for diagonal blocks of order 2.
    pub t: Columns<T>,
    /// It has no rows unless the form is whole.
    pub z: Columns<T>,
}

/// Reduces `a` to Hessenberg form, with the reflections' vectors below it, and gives their factors.
fn to_hessenberg<T: Number>(context: &Context, a: Matrix<T>) -> Result<Vec<T>> {
    let n = a.height();
    let room = Buffer::new(n, 2)?;
    let mut taus = Vec::new();
    for j in 0..n.saturating_sub(2) {
        let stored = &a.column(j)[j + 1..];
        let tau = reflector(context, stored);
        taus.push(tau);
        if tau == T::ZERO {
            continue;
        }
        let later = a.columns(j + 1..n);
        let image = room.view().column(0);
        let v = &room.view().column(1)[j + 1..];
        update(v, stored, |_, element| element);
        v[0].set(T::ONE);
        fill(image, T::ZERO);
        context.subtract_product(image, later, Matrix::of(v));
        v.iter().for_each(|each| each.set(-tau * each.get().conj()));
        context.subtract_outer(later, image, v);
        reflect(context, stored, tau.conj(), a.corner(j + 1, j + 1))?;
    }
    Ok(taus)
}

impl<T: Number> Schur<T> {
    /// That of `a`, which is not empty, and is overwritten.
    pub fn new(context: &Context, a: Matrix<T>, extent: Extent) -> Result<Self> {
        let n = a.height();
        let taus = to_hessenberg(context, a)?;
        let t = Columns::new([n, n], |i, j| if i > j + 1 { T::ZERO } else { a.get(i, j) })?;
        let z = if extent == Extent::Whole {
            let vectors = a.block(1..n, 0..taus.len());
            let q = Reflections { vectors, taus: &taus }.first_columns(context, n - 1)?;
            Columns::new([n, n], |i, j| match i.min(j) {
                0 => T::real(f64::from(i == j)),
                _ => q.view().get(i - 1, j - 1),
            })?
        } else {
            Columns::new([0, n], |_, _| T::ZERO)?
        };
        let mut schur = Self { t, z };
        schur.iterate(context)?;
        Ok(schur)
    }

    fn iterate(&mut self, context: &Context) -> Result<()> {
        let n = self.t.height;
        let mut end = n;
        let mut steps = 0;
        while end > 1 {
            let start = (1..end).rev().find(|&k| self.splits_at(k)).unwrap_or(0);
            if start > 0 {
                self.t.set(start, start - 1, T::ZERO);
            }
            if end - start <= 2 {
                end = start;
                steps = 0;
                continue;
            }
            steps += 1;
            if steps > MOST_STEPS * n.max(10) {
                return Err(Failure::Matrix);
            }
            context.check(4 * n * (end - start))?;
            self.step(start..end, steps);
        }
        Ok(())
    }

    /// Whether the element left of the diagonal in row `k` is negligible (Ahues and Tisseur).
    fn splits_at(&self, k: usize) -> bool {
        const TINY: f64 = f64::MIN_POSITIVE / f64::EPSILON;
        let at = |i: usize, j: usize| size(self.t.get(i, j));
        let below = at(k, k - 1);
        let mut near = at(k - 1, k - 1) + at(k, k);
        if near == 0.0 {
            near += if k >= 2 { at(k - 1, k - 2) } else { 0.0 };
            near += if k + 1 < self.t.height { at(k + 1, k) } else { 0.0 };
        }
        if below <= TINY || below > f64::EPSILON * near {
            return below <= TINY;
        }
        let above = at(k - 1, k);
        let gap = size(self.t.get(k - 1, k - 1) - self.t.get(k, k));
        let scale = below.max(above) + gap.max(at(k, k));
        let product = |x: f64, y: f64| x.min(y) * (x.max(y) / scale);
        product(below, above) <= (f64::EPSILON * product(gap, at(k, k))).max(TINY)
    }

    /// The matrix of order 2, by rows, whose eigenvalues are the shifts of the `count`th step.
    fn shifts(&self, block: &Range<usize>, count: usize) -> [T; 4] {
        let t = &self.t;
        let last = block.end - 1;
        if count.is_multiple_of(PATIENCE) {
            let is_from_top = !count.is_multiple_of(2 * PATIENCE);
            let [row, top] = if is_from_top { [block.start; 2] } else { [last, last - 2] };
            let reach = size(t.get(top + 1, top)) + size(t.get(top + 2, top + 1));
            let centre = t.get(row, row) + T::real(0.75 * reach);
            return [centre, T::real(-0.4375 * reach), T::real(reach), centre];
        }
        let [a, b, c, d] = self.block_at(last - 1);
        match Roots::of([a, b, c, d]) {
            // The one nearer the corner, twice, converges sooner than both.
            Some(Roots { values: [_, nearer], .. }) => [nearer, T::ZERO, T::ZERO, nearer],
            None => [a, b, c, d],
        }
    }

    /// The diagonal block of order 2 that starts in row `k`, by rows.
    pub fn block_at(&self, k: usize) -> [T; 4] {
        [[0, 0], [0, 1], [1, 0], [1, 1]].map(|[i, j]| self.t.get(k + i, k + j))
    }

    /// Chases one bulge down a block of at least three rows.
    fn step(&mut self, block: Range<usize>, count: usize) {
        let first = block.start;
        let [a, b, c, d] = self.shifts(&block, count);
        let [corner, right, below, next] = self.block_at(first);
        let scale = size(corner - a) + size(corner - d) + size(b) + size(c) + size(below);
        let small = |x: T| x.map(|part| part / scale);
        // The first column of the product of the two shifted matrices, over `scale`.
        let column = [
            (corner - a) * small(corner - d) - b * small(c) + right * small(below),
            small(below) * ((corner - a) + (next - d)),
            small(below) * self.t.get(first + 2, first + 1),
        ];
        self.transform(&Mirror::along(first, column), &block);
        for k in first + 1..block.end - 2 {
            self.restore::<3>(k, &block);
        }
        self.restore::<2>(block.end - 2, &block);
    }

    /// Clears the bulge in the column before `k`.
    fn restore<const N: usize>(&mut self, k: usize, block: &Range<usize>) {
        let mirror = Mirror::<T, N>::along(k, std::array::from_fn(|i| self.t.get(k + i, k - 1)));
        mirror.on_left(&mut self.t, k - 1..k);
        (1..N).for_each(|i| self.t.set(k + i, k - 1, T::ZERO));
        self.transform(&mirror, block);
    }

    /// Applies a mirror from both sides, within a diagonal block.
    pub fn transform<const N: usize>(&mut self, mirror: &Mirror<T, N>, block: &Range<usize>) {
        let n = self.z.height;
        let reach = if n > 0 { 0..n } else { block.clone() };
        mirror.on_left(&mut self.t, mirror.first..reach.end);
        mirror.on_right(&mut self.t, reach.start..block.end.min(mirror.first + N + 1));
        mirror.on_right(&mut self.z, 0..n);
    }
}

/// `a / b`, where `b` is not 0.
pub fn over<T: Number>(a: T, b: T) -> T {
    let scale = size(b);
    let unit = b.map(|part| part / scale);
    (a * unit.conj()).map(|part| part / unit.squared() / scale)
}

/// The eigenvalues of a matrix of order 2.
pub struct Roots<T> {
    /// The first is the nearer to the first diagonal element.
    pub values: [T; 2],
    /// The eigenvector of the first.
    pub vector: [T; 2],
}

impl<T: Number> Roots<T> {
    /// `None` if the type is real and they are not.
    pub fn of([a, b, c, d]: [T; 4]) -> Option<Self> {
        let half = (a - d).scaled(0.5);
        let scale = size(half).max(size(b).sqrt() * size(c).sqrt());
        if scale == 0.0 {
            return Some(Self { values: [a, d], vector: [T::real(f64::from(c == T::ZERO)), c] });
        }
        let scale = exponent(scale);
        let scaled = |x: T, power: i64| x.map(|part| ldexp(part, power));
        let [p, q, r] = [half, b, c].map(|each| scaled(each, -scale));
        let root = square_root(p * p + q * r)?;
        let sum = if (p.conj() * root).re() < 0.0 { p - root } else { p + root };
        let shift = scaled(sum, scale);
        let values = [d + shift, d - scaled(over(q * r, sum), scale)];
        Some(Self { values, vector: [shift, c] })
    }
}

/// The principal root, if the type has it.
fn square_root<T: Number>(z: T) -> Option<T> {
    if z.im() == 0.0 {
        let root = z.re().abs().sqrt();
        return if z.re() >= 0.0 {
            Some(T::real(root))
        } else {
            (T::PARTS == 2).then(|| T::new(0.0, root))
        };
    }
    let larger = ((z.re().abs() + hypot(z.re(), z.im())) / 2.0).sqrt();
    let smaller = z.im().abs() / (2.0 * larger);
    let [re, im] = if z.re() < 0.0 { [smaller, larger] } else { [larger, smaller] };
    Some(T::new(re, im.copysign(z.im())))
}
