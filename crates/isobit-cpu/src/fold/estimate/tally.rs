//! The loops over the terms: a floating-point sum in each lane, and what bounds its error.
//!
//! f32 terms are added in f64. f64 terms are added with their rounding errors, which are summed apart
//! (Ogita, Rump and Oishi's `Sum2`). Beside the sum go the sum of the magnitudes, which bounds the
//! error, and the least magnitude, which often proves that there is none. That settles ties.

use isobit_math::{Float, Int, Pair};
use isobit_simd::{Kernel, Simd, prefetch};

use super::{Fields, MOST_LANES, Terms};
use crate::fold::{Word, widened};

/// What is added up, and whether its operands are f64. The loops are compiled for each.
#[derive(Clone, Copy)]
pub struct Form {
    pub terms: Terms,
    pub is_wide: bool,
}

/// The index of each field of a [`Tally`]. The low part of a pair follows the high one.
pub const SUM: usize = 0;
pub const SQUARES: usize = 2;
pub const MAGNITUDE: usize = 4;
pub const LEAST: usize = 5;

/// The state of each lane. The low parts stay 0 for f32 operands.
#[derive(Clone, Copy)]
pub struct Tally<D: Simd> {
    pub sum: Pair<D>,
    pub squares: Pair<D>,
    /// The sum of the terms' magnitudes.
    pub magnitude: Float<D>,
    /// Just under the least magnitude but 0. It is not kept for products.
    pub least: Float<D>,
}

