//! Views of `ndarray`'s arrays.
#![allow(unsafe_code)]

use ndarray::{ArrayView, ArrayViewMut, Dimension};

use crate::{Element, Error, Layout, Result, View, ViewMut};

fn layout(shape: &[usize], strides: &[isize]) -> Result<Layout> {
    let shape: Vec<_> = shape.iter().map(|&extent| extent as u64).collect();
    Ok(Layout::strided(&shape, &strides.iter().map(|&stride| stride as i64).collect::<Vec<_>>())?)
}

impl<'a, T: Element, D: Dimension> TryFrom<ArrayView<'a, T, D>> for View<'a> {
    type Error = Error;
    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        // SAFETY: the array borrows exactly these elements for `'a`.
        unsafe {
            Self::from_raw(array.as_ptr().cast(), T::DTYPE, layout(array.shape(), array.strides())?)
        }
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a> {
    type Error = Error;
    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let layout = layout(array.shape(), array.strides())?;
        // SAFETY: the array borrows exactly these elements for `'a`, uniquely.
        unsafe { Self::from_raw(array.as_mut_ptr().cast(), T::DTYPE, layout) }
    }
}
