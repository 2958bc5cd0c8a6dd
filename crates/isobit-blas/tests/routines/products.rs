//! Levels 2 and 3, in every form and storage.

use isobit::{DType, Triangle};
use isobit_blas::Diagonal;

use crate::operands::{Form, Operand, Storage, check};
use crate::plain::{Number, ONE, Triangular, Type, ZERO};
use crate::{Random, RandomNumbers, TYPES};

const SIDES: [Triangle; 2] = [Triangle::Lower, Triangle::Upper];

fn mirrored(random: &mut Random) -> Form {
    let side = random.pick(&SIDES);
    random.pick(&[Form::Symmetric(side), Form::Hermitian(side)])
}

fn triangular(random: &mut Random) -> Form {
    Form::Triangular(random.pick(&SIDES), random.pick(&[Diagonal::Stored, Diagonal::Unit]))
}

/// A square matrix of this form, in storage number `kind`.
fn square(random: &mut Random, dtype: DType, n: usize, kind: usize, form: Form) -> Operand {
    let width = random.pick(&[0, 1, 5, 140]);
    let band = match form {
        Form::Triangular(Triangle::Lower, _)
        | Form::Symmetric(Triangle::Lower)
        | Form::Hermitian(Triangle::Lower) => Storage::Band(width, 0),
        _ => Storage::Band(0, width),
    };
    Operand::new(random, dtype, [n, n], [Storage::Full, Storage::Packed, band][kind % 3], form)
}

/// Each type with each size, and the case's number.
fn cases<T: Copy>(sizes: &[T]) -> impl Iterator<Item = (DType, T, usize)> {
    let all = TYPES.into_iter().flat_map(move |dtype| sizes.iter().map(move |&size| (dtype, size)));
    all.enumerate().map(|(index, (dtype, size))| (dtype, size, index))
}

/// `beta`, and an output that holds NaN if that is 0.
fn with_beta(random: &mut Random, dtype: DType, c: Operand) -> (Number, Operand) {
    match random.below(3) {
        0 => (ZERO, c.updated(|_, _, _| f64::NAN.into())),
        _ => (random.factor(dtype), c),
    }
}

#[test]
fn a_matrix_of_any_form_times_a_vector() {
    let random = &mut Random::seeded(1);
    for (dtype, n, index) in cases(&[1, 2, 3, 9, 9, 9, 33, 33, 33, 70, 70, 70, 531]) {
        let general = [Storage::Full, Storage::Band(2, 7), Storage::Band(40, 0)][index % 3];
        let rows = random.pick(&[n + 11, n / 2 + 1]);
        let forms = [mirrored(random), triangular(random)];
        let [first, second] = forms.map(|form| square(random, dtype, n, index, form));
        let third = Operand::new(random, dtype, [rows, n], general, Form::General);
        for (a, is_dense) in [(first, false), (second, false), (third, general == Storage::Full)] {
            check_gemv(random, dtype, a, is_dense);
        }
    }
}

fn check_gemv(random: &mut Random, dtype: DType, a: Operand, is_dense: bool) {
    let a = a.any_sign(random);
    let t = Type(dtype);
    let entries = a.entries();
    let x = Operand::dense(random, dtype, [entries[0].len(), 1]).any_sign(random);
    let vector = x.rows();
    let y = Operand::dense(random, dtype, [entries.len(), 1]);
    let alpha = random.factor(dtype);
    let (beta, y) = with_beta(random, dtype, y);
    let wanted = y.updated(|i, _, old| {
        let row = &entries[i];
        let x = |p: usize| vector[p][0];
        t.scale(alpha, if is_dense { t.total(32, row, x) } else { t.chain(row, x) }, beta, old)
    });
    check("gemv", [&a, &x], [&y, &wanted], |blas, [a, x], y| blas.gemv(alpha, a, x, beta, y));
}

/// Around the sizes of registers, strips and blocks, and those at which threads join in.
#[test]
fn a_dense_matrix_of_any_shape_times_a_vector() {
    let random = &mut Random::seeded(12);
    let large =
        [[32, 65], [150, 64], [150, 65], [130, 300], [4100, 3], [3, 4100], [66, 4100], [2, 16_385]];
    let shapes = (1..70).map(|m| [m, m * 37 % 70]).chain(large).collect::<Vec<_>>();
    for (dtype, shape, _) in cases(&shapes).filter(|case| case.0 != DType::F16) {
        for transposed in [false, true] {
            let mut drawn = std::iter::repeat_with(|| Operand::dense(random, dtype, shape));
            let a = drawn.find(|a| a.transposed == transposed).unwrap();
            check_gemv(random, dtype, a, true);
        }
    }
}

