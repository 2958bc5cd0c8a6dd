//! gemv of one block with no copying: thin and small matrices, and stacks of them.

use std::ops::Range;

use isobit_ir::product::BLOCK;
use isobit_simd::Span;

use super::dots::{ColumnDots, Dots, MOST_ROWS};
use super::grid::Grid;
use super::kernels::Kernels;
use super::operand::ProductFloat;
use super::{BoundProduct, SharedProduct, pieces, with_buffers};
use crate::{Memory, Stopped, Team};

/// Columns that are runs are read a few cache lines of each in turn. That suits at most so many of
/// them, or a matrix of at most so many bytes; a larger one is better read in long streams.
const MOST_COLUMNS: usize = 64;
const CACHED_BYTES: usize = 1 << 20;

/// Which axis of the matrix is a run.
#[derive(Clone, Copy)]
enum Runs {
    Rows,
    Columns,
}

/// Computes a gemv if it suits. Otherwise it gives `None`.
pub fn run<'a>(
    call: &SharedProduct<'a>,
    memory: &Memory<'a>,
    team: Team,
) -> Option<Result<(), Stopped>> {
    let kernels = &Kernels::of_floats(call.cpu.isa, call.product.width());
    let size = kernels.size;
    let k = call.k;
    // As in `gemv`, `a` is the vector, and the lines of `b` are the matrix's rows.
    let job = call.job(memory, true);
    let m = job.b.count();
    let x = job.a.grid(kernels)?;
    let a = job.b.grid(kernels)?;
    let is_run = |stride: isize| stride == size as isize;
    let runs = if job.b.parts > 1 || !(1..=BLOCK as usize).contains(&k) {
        return None;
    } else if m > 1
        && is_run(a.row)
        && (k <= MOST_COLUMNS || m.saturating_mul(k * size) <= CACHED_BYTES)
    {
        Runs::Columns
    } else if is_run(a.column) && is_run(x.column) {
        Runs::Rows
    } else {
        return None;
    };
    // The work is the rows of all the matrices, or whole matrices if several fit one call.
    let batch = call.product.out.batch.size() as usize;
    let is_stack = 2 * m <= MOST_ROWS;
    let units = if is_stack { batch } else { batch * m };
    let cycles = (batch * m).saturating_mul(k * size / 16 + 4);
    let grain =
        call.grain(units, cycles).next_multiple_of(if is_stack { 1 } else { kernels.tile as u64 });
    Some(call.team(team, cycles).try_share(memory, 0..units as u64, grain, |memory, work| {
        let job = &call.job(memory, true);
        with_buffers::<u8, 1>([MOST_ROWS * size], 0, |[sums], _| {
            let mut multiply = |matrices: Range<usize>, rows: Range<usize>| match size {
                8 => multiply::<f64>(job, kernels, runs, [matrices, rows], sums),
                _ => multiply::<f32>(job, kernels, runs, [matrices, rows], sums),
            };
            for piece in work {
                if is_stack {
                    job.stacks(piece, MOST_ROWS / m).for_each(|stack| multiply(stack, 0..m));
                    continue;
                }
                let Range { start, end } = piece.start as usize..piece.end as usize;
                for matrix in start / m..end.div_ceil(m) {
                    let own = start.saturating_sub(matrix * m)..m.min(end - matrix * m);
                    pieces(own, MOST_ROWS).for_each(|rows| multiply(matrix..matrix + 1, rows));
                }
            }
            Ok(())
        })
    }))
}

/// Computes and stores some rows of some evenly spaced matrices.
fn multiply<T: ProductFloat>(
    job: &BoundProduct,
    kernels: &Kernels,
    runs: Runs,
    [matrices, rows]: [Range<usize>; 2],
    sums: &mut [u8],
) {
    let [x, a] = [job.a, job.b].map(|operand| {
        operand.matrix(matrices.start).grid(kernels).expect("the matrices of a batch lie alike")
    });
    let a = a.at(rows.start, 0);
    let shape = [matrices.len(), rows.len(), job.b.steps.size() as usize];
    let sums = bytemuck::cast_slice_mut::<_, T>(sums);
    match runs {
        Runs::Rows => kernels.isa.run(Dots { shape, parts: 1, a, x, sums }),
        Runs::Columns => kernels.isa.run(ColumnDots { shape, a, x, sums }),
    }
    let pitch = rows.len() * kernels.size;
    let totals =
        Grid { matrix: pitch as isize, ..Grid::of_rows(Span::new(sums), pitch, kernels.size) };
    job.store(kernels, matrices, [0..1, rows], totals);
}
