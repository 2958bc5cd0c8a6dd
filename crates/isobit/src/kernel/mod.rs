//! Validate, configure, run.

mod auto;
mod batches;
mod explain;
mod flattening;
mod in_place;
mod on_cpu;
mod on_gpu;
mod on_host;
mod one_buffer;
mod overlap;
mod packing;
mod prepared;
mod slabs;
mod steps;
mod window;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use explain::Listing;
use isobit_gpu::Gpu;
use isobit_ir::graph::Part;
use isobit_ir::{Graph, Settings};
use isobit_layout::Shape;
use isobit_threads::Cache;
pub(crate) use on_gpu::with_scratch as with_gpu_scratch;
use smallvec::SmallVec;
pub use steps::{StepInput, Steps};
pub use window::Window;

use self::prepared::Prepared;
use crate::device::Choice;
use crate::error::reject;
use crate::{DType, Device, Error, Input, Layout, Program, Result, Scalar, Tensor, View, ViewMut};

/// How to configure a kernel.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where it runs.
    pub device: Device,
    /// Use the elementary functions' faster forms, which are within 4 ULP.
    pub relaxed: bool,
}

/// What a run gives a name.
#[derive(Clone, Debug)]
pub enum Argument<'a> {
    /// An array.
    Array(View<'a>),
    /// A weak number.
    Scalar(Scalar),
    /// What the run's output with this index holds beforehand.
    Output(usize),
}

impl<'a, T: Into<View<'a>>> From<T> for Argument<'a> {
    #[inline]
    fn from(array: T) -> Self {
        Self::Array(array.into())
    }
}

macro_rules! scalars {
    ($($type:ty),+) => {$(
        impl From<$type> for Argument<'_> {
            #[inline]
            fn from(number: $type) -> Self {
                Self::Scalar(number.into())
            }
        }
    )+};
}
scalars!(Scalar, bool, i32, i64, u64, f32, f64);

impl<'a> Argument<'a> {
    #[inline]
    fn array(&self) -> Option<&View<'a>> {
        if let Self::Array(view) = self { Some(view) } else { None }
    }

    /// Its number; 0 for an array.
    #[inline]
    fn scalar(&self) -> Scalar {
        if let Self::Scalar(number) = self { *number } else { Scalar::Int(0) }
    }

    fn describe(&self) -> Result<Input> {
        match self {
            Self::Array(view) => Ok(view.describe()),
            Self::Scalar(number) => Ok(Input::Scalar(*number)),
            Self::Output(index) => {
                reject!("an input is output {index}, but there is no such output")
            }
        }
    }
}

/// Calls `work` with the inputs, where each [`Argument::Output`] has become that array.
#[inline]
fn resolved<R>(inputs: &[Argument], outputs: &[ViewMut], work: impl FnOnce(&[Argument]) -> R) -> R {
    let mut copies = SmallVec::<[Argument; 8]>::new();
    if inputs.iter().any(|input| matches!(input, Argument::Output(_))) {
        copies.extend(inputs.iter().map(|input| match input {
            Argument::Output(index) if *index < outputs.len() => {
                Argument::Array(outputs[*index].view())
            }
            other => {
                other.array().map_or_else(|| other.clone(), |view| Argument::Array(view.view()))
            }
        }));
    }
    work(if copies.is_empty() { inputs } else { &copies })
}

/// An output, as the inputs decide it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputInfo {
    /// Its name.
    pub name: String,
    /// Its type.
    pub dtype: DType,
    /// Its shape.
    pub shape: Shape,
}

fn outputs_of(graph: &Graph) -> Vec<OutputInfo> {
    let info = |output: &isobit_ir::graph::Output| OutputInfo {
        name: output.name.clone(),
        dtype: output.dtype,
        shape: output.shape.clone(),
    };
    graph.outputs().iter().map(info).collect()
}

/// Checks a program against descriptions of its inputs, and infers its outputs. It needs no data
/// and no device.
pub fn validate(program: &Program, inputs: &[(&str, Input)]) -> Result<Vec<OutputInfo>> {
    Ok(outputs_of(&Graph::new(program, inputs, Settings::default())?))
}

