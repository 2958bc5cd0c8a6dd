//! Kernels with more arrays and scalars than a device allows them arguments.

use isobit::{Argument, DType, Device, Kernel, Options, Tensor, View, ViewMut};

use crate::support::*;

fn limited(arguments: usize) -> Vec<Device> {
    let limit = |device: &Device| device.gpu().unwrap().with_argument_limit(arguments).into();
    required_gpus().iter().map(limit).collect()
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn each_way_of_passing_gives_the_same_bits() {
    let x: Vec<f32> = (0..6 * 37).map(|i| (i % 23) as f32 / 7.0).collect();
    let matrix = View::new(&x, &[6, 37]).unwrap();
    let reversed = matrix.clone().narrow(1, 36, 37, -1).unwrap();
    let inputs = [matrix.into(), reversed.into(), (&[3, 0, 221]).into(), 0.3.into()];
    let formula = "a = exp(x * k) - max(y, axis=0); b = take(x, i); c = relu(x @ transpose(y))";
    // The first limit leaves room only for a copy's arrays, and the second for the arrays but not their strides.
    let devices = [32, 40].into_iter().flat_map(limited).collect();
    Everywhere::new(formula, &["x", "y", "i", "k"], devices).run(&inputs);
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn arrays_that_share_a_buffer_keep_their_places_and_gaps() {
    let data: Vec<i32> = (0..50 * 5).collect();
    let row = |row: &[i32]| [row[0], row[0] + row[3], row[2], row[3], row[0] * row[3]];
    let wanted: Vec<_> = data.chunks(5).flat_map(row).collect();
    for device in limited(32) {
        let table = View::new(&data, &[50, 5]).unwrap().to(&device).unwrap();
        let (buffer, _) = table.view().buffer().unwrap();
        let column = |index| {
            let layout = isobit::Layout::strided(&[50], &[5]).unwrap();
            ViewMut::on_device(buffer, DType::I32, layout, index).unwrap()
        };
        let options = Options { device: device.clone(), relaxed: false };
        let program = "s = a + b; p = a * b; d = b - a".parse().unwrap();
        let mut apart = Tensor::zeros(DType::I32, &[50], &device).unwrap();
        let inputs = [column(0), column(3)];
        let inputs = inputs.each_ref().map(|input| input.view().into());
        let mut outputs = [column(1), column(4), apart.view_mut()];
        Kernel::unconfigured(&program, &["a", "b"], &options).run(&inputs, &mut outputs).unwrap();
        drop(outputs);
        assert_eq!(table.to_vec::<i32>().unwrap(), wanted);
        assert_eq!(apart.to_vec::<i32>().unwrap(), [3; 50]);
    }
}

#[test]
#[ignore = "needs a device in ISOBIT_TEST_DEVICES"]
fn a_formula_may_have_more_inputs_than_the_device_has_arguments() {
    for device in required_gpus() {
        let count = device.gpu().unwrap().info().arguments.min(600) + 3;
        let names: Vec<_> = (0..count).map(|index| format!("x{index}")).collect();
        let columns: Vec<_> = (0..count as i64).map(|index| [index, 1, -index * index]).collect();
        let named = names.iter().zip(&columns);
        let inputs: Vec<(&str, Argument)> =
            named.map(|(name, x)| (name.as_str(), x.into())).collect();
        let sums = isobit::evaluate(&names.join(" + "), &inputs, device).unwrap();
        let wanted = [0, 1, 2].map(|row| columns.iter().map(|column| column[row]).sum::<i64>());
        assert_eq!(sums[0].to_vec::<i64>().unwrap(), wanted);
    }
}
