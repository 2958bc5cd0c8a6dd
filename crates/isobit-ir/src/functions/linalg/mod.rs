//! Factorisations and solvers. docs/linalg.md gives their orders.

mod lanes;
mod spectral;

use std::f64::consts::LN_2;

use isobit_layout::{Layout, Shape};
use isobit_math::op::Op;

use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Builder, Factorised, Matrices, Real, TermValue, broadcast};
use crate::linalg::{Job, Routine, Vectors, working_type};
use crate::{DType, Error, ErrorKind, Kind, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("solve", "a, b", solve),
    ("inv", "a", |call| {
        let problem = Problem::square(call)?;
        problem.rounded(&problem.run(Routine::Inverse)?[0])
    }),
    ("det", "a", det),
    ("slogdet", "a", slogdet),
    ("cholesky", "a, *, upper=False", cholesky),
    ("qr", "a, mode='reduced'", qr),
    ("lstsq", "a, b, rcond=None", lstsq),
    ("eig", "a", |call| {
        let problem = Problem::square(call)?;
        problem.all_rounded(&problem.run(Routine::GeneralEigen(Vectors::Complete))?)
    }),
    ("eigvals", "a", |call| {
        let problem = Problem::square(call)?;
        problem.rounded(&problem.run(Routine::GeneralEigen(Vectors::Omitted))?[0])
    }),
    ("eigh", "a, UPLO='L'", |call| spectral::eigen(call, Vectors::Complete)),
    ("eigvalsh", "a, UPLO='L'", |call| spectral::eigen(call, Vectors::Omitted)),
    ("svd", "a, full_matrices=True, compute_uv=True, hermitian=False", spectral::svd),
    ("svdvals", "x", spectral::svdvals),
    ("pinv", "a, rcond=None, hermitian=False, *, rtol=None", spectral::pinv),
    ("matrix_rank", "A, tol=None, hermitian=False, *, rtol=None", spectral::matrix_rank),
];

/// The matrices of a call.
struct Problem<'c, 'a, 'g> {
    call: &'c FunctionCall<'a, 'g>,
    a: TermValue<'g>,
    /// The right-hand sides, as matrices.
    b: Option<TermValue<'g>>,
    /// The axes before the matrices', broadcast.
    stack: Shape,
    /// The rows and columns of `a`.
    shape: [u64; 2],
    /// The type of the results.
    dtype: DType,
}

/// The type of the results for an operand of type `dtype`.
fn result_type(dtype: DType) -> DType {
    if dtype.kind() < Kind::Float { DType::F64 } else { dtype.promote(DType::F32) }
}

/// Each matrix transposed.
fn transposed<'g>(graph: &'g Builder, value: &TermValue<'g>) -> Result<TermValue<'g>> {
    let rank = value.shape().len();
    let order: Vec<_> = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
    value.map_parts(graph, |part| part.permute(&order))
}

/// Each matrix transposed and conjugated.
fn adjoint<'g>(graph: &'g Builder, value: &TermValue<'g>) -> Result<TermValue<'g>> {
    Ok(match transposed(graph, value)? {
        TermValue::Complex(complex) => complex.conj().into(),
        real => real,
    })
}

impl<'c, 'a, 'g> Problem<'c, 'a, 'g> {
    /// That of the first argument.
    fn new(call: &'c FunctionCall<'a, 'g>) -> Result<Self> {
        let a = call.value(0).clone();
        let dtype = result_type(a.dtype()?);
        let whole = a.shape();
        let Some((stack, &shape)) = whole.split_last_chunk() else {
            let name = call.quote(0);
            let whole = show_shape(&whole);
            fail!(LinAlg, "`{}` needs at least two axes, but {name} is {whole}", call.written)
        };
        Ok(Self { call, a, b: None, stack: stack.into(), shape, dtype })
    }

    fn square(call: &'c FunctionCall<'a, 'g>) -> Result<Self> {
        let problem = Self::new(call)?;
        if problem.shape[0] != problem.shape[1] {
            let name = call.quote(0);
            let whole = show_shape(&problem.a.shape());
            fail!(LinAlg, "`{}` needs square matrices, but {name} is {whole}", call.written);
        }
        Ok(problem)
    }

