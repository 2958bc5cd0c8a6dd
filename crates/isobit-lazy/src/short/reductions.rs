//! Reductions of short arrays: the elements are laid out line by line as 64-bit words, and folded.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use isobit::{DType, Kind};
use isobit_cpu::blas::{self, RawVector};
use isobit_math::exact_sum::Statistic;
use isobit_math::{DefaultRounding, Number};
use isobit_simd::{GROUP, Kernel, Routine, Simd, Span};

use super::elements::{with_bits, write};
use super::walk::{Axis, Direction, Walk};
use super::{Value, host, sums};
use crate::{Array, Element, Order, Shape};

/// Up to so many elements, a pass in the first-level cache costs about what running a plan does.
const MOST_ELEMENTS: usize = 4096;
/// The most results, each of which takes some 20 ns.
const MOST_LINES: usize = 64;
/// The same for sums and means of floats, which are taken side by side once there are a few.
const MOST_COLUMNS: usize = 256;
const LEAST_COLUMNS: usize = 3;
/// The most elements of a variance, which takes each through exact accumulators.
const MOST_OF_SPREADS: usize = 128;

/// A function of the formula language that gives one value for a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// `sum`, `mean`, `nrm2`, `var` or `std`.
    Exact(Statistic),
    /// `max`.
    Max,
    /// `min`.
    Min,
    /// `argmax`.
    ArgMax,
    /// `argmin`.
    ArgMin,
    /// `any`.
    Any,
    /// `all`.
    All,
    /// `count_nonzero`.
    Count,
}

impl Reduction {
    /// The one with this first name.
    pub fn named(name: &str, ddof: u64) -> Option<Self> {
        Some(match name {
            "sum" => Self::Exact(Statistic::Sum),
            "mean" => Self::Exact(Statistic::Mean),
            "nrm2" => Self::Exact(Statistic::Norm),
            "var" => Self::Exact(Statistic::Variance(ddof)),
            "std" => Self::Exact(Statistic::Deviation(ddof)),
            "max" => Self::Max,
            "min" => Self::Min,
            "argmax" => Self::ArgMax,
            "argmin" => Self::ArgMin,
            "any" => Self::Any,
            "all" => Self::All,
            "count_nonzero" => Self::Count,
            _ => return None,
        })
    }

    fn is_spread(self) -> bool {
        matches!(self, Self::Exact(Statistic::Variance(_) | Statistic::Deviation(_)))
    }

    /// Its statistic, if so many lines of a type are taken side by side.
    fn across(self, operand: DType, lines: usize) -> Option<Statistic> {
        let Self::Exact(statistic @ (Statistic::Sum | Statistic::Mean)) = self else { return None };
        (operand.is_float() && lines >= LEAST_COLUMNS).then_some(statistic)
    }

    /// Whether [`reduce`] is quicker than a plan that has been made.
    #[inline]
    pub fn suits(self, x: &Array, axes: u64) -> bool {
        let lines = lines(x, axes);
        let most_elements = if self.is_spread() { MOST_OF_SPREADS } else { MOST_ELEMENTS };
        let most_lines = self.across(x.dtype(), lines).map_or(MOST_LINES, |_| MOST_COLUMNS);
        (1..=most_elements as u64).contains(&x.size()) && lines <= most_lines
    }

    /// Roughly the nanoseconds that [`reduce`] takes, if it takes the array.
    pub(crate) fn nanoseconds(self, x: &Array, axes: u64) -> Option<u64> {
        let lines = lines(x, axes);
        let an_element = if self.is_spread() { 10 } else { 1 };
        let a_line = self.across(x.dtype(), lines).map_or(20, |_| 5);
        let total =
            x.size().checked_mul(an_element)?.checked_add((lines as u64).checked_mul(a_line)?);
        total.filter(|_| x.size() > 0 && stored(x.dtype()).is_some())
    }

    fn dtype(self, operand: DType) -> DType {
        match (self, operand.kind()) {
            (Self::Max | Self::Min, _) | (Self::Exact(_), Kind::Float) => operand,
            (Self::Any | Self::All, _) => DType::Bool,
            (Self::Exact(Statistic::Sum), Kind::Unsigned) => DType::U64,
            (Self::Exact(Statistic::Sum) | Self::ArgMax | Self::ArgMin | Self::Count, _) => {
                DType::I64
            }
            (Self::Exact(_), _) => DType::F64,
        }
    }

