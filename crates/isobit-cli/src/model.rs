//! `isobit run`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::bail;
use isobit::{Argument, Device, Kind, Scalar, Tensor, View};
use isobit_files::{Format, NpyWriter, NpzWriter, overwrites, write_array_as_text};
use isobit_ir::show_shape;
use isobit_onnx::{Model, Options, Results, RunOptions, Session, Timing, ValueInfo};
use sha2::{Digest, Sha256};

use crate::compute::Placement;
use crate::inputs::NamedInputs;
use crate::outcome::{print, tell, usage};

#[derive(clap::Args)]
pub struct RunArgs {
    /// An .onnx file. Given alone, a model that needs inputs is described
    model: PathBuf,

    /// NAME=FILE.npy, NAME=NUMBER, or FILE.npz for those of its arrays that the model takes
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,

    /// An .npz file; for one output also .npy, or - for text. Without it, the hashes are printed
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Compute only this output. It can be repeated
    #[arg(long, value_name = "NAME")]
    get: Vec<String>,

    /// Print the model's inputs, outputs, weights and operators, and run nothing
    #[arg(long, conflicts_with_all = ["inputs", "output", "get", "hash", "time", "explain"])]
    describe: bool,

    /// Print the SHA-256 of each output's bytes, and of them all
    #[arg(long)]
    hash: bool,

    /// Run twice, and print each stage's time to plan and then to run
    #[arg(long)]
    time: bool,

    /// Print the kernels of each stage
    #[arg(long)]
    explain: bool,

    /// The seed of random operators
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    placement: Placement,
}

/// How outputs are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Archive,
    Array,
    Text,
}

pub fn run(arguments: &RunArgs) -> anyhow::Result<()> {
    let target = arguments.output.as_deref().map(Target::of).transpose()?;
    let start = Instant::now();
    let model = Model::open(&arguments.model)?;
    let opening = start.elapsed();
    if arguments.describe || arguments.is_bare() && !model.inputs().is_empty() {
        return Ok(print(model.to_string().trim_end())?);
    }
    let names = arguments.output_names(&model);
    if target.is_some_and(|target| target != Target::Archive) && names.len() != 1 {
        let (count, listed) = (names.len(), names.join(", "));
        bail!("there are {count} outputs ({listed}); write an .npz file, or choose one with --get");
    }

    let declared: Vec<_> = model.inputs().iter().chain(model.overridable()).collect();
    let words: Vec<_> = arguments.inputs.iter().map(String::as_str).collect();
    let taken = declared.iter().map(|input| input.name.as_str()).collect();
    let inputs = NamedInputs::open(&words, &taken)?;
    let mut arrays = Vec::new();
    let mut numbers = Vec::new();
    for (name, argument) in inputs.given()? {
        match argument {
            Argument::Scalar(number) => {
                let input = declared.iter().copied().find(|input| input.name == name);
                numbers.push((name, as_tensor(name, number, input)?));
            }
            Argument::Array(view) => arrays.push((name, view)),
            Argument::Output(_) => unreachable!("a command line names no output as an input"),
        }
    }
    let feeds: Vec<(_, View)> =
        arrays.into_iter().chain(numbers.iter().map(|(name, x)| (*name, x.view()))).collect();

    let options = Options { device: arguments.placement.device()?, seed: arguments.seed };
    let session = Session::new(&model, &options)?;
    let run = |timings: Option<&mut Vec<Timing>>| {
        let outputs = Some(&names[..]);
        let results = Results::Host;
        session
            .run_with(&feeds, &mut RunOptions { outputs, results, timings, ..Default::default() })
    };
    let mut first = Vec::new();
    let outputs = run((arguments.time || arguments.explain).then_some(&mut first))?;
    // Standard output may be taken by the results.
    let report = |line: String| match target {
        Some(Target::Text) => {
            tell(line);
            Ok(())
        }
        _ => print(line),
    };
    if arguments.explain {
        let explained = |each: &Timing| format!("{}\n{}", each.stage, each.explanation);
        first.iter().map(explained).try_for_each(report)?;
    }
    if arguments.time {
        let mut second = Vec::new();
        run(Some(&mut second))?;
        times(opening, &first, &second).into_iter().try_for_each(report)?;
    }
    if let Some((path, target)) = arguments.output.as_deref().zip(target) {
        target.write(path, &names, &outputs, &inputs.archives)?;
    }
    if arguments.hash || target.is_none() {
        hashes(&names, &outputs).into_iter().try_for_each(report)?;
    }
    Ok(())
}

impl RunArgs {
    /// Whether nothing asks for a run.
    fn is_bare(&self) -> bool {
        let has_names = !self.inputs.is_empty() || !self.get.is_empty() || self.output.is_some();
        !(has_names || self.hash || self.time || self.explain)
    }

