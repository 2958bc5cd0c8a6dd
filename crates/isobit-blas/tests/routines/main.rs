//! The routines against plain loops in the orders of docs/blas.md, bit for bit, on every device.

mod calls;
mod images;
mod level1;
mod one_pass;
mod operands;
mod plain;
mod products;
mod refusals;
mod rotations;

use std::sync::LazyLock;

use isobit::{DType, Device, Isa};
use isobit_blas::Blas;
use isobit_testing::Random;

const TYPES: [DType; 5] = [DType::F16, DType::F32, DType::F64, DType::C64, DType::C128];

/// Each instruction set alone, the best on three threads, and what `ISOBIT_TEST_DEVICES` names. An
/// emulated GPU compiles slowly, so it gets one type of each width.
fn devices(dtype: DType) -> impl Iterator<Item = &'static Blas> {
    static ALL: LazyLock<Vec<Blas>> = LazyLock::new(|| {
        let named = isobit_testing::device_names().into_iter();
        let cpus = Isa::available().map(|isa| Device::from(isa).with_threads(1));
        let all = cpus.chain([Device::cpu().with_threads(3)]);
        all.chain(named.map(|name| Device::open(&name).unwrap()))
            .map(|device| Blas::new(&device))
            .collect()
    });
    let is_chosen = matches!(dtype, DType::F16 | DType::F64 | DType::C64);
    ALL.iter().filter(move |blas| is_chosen || !is_emulated(blas))
}

fn is_emulated(blas: &Blas) -> bool {
    blas.device().gpu().is_some_and(|gpu| !gpu.info().is_gpu)
}

/// Draws the numbers that the routines take.
trait RandomNumbers {
    /// A number of this type with parts between -1 and 1.
    fn number(&mut self, dtype: DType) -> plain::Number;
    /// An `alpha` or a `beta`, which is often real.
    fn factor(&mut self, dtype: DType) -> plain::Number;
}

impl RandomNumbers for Random {
    fn number(&mut self, dtype: DType) -> plain::Number {
        let [re, im] = [0; 2].map(|_| self.below(1 << 54) as f64 / (1_u64 << 53) as f64 - 1.0);
        plain::Type(dtype).stored(plain::Number::new(re, im))
    }

    fn factor(&mut self, dtype: DType) -> plain::Number {
        let number = self.number(dtype);
        self.pick(&[number, number, number.re.into()])
    }
}
