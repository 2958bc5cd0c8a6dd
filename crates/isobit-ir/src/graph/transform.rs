//! A Fourier transform along an axis, as a temporary.

use super::factor::{loaded, temporary};
use super::{Id, Real, Source};
use crate::DType;
use crate::error::Result;
use crate::transform::{Form, Transform};

/// The node that loads an array from memory in which `axis` has one stride. The array is stored
/// first, unless it lies so already.
fn in_memory(part: Real, axis: usize) -> Result<Id> {
    if let Some(view) = loaded(part.graph, part.exact, part.dtype)
        && view.layout.mode(axis)?.coalesce().leaves().len() <= 1
    {
        return Ok(part.graph.load(view));
    }
    Ok(part.stored()?.exact)
}

impl Transform {
    /// The parts of the transform along `axis` of an array with these `parts`, which are floats of
    /// its width. The axis is cut short, or goes on with zeros, to give the numbers that it takes.
    pub(crate) fn apply<'g>(self, parts: &[Real<'g>], axis: usize) -> Result<Vec<Real<'g>>> {
        let Real { graph, dtype: real, .. } = parts[0];
        parts.iter().try_for_each(|part| part.need_closed())?;
        let mut shape = parts[0].shape();
        let given = shape[axis].min(self.inputs());
        let mut operands = smallvec::SmallVec::new();
        for &part in parts.iter().filter(|_| !shape.contains(&0)) {
            let kept = if given < shape[axis] { part.narrow(axis, 0, given, 1)? } else { part };
            operands.push(in_memory(kept, axis)?);
        }
        shape[axis] = self.outputs();
        let dtype = if self.form == Form::HalfToReal { real } else { real.promote(DType::C64) };
        let source = Source::Transform { transform: self, axis, operands };
        let views = temporary(graph, dtype, &shape, source)?.into_iter();
        Ok(views.map(|view| Real::new(graph, real, graph.load(view))).collect())
    }
}
