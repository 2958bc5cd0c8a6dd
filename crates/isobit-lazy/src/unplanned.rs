//! Elementwise programs that have not repaid a plan, such as those on slices that grow in a loop.
//! They take the short path a step at a time, until that has lost as much as planning takes.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use crate::memory::Block;
use crate::program::{Program, Step};
use crate::signature::{Form, Role};
use crate::value::{Operand, Value};
use crate::{Argument, Array, Engine, short};

/// The nanoseconds to plan a program, and for each of its steps.
const PLANNING: u64 = 40_000;
const PLANNING_A_STEP: u64 = 6_000;
/// The nanoseconds that a step loses when it runs alone, and the bytes of its result that lose one more.
const LOST_A_STEP: u64 = 250;
const BYTES_A_NANOSECOND: u64 = 32;
/// A copy of up to this many bytes gains nothing from threads, and so needs no plan.
const LARGEST_COPY: u64 = 256 << 10;

/// Computes a step whose operands are on the host, if the short path can.
fn compute_alone(step: &Step) -> Option<()> {
    let value = &step.value;
    let result = Array::of(Value::on_host(
        value.geometry.clone(),
        value.device,
        Block::unfilled(value.bytes).ok()?,
    ));
    {
        let node = step.node();
        let template = node.signature.template();
        let arrays: SmallVec<[_; 3]> = node
            .reads()
            .map(|read| Array::new(read.value.clone(), read.geometry.clone()))
            .collect();
        let mut unused = arrays.iter();
        let mut operands = node.operands.iter().map(|operand| match operand {
            Operand::Read(_) => unused.next().map(Argument::Array),
            Operand::Number(number) => Some(Argument::Number(*number)),
        });
        let mut arguments = SmallVec::<[_; 3]>::new();
        for argument in &template.arguments {
            arguments.push(match argument {
                (None, Form::Operand) => operands.next()??,
                (None, Form::Cast(dtype)) => {
                    Argument::Element(short::converted(&operands.next()??, *dtype)?)
                }
                (None, Form::Literal(number)) => Argument::Number(*number),
                _ => return None,
            });
        }
        short::elementwise_into(&result, template.function, &arguments).then_some(())?;
        node.note_computed();
    }
    value.complete(result.value().memory.take());
    Some(())
}

impl Engine {
    /// Computes the first of the `count` first steps of a program that has no plan, unless it has earned
    /// one. Gives whether it has computed any.
    pub(crate) fn run_unplanned(&self, program: &Program, count: usize) -> bool {
        let is_simple = |step: &Step| {
            let signature = &step.node().signature;
            signature.role == Role::Elementwise && signature.part().is_none()
        };
        let steps = &program.steps[..count];
        if self.log.borrow().is_some() || !steps.iter().all(is_simple) {
            return false;
        }
        let key = [FixedState::default().hash_one(&program.key)];
        let mut losses = self.losses.borrow_mut();
        let lost = steps.iter().map(|step| LOST_A_STEP + step.value.bytes / BYTES_A_NANOSECOND);
        let lost = lost.fold(losses.get(&key).unwrap_or(0), u64::saturating_add);
        if lost > PLANNING + PLANNING_A_STEP * count as u64 {
            return false;
        }
        losses.insert(&key, lost);
        drop(losses);
        steps.iter().map_while(compute_alone).count() > 0
    }

    /// Copies a number or a computed array into a small view that is free to be written, if it can.
    #[inline]
    pub(crate) fn copy_unplanned(&self, target: &Array, source: &Argument) -> bool {
        target.geometry.bytes() <= LARGEST_COPY
            && target.ready_mut().is_some()
            && short::assign(target, source)
    }
}
