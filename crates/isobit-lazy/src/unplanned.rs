//! Elementwise programs and reductions that have not repaid a plan, such as those on slices that grow in a loop.
//! They take the short path a step at a time, until that has lost as much as planning takes.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use isobit::{DType, Result, Scalar};
use isobit_cpu::Cpu;
use isobit_cpu::fold::{FoldScratch, Partial, Words};
use isobit_ir::Fold;
use isobit_math::exact_sum::{Precision, Statistic};
use isobit_math::{DefaultRounding, Width};
use smallvec::SmallVec;

use crate::memory::Block;
use crate::program::{Program, Step};
use crate::signature::{Form, Role};
use crate::value::{Operand, Value};
use crate::{Argument, Array, Element, Engine, Function, short};

/// The nanoseconds to plan a program, and for each of its steps.
const PLANNING: u64 = 40_000;
const PLANNING_A_STEP: u64 = 6_000;
/// The nanoseconds that a step loses when it runs alone, and the bytes of its result that lose one more.
const LOST_A_STEP: u64 = 250;
const BYTES_A_NANOSECOND: u64 = 32;
/// A copy of up to this many bytes gains nothing from threads, and so needs no plan.
const LARGEST_COPY: u64 = 256 << 10;

/// After so many programs in a row that were each met for the first time, the next one will be new too.
const NEW_IN_A_ROW: u32 = 16;
/// So many calls then go unrecorded, before a program shows whether that still holds.
const UNRECORDED_CALLS: u32 = 128;
/// The most elements of such a call. Recording a longer one adds little to it.
const LONGEST_UNRECORDED: u64 = 1 << 14;

/// Whether programs keep changing, so that recording their calls would be in vain.
#[derive(Default)]
pub struct Novelty {
    /// The latest programs that were new.
    streak: Cell<u32>,
    /// The calls that may yet go unrecorded.
    credit: Cell<u32>,
}

impl Novelty {
    fn note_new(&self) {
        self.streak.update(|streak| streak.saturating_add(1));
        if self.streak.get() >= NEW_IN_A_ROW {
            self.credit.set(UNRECORDED_CALLS);
        }
    }

    #[inline]
    pub fn note_known(&self) {
        self.streak.set(0);
        self.credit.set(0);
    }
}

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

/// The statistic that a call takes of all of one array, if it is such a call.
fn whole_statistic(
    function: Function,
    rank: usize,
    rest: &[Argument],
    keywords: &[(&str, Argument)],
) -> Option<Statistic> {
    let is_all = |axis: &Argument| {
        matches!((axis, rank), (Argument::None, _) | (Argument::Number(Scalar::Int(0 | -1)), 1))
    };
    let is_default = |(keyword, value): &(&str, Argument)| match *keyword {
        "axis" => rest.is_empty() && is_all(value),
        "keepdims" => matches!(value, Argument::Number(Scalar::Bool(false))),
        "ddof" => {
            matches!((function.name(), value), ("var" | "std", Argument::Number(Scalar::Int(0))))
        }
        _ => false,
    };
    let statistic = match function.name() {
        "sum" => Statistic::Sum,
        "mean" => Statistic::Mean,
        "var" => Statistic::Variance(0),
        "std" => Statistic::Deviation(0),
        _ => return None,
    };
    (rest.len() <= 1 && rest.iter().all(is_all) && keywords.iter().all(is_default))
        .then_some(statistic)
}

impl Engine {
    /// Whether arithmetic on a vector that is not short is better done at once, since its length is
    /// unlikely to recur.
    pub fn skips_recording(&self, vector: &Array) -> bool {
        let credit = &self.novelty.credit;
        let skips = credit.get() > 0
            && matches!(vector.shape(), [..=LONGEST_UNRECORDED])
            && !self.is_gpu(vector.device())
            && self.log.borrow().is_none();
        credit.update(|calls| calls - u32::from(skips));
        skips
    }

    /// Whether work of so many steps is to be planned. If not, it is noted to lose these nanoseconds.
    fn has_earned_plan(&self, key: &[u64], lost: u64, steps: usize) -> bool {
        let key = [FixedState::default().hash_one(key)];
        let mut losses = self.losses.borrow_mut();
        let earlier = losses.get(&key);
        match earlier {
            Some(_) => self.novelty.note_known(),
            None => self.novelty.note_new(),
        }
        let lost = lost.saturating_add(earlier.unwrap_or(0));
        let has_earned = lost > PLANNING + PLANNING_A_STEP * steps as u64;
        losses.insert(&key, lost);
        has_earned
    }

    /// A sum, mean or spread of all of a dense array of floats, if its size has not earned a plan.
    #[allow(unsafe_code)]
    pub(crate) fn reduce_unplanned(
        &self,
        function: Function,
        arguments: &[Argument],
        keywords: &[(&str, Argument)],
    ) -> Result<Option<Array>> {
        let [Argument::Array(x), rest @ ..] = arguments else { return Ok(None) };
        let Some(statistic) = whole_statistic(function, x.shape().len(), rest, keywords) else {
            return Ok(None);
        };
        let dtype = x.dtype();
        let (precision, width) = match dtype {
            DType::F32 => (Precision::Single, Width::W32),
            DType::F64 => (Precision::Double, Width::W64),
            _ => return Ok(None),
        };
        let bytes = x.geometry.bytes();
        let key = [function.index() as u64, dtype as u64, bytes];
        // Storing the operand and folding it alone each lose.
        let lost = 2 * (LOST_A_STEP + bytes / BYTES_A_NANOSECOND);
        let suits = bytes > 0
            && x.is_c_contiguous()
            && !self.is_gpu(x.device())
            && self.log.borrow().is_none();
        if !suits || lost > PLANNING || self.has_earned_plan(&key, lost, 1) {
            return Ok(None);
        }
        let first = self.host(x)?;
        // SAFETY: the array is dense and on the host, and the engine is not used while it is read.
        let words = Words::new(unsafe { std::slice::from_raw_parts(first, bytes as usize) }, width);
        let _rounding = DefaultRounding::enter();
        let mut state = Partial::new(Fold::Exact { statistic, precision, skip_nan: false }, width);
        state.feed(
            &Cpu::new(self.device_at(x.device()).isa()),
            &mut FoldScratch::default(),
            0,
            words,
            words,
        );
        let bytes = i128::from(state.result()).to_le_bytes();
        Ok(Some(Array::from_element(Element { dtype, bytes }, x.device())))
    }

    /// A reduction along the axes whose bits are set, if its shape has not earned a plan. What a mask
    /// selects has a new one at each turn of a loop.
    pub fn reduce_new_shape(
        &self,
        function: Function,
        reduction: short::Reduction,
        x: &Array,
        axes: u64,
        keepdims: bool,
    ) -> Result<Option<short::Value>> {
        let Some(lost) = reduction.nanoseconds(x, axes).filter(|&lost| lost <= PLANNING) else {
            return Ok(None);
        };
        let kind = FixedState::default().hash_one((function, x.dtype() as u64, x.shape()));
        if self.is_gpu(x.device())
            || self.log.borrow().is_some()
            || self.has_earned_plan(&[kind, axes], lost, 1)
        {
            return Ok(None);
        }
        self.host(x)?;
        Ok(short::reduce(reduction, x, axes, keepdims))
    }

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
        let lost = steps.iter().map(|step| LOST_A_STEP + step.value.bytes / BYTES_A_NANOSECOND);
        if self.has_earned_plan(&program.key, lost.fold(0, u64::saturating_add), count) {
            return false;
        }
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
