//! A register of reals, with the partial loads and the shuffles that `Lanes` has no use for. A
//! complex number takes two neighbouring lanes.
//!
//! The x86 types execute their instructions unconditionally. That is sound because nothing outside
//! `blas` can call their methods, and inside it only `Vectorised::run` and `with_octets!` name them.

mod portable;
#[cfg(target_arch = "x86_64")]
mod twice;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::{Add, Div, Mul, Neg, Range, Sub};

#[cfg(target_arch = "x86_64")]
pub use twice::Twice;

/// The most lanes of any register.
pub const MOST_LANES: usize = 16;

/// f32 or f64.
pub trait Real:
    Copy
    + PartialOrd
    + From<f32>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// +0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    #[doc(hidden)]
    #[cfg(target_arch = "x86_64")]
    type Avx512: Register<Real = Self>;
    #[doc(hidden)]
    #[cfg(target_arch = "x86_64")]
    type Avx2: Register<Real = Self>;
    #[doc(hidden)]
    type Portable: Register<Real = Self>;

    /// The nearest to `x`.
    fn rounded(x: f64) -> Self;
    /// `self b + c`, rounded once.
    fn fused(self, b: Self, c: Self) -> Self;
    /// The absolute value.
    fn magnitude(self) -> Self;
    /// The same, negated if `sign` is -0.
    fn signed(self, sign: Self) -> Self;
    /// The same, with the canonical NaN for any other.
    fn with_canonical_nan(self) -> Self;
}

macro_rules! real {
    ($type:ident, $avx512:ident, $avx2:ident, $nan:expr) => {
        impl Real for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            #[cfg(target_arch = "x86_64")]
            type Avx512 = std::arch::x86_64::$avx512;
            #[cfg(target_arch = "x86_64")]
            type Avx2 = std::arch::x86_64::$avx2;
            type Portable = [Self; 16 / size_of::<Self>()];

            #[inline(always)]
            fn rounded(x: f64) -> Self {
                x as Self
            }
            #[inline(always)]
            fn fused(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline(always)]
            fn signed(self, sign: Self) -> Self {
                Self::from_bits(self.to_bits() ^ sign.to_bits())
            }
            #[inline(always)]
            fn with_canonical_nan(self) -> Self {
                // On the bits, since the compiler takes one NaN to be as good as another.
                let is_nan = self.abs().to_bits() > Self::INFINITY.to_bits();
                Self::from_bits(if is_nan { $nan } else { self.to_bits() })
            }
        }
    };
}
real!(f32, __m512, __m256, 0x7fc0 << 16);
real!(f64, __m512d, __m256d, 0x7ff8 << 48);

/// Loads and stores need no alignment. They are `unsafe` since the lanes that they touch must be
/// in memory that can be read or written.
#[allow(clippy::missing_safety_doc)]
pub trait Register: Copy {
    type Real: Real;
    type Mask: Copy;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Real>();
    /// How many of them the processor has.
    const COUNT: usize = if size_of::<Self>() == 32 { 16 } else { 32 };

    fn splat(x: Self::Real) -> Self;
    /// The first in each even lane, and the second in each odd one.
    fn pairs(pair: [Self::Real; 2]) -> Self;
    fn mask(lanes: Range<usize>) -> Self::Mask;
    /// The other lanes are +0.
    unsafe fn load_masked(from: *const Self::Real, mask: Self::Mask) -> Self;
    /// Stores fewer lanes than all.
    unsafe fn store_some(self, to: *mut Self::Real, count: usize);
    /// [`Register::load_first`] of f32.
    unsafe fn load_singles(from: *const f32, count: usize) -> Self;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    /// `self b + c`.
    fn fma(self, b: Self, c: Self) -> Self;
    /// `-self b + c`.
    fn fnma(self, b: Self, c: Self) -> Self;
    fn abs(self) -> Self;
    /// Negates the lanes in which `signs` has -0.
    fn flip(self, signs: Self) -> Self;
    /// The greater, or `other` if either is a NaN.
    fn greater(self, other: Self) -> Self;
    /// A bit for each lane that is equal.
    fn equal_lanes(self, other: Self) -> u32;
    fn select(mask: Self::Mask, chosen: Self, other: Self) -> Self;
    fn canonical(self) -> Self;

