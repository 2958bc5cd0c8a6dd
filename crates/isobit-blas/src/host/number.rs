//! Arithmetic on one element, real or complex. `kernels/number.h` is its twin.

use std::ops::{Add, Div, Mul, Neg};

use isobit::{DType, f16};

use crate::{Factor, Matrix};

/// A type that is computed in.
pub trait ComputedReal:
    Copy
    + Default
    + PartialOrd
    + Add<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    fn rounded(x: f64) -> Self;
    fn fma(self, b: Self, c: Self) -> Self;
    fn magnitude(self) -> Self;
}

/// A type that is stored.
pub trait StoredReal: Copy + Default + Neg<Output = Self> {
    type Real: ComputedReal;
    fn decode(self) -> Self::Real;
    /// Rounds, and makes a NaN the canonical one.
    fn encode(x: Self::Real) -> Self;
}

macro_rules! floats {
    ($($type:ident: $nan:expr),+) => {$(
        impl ComputedReal for $type {
            #[inline(always)]
            fn rounded(x: f64) -> Self {
                x as Self
            }
            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
        }

        impl StoredReal for $type {
            type Real = Self;
            #[inline(always)]
            fn decode(self) -> Self {
                self
            }
            #[inline(always)]
            fn encode(x: Self) -> Self {
                // On the bits, since the compiler takes one NaN to be as good as another.
                let is_nan = x.abs().to_bits() > Self::INFINITY.to_bits();
                Self::from_bits(if is_nan { $nan } else { x.to_bits() })
            }
        }
    )+};
}
floats!(f32: 0x7fc0 << 16, f64: 0x7ff8 << 48);

impl StoredReal for f16 {
    type Real = f32;
    #[inline(always)]
    fn decode(self) -> f32 {
        self.to_f32()
    }
    #[inline(always)]
    fn encode(x: f32) -> Self {
        Self::from_f32(f32::encode(x))
    }
}

/// The `P` parts of an element. The methods name the imaginary part `P - 1`, to compile for both.
#[derive(Clone, Copy)]
pub struct Components<S: StoredReal, const P: usize>(pub [S::Real; P]);

impl<S: StoredReal, const P: usize> Components<S, P> {
    #[inline(always)]
    fn new(re: S::Real, im: S::Real) -> Self {
        let mut parts = [im; P];
        parts[0] = re;
        Self(parts)
    }

    #[inline(always)]
    fn parts(self) -> (S::Real, S::Real) {
        (self.0[0], self.0[P - 1])
    }

    #[inline(always)]
    pub fn zero() -> Self {
        Self([S::Real::default(); P])
    }

    #[inline(always)]
    pub fn factor(factor: Factor) -> Self {
        Self::new(ComputedReal::rounded(factor.re), ComputedReal::rounded(factor.im))
    }

    /// # Safety
    /// `from` can be read.
    #[inline(always)]
    pub unsafe fn load(from: *const [S; P], conjugate: bool) -> Self {
        // SAFETY: the caller's terms.
        let stored = unsafe { from.read_unaligned() };
        let im = stored[P - 1].decode();
        Self::new(stored[0].decode(), if conjugate { -im } else { im })
    }

    /// # Safety
    /// `matrix` is on the host, has this type, and stores the element.
    #[inline(always)]
    pub unsafe fn of(matrix: &Matrix, i: i64, j: i64) -> Self {
        // SAFETY: the caller's terms.
        unsafe { Self::load(Self::place(matrix, i, j), matrix.conjugate) }
    }

    #[inline(always)]
    pub fn place(matrix: &Matrix, i: i64, j: i64) -> *mut [S; P] {
        matrix.address.cast::<[S; P]>().wrapping_offset(matrix.offset(i, j) as isize)
    }

