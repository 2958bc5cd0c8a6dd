//! The values of a [`GraphBuilder`].

use std::sync::Arc;

use isobit_layout::{Layout, Shape};

use super::{Buffer, Builder, GraphBuilder, Id, Input, Operand, Real, TermValue};
use crate::error::{Result, fail};
use crate::graph::{Complex, NodeKind};
use crate::{DType, Kind, call};

/// An array, a weak number, a tuple or a text; or the error of the call that was to give one.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub(super) builder: &'g GraphBuilder,
    pub(super) index: usize,
}

/// Elements of an input, as they lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputView {
    /// The input's number.
    pub input: usize,
    /// The offset of the first element from the input's origin.
    pub offset: i64,
    /// The offsets of the others from it.
    pub layout: Layout,
}

/// A [`Real`] without its graph.
#[derive(Clone, Copy)]
pub(super) struct Words {
    dtype: DType,
    exact: Id,
    raw: Id,
    weak: bool,
}

/// A [`TermValue`] without its graph, so that the graph's owner can keep it.
pub(super) enum Detached {
    Integer(i128, bool),
    Real(Words),
    Complex([Words; 2]),
    Tuple(Vec<Detached>),
    Text(Arc<str>),
    Slice([Option<i64>; 3]),
    Ellipsis,
    None,
}

impl Detached {
    pub fn new(value: &TermValue) -> Result<Self> {
        let words = |Real { dtype, exact, raw, weak, .. }| Words { dtype, exact, raw, weak };
        Ok(match value {
            &TermValue::Integer(number, named) => Self::Integer(number, named),
            &TermValue::Real(real) => Self::Real(words(real)),
            &TermValue::Complex(Complex { re, im }) => Self::Complex([re, im].map(words)),
            TermValue::Tuple(items) => {
                Self::Tuple(items.iter().map(Self::new).collect::<Result<_>>()?)
            }
            TermValue::Text(text) => Self::Text(text.clone()),
            &TermValue::Slice(parts) => Self::Slice(parts),
            TermValue::Ellipsis => Self::Ellipsis,
            TermValue::None => Self::None,
            TermValue::Lambda(_) => fail!(Type, "a lambda is not a result"),
        })
    }

    fn attached<'g>(&self, graph: &'g Builder) -> TermValue<'g> {
        let real = |Words { dtype, exact, raw, weak }| Real { graph, dtype, exact, raw, weak };
        match self {
            &Self::Integer(number, named) => TermValue::Integer(number, named),
            &Self::Real(words) => TermValue::Real(real(words)),
            &Self::Complex([re, im]) => TermValue::Complex(Complex { re: real(re), im: real(im) }),
            Self::Tuple(items) => {
                TermValue::Tuple(items.iter().map(|item| item.attached(graph)).collect())
            }
            Self::Text(text) => TermValue::Text(text.clone()),
            &Self::Slice(parts) => TermValue::Slice(parts),
            Self::Ellipsis => TermValue::Ellipsis,
            Self::None => TermValue::None,
        }
    }
}

