//! NEON, which every AArch64 processor has.
#![allow(clippy::missing_transmute_annotations)]

use std::arch::aarch64::*;

use isobit_math::lanes::Rounding;
use isobit_math::{Lanes, Scalar32, Scalar64, Table, Vector, vector_control_flow};

use super::{Simd, by_lane, intrinsics};

/// `mask`, with its origin hidden. LLVM turns `(a > c) | (b > c)` into `fmaxnm(a, b) > c`, which is
/// false if either is a signalling NaN.
#[inline(always)]
fn opaque(mut mask: uint32x4_t) -> uint32x4_t {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {:v} */", inout(vreg) mask, options(pure, nomem, nostack, preserves_flags))
    };
    mask
}

/// 4 lanes of f32.
#[derive(Clone, Copy)]
pub(crate) struct Single;

impl Lanes for Single {
    const DOUBLE: bool = false;
    type F = float32x4_t;
    type I = int32x4_t;
    type M = uint32x4_t;

    intrinsics! {
        float(value: f64) -> float32x4_t = vdupq_n_f32(value as f32);
        add(a: float32x4_t, b: float32x4_t) -> float32x4_t = vaddq_f32(a, b);
        sub(a: float32x4_t, b: float32x4_t) -> float32x4_t = vsubq_f32(a, b);
        mul(a: float32x4_t, b: float32x4_t) -> float32x4_t = vmulq_f32(a, b);
        div(a: float32x4_t, b: float32x4_t) -> float32x4_t = vdivq_f32(a, b);
        fma(a: float32x4_t, b: float32x4_t, c: float32x4_t) -> float32x4_t = vfmaq_f32(c, a, b);
        sqrt(a: float32x4_t) -> float32x4_t = vsqrtq_f32(a);
        neg(a: float32x4_t) -> float32x4_t = vnegq_f32(a);
        abs(a: float32x4_t) -> float32x4_t = vabsq_f32(a);
        round(a: float32x4_t, mode: Rounding) -> float32x4_t = match mode {
            Rounding::Down => vrndmq_f32(a),
            Rounding::Up => vrndpq_f32(a),
            Rounding::Zero => vrndq_f32(a),
            Rounding::Nearest => vrndnq_f32(a),
        };
        lt(a: float32x4_t, b: float32x4_t) -> uint32x4_t = vcltq_f32(a, b);
        le(a: float32x4_t, b: float32x4_t) -> uint32x4_t = vcleq_f32(a, b);
        eq(a: float32x4_t, b: float32x4_t) -> uint32x4_t = vceqq_f32(a, b);
        select(mask: uint32x4_t, a: float32x4_t, b: float32x4_t) -> float32x4_t =
            vbslq_f32(mask, a, b);
        to_bits(a: float32x4_t) -> int32x4_t = vreinterpretq_s32_f32(a);
        from_bits(a: int32x4_t) -> float32x4_t = vreinterpretq_f32_s32(a);
        to_float(a: int32x4_t) -> float32x4_t = vcvtq_f32_s32(a);
        to_int(a: float32x4_t) -> int32x4_t = vcvtq_s32_f32(a);
        lookup(table: &'static Table, index: int32x4_t) -> float32x4_t = {
            let index: [i32; 4] = std::mem::transmute(index);
            vld1q_f32(index.map(|i| Scalar32::lookup(table, i)).as_ptr())
        };
        int(value: i64) -> int32x4_t = vdupq_n_s32(value as i32);
        int_add(a: int32x4_t, b: int32x4_t) -> int32x4_t = vaddq_s32(a, b);
        int_sub(a: int32x4_t, b: int32x4_t) -> int32x4_t = vsubq_s32(a, b);
        int_mul(a: int32x4_t, b: int32x4_t) -> int32x4_t = vmulq_s32(a, b);
        int_div(a: int32x4_t, b: int32x4_t) -> int32x4_t =
            by_lane!([i32; 4], a, b, Scalar32::int_div);
        and(a: int32x4_t, b: int32x4_t) -> int32x4_t = vandq_s32(a, b);
        or(a: int32x4_t, b: int32x4_t) -> int32x4_t = vorrq_s32(a, b);
        xor(a: int32x4_t, b: int32x4_t) -> int32x4_t = veorq_s32(a, b);
        shl(a: int32x4_t, count: int32x4_t) -> int32x4_t = vshlq_s32(a, count);
        shr(a: int32x4_t, count: int32x4_t) -> int32x4_t =
            vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(a), vnegq_s32(count)));
        sar(a: int32x4_t, count: int32x4_t) -> int32x4_t = vshlq_s32(a, vnegq_s32(count));
        int_lt(a: int32x4_t, b: int32x4_t) -> uint32x4_t = vcltq_s32(a, b);
        int_eq(a: int32x4_t, b: int32x4_t) -> uint32x4_t = vceqq_s32(a, b);
        int_select(mask: uint32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t =
            vbslq_s32(mask, a, b);
        both(a: uint32x4_t, b: uint32x4_t) -> uint32x4_t = vandq_u32(opaque(a), b);
        either(a: uint32x4_t, b: uint32x4_t) -> uint32x4_t = vorrq_u32(opaque(a), b);
        not(a: uint32x4_t) -> uint32x4_t = vceqzq_u32(a);
    }
    vector_control_flow!();
}

