//! One operation over a run of elements in memory.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use isobit_math::Int;
use isobit_math::op::{Class, Function, MAX_OPERANDS, Op, Visitor};

use crate::isa::{Target, WithTarget};
use crate::lanes::Twice;
use crate::{Isa, Kernel, Simd, Span};

/// Routines take elements in whole groups of this many, so that no tail has code of its own.
pub const GROUP: usize = 32;

/// The bytes that one turn of a routine's loop takes from each operand.
const BLOCK: usize = 128;

/// A checked call: `count` elements can be written at `out` and read from each operand.
pub(crate) struct Call {
    pub operands: [*const u8; MAX_OPERANDS],
    /// `BLOCK` for an array, and 0 for one group that stands for all.
    pub steps: [usize; MAX_OPERANDS],
    pub out: *mut u8,
    pub count: usize,
}

/// An operation or a conversion, compiled for an instruction set that the processor has.
#[derive(Clone, Copy, Debug)]
pub struct Routine {
    pub(crate) code: unsafe fn(&Call),
    pub(crate) operands: usize,
    pub(crate) operand_size: usize,
    pub(crate) result_size: usize,
    /// Whether `code` honours `Call::steps`.
    pub(crate) repeats: bool,
}

impl Routine {
    /// `op` on words of 64 bits if `double`, else 32.
    pub fn operation(isa: Isa, op: Op, double: bool) -> Self {
        struct Pick<T>(bool, PhantomData<T>);
        impl<T: Target> Visitor for Pick<T> {
            type Output = unsafe fn(&Call);
            fn visit<F: Function>(self) -> Self::Output {
                if self.0 { entry::<T, F, true> } else { entry::<T, F, false> }
            }
        }
        struct Find(Op, bool);
        impl WithTarget for Find {
            type Output = unsafe fn(&Call);
            fn with<T: Target>(self) -> Self::Output {
                self.0.visit(Pick::<T>(self.1, PhantomData))
            }
        }
        let size = if double { 8 } else { 4 };
        let (code, operands) = (isa.with(Find(op, double)), op.row().operands.len());
        Self { code, operands, operand_size: size, result_size: size, repeats: true }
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
        let (operands, steps) = ([std::ptr::null(); MAX_OPERANDS], [0; MAX_OPERANDS]);
        let mut call = Call { operands, steps, out: out.as_ptr(), count };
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
unsafe fn entry<T: Target, F: Function, const DOUBLE: bool>(call: &Call) {
    // SAFETY: passed on to the caller.
    unsafe { T::enter(Loop::<F, DOUBLE>(call, PhantomData)) }
}

struct Loop<'a, F, const DOUBLE: bool>(&'a Call, PhantomData<F>);

impl<F: Function, const DOUBLE: bool> Kernel for Loop<'_, F, DOUBLE> {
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
fn blocks<L: Simd, F: Function>(call: &Call) {
    let Call { mut operands, steps, mut out, count } = *call;
    for _ in 0..count / (BLOCK / if L::DOUBLE { 8 } else { 4 }) {
        for register in 0..BLOCK / size_of::<L::I>() {
            let mut words = [Int::<L>::from(0); MAX_OPERANDS];
            for i in 0..F::ROW.operands.len() {
                // SAFETY: a checked call has a block at each operand.
                words[i].0 = unsafe { operands[i].cast::<L::I>().add(register).read_unaligned() };
            }
            let result = F::apply(words).0;
            // SAFETY: a checked call has room for a block at `out`.
            unsafe { out.cast::<L::I>().add(register).write_unaligned(result) };
        }
        for i in 0..F::ROW.operands.len() {
            operands[i] = operands[i].wrapping_add(steps[i]);
        }
        out = out.wrapping_add(BLOCK);
    }
}
