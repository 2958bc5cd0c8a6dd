//! Precompiled loops that tally the terms of a tile.

use isobit_math::{Float, Int, Pair};
use isobit_simd::{Kernel, Simd};

use super::tally::{Form, LEAST, MAGNITUDE, SQUARES, SUM, SpareAdder, Tally, measure};
use super::{Fields, MOST_LANES, Terms};
use crate::fold::{Word, widened};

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
    /// See [`Form::measures_in_single`].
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
        if form.measures_in_single() {
            let keep = match skipped {
                Some(skipped) => S::load(&NARROW_EDGE[MOST_LANES - skipped..]),
                None => Int::from(-1),
            };
            // `y` is `x` by another name. Loading it again is faster than the shuffles that would spare that.
            measure((S::load(y) & keep).as_float(), &mut self.magnitude, &mut self.least);
        }
    }

    #[inline(always)]
    fn finish(mut self, form: Form) -> [Tally<D>; 2] {
        if form.measures_in_single() {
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
        let Self { x, y, tallies, continues, .. } = self;
        let form = Form { terms, is_wide: size_of::<W>() == 8 };
        let y = &y[..x.len()];
        let spare = SpareAdder::new(cfg!(target_arch = "x86_64") && D::LANES > 1);
        match self.arrangement {
            Arrangement::Rows { first, length } => {
                for (row, (x, y)) in x.chunks_exact(length).zip(y.chunks_exact(length)).enumerate()
                {
                    let mut sweep = Sweep::<S, D>::new(spare);
                    for (x, y) in x.chunks_exact(S::LANES).zip(y.chunks_exact(S::LANES)) {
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
