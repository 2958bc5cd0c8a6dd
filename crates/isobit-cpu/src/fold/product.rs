//! The product of floats in its fixed order, with the exponent kept apart so that nothing overflows
//! on the way.

use std::ops::{Mul, Range};

use isobit_ir::Fold;
use isobit_math::exact::{frexp_exponent, frexp_fraction, ldexp};
use isobit_math::{Float, Int, Scalar32, Scalar64, Width};

use super::Words;

/// `fraction * 2^exponent`. The fraction's magnitude is within `2^±120`, or it is 0, infinite or NaN.
#[derive(Clone, Copy, Debug)]
struct Scaled {
    fraction: f64,
    exponent: i64,
}

/// Two magnitudes in this range have a normal product even in f32, so scaling would change no bit.
const MODERATE: Range<f64> = 1.0 / (1_u64 << 60) as f64..(1_u64 << 60) as f64;

const ONE: Scaled = Scaled { fraction: 1.0, exponent: 0 };

impl Scaled {
    fn of(x: f64, exponent: i64) -> Self {
        let x = Float::<Scalar64>(x);
        Self { fraction: frexp_fraction(x).0, exponent: exponent + frexp_exponent(x).0 }
    }

    fn times(self, other: Self, width: Width) -> Self {
        Self::of(product(self.fraction, other.fraction, width), self.exponent + other.exponent)
    }
}

/// One rounding, to a float of this `width`. A product of two f32 is exact in f64.
#[inline]
fn product(a: f64, b: f64, width: Width) -> f64 {
    if width == Width::W64 { a * b } else { ((a * b) as f32).into() }
}

/// Multiplies `fraction` by the first of `factors` for as long as it needs no scaling, and gives their
/// number. `narrowed` converts it to their type, which holds it.
fn unscaled<F>(fraction: &mut f64, factors: &[F], narrowed: fn(f64) -> F) -> usize
where
    F: Copy + Into<f64> + Mul<Output = F>,
{
    // No scale changes 0, an infinity or NaN.
    let is_settled = !fraction.is_normal();
    let mut running = narrowed(*fraction);
    let mut count = 0;
    for &factor in factors {
        let next = running * factor;
        if !is_settled && !MODERATE.contains(&next.into().abs()) {
            break;
        }
        running = next;
        count += 1;
    }
    *fraction = running.into();
    count
}

#[derive(Clone, Copy, Debug)]
pub struct OrderedProduct {
    blocks: Scaled,
    current: Scaled,
    width: Width,
}

impl OrderedProduct {
    pub fn new(width: Width) -> Self {
        Self { blocks: ONE, current: ONE, width }
    }

    /// Multiplies by the element with this index.
    #[inline]
    pub fn push(&mut self, x: f64, index: u64) {
        if index.is_multiple_of(Fold::PRODUCT_BLOCK) {
            self.blocks = self.blocks.times(std::mem::replace(&mut self.current, ONE), self.width);
        }
        if MODERATE.contains(&x.abs()) && MODERATE.contains(&self.current.fraction.abs()) {
            self.current.fraction = product(self.current.fraction, x, self.width);
        } else {
            self.current = self.current.times(Scaled::of(x, 0), self.width);
        }
    }

    /// [`OrderedProduct::push`] for neighbouring elements, of which the first has this index.
    pub fn push_all(&mut self, words: Words, first: u64) {
        let mut done = 0;
        while done < words.count() {
            let index = first + done as u64;
            self.push(words.float(done), index);
            done += 1;
            let left_in_block = (Fold::PRODUCT_BLOCK - 1 - index % Fold::PRODUCT_BLOCK) as usize;
            let fraction = &mut self.current.fraction;
            done += match words.part(done, left_in_block.min(words.count() - done)) {
                Words::Narrow(words) => {
                    unscaled(fraction, bytemuck::cast_slice(words), |x| x as f32)
                }
                Words::Wide(words) => unscaled(fraction, bytemuck::cast_slice(words), |x| x),
            };
        }
    }

    pub fn result(&self) -> i64 {
        let Scaled { fraction, exponent } = self.blocks.times(self.current, self.width);
        let exponent = exponent.clamp(-4000, 4000);
        match self.width {
            Width::W64 => ldexp(Float::<Scalar64>(fraction), Int(exponent)).canonical().0,
            Width::W32 => {
                ldexp(Float::<Scalar32>(fraction as f32), Int(exponent as i32)).canonical().0.into()
            }
        }
    }
}
