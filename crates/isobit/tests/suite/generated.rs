//! Generated code beside the interpreter, on each way in which an array can lie along a loop.

use isobit::{
    Argument, Compile, DType, Device, Isa, Kernel, Layout, Listing, Options, View, ViewMut,
};

use crate::support::{Everywhere, cpus, reference};

const TYPES: [DType; 4] = [DType::U8, DType::I16, DType::F32, DType::F64];
/// On both sides of a register, of the shortest row, of the longest period and of an aligned row.
const COLUMNS: [u64; 16] = [1, 2, 3, 4, 5, 8, 15, 16, 31, 32, 33, 63, 64, 65, 511, 600];

/// An array that has no byte to spare around its elements.
struct Strided {
    bytes: Vec<u8>,
    dtype: DType,
    layout: Layout,
    origin: u64,
}

impl Strided {
    fn new(dtype: DType, shape: &[u64], strides: &[i64]) -> Self {
        let layout = Layout::strided(shape, strides).unwrap();
        let (low, high) = layout.span().unwrap();
        let element = |index: i64| {
            let number = index * 37 % 1009 - 500;
            match dtype {
                DType::F32 => u64::from((number as f32 / 7.0).to_bits()),
                DType::F64 => (number as f64 / 7.0).to_bits(),
                _ => number as u64,
            }
        };
        let bytes = (low..=high)
            .flat_map(|index| element(index).to_le_bytes().into_iter().take(dtype.size()));
        Self { bytes: bytes.collect(), dtype, layout, origin: low.unsigned_abs() }
    }

    fn argument(&self) -> Argument<'_> {
        View::from_bytes(&self.bytes, self.dtype, self.layout.clone(), self.origin).unwrap().into()
    }
}

/// Dense, padded, broadcast both ways, strided, reversed and transposed.
fn strides(rows: u64, columns: u64) -> [[i64; 2]; 10] {
    let [m, n] = [rows, columns].map(|extent| extent as i64);
    [[n, 1], [n + 1, 1], [0, 1], [1, 0], [0, 0], [2 * n, 2], [9 * n, 9], [-n, -1], [-n, 1], [1, m]]
}

#[test]
fn loads_of_every_layout_have_the_interpreters_bits() {
    let map = Everywhere::new("x * y + x", &["x", "y"], cpus());
    let folds = Everywhere::new("a = sum(x * y, axis=1); b = max(y, axis=0)", &["x", "y"], cpus());
    for (turn, columns) in COLUMNS.into_iter().enumerate() {
        let rows = [2100 / columns + 17, 48][turn % 2];
        for (way, strides) in strides(rows, columns).into_iter().enumerate() {
            let dtype = TYPES[(turn / 2 + way) % TYPES.len()];
            let x = Strided::new(dtype, &[rows, columns], &[columns as i64, 1]);
            let y = Strided::new(dtype, &[rows, columns], &strides);
            map.run(&[x.argument(), y.argument()]);
            folds.run(&[x.argument(), y.argument()]);
        }
    }
}

#[test]
fn short_axes_inside_others_have_the_interpreters_bits() {
    let distances = Everywhere::new("(x - y) ** 2", &["x", "y"], cpus());
    for dtype in TYPES {
        for (shape, x, y) in [
            ([9, 70, 3], [3, 0, 1], [0, 3, 1]),
            ([70, 4, 4], [16, 1, 4], [0, 4, 1]),
            ([70, 4, 4], [4, 1, 0], [4, 0, 1]),
            ([30, 40, 3], [1, 30, 1200], [0, 0, 1]),
            ([3, 96, 80], [7680, 1, 96], [1, 0, 0]),
        ] {
            let [x, y] = [x, y].map(|strides| Strided::new(dtype, &shape, &strides));
            distances.run(&[x.argument(), y.argument()]);
        }
    }
}