    /// With the second argument as right-hand sides. Only if it has one axis is it a vector.
    fn with_right_hand_sides(self) -> Result<Self> {
        let call = self.call;
        let given = call.value(1);
        let dtype = self.dtype.promote(result_type(given.dtype()?));
        let b = match given.shape().len() {
            1 => given.map_parts(call.graph, |part| part.insert_axis(1))?,
            _ => given.clone(),
        };
        let need = match b.shape().split_last_chunk() {
            Some((stack, &[rows, _])) if rows == self.shape[0] => {
                match broadcast(&self.stack, stack) {
                    Some(stack) => return Ok(Self { b: Some(b), stack, dtype, ..self }),
                    None => "leading axes that broadcast",
                }
            }
            _ => "a vector or matrices with as many rows as the first argument's",
        };
        let [first, second] = [0, 1].map(|index| {
            format!("{} is {}", call.quote(index), show_shape(&call.value(index).shape()))
        });
        fail!(Shape, "`{}` needs {need}, but {first} and {second}", call.written)
    }

    fn right_hand_sides(&self) -> u64 {
        self.b.as_ref().and_then(|b| b.shape().last().copied()).unwrap_or(0)
    }

    /// The routine's results, as f64 or c128. A matrix that it cannot take fails the run.
    fn run(&self, routine: Routine) -> Result<Vec<TermValue<'g>>> {
        let graph = self.call.graph;
        let count = Layout::row_major(&self.stack)?.size();
        let outcomes = routine.outcomes(self.dtype, self.shape, self.right_hand_sides());
        let operands = |dtype: DType| -> Result<Vec<Matrices<'g>>> {
            let values = [&self.a].into_iter().chain(&self.b);
            values.map(|value| Matrices::new(graph, value, dtype, &self.stack)).collect()
        };
        let factorised = if lanes::suit(routine, count, self.shape[0], &outcomes[0]) {
            let (words, has_failed) = lanes::run(routine, &operands(self.dtype)?);
            Factorised::in_lanes(&outcomes, &words, has_failed)?
        } else {
            let matrices = operands(working_type(self.dtype))?;
            let operands = matrices.iter().map(Matrices::operand).collect::<Result<_>>()?;
            let job = Job { routine, dtype: self.dtype, stack: self.stack.clone(), operands };
            Factorised::on_host(job, &matrices)?
        };
        let name = self.call.quote(0);
        let message = match routine {
            Routine::Determinant | Routine::Qr(_) => return Ok(factorised.results),
            Routine::Solve | Routine::Inverse => format!("{name} is singular"),
            Routine::Cholesky => format!("{name} is not positive definite"),
            Routine::LeastSquares { .. }
            | Routine::Eigen(_)
            | Routine::GeneralEigen(_)
            | Routine::Svd(_) => {
                format!("`{}` cannot converge: {name} has a NaN or an infinity", self.call.written)
            }
        };
        factorised.forbid_failure(graph, Error::new(ErrorKind::LinAlg, message));
        Ok(factorised.results)
    }

    /// A result in the call's precision.
    fn rounded(&self, value: &TermValue<'g>) -> Result<TermValue<'g>> {
        value.map_parts(self.call.graph, |part| Ok(part.cast(self.dtype.real())))
    }

    fn all_rounded(&self, values: &[TermValue<'g>]) -> Result<TermValue<'g>> {
        Ok(TermValue::Tuple(values.iter().map(|value| self.rounded(value)).collect::<Result<_>>()?))
    }

    /// A solution, in the call's precision, and a vector if the right-hand side was one.
    fn solution(&self, x: &TermValue<'g>) -> Result<TermValue<'g>> {
        match self.call.value(1).shape().len() {
            1 => {
                self.rounded(&x.map_parts(self.call.graph, |x| x.squeeze(&[self.stack.len() + 1]))?)
            }
            _ => self.rounded(x),
        }
    }

    /// The determinants, as fractions and powers of two.
    fn determinants(&self) -> Result<(TermValue<'g>, Real<'g>)> {
        let results = self.run(Routine::Determinant)?;
        Ok((results[0].clone(), results[1].to_real(self.call.graph, DType::F64)?))
    }
}

fn solve<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let problem = Problem::square(call)?.with_right_hand_sides()?;
    let n = problem.shape[0];
    let count = Layout::row_major(&problem.stack)?.size();
    let has_one_matrix = problem.a.shape().iter().rev().skip(2).all(|&extent| extent == 1);
    let Some(b) = problem.b.as_ref().filter(|_| has_one_matrix && count > 1) else {
        return problem.solution(&problem.run(Routine::Solve)?[0]);
    };
    // Columns are solved apart from each other, so one factorisation serves the whole stack.
    let k = problem.right_hand_sides();
    let side_by_side =
        |b: Real<'g>| b.reshape(&[count, n, k])?.permute(&[1, 0, 2])?.reshape(&[n, count * k]);
    let stacked = |x: Real<'g>| {
        let shape = [&problem.stack[..], &[n, k]].concat();
        x.reshape(&[n, count, k])?.permute(&[1, 0, 2])?.reshape(&shape)
    };
    let one = Problem {
        a: problem.a.map_parts(call.graph, |a| a.reshape(&[n, n]))?,
        b: Some(b.map_parts(call.graph, side_by_side)?),
        stack: Shape::new(),
        ..problem
    };
    problem.rounded(&one.run(Routine::Solve)?[0].map_parts(call.graph, stacked)?)
}

fn times_two_to<'g>(x: Real<'g>, exponent: Real<'g>) -> Real<'g> {
    x.float_op(Op::Ldexp, &[exponent.cast(DType::I64)])
}

fn det<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let problem = Problem::square(call)?;
    let (fraction, exponent) = problem.determinants()?;
    // Adding +0 takes the sign off a zero.
    problem.rounded(&fraction.map_parts(call.graph, |part| Ok(times_two_to(part + 0.0, exponent)))?)
}

