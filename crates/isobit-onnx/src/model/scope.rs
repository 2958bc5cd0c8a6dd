//! What names mean in a graph or in the body of a function.

use foldhash::HashMap;

use super::graph::Slot;
use super::messages::{Callee, Opsets, Unread};
use crate::error::{Result, fail};

/// An attribute, and the scope in which it is written.
#[derive(Clone, Copy)]
pub struct Bound<'s, 'a> {
    pub message: Unread<'a>,
    pub scope: &'s Scope<'s, 'a>,
}

/// The model's main graph, or one call of a function.
pub struct Frame<'s, 'a> {
    pub opsets: &'s Opsets<'a>,
    /// The attributes that the call gives.
    pub attributes: HashMap<&'a str, Bound<'s, 'a>>,
    /// What the names of its nodes start with.
    pub prefix: String,
    /// The function, and the frame that calls it.
    pub call: Option<(Callee<'a>, &'s Frame<'s, 'a>)>,
}

pub struct Scope<'s, 'a> {
    /// A function's input that the call leaves out has no slot.
    pub names: HashMap<&'a str, Option<Slot>>,
    pub outer: Option<&'s Scope<'s, 'a>>,
    pub frame: &'s Frame<'s, 'a>,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(frame: &'s Frame<'s, 'a>, outer: Option<&'s Scope<'s, 'a>>) -> Self {
        Self { names: HashMap::default(), outer, frame }
    }

    pub fn define(&mut self, name: &'a str, slot: Option<Slot>) -> Result<()> {
        if self.names.insert(name, slot).is_some() {
            fail!(Model, "the value `{name}` is defined twice");
        }
        Ok(())
    }

    /// The value with this name, unless it is left out.
    pub fn find(&self, name: &str) -> Result<Option<Slot>> {
        match (self.names.get(name), self.outer) {
            _ if name.is_empty() => Ok(None),
            (Some(&slot), _) => Ok(slot),
            (None, Some(outer)) => outer.find(name),
            (None, None) => fail!(Model, "no node, input or initializer gives the value `{name}`"),
        }
    }
}

impl Frame<'_, '_> {
    /// Whether it is inside a call of this function.
    pub fn is_inside(&self, function: Callee) -> bool {
        self.call.is_some_and(|(own, caller)| own == function || caller.is_inside(function))
    }

    /// Its version of a domain. A function that names none has that of its caller.
    pub fn opset(&self, domain: &str) -> Option<i64> {
        let own = self.opsets.iter().rfind(|opset| opset.0 == domain).map(|opset| opset.1);
        own.or_else(|| self.call?.1.opset(domain))
    }
}
