//! The number type.

use isobit_math::Number;
use isobit_math::op::Op;

use super::word::{methods, on_the_left, operator};
use super::{Int, Truth, Word};

/// An f64 in each lane. An `f64` can stand for any operand.
#[derive(Clone, Copy, Debug)]
pub struct Num(pub(super) Word);

impl From<f64> for Num {
    #[inline]
    fn from(value: f64) -> Self {
        Self::new(value)
    }
}

#[inline(always)]
fn arithmetic(a: Word, op: Op, b: Word, quick: impl FnOnce(f64, f64) -> f64) -> Word {
    a.binary(op, b, |a, b| quick(f64::from_bits(a), f64::from_bits(b)).to_bits())
}

operator!(Num, Add add, AddAssign add_assign, |a, b| arithmetic(a, Op::Add, b, |a, b| a + b));
operator!(Num, Sub sub, SubAssign sub_assign, |a, b| arithmetic(a, Op::Subtract, b, |a, b| a - b));
operator!(Num, Mul mul, MulAssign mul_assign, |a, b| arithmetic(a, Op::Multiply, b, |a, b| a * b));
operator!(Num, Div div, DivAssign div_assign, |a, b| arithmetic(a, Op::Divide, b, |a, b| a / b));
on_the_left!(f64, Num: Add add, Sub sub, Mul mul, Div div);

impl std::ops::Neg for Num {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        self.known().map_or_else(|| Self(Word::apply(Op::Negative, &[self.0])), |x| Self::new(-x))
    }
}

macro_rules! comparisons {
    ($($op:ident $name:ident $sign:tt;)+) => {$(
        #[doc = concat!("`self ", stringify!($sign), " other`, by IEEE 754.")]
        #[inline]
        pub fn $name(self, other: impl Into<Self>) -> Truth {
            let quick = |a, b| u64::from(f64::from_bits(a) $sign f64::from_bits(b));
            Truth(self.0.binary(Op::$op, other.into().0, quick))
        }
    )+};
}

impl Num {
    /// 0.
    pub const ZERO: Self = Self::new(0.0);
    /// 1.
    pub const ONE: Self = Self::new(1.0);
    /// Not a number.
    pub const NAN: Self = Self(Word::new(0x7ff8 << 48));

    /// A known number.
    #[inline]
    pub const fn new(value: f64) -> Self {
        Self(Word::new(value.to_bits()))
    }

    /// The value, if it is known.
    #[inline]
    pub fn known(self) -> Option<f64> {
        let value = f64::from_bits(self.0.known()?);
        Some(if value.is_nan() { f64::from_bits(Self::NAN.0.bits) } else { value })
    }

    /// The encoding.
    #[inline]
    pub fn to_bits(self) -> Int {
        match self.known() {
            Some(value) => Int(Word::new(value.to_bits())),
            None => Int(Word::apply(Op::Canonical, &[self.0])),
        }
    }

    /// The number with this encoding.
    #[inline]
    pub fn from_bits(bits: impl Into<Int>) -> Self {
        Self(bits.into().0)
    }

    /// The integer part. It saturates, and NaN gives 0.
    #[inline]
    pub fn to_int(self) -> Int {
        Int(self.0.convert(Number::F64, Number::I64))
    }

    /// The magnitude.
    #[inline]
    pub fn abs(self) -> Self {
        Self((Int(self.0) & i64::MAX).0)
    }

    /// This magnitude with the sign of `other`.
    pub fn copysign(self, other: impl Into<Self>) -> Self {
        Self(Word::apply(Op::Copysign, &[self.0, other.into().to_bits().0]))
    }

    /// Whether the sign is minus, as it is for -0.
    #[inline]
    pub fn signbit(self) -> Truth {
        self.to_bits().lt(0)
    }

    /// Whether it is NaN.
    #[inline]
    pub fn is_nan(self) -> Truth {
        self.ne(self)
    }

    /// Whether it is neither infinite nor NaN.
    #[inline]
    pub fn is_finite(self) -> Truth {
        match self.known() {
            Some(value) => value.is_finite().into(),
            None => Truth(Word::apply(Op::Isfinite, &[self.0])),
        }
    }

