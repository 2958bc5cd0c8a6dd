//! Running a job on each matrix of its stack.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicI32, Ordering};

use isobit_ir::Kind;
use isobit_ir::linalg::{Job, Operand, Outcome, Routine, Vectors, fault_word};
use isobit_math::{DefaultRounding, Width};
use isobit_simd::Span;
use smallvec::SmallVec;

use super::cholesky::cholesky;
use super::context::Context;
use super::general_eigen::general_eigen;
use super::least_squares::{Solution, least_squares};
use super::lu::Lu;
use super::matrix::Matrix;
use super::number::{Complex, Number};
use super::qr::Qr;
use super::spectral::{eigen, svd};
use super::{Failure, Result};
use crate::blas::Real;
use crate::threads::zeros;
use crate::{Cpu, Region, Stopped, Team};

/// The nanoseconds of the matrices that a thread takes at a time.
const PIECE: f64 = 20_000.0;

/// Where a result's matrices lie, one after another.
#[derive(Clone, Copy)]
struct Target<'a> {
    region: Region<'a>,
    /// From one to the next. It is 0 for a result that nothing reads.
    bytes: usize,
    shape: [usize; 2],
}

/// One matrix of a job.
struct Instance<'a> {
    job: &'a Job,
    operands: &'a [Region<'a>],
    targets: &'a [Target<'a>],
    index: usize,
}

impl<'a> Instance<'a> {
    fn operand<T: Number>(&self, operand: usize) -> Matrix<'a, T> {
        let Region { span, origin } = self.operands[operand];
        let Operand { shape, strides, stack } = &self.job.operands[operand];
        let byte = origin.wrapping_add_signed(stack.offset(self.index as u64) as isize * 8);
        let strides = strides.map(|words| words as isize / T::PARTS as isize);
        // SAFETY: no routine writes its operands.
        unsafe { Matrix::within(span, byte, shape.map(|extent| extent as usize), strides) }
    }

    /// A vector or a number is one column.
    fn result<T: Number>(&self, result: usize) -> Matrix<'a, T> {
        let Target { region, bytes, shape } = self.targets[result];
        assert!(region.span.is_writable());
        let byte = region.origin.wrapping_add(self.index * bytes);
        // SAFETY: the span may be written.
        unsafe { Matrix::within(region.span, byte, shape, [shape[1] as isize, 1]) }
    }

    fn run<T: Number>(&self, context: &Context) -> Result<()> {
        let a = self.operand::<T>(0);
        let width = Width::holding(self.job.dtype.real().size());
        match self.job.routine {
            Routine::Solve => {
                Lu::new(context, a)?.solve(context, self.result(0), Some(self.operand(1)))
            }
            Routine::Inverse => Lu::new(context, a)?.solve(context, self.result(0), None),
            Routine::Determinant => {
                let (fraction, exponent) = Lu::new(context, a)?.determinant();
                self.result(0).set(0, 0, fraction.map(Real::with_canonical_nan));
                self.result(1).set(0, 0, exponent as f64);
                Ok(())
            }
            Routine::Cholesky => cholesky(context, self.result(0), a),
            Routine::Qr(vectors) => {
                let qr = Qr::new(context, context.copy_of(a)?)?;
                if vectors != Vectors::Omitted {
                    let q = self.result(0);
                    context.copy(q, qr.q().first_columns(context, q.width())?.view())?;
                }
                qr.store_r(context, self.result(1))
            }
            Routine::LeastSquares { cutoff } => {
                let [residuals, rank, values] = [1, 2, 3].map(|result| self.result(result));
                let solution = Solution { x: self.result(0), residuals, rank, values };
                least_squares(context, [a, self.operand(1)], f64::from_bits(cutoff), solution)
            }
            Routine::Eigen(_) => eigen(context, width, a, self.result(0), self.result(1)),
            Routine::GeneralEigen(_) => {
                general_eigen(context, width, a, self.result(0), self.result(1))
            }
            Routine::Svd(_) => {
                svd(context, width, a, self.result(1), [self.result(0), self.result(2)])
            }
        }
    }

    /// Later stages run before the failure is reported, so they must find something definite.
    #[cold]
    fn clear_results(&self) {
        for Target { region, bytes, .. } in self.targets {
            let own = region.span.part(region.origin.wrapping_add(self.index * bytes), *bytes);
            (0..bytes / 8).for_each(|word| own.set(word, 0.0_f64));
        }
    }
}

