//! A node's attributes, and the version of the operator set that gives them their meaning.

use isobit::DType;

use crate::error::{Result, fail};
use crate::known::Known;
use crate::model::dtype_of;

/// The value of an attribute. A float is kept as its bits, so that nodes can be compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Int(i64),
    Float(u32),
    Text(String),
    Ints(Vec<i64>),
    Floats(Vec<u32>),
    Texts(Vec<String>),
    Tensor(Known),
}

/// Each reader gives the default, or `None`, if the node lacks the attribute, and fails if it is of
/// another kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attributes {
    /// The model's version of the operator's domain.
    pub opset: u32,
    /// Sorted by name.
    pub all: Vec<(String, Attribute)>,
}

impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.all.iter().any(|each| each.0 == name)
    }

    fn get<'a, T>(
        &'a self,
        name: &str,
        kind: &str,
        read: impl Fn(&'a Attribute) -> Option<T>,
    ) -> Result<Option<T>> {
        match self.all.iter().find(|each| each.0 == name).map(|each| read(&each.1)) {
            Some(None) => fail!(Model, "the attribute `{name}` must be {kind}"),
            found => Ok(found.flatten()),
        }
    }

    pub fn optional_int(&self, name: &str) -> Result<Option<i64>> {
        self.get(name, "an integer", |attribute| match attribute {
            Attribute::Int(int) => Some(*int),
            _ => None,
        })
    }

    pub fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.optional_int(name)?.unwrap_or(default))
    }

    pub fn required_int(&self, name: &str) -> Result<i64> {
        required(name, self.optional_int(name)?)
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    pub fn optional_float(&self, name: &str) -> Result<Option<f32>> {
        self.get(name, "a float", |attribute| match attribute {
            Attribute::Float(bits) => Some(f32::from_bits(*bits)),
            _ => None,
        })
    }

    pub fn float(&self, name: &str, default: f32) -> Result<f32> {
        Ok(self.optional_float(name)?.unwrap_or(default))
    }

    pub fn optional_text(&self, name: &str) -> Result<Option<&str>> {
        self.get(name, "a text", |attribute| match attribute {
            Attribute::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// What a text stands for. The first choice is the default, and any other text is refused.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let text = self.optional_text(name)?.unwrap_or(choices[0].0);
        let Some(choice) = choices.iter().find(|choice| choice.0 == text) else {
            let known: Vec<_> = choices.iter().map(|choice| format!("{:?}", choice.0)).collect();
            fail!(Unsupported, "`{name}` is {text:?}, and not one of {}", known.join(", "))
        };
        Ok(choice.1)
    }

    pub fn ints(&self, name: &str) -> Result<Option<&[i64]>> {
        self.get(name, "a list of integers", |attribute| match attribute {
            Attribute::Ints(ints) => Some(&ints[..]),
            _ => None,
        })
    }

    pub fn floats(&self, name: &str) -> Result<Option<Vec<f32>>> {
        self.get(name, "a list of floats", |attribute| match attribute {
            Attribute::Floats(bits) => Some(bits.iter().copied().map(f32::from_bits).collect()),
            _ => None,
        })
    }

    pub fn texts(&self, name: &str) -> Result<Option<&[String]>> {
        self.get(name, "a list of texts", |attribute| match attribute {
            Attribute::Texts(texts) => Some(&texts[..]),
            _ => None,
        })
    }

    pub fn tensor(&self, name: &str) -> Result<Option<&Known>> {
        self.get(name, "a tensor", |attribute| match attribute {
            Attribute::Tensor(tensor) => Some(tensor),
            _ => None,
        })
    }

    /// The type with ONNX's number. 0, which is "undefined", gives `None`.
    pub fn dtype(&self, name: &str) -> Result<Option<DType>> {
        self.optional_int(name)?.filter(|&code| code != 0).map(dtype_of).transpose()
    }
}

/// The value of an attribute that the node has to have.
pub fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    match value {
        Some(value) => Ok(value),
        None => fail!(Model, "the attribute `{name}` is missing"),
    }
}
