//! A formula made ready for one combination of types, layouts and options, and running it.

use std::cell::Cell;
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use isobit::{Argument, DType, Device, Input, Kernel, Options, Program, RunOptions, View, ViewMut};
use isobit_cli::memory::MemoryWatch;
use isobit_ir::graph::{Kept, Source};
use isobit_ir::{Graph, Settings};
use pyo3::prelude::*;

use crate::casting::Casting;
use crate::error::{out_of_memory, raise, raised};

/// A job of at most this many element operations keeps the GIL: it ends sooner than a thread that
/// gave the GIL away would get it back.
const BRIEF: u64 = 1 << 18;
/// Below this many, `auto` stays on the CPU.
const WORTH_A_GPU: u64 = 1 << 22;
/// The time between two looks at Python's signals.
const PATIENCE: Duration = Duration::from_millis(100);

/// The count of threads that asks for one on each core.
const ONE_A_CORE: usize = 0;

/// A call's options, in the order in which Python hands them on.
#[derive(Clone, Copy)]
pub struct CallOptions<'a> {
    pub casting: Casting,
    pub device: Option<&'a str>,
    pub threads: Option<i64>,
    pub relaxed: bool,
}

pub struct CallPlan {
    pub graph: Arc<Graph>,
    kernel: Kernel,
    /// For each output, the type of the caller's array for it.
    given: Vec<Option<DType>>,
    casting: Casting,
    device: std::ffi::OsString,
    threads: Option<i64>,
    relaxed: bool,
    /// Whether new outputs are in Fortran order, as the inputs are.
    pub fortran: bool,
    brief: bool,
}

/// The number of element operations, at most.
fn work(graph: &Graph) -> u64 {
    let domains = graph.temporaries().iter().map(|temporary| match &temporary.source {
        Source::Fold { domain, .. } => domain,
        _ => &temporary.shape,
    });
    let shapes = graph.nodes().iter().map(|node| &node.shape).chain(domains);
    let size = |shape: &[u64]| shape.iter().copied().fold(1, u64::saturating_mul);
    let in_loops = graph.temporaries().iter().map(|temporary| match &temporary.source {
        Source::Loop { program, result, .. } => {
            let turns = if matches!(result, Kept::Last(_)) { program.turns } else { 1 };
            // A body may have loops of its own, whose turns are not known here.
            let least = if program.body.has_control() { BRIEF } else { 0 };
            size(&[turns, program.body.steps.len() as u64, size(&temporary.shape)]).max(least)
        }
        _ => 0,
    });
    shapes.map(|shape| size(shape)).chain(in_loops).fold(0, u64::saturating_add)
}

/// Whether every input of two or more axes is laid out with its first axis fastest.
fn is_fortran(inputs: &[Input]) -> bool {
    let steps = |input: &Input| {
        let Input::Array(_, layout) = input else { return None };
        let moving = layout.leaves().iter().filter(|mode| mode.extent > 1 && mode.stride != 0);
        let steps: Vec<_> = moving.map(|mode| mode.stride.unsigned_abs()).collect();
        (steps.len() > 1).then_some(steps)
    };
    let mut matrices = inputs.iter().filter_map(steps).peekable();
    matrices.peek().is_some() && matrices.all(|steps| steps.is_sorted_by(|a, b| a < b))
}

/// Opens a device. A `large` job may take `auto` to CUDA, so its compiler is loaded first.
pub fn open(py: Python, name: &str, large: bool) -> PyResult<Device> {
    let kind = name.trim().to_ascii_lowercase();
    if kind.starts_with("cuda") || (kind == "auto" && large) {
        py.import("isobit._nvrtc")?.call_method0("prepare")?;
    }
    let is_quick = kind == "auto" || kind.starts_with("cpu");
    if is_quick { Device::open(name) } else { py.detach(|| Device::open(name)) }.map_err(raised)
}

/// The graph of `program` for inputs in the order of its names.
pub fn graph_of(
    program: &Program,
    inputs: impl IntoIterator<Item = Input>,
    relaxed: bool,
) -> PyResult<Graph> {
    let named: Vec<_> = program.names().zip(inputs).collect();
    Graph::new(program, &named, Settings { relaxed, ..Settings::default() }).map_err(raised)
}