/// Parses a formula and runs it once. See [`Kernel::evaluate`].
pub fn evaluate(
    formula: &str,
    inputs: &[(&str, Argument)],
    device: &Device,
) -> Result<Vec<Tensor>> {
    let (names, arguments): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
    let options = Options { device: device.clone(), relaxed: false };
    Kernel::unconfigured(&formula.parse()?, &names, &options).evaluate(&arguments)
}

/// What a run may be given besides its arrays.
#[derive(Default)]
pub struct RunOptions<'a> {
    /// Dense memory where the kernel runs, of at least [`Kernel::scratch_size`] bytes.
    pub scratch: Option<ViewMut<'a>>,
    /// Asked now and then on the calling thread; true ends the run with [`Error::Interrupted`].
    pub interrupt: Option<&'a dyn Fn() -> bool>,
    /// Called with the whole of each stage in turn, in the place of isobit's threads. It runs all of
    /// it, in any pieces and on any threads.
    pub scheduler: Option<&'a dyn Fn(Window)>,
    /// A queue of the kernel's GPU context to enqueue on, in the place of the device's own.
    pub queue: Option<&'a Gpu>,
}

/// A program made ready for a device. It can be run from many threads at once.
///
/// Inputs may change their sizes, layouts, types and values between runs. The first run of each
/// combination plans it, which takes microseconds; a GPU compiles only if the code itself differs.
///
/// ```
/// use isobit::{DType, Input, Kernel, Layout, Options, Program};
///
/// let program = Program::parse("y = (x - mean(x)) * k")?;
/// let inputs = [("x", Input::Array(DType::F32, Layout::row_major(&[3])?)), ("k", Input::Scalar(1.0.into()))];
/// assert_eq!(isobit::validate(&program, &inputs)?[0].dtype, DType::F32);
///
/// let kernel = Kernel::configure(&program, &inputs, &Options::default())?;
/// let (x, mut y) = ([1.0_f32, 2.0, 6.0], [0.0_f32; 3]);
/// kernel.run(&[(&x).into(), 2.0.into()], &mut [(&mut y).into()])?;
/// assert_eq!(y, [-4.0, -2.0, 6.0]);
/// # Ok::<(), isobit::Error>(())
/// ```
pub struct Kernel {
    origin: GraphSource,
    names: Vec<String>,
    device: Device,
    /// The first plan, which is found without a lock, and the latest others.
    first: OnceLock<Arc<Prepared>>,
    others: Cache<Arc<Prepared>>,
    /// The latest graph, which is often needed for its outputs' shapes just before it is planned.
    unplanned: Cache<Arc<Graph>>,
}

enum GraphSource {
    Program(Program, Settings),
    Graph(Arc<Graph>),
    Part(Box<Part>),
}

impl Kernel {
    /// Validates the program, and prepares it for these inputs and for outputs in C order. On a GPU
    /// that compiles it. Runs give the inputs in this order.
    pub fn configure(
        program: &Program,
        inputs: &[(&str, Input)],
        options: &Options,
    ) -> Result<Self> {
        let (names, inputs): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
        let kernel = Self::unconfigured(program, &names, options);
        kernel.prepare(kernel.graph_for(inputs)?, None, kernel.device.gpu())?;
        Ok(kernel)
    }

    /// A kernel that learns of its inputs, which have these names, when it is run.
    pub fn unconfigured(program: &Program, names: &[&str], options: &Options) -> Self {
        let settings = Settings { relaxed: options.relaxed, ..Settings::default() };
        let names = names.iter().map(|&name| name.into()).collect();
        Self::new(GraphSource::Program(program.clone(), settings), names, &options.device)
    }

    /// Spares the first run building `graph`, which is that of the kernel's program and options.
    #[doc(hidden)]
    pub fn with_first_graph(self, graph: Arc<Graph>) -> Self {
        self.unplanned.insert(graph);
        self
    }