impl Vector for Single {
    intrinsics! { any(mask: uint32x4_t) -> bool = vmaxvq_u32(mask) != 0; }
}

impl Simd for Single {}

/// 2 lanes of f64.
#[derive(Clone, Copy)]
pub(crate) struct Double;

impl Lanes for Double {
    const DOUBLE: bool = true;
    type F = float64x2_t;
    type I = int64x2_t;
    type M = uint64x2_t;

    intrinsics! {
        float(value: f64) -> float64x2_t = vdupq_n_f64(value);
        add(a: float64x2_t, b: float64x2_t) -> float64x2_t = vaddq_f64(a, b);
        sub(a: float64x2_t, b: float64x2_t) -> float64x2_t = vsubq_f64(a, b);
        mul(a: float64x2_t, b: float64x2_t) -> float64x2_t = vmulq_f64(a, b);
        div(a: float64x2_t, b: float64x2_t) -> float64x2_t = vdivq_f64(a, b);
        fma(a: float64x2_t, b: float64x2_t, c: float64x2_t) -> float64x2_t = vfmaq_f64(c, a, b);
        sqrt(a: float64x2_t) -> float64x2_t = vsqrtq_f64(a);
        neg(a: float64x2_t) -> float64x2_t = vnegq_f64(a);
        abs(a: float64x2_t) -> float64x2_t = vabsq_f64(a);
        round(a: float64x2_t, mode: Rounding) -> float64x2_t = match mode {
            Rounding::Down => vrndmq_f64(a),
            Rounding::Up => vrndpq_f64(a),
            Rounding::Zero => vrndq_f64(a),
            Rounding::Nearest => vrndnq_f64(a),
        };
        lt(a: float64x2_t, b: float64x2_t) -> uint64x2_t = vcltq_f64(a, b);
        le(a: float64x2_t, b: float64x2_t) -> uint64x2_t = vcleq_f64(a, b);
        eq(a: float64x2_t, b: float64x2_t) -> uint64x2_t = vceqq_f64(a, b);
        select(mask: uint64x2_t, a: float64x2_t, b: float64x2_t) -> float64x2_t =
            vbslq_f64(mask, a, b);
        to_bits(a: float64x2_t) -> int64x2_t = vreinterpretq_s64_f64(a);
        from_bits(a: int64x2_t) -> float64x2_t = vreinterpretq_f64_s64(a);
        to_float(a: int64x2_t) -> float64x2_t = vcvtq_f64_s64(a);
        to_int(a: float64x2_t) -> int64x2_t = vcvtq_s64_f64(a);
        lookup(table: &'static Table, index: int64x2_t) -> float64x2_t = {
            let index: [i64; 2] = std::mem::transmute(index);
            vld1q_f64(index.map(|i| Scalar64::lookup(table, i)).as_ptr())
        };
        int(value: i64) -> int64x2_t = vdupq_n_s64(value);
        int_add(a: int64x2_t, b: int64x2_t) -> int64x2_t = vaddq_s64(a, b);
        int_sub(a: int64x2_t, b: int64x2_t) -> int64x2_t = vsubq_s64(a, b);
        int_mul(a: int64x2_t, b: int64x2_t) -> int64x2_t =
            by_lane!([i64; 2], a, b, i64::wrapping_mul);
        int_div(a: int64x2_t, b: int64x2_t) -> int64x2_t =
            by_lane!([i64; 2], a, b, Scalar64::int_div);
        and(a: int64x2_t, b: int64x2_t) -> int64x2_t = vandq_s64(a, b);
        or(a: int64x2_t, b: int64x2_t) -> int64x2_t = vorrq_s64(a, b);
        xor(a: int64x2_t, b: int64x2_t) -> int64x2_t = veorq_s64(a, b);
        shl(a: int64x2_t, count: int64x2_t) -> int64x2_t = vshlq_s64(a, count);
        shr(a: int64x2_t, count: int64x2_t) -> int64x2_t =
            vreinterpretq_s64_u64(vshlq_u64(vreinterpretq_u64_s64(a), vnegq_s64(count)));
        sar(a: int64x2_t, count: int64x2_t) -> int64x2_t = vshlq_s64(a, vnegq_s64(count));
        int_lt(a: int64x2_t, b: int64x2_t) -> uint64x2_t = vcltq_s64(a, b);
        int_eq(a: int64x2_t, b: int64x2_t) -> uint64x2_t = vceqq_s64(a, b);
        int_select(mask: uint64x2_t, a: int64x2_t, b: int64x2_t) -> int64x2_t =
            vbslq_s64(mask, a, b);
        both(a: uint64x2_t, b: uint64x2_t) -> uint64x2_t =
            vandq_u64(vreinterpretq_u64_u32(opaque(vreinterpretq_u32_u64(a))), b);
        either(a: uint64x2_t, b: uint64x2_t) -> uint64x2_t =
            vorrq_u64(vreinterpretq_u64_u32(opaque(vreinterpretq_u32_u64(a))), b);
        not(a: uint64x2_t) -> uint64x2_t = vceqzq_u64(a);
    }
    vector_control_flow!();
}

impl Vector for Double {
    intrinsics! { any(mask: uint64x2_t) -> bool = vmaxvq_u32(vreinterpretq_u32_u64(mask)) != 0; }
}

impl Simd for Double {}