    /// The result for a line of widened elements, which it may overwrite.
    fn of_line(self, line: &mut [u64], operand: DType) -> Element {
        let dtype = self.dtype(operand);
        let is_float = operand.is_float();
        let nonzero = |line: &[u64]| {
            let sign = if is_float { 1 << 63 } else { 0 };
            line.iter().filter(|&&word| word & !sign != 0).count()
        };
        let word = match self {
            Self::Exact(Statistic::Sum) if !is_float => {
                line.iter().copied().fold(0, u64::wrapping_add)
            }
            Self::Exact(statistic) => {
                if !is_float {
                    let from = wide(operand);
                    line.iter_mut().for_each(|word| *word = from.convert(Number::F64, *word));
                }
                let terms: &mut [f64] = bytemuck::cast_slice_mut(line);
                let quick = (statistic == Statistic::Norm && dtype == DType::F64).then(|| {
                    let terms =
                        RawVector::dense(terms.as_mut_ptr().cast::<[f64; 1]>(), terms.len());
                    // SAFETY: the vector is the slice, and the thread has the default rounding.
                    unsafe { blas::nrm2(host().isa, terms) }
                });
                quick
                    .flatten()
                    .unwrap_or_else(|| sums::statistic(statistic, dtype, terms))
                    .to_bits()
            }
            Self::Any => (nonzero(line) > 0).into(),
            Self::All => (nonzero(line) == line.len()).into(),
            Self::Count => nonzero(line) as u64,
            Self::Max | Self::Min | Self::ArgMax | Self::ArgMin => {
                let is_place = matches!(self, Self::ArgMax | Self::ArgMin);
                let keys = Keys {
                    number: wide(operand),
                    flip: if matches!(self, Self::Min | Self::ArgMin) { -1 } else { 0 },
                    zero: if is_place { 0.0 } else { -0.0 },
                };
                let place = host().isa.run(Greatest(line, keys));
                if is_place { place as u64 } else { line[place] }
            }
        };
        narrowed(word, dtype)
    }
}

/// The 64-bit type that holds every element of a type.
pub(super) fn wide(dtype: DType) -> Number {
    match dtype.kind() {
        Kind::Float | Kind::Complex => Number::F64,
        Kind::Unsigned => Number::U64,
        Kind::Bool | Kind::Signed => Number::I64,
    }
}

/// How an element of a real type other than a 16-bit float is read.
pub(super) fn stored(dtype: DType) -> Option<Number> {
    Some(match dtype {
        DType::F64 => Number::F64,
        DType::F32 => Number::F32,
        DType::I64 => Number::I64,
        DType::I32 => Number::I32,
        _ if dtype.kind() >= Kind::Float => return None,
        _ => dtype.in_memory(),
    })
}

/// The element of `dtype` for a word of its [`wide`] type. A NaN becomes the canonical one.
#[inline]
pub(super) fn narrowed(word: u64, dtype: DType) -> Element {
    let is_nan = f64::from_bits(word).is_nan();
    let bits = match dtype {
        DType::F64 if is_nan => 0x7ff8 << 48,
        DType::F32 if is_nan => 0x7fc0 << 16,
        DType::F32 => Number::F64.convert(Number::F32, word),
        _ => word & u64::MAX >> (64 - 8 * dtype.size()),
    };
    with_bits(dtype, bits.into())
}

/// Signed words in the order of the elements, or with `flip` in reverse. NaN is the greatest.
#[derive(Clone, Copy)]
struct Keys {
    number: Number,
    flip: i64,
    /// What is added to a float: +0 makes the two zeros tie.
    zero: f64,
}

/// The first place of the greatest key in a line that is not empty.
struct Greatest<'a>(&'a [u64], Keys);

impl Kernel for Greatest<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> usize {
        let Self(line, Keys { number, flip, zero }) = self;
        let sign = if number == Number::U64 { i64::MIN } else { 0 };
        let key = |word: u64| {
            if number != Number::F64 {
                return word as i64 ^ sign ^ flip;
            }
            let x = f64::from_bits(word) + zero;
            let bits = x.to_bits() as i64;
            if x.is_nan() { i64::MAX } else { bits ^ (bits >> 63 & i64::MAX) ^ flip }
        };
        let mut greatest = i64::MIN;
        for &word in line {
            greatest = greatest.max(key(word));
        }
        let mut first = usize::MAX;
        for (place, &word) in line.iter().enumerate() {
            first = first.min(if key(word) == greatest { place } else { usize::MAX });
        }
        first
    }
}

