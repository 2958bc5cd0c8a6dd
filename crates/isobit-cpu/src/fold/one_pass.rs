//! The usual case of the [extraction](super::extraction), in one pass that writes nothing: the scale
//! is guessed from the first terms, and the pass finds out whether two levels held everything.

use isobit_math::exact_sum::{Moments, Statistic};
use isobit_math::{Float, Int, Mask, Pair};
use isobit_simd::{Isa, Kernel, Simd, prefetch};

use super::extraction::{PAD, lanes};
use super::{Word, Words, on_words, widened};

/// The most terms in a pass: each adds less than `2^51` to a 64-bit integer.
pub const MOST: usize = 2048;
/// The plain sums that f32 terms are dealt to.
const SUMS: usize = 32;
/// The binades by which a term may exceed the first ones.
const HEADROOM: i64 = 12;
/// How far ahead of the terms memory is prefetched, in bytes.
const AHEAD: usize = 4096;

/// Adds whole vectors of terms, at most [`MOST`]; or adds nothing and says so. Meanwhile it
/// prefetches from `ahead`, or else what follows the terms.
pub fn add(
    isa: Isa,
    moments: &mut Moments,
    statistic: Statistic,
    [x, y]: [Words; 2],
    ahead: Option<*const u8>,
) -> bool {
    let first = on_words!(x, x => x.as_ptr().addr());
    let ahead = ahead.map_or(AHEAD, |ahead| ahead.addr().wrapping_sub(first));
    match (x, y) {
        (Words::Narrow(x), Words::Narrow(y)) => {
            isa.run(OnePass { moments, statistic, x, y, ahead })
        }
        (Words::Wide(x), Words::Wide(y)) => isa.run(OnePass { moments, statistic, x, y, ahead }),
        _ => false,
    }
}

/// Two levels of extraction, in each lane.
struct Levels<D: Simd> {
    /// The biased exponents of the levels' constants.
    exponents: [i64; 2],
    totals: [Int<D>; 2],
    /// Has an exponent or sign bit set if a term was too large for the first level.
    escaped: Int<D>,
    /// Has a bit other than the sign set if the second level left something.
    left: Int<D>,
}

impl<D: Simd> Levels<D> {
    #[inline(always)]
    fn new(exponent: i64) -> Self {
        let zero = Int::from(0);
        Self { exponents: [exponent, exponent - 52], totals: [zero; 2], escaped: zero, left: zero }
    }

    #[inline(always)]
    fn constant(&self, level: usize) -> i64 {
        self.exponents[level] << 52 | 1 << 51
    }

    #[inline(always)]
    fn add(&mut self, x: Float<D>) {
        let (high, low) = (Int::<D>::from(self.constant(0)), Int::<D>::from(self.constant(1)));
        let first = x + high.as_float();
        let rest = x - (first - high.as_float());
        let second = rest + low.as_float();
        self.totals = [self.totals[0] + first.bits(), self.totals[1] + second.bits()];
        self.escaped = self.escaped | (first.bits() ^ high);
        self.left = self.left | ((second - low.as_float()).bits() ^ rest.bits());
    }

    /// The sum of `count` terms, if the levels held them.
    #[inline(always)]
    fn parts(&self, count: usize) -> Option<Parts> {
        let mut parts = [(0, 0); 2];
        for (level, part) in parts.iter_mut().enumerate() {
            let offset = self.constant(level).wrapping_mul(count as i64).wrapping_neg();
            let total = lanes(self.totals[level]).into_iter().fold(offset, i64::wrapping_add);
            *part = (total, self.exponents[level] as i32 - 1075);
        }
        (!D::any((self.escaped.shr_unsigned(52) | self.left << 1).ne(0).0)).then_some(parts)
    }
}

/// The first level's exponent for terms like `sample`, unless they are zeros or near either end of
/// the range. There, a product's error or a constant might not be a normal number.
#[inline(always)]
fn guess(sample: impl Iterator<Item = f64>) -> Option<i64> {
    let top = sample.fold(0, |top, x| top.max(x.to_bits() as i64 >> 52 & 0x7ff));
    (256..2000).contains(&top).then_some(top + HEADROOM)
}

#[inline(always)]
fn request<W>(words: &[W], ahead: usize) {
    prefetch(words.as_ptr().cast::<u8>().wrapping_add(ahead));
}

/// A sum as two multiples of powers of two.
type Parts = [(i64, i32); 2];

#[inline(always)]
fn sum<D: Simd, W: Word>(x: &[W], ahead: usize) -> Option<Parts> {
    sum_from::<D, W>(guess(x[..PAD].iter().map(|x| x.float()))?, x, ahead)
}

