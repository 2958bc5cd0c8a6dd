//! Running programs.
#![allow(unsafe_code)]

use std::rc::Rc;
use std::sync::Arc;

use isobit::gpu::Buffer;
use isobit::{Argument, DType, Layout, Result, RunOptions, View, ViewMut};
use smallvec::SmallVec;

use crate::memory::{Block, Memory, Side};
use crate::plan::{Fused, Guess, Part, Plan};
use crate::program::Program;
use crate::value::Value;
use crate::{Array, Engine};

/// With more operations than this, a millisecond or less, a run lets other threads in and can be
/// interrupted. Getting back in can take a thread several milliseconds.
pub const LONG_WORK: u64 = 1 << 22;

pub type Values = SmallVec<[Rc<Value>; 4]>;

/// What is computed along with some values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    /// Only what they need. A part of a program has none, so that it is smaller than the whole.
    None,
    Siblings,
}

/// The start of a value's memory, on the side where a kernel is to find it.
pub enum Location {
    Host(*mut u8),
    Gpu(Arc<Buffer>),
}

impl Location {
    pub fn of(memory: &Memory) -> Self {
        match (&memory.gpu, &memory.host) {
            (Some(buffer), _) => Self::Gpu(buffer.clone()),
            (None, host) => Self::Host(host.as_ref().expect("it has been allocated").start()),
        }
    }

    /// # Safety
    /// The elements lie in the memory, which outlives the view. Only the run that takes the view writes it.
    #[inline]
    pub unsafe fn view(&self, dtype: DType, layout: Layout, offset: i64) -> Result<View<'_>> {
        match self {
            // SAFETY: the caller's terms.
            Self::Host(start) => unsafe {
                View::from_raw(start.wrapping_offset(offset as isize), dtype, layout)
            },
            Self::Gpu(buffer) => {
                View::on_device(buffer, dtype, layout, offset as u64 / dtype.size() as u64)
            }
        }
    }

    /// # Safety
    /// As for [`Location::view`], and only that run reads it.
    #[inline]
    pub unsafe fn view_mut(
        &self,
        dtype: DType,
        layout: Layout,
        offset: i64,
    ) -> Result<ViewMut<'_>> {
        match self {
            // SAFETY: the caller's terms.
            Self::Host(start) => unsafe {
                ViewMut::from_raw(start.wrapping_offset(offset as isize), dtype, layout)
            },
            Self::Gpu(buffer) => {
                ViewMut::on_device(buffer, dtype, layout, offset as u64 / dtype.size() as u64)
            }
        }
    }
}

impl Engine {
    /// Computes arrays, in one program where they share work. It does not wait for a GPU.
    pub fn compute(&self, arrays: &[&Array]) -> Result<()> {
        // While a run is detached, another thread may give a storage a new pending value.
        while let Some(device) =
            arrays.iter().find(|array| array.is_pending()).map(|array| array.device())
        {
            let here = arrays.iter().filter(|array| array.is_pending() && array.device() == device);
            self.compute_values(&here.map(|array| array.value().clone()).collect::<Values>())?;
        }
        Ok(())
    }

    pub(crate) fn compute_values(&self, roots: &[Rc<Value>]) -> Result<()> {
        self.compute_with(roots, Company::Siblings)
    }

    pub(crate) fn compute_with(&self, roots: &[Rc<Value>], mut company: Company) -> Result<()> {
        let mut roots: Values = roots.iter().cloned().collect();
        roots.iter().try_for_each(|root| self.complete_selection(root))?;
        loop {
            roots.retain(|root| root.is_pending());
            if roots.is_empty() || self.clear(&roots)? {
                return Ok(());
            }
            let mut program = self.program(&roots);
            let siblings =
                if company == Company::Siblings { self.siblings(&program) } else { Values::new() };
            if !siblings.is_empty() {
                company = Company::None;
                roots.extend(siblings);
                self.recycle(program);
                continue;
            }
            let first = self.run_or_cut(&mut program);
            self.recycle(program);
            self.compute_with(&first?, Company::None)?;
        }
    }

    /// Computes a lone value of zeros on the host, which needs no kernel. Gives whether it is one.
    fn clear(&self, roots: &[Rc<Value>]) -> Result<bool> {
        let [root] = roots else { return Ok(false) };
        let is_zeros = root.node().is_some_and(|node| node.is_zeros()) && !self.is_gpu(root.device);
        if is_zeros {
            root.complete(Memory { host: Some(Block::zeros(root.bytes)?), ..Memory::default() });
        }
        Ok(is_zeros)
    }

