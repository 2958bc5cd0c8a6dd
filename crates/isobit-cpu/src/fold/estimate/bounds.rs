//! From a tally to a sum with a bound on its error, and from that to a correctly rounded statistic.
//!
//! Bounds are themselves rounded. [`interval`] doubles them, which covers that. An overflow, an
//! infinity or a NaN anywhere makes a bound or a low part infinite or NaN, and so the result doubtful.

use isobit_math::exact_sum::Statistic;
use isobit_math::exact_sum::running::{SMALL_PRODUCT, UNSETTLED};
use isobit_math::{Float, Mask, Pair};
use isobit_simd::{Kernel, Simd};

use super::tally::{Form, Tally};
use super::{Fields, MOST_LANES, Terms};

/// `2^-53`: the most that one rounding changes an f64, as a part of it.
const UNIT: f64 = f64::EPSILON / 2.0;
/// The same for a few operations on pairs, with room to spare.
const PAIR_UNIT: f64 = 1024.0 * UNIT * UNIT;

/// A number that is within `error` of `value`.
#[derive(Clone, Copy)]
struct Bounded<D: Simd> {
    value: Pair<D>,
    error: Float<D>,
}

impl<D: Simd> Bounded<D> {
    /// The sum of both. It has no error if they have none and a pair holds it.
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let high = Pair::sum(self.value.hi, other.value.hi);
        let low = Pair::sum(self.value.lo, other.value.lo);
        let rest = Pair::sum(low.hi, high.lo);
        let error = self.error + other.error + (low.lo.abs() + rest.lo.abs());
        Self { value: Pair::new(high.hi, rest.hi), error }
    }

    #[inline(always)]
    fn normalized(self) -> Self {
        Self { value: Pair::sum(self.value.hi, self.value.lo), ..self }
    }

    /// As one float, and its error.
    #[inline(always)]
    fn as_one(self) -> (Float<D>, Float<D>) {
        let Pair { hi, lo } = self.normalized().value;
        (hi, self.error + lo.abs())
    }

    #[inline(always)]
    fn is_zero(self) -> Mask<D> {
        self.value.hi.eq(0.0) & self.error.eq(0.0)
    }

    /// Over a whole number. Both residuals are exact, so a quotient that is a tie has no error.
    #[inline(always)]
    fn over(self, count: f64) -> Self {
        let hi = self.value.hi / count;
        let rest = Pair::sum((-hi).fma(count, self.value.hi), self.value.lo);
        let lo = rest.hi / count;
        let error = (-lo).fma(count, rest.hi).abs() + rest.lo.abs() + self.error;
        let error = error.eq(0.0).select(0.0, error.fma(1.0 / count, SMALL_PRODUCT));
        Self { value: Pair::new(hi, lo), error }
    }

    /// The square root, from `|sqrt(a) - sqrt(b)| <= |a - b| / sqrt(a)`.
    #[inline(always)]
    fn root(self) -> Self {
        let value = self.value.sqrt();
        Self { value, error: value.hi.fma(PAIR_UNIT, self.error / value.hi) }
    }

    /// 0 with no error where `mask` holds.
    #[inline(always)]
    fn zero_where(self, mask: Mask<D>) -> Self {
        let value = Pair::select(mask, Pair::new(0.0, 0.0), self.value);
        Self { value, error: mask.select(0.0, self.error) }
    }
}

/// The sum of the terms and that of their squares.
#[derive(Clone, Copy)]
struct Totals<D: Simd>([Bounded<D>; 2]);

impl<D: Simd> Totals<D> {
    /// What a tally stands for, if no term went through more than `height` additions, 4 or more.
    #[inline(always)]
    fn of(tally: Tally<D>, form: Form, height: f64) -> Self {
        let Tally { sum, squares, magnitude, least } = tally;
        // The errors of the high part come to `height * UNIT * magnitude` at most. With f64 operands the
        // low part is their sum, in which each is rounded `2 * height + 2` times at most.
        let first_order = height * UNIT;
        let relative = if form.is_wide { 4.0 * first_order * first_order } else { first_order };
        // Every partial sum is a multiple of the last place of the least term. Nothing is rounded
        // while the part that is added plainly stays below 2^53 of those.
        let is_exact = match form.is_wide {
            true => (magnitude * (2.0 * height)).lt(least * (1.0 / UNIT)),
            // An f64 has 29 bits more than an f32, in which the magnitudes were added.
            false => magnitude.lt(least * (0.999 * f64::from(1 << 29))),
        };
        let underflow = if form.is_wide { SMALL_PRODUCT } else { 0.0 };
        let error = match form.terms {
            Terms::Products => magnitude.fma(relative, underflow),
            _ => is_exact.select(0.0, magnitude * relative),
        };
        let squares_error = magnitude.eq(0.0).select(0.0, squares.hi.fma(relative, underflow));
        Self([Bounded { value: sum, error }, Bounded { value: squares, error: squares_error }])
    }

