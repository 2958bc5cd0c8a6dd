//! The calling convention of generated code and of what it calls: the platform's own on AArch64, and
//! System V's on x86-64. Windows has that one too, since the compiler adapts each side of a call.
#![allow(unsafe_code)]

macro_rules! convention {
    ($abi:literal) => {
        /// A function that generated code can call. It must not unwind.
        pub type Callee = unsafe extern $abi fn(u64, u64, u64, u64) -> u64;

        /// Generated code, which takes the addresses of its frame and of its pool.
        pub(crate) type Entry = unsafe extern $abi fn(*mut u8, *const u8) -> u64;

        /// `C`'s function in the convention of generated code.
        pub fn callee<C: Callback>() -> Callee {
            unsafe extern $abi fn adapter<C: Callback>(a: u64, b: u64, c: u64, d: u64) -> u64 {
                // SAFETY: whoever runs the generated code answers for its calls.
                unsafe { C::call([a, b, c, d]) }
            }
            adapter::<C>
        }
    };
}

#[cfg(target_arch = "x86_64")]
convention!("sysv64");
#[cfg(not(target_arch = "x86_64"))]
convention!("C");

/// What [`callee`] makes callable.
pub trait Callback {
    /// The function. Arguments that the call does not give hold anything.
    ///
    /// # Safety
    /// Each implementation states its terms.
    unsafe fn call(arguments: [u64; 4]) -> u64;
}
