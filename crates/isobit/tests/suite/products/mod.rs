//! Matrix products against the plain ordered loops, bit for bit.

mod constants;
mod direct;
mod formulas;
mod fused;
mod gpu_kernels;
mod gpus;
mod integers;
mod paths;
mod plain;
mod tuning;