    /// In groups of `size` lanes, exchanges the odd groups of `self` with the even ones of `other`.
    fn exchange(self, other: Self, size: usize) -> [Self; 2];
    /// Each pair of lanes, the other way round.
    fn swapped(self) -> Self;
    /// The first lane of each pair, twice.
    fn evens(self) -> Self;
    /// The second, twice.
    fn odds(self) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(Real::ZERO)
    }

    #[inline(always)]
    fn first_lane(self) -> Self::Real {
        // SAFETY: a register is an array of its lanes.
        unsafe { std::mem::transmute_copy(&self) }
    }

    #[inline(always)]
    unsafe fn load(from: *const Self::Real) -> Self {
        // SAFETY: the caller's terms.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Real) {
        // SAFETY: the caller's terms.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// Loads at most `count` lanes. The others are +0.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Real, count: usize) -> Self {
        // SAFETY: the caller's terms.
        unsafe {
            if count >= Self::LANES {
                Self::load(from)
            } else {
                Self::load_masked(from, Self::mask(0..count))
            }
        }
    }

    /// Stores at most `count` lanes.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Real, count: usize) {
        // SAFETY: the caller's terms.
        unsafe { if count >= Self::LANES { self.store(to) } else { self.store_some(to, count) } }
    }
}

/// Transposes the square in the first registers, whose elements take `parts` lanes each.
#[inline(always)]
pub fn transpose<V: Register>(square: &mut [V; MOST_LANES], parts: usize) {
    #[inline(always)]
    fn round<V: Register, const SIZE: usize>(square: &mut [V; MOST_LANES], parts: usize) {
        if const { SIZE < V::LANES } && SIZE >= parts {
            let distance = SIZE / parts;
            for pair in 0..V::LANES / parts / 2 {
                let low = pair / distance * 2 * distance + pair % distance;
                let high = low + distance;
                [square[low], square[high]] = square[low].exchange(square[high], SIZE);
            }
        }
    }
    round::<V, 8>(square, parts);
    round::<V, 4>(square, parts);
    round::<V, 2>(square, parts);
    round::<V, 1>(square, parts);
}

/// Adds the elements in each register of such a square, half onto half. Element `i` of the result
/// is the sum of register `i`.
#[inline(always)]
pub fn add_across<V: Register>(mut square: [V; MOST_LANES], parts: usize) -> V {
    #[inline(always)]
    fn round<V: Register, const SIZE: usize>(square: &mut [V; MOST_LANES], parts: usize) {
        if const { SIZE < V::LANES } && SIZE >= parts {
            for low in 0..SIZE / parts {
                let [first, second] = square[low].exchange(square[low + SIZE / parts], SIZE);
                square[low] = first.add(second);
            }
        }
    }
    round::<V, 8>(&mut square, parts);
    round::<V, 4>(&mut square, parts);
    round::<V, 2>(&mut square, parts);
    round::<V, 1>(&mut square, parts);
    square[0]
}

/// Calls `work` with the offset and the lanes of each register's worth of `count` reals. In a long
/// run, the whole registers are aligned at `start`, unless that would split an element of `parts`.
#[inline(always)]
pub fn walk<V: Register>(
    start: *const V::Real,
    count: usize,
    parts: usize,
    mut work: impl FnMut(usize, usize),
) {
    /// The registers in the shortest run that repays a partial one at its start.
    const ALIGNED: usize = 8;
    let mut done = 0;
    if size_of::<V>() > 16 && count >= ALIGNED * V::LANES {
        done = start.addr().wrapping_neg() % size_of::<V>() / size_of::<V::Real>() / parts * parts;
        if done > 0 {
            work(0, done);
        }
    }
    for _ in 0..(count - done) / V::LANES {
        work(done, V::LANES);
        done += V::LANES;
    }
    if done < count {
        work(done, (count - done) % V::LANES);
    }
}
