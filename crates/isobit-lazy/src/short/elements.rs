//! Functions of single elements.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use isobit::{DType, Scalar};
use isobit_math::DefaultRounding;

use super::recipe::{Form, MOST_OPERANDS, MOST_WORDS, Recipe, WordStep};
use crate::argument::EXACT_INTEGER;
use crate::{Argument, Element, Function};

/// The element of this type at an address.
///
/// # Safety
/// It can be read.
#[inline]
pub unsafe fn read(dtype: DType, from: *const u8) -> Element {
    // SAFETY: the caller's terms.
    let bits = unsafe {
        match dtype.size() {
            8 => from.cast::<u64>().read_unaligned().into(),
            4 => from.cast::<u32>().read_unaligned().into(),
            2 => from.cast::<u16>().read_unaligned().into(),
            1 => from.read().into(),
            _ => from.cast::<u128>().read_unaligned(),
        }
    };
    with_bits(dtype, bits)
}

/// Stores an element.
///
/// # Safety
/// One of its type can be written at the address.
#[inline]
pub unsafe fn write(element: &Element, to: *mut u8) {
    let from = element.bytes.as_ptr();
    // SAFETY: the caller's terms. Constant lengths make these single moves.
    unsafe {
        match element.dtype.size() {
            8 => to.copy_from_nonoverlapping(from, 8),
            4 => to.copy_from_nonoverlapping(from, 4),
            2 => to.copy_from_nonoverlapping(from, 2),
            1 => to.copy_from_nonoverlapping(from, 1),
            _ => to.copy_from_nonoverlapping(from, 16),
        }
    }
}

#[inline]
pub(super) fn with_bits(dtype: DType, bits: u128) -> Element {
    Element { dtype, bytes: bits.to_le_bytes() }
}

/// The operands of a function: their forms, and the bits of those that are no arrays.
pub(super) struct Operands {
    forms: [Form; MOST_OPERANDS],
    bits: [u128; MOST_OPERANDS],
    count: usize,
}

impl Operands {
    /// An array of one element counts as that element.
    #[inline(always)]
    pub fn of(arguments: &[Argument]) -> Option<Self> {
        let count = Some(arguments.len()).filter(|&count| count <= MOST_OPERANDS)?;
        let mut operands = Self { forms: [Form::Bool; _], bits: [0; _], count };
        let typed =
            |element: Element| (Form::Element(element.dtype), u128::from_le_bytes(element.bytes));
        for (index, argument) in arguments.iter().enumerate() {
            (operands.forms[index], operands.bits[index]) = match *argument {
                Argument::Element(element) => typed(element),
                Argument::Number(number) => (Form::of_number(number), bits_of(number)),
                Argument::Array(array) if array.size() == 1 => {
                    // SAFETY: the array has an element, and it is on the host.
                    typed(unsafe { read(array.dtype(), array.ready()?) })
                }
                Argument::Array(array) => (Form::Array(array.dtype()), 0),
                _ => return None,
            };
        }
        Some(operands)
    }

    /// The function's recipe, if these operands suit it. Integers are put in the form that it takes.
    #[inline(always)]
    pub fn recipe(&mut self, function: Function) -> Option<&'static Recipe> {
        let recipe = Recipe::of(function, &self.forms[..self.count])?;
        for (form, bits) in self.forms.iter().zip(&mut self.bits).take(self.count) {
            if *form != Form::Integer {
                continue;
            }
            let value = *bits as i128;
            if recipe.integers == DType::F64 {
                let exact = (value.unsigned_abs() <= EXACT_INTEGER).then_some(value as i64)?;
                *bits = (exact as f64).to_bits().into();
            } else if !holds(recipe.integers, value) {
                return None;
            }
        }
        Some(recipe)
    }
}

#[inline]
fn holds(dtype: DType, value: i128) -> bool {
    let (least, greatest) = dtype.range();
    (least..=greatest).contains(&value)
}

#[inline]
fn bits_of(number: Scalar) -> u128 {
    match number {
        Scalar::Bool(truth) => truth.into(),
        Scalar::Int(value) => value as u128,
        Scalar::Float(value) => value.to_bits().into(),
        Scalar::Complex(re, im) => u128::from(re.to_bits()) | u128::from(im.to_bits()) << 64,
    }
}

impl Recipe {
    /// Calls `work` with the value of each word step. The thread has the default rounding.
    #[inline(always)]
    pub(super) fn with_words<R>(&self, operands: &Operands, work: impl FnOnce(&[u64]) -> R) -> R {
        let mut room = [MaybeUninit::<u64>::uninit(); MOST_WORDS];
        let first = room.as_mut_ptr().cast::<u64>();
        for (index, step) in self.words.iter().enumerate() {
            // SAFETY: a step reads only earlier ones, and an operand that it lacks is step 0.
            let word = |index: u16| unsafe { first.add(index.into()).read() };
            let value = match *step {
                WordStep::Constant(value) => value,
                WordStep::Part { operand, shift, mask } => {
                    (operands.bits[usize::from(operand)] >> shift) as u64 & mask
                }
                WordStep::Op(op, width, operands) => op.evaluate(width, operands.map(word)),
                WordStep::Convert(from, to, operand) => from.convert(to, word(operand)),
            };
            // SAFETY: a recipe has at most `MOST_WORDS` steps.
            unsafe { first.add(index).write(value) };
        }
        // SAFETY: so many have been written.
        work(unsafe { std::slice::from_raw_parts(first, self.words.len()) })
    }

    /// The result, where no operand is an array.
    #[inline(always)]
    pub(super) fn element(&self, operands: &Operands) -> Option<Element> {
        let _rounding = DefaultRounding::enter();
        self.with_words(operands, |words| {
            if self.fault.is_some_and(|fault| words[fault] != 0) {
                return None;
            }
            let mut bits = u128::from(words[self.results[0]]);
            if let Some(&imaginary) = self.results.get(1) {
                bits |= u128::from(words[imaginary]) << (4 * self.dtype.size());
            }
            Some(with_bits(self.dtype, bits))
        })
    }
}

/// An elementwise function of numbers, elements and arrays of one element. Python's numbers alone
/// are taken in NumPy's default types.
pub fn element(function: Function, arguments: &[Argument]) -> Option<Element> {
    let mut operands = Operands::of(arguments)?;
    let recipe = operands.recipe(function)?;
    recipe.tiles.is_empty().then(|| recipe.element(&operands))?
}

/// A number or an element in a type, unless that drops an imaginary part or a weak integer's bits.
#[inline]
pub fn converted(value: &Argument, dtype: DType) -> Option<Element> {
    match *value {
        Argument::Element(element) if element.dtype == dtype => Some(element),
        Argument::Number(Scalar::Int(value)) if dtype.is_integer() => {
            let mask = u128::MAX >> (128 - 8 * dtype.size());
            holds(dtype, value).then(|| with_bits(dtype, value as u128 & mask))
        }
        Argument::Number(Scalar::Float(value)) if dtype == DType::F64 => {
            Some(with_bits(dtype, value.to_bits().into()))
        }
        _ => element(Function::cast(dtype), std::slice::from_ref(value)),
    }
}
