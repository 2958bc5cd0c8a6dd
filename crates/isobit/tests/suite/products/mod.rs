//! Matrix products against the plain ordered loops, bit for bit.

mod direct;
mod formulas;
mod gpus;
mod plain;
mod tuning;
