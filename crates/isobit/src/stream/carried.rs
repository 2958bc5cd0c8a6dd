//! What the host carries at a cut, from one batch to the next.

use std::rc::Rc;

use isobit_cpu::fold::{FoldScratch, Groups, Partial};
use isobit_cpu::{Cpu, LineScan};
use isobit_ir::Fold;
use isobit_ir::plan::stream::{Carry, Cut};
use isobit_math::{DefaultRounding, Width};

use super::in_groups::GroupStates;
use super::recurrences::RecurrenceStates;
use super::series::{Series, nan_word};
use crate::{DType, Device, Result};

/// From a key to its group's result.
pub type ByKey = Rc<dyn Fn(i64) -> i64>;

pub enum Carried {
    /// The fold of the rows so far.
    Total(Partial),
    /// The same for each key.
    Groups(Groups),
    /// The results of an earlier pass's [`Carried::Groups`].
    Lookup(ByKey),
    /// The fold of the rows before the next batch.
    Running(Fold, Partial),
    /// The last rows, up to one less than the window.
    Window(Fold, usize, Series),
    /// The rows that have yet to come out. They start as NaN.
    Shift(Series),
    /// One of the last three for each group.
    InGroups(GroupStates),
    /// A loop's values in each group.
    Recurrence(Box<RecurrenceStates>),
}

/// The CPU that keeps the states for a device.
pub fn host_of(device: &Device) -> Cpu {
    Cpu { threads: device.threads(), ..Cpu::new(device.isa()) }
}

impl Carried {
    /// The state before the first row.
    pub fn new(cut: &Cut) -> Self {
        let width = cut.operand_width;
        let nan = nan_word(width);
        match cut.carry {
            Carry::Total(fold) => Self::Total(Partial::new(fold, width)),
            Carry::Group(fold) => Self::Groups(Groups::new(fold, width)),
            Carry::Running(fold) => Self::Running(fold, Partial::new(fold, width)),
            Carry::Window(fold, window) => {
                Self::Window(fold, window as usize, Series::zeros(width, 0))
            }
            Carry::Shift(periods) => {
                Self::Shift(Series::from_fn(width, periods.unsigned_abs() as usize, |_| nan))
            }
            Carry::InGroups(work) => Self::InGroups(GroupStates::new(work)),
            Carry::Recurrence => {
                let recurrence = cut.recurrence.clone().expect("such a cut has its loop");
                Self::Recurrence(RecurrenceStates::new(recurrence).into())
            }
        }
    }

    /// Takes the operands of the next rows, and gives those rows' results if it has them. Those
    /// have this `width`.
    pub fn advance(
        &mut self,
        width: Width,
        operands: &[&Series],
        cpu: &Cpu,
    ) -> Result<Option<Series>> {
        let _rounding = DefaultRounding::enter();
        let x = operands[0];
        let last = operands[operands.len() - 1];
        let rows = x.len();
        let feed = |partial: &mut Partial| {
            let start = partial.moments.count;
            partial.feed(cpu, &mut FoldScratch::default(), start, x.words(), last.words());
        };
        let after = |tail: &Series| Series::joined(x.width, &[tail.bytes.get(), x.bytes.get()]);
        Ok(match self {
            Self::Total(partial) => {
                feed(partial);
                None
            }
            Self::Groups(groups) => {
                groups.feed(last.words(), x.words(), operands[operands.len() - 2].words())?;
                None
            }
            Self::Lookup(by_key) => {
                let keys = x.words();
                Some(Series::from_fn(width, rows, |row| by_key(keys.integer(row))))
            }
            Self::Running(fold, before) => {
                let results = scan(*fold, None, Some(before), x, width, cpu)?;
                feed(before);
                Some(results)
            }
            Self::Window(fold, window, tail) => {
                let all = after(tail);
                let kept = all.len().min(*window - 1);
                *tail = all.part(all.len() - kept, kept);
                let results = scan(*fold, Some(*window as u64), None, &all, width, cpu)?;
                Some(results.part(all.len() - rows, rows))
            }
            Self::InGroups(states) => Some(states.advance(x, last, width, cpu)?),
            Self::Recurrence(states) => {
                let host = Device::from(cpu.isa).with_threads(cpu.threads);
                Some(states.advance(&operands[..operands.len() - 1], last, &host)?)
            }
            Self::Shift(tail) => {
                let all = after(tail);
                *tail = all.part(rows, all.len() - rows);
                Some(all.part(0, rows))
            }
        })
    }
}

/// The scan of `x` into words of this `width`, going on from `before`.
pub fn scan(
    fold: Fold,
    window: Option<u64>,
    before: Option<&Partial>,
    x: &Series,
    width: Width,
    cpu: &Cpu,
) -> Result<Series> {
    let scan = LineScan::new(
        *cpu,
        fold,
        window,
        x.len() as u64,
        DType::word(x.width),
        DType::word(width),
    )?;
    let mut results = Series::zeros(width, x.len());
    scan.run(before, x.bytes.get(), results.bytes.get_mut())?;
    Ok(results)
}
