//! Sums into the rows that indices name, in place and at a cost that the other rows spare.
#![allow(unsafe_code)]

use foldhash::HashMap;
use isobit::DType;
use isobit_math::DefaultRounding;

use super::gather::position;
use super::sums::{Estimate, quotient};
use super::walk::may_overlap;
use crate::Array;

/// With more rows than this for each index, only those that are named get sums.
const SPARSE: usize = 4;

/// The rows of a target, and those of the values that are added to them.
struct Rows<T> {
    target: *mut T,
    values: *const T,
    /// The elements from a row to the next: in the target, and in the values.
    pitches: [isize; 2],
    width: usize,
}

/// The formula language's `scatter_add` along the first axis, in place.
///
/// `indices` is a vector of i64. `values` has the target's type and a row for each index.
pub fn add_at(target: &Array, indices: &Array, values: &Array) -> bool {
    attempt(target, indices, values).is_some()
}

fn attempt(target: &Array, indices: &Array, values: &Array) -> Option<()> {
    let (&extent, row) = target.shape().split_first()?;
    let &[count] = indices.shape() else { return None };
    let has_dense_rows =
        |array: &Array| array.is_c_contiguous() || row.is_empty() && array.strides() != [0];
    let suits = indices.dtype() == DType::I64
        && values.dtype() == target.dtype()
        && values.shape().split_first() == Some((&count, row))
        && values.size() > 0
        && has_dense_rows(target)
        && (row.is_empty() || has_dense_rows(values))
        && !may_overlap(target, values);
    let first = indices.ready().filter(|_| suits)?.cast::<i64>();
    let step = indices.strides()[0] as isize;
    let mut positions = Vec::new();
    positions.try_reserve_exact(count as usize).ok()?;
    for place in 0..count as isize {
        // SAFETY: the vector has this element.
        let index = unsafe { first.offset(place * step).read_unaligned() };
        positions.push(position(index, extent)? as usize);
    }
    let extent = extent as usize;
    // SAFETY: the arrays have these types and rows, they lie apart, and the positions are checked.
    unsafe {
        match target.dtype() {
            DType::I64 => Rows::of(target, values).map(|rows| rows.add_integers(&positions)),
            DType::F64 => Rows::of(target, values)?.add_floats(positions, extent, |x| x),
            DType::F32 => Rows::of(target, values)?.add_floats(positions, extent, |x| x as f32),
            _ => None,
        }
    }
}

impl<T: Copy> Rows<T> {
    fn of(target: &Array, values: &Array) -> Option<Self> {
        Some(Self {
            target: target.ready_mut()?.cast(),
            values: values.ready()?.cast(),
            pitches: [target, values].map(|array| array.strides()[0] as isize),
            width: target.shape()[1..].iter().product::<u64>() as usize,
        })
    }

    #[inline(always)]
    fn element(&self, row: usize, column: usize) -> *mut T {
        self.target.wrapping_offset(row as isize * self.pitches[0]).wrapping_add(column)
    }

    #[inline(always)]
    fn value(&self, row: usize, column: usize) -> *const T {
        self.values.wrapping_offset(row as isize * self.pitches[1]).wrapping_add(column)
    }

    /// Writes nothing unless the estimates settle every sum.
    ///
    /// # Safety
    /// Each position is one of the target's `extent` rows, and has a row of values.
    unsafe fn add_floats(
        &self,
        mut positions: Vec<usize>,
        extent: usize,
        narrow: impl Fn(f64) -> T,
    ) -> Option<()>
    where
        T: Into<f64>,
    {
        let dtype = if size_of::<T>() == 4 { DType::F32 } else { DType::F64 };
        let rows = if extent > SPARSE * positions.len() {
            renumber(&mut positions)
        } else {
            (0..extent).collect()
        };
        let _rounding = DefaultRounding::enter();
        let mut sums = Vec::new();
        sums.try_reserve_exact(rows.len() * self.width).ok()?;
        sums.resize(rows.len() * self.width, Estimate::default());
        for (place, &number) in positions.iter().enumerate() {
            for (column, sum) in sums[number * self.width..][..self.width].iter_mut().enumerate() {
                // SAFETY: the caller's terms.
                *sum = sum.plus(unsafe { self.value(place, column).read() }.into());
            }
        }
        let mut changes = Vec::new();
        changes.try_reserve_exact(sums.len()).ok()?;
        for (&row, sums) in rows.iter().zip(sums.chunks_exact(self.width)) {
            for (column, sum) in sums.iter().enumerate().filter(|(_, sum)| !sum.is_empty()) {
                let element = self.element(row, column);
                // SAFETY: the caller's terms.
                let old = unsafe { element.read() }.into();
                let new = quotient(sum.plus(old), 1.0, dtype)?;
                // An element whose value stays keeps its bits.
                if new != old {
                    changes.push((element, narrow(new)));
                }
            }
        }
        // SAFETY: those are elements of the target.
        changes.into_iter().for_each(|(element, new)| unsafe { element.write(new) });
        Some(())
    }
}

impl Rows<i64> {
    /// # Safety
    /// Each position is a row of the target, and has a row of values.
    unsafe fn add_integers(&self, positions: &[usize]) {
        for (place, &row) in positions.iter().enumerate() {
            for column in 0..self.width {
                let element = self.element(row, column);
                // SAFETY: the caller's terms.
                unsafe { *element = (*element).wrapping_add(*self.value(place, column)) };
            }
        }
    }
}

/// Numbers the distinct positions from 0, and gives the position that each number stands for.
fn renumber(positions: &mut [usize]) -> Vec<usize> {
    let mut numbers = HashMap::with_capacity_and_hasher(positions.len(), Default::default());
    let mut distinct = Vec::new();
    for position in positions {
        *position = *numbers.entry(*position).or_insert_with(|| {
            distinct.push(*position);
            distinct.len() - 1
        });
    }
    distinct
}
