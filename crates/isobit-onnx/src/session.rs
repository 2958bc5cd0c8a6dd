//! Validate, configure, run.

use std::sync::{Arc, OnceLock};

use isobit::gpu::Gpu;
use isobit::{DType, Device, Input, Layout, Tensor, View};
use isobit_ir::nearest;
use isobit_threads::Cache;

use crate::datum::{Array, Datum, Home};
use crate::error::{Result, fail};
use crate::model::{Dimension, Model, ValueInfo};
use crate::program::{Constants, Program};
use crate::run::{Clock, Context, MAX_ITERATIONS, Machine, Purpose, Timing};

/// The sets of requested outputs, and of overridden initializers, that keep their programs.
const KEPT_PROGRAMS: usize = 16;
const KEPT_VARIANTS: usize = 4;

/// How to open a session.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where it runs. [`Device::auto`] is the GPU that a feed is on, and otherwise the CPU.
    pub device: Device,
    /// The seed of random operators. Runs with one seed give the same bits.
    pub seed: u64,
}

/// Where a run leaves its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Results {
    /// On the GPU if a feed is there, and otherwise on the host.
    #[default]
    LikeFeeds,
    /// On the host.
    Host,
    /// Where it ran. On a GPU, the run then only enqueues, unless it has to read or check a value.
    Device,
}

/// What a run may be given besides its feeds.
#[derive(Default)]
pub struct RunOptions<'a> {
    /// The outputs to give, in this order, in the place of all. Only what they need is computed.
    pub outputs: Option<&'a [&'a str]>,
    /// Asked now and then on the calling thread; true ends the run with an error.
    pub interrupt: Option<&'a dyn Fn() -> bool>,
    /// In the place of [`Options::seed`].
    pub seed: Option<u64>,
    /// In the place of [`MAX_ITERATIONS`].
    pub max_iterations: Option<u64>,
    /// Where the results go.
    pub results: Results,
    /// A list that each stage's time is added to. On a GPU, the run then waits after each stage.
    pub timings: Option<&'a mut Vec<Timing>>,
}

/// The model with some of its initializers replaced by feeds.
struct Variant {
    /// Their places among the inputs.
    overridden: Vec<usize>,
    constants: Constants,
    /// Each with the places of its outputs.
    programs: Cache<(Vec<usize>, Arc<Program>)>,
}

/// A model made ready for a device. It can be run from many threads at once.
///
/// Feeds may change their shapes between runs. The first run of each shape plans it, and neither
/// packs nor sends the weights again.
pub struct Session {
    model: Model,
    options: Options,
    /// For `auto`, the GPU that holds its weights.
    gpu: OnceLock<Device>,
    plain: Arc<Variant>,
    others: Cache<Arc<Variant>>,
}

impl Variant {
    fn new(model: &Model, overridden: Vec<usize>, host: &Device) -> Arc<Self> {
        let constants = Constants::new(model, &overridden, host);
        Arc::new(Self { overridden, constants, programs: Cache::new(KEPT_PROGRAMS) })
    }

    fn program(&self, model: &Model, wanted: Vec<usize>) -> Result<Arc<Program>> {
        let found = self.programs.find(|(own, program)| (*own == wanted).then(|| program.clone()));
        if let Some(program) = found {
            return Ok(program);
        }
        let program = Arc::new(Program::new(model, &self.constants, &wanted)?);
        self.programs.insert((wanted, program.clone()));
        Ok(program)
    }
}

impl Model {
    /// Checks the model against descriptions of its inputs, and infers its outputs. It needs no data
    /// and no device. An output whose shape depends on data, or on a loop, stays as it is declared.
    pub fn validate(&self, inputs: &[(&str, Input)]) -> Result<Vec<ValueInfo>> {
        let options = Options { device: Device::cpu(), seed: 0 };
        Session::new(self, &options)?.infer(inputs, Purpose::Validate)
    }
}

impl Session {
    /// A session that learns the shapes of its feeds when it is run.
    pub fn new(model: &Model, options: &Options) -> Result<Self> {
        model.check_files()?;
        let plain = Variant::new(model, Vec::new(), &options.device.host());
        plain.program(model, (0..model.outputs().len()).collect())?;
        Ok(Self {
            model: model.clone(),
            options: options.clone(),
            gpu: OnceLock::new(),
            plain,
            others: Cache::new(KEPT_VARIANTS),
        })
    }

    /// Validates the model, and prepares it for these inputs. On a GPU that compiles it.
    pub fn configure(model: &Model, inputs: &[(&str, Input)], options: &Options) -> Result<Self> {
        let session = Self::new(model, options)?;
        session.infer(inputs, Purpose::Configure)?;
        Ok(session)
    }