    fn output_names<'a>(&'a self, model: &'a Model) -> Vec<&'a str> {
        let mut names: Vec<_> = self.get.iter().map(String::as_str).collect();
        if names.is_empty() {
            names.extend(model.outputs().iter().map(|output| output.name.as_str()));
        }
        let mut seen = HashSet::new();
        names.retain(|&name| seen.insert(name));
        names
    }
}

/// A number as the one element of an input, with its declared type and number of axes.
fn as_tensor(name: &str, number: Scalar, input: Option<&ValueInfo>) -> anyhow::Result<Tensor> {
    let rank = input.and_then(|input| input.shape.as_ref()).map_or(0, Vec::len);
    let formula = match input.and_then(|input| input.dtype) {
        Some(dtype) => {
            let (least, greatest) = dtype.range();
            let fits = match number {
                Scalar::Bool(_) => true,
                Scalar::Complex(..) => false,
                _ if dtype.kind() == Kind::Float => true,
                Scalar::Int(whole) => (least..=greatest).contains(&whole),
                Scalar::Float(_) => false,
            };
            if !fits {
                bail!("`{name}` takes {dtype}, which does not hold the number that is given");
            }
            format!("reshape({dtype}(x), {:?})", vec![1; rank])
        }
        None => "x".into(),
    };
    Ok(isobit::evaluate(&formula, &[("x", number.into())], &Device::cpu())?.remove(0))
}

fn bytes(output: &Tensor) -> &[u8] {
    output.bytes().expect("the run leaves its results on the host")
}

impl Target {
    fn of(path: &Path) -> anyhow::Result<Self> {
        match Format::of(path) {
            Some(Format::Npz) => Ok(Self::Archive),
            Some(Format::Npy) => Ok(Self::Array),
            None if path == "-" => Ok(Self::Text),
            _ => Err(usage("the output is an .npz or .npy file, or - for text")),
        }
    }

    /// An archive that is one of the `inputs` keeps its other arrays.
    fn write(
        self,
        path: &Path,
        names: &[&str],
        outputs: &[Tensor],
        inputs: &[PathBuf],
    ) -> isobit_files::Result<()> {
        let shape = |output: &Tensor| -> Vec<_> {
            output.shape().iter().map(|&extent| extent as usize).collect()
        };
        match (self, outputs) {
            (Self::Text, [only]) => {
                write_array_as_text(path, only.dtype(), &shape(only), bytes(only))
            }
            (Self::Array, [only]) => {
                let mut writer = NpyWriter::create(path, only.dtype(), &shape(only))?;
                writer.bytes_mut().copy_from_slice(bytes(only));
                writer.commit()
            }
            _ => {
                let is_input = inputs.iter().any(|input| overwrites(path, input));
                let start = if is_input { NpzWriter::update } else { NpzWriter::create };
                let mut writer = start(path)?;
                for (name, output) in names.iter().zip(outputs) {
                    writer.add(name, output.dtype(), &shape(output), bytes(output))?;
                }
                writer.commit()
            }
        }
    }
}

/// A line for each output, and with several one for all their bytes in order.
fn hashes(names: &[&str], outputs: &[Tensor]) -> Vec<String> {
    let line = |(name, output): (&&str, &Tensor)| {
        let hash = Sha256::digest(bytes(output));
        format!("{hash:x}  {name}, {} {}", output.dtype(), show_shape(&output.shape()))
    };
    let mut lines: Vec<_> = names.iter().zip(outputs).map(line).collect();
    if outputs.len() > 1 {
        let whole = outputs.iter().map(bytes).fold(Sha256::new(), Digest::chain_update);
        lines.push(format!("{:x}  all outputs", whole.finalize()));
    }
    lines
}

/// A table of each stage's planning in the first run, and its running in the second.
fn times(opening: Duration, first: &[Timing], second: &[Timing]) -> Vec<String> {
    let line = |planning: Duration, running: Duration, stage: &str| {
        let [planning, running] = [planning, running].map(|time| time.as_secs_f64() * 1e3);
        format!("{planning:10.3}{running:10.3}  {stage}")
    };
    let mut lines = vec![format!("{:>10}{:>10}  stage", "plan, ms", "run, ms")];
    lines.push(line(opening, Duration::ZERO, "opening the model"));
    let stages = first.iter().zip(second);
    lines.extend(stages.map(|(first, second)| line(first.planning, second.running, &first.stage)));
    let planning = opening + first.iter().map(|each| each.planning).sum();
    lines.push(line(planning, second.iter().map(|each| each.running).sum(), "total"));
    lines
}
