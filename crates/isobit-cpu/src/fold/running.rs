//! [`Running`] statistics whose fields are kept in memory, a row for each.

use isobit_math::Float;
use isobit_math::exact_sum::running::{FIELDS, Running};
use isobit_simd::Simd;

/// The state of the lanes from `lane` on.
#[inline(always)]
pub fn load<D: Simd, const N: usize>(fields: &[[f64; N]; FIELDS], lane: usize) -> Running<D> {
    let mut loaded = [Float::from(0.0); FIELDS];
    for i in 0..FIELDS {
        loaded[i] = D::load_float(&fields[i][lane..]);
    }
    Running::from_fields(loaded)
}

/// The inverse of [`load`].
#[inline(always)]
pub fn store<D: Simd, const N: usize>(
    running: Running<D>,
    fields: &mut [[f64; N]; FIELDS],
    lane: usize,
) {
    let values = running.fields();
    for i in 0..FIELDS {
        D::store(&mut fields[i][lane..], values[i].bits());
    }
}

/// Evaluates `$body` with `$name` a constant statistic, so that each compiles to its own loop.
macro_rules! for_statistic {
    ($statistic:expr, $name:ident => $body:expr) => {
        match $statistic {
            Statistic::Sum => {
                let $name = Statistic::Sum;
                $body
            }
            Statistic::Dot => {
                let $name = Statistic::Dot;
                $body
            }
            Statistic::Mean => {
                let $name = Statistic::Mean;
                $body
            }
            Statistic::Norm => {
                let $name = Statistic::Norm;
                $body
            }
            Statistic::Variance(ddof) => {
                let $name = Statistic::Variance(ddof);
                $body
            }
            Statistic::Deviation(ddof) => {
                let $name = Statistic::Deviation(ddof);
                $body
            }
        }
    };
}
pub(crate) use for_statistic;