/// The number of results of a reduction along the axes whose bits are set.
#[inline]
fn lines(x: &Array, axes: u64) -> usize {
    let kept = x.shape().iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 0);
    kept.fold(1, |lines, (_, &extent)| lines.saturating_mul(extent as usize))
}

/// Reduces `x` along the axes whose bits are set in `axes`. With `keepdims`, those stay.
pub fn reduce(reduction: Reduction, x: &Array, axes: u64, keepdims: bool) -> Option<Value> {
    let operand = x.dtype();
    let number = stored(operand).filter(|_| x.size() > 0)?;
    let first = x.ready()?.cast_mut();
    let count = x.size() as usize;
    let size = operand.size();
    let is_reduced = |axis: &usize| axes >> axis & 1 == 1;
    let all = 0..x.shape().len();
    let kept = all.clone().filter(|axis| keepdims || !is_reduced(axis));
    let shape: Shape =
        kept.map(|axis| if is_reduced(&axis) { 1 } else { x.shape()[axis] }).collect();
    let lines = lines(x, axes);
    let across = reduction.across(operand, lines);
    let is_inner = |axis: &usize| is_reduced(axis) == across.is_none();
    let order = all.clone().rev().filter(is_inner).chain(all.rev().filter(|axis| !is_inner(axis)));
    let walk = Walk::of_axes(order.map(|axis| Axis {
        extent: x.shape()[axis] as usize,
        strides: [x.strides()[axis] as isize * size as isize, 0, 0, 0],
    }));

    let _rounding = DefaultRounding::enter();
    let mut room = MaybeUninit::<[u64; MOST_ELEMENTS * 3 / 2]>::uninit();
    let mut larger_room = Vec::<u64>::new();
    let words = if count <= MOST_ELEMENTS {
        room.as_mut_ptr().cast()
    } else {
        larger_room.try_reserve_exact(count.next_multiple_of(GROUP) * 3 / 2).ok()?;
        larger_room.as_mut_ptr()
    };
    // SAFETY: the room holds the words, and after them the elements in at most 32 bits each.
    let words = unsafe {
        if size == 8 {
            walk.transfer(Direction::Load, (0, first), 0..count, size, words.cast());
        } else {
            let padded = count.next_multiple_of(GROUP);
            let narrow = words.add(padded).cast::<u8>();
            narrow.add(count * size).write_bytes(0, (padded - count) * size);
            walk.transfer(Direction::Load, (0, first), 0..count, size, narrow);
            if operand == DType::Bool {
                (0..count).for_each(|place| *narrow.add(place) = (*narrow.add(place)).min(1));
            }
            let from = Span::from_raw(narrow, padded * size, false);
            let to = Span::from_raw(words.cast(), padded * 8, true);
            Routine::conversion(host().isa, number, wide(operand))?.run(|_| from, to, padded);
        }
        words.add(count).write_bytes(0, sums::LANES);
        std::slice::from_raw_parts_mut(words, count + sums::LANES)
    };
    if shape.is_empty() {
        return Some(Value::Element(reduction.of_line(&mut words[..count], operand)));
    }
    let dtype = reduction.dtype(operand);
    let result = Array::unfilled(dtype, &shape, Order::C, x.device()).ok()?;
    let mut to = result.ready_mut()?;
    // SAFETY: the result has an element for each line.
    let mut store = |element: Element| unsafe {
        write(&element, to);
        to = to.add(dtype.size());
    };
    if let Some(statistic) = across {
        let found = |value: f64| store(narrowed(value.to_bits(), dtype));
        sums::of_columns(
            statistic,
            dtype,
            bytemuck::cast_slice(words),
            [count / lines, lines],
            found,
        );
    } else {
        words[..count]
            .chunks_exact_mut(count / lines)
            .for_each(|line| store(reduction.of_line(line, operand)));
    }
    Some(Value::Array(result))
}
