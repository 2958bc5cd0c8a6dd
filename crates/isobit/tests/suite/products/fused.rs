//! Stages that run block by block after a product, against the same steps as formulas of their own.

use isobit::{Argument, Device, Kernel, Options, RunOptions, Tensor, View, Window};
use isobit_ir::show_shape;

use crate::support::{Random, cpus, reference};

/// A formula whose statements each make a new `t` from the last, and what they give one at a time.
struct Steps {
    random: Random,
    dtype: &'static str,
    inputs: Vec<Tensor>,
    statements: Vec<String>,
    value: Option<Tensor>,
}

fn name(input: usize) -> String {
    format!("x{input}")
}

impl Steps {
    fn new(seed: u64, dtype: &'static str) -> Self {
        Self { random: Random(seed), dtype, inputs: vec![], statements: vec![], value: None }
    }

    /// The name of a new input.
    fn input(&mut self, shape: &[u64]) -> String {
        let data: Vec<_> =
            (0..shape.iter().product()).map(|_: u64| self.random.uniform(-2.0, 2.0)).collect();
        let inputs = [("x", View::new(&data, shape).unwrap().into())];
        let cast = format!("{}(x)", self.dtype);
        self.inputs.extend(isobit::evaluate(&cast, &inputs, &Device::cpu()).unwrap());
        name(self.inputs.len() - 1)
    }

    /// An input of this shape, which now and then lies in memory with its axes reversed.
    fn laid_out(&mut self, shape: &[u64]) -> String {
        if self.random.below(3) > 0 {
            return self.input(shape);
        }
        format!("transpose({})", self.input(&shape.iter().rev().copied().collect::<Vec<_>>()))
    }

    fn shape(&self) -> Vec<u64> {
        self.value.as_ref().unwrap().shape().to_vec()
    }

    fn arguments(&self) -> (Vec<String>, Vec<Argument<'_>>) {
        self.inputs
            .iter()
            .enumerate()
            .map(|(index, each)| (name(index), each.view().into()))
            .unzip()
    }

    fn step(&mut self, expression: &str) {
        let (names, arguments) = self.arguments();
        let mut inputs: Vec<_> = names.iter().map(String::as_str).zip(arguments).collect();
        inputs.extend(self.value.iter().map(|value| ("t", value.view().into())));
        let results = isobit::evaluate(expression, &inputs, &Device::cpu());
        drop(inputs);
        self.value = results.unwrap_or_else(|error| panic!("{expression}: {error}")).pop();
        self.statements.push(format!("t = {expression}"));
    }

    fn kernel(&self, device: Device) -> Kernel {
        let names = self.arguments().0;
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let program = self.statements.join("; ").parse().unwrap();
        Kernel::unconfigured(&program, &names, &Options { device, relaxed: false })
    }

    fn check(&self, devices: Vec<Device>) {
        let wanted = self.value.as_ref().unwrap();
        for device in devices {
            let place = device.name();
            let got = self.kernel(device).evaluate(&self.arguments().1).unwrap().remove(0);
            let shapes: Vec<_> = self.inputs.iter().map(Tensor::shape).collect();
            assert!(
                got.bytes() == wanted.bytes(),
                "{:#?} of {shapes:?} on {place}",
                self.statements
            );
        }
    }

    /// The number of chains that a device takes, and the bytes of scratch memory that it then needs.
    fn fusion(&self, device: Device) -> (usize, u64) {
        let kernel = self.kernel(device);
        let inputs = self.arguments().1;
        let mut output = kernel.evaluate(&inputs).unwrap().remove(0);
        let chains = kernel.explain(&inputs).unwrap().matches("\nfused: ").count();
        (chains, kernel.scratch_size(&inputs, &[output.view_mut()]).unwrap())
    }

