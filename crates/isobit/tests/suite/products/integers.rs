//! Products and convolutions of integers, against plain wrapping loops.

use isobit::{Argument, Constant, Device, Isa, Kernel, Options, View};

use crate::support::{Everywhere, Random, cpus, devices, values};

/// Each instruction set with its dot product, and stressed, which does without.
fn with_and_without_dot_products() -> Vec<Device> {
    let stressed = Isa::available().map(|isa| Device::from(isa).with_threads(2).stressed());
    cpus().into_iter().chain(stressed).collect()
}

/// Random bytes, among which the extremes of both types are common.
fn bytes(count: u64, random: &mut Random) -> Vec<u8> {
    let byte = |_| match random.below(2) {
        0 => random.pick(&[0, 127, 128, 255]),
        _ => random.below(256) as u8,
    };
    (0..count).map(byte).collect()
}

/// Bytes as a matrix of i8 or u8, in C order or transposed, or in either with every other element.
fn matrices<'a>(data: &'a [u8], is_signed: bool, shape: [u64; 3], way: u64) -> View<'a> {
    let flat = match is_signed {
        true => View::from(bytemuck::cast_slice::<_, i8>(data)),
        false => View::from(data),
    };
    let [batch, rows, columns] = shape;
    let flat = flat.narrow(0, 0, batch * rows * columns, 1 + way as i64 / 4).unwrap();
    match way % 2 {
        0 => flat.reshape(&shape).unwrap(),
        _ => flat.reshape(&[batch, columns, rows]).unwrap().permute(&[0, 2, 1]).unwrap(),
    }
}

/// Checks `left @ right`, two formulas of `inputs`, against a loop over their values.
fn check(left: &str, right: &str, inputs: &[(&str, Argument)], shape: [u64; 4], on: Vec<Device>) {
    let [batch, m, n, k] = shape.map(|extent| extent as usize);
    let [a, b] = [left, right].map(|side| values::<i64>(&format!("i64({side})"), inputs));
    let (names, arguments): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
    let formula = format!("({left}) @ ({right})");
    let result = Everywhere::new(&formula, &names, on).run(&arguments).remove(0);
    let got = values::<i64>("i64(x)", &[("x", (&result).into())]);
    assert_eq!(got.len(), batch * m * n, "{formula}");
    let spare = 64 - 8 * result.dtype().size();
    for (index, got) in got.into_iter().enumerate() {
        let (row, column) = (index / n, index % n);
        let b = &b[row / m * k * n % b.len()..];
        let term = |p: usize| a[row * k + p].wrapping_mul(b[p * n + column]);
        let wanted = (0..k).map(term).fold(0, i64::wrapping_add);
        assert_eq!(got << spare, wanted << spare, "{formula}, {shape:?}: element {index}");
    }
}

const FORMS: [(&str, &str); 12] = [
    ("i32(a)", "i32(b)"),
    ("i32(a) - 3", "i32(b) - zb"),
    ("i32(a) - za", "i32(b) - s"),
    ("i64(a) - za", "i64(b)"),
    ("i32(a)", "transpose(i32(transpose(b, (0, 2, 1))) - transpose(zb), (0, 2, 1))"),
    ("i32(u8(a + 1))", "i32(quantize(f32(b), 0.7))"),
    ("a", "b"),
    ("u32(a)", "u32(b)"),
    // These are no bytes: a zero point that varies along the sum, and wider numbers.
    ("i32(a) - i32(slice(a, 0, 1, axis=1))", "i32(b)"),
    ("i16(a) * 200", "i16(b)"),
    ("i32(a) * 70001", "i32(b) * 90001"),
    ("i64(a) * 7000000001", "i64(b) * 900000001"),
];

fn check_form(form: (&str, &str), shape: [u64; 4], random: &mut Random, on: Vec<Device>) {
    let [batch, m, n, k] = shape;
    let shared = random.pick(&[1, batch]);
    let data = [2 * batch * m * k, 2 * batch * k * n, m, n].map(|count| bytes(count, random));
    let mut operand = |index: usize, shape: [u64; 3]| {
        matrices(&data[index], random.pick(&[false, true]), shape, random.below(6))
    };
    let inputs = [
        ("a", operand(0, [batch, m, k]).into()),
        ("b", operand(1, [shared, k, n]).into()),
        ("za", View::new(&data[2], &[m, 1]).unwrap().into()),
        ("zb", View::new(&data[3], &[1, n]).unwrap().into()),
        ("s", (-1000).into()),
    ];
    check(form.0, form.1, &inputs, shape, on);
}

