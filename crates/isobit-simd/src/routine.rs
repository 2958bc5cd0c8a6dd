//! One operation over a run of elements in memory.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use isobit_math::op::{Class, Function, MAX_OPERANDS, Op, Sort, Visitor};
use isobit_math::{Int, Width};

use crate::isa::{IsaTarget, WithIsaTarget};
use crate::lanes::Twice;
use crate::{Isa, Kernel, Simd, Span};

/// Routines take elements in whole groups of this many, so that no tail has code of its own.
pub const GROUP: usize = 32;

/// The bytes that one turn of a routine's loop takes from each operand.
const BLOCK: usize = 128;

/// A checked call: `count` elements can be written at `out` and read from each operand.
pub(crate) struct RoutineCall {
    pub operands: [*const u8; MAX_OPERANDS],
    /// `BLOCK` for an array, and 0 for one group that stands for all.
    pub steps: [usize; MAX_OPERANDS],
    pub out: *mut u8,
    pub count: usize,
    /// Whether a cheap operation makes its NaN canonical.
    pub canonical: bool,
}

/// An operation or a conversion, compiled for an instruction set that the processor has.
#[derive(Clone, Copy, Debug)]
pub struct Routine {
    pub(crate) code: unsafe fn(&RoutineCall),
    pub(crate) operands: usize,
    pub(crate) operand_size: usize,
    pub(crate) result_size: usize,
    /// Whether it is an operation, which honours `RoutineCall::steps`.
    pub(crate) repeats: bool,
    pub(crate) canonical: bool,
}

impl Routine {
    /// `op` on words of this `width`.
    pub fn operation(isa: Isa, op: Op, width: Width) -> Self {
        struct Pick<T>(Width, PhantomData<T>);
        impl<T: IsaTarget> Visitor for Pick<T> {
            type Output = unsafe fn(&RoutineCall);
            fn visit<F: Function>(self) -> Self::Output {
                if self.0 == Width::W64 { entry::<T, F, true> } else { entry::<T, F, false> }
            }
        }
        struct FindOperation(Op, Width);
        impl WithIsaTarget for FindOperation {
            type Output = unsafe fn(&RoutineCall);
            fn with<T: IsaTarget>(self) -> Self::Output {
                self.0.visit(Pick::<T>(self.1, PhantomData))
            }
        }
        let size = width.size();
        let code = isa.with(FindOperation(op, width));
        let operands = op.row().operands.len();
        Self {
            code,
            operands,
            operand_size: size,
            result_size: size,
            repeats: true,
            canonical: false,
        }
    }

    /// The same operation, with any NaN that it computes made canonical.
    pub fn canonical(self) -> Self {
        Self { canonical: true, ..self }
    }

    /// The bytes of each element of the result.
    #[inline]
    pub fn result_size(&self) -> usize {
        self.result_size
    }

    /// Computes `count` elements, a multiple of [`GROUP`], into `out`, which may be one of the
    /// operands of an operation. An operation's operand that is exactly one group long stands for
    /// one value throughout.
    ///
    /// # Panics
    /// If a span is too short.
    #[inline]
    pub fn run<'a>(&self, operand: impl Fn(usize) -> Span<'a>, out: Span, count: usize) {
        assert!(count.is_multiple_of(GROUP) && count <= isize::MAX as usize / 8);
        assert!(out.is_writable() && out.len() >= count * self.result_size);
        let operands = [std::ptr::null(); MAX_OPERANDS];
        let steps = [0; MAX_OPERANDS];
        let mut call =
            RoutineCall { operands, steps, out: out.as_ptr(), count, canonical: self.canonical };
        for i in 0..self.operands.min(MAX_OPERANDS) {
            let span = operand(i);
            let whole = span.len() >= count * self.operand_size;
            assert!(whole || self.repeats && span.len() == GROUP * self.operand_size);
            call.operands[i] = span.as_ptr();
            call.steps[i] = if whole { BLOCK } else { 0 };
        }
        // SAFETY: the lengths are checked, and `code` came from an `Isa`.
        unsafe { (self.code)(&call) }
    }
}

/// # Safety
/// The processor has `T`, and `call` is checked for `F` at this width.
unsafe fn entry<T: IsaTarget, F: Function, const DOUBLE: bool>(call: &RoutineCall) {
    // SAFETY: passed on to the caller.
    unsafe { T::enter(OperationLoop::<F, DOUBLE>(call, PhantomData)) }
}

struct OperationLoop<'a, F, const DOUBLE: bool>(&'a RoutineCall, PhantomData<F>);

impl<F: Function, const DOUBLE: bool> Kernel for OperationLoop<'_, F, DOUBLE> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        // Constant conditions, so that only one form is compiled.
        if const { matches!(F::ROW.class, Class::Costly) && S::LANES > 1 } {
            if DOUBLE { blocks::<Twice<D>, F>(self.0) } else { blocks::<Twice<S>, F>(self.0) }
        } else if DOUBLE {
            blocks::<D, F>(self.0)
        } else {
            blocks::<S, F>(self.0)
        }
    }
}

#[inline(always)]
fn blocks<L: Simd, F: Function>(call: &RoutineCall) {
    let RoutineCall { mut operands, steps, out, count, canonical } = *call;
    let has_any_nan =
        const { matches!((F::ROW.class, F::ROW.result), (Class::Cheap, Sort::Float)) };
    for block in 0..count / (BLOCK / if L::DOUBLE { 8 } else { 4 }) {
        for register in 0..BLOCK / size_of::<L::I>() {
            let mut words = [Int::<L>::from(0); MAX_OPERANDS];
            for i in 0..F::ROW.operands.len() {
                // SAFETY: a checked call has a block at each operand.
                words[i].0 = unsafe { operands[i].cast::<L::I>().add(register).read_unaligned() };
            }
            let mut result = F::apply(words);
            if has_any_nan && canonical {
                result = result.as_float().canonical();
            }
            // SAFETY: a checked call has room for a block at `out`.
            unsafe {
                out.add(block * BLOCK).cast::<L::I>().add(register).write_unaligned(result.0)
            };
        }
        for i in 0..F::ROW.operands.len() {
            operands[i] = operands[i].wrapping_add(steps[i]);
        }
    }
}
