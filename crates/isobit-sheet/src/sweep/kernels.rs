//! A model's kernels: tracing them, keeping them and running them.

use std::sync::Arc;

use isobit::{Argument, DType, Device, Kernel, Layout, RunOptions, Tensor, View};
use isobit_book::{Book, Place, Tag, Value};
use isobit_ir::lane::{self, DefaultRounding, Tracer};
use isobit_sheet_functions::Cell;
use isobit_threads::Cache;

use super::emitter::Emitter;
use super::schedule::{Phase, schedule};
use super::spills;
use super::tasks::{OrFallback, Tasks};
use super::usage::Usage;
use crate::eval::Stop;
use crate::inputs::Inputs;
use crate::run::Engine;
use crate::store::{Memo, Store};
use crate::{Content, Error, Map, Options, Result};

/// The cells of all scenarios that one run of a kernel computes: a second or two on a CPU.
const CELLS_AT_ONCE: usize = 1 << 31;
/// The kernels that are kept for later runs.
const MOST_KEPT: usize = 16;

/// An input of a kernel.
pub enum KernelInput<'a> {
    Numbers(View<'a>),
    /// Values, and their tags unless all are numbers.
    Cells(Vec<f64>, Option<Vec<u8>>),
}

impl From<Vec<(f64, Tag)>> for KernelInput<'_> {
    fn from(cells: Vec<(f64, Tag)>) -> Self {
        let is_mixed = cells.iter().any(|cell| cell.1 != Tag::Number);
        let tags = is_mixed.then(|| cells.iter().map(|cell| cell.1 as u8).collect());
        Self::Cells(cells.iter().map(|cell| cell.0).collect(), tags)
    }
}

/// A row for each result and a column for each lane. A lane that was given up has a pending tag.
pub struct KernelOutput {
    /// On the GPU that the inputs are on, if any.
    pub values: Tensor,
    pub tags: Vec<u8>,
    pub device: String,
    /// Why the full kernel gives lanes up. The value of such a lane is an index into these.
    pub causes: Arc<[String]>,
}

/// What a kernel's code depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct KernelForm {
    is_quick: bool,
    /// For each input, whether it comes with tags.
    has_tags: Vec<bool>,
}

/// A kernel, and the tables of constants that it reads.
struct TracedKernel {
    kernel: Kernel,
    constants: Vec<Tensor>,
    causes: Arc<[String]>,
}

pub struct Compiled {
    /// Its pending cells are those that differ between scenarios.
    book: Book,
    options: Options,
    tasks: Tasks,
    phases: Vec<Phase>,
    inputs: Vec<Place>,
    results: Vec<Place>,
    usage: Map<KernelForm, Usage>,
    /// Whether the quick kernel has been finishing most scenarios.
    pub is_quick: bool,
    /// By form and number of lanes. On a GPU, those of one form share their code.
    ready: Cache<((KernelForm, usize), Arc<TracedKernel>)>,
}

impl Compiled {
    /// In the engine's book, just the cells that depend on the inputs are pending.
    pub fn new(
        engine: &mut Engine,
        options: Options,
        inputs: &[Place],
        results: &[Place],
    ) -> OrFallback<Self> {
        let _rounding = DefaultRounding::enter();
        let mut book = engine.book.clone();
        // With the inputs pending too, no function can take one for a constant.
        for &place in inputs {
            book.set_formula(place, "=0").map_err(|error| error.to_string())?;
        }
        let mut memo = Memo::default();
        let store = Store { book: &book, memo: &memo };
        let mut tasks = Tasks::new(store, inputs, results)?;
        tasks.complete(store, &options)?;
        spills::add_those_in_reach(&mut tasks, engine, store, &options, (inputs, results))?;
        let phases = schedule(&mut tasks, store, &options)?;
        memo.hand_over_texts(&mut book);
        let inputs = inputs.to_vec();
        let results = results.to_vec();
        let columns = inputs.len() + usize::from(options.draw.is_some());
        let form = KernelForm { is_quick: true, has_tags: vec![false; columns] };
        let usage = Map::default();
        let ready = Cache::new(MOST_KEPT);
        let mut compiled =
            Self { book, options, tasks, phases, inputs, results, usage, is_quick: true, ready };
        compiled.trace(&form, 1)?;
        Ok(compiled)
    }

    pub fn device(&self) -> &Device {
        &self.options.device
    }

