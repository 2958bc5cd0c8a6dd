//! The CPU's quick passes and row blocks, beside a stressed CPU, which adds term by term into exact
//! accumulators. The shapes lie on both sides of each threshold that chooses a pass.

use isobit::{Compile, DType, Device, Isa, Layout, Tensor, View};
use isobit_ir::{Graph, Plan};

use crate::reductions::{KINDS, hard};
use crate::support::*;

const EXACT: &str = "a = sum(x, AXIS); b = mean(y, AXIS); c = dot(x, y, AXIS); d = nrm2(y, AXIS)";
const SPREADS: &str = "a = mean(x, AXIS); b = var(x, AXIS); c = std(x, AXIS); d = sum(-y, AXIS)";
const MIXED: &str =
    "a = max(x, AXIS); b = argmin(x, AXIS); e = min(y, AXIS); f = argmax(floor(y), AXIS)
    g = nanmax(x, AXIS); h = argmax(i16(9 * x), AXIS); c = count_nonzero(y, AXIS); d = sum(y, AXIS)";

/// Each instruction set with generated code and without, the best also on one thread and on three,
/// and the twin.
fn quick_and_plain() -> Vec<Device> {
    let threads =
        [1, 3].map(|count| Device::cpu().with_threads(count).with_compile(Compile::Always));
    let twin = Device::cpu().with_threads(1).stressed();
    let both =
        |isa| [Compile::Always, Compile::Never].map(|when| Device::from(isa).with_compile(when));
    Isa::available()
        .filter(|&isa| isa != Isa::SCALAR)
        .flat_map(both)
        .chain(threads)
        .chain([twin])
        .collect()
}

/// Floats whose exponents are spread over so many binades, and that have so many bits.
fn spread(random: &mut Random, len: u64, binades: u64, bits: u64) -> Vec<f64> {
    let float = |_| {
        let mantissa = (1 << (bits - 1) | random.below(1 << (bits - 1))) as f64;
        mantissa * random.pick(&[1.0, -1.0]) * 0.5_f64.powi((bits + random.below(binades)) as i32)
    };
    (0..len).map(float).collect()
}

/// A line that is hard for a bound. Its sum is often a tie, or just off one, or cancels.
fn near_a_tie(random: &mut Random, len: u64, dtype: DType) -> Vec<f64> {
    let bits = if dtype == DType::F32 { 24 } else { 53 };
    // Around the spreads up to which a sum is known to be exact.
    let binades = 1 + random.below(bits + 12);
    let mut line = spread(random, len, binades, bits);
    let style = random.below(4);
    if style > 0 && len >= 5 {
        let len = line.len();
        (3..len - 1).step_by(2).for_each(|index| line[index + 1] = -line[index]);
        line[len - 1] *= f64::from(u8::from(len % 2 == 1));
        line[1] = 0.5_f64.powi(bits as i32 + 1);
        line[2] *= 0.5_f64.powi(random.below(2 * bits) as i32) * (style - 1) as f64;
        line[0] = line[0].abs().max(0.5);
        random.shuffle(&mut line);
    }
    line
}

/// `lines` lines of `length`. With `rarity` above 1, most are ordinary, so that few are in doubt.
fn matrix(random: &mut Random, [lines, length]: [u64; 2], dtype: DType, rarity: u64) -> Vec<f64> {
    let line = |_| match (random.below(rarity), random.below(2 * KINDS)) {
        (1.., _) => spread(random, length, 4, 53),
        (_, kind @ ..KINDS) => floats(&hard(random, kind, length as usize, dtype)),
        _ => near_a_tie(random, length, dtype),
    };
    (0..lines).flat_map(line).collect()
}

fn tensor(data: &[f64], dtype: DType, layout: &Layout) -> Tensor {
    let mut tensor = Tensor::with_layout(dtype, layout.clone(), &reference()).unwrap();
    let view = View::new(data, &layout.shape()).unwrap();
    isobit::copy(&mut tensor.view_mut(), &view, &reference()).unwrap();
    tensor
}

