//! Taking a call apart into its operands and the key of its signature.

use std::rc::Rc;

use isobit::{DType, Kind, Result, Scalar};
use smallvec::SmallVec;

use crate::argument::EXACT_INTEGER;
use crate::signature::{Detail, Form, Signature, Template, Typing};
use crate::value::{Operand, Operands};
use crate::{Argument, Array, DeviceId, Engine, Function};

/// A larger integer reaches a kernel as an argument, so that a GPU compiles nothing for a new one.
const LARGEST_LITERAL: u128 = 8;

/// The first byte of each part of a signature's key.
#[repr(u8)]
enum Tag {
    Array,
    Bool,
    Integer,
    Float,
    Complex,
    Cast,
    Literal,
    Text,
    None,
    Ellipsis,
    Slice,
    Tuple,
    Keyword,
    Shapes,
    Numbers,
}

/// How the weak integers among a call's arguments can become numbers that may change between runs.
#[derive(Clone, Copy)]
enum Integers {
    /// They cannot: each value has its own signature.
    Fixed,
    AsFloats,
    As(DType),
}

impl Integers {
    fn meeting(dtype: DType) -> Self {
        match dtype.kind() {
            Kind::Bool => Self::As(DType::I64),
            Kind::Signed | Kind::Unsigned => Self::As(dtype),
            Kind::Float | Kind::Complex => Self::AsFloats,
        }
    }

    /// For arguments that are converted to their common type.
    fn among(arguments: &[Argument]) -> Self {
        let mut common = None::<DType>;
        for argument in arguments {
            let dtype = match argument {
                Argument::Array(array) => array.dtype(),
                Argument::Element(element) => element.dtype,
                Argument::Number(Scalar::Float(_) | Scalar::Complex(..)) => return Self::AsFloats,
                _ => continue,
            };
            common = Some(
                common
                    .filter(|&so_far| so_far != dtype)
                    .map_or(dtype, |so_far| so_far.promote(dtype)),
            );
        }
        common.map_or(Self::Fixed, Self::meeting)
    }
}

/// A call, taken apart into its signature's key and its operands.
struct Parts<'e> {
    engine: &'e Engine,
    key: SmallVec<[u64; 24]>,
    operands: Operands,
    /// Whether to give each argument's whole form, which only a new signature needs.
    wants_forms: bool,
}

impl Parts<'_> {
    #[inline]
    fn tag(&mut self, tag: Tag, detail: u64) {
        self.key.push(tag as u64 | detail << 8);
    }

    fn text(&mut self, tag: Tag, text: &str) {
        self.tag(tag, text.len() as u64);
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.key.extend(text.as_bytes().chunks(8).map(word));
    }

    fn value(&mut self, number: Scalar) {
        self.key.extend(match number {
            Scalar::Bool(truth) => [truth.into(), 0],
            Scalar::Int(value) => [value as u64, (value >> 64) as u64],
            Scalar::Float(value) => [value.to_bits(), 0],
            Scalar::Complex(re, im) => [re.to_bits(), im.to_bits()],
        });
    }

    #[inline]
    fn number(&mut self, number: Scalar) -> Form {
        let tag = match number {
            Scalar::Bool(_) => Tag::Bool,
            Scalar::Int(_) => Tag::Integer,
            Scalar::Float(_) => Tag::Float,
            Scalar::Complex(..) => Tag::Complex,
        };
        self.tag(tag, 0);
        self.operands.push(Operand::Number(number));
        Form::Operand
    }

    fn literal(&mut self, number: Scalar) -> Form {
        self.tag(Tag::Literal, matches!(number, Scalar::Bool(_)).into());
        self.value(number);
        Form::Literal(number)
    }

    fn cast(&mut self, number: Scalar, dtype: DType) -> Form {
        self.tag(Tag::Cast, dtype as u64);
        self.number(number);
        Form::Cast(dtype)
    }

    fn integer(&mut self, value: i128, integers: Integers) -> Form {
        let is_exact = value.unsigned_abs() <= EXACT_INTEGER;
        let float = Scalar::Float(value as i64 as f64);
        match integers {
            Integers::AsFloats if is_exact => self.number(float),
            Integers::As(dtype)
                if is_exact && (dtype.range().0..=dtype.range().1).contains(&value) =>
            {
                self.cast(float, dtype)
            }
            _ if value.unsigned_abs() <= LARGEST_LITERAL => self.literal(Scalar::Int(value)),
            _ => {
                let form = self.number(Scalar::Int(value));
                self.value(Scalar::Int(value));
                form
            }
        }
    }

    #[inline]
    fn array(&mut self, array: &Array) -> Form {
        self.tag(Tag::Array, array.dtype() as u64);
        self.operands.push(Operand::Read(array.read()));
        Form::Operand
    }

    #[inline]
    fn add(&mut self, argument: &Argument, integers: Integers) -> Result<Form> {
        Ok(match argument {
            Argument::Array(array) => {
                self.engine.prepare_to_read(array)?;
                self.array(array)
            }
            &Argument::Number(Scalar::Int(value)) => self.integer(value, integers),
            &Argument::Number(truth @ Scalar::Bool(_)) => self.literal(truth),
            &Argument::Number(number) => self.number(number),
            other => return self.add_unusual(other),
        })
    }

    fn add_unusual(&mut self, argument: &Argument) -> Result<Form> {
        Ok(match argument {
            Argument::Array(_) | Argument::Number(_) => return self.add(argument, Integers::Fixed),
            Argument::Element(element) => match element.as_parameter() {
                Some(number) => self.cast(number, element.dtype),
                None => self.array(&Array::from_element(*element, DeviceId::DEFAULT)),
            },
            Argument::Text(text) => {
                self.text(Tag::Text, text);
                Form::Text(if self.wants_forms { text } else { "" }.into())
            }
            Argument::None => {
                self.tag(Tag::None, 0);
                Form::None
            }
            Argument::Ellipsis => {
                self.tag(Tag::Ellipsis, 0);
                Form::Ellipsis
            }
            Argument::Slice(parts) => {
                for part in parts {
                    self.tag(Tag::Slice, part.is_some().into());
                    self.key.extend(part.map(|number| number as u64));
                }
                Form::Slice(*parts)
            }
            Argument::Tuple(items) => {
                self.tag(Tag::Tuple, items.len() as u64);
                let mut forms = Vec::new();
                for item in items {
                    let form = self.add_unusual(item)?;
                    forms.extend(self.wants_forms.then_some(form));
                }
                Form::Tuple(forms)
            }
        })
    }

    /// Adds to the key what `detail` has over the one before it.
    fn add_detail(&mut self, detail: Detail) {
        for index in 0..self.operands.len() {
            match (detail, &self.operands[index]) {
                (Detail::Shapes, Operand::Read(read)) => {
                    self.key.push(read.geometry.rank() as u64);
                    self.key.extend_from_slice(&read.geometry.shape);
                }
                (Detail::ShapesAndNumbers, &Operand::Number(number)) => self.value(number),
                _ => {}
            }
        }
        match detail {
            Detail::Nothing => {}
            Detail::Shapes => self.tag(Tag::Shapes, 0),
            Detail::ShapesAndNumbers => self.tag(Tag::Numbers, 0),
        }
    }
}

