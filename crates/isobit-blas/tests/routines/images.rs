//! im2col, col2im and convgemm, against loops over each tap of each window.

use isobit::DType;
use isobit_blas::Window;

use crate::operands::{download, encode, upload};
use crate::plain::{Entry, Number, Type, ZERO};
use crate::{Random, devices, is_emulated};

#[test]
fn images_become_columns_and_back() {
    let (random, dtype, channels) = (&mut Random(8), DType::F64, 2);
    let window = |kernel, padding, stride, dilation, flipped| Window {
        kernel,
        padding,
        stride,
        dilation,
        flipped,
    };
    let cases = [
        ([9, 7], window([3, 2], [2, 1], [2, 1], [1, 3], false), [6, 6]),
        ([9, 7], window([3, 2], [2, 1], [2, 1], [1, 3], true), [6, 6]),
        ([2, 5], window([4, 1], [0, 0], [1, 2], [1, 1], false), [1, 3]),
    ];
    for ([height, width], window, [down, across]) in cases {
        assert_eq!(window.positions([height, width]).unwrap(), [down, across]);
        let [rows, columns] = window.kernel;
        let (image_shape, shape) =
            ([channels, height, width], [channels, rows, columns, down, across]);
        let mut numbers = |shape: &[u64]| -> Vec<_> {
            (0..shape.iter().product()).map(|_: u64| random.number(dtype)).collect()
        };
        let (image, spread, weights) =
            (numbers(&image_shape), numbers(&shape), numbers(&shape[..3]));

        // Taps from the top left, each with its element of the columns and its pixel.
        let (taps, windows) = (rows * columns, down * across);
        let (mut wanted_columns, mut wanted_image) = (vec![ZERO; spread.len()], image.clone());
        for index in 0..channels * taps * windows {
            let (channel, tap, place) =
                (index / windows / taps, index / windows % taps, index % windows);
            let along = |axis: usize, tap: u64, place: u64| {
                (place * window.stride[axis] + tap * window.dilation[axis])
                    .wrapping_sub(window.padding[axis])
            };
            let (y, x) =
                (along(0, tap / columns, place / across), along(1, tap % columns, place % across));
            if y < height && x < width {
                let tap = if window.flipped { taps - 1 - tap } else { tap };
                let (element, pixel) =
                    ((channel * taps + tap) * windows + place, (channel * height + y) * width + x);
                wanted_columns[element as usize] = image[pixel as usize];
                wanted_image[pixel as usize] += spread[element as usize];
            }
        }
        // conv2d takes the taps from the top left too.
        let order = |p: usize| {
            if window.flipped {
                p / taps as usize * taps as usize + taps as usize - 1 - p % taps as usize
            } else {
                p
            }
        };
        let row: Vec<_> = (0..weights.len()).map(|p| Entry::Any(weights[order(p)])).collect();
        let total = |place| {
            Type(dtype).total(1, &row, |p| wanted_columns[order(p) * windows as usize + place])
        };
        let wanted_result: Vec<Number> = (0..windows as usize).map(total).collect();

        for blas in devices(dtype).filter(|blas| window.flipped || !is_emulated(blas)) {
            let put =
                |numbers: &[Number], shape: &[u64]| upload(dtype, numbers, shape, blas.device());
            let (mut first, mut second) = (put(&image, &image_shape), put(&spread, &shape));
            let (kernels, mut result) = (
                put(&weights, &[1, channels, rows, columns]),
                put(&spread[..windows as usize], &[1, 1, down, across]),
            );
            let images = first.view().reshape(&[1, channels, height, width]).unwrap();
            blas.convgemm(&window, &images, &kernels.view(), &mut result.view_mut()).unwrap();
            blas.im2col(&window, &first.view(), &mut second.view_mut()).unwrap();
            blas.col2im(&window, &put(&spread, &shape).view(), &mut first.view_mut()).unwrap();
            for (got, wanted) in
                [(&second, &wanted_columns), (&first, &wanted_image), (&result, &wanted_result)]
            {
                assert!(
                    download(got) == encode(dtype, wanted),
                    "{:?} for {window:?} on {}",
                    got.shape(),
                    blas.device().name()
                );
            }
        }
    }
}
