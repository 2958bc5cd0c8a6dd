//! The parameters that say how a kernel slides, which convolutions and pooling share.

use isobit_layout::Layout;

use super::FunctionCall;
use crate::error::{Result, fail};
use crate::graph::{TermValue, Window};

/// A parameter with one number for each of `count` axes, or one for all.
pub fn for_each_axis(
    call: &FunctionCall,
    parameter: &str,
    count: usize,
    least: i64,
) -> Result<Vec<u64>> {
    let given = call.wholes(parameter)?.unwrap_or_default();
    if ![1, count].contains(&given.len()) || given.iter().any(|&number| number < least) {
        fail!(
            Value,
            "`{parameter}` of `{}` must be at least {least}, for all {count} axes or for each",
            call.written
        );
    }
    Ok(given.iter().cycle().take(count).map(|&number| number as u64).collect())
}

/// The parameter `padding`, before and after each of `count` axes.
pub fn paddings(call: &FunctionCall, count: usize) -> Result<Vec<[u64; 2]>> {
    let is_pair = |item: &TermValue| matches!(item, TermValue::Tuple(_));
    match call.named("padding") {
        TermValue::Tuple(items) if items.iter().any(is_pair) => {
            let width = |value: &TermValue| u64::try_from(value.whole()?).ok();
            let pair = |item: &TermValue| match item {
                TermValue::Tuple(ends) if ends.len() == 2 => {
                    Some([width(&ends[0])?, width(&ends[1])?])
                }
                both => Some([width(both)?; 2]),
            };
            match items.iter().map(pair).collect::<Option<Vec<_>>>() {
                Some(pairs) if pairs.len() == count => Ok(pairs),
                _ => fail!(
                    Value,
                    "`padding` of `{}` must be a width of at least 0, or a pair of them, for each \
                     of {count} axes",
                    call.written
                ),
            }
        }
        _ => Ok(for_each_axis(call, "padding", count, 0)?.iter().map(|&both| [both; 2]).collect()),
    }
}

impl Window {
    /// The windows that fit so many pixels with this padding, if one does.
    pub(super) fn fitted(
        extent: u64,
        taps: u64,
        stride: u64,
        dilation: u64,
        [before, after]: [u64; 2],
    ) -> Option<Self> {
        // A stride or dilation that is never taken can be of any size.
        let dilation = if taps > 1 { dilation } else { 1 };
        let span = taps.checked_sub(1)?.checked_mul(dilation)?.checked_add(1)?;
        let count = extent.checked_add(before)?.checked_add(after)?.checked_sub(span)? / stride + 1;
        let stride = if count > 1 { stride } else { 1 };
        Some(Self { extent, count, taps, stride, dilation, padding: before })
    }

    /// The padding that some window reads, before the pixels and after them.
    pub(super) fn widths(&self) -> [u64; 2] {
        [self.padding, self.overhang()]
    }

    /// A layout with [`Window::widths`] along `axis`, with the positions there and the taps on a new
    /// last axis.
    pub(super) fn unfold(
        &self,
        layout: &Layout,
        axis: usize,
    ) -> std::result::Result<Layout, isobit_layout::Error> {
        let windows = layout.windows(axis, self.span(), self.stride)?;
        let (windows, _) = windows.narrow(axis, 0, self.count, 1)?;
        Ok(windows.narrow(layout.rank(), 0, self.taps, self.dilation as i64)?.0)
    }
}