    comparisons! {
        Isless lt <;
        Islessequal le <=;
        Isgreater gt >;
        Isgreaterequal ge >=;
        Isequal eq ==;
        Isnotequal ne !=;
    }

    methods! {
        Fma fma(y: Num, z: Num) -> Num;
        Sqrt sqrt() -> Num;
        Recip recip() -> Num;
        Isinf is_infinite() -> Truth;
        Isnormal is_normal() -> Truth;
        Floor floor() -> Num;
        Ceil ceil() -> Num;
        Trunc trunc() -> Num;
        Rint rint() -> Num;
        RoundAway round_away() -> Num;
        Sign sign() -> Num;
        Logb logb() -> Num;
        Fract fract() -> Num;
        ModfFraction modf_fraction() -> Num;
        FrexpFraction frexp_fraction() -> Num;
        FrexpExponent frexp_exponent() -> Int;
        Ilogb ilogb() -> Int;
        Minimum minimum(y: Num) -> Num;
        Maximum maximum(y: Num) -> Num;
        Fmin fmin(y: Num) -> Num;
        Fmax fmax(y: Num) -> Num;
        Minmag minmag(y: Num) -> Num;
        Maxmag maxmag(y: Num) -> Num;
        Fdim fdim(y: Num) -> Num;
        Nextafter nextafter(y: Num) -> Num;
        Ldexp ldexp(n: Int) -> Num;
        Fmod fmod(y: Num) -> Num;
        IeeeRemainder ieee_remainder(y: Num) -> Num;
        FloorDivide floor_divide(y: Num) -> Num;
        Remainder remainder(y: Num) -> Num;
        RemquoQuotient remquo_quotient(y: Num) -> Int;
        Exp exp() -> Num;
        Exp2 exp2() -> Num;
        Exp10 exp10() -> Num;
        Expm1 expm1() -> Num;
        Log log() -> Num;
        Log2 log2() -> Num;
        Log10 log10() -> Num;
        Log1p log1p() -> Num;
        Cbrt cbrt() -> Num;
        Rsqrt rsqrt() -> Num;
        Pow pow(y: Num) -> Num;
        Powr powr(y: Num) -> Num;
        Hypot hypot(y: Num) -> Num;
        Pown pown(n: Int) -> Num;
        Rootn rootn(n: Int) -> Num;
        Sin sin() -> Num;
        Cos cos() -> Num;
        Tan tan() -> Num;
        Sinpi sinpi() -> Num;
        Cospi cospi() -> Num;
        Tanpi tanpi() -> Num;
        Asin asin() -> Num;
        Acos acos() -> Num;
        Atan atan() -> Num;
        Asinpi asinpi() -> Num;
        Acospi acospi() -> Num;
        Atanpi atanpi() -> Num;
        Atan2 atan2(x: Num) -> Num;
        Atan2pi atan2pi(x: Num) -> Num;
        Sinh sinh() -> Num;
        Cosh cosh() -> Num;
        Tanh tanh() -> Num;
        Asinh asinh() -> Num;
        Acosh acosh() -> Num;
        Atanh atanh() -> Num;
        Erf erf() -> Num;
        Erfc erfc() -> Num;
        Erfinv erfinv() -> Num;
        Ndtr ndtr() -> Num;
        Ndtri ndtri() -> Num;
        Tgamma tgamma() -> Num;
        Lgamma lgamma() -> Num;
        LgammaSign lgamma_sign() -> Int;
    }

    /// The rounded sum and what the rounding lost, which is exact unless a step overflows.
    #[inline]
    pub fn two_sum(self, other: impl Into<Self>) -> (Self, Self) {
        let other = other.into();
        let sum = self + other;
        let share = sum - self;
        (sum, (self - (sum - share)) + (other - share))
    }

    /// The rounded product and what the rounding lost, which is exact unless it underflows.
    #[inline]
    pub fn two_product(self, other: impl Into<Self>) -> (Self, Self) {
        let other = other.into();
        let product = self * other;
        (product, self.fma(other, -product))
    }
}
