//! With `group_by`, each group gets the bits that its rows give alone.

use std::collections::BTreeMap;

use isobit::{Device, Isa};
use isobit_stream::Job;

use crate::{Columns, Sample, gpus, job};

/// A fixed sequence of choices.
struct Dice(u64);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    /// A column of floats, through `depth` functions that reach other rows.
    fn column(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.pick(&["x", "y", "f32(y)", "f32(x)", "f16(y)", "(x > 0) * 1.5"]).into();
        }
        let x = self.column(depth - 1);
        let window = self.pick(&["1", "2", "3", "17", "18", "40", "700", "3000000"]);
        match self.below(9) {
            0 | 1 => format!("{}({x})", self.pick(&["cumsum", "nancumsum", "cummax", "cummin"])),
            2 | 3 => {
                let name = self.pick(&["sum", "mean", "var", "std", "max", "min"]);
                let needed = self.pick(&["None", "1"]);
                format!("rolling_{name}({x}, {window}, min_periods={needed})")
            }
            4 => {
                format!("shift({x}, {})", self.pick(&["0", "1", "5", "-1", "-3", "9999", "-9999"]))
            }
            5 => format!("({x} - {}({x}))", self.pick(&["nanmean", "nanmax", "argmin", "prod"])),
            6 => format!("f64({}(i32({x} > 0) - 1))", self.pick(&["cumsum", "cummax", "cummin"])),
            7 => format!("{}({x}, i64(x > 0))", self.pick(&["group_sum", "group_mean"])),
            _ => format!("({x} + {})", self.column(depth - 1)),
        }
    }
}

/// Rows whose keys are one large group, a few middling ones and many tiny ones, interleaved.
fn interleaved(rows: usize) -> Columns {
    let mut columns = Columns::new(rows);
    let mut dice = Dice(rows as u64);
    for key in &mut columns.k {
        *key = match dice.below(20) {
            0 => 10 + dice.below(12) as i64,
            1..8 => dice.below(3) as i64,
            _ => -1,
        };
    }
    columns
}

/// The bytes of each output, from one run in memory for each group.
fn group_by_group(columns: &Columns, formula: &str) -> Vec<Vec<u8>> {
    let mut groups = BTreeMap::<i64, Vec<usize>>::new();
    columns.k.iter().zip(0..).for_each(|(&key, row)| groups.entry(key).or_default().push(row));
    let job = job(formula);
    let mut outputs = vec![Vec::new(); job.program.outputs().len()];
    for (key, rows) in groups {
        let picked = |column: &[f64]| rows.iter().map(|&row| column[row]).collect();
        let own =
            Columns { x: picked(&columns.x), y: picked(&columns.y), k: vec![key; rows.len()] };
        for (output, tensor) in outputs.iter_mut().zip(own.in_memory(&job)) {
            let size = tensor.dtype().size();
            output.resize(columns.k.len() * size, 0);
            for (row, bytes) in rows.iter().zip(tensor.bytes().unwrap().chunks(size).cycle()) {
                output[row * size..][..size].copy_from_slice(bytes);
            }
        }
    }
    outputs
}

fn grouped(formula: &str) -> Job<'static> {
    Job { group_by: vec!["k"], ..job(formula) }
}

/// Compares a formula as it is at each batch size, and then spooled.
fn compare(columns: &Columns, formula: &str, batches: &[usize], device: &Device) {
    let sample = columns.sample();
    let spooled = format!("{formula}; ahead = shift(x, -1)");
    let wanted = group_by_group(columns, &spooled);
    let streamed = batches.iter().map(|&batch_rows| Job { batch_rows, ..grouped(formula) });
    for mut job in streamed.chain([grouped(&spooled)]) {
        job.options.device = device.clone();
        for ((name, got), wanted) in job.program.outputs().zip(sample.arrays(&job)).zip(&wanted) {
            let route = || sample.route(&job);
            assert!(got == *wanted, "`{name}` of {formula}: {}, by {}", route(), job.batch_rows);
        }
    }
}

