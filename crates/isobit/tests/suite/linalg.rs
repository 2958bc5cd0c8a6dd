//! Factorisations: equal bits on every device, in any stack and in lanes, and their errors.
//! python/tests/test_linalg.py judges their accuracy.

use std::cell::Cell;

use isobit::ir::ErrorKind;
use isobit::{Argument, Complex, Device, Error, Kernel, Options, RunOptions, Tensor};

use crate::support::{Everywhere, Random, cpus, devices, reference};

const SQUARE: &str = "x = solve(a, b); i = inv(a); d = det(a); sign, logarithm = slogdet(a)";
const HERMITIAN: &str = "w, v = eigh(a); values = eigvalsh(a)";
const ANY_SHAPE: &str = "q, r = qr(a); u, s, vh = svd(a); sizes = svdvals(a)
    x, residuals, rank, singular = lstsq(a, b)";

/// Random numbers of a type.
fn numbers(shape: &[usize], dtype: &str, random: &mut Random) -> Tensor {
    let count = shape.iter().product();
    // Small whole numbers make ties among the pivots.
    let mut part = || match random.below(4) {
        0 => random.below(3) as f64 - 1.0,
        _ => random.uniform(-1.0, 1.0),
    };
    let z: Vec<_> = (0..count).map(|_| Complex::new(part(), part())).collect();
    let value = if dtype.starts_with('c') { "z" } else { "real(z)" };
    evaluated(&format!("reshape({dtype}({value}), {shape:?})"), &[("z", (&z).into())]).remove(0)
}

fn evaluated(formula: &str, inputs: &[(&str, Argument)]) -> Vec<Tensor> {
    isobit::evaluate(formula, inputs, &reference()).unwrap_or_else(|error| panic!("{error}"))
}

/// `a` with a diagonal that makes it positive definite.
fn definite(a: &Tensor) -> Tensor {
    let order = a.shape()[a.shape().len() - 1];
    let ones: Vec<_> =
        (0..order * order).map(|place| f32::from(place % (order + 1) == 0)).collect();
    let formula = format!("a + {} * reshape(ones, ({order}, {order}))", 2 * order);
    evaluated(&formula, &[("a", a.into()), ("ones", (&ones).into())]).remove(0)
}

#[test]
fn bits_depend_on_neither_the_instruction_set_nor_the_threads() {
    let random = &mut Random::seeded(1);
    let run = |formula: &str, a: &Tensor, b: &Tensor| {
        Everywhere::new(formula, &["a", "b"], cpus()).run(&[a.into(), b.into()]);
    };
    for dtype in ["f64", "c128"] {
        for n in [1, 2, 7, 17, 26, 67] {
            let a = numbers(&[n, n], dtype, random);
            let b = numbers(&[n, 5], dtype, random);
            run(SQUARE, &a, &b);
            run(HERMITIAN, &a, &b);
            run("cholesky(a)", &definite(&a), &b);
        }
        for [m, n] in [[3, 3], [9, 30], [53, 50], [140, 19]] {
            let a = numbers(&[m, n], dtype, random);
            run(ANY_SHAPE, &a, &numbers(&[m, 2], dtype, random));
        }
    }
}

/// At this order a pass of a reduction has several parts.
#[test]
fn threads_share_a_large_reduction_without_changing_it() {
    let a = definite(&numbers(&[230, 230], "c128", &mut Random::seeded(2)));
    let run = |device: Device| {
        let formula = "w, v = eigh(a); s = svdvals(a); i = inv(a); l = cholesky(a)";
        let results = isobit::evaluate(formula, &[("a", (&a).into())], &device);
        results.unwrap().iter().map(|result| result.bytes().unwrap().to_vec()).collect::<Vec<_>>()
    };
    assert!(run(Device::cpu().with_threads(1)) == run(Device::cpu().with_threads(3).stressed()));
}

/// Asserts that the first few matrices have the same results alone as in their stack, which runs in lanes.
fn assert_stack_changes_nothing(formula: &str, inputs: [&Tensor; 2], devices: Vec<Device>) {
    const FEW: u64 = 255;
    let kernel = Kernel::unconfigured(&formula.parse().unwrap(), &["a", "b"], &Options::default());
    let whole: [Argument; 2] = inputs.map(Into::into);
    let few: [Argument; 2] = inputs.map(|input| input.view().narrow(0, 0, FEW, 1).unwrap().into());
    assert!(!kernel.explain(&whole).unwrap().contains("on the host"), "{formula}");
    assert!(kernel.explain(&few).unwrap().contains("on the host"), "{formula}");
    let in_lanes = Everywhere::new(formula, &["a", "b"], devices).run(&whole);
    for (stack, alone) in in_lanes.iter().zip(kernel.evaluate(&few).unwrap()) {
        let is_same = stack.bytes().unwrap().starts_with(alone.bytes().unwrap());
        assert!(is_same, "{formula} of {:?} {}", inputs[0].shape(), inputs[0].dtype());
    }
}

