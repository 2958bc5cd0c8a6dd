//! Each kind of kernel on small, ragged inputs, whole and stressed. These are quick enough for a
//! simulator that checks every access.

use isobit::{Device, View};

use crate::support::*;

fn agree(formula: &str, shapes: &[[u64; 2]]) {
    let stressed = required_gpus().iter().map(|gpu| gpu.clone().stressed());
    let all = required_gpus().iter().cloned().chain(stressed).chain([Device::cpu()]).collect();
    let kernels = Everywhere::new(formula, &["x"], all);
    let mut random = Random(9);
    for shape in shapes {
        let mut x: Vec<f64> = (0..shape[0] * shape[1]).map(|_| random.uniform(-4.0, 4.0)).collect();
        // An infinity sends its line down the slow path.
        x[1] = f64::INFINITY;
        kernels.run(&[View::new(&x, shape).unwrap().into()]);
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn maps() {
    agree("a = exp(x) + x; b = f32(x); c = x > 0", &[[1, 3], [5, 207]]);
    agree("transpose(x)", &[[37, 70]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn reductions() {
    agree(
        "a = std(x, axis=1); b = argmax(x, axis=1); c = prod(x, axis=1)",
        &[[33, 2], [2, 301], [1, 2100]],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn scans() {
    agree("a = rolling_mean(x, 5, axis=1); b = rolling_max(x, 4, axis=1)", &[[3, 2], [2, 141]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn loops() {
    agree(
        "a = ffill(f32(x), 0); b = bfill(x, 1); c = rolling_mean(x, 3, min_periods=1, axis=1)",
        &[[3, 5]],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn groups() {
    // The infinity's key is far from the others, which calls for the hash table.
    agree("group_sum(x, i32(x))", &[[1, 2], [3, 47]]);
    agree("group_mean(x, x > 0)", &[[3, 47]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn sorts() {
    let formula = "a = sort(x); _v, b = top_k(x, 3); c = median(x, 1); d = rolling_median(x, 40, axis=1, min_periods=1)";
    agree(formula, &[[11, 3], [2, 301]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn transforms() {
    agree("a = rfft(x, 36); b = ifft(x, axis=0)", &[[18, 25]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn rows() {
    // Sums that overflow on the way leave their rows in doubt.
    let formula = "y = where(x > 9, 1.7e308, x * 4e307); z = y - mean(y, axis=1, keepdims=True); i = argmax(z, axis=1)";
    agree(formula, &[[19, 6], [2, 141]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn arguments_in_a_table() {
    let few = |device: &Device| device.gpu().unwrap().with_argument_limit(20).into();
    let kernels =
        Everywhere::new("a = x + 1; b = f32(x)", &["x"], required_gpus().iter().map(few).collect());
    kernels.run(&[(&[1.5, -2.0, 7.0]).into()]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn products() {
    agree("a = x @ transpose(x); b = x @ sum(x, axis=0)", &[[5, 19]]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn fused_products() {
    agree("y = f32(x); a = softmax(y @ transpose(y) / 4) @ y", &[[18, 20]]);
    agree(
        "y = f32(x); a = relu(y @ transpose(y)); b = i32(i8(x)) @ transpose(i32(u8(x)))",
        &[[20, 19]],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn convolutions() {
    let images = "y = f32(x); images = reshape(y, (2, 9, 2, 5)); ";
    agree(
        &format!("{images} a = conv2d(images, reshape(y, (10, 9, 1, 2)), padding=1)"),
        &[[9, 20]],
    );
    agree(
        &format!("{images} a = conv2d(images, reshape(y, (18, 1, 2, 5)), padding=1, groups=9)"),
        &[[9, 20]],
    );
}