impl<'g> Value<'g> {
    pub(super) fn term(self) -> Result<TermValue<'g>> {
        match &self.builder.values.borrow()[self.index] {
            Ok(value) => Ok(value.attached(&self.builder.graph)),
            Err(error) => Err(error.clone()),
        }
    }

    /// [`Value::term`], for a value that has to be of this builder.
    pub(super) fn term_in<'b>(self, builder: &'b GraphBuilder) -> Result<TermValue<'b>> {
        if !std::ptr::eq(self.builder, builder) {
            fail!(Value, "a value is of another graph");
        }
        Value { builder, index: self.index }.term()
    }

    /// The builder that it belongs to.
    pub fn builder(self) -> &'g GraphBuilder {
        self.builder
    }

    /// Itself, or the error that it carries.
    pub fn checked(self) -> Result<Self> {
        self.term().map(|_| self)
    }

    /// Its type. A weak number has the one that it takes when it meets no array.
    pub fn dtype(self) -> Result<DType> {
        self.term()?.dtype()
    }

    /// Its shape.
    pub fn shape(self) -> Result<Shape> {
        Ok(self.term()?.shape())
    }

    /// The number of its axes.
    pub fn rank(self) -> Result<usize> {
        Ok(self.shape()?.len())
    }

    /// The number of its elements.
    pub fn size(self) -> Result<u64> {
        Ok(super::size(&self.shape()?))
    }

    /// The same as an array of its type, if it is a weak number.
    pub fn strong(self) -> Result<Self> {
        let term = self.term()?;
        let dtype = term.dtype()?;
        Ok(if term.is_weak() { self.cast(dtype).checked()? } else { self })
    }

    /// A key that two values of one builder share only if they are the same array.
    pub fn identity(self) -> Result<(DType, Vec<Id>)> {
        let term = self.term()?;
        let parts = term.parts(&self.builder.graph, term.dtype()?)?;
        Ok((term.dtype()?, parts.iter().map(|part| part.exact).collect()))
    }

    /// The results of a function or formula that has `N` of them.
    pub fn parts<const N: usize>(self) -> [Self; N] {
        let part = |index: usize| match self.term()? {
            TermValue::Tuple(mut items) if items.len() == N => Ok(items.swap_remove(index)),
            _ => fail!(Type, "a value is not a tuple of {N}"),
        };
        std::array::from_fn(|index| self.builder.keep(part(index)))
    }

    /// The elements of an input that it is, if it only rearranges them.
    pub fn as_input_view(self) -> Option<InputView> {
        let graph = &self.builder.graph;
        let TermValue::Real(real) = self.term().ok()? else { return None };
        let mut id = real.exact;
        while let NodeKind::Broadcast(operand) = graph.nodes.borrow()[id].kind {
            id = operand;
        }
        // A narrow float or a bool is one operation on its load.
        let is_encoded =
            real.dtype == DType::Bool || real.dtype.kind() == Kind::Float && real.dtype.size() == 2;
        let load = if is_encoded { *graph.node(id).kind.operands().first()? } else { id };
        let NodeKind::Load(view) = graph.node(load).kind else { return None };
        let Buffer::Input(input) = view.buffer else { return None };
        let has_type = matches!(
            self.builder.inputs.borrow()[input], Input::Array(dtype, _) if dtype == real.dtype
        );
        if !has_type || Real::decoded(graph, real.dtype, load).exact != id {
            return None;
        }
        let layout = view.layout.broadcast_to(&real.shape()).ok()?;
        Some(InputView { input, offset: view.offset, layout })
    }

    /// A function of this one operand, such as `"exp"`.
    pub fn apply(self, function: &str) -> Self {
        call!(self, function, self)
    }

    /// A function or operator of this operand and another, such as `"maximum"` or `"//"`.
    pub fn with(self, function: &str, other: impl Operand<'g>) -> Self {
        call!(self, function, self, other)
    }

    /// The same in another type, as the language casts. The result is never weak.
    pub fn cast(self, dtype: DType) -> Self {
        self.apply(dtype.name())
    }

    /// `where(self, chosen, other)`.
    pub fn select(self, chosen: impl Operand<'g>, other: impl Operand<'g>) -> Self {
        call!(self, "where", self, chosen, other)
    }

    /// NumPy's `self[indices]`. [`GraphBuilder::value`] makes indices of different kinds alike.
    pub fn at<T: Operand<'g>>(self, indices: impl IntoIterator<Item = T>) -> Self {
        let indices = indices.into_iter().map(|index| self.builder.value(index));
        let arguments: Vec<_> = [self].into_iter().chain(indices).map(|x| (None, x)).collect();
        self.builder.call("[]", &arguments)
    }

    /// The same elements in C order under a shape, in which one extent may be -1.
    pub fn reshape(self, shape: impl Operand<'g>) -> Self {
        self.with("reshape", shape)
    }

    /// NumPy's `transpose`: axis `i` of the result is axis `order[i]`.
    pub fn transpose(self, order: &[usize]) -> Self {
        self.with("transpose", order)
    }

    /// NumPy's `broadcast_to`.
    pub fn broadcast_to(self, shape: &[u64]) -> Self {
        self.with("broadcast_to", shape)
    }

    /// The same with a new axis of extent 1.
    pub fn expand_dims(self, axis: impl Operand<'g>) -> Self {
        self.with("expand_dims", axis)
    }

    /// The `count` positions `start`, `start + step`, ... of `axis`, which all have to exist.
    pub fn narrow(self, axis: usize, start: u64, count: u64, step: i64) -> Self {
        self.map_parts(|x| {
            if axis >= x.shape().len() {
                fail!(Shape, "an array of {} axes has no axis {axis}", x.shape().len());
            }
            x.narrow(axis, start, count, step)
        })
    }

    /// The same values, computed once into memory rather than at each use.
    pub fn stored(self) -> Self {
        self.map_parts(Real::stored)
    }

    fn map_parts(self, change: impl Fn(Real<'g>) -> Result<Real<'g>>) -> Self {
        self.builder.keep(self.term().and_then(|x| x.map_parts(&self.builder.graph, change)))
    }
}

macro_rules! comparisons {
    ($($method:ident $symbol:literal),+) => {
        impl<'g> Value<'g> {$(
            #[doc = concat!("`self ", $symbol, " other`")]
            pub fn $method(self, other: impl Operand<'g>) -> Self {
                self.with($symbol, other)
            }
        )+}
    };
}
comparisons!(lt "<", le "<=", gt ">", ge ">=", eq "==", ne "!=");

macro_rules! operators {
    ($($trait:ident $method:ident $symbol:literal),+) => {$(
        impl<'g, B: Operand<'g>> std::ops::$trait<B> for Value<'g> {
            type Output = Self;
            fn $method(self, right: B) -> Self {
                self.with($symbol, right)
            }
        }
        operators!(@left $trait $method $symbol f64, i32);
    )+};
    (@left $trait:ident $method:ident $symbol:literal $($number:ty),+) => {$(
        impl<'g> std::ops::$trait<Value<'g>> for $number {
            type Output = Value<'g>;
            fn $method(self, right: Value<'g>) -> Value<'g> {
                call!(right, $symbol, self, right)
            }
        }
    )+};
}
operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/", Rem rem "%");
operators!(BitAnd bitand "&", BitOr bitor "|", BitXor bitxor "^", Shl shl "<<", Shr shr ">>");

impl std::ops::Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply("negative")
    }
}

impl std::ops::Not for Value<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.apply("~")
    }
}