impl CallPlan {
    #[cold]
    pub fn new(
        py: Python,
        program: &Program,
        inputs: &[Argument],
        given: &[Option<DType>],
        device: &OsStr,
        choices: CallOptions,
    ) -> PyResult<Self> {
        let CallOptions { casting, threads, relaxed, .. } = choices;
        if let Some(count @ ..=0) = threads {
            raise!(PyValueError, "`threads` is at least 1, not {count}");
        }
        let describe = |input: &Argument| match input {
            Argument::Array(view) => Some(view.describe()),
            Argument::Scalar(number) => Some(Input::Scalar(*number)),
            _ => None,
        };
        let mut graph = graph_of(program, inputs.iter().filter_map(describe), relaxed)?;
        let mut dtypes = Vec::new();
        for (output, given) in graph.outputs().iter().zip(given) {
            let name = &output.name;
            let from = output.dtype;
            let to = given.unwrap_or(output.dtype);
            if !casting.allows(from, to) {
                let casting = casting.name();
                raise!(
                    PyTypeError,
                    "`{name}` is {from}, which casting='{casting}' does not convert to `out`'s {to}"
                );
            }
            dtypes.push(to);
        }
        let mut program = program.clone();
        if graph.outputs().iter().zip(&dtypes).any(|(output, &dtype)| output.dtype != dtype) {
            program = program.with_output_types(&dtypes);
            graph = graph_of(&program, graph.inputs().to_vec(), relaxed)?;
        }
        let work = work(&graph);
        let opened = open(py, &device.to_string_lossy(), work >= WORTH_A_GPU)?
            .with_threads(threads.map_or(ONE_A_CORE, |count| count as usize));
        let brief = work <= BRIEF && opened.gpu().is_none();
        let graph = Arc::new(graph);
        let names: Vec<_> = program.names().collect();
        let kernel = Kernel::unconfigured(&program, &names, &Options { device: opened, relaxed })
            .with_first_graph(graph.clone());
        Ok(Self {
            kernel,
            given: given.into(),
            casting,
            device: device.into(),
            threads,
            relaxed,
            fortran: is_fortran(graph.inputs()),
            brief,
            graph,
        })
    }

    /// Whether [`CallPlan::new`] would make this plan again.
    #[inline]
    pub fn serves(
        &self,
        inputs: &[Argument],
        given: &[Option<DType>],
        device: &OsStr,
        choices: CallOptions,
    ) -> bool {
        let fits = |(index, pair): (usize, (&Input, &Argument))| match pair {
            (Input::Array(dtype, layout), Argument::Array(view)) => {
                *dtype == view.dtype() && layout == view.layout()
            }
            (_, Argument::Scalar(number)) => self.graph.accepts_scalar(index, *number),
            _ => false,
        };
        self.graph.inputs().iter().zip(inputs).enumerate().all(fits)
            && self.given == given
            && (self.threads, self.relaxed) == (choices.threads, choices.relaxed)
            && self.casting == choices.casting
            && self.device == device
    }

    /// Runs it. With arrays on a GPU, the work goes on their stream.
    #[inline]
    pub fn run(&self, py: Python, inputs: &[Argument], outputs: &mut [ViewMut]) -> PyResult<()> {
        if self.brief && outputs.iter().all(|output| output.layout().size() <= BRIEF) {
            return self.kernel.run(inputs, outputs).map_err(raised);
        }
        let resident = |view: View| view.buffer().map(|(buffer, _)| buffer.gpu().clone());
        let of_input = |input: &Argument| match input {
            Argument::Array(view) => resident(view.view()),
            _ => None,
        };
        let queue = (inputs.iter().find_map(of_input))
            .or_else(|| outputs.iter().find_map(|output| resident(output.view())));
        interruptibly(py, |interrupt| {
            let interrupt = Some(interrupt);
            let queue = queue.as_ref();
            let mut options = RunOptions { interrupt, queue, ..RunOptions::default() };
            self.kernel.run_with(inputs, outputs, &mut options)
        })
    }
}

/// Does `work` without the GIL. Its argument runs Python's signal handlers now and then, and says
/// whether one has raised an exception or memory has run out, which is then the outcome.
pub fn interruptibly<T: Send>(
    py: Python,
    work: impl FnOnce(&dyn Fn() -> bool) -> isobit::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| watched(work))
}

/// [`interruptibly`] for a thread that keeps the GIL, or has released it already.
pub fn watched<T>(work: impl FnOnce(&dyn Fn() -> bool) -> isobit::Result<T>) -> PyResult<T> {
    let looked = Cell::new(Instant::now());
    let exception = std::cell::OnceCell::new();
    let memory = MemoryWatch::start();
    let outcome = work(&|| {
        if memory.has_run_out() {
            exception.get_or_init(out_of_memory);
        }
        if exception.get().is_none() && looked.get().elapsed() >= PATIENCE {
            if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                exception.get_or_init(|| error);
            }
            looked.set(Instant::now());
        }
        exception.get().is_some()
    });
    exception.into_inner().map_or_else(|| outcome.map_err(raised), Err)
}
