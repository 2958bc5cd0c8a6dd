//! The multiply-adds of the micro-kernel. Each works on words of 4 or 8 bytes, which are carried as
//! floats whatever they hold.
//!
//! For 8-bit operands a word is a *quad*: four neighbours along the summed axis.
#![allow(unsafe_code)]

use std::arch::asm;
use std::mem::transmute_copy;

use isobit_math::{Float, Int};
use isobit_simd::Simd;

use super::registers::bytes;

pub trait Arithmetic {
    /// Whether a word has 8 bytes.
    const IS_WIDE: bool = false;
    /// The words of `a` that each word of `b` meets.
    const PARTS: usize = 1;
    /// Whether a multiply-add is one instruction, so that a loop's own instructions count.
    const IS_FUSED: bool = false;
    /// Whether the scalar instruction set has it.
    const HAS_SCALAR_FORM: bool = true;

    /// What a word of `b` gives to one of its parts.
    #[inline(always)]
    fn factor<L: Simd>(b: Float<L>, _part: usize) -> Float<L> {
        b
    }

    /// `sum + a * b`.
    fn multiply_add<L: Simd>(a: Float<L>, b: Float<L>, sum: Float<L>) -> Float<L>;

    /// `alpha * sum + beta * c`. For integers, `alpha` is 1.
    #[inline(always)]
    fn scaled<L: Simd>(_alpha: f64, sum: Float<L>, beta: f64, c: Float<L>) -> Float<L> {
        (sum.bits() + c.bits() * Int::<L>::from(beta as i64)).as_float()
    }
}

/// f32, or f64.
pub struct Floats<const IS_WIDE: bool>;

impl<const IS_WIDE: bool> Arithmetic for Floats<IS_WIDE> {
    const IS_WIDE: bool = IS_WIDE;
    const IS_FUSED: bool = true;

    #[inline(always)]
    fn multiply_add<L: Simd>(a: Float<L>, b: Float<L>, sum: Float<L>) -> Float<L> {
        a.fma(b, sum)
    }

    #[inline(always)]
    fn scaled<L: Simd>(alpha: f64, sum: Float<L>, beta: f64, c: Float<L>) -> Float<L> {
        (sum + 0.0).fma(alpha, c * beta).canonical().as_float()
    }
}

/// Integers of 32 bits, or of 64, which wrap.
pub struct Integers<const IS_WIDE: bool>;

impl<const IS_WIDE: bool> Arithmetic for Integers<IS_WIDE> {
    const IS_WIDE: bool = IS_WIDE;

    #[inline(always)]
    fn multiply_add<L: Simd>(a: Float<L>, b: Float<L>, sum: Float<L>) -> Float<L> {
        (sum.bits() + a.bits() * b.bits()).as_float()
    }
}

/// Quads, by VNNI's `vpdpbusd` or Arm's `sdot` and `udot`. Those of `b` are `SIGNED` or not. Those of
/// `a` are the same on Arm, and the opposite on x86. Use it only where [`has_dot_product`].
pub struct Quads<const SIGNED: bool>;

/// Whether the processor has [`Quads`] for registers of so many bytes.
pub fn has_dot_product(register: usize) -> bool {
    match register {
        #[cfg(target_arch = "x86_64")]
        64 => std::arch::is_x86_feature_detected!("avx512vnni"),
        #[cfg(target_arch = "x86_64")]
        32 => std::arch::is_x86_feature_detected!("avxvnni"),
        #[cfg(target_arch = "aarch64")]
        16 => std::arch::is_aarch64_feature_detected!("dotprod"),
        _ => false,
    }
}

impl<const SIGNED: bool> Arithmetic for Quads<SIGNED> {
    const IS_FUSED: bool = true;
    const HAS_SCALAR_FORM: bool = false;

    #[inline(always)]
    fn multiply_add<L: Simd>(a: Float<L>, b: Float<L>, sum: Float<L>) -> Float<L> {
        // SAFETY: `has_dot_product` held for these registers.
        unsafe { native::dot::<L, SIGNED>(a, b, sum) }
    }
}