fn check_lines(shapes: &[[u64; 2]], layout: fn(&[u64]) -> Layout) {
    let kernels = [EXACT, SPREADS, MIXED].map(|formula| {
        Everywhere::new(&formula.replace("AXIS", "axis=1"), &["x", "y"], quick_and_plain())
    });
    let mut random = Random::seeded(15);
    for &shape in shapes {
        for (dtype, rarity) in
            [DType::F32, DType::F64].into_iter().flat_map(|it| [(it, 1), (it, 20)])
        {
            let data = [0; 2].map(|_| matrix(&mut random, shape, dtype, rarity));
            let [x, y] = data.map(|data| tensor(&data, dtype, &layout(&shape)));
            kernels.iter().for_each(|each| _ = each.run(&[x.view().into(), y.view().into()]));
        }
    }
}

#[test]
fn rows_have_the_exact_bits() {
    let short = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31].map(|length| [263, length]);
    let few = [[7, 5], [8, 5], [1, 16], [65, 64], [30, 384], [9, 513], [9, 1030]];
    let long = [[3, 4096], [3, 4097], [17, 4200], [1, 40_003]];
    check_lines(&[&short[..], &few, &long].concat(), |shape| Layout::row_major(shape).unwrap());
}

#[test]
fn columns_have_the_exact_bits() {
    let few = [[2, 511], [2, 512], [3, 9001], [15, 70], [16, 63], [17, 64], [128, 67], [129, 67]];
    let many = [[47, 300], [140, 257], [512, 9], [513, 17], [1100, 3], [2100, 16]];
    check_lines(&[&few[..], &many].concat(), |shape| Layout::column_major(shape).unwrap());
}

#[test]
fn middle_axes_and_windows_have_the_exact_bits() {
    let mut random = Random::seeded(16);
    let formula = "a = sum(x, axis=1); b = std(x, axis=(0, 2)); c = avg_pool2d(x, 3, 2)
        d = argmax(floor(x), axis=1); e = avg_pool2d(x, (2, 8)); f = argmin(flip(x, axis=2))
        g = sum(x * mean(x, axis=0)); h = max(flip(x, axis=2), axis=2); i = sum(flip(x, axis=2), axis=0)";
    let kernels = Everywhere::new(formula, &["x"], quick_and_plain());
    for shape in [[5, 20, 23], [5, 20, 49], [3, 9, 530], [9, 9, 511]] {
        for dtype in [DType::F32, DType::F64] {
            let data = matrix(&mut random, [shape[0] * shape[1], shape[2]], dtype, 30);
            kernels.run(&[tensor(&data, dtype, &Layout::row_major(&shape).unwrap()).view().into()]);
        }
    }
}

/// A stressed CPU has blocks too, so the twin here is each function by itself, on one row at a time.
#[test]
fn a_row_of_a_block_equals_that_row_alone() {
    let formula = "a = softmax(x); b = layer_norm(log_softmax(x)); c = sqrt(sum(x * x, axis=-1))";
    let together = Everywhere::new(formula, &["x"], quick_and_plain());
    let alone: Vec<_> = (formula.split(';'))
        .map(|statement| Everywhere::new(statement, &["x"], Vec::new()))
        .collect();
    let mut random = Random::seeded(17);
    for shape @ [rows, length] in
        [[1, 900], [2, 30_000], [17, 384], [3000, 3], [701, 17], [90, 768]]
    {
        let data = matrix(&mut random, shape, DType::F32, 20);
        let results =
            together.run(&[tensor(&data, DType::F32, &Layout::row_major(&shape).unwrap())
                .view()
                .into()]);
        for row in [0, random.below(rows), rows - 1].map(|row| row as usize) {
            let own = data.chunks(length as usize).nth(row).unwrap();
            let own = tensor(own, DType::F32, &Layout::row_major(&[length]).unwrap());
            for (result, alone) in results.iter().zip(&alone) {
                let wanted = floats(&alone.run(&[own.view().into()])[0]);
                let got = &floats(result)[row * wanted.len()..][..wanted.len()];
                assert_same(got, &wanted, &format!("row {row} of {shape:?}"));
            }
        }
    }
}

