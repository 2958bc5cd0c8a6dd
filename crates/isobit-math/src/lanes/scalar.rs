//! One lane in plain Rust: the twin that every other back end is tested against.

use super::{Lanes, Rounding, Vector};
use crate::{Table, vector_control_flow};

/// Defines primitives from one-line bodies.
#[macro_export]
macro_rules! primitives {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name($($arg: $type),*) -> $result {
            $body
        }
    )+};
}

/// `truth`, with its origin hidden where LLVM would turn `(a > c) | (b > c)` into `fmaxnm(a, b) > c`.
/// That is false if either is a signalling NaN.
#[inline(always)]
fn opaque(truth: bool) -> bool {
    if cfg!(target_arch = "aarch64") { std::hint::black_box(truth) } else { truth }
}

macro_rules! scalar {
    ($name:ident, $f:ident, $i:ident, $u:ident, $entries:ident) => {
        #[doc = concat!("One `", stringify!($f), "`.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl Lanes for $name {
            const DOUBLE: bool = size_of::<$f>() == 8;
            type F = $f;
            type I = $i;
            type M = bool;

            primitives! {
                float(value: f64) -> $f = value as $f;
                add(a: $f, b: $f) -> $f = a + b;
                sub(a: $f, b: $f) -> $f = a - b;
                mul(a: $f, b: $f) -> $f = a * b;
                div(a: $f, b: $f) -> $f = a / b;
                fma(a: $f, b: $f, c: $f) -> $f = a.mul_add(b, c);
                sqrt(a: $f) -> $f = a.sqrt();
                neg(a: $f) -> $f = -a;
                abs(a: $f) -> $f = a.abs();
                round(a: $f, mode: Rounding) -> $f = match mode {
                    Rounding::Down => a.floor(),
                    Rounding::Up => a.ceil(),
                    Rounding::Zero => a.trunc(),
                    Rounding::Nearest => a.round_ties_even(),
                };
                lt(a: $f, b: $f) -> bool = a < b;
                le(a: $f, b: $f) -> bool = a <= b;
                eq(a: $f, b: $f) -> bool = a == b;
                select(mask: bool, a: $f, b: $f) -> $f = if mask { a } else { b };
                to_bits(a: $f) -> $i = a.to_bits() as $i;
                from_bits(a: $i) -> $f = $f::from_bits(a as $u);
                to_float(a: $i) -> $f = a as $f;
                to_int(a: $f) -> $i = a as $i;
                lookup(table: &'static Table, index: $i) -> $f =
                    table.$entries()[index as usize & (table.$entries().len() - 1)];
                int(value: i64) -> $i = value as $i;
                int_add(a: $i, b: $i) -> $i = a.wrapping_add(b);
                int_sub(a: $i, b: $i) -> $i = a.wrapping_sub(b);
                int_mul(a: $i, b: $i) -> $i = a.wrapping_mul(b);
                int_div(a: $i, b: $i) -> $i = (a as $u).checked_div(b as $u).unwrap_or(0) as $i;
                and(a: $i, b: $i) -> $i = a & b;
                or(a: $i, b: $i) -> $i = a | b;
                xor(a: $i, b: $i) -> $i = a ^ b;
                shl(a: $i, count: $i) -> $i = a.wrapping_shl(count as u32);
                shr(a: $i, count: $i) -> $i = (a as $u).wrapping_shr(count as u32) as $i;
                sar(a: $i, count: $i) -> $i = a.wrapping_shr(count as u32);
                int_lt(a: $i, b: $i) -> bool = a < b;
                int_eq(a: $i, b: $i) -> bool = a == b;
                int_select(mask: bool, a: $i, b: $i) -> $i = if mask { a } else { b };
                both(a: bool, b: bool) -> bool = opaque(a) & b;
                either(a: bool, b: bool) -> bool = opaque(a) | b;
                not(a: bool) -> bool = !a;
            }
            vector_control_flow!();
        }

        impl Vector for $name {
            primitives! { any(mask: bool) -> bool = mask; }
        }
    };
}

scalar!(Scalar32, f32, i32, u32, single);
scalar!(Scalar64, f64, i64, u64, double);
