//! A program as a kernel.

use std::cell::Cell;
use std::rc::Rc;

use isobit::{DType, Expr, Kernel, Layout, Options, Result};

use crate::formula::Formula;
use crate::fusion::{self, Choice, Circumstances, Overlap};
use crate::geometry::Geometry;
use crate::memory::Side;
use crate::products::RowBlocks;
use crate::program::{Link, Program, describe};
use crate::{Engine, regions};

pub enum Plan {
    /// These steps are computed first.
    Cut(Vec<usize>),
    Fused(Box<Fused>),
}

/// Kernels whose arguments are a program's inputs and then its numbers.
pub struct Fused {
    pub inputs: Vec<(DType, Layout)>,
    /// The steps that are stored, the last first.
    pub stored: Vec<usize>,
    /// One, or one for each region of the results.
    pub parts: Vec<Part>,
    /// The blocks that the one kernel takes in turn, if it does not take its arrays whole.
    pub row_blocks: Option<RowBlocks>,
    pub guesses: Vec<Guess>,
    /// The steps whose guesses were refuted under earlier plans of this key.
    needed: Vec<usize>,
}

/// A step that an array names, and that is not stored in the hope that it is never used again.
pub struct Guess {
    pub step: usize,
    pub is_refuted: Rc<Cell<bool>>,
}

pub struct Part {
    pub kernel: Kernel,
    /// What it writes of each stored step: a layout, and the bytes from the step's first element to its own.
    pub outputs: Vec<(Layout, i64)>,
}

/// The view that a program's last step is written into.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub view: &'a Geometry,
    pub overlap: Overlap,
}

impl Part {
    fn new(
        formula: &Formula,
        results: Vec<Expr>,
        outputs: Vec<(Layout, i64)>,
        options: &Options,
    ) -> Self {
        let program = isobit::Program::new(results.into_iter().map(|result| ("result", result)));
        let names: Vec<_> = formula.names.iter().map(String::as_str).collect();
        Self { kernel: Kernel::unconfigured(&program, &names, options), outputs }
    }
}

impl Fused {
    fn new(
        program: &Program,
        mut stored: Vec<usize>,
        to: Option<Destination>,
        options: &Options,
    ) -> Result<Self> {
        let mut inputs = Vec::new();
        for index in 0..program.steps.len() {
            program.each_read(index, |read, link| {
                if link == Link::Input(inputs.len()) {
                    inputs.push(read.geometry.layout().map(|layout| (read.geometry.dtype, layout)));
                }
            });
        }
        let inputs = inputs.into_iter().collect::<Result<_>>()?;
        // A stage walks memory in the order of its first output.
        stored.reverse();
        let mut views: Vec<_> =
            stored.iter().map(|&index| &program.steps[index].value.geometry).collect();
        if let Some(to) = to {
            views[0] = to.view;
        }
        let formula = Formula::new(program);
        // On a GPU, launches cost more than the copies that regions would save.
        let may_split =
            options.device.gpu().is_none() && to.is_none_or(|to| to.overlap == Overlap::None);
        let mut parts = Vec::new();
        for region in
            may_split.then(|| regions::of(program, &stored)).flatten().into_iter().flatten()
        {
            let outputs = views.iter().map(|view| region.part_of(view)).collect::<Result<_>>()?;
            parts.push(Part::new(&formula, region.results(&formula, &stored), outputs, options));
        }
        if parts.is_empty() {
            let results = stored.iter().map(|&index| formula.steps[index].clone()).collect();
            let outputs =
                views.iter().map(|view| Ok((view.layout()?, 0))).collect::<Result<_>>()?;
            parts.push(Part::new(&formula, results, outputs, options));
        }
        Ok(Self {
            inputs,
            stored,
            parts,
            row_blocks: None,
            guesses: Vec::new(),
            needed: Vec::new(),
        })
    }

    /// The steps that were guessed not to be needed again, and were.
    #[inline]
    fn refuted(&self) -> impl Iterator<Item = usize> {
        self.guesses.iter().filter(|guess| guess.is_refuted.get()).map(|guess| guess.step)
    }
}

impl Engine {
    /// Completes the program's key, and gives the plan that is kept under it, unless a guess has failed.
    #[inline]
    pub(crate) fn known_plan(
        &self,
        program: &mut Program,
        side: Side,
        to: Option<Destination>,
    ) -> Option<Rc<Plan>> {
        if let Some(to) = to {
            describe(&mut program.key, to.view);
        }
        let destination = to.map_or(0, |to| 1 + to.overlap as u64);
        program
            .key
            .push(u64::from(program.last().device.0) << 8 | (side as u64) << 2 | destination);
        let holds = |plan: &Rc<Plan>| !matches!(&**plan, Plan::Fused(fused) if fused.refuted().next().is_some());
        self.plans.borrow_mut().get(&program.key).filter(holds)
    }

    /// Makes and keeps the plan that [`Engine::known_plan`] did not find.
    #[cold]
    pub(crate) fn new_plan(
        &self,
        program: &Program,
        side: Side,
        to: Option<Destination>,
    ) -> Result<Rc<Plan>> {
        let outdated = self.plans.borrow_mut().get(&program.key);
        let needed: Vec<_> = match outdated.as_deref() {
            Some(Plan::Fused(fused)) => {
                fused.needed.iter().copied().chain(fused.refuted()).collect()
            }
            _ => Vec::new(),
        };
        let device = self.device(program.last().device);
        let device =
            if side == Side::Host && device.gpu().is_some() { device.host() } else { device };
        let row_blocks = RowBlocks::of(program, device.threads()).filter(|_| side == Side::Host);
        let circumstances = Circumstances {
            overlap: to.map(|to| to.overlap),
            needed: &needed,
            is_by_blocks: row_blocks.is_some(),
        };
        let plan = Rc::new(match fusion::choose(program, circumstances) {
            Choice::Cut(steps) => Plan::Cut(steps),
            Choice::Fuse { stored, guessed } => {
                let row_blocks = row_blocks.filter(|_| stored.len() == 1);
                let device =
                    if row_blocks.is_some() { device.host().with_threads(1) } else { device };
                let fused = Fused::new(program, stored, to, &Options { device, relaxed: false })?;
                let guesses = guessed
                    .into_iter()
                    .map(|step| Guess { step, is_refuted: Rc::default() })
                    .collect();
                self.plans_made.update(|count| count + 1);
                Plan::Fused(Fused { row_blocks, guesses, needed, ..fused }.into())
            }
        });
        self.plans.borrow_mut().insert(&program.key, plan.clone());
        Ok(plan)
    }
}