#[inline(always)]
fn sum_from<D: Simd, W: Word>(exponent: i64, x: &[W], ahead: usize) -> Option<Parts> {
    let mut levels = Levels::<D>::new(exponent);
    for chunk in x.chunks_exact(PAD) {
        request(chunk, ahead);
        for lane in (0..PAD).step_by(D::LANES) {
            levels.add(widened(&chunk[lane..]));
        }
    }
    levels.parts(x.len())
}

/// f32 terms in [`SUMS`] interleaved stripes, so alike in size that f64 adds a stripe exactly.
struct Stripes<'a, W> {
    rounds: &'a [[W; SUMS]],
    sums: [i64; SUMS],
    /// The encoding of each stripe's greatest magnitude.
    tops: [i32; SUMS],
}

impl<'a, W: Word> Stripes<'a, W> {
    /// The bits that a stripe's sum can grow by.
    const CARRY: i32 = (MOST / SUMS).ilog2() as i32;

    /// The sums stay 0 unless `ADDS`.
    #[inline(always)]
    fn new<S: Simd, D: Simd, const ADDS: bool>(x: &'a [W], ahead: usize) -> Option<Self> {
        let ((rounds, []), 4) = (x.as_chunks::<SUMS>(), size_of::<W>()) else { return None };
        let mut sums = [0_i64; SUMS];
        let mut tops = [0; SUMS];
        let mut bottoms = [i32::MAX; SUMS];
        // Loading each round twice is faster than the shuffles that would spare it.
        for (round, again) in rounds.iter().zip(std::hint::black_box(rounds)) {
            request(round, ahead);
            request(&round[SUMS / 2..], ahead);
            for stripe in (0..SUMS).step_by(S::LANES) {
                let magnitude = S::load(&round[stripe..]) & i64::from(i32::MAX);
                // One less, in unsigned order, so that a zero's is the greatest of all.
                let below = magnitude + i64::from(i32::MAX);
                let (top, bottom) = (S::load(&tops[stripe..]), S::load(&bottoms[stripe..]));
                S::store(&mut tops[stripe..], top.max(magnitude));
                S::store(&mut bottoms[stripe..], bottom.min(below));
            }
            for stripe in (0..if ADDS { SUMS } else { 0 }).step_by(D::LANES) {
                let sum = D::load_float(&sums[stripe..]) + widened::<D, W>(&again[stripe..]);
                D::store(&mut sums[stripe..], sum.bits());
            }
        }
        let mut fits = true;
        for stripe in 0..SUMS {
            fits &= tops[stripe] >> 23 <= (bottoms[stripe] >> 23) + 256 + 53 - 24 - Self::CARRY;
        }
        fits.then_some(Self { rounds, sums, tops })
    }

    /// The sum of the squares. A stripe's are added to a power of two above their total, and what is
    /// rounded away is summed apart. With exponents from `e - 23` to `e`, that is a multiple of
    /// `2^(2e - 92)` and at most `2^(2e - 39)`, so it is exact.
    #[inline(always)]
    fn squares<D: Simd>(&self, ahead: usize) -> Option<[Parts; 2]> {
        const CHAINS: usize = 4;
        let mut highs = [0_i64; SUMS];
        let mut lows = [0_i64; SUMS];
        for (high, top) in highs.iter_mut().zip(self.tops) {
            let above = (top >> 23) - 126;
            *high = i64::from(2 * above + Self::CARRY + 1023) << 52;
        }
        for first in (0..SUMS).step_by(CHAINS * D::LANES) {
            let stripe = |chain: usize| first + chain * D::LANES;
            let (mut high, mut low) = ([Float::<D>::from(0.0); CHAINS], [0.0.into(); CHAINS]);
            for (chain, high) in high.iter_mut().enumerate() {
                *high = widened(&highs[stripe(chain)..]);
            }
            let starts = high;
            for round in self.rounds {
                request(&round[first..], ahead);
                request(&round[stripe(CHAINS / 2)..], ahead);
                for chain in 0..CHAINS {
                    let x = widened::<D, W>(&round[stripe(chain)..]);
                    let next = x.fma(x, high[chain]);
                    low[chain] = x.fma(x, high[chain] - next) + low[chain];
                    high[chain] = next;
                }
            }
            for chain in 0..CHAINS {
                D::store(&mut highs[stripe(chain)..], (high[chain] - starts[chain]).bits());
                D::store(&mut lows[stripe(chain)..], Float::<D>::bits(low[chain]));
            }
        }
        let exponent = guess(highs[..PAD].iter().map(|high| high.float()))?;
        Some([sum_from::<D, _>(exponent, &highs, 0)?, sum_from::<D, _>(exponent - 40, &lows, 0)?])
    }
}

