//! The arithmetic of every butterfly, written once for all back ends.

use isobit_math::{DefaultRounding, Float, Scalar64, Width};

use super::recorder::{Complex, Recorder, Value};
use super::{Direction, lengths, unit_root};
use crate::plan::{Code, StepKind};

/// The terms of a prime's sums that are added in one chain. Adding those chains' totals keeps the
/// error of a long sum near that of a short one.
const CHAIN: usize = 8;

/// Whether a butterfly first multiplies its inputs, all but the first, by as many roots from a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Twiddles {
    /// It is in the first pass, where all of them would be 1.
    None,
    /// It reads them after its inputs.
    FromTable,
}

/// What a butterfly reads, and what it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ButterflyKind {
    /// So many numbers to their transform.
    Radix(usize, Twiddles),
    /// A prime number of them to the first element of their transform.
    Total(usize, Twiddles),
    /// The same, and then the roots for some `k`, to the elements `k` and `-k` of their transform.
    Pair(usize, Twiddles),
    /// A number and a table's entry to their product.
    Multiply,
    /// Nothing to 0.
    Zero,
    /// A number to its real part.
    RealPart,
    /// A number to itself and its conjugate.
    Mirror,
    /// The elements `k` and `-k` of the transform of packed real numbers, and a weight, to the elements
    /// `k` and `n / 2 - k` of their own transform.
    Unpack,
    /// The same for `k = 0`, which takes one element and no weight.
    UnpackEnds,
    /// The reverse of `Unpack`, times 2.
    Pack,
    /// The reverse of `UnpackEnds`, times 2.
    PackEnds,
}

/// A few complex numbers to a few others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Butterfly {
    /// What it computes.
    pub kind: ButterflyKind,
    /// The direction of its roots.
    pub direction: Direction,
    /// The width of its floats.
    pub width: Width,
    /// Whether it writes the transform's results. It then multiplies them by its one parameter, and
    /// makes NaN canonical and -0 positive.
    pub is_last: bool,
}

impl Butterfly {
    /// Its code, with a load for each part of what it reads and a result for each part of what it writes.
    pub fn code(&self) -> Code {
        let _rounding = DefaultRounding::enter();
        let recorder = Recorder::new(self.width);
        let outputs = Writer { recorder: &recorder, direction: self.direction }.outputs(self.kind);
        let parts = outputs.into_iter().flat_map(|output| [output.re, output.im]);
        recorder.finish(parts.map(|part| {
            if !self.is_last {
                return part.step();
            }
            let scale = recorder.value(StepKind::Parameter(0));
            part.fma(scale, recorder.constant(0.0)).canonical().step()
        }))
    }
}

#[derive(Clone, Copy)]
struct Writer<'r> {
    recorder: &'r Recorder,
    direction: Direction,
}

