//! `@`, `gemm`, `gemv` and `conv2d` in formulas.

use isobit::operators::{Convolution, conv2d};
use isobit::{Argument, Complex, Device, Expr, Kernel, Options, ProductOptions, Tensor, View, f16};

use super::direct::Case;
use super::plain::{Laid, Matrices, Number, assert_bits, element};
use crate::support::{Everywhere, Random, cpus, devices, everywhere, failure, values};

/// `gemm` or `gemv` into the very array that is its `c`, and into a new one.
fn in_place<T: Number>(shape: [u64; 4], laid: [Laid; 3], devices: Vec<Device>) {
    let case = Case::<T>::new(shape, laid, &mut Random(1));
    let wanted = case.wanted();
    let name = if case.vectors { "gemv" } else { "gemm" };
    let scalar = |x: Complex<f64>| match T::COMPLEX {
        true => Argument::Scalar(isobit::Scalar::Complex(x.re, x.im)),
        false => x.re.into(),
    };
    let program = format!("{name}(a, b, alpha, beta, c)").parse().unwrap();
    for device in devices {
        let what = format!("{name} on {}", device.name());
        let options = Options { device, relaxed: false };
        let kernel = Kernel::unconfigured(&program, &["a", "b", "alpha", "beta", "c"], &options);
        let [a, b] = [case.a.view(false), case.b.view(case.vectors)].map(Argument::from);
        let mut inputs =
            [a, b, scalar(case.options.alpha), scalar(case.options.beta), Argument::Output(0)];
        let mut c = case.c.clone();
        kernel.run(&inputs, &mut [c.view_mut(case.vectors)]).unwrap();
        assert_bits(&c.data, &wanted.data, &what);
        if options.device.gpu().is_none() {
            inputs[4] = case.c.view(case.vectors).into();
            assert_eq!(kernel.scratch_size(&inputs, &[c.view_mut(case.vectors)]), Ok(0), "{what}");
            let new = kernel.evaluate(&inputs).unwrap()[0].to_vec::<T>().unwrap();
            assert_bits(&new, &wanted.view(false).to_vec().unwrap(), &what);
        }
    }
}

#[test]
fn gemm_and_gemv_store_straight_into_their_output() {
    in_place::<f32>([2, 20, 9, 4200], [Laid::Rows, Laid::Columns, Laid::Columns], devices());
    for laid in Laid::ALL {
        for n in [0, 10] {
            in_place::<f64>([2, 14, n, 40], [laid; 3], cpus());
            in_place::<f16>([2, 14, n, 40], [laid; 3], cpus());
            in_place::<Complex<f32>>([2, 14, n, 40], [laid; 3], cpus());
        }
    }
}

#[test]
fn matmul_follows_numpy() {
    let data: Vec<f32> = (0..24).map(|i| i as f32).collect();
    let array =
        |shape: &[u64]| View::new(&data[..shape.iter().product::<u64>() as usize], shape).unwrap();
    type Shape = &'static [u64];
    let cases: [(Shape, Shape, Shape, &[f32]); 8] = [
        (&[2, 3], &[3, 2], &[2, 2], &[10., 13., 28., 40.]),
        (&[2, 3], &[3], &[2], &[5., 14.]),
        (&[3], &[3, 2], &[2], &[10., 13.]),
        (&[3], &[3], &[], &[5.]),
        (&[2], &[2, 2, 1], &[2, 1], &[1., 3.]),
        (&[2, 1, 1, 2], &[3, 2, 1], &[2, 3, 1, 1], &[1., 3., 5., 3., 13., 23.]),
        (&[2, 0], &[0, 1], &[2, 1], &[0., 0.]),
        (&[0, 2], &[2, 3], &[0, 3], &[]),
    ];
    let formula = "floats = a @ b; wide = f64(a) @ b; whole = f32(i16(a) @ i8(b)); half = f32(f16(a) @ f16(b))";
    let run = Everywhere::new(formula, &["a", "b"], cpus());
    for (a, b, shape, wanted) in cases {
        for result in run.run(&[array(a).into(), array(b).into()]) {
            let got = values::<f32>("f32(x)", &[("x", (&result).into())]);
            assert_eq!((&result.shape()[..], &got[..]), (shape, wanted), "{a:?} @ {b:?}");
        }
    }
    let square = [("a", array(&[2, 2]).into())];
    assert_eq!(values::<i8>("i8(a + 100) @ i8(a)", &square), [-54, -109, -50, -101]);
    assert_eq!(values::<bool>("(a > 2) @ (a > 0)", &square), [false, false, true, true]);
}