/// Quads with no instruction for them. Their even bytes and their odd ones are each widened to two
/// 16-bit numbers: those of `a` beforehand, and those of `b` here. Both are `SIGNED` or not.
pub struct Pairs<const SIGNED: bool>;

impl<const SIGNED: bool> Arithmetic for Pairs<SIGNED> {
    const PARTS: usize = 2;

    #[inline(always)]
    fn factor<L: Simd>(b: Float<L>, part: usize) -> Float<L> {
        // SAFETY: lanes exist only where the processor has their instructions.
        unsafe {
            if const { L::LANES > 1 } {
                return native::widened::<L, SIGNED>(b, part);
            }
            let quad: [u8; 4] = transmute_copy(&b.0);
            let widen = |byte: u8| if SIGNED { i16::from(byte as i8) } else { i16::from(byte) };
            Float(transmute_copy(&[widen(quad[part]), widen(quad[part + 2])]))
        }
    }

    #[inline(always)]
    fn multiply_add<L: Simd>(a: Float<L>, b: Float<L>, sum: Float<L>) -> Float<L> {
        // SAFETY: lanes exist only where the processor has their instructions.
        unsafe {
            if const { L::LANES > 1 } {
                return native::add_pairs::<L, SIGNED>(a, b, sum);
            }
            let a = transmute_copy::<_, [i16; 2]>(&a.0).map(i64::from);
            let b = transmute_copy::<_, [i16; 2]>(&b.0).map(i64::from);
            (sum.bits() + Int::<L>::from(a[0] * b[0] + a[1] * b[1])).as_float()
        }
    }
}

/// Calls a function of three registers with those of lanes.
macro_rules! on_registers {
    ($function:expr, $a:expr, $b:expr, $sum:expr) => {
        Float(transmute_copy(&$function(
            transmute_copy(&$a.0),
            transmute_copy(&$b.0),
            transmute_copy(&$sum.0),
        )))
    };
}

/// The instructions are assembly, so that kernels need no target features beyond those of an `Isa`.
/// Each function's terms are that the processor has its instructions.
#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::x86_64::*;

    use super::*;

    macro_rules! instructions {
        ($dot:ident, $pairs:ident, $feature:literal, $type:ty, $class:ident, $vpdpbusd:literal) => {
            #[inline]
            #[target_feature(enable = $feature)]
            unsafe fn $dot(unsigned: $type, signed: $type, mut sum: $type) -> $type {
                // SAFETY: the module's terms.
                unsafe {
                    asm!($vpdpbusd, inout($class) sum, in($class) unsigned, in($class) signed,
                        options(pure, nomem, nostack, preserves_flags));
                }
                sum
            }

            /// As one block, since the compiler would add the products first and spill.
            #[inline]
            #[target_feature(enable = $feature)]
            unsafe fn $pairs(a: $type, b: $type, mut sum: $type) -> $type {
                let _products: $type;
                // SAFETY: the module's terms.
                unsafe {
                    asm!("vpmaddwd {1}, {2}, {3}", "vpaddd {0}, {0}, {1}",
                        inout($class) sum, out($class) _products, in($class) a, in($class) b,
                        options(pure, nomem, nostack, preserves_flags));
                }
                sum
            }
        };
    }
    instructions!(dot_512, pairs_512, "avx512f", __m512, zmm_reg, "vpdpbusd {}, {}, {}");
    instructions!(dot_256, pairs_256, "avx2", __m256, ymm_reg, "{{vex}} vpdpbusd {}, {}, {}");

    #[inline(always)]
    pub unsafe fn dot<L: Simd, const SIGNED: bool>(
        a: Float<L>,
        b: Float<L>,
        sum: Float<L>,
    ) -> Float<L> {
        let (unsigned, signed) = if SIGNED { (a, b) } else { (b, a) };
        // SAFETY: the module's terms.
        unsafe {
            if const { bytes::<L>() == 64 } {
                on_registers!(dot_512, unsigned, signed, sum)
            } else {
                on_registers!(dot_256, unsigned, signed, sum)
            }
        }
    }

    #[inline(always)]
    pub unsafe fn add_pairs<L: Simd, const SIGNED: bool>(
        a: Float<L>,
        b: Float<L>,
        sum: Float<L>,
    ) -> Float<L> {
        // SAFETY: the module's terms.
        unsafe {
            if const { bytes::<L>() == 64 } {
                on_registers!(pairs_512, a, b, sum)
            } else {
                on_registers!(pairs_256, a, b, sum)
            }
        }
    }

    #[inline(always)]
    pub unsafe fn widened<L: Simd, const SIGNED: bool>(b: Float<L>, part: usize) -> Float<L> {
        macro_rules! by_shifts {
            ($left:ident, $signed:ident, $unsigned:ident) => {{
                let quads = transmute_copy(&b.0);
                let high = if part == 0 { $left::<8>(quads) } else { quads };
                let pairs = if SIGNED { $signed::<8>(high) } else { $unsigned::<8>(high) };
                Float(transmute_copy(&pairs))
            }};
        }
        // SAFETY: the module's terms.
        unsafe {
            if const { bytes::<L>() == 64 } {
                by_shifts!(_mm512_slli_epi16, _mm512_srai_epi16, _mm512_srli_epi16)
            } else {
                by_shifts!(_mm256_slli_epi16, _mm256_srai_epi16, _mm256_srli_epi16)
            }
        }
    }
}

