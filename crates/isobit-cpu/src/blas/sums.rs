//! Correctly rounded sums, from one pass in f64 and a bound on its error. A routine gives `None`
//! if the bound leaves the rounding in doubt, and for infinities, NaN and the ends of the range.
//!
//! Let `u = 2^-53`, `m` the sum of the terms' magnitudes, and `d` the most additions that a term
//! goes through. Products of f32 are exact, so their plain sum is within `d u m` of the true one.
//! For f64 this is Ogita, Rump and Oishi's Dot2: the errors of the products and of the additions
//! are found exactly, come to at most `(d + 1) u m`, and are summed apart, with an error of at most
//! `(d + 1) (d + 2) u^2 m`. Twice those bounds covers the higher orders and the test's own roundings.
#![allow(clippy::missing_safety_doc)]

use std::marker::PhantomData;

use isobit_simd::Isa;

use super::element::signs;
use super::elementwise::side_by_side;
use super::register::{Real, Register};
use super::{Element, RawVector, Vectorised, with_room};

const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;
/// Between these values of `m` nothing overflows, and what underflows is far below the bound.
const SAFE: std::ops::Range<f64> = 1e-240..1e300;

/// What multiplies each real of `x`.
#[derive(Clone, Copy)]
enum Weights<R> {
    /// Its own sign.
    Signs,
    /// The real of `y` in its place or, if `swapped`, the other of that pair. Then the even and the
    /// odd places are negated as given.
    Vector { y: *const R, swapped: bool, negated: [bool; 2] },
}

/// The true sum is within `relative_error * magnitude` of `high + low`.
struct Estimate {
    high: f64,
    low: f64,
    magnitude: f64,
    relative_error: f64,
}

/// An [`Estimate`] in each lane. For f32, `low` stays 0.
#[derive(Clone, Copy)]
struct Sums<V> {
    high: V,
    low: V,
    magnitude: V,
}

impl<V: Register> Sums<V> {
    #[inline(always)]
    fn plus(self, other: Self, compensated: bool) -> Self {
        let high = self.high.add(other.high);
        let magnitude = self.magnitude.add(other.magnitude);
        if !compensated {
            return Self { high, low: self.low, magnitude };
        }
        // Knuth's two-sum.
        let taken = high.sub(self.high);
        let lost = self.high.sub(high.sub(taken)).add(other.high.sub(taken));
        Self { high, low: self.low.add(other.low.add(lost)), magnitude }
    }
}

/// The sum of `count` weighted reals. `T` only tells the precision, and whether they are pairs.
struct Terms<T: Element> {
    x: *const T::Real,
    weights: Weights<T::Real>,
    count: usize,
    element: PhantomData<T>,
}

impl<T: Element> Terms<T> {
    const IS_DOUBLE: bool = size_of::<T::Real>() == 8;

    #[inline(always)]
    unsafe fn load<V: Register<Real = f64>>(from: *const T::Real, lanes: usize) -> V {
        // SAFETY: the caller's terms.
        unsafe {
            match Self::IS_DOUBLE {
                true => V::load_first(from.cast(), lanes),
                false => V::load_singles(from.cast(), lanes),
            }
        }
    }

    /// At most `lanes` terms, from `at` on.
    #[inline(always)]
    unsafe fn terms<V: Register<Real = f64>>(&self, at: usize, lanes: usize) -> Sums<V> {
        // SAFETY: the caller's terms.
        let x = unsafe { Self::load::<V>(self.x.add(at), lanes) };
        let Weights::Vector { y, swapped, negated } = self.weights else {
            return Sums { high: x.abs(), low: V::zero(), magnitude: x.abs() };
        };
        // SAFETY: likewise.
        let mut y = unsafe { Self::load::<V>(y.add(at), lanes) };
        if T::IS_COMPLEX {
            y = if swapped { y.swapped() } else { y }.flip(signs(negated[0], negated[1]));
        }
        let high = x.mul(y);
        Sums { high, low: x.fma(y, high.flip(V::splat(-0.0))), magnitude: high.abs() }
    }

    /// Whether each term is exactly 0, given that all are finite.
    #[cold]
    unsafe fn are_zeros(&self) -> bool {
        let Weights::Vector { y, swapped, .. } = self.weights else { return true };
        // SAFETY: both have so many reals.
        let is_zero =
            |from: *const T::Real, at| unsafe { from.add(at).read_unaligned() == Real::ZERO };
        (0..self.count).all(|at| is_zero(self.x, at) || is_zero(y, at ^ usize::from(swapped)))
    }

    /// Gives `round` the estimate, if its bound holds.
    #[inline(always)]
    unsafe fn settle(&self, isa: Isa, round: impl FnOnce(Estimate) -> [f64; 2]) -> Option<T::Real> {
        // SAFETY: the module's terms.
        unsafe {
            let estimate = self.run(isa);
            if !SAFE.contains(&estimate.magnitude) {
                return (estimate.magnitude == 0.0 && self.are_zeros()).then_some(Real::ZERO);
            }
            // Rounding is monotonic, so what lies between two numbers that round alike does too.
            let [least, most] = round(estimate);
            let [least, most] = [T::Real::rounded(least), T::Real::rounded(most)];
            (least == most && least != Real::ZERO).then_some(least)
        }
    }

    #[inline(always)]
    fn new(x: *mut T, weights: Weights<T::Real>, len: usize) -> Self {
        Self { x: x.cast(), weights, count: len * T::PARTS, element: PhantomData }
    }
}

impl<T: Element> Vectorised for Terms<T> {
    type Real = f64;
    type Output = Estimate;

