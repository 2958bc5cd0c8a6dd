//! Two registers as one, so that two dependency chains are in flight.

use std::marker::PhantomData;

use isobit_math::lanes::Rounding;
use isobit_math::{Lanes, Table, Vector, primitives, vector_control_flow};

use super::Simd;

/// Twice the lanes of `L`.
#[derive(Clone, Copy)]
pub(crate) struct Twice<L>(PhantomData<L>);

macro_rules! on_both {
    ($($name:ident($($arg:ident: $type:ident),+) -> $result:ident;)+) => {
        primitives! {$(
            $name($($arg: Self::$type),+) -> Self::$result =
                [L::$name($($arg[0]),+), L::$name($($arg[1]),+)];
        )+}
    };
}

impl<L: Simd> Lanes for Twice<L> {
    const DOUBLE: bool = L::DOUBLE;
    type F = [L::F; 2];
    type I = [L::I; 2];
    type M = [L::M; 2];

    primitives! {
        float(value: f64) -> Self::F = [L::float(value), L::float(value)];
        int(value: i64) -> Self::I = [L::int(value), L::int(value)];
        round(a: Self::F, mode: Rounding) -> Self::F = [L::round(a[0], mode), L::round(a[1], mode)];
        lookup(table: &'static Table, index: Self::I) -> Self::F =
            [L::lookup(table, index[0]), L::lookup(table, index[1])];
    }
    on_both! {
        add(a: F, b: F) -> F; sub(a: F, b: F) -> F; mul(a: F, b: F) -> F; div(a: F, b: F) -> F;
        fma(a: F, b: F, c: F) -> F; sqrt(a: F) -> F; neg(a: F) -> F; abs(a: F) -> F;
        lt(a: F, b: F) -> M; le(a: F, b: F) -> M; eq(a: F, b: F) -> M;
        select(mask: M, a: F, b: F) -> F; lesser(a: F, b: F) -> F; greater(a: F, b: F) -> F;
        to_bits(a: F) -> I; from_bits(a: I) -> F; to_float(a: I) -> F; to_int(a: F) -> I;
        int_add(a: I, b: I) -> I; int_sub(a: I, b: I) -> I;
        int_mul(a: I, b: I) -> I; int_div(a: I, b: I) -> I;
        and(a: I, b: I) -> I; or(a: I, b: I) -> I; xor(a: I, b: I) -> I;
        shl(a: I, count: I) -> I; shr(a: I, count: I) -> I; sar(a: I, count: I) -> I;
        int_lt(a: I, b: I) -> M; int_eq(a: I, b: I) -> M; int_select(mask: M, a: I, b: I) -> I;
        both(a: M, b: M) -> M; either(a: M, b: M) -> M; not(a: M) -> M;
    }
    vector_control_flow!();
}

impl<L: Simd> Vector for Twice<L> {
    primitives! { any(mask: Self::M) -> bool = L::any(L::either(mask[0], mask[1])); }
}

impl<L: Simd> Simd for Twice<L> {}
