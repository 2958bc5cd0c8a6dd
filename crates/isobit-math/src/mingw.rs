//! MinGW's `fma` and `fmaf` round twice, and Rust's `mul_add` calls them wherever the compiler may
//! not assume the instruction. These take their place when the program is linked.
#![allow(unsafe_code)]

// SAFETY: these have the signatures and the meaning that C gives the two names.
#[unsafe(no_mangle)]
extern "C" fn fma(x: f64, y: f64, z: f64) -> f64 {
    libm::fma(x, y, z)
}

#[unsafe(no_mangle)]
extern "C" fn fmaf(x: f32, y: f32, z: f32) -> f32 {
    libm::fmaf(x, y, z)
}