    /// Its model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The device that it was opened for.
    pub fn device(&self) -> &Device {
        &self.options.device
    }

    /// All the outputs, in C order, for feeds on the host or on the GPU.
    pub fn run(&self, feeds: &[(&str, View)]) -> Result<Vec<Tensor>> {
        self.run_with(feeds, &mut RunOptions::default())
    }

    /// [`Session::run`] with options.
    pub fn run_with(
        &self,
        feeds: &[(&str, View)],
        options: &mut RunOptions,
    ) -> Result<Vec<Tensor>> {
        self.model.check_files()?;
        let wanted = self.output_places(options.outputs)?;
        let device = self.device_for(feeds)?;
        let fed = |(name, view): &(&str, View)| self.input_place(name, view.dtype(), view.layout());
        let places = feeds.iter().map(fed).collect::<Result<Vec<_>>>()?;
        let arrays = feeds.iter().map(|(_, view)| feed(view, &device));
        let (variant, inputs) = self.bind(places, arrays)?;
        let program = variant.program(&self.model, wanted)?;

        let clock = options.timings.is_some().then(Clock::default);
        let context = Context {
            interrupt: options.interrupt,
            clock: clock.as_ref(),
            ..Context::new(&device)
        };
        let seed = options.seed.unwrap_or(self.options.seed);
        let iterations = options.max_iterations.unwrap_or(MAX_ITERATIONS);
        let outputs = Machine::new(&program, &context, seed, iterations).run(inputs)?;
        if let (Some(timings), Some(clock)) = (&mut options.timings, &clock) {
            timings.append(&mut clock.timings.borrow_mut());
        }

        let stays = match options.results {
            Results::LikeFeeds => feeds.iter().any(|(_, view)| view.buffer().is_some()),
            Results::Host => false,
            Results::Device => true,
        };
        let place = if stays { &device } else { &context.host };
        let outputs = outputs.into_iter().flatten().zip(&program.main.output_infos);
        outputs.map(|(output, info)| result(output, info, &device, place)).collect()
    }

    fn infer(&self, inputs: &[(&str, Input)], purpose: Purpose) -> Result<Vec<ValueInfo>> {
        let mut places = Vec::new();
        let mut arrays = Vec::new();
        for (name, input) in inputs {
            let Input::Array(dtype, layout) = input else {
                fail!(Argument, "the input `{name}` must be an array, and not a weak number")
            };
            places.push(self.input_place(name, *dtype, layout)?);
            arrays.push(Ok(Array::new(Home::Absent, *dtype, tidied(layout)?)));
        }
        let (variant, inputs) = self.bind(places, arrays)?;
        let program = variant.program(&self.model, self.output_places(None)?)?;
        let device = self.device_for(&[])?;
        let context = Context { purpose, ..Context::new(&device) };
        let outputs = Machine::new(&program, &context, 0, 0).run(inputs)?;
        let inferred = |(output, declared): (Option<Datum>, &ValueInfo)| {
            let Some(output) = output else { return Ok(declared.clone()) };
            let (dtype, shape) = output.type_and_shape()?;
            let shape = shape.into_iter().map(Dimension::Fixed).collect();
            Ok(ValueInfo { name: declared.name.clone(), dtype: Some(dtype), shape: Some(shape) })
        };
        outputs.into_iter().zip(self.model.outputs()).map(inferred).collect()
    }

    fn output_places(&self, names: Option<&[&str]>) -> Result<Vec<usize>> {
        let outputs = self.model.outputs();
        let place = |name: &&str| match outputs.iter().position(|info| info.name == *name) {
            Some(place) => Ok(place),
            None => fail!(Argument, "{}", no_such("output", name, outputs)),
        };
        names.map_or_else(
            || Ok((0..outputs.len()).collect()),
            |names| names.iter().map(place).collect(),
        )
    }

    /// The place of an input that such an array may be.
    fn input_place(&self, name: &str, dtype: DType, layout: &Layout) -> Result<usize> {
        let Some(&place) = self.model.0.input_places.get(name) else {
            fail!(Argument, "{}", no_such("input", name, self.model.inputs()))
        };
        if dtype.real() != dtype {
            fail!(Argument, "the input `{name}` is complex, which is not supported");
        }
        self.model.0.inputs[place].check(dtype, &layout.shape()).map(|()| place)
    }

