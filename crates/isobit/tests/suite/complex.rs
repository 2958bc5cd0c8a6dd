//! Complex numbers: exact cases, special values, and the same bits everywhere. Their error bounds
//! are checked against mpmath in python/tests/test_bounds.py.

use std::f64::consts::{FRAC_PI_2, PI};

use isobit::{Complex, DType, Input, Layout, View};
use isobit_ir::{Graph, Plan, Settings};
use isobit_math::Width;

use crate::support::*;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Every function of `z` and `w` that has steps of its own.
fn every_function() -> String {
    let unary = "abs angle sign sqrt exp expm1 log log10 log1p sinh cosh tanh asin acosh atanh";
    let calls = unary.split(' ').map(|name| format!("{name}_ = {name}(z)\n"));
    calls.collect::<String>() + "product = z * w; quotient = z / w; power = z ** w"
}

fn parts(numbers: &[Complex<f64>]) -> Vec<f64> {
    numbers.iter().flat_map(|z| [z.re, z.im]).collect()
}

#[test]
fn every_function_gives_the_same_bytes_and_one_nan() {
    let mut random = Random(60);
    let special = [0.0, -0.0, 1.0, -1.0, 3.0, 1e-44, 5e-324, 90.0, 3e38, -1.7e308, INF, -INF, -NAN];
    let mut part = || match random.below(2) {
        0 => random.pick(&special),
        _ => random.uniform(-3.0, 3.0),
    };
    let wide: Vec<_> = (0..2000).map(|_| Complex::new(part(), part())).collect();
    let narrow: Vec<_> = wide.iter().map(|z| Complex::new(z.re as f32, z.im as f32)).collect();
    for (numbers, devices) in [(View::from(&narrow), devices()), (View::from(&wide), cpus())] {
        let [z, w] = [0, 1000].map(|start| numbers.clone().narrow(0, start, 1000, 1).unwrap());
        let results =
            Everywhere::new(&every_function(), &["z", "w"], devices).run(&[z.into(), w.into()]);
        for result in results.iter().filter(|result| result.dtype() == DType::C128) {
            let parts = parts(&result.to_vec().unwrap());
            assert!(parts.iter().all(|x| !x.is_nan() || x.to_bits() == 0x7ff8 << 48));
        }
    }
}

#[test]
fn single_precision_needs_no_wide_words() {
    let layout = Layout::row_major(&[100]).unwrap();
    let inputs = ["z", "w"].map(|name| (name, Input::Array(DType::C64, layout.clone())));
    let program = (every_function() + "; weak = z * (0.1 + 2j)").parse().unwrap();
    let graph = Graph::new(&program, &inputs, Settings::default()).unwrap();
    let outputs: Vec<_> = graph.outputs().iter().map(|output| (output, &layout)).collect();
    let plan = Plan::new(&graph, &outputs).unwrap();
    assert_eq!(plan.stages.len(), 1);
    assert!(plan.stages[0].code.steps.iter().all(|step| step.width == Width::W32));
}

