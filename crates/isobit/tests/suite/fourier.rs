//! Fourier transforms: their definition, and the same bits however their lines are taken.

use std::f64::consts::TAU;

use isobit::View;
use isobit_math::{Float, Scalar64};

use crate::support::*;

fn noise(count: u64, random: &mut Random) -> Vec<f64> {
    (0..count).map(|_| random.uniform(-1.0, 1.0)).collect()
}

#[test]
fn a_transform_is_the_sum_that_defines_it() {
    let mut random = Random(3);
    for length in [1, 2, 9, 16, 31, 37, 60, 74, 263, 526] {
        let x = noise(length, &mut random);
        let inputs = [("x", View::new(&x, &[length]).unwrap().into())];
        let re = values::<f64>("real(fft(x))", &inputs);
        let im = values::<f64>("imag(fft(complex(x, 0)))", &inputs);
        for k in 0..x.len() {
            let angle = |j: usize| -TAU * (j * k % x.len()) as f64 / length as f64;
            let sum = |part: fn(f64) -> f64| -> f64 {
                x.iter().enumerate().map(|(j, x)| x * part(angle(j))).sum()
            };
            let error = (re[k] - sum(f64::cos)).hypot(im[k] - sum(f64::sin));
            assert!(error < 1e-15 * length as f64, "element {k} of {length}: {error:e}");
        }
    }
}

#[test]
fn known_roots_are_correctly_rounded() {
    let root = |power: f64, order: f64| {
        isobit_ir::transform::unit_root(Float::<Scalar64>(power), Float(order)).map(|part| part.0)
    };
    assert_eq!(root(0.0, 7.0), [1.0, 0.0]);
    assert_eq!(root(75.0, 100.0), [0.0, 1.0]);
    assert_eq!(root(1.0, 12.0), [0.75_f64.sqrt(), -0.5]);
    assert_eq!(root(5e9, 8e9), [-(0.5_f64.sqrt()), 0.5_f64.sqrt()]);
}

#[test]
fn processors_agree_on_blocks_lone_lines_and_shared_ones() {
    let formula = "
        _z = complex(x, flip(x)); a = fft(_z); b = ifft(c64(_z), axis=0); c = rfft(f32(x))
        d = irfft(_z, norm='ortho'); e = ifft(x, 2 * len(x) + 1, 0); f = hfft(c64(_z), len(x[0]))";
    let kernels = Everywhere::new(formula, &["x"], cpus());
    let mut random = Random(4);
    let shapes = [[1, 6], [3, 20], [41, 33], [18, 255], [9, 256], [2, 263], [1, 1517], [1, 17_000]];
    for shape in shapes {
        let mut x = noise(shape[0] * shape[1], &mut random);
        if shape[0] > 8 {
            x[1] = f64::INFINITY;
        }
        kernels.run(&[View::new(&x, &shape).unwrap().into()]);
    }
}

#[test]
fn every_device_agrees() {
    let x = noise(7 * 30, &mut Random(5));
    let formula = "a = irfft(rfft(x, 74), 12); b = fft(f32(x), 20, 0)";
    Everywhere::new(formula, &["x"], devices_and_stressed())
        .run(&[View::new(&x, &[7, 30]).unwrap().into()]);
}
