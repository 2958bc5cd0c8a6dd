//! The eigenvalues and eigenvectors of any square matrix, from the Schur form of its balanced copy.

use isobit_math::Width;

use super::context::Context;
use super::matrix::{Buffer, Matrix, update};
use super::number::{Complex, Number, exponent, ldexp, two_to};
use super::schur::{Columns, Extent, Mirror, Roots, Schur, over, size};
use super::spectral::{normalise, rescale, turn};
use super::{Failure, Result};

/// The greatest exponent that balancing gives a row, so that no element overflows.
const MOST_BALANCE: i64 = 400;
/// The least divisor of back substitution, and the size at which its solution is scaled down. With the
/// range of a normalised matrix they keep every quotient finite.
const LEAST_DIVISOR: f64 = two_to(-600);
const LARGE: f64 = two_to(100);

/// A similarity that changes no bit of an element's fraction (Parlett and Reinsch).
struct Balance {
    /// Each row's place in the given matrix.
    places: Vec<usize>,
    /// The power of two that each column is multiplied by, and each row divided by.
    exponents: Vec<i64>,
}

impl Balance {
    /// Balances `a`, with no exponent past `most`.
    fn apply<T: Number>(context: &Context, a: Matrix<T>, most: i64) -> Result<Self> {
        let n = a.height();
        let mut balance = Self { places: (0..n).collect(), exponents: vec![0; n] };
        // A row or column with nothing off the diagonal has an exact eigenvalue there.
        let mut rest = 0..n;
        let is_bare = |a: Matrix<T>, i: usize, rest: &std::ops::Range<usize>| {
            rest.clone().all(|j| j == i || a.get(i, j) == T::ZERO)
        };
        while let Some(row) = rest.clone().rev().find(|&i| is_bare(a, i, &rest)) {
            rest.end -= 1;
            balance.exchange(a, row, rest.end);
        }
        while let Some(column) = rest.clone().find(|&j| is_bare(a.transposed(), j, &rest)) {
            balance.exchange(a, column, rest.start);
            rest.start += 1;
        }
        let length = |a: Matrix<T>, i: usize| {
            rest.clone().map(|j| a.get(i, j).squared()).sum::<f64>().sqrt()
        };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            context.check(4 * n * n)?;
            for i in rest.clone() {
                let row = length(a, i);
                let column = length(a.transposed(), i);
                let power = if row > 0.0 && column > 0.0 { exponent(row / column) >> 1 } else { 0 };
                let gains = ldexp(column, power) + ldexp(row, -power) < 0.95 * (column + row);
                if gains && (balance.exponents[i] + power).abs() <= most {
                    balance.exponents[i] += power;
                    has_changed = true;
                    for j in (0..n).filter(|&j| j != i) {
                        a.set(i, j, a.get(i, j).map(|part| ldexp(part, -power)));
                        a.set(j, i, a.get(j, i).map(|part| ldexp(part, power)));
                    }
                }
            }
        }
        Ok(balance)
    }

    /// Exchanges two rows, and those two columns.
    fn exchange<T: Number>(&mut self, a: Matrix<T>, first: usize, second: usize) {
        self.places.swap(first, second);
        a.column(first).iter().zip(a.column(second)).for_each(|(x, y)| x.swap(y));
        (0..a.width()).for_each(|j| a.column(j)[first].swap(&a.column(j)[second]));
    }

    /// Sets the column `to` to the given matrix's unit vector for one of the balanced matrix.
    fn undo(&self, vector: &[Complex], to: Matrix<Complex>) {
        let scaled = || vector.iter().zip(&self.exponents);
        let top = scaled().filter(|(x, _)| **x != Complex::ZERO);
        let top = top.map(|(&x, power)| exponent(size(x)) + power).max().unwrap_or(0);
        let elements = || scaled().map(|(x, power)| x.map(|part| ldexp(part, power - top)));
        let length = elements().map(Number::squared).sum::<f64>().sqrt();
        for (element, &place) in elements().zip(&self.places) {
            to.set(place, 0, element.map(|part| part / length));
        }
    }
}

fn as_complex<T: Number>(x: T) -> Complex {
    Complex::new(x.re(), x.im())
}

/// The complex form, with no block left. A real matrix's eigenvalues stay real or conjugate.
fn triangular<T: Number>(schur: Schur<T>) -> Result<Schur<Complex>> {
    let n = schur.t.height;
    let widened = |a: &Columns<T>| Columns::new([a.height, n], |i, j| as_complex(a.get(i, j)));
    let mut result = Schur { t: widened(&schur.t)?, z: widened(&schur.z)? };
    for k in (0..n - 1).filter(|&k| schur.t.get(k + 1, k) != T::ZERO) {
        let Roots { mut values, mut vector } =
            Roots::of(result.block_at(k)).expect("complex numbers have roots");
        if T::PARTS == 1 && values[0].im() != 0.0 {
            if values[0].im() < 0.0 {
                values[0] = values[0].conj();
                vector[0] = vector[0].conj();
            }
            values[1] = values[0].conj();
        }
        result.transform(&Mirror::along(k, vector), &(k..k + 2));
        result.t.set(k, k, values[0]);
        result.t.set(k + 1, k + 1, values[1]);
        result.t.set(k + 1, k, Complex::ZERO);
    }
    Ok(result)
}

