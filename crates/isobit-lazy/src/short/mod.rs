//! Single elements and short arrays, computed at once and with no plan, in the bits that a plan gives.
//!
//! Operands are computed and on the host. Each function gives `None` or `false`, having written
//! nothing, for work that it does not take, and so for every fault: the engine words those.

mod arithmetic;
mod elements;
mod gather;
mod lines;
mod products;
mod recipe;
mod reductions;
mod scatter;
mod sums;
mod tiles;
mod walk;

use std::sync::OnceLock;

pub use arithmetic::{Operator, Real};
pub use elements::{converted, element, read, write};
pub use gather::{OutOfRange, Picked, index_offsets, position, taken, true_offsets};
use isobit::{Device, Isa};
use isobit_cpu::Cpu;
pub use lines::{Term, combined, update};
pub use products::product;
pub use reductions::{Reduction, reduce};
pub use scatter::add_at;
pub use tiles::{assign, elementwise, elementwise_into};
pub use walk::{broadcast, reach, stretches};

use crate::{Argument, Array, DeviceId, Element};

/// The most elements of a result that is better computed at once than recorded and fused.
pub const LIMIT: u64 = 2048;

/// A result: an element if it has no axes.
pub enum Value {
    /// One element.
    Element(Element),
    /// A new array.
    Array(Array),
}

static HOST: OnceLock<Cpu> = OnceLock::new();

/// Takes the instruction set and threads of `device`, unless work has begun with the best ones.
pub fn use_host_of(device: &Device) {
    HOST.get_or_init(|| Cpu { threads: device.threads(), ..Cpu::new(device.isa()) });
}

#[inline]
fn host() -> Cpu {
    *HOST.get_or_init(|| Cpu::new(Isa::best()))
}

/// The arrays among some arguments.
#[inline]
pub fn arrays<'a>(arguments: &[Argument<'a>]) -> impl Iterator<Item = &'a Array> {
    arguments.iter().filter_map(|argument| match argument {
        Argument::Array(array) => Some(*array),
        _ => None,
    })
}

/// Whether the arguments broadcast to at most [`LIMIT`] elements.
#[inline]
pub fn is_short(arguments: &[Argument]) -> bool {
    let mut first: Option<&Array> = None;
    let mut are_alike = true;
    for array in arrays(arguments) {
        are_alike &= first.is_none_or(|first| stretches(array.shape(), first.shape()));
        first = first.or(Some(array));
    }
    if are_alike {
        return first.is_none_or(|first| first.size() <= LIMIT);
    }
    let size = |shape: crate::Shape| shape.iter().copied().fold(1, u64::saturating_mul);
    broadcast(arrays(arguments).map(Array::shape)).is_some_and(|shape| size(shape) <= LIMIT)
}

/// The device of a result: that of the first operand which was put on one.
#[inline]
fn device_of<'a>(operands: impl IntoIterator<Item = &'a Array>) -> DeviceId {
    let mut devices = operands.into_iter().map(Array::device);
    devices.find(|&device| device != DeviceId::DEFAULT).unwrap_or(DeviceId::DEFAULT)
}
