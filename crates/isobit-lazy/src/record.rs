//! Recording calls.

use std::rc::Rc;

use isobit::{DType, Kind, Result, Scalar};
use isobit_ir::show_shape;
use smallvec::SmallVec;

use crate::argument::EXACT_INTEGER;
use crate::geometry::{Geometry, broadcast_with, dense_bytes};
use crate::memory::Block;
use crate::signature::{Detail, Form, Role, Signature, Template, Typing};
use crate::value::{Node, Operand, Operands, Value};
use crate::{Argument, Array, Arrays, DeviceId, Engine, Function, Order, Shape, fail};

/// A larger integer reaches a kernel as an argument, so that a GPU compiles nothing for a new one.
const LARGEST_LITERAL: u128 = 8;
/// Fewer zeros than this cost less to write than to record.
const LEAST_PENDING_ZEROS: u64 = 32 << 10;
/// More are allocated at once, so that a lack of memory shows at its line.
const MOST_PENDING_ZEROS: u64 = 1 << 32;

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
struct Call<'a> {
    function: Function,
    arguments: &'a [Argument<'a>],
    keywords: &'a [(&'a str, Argument<'a>)],
    /// From which argument on weak integers need not be fixed, and what they become.
    integers: (usize, Integers),
}

impl<'a> Call<'a> {
    #[inline]
    fn new(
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

/// The dense result of an elementwise call.
#[inline]
pub fn broadcast_result(dtype: DType, operands: &[Operand]) -> Result<Geometry> {
    let views: SmallVec<[_; 4]> =
        operands.iter().filter_map(Operand::read).map(|read| &read.geometry).collect();
    let mut shape = views.first().map_or(Shape::new(), |first| Shape::from_slice(&first.shape));
    if views.iter().skip(1).any(|view| broadcast_with(&mut shape, &view.shape).is_none()) {
        let shapes: Vec<_> = views.iter().map(|view| show_shape(&view.shape)).collect();
        fail!(Shape, "operands could not be broadcast together with shapes {}", shapes.join(" "));
    }
    dense_bytes(dtype, &shape)?;
    Ok(Geometry::like(dtype, shape, &views))
}

impl Engine {
    /// The results of a call, and its operands.
    #[inline]
    fn signatures(&self, call: Call) -> Result<(Rc<[Rc<Signature>]>, Operands)> {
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

    /// A GPU that an operand is on, or else the first operand's device.
    #[inline]
    fn device_of(&self, operands: &[Operand]) -> DeviceId {
        let mut devices = operands.iter().filter_map(Operand::read).map(|read| read.value.device);
        let first = devices.next().unwrap_or(DeviceId::DEFAULT);
        devices
            .find(|&other| other != first && self.is_gpu(other) && !self.is_gpu(first))
            .unwrap_or(first)
    }

    /// The value of one result of a call.
    #[inline]
    fn result(
        &self,
        signature: &Rc<Signature>,
        mut operands: Operands,
        device: Option<DeviceId>,
    ) -> Result<Rc<Value>> {
        let geometry_of = |operands: &[Operand]| match &signature.shape {
            Some(shape) => Order::C.geometry(signature.dtype, shape),
            None => broadcast_result(signature.dtype, operands),
        };
        let mut geometry = geometry_of(&operands)?;
        if operands.iter().filter_map(Operand::read).any(|read| read.value.is_shared())
            && !signature.needs_pass()
        {
            self.copy_small_shared(&mut operands, geometry.bytes())?;
            geometry = geometry_of(&operands)?;
        }
        let device = device.unwrap_or_else(|| self.device_of(&operands));
        self.leave_pending(signature, operands, geometry, device)
    }

    #[inline]
    pub(crate) fn leave_pending(
        &self,
        signature: &Rc<Signature>,
        operands: Operands,
        geometry: Geometry,
        device: DeviceId,
    ) -> Result<Rc<Value>> {
        let size = geometry.size();
        if size == 0 {
            return Ok(Value::on_host(geometry, device, Block::unfilled(0)?));
        }
        let value = Value::pending(geometry, device, Node::new(signature.clone(), operands, size));
        self.pending.push(&value);
        Ok(value)
    }

    /// Computes new arrays that may not wait, and keeps what is pending within its bounds.
    #[inline]
    pub(crate) fn after_recording(&self, arrays: &[Array]) -> Result<()> {
        let may_not_wait = |array: &Array| {
            array.value().node().is_some_and(|node| {
                self.is_stepwise.get()
                    || matches!(node.signature.role, Role::Immediate { .. })
                    || node.reads().any(|read| read.value.is_shared())
            })
        };
        if arrays.iter().any(may_not_wait) {
            return self.compute(&arrays.iter().collect::<SmallVec<[_; 4]>>());
        }
        arrays.iter().try_for_each(|array| self.keep_within_bounds(array))
    }

    /// Records any function of the formula language. Without a `device`, the results are on a GPU that
    /// an operand is on, or else where the first operand is.
    pub fn call(
        &self,
        function: Function,
        arguments: &[Argument],
        keywords: &[(&str, Argument)],
        device: Option<DeviceId>,
    ) -> Result<Arrays> {
        if let ([Argument::Array(a), Argument::Array(b)], [], None) = (arguments, keywords, device)
            && function.name() == "matmul"
            && let Some(product) = self.symmetric_product(a, b)?
        {
            return Ok([product].into());
        } else if device.is_none()
            && let Some(total) = self.reduce_unplanned(function, arguments, keywords)?
        {
            return Ok([total].into());
        }
        let (signatures, operands) = self.signatures(Call::new(function, arguments, keywords))?;
        let (last, others) = signatures.split_last().expect("a call has a result");
        let mut results = Arrays::new();
        for signature in others {
            results.push(Array::of(self.result(signature, operands.clone(), device)?));
        }
        results.push(Array::of(self.result(last, operands, device)?));
        self.after_recording(&results)?;
        Ok(results)
    }

    /// [`Engine::call`] for a function that has one result.
    pub fn elementwise(&self, function: Function, arguments: &[Argument]) -> Result<Array> {
        let (signatures, operands) = self.signatures(Call::new(function, arguments, &[]))?;
        let [signature] = &*signatures else {
            fail!(Type, "`{}` has {} results", function.name(), signatures.len())
        };
        let result = Array::of(self.result(signature, operands, None)?);
        self.after_recording(std::slice::from_ref(&result))?;
        Ok(result)
    }

    /// The pending value of `source`, which broadcasts to the shape of `geometry`, in its type.
    pub(crate) fn conversion(
        &self,
        source: &Argument,
        geometry: Geometry,
        device: DeviceId,
    ) -> Result<Rc<Value>> {
        let dtype = geometry.dtype;
        let is_complex = match source {
            Argument::Array(array) => array.dtype().kind() == Kind::Complex,
            Argument::Element(element) => element.dtype.kind() == Kind::Complex,
            _ => false,
        };
        if is_complex && !matches!(dtype.kind(), Kind::Complex | Kind::Bool) {
            let real = self.elementwise(Function::named("real")?, std::slice::from_ref(source))?;
            return self.conversion(&Argument::Array(&real), geometry, device);
        }
        let call = Call {
            function: Function::cast(dtype),
            arguments: std::slice::from_ref(source),
            keywords: &[],
            integers: (0, Integers::meeting(dtype)),
        };
        let (signatures, operands) = self.signatures(call)?;
        self.leave_pending(&signatures[0], operands, geometry, device)
    }

    /// A copy in a type, which is cast as NumPy's `astype` does.
    pub fn convert(&self, array: &Array, dtype: DType, order: Order) -> Result<Array> {
        let geometry = order.geometry(dtype, array.shape())?;
        let is_all = array.storage_bytes() == geometry.bytes() && array.geometry.is_same(&geometry);
        if is_all && !array.is_shared() && !self.is_stepwise.get() {
            let value = array.value().clone();
            return Ok(Array::new(value, geometry));
        }
        let copy = Array::of(self.conversion(&Argument::Array(array), geometry, array.device())?);
        self.after_recording(std::slice::from_ref(&copy))?;
        Ok(copy)
    }

    /// Zeros. Many are written only when they are needed.
    pub fn zeros(
        &self,
        dtype: DType,
        shape: &[u64],
        order: Order,
        device: DeviceId,
    ) -> Result<Array> {
        let geometry = order.geometry(dtype, shape)?;
        if !(LEAST_PENDING_ZEROS..MOST_PENDING_ZEROS).contains(&geometry.bytes()) {
            let block = Block::zeros(geometry.bytes())?;
            return Ok(Array::of(Value::on_host(geometry, device, block)));
        }
        let zeros =
            Array::of(self.conversion(&Argument::Number(Scalar::Int(0)), geometry, device)?);
        self.after_recording(std::slice::from_ref(&zeros))?;
        Ok(zeros)
    }
}