#[test]
fn exact_cases_and_infinities() {
    let cases = [
        ("z * (3 + 4j)", [1.0, 2.0], [-5.0, 10.0]),
        ("z / (3 + 4j)", [-5.0, 10.0], [1.0, 2.0]),
        ("z / z", [1.7e308, -1.1e308], [1.0, 0.0]),
        ("z / z", [5e-324, 1e-323], [1.0, 0.0]),
        ("z / 10", [3.0, 7.0], [0.3, 0.7]),
        ("z / (10 + 0j)", [3.0, 7.0], [0.3, 0.7]),
        ("z / 0j", [1.0, -1.0], [INF, -INF]),
        ("(2 + 1j) / z", [INF, NAN], [0.0, 0.0]),
        ("z / (1 + 1j)", [INF, NAN], [INF, -INF]),
        ("z * (1 + 0j)", [INF, INF], [INF, INF]),
        ("z * (2 - 1j)", [INF, NAN], [INF, -INF]),
        ("z * 0", [INF, 1.0], [NAN, NAN]),
        ("z ** 2", [0.0, 1.0], [-1.0, 0.0]),
        ("z ** 13", [1.0, 1.0], [-64.0, -64.0]),
        ("z ** (13 + 0 * z)", [1.0, 1.0], [-64.0, -64.0]),
        ("z ** -3.0", [1.0, 1.0], [-0.25, -0.25]),
        ("z ** 0", [NAN, INF], [1.0, 0.0]),
        ("abs(z ** 2.5) + 0j", [0.0, 0.0], [0.0, 0.0]),
        ("sqrt(z)", [-4.0, 0.0], [0.0, 2.0]),
        ("sqrt(z)", [-4.0, -0.0], [0.0, -2.0]),
        ("sqrt(z)", [3.0, -4.0], [2.0, -1.0]),
        ("sqrt(z)", [NAN, -INF], [INF, -INF]),
        ("log(z)", [-1.0, -0.0], [0.0, -PI]),
        ("log(z)", [-0.0, 0.0], [-INF, PI]),
        ("log10(z)", [1000.0, 0.0], [3.0, 0.0]),
        ("exp(z)", [1000.0, -0.0], [INF, -0.0]),
        ("tanh(z)", [-800.0, 1.0], [-1.0, 0.0]),
        ("acos(z)", [0.0, 0.0], [FRAC_PI_2, -0.0]),
        ("atanh(z)", [-1.0, -0.0], [-INF, -0.0]),
        ("sign(z)", [0.0, -5e-324], [0.0, -1.0]),
    ];
    for (formula, [re, im], wanted) in cases {
        let got = values(formula, &[("z", (&[Complex::new(re, im)]).into())]);
        assert_same(&parts(&got), &wanted, &format!("{formula} at {re}, {im}"));
    }
    assert!(failure("floor(z)", &[("z", (&[Complex::new(1.0, 0.0)]).into())]).contains("complex"));
}

#[test]
fn reductions_are_rounded_once() {
    // Rounding any product or partial sum would lose the small terms.
    let z = [(1e20, 1e20), (3.0, 4.0), (-1e20, -1e20)].map(|(re, im)| Complex::new(re, im));
    let w = [(1e20, 1e20), (1.0, 2.0), (1e20, 1e20)].map(|(re, im)| Complex::new(re, im));
    let formula = "a = dot(z, w); b = vdot(z, w); c = sum(z); d = take(cumsum(z), -1)";
    let results = Everywhere::new(formula, &["z", "w"], cpus()).run(&[(&z).into(), (&w).into()]);
    let got: Vec<_> = results.iter().flat_map(|each| parts(&each.to_vec().unwrap())).collect();
    let on_all = everywhere("dot(z, w)", &[("z", (&z).into()), ("w", (&w).into())]);
    assert_eq!(on_all[0].bytes(), results[0].bytes());
    assert_same(&got, &[-5.0, 10.0, 11.0, 2.0, 3.0, 4.0, 3.0, 4.0], formula);

    let z =
        [(1.0, -2.0), (2.0, 4.0), (4.0, 6.0), (-2.0, -2.0)].map(|(re, im)| Complex::new(re, im));
    let inputs = [("z", View::new(&z, &[2, 2]).unwrap().into())];
    let big = "nrm2(z * 2.0**1000, axis=1, keepdims=True) / 2.0**1000";
    assert_eq!(values::<f64>(big, &inputs), [5.0, 60_f64.sqrt()]);
    assert_eq!(values::<f64>("asum(z, axis=0)", &inputs), [13.0, 10.0]);
    assert_eq!(values::<f64>("var(z, axis=1)", &inputs), [9.25, 25.0]);
    assert_eq!(values::<f64>("take(std(z, axis=1), 1)", &inputs), [5.0]);
    assert_eq!(values::<Complex<f64>>("prod(z)", &inputs), [Complex::new(40.0, -200.0)]);
    assert_eq!(
        values::<Complex<f64>>("prod(slice(ravel(z), 0, 3))", &inputs),
        [Complex::new(40.0, 60.0)]
    );
    assert_eq!(values::<Complex<f64>>("prod(slice(z, 0, 0))", &inputs), [Complex::new(1.0, 0.0)]);
}
