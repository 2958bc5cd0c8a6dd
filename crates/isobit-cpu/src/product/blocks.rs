//! How a gemm is cut for the caches and the threads. None of it changes a result.

use isobit_ir::product::{BLOCK, Order, Sizes};
use isobit_math::Width;
use isobit_simd::Isa;

use super::kernels::{Kernels, Words};
use super::macro_kernel::Lookahead;
use super::operand::MatrixView;
use super::tile::{HEIGHT, LOW};
use super::{BoundProduct, SharedProduct};

/// An operand whose steps span at most so many bytes stays in the first-level cache as it is.
const NEAR: usize = 32 << 10;
/// With at most so many rows, packing `b` costs more than it saves.
const FEW_ROWS: usize = 4 * HEIGHT;
/// With at most so many rows, waiting for `b` to come from memory is a large part of the time.
const SOME_ROWS: usize = 256;
/// So many steps of `a` are read where they lie, however far apart: their cache lines are few.
const FEW_STEPS: usize = 64;
/// So are any number of steps that lie at most so many bytes apart, as in the transpose of a tall
/// matrix. Transposing them would take longer than multiplying does.
const NARROW: usize = 512;
/// The steps and the bytes of each that are read together, where a large `b` is read in place. Few
/// long rows are streams that the processor can prefetch.
const STREAMS: usize = 16;
const STREAM_BYTES: usize = 16 << 10;
/// The bytes by which prefetches lead a kept `b` that is read once, from start to end. On Zen 5, 8 to
/// 32 KiB give a fifth more of the memory's bandwidth than a whole strip does.
const LEAD: isize = 16 << 10;
/// The bytes of such a `b` in a task: some microseconds, so that the threads end together.
const TASK_BYTES: usize = 256 << 10;
/// The most columns of a strip, and the least of a task that packs `a`.
const WIDE: usize = 1024;

/// The steps and the columns of the part of `b` that stays in the second-level cache, and the rows
/// that use it.
fn usual(isa: Isa, width: Width) -> Sizes {
    match (isa.name(), width) {
        ("avx512", Width::W32) => [512, 256, 2048, 0, 0],
        ("avx512", Width::W64) => [256, 256, 2048, 0, 0],
        (_, Width::W32) => [256, 192, 2048, 0, 0],
        (_, Width::W64) => [256, 96, 2048, 0, 0],
    }
}

/// The sizes that are worth timing. gemv has none.
pub fn candidates(order: Order) -> Vec<Sizes> {
    let with_depth = |depth| [128, 192, 256, 384, 512].map(|width| [depth, width, 2048, 0, 0]);
    match order {
        Order::Gemm => [256, 512, 384, 128].into_iter().flat_map(with_depth).collect(),
        Order::Gemv => Vec::new(),
    }
}

/// Whether these sizes can be used. Others are ignored.
pub fn accepts(order: Order, sizes: Sizes) -> bool {
    order == Order::Gemm && matches!(sizes, [1..=1024, 1..=1024, 1..=2048, 0, 0])
}

/// Where the micro-kernel reads `b`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RightSource {
    /// Where it lies.
    InPlace,
    /// In the thread's buffer, a strip at a time.
    Packed,
    /// In the packed form of a constant.
    Kept,
}

/// Sizes in lines and terms.
pub struct CacheBlocking {
    /// The rows and the columns of one task: whole tiles.
    pub rows: usize,
    pub columns: usize,
    /// The terms and the columns of `b` that are used together.
    pub depth: usize,
    pub strip: usize,
    pub packs_a: bool,
    pub b: RightSource,
    /// Whether each strip of a kept `b` prefetches the next, and else what it does.
    pub prefetches_b: bool,
    pub lookahead: Lookahead,
}

fn is_near(stride: isize, k: usize) -> bool {
    stride.unsigned_abs().saturating_mul(k) <= NEAR
}

/// The bytes between the steps of an operand, if the micro-kernel can read it where it lies.
fn step_bytes(operand: &MatrixView, kernels: &Kernels) -> Option<isize> {
    Some(operand.grid(kernels).filter(|_| kernels.words == Words::Numbers)?.column)
}

fn packs_a(a: &MatrixView, kernels: &Kernels, k: usize) -> bool {
    step_bytes(a, kernels)
        .is_none_or(|stride| stride.unsigned_abs() > NARROW && k > FEW_STEPS && !is_near(stride, k))
}

/// Roughly the cycles that it takes to pack a word of an operand.
fn packing(operand: &MatrixView, kernels: &Kernels) -> f64 {
    let has_runs = operand.lines.leaves().first().is_none_or(|leaf| leaf.stride == 1);
    let per_byte = match operand.steps.stride() {
        _ if has_runs => 0.05,
        Some(1)
            if operand.parts == 1
                && operand.lines.stride().is_some()
                && operand.steps.size() >= 4 =>
        {
            0.08
        }
        _ => return kernels.terms() as f64,
    };
    per_byte * kernels.size as f64
}

