//! Reductions against exact arithmetic, on every device, by the fast path and by the slow one.

use isobit::{Accumulator, DType, Device, Tensor, View};

use crate::exact::statistic;
use crate::support::*;

pub const KINDS: u64 = 12;

/// Hard data of each kind below [`KINDS`], rounded to `dtype`.
pub fn hard(random: &mut Random, kind: u64, len: usize, dtype: DType) -> Tensor {
    let (bits, top) = match dtype {
        DType::F16 => (11, 15),
        DType::BF16 => (8, 127),
        DType::F32 => (24, 127),
        _ => (53, 1023),
    };
    let two_to = |exponent: i64| {
        if exponent < -1022 {
            f64::from_bits(1 << (exponent + 1074).max(0))
        } else {
            f64::from_bits(((exponent + 1023) as u64) << 52)
        }
    };
    let anywhere = |random: &mut Random| {
        random.uniform(-1.9, 1.9) * two_to(top - random.below((2 * top + bits) as u64) as i64)
    };
    let mut x: Vec<f64> = (0..len)
        .map(|index| match kind {
            0 => random.uniform(-1.0, 1.0),
            1 | 2 => anywhere(random),
            3 => random.below(7) as f64 - 3.0,
            // One, and half a unit of it in pieces: a tie, or just off one.
            4 | 5 => match index {
                0 => 1.0 + two_to(1 - bits) * random.below(2) as f64,
                1 | 2 => two_to(-bits - 1),
                3 if kind == 5 => random.pick(&[1.0, -1.0]) * two_to(2 - top - bits),
                _ => 0.0,
            },
            6 => random.uniform(1.0, 1.9) * two_to(top) * if index < len / 2 { 1.0 } else { -1.0 },
            7 => random.uniform(-9.0, 9.0) * two_to(3 - top - bits),
            8 => 0.1,
            9 => 100.0 + random.below(3) as f64 * two_to(7 - bits),
            10 if random.below(len as u64) < 2 => {
                random.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY])
            }
            10 => random.uniform(0.0, 3.0),
            _ => random.pick(&[0.0, -0.0]),
        })
        .collect();
    if kind == 2 {
        // All but the first one or two cancel.
        (1..len.div_ceil(2)).for_each(|index| x[len - index] = -x[index]);
    }
    if kind != 6 {
        random.shuffle(&mut x);
    }
    isobit::evaluate(&format!("{dtype}(x)"), &[("x", (&x).into())], &reference()).unwrap().remove(0)
}

const NAMES: [&str; 6] = ["sum", "mean", "nrm2", "var", "std1", "dot"];

fn formula(more: &str) -> String {
    format!(
        "a = sum(x{more}); b = mean(x{more}); c = nrm2(x{more}); d = var(x{more}); e = std(x, ddof=1{more}); f = dot(x, y{more})"
    )
}

/// Also each GPU as if it had no f64, where the type allows that.
pub fn devices_for(dtype: DType) -> Vec<Device> {
    let without = gpus()
        .iter()
        .filter(|_| dtype == DType::F32)
        .map(|gpu| gpu.gpu().unwrap().without_f64().into());
    let all = devices_and_stressed().into_iter().chain(without).collect();
    match dtype {
        DType::BF16 => quick_to_compile(all),
        DType::F16 => devices(),
        _ => all,
    }
}

fn whole_arrays(dtype: DType) {
    let kernels = Everywhere::new(&formula(", axis=0"), &["x", "y"], devices_for(dtype));
    let mut random = Random::seeded(1);
    for len in [0, 1, 2, 5, 37, 600, 2100] {
        for kind in 0..KINDS {
            let x = hard(&mut random, kind, len, dtype);
            let y = hard(&mut random, kind % 4, len, dtype);
            for (name, result) in NAMES.iter().zip(kernels.run(&[(&x).into(), (&y).into()])) {
                let wanted = statistic(name, &floats(&x), &floats(&y), dtype);
                assert_same(
                    &floats(&result),
                    &[wanted],
                    &format!("{name} of {len} {dtype} of kind {kind}"),
                );
            }
        }
    }
}

#[test]
fn f64_statistics_are_correctly_rounded() {
    whole_arrays(DType::F64);
}

