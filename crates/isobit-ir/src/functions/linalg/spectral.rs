//! Eigenvalues, singular values, and what is composed of them.

use super::{FunctionCall, Problem, adjoint};
use crate::error::{Result, fail};
use crate::functions::reductions::Over;
use crate::graph::{Reach, Real, TermValue, broadcast};
use crate::linalg::{Routine, Vectors};
use crate::product::Triangle;
use crate::{DType, show_shape};

/// NumPy's default `rcond` of `pinv`.
const PINV_CUTOFF: f64 = 1e-15;

pub fn eigen<'g>(call: &FunctionCall<'_, 'g>, vectors: Vectors) -> Result<TermValue<'g>> {
    use Triangle::{Lower, Upper};
    let mut problem = Problem::square(call)?;
    if call.choice("UPLO", &[("L", Lower), ("U", Upper), ("l", Lower), ("u", Upper)])? == Upper {
        problem.a = adjoint(call.graph, &problem.a)?;
    }
    let results = problem.run(Routine::Eigen(vectors))?;
    match vectors {
        Vectors::Omitted => problem.rounded(&results[0]),
        _ => problem.all_rounded(&results),
    }
}

pub fn svd<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    if !call.flag("compute_uv")? {
        return svdvals(call);
    }
    let problem = Problem::new(call)?;
    let vectors = if call.flag("full_matrices")? { Vectors::Complete } else { Vectors::Reduced };
    problem.all_rounded(&problem.run(Routine::Svd(vectors))?)
}

pub fn svdvals<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let problem = Problem::new(call)?;
    problem.rounded(&problem.run(Routine::Svd(Vectors::Omitted))?[1])
}

impl<'g> Problem<'_, '_, 'g> {
    /// Of two parameters that exclude each other, the one that is given, with an axis added: a number
    /// for all the matrices, or one for each.
    fn tolerance(&self, [first, second]: [&str; 2]) -> Result<Option<Real<'g>>> {
        let call = self.call;
        let name = match (call.has(first), call.has(second)) {
            (false, false) => return Ok(None),
            (true, false) => first,
            (false, true) => second,
            (true, true) => {
                fail!(Value, "`{}` takes `{first}` or `{second}`, and not both", call.written)
            }
        };
        let given = call.named(name).to_real(call.graph, DType::F64)?;
        let shape = given.shape();
        if broadcast(&shape, &self.stack).is_none() {
            let shape = show_shape(&shape);
            let stack = show_shape(&self.stack);
            fail!(Shape, "`{name}` of `{}` is {shape}, but the stack is {stack}", call.written);
        }
        given.insert_axis(shape.len()).map(Some)
    }

    /// The largest of each matrix's singular values, if it has any.
    fn largest(&self, values: Real<'g>) -> Result<Real<'g>> {
        let [m, n] = self.shape;
        values.narrow(self.stack.len(), 0, m.min(n).min(1), 1)
    }
}

pub fn pinv<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let problem = Problem::new(call)?;
    let results = problem.run(Routine::Svd(Vectors::Reduced))?;
    let values = results[1].to_real(graph, DType::F64)?;
    let cutoff = problem.tolerance(["rcond", "rtol"])?.unwrap_or(values.constant(PINV_CUTOFF));
    let is_kept = values.gt(cutoff * problem.largest(values)?);
    let divisors = is_kept.select(values, f64::INFINITY);
    let divisors = divisors.insert_axis(divisors.shape().len())?;
    let right = adjoint(graph, &results[0])?.map_parts(graph, |part| Ok(part / divisors))?;
    problem.rounded(&call.other("matmul", [adjoint(graph, &results[2])?, right])?)
}

pub fn matrix_rank<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    if call.value(0).shape().len() < 2 {
        let is_set = call.value(0).to_real(graph, DType::Bool)?;
        return Ok(call.other("any", [is_set.into()])?.to_real(graph, DType::I64)?.into());
    }
    let problem = Problem::new(call)?;
    let values = problem.run(Routine::Svd(Vectors::Omitted))?[1].to_real(graph, DType::F64)?;
    let largest = problem.largest(values)?;
    let [m, n] = problem.shape;
    let epsilon =
        if problem.dtype.real() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let threshold = match problem.tolerance(["tol", "rtol"])? {
        Some(absolute) if call.has("tol") => absolute,
        Some(relative) => largest * relative,
        None => largest * (largest.argument(m.max(n) as i64) * epsilon),
    };
    let counts = values.gt(threshold).cast(DType::I64);
    let last = counts.shape().len() - 1;
    Ok(Over::new(Reach::Axes([last][..].into()), false).sum(counts)?.into())
}
