//! A run on copies of its arrays in one device buffer, for a kernel that has more arrays than OpenCL
//! allows it arguments.

use std::ops::Range;

use isobit_gpu::{Buffer, Gpu, Region};

use crate::tensor::{Backing, is_compact, transfer};
use crate::{Device, Result, View, ViewMut};

/// Each copy begins at the same place within so many bytes as its original, so that runs stay aligned.
const ALIGNMENT: u64 = 16;

/// Bytes of a buffer that arrays reach into, and where their copy begins.
struct Span<'a> {
    buffer: &'a Buffer,
    bytes: Range<u64>,
    copy: u64,
    is_read: bool,
}

/// Lays arrays out after `start` bytes. Those that overlap, as the columns of a matrix do, share a
/// span. Gives the spans, and for each array where its origin comes to lie.
fn lay_out<'a>(arrays: &[&View<'a>], read: usize, start: u64) -> (Vec<Span<'a>>, Vec<u64>) {
    let placed = |(index, view): (usize, &&View<'a>)| {
        let (buffer, origin) = view.buffer()?;
        let bytes = view.bytes();
        (!bytes.is_empty()).then_some((index, buffer, bytes.start as u64..bytes.end as u64, origin))
    };
    let memory = |buffer: &Buffer| buffer.location(0..0).0;
    let mut placed: Vec<_> = arrays.iter().enumerate().filter_map(placed).collect();
    placed.sort_by_key(|(_, buffer, bytes, _)| (memory(buffer), bytes.start));
    let mut spans: Vec<Span> = Vec::new();
    let mut origins = vec![0; arrays.len()];
    let mut end = start;
    for (index, buffer, bytes, origin) in placed {
        let is_joined =
            |last: &mut Span| memory(last.buffer) == memory(buffer) && bytes.start < last.bytes.end;
        let mut span = spans.pop_if(is_joined).unwrap_or_else(|| {
            let copy = end.next_multiple_of(ALIGNMENT) + bytes.start % ALIGNMENT;
            Span { buffer, bytes: bytes.clone(), copy, is_read: false }
        });
        if bytes.end > span.bytes.end {
            // One memory may have been adopted with several sizes.
            span.buffer = buffer;
            span.bytes.end = bytes.end;
        }
        span.is_read |= index < read;
        origins[index] = span.copy + origin - span.bytes.start;
        end = span.end();
        spans.push(span);
    }
    (spans, origins)
}

impl Span<'_> {
    fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    fn end(&self) -> u64 {
        self.copy + self.size()
    }
}

/// Calls `work` with the copies of the inputs, room for the outputs and `scratch` bytes, and then
/// enqueues the outputs' way back. All the arrays are on the GPU, which is `device`.
pub fn run(
    (device, gpu): (&Device, &Gpu),
    inputs: &[Option<View>],
    outputs: &[ViewMut],
    scratch: u64,
    work: impl FnOnce(&[Option<Region>], &[Region], Region) -> Result<()>,
) -> Result<()> {
    let mut arrays: Vec<_> = inputs.iter().flatten().collect();
    let read = arrays.len();
    arrays.extend(outputs.iter().map(|output| &output.0));
    let (spans, origins) = lay_out(&arrays, read, scratch);
    let buffer = &gpu.allocate(spans.last().map_or(scratch, Span::end))?;
    for span in spans.iter().filter(|span| span.is_read) {
        gpu.copy((buffer, span.copy), (span.buffer, span.bytes.start), span.size())?;
    }
    let mut regions = origins.into_iter().map(|origin| Region { buffer, origin });
    let sources: Vec<_> =
        inputs.iter().map(|input| input.as_ref().and_then(|_| regions.next())).collect();
    let targets: Vec<_> = regions.collect();
    work(&sources, &targets, Region { buffer, origin: 0 })?;
    for (output, target) in outputs.iter().zip(targets) {
        let copy = View {
            place: Backing::Device(buffer),
            origin: target.origin as usize,
            ..output.view()
        };
        match output.0.buffer() {
            Some((to, _)) if is_compact(output.layout()) => {
                let bytes = output.0.bytes();
                let from = (buffer, copy.bytes().start as u64);
                gpu.copy((to, bytes.start as u64), from, bytes.len() as u64)?;
            }
            _ => transfer(output, &copy, device)?,
        }
    }
    Ok(())
}
