//! What is particular to GPUs: caches, queues, refusals, and the printed source.

use isobit::{DType, Device, Input, Kernel, Layout, Options, RunOptions, Tensor, View, ViewMut};
use isobit_gpu::print::Target;
use isobit_gpu::{Api, GpuStage, compile_cubin};
use isobit_ir::{Graph, Plan, Settings};

use crate::support::*;

/// The source of each stage, for arrays `x` of this type and layout.
fn sources(
    formula: &str,
    dtype: DType,
    layout: Layout,
    k: f64,
    target: Target,
) -> Result<Vec<String>, String> {
    let inputs = [("x", Input::Array(dtype, layout)), ("k", Input::Scalar(k.into()))];
    let graph = Graph::new(&formula.parse().unwrap(), &inputs, Settings::default()).unwrap();
    let layouts: Vec<_> =
        graph.outputs().iter().map(|output| Layout::row_major(&output.shape).unwrap()).collect();
    let plan =
        Plan::new(&graph, &graph.outputs().iter().zip(&layouts).collect::<Vec<_>>()).unwrap();
    plan.stages
        .iter()
        .map(|stage| GpuStage::source(stage, target).map_err(|error| error.to_string()))
        .collect()
}

fn vector(len: u64) -> Layout {
    Layout::row_major(&[len]).unwrap()
}

const EVERY_SKELETON: &str = "a = exp(k*x) / std(x) + argmax(x) + prod(x) + dot(x, x)
    b = rolling_std(x, 9) + rolling_max(x, 3) + cumsum(x) + group_mean(x, i32(x))";
const EVERY_SORT: &str = "sort(x) + argsort(x) + nanmedian(x) + rolling_median(x, 3)";

#[test]
fn sizes_scalars_and_names_are_not_in_the_source() {
    let of = |len, k| sources(EVERY_SKELETON, DType::F32, vector(len), k, Target::NVIDIA).unwrap();
    assert!(of(7, 0.5) == of(1 << 30, -3.25));
    let named = sources("`*/ evil()` = x + 1", DType::F32, vector(7), 0.0, Target::NVIDIA).unwrap();
    assert!(!named[0].contains("evil"));
}

