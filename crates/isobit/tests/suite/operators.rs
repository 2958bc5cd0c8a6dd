//! Activations, softmax, normalisation and quantisation, on the inputs that have broken others.
//! Their error bounds are checked against mpmath in python/tests/test_bounds.py.

use isobit::operators::*;
use isobit::{Argument, Expr, Kernel, Options, Program, View, bf16, f16};

use crate::support::*;

const INF: f32 = f32::INFINITY;

#[track_caller]
fn assert_near(got: &[f64], wanted: &[f64], what: &str) {
    assert_eq!(got.len(), wanted.len(), "{what}");
    for (got, wanted) in got.iter().zip(wanted) {
        assert!((got - wanted).abs() <= 4e-7 * wanted.abs(), "{what}: {got:e}, not {wanted:e}");
    }
}

#[test]
fn activations_reach_their_limits() {
    let x = [-INF, -3e38, -120.0, 50.0, 90.0, 3e38, INF, f32::NAN];
    let rising = |low: f64| [low, low, low, 50.0, 90.0, 3e38_f32.into(), INF.into(), f64::NAN];
    let level = |low: f64, high: f64| [low, low, low, high, high, high, high, f64::NAN];
    let cases = [
        ("relu", rising(0.0)),
        ("elu", rising(-1.0)),
        ("softplus", rising(0.0)),
        ("silu", rising(-0.0)),
        ("hard_swish", rising(-0.0)),
        ("gelu", rising(-0.0)),
        ("gelu_tanh", rising(-0.0)),
        ("relu6", level(0.0, 6.0)),
        ("logistic", level(0.0, 1.0)),
        ("hard_sigmoid", level(0.0, 1.0)),
        ("tanh", level(-1.0, 1.0)),
    ];
    let formula: String = cases.iter().map(|(name, _)| format!("{name}_ = {name}(x);")).collect();
    for (result, (name, wanted)) in everywhere(&formula, &[("x", (&x).into())]).iter().zip(cases) {
        assert_same(&floats(result), &wanted, name);
    }
    assert_eq!(values::<f32>("logistic(x)", &[("x", (&[-110.563_f32]).into())]), [0.0]);
    let halves: Vec<_> = (4..=12_u8).map(f16::from).collect();
    let wanted: Vec<_> = halves.iter().map(|x| f16::from_f64(x.to_f64().tanh())).collect();
    assert_eq!(values::<f16>("tanh(x)", &[("x", (&halves).into())]), wanted);
}

#[test]
fn narrow_floats_are_rounded_once() {
    let mut random = Random(70);
    let x: Vec<_> = (0..600).map(|_| random.uniform(-9.0, 9.0)).collect();
    let half: Vec<_> = x.iter().map(|&x| f16::from_f64(x)).collect();
    let brain: Vec<_> = x.iter().map(|&x| bf16::from_f64(x)).collect();
    for (dtype, x) in [("f16", Argument::from(&half)), ("bf16", Argument::from(&brain))] {
        for name in ["gelu", "silu", "leaky_relu", "softmax", "layer_norm", "l2_normalize"] {
            let formula = format!("a = {name}(x); b = {dtype}({name}(f32(x)))");
            let results = isobit::evaluate(&formula, &[("x", x.clone())], &reference()).unwrap();
            assert_eq!(results[0].bytes(), results[1].bytes(), "{formula}");
        }
    }
}

