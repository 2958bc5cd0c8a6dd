//! The memory of one run.

use std::ops::Range;

use isobit_ir::graph::Buffer;
use isobit_simd::Span;

/// An array's bytes, aligned to its element.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    /// Every byte that a run reaches.
    pub span: Span<'a>,
    /// The byte at offset 0 of its layout. It wraps around if that is before the span.
    pub origin: usize,
}

/// What a plan's buffers and parameters stand for.
///
/// No output overlaps itself or anything else, except that a plan of one map with one result may
/// write an element where it reads it.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    /// The inputs; a scalar's is unused.
    pub inputs: &'a [Region<'a>],
    /// The outputs.
    pub outputs: &'a [Region<'a>],
    /// The memory of the temporaries, aligned to 8 bytes.
    pub scratch: Span<'a>,
    /// Where in it each temporary lies.
    pub temporaries: &'a [Range<u64>],
    /// The plan's host values.
    pub host: &'a [u64],
}

impl<'a> Memory<'a> {
    /// A buffer's bytes, and the index of its origin among elements of `size` bytes.
    #[inline]
    pub(crate) fn locate(&self, buffer: Buffer, size: usize) -> (Span<'a>, i64) {
        let Region { span, origin } = match buffer {
            Buffer::Input(index) => self.inputs[index],
            Buffer::Output(index) => self.outputs[index],
            Buffer::Temporary(index) => {
                Region { span: self.scratch, origin: self.temporaries[index].start as usize }
            }
            Buffer::Offsets => Region { span: Span::EMPTY, origin: 0 },
        };
        (span, origin as i64 >> size.trailing_zeros())
    }
}
