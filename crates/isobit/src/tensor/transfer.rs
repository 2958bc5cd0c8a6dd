//! Moving elements, unchanged, between layouts and between the host and a GPU.

use isobit_cpu::Span;

use super::Backing;
use crate::{DType, Device, Layout, Result, Tensor, View, ViewMut};

/// Whether moving all that lies between a layout's first and last element moves nothing extra.
pub fn is_compact(layout: &Layout) -> bool {
    layout.span().is_none_or(|(low, high)| high.abs_diff(low) < layout.filter().size())
}

/// Copies `from`, which has the type of `to` and broadcasts to it. The host's part runs on `device`.
pub fn transfer(to: &ViewMut, from: &View, device: &Device) -> Result<()> {
    let alike = to.layout() == from.layout() && is_compact(from.layout());
    let target = to.0.bytes();
    let source = from.bytes();
    let on = |buffer: &isobit_gpu::Buffer| match device.gpu() {
        Some(gpu) if gpu.shares_context(buffer.gpu()) => device.clone(),
        _ => buffer.gpu().clone().into(),
    };
    let copy = |to: &mut [u8], from: &[u8]| device.cpu.copy(to, from);
    match (to.0.place, from.place) {
        (Backing::Device(buffer), Backing::Host(_)) if alike => {
            let device = on(buffer);
            let bytes = from.compact_bytes().expect("it is on the host");
            Ok(device.gpu().map_or(Ok(()), |gpu| {
                gpu.write_pipelined(buffer, target.start as u64, bytes, &copy)
            })?)
        }
        (Backing::Host(_), Backing::Device(buffer)) if alike => {
            let device = on(buffer);
            let read = |bytes: &mut [u8]| {
                let outcome = device.gpu().map_or(Ok(()), |gpu| {
                    gpu.read_pipelined(buffer, source.start as u64, bytes, &copy)
                });
                if to.dtype() == DType::Bool {
                    make_bools(bytes);
                }
                outcome
            };
            Ok(to.with_compact_bytes(read).expect("it is on the host")?)
        }
        (Backing::Host(_), Backing::Host(_)) => rearrange(to, from, &device.host()),
        (Backing::Device(a), Backing::Device(b)) if a.gpu().shares_context(b.gpu()) => {
            rearrange(to, from, &on(a))
        }
        // Pack what has gaps where it is, move that across, and lay it out on the other side.
        (_, place) if !is_compact(from.layout()) => {
            let here = if let Backing::Device(buffer) = place { on(buffer) } else { device.host() };
            transfer(to, &from.to(&here)?.view(), device)
        }
        (Backing::Device(buffer), Backing::Host(_)) => {
            transfer(to, &from.to(&on(buffer))?.view(), device)
        }
        (_, Backing::Device(_)) => {
            let mut near = from.room(&device.host())?;
            transfer(&near.view_mut(), from, device)?;
            transfer(to, &near.view(), device)
        }
    }
}

/// Makes each byte 0 or 1. Device memory that no kernel wrote holds anything.
fn make_bools(bytes: &mut [u8]) {
    // Looking first spares the writes, which are hardly ever needed.
    if bytes.iter().fold(0, |bits, byte| bits | byte) > 1 {
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
}

/// A copy within one memory.
fn rearrange(to: &ViewMut, from: &View, device: &Device) -> Result<()> {
    if to.layout() == from.layout() && to.layout().overlaps_itself() && is_compact(to.layout()) {
        // A new tensor that keeps a broadcast or sliding layout: its memory is a plain run.
        let run = |view: &View<'_>| -> Result<_> {
            let (low, high) = view.layout.span().expect("what overlaps itself has elements");
            Ok((Layout::leaf(high.abs_diff(low) + 1, 1)?, low))
        };
        return rearrange(
            &ViewMut(to.view()).relaid(run(from)?),
            &from.view().relaid(run(from)?),
            device,
        );
    }
    // As integers, so that no NaN is looked at. A bool stays one, so that it is 0 or 1.
    let dtype = match from.dtype {
        DType::F16 | DType::BF16 => DType::U16,
        other => other,
    };
    let (to, from) = (ViewMut(View { dtype, ..to.view() }), View { dtype, ..from.view() });
    crate::algorithms::apply(&"x".parse()?, &[("x", from.into())], to, device)
}

impl View<'_> {
    /// A copy, in the same memory and the same layout, of all from its first element to its last.
    pub(crate) fn snapshot(&self, device: &Device) -> Result<Tensor> {
        let mut copy = Tensor::to_overwrite(self.dtype, self.layout().clone(), device)?;
        let bytes = self.bytes();
        match (copy.view_mut().0.place, self.place, device.gpu()) {
            (Backing::Device(to), Backing::Device(from), Some(gpu)) => {
                gpu.copy((to, 0), (from, bytes.start as u64), bytes.len() as u64)?;
            }
            (Backing::Host(to), Backing::Host(from), _) => {
                Span::copy_from(to, from.part(bytes.start, bytes.len()))
            }
            _ => crate::error::reject!("an array is not on {}", device.name()),
        }
        Ok(copy)
    }
}
