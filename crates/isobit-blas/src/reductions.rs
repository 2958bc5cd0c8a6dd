//! Sums, which are correctly rounded, and searches. They run as formulas, except that a short vector
//! on the host takes less time than planning a formula for its length would.

use isobit::{Argument, DType, Result};
use isobit_math::exact_sum::Statistic;

use crate::jobs::{Extreme, Reduction};
use crate::matrix::require;
use crate::{Blas, Matrix, Output, host, reject};

/// The longest vector that one thread takes through a kernel of level 1. Threads share a longer one.
pub(crate) const ONE_PASS: i64 = 1 << 17;
/// The longest vector whose exact accumulators the host feeds without a formula.
const DIRECT: i64 = 1 << 15;

impl Reduction {
    fn formula(self, vectors: &[&Matrix], result: DType) -> String {
        let operand = |index: usize| {
            let name = ["x", "y"][index];
            let name = if vectors[index].conjugate { format!("conj({name})") } else { name.into() };
            if result.size() > vectors[index].dtype.size() {
                format!("{result}({name})")
            } else {
                name
            }
        };
        match self {
            Self::Exact(Statistic::Dot) => format!("dot({}, {})", operand(0), operand(1)),
            Self::Exact(statistic) => format!("{statistic}({})", operand(0)),
            Self::Magnitudes => "asum(x)".into(),
            Self::Search(extreme) => {
                let key = match (vectors[0].is_complex(), extreme.takes_magnitudes()) {
                    (true, _) => "abs(real(x)) + abs(imag(x))",
                    (false, true) => "abs(x)",
                    (false, false) => "x",
                };
                // Either way, both zeros become +0.
                let sign = if extreme.negates() { '-' } else { '+' };
                format!(
                    "_key = 0 {sign} ({key}); _first = isnan(slice(_key, 0, 1))
                     {result}(argmax(where(isnan(_key), where(_first, inf, -inf), _key)))"
                )
            }
        }
    }
}

impl Blas {
    /// The sum of the products of `x` and `y`; with a conjugated `x`, `dotc`. `result` has their
    /// type, or f64 for f32.
    pub fn dot(&self, x: Matrix, y: Matrix, result: &mut Output) -> Result<()> {
        let wider = if x.dtype == DType::F32 { DType::F64 } else { x.dtype };
        self.reduce(Reduction::Exact(Statistic::Dot), &[&x, &y], [x.dtype, wider], &result.0)
    }

    /// The Euclidean norm, which is real.
    pub fn nrm2(&self, x: Matrix, result: &mut Output) -> Result<()> {
        self.reduce(Reduction::Exact(Statistic::Norm), &[&x], [x.dtype.real(); 2], &result.0)
    }

    /// The sum of `|re| + |im|`, which is real.
    pub fn asum(&self, x: Matrix, result: &mut Output) -> Result<()> {
        self.reduce(Reduction::Magnitudes, &[&x], [x.dtype.real(); 2], &result.0)
    }

    /// The sum.
    pub fn sum(&self, x: Matrix, result: &mut Output) -> Result<()> {
        self.reduce(Reduction::Exact(Statistic::Sum), &[&x], [x.dtype; 2], &result.0)
    }

    /// The index of the first extreme element, from 0, as a u32 or a u64. A NaN is chosen only if it
    /// is the first element. No elements give 0.
    pub fn search(&self, extreme: Extreme, x: Matrix, index: &mut Output) -> Result<()> {
        if index.0.dtype == DType::U32 && x.shape[0] > 1 << 32 {
            reject!("an index among {} elements does not fit u32", x.shape[0]);
        }
        self.reduce(Reduction::Search(extreme), &[&x], [DType::U32, DType::U64], &index.0)
    }

    fn reduce(
        &self,
        reduction: Reduction,
        vectors: &[&Matrix],
        types: [DType; 2],
        result: &Matrix,
    ) -> Result<()> {
        let _rounding = self.enter(vectors, &[])?;
        let n = vectors[0].shape[0];
        let fit = vectors.iter().all(|each| each.is_vector() && each.shape[0] == n);
        require(fit, "a reduction needs vectors of one length", vectors)?;
        self.check_place(result)?;
        if result.shape != [1, 1] || !types.contains(&result.dtype) {
            reject!("the result must be one element of {}", types[0]);
        }
        let is_host = self.device.gpu().is_none();
        if is_host
            && n <= ONE_PASS
            && host::reduce_in_one_pass(self.cpu.isa, reduction, vectors, result)
        {
            return Ok(());
        } else if is_host && n <= DIRECT {
            host::reduce(self.cpu, reduction, vectors, result);
            return Ok(());
        }
        let mut output = result.view_mut(result.layout(true)?)?;
        if n == 0 {
            return isobit::clear(&mut output, &self.device);
        }
        let mut inputs = Vec::<Argument>::new();
        for vector in vectors {
            inputs.push(vector.view(vector.layout(true)?)?.into());
        }
        self.evaluate(&reduction.formula(vectors, result.dtype), &inputs, output)
    }
}
