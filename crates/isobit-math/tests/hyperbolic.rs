//! The hyperbolic functions and their inverses, in both widths.

mod special;

use isobit_math::hyperbolic::*;
use special::function;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn special_values() {
    function!(sinh).gives(&[(INF, INF), (-INF, -INF), (711.0, INF), (-1e30, -INF)]);
    function!(cosh).gives(&[(0.0, 1.0), (-0.0, 1.0), (-INF, INF), (711.0, INF), (NAN, NAN)]);
    for f in [function!(tanh), function!(tanh_relaxed)] {
        f.gives(&[(20.0, 1.0), (50.0, 1.0), (-1e30, -1.0), (INF, 1.0), (-INF, -1.0)]);
    }
    function!(asinh).gives(&[(INF, INF), (-INF, -INF)]);
    function!(acosh).gives(&[(1.0, 0.0), (INF, INF), (NAN, NAN)]);
    function!(acosh).gives(&[(0.5, NAN), (-0.0, NAN), (-2.0, NAN), (-1e30, NAN), (-INF, NAN)]);
    function!(atanh).gives(&[(1.0, INF), (-1.0, -INF), (1.5, NAN), (-INF, NAN)]);
}

#[test]
fn odd_functions_are_odd() {
    let tiny = f32::from_bits(1).into();
    for f in [
        function!(sinh),
        function!(tanh),
        function!(tanh_relaxed),
        function!(asinh),
        function!(atanh),
    ] {
        f.gives(&[(0.0, 0.0), (-0.0, -0.0), (tiny, tiny), (-tiny, -tiny), (NAN, NAN)]);
        for x in (1..1000).map(|i| f64::from(i) / 1000.0) {
            assert_eq!(f.at(-x), f.at(x).map(|y| -y), "at {x}");
        }
    }
}

#[test]
fn ranges_hold() {
    for x in (0..25_000).map(|i| f64::from(i) / 1000.0) {
        for f in [function!(tanh), function!(tanh_relaxed)] {
            assert!(f.at(x).iter().all(|y| (0.0..=1.0).contains(y)), "at {x}");
        }
        assert!(function!(cosh).at(x * 1e-4).iter().all(|&y| y >= 1.0), "at {x}");
    }
}

#[test]
fn hard_inputs_are_within_one_ulp() {
    function!(sinh).brackets(
        &[(0.030693226, 0.030698044), (1e-40, 1e-40), (0.0434, 0.043413624), (89.41, 3.3825265e38)],
        &[
            (-708.8764208241907, -3.631515645969019e307),
            (1e-310, 1e-310),
            (0.0434, 0.04341362570051125),
            (710.47, 1.7871893267684048e308),
        ],
    );
    function!(cosh).brackets(
        &[(-1.8648242, 3.304862), (0.01, 1.00005), (89.41, 3.3825265e38)],
        &[
            (7.411219886664673, 827.2219770848034),
            (0.01, 1.000050000416668),
            (710.47, 1.7871893267684048e308),
        ],
    );
    function!(tanh).brackets(
        &[(-0.2508841, -0.24574955), (1e-40, 9.9998e-41), (3.99, 0.99931574), (8.01, 0.99999976)],
        &[
            (-0.5030571347806955, -0.4645180346478961),
            (1e-310, 9.9999999999995e-311),
            (8.01, 0.9999997793863663),
            (11.99, 0.999999999922972),
        ],
    );
    function!(asinh).brackets(
        &[(0.02039058, 0.020389166), (0.00025, 0.00024999998), (3.4e38, 89.41515)],
        &[
            (0.015614121145993937, 0.01561348675977332),
            (8e-09, 7.999999999999999e-09),
            (1.7e308, 710.4199840737881),
        ],
    );
    function!(acosh).brackets(
        &[(1.0001988, 0.01994164), (1.0000001, 0.00048828122), (3.4e38, 89.41515)],
        &[
            (1.0001213653189822, 0.015579657514735053),
            (1.0000000000000002, 2.1073424255447014e-08),
            (1.7e308, 710.4199840737881),
        ],
    );
    function!(atanh).brackets(
        &[(-0.009496558, -0.009496844), (0.00025, 0.00025), (0.99999994, 8.664339)],
        &[
            (-0.007807106320414382, -0.0078072649429578875),
            (8e-09, 8e-09),
            (0.9999999999999999, 18.71497387511852),
        ],
    );
}
