//! The quick pass of exact folds, for many lines at once: floating-point sums with a proven bound on
//! their error. Where the bound leaves one possible rounding, that is the correctly rounded result.
//! The caller computes the other lines again, by a slower method.

mod bounds;
mod sweep;
mod tally;
mod tapes;

use std::ops::Range;

use isobit_ir::Fold;
use isobit_math::exact_sum::{Precision, Statistic};
use isobit_math::{Float, Width};
use isobit_simd::{Isa, Simd};

use self::bounds::{AddTotals, Round, Source};
use self::sweep::{AddTerms, Arrangement, MergeRows};
use self::tally::Form;
pub use self::tapes::TallyTapes;
use super::Words;
use crate::vectors::vector_bytes;

/// The most lines that are estimated together. Their tallies stay in the first-level cache.
pub const MOST_LINES: usize = 512;
/// The most lanes that a vector of f32 has.
pub const MOST_LANES: usize = 16;
/// The most lines that [`Estimates::add_rows`] takes. Each fills a vector of f64.
pub const MOST_ROWS: usize = 2 * MOST_LINES / MOST_LANES;
/// The terms of a lane's tally, after which it moves to the totals. The fewer they are, the likelier
/// it is to be exact.
const TALLIED: usize = 256;

/// What is added up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Terms {
    Values,
    WithSquares,
    Products,
}

/// The floats in the state of one lane, and the bytes from each to the next.
pub const FIELDS: usize = 6;
pub const FIELD_BYTES: usize = size_of::<Fields>() / FIELDS;

/// The state of each lane, and room for a vector that starts in the last one.
#[repr(align(64))]
struct Fields([[f64; MOST_LINES + MOST_LANES]; FIELDS]);

impl Fields {
    const ZERO: Self = Self([[0.0; MOST_LINES + MOST_LANES]; FIELDS]);

    #[inline(always)]
    fn get<D: Simd>(&self, field: usize, lane: usize) -> Float<D> {
        D::load_float(&self.0[field][lane..][..D::LANES])
    }

    #[inline(always)]
    fn set<D: Simd>(&mut self, field: usize, lane: usize, value: Float<D>) {
        D::store(&mut self.0[field][lane..][..D::LANES], value.bits());
    }
}

/// The words that the loops take at a time: the least length of a row, and width of a band.
#[inline]
pub fn group(isa: Isa) -> usize {
    vector_bytes(isa) / size_of::<f32>()
}

/// The operands of some terms. Only a dot product's differ.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub x: Words<'a>,
    pub y: Words<'a>,
}

/// The state of one exact fold in each of some lanes.
pub struct Estimates {
    tallies: Box<Fields>,
    totals: Box<Fields>,
    isa: Isa,
    form: Form,
    lanes: usize,
    /// The terms in each lane's tally, and the most additions that any has been through.
    tallied: usize,
    height: usize,
    has_totals: bool,
}

impl Estimates {
    /// Whether it can estimate `fold` of `count` words of this width.
    #[inline]
    pub fn takes(fold: Fold, width: Width, count: u64) -> bool {
        let Fold::Exact { statistic, precision, skip_nan: false } = fold else { return false };
        let is_defined = match statistic {
            Statistic::Variance(ddof) | Statistic::Deviation(ddof) => count > ddof,
            _ => count > 0,
        };
        let own = if width == Width::W64 { Precision::Double } else { Precision::Single };
        is_defined && precision == own && count < 1 << f64::MANTISSA_DIGITS
    }

    pub fn new() -> Self {
        Self {
            tallies: Box::new(Fields::ZERO),
            totals: Box::new(Fields::ZERO),
            isa: Isa::SCALAR,
            form: Form { terms: Terms::Values, is_wide: false },
            lanes: 0,
            tallied: 0,
            height: 0,
            has_totals: false,
        }
    }

    /// Starts again with no terms in so many lanes.
    #[inline]
    pub fn start(&mut self, isa: Isa, statistic: Statistic, width: Width, lanes: usize) {
        self.isa = isa;
        self.form = Form::new(statistic, width);
        self.lanes = lanes;
        self.tallied = 0;
        self.height = 0;
        self.has_totals = false;
    }

    #[inline]
    fn add(&mut self, operands: Operands, arrangement: Arrangement, continues: bool) {
        let Operands { x, y } = operands;
        let terms = self.form.terms;
        let tallies = &mut *self.tallies;
        match (x, y) {
            (Words::Narrow(x), Words::Narrow(y)) => {
                self.isa.run(AddTerms { terms, arrangement, x, y, tallies, continues })
            }
            (Words::Wide(x), Words::Wide(y)) => {
                self.isa.run(AddTerms { terms, arrangement, x, y, tallies, continues })
            }
            _ => unreachable!("a fold's operands have one width"),
        }
    }

