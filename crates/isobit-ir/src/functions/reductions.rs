//! Reductions over axes, and the folds that windows and groups share with them.

use isobit_math::exact_sum::{Precision, Statistic};
use isobit_math::op::Op;

use super::{Definition, FunctionCall, complex, logic};
use crate::error::{Result, fail};
use crate::graph::{Complex, InGroups, Reach, Real, TermValue};
use crate::{DType, Error, ErrorKind, Fold, Kind, show_shape};

const PLAIN: &str = "x, axis=None, *, keepdims=False";
/// NumPy's `norm` has the order where the others have the axis.
const NORM: &str = "x, *, axis=None, keepdims=False";
const SPREAD: &str = "x, axis=None, *, ddof=0, keepdims=False";

pub const FUNCTIONS: &[Definition] = &[
    ("sum", PLAIN, |call| each_part(call, |over, x| over.sum(x))),
    ("nansum", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.sum(x))),
    ("asum", PLAIN, |call| real(call, Nans::Kept, |over, x| over.sum(widened(x).abs()))),
    ("nanasum", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.sum(widened(x).abs()))),
    ("mean", PLAIN, |call| each_part(call, |over, x| over.exact(Statistic::Mean, x, None))),
    ("nanmean", PLAIN, |call| {
        real(call, Nans::Skipped, |over, x| over.exact(Statistic::Mean, x, None))
    }),
    ("nrm2 norm", NORM, |call| {
        real(call, Nans::Kept, |over, x| over.exact(Statistic::Norm, x, None))
    }),
    ("nannrm2", NORM, |call| {
        real(call, Nans::Skipped, |over, x| over.exact(Statistic::Norm, x, None))
    }),
    ("var", SPREAD, |call| spread(call, Nans::Kept, Statistic::Variance)),
    ("nanvar", SPREAD, |call| spread(call, Nans::Skipped, Statistic::Variance)),
    ("std", SPREAD, |call| spread(call, Nans::Kept, Statistic::Deviation)),
    ("nanstd", SPREAD, |call| spread(call, Nans::Skipped, Statistic::Deviation)),
    ("dot", "x, y, *, axis=None, keepdims=False", |call| dot(call, Dot::Plain)),
    ("nandot", "x, y, *, axis=None, keepdims=False", |call| dot(call, Dot::SkippingNans)),
    ("vdot", "x, y, *, axis=None, keepdims=False", |call| dot(call, Dot::Conjugated)),
    ("prod", PLAIN, |call| real(call, Nans::Kept, |over, x| over.product(x))),
    ("nanprod", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.product(x))),
    ("max amax", PLAIN, |call| real(call, Nans::Kept, |over, x| over.extreme(x, false))),
    ("nanmax", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.extreme(x, false))),
    ("min amin", PLAIN, |call| real(call, Nans::Kept, |over, x| over.extreme(x, true))),
    ("nanmin", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.extreme(x, true))),
    ("argmax", PLAIN, |call| real(call, Nans::Kept, |over, x| over.place(x, false))),
    ("nanargmax", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.place(x, false))),
    ("argmin", PLAIN, |call| real(call, Nans::Kept, |over, x| over.place(x, true))),
    ("nanargmin", PLAIN, |call| real(call, Nans::Skipped, |over, x| over.place(x, true))),
    ("any", PLAIN, |call| truth(call, |over, x| over.any(x))),
    ("all", PLAIN, |call| truth(call, |over, x| over.any(!x).map(|any| !any))),
    ("count_nonzero", PLAIN, |call| truth(call, |over, x| over.sum(x))),
];

/// What a reduction does with NaN elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nans {
    Kept,
    Skipped,
}

/// The kinds of dot product.
#[derive(Clone, Copy)]
enum Dot {
    Plain,
    /// Of the first operand's conjugate.
    Conjugated,
    /// Of real numbers only.
    SkippingNans,
}

/// Which elements are combined into each result.
pub struct Over<'g> {
    pub reach: Reach,
    /// Whether reduced axes stay, with extent 1.
    pub keep: bool,
    /// The i64 keys of [`Reach::Group`], or of the groups that a scan stays within.
    pub key: Option<Real<'g>>,
    pub skip_nan: bool,
}

impl<'g> Over<'g> {
    pub fn new(reach: Reach, keep: bool) -> Self {
        Self { reach, keep, key: None, skip_nan: false }
    }

    /// Along `axes` of an array of this rank; under `Settings::group_by`, within each group.
    pub fn axes(
        call: &FunctionCall<'_, 'g>,
        rank: usize,
        axes: &[usize],
        keep: bool,
    ) -> Result<Self> {
        if call.graph.settings.group_by.is_none() || rank != 1 || axes != [0] {
            return Ok(Self::new(Reach::Axes(axes.into()), keep));
        }
        let Some(key) = call.graph.group_key(&call.shape(1)?, call.value(0).open())? else {
            fail!(Shape, "{} does not have one value for each group key", call.quote(0));
        };
        Ok(Self { key: Some(key), ..Self::new(Reach::Group, true) })
    }