#[test]
fn softmax_takes_large_inputs_and_masks() {
    let rows = [
        [8.0, 18.0, 28.0, 38.0, 48.0],
        [9e6, 9000001.0, -INF, -3e38, 8999990.0],
        [3e38, -3e38, 3e38, 0.0, f32::MIN],
    ];
    let x = View::new(rows.as_flattened(), &[3, 5]).unwrap();
    let results = everywhere("softmax(x)", &[("x", x.clone().into())]);
    let sums = values::<f32>("logsumexp(x, axis=1)", &[("x", x.into())]);
    for (index, row) in rows.iter().enumerate() {
        let top = f64::from(row.iter().copied().fold(-INF, f32::max));
        let terms = row.map(|x| (f64::from(x) - top).exp());
        let sum: f64 = terms.iter().sum();
        assert_near(
            &floats(&results[0])[5 * index..][..5],
            &terms.map(|term| term / sum),
            "softmax",
        );
        assert_near(&[sums[index].into()], &[top + sum.ln()], "logsumexp");
    }
    let of = |formula, x: &[f32]| -> Vec<f64> {
        values::<f32>(formula, &[("x", x.into())]).into_iter().map(f64::from).collect()
    };
    assert_near(&of("log_softmax(x)", &[0.0, -30.0]), &[-(-30_f64).exp(), -30.0], "a sum near 1");
    for (x, wanted) in [(&[-INF, -INF][..], -INF), (&[INF, 1.0], INF), (&[], -INF)] {
        assert_eq!(of("logsumexp(x)", x), [f64::from(wanted)]);
    }
    for nan in [f32::NAN, -f32::NAN] {
        assert!(of("softmax(x)", &[1.0, nan]).iter().all(|p| p.is_nan()));
        assert!(of("logsumexp(x)", &[INF, nan])[0].is_nan());
    }
}

#[test]
fn normalisation_takes_large_inputs() {
    // A mean that f32 cannot hold; a variance that it cannot hold; distances that it cannot hold.
    let rows = [[16777216.0, 16777216.0, 16777218.0], [1e30, -2e30, 4e30], [3e38, 3e38, -3e38_f32]];
    let x = View::new(rows.as_flattened(), &[3, 3]).unwrap();
    let results =
        Everywhere::new("a = layer_norm(x); b = l2_normalize(x)", &["x"], cpus()).run(&[x.into()]);
    for (index, row) in rows.iter().enumerate() {
        let row = row.map(f64::from);
        let norm = |x: [f64; 3]| x.iter().map(|x| x * x).sum::<f64>().sqrt();
        let distances = row.map(|x| x - row.iter().sum::<f64>() / 3.0);
        let deviation = (norm(distances).powi(2) / 3.0 + 1e-5).sqrt();
        for (got, distance) in floats(&results[0])[3 * index..].iter().zip(distances) {
            assert!((got - distance / deviation).abs() < 4e-7, "row {index}: {got}");
        }
        assert_near(&floats(&results[1])[3 * index..][..3], &row.map(|x| x / norm(row)), "l2");
    }
    assert_eq!(values::<f32>("layer_norm(x)", &[("x", (&[7e30_f32; 3]).into())]), [0.0; 3]);
    assert_eq!(values::<f32>("l2_normalize(x)", &[("x", (&[0.0_f32; 3]).into())]), [0.0; 3]);
}

#[test]
fn batch_norm_works_channel_by_channel() {
    let x = [1.0_f32, 3.0, 10.0, 30.0, 3.0, 1.0, 30.0, 10.0];
    let x = View::new(&x, &[2, 2, 2]).unwrap();
    let inputs = [("x", x.into()), ("v", (&[4.0_f32, 16.0]).into())];
    let own = values::<f32>("batch_norm(x, weight=v, bias=1, eps=0)", &inputs);
    assert_near(
        &own.into_iter().map(f64::from).collect::<Vec<_>>(),
        &[-3.0, 5.0, -15.0, 17.0, 5.0, -3.0, 17.0, -15.0],
        "own",
    );
    let given = values::<f32>("batch_norm(x, v, v, eps=0)", &inputs);
    assert_eq!(given, [-1.5, -0.5, -1.5, 3.5, -0.5, -1.5, 3.5, -1.5]);
    assert!(failure("batch_norm(x, v)", &inputs).contains("both"));
    assert!(failure("batch_norm(x, v, ravel(x))", &inputs).contains("2 channels"));
}

