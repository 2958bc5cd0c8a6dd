//! Random numbers that are a function of counters, and so the same on every device.

use super::{Int, Num};

/// 2^64 over the golden ratio.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output number `index` from the state `key`.
fn split_mix(key: Int, index: Int) -> Int {
    let z = key + (index + 1) * GOLDEN;
    let z = (z ^ z.shr_unsigned(30)) * 0xbf58_476d_1ce4_e5b9_u64;
    let z = (z ^ z.shr_unsigned(27)) * 0x94d0_49bb_1331_11eb_u64;
    z ^ z.shr_unsigned(31)
}

/// 64 random bits for each `seed`, `cell` and `lane`. They are not fit for secrets.
pub fn random_bits(seed: impl Into<Int>, cell: impl Into<Int>, lane: impl Into<Int>) -> Int {
    split_mix(split_mix(split_mix(seed.into(), Int::ZERO), cell.into()), lane.into())
}

/// The leading 53 of [`random_bits`], as a number that is at least 0 and less than 1.
pub fn random(seed: impl Into<Int>, cell: impl Into<Int>, lane: impl Into<Int>) -> Num {
    random_bits(seed, cell, lane).shr_unsigned(11).to_num() * (0.5 * f64::EPSILON)
}