/// The dot products are assembly, so that kernels need no target features beyond NEON. Each
/// function's terms are that the processor has its instructions.
#[cfg(target_arch = "aarch64")]
mod native {
    use std::arch::aarch64::*;

    use super::*;

    #[inline(always)]
    pub unsafe fn dot<L: Simd, const SIGNED: bool>(
        a: Float<L>,
        b: Float<L>,
        sum: Float<L>,
    ) -> Float<L> {
        debug_assert_eq!(bytes::<L>(), 16);
        // SAFETY: the module's terms.
        unsafe {
            macro_rules! instruction {
                ($text:literal) => {
                    |a: int32x4_t, b: int32x4_t, mut sum: int32x4_t| {
                        asm!(".arch_extension dotprod", $text, inout(vreg) sum, in(vreg) a,
                            in(vreg) b, options(pure, nomem, nostack, preserves_flags));
                        sum
                    }
                };
            }
            if SIGNED {
                on_registers!(instruction!("sdot {:v}.4s, {:v}.16b, {:v}.16b"), a, b, sum)
            } else {
                on_registers!(instruction!("udot {:v}.4s, {:v}.16b, {:v}.16b"), a, b, sum)
            }
        }
    }

    /// A product of two bytes of one signedness fits 16 bits of that signedness.
    #[inline(always)]
    pub unsafe fn add_pairs<L: Simd, const SIGNED: bool>(
        a: Float<L>,
        b: Float<L>,
        sum: Float<L>,
    ) -> Float<L> {
        // SAFETY: the module's terms.
        unsafe {
            if SIGNED {
                on_registers!(|a, b, sum| vpadalq_s16(sum, vmulq_s16(a, b)), a, b, sum)
            } else {
                on_registers!(|a, b, sum| vpadalq_u16(sum, vmulq_u16(a, b)), a, b, sum)
            }
        }
    }

    #[inline(always)]
    pub unsafe fn widened<L: Simd, const SIGNED: bool>(b: Float<L>, part: usize) -> Float<L> {
        // SAFETY: the module's terms.
        unsafe {
            let quads: uint16x8_t = transmute_copy(&b.0);
            let high = if part == 0 { vshlq_n_u16::<8>(quads) } else { quads };
            match SIGNED {
                true => Float(transmute_copy(&vshrq_n_s16::<8>(vreinterpretq_s16_u16(high)))),
                false => Float(transmute_copy(&vshrq_n_u16::<8>(high))),
            }
        }
    }
}