#[test]
fn products_nest_in_formulas() {
    let case = Case::<Complex<f64>>::new([1, 6, 6, 6], [Laid::Rows; 3], &mut Random(2));
    let inputs = [("a", case.a.view(false).into()), ("b", case.b.view(false).into())];
    let stepwise = |first: &str, second: &str| {
        let middle = isobit::evaluate(first, &inputs, &Device::cpu()).unwrap();
        values::<Complex<f64>>(
            second,
            &[inputs[0].clone(), inputs[1].clone(), ("t", (&middle[0]).into())],
        )
    };
    for (whole, first, second) in [
        ("(a @ b) @ a", "a @ b", "t @ a"),
        ("conj(a) @ b", "conj(a)", "t @ b"),
        ("(2*a) @ b + 1", "2*a", "t @ b + 1"),
        ("gemm(a, b, c=conj(a))", "conj(a)", "gemm(a, b, 1, 1, t)"),
        ("first = a @ b; second = first; third = -first", "a", "t @ b"),
        ("real(a) @ b", "c128(real(a))", "t @ b"),
    ] {
        assert_bits(&values(whole, &inputs), &stepwise(first, second), whole);
    }
}

fn convolve<T: Number>(image: [u64; 4], weights: [u64; 3], how: Convolution, devices: Vec<Device>) {
    let [images, channels, height, width] = image;
    let [filters, rows, columns] = weights;
    let random = &mut Random(3);
    let inputs = channels / how.groups;
    let mut data = |count: u64| Matrices::<T>::new([1, 1, count], Laid::Rows, random).data;
    let x = data(image.iter().product());
    let w = data(filters * inputs * rows * columns);
    let bias = data(filters);
    let count = |axis: usize, extent: u64, taps: u64| {
        (extent + 2 * how.padding[axis] - how.dilation[axis] * (taps - 1) - 1) / how.stride[axis]
            + 1
    };
    let down = count(0, height, rows);
    let across = count(1, width, columns);
    let k = inputs * rows * columns;
    let direct = |index: u64| {
        let j = index % across;
        let i = index / across % down;
        let filter = index / across / down % filters;
        let image = index / across / down / filters;
        let factors = |p: usize| {
            let p = p as u64;
            let group = filter / (filters / how.groups);
            let y = (i * how.stride[0] + p / columns % rows * how.dilation[0])
                .wrapping_sub(how.padding[0]);
            let z =
                (j * how.stride[1] + p % columns * how.dilation[1]).wrapping_sub(how.padding[1]);
            let plane = image * channels + group * inputs + p / (rows * columns);
            let pixel =
                (y < height && z < width).then(|| x[((plane * height + y) * width + z) as usize]);
            [w[(filter * k + p) as usize], pixel.unwrap_or_default()]
        };
        element(k as usize, 1, factors, bias[filter as usize], &ProductOptions::new(1.0, 1.0))
    };
    let wanted: Vec<_> = (0..images * filters * down * across).map(direct).collect();

    let program = conv2d(&Expr::input("x"), &Expr::input("w"), Some(&Expr::input("b")), how).into();
    let x = View::new(&x, &image).unwrap();
    let w = View::new(&w, &[filters, inputs, rows, columns]).unwrap();
    for device in devices {
        let what = format!("{how:?} on {}", device.name());
        let is_direct =
            device.gpu().is_none() && matches!(x.dtype(), isobit::DType::F32 | isobit::DType::F64);
        let options = Options { device, relaxed: false };
        let kernel = Kernel::unconfigured(&program, &["x", "w", "b"], &options);
        let arguments = [x.view().into(), w.view().into(), (&bias).into()];
        let mut result: Tensor = kernel.evaluate(&arguments).unwrap().remove(0);
        assert_eq!(result.shape()[..], [images, filters, down, across]);
        assert_bits(&result.to_vec().unwrap(), &wanted, &what);
        if how.padding == [0; 2] || is_direct {
            assert_eq!(kernel.scratch_size(&arguments, &[result.view_mut()]), Ok(0), "{what}");
        }
    }
}

