//! Special values, ranges and hard inputs of the error function and its relatives.

mod special;

use isobit_math::error_function::{erf, erf_relaxed};
use special::function;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn erf_has_its_special_values() {
    for erf in [function!(erf), function!(erf_relaxed)] {
        erf.gives(&[(0.0, 0.0), (-0.0, -0.0), (INF, 1.0), (-INF, -1.0), (7.0, 1.0), (NAN, NAN)]);
    }
}

#[test]
fn erf_is_odd_and_at_most_one() {
    for erf in [function!(erf), function!(erf_relaxed)] {
        for x in (0..30_000).map(|i| f64::from(i) / 4096.0) {
            assert_eq!(erf.at(-x), erf.at(x).map(|y| -y), "{x}");
            assert!(erf.at(x).iter().all(|y| (0.0..=1.0).contains(y)), "{x}");
        }
    }
}

#[test]
fn erf_relaxed_stays_near_erf() {
    for x in (1..30_000).map(|i| f64::from(i) / 4096.0) {
        let (relaxed, strict) = (function!(erf_relaxed).at(x), function!(erf).at(x));
        assert!((relaxed[0] as f32).to_bits().abs_diff((strict[0] as f32).to_bits()) <= 4, "{x}");
        assert!(relaxed[1].to_bits().abs_diff(strict[1].to_bits()) <= 4, "{x}");
    }
}

#[test]
fn erf_is_right_on_every_piece() {
    function!(erf).brackets(
        &[
            (1e-44, 1e-44),
            (2e-38, 2.2567582e-38),
            (0.1, 0.112462915),
            (0.18095203, 0.20197566),
            (0.53, 0.546464),
            (0.9, 0.7969082),
            (1.3, 0.9340079),
            (1.7, 0.98379046),
            (2.2, 0.9981371),
            (2.9, 0.9999589),
            (3.8, 0.9999999),
        ],
        &[
            (5e-323, 5.4e-323),
            (3e-308, 3.3851375012865376e-308),
            (0.2, 0.22270258921047845),
            (0.2640034911828415, 0.2911174780084461),
            (0.8, 0.7421009647076604),
            (1.3, 0.9340079449406524),
            (1.7, 0.9837904585907745),
            (2.4, 0.9993114861033549),
            (3.3, 0.9999969422902035),
            (4.2, 0.9999999971445057),
            (5.8, 0.9999999999999997),
        ],
    );
}
