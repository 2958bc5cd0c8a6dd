//! Conversions between the types of words.

use isobit_math::Number::{self, F32, F64, I32, I64, U32, U64};
use isobit_math::Width;

use super::vector::Parts;
use super::{Builder, Vector};
use crate::fallback::Work;
use crate::instruction::{Comparison, Node, Operation, Parity, Shift};

/// The encoding of `1.5 * 2^52`. An f64 near it holds an integer below `2^51` in its low bits.
const SHIFTER: u64 = 0x4338 << 48;

/// `2^power`.
fn two_to(power: u32) -> f64 {
    (1_u128 << power) as f64
}

impl Builder {
    /// What [`Number::convert`] gives, between types of 32 or 64 bits.
    pub fn convert(&mut self, from: Number, to: Number, x: Vector) -> Vector {
        assert!(!x.is_mask() && from.size() == x.width().size() && to.size() >= 4);
        match (from, to) {
            _ if from.size() == to.size() && from.is_float() == to.is_float() => x,
            (I32, I64 | U64) => self.by_instruction(I32, I64, x),
            (U32, I64 | U64) => self.by_instruction(U32, U64, x),
            (I64 | U64, I32 | U32) => self.by_instruction(U64, U32, x),
            (F32 | F64 | I32, F32 | F64) => self.by_instruction(from, to, x),
            (F32, I32) => self.saturated(from, to, x),
            (F32, _) => {
                let wide = self.by_instruction(F32, F64, x);
                self.convert(F64, to, wide)
            }
            (F64, I32) => {
                let inside = self.clamped(x, i32::MIN.into(), i32::MAX.into());
                self.by_instruction(F64, I32, inside)
            }
            (F64, U32) => {
                let inside = self.clamped(x, 0.0, u32::MAX.into());
                let whole = self.each(Operation::Trunc, &[inside]);
                let wide = self.whole_to_small(whole);
                self.by_instruction(U64, U32, wide)
            }
            (F64, _) if self.converts(from, to) => self.saturated(from, to, x),
            (F64, _) => self.hoisted(&[x], |builder| builder.wide_integer_of(to, x)),
            _ if self.converts(from, to) => self.by_instruction(from, to, x),
            (U32, F64) => {
                let wide = self.by_instruction(U32, U64, x);
                self.small_to_float(wide)
            }
            (U32, _) => self.halves_to_single(x),
            (_, F64) => self.halves_to_double(from, x),
            _ => self.hoisted(&[x], |builder| builder.fall_back(Work::Conversion(from, to), &[x])),
        }
    }

    fn converts(&self, from: Number, to: Number) -> bool {
        self.supports(Operation::Convert(from, to), Width::holding(from.size()))
    }

    fn by_instruction(&mut self, from: Number, to: Number, x: Vector) -> Vector {
        let convert = Operation::Convert(from, to);
        let width = x.width();
        if from.size() == to.size() {
            return self.each(convert, &[x]);
        }
        if width == Width::W64 {
            let parts = Parts::from_slice(self.parts_of(x));
            let halves: Parts =
                parts.iter().map(|&part| self.node(convert, width, &[part])).collect();
            return self.joined_halves(x.lanes(), &halves);
        }
        let half = self.target.vector_bytes() / 2;
        self.words_from(Width::W64, x.lanes(), |builder, at| {
            let mut part = builder.part(x, at / 2);
            if at % 2 == 1 {
                part = builder.interleave(half, Parity::Odd, part, part);
            }
            builder.node(convert, width, &[part])
        })
    }

    /// The 32-bit words in the low halves of some registers.
    pub(super) fn joined_halves(&mut self, lanes: usize, halves: &[Node]) -> Vector {
        let half = self.target.vector_bytes() / 2;
        self.words_from(Width::W32, lanes, |builder, at| {
            builder.interleave(
                half,
                Parity::Even,
                halves[2 * at],
                halves[(2 * at + 1) % halves.len()],
            )
        })
    }

    /// The nearest float to an integer: any of 32 bits, or one of 64 bits below `2^51` in magnitude.
    pub(super) fn small_to_float(&mut self, x: Vector) -> Vector {
        match x.width() {
            Width::W32 => self.by_instruction(I32, F32, x),
            Width::W64 if self.converts(I64, F64) => self.by_instruction(I64, F64, x),
            Width::W64 => {
                let shifted = self.each_with(Operation::IntAdd, x, SHIFTER);
                self.each_with(Operation::Sub, shifted, SHIFTER)
            }
        }
    }

