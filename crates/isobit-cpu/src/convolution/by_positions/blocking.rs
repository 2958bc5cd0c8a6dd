//! How blocks are cut, and how each is computed. None of it changes a result.

use isobit_ir::plan::{Convolution, ResultAxes};
use isobit_ir::product::BLOCK;
use isobit_simd::LINE;

use super::copies::{Copies, Plane, Taps};
use super::sweep::HEIGHT;
use crate::Cpu;
use crate::convolution::blocking::{RESULT, even_sizes, quickest};
use crate::vectors::vector_bytes;

/// The bytes of the copies that many filters read, which stay in the second-level cache.
const COPIED: usize = 256 << 10;
/// The bytes of the copies of several groups, which with their sums stay in the first-level cache.
const COPIED_GROUPS: usize = 12 << 10;
/// The most bytes of one channel's copies, and the most taps. Larger kernels run as products.
const MOST_COPIED: usize = 16 << 20;
const MOST_TAPS: u64 = 1 << 16;
/// The most terms of one pass: a few rows of their weights stay in the first-level cache.
const MOST_TERMS: usize = 1024;
/// A block's most filters, and the range of its most positions. Fewer positions would read the
/// weights faster than memory gives them.
const MOST_FILTERS: u64 = 512;
const MOST_POSITIONS: (u64, u64) = (256, 4096);

/// How one block is computed. Sizes are in elements.
#[derive(Clone, Copy, Debug)]
pub struct Blocking {
    pub plane: Plane,
    /// The distance between planes. It is an odd number of cache lines, so they use every set.
    pub plane_pitch: usize,
    pub lanes: usize,
    /// The vectors of sums for each filter.
    pub vectors: usize,
    /// The channels, and the groups, that are copied together.
    pub channels: usize,
    pub groups: usize,
    /// Whether all of a sum's terms are added in one pass.
    pub is_one_pass: bool,
}

impl Blocking {
    /// The quickest way for a block of this shape, and roughly its cycles.
    pub fn best(of: &Convolution, shape: ResultAxes<u64>, cpu: Cpu) -> Option<(Self, f64)> {
        use Taps::{Apart, Shared};
        let mut ways = [[Shared, Shared], [Apart, Shared], [Shared, Apart], [Apart, Apart]];
        if cpu.stressed {
            ways.rotate_left((shape.iter().sum::<u64>() % 4) as usize);
        }
        let mut all = ways.into_iter().filter_map(|taps| Self::new(of, shape, taps, cpu));
        let timed = |blocking: Self| (blocking, blocking.cycles(of, shape));
        if cpu.stressed {
            all.next().map(timed)
        } else {
            all.map(timed).min_by(|a, b| a.1.total_cmp(&b.1))
        }
    }

    fn new(of: &Convolution, shape: ResultAxes<u64>, taps: [Taps; 2], cpu: Cpu) -> Option<Self> {
        let size = of.dtype.size();
        let copies = [0, 1].map(|axis| Copies::new(of.windows[axis], shape[axis], taps[axis]));
        let plane = Plane { copies, images: shape[4] as usize };
        if plane.cells().saturating_mul(plane.count() * size) > MOST_COPIED {
            return None;
        }
        let lanes = (vector_bytes(cpu.isa) / size).max(1);
        let plane_pitch = ((plane.cells() * size).div_ceil(LINE) | 1) * LINE / size;
        let channel_bytes = plane.count() * plane_pitch * size;
        let all = of.channels as usize;
        let taps = (of.windows[0].taps * of.windows[1].taps) as usize;
        let most = if cpu.stressed { 3 } else { (COPIED / channel_bytes).min(MOST_TERMS / taps) };
        let channels = all.div_ceil(all.div_ceil(most.max(1)));
        let is_one_pass = channels == all && of.terms.size() <= BLOCK;
        let groups = if is_one_pass { COPIED_GROUPS / (channels * channel_bytes) } else { 1 };
        Some(Self {
            plane,
            plane_pitch,
            lanes,
            vectors: plane.sums().div_ceil(lanes),
            channels,
            groups: groups.clamp(1, shape[3] as usize),
            is_one_pass,
        })
    }

    /// A model of a core that loads two vectors and does two multiply-adds in a cycle.
    fn cycles(&self, of: &Convolution, shape: ResultAxes<u64>) -> f64 {
        let [.., filters, groups, images] = shape.map(|extent| extent as f64);
        let [across, down] = self.plane.copies;
        let terms = of.terms.size() as f64;
        let channels = of.channels as f64;
        let vectors = self.vectors as f64;
        let runs = across.cells.div_ceil(self.lanes) as f64;
        let row = match of.spacing[0].saturating_mul(of.windows[0].stride as i64) {
            1 => 3.0 + 1.5 * runs,
            2 => 3.0 + 2.5 * runs,
            _ => 3.0 + 1.5 * across.cells as f64,
        };
        let copying =
            channels * self.plane.count() as f64 * images * (down.cells as f64 * row + 8.0);
        // A last vector alone waits for each multiply-add.
        let sums = terms * (vectors + 0.3 * (self.vectors % 2) as f64) * (0.5 * filters).max(0.9);
        let weights = terms * filters * of.dtype.size() as f64 / 12.0;
        let passes = (channels / self.channels as f64).ceil() * filters * (1.5 * vectors + 15.0);
        1000.0 + groups * (copying + sums + weights + passes)
    }
}

/// The shape of the blocks in which the threads would end soonest, and when that is.
pub fn block_shape(of: &Convolution, cpu: Cpu) -> Option<(ResultAxes<u64>, f64)> {
    if of.windows[0].taps * of.windows[1].taps > MOST_TAPS {
        return None;
    }
    let [width, height, all_filters, all_groups, all_images] = of.shape;
    let elements = RESULT / of.dtype.size() as u64;
    let mut shapes = Vec::new();
    for filters in even_sizes(all_filters, MOST_FILTERS, HEIGHT as u64) {
        let positions = (elements / filters).clamp(MOST_POSITIONS.0, MOST_POSITIONS.1);
        let widths = if height == 1 { usize::MAX } else { 1 };
        for columns in even_sizes(width, positions, 16).into_iter().take(widths) {
            for rows in even_sizes(height, positions / columns, 1) {
                let most = if [columns, rows] == [width, height] {
                    positions / (columns * rows)
                } else {
                    1
                };
                for images in even_sizes(all_images, most, 1) {
                    let most = elements / (columns * rows * filters * images);
                    let groups = even_sizes(all_groups, most, 1).into_iter();
                    shapes.extend(groups.map(|groups| [columns, rows, filters, groups, images]));
                }
            }
        }
    }
    quickest(of, shapes, cpu, |shape| Some(Blocking::best(of, shape, cpu)?.1))
}
