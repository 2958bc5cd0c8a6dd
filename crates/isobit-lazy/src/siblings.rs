//! Pending results that share work with a program, and are computed in its pass.

use std::rc::Rc;

use crate::Engine;
use crate::program::{Demand, Program};
use crate::run::Values;
use crate::signature::Role;
use crate::value::Value;

/// The most results that join a program. Each adds a stream of stores, or a fold's registers.
const MOST_SIBLINGS: usize = 7;

/// The bits of a mark: the value uses one of the program's elementwise steps; it needs more than the
/// same places of those steps.
const SHARES: u32 = 1;
const FOLLOWS: u32 = 2;

/// What the reductions have in common that can take one pass.
fn pass_of(value: &Value) -> Option<u64> {
    let Role::Reducing { pass, .. } = value.node()?.signature.role else { return None };
    Some(pass)
}

fn needs_pass(value: &Value) -> bool {
    value.node().is_some_and(|node| node.signature.needs_pass())
}

impl Engine {
    /// Reductions like one of the program's, and held arrays like its result, that use its steps.
    pub(crate) fn siblings(&self, program: &Program) -> Values {
        let mut siblings = Values::new();
        if !program.has_outside_readers || program.has_selections {
            return siblings;
        }
        let last = program.last();
        let passes: Vec<_> = program.steps.iter().filter_map(|step| pass_of(&step.value)).collect();
        let outside = self.new_pass();
        let relation =
            |value: &Rc<Value>| match value.mark(program.pass).filter(|_| value.is_pending()) {
                _ if needs_pass(value) => FOLLOWS,
                Some(index) if program.steps[index as usize].demand == Demand::Root => FOLLOWS,
                Some(_) => SHARES,
                None => value.mark(outside).unwrap_or(0),
            };
        self.pending.each(|value| {
            let Some(node) = value.node().filter(|_| value.mark(program.pass).is_none()) else {
                return;
            };
            let mut marks = 0;
            for read in node.reads().filter(|read| read.value.is_pending()) {
                marks |= relation(&read.value);
                marks |= if read.is_plain() || !passes.is_empty() { 0 } else { FOLLOWS };
            }
            value.set_mark(outside, marks);
            let fits = match pass_of(value) {
                Some(pass) => marks & SHARES != 0 && passes.contains(&pass),
                None => {
                    let is_alike = value.geometry.shape == last.geometry.shape && !needs_pass(last);
                    marks == SHARES && is_alike && value.is_held() && !needs_pass(value)
                }
            };
            if fits && value.device == last.device && siblings.len() < MOST_SIBLINGS {
                siblings.push(value.clone());
            }
        });
        siblings
    }
}
