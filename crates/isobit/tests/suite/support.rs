//! The devices under test, seeded data, and comparing devices.

use std::sync::LazyLock;

use isobit::{Argument, Compile, DType, Device, Element, Isa, Kernel, Options, Tensor};
use isobit_math::op::Op;
pub use isobit_testing::Random;

/// The devices that `ISOBIT_TEST_DEVICES` names.
pub fn gpus() -> &'static [Device] {
    static GPUS: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let open = |name: String| Device::open(&name).unwrap_or_else(|error| panic!("{error}"));
        isobit_testing::device_names().into_iter().map(open).collect()
    });
    &GPUS
}

/// [`gpus`], for a test that would check nothing without one.
pub fn required_gpus() -> &'static [Device] {
    assert!(!gpus().is_empty(), "ISOBIT_TEST_DEVICES names no device");
    gpus()
}

/// The run that all others are compared with.
pub fn reference() -> Device {
    Device::from(Isa::SCALAR).with_threads(1)
}

/// Each instruction set with generated code, the best one interpreted, and that stressed on three threads.
pub fn cpus() -> Vec<Device> {
    let compiled = Isa::available().map(|isa| Device::from(isa).with_compile(Compile::Always));
    let interpreted = Device::cpu().with_compile(Compile::Never);
    compiled.chain([interpreted, Device::cpu().with_threads(3).stressed()]).collect()
}

/// [`cpus`] and [`gpus`].
pub fn devices() -> Vec<Device> {
    cpus().into_iter().chain(gpus().iter().cloned()).collect()
}

/// [`devices`], and each GPU stressed. Every GPU among them compiles kernels of its own.
pub fn devices_and_stressed() -> Vec<Device> {
    devices().into_iter().chain(gpus().iter().map(|gpu| gpu.clone().stressed())).collect()
}

/// Those of `devices` that compile quickly. A processor's OpenCL takes seconds for each reduction.
pub fn quick_to_compile(devices: Vec<Device>) -> Vec<Device> {
    devices.into_iter().filter(|device| device.gpu().is_none_or(|gpu| gpu.info().is_gpu)).collect()
}

/// A formula on some devices, to run on many inputs.
pub struct Everywhere {
    formula: String,
    kernels: Vec<(Device, Kernel)>,
}

impl Everywhere {
    pub fn new(formula: &str, names: &[&str], devices: Vec<Device>) -> Self {
        let program = formula.parse().unwrap_or_else(|error| panic!("{error}"));
        let kernel = |device: Device| {
            let options = Options { device: device.clone(), relaxed: false };
            (device, Kernel::unconfigured(&program, names, &options))
        };
        Self {
            formula: formula.into(),
            kernels: [reference()].into_iter().chain(devices).map(kernel).collect(),
        }
    }

    /// The results, which must have the same bytes on every device.
    pub fn run(&self, inputs: &[Argument]) -> Vec<Tensor> {
        let run = |(device, kernel): &(Device, Kernel)| {
            kernel
                .evaluate(inputs)
                .unwrap_or_else(|error| panic!("{} on {}: {error}", self.formula, device.name()))
        };
        let wanted = run(&self.kernels[0]);
        for (place, each) in self.kernels.iter().enumerate().skip(1) {
            for (output, (got, wanted)) in run(each).iter().zip(&wanted).enumerate() {
                let [ours, theirs] = [got, wanted]
                    .map(|tensor| tensor.bytes().unwrap().chunks(tensor.dtype().size()));
                if let Some((index, (got, right))) =
                    ours.zip(theirs).enumerate().find(|(_, (a, b))| a != b)
                {
                    let name = each.0.name();
                    let shape = wanted.shape();
                    panic!(
                        "{}\non device {place} ({name}): element {index} of output {output} {shape:?} is {got:x?}, not {right:x?}",
                        self.formula
                    );
                }
            }
        }
        wanted
    }
}

/// The results of a formula, which must be the same on [`devices`].
pub fn everywhere(formula: &str, inputs: &[(&str, Argument)]) -> Vec<Tensor> {
    let (names, arguments): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
    Everywhere::new(formula, &names, devices()).run(&arguments)
}

/// The elements of a formula's first result on the reference device.
pub fn values<T: Element>(formula: &str, inputs: &[(&str, Argument)]) -> Vec<T> {
    let results =
        isobit::evaluate(formula, inputs, &reference()).unwrap_or_else(|error| panic!("{error}"));
    results[0].to_vec().unwrap()
}

/// The message of a formula's error.
pub fn failure(formula: &str, inputs: &[(&str, Argument)]) -> String {
    isobit::evaluate(formula, inputs, &reference()).expect_err(formula).to_string()
}

/// A real tensor's elements as f64, converted here.
pub fn floats(tensor: &Tensor) -> Vec<f64> {
    fn each<T: Element + Into<f64>>(tensor: &Tensor) -> Vec<f64> {
        tensor.to_vec::<T>().unwrap().into_iter().map(Into::into).collect()
    }
    match tensor.dtype() {
        DType::F16 => each::<isobit::f16>(tensor),
        DType::BF16 => each::<isobit::bf16>(tensor),
        DType::F32 => each::<f32>(tensor),
        DType::I64 => tensor.to_vec::<i64>().unwrap().into_iter().map(|x| x as f64).collect(),
        DType::Bool => each::<bool>(tensor),
        _ => each::<f64>(tensor),
    }
}

/// Asserts equal bits, with any NaN matching any other.
#[track_caller]
pub fn assert_same(got: &[f64], wanted: &[f64], what: &str) {
    assert_eq!(got.len(), wanted.len(), "{what}");
    for (index, (got, wanted)) in got.iter().zip(wanted).enumerate() {
        let same = got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan();
        assert!(same, "{what}: element {index} is {got:e}, not {wanted:e}");
    }
}

/// A statement for each public operation of the table, on `x`, `y` and `z`.
pub fn elementwise_calls() -> Vec<String> {
    let mut calls = Vec::new();
    for (alias, name, parameters) in isobit_ir::signatures() {
        let Some(row) = Op::from_name(name).map(Op::row).filter(|_| alias == name) else {
            continue;
        };
        let operands = if parameters.ends_with(", n") {
            "x, i32(y)"
        } else {
            ["x", "x, y", "x, y, z"][row.operands.len() - 1]
        };
        let targets =
            if matches!(name, "fract") { format!("{name}_, _whole") } else { format!("{name}_") };
        calls.push(format!("{targets} = {name}({operands})"));
    }
    assert!(calls.len() > 100);
    calls
}