#[test]
fn generated_formulas_match_runs_on_each_group() {
    let mut dice = Dice(13);
    for (rows, count, batches) in [(1, 6, &[1][..]), (150, 60, &[1, 11]), (2500, 20, &[37, 1100])] {
        let columns = interleaved(rows);
        for turn in 0..count {
            let formula =
                format!("a = {}; m = nansum({})", dice.column(1 + turn % 3), dice.column(1));
            compare(&columns, &formula, batches, &Device::cpu());
        }
    }
}

/// Small batches take a long window row by row, and large ones take it with a vector scan. At 140
/// rows the largest group changes between the two from batch to batch.
#[test]
fn every_scan_and_window_matches_on_both_of_its_paths() {
    let columns = interleaved(2500);
    for x in ["x", "y", "f32(x)", "f16(y)"] {
        let scans = ["cumsum", "nancumsum", "cummax", "cummin"].map(|name| format!("{name}({x})"));
        let windows = ["sum", "mean", "var", "std", "max", "min"]
            .map(|name| [20, 670].map(|window| format!("rolling_{name}({x}, {window})")));
        let calls = scans.iter().chain(windows.iter().flatten()).zip(0..);
        let formula: Vec<_> = calls.map(|(call, place)| format!("r{place} = {call}")).collect();
        compare(&columns, &formula.join("; "), &[23, 140, 860], &Device::cpu());
    }
}

#[test]
fn every_device_keeps_to_the_groups() {
    let columns = interleaved(900);
    let formula = "a = cumsum(exp(y) - mean(x)); b = rolling_max(x, 4) - shift(x, 2) * argmax(x)";
    for device in Isa::available().map(Device::from).chain(gpus()) {
        compare(&columns, formula, &[400], &device);
    }
}

#[test]
fn what_keeps_to_its_row_is_allowed() {
    let columns = interleaved(90);
    for formula in [
        "cumsum(max(stack([x, y]), axis=0))",
        "shift(sum(transpose(stack([x, y])), axis=1)) - mean(x)",
        "take(cumsum(stack([x, y]), axis=0), 1, axis=0)",
        "cumsum(take(stack([2.5, 4.0]), i64(x > 0)))",
        "abs(cumsum(x * 1j + y) - dot(x * 1j, x))",
        "softmax(x / 1e12) + cumsum(group_count(k)) + x @ x",
    ] {
        compare(&columns, &format!("a = {formula}"), &[7], &Device::cpu());
    }
}

#[test]
fn a_long_chain_hands_its_values_on() {
    let formula =
        format!("_a = x; {}a = _a", "_a = _a / 2 - nancumsum(shift(_a)) / 9; ".repeat(90));
    compare(&interleaved(60), &formula, &[25], &Device::cpu());
    let text = grouped(&formula).explain(Some(&mut interleaved(3).sample().open())).unwrap();
    assert!(text.contains("`%"), "no part reads a kept node");
}

#[test]
fn scans_windows_and_shifts_stream_in_one_pass() {
    let sample = Sample::new("k,v\nA,1\nA,2\nB,10\nB,20\nA,3\nB,30\n");
    let job = grouped("c = cumsum(v); r = rolling_sum(v, 2); s = shift(v)");
    assert!(sample.route(&job).contains("streamed in 1 pass"));
    let wanted = "k,v,c,r,s\nA,1,1.0,NaN,NaN\nA,2,3.0,3.0,1.0\nB,10,10.0,NaN,NaN\n\
                  B,20,30.0,30.0,10.0\nA,3,6.0,5.0,2.0\nB,30,60.0,50.0,20.0\n";
    assert_eq!(sample.text(&job).unwrap(), wanted);
    for formula in ["top = max(cumsum(v))", "top = max(cumsum(v)) + 0 * nansum(shift(v, -1))"] {
        assert_eq!(sample.text(&grouped(formula)).unwrap(), "k,top\nA,6.0\nB,60.0\n");
    }
    let ahead = grouped("s = shift(v, -1)");
    assert!(sample.route(&ahead).contains("spooled"));
    assert_eq!(Sample::new("k,v\n").text(&ahead).unwrap(), "k,v,s\n");
}