    /// The most scenarios for one run.
    pub fn most_lanes(&self) -> usize {
        let cells: usize = self.tasks.all.iter().map(|task| task.size()).sum();
        // A GPU needs more lanes to be kept busy, and is through them sooner.
        let gain = if self.device().gpu().is_some() { 16 } else { 1 };
        (CELLS_AT_ONCE / cells.max(1)).saturating_mul(gain).clamp(1 << 10, 1 << 22)
    }

    pub fn unused_inputs(&self) -> Vec<usize> {
        let is_unused = |&index: &usize| {
            let place = self.inputs[index];
            let mut reads = self.tasks.all.iter().flat_map(|task| &task.reads);
            !self.results.contains(&place)
                && !reads.any(|read| crate::strip::overlap(read.bounds, place.into()))
        };
        (0..self.inputs.len()).filter(is_unused).collect()
    }

    pub fn text_count(&self) -> usize {
        self.book.texts().count()
    }

    /// Forgets all texts but the first `count`, and the kernels that may know of them.
    pub fn forget_texts(&mut self, count: usize) {
        if self.text_count() > count {
            self.book.texts_mut().truncate(count);
            self.ready.clear();
        }
    }

    pub fn packed(&mut self, content: &Content) -> (f64, Tag) {
        content.in_book(&mut self.book).pack()
    }

    pub fn content(&self, value: f64, tag: u8) -> Content {
        let value = Tag::from_code(tag).and_then(|tag| Value::unpack(value, tag));
        Content::of(value.expect("a finished lane has the tag of a value"), &self.book)
    }

    /// Runs the quick or the full kernel, unless there is none for such inputs.
    pub fn run(
        &mut self,
        given: &[KernelInput],
        lanes: usize,
        is_quick: bool,
        goes_on: &dyn Fn() -> bool,
    ) -> Result<OrFallback<KernelOutput>> {
        let has_tags =
            given.iter().map(|input| matches!(input, KernelInput::Cells(_, Some(_)))).collect();
        let traced = match self.kernel(KernelForm { is_quick, has_tags }, lanes) {
            Ok(traced) => traced,
            Err(reason) => return Ok(Err(reason)),
        };
        let TracedKernel { kernel, constants, causes } = &*traced;
        let mut home = Device::cpu();
        let dense = |input: &KernelInput| match input {
            KernelInput::Numbers(view) if !view.layout().is_row_major() => densely(view).map(Some),
            _ => Ok(None),
        };
        let copies = given.iter().map(dense).collect::<isobit::Result<Vec<_>>>()?;
        let mut arguments: Vec<Argument> = Vec::new();
        for (input, copy) in given.iter().zip(&copies) {
            match input {
                KernelInput::Numbers(view) => {
                    home = home_of(view).unwrap_or(home);
                    arguments.push(copy.as_ref().map_or_else(|| view.view(), Tensor::view).into());
                }
                KernelInput::Cells(values, tags) => {
                    arguments.push((&values[..]).into());
                    arguments.extend(tags.as_deref().map(Argument::from));
                }
            }
        }
        arguments.extend(constants.iter().map(Argument::from));

        let shape = [self.results.len() as u64, lanes as u64];
        let mut values = Tensor::unfilled(DType::F64, rows(&shape)?, &home)?;
        let mut tags = vec![0_u8; self.results.len() * lanes];
        let mut outputs = [values.view_mut(), isobit::ViewMut::new(&mut tags, &shape)?];
        let interrupt = || !goes_on();
        let mut options = RunOptions { interrupt: Some(&interrupt), ..RunOptions::default() };
        match kernel.run_with(&arguments, &mut outputs, &mut options) {
            Err(isobit::Error::Interrupted) => return Err(Error::Interrupted),
            outcome => outcome?,
        }
        let device = kernel.device_for(&arguments, &outputs)?.name();
        drop(outputs);
        Ok(Ok(KernelOutput { values, tags, device, causes: causes.clone() }))
    }

    /// The kernel of a form for so many lanes, which is traced unless it was kept.
    fn kernel(&mut self, form: KernelForm, lanes: usize) -> OrFallback<Arc<TracedKernel>> {
        let key = (form, lanes);
        if let Some(kept) = self.ready.find(|(own, traced)| (*own == key).then(|| traced.clone())) {
            return Ok(kept);
        }
        // Inputs can come with tags in very many ways.
        if self.usage.len() >= MOST_KEPT {
            self.usage.retain(|form, _| !form.has_tags.contains(&true));
        }
        let traced = Arc::new(self.trace(&key.0, lanes)?);
        self.ready.insert((key, traced.clone()));
        Ok(traced)
    }

