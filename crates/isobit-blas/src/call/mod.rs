//! A routine's call as the C interfaces spell it: codes, sizes, leading dimensions and increments.
//! Netlib's two interfaces and CLBlast's differ only in how they pass these, and report a fault.
#![allow(unsafe_code)]

mod direct;
mod operands;
mod run;

use isobit::DType;
use isobit::gpu::Buffer;

use crate::{Factor, ONE, ZERO, host};

/// What to compute. The parameters that a call has say how a matrix is stored: with
/// [`Parameter::Ap`] it is packed, and with a number of diagonals it is a band.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Routine {
    Rotg, Rotmg, Rot, Rotm, Swap, Scal, Copy, Axpy, Had,
    Dot, Dotc, Dsdot, Nrm2, Asum, Sum, Amax, Amin, Max, Min,
    Gemv, Symv, Hemv, Trmv, Trsv, Ger, Gerc, Syr, Her, Syr2, Her2,
    Gemm, Symm, Hemm, Syrk, Herk, Syr2k, Her2k, Trmm, Trsm, Omatcopy,
}

/// An argument, by its usual name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Parameter {
    Layout, Trans, TransB, Uplo, Diag, Side,
    M, N, K, Kl, Ku,
    Lda, Ldb, Ldc, IncX, IncY, IncZ,
    Alpha, Beta, RealAlpha, RealBeta, Cos, Sin,
    A, Ap, B, C, X, Y, Z, Result, Sa, Sb, Sc, Ss, D1, D2, X1, Y1, Param,
}

/// What kind of thing a [`Parameter`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// One of CBLAS's codes, which CLBlast shares, from the first to the last.
    Code(i64, i64),
    /// A size, or a number of diagonals.
    Size,
    /// A leading dimension or an increment.
    Step,
    /// A number of the call's type.
    Number,
    /// A real number of its precision.
    RealNumber,
    /// An operand.
    Array,
}

impl Parameter {
    /// That of `A`, `B` or `C`.
    #[inline(always)]
    fn leading_dimension(self) -> Self {
        match self {
            Self::A => Self::Lda,
            Self::B => Self::Ldb,
            _ => Self::Ldc,
        }
    }

    /// Its kind.
    #[inline]
    pub fn class(self) -> Class {
        use Parameter::*;
        match self {
            Layout => Class::Code(101, 102),
            Trans | TransB => Class::Code(111, 113),
            Uplo => Class::Code(121, 122),
            Diag => Class::Code(131, 132),
            Side => Class::Code(141, 142),
            M | N | K | Kl | Ku => Class::Size,
            Lda | Ldb | Ldc | IncX | IncY | IncZ => Class::Step,
            Alpha | Beta => Class::Number,
            RealAlpha | RealBeta | Cos | Sin => Class::RealNumber,
            _ => Class::Array,
        }
    }
}

impl Routine {
    /// Whether it writes this operand.
    pub fn writes(self, operand: Parameter) -> bool {
        use {Parameter as P, Routine::*};
        match self {
            Rotg | Swap => true,
            Rotmg => operand != P::Y1,
            Rot | Rotm | Scal | Trmv | Trsv => matches!(operand, P::X | P::Y),
            Copy | Axpy | Gemv | Symv | Hemv => operand == P::Y,
            Ger | Gerc | Syr | Her | Syr2 | Her2 => matches!(operand, P::A | P::Ap),
            Trmm | Trsm | Omatcopy => operand == P::B,
            _ => matches!(operand, P::C | P::Z | P::Result),
        }
    }
}

/// Why a call did nothing, or failed.
#[derive(Debug)]
pub enum Fault {
    /// This code, size or step is not allowed. Nothing was written.
    Value(Parameter),
    /// This operand does not fit its buffer, or on the host any memory. Nothing was written.
    Room(Parameter),
    /// The routine failed.
    Failed(isobit::Error),
}

impl From<isobit::Error> for Fault {
    fn from(error: isobit::Error) -> Self {
        Self::Failed(error)
    }
}

/// The arguments of one call.
#[derive(Clone)]
pub struct Call<'a> {
    routine: Routine,
    dtype: DType,
    /// By parameter. An operand's is its address, or its offset in elements if it has a buffer.
    numbers: [i64; Parameter::Param as usize + 1],
    /// A bit for each parameter that has been set.
    given: u64,
    /// `alpha`, or the cosine.
    pub alpha: Factor,
    /// `beta`, or the sine.
    pub beta: Factor,
    /// The operands' buffers, for a call with CLBlast's rules. With none, it has Netlib's.
    pub buffers: &'a [(Parameter, Buffer)],
    /// For gemm: so many products, with the distances between their matrices `a`, `b` and `c`.
    pub batch: Option<(u64, [i64; 3])>,
}

impl Call<'_> {
    /// A call with no arguments yet. `dtype` is that of its vectors and matrices.
    #[inline]
    pub fn new(routine: Routine, dtype: DType) -> Self {
        let beta = if routine == Routine::Omatcopy { ZERO } else { ONE };
        Self {
            routine,
            dtype,
            numbers: [0; _],
            given: 0,
            alpha: ONE,
            beta,
            buffers: &[],
            batch: None,
        }
    }

    /// Gives a code, a size, a step or an operand. It is a fault if no routine takes the value.
    #[inline(always)]
    pub fn set(&mut self, parameter: Parameter, number: i64) -> Result<(), Fault> {
        self.numbers[parameter as usize] = number;
        self.given |= 1 << parameter as u64;
        match parameter.class() {
            Class::Code(first, last) if !(first..=last).contains(&number) => {
                Err(Fault::Value(parameter))
            }
            Class::Size if number < 0 => Err(Fault::Value(parameter)),
            _ => Ok(()),
        }
    }

    /// Gives a number, which lies at `from`.
    ///
    /// # Safety
    /// A number of the parameter's type can be read there.
    #[inline(always)]
    pub unsafe fn set_number(&mut self, parameter: Parameter, from: *const u8) {
        let dtype = if parameter.class() == Class::Number { self.dtype } else { self.dtype.real() };
        // SAFETY: the caller's terms.
        let number = unsafe { host::read(dtype, from) };
        match parameter {
            Parameter::Beta | Parameter::RealBeta | Parameter::Sin => self.beta = number,
            _ => self.alpha = number,
        }
    }

    /// What was given for a code, a size, a step or an operand; 0 if nothing was.
    #[inline]
    pub fn get(&self, parameter: Parameter) -> i64 {
        self.numbers[parameter as usize]
    }

    #[inline]
    fn has(&self, parameter: Parameter) -> bool {
        self.given >> parameter as u64 & 1 == 1
    }
}
