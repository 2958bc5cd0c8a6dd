//! The eigenvalues of a Hermitian matrix, the singular value decomposition, and the signs of their vectors.

use isobit_math::Width;

use super::band::Problem;
use super::bidiagonal::Bidiagonal;
use super::context::{Context, pass_time};
use super::householder::Direction;
use super::matrix::{Buffer, Matrix, Vector};
use super::number::{Number, exponent, ldexp};
use super::qr::Qr;
use super::tridiagonal::Tridiagonal;
use super::{Failure, Result};

/// A matrix whose largest part has an exponent within this is not scaled: a product of two or three
/// of its large elements is in range.
const UNSCALED: i64 = 200;

/// Scales `a` by a power of two if it is near an end of the range, and gives the exponent that undoes
/// that. It gives `None` unless `a` is finite.
pub fn normalise<T: Number>(context: &Context, a: Matrix<T>) -> Option<i64> {
    let scale = exponent(Some(context.largest_part(a)).filter(|largest| largest.is_finite())?);
    if scale.abs() <= UNSCALED {
        return Some(0);
    }
    rescale(a, -scale);
    Some(scale)
}

pub fn rescale<T: Number>(a: Matrix<T>, exponent: i64) {
    if exponent != 0 {
        let elements = (0..a.width()).flat_map(|j| a.column(j));
        elements.for_each(|each| each.set(each.get().map(|part| ldexp(part, exponent))));
    }
}

/// Sets a column to `values` times a power of two.
pub fn store_values(to: Matrix<f64>, values: &[f64], scale: i64) {
    to.column(0).iter().zip(values).for_each(|(to, &value)| to.set(ldexp(value, scale)));
}

/// Turns `vector` so that the first of its largest elements is real and positive, and `partner` with
/// it. Elements are compared as they will be stored, in words of `width`.
pub fn turn<T: Number>(context: &Context, width: Width, vector: Vector<T>, partner: Vector<T>) {
    let mut index = 0;
    if T::PARTS == 1 && width == Width::W64 {
        index = context.pivot(vector);
    } else {
        let stored = |part: f64| if width == Width::W32 { f64::from(part as f32) } else { part };
        let mut largest = 0.0;
        for (place, element) in vector.iter().enumerate() {
            let square = element.get().map(stored).squared();
            if square > largest {
                (index, largest) = (place, square);
            }
        }
    }
    let element = vector[index].get();
    let size = if T::PARTS == 1 { element.re().abs() } else { element.squared().sqrt() };
    let phase = element.conj().map(|part| part / size);
    for turned in [vector, partner] {
        // Adding +0 takes the sign off a zero.
        turned.iter().for_each(|each| each.set(each.get() * phase + T::ZERO));
    }
    vector[index].set(T::real(size));
}

/// [`turn`] for each column of `vectors`, with that of `partners` if it has one.
fn turn_all<T: Number>(
    context: &Context,
    width: Width,
    vectors: Matrix<T>,
    partners: Matrix<T>,
) -> Result<()> {
    context.share(vectors.width(), 8, 2 * pass_time(vectors), |context, columns| {
        for j in columns {
            let partner = if j < partners.width() { partners.column(j) } else { &[] };
            turn(context, width, vectors.column(j), partner);
        }
        Ok(())
    })
}

/// Sets `values` to the eigenvalues of the Hermitian matrix whose lower triangle `a` has, and `vectors`,
/// unless it is empty, to their vectors.
pub fn eigen<T: Number>(
    context: &Context,
    width: Width,
    a: Matrix<T>,
    values: Matrix<f64>,
    vectors: Matrix<T>,
) -> Result<()> {
    let n = a.height();
    if n == 0 {
        return Ok(());
    }
    let copy = context.copy_of(a)?;
    copy.view().clear_upper();
    (0..n).for_each(|i| copy.view().set(i, i, T::real(copy.view().get(i, i).re())));
    let scale = normalise(context, copy.view()).ok_or(Failure::Matrix)?;
    let reduced = Tridiagonal::new(context, copy)?;
    if vectors.width() == 0 {
        store_values(values, &reduced.band.values(context, Problem::Eigen)?, scale);
        return Ok(());
    }
    let buffer = Buffer::new(n, n)?;
    let found = buffer.view();
    store_values(values, &reduced.band.clone().eigen(context, found)?, scale);
    reduced.q().apply(context, Direction::Forward, found.corner(1, 0))?;
    turn_all(context, width, found, found.columns(0..0))?;
    context.copy(vectors, found)
}

/// The square triangle of the factors of a matrix that is no wider than it is tall.
pub fn triangle_of<T: Number>(context: &Context, qr: &Qr<T>) -> Result<Buffer<T>> {
    let order = qr.r().height();
    let r = Buffer::new(order, order)?;
    qr.store_r(context, r.view())?;
    Ok(r)
}

/// Sets `values` to the singular values of `a`, which is not empty and no wider than it is tall. It
/// sets `vectors`, which start as identity matrices, to the left and right singular vectors.
fn svd_of_tall<T: Number>(
    context: &Context,
    a: Matrix<T>,
    values: Matrix<f64>,
    vectors: Option<[Matrix<T>; 2]>,
) -> Result<()> {
    let [m, n] = a.shape();
    let mut copy = context.copy_of(a)?;
    let scale = normalise(context, copy.view()).ok_or(Failure::Matrix)?;
    // QR runs at the speed of a product, and leaves less for the slower reduction (Chan).
    let mut qr = None;
    if 2 * m >= 3 * n {
        let factors = Qr::new(context, copy)?;
        copy = triangle_of(context, &factors)?;
        qr = Some(factors);
    }
    let reduced = Bidiagonal::new(context, copy)?;
    let Some([u, v]) = vectors else {
        store_values(values, &reduced.band.values(context, Problem::Singular)?, scale);
        return Ok(());
    };
    let square = u.block(0..n, 0..n);
    store_values(values, &reduced.band.clone().singular(context, [square, v])?, scale);
    reduced.p().apply(context, Direction::Forward, v.corner(1, 0))?;
    match qr {
        None => reduced.q().apply(context, Direction::Forward, u),
        Some(qr) => {
            reduced.q().apply(context, Direction::Forward, square)?;
            qr.q().apply(context, Direction::Forward, u)
        }
    }
}

/// Sets `values` to the singular values of `a`, and `u` and `vh` to as many vectors as they have room for.
pub fn svd<T: Number>(
    context: &Context,
    width: Width,
    a: Matrix<T>,
    values: Matrix<f64>,
    [u, vh]: [Matrix<T>; 2],
) -> Result<()> {
    let [m, n] = a.shape();
    let least = m.min(n);
    let tall = if m >= n { a } else { a.adjoint() };
    if least == 0 {
        u.set_identity();
        vh.set_identity();
        return Ok(());
    } else if u.width() == 0 {
        return svd_of_tall(context, tall, values, None);
    }
    let buffers = [Buffer::identity(m, u.width())?, Buffer::identity(n, vh.height())?];
    let [left, right] = buffers.each_ref().map(Buffer::view);
    svd_of_tall(context, tall, values, Some(if m >= n { [left, right] } else { [right, left] }))?;
    turn_all(context, width, left, right.columns(0..least))?;
    turn_all(context, width, right.corner(0, least), left.columns(0..0))?;
    context.copy(u, left)?;
    context.copy(vh, right.adjoint())
}
