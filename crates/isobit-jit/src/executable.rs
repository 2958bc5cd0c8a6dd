//! Executable memory. Each function has private pages of its own, which are written and only then
//! made executable, so no page is ever both. They take no lock, and a forked child gets a copy.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::{Mmap, MmapMut};

static IS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Makes every later request for executable memory fail or not, as a hardened system would. For tests.
#[doc(hidden)]
pub fn refuse_executable_memory(is_refused: bool) {
    IS_REFUSED.store(is_refused, Relaxed);
}

/// Machine code that can run. Dropping it frees its pages.
#[derive(Debug)]
pub struct Executable(Mmap);

impl Executable {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        if IS_REFUSED.load(Relaxed) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut pages = MmapMut::map_anon(code.len())?;
        pages.copy_from_slice(code);
        let pages = pages.make_exec()?;
        #[cfg(target_arch = "aarch64")]
        flush_instruction_cache(&pages);
        Ok(Self(pages))
    }

    /// The address of the first instruction.
    #[inline]
    pub fn entry(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// Makes instruction fetches see what was written as data. On x86 they always do.
#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
fn flush_instruction_cache(code: &[u8]) {
    unsafe extern "C" {
        /// From the C compiler's run-time library.
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped, and its bytes are not changed.
    unsafe { __clear_cache(range.start, range.end) }
}
