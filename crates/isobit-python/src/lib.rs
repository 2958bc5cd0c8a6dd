//! The module `isobit._native`. In: formulas and Python's objects. Out: arrays and exceptions.
//!
//! A call on NumPy arrays and numbers never leaves this crate, and one on PyTorch's or CuPy's arrays
//! only asks the library a few things. Anything else (tables, other libraries' arrays) goes to the
//! Python package, which turns it into those or into DLPack tensors and calls back.

mod accumulator;
mod allocation;
mod array;
mod casting;
mod check;
mod constant;
mod describe;
mod dlpack;
mod error;
mod evaluate;
mod formula;
mod groups;
mod guarded;
mod layout;
mod names;
mod ndarray;
mod onnx;
mod plan;
mod signals;
mod snapshot;
mod tensors;
mod workbook;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: isobit_cli::memory::Allocator = isobit_cli::memory::Allocator;

/// Every name of a function or operator, with the function's first name and its parameters.
#[pyfunction]
fn signatures() -> Vec<(&'static str, &'static str, &'static str)> {
    isobit_ir::signatures().collect()
}

/// Whether each result of a function or operator depends only on the operands at its own place.
#[pyfunction]
fn is_elementwise(name: &str) -> bool {
    isobit_ir::is_elementwise(name)
}

/// The name and description of each device that can be used.
#[pyfunction]
fn devices(py: Python) -> Vec<(String, String)> {
    let usable = |(name, device): (String, isobit::Result<isobit::Device>)| {
        Some((name, device.ok()?.description()))
    };
    py.detach(|| isobit::Device::all().into_iter().filter_map(usable).collect())
}

/// Runs the `isobit` command, and returns its exit code. The first argument is the program's name.
#[pyfunction]
fn command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| isobit_cli::run(arguments))
}

// The GIL is the only lock on the arrays of `isobit.numpy`, so a free-threaded Python turns it on.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        accumulator::Accumulator,
        allocation::DeviceArray,
        command,
        constant::ConstantMemory,
        devices,
        dlpack::Borrowed,
        evaluate::{Kernel, compile, evaluate},
        formula::{Formula, is_plain, parse},
        groups::stream_in_groups,
        is_elementwise,
        layout::Layout,
        names::locals_of,
        signatures,
        workbook::{Sweep, Workbook},
    };

    #[pymodule_export]
    const SEQUENCES: &[&str] = isobit_ir::SEQUENCES;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn register(module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        super::array::register(module)?;
        super::onnx::register(module)
    }
}