fn slogdet<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    /// A fraction times two to this power is still a normal number.
    const IN_RANGE: f64 = 512.0;
    let problem = Problem::square(call)?;
    let (fraction, exponent) = problem.determinants()?;
    let sign =
        call.other("sign", [fraction.clone()])?.map_parts(call.graph, |part| Ok(part + 0.0))?;
    let size = call.other("abs", [fraction])?.to_real(call.graph, DType::F64)?;
    // With the exponent inside the logarithm, nothing cancels for a determinant near 1.
    let inside = exponent.maximum(-IN_RANGE).minimum(IN_RANGE);
    let logarithm = (exponent - inside).fma(LN_2, times_two_to(size, inside).apply(Op::Log));
    problem.all_rounded(&[sign, logarithm.into()])
}

fn cholesky<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let mut problem = Problem::square(call)?;
    if !call.flag("upper")? {
        return problem.rounded(&problem.run(Routine::Cholesky)?[0]);
    }
    problem.a = transposed(call.graph, &problem.a)?;
    problem.rounded(&transposed(call.graph, &problem.run(Routine::Cholesky)?[0])?)
}

fn qr<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let modes =
        [("reduced", Vectors::Reduced), ("complete", Vectors::Complete), ("r", Vectors::Omitted)];
    let vectors = call.choice("mode", &modes)?;
    let problem = Problem::new(call)?;
    let results = problem.run(Routine::Qr(vectors))?;
    match vectors {
        Vectors::Omitted => problem.rounded(&results[1]),
        _ => problem.all_rounded(&results),
    }
}

fn lstsq<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let problem = Problem::new(call)?.with_right_hand_sides()?;
    let [m, n] = problem.shape;
    let mut cutoff = f64::EPSILON * m.max(n) as f64;
    if call.has("rcond") {
        let given = call.single("rcond")?.to_real(call.graph, DType::F64)?;
        let Some(given) = call.graph.pin(given.exact).map(f64::from_bits) else {
            fail!(Type, "`rcond` of `{}` must be a number, and not an array", call.written)
        };
        // As in NumPy, any other value stands for the unit roundoff.
        cutoff = if 0.0 < given && given < 1.0 { given } else { f64::EPSILON / 2.0 };
    }
    let results = problem.run(Routine::LeastSquares { cutoff: cutoff.to_bits() })?;
    Ok(TermValue::Tuple(vec![
        problem.solution(&results[0])?,
        problem.rounded(&results[1])?,
        results[2].to_real(call.graph, DType::I32)?.into(),
        problem.rounded(&results[3])?,
    ]))
}