#[test]
fn stores_of_every_layout_leave_the_gaps_alone() {
    let program = "a = x + 1; b = x > 0".parse().unwrap();
    let kernel =
        |device| Kernel::unconfigured(&program, &["x"], &Options { device, relaxed: false });
    let kernels: Vec<_> = [reference()].into_iter().chain(cpus()).map(kernel).collect();
    for (turn, columns) in COLUMNS.into_iter().enumerate() {
        let shape = [20, columns];
        let dtype = TYPES[turn % TYPES.len()];
        let x = Strided::new(dtype, &shape, &[columns as i64, 1]);
        for strides in strides(shape[0], columns).iter().filter(|strides| !strides.contains(&0)) {
            let written = |kernel: &Kernel| {
                let mut arrays = [
                    Strided::new(dtype, &shape, strides),
                    Strided::new(DType::Bool, &shape, strides),
                ];
                let mut outputs =
                    arrays.each_mut().map(|Strided { bytes, dtype, layout, origin }| {
                        ViewMut::from_bytes(bytes, *dtype, layout.clone(), *origin).unwrap()
                    });
                kernel.run(&[x.argument()], &mut outputs).unwrap();
                drop(outputs);
                arrays.map(|array| array.bytes)
            };
            let wanted = written(&kernels[0]);
            for (device, kernel) in kernels.iter().enumerate().skip(1) {
                assert!(
                    written(kernel) == wanted,
                    "device {device}, {dtype} {shape:?} {strides:?}"
                );
            }
        }
    }
}

#[test]
fn complex_numbers_have_the_interpreters_bits() {
    let product = Everywhere::new("p = z * w + x; q = conj(z)", &["z", "w", "x"], cpus());
    let mixed = Everywhere::new("p = z - w; r = imag(z) * x", &["z", "w", "x"], cpus());
    for (real, complex) in [(DType::F32, DType::C64), (DType::F64, DType::C128)] {
        for columns in COLUMNS {
            let shape = [5, columns];
            let x = Strided::new(real, &shape, &[columns as i64, 1]);
            let pairs = |strides: [i64; 2]| {
                let parts =
                    Strided::new(real, &[5, columns, 2], &[2 * strides[0], 2 * strides[1], 1]);
                let layout = Layout::strided(&shape, &strides).unwrap();
                Strided { dtype: complex, layout, origin: parts.origin / 2, ..parts }
            };
            let z = pairs([columns as i64, 1]);
            for w in strides(5, columns).map(pairs) {
                product.run(&[z.argument(), w.argument(), x.argument()]);
                mixed.run(&[z.argument(), w.argument(), x.argument()]);
            }
        }
    }
}

#[test]
fn taken_rows_have_the_interpreters_bits() {
    let rows = Everywhere::new("take(x, i, axis=0)", &["x", "i"], cpus());
    let indices = [3_i64, 4, 0, 6, 6, 1];
    for (turn, columns) in COLUMNS.into_iter().enumerate() {
        for strides in strides(7, columns) {
            let x = Strided::new(TYPES[turn % TYPES.len()], &[7, columns], &strides);
            rows.run(&[x.argument(), (&indices).into()]);
        }
    }
}

#[test]
fn a_kernel_keeps_its_bits_as_it_is_compiled() {
    let options =
        Options { device: Device::cpu().with_compile(Compile::WhenItPays), relaxed: false };
    let kernel = Kernel::unconfigured(&"exp(x) / 3.25 - x".parse().unwrap(), &["x"], &options);
    let x = Strided::new(DType::F32, &[1001], &[1]);
    let run = || kernel.evaluate(&[x.argument()]).unwrap()[0].bytes().unwrap().to_vec();
    let interpreted = run();
    assert!((0..2000).all(|_| run() == interpreted));
}

#[test]
fn an_explanation_can_show_the_assembly() {
    let x = Strided::new(DType::F32, &[100], &[1]);
    for isa in Isa::available() {
        let options =
            Options { device: Device::from(isa).with_compile(Compile::WhenItPays), relaxed: false };
        let kernel = Kernel::unconfigured(&"sqrt(x)".parse().unwrap(), &["x"], &options);
        let text = kernel.explain_with(&[x.argument()], Listing::Assembly).unwrap();
        let wanted = match isa.name() {
            "scalar" => "runs precompiled code",
            "neon" => "fsqrt",
            _ => "vsqrtps",
        };
        assert!(text.contains(wanted), "{text}");
    }
}
