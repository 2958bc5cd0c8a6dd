//! The BLAS and CLBlast's extras. In: a [`Matrix`] for each operand, which says how its elements lie
//! and which of them are stored. Out: the result in an [`Output`], with the same bits on every device.
//!
//! Types, orders, transposes and storage schemes belong to the operands, so one method serves many
//! of the BLAS's names. docs/blas.md gives the order of each routine's operations.
//!
//! ```
//! use isobit::{Device, Triangle, View};
//! use isobit_blas::{Blas, Diagonal, Matrix, Output};
//!
//! // dtrsv. The upper triangle is not read.
//! let (a, mut x) = ([2.0, f64::NAN, 1.0, 4.0], [2.0, 9.0]);
//! let a = Matrix::new(View::new(&a, &[2, 2])?)?.triangular(Triangle::Lower, Diagonal::Stored)?;
//! Blas::new(&Device::cpu()).trsv(a, &mut Output::new((&mut x).into())?)?;
//! assert_eq!(x, [1.0, 2.0]);
//! # Ok::<(), isobit::Error>(())
//! ```

pub mod call;
mod dispatch;
mod elementwise;
mod gpu;
mod host;
mod images;
mod jobs;
mod matrix;
mod products;
mod reductions;
mod rotations;
mod triangular;
mod views;

use std::sync::Arc;

pub use images::Window;
use isobit::gpu::Gpu;
use isobit::{Argument, Complex, DType, Device, Kernel, Options, Result, RunOptions, ViewMut};
use isobit_cpu::Cpu;
pub use isobit_cpu::blas::Diagonal;
use isobit_math::DefaultRounding;
use isobit_threads::Cache;
pub use jobs::Extreme;
pub use matrix::{Matrix, Output};
pub use rotations::{ModifiedRotation, Rotation};

/// An `alpha` or a `beta`. It is rounded to the operands' precision, which for f16 is f32.
pub type Factor = Complex<f64>;

const ZERO: Factor = Factor::new(0.0, 0.0);
const ONE: Factor = Factor::new(1.0, 0.0);
/// The types that the routines take.
const TYPES: [DType; 5] = [DType::F16, DType::F32, DType::F64, DType::C64, DType::C128];
/// The most formulas that stay parsed.
const KEPT: usize = 64;

/// Returns an [`isobit::Error::Argument`] with a formatted message.
macro_rules! reject {
    ($($message:tt)+) => { return Err(isobit::Error::Argument(format!($($message)+))) };
}
use reject;

/// The routines on one device, where all their operands must be. On a GPU they only enqueue.
///
/// It can be used from many threads at once, and its clones share their compiled kernels.
#[derive(Clone)]
pub struct Blas {
    device: Device,
    /// The host's side of the device.
    cpu: Cpu,
    formulas: Arc<Cache<(String, Arc<Kernel>)>>,
    modules: Arc<gpu::Modules>,
}

impl Blas {
    /// The routines on `device`. `auto` is the processor.
    pub fn new(device: &Device) -> Self {
        let device = if device.gpu().is_some() { device.clone() } else { device.host() };
        let cpu = Cpu { threads: device.threads(), ..Cpu::new(device.isa()) };
        Self { device, cpu, formulas: Arc::new(Cache::new(KEPT)), modules: Arc::default() }
    }

    /// The same with its work on another queue, which [`Gpu::with_queue`] gives.
    pub fn on_queue(&self, queue: Gpu) -> Result<Self> {
        if !self.device.gpu().is_some_and(|own| own.shares_context(&queue)) {
            reject!("the queue is not in the context of {}", self.device.name());
        }
        Ok(Self { device: queue.into(), ..self.clone() })
    }

    /// Where the routines run.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Checks what every routine needs, and rounds to nearest while the result lives.
    #[inline]
    fn enter(&self, operands: &[&Matrix], factors: &[Factor]) -> Result<DefaultRounding> {
        let rounding = DefaultRounding::enter();
        let dtype = operands[0].dtype;
        if !TYPES.contains(&dtype) {
            reject!("the BLAS takes f16, f32, f64, c64 and c128, not {dtype}");
        }
        if dtype == dtype.real() && factors.iter().any(|factor| factor.im != 0.0) {
            reject!("operands of {dtype} need a real alpha and beta");
        }
        for operand in operands {
            if operand.dtype != dtype {
                reject!("the operands have two types, {dtype} and {}", operand.dtype);
            }
            self.check_place(operand)?;
        }
        Ok(rounding)
    }

    #[inline]
    fn check_place(&self, operand: &Matrix) -> Result<()> {
        if operand.buffer.is_some() != self.device.gpu().is_some() {
            reject!("an operand is not on {}, where the routine runs", self.device.name());
        }
        Ok(())
    }

    /// Runs a formula whose inputs are `x` and, if there are two, `y`.
    fn evaluate(&self, formula: &str, inputs: &[Argument], output: ViewMut) -> Result<()> {
        let known = self.formulas.find(|(text, kernel)| (text == formula).then(|| kernel.clone()));
        let kernel = match known {
            Some(kernel) => kernel,
            None => {
                let options = Options { device: self.device.clone(), relaxed: false };
                let names = &["x", "y"][..inputs.len()];
                let kernel = Arc::new(Kernel::unconfigured(&formula.parse()?, names, &options));
                self.formulas.insert((formula.into(), kernel.clone()));
                kernel
            }
        };
        let mut options = RunOptions { queue: self.device.gpu(), ..RunOptions::default() };
        kernel.run_with(inputs, &mut [output], &mut options)
    }
}

/// Checks the examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/blas.md")]
struct Manual;
