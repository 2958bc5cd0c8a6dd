//! Matrix products against the plain ordered loops, bit for bit.

mod direct;
mod plain;