impl<D: Simd> Tally<D> {
    #[inline(always)]
    fn empty() -> Self {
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
    fn store(mut self, form: Form, fields: &mut Fields, lane: usize, continues: bool) {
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

    #[inline(always)]
    fn merged(mut self, form: Form, other: Self) -> Self {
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

    /// Adds a term. The magnitudes of f32 values are left to [`Sweep`].
    #[inline(always)]
    fn add(&mut self, form: Form, x: Float<D>, y: Float<D>, spare: SpareAdder<D>) {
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
fn lesser_magnitude<L: Simd>(least: Float<L>, x: Float<L>) -> Float<L> {
    // The encoding before that of 0 is a NaN, which is passed over.
    let before = x.abs().bits() - 1;
    least.at_most(before.as_float())
}

/// Adds in the multiply-add units, with a factor of 1 that the compiler cannot see. Many x86 cores have
/// two of those beside two adders, and these loops would leave them idle.
#[derive(Clone, Copy)]
struct SpareAdder<D: Simd>(Float<D>);

impl<D: Simd> SpareAdder<D> {
    #[inline(always)]
    fn new() -> Self {
        Self(std::hint::black_box(1.0).into())
    }

    #[inline(always)]
    fn add(self, a: Float<D>, b: Float<D>) -> Float<D> {
        if cfg!(target_arch = "x86_64") && D::LANES > 1 { a.fma(self.0, b) } else { a + b }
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

/// Zeros and then ones, from which a mask is loaded.
const fn edge<T: Copy>(zero: T, ones: T) -> [T; 2 * MOST_LANES] {
    let mut words = [zero; 2 * MOST_LANES];
    let mut index = MOST_LANES;
    while index < words.len() {
        words[index] = ones;
        index += 1;
    }
    words
}
static NARROW_EDGE: [i32; 2 * MOST_LANES] = edge(0, -1);
static WIDE_EDGE: [i64; 2 * MOST_LANES] = edge(0, -1);

/// The tallies of `S::LANES` lanes, in registers.
struct Sweep<S: Simd, D: Simd> {
    halves: [Tally<D>; 2],
    /// These are for f32 values, which take half the work in their own lanes.
    magnitude: Float<S>,
    least: Float<S>,
    spare: SpareAdder<D>,
}

impl<S: Simd, D: Simd> Sweep<S, D> {
    /// The vectors of f64 that have `S::LANES` lanes.
    const HALVES: usize = S::LANES / D::LANES;

    #[inline(always)]
    fn new(spare: SpareAdder<D>) -> Self {
        let halves = [Tally::empty(); 2];
        Self { halves, magnitude: 0.0.into(), least: f64::INFINITY.into(), spare }
    }

    /// Adds a term to each lane but the first `skipped`.
    #[inline(always)]
    fn add<W: Word>(&mut self, form: Form, x: &[W], y: &[W], skipped: Option<usize>) {
        for half in 0..Self::HALVES {
            let lane = half * D::LANES;
            let keep = match skipped {
                Some(skipped) => D::load(&WIDE_EDGE[MOST_LANES - skipped + lane..]),
                None => Int::from(-1),
            };
            let x = (widened::<D, W>(&x[lane..]).bits() & keep).as_float();
            let y = (widened::<D, W>(&y[lane..]).bits() & keep).as_float();
            self.halves[half].add(form, x, y, self.spare);
        }
        if !form.is_wide {
            let keep = match skipped {
                Some(skipped) => S::load(&NARROW_EDGE[MOST_LANES - skipped..]),
                None => Int::from(-1),
            };
            // Only products have a second operand. Otherwise `y` is `x` by another name, and loading
            // it again is faster than the shuffles that would spare the load.
            let x = (S::load(y) & keep).as_float();
            self.magnitude = self.magnitude + x.abs();
            self.least = lesser_magnitude(self.least, x);
        }
    }

    #[inline(always)]
    fn finish(mut self, form: Form) -> [Tally<D>; 2] {
        if !form.is_wide && form.terms != Terms::Products {
            let mut magnitudes = [0_i32; MOST_LANES];
            let mut leasts = [0_i32; MOST_LANES];
            S::store(&mut magnitudes, self.magnitude.bits());
            S::store(&mut leasts, self.least.bits());
            for half in 0..Self::HALVES {
                self.halves[half].magnitude = widened(&magnitudes[half * D::LANES..]);
                self.halves[half].least = widened(&leasts[half * D::LANES..]);
            }
        }
        self.halves
    }
}

/// Prefetches as much as one step of a sweep reads, from `ahead` bytes after `x`.
#[inline(always)]
fn request<S: Simd, W>(x: &[W], ahead: usize) {
    for line in 0..(S::LANES * size_of::<W>()).div_ceil(isobit_simd::LINE) {
        prefetch(
            x.as_ptr().cast::<u8>().wrapping_add(ahead).wrapping_add(line * isobit_simd::LINE),
        );
    }
}

/// How the terms lie.
#[derive(Clone, Copy)]
pub enum Arrangement {
    /// Rows of `length` terms, at least `S::LANES`. Each fills `D::LANES` lanes, as row `first` onwards.
    Rows { first: usize, length: usize },
    /// `depth` terms for each of `lanes` lanes, with `pitch` words from one to the next. A last group
    /// of `S::LANES` that is not whole overlaps the one before, and is stored after it.
    Band { lanes: usize, depth: usize, pitch: usize },
}

/// Tallies some terms.
pub struct AddTerms<'a, W> {
    pub terms: Terms,
    pub arrangement: Arrangement,
    pub x: &'a [W],
    pub y: &'a [W],
    /// The bytes from a term to what is prefetched while it is added.
    pub ahead: usize,
    pub tallies: &'a mut Fields,
    /// Whether the tallies already hold terms.
    pub continues: bool,
}

impl<W: Word> Kernel for AddTerms<'_, W> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        match self.terms {
            Terms::Values => self.add::<S, D>(Terms::Values),
            Terms::WithSquares => self.add::<S, D>(Terms::WithSquares),
            Terms::Products => self.add::<S, D>(Terms::Products),
        }
    }
}

impl<W: Word> AddTerms<'_, W> {
    #[inline(always)]
    fn add<S: Simd, D: Simd>(self, terms: Terms) {
        let Self { x, y, ahead, tallies, continues, .. } = self;
        let form = Form { terms, is_wide: size_of::<W>() == 8 };
        let y = &y[..x.len()];
        let spare = SpareAdder::new();
        match self.arrangement {
            Arrangement::Rows { first, length } => {
                for (row, (x, y)) in x.chunks_exact(length).zip(y.chunks_exact(length)).enumerate()
                {
                    let mut sweep = Sweep::<S, D>::new(spare);
                    for (x, y) in x.chunks_exact(S::LANES).zip(y.chunks_exact(S::LANES)) {
                        request::<S, W>(x, ahead);
                        sweep.add(form, x, y, None);
                    }
                    if let left @ 1.. = length % S::LANES {
                        let last = length - S::LANES;
                        sweep.add(form, &x[last..], &y[last..], Some(S::LANES - left));
                    }
                    let [low, high] = sweep.finish(form);
                    low.merged(form, high).store(
                        form,
                        tallies,
                        (first + row) * D::LANES,
                        continues,
                    );
                }
            }
            Arrangement::Band { lanes, depth, pitch } => {
                for lane in (0..lanes).step_by(S::LANES) {
                    let mut sweep = Sweep::<S, D>::new(spare);
                    let mut start = lane.min(lanes.saturating_sub(S::LANES));
                    for _ in 0..depth {
                        let (x, y) = (&x[start..][..S::LANES], &y[start..][..S::LANES]);
                        request::<S, W>(x, ahead);
                        sweep.add(form, x, y, None);
                        start += pitch;
                    }
                    let halves = sweep.finish(form);
                    for (half, tally) in halves.iter().enumerate().take(Sweep::<S, D>::HALVES) {
                        tally.store(form, tallies, lane + half * D::LANES, continues);
                    }
                }
            }
        }
    }
}

/// Merges the `D::LANES` lanes of each of so many rows into one, by halving all the rows together.
pub struct MergeRows<'a> {
    pub form: Form,
    pub tallies: &'a mut Fields,
    pub rows: usize,
}

impl Kernel for MergeRows<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let Self { form, tallies, rows } = self;
        let pairs = if form.terms == Terms::WithSquares { &[SUM, SQUARES][..] } else { &[SUM] };
        for level in (0..D::LANES.ilog2()).rev() {
            for lane in (0..rows << level).step_by(D::LANES) {
                for &field in pairs {
                    let [a, b] = neighbours::<D>(tallies, field, lane);
                    if form.is_wide {
                        let [a_low, b_low] = neighbours::<D>(tallies, field + 1, lane);
                        let sum = Pair::new(a, a_low) + Pair::new(b, b_low);
                        tallies.set(field, lane, sum.hi);
                        tallies.set(field + 1, lane, sum.lo);
                    } else {
                        tallies.set(field, lane, a + b);
                    }
                }
                let [a, b] = neighbours::<D>(tallies, MAGNITUDE, lane);
                tallies.set(MAGNITUDE, lane, a + b);
                let [a, b] = neighbours::<D>(tallies, LEAST, lane);
                tallies.set(LEAST, lane, a.at_most(b));
            }
        }
    }
}

/// The even lanes and the odd ones from `2 * lane` on. It compiles to two shuffles.
#[inline(always)]
fn neighbours<D: Simd>(fields: &Fields, field: usize, lane: usize) -> [Float<D>; 2] {
    let mut both = [0_i64; MOST_LANES];
    D::store(&mut both, fields.get::<D>(field, 2 * lane).bits());
    D::store(&mut both[D::LANES..], fields.get::<D>(field, 2 * lane + D::LANES).bits());
    let mut even = [0; MOST_LANES / 2];
    let mut odd = [0; MOST_LANES / 2];
    for index in 0..D::LANES {
        even[index] = both[2 * index];
        odd[index] = both[2 * index + 1];
    }
    [D::load_float(&even), D::load_float(&odd)]
}