/// Temporaries take each other's memory, and each run lies between stages that need all the rows.
#[test]
fn runs_of_rows_inside_a_long_plan_keep_their_bits() {
    let steps = [
        "softmax(X)",
        "X - mean(X, axis=0)",
        "layer_norm(X)",
        "X + sum(X, axis=1)",
        "X * max(X, axis=1, keepdims=True) + min(X)",
        "X @ X / 9",
        "transpose(X) - std(X, axis=1, keepdims=True)",
        "X + mean(sqrt(sum(reshape(X * X, (-1, 6, 4)), axis=2)), axis=1, keepdims=True)",
        "X - take(sum(X, axis=1), argmax(X, axis=1))",
    ];
    let mut random = Random::seeded(18);
    let layout = Layout::row_major(&[24, 24]).unwrap();
    let first = tensor(&spread(&mut random, 24 * 24, 3, 53), DType::F64, &layout);
    for _ in 0..12 {
        let chosen = [0; 4].map(|_| random.pick(&steps));
        let mut wanted = floats(&first);
        let mut formula = String::from("_0 = x");
        for (index, step) in chosen.iter().enumerate() {
            wanted = values(step, &[("X", View::new(&wanted, &[24, 24]).unwrap().into())]);
            formula += &format!("; _{} = {}", index + 1, step.replace('X', &format!("_{index}")));
        }
        let kernels = Everywhere::new(&(formula.clone() + "; y = _4"), &["x"], cpus());
        assert_same(&floats(&kernels.run(&[first.view().into()])[0]), &wanted, &formula);
    }
}

#[test]
fn runs_of_rows_are_found_between_other_stages() {
    let runs = |formula: &str| {
        let x = isobit::Input::Array(DType::F32, Layout::row_major(&[24, 24]).unwrap());
        let graph = Graph::new(&formula.parse().unwrap(), &[("x", x)], Default::default()).unwrap();
        let output = &graph.outputs()[0];
        let plan =
            Plan::new(&graph, &[(output, &Layout::row_major(&output.shape).unwrap())]).unwrap();
        let stages: Vec<_> = plan.stages.iter().collect();
        let runs = plan.row_runs(&stages, |_, _| true);
        runs.into_iter().map(|run| (run.stages, run.rows, run.local.len())).collect::<Vec<_>>()
    };
    assert_eq!(runs("softmax(x)"), [(0..5, 24, 4)]);
    assert_eq!(runs("softmax(x @ x)"), [(1..6, 24, 4)]);
    assert_eq!(runs("argmin(sum(reshape(x, (24, 6, 4)), axis=2), axis=1)"), [(0..2, 24, 1)]);
    assert_eq!(runs("x - sum(x, axis=1)"), []);
}

#[test]
fn groups_have_the_exact_bits() {
    let formula = "a = group_sum(x, key); b = group_mean(x, key); c = group_count(key)";
    let kernels = Everywhere::new(formula, &["x", "key"], quick_and_plain());
    let mut random = Random::seeded(19);
    let rows = 4000;
    // Keys in the table, at both of its ends, far from 0, and anywhere.
    for (first, count, step) in
        [(0, 7, 1), (-9, 900, 1), (7990, 20, 1), (1 << 40, 30, 300), (i64::MIN, 3000, 1 << 52)]
    {
        for (dtype, rarity) in
            [(DType::F32, 1), (DType::F64, 1), (DType::F32, 50), (DType::F64, 50)]
        {
            let mut data = matrix(&mut random, [rows / 8, 8], dtype, rarity);
            data[..random.pick(&[0, 600])].fill(0.0);
            let x = tensor(&data, dtype, &Layout::row_major(&[rows]).unwrap());
            let key = |_| first.wrapping_add((random.below(count) as i64).wrapping_mul(step));
            let keys: Vec<i64> = (0..rows / 8).map(key).flat_map(|key| [key; 8]).collect();
            kernels.run(&[x.view().into(), (&keys).into()]);
        }
    }
}
