//! Who reads a value that is about to be written.

use std::rc::Rc;

use crate::Engine;
use crate::run::Values;
use crate::signature::Role;
use crate::value::{Read, Value};
use crate::write::Write;

/// How a pending value depends on the value that is about to be written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    /// Only on elements that stay as they are.
    Apart,
    /// Each element on the one that it replaces.
    InPlace,
    Elsewhere,
}

/// All that read it.
#[derive(Default)]
pub struct Readers {
    /// How the source does.
    pub source: Option<Reading>,
    /// The pending arrays that would have to be computed first.
    pub held: Values,
    /// Whether a copy shares it, or a run in another thread reads it.
    pub has_others: bool,
}

impl Readers {
    /// Whether computing them costs less than copying `bytes`.
    pub fn are_cheaper_than(&self, bytes: u64) -> bool {
        let held = self.held.iter().map(|value| value.bytes).fold(0, u64::saturating_add);
        !self.has_others && held <= bytes
    }
}

impl Engine {
    /// Finds the readers of the value that `target` reads. The caller holds it only there.
    pub(crate) fn readers(&self, target: &Read, write: Option<&Write>) -> Readers {
        let old = &target.value;
        let mut readers = Readers::default();
        // Its storage has one reference, and `target` another.
        let mut unexplained = Rc::strong_count(old) - 2;
        if unexplained == 0 {
            return readers;
        }
        let pass = self.new_pass();
        let is_copied = |value: &Rc<Value>| {
            write.is_some_and(|write| write.copied.as_ptr() == Rc::as_ptr(value))
        };
        self.pending.each(|value| {
            let node = value.node().expect("it is pending");
            let is_conversion = write.is_some_and(|write| Rc::ptr_eq(&write.conversion, value));
            let mut reading = None;
            for read in node.reads() {
                let own = if Rc::ptr_eq(&read.value, old) {
                    unexplained -= 1;
                    match &read.geometry {
                        view if view.is_same(&target.geometry) => Reading::InPlace,
                        view if view.is_apart_from(&target.geometry, &old.geometry) => {
                            Reading::Apart
                        }
                        _ => Reading::Elsewhere,
                    }
                } else {
                    match read.value.mark(pass).filter(|_| is_conversion || !is_copied(&read.value))
                    {
                        None => continue,
                        Some(mark) if mark == Reading::Apart as u32 => Reading::Apart,
                        Some(mark) if mark == Reading::InPlace as u32 && read.is_plain() => {
                            Reading::InPlace
                        }
                        Some(_) => Reading::Elsewhere,
                    }
                };
                reading = reading.max(Some(own));
            }
            let Some(mut reading) = reading else { return };
            if reading == Reading::InPlace && node.signature.role != Role::Elementwise {
                reading = Reading::Elsewhere;
            }
            if is_conversion {
                readers.source = Some(reading);
            } else if value.is_held() && !is_copied(value) {
                readers.held.push(value.clone());
            } else {
                value.set_mark(pass, reading as u32);
            }
        });
        readers.has_others = unexplained > 0;
        readers
    }
}
