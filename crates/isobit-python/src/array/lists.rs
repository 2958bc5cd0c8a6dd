//! Lists of floats and integers, read without NumPy: programs make small vectors of them in loops.
#![allow(unsafe_code)]

use isobit::DType;
use isobit_lazy::short::Real;
use isobit_lazy::{Array, DeviceId, Order, Shape};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use super::{Object, operand};

/// Deeper lists, and those that hold themselves, are left to NumPy.
const DEEPEST: usize = 4;

#[derive(Default)]
struct Reader {
    shape: Shape,
    /// The bits of i64 until a float comes, and then those of f64.
    words: SmallVec<[u64; 16]>,
    has_floats: bool,
}

impl Reader {
    fn read(&mut self, object: &Object, depth: usize) -> Option<()> {
        if let Some(number) = operand::real(object) {
            return self.push(number).filter(|()| depth == self.shape.len());
        }
        if let Ok(list) = object.cast_exact::<PyList>() {
            self.enter(list.len(), depth)?;
            return list.iter().try_for_each(|item| self.read(&item, depth + 1));
        }
        let tuple = object.cast_exact::<PyTuple>().ok()?;
        self.enter(tuple.len(), depth)?;
        tuple.iter_borrowed().try_for_each(|item| self.read(&item, depth + 1))
    }

    /// Notes a sequence. The first at each depth gives that axis its extent.
    fn enter(&mut self, len: usize, depth: usize) -> Option<()> {
        if self.words.is_empty() && depth < DEEPEST && len > 0 {
            self.shape.push(len as u64);
        }
        (self.shape.get(depth) == Some(&(len as u64))).then_some(())
    }

    fn push(&mut self, number: Real) -> Option<()> {
        let word = match number {
            Real::Float(None | Some(DType::F64), value) => {
                if !std::mem::replace(&mut self.has_floats, true) {
                    self.words.iter_mut().for_each(|word| *word = (*word as i64 as f64).to_bits());
                }
                value.to_bits()
            }
            Real::Integer(None | Some(DType::I64), value) if self.has_floats => {
                (value as f64).to_bits()
            }
            Real::Integer(None | Some(DType::I64), value) => value as u64,
            _ => return None,
        };
        if self.words.len() == self.words.capacity() {
            self.words.try_reserve(1).ok()?;
        }
        self.words.push(word);
        Some(())
    }
}

/// The array for evenly nested lists of numbers, if its type is f64 or i64 and is any that is asked for.
pub fn array(object: &Object, dtype: Option<DType>, device: DeviceId) -> Option<Array> {
    let has_floats = match dtype {
        None | Some(DType::I64) => false,
        Some(DType::F64) => true,
        Some(_) => return None,
    };
    let mut reader = Reader { has_floats, ..Reader::default() };
    reader.read(object, 0)?;
    let own = if reader.has_floats { DType::F64 } else { DType::I64 };
    let array = Array::unfilled(own, &reader.shape, Order::C, device).ok()?;
    let words = &reader.words;
    if dtype.is_some_and(|dtype| dtype != own) || array.size() != words.len() as u64 {
        return None;
    }
    // SAFETY: the array is new, and has as many elements.
    unsafe {
        array.ready_mut()?.cast::<u64>().copy_from_nonoverlapping(words.as_ptr(), words.len())
    };
    Some(array)
}