    /// Adds rows of `length` terms, at least a [`group`], to the lines from `first`. They are those
    /// lines' first terms unless it `continues`. [`Estimates::end_rows`] follows the last.
    #[inline]
    pub fn add_rows(&mut self, operands: Operands, first: usize, length: usize, continues: bool) {
        self.add(operands, Arrangement::Rows { first, length }, continues);
    }

    /// Where generated code stores the tallies of whole rows, as [`Estimates::add_rows`] would.
    #[inline]
    pub fn for_rows(&mut self, rows: Range<usize>) -> *mut f64 {
        assert!(rows.end <= MOST_ROWS);
        self.tallies.0.as_flattened_mut()[rows.start * group(self.isa) / 2..].as_mut_ptr()
    }

    /// Gives each line its lane, after rows that came to `length` terms each.
    #[inline]
    pub fn end_rows(&mut self, length: usize) {
        self.isa.run(MergeRows { form: self.form, tallies: &mut self.tallies, rows: self.lanes });
        self.tallied = length;
        // A row that came in one piece has an addition for each group, and a piece more adds two. Pieces
        // are long, so twice the groups covers that. Merging the lanes takes four.
        self.height = 2 * length.div_ceil(group(self.isa)) + 4;
    }

    /// Adds `depth` terms to each lane, which lie `pitch` words apart. With fewer lanes than a
    /// [`group`], a whole group is read all the same.
    #[inline]
    pub fn add_band(&mut self, operands: Operands, depth: usize, pitch: usize) {
        if depth > 0 {
            let continues = self.count_band(depth);
            self.add(operands, Arrangement::Band { lanes: self.lanes, depth, pitch }, continues);
        }
    }

    /// Where generated code adds a band, as [`Estimates::add_band`] would, and whether terms are there.
    #[inline]
    pub fn for_band(&mut self, lanes: usize, depth: usize) -> (*mut f64, bool) {
        assert!(lanes == self.lanes && lanes <= MOST_LINES);
        let continues = self.count_band(depth);
        (self.tallies.0.as_flattened_mut().as_mut_ptr(), continues)
    }

    /// Makes room in the tallies for a band, and says whether they hold terms already.
    #[inline]
    fn count_band(&mut self, depth: usize) -> bool {
        if self.tallied + depth > TALLIED && self.tallied > 0 {
            self.end_bands();
            self.move_to_totals();
        }
        self.tallied += depth;
        self.height = self.height.max(depth).max(4) + 1;
        self.tallied > depth
    }

    /// Gives each line its lane, after the last band.
    #[inline]
    pub fn end_bands(&mut self) {
        let group = group(self.isa);
        let padded = self.lanes.next_multiple_of(group);
        if self.lanes > group && padded > self.lanes {
            for field in &mut self.tallies.0 {
                field.copy_within(padded - group..padded, self.lanes - group);
            }
        }
    }

    fn move_to_totals(&mut self) {
        if self.tallied > 0 {
            let source = Source::Tallies(&self.tallies, self.height as f64);
            let Self { form, lanes, has_totals: continues, .. } = *self;
            self.isa.run(AddTotals { form, source, totals: &mut self.totals, lanes, continues });
            self.has_totals = true;
        }
        self.tallied = 0;
        self.height = 0;
    }

    fn add_totals(&mut self, source: Source) {
        let Self { form, lanes, has_totals: continues, .. } = *self;
        self.isa.run(AddTotals { form, source, totals: &mut self.totals, lanes, continues });
        self.has_totals = true;
    }

    /// Adds the upper half of the lanes to the lower half, which is all that stays.
    pub fn halve(&mut self) {
        self.move_to_totals();
        self.lanes /= 2;
        self.add_totals(Source::Lanes(self.lanes));
    }

    /// Adds the terms of `other`, which has some, in as many lanes.
    pub fn merge(&mut self, other: &mut Self) {
        other.move_to_totals();
        self.add_totals(Source::Totals(&other.totals));
    }

    /// Writes each lane's statistic of its `count` terms as a word of the operands' width, or all
    /// ones if it is in doubt. It gives false only if none is. `results` has room for whole vectors.
    #[inline]
    pub fn round(&mut self, statistic: Statistic, count: u64, results: &mut [i64]) -> bool {
        let source = if self.has_totals {
            self.move_to_totals();
            Source::Lanes(0)
        } else {
            Source::Tallies(&self.tallies, self.height as f64)
        };
        let Self { form, lanes, .. } = *self;
        let count = count as f64;
        self.isa.run(Round { form, statistic, count, source, totals: &self.totals, lanes, results })
    }
}
