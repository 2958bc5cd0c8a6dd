//! Faults that other math libraries have shipped.

use isobit_conform::Format::{self, F32, F64};
use isobit_conform::{Case, Column, Element, Isobit, Subject, ulp_error};

use crate::{devices, function, opened};

fn evaluate(device: &Isobit, name: &str, format: Format, operands: &[&[f64]]) -> Vec<f64> {
    let case = Case { function: function(name), format, relaxed: false };
    let inputs: Vec<_> =
        operands.iter().map(|x| Column::from_values(Element::Float(format), x)).collect();
    let output = &device.evaluate(&[case], &inputs).unwrap()[0];
    (0..output.len()).map(|index| output.get(index)).collect()
}

#[test]
fn floor_does_not_pass_through_an_integer_in_any_lane_or_tail() {
    for device in devices() {
        for x in [3e9, f64::INFINITY, f64::NAN, -0.0] {
            for len in [1, 7, 67] {
                for got in evaluate(&device, "floor", F32, &[&vec![x; len]]) {
                    assert_eq!(format!("{got:?}"), format!("{x:?}"), "{}", device.name());
                }
            }
        }
    }
}

#[test]
fn nothing_overflows_early() {
    for device in devices() {
        assert_eq!(evaluate(&device, "tanh", F32, &[&[50.0, -50.0]]), [1.0, -1.0]);
    }
    for device in opened() {
        let results =
            isobit::evaluate("1 / (1 + exp(-x))", &[("x", (&[-110.563_f32]).into())], &device);
        assert_eq!(results.unwrap()[0].to_vec::<f32>().unwrap(), [0.0]);
    }
}

#[test]
fn exp_does_not_depend_on_the_device() {
    let values: Vec<_> =
        devices().iter().map(|device| evaluate(device, "exp", F64, &[&[12.312]])[0]).collect();
    assert!(values.iter().all(|value| *value == values[0]));
    assert!(values[0].to_bits().abs_diff(222_348.222_110_106_2_f64.to_bits()) <= 1);
}

#[test]
fn exact_cases_are_exact() {
    for device in devices() {
        assert_eq!(
            evaluate(&device, "pow", F32, &[&[2.0, 3.0], &[16.0, 15.0]]),
            [65536.0, 14_348_907.0]
        );
        assert_eq!(evaluate(&device, "log10", F32, &[&[1000.0]]), [3.0]);
        assert_eq!(evaluate(&device, "cbrt", F64, &[&[27.0]]), [3.0]);
    }
}

#[test]
fn subnormal_operands_are_not_flushed() {
    for device in devices() {
        let got = evaluate(&device, "log", F32, &[&[1e-40]])[0];
        assert!((got + 92.1034).abs() < 1e-4, "{}: {got}", device.name());
        assert!(ulp_error(function("log"), F32, &[1e-40_f32.into()], got) < 1.0);
    }
}

#[test]
fn division_is_not_made_a_product() {
    for device in devices() {
        assert_eq!(evaluate(&device, "divide", F64, &[&[3.0], &[10.0]]), [0.3]);
    }
    for device in opened() {
        let results = isobit::evaluate("x / 10.0", &[("x", (&[3.0_f64]).into())], &device);
        assert_eq!(results.unwrap()[0].to_vec::<f64>().unwrap(), [0.3]);
    }
}