    /// A kernel for a graph, such as a [lane program](crate::ir::lane)'s. A run is refused unless its
    /// inputs have the types and layouts that the graph was built for.
    ///
    /// ```
    /// let (graph, ()) = isobit::ir::lane::build(3, |tracer| tracer.output("i", tracer.lane()))?;
    /// assert_eq!(graph.outputs()[0].dtype, isobit::DType::I64);
    /// let kernel = isobit::Kernel::from_graph(graph, &isobit::Device::cpu());
    /// assert_eq!(kernel.evaluate(&[])?[0].to_vec::<i64>()?, [0, 1, 2]);
    /// # Ok::<(), isobit::Error>(())
    /// ```
    ///
    /// A graph cannot be edited, so this one cannot be made to store 2 in a `bool`:
    ///
    /// ```compile_fail,E0616
    /// let (mut graph, ()) = isobit::ir::lane::build(3, |tracer| tracer.output("i", tracer.lane()))?;
    /// graph.outputs[0].dtype = isobit::DType::Bool;
    /// # Ok::<(), isobit::Error>(())
    /// ```
    pub fn from_graph(graph: Graph, device: &Device) -> Self {
        let names = (0..graph.inputs().len()).map(|index| format!("input {index}")).collect();
        Self::new(GraphSource::Graph(Arc::new(graph)), names, device)
    }

    /// Prepares a kernel from [`Kernel::from_graph`] for outputs in C order, before its first run.
    /// `queue` is as in [`RunOptions`].
    #[doc(hidden)]
    pub fn prepare_graph(&self, queue: Option<&Gpu>) -> Result<()> {
        if let (GraphSource::Graph(graph), None) = (&self.origin, self.first.get()) {
            self.prepare(graph.clone(), None, queue.or(self.device.gpu()))?;
        }
        Ok(())
    }

    /// Whether it has been prepared or run.
    #[doc(hidden)]
    pub fn is_prepared(&self) -> bool {
        self.first.get().is_some()
    }

    /// A kernel for a part of a streaming plan. Its columns may have another length at each run.
    #[doc(hidden)]
    pub fn from_part(part: Part, device: &Device) -> Self {
        let names = (0..part.ports().len()).map(|index| format!("input {index}")).collect();
        Self::new(GraphSource::Part(part.into()), names, device)
    }

    fn new(origin: GraphSource, names: Vec<String>, device: &Device) -> Self {
        Self {
            origin,
            names,
            device: device.clone(),
            first: OnceLock::new(),
            others: Cache::new(prepared::KEPT),
            unplanned: Cache::new(1),
        }
    }

    /// The outputs that these inputs give.
    pub fn outputs(&self, inputs: &[Argument]) -> Result<Vec<OutputInfo>> {
        Ok(outputs_of(&*self.graph(inputs)?))
    }

    /// Runs it into new tensors in C order: on the GPU that an input is on, or else on the host.
    pub fn evaluate(&self, inputs: &[Argument]) -> Result<Vec<Tensor>> {
        let home = resident(inputs, &[]).map_or_else(Device::cpu, |gpu| gpu.clone().into());
        let new = |output: &isobit_ir::graph::Output| {
            Tensor::to_overwrite(output.dtype, Layout::row_major(&output.shape)?, &home)
        };
        let mut results =
            self.graph(inputs)?.outputs().iter().map(new).collect::<Result<Vec<_>>>()?;
        self.run(
            inputs,
            &mut results.iter_mut().map(Tensor::view_mut).collect::<SmallVec<[_; 4]>>(),
        )?;
        Ok(results)
    }

    /// Computes the outputs, in the program's order. Each has the inferred type, and the inferred
    /// shape or one that it broadcasts to. One may overlap an input, but not itself or another.
    ///
    /// With every array on the GPU, this only enqueues, unless the formula has a fault to look for
    /// in the data, such as an index out of range, a factorisation that runs on the host, or very
    /// many inputs. After an error the outputs hold anything.
    #[inline]
    pub fn run(&self, inputs: &[Argument], outputs: &mut [ViewMut]) -> Result<()> {
        self.run_with(inputs, outputs, &mut RunOptions::default())
    }

