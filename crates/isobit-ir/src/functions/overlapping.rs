//! Windows that are added up where they overlap: transposed convolutions, and `col2im`.
//!
//! A [`Window`] here is that of the convolution which goes the other way, so its pixels are the
//! result's. Pixel `p * stride + r` gets tap `j * stride + r` of position `p - j`, for each `j`. So the
//! sum is one of shifted views, and no work goes to the zeros between strided positions.

use isobit_layout::{Layout, Shape};

use super::convolution::{Operands, like_images, mismatch};
use super::indexing::padded;
use super::products::float_type;
use super::sliding::{for_each_axis, paddings};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue, Window};
use crate::{DType, show_shape};

const TRANSPOSED: &str =
    "x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1";

pub const FUNCTIONS: &[Definition] = &[
    ("conv_transpose1d", TRANSPOSED, |call| transposed(call, 1)),
    ("conv_transpose2d", TRANSPOSED, |call| transposed(call, 2)),
    ("conv_transpose3d", TRANSPOSED, |call| transposed(call, 3)),
    ("col2im", "x, shape, size, stride=1, padding=0, dilation=1", col2im),
];

/// The most windows that overlap along an axis. Each adds to the graph.
const MOST_OVERLAPS: u64 = 4096;
/// The most views that one stage adds up.
const MOST_VIEWS: u64 = 32;

/// The windows that reach into one stride of pixels.
fn overlaps(window: &Window) -> u64 {
    window.span().div_ceil(window.stride)
}

/// The strides of the padded result that hold its pixels.
fn strides_kept(window: &Window) -> std::ops::Range<u64> {
    window.padding / window.stride..(window.padding + window.extent).div_ceil(window.stride)
}

/// `x`, whose last axes are the windows' positions, with just those that reach the result. Any
/// that it lacks are zeros.
fn reaching<'g>(call: &FunctionCall, mut x: Real<'g>, windows: &[Window]) -> Result<Real<'g>> {
    let first = x.shape().len() - windows.len();
    let mut widths = vec![[0; 2]; first];
    for (axis, window) in (first..).zip(windows) {
        let count = overlaps(window);
        if count > MOST_OVERLAPS {
            let name = call.written;
            fail!(Value, "{count} windows of `{name}` overlap; the limit is {MOST_OVERLAPS}");
        }
        let kept = strides_kept(window);
        let wanted = kept.end - kept.start + count - 1;
        let before = (count - 1).saturating_sub(kept.start);
        let start = kept.start.saturating_sub(count - 1).min(window.count);
        let own = kept.end.min(window.count) - start;
        x = x.narrow(axis, start, own, 1)?;
        widths.push([before, wanted - before - own]);
    }
    padded(x, &widths, x.constant(0.0))
}

/// `x` with zeros between its taps, so that they are a pixel apart.
fn undilated<'g>(x: Real<'g>, axis: usize, window: &Window) -> Result<Real<'g>> {
    if window.dilation == 1 {
        return Ok(x);
    }
    let mut widths = vec![[0; 2]; axis + 1];
    widths.push([0, window.dilation - 1]);
    let apart = padded(x.insert_axis(axis + 1)?, &widths, x.constant(0.0))?;
    let mut shape = x.shape();
    shape[axis] *= window.dilation;
    apart.reshape(&shape)
}

/// The sums along one axis. The pixels of a stride take the place of the taps, and the strides that
/// of the positions.
fn added_along<'g>(
    x: Real<'g>,
    [taps, positions]: [usize; 2],
    window: &Window,
) -> Result<Real<'g>> {
    let x = undilated(x, taps, window)?;
    let stride = window.stride;
    let overlaps = overlaps(window);
    let strides = x.shape()[positions] + 1 - overlaps;
    let sum = |start: u64, len: u64, terms: u64| {
        let mut shape = x.shape();
        shape[taps] = len;
        shape[positions] = strides;
        Layout::row_major(&shape)?;
        let mut sum = x.constant(0.0).broadcast(&shape);
        for turn in 0..terms {
            let term = x.narrow(taps, turn * stride + start, len, 1)?;
            let term = term.narrow(positions, overlaps - 1 - turn, strides, 1)?;
            sum = if turn == 0 { term } else { sum + term };
            if (turn + 1) % MOST_VIEWS == 0 {
                sum = sum.stored()?;
            }
        }
        Ok::<_, crate::Error>(sum)
    };
    // The last taps may reach only the first pixels of a stride.
    let reached = window.span() - (overlaps - 1) * stride;
    let most = sum(0, reached, overlaps)?;
    if reached == stride {
        return Ok(most);
    }
    Real::join(&[most, sum(reached, stride - reached, overlaps - 1)?], taps)
}

