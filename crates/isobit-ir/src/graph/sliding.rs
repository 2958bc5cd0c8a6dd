//! What a graph remembers of a product that came from `conv2d`.

use super::View;

/// How a convolution's kernel slides along one axis of an image. Tap `t` of position `p` reads the
/// pixel `p * stride + t * dilation - padding`, or +0 if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The pixels.
    pub extent: u64,
    /// The positions of the whole result.
    pub count: u64,
    /// The kernel's extent.
    pub taps: u64,
    /// The distance between positions, in pixels.
    pub stride: u64,
    /// The distance between taps, in pixels.
    pub dilation: u64,
    /// The zeros before the first pixel.
    pub padding: u64,
}

/// The image whose windows are the right operand of a product.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sliding {
    /// The temporary that is the product.
    pub product: usize,
    /// One leaf each for the images, the channels, the rows and the columns, with no padding.
    pub image: View,
    pub groups: u64,
    /// Along a row, and down a column.
    pub windows: [Window; 2],
}
