//! Folds in progress, which take elements in pieces: tiles here, batches of a table elsewhere.

pub(crate) mod estimate;
mod extraction;
mod fixed_point;
mod groups;
pub(crate) mod integers;
mod keys;
mod one_pass;
mod product;
pub(crate) mod running;

pub use extraction::FoldScratch;
pub use groups::Groups;
use isobit_ir::Fold;
use isobit_math::exact_sum::{Moments, Precision};
use isobit_math::{Float, Width};
use isobit_simd::Simd;
use product::OrderedProduct;

use crate::{Cpu, TILE};

/// An array of words.
#[derive(Clone, Copy, Debug)]
pub enum Words<'a> {
    /// Of 32 bits.
    Narrow(&'a [i32]),
    /// Of 64 bits.
    Wide(&'a [i64]),
}

/// Evaluates an expression on the slice of either width.
macro_rules! on_words {
    ($words:expr, $slice:ident => $body:expr) => {
        match $words {
            $crate::fold::Words::Narrow($slice) => $body,
            $crate::fold::Words::Wide($slice) => $body,
        }
    };
}
pub(crate) use on_words;

/// A word of either width.
pub(crate) trait Word: bytemuck::Pod + Ord + Into<i64> {
    /// The float that it encodes.
    fn float(self) -> f64;
    #[inline(always)]
    fn integer(self) -> i64 {
        self.into()
    }
}

impl Word for i32 {
    #[inline(always)]
    fn float(self) -> f64 {
        f32::from_bits(self as u32).into()
    }
}

impl Word for i64 {
    #[inline(always)]
    fn float(self) -> f64 {
        f64::from_bits(self as u64)
    }
}

/// The floats that the first words encode, as a vector of f64.
#[inline(always)]
pub(crate) fn widened<D: Simd, W: Word>(words: &[W]) -> Float<D> {
    let words = &words[..D::LANES];
    let mut floats = [0.0; extraction::PAD];
    for lane in 0..D::LANES {
        floats[lane] = words[lane].float();
    }
    D::load_float(&floats)
}

impl<'a> Words<'a> {
    /// The words in `bytes` of this `width`.
    ///
    /// # Panics
    /// If `bytes` is not aligned to a word.
    #[inline]
    pub fn new(bytes: &'a [u8], width: Width) -> Self {
        match (bytes.is_empty(), width) {
            (true, Width::W64) => Self::Wide(&[]),
            (true, Width::W32) => Self::Narrow(&[]),
            (false, Width::W64) => Self::Wide(bytemuck::cast_slice(bytes)),
            (false, Width::W32) => Self::Narrow(bytemuck::cast_slice(bytes)),
        }
    }

    /// The number of words.
    #[inline]
    pub fn count(self) -> usize {
        on_words!(self, words => words.len())
    }

    pub(crate) fn word_size(self) -> usize {
        if matches!(self, Self::Wide(_)) { 8 } else { 4 }
    }

    /// `count` words from `start`.
    #[inline]
    pub fn part(self, start: usize, count: usize) -> Self {
        match self {
            Self::Narrow(words) => Self::Narrow(&words[start..start + count]),
            Self::Wide(words) => Self::Wide(&words[start..start + count]),
        }
    }

    /// A word as a signed integer.
    #[inline]
    pub fn integer(self, index: usize) -> i64 {
        on_words!(self, words => words[index].integer())
    }

    /// A word as a float.
    #[inline]
    pub fn float(self, index: usize) -> f64 {
        on_words!(self, words => words[index].float())
    }
}

/// The word that holds a result of this precision.
#[inline(always)]
pub(crate) fn float_word(value: f64, precision: Precision) -> i64 {
    match precision {
        Precision::Double => value.to_bits() as i64,
        _ if value.is_nan() => 0x7fc0_0000,
        _ => (value as f32).to_bits().into(),
    }
}

/// The state of one fold over the elements so far.
#[derive(Clone, Debug)]
pub struct Partial {
    fold: Fold,
    /// The elements so far; and for [`Fold::Exact`], all else.
    pub moments: Moments,
    /// The sum, product or greatest of integers.
    word: i64,
    /// The index of the greatest.
    index: u64,
    product: OrderedProduct,
}

impl Partial {
    /// The state before any element.
    pub fn new(fold: Fold, width: Width) -> Self {
        let word = identity(fold, width);
        Self {
            fold,
            moments: Moments::default(),
            word,
            index: 0,
            product: OrderedProduct::new(width),
        }
    }

    /// Adds element `index` of `x`, and for a dot product of `y`.
    #[inline]
    pub fn push(&mut self, x: Words, y: Words, index: usize) {
        match self.fold {
            Fold::Exact { statistic, .. } => {
                return self.moments.push(statistic, x.float(index), y.float(index));
            }
            Fold::Product => self.product.push(x.float(index), self.moments.count),
            _ => self.combine(x.integer(index), self.moments.count),
        }
        self.moments.count += 1;
    }

    #[inline(always)]
    fn combine(&mut self, word: i64, index: u64) {
        if self.fold == Fold::ArgMax && (word, self.index) > (self.word, index) {
            self.index = index;
        }
        self.word = combine(self.fold, self.word, word);
    }

    /// Adds the elements of `x`, and for a dot product of `y`. The first has the index `start`.
    pub fn feed(&mut self, cpu: &Cpu, scratch: &mut FoldScratch, start: u64, x: Words, y: Words) {
        let statistic = match self.fold {
            Fold::Exact { statistic, .. } if !cpu.stressed => statistic,
            Fold::Product if !cpu.stressed => {
                self.product.push_all(x, self.moments.count);
                self.moments.count += x.count() as u64;
                return;
            }
            Fold::Exact { .. } | Fold::Product => return self.feed_tiles(cpu, scratch, x, y),
            _ => return self.feed_integers(cpu, start, x),
        };
        let mut done = 0;
        while done < x.count() {
            let left = x.count() - done;
            let count =
                if left < 32 { left } else { one_pass::MOST.min(left - left % extraction::PAD) };
            let (x, y) = (x.part(done, count), y.part(done, count));
            let ahead = scratch.ahead.map(|ahead| ahead.wrapping_add(done * x.word_size()));
            if count < 32 || !one_pass::add(cpu.isa, &mut self.moments, statistic, [x, y], ahead) {
                self.feed_tiles(cpu, scratch, x, y);
            }
            done += count;
        }
    }

    fn feed_integers(&mut self, cpu: &Cpu, place: u64, words: Words) {
        let length = words.count();
        let mut index = [self.index as i64];
        if length > 0 {
            let totals = std::slice::from_mut(&mut self.word);
            let places = &mut index;
            cpu.isa.run(integers::AddRows {
                fold: self.fold,
                words,
                length,
                place,
                totals,
                places,
            });
        }
        self.index = index[0] as u64;
        self.moments.count += length as u64;
    }

    fn feed_tiles(&mut self, cpu: &Cpu, scratch: &mut FoldScratch, x: Words, y: Words) {
        for at in (0..x.count()).step_by(TILE) {
            let count = TILE.min(x.count() - at);
            let (x, y) = (x.part(at, count), y.part(at, count));
            match self.fold {
                Fold::Exact { statistic, .. } if !cpu.stressed && count >= 8 => {
                    extraction::add_tile(cpu.isa, &mut self.moments, statistic, scratch, x, y);
                }
                _ => (0..count).for_each(|index| self.push(x, y, index)),
            }
        }
    }

    /// Adds what another state was fed. Not for [`Fold::Product`], whose order is fixed.
    pub fn merge(&mut self, other: &Self) {
        debug_assert!(self.fold != Fold::Product);
        self.moments.merge(&other.moments);
        if other.moments.count > 0 {
            self.combine(other.word, other.index);
        }
    }

    /// The result. If it has 32 bits, they are the low ones.
    pub fn result(&self) -> i64 {
        self.result_from(self)
    }

    /// [`Partial::result`], where an exact fold takes the elements that `keeper` was fed.
    pub(crate) fn result_from(&self, keeper: &Self) -> i64 {
        match self.fold {
            Fold::Exact { statistic, precision, skip_nan } => {
                float_word(keeper.moments.round(statistic, precision, skip_nan), precision)
            }
            Fold::Product => self.product.result(),
            Fold::ArgMax => self.index as i64,
            _ => self.word,
        }
    }
}

/// What a fold of integers gives for no elements.
pub(crate) fn identity(fold: Fold, width: Width) -> i64 {
    match fold {
        Fold::IntSum => 0,
        Fold::IntProduct => 1,
        _ if width == Width::W64 => i64::MIN,
        _ => i32::MIN.into(),
    }
}

#[inline(always)]
pub(crate) fn combine(fold: Fold, a: i64, b: i64) -> i64 {
    match fold {
        Fold::IntSum => a.wrapping_add(b),
        Fold::IntProduct => a.wrapping_mul(b),
        _ => a.max(b),
    }
}