    fn trace(&mut self, form: &KernelForm, lanes: usize) -> OrFallback<TracedKernel> {
        let usage = self.usage.remove(form).unwrap_or_else(|| Usage::new(self.tasks.all.len()));
        let mut memo = Memo::default();
        let ready = loop {
            let store = Store { book: &self.book, memo: &memo };
            let built =
                lane::build(lanes as u64, |tracer| self.scenario(store, tracer, form, &usage));
            match built {
                _ if usage.take_changed() => {}
                // The texts that this trace made all exist now.
                Ok((_, Ok(None))) => {}
                Ok((graph, Ok(Some((constants, causes))))) => {
                    break Ok(TracedKernel {
                        kernel: Kernel::from_graph(graph, self.device()),
                        constants,
                        causes: causes.into(),
                    });
                }
                Ok((_, Err(reason))) => break Err(reason),
                Err(error) => break Err(error.to_string()),
            }
        };
        memo.hand_over_texts(&mut self.book);
        self.usage.insert(form.clone(), usage);
        ready
    }

    /// Traces a scenario, and gives the tables of constants and the causes for which lanes are given
    /// up, unless it has to be traced again.
    fn scenario(
        &self,
        store: Store,
        tracer: &Tracer,
        form: &KernelForm,
        usage: &Usage,
    ) -> OrFallback<Option<(Vec<Tensor>, Vec<String>)>> {
        let declared = |&has_tags: &bool| {
            let value = tracer.numbers(tracer.lanes()).by_lane(0);
            let tag = || tracer.integers(DType::U8, tracer.lanes()).by_lane(0);
            if has_tags { Cell::unpack(value, tag()) } else { Cell::number(value) }
        };
        let given: Vec<_> = form.has_tags.iter().map(declared).collect();
        let inputs = Inputs::new(tracer);
        if let Some(draw) = given.get(self.inputs.len()) {
            inputs.set_seed(crate::seeds::of_draw(self.options.seed, draw.value.to_int()));
        }
        for (cell, _) in given.iter().zip(&form.has_tags).filter(|(_, has_tags)| !**has_tags) {
            inputs.give_up(cell.is_error());
        }
        let emitter =
            Emitter::new(store, &self.options, &self.tasks, &inputs, usage, form.is_quick)?;
        let cells = emitter.run(&self.phases, &given, &self.results)?;

        let values = tracer.rows("values", cells.len() as u64);
        let tags = tracer.rows_as("tags", DType::U8, cells.len() as u64);
        // A row that every lane knows would be worked out on the host, and take a GPU's argument.
        let zero = tracer.lane() >> 63;
        for (row, cell) in cells.into_iter().enumerate() {
            // If no result says which error it is, the work of telling them apart is left out.
            let error = if form.is_quick { (Tag::Pending as u8).into() } else { cell.error };
            let (value, tag) = inputs.packed(Cell { error, ..cell });
            values.store(zero + row, value);
            tags.store(zero + row, tag);
        }
        let tables = inputs.finish(store).map_err(|stop| match stop {
            Stop::NoKernel(reason) => reason,
            _ => "the constants do not fit in a kernel".into(),
        })?;
        let copied = |argument: Argument| match argument {
            Argument::Array(view) => view.to(&Device::cpu()).map_err(|error| error.to_string()),
            _ => Err("a constant is not in a table".into()),
        };
        let Some(tables) = tables else { return Ok(None) };
        let constants: OrFallback<_> =
            tables.iter().map(|table| copied(table.argument())).collect();
        let explained = |(place, cause)| format!("{}: {cause}", self.book.label(place));
        Ok(Some((constants?, inputs.take_causes().into_iter().map(explained).collect())))
    }
}

fn rows(shape: &[u64]) -> isobit::Result<Layout> {
    Ok(Layout::row_major(shape)?)
}

/// The GPU that a view is on, if any.
fn home_of(view: &View) -> Option<Device> {
    view.buffer().map(|(buffer, _)| buffer.gpu().clone().into())
}

/// A copy with its elements side by side, on the same device.
fn densely(view: &View) -> isobit::Result<Tensor> {
    let home = home_of(view).unwrap_or_else(Device::cpu);
    let mut copy = Tensor::unfilled(view.dtype(), rows(&view.shape())?, &home)?;
    isobit::copy(&mut copy.view_mut(), view, &home)?;
    Ok(copy)
}
