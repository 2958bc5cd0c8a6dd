//! Copies of inputs that hold their elements and not the gaps between them.

use super::prepared::Prepared;
use super::{Argument, GraphSource, Kernel, RunOptions, overlap};
use crate::tensor::{is_compact, transfer};
use crate::{Device, Layout, Result, Tensor, View, ViewMut};

/// An input whose span is more than this many times its elements is packed, where it has to be
/// copied. Below that, one plain copy of the span is quicker than packing and planning again.
const SPARSE: u64 = 4;

/// The view with one position of each axis that it is broadcast along.
fn distinct<'a>(view: &'a View) -> Result<View<'a>> {
    let layout = view.layout();
    if layout.leaves().len() != layout.rank() {
        return Ok(view.view());
    }
    let mut repeats =
        layout.leaves().iter().enumerate().filter(|(_, mode)| mode.stride == 0 && mode.extent > 1);
    repeats.try_fold(view.view(), |view, (axis, _)| view.narrow(axis, 0, 1, 1))
}

fn is_sparse(view: &View) -> bool {
    let bytes = view.layout().filter().size().saturating_mul(view.dtype().size() as u64);
    view.bytes().len() as u64 / SPARSE > bytes
}

/// A copy in the same layout. The gaps take room, but are not moved.
fn copy_with_gaps(view: &View, device: &Device) -> Result<Tensor> {
    let mut copy = Tensor::unfilled(view.dtype(), view.layout().clone(), device)?;
    let mut moved = (view.layout().filter(), 0);
    if let Some((low, high)) = moved.0.span().filter(|_| moved.0.overlaps_itself()) {
        // Sliding windows cannot be written element by element.
        moved = (Layout::leaf(high.abs_diff(low) + 1, 1)?, low);
    }
    transfer(&copy.view_mut().relaid(moved.clone()), &view.view().relaid(moved), device)?;
    Ok(copy)
}

/// `inputs`, with `views` in the place of those that have one.
pub fn replaced<'a>(inputs: &[Argument<'a>], views: &[Option<View<'a>>]) -> Vec<Argument<'a>> {
    inputs
        .iter()
        .zip(views)
        .map(|(input, view)| view.clone().map_or_else(|| input.clone(), Argument::Array))
        .collect()
}

/// `inputs`, with those that [`Kernel::copy_input`] has copied read from their copies.
pub fn with_copies<'a>(
    inputs: &[Argument<'a>],
    copies: &'a [Option<Tensor>],
) -> Result<Vec<Argument<'a>>> {
    let argument = |(input, copy): (&Argument<'a>, &'a Option<Tensor>)| match (input.array(), copy)
    {
        (Some(view), Some(copy)) if copy.shape() != view.shape() => {
            copy.view().broadcast_to(&view.shape()).map(Argument::Array)
        }
        (_, Some(copy)) => Ok(copy.into()),
        (_, None) => Ok(input.clone()),
    };
    inputs.iter().zip(copies).map(argument).collect()
}

impl Kernel {
    /// Whether inputs may change their layouts. A graph has them built in.
    pub(super) fn takes_any_layout(&self) -> bool {
        matches!(self.origin, GraphSource::Program(..))
    }

    /// A copy of an input on `device`, which broadcasts to the input's shape.
    pub(super) fn copy_input(&self, view: &View, device: &Device) -> Result<Tensor> {
        match is_compact(view.layout()) {
            true => view.to(device),
            false if self.takes_any_layout() => distinct(view)?.to(device),
            false => copy_with_gaps(view, device),
        }
    }

    /// The layout in which a run reads that copy.
    pub(super) fn copied_layout(&self, view: &View) -> Result<Layout> {
        if is_compact(view.layout()) || !self.takes_any_layout() {
            return Ok(view.layout().clone());
        }
        let packed = Layout::row_major(&distinct(view)?.shape())?;
        Ok(if packed.shape() == view.shape() {
            packed
        } else {
            packed.broadcast_to(&view.shape())?
        })
    }

    /// Packed copies of the sparse inputs that an output would overwrite, if there are any.
    ///
    /// The caller's scratch memory was sized for the inputs as they lie, so with it there are none.
    pub(super) fn pack_overwritten(
        &self,
        prepared: &Prepared,
        (inputs, outputs): (&[Argument], &[ViewMut]),
        options: &RunOptions,
        device: impl Fn() -> Device,
    ) -> Result<Option<Vec<Option<Tensor>>>> {
        let mut wanted = overlap::overwritten(prepared, inputs, outputs);
        wanted.retain(|_, view| is_sparse(view));
        let may_pack = self.takes_any_layout() && options.scratch.is_none();
        if !may_pack || wanted.is_empty() {
            return Ok(None);
        }
        let copy =
            |index| wanted.get(&index).map(|view| self.copy_input(view, &device())).transpose();
        (0..inputs.len()).map(copy).collect::<Result<_>>().map(Some)
    }
}
