//! The direct way from a call to a kernel, against the way through checked operands.
#![allow(unsafe_code)]

use isobit::DType;
use isobit_blas::call::{Call, Class, Parameter, Routine};

use crate::operands::encode;
use crate::plain::{Number, ONE, ZERO};
use crate::{Random, RandomNumbers, TYPES, devices};

/// Sizes on both sides of a register, a panel and a leaf.
const SIZES: [i64; 11] = [0, 1, 1, 2, 3, 5, 8, 17, 33, 64, 65];
/// The elements that any operand has room for.
const ROOM: usize = 68 * 65;

#[rustfmt::skip]
const ROUTINES: &[(&[Routine], &[Parameter])] = {
    use {Parameter::*, Routine::*};
    &[
        (&[Swap, Copy], &[N, X, IncX, Y, IncY]),
        (&[Rot], &[N, X, IncX, Y, IncY, Cos, Sin]),
        (&[Scal], &[N, Alpha, X, IncX]),
        (&[Axpy], &[N, Alpha, X, IncX, Beta, Y, IncY]),
        (&[Dot, Dotc, Nrm2, Asum, Amax], &[N, X, IncX, Y, IncY, Result]),
        (&[Gemv], &[Layout, Trans, M, N, Alpha, A, Lda, X, IncX, Beta, Y, IncY]),
        (&[Symv, Hemv], &[Layout, Uplo, N, Alpha, A, Lda, X, IncX, Beta, Y, IncY]),
        (&[Trmv, Trsv], &[Layout, Uplo, Trans, Diag, N, A, Lda, X, IncX]),
        (&[Ger, Gerc], &[Layout, M, N, Alpha, X, IncX, Y, IncY, A, Lda]),
        (&[Syr, Her], &[Layout, Uplo, N, RealAlpha, X, IncX, A, Lda]),
        (&[Syr2, Her2], &[Layout, Uplo, N, Alpha, X, IncX, Y, IncY, A, Lda]),
        (&[Gemm], &[Layout, Trans, TransB, M, N, K, Alpha, A, Lda, B, Ldb, Beta, C, Ldc]),
        (&[Gemm], &[Layout, Uplo, Trans, TransB, N, K, Alpha, A, Lda, B, Ldb, Beta, C, Ldc]),
        (&[Syrk, Herk], &[Layout, Uplo, Trans, N, K, RealAlpha, A, Lda, RealBeta, C, Ldc]),
        (&[Trmm, Trsm], &[Layout, Side, Uplo, Trans, Diag, M, N, Alpha, A, Lda, B, Ldb]),
    ]
};

/// A call without its operands. Some are illegal.
fn draw(
    random: &mut Random,
    routine: Routine,
    parameters: &[Parameter],
    dtype: DType,
) -> Call<'static> {
    let mut call = Call::new(routine, dtype);
    for &parameter in parameters {
        let number = match parameter.class() {
            Class::Code(first, last) => first + random.below((last - first + 1) as u64) as i64,
            Class::Size => random.pick(&SIZES),
            Class::Step if matches!(parameter, Parameter::IncX | Parameter::IncY) => {
                random.pick(&[1, 1, 1, 1, 1, 3, -1, -2, 0])
            }
            Class::Step => random.pick(&[65, 65, 65, 68, 68, 68, 17, 1]),
            Class::Number | Class::RealNumber => {
                let usual = random.factor(dtype);
                let factor = encode(dtype, &[random.pick(&[usual, usual, usual, ONE, ONE, ZERO])]);
                // SAFETY: it has the call's type, which starts with its real part.
                unsafe { call.set_number(parameter, factor.as_ptr()) };
                continue;
            }
            Class::Array => continue,
        };
        call.set(parameter, number).unwrap();
    }
    call
}

#[test]
fn a_direct_call_has_the_bits_and_the_faults_of_the_general_one() {
    let random = &mut Random::seeded(8);
    for &dtype in &TYPES[1..] {
        let mut numbers: Vec<Number> = (0..ROOM + 100).map(|_| random.number(dtype)).collect();
        numbers[104] = f64::INFINITY.into();
        let bytes = encode(dtype, &numbers);
        for &(routines, parameters) in ROUTINES {
            let is_array = |parameter: &&Parameter| parameter.class() == Class::Array;
            let operands: Vec<_> = parameters.iter().filter(is_array).collect();
            for &routine in routines.iter().cycle().take(60 * routines.len()) {
                let mut call = draw(random, routine, parameters, dtype);
                let memories = operands.iter().map(|_| {
                    let start = random.below(100) as usize * dtype.size();
                    bytes[start..][..ROOM * dtype.size()].to_vec()
                });
                let memories: Vec<_> = memories.collect();
                let mut run = |blas, batch| {
                    let mut memories = memories.clone();
                    for (&&operand, memory) in operands.iter().zip(&mut memories) {
                        call.set(operand, memory.as_mut_ptr().expose_provenance() as i64).unwrap();
                    }
                    call.batch = batch;
                    // SAFETY: each operand has room for the largest sizes and steps.
                    (format!("{:?}", unsafe { call.run(blas) }), memories)
                };
                let mut hosts =
                    devices(dtype).filter(|blas| blas.device().gpu().is_none()).peekable();
                // A batch is never direct, even a batch of one.
                let wanted = run(hosts.peek().unwrap(), Some((1, [0; 3])));
                let differs = hosts.find(|blas| run(blas, None) != wanted);
                if let Some(blas) = differs {
                    let given: Vec<_> =
                        parameters.iter().map(|&each| (each, call.get(each))).collect();
                    panic!("{routine:?} of {dtype} on {}: {given:?}", blas.device().name());
                }
            }
        }
    }
}
