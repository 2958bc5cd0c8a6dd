//! Level 1's kernels that give one number, against exact accumulators and a plain search.

use isobit::DType;
use isobit_blas::Extreme;
use isobit_math::exact_sum::{Moments, Precision, Statistic};

use crate::level1::reduced;
use crate::operands::encode;
use crate::plain::{Number, Type, ZERO};
use crate::{Random, RandomNumbers, TYPES};

fn exact(dtype: DType, statistic: Statistic, terms: impl Iterator<Item = [f64; 2]>) -> f64 {
    let mut moments = Moments::default();
    terms.for_each(|[x, y]| moments.push(statistic, x, y));
    let precision = if dtype.real() == DType::F32 { Precision::Single } else { Precision::Double };
    moments.round(statistic, precision, false)
}

fn check_sums(dtype: DType, x: &[Number], y: &[Number]) {
    let real = dtype.real();
    let pairs = || x.iter().zip(y);
    let parts = || x.iter().flat_map(|x| [[x.re.abs(); 2], [x.im.abs(); 2]]);
    let re = exact(dtype, Statistic::Dot, pairs().flat_map(|(x, y)| [[x.re, y.re], [x.im, y.im]]));
    let im = exact(dtype, Statistic::Dot, pairs().flat_map(|(x, y)| [[x.re, y.im], [-x.im, y.re]]));
    let shown = &x[..x.len().min(9)];
    let dot = reduced([dtype; 2], [x, y], &|blas, [x, y], out| blas.dot(x.conjugated(), y, out));
    assert_eq!(dot, encode(dtype, &[Number::new(re, im)]), "dot of {shown:?}");
    let norm = reduced([dtype, real], [x, y], &|blas, [x, _], out| blas.nrm2(x, out));
    assert_eq!(norm, encode(real, &[exact(dtype, Statistic::Norm, parts()).into()]), "{shown:?}");
    let sum = reduced([dtype, real], [x, y], &|blas, [x, _], out| blas.asum(x, out));
    assert_eq!(sum, encode(real, &[exact(dtype, Statistic::Sum, parts()).into()]), "{shown:?}");
}

#[test]
fn sums_are_correctly_rounded_at_every_length_and_scale() {
    let random = &mut Random::seeded(9);
    for &dtype in &TYPES[1..] {
        let range = if dtype.real() == DType::F32 { 140 } else { 1050 };
        for n in (1..70).chain([200, 1001]) {
            let exponent = random.below(2 * range) as i32 - range as i32;
            let scale = 2_f64.powi(random.pick(&[0, exponent / 2]));
            let mut draw = || Type(dtype).stored(random.number(dtype) * scale);
            let x: Vec<_> = (0..n).map(|_| draw()).collect();
            let y: Vec<_> = (0..n).map(|_| draw()).collect();
            check_sums(dtype, &x, &y);
            // All but the first term cancel.
            let opposite: Vec<_> = y[1..].iter().map(|y| -y).collect();
            check_sums(dtype, &[&x[..], &x[1..]].concat(), &[y, opposite].concat());
        }
        check_sums(dtype, &[ZERO; 20], &[ZERO; 20]);
        let tiny = Type(dtype).stored(2_f64.powi(-(range as i32) / 2 - 40).into());
        check_sums(dtype, &[tiny; 3], &[-tiny; 3]);
    }
}

/// A tie, and then a term that breaks it from within the error bound or from outside.
#[test]
fn a_sum_beside_a_tie_rounds_to_the_right_side() {
    let random = &mut Random::seeded(10);
    for (dtype, digits) in [(DType::F32, 24), (DType::F64, 53)] {
        let power = |exponent: i32| 2_f64.powi(-exponent);
        let half = power(digits);
        for depth in (1..100).step_by(3) {
            let nudge = random.pick(&[1.0, -1.0]) * power(digits + depth);
            // The squares of the second add up to `(1 + half)^2`, and a little more.
            let sum = vec![1.0, half, nudge];
            let side = power(digits / 2);
            let other = if digits % 2 == 0 { side } else { 0.0 };
            let squares = vec![1.0, side, other, half, nudge];
            for mut terms in [sum, squares] {
                terms.resize(random.pick(&[5, 40]), 0.0);
                random.shuffle(&mut terms);
                let x: Vec<Number> = terms.into_iter().map(Number::from).collect();
                check_sums(dtype, &x, &vec![1.0.into(); x.len()]);
            }
        }
    }
}

#[test]
fn amax_is_the_first_of_the_greatest_wherever_it_lies() {
    let random = &mut Random::seeded(11);
    for &dtype in &TYPES[1..] {
        for n in (1..80).chain([1024, 1025, 2500, 2500, 2500, (1 << 17) + 1]) {
            let mut x: Vec<_> = (0..n).map(|_| random.number(dtype)).collect();
            for special in [f64::NAN, 3.0, -3.0] {
                x[random.below(n as u64) as usize] = special.into();
            }
            let better =
                |best: usize, i: usize| if x[i].l1_norm() > x[best].l1_norm() { i } else { best };
            let got = reduced([dtype, DType::U64], [&x, &[]], &|blas, [x, _], out| {
                blas.search(Extreme::Largest, x, out)
            });
            assert_eq!(got, ((0..n).fold(0, better) as u64).to_ne_bytes(), "{n} of {dtype}");
        }
    }
}
