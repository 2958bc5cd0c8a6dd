//! LU and Cholesky factorisations of small matrices, unrolled, with a matrix in each lane.
//!
//! Each step rounds as the host's does, so the size of the stack may choose between the two.

use isobit_math::op::Op;

use crate::DType;
use crate::graph::{Matrices, Real};
use crate::linalg::{Outcome, Routine};

/// The host is done with fewer matrices before this code is even built.
const FEWEST_MATRICES: u64 = 256;
/// The most words of a matrix, and of its result: 8 by 8, or 5 by 5 if it is complex. Beyond that
/// a GPU's thread has too few registers.
const MOST_WORDS: u64 = 64;

/// Whether `count` matrices of this order, with this first result, run one to a lane.
pub fn suit(routine: Routine, count: u64, order: u64, first: &Outcome) -> bool {
    use Routine::{Cholesky, Determinant, Inverse, Solve};
    let matrix = Outcome { shape: [order; 2].into(), dtype: first.dtype };
    matches!(routine, Solve | Inverse | Determinant | Cholesky)
        && count >= FEWEST_MATRICES
        && [&matrix, first].iter().all(|each| (1..=MOST_WORDS).contains(&each.words()))
}

/// One element of each matrix.
#[derive(Clone, Copy)]
struct Entry<'g> {
    re: Real<'g>,
    im: Option<Real<'g>>,
}

impl<'g> Entry<'g> {
    fn map(self, change: impl Fn(Real<'g>) -> Real<'g>) -> Self {
        Self { re: change(self.re), im: self.im.map(change) }
    }

    /// The real number `re` in this one's type.
    fn real(self, re: Real<'g>) -> Self {
        Self { re, im: self.im.map(|im| im.constant(0.0)) }
    }

    fn constant(self, value: f64) -> Self {
        self.real(self.re.constant(value))
    }

    fn conj(self) -> Self {
        Self { im: self.im.map(|im| -im), ..self }
    }

    fn parts(self) -> impl Iterator<Item = Real<'g>> {
        [self.re].into_iter().chain(self.im)
    }

    /// `|re| + |im|`.
    fn size(self) -> Real<'g> {
        self.im.map_or(self.re.abs(), |im| self.re.abs() + im.abs())
    }

    fn select(condition: Real<'g>, a: Self, b: Self) -> Self {
        let im = a.im.zip(b.im).map(|(a, b)| condition.select(a, b));
        Self { re: condition.select(a.re, b.re), im }
    }

    /// `self - a x`.
    fn minus_product(self, a: Self, x: Self) -> Self {
        let (Some(im), Some(a_im), Some(x_im)) = (self.im, a.im, x.im) else {
            return Self { re: (-a.re).fma(x.re, self.re), im: None };
        };
        let re = (-a.re).fma(x.re, a_im.fma(x_im, self.re));
        Self { re, im: Some((-a.re).fma(x_im, (-a_im).fma(x.re, im))) }
    }

    fn times(self, other: Self) -> Self {
        let (Some(b), Some(d)) = (self.im, other.im) else {
            return Self { re: self.re * other.re, im: None };
        };
        Self { re: self.re * other.re - b * d, im: Some(self.re * d + b * other.re) }
    }

    /// The quotient; for complex numbers by Smith's method.
    fn over(self, divisor: Self) -> Self {
        let (Some(im), Some(divisor_im)) = (self.im, divisor.im) else {
            return self.map(|part| part / divisor.re);
        };
        let is_flat = divisor.re.abs().ge(divisor_im.abs());
        let large = is_flat.select(divisor.re, divisor_im);
        let small = is_flat.select(divisor_im, divisor.re);
        let ratio = small / large;
        let combined = |turned: Real<'g>, own: Real<'g>| {
            is_flat.select(turned, own).fma(ratio, is_flat.select(own, turned))
        };
        let above = Self { re: combined(im, self.re), im: Some(combined(-self.re, im)) };
        let is_real = divisor_im.eq(0.0);
        let below = is_real.select(divisor.re, small.fma(ratio, large));
        Self::select(is_real, self, above).map(|part| part / below)
    }
}

type Rows<'g> = Vec<Vec<Entry<'g>>>;

fn rows_of<'g>(matrices: &Matrices<'g>) -> Rows<'g> {
    let [rows, columns] = matrices.shape.map(|extent| extent as usize);
    let entry = |row: usize, column: usize| {
        let parts: Vec<_> = matrices.element(row, column).collect();
        Entry { re: parts[0], im: parts.get(1).copied() }
    };
    (0..rows).map(|row| (0..columns).map(|column| entry(row, column)).collect()).collect()
}

