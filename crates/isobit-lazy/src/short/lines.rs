//! `+ - * /` of floats that lie evenly in memory, in one pass and with no recipe.
//!
//! A loop over rows or columns spends most of its time here. Recipes give the same bits.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::mem::MaybeUninit;

use isobit::DType;
use isobit_math::{DefaultRounding, Float, Int};
use isobit_simd::{Kernel, Simd};

use super::walk::{copy_run, with_unit};
use super::{Operator, Real, device_of, host};
use crate::Array;
use crate::argument::EXACT_INTEGER;
use crate::geometry::{Geometry, inline};

/// An operand.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    /// An array.
    Array(&'a Array),
    /// A number.
    Real(Real),
}

/// Elements that are `step` bytes apart.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Line {
    first: *mut u8,
    step: isize,
}

impl Line {
    /// That of a computed vector, or of an array that is dense in C order.
    #[inline(always)]
    fn of(array: &Array, size: isize) -> Option<Self> {
        let first = array.ready()?.cast_mut();
        if let &[stride] = array.strides() {
            return Some(Self { first, step: stride as isize * size });
        }
        let follows = |next: i64, (&extent, &stride): (&u64, &i64)| {
            (stride == next).then_some(next * extent as i64)
        };
        array.shape().iter().zip(array.strides()).rev().try_fold(1, follows)?;
        Some(Self { first, step: size })
    }

    /// Itself, with a step that the compiler cannot follow. It would otherwise keep an address for each
    /// lane of each line through a loop, and most of them in memory.
    #[inline(always)]
    fn opaque(self) -> Self {
        Self { step: black_box(self.step), ..self }
    }

    /// Whether `len` elements of each, which is some, reach no byte in common.
    #[inline(always)]
    fn is_apart_from(self, other: Self, len: usize, size: isize) -> bool {
        let reach = |line: Self| {
            let last = line.first.wrapping_offset(line.step * (len as isize - 1));
            line.first.min(last)..line.first.max(last).wrapping_offset(size)
        };
        reach(self).end <= reach(other).start || reach(other).end <= reach(self).start
    }
}

/// The bytes of an element, if the operator and the array's type and rank suit.
#[inline(always)]
fn element_size(operator: Operator, array: &Array) -> Option<isize> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let suits = matches!(operator, Add | Subtract | Multiply | Divide) && !array.shape().is_empty();
    match array.dtype() {
        DType::F64 if suits => Some(8),
        DType::F32 if suits => Some(4),
        _ => None,
    }
}

impl Term<'_> {
    /// Its line, if it has the shape of `model` or is a number, and leaves that its type. A number is
    /// put in `room`. The thread has the default rounding.
    #[inline(always)]
    fn line(self, model: &Array, size: isize, room: &mut u64) -> Option<Line> {
        let is_double = size == 8;
        let value = match self {
            Self::Array(array) => {
                let is_alike =
                    array.dtype() == model.dtype() && array.shape().iter().eq(model.shape());
                return Line::of(array, size).filter(|_| is_alike);
            }
            Self::Real(Real::Float(dtype, value)) if is_double || dtype != Some(DType::F64) => {
                value
            }
            Self::Real(Real::Integer(dtype, value))
                if (is_double || dtype.is_none())
                    && u128::from(value.unsigned_abs()) <= EXACT_INTEGER =>
            {
                value as f64
            }
            Self::Real(_) => return None,
        };
        *room = if is_double { value.to_bits() } else { (value as f32).to_bits().into() };
        Some(Line { first: std::ptr::from_mut(room).cast(), step: 0 })
    }
}

/// `x` with `y` as a new array, if one is an array whose size `suits`.
#[inline(always)]
pub fn combined(
    operator: Operator,
    x: Term,
    y: Term,
    suits: impl FnOnce(&Array) -> bool,
) -> Option<Array> {
    let (model, other) = match (x, y) {
        (Term::Array(x), Term::Array(y)) => (x, y),
        (Term::Array(only), _) | (_, Term::Array(only)) => (only, only),
        _ => return None,
    };
    let size = element_size(operator, model)?;
    if !suits(model) {
        return None;
    }
    let _rounding = DefaultRounding::enter();
    let [left, right] = &mut [0; 2];
    let x = x.line(model, size, left)?;
    let y = y.line(model, size, right)?;
    let len = model.size() as usize;
    let bytes = len as u64 * size as u64;
    let device = device_of([model, other]);
    let fill = |first| {
        // SAFETY: each line has so many elements, and the result is new.
        unsafe { Pass { x, y, out: Line { first, step: size }, len }.start(operator, size) }
    };
    let dtype = model.dtype();
    // A vector's geometry is made in registers.
    if model.shape().len() == 1 {
        Array::filled(|| Geometry::row_major(dtype, inline(&[len as u64])), bytes, device, fill)
    } else {
        Array::filled(|| Geometry::row_major(dtype, inline(model.shape())), bytes, device, fill)
    }
}

