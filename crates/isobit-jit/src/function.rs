//! A generated function, and calling it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::convention::Entry;
use crate::executable::Executable;
use crate::fallback::Fallback;
use crate::machine::Allocated;

/// Why there is no function. The caller interprets instead.
#[derive(Debug)]
pub enum Error {
    /// The system gave no executable memory.
    Refused(std::io::Error),
    /// Its frame, its constants or its jumps are beyond what an instruction reaches.
    TooLarge,
    /// The assembler did not take an instruction, which is a fault of the generator's.
    Encoding(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Refused(error) => write!(f, "there is no executable memory: {error}"),
            Self::TooLarge => write!(f, "the program is too large to compile"),
            Self::Encoding(reason) => write!(f, "an instruction cannot be encoded: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

/// A cache line, which is as aligned as any register needs.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// The lines of the largest frame that lies on the stack: under a page, so that it needs no probe.
const STACKED: usize = 60;

thread_local! {
    /// The thread's larger frame, kept between calls.
    static FRAME: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// Machine code with its constants. Dropping it frees them.
#[derive(Debug)]
pub struct Function {
    code: Executable,
    pool: Vec<Line>,
    arguments: usize,
    frame_lines: usize,
    /// The code holds their addresses.
    _fallbacks: Vec<Arc<Fallback>>,
}

impl Function {
    pub(crate) fn new(
        code: &[u8],
        allocated: &Allocated,
        arguments: usize,
        fallbacks: Vec<Arc<Fallback>>,
    ) -> Result<Self, Error> {
        let line = |bytes: &[u8]| {
            let mut line = Line([0; _]);
            line.0[..bytes.len()].copy_from_slice(bytes);
            line
        };
        Ok(Self {
            code: Executable::new(code).map_err(Error::Refused)?,
            pool: allocated.pool.chunks(size_of::<Line>()).map(line).collect(),
            arguments,
            frame_lines: allocated.frame.div_ceil(size_of::<Line>()),
            _fallbacks: fallbacks,
        })
    }

    /// Runs it, with the thread's present rounding mode. It gives 0 unless it
    /// [returns early](crate::Builder::return_if).
    ///
    /// # Safety
    /// With these arguments, the program's every access to memory and every call is valid.
    ///
    /// # Panics
    /// Unless there are as many arguments as it was built for.
    #[inline]
    pub unsafe fn call(&self, arguments: &[u64]) -> u64 {
        assert_eq!(arguments.len(), self.arguments, "the arguments of a generated function");
        if self.frame_lines > STACKED {
            // SAFETY: the caller's terms.
            return unsafe { self.call_with_large_frame(arguments) };
        }
        let mut frame = MaybeUninit::<[Line; STACKED]>::uninit();
        // SAFETY: the frame is large enough; the rest is the caller's terms.
        unsafe { self.enter(arguments, frame.as_mut_ptr().cast()) }
    }

    /// # Safety
    /// That of [`Function::call`].
    #[inline(never)]
    unsafe fn call_with_large_frame(&self, arguments: &[u64]) -> u64 {
        let mut frame = FRAME.take();
        frame.reserve_exact(self.frame_lines);
        // SAFETY: the frame is large enough; the rest is the caller's terms.
        let result = unsafe { self.enter(arguments, frame.as_mut_ptr()) };
        FRAME.set(frame);
        result
    }

    /// # Safety
    /// That of [`Function::call`], and `frame` has room for `frame_lines`.
    #[inline]
    unsafe fn enter(&self, arguments: &[u64], frame: *mut Line) -> u64 {
        // SAFETY: the frame begins with room for the arguments. Every back end's code has this
        // signature, and a target exists only for instructions that the processor has.
        unsafe {
            std::ptr::copy_nonoverlapping(arguments.as_ptr(), frame.cast(), arguments.len());
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.entry());
            entry(frame.cast(), self.pool.as_ptr().cast())
        }
    }
}
