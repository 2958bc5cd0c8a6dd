//! What a term of a formula evaluates to.

use std::sync::Arc;

use isobit_layout::Shape;
use isobit_math::Width;

use super::{Builder, Lambda, OpenAxes, Real};
use crate::error::{Result, fail};
use crate::{DType, Kind};

/// A complex array: two real ones of one type and one shape.
#[derive(Clone, Copy)]
pub(crate) struct Complex<'g> {
    pub re: Real<'g>,
    pub im: Real<'g>,
}

#[derive(Clone)]
pub(crate) enum TermValue<'g> {
    /// A weak integer, and whether an input has a part in it.
    Integer(i128, bool),
    Real(Real<'g>),
    Complex(Complex<'g>),
    Tuple(Vec<TermValue<'g>>),
    Text(Arc<str>),
    Lambda(Lambda<'g>),
    /// The start, stop and step of a slice in an index.
    Slice([Option<i64>; 3]),
    Ellipsis,
    None,
}

impl<'g> From<Real<'g>> for TermValue<'g> {
    fn from(real: Real<'g>) -> Self {
        Self::Real(real)
    }
}

impl<'g> From<Complex<'g>> for TermValue<'g> {
    fn from(Complex { re, im }: Complex<'g>) -> Self {
        let shape =
            super::broadcast(&re.shape(), &im.shape()).expect("the parts of one array broadcast");
        Self::Complex(Complex { re: re.broadcast(&shape), im: im.broadcast(&shape) })
    }
}

impl<'g> TermValue<'g> {
    /// The type of an array, or the one that a weak number takes when it meets none.
    pub fn dtype(&self) -> Result<DType> {
        Ok(match self {
            Self::Integer(..) => DType::I64,
            Self::Real(real) => real.dtype,
            Self::Complex(complex) => complex.re.dtype.promote(DType::C64),
            Self::Tuple(parts) => {
                fail!(Type, "{} values are here in place of one; write `a, b = ...`", parts.len())
            }
            Self::Text(text) => {
                fail!(
                    Type,
                    "the text {text:?} is not a number; backticks quote a name: `Unit price`"
                )
            }
            Self::Lambda(_) => fail!(Type, "a lambda is not a number"),
            Self::Slice(_) | Self::Ellipsis => fail!(Type, "`...` and slices belong in an index"),
            Self::None => fail!(Type, "`None` is not a number"),
        })
    }

    /// The value, if it is a whole number that is known before the run.
    pub fn whole(&self) -> Option<i64> {
        match *self {
            Self::Integer(number, _) => i64::try_from(number).ok(),
            _ => self
                .known()
                .filter(|number| number.fract() == 0.0 && number.abs() < 1e18)
                .map(|number| number as i64),
        }
    }

    /// The value, if it is a real number that is known before the run.
    pub fn known(&self) -> Option<f64> {
        match *self {
            Self::Integer(number, _) => Some(number as f64),
            Self::Real(real) => real.graph.pin(real.cast(DType::F64).exact).map(f64::from_bits),
            _ => None,
        }
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::Real(real) | Self::Complex(Complex { re: real, .. }) => real.shape(),
            _ => Shape::new(),
        }
    }

    pub fn open(&self) -> OpenAxes {
        match self {
            Self::Real(real) => real.open(),
            Self::Complex(Complex { re, im }) => re.open() | im.open(),
            Self::Tuple(parts) | Self::Lambda(Lambda { captures: parts, .. }) => {
                parts.iter().fold(OpenAxes::NONE, |open, part| open | part.open())
            }
            _ => OpenAxes::NONE,
        }
    }

    /// The same values with these axes open, as a result that ignores its operand still has them.
    pub fn opened(self, open: OpenAxes) -> Self {
        let opened = |real: Real<'g>| real.broadcast_open(&real.shape(), open);
        match self {
            Self::Real(real) => opened(real).into(),
            Self::Complex(Complex { re, im }) => Complex { re: opened(re), im: opened(im) }.into(),
            Self::Tuple(parts) => {
                Self::Tuple(parts.into_iter().map(|part| part.opened(open)).collect())
            }
            other => other,
        }
    }

    pub fn is_weak(&self) -> bool {
        match self {
            Self::Real(real) | Self::Complex(Complex { re: real, .. }) => real.weak,
            Self::Tuple(parts) | Self::Lambda(Lambda { captures: parts, .. }) => {
                parts.iter().all(Self::is_weak)
            }
            _ => true,
        }
    }

    /// The same, marked as weak or not. A weak integer is evaluated now.
    pub fn with_weakness(self, weak: bool) -> Self {
        match self {
            Self::Real(real) => match weak && real.dtype.is_integer() {
                true => match real.graph.pin(real.cast(DType::I64).exact) {
                    Some(word) => Self::Integer(
                        (word as i64).into(),
                        real.graph.literal(real.exact).is_none(),
                    ),
                    None => Real { weak: false, ..real }.into(),
                },
                false => Real { weak, ..real }.into(),
            },
            Self::Complex(Complex { re, im }) => {
                Complex { re: Real { weak, ..re }, im: Real { weak, ..im } }.into()
            }
            Self::Tuple(parts) => {
                Self::Tuple(parts.into_iter().map(|part| part.with_weakness(weak)).collect())
            }
            other => other,
        }
    }

    /// NumPy 2's `result_type`: a weak number changes the type only if it is of a higher kind.
    pub fn common_type(values: &[&Self]) -> Result<DType> {
        let mut strong = None::<DType>;
        let mut weak = DType::Bool;
        for value in values {
            let dtype = value.dtype()?;
            if value.is_weak() {
                weak = weak.promote(dtype);
            } else {
                strong = Some(strong.map_or(dtype, |strong| strong.promote(dtype)));
            }
        }
        Ok(match strong {
            None => weak,
            Some(strong) if strong.kind() >= weak.kind() => strong,
            Some(strong) if strong.is_integer() && weak.is_integer() => strong,
            Some(strong) if strong.is_float() => strong.promote(DType::C64),
            Some(strong) => strong.promote(weak),
        })
    }

    /// The value in a real type. A weak integer that the type cannot hold is an error.
    pub fn to_real(&self, graph: &'g Builder, dtype: DType) -> Result<Real<'g>> {
        let (value, named) = match *self {
            Self::Integer(value, named) => (value, named),
            Self::Real(real) => return Ok(real.cast(dtype)),
            Self::Complex(Complex { re, im }) if dtype == DType::Bool => {
                return Ok(re.cast(dtype) | im.cast(dtype));
            }
            _ => fail!(Type, "a {} value is here in place of a real one", self.dtype()?),
        };
        let fixed = |dtype: DType, word| {
            Real::new(graph, dtype, graph.fixed(word, Width::holding(dtype.size()), named))
        };
        Ok(match dtype {
            DType::Bool => fixed(dtype, (value != 0).into()),
            DType::F32 => fixed(dtype, (value as f32).to_bits().into()),
            _ if dtype.is_float() => fixed(DType::F64, (value as f64).to_bits()).cast(dtype),
            _ if (dtype.range().0..=dtype.range().1).contains(&value) => fixed(dtype, value as u64),
            _ => fail!(Overflow, "the integer {value} does not fit in {dtype}"),
        })
    }

    /// The value in a complex type.
    pub fn to_complex(&self, graph: &'g Builder, dtype: DType) -> Result<Complex<'g>> {
        let part = dtype.real();
        if let Self::Complex(Complex { re, im }) = self {
            return Ok(Complex { re: re.cast(part), im: im.cast(part) });
        }
        let re = self.to_real(graph, part)?;
        Ok(Complex { re, im: re.constant(0.0).broadcast(&re.shape()) })
    }

    /// The real arrays that hold the value in a type: one, or for a complex type two.
    pub fn parts(&self, graph: &'g Builder, dtype: DType) -> Result<Vec<Real<'g>>> {
        if dtype.kind() == Kind::Complex {
            let Complex { re, im } = self.to_complex(graph, dtype)?;
            return Ok(vec![re, im]);
        }
        Ok(vec![self.to_real(graph, dtype)?])
    }

    /// The inverse of [`TermValue::parts`].
    pub fn from_parts(parts: &[Real<'g>]) -> Self {
        match *parts {
            [real] => real.into(),
            [re, im] => Complex { re, im }.into(),
            _ => Self::None,
        }
    }

    /// Changes a real value, or each part of a complex one.
    pub fn map_parts(
        &self,
        graph: &'g Builder,
        change: impl FnMut(Real<'g>) -> Result<Real<'g>>,
    ) -> Result<Self> {
        let parts = self.parts(graph, self.dtype()?)?.into_iter().map(change);
        Ok(Self::from_parts(&parts.collect::<Result<Vec<_>>>()?))
    }
}