    /// [`Kernel::run`] with the caller's scratch memory, scheduler or queue.
    pub fn run_with(
        &self,
        inputs: &[Argument],
        outputs: &mut [ViewMut],
        options: &mut RunOptions,
    ) -> Result<()> {
        let has_scratch = options.scratch.is_some();
        let run =
            || resolved(inputs, outputs, |inputs| self.run_resolved(inputs, outputs, options));
        // Whoever brings the scratch counts on later runs allocating nothing, as compiling would.
        if has_scratch { isobit_cpu::eagerly(run) } else { run() }
    }

    #[inline]
    fn run_resolved(
        &self,
        inputs: &[Argument],
        outputs: &[ViewMut],
        options: &RunOptions,
    ) -> Result<()> {
        if let Some(gpu) = options.queue.or(self.gpu_for(inputs, outputs)?) {
            return self.run_on_gpu(gpu, inputs, outputs, options, &mut false);
        }
        self.with_prepared(inputs, outputs, None, |prepared| {
            let plain = options.scratch.is_none() && options.scheduler.is_none();
            let Some(auto_choice) = prepared.auto_choice.as_ref().filter(|_| plain) else {
                return self.run_on_cpu(prepared, inputs, outputs, options);
            };
            if let Some(gpu) = auto_choice.gpu() {
                let start = Instant::now();
                let mut written = false;
                match self.run_on_gpu(&gpu, inputs, outputs, options, &mut written) {
                    Err(Error::Device(_)) if !written => auto_choice.give_up(),
                    outcome => return outcome.map(|()| auto_choice.record(true, start.elapsed())),
                }
            }
            let start = Instant::now();
            self.run_on_cpu(prepared, inputs, outputs, options)
                .map(|()| auto_choice.record(false, start.elapsed()))
        })
    }

    /// The bytes of scratch memory that a run on these arrays needs.
    pub fn scratch_size(&self, inputs: &[Argument], outputs: &[ViewMut]) -> Result<u64> {
        resolved(inputs, outputs, |inputs| match self.gpu_for(inputs, outputs)? {
            Some(gpu) => self.gpu_scratch_size(gpu, inputs, outputs),
            None => {
                self.with_prepared(inputs, outputs, None, |prepared| Ok(prepared.scratch_size()))
            }
        })
    }

    /// The GPU that has to do this run, if any.
    #[inline]
    fn gpu_for<'a>(
        &'a self,
        inputs: &'a [Argument],
        outputs: &'a [ViewMut],
    ) -> Result<Option<&'a Gpu>> {
        match (&self.device.choice, resident(inputs, outputs)) {
            (Choice::Gpu(gpu), _) | (Choice::Auto, Some(gpu)) => Ok(Some(gpu)),
            (Choice::Cpu, Some(gpu)) => {
                reject!("an array is on {}, but the kernel is for the CPU", gpu.name())
            }
            (_, None) => Ok(None),
        }
    }
}

/// The GPU of the first array that is on one.
#[inline]
fn resident<'a>(inputs: &'a [Argument], outputs: &'a [ViewMut]) -> Option<&'a Gpu> {
    let mut arrays = inputs
        .iter()
        .filter_map(|input| input.array())
        .chain(outputs.iter().map(|output| &output.0));
    arrays.find_map(|view| Some(view.buffer()?.0.gpu()))
}

/// The bytes to skip of the caller's scratch memory, which starts at `address`, to have `bytes`
/// aligned ones.
fn aligned_scratch(given: &ViewMut, address: u64, bytes: u64) -> Result<u64> {
    let skip = address.wrapping_neg() % 16;
    let len = given.0.bytes().len() as u64;
    if !given.layout().is_row_major() || given.dtype() == DType::Bool || len < skip + bytes {
        reject!(
            "the scratch memory must be a dense array of numbers with {} bytes; it has {len}",
            bytes + 16
        );
    }
    Ok(skip)
}