#[test]
fn every_form_of_integer_product() {
    let random = &mut Random::seeded(21);
    for form in FORMS {
        // The first two lie on either side of the fewest terms that are multiplied as bytes.
        for shape in
            [[2, 15, 21, 13], [2, 16, 16, 16], [1, 1, 70, 163], [2, 50, 1, 200], [1, 13, 133, 30]]
        {
            check_form(form, shape, random, with_and_without_dot_products());
        }
    }
    for shape in [[1, 7, 20, 4301], [1, 40, 600, 24], [1, 2, 3, 33_025], [1, 2, 3, 33_026]] {
        for form in [FORMS[0], FORMS[3]] {
            check_form(form, shape, random, with_and_without_dot_products());
        }
    }
}

#[test]
fn integer_products_on_every_device() {
    let random = &mut Random(22);
    for form in [FORMS[1], FORMS[11]] {
        check_form(form, [2, 20, 36, 44], random, devices());
    }
}

#[test]
fn the_largest_sums_neither_saturate_nor_wrap_early() {
    for k in [33_025, 33_026, 70_000] {
        let data = vec![255_u8; 2 * k as usize];
        let inputs = [
            ("a", matrices(&data, false, [1, 2, k], 0).into()),
            ("b", matrices(&data, false, [1, k, 2], 0).into()),
        ];
        for (left, right) in [FORMS[0], ("i64(a)", "i64(b)")] {
            check(left, right, &inputs, [1, 2, 2, k], cpus());
        }
    }
}

#[test]
fn bytes_are_read_where_they_lie_and_a_constant_keeps_its_sums() {
    let random = &mut Random(23);
    let data = bytes(70 * 301, random);
    for (left, right) in [(false, true), (true, true), (false, false)] {
        let b = matrices(&data, right, [1, 301, 70], u64::from(left));
        let kept = Constant::new(b.to(&Device::cpu()).unwrap()).unwrap();
        for m in [1, 9] {
            let a = matrices(&data, left, [1, m, 301], 0);
            let inputs = [("a", a.view().into()), ("b", (&kept).into())];
            check(
                "i32(a) - 5",
                "i32(b) - 7",
                &inputs,
                [1, m, 70, 301],
                with_and_without_dot_products(),
            );

            let options = Options { device: Device::cpu(), relaxed: false };
            let kernel =
                Kernel::unconfigured(&"i32(a) @ i32(b)".parse().unwrap(), &["a", "b"], &options);
            let arguments = [a.into(), b.view().into()];
            let mut result = kernel.evaluate(&arguments).unwrap().remove(0);
            assert_eq!(kernel.scratch_size(&arguments, &[result.view_mut()]), Ok(0));
        }
        assert!(kept.packed_bytes() > 0);
    }
}

#[test]
fn vectors_and_bools() {
    let data = bytes(6000, &mut Random(24));
    let a = View::new(&data, &[60, 100]).unwrap();
    let inputs = [("a", a.into()), ("x", data[..100].into())];
    for (product, reduction) in [
        ("i32(a) @ (i32(x) - 9)", "sum(i32(a) * (i32(x) - 9), axis=1)"),
        ("i32(x) @ i32(transpose(a))", "sum(i32(a) * i32(x), axis=1)"),
        ("(a == 9) @ (x > 99)", "any((a == 9) & (x > 99), axis=1)"),
    ] {
        let [got, wanted] =
            [product, reduction].map(|text| values::<i64>(&format!("i64({text})"), &inputs));
        assert_eq!(got, wanted, "{product}");
    }
}

/// In f64 these sums are exact, and that convolution has its own test against the plain loop.
#[test]
fn a_convolution_of_bytes_is_that_of_their_floats() {
    let random = &mut Random(25);
    let data = [2 * 6 * 9 * 21, 8 * 3 * 3 * 2, 8].map(|count| bytes(count, random));
    let arguments = [
        View::new(&data[0], &[2, 6, 9, 21]).unwrap().into(),
        View::new(bytemuck::cast_slice::<_, i8>(&data[1]), &[8, 3, 3, 2]).unwrap().into(),
        View::new(&data[2], &[8, 1, 1, 1]).unwrap().into(),
    ];
    for (x, w) in [
        ("x", "w"),
        ("i32(x) - 7", "i32(w) - z"),
        ("i32(take(x, 0, axis=0)) - take(z, 0, axis=0)", "w"),
        ("i32(x) - 300", "w"),
    ] {
        for how in ["groups=2", "reshape(z, (8,)), groups=2, padding=(1, 2), stride=(1, 2)"] {
            let formula = format!(
                "whole = conv2d({x}, {w}, {how}); real = conv2d(f64({x}), f64({w}), {how})"
            );
            let on = with_and_without_dot_products();
            let results = Everywhere::new(&formula, &["x", "w", "z"], on).run(&arguments);
            assert_eq!(results[0].shape(), results[1].shape(), "{formula}");
            assert!(results[0].bytes() == results[1].bytes(), "{formula}");
        }
    }
}
