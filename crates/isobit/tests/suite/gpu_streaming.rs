//! Host arrays that are larger than the card.

use isobit::{Argument, Device, Kernel, Options, View};

use crate::support::*;

/// The memory of the cards here. They refuse any buffer that is larger.
const MEMORY: u64 = 1 << 20;
const SHAPE: [u64; 2] = [401, 353];
const COUNT: u64 = SHAPE[0] * SHAPE[1];

fn small_cards() -> Vec<Device> {
    required_gpus().iter().map(|device| device.gpu().unwrap().with_memory(MEMORY).into()).collect()
}

/// More bytes than a card has, of numbers whose plain sum depends on the order.
fn numbers() -> Vec<f64> {
    let mut random = Random::seeded(3);
    (0..COUNT).map(|_| random.uniform(-1.0, 1.0) * random.uniform(-30.0, 30.0).exp2()).collect()
}

fn agree(formula: &str, inputs: &[(&str, Argument)]) {
    let (names, arguments): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
    Everywhere::new(formula, &names, small_cards()).run(&arguments);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn independent_positions_go_slab_by_slab() {
    let x = numbers();
    let matrix = View::new(&x, &SHAPE).unwrap();
    let row = View::from(&x[..SHAPE[1] as usize]);
    let weights = View::from(&x[..SHAPE[0] as usize]);
    let inputs = [("x", matrix.into()), ("row", row.into()), ("w", weights.into())];
    for formula in ["x - 3*row", "max(x, axis=1) * w", "cummax(x + row, axis=0)"] {
        agree(formula, &inputs);
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn reductions_scans_and_groups_stream() {
    let x = numbers();
    let keys: Vec<i64> = (0..COUNT as i64).map(|row| (row * 7 % 1000 - 500) << 40).collect();
    let inputs = [("x", (&x).into()), ("k", (&keys).into())];
    agree("s = sum(x); d = std(x); i = argmax(x); p = prod(1 + x / 2e10)", &inputs);
    agree("c = cumsum(x - mean(x)); s = dot(x, x); r = rolling_mean(x, 20) + shift(x, 3)", &inputs);
    agree("x - group_mean(x, k)", &inputs);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn arrays_of_several_axes_stream_in_c_order() {
    let x = numbers();
    let matrix = View::new(&x, &SHAPE).unwrap();
    let turned = matrix.clone().permute(&[1, 0]).unwrap();
    let column = View::new(&x, &[COUNT, 1]).unwrap();
    let row = View::from(&x[..SHAPE[1] as usize]);
    agree("s = sum(x * row); i = argmax(x)", &[("x", matrix.clone().into()), ("row", row.into())]);
    agree("y = x - mean(x); i = argmax(x)", &[("x", turned.into())]);
    agree("cumsum(x)", &[("x", matrix.into())]);
    agree("cumsum(x, axis=0) / sum(x, axis=0)", &[("x", column.into())]);
}

/// These are too large for one slab, but fit the card. Cutting them anywhere would be wrong.
#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn what_depends_on_shapes_or_positions_runs_whole() {
    let x = numbers();
    let square = View::new(&x[..200 * 200], &[200, 200]).unwrap();
    let inputs = [("x", square.into()), ("row", (&x[..200]).into())];
    let formulas =
        ["x + transpose(x)", "flip(x) + row", "max(x - transpose(x))", "max(x - max(row))"];
    formulas.into_iter().for_each(|formula| agree(formula, &inputs));
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn an_output_may_be_an_input_and_a_fault_is_found() {
    let x = numbers();
    let formula = "cumsum(x - mean(x))";
    let wanted = values::<f64>(formula, &[("x", (&x).into())]);
    let mut indexes = vec![1_i64; COUNT as usize];
    indexes[COUNT as usize - 2] = 3;
    for device in small_cards() {
        let mut y = x.clone();
        let options = Options { device: device.clone(), relaxed: false };
        let kernel = Kernel::unconfigured(&formula.parse().unwrap(), &["x"], &options);
        kernel.run(&[Argument::Output(0)], &mut [(&mut y).into()]).unwrap();
        assert_same(&y, &wanted, formula);

        let inputs = [("table", (&[1.0, 2.0, 3.0]).into()), ("i", (&indexes).into())];
        let error = isobit::evaluate("sum(take(table, i))", &inputs, &device).unwrap_err();
        assert_eq!(error.to_string(), failure("sum(take(table, i))", &inputs));
    }
}