    #[inline(always)]
    fn load(fields: &Fields, lane: usize) -> Self {
        let mut totals = [Bounded { value: Pair::new(0.0, 0.0), error: 0.0.into() }; 2];
        for (index, total) in totals.iter_mut().enumerate() {
            total.value.hi = fields.get(3 * index, lane);
            total.value.lo = fields.get(3 * index + 1, lane);
            total.error = fields.get(3 * index + 2, lane);
        }
        Self(totals)
    }

    #[inline(always)]
    fn store(self, fields: &mut Fields, lane: usize) {
        for (index, total) in self.0.iter().enumerate() {
            fields.set(3 * index, lane, total.value.hi);
            fields.set(3 * index + 1, lane, total.value.lo);
            fields.set(3 * index + 2, lane, total.error);
        }
    }

    #[inline(always)]
    fn statistic(self, statistic: Statistic, count: f64) -> Bounded<D> {
        let [sum, squares] = self.0;
        let spread = match statistic {
            Statistic::Sum | Statistic::Dot => return sum,
            Statistic::Mean => return sum.normalized().over(count),
            Statistic::Norm => squares.normalized(),
            Statistic::Variance(ddof) | Statistic::Deviation(ddof) => {
                variance(sum.normalized(), squares.normalized(), count, count - ddof as f64)
            }
        };
        let is_root = !matches!(statistic, Statistic::Variance(_));
        if is_root { spread.root() } else { spread }.zero_where(squares.is_zero())
    }

    /// [`Totals::statistic`] of f32 terms, for which one f64 is enough. None of it can underflow.
    #[inline(always)]
    fn narrow_statistic(self, statistic: Statistic, count: f64) -> (Float<D>, Float<D>) {
        let (sum, sum_error) = self.0[0].as_one();
        let (squares, squares_error) = self.0[1].as_one();
        let (spread, error) = match statistic {
            Statistic::Sum | Statistic::Dot => return (sum, sum_error),
            Statistic::Mean => {
                // The residual is exact, so a quotient that is a tie has no error.
                let mean = sum / count;
                return (mean, ((-mean).fma(count, sum).abs() + sum_error) * (1.0 / count));
            }
            Statistic::Norm => (squares, squares_error),
            Statistic::Variance(ddof) | Statistic::Deviation(ddof) => {
                let scaled = squares * count;
                let of_sum = sum.abs().fma(2.0, sum_error) * sum_error;
                // There are five roundings, each of something that `scaled` exceeds.
                let error = scaled.fma(6.0 * UNIT, squares_error.fma(count, of_sum));
                let inverse = 1.0 / (count * (count - ddof as f64));
                ((-sum).fma(sum, scaled) * inverse, error * inverse)
            }
        };
        if matches!(statistic, Statistic::Variance(_)) {
            return (spread, error);
        }
        let root = spread.sqrt();
        (root, error.eq(0.0).select(0.0, root.fma(UNIT, error / root)))
    }
}

/// `(count * squares - sum^2) / (count * divisor)`. The first term is the greater one.
#[inline(always)]
fn variance<D: Simd>(sum: Bounded<D>, squares: Bounded<D>, count: f64, divisor: f64) -> Bounded<D> {
    let scaled = squares.value * Float::from(count);
    let spread = scaled + -(sum.value * sum.value);
    let value = Pair::sum(spread.hi, spread.lo) / Pair::product(count, divisor);
    let of_sum = sum.value.hi.abs().fma(2.0, sum.error) * sum.error;
    let error = scaled.hi.fma(PAIR_UNIT, squares.error.fma(count, of_sum));
    Bounded { value: value.normalized(), error: error.fma(1.0 / (count * divisor), SMALL_PRODUCT) }
}

/// Two floats between which everything within `error` of `centre` lies.
#[inline(always)]
fn interval<D: Simd>(centre: Float<D>, error: Float<D>) -> [Float<D>; 2] {
    // It survives being added to the centre.
    let margin = error.eq(0.0).select(0.0, centre.abs().fma(4.0 * UNIT, error + error));
    [centre - margin, centre + margin]
}