/// The words of the routine's results, and whether it has failed, all with the stack's shape.
pub fn run<'g>(routine: Routine, operands: &[Matrices<'g>]) -> (Vec<Real<'g>>, Real<'g>) {
    let mut rows = rows_of(&operands[0]);
    let order = rows.len();
    let corner = rows[0][0];
    let (entries, failures) = match routine {
        Routine::Cholesky => cholesky(rows),
        Routine::Determinant => determinant(rows),
        _ => {
            let unit = |row| (0..order).map(|j| corner.constant(f64::from(j == row))).collect();
            let sides = operands.get(1).map_or_else(|| (0..order).map(unit).collect(), rows_of);
            rows.iter_mut().zip(sides).for_each(|(row, side)| row.extend(side));
            solve(rows)
        }
    };
    let stack = corner.re.shape();
    let words = entries.into_iter().flat_map(Entry::parts).map(|word| word.broadcast(&stack));
    let never = corner.re.constant(0.0).cast(DType::Bool).broadcast(&stack);
    (words.collect(), failures.into_iter().reduce(|a, b| a | b).unwrap_or(never))
}

/// Brings up the first of `rows` whose element in `column` is the largest. It tells whether that was
/// another than the top one, if there is another.
fn pivot<'g>(rows: &mut [Vec<Entry<'g>>], column: usize) -> Option<Real<'g>> {
    let top = rows[0].clone();
    let mut largest = top[column].size();
    let mut records = Vec::new();
    for row in 1..rows.len() {
        let size = rows[row][column].size();
        let is_record = size.gt(largest);
        largest = is_record.select(size, largest);
        #[expect(clippy::needless_range_loop, reason = "`j` is a column of two rows")]
        for j in column..top.len() {
            rows[0][j] = Entry::select(is_record, rows[row][j], rows[0][j]);
        }
        records.push(is_record);
    }
    let mut has_later = None::<Real>;
    for (row, is_record) in rows[1..].iter_mut().zip(records).rev() {
        let is_chosen = has_later.map_or(is_record, |has_later| is_record & !has_later);
        for j in column..top.len() {
            row[j] = Entry::select(is_chosen, top[j], row[j]);
        }
        has_later = Some(has_later.map_or(is_record, |has_later| is_record | has_later));
    }
    has_later
}

/// Gaussian elimination, through any columns after the square too. It gives, for each step but the
/// last, whether rows were exchanged.
fn eliminate<'g>(rows: &mut Rows<'g>) -> Vec<Real<'g>> {
    let mut exchanges = Vec::new();
    for step in 0..rows.len() {
        exchanges.extend(pivot(&mut rows[step..], step));
        let top = rows[step].clone();
        let divisor = Entry::select(top[step].size().eq(0.0), top[step].constant(1.0), top[step]);
        for row in &mut rows[step + 1..] {
            let multiplier = row[step].over(divisor);
            for j in step + 1..top.len() {
                row[j] = row[j].minus_product(multiplier, top[j]);
            }
        }
    }
    exchanges
}

/// Each row ends in its right-hand sides.
fn solve<'g>(mut rows: Rows<'g>) -> (Vec<Entry<'g>>, Vec<Real<'g>>) {
    let order = rows.len();
    eliminate(&mut rows);
    for i in (0..order).rev() {
        for side in order..rows[i].len() {
            let term = |sum: Entry<'g>, j: usize| sum.minus_product(rows[i][j], rows[j][side]);
            let sum = (i + 1..order).rev().fold(rows[i][side], term);
            rows[i][side] = sum.over(rows[i][i]);
        }
    }
    let solution = rows.iter().flat_map(|row| &row[order..]).copied().collect();
    (solution, (0..order).map(|i| rows[i][i].size().eq(0.0)).collect())
}

fn determinant<'g>(mut rows: Rows<'g>) -> (Vec<Entry<'g>>, Vec<Real<'g>>) {
    let is_odd = eliminate(&mut rows).into_iter().reduce(|a, b| a ^ b);
    let mut fraction = rows[0][0].constant(1.0);
    let mut total = fraction.re.constant(0.0).cast(DType::I64);
    for (i, row) in rows.iter().enumerate() {
        let exponent = row[i].size().apply(Op::FrexpExponent);
        fraction = fraction.times(row[i].map(|part| part.float_op(Op::Ldexp, &[-exponent])));
        total = total + exponent;
    }
    if let Some(is_odd) = is_odd {
        fraction = Entry::select(is_odd, fraction.map(|part| -part), fraction);
    }
    (vec![fraction, Entry { re: total.cast(DType::F64), im: None }], Vec::new())
}

fn cholesky<'g>(mut rows: Rows<'g>) -> (Vec<Entry<'g>>, Vec<Real<'g>>) {
    let order = rows.len();
    let mut failures = Vec::new();
    for j in 0..order {
        let reduced = |rows: &Rows<'g>, i: usize| {
            (0..j).fold(rows[i][j], |sum, k| sum.minus_product(rows[i][k], rows[j][k].conj()))
        };
        let square = reduced(&rows, j);
        failures.push(square.re.le(0.0));
        let root = square.re.apply(Op::Sqrt);
        rows[j][j] = square.real(root);
        for i in j + 1..order {
            rows[i][j] = reduced(&rows, i).map(|part| part / root);
            rows[j][i] = square.constant(0.0);
        }
    }
    (rows.concat(), failures)
}