#[test]
fn an_array_as_long_as_the_table_is_a_column() {
    let weights = [1.0, 10.0, 100.0];
    let job = Job { inputs: vec![("w", (&weights).into())], ..grouped("c = cumsum(w) + v") };
    let text = Sample::new("k,v\nA,1\nB,2\nA,3\n").text(&job).unwrap();
    assert_eq!(text, "k,v,c\nA,1,2.0\nB,2,12.0\nA,3,104.0\n");
}

#[test]
fn recurrences_go_on_from_batch_to_batch() {
    let formula = "a = cumprod(f32(1 + x * 1e-13)); b = ewm_mean(y, span=5, min_periods=3); \
                   c = lfilter([1, 2], [2, -0.5, 0.1], x); d = ffill(y - nanmin(y), limit=2); \
                   z = cumprod(0.6 + 0.8j * (x > 0)); m = max(ewm_mean(cumsum(x), alpha=0.1)); \
                   n, up = scan(lambda n, up, x: (where(up, n + 1, 0), x > 0), (7, True), x)";
    let columns = interleaved(300);
    assert!(columns.sample().route(&grouped(formula)).contains("streamed"));
    compare(&columns, formula, &[7, 300], &Device::cpu());
    let whole = Job { batch_rows: 23, ..job(formula) };
    assert!(columns.sample().route(&whole).contains("streamed"));
    for (got, wanted) in columns.sample().arrays(&whole).iter().zip(columns.in_memory(&whole)) {
        assert!(got.starts_with(wanted.bytes().unwrap()));
    }
    // These need all of a group's rows at once.
    let formula = "a = bfill(y); b = scan(lambda s, x: s / 2 + x, mean(x), x); c = fold(lambda s, x: s / 2 + x, 0.0, x)";
    compare(&columns, formula, &[7], &Device::cpu());
}

#[test]
fn any_other_formula_runs_on_each_group_alone() {
    let columns = interleaved(300);
    for formula in [
        "flip(x)",
        "x - take(x, 0)",
        "take(y, argmax(x)) + x * len(y)",
        "f16(take_along_axis(y, i64(y < 0)))",
        "flip(x * 1j + y)",
        "x + sum(stack([x, y]))",
        "cumsum(stack([x, y]), axis=1)[1] > 0",
        "x + sum(sum(x)) + arange(len(x))",
    ] {
        compare(&columns, &format!("a = {formula}; last = x[-1]"), &[], &Device::cpu());
    }
    for device in gpus() {
        compare(&columns, "a = cumsum(flip(x))", &[], &device);
    }
}

/// The groups fill several threads' tasks, and the largest has mapped memory.
#[test]
fn many_groups_run_alone_side_by_side() {
    let mut columns = interleaved(140_000);
    let middling = columns.k.iter_mut().zip(0..).filter(|(key, _)| **key >= 0);
    middling.for_each(|(key, row)| *key = row * row % 211);
    compare(&columns, "a = flip(cumsum(y > 1)); first = x[0]", &[], &Device::cpu());
}

#[test]
fn groups_alone_take_given_columns_and_give_a_row_each() {
    let sample = Sample::new("k,v\nA,1\nB,2\nA,3\n");
    let weights = [1.0, 10.0, 100.0];
    let job = Job { inputs: vec![("w", (&weights).into())], ..grouped("c = (w + v)[-1]") };
    assert!(sample.route(&job).contains("group by group"));
    assert_eq!(sample.text(&job).unwrap(), "k,c\nA,103.0\nB,12.0\n");
    assert_eq!(Sample::new("k,v\n").text(&grouped("c = v[0]")).unwrap(), "k,c\n");
    assert_eq!(
        Sample::new("k,v\nA,1\n").text(&grouped("c = flip(v)")).unwrap(),
        "k,v,c\nA,1,1.0\n"
    );
}

#[test]
fn results_of_other_shapes_are_refused() {
    let sample = Sample::new("k,x\nA,1\nB,2\nA,3\nB,4\n");
    for formula in [
        "x[:2]",
        "slice(x, 1)",
        "pad(x, 1)",
        "concatenate([x, x])",
        "cumsum(stack([x, x]), axis=1)",
    ] {
        let error = sample.text(&grouped(formula)).expect_err(formula).to_string();
        assert!(error.contains("with `--group-by`"), "{formula}: {error}");
    }
}
