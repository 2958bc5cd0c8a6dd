//! [`Map`]: a task is a rectangle, which is walked column by column.

use std::ops::Range;

use isobit::{Device, Isa};
use isobit_cpu::blas::{self as kernels, Element, Real};

use super::number::{Components, ComputedReal, StoredReal};
use super::{HostLoop, piece, pieces, rounded, share, share_tasks, with_element};
use crate::ZERO;
use crate::jobs::{Map, Operation};

/// The elements of a task, and its rows if an operand runs the other way.
const AREA: i64 = 1 << 14;
const TRANSPOSING: i64 = 32;

struct Rectangles<'a> {
    map: &'a Map<'a>,
    size: [i64; 2],
    /// The tasks in a column of them.
    down: i64,
}

pub fn map(device: &Device, map: &Map) {
    let [rows, columns] = map.z.shape;
    let Map { z, x, .. } = map;
    let elements = rows.saturating_mul(columns);
    let size = match elements {
        ..=AREA => z.shape,
        _ if !x.runs_down() && x.strides[1] != 0 => [TRANSPOSING, AREA / TRANSPOSING],
        _ => [rows.min(AREA), AREA / rows.min(AREA)],
    };
    let job = Rectangles { map, size, down: pieces(size[0], rows) };
    // Netlib allows an increment of 0, with which each step needs the one before it.
    let is_serial = z.strides[0] == 0 || x.strides[0] == 0 && columns == 1;
    let tasks = job.down * pieces(size[1], columns);
    let operations = if is_serial { 0 } else { elements };
    if !map.operation.has_kernel() || z.dtype == isobit::DType::F16 {
        return share(device, z.dtype, &job, tasks, operations);
    }
    share_tasks(device, tasks, operations, &|tasks| {
        // SAFETY: the operands have this type, and each task is given out once.
        with_element!(z.dtype, T => unsafe { job.run_kernels::<T>(device.isa(), tasks) });
    });
}

impl Operation {
    /// Whether [`isobit_cpu::blas`] has it.
    #[inline(always)]
    fn has_kernel(self) -> bool {
        matches!(self, Self::Copy | Self::Swap | Self::Scale | Self::Add | Self::Rotate)
    }
}

impl Rectangles<'_> {
    /// The rows and the columns of a task.
    #[inline(always)]
    fn rectangle(&self, task: i64) -> [Range<i64>; 2] {
        let (row, column) =
            if self.down == 1 { (0, task) } else { (task % self.down, task / self.down) };
        let shape = self.map.z.shape;
        [piece(row, self.size[0], shape[0]), piece(column, self.size[1], shape[1])]
    }

    /// Does tasks of an operation that [has a kernel](Operation::has_kernel).
    unsafe fn run_kernels<T: Element>(&self, isa: Isa, tasks: Range<i64>) {
        let Map { operation, alpha, beta, .. } = *self.map;
        let h = [alpha, beta].map(|row| [row.re, row.im].map(<T::Real as Real>::rounded));
        let alpha = rounded::<T>(alpha);
        let beta = (beta != ZERO).then(|| rounded::<T>(beta));
        for [all, columns] in tasks.map(|task| self.rectangle(task)) {
            for j in columns {
                let rows = self.map.z.rows_in(j, &all);
                let rows = rows.start as usize..rows.end.max(rows.start) as usize;
                let z = self.map.z.raw_column(j).part(&rows);
                let x = self.map.x.raw_column(j).part(&rows);
                // SAFETY: the caller's terms, and these rows are stored.
                unsafe {
                    match operation {
                        Operation::Copy => kernels::copy(x, z),
                        Operation::Swap => kernels::swap(isa, z, x),
                        Operation::Scale => kernels::scal(isa, alpha, z),
                        Operation::Add => kernels::axpby(isa, alpha, x, beta, z),
                        _ => kernels::rot(isa, z, x, h),
                    }
                }
            }
        }
    }

    /// Calls `work` with the places of each element in `z`, `x` and `y`. Runs that have one of the
    /// `usual` strides get a loop of their own, which becomes vector code.
    #[inline(always)]
    fn each<S: StoredReal, const P: usize, const N: usize>(
        &self,
        task: i64,
        usual: [[i64; 3]; N],
        work: impl Fn([*mut [S; P]; 3]),
    ) {
        let Map { z, x, y, .. } = self.map;
        let [all, columns] = self.rectangle(task);
        let strides = [z.strides[0], x.strides[0], y.strides[0]];
        for j in columns {
            let rows = z.rows_in(j, &all);
            let place = |matrix| Components::<S, P>::place(matrix, rows.start, j);
            let starts = [place(z), place(x), place(y)];
            macro_rules! walk {
                ($strides:expr) => {
                    for i in 0..rows.end - rows.start {
                        let at = |k: usize| starts[k].wrapping_offset((i * $strides[k]) as isize);
                        work([at(0), at(1), at(2)]);
                    }
                };
            }
            let is_wide = size_of::<S>() > 2;
            if is_wide && N > 0 && strides == usual[0] {
                walk!(usual[0]);
            } else if is_wide && N > 1 && strides == usual[N / 2] {
                walk!(usual[N / 2]);
            } else if is_wide && N > 2 && strides == usual[N - 1] {
                walk!(usual[N - 1]);
            } else {
                walk!(strides);
            }
        }
    }
}

