//! Constant operands, which keep their packed forms.
#![allow(unsafe_code)]

use std::io::Write;
use std::sync::Arc;

use isobit::{Complex, Constant, DType, Device, Layout, MappedFile, View, f16};

use super::direct::Case;
use super::plain::{Laid, Number, assert_bits};
use crate::support::{Random, cpus, values};

fn constant(view: &View) -> Constant {
    Constant::new(view.to(&Device::cpu()).unwrap()).unwrap()
}

fn with_constant_operands<T: Number>(seed: u64) {
    let random = &mut Random::seeded(seed);
    for shape in [
        [1, 1, 200, 130],
        [1, 4, 330, 500],
        [1, 5, 70, 500],
        [1, 17, 70, 301],
        [3, 8, 33, 600],
        [1, 260, 130, 40],
        [1, 3, 20, 4200],
    ] {
        let case = Case::<T>::random(shape, random);
        let wanted = case.wanted();
        for device in cpus() {
            let [a, b] = [&case.a, &case.b].map(|operand| constant(&operand.view(false)));
            for _ in 0..2 {
                let mut c = case.c.clone();
                isobit::gemm(&mut c.view_mut(false), &a.view(), &b.view(), &case.options, &device)
                    .unwrap();
                assert_bits(&c.data, &wanted.data, &format!("{shape:?} on {}", device.name()));
            }
        }
    }
}

#[test]
fn a_constant_gives_the_plain_bits() {
    with_constant_operands::<f32>(31);
    with_constant_operands::<f64>(32);
    with_constant_operands::<f16>(33);
    with_constant_operands::<Complex<f32>>(34);
}

#[test]
fn slices_and_sizes_share_one_form_and_others_are_bounded() {
    let case = Case::<f32>::new([1, 30, 384, 384], [Laid::Rows; 3], &mut Random(35));
    let plain = case.b.view(false).reshape(&[384, 384]).unwrap();
    let kept = constant(&plain);
    let size = 384 * 384 * 4;
    let compare = |formula: &str| {
        let x = || case.a.view(false).into();
        let wanted = values::<f32>(formula, &[("x", x()), ("w", plain.view().into())]);
        let got = isobit::evaluate(formula, &[("x", x()), ("w", (&kept).into())], &Device::cpu());
        assert_bits(&got.unwrap()[0].to_vec().unwrap(), &wanted, formula);
    };
    for formula in [
        "x @ slice(w, 128, 200, axis=1)",
        "slice(x, 0, 1, axis=1) @ w",
        "x @ slice(w, 320, axis=1)",
    ] {
        compare(formula);
        assert_eq!(kept.packed_bytes() / 1000, size / 1000, "{formula}");
    }
    for formula in ["x @ transpose(w)", "x @ transpose(slice(w, 64, 300))"] {
        compare(formula);
        assert_eq!(kept.packed_bytes() / 1000, 2 * size / 1000, "{formula}");
    }
    for first in 1..5 {
        compare(&format!("x @ slice(w, {first}, 300, axis=1)"));
        assert!(kept.packed_bytes() <= 3 * size);
    }
}

#[test]
fn a_mapped_file_is_still_read_after_it_is_packed() {
    let numbers: Vec<f32> = (0..16 + 200 * 256).map(|index| (index % 7) as f32).collect();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytemuck::cast_slice(&numbers)).unwrap();
    // SAFETY: the file has no name, and is not written again.
    let map = Arc::new(unsafe { MappedFile::new(&file) }.unwrap());
    let layout = Layout::row_major(&[200, 256]).unwrap();
    assert!(Constant::from_bytes(map.clone(), DType::F32, layout.clone(), 17).is_err());
    let kept = Constant::from_bytes(map, DType::F32, layout, 16).unwrap();
    let ones = [1_f32; 200];
    let inputs = [("x", View::new(&ones, &[1, 200]).unwrap().into()), ("w", (&kept).into())];
    let sums = values::<f32>("x @ w", &inputs);
    assert!(kept.packed_bytes() > 0);
    assert_eq!(sums, values::<f32>("sum(w, axis=0)", &inputs));
    assert_eq!(kept.view().to_vec::<f32>().unwrap(), numbers[16..]);
}

#[test]
fn a_misaligned_constant_gives_the_bits_of_an_aligned_one() {
    struct Bytes(Vec<u8>);
    impl isobit::ConstantBytes for Bytes {
        fn bytes(&self) -> &[u8] {
            &self.0
        }
    }
    // Each is a kernel of its own, since one that needs alignment copies the array for all its stages.
    let formulas = [
        "w[:9] @ w",
        "transpose(w) @ w[:, :3]",
        "w @ w[0]",
        "ravel(w)[:4200] @ broadcast_to(w[0], [4200, 160])",
        "w[:3, :4] @ w[:4, :5]",
        "conv2d(w[None], w[None, None, :3, :3])",
        "take(w, arange(7) * 5, axis=0)",
        "transpose(w) * 2",
        "sum(w * 3, axis=1)",
        "sum(w, axis=0)",
        "max(w, axis=1)",
        "cumsum(w, axis=1)",
        "sort(w[:9])",
        "solve(f64(w[:9, :9]), f64(w[0, :9]))",
        "fft(f32(w[:9]))",
        "ewm_mean(w[:9], alpha=0.5, axis=1)",
    ];
    for dtype in [DType::F16, DType::F32, DType::F64] {
        let numbers = format!("{dtype}(normal(1, [160, 160]))");
        let aligned = isobit::evaluate(&numbers, &[], &Device::cpu()).unwrap().remove(0);
        let owner = Arc::new(Bytes([&[0], aligned.bytes().unwrap()].concat()));
        // SAFETY: only kernels read it.
        let misaligned = unsafe { Constant::at_any_byte(owner, dtype, &[160, 160], 1) }.unwrap();
        for formula in formulas {
            let run = |w: View, device: &Device| {
                isobit::evaluate(formula, &[("w", w.into())], device).unwrap().remove(0)
            };
            let wanted = run(aligned.view(), &Device::cpu());
            for device in cpus() {
                let got = run(misaligned.view(), &device);
                assert!(got.bytes() == wanted.bytes(), "{formula} in {dtype} on {}", device.name());
            }
        }
        assert!(misaligned.packed_bytes() > 0);
    }
}