#[test]
fn f32_statistics_are_correctly_rounded() {
    whole_arrays(DType::F32);
}

#[test]
fn half_statistics_are_correctly_rounded() {
    whole_arrays(DType::F16);
    whole_arrays(DType::BF16);
}

#[test]
fn each_line_equals_its_own_reduction() {
    let mut random = Random::seeded(2);
    for dtype in [DType::F32, DType::F64] {
        let mut all = quick_to_compile(devices_for(dtype));
        all.extend(gpus().iter().filter(|_| dtype == DType::F64).cloned());
        let kernels = Everywhere::new(&formula(", axis=1"), &["x", "y"], all);
        for (lines, length) in [(48, 3), (36, 150), (3, 700)] {
            let data: Vec<_> = (0..lines)
                .map(|line| floats(&hard(&mut random, line % KINDS, length, dtype)))
                .collect();
            let flat = data.concat();
            let shape = [lines, length as u64];
            let mut rows = Tensor::zeros(dtype, &shape, &reference()).unwrap();
            let by_columns = isobit::Layout::column_major(&shape).unwrap();
            let mut columns = Tensor::with_layout(dtype, by_columns, &reference()).unwrap();
            for x in [&mut rows, &mut columns] {
                isobit::copy(&mut x.view_mut(), &View::new(&flat, &shape).unwrap(), &reference())
                    .unwrap();
                for (name, result) in
                    NAMES.iter().zip(kernels.run(&[x.view().into(), x.view().into()]))
                {
                    let wanted: Vec<_> =
                        data.iter().map(|line| statistic(name, line, line, dtype)).collect();
                    assert_same(
                        &floats(&result),
                        &wanted,
                        &format!("{name} of {dtype} {}", x.layout()),
                    );
                }
            }
        }
    }
}

#[test]
fn order_threads_and_chunks_change_no_bit() {
    let mut random = Random::seeded(3);
    let threads = [1, 2, 5].map(|count| Device::cpu().with_threads(count));
    let all = threads.into_iter().chain(gpus().iter().cloned()).collect();
    let kernels = Everywhere::new(&formula(", axis=0"), &["x", "y"], all);
    for kind in [0, 1, 2] {
        let mut x = floats(&hard(&mut random, kind, 150_001, DType::F64));
        let run = |x: &Vec<f64>| {
            kernels.run(&[x.into(), x.into()]).iter().flat_map(floats).collect::<Vec<_>>()
        };
        let first = run(&x);
        random.shuffle(&mut x);
        assert_same(&run(&x), &first, "shuffled");

        let mut total = Accumulator::new();
        let mut products = Accumulator::new();
        for chunk in x.chunks(1 + random.below(70_000) as usize) {
            let mut part = Accumulator::new();
            part.add(&chunk.into()).unwrap();
            total.merge(&Accumulator::from_bytes(&part.to_bytes()).unwrap()).unwrap();
            products.add_products(&chunk.into(), &chunk.into()).unwrap();
        }
        let f = DType::F64;
        let squares = [total.nrm2(f), total.var(0, f), total.std(1, f)].map(Result::unwrap);
        assert_same(
            &[&[total.sum(f), total.mean(f)], &squares[..], &[products.sum(f)]].concat(),
            &first,
            "in chunks",
        );
    }
}

#[test]
fn an_accumulator_of_format_1_opens() {
    let words: [u32; 19] = [1, 0, 3, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 7, 0, 0, 1, 25, 0];
    let checksum = words[..18]
        .iter()
        .fold(0x811c_9dc5_u32, |hash, word| (hash ^ word).wrapping_mul(0x0100_0193));
    let body = words[..18].iter().chain([&checksum]).flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = b"isobit\0a".iter().copied().chain(body).collect();
    let stored = Accumulator::from_bytes(&bytes).unwrap();
    assert!(stored.sum(DType::F64).is_nan());
    assert_eq!((stored.count(), stored.without_nan().mean(DType::F64)), (3, 3.5));
    assert_eq!(stored.without_nan().nrm2(DType::F32), Ok(5.0));

    let mut fresh = Accumulator::new();
    fresh.add(&(&[4.0, f64::NAN, 3.0]).into()).unwrap();
    assert_eq!(fresh.to_bytes(), bytes);
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] ^= 0x10;
        assert!(
            Accumulator::from_bytes(&damaged).is_err()
                && Accumulator::from_bytes(&bytes[..index]).is_err()
        );
    }
}

