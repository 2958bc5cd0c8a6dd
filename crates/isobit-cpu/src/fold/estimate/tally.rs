//! The state of the loops over the terms: a floating-point sum in each lane, and what bounds its error.
//!
//! f32 terms are added in f64. f64 terms are added with their rounding errors, which are summed apart
//! (Ogita, Rump and Oishi's `Sum2`). Beside the sum go the sum of the magnitudes, which bounds the
//! error, and the least magnitude, which often proves that there is none. That settles ties.

use isobit_math::exact_sum::Statistic;
use isobit_math::{Float, Lanes, Pair, Width};
use isobit_simd::Simd;

use super::{Fields, Terms};

/// What is added up, and whether its operands are f64. The loops are compiled for each.
#[derive(Clone, Copy)]
pub struct Form {
    pub terms: Terms,
    pub is_wide: bool,
}

impl Form {
    #[inline]
    pub fn new(statistic: Statistic, width: Width) -> Self {
        let terms = match statistic {
            Statistic::Dot => Terms::Products,
            _ if statistic.needs_squares() => Terms::WithSquares,
            _ => Terms::Values,
        };
        Self { terms, is_wide: width == Width::W64 }
    }

    /// Whether the loops keep the magnitudes as f32, which takes half the work.
    #[inline(always)]
    pub fn measures_in_single(self) -> bool {
        !self.is_wide && self.terms != Terms::Products
    }
}

/// The index of each field of a [`Tally`]. The low part of a pair follows the high one.
pub const SUM: usize = 0;
pub const SQUARES: usize = 2;
pub const MAGNITUDE: usize = 4;
pub const LEAST: usize = 5;

/// The state of each lane. The low parts stay 0 for f32 operands.
#[derive(Clone, Copy)]
pub struct Tally<D: Lanes> {
    pub sum: Pair<D>,
    pub squares: Pair<D>,
    /// The sum of the terms' magnitudes.
    pub magnitude: Float<D>,
    /// Just under the least magnitude but 0. It is not kept for products.
    pub least: Float<D>,
}

impl<D: Simd> Tally<D> {
    #[inline(always)]
    pub fn empty() -> Self {
        let zero = Pair::new(0.0, 0.0);
        Self { sum: zero, squares: zero, magnitude: 0.0.into(), least: f64::INFINITY.into() }
    }

    #[inline(always)]
    pub fn load(form: Form, fields: &Fields, lane: usize) -> Self {
        let mut tally = Self::empty();
        tally.sum.hi = fields.get(SUM, lane);
        tally.magnitude = fields.get(MAGNITUDE, lane);
        tally.least = fields.get(LEAST, lane);
        if form.is_wide {
            tally.sum.lo = fields.get(SUM + 1, lane);
        }
        if form.terms == Terms::WithSquares {
            tally.squares.hi = fields.get(SQUARES, lane);
            if form.is_wide {
                tally.squares.lo = fields.get(SQUARES + 1, lane);
            }
        }
        tally
    }

    /// Stores it, added to what is there if it `continues`.
    #[inline(always)]
    pub fn store(mut self, form: Form, fields: &mut Fields, lane: usize, continues: bool) {
        if continues {
            self = self.merged(form, Self::load(form, fields, lane));
        }
        fields.set(SUM, lane, self.sum.hi);
        fields.set(MAGNITUDE, lane, self.magnitude);
        fields.set(LEAST, lane, self.least);
        if form.is_wide {
            fields.set(SUM + 1, lane, self.sum.lo);
        }
        if form.terms == Terms::WithSquares {
            fields.set(SQUARES, lane, self.squares.hi);
            if form.is_wide {
                fields.set(SQUARES + 1, lane, self.squares.lo);
            }
        }
    }
}

impl<D: Lanes> Tally<D> {
    #[inline(always)]
    pub fn merged(mut self, form: Form, other: Self) -> Self {
        if form.is_wide {
            self.sum = self.sum + other.sum;
            self.squares = self.squares + other.squares;
        } else {
            self.sum.hi = self.sum.hi + other.sum.hi;
            self.squares.hi = self.squares.hi + other.squares.hi;
        }
        self.magnitude = self.magnitude + other.magnitude;
        self.least = self.least.at_most(other.least);
        self
    }

    /// Adds a term. The magnitudes of f32 values are left to [`measure`].
    #[inline(always)]
    pub fn add(&mut self, form: Form, x: Float<D>, y: Float<D>, spare: SpareAdder<D>) {
        match (form.terms, form.is_wide) {
            (Terms::Products, true) => {
                self.sum = spare.add_pair(self.sum, Pair::product(x, y));
                self.magnitude = self.magnitude + (x * y).abs();
            }
            (Terms::Products, false) => {
                self.sum.hi = x.fma(y, self.sum.hi);
                self.magnitude = self.magnitude + (x * y).abs();
            }
            (_, true) => {
                let top = spare.two_sum(self.sum.hi, x);
                self.sum = Pair::new(top.hi, self.sum.lo + top.lo);
                self.squares = spare.add_pair(self.squares, Pair::product(x, x));
                self.magnitude = spare.add(x.abs(), self.magnitude);
                self.least = lesser_magnitude(self.least, x);
            }
            (_, false) => {
                self.sum.hi = self.sum.hi + x;
                self.squares.hi = x.fma(x, self.squares.hi);
            }
        }
    }
}

/// The lesser of `least` and the float before `|x|`, unless `x` is 0.
#[inline(always)]
fn lesser_magnitude<L: Lanes>(least: Float<L>, x: Float<L>) -> Float<L> {
    // The encoding before that of 0 is a NaN, which is passed over.
    let before = x.abs().bits() - 1;
    least.at_most(before.as_float())
}

/// Takes a term into the sum of the magnitudes, and into their least.
#[inline(always)]
pub fn measure<L: Lanes>(x: Float<L>, magnitude: &mut Float<L>, least: &mut Float<L>) {
    *magnitude = *magnitude + x.abs();
    *least = lesser_magnitude(*least, x);
}

/// Adds in the multiply-add units, with a factor of 1 that the compiler cannot see. Many x86 cores have
/// two of those beside two adders, and these loops would leave them idle.
#[derive(Clone, Copy)]
pub struct SpareAdder<D: Lanes> {
    one: Float<D>,
    is_used: bool,
}

impl<D: Lanes> SpareAdder<D> {
    #[inline(always)]
    pub fn new(is_used: bool) -> Self {
        Self { one: std::hint::black_box(1.0).into(), is_used }
    }

    #[inline(always)]
    fn add(self, a: Float<D>, b: Float<D>) -> Float<D> {
        if self.is_used { a.fma(self.one, b) } else { a + b }
    }

    /// [`Pair::sum`], half of it here.
    #[inline(always)]
    fn two_sum(self, a: Float<D>, b: Float<D>) -> Pair<D> {
        let hi = a + b;
        let b_kept = hi - a;
        let a_kept = self.add(-b_kept, hi);
        Pair::new(hi, self.add(self.add(-a_kept, a), b - b_kept))
    }

    #[inline(always)]
    fn add_pair(self, a: Pair<D>, b: Pair<D>) -> Pair<D> {
        let top = self.two_sum(a.hi, b.hi);
        Pair::new(top.hi, a.lo + (top.lo + b.lo))
    }
}
