//! Keeping memory busy: prefetches, and stores that go past the cache so that their target is not
//! read first.
#![allow(unsafe_code)]

use isobit_math::Int;

use crate::{Isa, Kernel, Simd, Span};

/// The bytes of a cache line.
pub const LINE: usize = 64;
const PAGE: usize = 4096;

/// Asks for the line at `address` to be brought into the second-level cache. Any address is allowed.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch never faults.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly));
    }
}

/// Copies one line past the cache, in as few stores as the instruction set of `L` allows.
///
/// # Safety
/// Both lines are in bounds, and `to` is aligned to a line.
#[inline(always)]
unsafe fn stream_line<L: Simd>(to: *mut u8, from: *const u8) {
    for at in (0..LINE).step_by(size_of::<L::I>()) {
        // SAFETY: the caller's terms.
        unsafe { L::stream(to.add(at), Int(from.add(at).cast::<L::I>().read_unaligned())) };
    }
}

/// Whole lines, whose target is aligned and writable.
struct Lines<'a> {
    to: Span<'a>,
    from: Span<'a>,
}

impl Kernel for Lines<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let to = self.to.as_ptr();
        let from = self.from.as_ptr();
        let len = self.from.len();
        for step in 0..len / LINE {
            let at = interleaved(step / 4 * 4 * LINE, 4 * LINE, len) + step % 4 * LINE;
            // SAFETY: the steps visit each line below `len` once.
            unsafe { stream_line::<S>(to.add(at), from.add(at)) };
        }
    }
}

/// Reorders the blocks of `len` bytes so that four pages advance together, which keeps more of the
/// memory's banks busy. It gives the start of the block to take in the place of that at byte `at`.
/// `block` divides a page.
#[inline(always)]
pub fn interleaved(at: usize, block: usize, len: usize) -> usize {
    let start = at - at % (4 * PAGE);
    let index = at % (4 * PAGE) / block;
    if start + 4 * PAGE <= len { start + index % 4 * PAGE + index / 4 * block } else { at }
}

impl Isa {
    /// [`Span::copy_from`] past the cache. The spans are the same or do not overlap. Call
    /// [`finish_streaming`] before another thread uses the bytes.
    #[inline]
    pub fn stream(self, to: Span, from: Span) {
        let head = to.as_ptr().align_offset(LINE).min(from.len());
        let body = (from.len() - head) / LINE * LINE;
        if body != from.len() {
            to.copy_from(from.part(0, head));
            to.skip(head + body).copy_from(from.skip(head + body));
        }
        assert!(to.is_writable());
        self.run(Lines { to: to.part(head, body), from: from.part(head, body) });
    }
}

/// Orders this thread's streamed writes before its later ones.
#[inline]
pub fn finish_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}