/// On both sides of the most terms that the host's small complex product takes.
#[test]
fn a_product_of_general_matrices() {
    let random = &mut Random::seeded(14);
    let shapes: Vec<_> =
        (1..38).map(|m| [m, 1 + m % 4, 1 + m * 5 % 9]).chain([[32; 3], [32, 32, 33]]).collect();
    for (dtype, [m, n, k], _) in cases(&shapes).filter(|case| case.0 != DType::F16) {
        let t = Type(dtype);
        let [a, b] =
            [[m, k], [k, n]].map(|shape| Operand::dense(random, dtype, shape).any_sign(random));
        let c = Operand::dense(random, dtype, [m, n]);
        let alpha = random.factor(dtype);
        let (beta, c) = with_beta(random, dtype, c);
        let left = a.entries();
        let right = b.rows();
        let wanted =
            c.updated(|i, j, old| t.scale(alpha, t.total(1, &left[i], |p| right[p][j]), beta, old));
        check("gemm", [&a, &b], [&c, &wanted], |blas, [a, b], c| blas.gemm(alpha, a, b, beta, c));
    }
}

#[test]
fn a_symmetric_matrix_of_any_order_times_a_vector() {
    let random = &mut Random::seeded(13);
    let orders: Vec<_> = (1..52).chain([100, 500, 710]).collect();
    for (dtype, n, _) in cases(&orders).filter(|case| case.0 != DType::F16) {
        let form = mirrored(random);
        let a = square(random, dtype, n, 0, form);
        check_gemv(random, dtype, a, false);
    }
}

#[test]
fn triangular_products_and_solves() {
    let random = &mut Random::seeded(2);
    let vectors = [1, 2, 7, 7, 7, 64, 65, 150, 150, 150, 301].map(|n| [n, 1]);
    let matrices =
        [[1, 9], [5, 3], [13, 40], [13, 40], [64, 300], [70, 2], [133, 9], [133, 9], [201, 37]];
    // Each remainder of the host's squares and tiles, and enough for threads.
    let small = (1..40).flat_map(|n| [[n, 1], [n, 2 + n * 7 % 37]]).chain([[64, 400], [701, 1]]);
    let small: Vec<_> = small.collect();
    let usual = [&vectors[..], &matrices].concat();
    let in_full = cases(&small)
        .filter(|case| case.0 != DType::F16)
        .map(|(dtype, shape, _)| (dtype, shape, 0));
    for (dtype, [n, columns], index) in cases(&usual).chain(in_full) {
        let is_vector = columns == 1;
        let form = triangular(random);
        let kind = if is_vector && n < 300 && n != 65 { index % 3 } else { 0 };
        let a = square(random, dtype, n, kind, form).any_sign(random);
        let b = Operand::dense(random, dtype, [n, columns]);
        let arithmetic = Type(dtype);
        let entries = a.entries();
        let rows = b.rows();
        let alpha = if is_vector { ONE } else { random.factor(dtype) };
        let wanted = |lanes: Option<usize>, work: &dyn Fn(Triangular, &mut [Number])| {
            let column = |j: usize| {
                let mut x: Vec<_> = rows.iter().map(|row| row[j]).collect();
                work(Triangular { arithmetic, a: &entries, lower: a.is_lower(), lanes }, &mut x);
                x
            };
            let all: Vec<_> = (0..columns).map(column).collect();
            b.updated(|i, j, _| all[j][i])
        };
        let lanes = (!is_vector && dtype != DType::F16).then_some(1);
        let product = wanted(lanes, &|a, x| a.multiply(alpha, 0..n, x));
        check("a product", [&a], [&b, &product], |blas, [a], b| match is_vector {
            true => blas.trmv(a, b),
            false => blas.trmm(alpha, a, b),
        });
        if dtype != DType::F16 {
            let solution =
                wanted((kind == 0).then_some(if is_vector { 32 } else { 1 }), &|a, x| {
                    x.iter_mut().for_each(|x| *x = arithmetic.times(alpha, *x));
                    a.solve(0..n, x);
                });
            check("a solve", [&a], [&b, &solution], |blas, [a], b| match is_vector {
                true => blas.trsv(a, b),
                false => blas.trsm(alpha, a, b),
            });
        }
    }
}