#[test]
fn quantisation_rounds_to_even_and_saturates() {
    let x = [0.25, 0.75, -1.25, 63.0, -1e30, INF, f32::NAN, 3.1];
    let inputs = [
        ("x", View::new(&x, &[2, 4]).unwrap().into()),
        ("scale", View::new(&[0.5_f32, 2.0], &[2, 1]).unwrap().into()),
        ("zero", View::new(&[200_u8, 7], &[2, 1]).unwrap().into()),
    ];
    let formula = "a = quantise(x, 0.5, -3); b = quantize(x, scale, zero)
        c = dequantize(b, scale, zero); d = requantise(b, scale, zero, 0.25, 1, signed=True)";
    let results = everywhere(formula, &inputs);
    assert_eq!(results[0].to_vec::<i8>().unwrap(), [-3, -1, -5, 123, -128, 127, -3, 3]);
    assert_eq!(results[1].to_vec::<u8>().unwrap(), [200, 202, 198, 255, 0, 255, 7, 9]);
    assert_eq!(results[2].to_vec::<f32>().unwrap(), [0.0, 1.0, -1.0, 27.5, -14.0, 496.0, 0.0, 4.0]);
    assert_eq!(results[3].to_vec::<i8>().unwrap(), [1, 5, -3, 111, -55, 127, 1, 17]);
    assert!(failure("quantize(x, 1, 128)", &inputs).contains("signed="));
    assert!(failure("dequantize(x, 1)", &inputs).contains("integers"));
}

#[test]
fn saturating_casts_and_bit_counts_cover_every_integer_type() {
    let edges = (0..64).flat_map(|bit| [-1, 0, 1].map(|step| (1_i64 << bit).wrapping_add(step)));
    let x: Vec<_> = edges.flat_map(|x| [x, x.wrapping_neg()]).collect();
    let inputs = [("x", Argument::from(&x))];
    let types = || isobit::DType::ALL.into_iter().filter(|dtype| dtype.is_integer());
    let wrapped =
        |x: i64, (low, high): (i128, i128)| (i128::from(x) - low).rem_euclid(high - low + 1) + low;
    for from in types() {
        let source = || x.iter().map(|&x| wrapped(x, from.range()));
        for to in types() {
            let wanted = source().map(|x| x.clamp(to.range().0, to.range().1) as i64);
            let got = values::<i64>(&format!("i64(sat_{to}({from}(x)))"), &inputs);
            assert_eq!(got, wanted.collect::<Vec<_>>(), "{from} to {to}");
        }
        let wanted: Vec<_> = source().map(|x| x.unsigned_abs().count_ones() as u8).collect();
        assert_eq!(values::<u8>(&format!("bitwise_count({from}(x))"), &inputs), wanted, "{from}");
    }
}

