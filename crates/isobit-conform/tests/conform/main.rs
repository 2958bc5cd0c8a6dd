//! Tests of the checker, and of isobit's math through it.
//!
//! `pinned` and `faults` run on every instruction set of this CPU, and on the devices that
//! `ISOBIT_TEST_DEVICES` lists with commas. Neither needs the high-precision reference much.

mod accuracy;
mod builtins;
mod faults;
mod pinned;
mod planted;
mod reference;
mod reports;

use isobit::{Compile, Device};
use isobit_conform::{Function, Isobit};

fn function(name: &str) -> &'static Function {
    Function::named(name).unwrap()
}

fn cpu() -> Isobit {
    Isobit::open("cpu").unwrap()
}

/// Every device that must give the same bits: the processor both with generated code and interpreted.
fn opened() -> Vec<Device> {
    let listed = isobit_testing::device_names();
    let present = isobit::Isa::available().map(|isa| format!("cpu:{}", isa.name()));
    let compiled = present
        .chain(listed)
        .map(|name| Device::open(&name).unwrap().with_compile(Compile::Always));
    compiled.chain([Device::cpu().with_compile(Compile::Never)]).collect()
}

fn devices() -> Vec<Isobit> {
    opened().into_iter().map(Isobit::from).collect()
}
