//! Matrix products against the plain ordered loops, bit for bit.

mod direct;
mod formulas;
mod fused;
mod gpus;
mod plain;
mod tuning;