    #[inline(always)]
    unsafe fn on<V: Register<Real = f64>>(&self) -> Estimate {
        let compensated = Self::IS_DOUBLE;
        let mut first = Sums { high: V::zero(), low: V::zero(), magnitude: V::zero() };
        let mut done = 0;
        // SAFETY: each load ends with the vectors.
        unsafe {
            if self.count >= 4 * V::LANES {
                let mut second = first;
                while done + 2 * V::LANES <= self.count {
                    first = first.plus(self.terms(done, V::LANES), compensated);
                    second = second.plus(self.terms(done + V::LANES, V::LANES), compensated);
                    done += 2 * V::LANES;
                }
                first = first.plus(second, compensated);
            }
            while done < self.count {
                first = first.plus(self.terms(done, self.count - done), compensated);
                done += V::LANES;
            }
        }
        for size in [4, 2, 1] {
            if size < V::LANES && size < self.count {
                let [_, high] = first.high.exchange(first.high, size);
                let [_, low] = first.low.exchange(first.low, size);
                let [_, magnitude] = first.magnitude.exchange(first.magnitude, size);
                first = first.plus(Sums { high, low, magnitude }, compensated);
            }
        }
        // Beside the main loop there are at most 8 steps, each of two additions for `low`.
        let depth = (self.count / (2 * V::LANES) + 18) as f64 * UNIT_ROUNDOFF;
        Estimate {
            high: first.high.first_lane(),
            low: first.low.first_lane(),
            magnitude: first.magnitude.first_lane(),
            relative_error: 2.0 * if compensated { depth * depth } else { depth },
        }
    }
}

/// Calls `work` with the stored elements of each vector side by side.
#[inline(always)]
unsafe fn gathered<T: Element, R>(
    x: RawVector<T>,
    y: RawVector<T>,
    work: impl FnOnce([*mut T; 2]) -> Option<R>,
) -> Option<R> {
    let count = if x.step == 1 && y.step == 1 { 0 } else { x.len.saturating_mul(2) };
    // SAFETY: the room holds both, if either is copied.
    let result = with_room(
        count,
        #[inline(always)]
        |room: *mut T| unsafe {
            let first = side_by_side(RawVector { conjugate: false, ..x }, room);
            let second = match (x.first, x.step) == (y.first, y.step) {
                true => first,
                false => side_by_side(RawVector { conjugate: false, ..y }, room.add(count / 2)),
            };
            work([first, second])
        },
    );
    result.ok()?
}

/// The sum of the products of `x` and `y`.
#[inline(always)]
pub unsafe fn dot<T: Element>(isa: Isa, x: RawVector<T>, y: RawVector<T>) -> Option<T> {
    let one_is_conjugated = x.conjugate != y.conjugate;
    // SAFETY: the module's terms.
    unsafe {
        gathered(
            x,
            y,
            #[inline(always)]
            |[left, right]| {
                let y_reals = right.cast_const().cast();
                let weights = Weights::Vector {
                    y: y_reals,
                    swapped: false,
                    negated: [false, !one_is_conjugated],
                };
                let re = Terms::new(left, weights, x.len).settle(isa, sum_bounds)?;
                // The imaginary terms of a vector and its conjugate cancel, which no bound would show.
                if !T::IS_COMPLEX || left == right && one_is_conjugated {
                    return Some(T::new(re, Real::ZERO));
                }
                let weights = Weights::Vector {
                    y: y_reals,
                    swapped: true,
                    negated: [y.conjugate, x.conjugate],
                };
                Some(T::new(re, Terms::new(left, weights, x.len).settle(isa, sum_bounds)?))
            },
        )
    }
}

/// The sum of `|re| + |im|`.
#[inline(always)]
pub unsafe fn asum<T: Element>(isa: Isa, x: RawVector<T>) -> Option<T::Real> {
    // SAFETY: the module's terms.
    unsafe {
        gathered(
            x,
            x,
            #[inline(always)]
            |[first, _]| Terms::new(first, Weights::Signs, x.len).settle(isa, sum_bounds),
        )
    }
}

/// The Euclidean norm.
#[inline(always)]
pub unsafe fn nrm2<T: Element>(isa: Isa, x: RawVector<T>) -> Option<T::Real> {
    // SAFETY: the module's terms.
    unsafe {
        gathered(
            x,
            x,
            #[inline(always)]
            |[first, _]| {
                let y = first.cast_const().cast();
                let weights = Weights::Vector { y, swapped: false, negated: [false; 2] };
                Terms::new(first, weights, x.len).settle(isa, root_bounds)
            },
        )
    }
}

/// Two numbers that enclose the sum, each rounded to f64.
#[inline(always)]
fn sum_bounds(Estimate { high, low, magnitude, relative_error }: Estimate) -> [f64; 2] {
    let error = relative_error * magnitude;
    [high + (low - error), high + (low + error)]
}

/// Two numbers that enclose the root of a sum of squares, each rounded to f64.
///
/// With `r` the rounded root of `high`, the root is `r + (high - r^2 + low) / 2r` to first order.
/// `high - r^2` is exact. What is left out or rounded away is below `2 (d + 2)^2 u^2 r`, and the
/// sum's own error is halved.
#[inline(always)]
fn root_bounds(Estimate { high, low, relative_error, .. }: Estimate) -> [f64; 2] {
    let root = high.sqrt();
    let correction = (root.mul_add(-root, high) + low) / (2.0 * root);
    let error = 2.0 * relative_error * root;
    [root + (correction - error), root + (correction + error)]
}
