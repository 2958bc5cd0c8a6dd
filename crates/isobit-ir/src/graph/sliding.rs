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

impl Window {
    /// The pixels from the first tap to the last.
    pub fn span(&self) -> u64 {
        (self.taps - 1) * self.dilation + 1
    }

    /// The zeros after the last pixel that some tap reads.
    pub fn overhang(&self) -> u64 {
        ((self.count - 1) * self.stride + self.span()).saturating_sub(self.padding + self.extent)
    }

    /// Whether some tap reads the padding.
    pub fn is_padded(&self) -> bool {
        self.padding > 0 || self.overhang() > 0
    }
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
