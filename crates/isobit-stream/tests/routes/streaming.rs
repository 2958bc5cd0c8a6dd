//! Streams and spools against one run in memory.

use isobit::{Device, Isa};
use isobit_stream::Job;

use crate::{Columns, Sample, gpus, job};

/// Formulas, and the start of the route that each takes.
const FORMULAS: &[(&str, &str)] = &[
    ("a = sin(x) * y; b = x > y; c = f16(y); d = i32(y * 100); u = 2", "streamed in 1 pass;"),
    (
        "a = sum(x); b = std(x, ddof=1); c = dot(x, x); d = nanmax(y); f = argmin(x)",
        "streamed in 1 pass;",
    ),
    (
        "a = prod(where(isfinite(y) & (y > 0), y, 1)); b = sum(x > 0); c = any(y < 0)",
        "streamed in 1 pass;",
    ),
    (
        "a = mean(f32(y * 0 > 1)); b = min(f32(x)); c = sum(x, keepdims=True); d = nanargmax(y)",
        "streamed in 1 pass;",
    ),
    ("z = (x - mean(x)) / std(x); m = max(x)", "streamed in 2 passes"),
    ("sum((x - mean(x))**3) / exp(std(x))", "streamed in 2 passes"),
    ("x / max(abs(x - mean(x)))", "streamed in 3 passes"),
    ("a = cumsum(x); b = cummax(x); c = cummin(f32(y)); d = cumsum(x > 0)", "streamed in 1 pass;"),
    (
        "a = nancumsum(y); b = cumsum(f16(x > 0) / 3); c = cumsum(cumsum(x) - x)",
        "streamed in 1 pass;",
    ),
    (
        "a = rolling_mean(y, 5); b = rolling_std(x, 40, ddof=1); c = rolling_sum(x, 1)",
        "streamed in 1 pass;",
    ),
    (
        "a = rolling_max(y, 9); b = rolling_min(f32(x), 100); c = rolling_sum(x, 100000)",
        "streamed in 1 pass;",
    ),
    (
        "a = x - shift(x); b = shift(f32(y), 30); c = shift(y, 0); d = shift(x, 99999)",
        "streamed in 1 pass;",
    ),
    (
        "a = group_sum(x, k); b = y - group_mean(f32(x), k); c = group_count(y, k)",
        "streamed in 2 passes",
    ),
    ("group_sum(x, cumsum(i64(x > 0.9)))", "streamed in 2 passes"),
    (
        "cumsum(rolling_max(x - group_mean(x, k), 3) / sum(shift(x, 0))) - cummax(x)",
        "streamed in 2 passes",
    ),
    ("max(cummax(cumsum(x)) - cumsum(x))", "streamed in 1 pass;"),
    ("i64(x > 0) ** i64(x < 0)", "streamed in 1 pass;"),
    ("a = sum(ones_like(x)); b = sum(imag(x) + 1); c = max(group_count(x, 0))", "streamed"),
    ("a = cumsum(zeros_like(x) + 1); b = reshape(x, -1); c = logsumexp(x / 1e12)", "streamed"),
    ("a = shift(x, -1) - x; b = mean(x); c = group_sum(x, k)", "spooled"),
    ("nansum(shift(x, -2))", "spooled"),
    ("rolling_sum(x, 2000000)", "spooled"),
    ("a = softmax(x / 1e12); b = gelu(y); c = exp(x * 1j)", "streamed"),
    ("flip(x) - x", "spooled"),
    (
        "a = rolling_std(y, 30, min_periods=4); b = rolling_min(y, 9, min_periods=0)",
        "streamed in 1",
    ),
    (
        "a, n = iterate(lambda a, n: (a / 2 + y, n + 1), (cumsum(x), 0), 30, lambda a, n: a < 1); \
         b = cummax(n) + normal(1, at=i64(k))",
        "streamed in 1 pass;",
    ),
    ("x - take(x, 0)", "spooled"),
    ("x - slice(cumsum(x), -1)", "spooled"),
    ("take(y, argmax(x))", "spooled"),
    ("sum(stack([x, y]), axis=0)", "spooled"),
    ("concatenate([x, y])", "spooled"),
];