#[test]
fn extremes_counts_and_products() {
    let formula = "a = max(x, axis=1); b = min(x, axis=1); c = argmax(x, axis=1); d = argmin(x, axis=1)
        e = count_nonzero(x, axis=1); f = any(x > 8, axis=1); g = all(x > -9, axis=1); h = sum(i32(x), axis=1)
        i = prod(1 + x/64, axis=1)";
    let kernels = Everywhere::new(formula, &["x"], devices_and_stressed());
    let mut random = Random::seeded(4);
    for (lines, length) in [(1, 1), (1, 9000), (70, 5), (3, 300)] {
        let x: Vec<f64> = (0..lines * length).map(|_| random.below(19) as f64 - 9.0).collect();
        let results = kernels.run(&[View::new(&x, &[lines as u64, length as u64]).unwrap().into()]);
        for (index, line) in x.chunks(length).enumerate() {
            let [high, low] =
                [f64::max, f64::min].map(|pick| line.iter().copied().reduce(pick).unwrap());
            let [first_high, first_low] =
                [high, low].map(|end| line.iter().position(|&x| x == end).unwrap() as f64);
            let blocks = line
                .chunks(4096)
                .map(|block| block.iter().map(|x| 1.0 + x / 64.0).product::<f64>());
            let nonzero = line.iter().filter(|&&x| x != 0.0).count() as f64;
            let total = line.iter().sum::<f64>() + 0.0;
            let wanted = [
                high,
                low,
                first_high,
                first_low,
                nonzero,
                (high > 8.0).into(),
                (low > -9.0).into(),
                total,
                blocks.product(),
            ];
            let got: Vec<_> = results.iter().map(|result| floats(result)[index]).collect();
            assert_same(&got, &wanted, &format!("line {index} of {length}"));
        }
    }
}

#[test]
fn nan_is_kept_or_skipped() {
    let x = [2.0_f32, f32::NAN, -0.0, 0.0, 4.0, f32::NAN];
    let formula = "a = max(x); b = argmin(x); c = nanmax(x); d = nanmin(x); e = nansum(x); f = nanmean(x)
        g = nanvar(x); h = nanargmax(x); i = nanargmin(x); j = nanprod(x + 1); k = asum(where(isnan(x), -1, x))";
    let got: Vec<_> = everywhere(formula, &[("x", (&x).into())]).iter().flat_map(floats).collect();
    assert_same(&got, &[f64::NAN, 1.0, 4.0, -0.0, 6.0, 1.5, 2.75, 4.0, 2.0, 15.0, 8.0], formula);
    assert!(
        failure("max(x)", &[("x", (&[0.0; 0]).into())])
            .contains("an empty array has no greatest element")
    );
    assert!(
        failure("nanargmax(x)", &[("x", (&[f64::NAN]).into())]).contains("every element is NaN")
    );
}

#[test]
fn a_product_does_not_overflow_on_the_way() {
    let x = [1e300, 1e300, 0.5, 1e-300, 1e-300];
    let got = values::<f64>("prod(x)", &[("x", (&x).into())])[0];
    assert!((got - 0.5).abs() < 1e-15, "{got}");
}

#[test]
fn powers_of_two_that_cancel_change_no_bit_of_a_product() {
    let factors: Vec<_> = (0..64).map(|i| 1.0 + f64::from(i) / 97.0).collect();
    for formula in ["prod(x)", "prod(f32(x))"] {
        let wanted = everywhere(formula, &[("x", (&factors).into())]);
        // On both sides of the range in which a factor and the running product need no scaling.
        for power in [29, 31, 59, 60, 61, 100] {
            let scale = |i: usize| 2_f64.powi(if i % 8 < 4 { power } else { -power });
            let x: Vec<_> = factors.iter().enumerate().map(|(i, x)| x * scale(i)).collect();
            let got = everywhere(formula, &[("x", (&x).into())]);
            assert_eq!(floats(&got[0]), floats(&wanted[0]), "{formula}, 2^{power}");
        }
    }
}