    /// # Safety
    /// `to` can be written.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut [S; P]) {
        let mut stored = [S::encode(self.0[P - 1]); P];
        stored[0] = S::encode(self.0[0]);
        // SAFETY: the caller's terms.
        unsafe { to.write_unaligned(stored) }
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self::new(-self.0[0], -self.0[P - 1])
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self::new(self.0[0] + other.0[0], self.0[P - 1] + other.0[P - 1])
    }

    /// `self + a x`.
    #[inline(always)]
    pub fn plus_product(self, a: Self, x: Self) -> Self {
        let (re, im) = self.parts();
        let (x_re, x_im) = x.parts();
        let inner = Self::new((-a.0[P - 1]).fma(x_im, re), a.0[P - 1].fma(x_re, im));
        (if P == 1 { self } else { inner }).plus_real_product(a.0[0], x)
    }

    /// `self + a x`, part by part.
    #[inline(always)]
    pub fn plus_real_product(self, a: S::Real, x: Self) -> Self {
        Self::new(a.fma(x.0[0], self.0[0]), a.fma(x.0[P - 1], self.0[P - 1]))
    }

    #[inline(always)]
    pub fn times_real(self, a: S::Real) -> Self {
        Self::new(a * self.0[0], a * self.0[P - 1])
    }

    #[inline(always)]
    fn is_real(self) -> bool {
        P == 1 || self.0[P - 1] == S::Real::default()
    }

    /// `self + factor x`, where a real factor scales each part alone.
    #[inline(always)]
    pub fn plus_scaled(self, factor: Self, x: Self) -> Self {
        if factor.is_real() {
            self.plus_real_product(factor.0[0], x)
        } else {
            self.plus_product(factor, x)
        }
    }

    /// `factor self`, likewise.
    #[inline(always)]
    pub fn scaled(self, factor: Self) -> Self {
        let (re, im) = self.parts();
        let (a, b) = factor.parts();
        if factor.is_real() {
            self.times_real(a)
        } else {
            Self::new(a.fma(re, -(b * im)), a.fma(im, b * re))
        }
    }

    /// `self / divisor`; for complex numbers by Smith's method, which squares nothing.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        let (re, im) = self.parts();
        let (c, d) = divisor.parts();
        if divisor.is_real() {
            Self::new(re / c, im / c)
        } else if c.magnitude() >= d.magnitude() {
            let ratio = d / c;
            let scale = d.fma(ratio, c);
            Self::new(im.fma(ratio, re) / scale, (-re).fma(ratio, im) / scale)
        } else {
            let ratio = c / d;
            let scale = c.fma(ratio, d);
            Self::new(re.fma(ratio, im) / scale, im.fma(ratio, -re) / scale)
        }
    }
}

/// The element of a float or complex type at `from`.
///
/// # Safety
/// It can be read.
#[inline(always)]
pub unsafe fn read(dtype: DType, from: *const u8) -> Factor {
    // SAFETY: the caller's terms.
    let part = |index: usize| unsafe {
        match dtype.real() {
            DType::F16 => from.cast::<f16>().read_unaligned().into(),
            DType::F32 => from.cast::<f32>().add(index).read_unaligned().into(),
            _ => from.cast::<f64>().add(index).read_unaligned(),
        }
    };
    Factor::new(part(0), if dtype == dtype.real() { 0.0 } else { part(1) })
}

/// Stores `value` at `to` as a float, a complex number, a u32 or a u64.
///
/// # Safety
/// Such an element can be written there.
#[inline]
pub unsafe fn write(dtype: DType, to: *mut u8, value: Factor) {
    // SAFETY: the caller's terms.
    unsafe {
        match dtype {
            DType::U32 => to.cast::<u32>().write_unaligned(value.re as u32),
            DType::U64 => to.cast::<u64>().write_unaligned(value.re as u64),
            DType::F16 => Components::<f16, 1>::factor(value).store(to.cast()),
            DType::F32 => Components::<f32, 1>::factor(value).store(to.cast()),
            DType::F64 => Components::<f64, 1>::factor(value).store(to.cast()),
            DType::C64 => Components::<f32, 2>::factor(value).store(to.cast()),
            _ => Components::<f64, 2>::factor(value).store(to.cast()),
        }
    }
}
