//! Polynomials whose coefficients depend on the interval that the argument falls in.
//!
//! Each [`Table`] is one coefficient and each index one interval. The f32 polynomials are shorter,
//! so their last tables are empty.

use crate::{Float, Int, Lanes, Table};

/// `c[0] + c[1] t + c[2] t^2 + ...`, where `c[k]` is the entry of `tables[k]` at `index`.
#[inline(always)]
pub(crate) fn polynomial<L: Lanes>(
    t: Float<L>,
    index: Int<L>,
    tables: &'static [Table],
) -> Float<L> {
    if !L::DOUBLE {
        return chain::<L, 0, 1>(t, index, tables);
    }
    let square = t * t;
    let (odd, even) =
        (chain::<L, 1, 2>(square, index, tables), chain::<L, 2, 2>(square, index, tables));
    even.fma(t, odd).fma(t, index.lookup(&tables[0]))
}

/// Horner's rule on every `STRIDE`th table from `FIRST`, twelve at most.
#[inline(always)]
fn chain<L: Lanes, const FIRST: usize, const STRIDE: usize>(
    t: Float<L>,
    index: Int<L>,
    tables: &'static [Table],
) -> Float<L> {
    let mut sum = t;
    // Spelled out: a look-up is small only once its table is known, too late for a loop to unroll.
    macro_rules! steps {
        ($($step:literal)+) => {$(
            let k = FIRST + STRIDE * $step;
            if has::<L>(tables, k) {
                let c = index.lookup(&tables[k]);
                sum = if has::<L>(tables, k + STRIDE) { sum.fma(t, c) } else { c };
            }
        )+};
    }
    debug_assert!(!has::<L>(tables, FIRST + STRIDE * 12));
    steps!(11 10 9 8 7 6 5 4 3 2 1 0);
    sum
}

/// Whether lanes `L` have a coefficient `k`.
#[inline(always)]
fn has<L: Lanes>(tables: &'static [Table], k: usize) -> bool {
    k < tables.len() && (L::DOUBLE || !tables[k].single().is_empty())
}
