//! A GPU's kernels for rows, columns, scans and groups against the scalar code, on both sides of the
//! sizes at which they share out their work differently.

use isobit::{DType, Device, Tensor, View};

use crate::reductions::{KINDS, hard};
use crate::support::*;

/// Whether every device is a real GPU. Others compile slowly, and get the first few cases of a test.
fn are_real() -> bool {
    quick_to_compile(required_gpus().to_vec()).len() == required_gpus().len()
}

fn cases<T>(all: &[T], few: usize) -> &[T] {
    if are_real() { all } else { &all[..few] }
}

fn kernels(formula: &str, names: &[&str]) -> Everywhere {
    let stressed = quick_to_compile(required_gpus().to_vec()).into_iter().map(Device::stressed);
    Everywhere::new(formula, names, required_gpus().iter().cloned().chain(stressed).collect())
}

/// Lines of each kind of hard data in turn, and between them lines of ordinary numbers and of integers.
fn lines(random: &mut Random, [count, length]: [u64; 2], dtype: DType) -> Tensor {
    let line = |index: u64| match index % 3 {
        0 => (0..length).map(|_| random.uniform(-3.0, 3.0) * random.uniform(0.0, 1.0)).collect(),
        1 => floats(&hard(random, index / 3 % KINDS, length as usize, dtype)),
        _ => (0..length).map(|_| random.below(1 << 22) as f64).collect(),
    };
    let x: Vec<f64> = (0..count).flat_map(line).collect();
    let x = View::new(&x, &[count, length]).unwrap();
    isobit::evaluate(&format!("{dtype}(x)"), &[("x", x.into())], &reference()).unwrap().remove(0)
}

fn transposed(x: &Tensor) -> Tensor {
    isobit::evaluate("transpose(x)", &[("x", x.into())], &reference()).unwrap().remove(0)
}

fn rows_agree(formula: &str, dtype: DType, lengths: &[u64]) {
    let kernels = kernels(formula, &["x", "w"]);
    let mut random = Random::seeded(21);
    for &length in lengths {
        let x = lines(&mut random, [if length > 5000 { 8 } else { 3 * KINDS + 1 }, length], dtype);
        let w = hard(&mut random, 0, length as usize, dtype);
        kernels.run(&[(&x).into(), (&w).into()]);
    }
}

const NORMALISATIONS: &str = "layer_norm(softmax(x) + x, w, w)";
const STATISTICS: &str = "m = mean(x, axis=1, keepdims=True); v = nanvar(x, axis=1, ddof=1)
    i = argmax(x - m, axis=1); d = dot(x, w * m, axis=1); n = nrm2(x, axis=1); y = x > m";

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn rows_of_f32() {
    rows_agree(NORMALISATIONS, DType::F32, cases(&[8, 301, 256, 1024, 4100, 32_768, 32_769], 2));
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn rows_with_results_of_their_own() {
    rows_agree(STATISTICS, DType::F32, cases(&[7, 2, 64, 2051], 1));
    rows_agree(STATISTICS, DType::F64, cases(&[6, 2, 1001], 1));
}

#[test]
#[ignore = "needs a real GPU in ISOBIT_TEST_DEVICES"]
fn on_a_real_gpu_rows_of_other_types_agree() {
    rows_agree(NORMALISATIONS, DType::F64, &[9, 2048]);
    rows_agree(STATISTICS, DType::F16, &[4, 384]);
    rows_agree("log_softmax(x) * w", DType::BF16, &[129]);
    // These rows divide into runs, but start off their alignment.
    rows_agree("softmax(slice(x, 1, -3, axis=1)) * slice(w, 4)", DType::F32, &[132]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn columns() {
    let kernels = kernels("a = sum(x, axis=0); b = argmin(x, axis=0)", &["x"]);
    let mut random = Random::seeded(22);
    for &shape in cases(&[[3, 9001], [37, 700], [3, 70_001], [100, 3000], [65_536, 3]], 2) {
        kernels.run(&[(&transposed(&lines(&mut random, shape, DType::F32))).into()]);
    }
}

/// Each formula has `AXIS` in it, and runs along lines that lie either way in memory.
fn scans_agree(formula: &str, dtype: DType) {
    let [along, across] =
        ["1", "0"].map(|axis| kernels(&formula.replace("AXIS", axis), &["x", "w"]));
    let mut random = Random::seeded(23);
    let shapes =
        [([37, 9], 2), ([37, 1203], 4), ([3, 9000], 700), ([1, 30_000], 64), ([2, 8001], 5000)];
    for &(shape, window) in cases(&shapes, 3) {
        let x = lines(&mut random, shape, dtype);
        along.run(&[(&x).into(), window.into()]);
        if are_real() {
            across.run(&[(&transposed(&x)).into(), window.into()]);
        }
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn scans_of_f32() {
    let formula = "a = cumsum(x, axis=AXIS); b = rolling_var(x, w, axis=AXIS); c = rolling_max(x, w, axis=AXIS)";
    scans_agree(formula, DType::F32);
}

#[test]
#[ignore = "needs a real GPU in ISOBIT_TEST_DEVICES"]
fn on_a_real_gpu_scans_of_other_types_agree() {
    let formula = "a = cumsum(x, axis=AXIS); b = rolling_mean(x, w, axis=AXIS); c = rolling_std(x, w, axis=AXIS)";
    scans_agree(formula, DType::F64);
    scans_agree("a = rolling_mean(x, w, axis=AXIS); b = cummax(x, axis=AXIS)", DType::F16);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn groups() {
    let mut random = Random::seeded(24);
    // The rows, the keys and their spacing, and the kind of data. Bins for the last would not fit.
    let sizes = [
        (3000, 1, 1, 0),
        (9000, 8000, 1, 0),
        (9000, 50, 1 << 40, 10),
        (2000, 900, 3, 2),
        (70_000, 70_000, 7, 1),
    ];
    let formulas =
        [("group_mean(x, k)", DType::F64), ("a = group_sum(x, k); n = group_count(k)", DType::F32)];
    for &(formula, dtype) in cases(&formulas, 1) {
        let kernels = kernels(formula, &["x", "k"]);
        for (rows, keys, spacing, kind) in sizes {
            let x = hard(&mut random, kind, rows, dtype);
            let k: Vec<_> = (0..rows).map(|_| (random.below(keys) as i64 - 5) * spacing).collect();
            kernels.run(&[(&x).into(), (&k).into()]);
        }
    }
}
