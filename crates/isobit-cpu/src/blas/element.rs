//! Real and complex arithmetic on the elements in a register, as docs/blas.md gives it.

use super::register::{Real, Register};

/// `[f32; 1]` or `[f64; 1]`, or with two parts a complex number.
pub trait Element: Register + PartialEq {
    /// The reals in one.
    const PARTS: usize = Self::LANES;
    /// Whether there are two.
    const IS_COMPLEX: bool = Self::LANES == 2;

    /// A real one drops `im`.
    fn new(re: Self::Real, im: Self::Real) -> Self;
    /// The real and the imaginary part.
    fn parts(self) -> [Self::Real; 2];

    /// The nearest to `re + i im`.
    #[inline(always)]
    fn nearest(re: f64, im: f64) -> Self {
        Self::new(Real::rounded(re), Real::rounded(im))
    }

    /// Whether all parts are zeros.
    #[inline(always)]
    fn is_zero(self) -> bool {
        self == Self::zero()
    }

    /// The conjugate if `conjugate`, or else the same.
    #[inline(always)]
    fn conjugated_if(self, conjugate: bool) -> Self {
        conjugate_if::<Self, Self>(self, conjugate)
    }
}

impl<R: Real, const PARTS: usize> Element for [R; PARTS] {
    #[inline(always)]
    fn new(re: R, im: R) -> Self {
        Self::pairs([re, im])
    }

    #[inline(always)]
    fn parts(self) -> [R; 2] {
        [self[0], if PARTS == 2 { self[PARTS - 1] } else { R::ZERO }]
    }
}

/// What [`Register::flip`] takes to negate the even lanes, the odd ones, both or neither.
#[inline(always)]
pub fn signs<V: Register>(even: bool, odd: bool) -> V {
    let zero = V::Real::ZERO;
    V::pairs([if even { -zero } else { zero }, if odd { -zero } else { zero }])
}

#[inline(always)]
pub fn conjugate_if<T: Element, V: Register>(x: V, conjugate: bool) -> V {
    if T::IS_COMPLEX { x.flip(signs(false, conjugate)) } else { x }
}

/// `x` in each place.
#[inline(always)]
pub fn repeated<T: Element, V: Register<Real = T::Real>>(x: T) -> V {
    if T::IS_COMPLEX { V::pairs(x.parts()) } else { V::splat(x.first_lane()) }
}

/// `i x`, or `-i x` for a factor that is to be conjugated.
#[inline(always)]
pub fn quarter_turn<V: Register>(x: V, conjugate: bool) -> V {
    x.swapped().flip(signs(!conjugate, conjugate))
}

/// `sum + a x`, with `a` conjugated if `conjugate`.
#[inline(always)]
pub fn plus_product<T: Element, V: Register>(sum: V, a: V, conjugate: bool, x: V) -> V {
    if T::IS_COMPLEX {
        a.evens().fma(x, a.odds().fma(quarter_turn(x, conjugate), sum))
    } else {
        a.fma(x, sum)
    }
}

/// The totals of a dense complex product, from the real ones of the left factors with the real and
/// with the imaginary parts of the right ones. Either factor may be conjugated.
#[inline(always)]
pub fn complex_total<V: Register>(with_re: V, with_im: V, [left, right]: [bool; 2]) -> V {
    let first = V::zero().add(with_re.flip(signs(false, left)));
    first.add(with_im.swapped().flip(signs(left == right, right)))
}

/// The imaginary part of an `alpha` or a `beta`, unless it has none and acts on each part alone.
#[inline(always)]
fn imaginary<T: Element, V: Register<Real = T::Real>>(factor: T) -> Option<V> {
    let [_, im] = factor.parts();
    if T::IS_COMPLEX && im != Real::ZERO { Some(V::pairs([-im, im])) } else { None }
}

/// `factor x`.
#[inline(always)]
pub fn scaled<T: Element, V: Register<Real = T::Real>>(factor: T, x: V) -> V {
    let re = V::splat(factor.first_lane());
    match imaginary::<T, V>(factor) {
        Some(im) => re.fma(x, im.mul(x.swapped())),
        None => re.mul(x),
    }
}

/// `sum + factor x`.
#[inline(always)]
pub fn plus_scaled<T: Element, V: Register<Real = T::Real>>(mut sum: V, factor: T, x: V) -> V {
    if let Some(im) = imaginary::<T, V>(factor) {
        sum = im.fma(x.swapped(), sum);
    }
    V::splat(factor.first_lane()).fma(x, sum)
}

/// `x / divisor`; for complex numbers by Smith's method, which squares nothing.
#[inline(always)]
pub fn divided<T: Element, V: Register<Real = T::Real>>(x: V, divisor: T) -> V {
    let [re, im] = divisor.parts();
    if !T::IS_COMPLEX || im == Real::ZERO {
        return x.div(V::splat(re));
    }
    let turned = quarter_turn(x, true);
    let is_flat = re.magnitude() >= im.magnitude();
    let (large, small) = if is_flat { (re, im) } else { (im, re) };
    let (first, second) = if is_flat { (turned, x) } else { (x, turned) };
    let ratio = small / large;
    first.fma(V::splat(ratio), second).div(V::splat(small.fused(ratio, large)))
}
