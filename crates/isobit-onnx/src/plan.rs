//! What a segment does for inputs of one description: kernels, loops of a kernel, and reads.

use isobit::{DType, Device, Input, Kernel, Layout};
use isobit_ir::Graph;

use crate::datum::Array;
use crate::error::{Error, Result};
use crate::known::{Known, Origin};

/// The most elements of each array of a kernel on integers that stays on the host. Such work is on
/// counters and shapes, which the host is about to read.
const MOST_KEPT_ON_HOST: u64 = 16;

/// An array that a plan can name.
#[derive(Clone)]
pub enum Source {
    /// One of the arrays in the segment's inputs.
    Argument(usize),
    /// One that the plan holds.
    Table(Array<'static>),
    /// One that an earlier action has made.
    Made(usize),
}

/// Some elements of an array.
pub struct Part {
    pub source: Source,
    pub offset: i64,
    pub layout: Layout,
}

/// A kernel with its arguments.
pub struct Launch {
    pub kernel: Kernel,
    /// The same for the host, if it is tiny and `kernel` is for a GPU.
    pub on_host: Option<Kernel>,
    /// One for each input of the kernel that it reads.
    pub arguments: Vec<Option<Source>>,
    pub outputs: Vec<(DType, Layout)>,
}

/// When a [`Repeat`] ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    AtLastPosition,
    /// There, or once the first carried value is false.
    OnceFalse,
}

/// A kernel that runs for each position of some arrays' first axis. It makes the carried values,
/// then a position of each sequence, and then the stacked results.
pub struct Repeat {
    /// The first values that are carried, in C order.
    pub carried: Vec<Part>,
    pub sequences: Vec<Part>,
    pub count: u64,
    pub is_reversed: bool,
    pub ending: Ending,
    /// Its outputs are the next carried values and then the results.
    pub step: Launch,
    pub stacked: Vec<(DType, Layout)>,
}

pub enum Action {
    /// It makes the kernel's outputs.
    Launch(Launch),
    Repeat(Repeat),
}

/// An output of a segment.
pub enum Outcome {
    Array(Part),
    Known(Known, Origin),
    Sequence(Vec<Outcome>),
}

#[allow(clippy::large_enum_variant, reason = "a plan has one")]
pub enum End {
    Outcomes(Vec<Outcome>),
    /// These elements decide the plan for the rest.
    Read(Part),
}

pub struct Plan {
    pub actions: Vec<Action>,
    pub end: End,
}

/// An error in a segment, and the place there of the node at fault, if that is known.
pub struct Fault {
    pub node: Option<usize>,
    pub error: Error,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { node: None, error }
    }
}

impl From<isobit::Error> for Fault {
    fn from(error: isobit::Error) -> Self {
        let node = match &error {
            isobit::Error::Formula(error) => {
                error.place.as_ref().filter(|place| place.0.is_empty()).map(|place| place.1.start)
            }
            _ => None,
        };
        Self { node, error: error.into() }
    }
}

impl Launch {
    /// `source` gives the array for the graph's input with a number.
    pub fn new(
        graph: Graph,
        source: impl Fn(usize) -> Result<Source>,
        device: &Device,
    ) -> Result<Self> {
        let argument = |(index, input): (usize, &Input)| {
            matches!(input, Input::Array(..)).then(|| source(index)).transpose()
        };
        let arguments = graph.inputs().iter().enumerate().map(argument).collect::<Result<_>>()?;
        let outputs = graph.outputs().iter();
        let outputs = outputs.map(|output| Ok((output.dtype, Layout::row_major(&output.shape)?)));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;

        let is_tiny = |dtype: &DType, layout: &Layout| {
            !dtype.is_float() && layout.size() <= MOST_KEPT_ON_HOST
        };
        let stays_on_host = device.gpu().is_some()
            && outputs.iter().all(|(dtype, layout)| is_tiny(dtype, layout))
            && graph.inputs().iter().all(|input| match input {
                Input::Array(dtype, layout) => is_tiny(dtype, layout),
                Input::Scalar(_) => true,
            });
        let on_host = stays_on_host.then(|| Kernel::from_graph(graph.clone(), &device.host()));
        Ok(Self { kernel: Kernel::from_graph(graph, device), on_host, arguments, outputs })
    }
}

impl Plan {
    /// Its kernels that a GPU will have to compile, or find in a cache.
    pub fn unprepared(&self) -> impl Iterator<Item = &Kernel> {
        let launches = self.actions.iter().map(|action| match action {
            Action::Launch(launch) => launch,
            Action::Repeat(repeat) => &repeat.step,
        });
        let kernels = launches.filter(|launch| launch.on_host.is_none()).map(|own| &own.kernel);
        kernels.filter(|kernel| !kernel.is_prepared())
    }

    /// The bytes of the arrays that its kernels make.
    pub fn bytes_made(&self) -> u64 {
        let outputs = self.actions.iter().flat_map(|action| match action {
            Action::Launch(launch) => &launch.outputs,
            Action::Repeat(repeat) => &repeat.stacked,
        });
        let bytes =
            outputs.map(|(dtype, layout)| layout.size().saturating_mul(dtype.size() as u64));
        bytes.fold(0, u64::saturating_add)
    }
}