    /// The reverse, for a whole number.
    pub(super) fn whole_to_small(&mut self, x: Vector) -> Vector {
        match x.width() {
            Width::W32 => self.by_instruction(F32, I32, x),
            Width::W64 if self.converts(F64, I64) => self.by_instruction(F64, I64, x),
            Width::W64 => {
                let shifted = self.each_with(Operation::Add, x, SHIFTER);
                self.each_with(Operation::IntSub, shifted, SHIFTER)
            }
        }
    }

    /// The mask of `a < b`, on floats.
    fn is_less(&mut self, a: Vector, b: Vector) -> Vector {
        self.each(Operation::Compare(Comparison::Lt), &[a, b])
    }

    /// `value` where `x` is a number, and 0 where it is NaN.
    fn unless_nan(&mut self, x: Vector, value: Vector) -> Vector {
        let is_number = self.each(Operation::Compare(Comparison::Eq), &[x, x]);
        self.each(Operation::Keep, &[is_number, value])
    }

    /// The float `x`, or `low` where that is larger or `x` is NaN.
    fn at_least(&mut self, x: Vector, low: f64) -> Vector {
        let low = self.float(x.width(), low);
        let is_above = self.is_less(low, x);
        self.select(is_above, x, low)
    }

    /// `x` within two limits, and 0 for NaN.
    fn clamped(&mut self, x: Vector, low: f64, high: f64) -> Vector {
        let raised = self.at_least(x, low);
        let high = self.float(x.width(), high);
        let is_below = self.is_less(raised, high);
        let inside = self.select(is_below, raised, high);
        self.unless_nan(x, inside)
    }

    /// A float as an integer of its own width.
    fn saturated(&mut self, from: Number, to: Number, x: Vector) -> Vector {
        let width = x.width();
        let bits = width.bits() as u32 - u32::from(to.is_signed());
        let raised = self.at_least(x, if to.is_signed() { -two_to(bits) } else { 0.0 });
        let integer = self.by_instruction(from, to, raised);
        let limit = self.float(width, two_to(bits));
        let fits = self.is_less(raised, limit);
        let largest = self.constant(width, u64::MAX >> (64 - bits));
        let inside = self.select(fits, integer, largest);
        self.unless_nan(x, inside)
    }

    /// An f64 as a 64-bit integer, with no instruction for it. Large ones are rare.
    fn wide_integer_of(&mut self, to: Number, x: Vector) -> Vector {
        let signed = if to.is_signed() { x } else { self.at_least(x, 0.0) };
        let number = self.unless_nan(x, signed);
        let whole = self.each(Operation::Trunc, &[number]);
        let usual = self.whole_to_small(whole);
        let magnitude = self.each_with(Operation::And, whole, u64::MAX >> 1);
        let limit = self.float(Width::W64, two_to(50));
        let is_large = self.is_less(limit, magnitude);
        self.unless_rare(is_large, usual, Work::Conversion(F64, to), &[x])
    }

    /// A u32 as an f32. Each half converts exactly, so their sum rounds once.
    fn halves_to_single(&mut self, x: Vector) -> Vector {
        let high = self.each(Operation::ShiftBy(Shift::Right, 16), &[x]);
        let low = self.each_with(Operation::And, x, 0xffff);
        let operands = [
            self.small_to_float(high),
            self.float(Width::W32, two_to(16)),
            self.small_to_float(low),
        ];
        self.each(Operation::FMA, &operands)
    }

    /// A 64-bit integer as an f64. The halves become the fractions of `2^84` and `2^52`. Taking those
    /// away from the first is exact, so adding the second rounds once.
    fn halves_to_double(&mut self, from: Number, x: Vector) -> Vector {
        // Flipping the sign bit adds 2^63.
        let (flip, bias) = if from.is_signed() { (1 << 31, two_to(63)) } else { (0, 0.0) };
        let high = self.each(Operation::ShiftBy(Shift::Right, 32), &[x]);
        let high = self.each_with(Operation::Xor, high, two_to(84).to_bits() | flip);
        let low = self.each_with(Operation::And, x, u32::MAX.into());
        let low = self.each_with(Operation::Or, low, two_to(52).to_bits());
        let excess = two_to(84) + bias + two_to(52);
        let high = self.each_with(Operation::Sub, high, excess.to_bits());
        self.each(Operation::Add, &[high, low])
    }
}