    /// A step that suits any value with at least two axes, and leaves one.
    fn random_step(&mut self) {
        let shape = self.shape();
        let rank = shape.len();
        let (rows, columns) = (shape[rank - 2], shape[rank - 1]);
        let axis = self.random.below(rank as u64) as usize;
        let extent = shape[axis];
        let expression = match self.random.below(16) {
            0 => format!("gelu(t + {})", self.input(&[columns])),
            1 => format!("relu(t + {}) * {}", self.laid_out(&shape), self.input(&[rows, 1])),
            2 | 3 => "softmax(t / 8)".into(),
            4 => format!("layer_norm(t, axis={axis})"),
            5 => {
                let table = self.input(&[rows, 2]);
                format!("t + take({table}, i64({} > 0), axis=1)", self.input(&[columns]))
            }
            6 | 7 => {
                let wider = 1 + self.random.below(9);
                let right = [&shape[..rank - 2], &[columns, wider]].concat();
                format!("t @ {}", self.laid_out(&right[axis.min(rank - 2)..]))
            }
            8 => format!("{} @ t", self.input(&[3, rows])),
            9 => {
                let mut order: Vec<_> = (0..rank as u64).collect();
                self.random.shuffle(&mut order);
                format!("transpose(t, {})", show_shape(&order))
            }
            10 => {
                let inner = (2..extent).find(|&inner| extent.is_multiple_of(inner)).unwrap_or(1);
                let split = [&shape[..axis], &[extent / inner, inner], &shape[axis + 1..]].concat();
                format!("reshape(t, {})", show_shape(&split))
            }
            11 => {
                let half = extent.div_ceil(2);
                format!("slice(t, 0, {half}, axis={axis}) * slice(t, -{half}, None, axis={axis})")
            }
            12 => format!("t - flip(t, {axis})"),
            13 => format!("cumsum(t, axis={axis}) - max(t, axis={axis}, keepdims=True)"),
            14 => format!("concatenate((t * 2, tanh(t)), {axis})"),
            _ => format!("t + take({}, i64(t > 0))", self.input(&[2])),
        };
        self.step(&expression);
    }
}

fn stressed() -> Device {
    Device::cpu().with_threads(3).stressed()
}

#[test]
fn random_chains_have_the_bits_of_their_steps() {
    let mut fused = 0;
    let mut cases = 0;
    for seed in isobit_testing::case_seeds(300) {
        let mut steps = Steps::new(seed, ["f32", "f64", "f32", "f16"][seed as usize % 4]);
        let [batch, m, n, k] = [3, 12, 24, 5].map(|most| 1 + steps.random.below(most));
        let (a, b) = (steps.laid_out(&[batch, m, k]), steps.laid_out(&[k, n]));
        steps.step(&format!("{a} @ {b}"));
        for _ in 0..1 + steps.random.below(4) {
            steps.random_step();
        }
        steps.check(vec![stressed()]);
        fused += steps.fusion(stressed()).0.min(1);
        cases += 1;
    }
    assert!(2 * fused > cases, "only {fused} of {cases} had a chain");
}

#[test]
fn random_convolutions_have_the_bits_of_their_steps() {
    for seed in isobit_testing::case_seeds(80) {
        let mut steps = Steps::new(seed, ["f32", "f64", "f32", "bf16"][seed as usize % 4]);
        let [images, groups, channels, filters, stride] =
            [3, 3, 4, 9, 2].map(|most| 1 + steps.random.below(most));
        let [height, width] = [12, 40].map(|most| 3 + steps.random.below(most));
        let x = steps.laid_out(&[images, groups * channels, height, width]);
        let w = steps.laid_out(&[groups * filters, channels, 3, 2]);
        let bias = steps.input(&[groups * filters]);
        let convolve =
            |x: &str, w: &str| format!("conv2d({x}, {w}, {bias}, {stride}, 1, groups={groups})");
        steps.step(&convolve(&x, &w));
        // A complex convolution runs as a product, over a padded copy.
        let mut twin = Steps::new(seed, steps.dtype);
        twin.inputs =
            steps.inputs.iter().map(|input| input.view().to(&reference()).unwrap()).collect();
        if let Some(complex) =
            [("f32", "c64"), ("f64", "c128")].iter().find(|pair| pair.0 == steps.dtype)
        {
            twin.step(&format!("real({})", convolve(&format!("{}({x})", complex.1), &w)));
            assert!(twin.value.unwrap().bytes() == steps.value.as_ref().unwrap().bytes(), "{seed}");
        }
        steps.random_step();
        steps.check(cpus());
    }
}

