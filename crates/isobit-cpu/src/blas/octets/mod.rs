//! The loops that factorisations need besides gemm and trsm. They take eight f64 at a time on every
//! instruction set, so their sums have one order: eight chains, added half onto half.
//!
//! A matrix here has columns that are runs, unless a routine says otherwise.
#![allow(clippy::missing_safety_doc, clippy::needless_range_loop)]

mod copy;
mod products;
mod vectors;

use isobit_simd::{Isa, Kernel, Simd};

pub use self::copy::copy;
pub use self::products::{Start, dots, hermitian_product, subtract_outer, subtract_product};
pub use self::vectors::{divide, largest_part, pivot, pole_sums, sum_of_squares};
use super::register::{MOST_LANES, Register, add_across};

/// The f64 in an octet.
pub const LANES: usize = 8;

/// Evaluates `$body` with `$V` as the [`Register`] of eight f64 that `$isa` has.
macro_rules! with_octets {
    (@as $type:ty, $V:ident => $body:expr) => {
        std::convert::identity(
            #[inline(always)]
            move || {
                type $V = $type;
                $body
            },
        )
    };
    ($isa:expr, $V:ident => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let work = $crate::blas::octets::ByWidth(
            with_octets!(@as std::arch::x86_64::__m512d, $V => $body),
            with_octets!(@as $crate::blas::register::Twice<std::arch::x86_64::__m256d>, $V => $body),
            with_octets!(@as [f64; 8], $V => $body),
        );
        #[cfg(not(target_arch = "x86_64"))]
        let work = $crate::blas::octets::Inlined(with_octets!(@as [f64; 8], $V => $body));
        $isa.run(work)
    }};
}
use with_octets;

/// Closures for AVX-512, for AVX2, and for any processor.
#[cfg(target_arch = "x86_64")]
struct ByWidth<A, B, C>(A, B, C);

#[cfg(target_arch = "x86_64")]
impl<R, A: FnOnce() -> R, B: FnOnce() -> R, C: FnOnce() -> R> Kernel for ByWidth<A, B, C> {
    type Output = R;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> R {
        if const { D::LANES == 8 } {
            self.0()
        } else if const { D::LANES == 4 } {
            self.1()
        } else {
            self.2()
        }
    }
}

struct Inlined<F>(F);

impl<R, F: FnOnce() -> R> Kernel for Inlined<F> {
    type Output = R;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> R {
        self.0()
    }
}

/// Runs elementwise loops, which the compiler vectorises, with the instructions of `isa`. The closure
/// must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(isa: Isa, work: impl FnOnce() -> R) -> R {
    isa.run(Inlined(work))
}

/// An octet whose element `i`, of `parts` lanes, is the sum of the elements of `octets[i]`.
#[inline(always)]
fn totals<V: Register, const N: usize>(octets: [V; N], parts: usize) -> V {
    let mut square = [V::zero(); MOST_LANES];
    square[..N].copy_from_slice(&octets);
    add_across(square, parts)
}

#[inline(always)]
fn lanes_of<V: Register<Real = f64>>(octet: V) -> [f64; LANES] {
    let mut lanes = [0.0; LANES];
    // SAFETY: there is room for as many lanes as any register of f64 has.
    unsafe { octet.store(lanes.as_mut_ptr()) };
    lanes
}

/// Evaluates `$body` for each octet of the reals in `$range`, with `$at` its first real and `$lanes`
/// their number. Whole octets have a loop of their own.
macro_rules! each_octet {
    ($range:expr, $at:ident, $lanes:ident => $body:expr) => {{
        let std::ops::Range { start: mut $at, end } = $range;
        while $at + LANES <= end {
            let $lanes = LANES;
            $body;
            $at += LANES;
        }
        if $at < end {
            let $lanes = (end - $at) % LANES;
            $body;
        }
    }};
}
use each_octet;
