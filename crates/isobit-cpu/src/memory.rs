//! The memory of one run.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::Access;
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
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    /// The inputs; a scalar's is unused.
    pub(crate) inputs: &'a [Region<'a>],
    /// The outputs.
    pub(crate) outputs: &'a [Region<'a>],
    /// The memory of the temporaries, aligned to 8 bytes.
    pub(crate) scratch: Span<'a>,
    /// Where in it each temporary lies.
    pub(crate) temporaries: &'a [Range<u64>],
    /// The plan's host values.
    pub(crate) host: &'a [u64],
}

impl<'a> Memory<'a> {
    /// The memory for a run of `plan`, whose [host values](Plan::host_values) are `host`.
    ///
    /// Threads write through it without locks, which is why this is `unsafe`:
    ///
    /// ```
    /// # use isobit_cpu::{Memory, Span};
    /// fn nothing(plan: &isobit_ir::Plan) -> Memory<'_> {
    ///     unsafe { Memory::new(plan, &[], &[], Span::EMPTY, &[]) }
    /// }
    /// ```
    /// ```compile_fail,E0133
    /// # use isobit_cpu::{Memory, Span};
    /// fn nothing(plan: &isobit_ir::Plan) -> Memory<'_> {
    ///     Memory::new(plan, &[], &[], Span::EMPTY, &[])
    /// }
    /// ```
    ///
    /// # Safety
    /// - Only the stages of `plan` are run on it, as the compiler made or tiled them.
    /// - Each region holds every element of its array, and the scratch is as large as the plan says.
    /// - Neither the scratch nor any output overlaps itself or anything else, except that a plan of
    ///   one map or product with one result may write an element where it reads it. Outputs may
    ///   lie anywhere on inputs if only a [`DelayedMap`](crate::DelayedMap) writes them.
    #[inline]
    pub unsafe fn new(
        plan: &'a Plan,
        inputs: &'a [Region<'a>],
        outputs: &'a [Region<'a>],
        scratch: Span<'a>,
        host: &'a [u64],
    ) -> Self {
        Self { inputs, outputs, scratch, temporaries: &plan.temporaries, host }
    }

    /// Regions with no plan behind them. The caller's work keeps its threads' writes apart.
    pub(crate) fn of_regions(inputs: &'a [Region<'a>], outputs: &'a [Region<'a>]) -> Self {
        Self { inputs, outputs, scratch: Span::EMPTY, temporaries: &[], host: &[] }
    }

    /// The bytes of an access's buffer, with its first element as the origin.
    #[inline]
    pub(crate) fn first_of(&self, access: &Access) -> Region<'a> {
        let size = access.element.size();
        let (span, origin) = self.locate(access.buffer, size);
        Region { span, origin: ((origin + access.offset) as usize).wrapping_mul(size) }
    }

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
