//! The [jobs](crate::jobs) on the host. [`typed`] hands the usual ones to tuned kernels. The rest,
//! such as f16 and band or packed storage, are plain loops that the compiler turns into vector code.
//!
//! They reach elements through pointers. That is sound because a [`Matrix`](crate::Matrix) has all
//! its stored elements inside its memory, and each loop keeps to those.
#![allow(unsafe_code)]

mod chains;
mod map;
mod number;
mod reduce;
mod solve;
mod typed;

use std::marker::PhantomData;
use std::ops::Range;

pub use chains::chains;
use isobit::{DType, Device, f16};
use isobit_cpu::{Shared, Team};
use isobit_simd::{Kernel, Simd};
pub use map::map;
use number::StoredReal;
pub use number::{read, write};
pub use reduce::{reduce, reduce_in_one_pass};
pub use solve::solve;
pub(crate) use typed::with_element;
pub use typed::{
    gemm, matrix_times_matrix, matrix_times_vector, rounded, small_triangle, survives, trmv,
};

/// The operations that are worth waking a thread for.
const PIECE: i64 = 1 << 16;

/// Work in tasks that write different elements.
trait HostLoop {
    /// Does some tasks, on elements that are `P` numbers of `S`.
    ///
    /// # Safety
    /// The operands are on the host and have that type, and no other thread has these tasks.
    unsafe fn run<S: StoredReal, const P: usize>(&self, tasks: Range<i64>);
}

struct TypedTasks<'a, J, S, const P: usize>(&'a J, Range<i64>, PhantomData<S>);

impl<J: HostLoop, S: StoredReal, const P: usize> Kernel for TypedTasks<'_, J, S, P> {
    type Output = ();
    #[inline(always)]
    fn run<Single: Simd, Double: Simd>(self) {
        // SAFETY: `share` chose the type, and gives each task out once.
        unsafe { self.0.run::<S, P>(self.1) }
    }
}

/// Does all the tasks of a job on operands of `dtype`, with as many threads as its operations keep busy.
#[inline]
fn share<J: HostLoop>(device: &Device, dtype: DType, job: &J, tasks: i64, operations: i64) {
    let isa = device.isa();
    let work = |tasks: Range<i64>| match dtype {
        DType::F16 => isa.run(TypedTasks::<J, f16, 1>(job, tasks, PhantomData)),
        DType::F32 => isa.run(TypedTasks::<J, f32, 1>(job, tasks, PhantomData)),
        DType::F64 => isa.run(TypedTasks::<J, f64, 1>(job, tasks, PhantomData)),
        DType::C64 => isa.run(TypedTasks::<J, f32, 2>(job, tasks, PhantomData)),
        _ => isa.run(TypedTasks::<J, f64, 2>(job, tasks, PhantomData)),
    };
    share_tasks(device, tasks, operations, &work);
}

#[inline]
fn share_tasks(device: &Device, tasks: i64, operations: i64, work: &dyn Fn(Range<i64>)) {
    match device.threads().min((operations / PIECE) as usize) {
        0 | 1 => work(0..tasks),
        threads => together(threads, tasks as u64, work),
    }
}

fn together(threads: usize, tasks: u64, work: &dyn Fn(Range<i64>)) {
    // SAFETY: a job is only read, and its tasks write different elements.
    let work = unsafe { Shared::new(work) };
    let team = Team { threads, interrupt: None };
    let grain = tasks / (16 * threads as u64);
    // A team with no interrupt always finishes.
    _ = team.for_each(0..tasks, grain, |piece| work.get()(piece.start as i64..piece.end as i64));
}

/// Piece `index` of `0..len`, whose pieces have `size` positions.
#[inline(always)]
fn piece(index: i64, size: i64, len: i64) -> Range<i64> {
    index * size..len.min((index + 1) * size)
}

/// The number of such pieces.
#[inline(always)]
fn pieces(size: i64, len: i64) -> i64 {
    if len <= size { 1 } else { (len + size - 1) / size }
}

/// The positions of `range`, ascending if `forward` and else descending.
#[inline(always)]
fn ordered(range: Range<i64>, forward: bool) -> impl Iterator<Item = i64> {
    let last = range.start + range.end - 1;
    range.map(move |position| if forward { position } else { last - position })
}