/// The sum of the products, and then of their rounding errors. Those of f32 have none.
#[inline(always)]
fn products<D: Simd, W: Word>(x: &[W], y: &[W], same: bool, ahead: usize) -> Option<[Parts; 2]> {
    let exponent = guess(x[..PAD].iter().zip(y).map(|(x, y)| x.float() * y.float()))?;
    let (mut high, mut low) = (Levels::<D>::new(exponent), Levels::<D>::new(exponent - 53));
    let mut vanished: Mask<D> = Float::from(1.0).lt(0.0);
    let is_wide = size_of::<W>() == 8;
    for (x, y) in x.chunks_exact(PAD).zip(y.chunks_exact(PAD)) {
        request(x, ahead);
        if !same {
            request(y, AHEAD);
        }
        for lane in (0..PAD).step_by(D::LANES) {
            let x = widened::<D, W>(&x[lane..]);
            let y = if same { x } else { widened(&y[lane..]) };
            let product = Pair::product(x, y);
            high.add(product.hi);
            if is_wide {
                low.add(product.lo);
                // Any other product that is too small leaves something in `high`.
                vanished = vanished | (product.hi.eq(0.0) & x.ne(0.0) & y.ne(0.0));
            }
        }
    }
    let errors = if is_wide { low.parts(x.len())? } else { [(0, 0); 2] };
    (!D::any(vanished.0)).then_some([high.parts(x.len())?, errors])
}

struct OnePass<'a, W> {
    moments: &'a mut Moments,
    statistic: Statistic,
    x: &'a [W],
    y: &'a [W],
    /// The bytes from `x` to what is prefetched.
    ahead: usize,
}

impl<W: Word> Kernel for OnePass<'_, W> {
    type Output = bool;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> bool {
        let Self { moments, statistic, x, y, ahead } = self;
        let nothing = [(0, 0); 2];
        let stripes = match statistic {
            Statistic::Dot => None,
            Statistic::Norm => Stripes::new::<S, D, false>(x, ahead),
            _ => Stripes::new::<S, D, true>(x, ahead),
        };
        let terms = match statistic {
            Statistic::Dot => products::<D, W>(x, y, false, ahead),
            Statistic::Norm => Some([nothing; 2]),
            _ => match &stripes {
                Some(stripes) => sum::<D, _>(&stripes.sums, 0),
                None => sum::<D, W>(x, ahead),
            }
            .map(|parts| [parts, nothing]),
        };
        let Some(terms) = terms else { return false };
        if statistic.needs_squares() {
            let squares = match &stripes {
                Some(stripes) => stripes.squares::<D>(ahead.wrapping_add(size_of_val(x))),
                None => products::<D, W>(x, x, true, ahead),
            };
            let Some(squares) = squares else { return false };
            squares.as_flattened().iter().for_each(|part| moments.squares.add(part.0, part.1));
        }
        terms.as_flattened().iter().for_each(|part| moments.sum.add(part.0, part.1));
        moments.count += x.len() as u64;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rounding a result to f32 would hide a lost bit, so this compares the exact sums.
    #[test]
    fn f32_terms_lose_no_bit_on_either_side_of_the_limit() {
        let statistic = Statistic::Variance(0);
        let exact = |moments: &Moments| [moments.sum.digits(), moments.squares.digits()];
        for (spread, top) in (0..30).flat_map(|spread| [30, 127, 254].map(|top| (spread, top))) {
            // Nearly all terms are near the top of their binade, so that the sums grow most.
            let term = |index: i32| {
                let exponent = if index < (MOST - SUMS) as i32 { top } else { top - spread };
                exponent << 23 | (0x7f_ffff - 2 * (index * 7919 % 9973))
            };
            let words: Vec<_> = (0..MOST as i32).map(term).collect();
            let mut wanted = Moments::default();
            words.iter().for_each(|word| wanted.push(statistic, word.float(), 0.0));
            for isa in Isa::available() {
                let mut got = Moments::default();
                match add(isa, &mut got, statistic, [Words::Narrow(&words); 2], None) {
                    true => assert_eq!(exact(&got), exact(&wanted), "{spread} below {top}"),
                    false => assert!(spread > 23, "{spread} below {top} is refused"),
                }
            }
        }
    }
}
