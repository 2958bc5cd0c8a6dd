//! The processor's floating-point control word, which a host program may have changed.
#![allow(unsafe_code)]

use std::marker::PhantomData;

/// While this lives, the thread rounds to nearest, keeps subnormals and traps on nothing.
pub struct DefaultRounding {
    saved: Option<u64>,
    one_thread: PhantomData<*const ()>,
}

impl DefaultRounding {
    /// Sets the control word. Dropping the result restores it.
    #[inline]
    #[must_use]
    pub fn enter() -> Self {
        let word = arch::read();
        let saved = (word & arch::CONTROL != arch::DEFAULT).then_some(word);
        if saved.is_some() {
            arch::write(arch::DEFAULT);
        }
        Self { saved, one_thread: PhantomData }
    }

    /// Flushes subnormals and rounds toward zero until the result is dropped, as a careless host
    /// would. For testing that entry points are immune.
    #[doc(hidden)]
    #[must_use]
    pub fn disturb() -> Self {
        let saved = Some(arch::read());
        arch::write(arch::DISTURBED);
        Self { saved, one_thread: PhantomData }
    }
}

impl Drop for DefaultRounding {
    #[inline]
    fn drop(&mut self) {
        if let Some(word) = self.saved {
            arch::write(word);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::asm;

    /// MXCSR without its sticky exception flags.
    pub const CONTROL: u64 = 0xffc0;
    pub const DEFAULT: u64 = 0x1f80;
    pub const DISTURBED: u64 = 0xffc0;

    #[inline]
    pub fn read() -> u64 {
        let mut word = 0_u32;
        // SAFETY: stores four bytes into `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack)) };
        word.into()
    }

    #[inline]
    pub fn write(word: u64) {
        let word = word as u32;
        // SAFETY: `word` was read from the register or is a constant with no reserved bit set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::asm;

    pub const CONTROL: u64 = u64::MAX;
    pub const DEFAULT: u64 = 0;
    pub const DISTURBED: u64 = 7 << 22;

    #[inline]
    pub fn read() -> u64 {
        let word;
        // SAFETY: FPCR is readable in user mode.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack)) };
        word
    }

    #[inline]
    pub fn write(word: u64) {
        // SAFETY: `word` was read from the register or is a constant with no reserved bit set.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("isobit supports x86-64 and AArch64");