/// From `(N, C, taps..., positions...)`, with the positions of [`reaching`], to `(N, C, pixels...)`.
fn added_up<'g>(mut x: Real<'g>, windows: &[Window], bias: Option<Real<'g>>) -> Result<Real<'g>> {
    let rank = windows.len();
    let mut views = 1;
    for (at, window) in windows.iter().enumerate() {
        if views > 1 && views * overlaps(window) > MOST_VIEWS {
            x = x.stored()?;
            views = 1;
        }
        x = added_along(x, [2 + at, 2 + rank + at], window)?;
        views *= overlaps(window);
    }
    if let Some(bias) = bias {
        x = x + bias.reshape(&[&bias.shape()[..], &vec![1; 2 * rank]].concat())?;
    }
    let shape = x.shape();
    let interleaved = (2..2 + rank).flat_map(|taps| [taps + rank, taps]);
    let order: Vec<_> = (0..2).chain(interleaved).collect();
    let pixels = (2..2 + rank).map(|taps| shape[taps] * shape[taps + rank]);
    let whole: Shape = shape[..2].iter().copied().chain(pixels).collect();
    let whole = x.permute(&order)?.stored()?.reshape(&whole)?;
    let crop = |x: Real<'g>, (axis, window): (usize, &Window)| {
        x.narrow(axis, window.padding % window.stride, window.extent, 1)
    };
    (2..).zip(windows).try_fold(whole, crop)
}

/// The windows of a transposed convolution along an axis of `count` positions, if it has a result.
fn spread(
    count: u64,
    taps: u64,
    stride: u64,
    dilation: u64,
    [before, after]: [u64; 2],
    extra: u64,
) -> Option<Window> {
    let dilation = if taps > 1 { dilation } else { 1 };
    let span = taps.checked_sub(1)?.checked_mul(dilation)?.checked_add(1)?;
    let whole = count.checked_sub(1)?.checked_mul(stride)?.checked_add(span)?.checked_add(extra)?;
    let extent = whole.checked_sub(before)?.checked_sub(after).filter(|&extent| extent > 0)?;
    let stride = if count > 1 { stride } else { stride.min(span) };
    (whole < 1 << 62).then_some(Window { extent, count, taps, stride, dilation, padding: before })
}

fn transposed<'g>(call: &FunctionCall<'_, 'g>, rank: usize) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let operands = Operands::of(call, rank, "C, O / groups")?;
    let groups = operands.groups;
    let image = operands.images.shape();
    let kernel = operands.weights.shape();
    if kernel[0] != image[1] || !image[1].is_multiple_of(groups) || image[1] == 0 {
        let need = format!("weights for each channel, and channels for each of {groups} groups");
        return Err(mismatch(call, &need));
    }
    let filters = kernel[1] * groups;
    operands.check_bias(call, filters)?;
    let strides = for_each_axis(call, "stride", rank, 1)?;
    let paddings = paddings(call, rank)?;
    let extras = for_each_axis(call, "output_padding", rank, 0)?;
    let dilations = for_each_axis(call, "dilation", rank, 1)?;
    let window = |at: usize| {
        spread(image[2 + at], kernel[2 + at], strides[at], dilations[at], paddings[at], extras[at])
    };
    let Some(windows) = (0..rank).map(window).collect::<Option<Vec<_>>>() else {
        return Err(mismatch(call, "an image and a kernel that give more pixels than the padding"));
    };

    let dtype = float_type(call.values().take(3))?;
    call.real(0, dtype)?;
    let working = dtype.promote(DType::F32);
    let x = operands.images.to_real(graph, working)?;
    let weights = operands.weights.to_real(graph, working)?;
    let bias = operands.bias.map(|bias| bias.to_real(graph, working)).transpose()?;
    let result = if strides.iter().all(|&stride| stride == 1) {
        unstrided(call, [x, weights], bias, groups, &windows)?
    } else {
        let x = reaching(call, x, &windows)?;
        let positions = &x.shape()[2..];
        let channels = image[1] / groups;
        let left = weights.reshape(&[groups, channels, kernel[1..].iter().product()])?;
        let right = x.reshape(&[image[0], groups, channels, positions.iter().product()])?;
        let terms = call.other("matmul", [left.permute(&[0, 2, 1])?.into(), right.into()])?;
        let apart = [&[image[0], filters], &kernel[2..], positions].concat();
        added_up(terms.to_real(graph, working)?.reshape(&apart)?, &windows, bias)?
    };
    like_images(call, result.cast(dtype).into())
}

