//! One call: its arguments matched to parameters, and read as what the function needs.

use isobit_layout::Shape;
use smallvec::SmallVec;

use super::Builtin;
use super::lists::as_array;
use crate::error::{Result, fail};
use crate::graph::{Builder, Lambda, Real, TermValue, broadcast};
use crate::{DType, Kind, nearest, show_shape};

/// The parameters that take a list as its items. To any other, a list is an array.
pub const SEQUENCES: &[&str] = &[
    "arrays", "axes", "axis", "destination", "dilation", "init", "output_padding", "padding",
    "range", "repeats", "reps", "s", "sequence", "shape", "shift", "size", "source", "stride",
    "width",
];

/// A value, and the text that it came from.
#[derive(Clone)]
pub(crate) struct CallArgument<'a, 'g> {
    pub value: TermValue<'g>,
    pub text: &'a str,
    /// Whether it is written as a list or tuple, unlike the several results of a function.
    pub is_list: bool,
}

/// `max(x, 0)` takes an axis in NumPy, and compares in Python and in spreadsheets. It is refused
/// wherever an axis makes no sense of it.
fn check_extreme(written: &str, given: &[(Option<&str>, CallArgument)]) -> Result<()> {
    let ("max" | "min", [(None, x), (None, second), rest @ ..]) = (written, given) else {
        return Ok(());
    };
    let has_axes = x.is_list || x.value.shape().len() > 1;
    let is_axis = match second.value {
        TermValue::Integer(..) => has_axes,
        TermValue::Tuple(_) | TermValue::None => true,
        _ => false,
    };
    if !is_axis || matches!(rest, [(None, _), ..]) {
        fail!(
            Type,
            "`{written}` reduces one array; to compare element by element, use `{written}imum`, \
             and for an axis write `axis=`"
        );
    }
    Ok(())
}

/// A call, with one argument for each parameter.
pub(super) struct FunctionCall<'a, 'g> {
    pub graph: &'g Builder,
    /// The function's first name.
    pub name: &'static str,
    /// The name that the formula uses.
    pub written: &'a str,
    arguments: Vec<(&'static str, CallArgument<'a, 'g>)>,
}

impl<'a, 'g> FunctionCall<'a, 'g> {
    pub fn new(
        graph: &'g Builder,
        written: &'a str,
        function: &Builtin,
        given: Vec<(Option<&str>, CallArgument<'a, 'g>)>,
    ) -> Result<Self> {
        let usage = || format!("{written}({})", function.parameters);
        let all = function.parameters.split(", ");
        let positional = all.clone().take_while(|parameter| !parameter.starts_with('*')).count();
        let parameters: SmallVec<[_; 4]> = all
            .filter(|&each| each != "*")
            .map(|each| each.split_once('=').unwrap_or((each, "")))
            .collect();
        check_extreme(written, &given)?;
        let is_variadic = parameters.get(positional).is_some_and(|each| each.0.starts_with('*'));
        let mut rest = Vec::new();
        let mut matched = vec![None; parameters.len()];
        for (place, (keyword, mut argument)) in given.into_iter().enumerate() {
            let index = match keyword {
                None if place < positional => place,
                None if is_variadic => positional,
                None => fail!(Type, "too many arguments for `{}`", usage()),
                Some(keyword) => match parameters.iter().position(|(name, _)| *name == keyword) {
                    Some(index) => index,
                    None => {
                        let advice = nearest(keyword, parameters.iter().map(|(name, _)| *name));
                        fail!(Type, "`{}` has no `{keyword}`{advice}", usage())
                    }
                },
            };
            if argument.is_list && !SEQUENCES.contains(&parameters[index].0) {
                argument.value = as_array(graph, &argument.value)?;
            }
            if is_variadic && index == positional {
                rest.push(argument.value);
            } else if matched[index].replace(argument).is_some() {
                fail!(Type, "`{}` is given twice to `{written}`", parameters[index].0);
            }
        }
        if is_variadic {
            matched[positional] =
                Some(CallArgument { value: TermValue::Tuple(rest), text: "", is_list: false });
        }
        let mut arguments = Vec::new();
        for (&(name, default), argument) in parameters.iter().zip(matched) {
            let default = || match (default, default.parse(), default.parse()) {
                ("", ..) => fail!(Type, "`{}` needs `{name}`", usage()),
                (_, Ok(integer), _) => Ok(TermValue::Integer(integer, false)),
                (_, _, Ok(float)) => Ok(graph.number(crate::Scalar::Float(float), None)),
                ("False" | "True", ..) => Ok(TermValue::Integer((default == "True").into(), false)),
                ("None", ..) => Ok(TermValue::None),
                (text, ..) => Ok(TermValue::Text(text.trim_matches(['\'', '"']).into())),
            };
            let missing =
                || default().map(|value| CallArgument { value, text: name, is_list: false });
            arguments.push((name.trim_start_matches('*'), argument.map_or_else(missing, Ok)?));
        }
        Ok(Self { graph, name: function.name, written, arguments })
    }

