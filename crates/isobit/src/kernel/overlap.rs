//! Arrays that share memory.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Argument;
use super::prepared::Prepared;
use crate::error::reject;
use crate::tensor::Backing;
use crate::{Device, Layout, Result, Tensor, View, ViewMut};

/// Up to this many outputs, trying every pair is quick and allocates nothing.
const FEW_OUTPUTS: usize = 16;

/// The memory that an array is in (0 for the host's), and the addresses from its first byte to its last.
#[inline]
fn extent(view: &View) -> (usize, Range<u64>) {
    let bytes = view.bytes();
    let bytes = bytes.start as u64..bytes.end as u64;
    match view.place {
        Backing::Host(span) => {
            (0, span.as_ptr() as u64 + bytes.start..span.as_ptr() as u64 + bytes.end)
        }
        Backing::Device(buffer) => buffer.location(bytes),
    }
}

/// Whether two arrays may have an element in common. Columns of one matrix do not.
#[inline]
pub fn may_overlap(a: &View, b: &View) -> bool {
    let (a_memory, ours) = extent(a);
    let (b_memory, theirs) = extent(b);
    let apart = a_memory != b_memory || ours.end <= theirs.start || theirs.end <= ours.start;
    !(apart
        || ours.is_empty()
        || theirs.is_empty()
        || interleave(a, b, ours.start.abs_diff(theirs.start), 2))
}

/// Whether `a` and `b` have one layout, and `count` such arrays, `distance` bytes apart, miss each other.
#[cold]
fn interleave(a: &View, b: &View, distance: u64, count: u64) -> bool {
    let size = a.dtype.size() as u64;
    let all = Layout::leaf(count, (distance / size) as i64)
        .and_then(|starts| Layout::tuple([a.layout().clone(), starts]));
    a.layout == b.layout
        && a.dtype.size() == b.dtype.size()
        && distance.is_multiple_of(size)
        && all.is_ok_and(|all| !all.overlaps_itself())
}

pub fn is_same(a: &View, b: &View) -> bool {
    extent(a) == extent(b) && a.layout == b.layout
}

pub fn refuse_self_overlap(output: &ViewMut) -> Result<()> {
    if output.layout().overlaps_itself() {
        reject!("an output overlaps itself: its layout is {}", output.layout());
    }
    Ok(())
}

/// Views of one device buffer can all be written, so the scratch may lie on another array.
pub fn refuse_shared_scratch(
    scratch: &ViewMut,
    inputs: &[Argument],
    outputs: &[ViewMut],
) -> Result<()> {
    let mut arrays =
        inputs.iter().filter_map(Argument::array).chain(outputs.iter().map(|output| &output.0));
    if arrays.any(|array| may_overlap(array, &scratch.0)) {
        reject!("the scratch memory overlaps an input or an output");
    }
    Ok(())
}

/// An array of a run, by its index among the inputs or the outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum RunArray {
    Input(usize),
    Output(usize),
}

type RunView<'a> = (RunArray, &'a View<'a>);

/// Calls `found` with each array and each output that it may overlap; with a pair of outputs, once.
#[inline]
fn each_overlap(inputs: &[Argument], outputs: &[ViewMut], mut found: impl FnMut(RunArray, usize)) {
    let read = inputs.iter().enumerate();
    let read = read.filter_map(|(index, input)| Some((RunArray::Input(index), input.array()?)));
    let written =
        outputs.iter().enumerate().map(|(index, output)| (RunArray::Output(index), &output.0));
    if outputs.len() <= FEW_OUTPUTS {
        each_overlap_by_pairs(read.chain(written.clone()), written, &mut found);
    } else {
        each_overlap_by_address(read.chain(written).collect(), &mut found);
    }
}

#[inline]
fn each_overlap_by_pairs<'a>(
    arrays: impl Iterator<Item = RunView<'a>> + Clone,
    outputs: impl Iterator<Item = RunView<'a>>,
    found: &mut impl FnMut(RunArray, usize),
) {
    for (target, output) in outputs {
        let RunArray::Output(index) = target else { continue };
        for (role, array) in arrays.clone() {
            if role < target && may_overlap(array, output) {
                found(role, index);
            }
        }
    }
}

/// Tries only pairs within a cluster of arrays whose extents reach into each other.
#[cold]
fn each_overlap_by_address(mut arrays: Vec<RunView>, found: &mut impl FnMut(RunArray, usize)) {
    arrays.sort_by_cached_key(|(_, view)| {
        let (memory, bytes) = extent(view);
        (memory, bytes.start)
    });
    let mut end = 0;
    let clusters = arrays.chunk_by(|(_, last), (_, next)| {
        let (last_memory, last) = extent(last);
        let (next_memory, next) = extent(next);
        end = end.max(last.end);
        let is_joined = last_memory == next_memory && next.start < end;
        if !is_joined {
            end = 0;
        }
        is_joined
    });
    for cluster in clusters.filter(|cluster| !are_columns(cluster)) {
        each_overlap_by_pairs(cluster.iter().copied(), cluster.iter().copied(), found);
    }
}