/// The eigenvector of the `k`th diagonal element, by back substitution.
fn eigenvector(Schur { t, z }: &Schur<Complex>, k: usize) -> Vec<Complex> {
    let value = t.get(k, k);
    let least = (f64::EPSILON * size(value)).max(LEAST_DIVISOR);
    let mut x = vec![Complex::ZERO; k + 1];
    x[k] = Complex::ONE;
    for j in (0..=k).rev() {
        if j < k {
            let gap = t.get(j, j) - value;
            x[j] = over(x[j], if size(gap) < least { Complex::real(least) } else { gap });
        }
        if size(x[j]) > LARGE {
            let power = -exponent(size(x[j]));
            x.iter_mut().for_each(|each| *each = each.map(|part| ldexp(part, power)));
        }
        let known = x[j];
        x[..j].iter_mut().zip(t.column(j)).for_each(|(x, &t)| *x = *x - t * known);
    }
    let mut vector = vec![Complex::ZERO; z.height];
    for (j, &factor) in x.iter().enumerate() {
        vector.iter_mut().zip(z.column(j)).for_each(|(sum, &z)| *sum = *sum + z * factor);
    }
    vector
}

/// Sets the columns of `vectors` to the unit eigenvectors of the matrix before it was balanced.
fn find_vectors<T: Number>(
    context: &Context,
    width: Width,
    (schur, balance): (&Schur<Complex>, &Balance),
    vectors: Matrix<Complex>,
) -> Result<()> {
    let n = vectors.height();
    let is_real = T::PARTS == 1;
    context.share(n, 8, n.pow(3), |context, columns| {
        for k in columns {
            context.check(2 * n * n)?;
            let imaginary = schur.t.get(k, k).im();
            if is_real && imaginary < 0.0 {
                continue;
            }
            let mut vector = eigenvector(schur, k);
            if is_real && imaginary == 0.0 {
                vector.iter_mut().for_each(|each| *each = Complex::real(each.re()));
            }
            balance.undo(&vector, vectors.columns(k..k + 1));
            turn(context, width, vectors.column(k), &[]);
        }
        Ok(())
    })?;
    for k in (1..n).filter(|&k| is_real && schur.t.get(k, k).im() < 0.0) {
        (0..n).for_each(|i| vectors.set(i, k, vectors.get(i, k - 1).conj() + Complex::ZERO));
    }
    Ok(())
}

/// Whether `a v - v w` is small beside `a`.
fn fits<T: Number>(
    context: &Context,
    a: Matrix<T>,
    values: Matrix<Complex>,
    vectors: Matrix<Complex>,
) -> Result<bool> {
    let n = a.height();
    let buffers = [Buffer::<Complex>::new(n, n)?, Buffer::new(n, n)?];
    let [widened, residual] = buffers.each_ref().map(Buffer::view);
    for j in 0..n {
        update(widened.column(j), a.column(j), |_, element| as_complex(element));
        update(residual.column(j), vectors.column(j), |_, element| element * values.get(j, 0));
    }
    context.subtract(residual, widened, vectors)?;
    let allowed = 4.0 * n as f64 * f64::EPSILON * context.largest_part(a);
    Ok(context.largest_part(residual) <= allowed)
}

/// Sets `values` to the eigenvalues of `a`, and `vectors`, unless it is empty, to their unit vectors.
pub fn general_eigen<T: Number>(
    context: &Context,
    width: Width,
    a: Matrix<T>,
    values: Matrix<Complex>,
    vectors: Matrix<Complex>,
) -> Result<()> {
    let n = a.height();
    if n == 0 {
        return Ok(());
    }
    let given = context.copy_of(a)?;
    let scale = normalise(context, given.view()).ok_or(Failure::Matrix)?;
    let extent = if vectors.width() == 0 { Extent::Blocks } else { Extent::Whole };
    let found = Buffer::new(n, vectors.width())?;
    // Scaling makes the values more accurate, but can spoil the vectors (Watkins).
    for most in [MOST_BALANCE, 0] {
        let copy = context.copy_of(given.view())?;
        let balance = Balance::apply(context, copy.view(), most)?;
        let own_scale = normalise(context, copy.view()).ok_or(Failure::Matrix)?;
        let schur = triangular(Schur::new(context, copy.view(), extent)?)?;
        // Adding +0 takes the sign off a zero.
        (0..n).for_each(|k| values.set(k, 0, schur.t.get(k, k) + Complex::ZERO));
        rescale(values, own_scale);
        if extent == Extent::Blocks {
            break;
        }
        find_vectors::<T>(context, width, (&schur, &balance), found.view())?;
        let is_scaled = balance.exponents.iter().any(|&power| power != 0);
        if !is_scaled || fits(context, given.view(), values, found.view())? {
            context.copy(vectors, found.view())?;
            break;
        }
    }
    rescale(values, scale);
    Ok(())
}