    /// A scan of `x` along `axis`; under `Settings::group_by`, within each group.
    pub fn scan(x: Real<'g>, axis: usize, window: Option<u64>) -> Result<Self> {
        let key = x.graph.group_key(&x.shape(), x.open())?;
        Ok(Self { key, ..Self::new(Reach::Scan { axis, window }, true) })
    }

    /// What the call's `axis` and `keepdims` ask for.
    pub fn of(call: &FunctionCall<'_, 'g>, rank: usize) -> Result<Self> {
        let keep = !matches!(call.named("keepdims"), TermValue::None) && call.flag("keepdims")?;
        Self::axes(call, rank, &call.axes(rank)?, keep)
    }

    fn with(self, nans: Nans) -> Self {
        Self { skip_nan: nans == Nans::Skipped, ..self }
    }

    fn is_window(&self) -> bool {
        matches!(self.reach, Reach::Scan { window: Some(_), .. })
    }

    pub fn fold(
        &self,
        fold: Fold,
        x: Real<'g>,
        y: Option<Real<'g>>,
        dtype: DType,
    ) -> Result<Real<'g>> {
        if let (Reach::Scan { window, .. }, Some(key)) = (&self.reach, self.key) {
            let work = window.map_or(InGroups::Running(fold), |rows| InGroups::Window(fold, rows));
            return key.in_groups(work, x.raw, dtype);
        }
        let others: Vec<_> = y.into_iter().chain(self.key).collect();
        x.fold(fold, &others, self.reach.clone(), self.keep, dtype)
    }

    /// A correctly rounded statistic. Integers are taken as f64.
    pub fn exact(
        &self,
        statistic: Statistic,
        x: Real<'g>,
        y: Option<Real<'g>>,
    ) -> Result<Real<'g>> {
        let (x, precision) = match x.dtype {
            DType::F16 => (x, Precision::Half),
            DType::BF16 => (x, Precision::Bfloat),
            DType::F32 => (x, Precision::Single),
            _ => (x.cast(DType::F64), Precision::Double),
        };
        // Where the count does not matter, a skipped element is a zero. It says if a window is full.
        let counts = self.is_window()
            || !matches!(statistic, Statistic::Sum | Statistic::Dot | Statistic::Norm);
        let skipped = y.map_or(x.is_nan(), |y| x.is_nan() | y.is_nan());
        let kept = |x: Real<'g>| {
            if self.skip_nan && !counts { skipped.select(x.constant(0.0), x) } else { x }
        };
        let fold = Fold::Exact { statistic, precision, skip_nan: self.skip_nan && counts };
        self.fold(fold, kept(x), y.map(kept), x.dtype)
    }

    pub fn sum(&self, x: Real<'g>) -> Result<Real<'g>> {
        match widened(x) {
            x if x.dtype.is_float() => self.exact(Statistic::Sum, x, None),
            x => self.fold(Fold::IntSum, x, None, x.dtype),
        }
    }

    pub fn product(&self, x: Real<'g>) -> Result<Real<'g>> {
        if !x.dtype.is_float() {
            return self.fold(Fold::IntProduct, widened(x), None, widened(x).dtype);
        }
        let kept = if self.skip_nan { x.is_nan().select(x.constant(1.0), x) } else { x };
        let wide = kept.cast(x.dtype.promote(DType::F32));
        Ok(self.fold(Fold::Product, wide, None, wide.dtype)?.cast(x.dtype))
    }

    pub fn any(&self, x: Real<'g>) -> Result<Real<'g>> {
        Ok(self.fold(Fold::Max, x.cast(DType::I32), None, DType::I32)?.gt(0.0))
    }

    /// Signed words that sort as `x` does, or in reverse if `least`. NaN is the greatest, or if it
    /// is skipped the least.
    fn keys(&self, x: Real<'g>, least: bool) -> Result<Real<'g>> {
        if let Reach::Axes(axes) = &self.reach
            && axes.iter().any(|&axis| x.shape()[axis] == 0)
        {
            fail!(
                Value,
                "an empty array has no {} element",
                if least { "least" } else { "greatest" }
            );
        }
        let signed = if x.dtype.size() == 8 { DType::I64 } else { DType::I32 };
        let word = if x.dtype == DType::Bool { x.encoded() } else { x.raw };
        let key = reorder(Real::new(x.graph, signed, word), x.dtype);
        let key = if least { !key } else { key };
        let nan = key.constant(if self.skip_nan { f64::NEG_INFINITY } else { f64::INFINITY });
        Ok(if x.dtype.is_float() { x.is_nan().select(nan, key) } else { key })
    }

    /// The greatest element, or the least. -0 is below +0.
    pub fn extreme(&self, x: Real<'g>, least: bool) -> Result<Real<'g>> {
        let keys = self.keys(x, least)?;
        let mut key = self.fold(Fold::Max, keys, None, keys.dtype)?;
        if let (Reach::Scan { axis, window: Some(_) }, true) = (&self.reach, self.skip_nan) {
            // A window that is not yet full gives the greatest word, which is the key of no number.
            let from_start = Self { reach: Reach::Scan { axis: *axis, window: None }, ..*self };
            let so_far = from_start.fold(Fold::Max, keys, None, keys.dtype)?;
            key = key.eq(f64::INFINITY).select(so_far, key);
        }
        let word = reorder(if least { !key } else { key }, x.dtype).exact;
        Ok(if x.dtype.is_float() {
            Real::computed(x.graph, x.dtype, word)
        } else {
            Real::new(x.graph, x.dtype, word)
        })
    }

    /// The index of the first greatest element, or the first least. The two zeros tie.
    fn place(&self, x: Real<'g>, least: bool) -> Result<Real<'g>> {
        if x.dtype.is_float() && self.skip_nan {
            let error = Error::new(ErrorKind::Value, "every element is NaN, so none has the index");
            (!self.any(!x.is_nan())?).forbid(error)?;
        }
        let keys = self.keys(if x.dtype.is_float() { x + 0.0 } else { x }, least)?;
        self.fold(Fold::ArgMax, keys, None, DType::I64)
    }
}

/// Between the words of type `dtype` and signed words in the same order, either way.
fn reorder(word: Real, dtype: DType) -> Real {
    match dtype.kind() {
        Kind::Float => word.int_op(Op::Order, &[]),
        Kind::Unsigned => word ^ f64::NEG_INFINITY,
        _ => word,
    }
}

/// An integer or bool in the type that it sums in.
pub fn widened(x: Real) -> Real {
    match x.dtype.kind() {
        Kind::Bool | Kind::Signed => x.cast(DType::I64),
        Kind::Unsigned => x.cast(DType::U64),
        _ => x,
    }
}

fn real<'g>(
    call: &FunctionCall<'_, 'g>,
    nans: Nans,
    reduce: impl Fn(&Over<'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    Ok(reduce(&Over::of(call, x.shape().len())?.with(nans), x)?.into())
}

fn truth<'g>(
    call: &FunctionCall<'_, 'g>,
    reduce: impl Fn(&Over<'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    let [x] = logic::truths(call)?;
    Ok(reduce(&Over::of(call, x.shape().len())?, x)?.into())
}

fn each_part<'g>(
    call: &FunctionCall<'_, 'g>,
    reduce: impl Fn(&Over<'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    let over = Over::of(call, call.shape(1)?.len())?;
    call.value(0).map_parts(call.graph, |x| reduce(&over, x))
}

fn spread<'g>(
    call: &FunctionCall<'_, 'g>,
    nans: Nans,
    statistic: fn(u64) -> Statistic,
) -> Result<TermValue<'g>> {
    let statistic = statistic(call.count("ddof", 0)?);
    real(call, nans, |over, x| over.exact(statistic, x, None))
}

fn dot<'g>(call: &FunctionCall<'_, 'g>, dot: Dot) -> Result<TermValue<'g>> {
    let (a, b) = (call.value(0).shape(), call.value(1).shape());
    let only_one_is_unknown =
        call.graph.lacks_lengths(call.open()) && call.value(0).open() != call.value(1).open();
    if matches!(call.named("axis"), TermValue::None)
        && (a.len() != 1 || a != b || only_one_is_unknown)
    {
        let advice = match a.len().max(b.len()) > 1 {
            true => "; use `@` for a matrix product, or `axis=` to sum products along an axis",
            false => "",
        };
        let x = call.quote(0);
        let y = call.quote(1);
        let a = show_shape(&a);
        let b = show_shape(&b);
        fail!(
            Shape,
            "`{}` takes two vectors of one length, but {x} is {a} and {y} is {b}{advice}",
            call.written
        );
    }
    let nans = match (dot, call.dtype(2)?.kind()) {
        (Dot::Plain, Kind::Complex) => return complex::dot(call, |z| z),
        (Dot::Conjugated, Kind::Complex) => return complex::dot(call, Complex::conj),
        (Dot::Plain | Dot::Conjugated, _) => Nans::Kept,
        (Dot::SkippingNans, _) => Nans::Skipped,
    };
    let [x, y] = call.reals()?;
    let over = Over::of(call, call.shape(2)?.len())?.with(nans);
    Ok(match x.dtype.is_float() {
        true => over.exact(Statistic::Dot, x, Some(y))?,
        false => over.sum(widened(x) * widened(y))?.cast(x.dtype),
    }
    .into())
}
