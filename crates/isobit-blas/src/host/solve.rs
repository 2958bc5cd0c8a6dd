//! [`Solve`]: a task is one column. Each element takes its terms in the order in which their unknowns
//! are found, whether `a` is walked down its columns or along its rows.

use std::ops::Range;

use isobit::{Device, Triangle};

use super::number::{Components, StoredReal};
use super::{HostLoop, ordered, share};
use crate::Diagonal;
use crate::jobs::Solve;
use crate::matrix::Form;

pub fn solve(device: &Device, job: &Solve) {
    let [n, columns] = job.b.shape;
    let [lowest, highest] = job.a.diagonals;
    let operations = (n * columns).saturating_mul(n.min(highest - lowest + 1));
    share(device, job.b.dtype, job, columns, operations);
}

impl HostLoop for Solve<'_> {
    #[inline(always)]
    unsafe fn run<S: StoredReal, const P: usize>(&self, tasks: Range<i64>) {
        let a = self.a.strict();
        let b = &self.b;
        let all = 0..self.b.shape[0];
        let forward = a.triangle == Triangle::Lower;
        let down = a.runs_down();
        for column in tasks {
            for k in ordered(all.clone(), forward) {
                // SAFETY: each element of `a` is stored, and the column of `b` is this task's.
                unsafe {
                    let mut x = Components::<S, P>::of(b, k, column);
                    if !down {
                        for j in ordered(a.columns_in(&(k..k + 1)), forward) {
                            x = x.plus_product(
                                Components::of(&a, k, j).negated(),
                                Components::of(b, j, column),
                            );
                        }
                    }
                    if a.form == Form::Triangular(Diagonal::Stored) {
                        x = x.over(Components::of(&a, k, k));
                    }
                    x.store(Components::<S, P>::place(b, k, column));
                    let rows = if down { a.rows_in(k, &all) } else { 0..0 };
                    let from = Components::<S, P>::place(&a, rows.start, k);
                    let to = Components::<S, P>::place(b, rows.start, column);
                    macro_rules! walk {
                        ($a_stride:expr, $b_stride:expr) => {
                            for i in 0..(rows.end - rows.start) as isize {
                                let element =
                                    Components::load(from.offset(i * $a_stride), a.conjugate);
                                let to = to.offset(i * $b_stride);
                                Components::load(to, false)
                                    .plus_product(element.negated(), x)
                                    .store(to);
                            }
                        };
                    }
                    match [a.strides[0], b.strides[0]] {
                        [1, 1] => walk!(1, 1),
                        [a_stride, b_stride] => walk!(a_stride as isize, b_stride as isize),
                    }
                }
            }
        }
    }
}
