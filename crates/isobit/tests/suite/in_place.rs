//! Outputs that lie on inputs get what they would if every input were read first.
#![allow(unsafe_code)]

use isobit::{Argument, DType, Device, Kernel, Layout, Options, View, ViewMut};

use crate::support::*;

/// A view of one buffer: its layout, and its first element.
type Part = (Layout, i64);

/// Runs `formula` of `a`, `b` and `c` into `outputs`, in place and from a copy, which must agree.
fn check(formula: &str, length: usize, inputs: [&Part; 3], outputs: &[&Part], device: &Device) {
    let options = Options { device: device.clone(), relaxed: false };
    let kernel = Kernel::unconfigured(&formula.parse().unwrap(), &["a", "b", "c"], &options);
    let run = |from: *const i32, to: *mut i32| {
        // SAFETY: each part lies in a buffer of `length` elements, which nothing else uses.
        let inputs = inputs.map(|(layout, first)| unsafe {
            let origin = from.offset(*first as isize).cast();
            Argument::Array(View::from_raw(origin, DType::I32, layout.clone()).unwrap())
        });
        // SAFETY: as above.
        let output = |(layout, first): &&Part| unsafe {
            ViewMut::from_raw(to.offset(*first as isize).cast(), DType::I32, layout.clone())
                .unwrap()
        };
        kernel.run(&inputs, &mut outputs.iter().map(output).collect::<Vec<_>>()).unwrap();
    };
    let before: Vec<i32> = (0..length as i32).map(|i| i.wrapping_mul(40_503) % 1009).collect();
    let mut wanted = before.clone();
    run(before.as_ptr(), wanted.as_mut_ptr());
    let mut got = before;
    let buffer = got.as_mut_ptr();
    run(buffer, buffer);
    assert!(got == wanted, "{formula} from {inputs:?} to {outputs:?} on {}", device.name());
}

/// The number of elements of a grid, and four views of it that differ only in where they start.
fn shifted_views(random: &mut Random, places: u64) -> (usize, [Part; 4]) {
    let rank = 1 + random.below(4) as usize;
    let side = (places as f64).powf(1.0 / rank as f64) as u64;
    let mut shape = Vec::new();
    let mut strides = Vec::new();
    let mut firsts = [0; 4];
    let mut pitch = 1;
    for _ in 0..rank {
        let extent = 1 + random.below(2 * side) as i64;
        let step = random.pick(&[1, 1, 1, 2, -1]);
        let margin = random.pick(&[0, 2, 2, extent]);
        let reach = (extent - 1) * i64::abs(step);
        for first in &mut firsts {
            let start = random.below(margin as u64 + 1) as i64;
            *first += pitch * (start + if step < 0 { reach } else { 0 });
        }
        let axis = random.below(shape.len() as u64 + 1) as usize;
        shape.insert(axis, extent as u64);
        strides.insert(axis, pitch * step);
        pitch *= reach + margin + 1;
    }
    let layout = Layout::strided(&shape, &strides).unwrap();
    (pitch as usize, firsts.map(|first| (layout.clone(), first)))
}

#[test]
fn shifted_views_are_read_before_they_are_overwritten() {
    let mut random = Random::seeded(15);
    let stressed = |threads| (Device::cpu().with_threads(threads).stressed(), 300, 60);
    let plain = |threads| (Device::cpu().with_threads(threads), 60_000, 8);
    for (device, places, cases) in [stressed(1), stressed(3), plain(1), plain(3)] {
        for _ in 0..cases {
            let (length, [a, b, c, out]) = shifted_views(&mut random, places);
            let formulas = [
                "a + 3*b - 7*c",
                "a - max(b) + c",
                "a - max(b, axis=-1, keepdims=True) + c",
                "a + flip(b) + c",
            ];
            for formula in formulas {
                check(formula, length, [&a, &b, &c], &[&out], &device);
            }
            // Two outputs, each on a grid of its own that the other reads.
            let second = |(layout, first): &Part| (layout.clone(), first + length as i64);
            let both = "u = a + 3*b - c; v = a - b";
            check(both, 2 * length, [&a, &second(&b), &c], &[&out, &second(&c)], &device);
        }
    }
}
