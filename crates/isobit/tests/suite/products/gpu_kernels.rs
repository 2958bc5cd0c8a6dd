//! Each kernel that a GPU has for products and their chains, against the CPU's bits. A device that is
//! not a GPU fuses only when it is stressed, and compiles slowly, so it gets the first case of each test.

use isobit::{Argument, Device, Kernel, Options, Tensor, View};

use crate::support::{Everywhere, Random, required_gpus};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// The type and the shape of each input.
type Inputs<'a> = &'a [(&'a str, &'a [u64])];

fn random(dtype: &str, shape: &[u64], random: &mut Random) -> Tensor {
    let limit = if dtype.contains('f') { 2.0 } else { 300.0 };
    let data: Vec<_> =
        (0..shape.iter().product()).map(|_: u64| random.uniform(-limit, limit)).collect();
    let cast = if dtype.contains('f') { format!("{dtype}(x)") } else { format!("{dtype}(i64(x))") };
    let inputs = [("x", View::new(&data, shape).unwrap().into())];
    isobit::evaluate(&cast, &inputs, &Device::cpu()).unwrap().remove(0)
}

fn is_gpu(device: &Device) -> bool {
    device.gpu().is_some_and(|gpu| gpu.info().is_gpu)
}

/// Checks each formula, and that a stressed device says `explained` of it.
fn check(explained: &str, cases: &[(&str, Inputs)]) {
    let seed = &mut Random(7);
    for (index, (formula, inputs)) in cases.iter().enumerate() {
        let tensors: Vec<_> =
            inputs.iter().map(|(dtype, shape)| random(dtype, shape, seed)).collect();
        let arguments: Vec<Argument> = tensors.iter().map(|tensor| tensor.view().into()).collect();
        let names = &NAMES[..inputs.len()];
        let mut devices = vec![Device::cpu()];
        for device in required_gpus() {
            let options = Options { device: device.clone().stressed(), relaxed: false };
            let kernel = Kernel::unconfigured(&formula.parse().unwrap(), names, &options);
            assert!(
                kernel.explain(&arguments).unwrap().contains(explained),
                "{formula} of {inputs:?}"
            );
            devices.extend((index == 0 || is_gpu(device)).then_some(options.device));
            devices.extend(is_gpu(device).then(|| device.clone()));
        }
        Everywhere::new(formula, names, devices).run(&arguments);
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn epilogues_run_in_the_products_kernel() {
    let heads = "transpose(reshape(a @ b + c, (3, 50, 4, 16)), (0, 2, 1, 3)) * 2";
    check(
        "in one kernel",
        &[
            (
                "t = a @ b; u = gelu(t + c)",
                &[("f32", &[2, 33, 70]), ("f32", &[70, 36]), ("f32", &[36])],
            ),
            ("relu(a @ b + c)", &[("f32", &[67, 4200]), ("f32", &[4200, 35]), ("f32", &[67, 1])]),
            (heads, &[("f32", &[3, 50, 90]), ("f32", &[90, 64]), ("f32", &[64])]),
            ("transpose(tanh(a @ b))", &[("f64", &[130, 90]), ("f64", &[90, 140])]),
            (
                "quantize(a @ b + c, 0.1)",
                &[("f32", &[1500, 20]), ("f32", &[20, 1400]), ("f32", &[1400])],
            ),
            ("a @ b * c", &[("f16", &[40, 90]), ("f16", &[90, 48]), ("f16", &[40, 48])]),
            ("exp(a @ b) > c", &[("f32", &[300, 500]), ("f32", &[500]), ("f32", &[300])]),
            (
                "f32(i32(a) @ i32(b)) * c",
                &[("u8", &[200, 160]), ("i8", &[160, 132]), ("f32", &[132])],
            ),
        ],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn thin_products_and_stacks() {
    check(
        "gem",
        &[
            ("a @ b", &[("f32", &[5000, 4, 4]), ("f32", &[5000, 4, 4])]),
            ("a @ b", &[("f64", &[900, 16, 32]), ("f64", &[900, 32, 15])]),
            ("a @ b", &[("f32", &[900, 16, 33]), ("f32", &[900, 33, 16])]),
            ("a @ b", &[("f32", &[40000, 3]), ("f32", &[3, 3])]),
            ("gemv(a, b)", &[("f32", &[900, 13, 29]), ("f32", &[900, 29])]),
            ("a @ b", &[("f32", &[1, 5000]), ("f32", &[5000, 701])]),
            ("a @ transpose(b)", &[("bf16", &[7, 600]), ("bf16", &[900, 600])]),
            ("a @ b", &[("f64", &[70, 300]), ("f64", &[5, 300, 9])]),
        ],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn bytes_in_each_layout() {
    let turned = "i32(transpose(a)) @ i32(transpose(b))";
    check(
        "gemm",
        &[
            ("i32(a) @ i32(b)", &[("u8", &[70, 1104]), ("i8", &[1104, 52])]),
            ("i32(a) @ i32(b)", &[("i8", &[1500, 100]), ("u8", &[100, 1501])]),
            (turned, &[("u8", &[4500, 36]), ("u8", &[50, 4500])]),
            (turned, &[("i8", &[131, 35]), ("i8", &[50, 131])]),
            ("i32(a) @ (i32(u8(b + 1)) - 3)", &[("i8", &[2, 3, 200]), ("u8", &[200, 300])]),
            ("a @ b", &[("i64", &[90, 70]), ("i64", &[70, 80])]),
        ],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn convolutions_read_the_bare_image() {
    let residual = "relu(conv2d(a, b, c, padding=1) + d)";
    let image: &[u64] = &[2, 12, 10, 14];
    check(
        "is a convolution",
        &[
            (
                residual,
                &[("f32", image), ("f32", &[9, 12, 3, 3]), ("f32", &[9]), ("f32", &[2, 9, 10, 14])],
            ),
            (
                residual,
                &[("f32", image), ("f32", &[8, 12, 3, 3]), ("f32", &[8]), ("f32", &[2, 8, 10, 14])],
            ),
            (
                "conv2d(a, b, stride=2, padding=3)",
                &[("f32", &[9, 3, 99, 101]), ("f32", &[70, 3, 7, 7])],
            ),
            ("conv2d(a, b, padding=1)", &[("f32", &[1, 500, 7, 7]), ("f32", &[40, 500, 3, 3])]),
            ("conv2d(a, b, stride=2)", &[("f32", image), ("f32", &[30, 12, 1, 1])]),
            (
                "conv2d(a, b, padding=(0, 2), dilation=2, groups=2)",
                &[("f64", image), ("f64", &[40, 6, 2, 3])],
            ),
            (
                "conv2d(a, b, stride=2, padding=2, groups=12)",
                &[("f32", image), ("f32", &[12, 1, 5, 5])],
            ),
            (
                "conv2d(flip(a, 3), b / 0, padding=1, groups=4)",
                &[("f64", image), ("f64", &[12, 3, 3, 3])],
            ),
        ],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn attention_is_one_kernel() {
    let scores = "a @ transpose(b, (0, 2, 1))";
    // A mask that leaves a few terms makes sums that are ties, and one that leaves none a row of NaN.
    let masked = &format!("softmax(where(d > 1.8, {scores} * 0.3, -inf)) @ c");
    let peaked = &format!("softmax({scores} * 4 + d) @ c");
    let joined = &format!("reshape(transpose(softmax({scores} / 3) @ c, (1, 0, 2)), (70, -1))");
    let of = |dtype| [(dtype, &[3, 70, 20][..]), (dtype, &[3, 45, 20]), (dtype, &[3, 45, 12])];
    check(
        "stage 1, 2, 3, 4, 5, 6, 7",
        &[
            (masked, &[&of("f32")[..], &[("f32", &[70, 45])]].concat()),
            (joined, &of("f32")),
            (joined, &of("f16")),
            (
                peaked,
                &[
                    ("f32", &[40, 700, 32]),
                    ("f32", &[40, 132, 32]),
                    ("f32", &[132, 130]),
                    ("f32", &[132]),
                ],
            ),
            (
                peaked,
                &[
                    ("f32", &[1, 600, 8]),
                    ("f32", &[1, 4096, 8]),
                    ("f32", &[4096, 8]),
                    ("f32", &[600, 1]),
                ],
            ),
        ],
    );
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn other_attention_runs_in_blocks() {
    let plain = "softmax(a @ b) @ c";
    check(
        "in blocks of",
        &[
            (plain, &[("f64", &[2, 11, 5]), ("f64", &[2, 5, 30]), ("f64", &[2, 30, 6])]),
            (plain, &[("f32", &[3, 5]), ("f32", &[5, 4097]), ("f32", &[4097, 6])]),
            ("layer_norm(a @ b) @ c", &[("f32", &[9, 4, 5]), ("f32", &[5, 20]), ("f32", &[20, 6])]),
        ],
    );
}
