//! ONNX's messages, one level at a time. The numbers are those of their fields in onnx.proto.

use super::info::Metadata;
use super::wire::{Field, each_field, find, find_text};
use crate::error::Result;

/// The bytes of a message that has yet to be read.
pub type Unread<'a> = &'a [u8];

/// Each domain, with the default one as an empty text, and its version.
pub type Opsets<'a> = Vec<(&'a str, i64)>;

#[derive(Default)]
pub struct ModelMessage<'a> {
    pub graph: Option<Unread<'a>>,
    pub opsets: Opsets<'a>,
    pub functions: Vec<FunctionMessage<'a>>,
    pub metadata: Metadata,
}

#[derive(Default)]
pub struct GraphMessage<'a> {
    pub name: String,
    pub description: String,
    pub nodes: Vec<Unread<'a>>,
    pub initializers: Vec<Unread<'a>>,
    pub sparse_initializers: Vec<Unread<'a>>,
    pub inputs: Vec<Unread<'a>>,
    pub outputs: Vec<Unread<'a>>,
}

/// What names an operator or a function.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Callee<'a> {
    pub domain: &'a str,
    pub name: &'a str,
    pub overload: &'a str,
}

#[derive(Default)]
pub struct NodeMessage<'a> {
    pub name: &'a str,
    pub callee: Callee<'a>,
    pub inputs: Vec<&'a str>,
    pub outputs: Vec<&'a str>,
    pub attributes: Vec<Unread<'a>>,
}

#[derive(Default)]
pub struct FunctionMessage<'a> {
    pub callee: Callee<'a>,
    pub inputs: Vec<&'a str>,
    pub outputs: Vec<&'a str>,
    /// The attributes that have a default.
    pub defaults: Vec<Unread<'a>>,
    pub nodes: Vec<Unread<'a>>,
    pub opsets: Opsets<'a>,
}

#[derive(Clone)]
pub enum AttributeValue<'a> {
    Int(i64),
    Float(u32),
    Text(&'a [u8]),
    Ints(Vec<i64>),
    Floats(Vec<u32>),
    Texts(Vec<&'a [u8]>),
    Tensor(Unread<'a>),
    SparseTensor(Unread<'a>),
    Graph(Unread<'a>),
    /// The attribute with this name of the call of the enclosing function.
    Reference(&'a str),
    /// A kind that no supported operator takes.
    Other,
}

fn domain(field: Field<'_>) -> Result<&str> {
    field.text().map(|domain| if domain == "ai.onnx" { "" } else { domain })
}

fn opset(field: Field<'_>) -> Result<(&str, i64)> {
    let message = field.bytes()?;
    let version = find(message, 2)?.map_or(Ok(0), Field::int)?;
    Ok((find(message, 1)?.map_or(Ok(""), domain)?, version))
}

/// A text that is only shown.
fn prose(field: Field) -> Result<String> {
    Ok(String::from_utf8_lossy(field.bytes()?).into())
}

/// A key and its value.
pub fn entry(field: Field) -> Result<(String, String)> {
    let text = |number| find(field.bytes()?, number)?.map_or(Ok(String::new()), prose);
    Ok((text(1)?, text(2)?))
}

impl<'a> ModelMessage<'a> {
    pub fn read(message: Unread<'a>) -> Result<Self> {
        let mut model = Self::default();
        each_field(message, &mut |number, field| {
            match number {
                2 => model.metadata.producer_name = prose(field)?,
                3 => model.metadata.producer_version = prose(field)?,
                4 => model.metadata.domain = prose(field)?,
                5 => model.metadata.version = field.int()?,
                6 => model.metadata.description = prose(field)?,
                7 => model.graph = Some(field.bytes()?),
                8 => model.opsets.push(opset(field)?),
                14 => model.metadata.properties.push(entry(field)?),
                25 => model.functions.push(FunctionMessage::read(field.bytes()?)?),
                _ => {}
            }
            Ok(())
        })?;
        Ok(model)
    }
}

impl<'a> GraphMessage<'a> {
    pub fn read(message: Unread<'a>) -> Result<Self> {
        let mut graph = Self::default();
        each_field(message, &mut |number, field| {
            match number {
                1 => graph.nodes.push(field.bytes()?),
                2 => graph.name = prose(field)?,
                5 => graph.initializers.push(field.bytes()?),
                10 => graph.description = prose(field)?,
                11 => graph.inputs.push(field.bytes()?),
                12 => graph.outputs.push(field.bytes()?),
                15 => graph.sparse_initializers.push(field.bytes()?),
                _ => {}
            }
            Ok(())
        })?;
        Ok(graph)
    }
}

impl<'a> NodeMessage<'a> {
    pub fn read(message: Unread<'a>) -> Result<Self> {
        let mut node = Self::default();
        each_field(message, &mut |number, field| {
            match number {
                1 => node.inputs.push(field.text()?),
                2 => node.outputs.push(field.text()?),
                3 => node.name = field.text()?,
                4 => node.callee.name = field.text()?,
                5 => node.attributes.push(field.bytes()?),
                7 => node.callee.domain = domain(field)?,
                8 => node.callee.overload = field.text()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(node)
    }
}

impl<'a> FunctionMessage<'a> {
    fn read(message: Unread<'a>) -> Result<Self> {
        let mut function = Self::default();
        each_field(message, &mut |number, field| {
            match number {
                1 => function.callee.name = field.text()?,
                4 => function.inputs.push(field.text()?),
                5 => function.outputs.push(field.text()?),
                7 => function.nodes.push(field.bytes()?),
                9 => function.opsets.push(opset(field)?),
                10 => function.callee.domain = domain(field)?,
                11 => function.defaults.push(field.bytes()?),
                13 => function.callee.overload = field.text()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(function)
    }
}

/// The name of an attribute or of a value's description.
pub fn name_of(message: Unread<'_>) -> Result<&str> {
    find_text(message, 1)
}

impl<'a> AttributeValue<'a> {
    pub fn read(message: Unread<'a>) -> Result<Self> {
        let mut floats = Vec::new();
        let mut ints = Vec::new();
        let mut texts = Vec::new();
        let mut bytes: &[u8] = &[];
        let mut reference = "";
        let mut declared = 0;
        // The kind that the fields show. The oldest models declare none.
        let mut seen = 0;
        each_field(message, &mut |number, field| {
            match number {
                2 | 7 => {
                    let (words, _) = field.floats(4)?.as_chunks();
                    floats.extend(words.iter().copied().map(u32::from_le_bytes));
                }
                3 | 8 => field.each_int(|int| ints.push(int))?,
                4..=6 | 22 => bytes = field.bytes()?,
                9 => texts.push(field.bytes()?),
                20 => declared = field.int()?,
                21 => reference = field.text()?,
                _ => {}
            }
            if let 2..=9 = number {
                seen = number as i64 - 1;
            }
            Ok(())
        })?;
        // A number that is 0 may be left out.
        Ok(match if declared == 0 { seen } else { declared } {
            _ if !reference.is_empty() => Self::Reference(reference),
            1 => Self::Float(floats.pop().unwrap_or(0)),
            2 => Self::Int(ints.pop().unwrap_or(0)),
            3 => Self::Text(bytes),
            4 => Self::Tensor(bytes),
            5 => Self::Graph(bytes),
            6 => Self::Floats(floats),
            7 => Self::Ints(ints),
            8 => Self::Texts(texts),
            11 => Self::SparseTensor(bytes),
            _ => Self::Other,
        })
    }
}
