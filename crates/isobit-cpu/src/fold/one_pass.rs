//! The usual case of the [extraction](super::extraction), in one pass that writes nothing: the scale
//! is guessed from the first terms, and the pass finds out whether two levels held everything.

use isobit_math::exact_sum::{Moments, Statistic};
use isobit_math::{Float, Int, Mask, Pair};
use isobit_simd::{Isa, Kernel, Simd, prefetch};

use super::extraction::{PAD, lanes};
use super::{Word, Words, on_words};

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
        (Words::Narrow(x), Words::Narrow(y)) => isa.run(Pass { moments, statistic, x, y, ahead }),
        (Words::Wide(x), Words::Wide(y)) => isa.run(Pass { moments, statistic, x, y, ahead }),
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

    /// The sum of `count` terms as two multiples of powers of two, if the levels held them.
    #[inline(always)]
    fn parts(&self, count: usize) -> Option<[(i64, i32); 2]> {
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
fn load<D: Simd, W: Word>(words: &[W]) -> Float<D> {
    let mut floats = [0.0; PAD];
    for lane in 0..D::LANES {
        floats[lane] = words[lane].float();
    }
    D::load_float(&floats)
}

#[inline(always)]
fn request<W>(words: &[W], ahead: usize) {
    prefetch(words.as_ptr().cast::<u8>().wrapping_add(ahead));
}

#[inline(always)]
fn sum<D: Simd, W: Word>(x: &[W], ahead: usize) -> Option<[(i64, i32); 2]> {
    let mut levels = Levels::<D>::new(guess(x[..PAD].iter().map(|x| x.float()))?);
    for chunk in x.chunks_exact(PAD) {
        request(chunk, ahead);
        for lane in (0..PAD).step_by(D::LANES) {
            levels.add(load(&chunk[lane..]));
        }
    }
    levels.parts(x.len())
}

/// Sums of f32 terms, side by side in f64, if the terms are so alike in size that none was rounded.
#[inline(always)]
fn plain_sums<W: Word>(x: &[W], ahead: usize) -> Option<[i64; SUMS]> {
    let (mut sums, mut top, mut bottom) = ([0.0; SUMS], [0; SUMS], [u32::MAX; SUMS]);
    let (chunks, []) = x.as_chunks::<SUMS>() else { return None };
    for chunk in chunks {
        request(chunk, ahead);
        request(&chunk[SUMS / 2..], ahead);
        for lane in 0..SUMS {
            // Twice the magnitude's encoding. Less 1, a zero's is the greatest of all.
            let twice = (chunk[lane].integer() as u32) << 1;
            (top[lane], bottom[lane]) =
                (top[lane].max(twice), bottom[lane].min(twice.wrapping_sub(1)));
            sums[lane] += chunk[lane].float();
        }
    }
    let spare = 53 - 24 - (MOST / SUMS).ilog2();
    let mut fits = true;
    for lane in 0..SUMS {
        fits &= top[lane] >> 24 <= (bottom[lane] >> 24) + spare;
    }
    fits.then_some(bytemuck::cast(sums))
}

/// The sum of the products, and then of their rounding errors. Those of f32 have none.
#[inline(always)]
fn products<D: Simd, W: Word>(
    x: &[W],
    y: &[W],
    same: bool,
    ahead: usize,
) -> Option<[[(i64, i32); 2]; 2]> {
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
            let x = load::<D, W>(&x[lane..]);
            let y = if same { x } else { load(&y[lane..]) };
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

struct Pass<'a, W> {
    moments: &'a mut Moments,
    statistic: Statistic,
    x: &'a [W],
    y: &'a [W],
    /// The bytes from `x` to what is prefetched.
    ahead: usize,
}

impl<W: Word> Kernel for Pass<'_, W> {
    type Output = bool;
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) -> bool {
        let (Self { moments, statistic, x, y, ahead }, nothing) = (self, [(0, 0); 2]);
        let terms = match statistic {
            Statistic::Dot => products::<D, W>(x, y, false, ahead),
            Statistic::Norm => Some([nothing; 2]),
            _ => match if size_of::<W>() == 4 { plain_sums(x, ahead) } else { None } {
                Some(sums) => sum::<D, _>(&sums, 0),
                None => sum::<D, W>(x, ahead),
            }
            .map(|parts| [parts, nothing]),
        };
        let Some(terms) = terms else { return false };
        if statistic.needs_squares() {
            let Some(squares) = products::<D, W>(x, x, true, ahead) else { return false };
            squares.as_flattened().iter().for_each(|part| moments.squares.add(part.0, part.1));
        }
        terms.as_flattened().iter().for_each(|part| moments.sum.add(part.0, part.1));
        moments.count += x.len() as u64;
        true
    }
}