/// A job with its memory.
struct Stack<'a> {
    job: &'a Job,
    outcomes: &'a [Outcome],
    operands: &'a [Region<'a>],
    /// For each result, and then for the fault word.
    stores: [Option<Region<'a>>; 5],
    fault: AtomicI32,
}

impl Stack<'_> {
    fn run(&self, context: &Context, indices: Range<usize>) -> Result<()> {
        let mut unread = SmallVec::<[Vec<f64>; 4]>::new();
        for (outcome, store) in self.outcomes.iter().zip(&self.stores) {
            unread.push(if store.is_some() {
                Vec::new()
            } else {
                zeros(outcome.words() as usize)?
            });
        }
        let mut targets = SmallVec::<[Target; 4]>::new();
        for ((outcome, store), room) in self.outcomes.iter().zip(&self.stores).zip(&mut unread) {
            let shape =
                [0, 1].map(|axis| outcome.shape.get(axis).map_or(1, |&extent| extent as usize));
            targets.push(match *store {
                Some(region) => Target { region, bytes: 8 * outcome.words() as usize, shape },
                None => Target {
                    region: Region { span: Span::new_mut(room), origin: 0 },
                    bytes: 0,
                    shape,
                },
            });
        }
        for index in indices {
            let instance =
                Instance { job: self.job, operands: self.operands, targets: &targets, index };
            let outcome = match self.job.dtype.kind() {
                Kind::Complex => instance.run::<Complex>(context),
                _ => instance.run::<f64>(context),
            };
            if outcome == Err(Failure::Matrix) {
                instance.clear_results();
                self.fault.fetch_max(fault_word(index as u64), Ordering::Relaxed);
            } else {
                outcome?;
            }
        }
        Ok(())
    }
}

/// Runs `job` on the memory of its operands. Each of `stores` gets the result with its number, where the
/// one after the last is the fault word.
///
/// # Safety
/// No store overlaps another, or an operand.
///
/// # Panics
/// If a region lacks an element that is read or written.
pub unsafe fn factorise<'a>(
    cpu: Cpu,
    job: &Job,
    operands: &[Region],
    stores: impl Iterator<Item = (usize, Region<'a>)>,
    team: Team,
) -> std::result::Result<(), Stopped> {
    let _rounding = DefaultRounding::enter();
    let outcomes = job.outcomes();
    let mut stack =
        Stack { job, outcomes: &outcomes, operands, stores: [None; 5], fault: AtomicI32::new(0) };
    for (result, region) in stores {
        stack.stores[result] = Some(region);
    }
    let context = Context::new(cpu, team);
    let count = job.count() as usize;
    let time = job.nanoseconds();
    // Threads gain more from a matrix each than from sharing one, if there are enough to go round.
    let outcome = if count == 1 || count < team.threads && time > 100.0 * PIECE {
        stack.run(&context, 0..count)
    } else {
        let grain = if cpu.stressed { 1 } else { (PIECE / time).ceil() as usize };
        context
            .in_pieces(team.threads, count, grain, &|context, indices| stack.run(context, indices))
    };
    if let Err(Failure::Stopped(reason)) = outcome {
        return Err(reason);
    }
    if let Some(Region { span, origin }) = stack.stores[outcomes.len()] {
        span.skip(origin).set(0, stack.fault.into_inner());
    }
    Ok(())
}