fn compare(columns: &Columns, sample: &Sample, job: &Job, label: &str) {
    let wanted = columns.in_memory(job);
    let rows = columns.x.len();
    let has_rows = wanted.iter().any(|tensor| *tensor.shape() == [rows as u64]);
    for ((name, got), wanted) in job.program.outputs().zip(sample.arrays(job)).zip(&wanted) {
        let repeats = if has_rows && wanted.layout().size() == 1 { rows } else { 1 };
        let device = job.options.device.name();
        assert!(
            got == wanted.bytes().unwrap().repeat(repeats),
            "`{name}` of {label}: {rows} rows in batches of {} on {device}",
            job.batch_rows
        );
    }
}

#[test]
fn every_route_has_the_bits_of_a_run_in_memory() {
    for (rows, batches) in [(1, &[1][..]), (2, &[1]), (230, &[1, 7]), (5000, &[613, usize::MAX])] {
        let columns = Columns::new(rows);
        let sample = columns.sample();
        for (formula, _) in FORMULAS {
            for &batch_rows in batches {
                compare(&columns, &sample, &Job { batch_rows, ..job(formula) }, formula);
            }
        }
    }
}

#[test]
fn formulas_take_no_more_passes_than_they_need() {
    let sample = Columns::new(3).sample();
    for (formula, route) in FORMULAS {
        let found = sample.route(&job(formula));
        assert!(found.starts_with(&format!("table: {route}")), "{formula}: {found}");
    }
    let deep = "x = x - max(x) / 2\n".repeat(9);
    assert!(sample.route(&job(&deep)).starts_with("table: spooled"));
}

#[test]
fn every_device_streams_the_same_bits() {
    let columns = Columns::new(1500);
    let sample = columns.sample();
    let formula =
        "z = (x - mean(x)) / std(x); c = cumsum(exp(y)); w = rolling_mean(x, 7) + group_sum(x, k)";
    let cpus = Isa::available().map(Device::from).chain([Device::cpu().with_threads(3).stressed()]);
    for device in cpus.chain(gpus()) {
        for formula in [formula, "shift(x, -1) - x"] {
            let mut job = Job { batch_rows: 400, ..job(formula) };
            job.options.device = device.clone();
            compare(&columns, &sample, &job, formula);
        }
    }
}

#[test]
fn given_numbers_and_arrays_reach_every_piece() {
    let columns = Columns::new(300);
    let sample = columns.sample();
    let small = [0.5, 1e-3, 7.0];
    let cases = [
        ("rolling_sum(x * a, n) + sum(small) * mean(y * a > n)", "streamed"),
        ("take(cumsum(small), i64(x > 0) * 2) * x", "streamed"),
        ("x * long + cumsum(long)", "spooled"),
    ];
    for (formula, route) in cases {
        let inputs = vec![
            ("a", 2.5.into()),
            ("n", 3.into()),
            ("small", (&small).into()),
            ("long", (&columns.y).into()),
        ];
        let job = Job { inputs, batch_rows: 16, ..job(formula) };
        assert!(sample.route(&job).contains(route));
        compare(&columns, &sample, &job, formula);
    }
}

#[test]
fn state_crosses_the_batches_of_a_long_file() {
    let columns = Columns::new(110_000);
    let sample = columns.sample();
    let mut table = sample.open();
    assert!(table.next_batch().unwrap().unwrap().rows() < columns.x.len());
    for formula in ["cumsum(x - mean(x)) + rolling_min(x, 9) * group_count(k)", "shift(x, -1)"] {
        compare(&columns, &sample, &job(formula), formula);
    }
    let text = sample.text(&job("next = shift(x, -1)")).unwrap();
    let cell = |line: &str| line.rsplit(',').next().unwrap().parse::<f64>().unwrap();
    let next: Vec<_> = text.lines().skip(1).map(cell).collect();
    assert!(next[..next.len() - 1] == columns.x[1..]);
}