#[test]
fn f64_is_needed_only_for_f64() {
    let without = Target { f64: false, ..Target::NVIDIA };
    let calls = elementwise_calls()
        .into_iter()
        .map(|call| call.replace("y)", "x)").replace(", y, z", ", x, x"));
    for formula in
        calls.chain([EVERY_SKELETON.replace(" + argmax(x)", ""), "i64(x) // 3 + argmax(x)".into()])
    {
        let printed = sources(&formula, DType::F32, vector(9), 0.5, without);
        assert!(printed.is_ok(), "{formula}: {printed:?}");
    }
    let refusal =
        |formula, dtype, target| sources(formula, dtype, vector(9), 0.5, target).unwrap_err();
    assert!(refusal("x + 1", DType::F64, without).contains("needs f64"));
    assert!(
        refusal("x / 3", DType::F32, Target { exact_division: false, ..without })
            .contains("divide")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn the_printed_kernels_compile_for_cuda() {
    let all = elementwise_calls().join("\n").replace("y)", "x)").replace(", y, z", ", x, x");
    let mut printed = Vec::new();
    for (formula, dtype) in [
        (&*all, DType::F32),
        (&all, DType::F64),
        (EVERY_SKELETON, DType::F64),
        (EVERY_SORT, DType::F32),
        (EVERY_SORT, DType::F64),
        ("u8(x) + 1", DType::F16),
        ("a = rfft(x, 74); b = fft(x, 8192)", DType::F32),
        (
            "a = scan(lambda s, x, z: s * x + f32(z), 0, x, normal(1, len(x))); \
             b = iterate(lambda s: s * x, 1, 9, lambda s: s > 2); c = rolling_std(x, 3, min_periods=1)",
            DType::F32,
        ),
    ] {
        printed.extend(sources(formula, dtype, vector(9), 0.5, Target::NVIDIA).unwrap());
    }
    assert!(printed.iter().all(|source| source.contains("KERNEL ")));
    for source in &printed {
        assert!(
            compile_cubin(source, 90, false)
                .unwrap_or_else(|error| panic!("{error}"))
                .starts_with(b"\x7fELF")
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_gpu_newer_than_the_compiler_gets_ptx_that_cannot_be_contracted() {
    let printed = sources("k*x + x", DType::F32, vector(9), 0.5, Target::NVIDIA).unwrap();
    let ptx = String::from_utf8(compile_cubin(&printed[0], 990, false).unwrap()).unwrap();
    assert!(ptx.contains("mul.rn.f32") && ptx.contains("add.rn.f32") && !ptx.contains("fma."));
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn kernels_keep_to_a_smaller_group_than_the_devices_limit() {
    let limited = |threads| {
        let limit = |device: &Device| device.gpu().unwrap().with_kernel_group_limit(threads).into();
        required_gpus().iter().map(limit).collect::<Vec<Device>>()
    };
    let x: Vec<f32> = (0..70 * 4200).map(|i| (i % 1013) as f32 / 7.0).collect();
    let x = View::new(&x, &[70, 4200]).unwrap();
    for (formula, threads) in [("x * 3", 48), ("max(x)", 24), ("cummax(x, axis=1)", 1)] {
        Everywhere::new(formula, &["x"], limited(threads)).run(&[x.clone().into()]);
    }
    // Stressed, a processor takes the large tiles that a GPU would.
    let stressed = limited(48).into_iter().map(Device::stressed).collect();
    let row = x.clone().narrow(0, 0, 1, 1).unwrap();
    Everywhere::new("a = x @ transpose(x); b = x @ reshape(row, -1)", &["x", "row"], stressed)
        .run(&[x.into(), row.into()]);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn a_device_that_lacks_f64_says_so() {
    for device in required_gpus() {
        let narrow = device.gpu().unwrap().without_f64().into();
        let error = isobit::evaluate("x + 1", &[("x", (&[1.0]).into())], &narrow).unwrap_err();
        assert!(
            matches!(error, isobit::Error::Device(_)) && error.to_string().contains("f64"),
            "{error}"
        );
    }
}

#[test]
#[allow(unsafe_code)]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn a_run_uses_the_callers_queue_and_buffers() {
    for theirs in required_gpus().iter().filter_map(Device::gpu) {
        let x = theirs.upload(bytemuck::cast_slice(&[1.0_f32, 2.0, 3.0, 4.0])).unwrap();
        let y = theirs.upload(&[0; 16]).unwrap();
        // SAFETY: the queue and the buffers live to the end of the turn.
        let (ours, buffers) = unsafe {
            let ours = match theirs.info().api {
                Api::OpenCl => isobit_gpu::Gpu::from_opencl_queue(theirs.queue()).unwrap(),
                Api::Cuda => theirs.with_queue(theirs.queue()).unwrap(),
            };
            (ours.clone(), [&x, &y].map(|buffer| ours.adopt(buffer.handle(), 16)))
        };
        let kernel = Kernel::unconfigured(&"-x".parse().unwrap(), &["x"], &Options::default());
        let input = View::on_device(&buffers[0], DType::F32, vector(3), 1).unwrap();
        let output = ViewMut::on_device(&buffers[1], DType::F32, vector(3), 0).unwrap();
        let mut options = RunOptions { queue: Some(&ours), ..RunOptions::default() };
        kernel.run_with(&[input.clone().into()], &mut [output], &mut options).unwrap();
        let mut got = [9.0_f32; 4];
        theirs.read(&y, 0, bytemuck::cast_slice_mut(&mut got)).unwrap();
        assert_eq!(got, [-2.0, -3.0, -4.0, 0.0]);
        let on_cpu = isobit::evaluate("-x", &[("x", input.into())], &Device::cpu());
        assert!(on_cpu.unwrap_err().to_string().contains("the kernel is for the CPU"));
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn scratch_on_another_array_is_refused() {
    for gpu in required_gpus().iter().filter_map(Device::gpu) {
        let buffers = [(); 2].map(|()| gpu.upload(&[0; 4096]).unwrap());
        let view = |index: usize| {
            ViewMut::on_device(&buffers[index], DType::F32, vector(1024), 0).unwrap()
        };
        let kernel =
            Kernel::unconfigured(&"x - max(x)".parse().unwrap(), &["x"], &Options::default());
        let mut options = RunOptions { scratch: Some(view(1)), ..RunOptions::default() };
        let error =
            kernel.run_with(&[view(0).view().into()], &mut [view(1)], &mut options).unwrap_err();
        assert!(error.to_string().contains("scratch memory overlaps"), "{error}");
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn any_byte_on_a_device_reaches_the_host_as_a_bool() {
    for gpu in required_gpus().iter().filter_map(Device::gpu) {
        let buffer = gpu.upload(&[0, 1, 2, 255]).unwrap();
        let flags = View::on_device(&buffer, DType::Bool, vector(4), 0).unwrap();
        assert_eq!(flags.to(&Device::cpu()).unwrap().bytes().unwrap(), [0, 1, 1, 1]);
    }
}

#[test]
#[ignore = "needs a real GPU with 4 GiB in ISOBIT_TEST_DEVICES"]
fn on_a_real_gpu_more_than_2_to_the_32_elements_are_right_at_both_ends() {
    for device in required_gpus() {
        let (rows, columns) = (65_539, 65_537);
        let mut tensor = Tensor::zeros(DType::U8, &[rows, columns], device).unwrap();
        let [row, column]: [Vec<u8>; 2] =
            [rows, columns].map(|len| (0..len).map(|i| (i % 101) as u8).collect());
        let inputs = [("r", View::new(&row, &[rows, 1]).unwrap().into()), ("c", (&column).into())];
        isobit::transform(&mut tensor.view_mut(), "r + c", &inputs, device).unwrap();
        isobit::transform(&mut tensor.view_mut(), "out + 1", &[], device).unwrap();
        for end in [0, rows - 1] {
            let wanted: Vec<_> = column.iter().map(|c| row[end as usize] + c + 1).collect();
            assert!(
                tensor.view().narrow(0, end, 1, 1).unwrap().to_vec::<u8>().unwrap() == wanted,
                "row {end}"
            );
        }
        let total = |bytes: &[u8]| bytes.iter().map(|&byte| u64::from(byte)).sum::<u64>();
        let sum = isobit::evaluate("sum(x)", &[("x", (&tensor).into())], device).unwrap();
        assert_eq!(
            sum[0].to_vec::<u64>().unwrap(),
            [total(&row) * columns + total(&column) * rows + rows * columns]
        );
    }
}

/// Runs itself in new processes, which say how many sources they compiled.
#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn a_second_process_compiles_nothing() {
    const NAME: &str = "gpu::a_second_process_compiles_nothing";
    if std::env::var_os("ISOBIT_TEST_CHILD").is_some() {
        let results =
            isobit::evaluate("x + 41", &[("x", (&[1]).into())], &required_gpus()[0]).unwrap();
        return println!(
            "\nsum {:?} compiled {}",
            results[0].to_vec::<i32>().unwrap(),
            isobit_gpu::Module::compiled()
        );
    }
    for device in required_gpus() {
        let folder = tempfile::tempdir().unwrap();
        let child = || {
            let mut command = std::process::Command::new(std::env::current_exe().unwrap());
            command
                .args([NAME, "--exact", "--ignored", "--nocapture"])
                .env("ISOBIT_TEST_CHILD", "1");
            let output = command
                .env("ISOBIT_CACHE_DIR", folder.path())
                .env("ISOBIT_TEST_DEVICES", device.name())
                .output();
            let text = String::from_utf8(output.unwrap().stdout).unwrap();
            text.lines()
                .find_map(|line| line.strip_prefix("sum [42] compiled ")?.parse::<u32>().ok())
                .expect(&text)
        };
        let first = child();
        assert!(first > 0 && child() == 0);
        for entry in std::fs::read_dir(folder.path().join("kernels")).unwrap() {
            let (path, mut bytes) =
                entry.map(|entry| (entry.path(), std::fs::read(entry.path()).unwrap())).unwrap();
            bytes.truncate(bytes.len() - 9);
            std::fs::write(path, bytes).unwrap();
        }
        assert_eq!(child(), first, "a damaged file is compiled again");
    }
}