#[test]
fn a_matrix_has_the_same_bits_in_a_lane_as_on_the_host() {
    let random = &mut Random::seeded(3);
    for (dtype, n) in [("f64", 1), ("f32", 2), ("f64", 3), ("f64", 8), ("c64", 2), ("c128", 5)] {
        let given = numbers(&[300, n, n], dtype, random);
        let b = numbers(&[300, n, 2], dtype, random);
        // No matrix is singular, but pivots still come from any row.
        let a = evaluated("flip(a, axis=1) + 1.75 * a * a", &[("a", (&definite(&given)).into())]);
        assert_stack_changes_nothing(SQUARE, [&a[0], &b], cpus());
        assert_stack_changes_nothing("cholesky(a)", [&definite(&given), &b], cpus());
        for odd in [
            "a",
            "a * 1e-30 ** 5 * 1e-30 ** 5",
            "where(real(a) > 0.95, nan, a)",
            "a / rint(2 * real(a))",
        ] {
            let a = evaluated(odd, &[("a", (&given).into())]);
            assert_stack_changes_nothing("s, l = slogdet(a); d = det(a)", [&a[0], &b], Vec::new());
        }
    }
}

#[test]
fn a_gpu_gives_the_same_bits_from_lanes_and_through_the_host() {
    let random = &mut Random::seeded(4);
    let a = definite(&numbers(&[300, 3, 3], "f64", random));
    let b = numbers(&[300, 3, 1], "f64", random);
    assert_stack_changes_nothing("solve(a, b)", [&a, &b], devices());
    for dtype in ["f32", "c128"] {
        let a = numbers(&[2, 9, 6], dtype, random);
        let formula = "u, s, vh = svd(flip(a, axis=1)); q, r = qr(a + u[:, :, :6])";
        Everywhere::new(formula, &["a"], devices()).run(&[(&a).into()]);
    }
}

#[test]
fn an_error_names_the_first_matrix_at_fault() {
    for device in devices() {
        for (rows, formula, message) in [
            (2, "inv(a)", "`a` is singular"),
            (2, "cholesky(a)", "`a` is not positive definite"),
            (2, "eigvalsh(a / a)", "`eigvalsh` cannot converge: `a / a` has a NaN or an infinity"),
            (100, "inv(a)", "`a` is singular"),
        ] {
            let mut elements = [2.0, 1.0, 1.0, 2.0].repeat(3 * rows);
            elements[4 * 4..4 * 6].fill(0.0);
            let a =
                evaluated(&format!("reshape(x, ({rows}, 3, 2, 2))"), &[("x", (&elements).into())]);
            let Err(Error::Formula(error)) =
                isobit::evaluate(formula, &[("a", (&a[0]).into())], &device)
            else {
                panic!("{formula} does not fail on {}", device.name())
            };
            assert_eq!(error.kind, ErrorKind::LinAlg);
            assert_eq!(error.message, format!("{message}, at index (1, 1) of the stack"));
        }
    }
}

#[test]
fn a_run_stops_inside_a_matrix_and_between_matrices() {
    let random = &mut Random::seeded(5);
    let large = definite(&numbers(&[500, 500], "f64", random));
    let small = definite(&numbers(&[12, 12], "f64", random));
    for function in ["det", "cholesky", "svdvals", "eigvalsh"] {
        for (a, operand) in [(&large, "a"), (&small, "broadcast_to(a, (9000, 12, 12))")] {
            let options = Options { device: Device::cpu().with_threads(1), relaxed: false };
            let program = format!("{function}({operand})").parse().unwrap();
            let kernel = Kernel::unconfigured(&program, &["a"], &options);
            let inputs = [a.into()];
            let info = kernel.outputs(&inputs).unwrap().remove(0);
            let mut output = Tensor::zeros(info.dtype, &info.shape, &options.device).unwrap();
            let polls = Cell::new(0);
            let interrupt = || polls.replace(polls.get() + 1) >= 2;
            let mut options = RunOptions { interrupt: Some(&interrupt), ..RunOptions::default() };
            let outcome = kernel.run_with(&inputs, &mut [output.view_mut()], &mut options);
            assert_eq!(
                (outcome, polls.get()),
                (Err(Error::Interrupted), 3),
                "{function}({operand})"
            );
        }
    }
}