/// Roughly the cycles of one matrix, with `a` broadcast and `b` in vectors.
pub fn cycles(job: &BoundProduct, kernels: &Kernels, k: usize) -> f64 {
    let m = job.a.count() as f64;
    let n = job.b.count() as f64;
    let steps = kernels.steps(k) as f64;
    let vectors = ((job.b.count() + kernels.vector - 1) >> kernels.vector.trailing_zeros()) as f64;
    let multiply = (0.5 * vectors).max(0.7) * kernels.parts().pow(2) as f64;
    let pack_a = if packs_a(&job.a, kernels, k) { 0.5 } else { 0.0 };
    let store = match (job.out.steps.stride(), job.out.lines.stride()) {
        (Some(1), _) => 0.25,
        (_, Some(1)) if job.triangle.is_none() && job.a.count() * kernels.size >= 32 => 1.0,
        _ => 4.0,
    };
    let start = 500.0;
    m * steps * (multiply + pack_a)
        + n * steps * packing(&job.b, kernels)
        + m * (n * store + 1.5)
        + start
}

/// The size of the fewest even pieces of `len` that are at most about `most`, in whole `unit`s.
#[inline]
pub fn even(len: usize, most: usize, unit: usize) -> usize {
    let size = if len <= most { len } else { len.div_ceil(len.div_ceil(most)) };
    size.max(1).next_multiple_of(unit)
}

impl CacheBlocking {
    pub fn new(
        call: &SharedProduct,
        job: &BoundProduct,
        kernels: &Kernels,
        is_kept: bool,
        threads: usize,
    ) -> Self {
        let &Kernels { size, tile, .. } = kernels;
        let m = job.a.count();
        let n = job.b.count();
        let k = call.k;
        let steps = kernels.steps(k).clamp(1, BLOCK as usize);
        let given = call.product.sizes.filter(|&sizes| accepts(Order::Gemm, sizes));
        let sizes = given.unwrap_or_else(|| usual(call.cpu.isa, Width::holding(size)));
        let [mut depth, mut strip, mut rows, ..] = sizes.map(|size| size as usize);
        let mut packs_a = packs_a(&job.a, kernels, k);
        let b_stride = step_bytes(&job.b, kernels).filter(|_| job.b.has_adjacent_lines());
        let b = match b_stride {
            _ if is_kept => RightSource::Kept,
            Some(stride) if !call.cpu.stressed && (m <= FEW_ROWS || is_near(stride, k)) => {
                RightSource::InPlace
            }
            _ => RightSource::Packed,
        };
        let is_one_stream = is_kept && m <= LOW && !call.cpu.stressed;
        let prefetches_b = is_kept && m <= SOME_ROWS && !is_one_stream;
        let is_far = b_stride.is_some_and(|stride| !is_near(stride, k.min(FEW_STEPS)));
        if call.cpu.stressed {
            (depth, strip, rows) = (37, 2 * tile, 2 * HEIGHT);
            packs_a = true;
        } else if is_one_stream {
            depth = steps;
            strip = (TASK_BYTES / (steps * size) / tile * tile).clamp(tile, WIDE);
        } else if b == RightSource::InPlace && is_far {
            (depth, strip) = (STREAMS, STREAM_BYTES / size);
            packs_a = step_bytes(&job.a, kernels).is_none();
        } else if given.is_none() {
            // One pass stores the result straight from registers, which is worth a narrower strip.
            let words = depth * strip;
            let narrowest = (strip / 4).max(2 * tile).min(n.next_multiple_of(tile));
            if steps * narrowest <= words || 2 * n <= strip {
                depth = steps.min(words / narrowest);
            }
            // Each row of tiles reads all the cache lines of a narrow `a` again.
            let a_stride = step_bytes(&job.a, kernels).map_or(0, isize::unsigned_abs);
            if !packs_a && a_stride > 2 * size && !is_near(a_stride as isize, k) {
                depth = depth.min((NEAR / a_stride).max(2 * FEW_STEPS));
            }
            // With few rows `a` costs nothing to read again, and the next strip needs room too.
            strip = match prefetches_b || m <= FEW_ROWS {
                true => words / 4 / depth,
                false => words / depth,
            };
            strip = (strip / tile * tile).clamp(tile, WIDE);
        }
        // A packed `a` serves several strips, and so does one that prefetches.
        let mut columns = strip;
        if packs_a && !call.cpu.stressed {
            rows = rows.div_ceil(2).min((2 * rows * 128 / depth).max(HEIGHT));
        }
        if (packs_a || prefetches_b || m <= FEW_ROWS) && !call.cpu.stressed && !is_one_stream {
            columns = strip.max(WIDE);
        }
        if threads > 1 {
            let batch = call.product.out.batch.size() as usize;
            let (mut down, mut across) = (m.div_ceil(rows), n.div_ceil(columns));
            let is_balanced = |tasks: usize| {
                tasks >= 8 * threads || tasks.is_multiple_of(threads) && job.triangle.is_none()
            };
            while !is_balanced(batch * down * across) {
                match (m / down >= 4 * HEIGHT, n / across >= 2 * tile) {
                    (tall, true) if !tall || 2 * n / across >= m / down => across += 1,
                    (true, _) => down += 1,
                    _ => break,
                }
            }
            (rows, columns) = (m.div_ceil(down), n.div_ceil(across));
        }
        let columns = even(n, columns, tile);
        let is_cached = (m * n + (m + n) * steps) * size <= 4 * NEAR;
        Self {
            rows: even(m, rows, HEIGHT),
            columns,
            depth: even(steps, depth, 1) * kernels.terms(),
            strip: even(columns, strip, tile),
            packs_a,
            b,
            prefetches_b,
            lookahead: if is_one_stream {
                Lookahead::Panels(LEAD)
            } else if is_cached || b == RightSource::InPlace && is_far {
                Lookahead::Nothing
            } else {
                Lookahead::Rows
            },
        }
    }
}