impl HostLoop for Rectangles<'_> {
    #[inline(always)]
    unsafe fn run<S: StoredReal, const P: usize>(&self, tasks: Range<i64>) {
        let Map { operation, alpha, beta, .. } = *self.map;
        let conjugate_x = self.map.x.conjugate;
        let conjugate_y = self.map.y.conjugate;
        let [[h11, h12], [h21, h22]] =
            [alpha, beta].map(|row| [row.re, row.im].map(<S::Real as ComputedReal>::rounded));
        let reads = beta != ZERO;
        let alpha = Components::<S, P>::factor(alpha);
        let beta = Components::factor(beta);
        // Adding -0 changes nothing.
        let nothing = Components::<S, P>::zero().negated();
        for task in tasks {
            macro_rules! each {
                ($usual:expr, $places:pat => $body:block) => {
                    self.each::<S, P, _>(
                        task,
                        $usual,
                        #[inline(always)]
                        // SAFETY: the places are those of stored elements.
                        |$places| unsafe { $body },
                    )
                };
            }
            match operation {
                // Left to the kernels, and so not compiled here.
                _ if size_of::<S>() > 2 && operation.has_kernel() => {}
                Operation::Clear => each!([[1; 3]], [z, ..] => {
                    z.write_unaligned([S::default(); P]);
                }),
                Operation::MakeReal => each!([], [z, ..] => {
                    z.cast::<S>().add(P - 1).write_unaligned(S::default());
                }),
                Operation::Copy => each!([], [z, x, _] => {
                    let mut element = x.read_unaligned();
                    if P == 2 && conjugate_x {
                        element[P - 1] = -element[P - 1];
                    }
                    z.write_unaligned(element);
                }),
                Operation::Swap => each!([], [z, x, _] => {
                    let old = z.read_unaligned();
                    z.write_unaligned(x.read_unaligned());
                    x.write_unaligned(old);
                }),
                Operation::Scale => each!([], [z, ..] => {
                    Components::load(z, false).scaled(alpha).store(z);
                }),
                Operation::Add => each!([], [z, x, _] => {
                    let old = if reads { Components::load(z, false).scaled(beta) } else { nothing };
                    old.plus_scaled(alpha, Components::load(x, conjugate_x)).store(z);
                }),
                Operation::AddProduct => each!([[1; 3], [1, 1, 0], [1, 0, 1]], [z, x, y] => {
                    let old = if reads { Components::load(z, false).scaled(beta) } else { nothing };
                    let y = Components::load(y, conjugate_y).scaled(alpha);
                    old.plus_product(Components::load(x, conjugate_x), y).store(z);
                }),
                Operation::Rotate => each!([], [z, x, _] => {
                    let (first, second) = (Components::load(z, false), Components::load(x, false));
                    first.times_real(h21).plus_real_product(h22, second).store(x);
                    second.times_real(h12).plus_real_product(h11, first).store(z);
                }),
            }
        }
    }
}
