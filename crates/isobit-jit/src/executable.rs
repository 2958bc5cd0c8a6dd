//! Executable memory. Each function has private pages of its own, which no thread can both write
//! and run. They take no lock, and a forked child gets a copy.
#![allow(unsafe_code)]

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Makes every later request for executable memory fail or not, as a hardened system would. For tests.
#[doc(hidden)]
pub fn refuse_executable_memory(is_refused: bool) {
    IS_REFUSED.store(is_refused, Relaxed);
}

/// Machine code that can run. Dropping it frees its pages.
#[derive(Debug)]
pub struct Executable(pages::Pages);

impl Executable {
    pub fn new(code: &[u8]) -> io::Result<Self> {
        if IS_REFUSED.load(Relaxed) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        pages::holding(code).map(Self)
    }

    /// The address of the first instruction.
    #[inline]
    pub fn entry(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

/// Pages that are written, and only then made executable.
#[cfg(not(target_os = "macos"))]
mod pages {
    pub use memmap2::Mmap as Pages;

    pub fn holding(code: &[u8]) -> std::io::Result<Pages> {
        let mut pages = memmap2::MmapMut::map_anon(code.len())?;
        pages.copy_from_slice(code);
        let pages = pages.make_exec()?;
        flush_instruction_cache(&pages);
        Ok(pages)
    }

    /// Makes instruction fetches see what was written as data.
    #[cfg(windows)]
    fn flush_instruction_cache(code: &[u8]) {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn GetCurrentProcess() -> isize;
            fn FlushInstructionCache(process: isize, start: *const u8, bytes: usize) -> i32;
        }
        // SAFETY: the range is mapped, and its bytes are not changed.
        unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr(), code.len()) };
    }

    #[cfg(all(not(windows), target_arch = "aarch64"))]
    fn flush_instruction_cache(code: &[u8]) {
        unsafe extern "C" {
            /// From the C compiler's run-time library.
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        let range = code.as_ptr_range();
        // SAFETY: the range is mapped, and its bytes are not changed.
        unsafe { __clear_cache(range.start, range.end) }
    }

    /// On x86, fetches always see what was written.
    #[cfg(all(not(windows), target_arch = "x86_64"))]
    fn flush_instruction_cache(_code: &[u8]) {}
}

/// Apple's way: pages with `MAP_JIT`, which each thread sees as either writable or executable. A
/// hardened program without the entitlement `com.apple.security.cs.allow-jit` is refused them.
#[cfg(target_os = "macos")]
mod pages {
    use std::io;

    use libc::{MAP_ANON, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

    unsafe extern "C" {
        fn sys_icache_invalidate(start: *mut libc::c_void, bytes: usize);
    }

    #[derive(Debug)]
    pub struct Pages {
        address: usize,
        bytes: usize,
    }

    pub fn holding(code: &[u8]) -> io::Result<Pages> {
        let access = PROT_READ | PROT_WRITE | PROT_EXEC;
        let flags = MAP_PRIVATE | MAP_ANON | MAP_JIT;
        // SAFETY: a new mapping at an address of the system's choice disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), code.len(), access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the pages are ours and long enough. This thread runs no generated code while it
        // may write, and other threads are not affected.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            std::ptr::copy_nonoverlapping(code.as_ptr(), start.cast(), code.len());
            libc::pthread_jit_write_protect_np(1);
            sys_icache_invalidate(start, code.len());
        }
        Ok(Pages { address: start as usize, bytes: code.len() })
    }

    impl Pages {
        pub fn as_ptr(&self) -> *const u8 {
            self.address as *const u8
        }
    }

    impl Drop for Pages {
        fn drop(&mut self) {
            // SAFETY: this is the whole mapping, and a function borrows its pages while it runs.
            unsafe { libc::munmap(self.address as *mut libc::c_void, self.bytes) };
        }
    }
}