/// Sets `target` to itself with `y`, if its size `suits`. Gives whether it has.
#[inline(always)]
pub fn update(
    target: &Array,
    operator: Operator,
    y: Term,
    suits: impl FnOnce(&Array) -> bool,
) -> bool {
    let attempt = || {
        let size = element_size(operator, target).filter(|_| suits(target))?;
        let _rounding = DefaultRounding::enter();
        target.ready_mut()?;
        let out = Line::of(target, size).filter(|line| line.step != 0)?;
        let room = &mut 0;
        let y = y.line(target, size, room)?;
        let len = target.size() as usize;
        // SAFETY: each line has so many elements, and `y` is the target or lies apart from it.
        (y == out || y.is_apart_from(out, len, size))
            .then(|| unsafe { Pass { x: out, y, out, len }.start(operator, size) })
    };
    attempt().is_some()
}

/// Copies a vector into a writable one of its type and length that lies apart. Gives whether they are such.
#[inline(always)]
pub fn copy(target: &Array, source: &Array) -> bool {
    let attempt = || {
        let (&[len], &[own]) = (target.shape(), source.shape()) else { return None };
        let size = target.dtype().size();
        let to = Line::of(target, size as isize)?;
        let from = Line::of(source, size as isize)?;
        let suits = len == own && len > 0 && target.dtype() == source.dtype();
        // SAFETY: both have so many elements, and none in common.
        (suits && to.is_apart_from(from, len as usize, size as isize)).then(|| unsafe {
            with_unit!(size, Unit => copy_run::<Unit>((to.first, to.step), (from.first, from.step), len as usize))
        })
    };
    attempt().is_some()
}

struct Pass {
    x: Line,
    y: Line,
    out: Line,
    len: usize,
}

impl Pass {
    /// # Safety
    /// Each line has `len` floats of this size. An operand is `out`, or lies apart from it.
    #[inline(never)]
    unsafe fn start(&self, operator: Operator, size: isize) {
        fn with<const OPERATOR: u8>(pass: &Pass, size: isize) {
            match size {
                8 => host().isa.run(OnLanes::<OPERATOR, true>(pass)),
                _ => host().isa.run(OnLanes::<OPERATOR, false>(pass)),
            }
        }
        match operator {
            _ if self.len == 0 => {}
            Operator::Add => with::<b'+'>(self, size),
            Operator::Subtract => with::<b'-'>(self, size),
            Operator::Multiply => with::<b'*'>(self, size),
            _ => with::<b'/'>(self, size),
        }
    }

    /// # Safety
    /// The terms of [`Pass::start`], and the lines are not empty.
    #[inline(always)]
    unsafe fn on<L: Simd, const OPERATOR: u8>(&self) {
        let Self { x, y, out, len } = *self;
        // SAFETY: the caller's terms. Each register starts at or before `last`.
        unsafe {
            let Some(last) = len.checked_sub(L::LANES) else {
                let result = operate::<L, OPERATOR>(gather(x, 0, len), gather(y, 0, len));
                return scatter(result, out, 0, len);
            };
            // The step of 0 keeps a number's loads on a whole register of it.
            let [mut left, mut right] = [MaybeUninit::uninit(); 2];
            let x = Lanes::of::<L>(x, &mut left);
            let y = Lanes::of::<L>(y, &mut right);
            // The last register may overlap the one before it, so it is read before that is written.
            let tail = operate::<L, OPERATOR>(x.load(last), y.load(last));
            let mut at = 0;
            if x.is_whole && y.is_whole && out.step == lane_size::<L>() as isize {
                while at < last {
                    store(operate::<L, OPERATOR>(x.load_whole(at), y.load_whole(at)), out, at);
                    at += L::LANES;
                }
            }
            while at < last {
                store(operate::<L, OPERATOR>(x.load(at), y.load(at)), out, at);
                at += L::LANES;
            }
            store(tail, out, last);
        }
    }
}

/// Only [`Pass::start`] makes one.
struct OnLanes<'a, const OPERATOR: u8, const DOUBLE: bool>(&'a Pass);