#[test]
fn reductions_nest_and_share_passes() {
    let x = [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0];
    let results = everywhere("z = (x - mean(x)) / std(x); n = -sum(x)", &[("x", (&x).into())]);
    assert_eq!(
        (floats(&results[0]), floats(&results[1])),
        (x.map(|x| (x - 5.0) / 2.0).into(), vec![-40.0])
    );
    let kernel = isobit::Kernel::unconfigured(
        &"(x - mean(x)) / std(x)".parse().unwrap(),
        &["x"],
        &Default::default(),
    );
    assert!(
        kernel.explain(&[(&x).into()]).unwrap().contains("stage 1 of 2: exact mean, exact std")
    );

    let cube: Vec<i32> = (0..24).collect();
    let sums = everywhere(
        "sum(x, axis=(0, 2), keepdims=True)",
        &[("x", View::new(&cube, &[2, 3, 4]).unwrap().into())],
    );
    assert_eq!(
        (&sums[0].shape()[..], sums[0].to_vec::<i64>().unwrap()),
        (&[1, 3, 1][..], vec![60, 92, 124])
    );
}

#[test]
fn long_sums_and_extreme_norms() {
    let repeated = |x: &'static [f32], shape: &[u64]| View::from(x).broadcast_to(shape).unwrap();
    let fast: Vec<_> = [Device::cpu()].into_iter().chain(gpus().iter().cloned()).collect();
    for device in &fast {
        let sum = |formula, x: View| {
            floats(&isobit::evaluate(formula, &[("x", x.into())], device).unwrap()[0])
        };
        assert_eq!(sum("sum(x)", repeated(&[1.0], &[20_000_000])), [2e7]);
        assert_eq!(
            sum("sum(x, axis=0)", repeated(&[2320.0, 2320.0], &[2_588_317, 2])),
            [6004895232.0; 2]
        );
    }
    let norms = Everywhere::new("nrm2(x)", &["x"], devices());
    let norm = |x: &[f64]| floats(&norms.run(&[x.into()])[0])[0];
    assert!(
        (norm(&[3e200, 4e200]) / 5e200 - 1.0).abs() < 3e-16
            && (norm(&[3e-200, 4e-200]) / 5e-200 - 1.0).abs() < 3e-16
    );
    assert_eq!(norm(&[&[f64::NEG_INFINITY][..], &[0.0; 99]].concat()), f64::INFINITY);

    let stored: Vec<f64> = (0..28).map(|i| if i % 2 == 0 { f64::from(i) } else { 99.0 }).collect();
    let strided = View::from(&stored).narrow(0, 0, 14, 2).unwrap();
    assert_eq!(values::<i64>("argmax(abs(x))", &[("x", strided.into())]), [13]);
    assert_eq!(values::<i64>("argmax(abs(x))", &[("x", (&[1.0, 5.0, 5.0]).into())]), [1]);
}

/// A stressed CPU takes every plan whose rows are independent through two rows at a time.
#[test]
fn rows_go_block_by_block_only_where_they_are_independent() {
    let mut random = Random::seeded(5);
    let x: Vec<f64> = (0..9 * 9 * 4).map(|_| random.uniform(-1.0, 1.0)).collect();
    for formula in [
        "softmax(x) + layer_norm(x)",
        "_e = exp(x); a = _e / sum(_e, axis=1, keepdims=True); b = mean(_e * x, axis=1)",
        "exp(f32(x)) - sum(exp(f32(x)), axis=1, keepdims=True)",
        "sin(transpose(x)) - sum(sin(x), axis=1, keepdims=True)",
        "sin(x) - sum(sin(2 * x), axis=1, keepdims=True)",
        "x - sum(x, axis=1)",
        "x - flip(sum(x, axis=1, keepdims=True), axis=0)",
        "x - sum(x, axis=0, keepdims=True)",
        "a = sum(x, axis=1); b = transpose(x) - sum(x, axis=1, keepdims=True)",
        "x / max(x, axis=1, keepdims=True) - sum(x)",
    ] {
        let square = View::new(&x, &[18, 18]).unwrap();
        Everywhere::new(formula, &["x"], cpus()).run(&[square.into()]);
    }
}