    /// The variant for arrays at these places among the inputs, and the value of each input.
    fn bind<'a>(
        &self,
        mut places: Vec<usize>,
        arrays: impl IntoIterator<Item = Result<Array<'a>>>,
    ) -> Result<(Arc<Variant>, Vec<Option<Datum<'a>>>)> {
        let model = &*self.model.0;
        let mut inputs = vec![None; model.inputs.len()];
        for (&place, array) in places.iter().zip(arrays) {
            if inputs[place].replace(Datum::Array(array?)).is_some() {
                fail!(Argument, "the input `{}` is given twice", model.inputs[place].name);
            }
        }
        let missing = self.model.inputs().iter().zip(&inputs).filter(|(_, input)| input.is_none());
        let missing: Vec<_> = missing.map(|(info, _)| info.to_string()).collect();
        if !missing.is_empty() {
            fail!(Argument, "the model needs a feed for {}", missing.join("; "));
        }
        places.retain(|&place| place >= model.required);
        if places.is_empty() {
            return Ok((self.plain.clone(), inputs));
        }
        places.sort_unstable();
        let found =
            self.others.find(|variant| (variant.overridden == places).then(|| variant.clone()));
        let variant = found.unwrap_or_else(|| {
            let variant = Variant::new(&self.model, places, &self.options.device.host());
            self.others.insert(variant.clone());
            variant
        });
        Ok((variant, inputs))
    }

    /// The device that a run on these feeds takes. On a GPU it has the queue of the first feed there,
    /// so that the run follows the work which made that feed.
    fn device_for(&self, feeds: &[(&str, View)]) -> Result<Device> {
        let own = &self.options.device;
        let on = |gpu: &Gpu| Device::from(gpu.for_changing_sizes()).with_threads(own.threads());
        let mut device = None;
        for (name, view) in feeds {
            let Some(gpu) = view.buffer().map(|(buffer, _)| buffer.gpu()) else { continue };
            let theirs = || on(gpu);
            let home = if own.is_auto() { self.gpu.get_or_init(theirs) } else { own };
            if !home.gpu().is_some_and(|ours| ours.shares_context(gpu)) {
                let there = gpu.name();
                let here = home.name();
                fail!(Argument, "the input `{name}` is on {there}, but the session runs on {here}");
            }
            device.get_or_insert_with(theirs);
        }
        let device = device.or_else(|| own.gpu().map(on));
        Ok(device.unwrap_or_else(|| if own.is_auto() { own.host() } else { own.clone() }))
    }
}

fn no_such(side: &str, name: &str, infos: &[ValueInfo]) -> String {
    let names: Vec<_> = infos.iter().map(|info| info.name.as_str()).collect();
    let advice = nearest(name, names.iter().copied());
    format!("the model has no {side} `{name}`; its {side}s are: {}{advice}", names.join(", "))
}

/// The same offsets in one form, if they are in C order. An axis of extent 1 may have any stride,
/// and each would need a plan.
fn tidied(layout: &Layout) -> Result<Layout> {
    Ok(if layout.is_row_major() { Layout::row_major(&layout.shape())? } else { layout.clone() })
}

fn feed<'a>(view: &'a View, device: &Device) -> Result<Array<'a>> {
    if device.gpu().is_some() && view.buffer().is_none() && !view.layout().is_row_major() {
        return Ok(Array::computed(view.to(device)?));
    }
    let layout = tidied(view.layout())?;
    Ok(Array::new(Home::Feed(view.rearranged(layout.clone(), 0)?), view.dtype(), layout))
}

/// An output of a run on `device`, as a tensor of its own at `place`.
fn result(output: Datum, info: &ValueInfo, device: &Device, place: &Device) -> Result<Tensor> {
    let name = &info.name;
    let array = output.into_array().map_err(|error| error.at(format!("the output `{name}`")))?;
    if let Some(declared) = info.dtype.filter(|&declared| declared != array.dtype) {
        let declared = declared.numpy_name();
        let own = array.dtype.numpy_name();
        fail!(Model, "the output `{name}` is declared as {declared}, but its node gives {own}");
    }
    let is_in_place = array.is_on_host() == place.gpu().is_none() && array.layout.is_row_major();
    let array = match is_in_place {
        true => match array.into_tensor() {
            Ok(tensor) => return Ok(tensor),
            Err(array) => array,
        },
        false => array,
    };
    let layout = Layout::row_major(&array.layout.shape())?;
    let mut tensor = Tensor::to_overwrite(array.dtype, layout, place)?;
    let is_on_host = array.is_on_host() && place.gpu().is_none();
    isobit::copy(&mut tensor.view_mut(), &array.view()?, if is_on_host { place } else { device })?;
    Ok(tensor)
}