impl<const OPERATOR: u8, const DOUBLE: bool> Kernel for OnLanes<'_, OPERATOR, DOUBLE> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        // SAFETY: the terms of `Pass::start`.
        unsafe { if DOUBLE { self.0.on::<D, OPERATOR>() } else { self.0.on::<S, OPERATOR>() } }
    }
}

#[inline(always)]
fn operate<L: Simd, const OPERATOR: u8>(x: Float<L>, y: Float<L>) -> Int<L> {
    let result = match OPERATOR {
        b'+' => x + y,
        b'-' => x - y,
        b'*' => x * y,
        _ => x / y,
    };
    result.canonical()
}

const fn lane_size<L: Simd>() -> usize {
    if L::DOUBLE { 8 } else { 4 }
}

/// An operand's line, and whether a register of it is one load.
#[derive(Clone, Copy)]
struct Lanes {
    line: Line,
    is_whole: bool,
}

impl Lanes {
    /// # Safety
    /// The line has an element, and `room` outlives the result.
    #[inline(always)]
    unsafe fn of<L: Simd>(line: Line, room: &mut MaybeUninit<L::I>) -> Self {
        if line.step != 0 {
            return Self { line, is_whole: line.step == lane_size::<L>() as isize };
        }
        // SAFETY: the caller's terms.
        let first = room.write(unsafe { gather::<L>(line, 0, 1) }.bits().0);
        Self { line: Line { first: std::ptr::from_mut(first).cast(), step: 0 }, is_whole: true }
    }

    /// # Safety
    /// The line has a register's elements from `at` on.
    #[inline(always)]
    unsafe fn load<L: Simd>(self, at: usize) -> Float<L> {
        // SAFETY: the caller's terms.
        unsafe {
            let backwards = -(lane_size::<L>() as isize);
            if self.line.step == backwards {
                // With a constant step, the loads become one and a shuffle.
                let first = black_box(self.line.first.offset(at as isize * backwards));
                return gather(Line { first, step: backwards }, 0, L::LANES);
            } else if !self.is_whole {
                return gather(self.line.opaque(), at, L::LANES);
            }
            self.load_whole(at)
        }
    }

    /// # Safety
    /// As for [`Lanes::load`], and it `is_whole`.
    #[inline(always)]
    unsafe fn load_whole<L: Simd>(self, at: usize) -> Float<L> {
        // SAFETY: the caller's terms.
        unsafe {
            let first = self.line.first.offset(at as isize * self.line.step);
            Int::<L>(first.cast::<L::I>().read_unaligned()).as_float()
        }
    }
}

/// `count` elements from `at` on. The last stands in for any more.
///
/// # Safety
/// The line has them, and `count` is from 1 to a register's.
#[inline(always)]
unsafe fn gather<L: Simd>(line: Line, at: usize, count: usize) -> Float<L> {
    let mut lanes = MaybeUninit::<L::I>::uninit();
    // SAFETY: the caller's terms, and each lane is written.
    unsafe {
        let first = line.first.offset(at as isize * line.step);
        for lane in 0..L::LANES {
            let from = first.offset(lane.min(count - 1) as isize * line.step);
            if L::DOUBLE {
                lanes
                    .as_mut_ptr()
                    .cast::<f64>()
                    .add(lane)
                    .write(from.cast::<f64>().read_unaligned());
            } else {
                lanes
                    .as_mut_ptr()
                    .cast::<f32>()
                    .add(lane)
                    .write(from.cast::<f32>().read_unaligned());
            }
        }
        Int::<L>(lanes.assume_init()).as_float()
    }
}

/// # Safety
/// The line has `count` elements from `at` on, and that is at most a register's.
#[inline(always)]
unsafe fn scatter<L: Simd>(lanes: Int<L>, line: Line, at: usize, count: usize) {
    let size = lane_size::<L>();
    for lane in 0..count {
        // SAFETY: the caller's terms.
        unsafe {
            let from = (&raw const lanes.0).cast::<u8>().add(lane * size);
            line.first
                .offset((at + lane) as isize * line.step)
                .copy_from_nonoverlapping(from, size);
        }
    }
}

/// # Safety
/// The line has a register's elements from `at` on.
#[inline(always)]
unsafe fn store<L: Simd>(lanes: Int<L>, line: Line, at: usize) {
    // SAFETY: the caller's terms.
    unsafe {
        if line.step == lane_size::<L>() as isize {
            line.first.add(at * lane_size::<L>()).cast::<L::I>().write_unaligned(lanes.0);
        } else {
            scatter(lanes, line.opaque(), at, L::LANES);
        }
    }
}
