//! Level 1 and its relatives, on both sides of the lengths at which the host changes its way.

use isobit::{DType, Result};
use isobit_blas::{Blas, Extreme, Matrix, Output};

use crate::operands::{Operand, check, download, encode, upload};
use crate::plain::{Number, ONE, Type, ZERO};
use crate::{Random, RandomNumbers, TYPES, devices, is_emulated};

#[test]
fn elementwise_routines() {
    let random = &mut Random::seeded(6);
    for dtype in TYPES {
        for shape in [[0, 1], [1, 1], [5, 1], [77, 1], [77, 1], [9, 13], [150, 131], [140_001, 1]] {
            let t = Type(dtype);
            let [alpha, beta] = [0; 2].map(|_| random.factor(dtype));
            let [x, y, z] = [0; 3].map(|_| Operand::dense(random, dtype, shape));
            let (x, y) = (x.any_sign(random), y);
            let (u, v) = (x.rows(), y.rows());
            let wanted = z.updated(|i, j, old| t.scale(alpha, u[i][j], beta, old));
            check("axpby", [&x], [&z, &wanted], |blas, [x], z| blas.axpby(alpha, x, beta, z));
            if shape[0] > 1000 {
                continue;
            }
            let unread = z.updated(|_, _, _| f64::NAN.into());
            let wanted = z.updated(|i, j, _| t.scale(alpha, u[i][j], ZERO, ZERO));
            check("omatcopy", [&x], [&unread, &wanted], |blas, [x], z| {
                blas.axpby(alpha, x, ZERO, z)
            });
            check("copy", [&x], [&z, &z.updated(|i, j, _| u[i][j])], |blas, [x], z| {
                blas.copy(x, z)
            });
            let wanted = z.updated(|_, _, old| t.times(alpha, old));
            check("scal", [], [&z, &wanted], |blas, [], z| blas.scal(alpha, z));
            let wanted = z.updated(|i, j, old| {
                t.complex_fma(u[i][j], t.times(alpha, v[i][j]), t.times(beta, old))
            });
            check("had", [&x, &y], [&z, &wanted], |blas, [x, y], z| blas.had(alpha, x, y, beta, z));

            let w = z.rows();
            let h = [[0; 2]; 2].map(|row| row.map(|_| random.number(dtype).re));
            let mix = |a: f64, own, b: f64, other| t.real_fma(a, own, t.times(b.into(), other));
            let first = y.updated(|i, j, _| mix(h[0][0], w[i][j], h[0][1], v[i][j]));
            let second = z.updated(|i, j, _| mix(h[1][1], v[i][j], h[1][0], w[i][j]));
            for blas in devices(dtype) {
                let (mut left, mut right) = (y.upload(blas), z.upload(blas));
                let a = &mut y.output(&mut left).unwrap();
                let b = &mut z.output(&mut right).unwrap();
                blas.swap(a, b).and_then(|()| blas.rot(a, b, h)).unwrap();
                first.assert_is(&left, blas, "swap and rot");
                second.assert_is(&right, blas, "swap and rot");
            }
        }
    }
}

type Reduction<'a> = &'a dyn Fn(&Blas, [Matrix; 2], &mut Output) -> Result<()>;

/// The bytes of a reduction's result, which must be the same on every device.
pub fn reduced(
    [dtype, result]: [DType; 2],
    vectors: [&[Number]; 2],
    routine: Reduction,
) -> Vec<u8> {
    let run = |blas: &Blas| {
        let memories = vectors.map(|x| upload(dtype, x, &[x.len() as u64], blas.device()));
        let mut out =
            isobit::Tensor::unfilled(result, isobit::Layout::scalar(), blas.device()).unwrap();
        let matrices = memories.each_ref().map(|memory| Matrix::new(memory.view()).unwrap());
        routine(blas, matrices, &mut Output::new(out.view_mut()).unwrap()).unwrap();
        download(&out)
    };
    // Each formula is a kernel of its own, and may be another at another length.
    let is_chosen = matches!(
        (dtype, result, vectors[0].len()),
        (DType::C64, DType::C64, 2500) | (DType::C64, DType::U32, 40_000) | (DType::F64, _, 0)
    );
    let wanted = |blas: &&Blas| is_chosen || !is_emulated(blas);
    let results: Vec<_> = devices(dtype).filter(wanted).map(run).collect();
    assert!(results.iter().all(|each| *each == results[0]), "{dtype}: {results:x?}");
    results[0].clone()
}