impl<'r> Writer<'r> {
    fn outputs(self, kind: ButterflyKind) -> Vec<Complex<'r>> {
        let load = |index: usize| self.recorder.load(index);
        let real = |re| Complex { re, im: self.recorder.constant(0.0) };
        match kind {
            ButterflyKind::Radix(radix, twiddles) => {
                self.transform(radix, &|place| self.input(place, radix, twiddles))
            }
            ButterflyKind::Total(prime, twiddles) => {
                vec![total(prime, &|place| self.input(place, prime, twiddles))]
            }
            ButterflyKind::Pair(prime, twiddles) => {
                let roots = if twiddles == Twiddles::None { prime } else { 2 * prime - 1 };
                let root = |place: usize| self.directed(load(roots + place - 1));
                pair(prime, &|place| self.input(place, prime, twiddles), &root).to_vec()
            }
            ButterflyKind::Multiply => vec![load(0).times(self.directed(load(1)))],
            ButterflyKind::Zero => vec![real(self.recorder.constant(0.0))],
            ButterflyKind::RealPart => vec![real(load(0).re)],
            ButterflyKind::Mirror => vec![load(0), load(0).conj()],
            ButterflyKind::Unpack => self.blended(Direction::Forward).to_vec(),
            ButterflyKind::Pack => self.blended(Direction::Inverse).map(|z| z + z).to_vec(),
            ButterflyKind::UnpackEnds => {
                let Complex { re: evens, im: odds } = load(0);
                vec![real(evens + odds), real(evens - odds)]
            }
            ButterflyKind::PackEnds => {
                let [first, last] = [0, 1].map(|index| load(index).re);
                vec![Complex { re: first + last, im: first - last }]
            }
        }
    }

    /// A root of the forward direction, in this one.
    fn directed(self, root: Complex<'r>) -> Complex<'r> {
        if self.direction == Direction::Forward { root } else { root.conj() }
    }

    fn input(self, place: usize, radix: usize, twiddles: Twiddles) -> Complex<'r> {
        let input = self.recorder.load(place);
        if place == 0 || twiddles == Twiddles::None {
            return input;
        }
        input.times(self.directed(self.recorder.load(radix + place - 1)))
    }

    /// What packing and unpacking share: two weighted means of one element and another's conjugate.
    /// Outside the `usual` direction they change places. The weight is small, and so are its errors.
    fn blended(self, usual: Direction) -> [Complex<'r>; 2] {
        let [first, second, weight] = [0, 1, 2].map(|index| self.recorder.load(index));
        let moved = (first - second.conj()).times(self.directed(weight));
        let near_second = second.conj() + moved;
        let near_first = first - moved;
        match self.direction == usual {
            true => [near_second, near_first.conj()],
            false => [near_first, near_second.conj()],
        }
    }

    fn root(self, power: usize, order: usize) -> Complex<'r> {
        let [power, order] = [power % order, order].map(|whole| Float::<Scalar64>(whole as f64));
        let [re, im] = unit_root(power, order).map(|part| self.recorder.constant(part.0));
        self.directed(Complex { re, im })
    }

    /// `value` times a constant root. Quarter turns take no arithmetic.
    fn rotated(self, value: Complex<'r>, power: usize, order: usize) -> Complex<'r> {
        if !(4 * power).is_multiple_of(order) {
            return value.times(self.root(power, order));
        }
        let quarter_turn = |value: Complex<'r>, _| match self.direction {
            Direction::Forward => -value.times_i(),
            Direction::Inverse => value.times_i(),
        };
        (0..4 * power / order).fold(value, quarter_turn)
    }

    /// The transform of `length` inputs. Each is asked for when it is needed, so few wait in registers.
    fn transform(self, length: usize, input: Sequence<'_, 'r>) -> Vec<Complex<'r>> {
        let primes = lengths::primes(length as u64).expect("a radix has small factors");
        match primes[..] {
            [] => vec![input(0)],
            [2] => vec![input(0) + input(1), input(0) - input(1)],
            [_] => self.of_odd_prime(length, input),
            [first, ..] => {
                let power =
                    primes.iter().filter(|&&prime| prime == first).product::<u64>() as usize;
                if power < length {
                    self.of_coprimes(power, length / power, input)
                } else if first == 2 && length > 4 {
                    self.of_factors(4, length / 4, input)
                } else {
                    self.of_factors(first as usize, length / first as usize, input)
                }
            }
        }
    }

    fn of_odd_prime(self, prime: usize, input: Sequence<'_, 'r>) -> Vec<Complex<'r>> {
        let mut outputs = vec![total(prime, input); prime];
        for k in 1..=prime / 2 {
            [outputs[k], outputs[prime - k]] = pair(prime, input, &|j| self.root(j * k, prime));
        }
        outputs
    }

    /// Good and Thomas's algorithm, which needs no twiddles.
    fn of_coprimes(self, a: usize, b: usize, input: Sequence<'_, 'r>) -> Vec<Complex<'r>> {
        let column = |column| self.transform(a, &|row| input((b * row + a * column) % (a * b)));
        let columns: Vec<_> = (0..b).map(column).collect();
        let row = |row: usize| self.transform(b, &|column| columns[column][row]);
        let rows: Vec<_> = (0..a).map(row).collect();
        (0..a * b).map(|k| rows[k % a][k % b]).collect()
    }

    /// Cooley and Tukey's algorithm.
    fn of_factors(self, a: usize, b: usize, input: Sequence<'_, 'r>) -> Vec<Complex<'r>> {
        let column = |column| self.transform(a, &|row| input(b * row + column));
        let columns: Vec<_> = (0..b).map(column).collect();
        let row = |row: usize| {
            self.transform(b, &|column| self.rotated(columns[column][row], row * column, a * b))
        };
        let rows: Vec<_> = (0..a).map(row).collect();
        (0..a * b).map(|k| rows[k % a][k / a]).collect()
    }
}

/// Complex numbers by their places. Asking for one again records nothing more.
type Sequence<'a, 'r> = &'a dyn Fn(usize) -> Complex<'r>;

/// The places from 1 to half of an odd `prime`, in chains.
fn chains(prime: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let end = prime / 2 + 1;
    (1..end).step_by(CHAIN).map(move |start| start..end.min(start + CHAIN))
}

/// The sum of an odd `prime` number of inputs.
fn total<'r>(prime: usize, input: Sequence<'_, 'r>) -> Complex<'r> {
    let both = |j: usize| input(j) + input(prime - j);
    let of_chains = chains(prime).filter_map(|chain| chain.map(both).reduce(|sum, z| sum + z));
    of_chains.fold(input(0), |total, sum| total + sum)
}

/// The elements `k` and `-k` of a transform of odd `prime` length, given the `j`th power of its `k`th
/// root. The inputs `j` and `-j` meet conjugate roots, so their sum takes a cosine and their
/// difference a sine.
fn pair<'r>(prime: usize, input: Sequence<'_, 'r>, root: Sequence<'_, 'r>) -> [Complex<'r>; 2] {
    let of_chain = |chain: std::ops::Range<usize>| {
        let mut even = (chain.start == 1).then(|| input(0));
        let mut odd = None;
        for j in chain {
            even = Some(with_term(even, input(j) + input(prime - j), root(j).re));
            odd = Some(with_term(odd, input(j) - input(prime - j), root(j).im));
        }
        even.zip(odd)
    };
    let sums = chains(prime).filter_map(of_chain).reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    let (even, odd) = sums.expect("an odd prime has a term");
    [even + odd.times_i(), even - odd.times_i()]
}

fn with_term<'r>(sum: Option<Complex<'r>>, term: Complex<'r>, factor: Value<'r>) -> Complex<'r> {
    sum.map_or_else(|| term.scaled(factor), |sum| term.scaled_onto(factor, sum))
}
