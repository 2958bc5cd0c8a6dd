//! What a model says of itself and of its inputs and outputs.

use std::fmt;

use isobit::DType;

use super::messages::{Unread, name_of};
use super::tensor::dtype_of;
use super::wire::{each_field, find, find_message};
use crate::error::{Result, fail};

/// What a model's maker has noted in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Metadata {
    pub producer_name: String,
    pub producer_version: String,
    pub graph_name: String,
    pub graph_description: String,
    pub domain: String,
    pub description: String,
    pub version: i64,
    /// Keys and their values.
    pub properties: Vec<(String, String)>,
}

/// The extent of an axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// This one.
    Fixed(u64),
    /// Any, with a name such as `batch_size`.
    Named(String),
    /// Any.
    Unknown,
}

/// An input or an output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    /// Its name.
    pub name: String,
    /// Its type, unless that is left open.
    pub dtype: Option<DType>,
    /// Its axes, unless their number is left open.
    pub shape: Option<Vec<Dimension>>,
}

impl ValueInfo {
    /// One that says nothing but the name.
    pub(super) fn open(name: &str) -> Self {
        Self { name: name.into(), dtype: None, shape: None }
    }

    pub(super) fn read(message: Unread) -> Result<Self> {
        let mut info = Self::open(name_of(message)?);
        let mut tensor = None;
        each_field(find_message(message, 2)?.unwrap_or(&[]), &mut |number, field| {
            let kind = match number {
                1 => return field.bytes().map(|bytes| tensor = Some(bytes)),
                4 => "a sequence",
                5 => "a map",
                8 => "a sparse tensor",
                9 => "an optional value",
                _ => return Ok(()),
            };
            fail!(Unsupported, "it is {kind}, and a model's inputs and outputs must be tensors")
        })?;
        let Some(tensor) = tensor else { return Ok(info) };
        let code = find(tensor, 1)?.map(|field| field.int()).transpose()?;
        info.dtype = code.filter(|&code| code != 0).map(dtype_of).transpose()?;
        info.shape = find_message(tensor, 2)?.map(dimensions).transpose()?;
        Ok(info)
    }

    /// Fails unless an array of this type and shape can be the input.
    pub(crate) fn check(&self, dtype: DType, shape: &[u64]) -> Result<()> {
        let fits = |(dimension, extent): (&Dimension, &u64)| match dimension {
            Dimension::Fixed(fixed) => fixed == extent,
            _ => true,
        };
        let name = &self.name;
        if let Some(own) = self.dtype.filter(|&own| own != dtype) {
            let own = own.numpy_name();
            fail!(Argument, "the input `{name}` must be {own}, but it is {}", dtype.numpy_name());
        }
        match &self.shape {
            Some(own) if own.len() != shape.len() || !own.iter().zip(shape).all(fits) => {
                let own = show(own);
                fail!(
                    Argument,
                    "the input `{name}` must have the shape {own}, but it has {shape:?}"
                )
            }
            _ => Ok(()),
        }
    }
}

fn dimensions(shape: Unread) -> Result<Vec<Dimension>> {
    let mut dimensions = Vec::new();
    each_field(shape, &mut |number, field| {
        if number == 1 {
            let message = field.bytes()?;
            dimensions.push(match (find(message, 1)?, find(message, 2)?) {
                // Some exporters write -1 for any extent.
                (Some(extent), _) => {
                    u64::try_from(extent.int()?).map_or(Dimension::Unknown, Dimension::Fixed)
                }
                (None, Some(name)) if !name.text()?.is_empty() => {
                    Dimension::Named(name.text()?.into())
                }
                _ => Dimension::Unknown,
            });
        }
        Ok(())
    })?;
    Ok(dimensions)
}

fn show(shape: &[Dimension]) -> String {
    format!("[{}]", shape.iter().map(Dimension::to_string).collect::<Vec<_>>().join(", "))
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(extent) => write!(f, "{extent}"),
            Self::Named(name) => f.write_str(name),
            Self::Unknown => f.write_str("?"),
        }
    }
}

impl fmt::Display for ValueInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.dtype.map_or("any type", DType::numpy_name))?;
        self.shape.iter().try_for_each(|shape| write!(f, " {}", show(shape)))
    }
}