#[test]
fn rank_1_and_rank_2_updates() {
    let random = &mut Random::seeded(3);
    for (dtype, n, index) in cases(&[1, 2, 8, 8, 37, 37, 400]) {
        let [x, y, short] =
            [n, n, n / 3 + 1].map(|n| Operand::dense(random, dtype, [n, 1]).any_sign(random));
        let t = Type(dtype);
        let alpha = random.factor(dtype);
        let [u, v, w] = [&x, &y, &short].map(Operand::rows);
        let add = |alpha, x, y, old| t.stored(t.complex_fma(x, t.times(alpha, y), old));

        let a = Operand::dense(random, dtype, [n, w.len()]);
        let wanted = a.updated(|i, j, old| add(alpha, u[i][0], w[j][0], old));
        check("ger", [&x, &short], [&a, &wanted], |blas, [x, y], a| blas.ger(alpha, x, y, a));

        let form = mirrored(random);
        let a = square(random, dtype, n, index % 2, form);
        let turn = |z: Number| if matches!(form, Form::Hermitian(_)) { z.conj() } else { z };
        let wanted = a.updated(|i, j, old| {
            add(turn(alpha), v[i][0], turn(u[j][0]), add(alpha, u[i][0], turn(v[j][0]), old))
        });
        check("syr2", [&x, &y], [&a, &wanted], |blas, [x, y], a| blas.syr2(alpha, x, y, a));
    }
}

#[test]
fn symmetric_operands_and_results() {
    let random = &mut Random::seeded(4);
    for (dtype, [n, k], index) in cases(&[[1, 1], [6, 3], [6, 11], [45, 70], [45, 9], [157, 21]]) {
        let t = Type(dtype);
        let alpha = random.factor(dtype);
        let form = mirrored(random);
        let (shape, s) = if index % 2 == 0 { ([n, k], 0) } else { ([k, n], 1) };
        let mut pair = [0; 2].map(|_| Operand::dense(random, dtype, shape).any_sign(random));
        pair[s] = square(random, dtype, n, 0, form).any_sign(random);
        let c = Operand::dense(random, dtype, shape);
        let left = pair[0].entries();
        let right = pair[1].rows();
        let (beta, c) = with_beta(random, dtype, c);
        let wanted =
            c.updated(|i, j, old| t.scale(alpha, t.total(1, &left[i], |p| right[p][j]), beta, old));
        check("symm", pair.each_ref(), [&c, &wanted], |blas, [a, b], c| {
            blas.gemm(alpha, a, b, beta, c)
        });

        let [a, b] = [0; 2].map(|_| Operand::dense(random, dtype, [n, k]).any_sign(random));
        let c = square(random, dtype, n, 0, form);
        let beta = beta.re.into();
        let turn = |z: Number| if matches!(form, Form::Hermitian(_)) { z.conj() } else { z };
        let entries = [a.entries(), b.entries()];
        let total = |first: usize, i: usize, j: usize| {
            t.total(1, &entries[first][i], |p| turn(entries[1 - first][j][p].value()))
        };
        let wanted = c.updated(|i, j, old| {
            t.scale(turn(alpha), total(1, i, j), ONE, t.scale(alpha, total(0, i, j), beta, old))
        });
        check("syr2k", [&a, &b], [&c, &wanted], |blas, [a, b], c| blas.syr2k(alpha, a, b, beta, c));
    }
}

#[test]
fn an_infinity_reaches_only_the_rows_that_use_it() {
    let random = &mut Random::seeded(5);
    let form = Form::Triangular(Triangle::Lower, Diagonal::Unit);
    let mut a = Operand::new(random, DType::F64, [100, 100], Storage::Full, form);
    a.transposed = false;
    let b = Operand::dense(random, DType::F64, [100, 9]);
    let b = b.updated(|i, _, _| if i == 99 { f64::INFINITY.into() } else { ZERO });
    check("trmm", [&a], [&b, &b], |blas, [a], b| blas.trmm(ONE, a, b));
    check("trsm", [&a], [&b, &b], |blas, [a], b| blas.trsm(ONE, a, b));
    let zeros = b.updated(|_, _, _| ZERO);
    check("trsm by 0", [&a], [&b, &zeros], |blas, [a], b| blas.trsm(ZERO, a, b));
}