/// Where the sums are.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// In tallies of this height.
    Tallies(&'a Fields, f64),
    /// In other totals.
    Totals(&'a Fields),
    /// In the target's own lanes, from this one.
    Lanes(usize),
}

impl Source<'_> {
    #[inline(always)]
    fn load<D: Simd>(self, form: Form, own: &Fields, lane: usize) -> Totals<D> {
        match self {
            Self::Tallies(fields, height) => {
                Totals::of(Tally::load(form, fields, lane), form, height)
            }
            Self::Totals(fields) => Totals::load(fields, lane),
            Self::Lanes(first) => Totals::load(own, first + lane),
        }
    }
}

/// Adds sums to the totals of so many lanes, or replaces them unless it `continues`.
pub struct AddTotals<'a> {
    pub form: Form,
    pub source: Source<'a>,
    pub totals: &'a mut Fields,
    pub lanes: usize,
    pub continues: bool,
}

impl Kernel for AddTotals<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let Self { form, source, totals, lanes, continues } = self;
        for lane in (0..lanes).step_by(D::LANES) {
            let Totals([mut sum, mut squares]) = source.load::<D>(form, totals, lane);
            if continues {
                let before = Totals::load(totals, lane);
                sum = sum.plus(before.0[0]);
                if form.terms == Terms::WithSquares {
                    squares = squares.plus(before.0[1]);
                }
            }
            Totals([sum, squares]).store(totals, lane);
        }
    }
}

/// Writes the encoding of each lane's statistic of `count` terms, or [`UNSETTLED`] where it is in
/// doubt. It gives false if no lane is, those that pad the last vector included.
pub struct Round<'a> {
    pub form: Form,
    pub statistic: Statistic,
    pub count: f64,
    pub source: Source<'a>,
    pub totals: &'a Fields,
    pub lanes: usize,
    /// Words of the operands' width.
    pub results: &'a mut [i64],
}

impl Kernel for Round<'_> {
    type Output = bool;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(mut self) -> bool {
        // Short lines spend much of their time here, so the usual cases get loops with no choices in them.
        let values = |is_wide| Form { terms: Terms::Values, is_wide };
        let Self { statistic, source, form, .. } = self;
        let is_usual = matches!(source, Source::Tallies(..)) && form.terms == Terms::Values;
        match (is_usual, statistic, form.is_wide) {
            (true, Statistic::Sum, true) => self.each::<D>(Statistic::Sum, source, values(true)),
            (true, Statistic::Sum, false) => self.each::<D>(Statistic::Sum, source, values(false)),
            (true, Statistic::Mean, false) => {
                self.each::<D>(Statistic::Mean, source, values(false))
            }
            (_, _, true) => self.each::<D>(statistic, source, Form { is_wide: true, ..form }),
            (_, _, false) => self.each::<D>(statistic, source, Form { is_wide: false, ..form }),
        }
    }
}

impl Round<'_> {
    #[inline(always)]
    fn each<D: Simd>(&mut self, statistic: Statistic, source: Source, form: Form) -> bool {
        let mut doubts = Float::<D>::from(1.0).lt(0.0);
        let mut narrow_doubts = [0; MOST_LANES];
        for lane in (0..self.lanes).step_by(D::LANES) {
            let totals = source.load::<D>(form, self.totals, lane);
            if form.is_wide {
                let Bounded { value, error } = totals.statistic(statistic, self.count);
                let [below, above] = interval(value.lo, error);
                let (below, above) = (value.hi + below, value.hi + above);
                doubts = doubts | below.ne(above);
                let words = below.eq(above).select_int(above.bits(), UNSETTLED);
                D::store(&mut self.results[lane..], words);
                continue;
            }
            let (value, error) = totals.narrow_statistic(statistic, self.count);
            let [below, above] = interval(value, error);
            // NaN becomes the widest interval.
            let is_number = below.le(above);
            let mut ends = [[0.0_f64; MOST_LANES / 2]; 2];
            D::store(&mut ends[0], is_number.select(below, f64::NEG_INFINITY).bits());
            D::store(&mut ends[1], is_number.select(above, f64::INFINITY).bits());
            let words = &mut bytemuck::cast_slice_mut::<_, i32>(self.results)[lane..][..D::LANES];
            for index in 0..D::LANES {
                let below = (ends[0][index] as f32).to_bits() as i32;
                let above = (ends[1][index] as f32).to_bits() as i32;
                words[index] = if below == above { above } else { UNSETTLED as i32 };
                narrow_doubts[index] |= below ^ above;
            }
        }
        D::any(doubts.0) || narrow_doubts != [0; MOST_LANES]
    }
}
