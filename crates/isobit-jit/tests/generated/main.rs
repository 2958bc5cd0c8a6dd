//! Generated code beside plain Rust, on every instruction set, with all registers and with few.
#![allow(unsafe_code)]

mod control;
mod lanes;
mod memory;
mod operations;
mod scalars;

use isobit_jit::{Builder, Registers, Target};
use isobit_math::{Number, Width};
use isobit_simd::Isa;

fn targets() -> Vec<Target> {
    let both = |isa| [Registers::All, Registers::Few].map(|registers| Target::new(isa, registers));
    Isa::available().flat_map(both).flatten().collect()
}

/// Words that are special as floats or as integers, and ordinary ones.
fn word(random: &mut fastrand::Rng, width: Width) -> u64 {
    const SPECIAL: [f64; 10] =
        [0.0, 1.0, 0.5, 2.0, 2147483648.0, 4294967296.0, 9.3e18, 1e-40, f64::INFINITY, f64::NAN];
    let sign = if random.bool() { 1.0 } else { -1.0 };
    width.truncate(match random.u8(..8) {
        0 => width.encode(sign * SPECIAL[random.usize(..SPECIAL.len())]),
        1 => random.i64(-70..70) as u64,
        2 => random.u64(..) >> random.u32(..64),
        3 => random.u64(..),
        4 => width.encode(sign * (random.f64() * 70.0).exp2()),
        _ => width.encode(sign * random.f64() * 10.0),
    })
}

fn bytes_of(words: &[u64], element: Number) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(element.size())).collect()
}

fn words_of(bytes: &[u8], element: Number) -> Vec<u64> {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(element.size()).map(word).collect()
}

/// Runs a function whose arguments are the addresses of these arrays, and which keeps within them.
fn run(builder: Builder, arrays: &mut [Vec<u8>]) -> u64 {
    let function = builder.finish().unwrap();
    let addresses: Vec<_> = arrays.iter_mut().map(|array| array.as_mut_ptr() as u64).collect();
    // SAFETY: each test's program keeps within its arrays.
    unsafe { function.call(&addresses) }
}