#[test]
fn each_rust_operator_is_its_formula() {
    let [x, v, i] = ["x", "v", "i"].map(Expr::input);
    let affine = Normalization { weight: Some(v.clone()), bias: Some(&v + 1), epsilon: 0.5 };
    let pool = Pool { size: [2, 3], stride: [1, 2], padding: [0, 1] };
    let from = Quantization { scale: 0.1.into(), zero_point: 130.into(), signed: false };
    let to = Quantization { scale: v.clone(), zero_point: (-2).into(), signed: true };
    let z = complex(&x, &v);
    let q = quantize(&x, &from);
    let cases = [
        (relu(&x) + softplus(&x) + sigmoid(&x), "relu(x) + softplus(x) + sigmoid(x)"),
        (log_sigmoid(&x) + hard_sigmoid(&x), "log_sigmoid(x) + hard_sigmoid(x)"),
        (hard_swish(&x) + gelu(&x) + gelu_tanh(&x), "hard_swish(x) + gelu(x) + gelu_tanh(x)"),
        (tanh(&x) + sqrt(&abs(&x)) + square(&x), "tanh(x) + sqrt(abs(x)) + x**2"),
        (bounded_relu(&x, 1, -2), "clip(x, -2, 1)"),
        (leaky_relu(&x, 0.2) + prelu(&x, &v), "where(x < 0, 0.2*x, x) + where(x < 0, v*x, x)"),
        (elu(&x, 2) + swish(&x, 3), "elu(x, alpha=2) + swish(x, beta=3)"),
        (scaled_tanh(&x, 2, 3) + linear(&x, 2, 3), "2 * tanh(3*x) + fma(2, x, 3)"),
        (real(&z) + imag(&conj(&z)) + angle(&z), "x - v + atan2(v, x)"),
        (softmax(&x, 0) + log_softmax(&x, 1), "softmax(x, axis=0) + log_softmax(x)"),
        (logsumexp(&x, &[1], true), "logsumexp(x, axis=1, keepdims=True)"),
        (layer_norm(&x, &[0, 1], &affine), "layer_norm(x, v, v + 1, axis=None, eps=0.5)"),
        (
            batch_norm(&x, 1, Some((&v, &(&v * 2))), &affine),
            "batch_norm(x, v, 2*v, v, v + 1, eps=0.5)",
        ),
        (batch_norm(&x, 0, None, &Normalization::default()), "layer_norm(x)"),
        (l2_normalize(&x, &[0], 2.0), "x / maximum(nrm2(x, axis=0), 2)"),
        (max_pool(&x, Pool::new([2])), "max_pool1d(x, 2)"),
        (
            avg_pool(&x, pool, false),
            "avg_pool2d(x, (2, 3), (1, 2), (0, 1), count_include_pad=False)",
        ),
        (pad(&x, &[[0, 1], [2, 0]], Border::Constant(7.into())), "pad(x, ((0, 1), (2, 0)), 7)"),
        (pad(&v, &[[2, 2]], Border::Edge), "pad_edge(v, 2)"),
        (pad(&v, &[[2, 1]], Border::Reflect), "pad_reflect(v, (2, 1))"),
        (concatenate(&[x.clone(), -&x], 1), "concatenate((x, -x), axis=1)"),
        (stack(&[x.clone(), -&x], -1), "stack((x, -x), axis=2)"),
        (gather(&x, &i, 1), "take(x, i, axis=1)"),
        (take_along_axis(&x, &reshape(&i, &[-1, 1]), 1), "take_along_axis(x, expand_dims(i, 1))"),
        (slice(&x, 1, 1..i64::MAX, 2), "slice(x, 1, step=2, axis=1)"),
        (flip(&transpose(&x, &[1, 0]), &[0]), "transpose(flip(x, 1))"),
        (dequantize(&q, &from), "(f32(quantize(x, 0.1, u8(130))) - 130) * 0.1"),
        (
            requantize(&q, &from, &to),
            "quantize(dequantize(quantize(x, 0.1, u8(130)), 0.1, 130), v, -2)",
        ),
    ];
    let mut random = Random(71);
    let data: Vec<_> = (0..12).map(|_| random.uniform(-4.0, 4.0) as f32).collect();
    let views = [
        View::new(&data, &[3, 4]).unwrap(),
        (&[0.5_f32, 1.0, 2.0, 0.3]).into(),
        (&[3, 0, -2]).into(),
    ];
    let described: Vec<_> =
        ["x", "v", "i"].into_iter().zip(views.iter().map(View::describe)).collect();
    let arguments = views.clone().map(Argument::from);
    let run = |program: Program| {
        let options = Options { device: reference(), relaxed: false };
        let kernel = Kernel::configure(&program, &described, &options).unwrap();
        kernel.evaluate(&arguments).unwrap().remove(0)
    };
    for (expr, formula) in cases {
        let (got, wanted) = (run(expr.into()), run(formula.parse().unwrap()));
        assert_eq!((got.dtype(), got.shape()), (wanted.dtype(), wanted.shape()), "{formula}");
        assert_eq!(got.bytes(), wanted.bytes(), "{formula}");
    }
}

#[test]
fn the_manual_lists_every_function() {
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
    let pages = pages.map(|page| page.unwrap().path()).filter(|path| path.is_file());
    let manual: String = pages.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let listed =
        |name: &&str| ["`", "("].iter().any(|end| manual.contains(&format!("`{name}{end}")));
    let names = isobit_ir::signatures().map(|(name, ..)| name);
    let words = names.filter(|name| name.starts_with(char::is_alphabetic));
    let missing: Vec<_> = words.filter(|name| !listed(name)).collect();
    assert!(missing.is_empty(), "the manual lacks {missing:?}");
}