/// A function and what it is given.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    function: Function,
    arguments: &'a [Argument<'a>],
    keywords: &'a [(&'a str, Argument<'a>)],
    /// From which argument on weak integers need not be fixed, and what they become.
    integers: (usize, Integers),
}

impl<'a> Call<'a> {
    #[inline]
    pub fn new(
        function: Function,
        arguments: &'a [Argument<'a>],
        keywords: &'a [(&'a str, Argument<'a>)],
    ) -> Self {
        let has_integer =
            || arguments.iter().any(|each| matches!(each, Argument::Number(Scalar::Int(_))));
        let integers = match function.first_promoted().filter(|_| has_integer()) {
            Some(first) if keywords.is_empty() && first < arguments.len() => {
                (first, Integers::among(&arguments[first..]))
            }
            _ => (0, Integers::Fixed),
        };
        Self { function, arguments, keywords, integers }
    }

    /// The cast of `source` to a type.
    pub fn cast(source: &'a Argument<'a>, dtype: DType) -> Self {
        Self {
            function: Function::cast(dtype),
            arguments: std::slice::from_ref(source),
            keywords: &[],
            integers: (0, Integers::meeting(dtype)),
        }
    }

    /// Fills `parts`, and gives the form of each argument if they want forms.
    #[inline]
    fn take_apart(&self, parts: &mut Parts) -> Result<Template> {
        let mut template = Template { function: self.function, arguments: Vec::new() };
        parts.key.push((self.function.index() | self.arguments.len() << 16) as u64);
        for (place, argument) in self.arguments.iter().enumerate() {
            let (first, integers) = self.integers;
            let form =
                parts.add(argument, if place < first { Integers::Fixed } else { integers })?;
            if parts.wants_forms {
                template.arguments.push((None, form));
            }
        }
        for &(keyword, ref argument) in self.keywords {
            parts.text(Tag::Keyword, keyword);
            let form = parts.add_unusual(argument)?;
            if parts.wants_forms {
                template.arguments.push((Some(keyword.into()), form));
            }
        }
        Ok(template)
    }
}

impl Engine {
    /// The results of a call, and its operands.
    #[inline]
    pub(crate) fn signatures(&self, call: Call) -> Result<(Rc<[Rc<Signature>]>, Operands)> {
        let new_parts = |wants_forms| Parts {
            engine: self,
            key: SmallVec::new(),
            operands: Operands::new(),
            wants_forms,
        };
        let mut parts = new_parts(false);
        call.take_apart(&mut parts)?;
        let details = [Detail::Nothing, Detail::Shapes, Detail::ShapesAndNumbers];
        for detail in details.into_iter().skip(usize::from(!call.function.is_elementwise())) {
            if detail != Detail::Nothing {
                parts.add_detail(detail);
            }
            let known = self.signatures.borrow_mut().get(&parts.key);
            let typing = match known {
                Some(typing) => typing,
                None => {
                    let template = call.take_apart(&mut new_parts(true))?;
                    let typing = self.type_call(&template, &parts.operands, detail)?;
                    self.signatures.borrow_mut().insert(&parts.key, typing.clone());
                    typing
                }
            };
            if let Typing::Results(results) = typing {
                return Ok((results, parts.operands));
            }
        }
        unreachable!("shapes and numbers decide every call")
    }
}