/// With strides of 1 it is a convolution with the kernel reversed, which stores no terms.
fn unstrided<'g>(
    call: &FunctionCall<'_, 'g>,
    [mut x, mut weights]: [Real<'g>; 2],
    bias: Option<Real<'g>>,
    groups: u64,
    windows: &[Window],
) -> Result<Real<'g>> {
    let mut reversed = Vec::new();
    for (axis, window) in (2..).zip(windows) {
        weights = weights.narrow(axis, window.taps - 1, window.taps, -1)?;
        let reach = window.span() - 1;
        let unread = window.padding.saturating_sub(reach).min(window.count);
        let extent = window.count - unread;
        x = x.narrow(axis, unread, extent, 1)?;
        let padding = reach.saturating_sub(window.padding);
        reversed.push(Window { extent, count: window.extent, padding, ..*window });
    }
    let kernel = weights.shape();
    let channels = kernel[0] / groups;
    let weights = weights.reshape(&[groups, channels, kernel[1], kernel[2..].iter().product()])?;
    let weights = weights.permute(&[0, 2, 1, 3])?.stored()?;
    let weights = weights.reshape(&[&[groups * kernel[1], channels], &kernel[2..]].concat())?;
    let operands =
        Operands { images: x.into(), weights: weights.into(), bias: bias.map(Into::into), groups };
    operands.convolved(call, &reversed)?.to_real(call.graph, x.dtype)
}

/// PyTorch's `fold`.
fn col2im<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let rank = super::shapes::extents(call)?.len();
    super::shapes::check_rank(call, 2 * rank + 3)?;
    let extents = for_each_axis(call, "shape", rank, 1)?;
    let sizes = for_each_axis(call, "size", rank, 1)?;
    let strides = for_each_axis(call, "stride", rank, 1)?;
    let paddings = paddings(call, rank)?;
    let dilations = for_each_axis(call, "dilation", rank, 1)?;
    let window = |at: usize| {
        Window::fitted(extents[at], sizes[at], strides[at], dilations[at], paddings[at])
    };
    let Some(windows) = (0..rank).map(window).collect::<Option<Vec<_>>>() else {
        fail!(Shape, "`{}` needs blocks that fit the padded image", call.written)
    };
    let counts: Vec<_> = windows.iter().map(|window| window.count).collect();
    let taps = Layout::row_major(&sizes)?.size();
    let blocks = Layout::row_major(&counts)?.size();
    let shape = call.value(0).shape();
    let (images, channels) = match shape[..] {
        [images, rows, own] if rows.is_multiple_of(taps) && own == blocks => (images, rows / taps),
        _ => fail!(
            Shape,
            "`{}` needs columns (N, C * {taps}, {blocks}), but {} is {}",
            call.written,
            call.quote(0),
            show_shape(&shape)
        ),
    };
    let apart = [&[images, channels], &sizes[..], &counts].concat();
    call.value(0).map_parts(call.graph, |x| {
        let terms = if x.dtype == DType::Bool { x.cast(DType::I64) } else { x };
        let terms = reaching(call, terms.reshape(&apart)?, &windows)?;
        Ok(added_up(terms, &windows, None)?.cast(x.dtype))
    })
}