    /// Runs the program or some of it, or gives the values to compute first.
    fn run_or_cut(&self, program: &mut Program) -> Result<Values> {
        if program.has_selections {
            return Ok(program.selections());
        }
        let side = self.side_for(program, None);
        let plan = match self.known_plan(program, side, None) {
            Some(plan) => plan,
            None if side == Side::Host && self.run_unplanned(program, program.steps.len()) => {
                return Ok(Values::new());
            }
            None => self.new_plan(program, side, None)?,
        };
        match &*plan {
            Plan::Cut(steps) => Ok(program.values_of(steps)),
            Plan::Fused(fused) => self.run(program, fused, side, None).map(|()| Values::new()),
        }
    }

    /// Runs a kernel, and gives its steps their memory. With a `target`, the last step goes there, from
    /// that byte on; such a run is neither detached nor interrupted, so that no write is seen half done.
    pub(crate) fn run(
        &self,
        program: &Program,
        fused: &Fused,
        side: Side,
        target: Option<(Location, i64)>,
    ) -> Result<()> {
        self.novelty.note_known();
        let device = program.last().device;
        let mut sources = SmallVec::<[Location; 16]>::new();
        for input in &program.inputs {
            sources.push(self.locate(&input.value, side, device)?);
        }
        let work = program.work();
        let is_write = target.is_some();
        let mut targets: SmallVec<[_; 4]> = target
            .into_iter()
            .map(|(location, first)| (location, program.last().geometry.dtype, first))
            .collect();
        let mut results = SmallVec::<[_; 4]>::new();
        for &index in &fused.stored[targets.len()..] {
            let value = &program.steps[index].value;
            // A value that is fused into the work of another device keeps its own.
            let own_side = if value.device == device { side } else { Side::Host };
            let memory = self.allocate(value.bytes, own_side, device)?;
            targets.push((Location::of(&memory), value.geometry.dtype, 0));
            results.push((value, memory));
        }

        let mut inputs = Vec::with_capacity(sources.len() + program.numbers.len());
        for ((source, input), (dtype, layout)) in
            sources.iter().zip(&program.inputs).zip(&fused.inputs)
        {
            // SAFETY: the layout is that of a checked view of the value, by the program's key. The
            // program holds the value, so no other write changes it.
            inputs.push(Argument::Array(unsafe {
                source.view(*dtype, layout.clone(), input.offset)
            }?));
        }
        inputs.extend(program.numbers.iter().map(|&number| Argument::Scalar(number)));
        self.note_run(program, fused, side);
        for Part { kernel, outputs: layouts } in &fused.parts {
            let mut outputs = SmallVec::<[_; 2]>::new();
            for ((target, dtype, first), (layout, offset)) in targets.iter().zip(layouts) {
                // SAFETY: the layout is a part of the step's, whose memory is new, or of the target's.
                outputs.push(unsafe { target.view_mut(*dtype, layout.clone(), first + offset) }?);
            }
            let is_rim =
                fused.parts.len() > 1 && 2 * layouts[0].0.size() < program.last().geometry.size();
            if let Some(blocks) = &fused.row_blocks {
                self.detached(|interrupt| blocks.run(kernel, &inputs, &mut outputs[0], interrupt))?;
            } else if is_write || is_rim || work < LONG_WORK {
                kernel.run(&inputs, &mut outputs)?;
            } else {
                self.detached(|interrupt| {
                    let mut options =
                        RunOptions { interrupt: Some(interrupt), ..RunOptions::default() };
                    kernel.run_with(&inputs, &mut outputs, &mut options)
                })?;
            }
        }
        // Another library's queue knows nothing of ours.
        if side == Side::Gpu && program.inputs.iter().any(|input| input.value.is_shared()) {
            self.device_at(device).finish()?;
        }
        for node in program.steps.iter().filter_map(|step| step.value.node()) {
            node.note_computed();
        }
        for Guess { step, is_refuted } in &fused.guesses {
            program.steps[*step]
                .value
                .node()
                .inspect(|node| node.guess.set(Some(is_refuted.clone())));
        }
        for (value, memory) in results {
            value.complete(memory);
        }
        Ok(())
    }

    /// Runs `work` while other threads may use the engine. It is given the test for an interrupt.
    pub(crate) fn detached(
        &self,
        mut work: impl FnMut(&dyn Fn() -> bool) -> Result<()> + Send,
    ) -> Result<()> {
        let mut outcome = Err(isobit::Error::Interrupted);
        (self.detach)(&mut |interrupt| outcome = work(interrupt));
        outcome
    }
}