    /// Calls another function of the language.
    pub fn other(
        &self,
        name: &'static str,
        values: impl IntoIterator<Item = TermValue<'g>>,
    ) -> Result<TermValue<'g>> {
        let texts =
            self.arguments.iter().map(|(_, argument)| argument.text).chain(std::iter::repeat(""));
        let arguments = values
            .into_iter()
            .zip(texts)
            .map(|(value, text)| (None, CallArgument { value, text, is_list: false }));
        super::call(self.graph, name, arguments.collect())
    }

    /// Calls another function of the language with `axis=-1`.
    pub fn along_last(
        &self,
        name: &'static str,
        values: [TermValue<'g>; 2],
    ) -> Result<TermValue<'g>> {
        let argument = |value| CallArgument { value, text: "", is_list: false };
        let axis = (Some("axis"), argument(TermValue::Integer(-1, false)));
        let arguments = values.into_iter().map(|value| (None, argument(value))).chain([axis]);
        super::call(self.graph, name, arguments.collect())
    }

    pub fn values(&self) -> impl Iterator<Item = &TermValue<'g>> {
        self.arguments.iter().map(|(_, argument)| &argument.value)
    }

    /// The argument at this place.
    pub fn value(&self, index: usize) -> &TermValue<'g> {
        &self.arguments[index].1.value
    }

    /// The argument for this parameter; `None` if the function has no such parameter.
    pub fn named(&self, parameter: &str) -> &TermValue<'g> {
        let found = self.arguments.iter().find(|(name, _)| *name == parameter);
        found.map_or(&TermValue::None, |(_, argument)| &argument.value)
    }

    /// Whether the argument for this parameter is anything but `None`.
    pub fn has(&self, parameter: &str) -> bool {
        !matches!(self.named(parameter), TermValue::None)
    }

    /// The argument for this parameter, which must have no axes.
    pub fn single(&self, parameter: &str) -> Result<&TermValue<'g>> {
        if !self.named(parameter).shape().is_empty() {
            fail!(
                Shape,
                "`{parameter}` of `{}` must be one number, and not an array",
                self.written
            );
        }
        Ok(self.named(parameter))
    }

    /// The argument at this place, for a message: its text, shortened, in backticks.
    pub fn quote(&self, index: usize) -> String {
        match self.arguments[index].1.text.trim_matches('`') {
            "" => format!("operand {}", index + 1),
            text => match text.char_indices().nth(40) {
                Some((end, _)) => format!("`{}...`", &text[..end]),
                None => format!("`{text}`"),
            },
        }
    }

    /// The shape that the first `count` arguments broadcast to. Call this, or a method that does,
    /// before combining them.
    pub fn shape(&self, count: usize) -> Result<Shape> {
        let mut shape = Shape::new();
        for second in 0..count {
            let b = self.value(second).shape();
            for first in 0..second {
                let a = self.value(first).shape();
                if broadcast(&a, &b).is_none() {
                    let first = self.quote(first);
                    let second = self.quote(second);
                    let a = show_shape(&a);
                    let b = show_shape(&b);
                    fail!(
                        Shape,
                        "`{}` needs shapes that broadcast, but {first} is {a} and {second} is {b}",
                        self.written
                    );
                }
            }
            shape = broadcast(&shape, &b).unwrap_or(b);
        }
        isobit_layout::Layout::row_major(&shape)?;
        self.check_unknown_axes(count, &shape)?;
        Ok(shape)
    }

    /// The common type of the first `count` arguments, whose shapes are checked.
    pub fn dtype(&self, count: usize) -> Result<DType> {
        self.shape(count)?;
        TermValue::common_type(&self.values().take(count).collect::<SmallVec<[_; 4]>>())
    }

    /// The type in which a float function takes the first `count` arguments.
    pub fn float_dtype(&self, count: usize) -> Result<DType> {
        let common = self.dtype(count)?;
        let values = || self.values().take(count);
        if common.kind() >= Kind::Float {
            return Ok(common);
        }
        let strong =
            values().filter(|value| !value.is_weak()).filter_map(|value| value.dtype().ok());
        // A bool is first promoted by the integers that it meets, weak ones too.
        let strong = strong.map(|dtype| if dtype == DType::Bool { common } else { dtype });
        Ok(strong.map(DType::to_float).reduce(DType::promote).unwrap_or(DType::F64))
    }

    /// The argument at this place, in a real type.
    pub fn real(&self, index: usize, dtype: DType) -> Result<Real<'g>> {
        if dtype.kind() == Kind::Complex {
            fail!(Type, "`{}` does not take complex numbers", self.written);
        }
        self.value(index).to_real(self.graph, dtype)
    }

    /// The argument at this place, in its own type.
    pub fn array(&self, index: usize) -> Result<Real<'g>> {
        self.real(index, self.value(index).dtype()?)
    }

    /// The first `N` arguments in a real type.
    pub fn reals_in<const N: usize>(&self, dtype: DType) -> Result<[Real<'g>; N]> {
        self.shape(N)?;
        let mut reals = [self.real(0, dtype)?; N];
        for (index, real) in reals.iter_mut().enumerate().skip(1) {
            *real = self.real(index, dtype)?;
        }
        Ok(reals)
    }

    /// The first `N` arguments in their common type.
    pub fn reals<const N: usize>(&self) -> Result<[Real<'g>; N]> {
        self.reals_in(self.dtype(N)?)
    }

    /// The first `N` arguments in their common float type.
    pub fn floats<const N: usize>(&self) -> Result<[Real<'g>; N]> {
        self.reals_in(self.float_dtype(N)?)
    }

    /// A whole number that is known before the run.
    pub fn whole(&self, parameter: &str, value: &TermValue) -> Result<i64> {
        match value.whole() {
            Some(number) => Ok(number),
            None => fail!(
                Type,
                "`{parameter}` of `{}` must be a whole number, and not an array",
                self.written
            ),
        }
    }

    /// A parameter that is a whole number, at least `least`.
    pub fn count(&self, parameter: &str, least: u64) -> Result<u64> {
        let number = self.whole(parameter, self.named(parameter))?;
        match u64::try_from(number) {
            Ok(count) if count >= least => Ok(count),
            _ => fail!(
                Value,
                "`{parameter}` of `{}` must be at least {least}, not {number}",
                self.written
            ),
        }
    }

    /// A parameter that is a text.
    pub fn text(&self, parameter: &str) -> Result<&str> {
        match self.named(parameter) {
            TermValue::Text(text) => Ok(text),
            _ => fail!(Type, "`{parameter}` of `{}` must be a text, in quotes", self.written),
        }
    }

    /// What a parameter stands for that is one of some texts.
    pub fn choice<T: Copy>(&self, parameter: &str, choices: &[(&str, T)]) -> Result<T> {
        let text = self.text(parameter)?;
        let Some(choice) = super::entry(choices, text) else {
            let known: Vec<_> = choices.iter().map(|each| format!("{:?}", each.0)).collect();
            let known = known.join(", ");
            fail!(Value, "`{parameter}` of `{}` is one of {known}, and not {text:?}", self.written)
        };
        Ok(choice)
    }

    /// The type that the parameter `dtype` names, unless it is `None`.
    pub fn given_dtype(&self) -> Result<Option<DType>> {
        if !self.has("dtype") {
            return Ok(None);
        }
        let name = self.text("dtype")?;
        if matches!(name, "i8" | "u8") {
            fail!(
                Type,
                "{name:?} has 8 bits here and 8 bytes in NumPy; write a name such as `int8` or `int64`"
            );
        }
        match DType::from_name(name) {
            Some(dtype) => Ok(Some(dtype)),
            None => fail!(Type, "{name:?} is not a type, such as `f32` or `int64`"),
        }
    }

    /// A parameter that is a lambda.
    pub fn lambda(&self, parameter: &str) -> Result<&Lambda<'g>> {
        match self.named(parameter) {
            TermValue::Lambda(lambda) => Ok(lambda),
            _ => {
                fail!(Type, "`{parameter}` of `{}` must be a lambda: `lambda a: ...`", self.written)
            }
        }
    }

    /// A parameter that is true or false.
    pub fn flag(&self, parameter: &str) -> Result<bool> {
        Ok(self.whole(parameter, self.named(parameter))? != 0)
    }

    /// A parameter that is a whole number or a tuple of them; `None` if it is `None`.
    pub fn wholes(&self, parameter: &str) -> Result<Option<Vec<i64>>> {
        match self.named(parameter) {
            TermValue::None => Ok(None),
            TermValue::Tuple(parts) => parts
                .iter()
                .map(|part| self.whole(parameter, part))
                .collect::<Result<_>>()
                .map(Some),
            one => Ok(Some(vec![self.whole(parameter, one)?])),
        }
    }

    /// One of `rank` axes, counted from the end if negative.
    pub fn checked_axis(&self, axis: i64, rank: usize) -> Result<usize> {
        match usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }) {
            Ok(axis) if axis < rank => Ok(axis),
            _ => fail!(
                Shape,
                "`{}` has axis {axis}, but {} has {rank} axes",
                self.written,
                self.quote(0)
            ),
        }
    }

    /// The parameter `axis` as one axis, unless it is `None`.
    pub fn axis(&self, rank: usize) -> Result<Option<usize>> {
        match self.named("axis") {
            TermValue::None => Ok(None),
            axis => self.checked_axis(self.whole("axis", axis)?, rank).map(Some),
        }
    }

    /// The parameter `axis` as ascending axes: all of them if it is `None`.
    pub fn axes(&self, rank: usize) -> Result<SmallVec<[usize; 4]>> {
        let Some(given) = self.wholes("axis")? else { return Ok((0..rank).collect()) };
        let mut axes = given
            .iter()
            .map(|&axis| self.checked_axis(axis, rank))
            .collect::<Result<SmallVec<[_; 4]>>>()?;
        axes.sort_unstable();
        if let Some(pair) = axes.windows(2).find(|pair| pair[0] == pair[1]) {
            fail!(Shape, "`{}` has axis {} twice", self.written, pair[0]);
        }
        Ok(axes)
    }
}