#[test]
fn conv2d_is_the_direct_loop() {
    let how = Convolution { stride: [2, 1], padding: [0, 2], dilation: [1, 2], groups: 2 };
    convolve::<f32>([2, 6, 9, 21], [4, 3, 2], how, devices());
    convolve::<f32>([1, 3, 20, 40], [7, 3, 3], Convolution::default(), cpus());
    let random = &mut Random(4);
    for _ in 0..40 {
        let mut pair = |least: u64| [(); 2].map(|()| least + random.below(3));
        let [stride, dilation, taps, channels] = [1; 4].map(&mut pair);
        let padding = pair(0);
        let extra = pair(0);
        let how = Convolution { stride, padding, dilation, groups: 1 + random.below(3) };
        let image = [2, channels[0] * how.groups, 7 + extra[0], 7 + extra[1]];
        let weights = [channels[1] * how.groups, taps[0], taps[1]];
        convolve::<f64>(image, weights, how, cpus());
        convolve::<f16>(image, weights, how, cpus());
        convolve::<Complex<f32>>(image, weights, how, cpus());
    }
    let image = [1_f32, 2., 3., 4., 5., 6.];
    let ones = [1_f32; 2];
    let inputs = [
        ("x", View::new(&image, &[1, 2, 3]).unwrap().into()),
        ("w", View::new(&ones, &[1, 1, 1, 2]).unwrap().into()),
    ];
    let lone = Everywhere::new("conv2d(x, w)", &["x", "w"], cpus())
        .run(&inputs.map(|input| input.1))
        .remove(0);
    assert_eq!(
        (&lone.shape()[..], lone.to_vec::<f32>().unwrap()),
        (&[1, 2, 2][..], vec![3., 5., 9., 11.])
    );
}

#[test]
fn conv2d_is_the_direct_loop_in_every_blocking() {
    let how = |stride: u64, padding: u64, dilation: u64, groups: u64| Convolution {
        stride: [stride; 2],
        padding: [padding; 2],
        dilation: [dilation; 2],
        groups,
    };
    for (image, weights, how) in [
        // Sums on both sides of one block of terms, and one that is cut inside a channel.
        ([1, 1024, 2, 3], [2, 2, 2], how(1, 0, 1, 1)),
        ([2, 1025, 2, 3], [7, 2, 2], how(1, 0, 1, 1)),
        ([1, 1, 70, 70], [3, 67, 67], how(2, 0, 1, 1)),
        // Depthwise: many small planes at once, and planes of several blocks.
        ([3, 40, 7, 7], [40, 3, 3], how(1, 1, 1, 40)),
        ([1, 2, 70, 75], [4, 5, 5], how(1, 2, 1, 2)),
        ([1, 3, 37, 71], [13, 7, 7], how(2, 3, 1, 1)),
        ([1, 2, 1, 4500], [3, 1, 3], how(1, 0, 1, 1)),
        ([3, 2, 7, 7], [530, 3, 3], how(1, 1, 1, 1)),
        ([2, 9, 15, 15], [8, 1, 1], how(2, 0, 1, 1)),
        // Some taps, and some whole windows, meet only padding.
        ([1, 2, 9, 9], [5, 3, 3], how(1, 12, 12, 1)),
        ([2, 1, 2, 2], [1, 2, 2], how(3, 9, 1, 1)),
    ] {
        convolve::<f32>(image, weights, how, cpus());
    }
    let random = &mut Random::seeded(5);
    for _ in 0..60 {
        let mut pair = |least: u64| [(); 2].map(|()| least + random.below(3));
        let [stride, dilation, taps] = [1; 3].map(&mut pair);
        let how = Convolution { stride, padding: pair(0), dilation, groups: 1 + random.below(2) };
        let image =
            [1 + random.below(3), 2 * how.groups, 7 + random.below(4), 7 + random.below(40)];
        let weights = [(1 + random.below(14)) * how.groups, taps[0], taps[1]];
        convolve::<f32>(image, weights, how, cpus());
    }
}

#[test]
fn a_product_feeds_later_stages_on_every_device() {
    let data = [1_f32, 2., 3., 4.];
    let results = everywhere("(a @ a) @ a", &[("a", View::new(&data, &[2, 2]).unwrap().into())]);
    assert_eq!(results[0].to_vec::<f32>().unwrap(), [37., 54., 81., 118.]);
}

#[test]
fn mistakes_are_named() {
    let data = [0.0; 24];
    let inputs = [
        ("a", View::new(&data[..6], &[2, 3]).unwrap().into()),
        ("x", View::new(&data, &[1, 2, 3, 4]).unwrap().into()),
    ];
    for (formula, wanted) in [
        ("a @ a", "as many columns on the left as rows on the right, but `a` is (2, 3)"),
        ("a @ 2", "operands with more axes"),
        ("gemm(a, transpose(a), 1, 1, a)", "is (2, 2), but `a` is (2, 3)"),
        ("gemm(a, transpose(a), 1, 0.5)", "no array for it to scale"),
        ("gemm(a, transpose(a), sum(a))", "must be numbers"),
        ("conv2d(a, x)", "needs images"),
        ("conv2d(x, x, groups=2)", "divide into 2 groups"),
        ("conv2d(x, x, dilation=2)", "fits the padded image"),
        ("conv2d(x, x, a)", "a bias for each of 1 filters"),
        ("conv2d(x, x, stride=0)", "at least 1"),
    ] {
        let message = failure(formula, &inputs);
        assert!(message.contains(wanted), "{formula}: {message}");
    }
}