/// Whether arrays in the order of their addresses are evenly spaced and miss each other, as the
/// columns of a matrix do.
fn are_columns(arrays: &[RunView]) -> bool {
    let [(_, first), (_, second), ..] = arrays else { return true };
    let start = |view: &View| extent(view).1.start;
    let distance = start(second) - start(first);
    let is_next = |pair: &[RunView]| {
        let [a, b] = [pair[0].1, pair[1].1];
        start(b) - start(a) == distance && a.layout == b.layout && a.dtype.size() == b.dtype.size()
    };
    arrays.windows(2).all(is_next) && interleave(first, second, distance, arrays.len() as u64)
}

#[inline]
pub fn refuse_shared_outputs(outputs: &[ViewMut]) -> Result<()> {
    let mut shared = None;
    each_overlap(&[], outputs, |first, second| shared = shared.or(Some((first, second))));
    if let Some((RunArray::Output(first), second)) = shared {
        reject!("outputs {first} and {second} overlap");
    }
    Ok(())
}

/// Whether a run on the host has one output, clear of every input. This is the usual case, made quick.
#[inline]
fn is_apart(prepared: &Prepared, inputs: &[Argument], outputs: &[ViewMut]) -> bool {
    let addresses = |view: &View, reach: &Range<i64>| {
        let origin = view.as_ptr().map_or(0, |origin| origin as i64);
        origin + reach.start..origin + reach.end
    };
    let [output] = outputs else { return false };
    let written = addresses(&output.0, &prepared.reaches[inputs.len()]);
    inputs.iter().zip(&prepared.reaches).all(|(input, reach)| {
        input
            .array()
            .map(|view| addresses(view, reach))
            .is_none_or(|read| read.end <= written.start || written.end <= read.start)
    })
}

/// Calls `found` with each input that would be overwritten before it is read, and its index.
#[inline]
fn each_overwritten<'a>(
    prepared: &Prepared,
    inputs: &'a [Argument],
    outputs: &[ViewMut],
    mut found: impl FnMut(usize, &'a View<'a>),
) {
    each_overlap(inputs, outputs, |role, output| {
        if let RunArray::Input(index) = role
            && let Some(view) = inputs[index].array()
            && !(prepared.in_place[index] && is_same(&outputs[output].0, view))
        {
            found(index, view);
        }
    });
}

/// Whether a run on the host would overwrite an input before it is read. Outputs that overlap each
/// other are refused.
#[inline]
pub fn overwrites(prepared: &Prepared, inputs: &[Argument], outputs: &[ViewMut]) -> Result<bool> {
    if is_apart(prepared, inputs, outputs) {
        return Ok(false);
    }
    refuse_shared_outputs(outputs)?;
    let mut is_any = false;
    each_overwritten(prepared, inputs, outputs, |_, _| is_any = true);
    Ok(is_any)
}

/// Those inputs, by their indices.
pub fn overwritten<'a>(
    prepared: &Prepared,
    inputs: &'a [Argument],
    outputs: &[ViewMut],
) -> BTreeMap<usize, &'a View<'a>> {
    let mut found = BTreeMap::new();
    each_overwritten(prepared, inputs, outputs, |index, view| _ = found.insert(index, view));
    found
}

/// A copy of each input that would be overwritten before it is read, with the input's index.
pub fn snapshots(
    prepared: &Prepared,
    inputs: &[Argument],
    outputs: &[ViewMut],
    device: impl Fn() -> Device,
) -> Result<Vec<(usize, Tensor)>> {
    refuse_shared_outputs(outputs)?;
    let copy = |(index, view): (usize, &View)| Ok((index, view.snapshot(&device())?));
    overwritten(prepared, inputs, outputs).into_iter().map(copy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_by_address_finds_the_overlaps_that_all_pairs_do() {
        let memory = [0_u8; 4096];
        let mut state = 1_u64;
        let mut below = |count: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % count
        };
        let mut total = 0;
        for _ in 0..500 {
            // Runs of columns, some of which reach into the next row or into another run.
            let mut views = Vec::new();
            for _ in 0..1 + below(8) {
                let layout = Layout::strided(&[below(6)], &[1 + below(9) as i64]).unwrap();
                let first = below(300);
                let distance = below(3);
                views.extend((0..1 + below(6)).map(|column| {
                    let origin = first + column * distance;
                    View::from_bytes(&memory, crate::DType::U8, layout.clone(), origin).unwrap()
                }));
            }
            let roles = [RunArray::Input, RunArray::Output];
            let member = |(index, view)| (roles[below(2) as usize](index), view);
            let arrays: Vec<RunView> = views.iter().enumerate().map(member).collect();
            let [mut sorted, mut paired] = [Vec::new(), Vec::new()];
            let all = arrays.iter().copied();
            each_overlap_by_pairs(all.clone(), all, &mut |a, b| paired.push((a, b)));
            each_overlap_by_address(arrays, &mut |a, b| sorted.push((a, b)));
            sorted.sort();
            paired.sort();
            assert_eq!(sorted, paired);
            total += paired.len();
        }
        assert!(total > 500);
    }
}