#[test]
fn a_large_product_is_never_stored_whole() {
    for (rows, is_fused) in [(255, false), (257, true), (1100, true)] {
        let mut steps = Steps::new(1, "f32");
        let [x, w, b] = [&[rows, 3][..], &[3, 512], &[512]].map(|shape| steps.input(shape));
        steps.step(&format!("{x} @ {w}"));
        steps.step(&format!("quantize(t + {b}, 0.1)"));
        steps.check(cpus());
        let (chains, scratch) = steps.fusion(Device::cpu().with_threads(2));
        assert_eq!((chains == 1, scratch == 0), (is_fused, is_fused), "{rows} rows");
    }
}

/// Attention over heads that are views of wider rows, with a mask.
fn attention(batch: u64, tokens: u64) -> Steps {
    let mut steps = Steps::new(2, "f32");
    let [q, k, v] = [(); 3].map(|()| {
        let rows = steps.input(&[batch, tokens, 12]);
        format!("transpose(reshape({rows}, ({batch}, {tokens}, 3, 4)), (0, 2, 1, 3))")
    });
    steps.step(&format!("{q} @ transpose({k}, (0, 1, 3, 2))"));
    let mask = steps.input(&[tokens, tokens]);
    steps.step(&format!("where({mask} > 1, -inf, t / 2)"));
    steps.step("softmax(t)");
    steps.step(&format!("t @ {v}"));
    steps.step(&format!("reshape(transpose(t, (0, 2, 1, 3)), ({batch}, {tokens}, 12))"));
    steps
}

#[test]
fn attention_keeps_no_matrix_of_scores() {
    for (batch, tokens, is_fused) in [(2, 20, false), (16, 40, true), (1, 301, true)] {
        let steps = attention(batch, tokens);
        steps.check(cpus());
        let (chains, scratch) = steps.fusion(Device::cpu().with_threads(2));
        let has_scores = scratch >= batch * 3 * tokens * tokens * 4;
        assert_eq!((chains == 1, has_scores), (is_fused, !is_fused), "{tokens} tokens");
    }
}

#[test]
fn residual_blocks_store_only_what_the_next_one_reads() {
    let mut steps = Steps::new(3, "f32");
    let image = [2, 5, 9, 11];
    let x = steps.input(&image);
    steps.step(&x);
    for _ in 0..4 {
        let (w, b) = (steps.input(&[5, 5, 3, 3]), steps.input(&[5]));
        steps.step(&format!("relu(conv2d(t, {w}, {b}, padding=1) + t)"));
    }
    steps.check(cpus());
    let (chains, scratch) = steps.fusion(Device::cpu());
    assert_eq!(chains, 4);
    assert!(scratch < 3 * 4 * image.iter().product::<u64>(), "{scratch}");
}

#[test]
fn a_scheduler_runs_the_blocks_in_any_order() {
    let steps = attention(2, 9);
    let kernel = steps.kernel(stressed());
    let wanted = steps.value.as_ref().unwrap();
    let mut got = Tensor::zeros(wanted.dtype(), &wanted.shape(), &reference()).unwrap();
    let backwards = |all: Window| {
        all.split(5).collect::<Vec<_>>().into_iter().rev().for_each(|part| part.run().unwrap())
    };
    let mut options = RunOptions { scheduler: Some(&backwards), ..RunOptions::default() };
    kernel.run_with(&steps.arguments().1, &mut [got.view_mut()], &mut options).unwrap();
    assert!(got.bytes() == wanted.bytes());
}
