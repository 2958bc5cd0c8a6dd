//! The windows of a convolution, which its kernels read from the bare image.

use isobit_ir::graph::Window;
use isobit_ir::plan::Convolution;
use isobit_ir::product::{BLOCK, Product};

use super::printer::ProductPrinter;
use super::tiling::MOST_DEPTH;

/// The bit of the table's entries past the last step. See `kernels/gemm_windows.h`.
const PAST_THE_END: u32 = 1 << 31;
/// A group with more filters than this is worth a tile's rows.
const MOST_DEPTHWISE_FILTERS: u64 = 8;
/// The most pixels that a thread of `kernels/depthwise.h` holds in registers.
const MOST_PIXELS: u64 = 128;

/// How a kernel slides over images.
#[derive(Clone, Copy)]
pub struct Windows {
    /// Along a row, and down a column.
    pub axes: [Window; 2],
    channels: u64,
    /// The distances between columns, between rows and between channels.
    spacing: [i64; 3],
}

/// The taps that may lie in the padding, and so have a bit.
fn checked_taps(axis: &Window) -> u64 {
    if axis.is_padded() { axis.taps } else { 0 }
}

impl Windows {
    /// `None` unless the taps' bits fit a word, and so does every distance in a padded image.
    pub fn new(convolution: &Convolution) -> Option<Self> {
        let Convolution { windows: axes, channels, spacing, .. } = *convolution;
        let [columns, rows] = axes.map(|axis| axis.padding + axis.extent + axis.overhang());
        let reaches = [columns, rows, channels].into_iter().zip(spacing);
        let reach =
            reaches.map(|(extent, stride)| extent.saturating_mul(stride.unsigned_abs().max(1)));
        // A thread of the depthwise kernel may begin a few strides past the last window.
        let fits = reach.fold(0, u64::saturating_add) < 1 << 28
            && axes.iter().map(checked_taps).sum::<u64>() < PAST_THE_END.ilog2().into();
        fits.then_some(Self { axes, channels, spacing })
    }

    /// The rows of the result that a thread of the depthwise kernel takes: as many as it has room for.
    pub fn strip(&self) -> Option<u64> {
        let [across, down] = self.axes;
        let pixels = |rows: u64| {
            ((rows - 1) * down.stride + (down.taps - 1) * down.dilation + 1) * across.taps
        };
        // The last strip may be partly empty, unless it would be the only one or a tall one.
        let suits = |&rows: &u64| rows <= down.count.min(4) || down.count.is_multiple_of(rows);
        [7, 4, 2, 1].into_iter().filter(suits).find(|&rows| pixels(rows) <= MOST_PIXELS)
    }

    /// Whether the depthwise kernel suits the product of these windows.
    pub fn is_depthwise(&self, product: &Product) -> bool {
        let [_, filters, _, k] = product.shape();
        filters <= MOST_DEPTHWISE_FILTERS && k <= BLOCK && self.strip().is_some()
    }

    /// The table of `kernels/gemm_windows.h`. It goes on for the two stages that are read ahead.
    pub fn table(&self) -> Vec<[u32; 2]> {
        let [across, down] = self.axes;
        let bit = |axis: &Window, tap: u64| if checked_taps(axis) > 0 { 1 << tap } else { 0 };
        let entry = |step: u64| {
            let column = step % across.taps;
            let row = step / across.taps % down.taps;
            let place =
                [column * across.dilation, row * down.dilation, step / (across.taps * down.taps)];
            let distance: i64 =
                place.iter().zip(self.spacing).map(|(&at, stride)| at as i64 * stride).sum();
            [distance as u32, bit(&across, column) | bit(&down, row) << checked_taps(&across)]
        };
        let steps = self.channels * down.taps * across.taps;
        let mut table: Vec<_> = (0..steps).map(entry).collect();
        table.resize(
            (steps.next_multiple_of(MOST_DEPTH) + 2 * MOST_DEPTH) as usize,
            [0, PAST_THE_END],
        );
        table
    }

    /// Defines the numbers of both axes, which are arguments.
    pub fn define(&self, printer: &mut ProductPrinter) {
        for ((name, axis), spacing) in ["X", "Y"].into_iter().zip(&self.axes).zip(self.spacing) {
            printer.define_divisor(&format!("{name}_COUNT"), axis.count);
            let numbers = [
                ("EXTENT", axis.extent),
                ("STRIDE", axis.stride),
                ("DILATION", axis.dilation),
                ("PADDING", axis.padding),
                ("CHECKED", checked_taps(axis)),
                ("SPACING", spacing as u64),
            ];
            for (what, number) in numbers {
                printer.define_number(&format!("{name}_{what}"), number);
            }
        }
        printer.define_number("CHANNEL_SPACING", self.spacing[2] as u64);
    }
}