#[test]
fn sums_are_exact_whether_short_or_long() {
    let random = &mut Random::seeded(7);
    for dtype in TYPES {
        let longest = (dtype == DType::F32).then_some([1 << 17, (1 << 17) + 1]);
        for n in [0, 3, 100, 2500, 32_768, 32_769].into_iter().chain(longest.into_iter().flatten())
        {
            // Multiples of 2^-10, whose sums f64 holds and narrower types do not.
            let mut vector = || -> Vec<_> {
                let coarse = |z: Number| {
                    Number::new((z.re * 1024.0).round(), (z.im * 1024.0).round()) / 1024.0
                };
                (0..n).map(|_| coarse(random.number(dtype))).collect()
            };
            let x = vector();
            let y = vector();
            let real = dtype.real();
            let sum = |term: &dyn Fn(usize) -> Number| (0..n).fold(ZERO, |sum, i| sum + term(i));
            let is = |result: DType, wanted: Number, routine: Reduction| {
                let wanted = if result == DType::F16 {
                    isobit::f16::from_f64_const(wanted.re).to_f64().into()
                } else {
                    wanted
                };
                assert_eq!(
                    reduced([dtype, result], [&x, &y], routine),
                    encode(result, &[wanted]),
                    "{n} of {dtype}"
                );
            };
            is(dtype, sum(&|i| x[i].conj() * y[i]), &|blas, [x, y], out| {
                blas.dot(x.conjugated(), y, out)
            });
            is(dtype, sum(&|i| x[i]), &|blas, [x, _], out| blas.sum(x, out));
            is(real, sum(&|i| x[i].l1_norm().into()), &|blas, [x, _], out| blas.asum(x, out));
            is(real, sum(&|i| x[i].norm_sqr().into()).re.sqrt().into(), &|blas, [x, _], out| {
                blas.nrm2(x, out)
            });
            if dtype == DType::F32 {
                is(DType::F64, sum(&|i| x[i] * y[i]), &|blas, [x, y], out| blas.dot(x, y, out));
            }
        }
    }
}

#[test]
fn a_search_finds_the_first_extreme() {
    use Extreme::*;
    let nan = f64::NAN;
    let inf = f64::INFINITY;
    let cases = [
        (Largest, [nan, 1.0, 2.0], 0),
        (Largest, [1.0, nan, -2.0], 2),
        (Largest, [1.0, inf, nan], 1),
        (Largest, [1.0, -5.0, 5.0], 1),
        (Smallest, [3.0, -1.0, 2.0], 1),
        (Smallest, [inf, nan, inf], 0),
        (Highest, [-0.0, 0.0, nan], 0),
        (Lowest, [0.0, -0.0, nan], 0),
    ];
    let signed = [(Highest, [-3.0, -1.0, -2.0], 1), (Lowest, [1.0, nan, -2.0], 2)];
    for dtype in TYPES {
        for (extreme, start, index) in
            cases.iter().chain(signed.iter().filter(|_| dtype == dtype.real()))
        {
            for n in [3, 40_000] {
                let x: Vec<Number> = (0..n).map(|i| start[i.min(2)].into()).collect();
                let got = reduced([dtype, DType::U32], [&x, &[]], &|blas, [x, _], out| {
                    blas.search(*extreme, x, out)
                });
                assert_eq!(
                    got,
                    u32::to_ne_bytes(*index),
                    "{extreme:?} of {start:?} in {n} of {dtype}"
                );
            }
        }
    }
    let large = [3e40, 1e40, 2e40].map(|x| ONE * x);
    let got = reduced([DType::F64, DType::U64], [&large, &[]], &|blas, [x, _], out| {
        blas.search(Smallest, x, out)
    });
    assert_eq!(got, 1_u64.to_ne_bytes());
}
