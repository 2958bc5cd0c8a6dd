//! Choosing an instruction set at run time, and entering code that was compiled for it.
#![allow(unsafe_code)]

use isobit_math::{Scalar32, Scalar64};

use crate::lanes::{self, Simd};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Scalar,
}

/// Work that is compiled once for each instruction set. `run`, and all that it calls on lanes,
/// must be `#[inline(always)]`.
pub trait Kernel {
    /// What it gives.
    type Output;
    /// Does the work with the f32 lanes `S` and the f64 lanes `D`.
    fn run<S: Simd, D: Simd>(self) -> Self::Output;
}

/// An instruction set as a type.
pub(crate) trait Target {
    /// Runs `kernel` in a function of its own with the instructions enabled.
    ///
    /// # Safety
    /// The processor has them.
    unsafe fn enter<K: Kernel>(kernel: K) -> K::Output;
}

/// Something to do with the [`Target`] of an [`Isa`].
pub(crate) trait WithTarget {
    type Output;
    fn with<T: Target>(self) -> Self::Output;
}

macro_rules! target {
    ($(#[$cfg:meta])? $name:ident, $($features:literal)?, $single:ty, $double:ty) => {
        $(#[$cfg])?
        struct $name;
        $(#[$cfg])?
        impl Target for $name {
            $(#[target_feature(enable = $features)])?
            unsafe fn enter<K: Kernel>(kernel: K) -> K::Output {
                kernel.run::<$single, $double>()
            }
        }
    };
}
target!(
    #[cfg(target_arch = "x86_64")]
    Avx512,
    "avx512f,avx512dq,avx512bw,avx512vl",
    lanes::avx512::Single,
    lanes::avx512::Double
);
target!(
    #[cfg(target_arch = "x86_64")]
    Avx2,
    "avx2,fma",
    lanes::avx2::Single,
    lanes::avx2::Double
);
target!(#[cfg(target_arch = "aarch64")] Neon, , lanes::neon::Single, lanes::neon::Double);
target!(Plain, , Scalar32, Scalar64);

impl Isa {
    /// Plain Rust, one element at a time.
    pub const SCALAR: Self = Self(Level::Scalar);

    /// Those that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let vector = {
            use std::arch::is_x86_feature_detected as has;
            let avx512 =
                has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl");
            [avx512.then_some(Level::Avx512), (has!("avx2") && has!("fma")).then_some(Level::Avx2)]
        };
        #[cfg(target_arch = "aarch64")]
        let vector = [Some(Level::Neon)];
        vector.into_iter().flatten().chain([Level::Scalar]).map(Self)
    }

    /// The fastest that this processor has.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::SCALAR)
    }

    /// The name in `cpu:NAME`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "neon",
            Level::Scalar => "scalar",
        }
    }

    /// Runs `kernel` with this instruction set.
    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        struct Run<K>(K);
        impl<K: Kernel> WithTarget for Run<K> {
            type Output = K::Output;
            #[inline]
            fn with<T: Target>(self) -> K::Output {
                // SAFETY: an `Isa` exists only for instructions that were detected.
                unsafe { T::enter(self.0) }
            }
        }
        self.with(Run(kernel))
    }

    #[inline]
    pub(crate) fn with<W: WithTarget>(self, work: W) -> W::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => work.with::<Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => work.with::<Avx2>(),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => work.with::<Neon>(),
            Level::Scalar => work.with::<Plain>(),
        }
    }
}
