//! Where kernels run.

use isobit_cpu::{Compile, Cpu, Isa};
use isobit_gpu::{Api, Gpu};

use crate::error::{Result, reject};

/// The most threads that a run uses, whatever is asked for.
const MOST_THREADS: usize = 1024;

/// A processor, a GPU, or the choice between them. No choice changes a result.
#[derive(Clone, Debug)]
pub struct Device {
    /// How the host runs kernels; for a GPU, those that pack and unpack its arrays.
    pub(crate) cpu: Cpu,
    pub(crate) choice: Choice,
}

#[derive(Clone, Debug)]
pub(crate) enum Choice {
    Auto,
    Cpu,
    Gpu(Gpu),
}

impl Default for Device {
    fn default() -> Self {
        Self::auto()
    }
}

impl From<Gpu> for Device {
    fn from(gpu: Gpu) -> Self {
        Self { choice: Choice::Gpu(gpu), ..Self::cpu() }
    }
}

impl From<Isa> for Device {
    fn from(isa: Isa) -> Self {
        Self { cpu: Cpu::new(isa), choice: Choice::Cpu }
    }
}

impl Device {
    /// For each run, the device that its arrays are on; for host arrays, the one that is estimated
    /// to finish first, with start-up and transfers.
    pub fn auto() -> Self {
        Self { choice: Choice::Auto, ..Self::cpu() }
    }

    /// Whether it is [`auto`](Self::auto), and so chooses a device for each run.
    pub fn is_auto(&self) -> bool {
        matches!(self.choice, Choice::Auto)
    }

    /// The processor, with its best instruction set and all its cores.
    pub fn cpu() -> Self {
        Isa::best().into()
    }

    /// `auto`, `cpu`, `cpu:avx512`, `cpu:avx2`, `cpu:neon`, `cpu:scalar`, `opencl[:N]` or `cuda[:N]`.
    pub fn open(name: &str) -> Result<Self> {
        if let Err(setting) = Compile::from_environment() {
            reject!("ISOBIT_COMPILE is `{setting}`, but it can only be auto, always or never");
        }
        let lower = name.trim().to_ascii_lowercase();
        let (kind, detail) =
            lower.split_once(':').map_or((&*lower, None), |(kind, detail)| (kind, Some(detail)));
        let api = [Api::Cuda, Api::OpenCl].into_iter().find(|api| api.name() == kind);
        let unusable = |why: String| {
            isobit_gpu::Error::Other(format!("the device `{name}` cannot be used: {why}")).into()
        };
        match (kind, detail, api, detail.unwrap_or("0").parse()) {
            ("auto", None, ..) => Ok(Self::auto()),
            ("cpu", None, ..) => Ok(Self::cpu()),
            ("cpu", Some(isa @ ("avx512" | "avx2" | "neon" | "scalar")), ..) => {
                let found = Isa::available().find(|each| each.name() == isa);
                found
                    .map(Self::from)
                    .ok_or_else(|| unusable("this processor lacks those instructions".into()))
            }
            (.., Some(api), Ok(index)) => {
                Gpu::open(api, index).map(Self::from).map_err(|why| unusable(why.to_string()))
            }
            _ => reject!(
                "`{name}` is not a device; the names are auto, cpu, cpu:avx512, cpu:avx2, cpu:neon, \
                 cpu:scalar, opencl[:N] and cuda[:N]"
            ),
        }
    }

    /// The device that `ISOBIT_DEVICE` names, or else [`Device::auto`].
    pub fn from_environment() -> Result<Self> {
        match std::env::var_os("ISOBIT_DEVICE").filter(|name| !name.is_empty()) {
            Some(name) => Self::open(&name.to_string_lossy()),
            None => Self::open("auto"),
        }
    }

    /// Opens every device. Each is given by name, with the reason if it cannot be used.
    pub fn all() -> Vec<(String, Result<Self>)> {
        let mut all: Vec<_> =
            Isa::available().map(Self::from).map(|cpu| (cpu.name(), Ok(cpu))).collect();
        for api in [Api::Cuda, Api::OpenCl] {
            // With none, opening the first says why.
            for index in 0..api.count().unwrap_or(0).max(1) {
                let opened = Gpu::open(api, index).map(Self::from).map_err(Into::into);
                all.push((format!("{}:{index}", api.name()), opened));
            }
        }
        all
    }

    /// The same with at most this many host threads in a run, the caller's included. 0 is one a core.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.cpu.threads =
            if threads == 0 { Cpu::new(self.cpu.isa).threads } else { threads.min(MOST_THREADS) };
        self
    }

    /// The same with a choice of when the host generates machine code, in the place of `ISOBIT_COMPILE`.
    pub fn with_compile(mut self, compile: Compile) -> Self {
        self.cpu.compile = compile;
        self
    }

    /// The same with rare paths made common, for tests.
    #[doc(hidden)]
    pub fn stressed(mut self) -> Self {
        match &mut self.choice {
            Choice::Gpu(gpu) => *gpu = gpu.stressed(),
            _ => self.cpu.stressed = true,
        }
        self
    }

    /// The most host threads in a run.
    pub fn threads(&self) -> usize {
        self.cpu.threads
    }

    /// The instruction set that the host uses.
    pub fn isa(&self) -> Isa {
        self.cpu.isa
    }

    /// The GPU, if this is one.
    pub fn gpu(&self) -> Option<&Gpu> {
        match &self.choice {
            Choice::Gpu(gpu) => Some(gpu),
            _ => None,
        }
    }

    /// The host's side of this device: the processor, with the same instructions and threads.
    pub fn host(&self) -> Self {
        Self { cpu: self.cpu, choice: Choice::Cpu }
    }

    /// The name that [`Device::open`] takes.
    pub fn name(&self) -> String {
        match &self.choice {
            Choice::Auto => "auto".into(),
            Choice::Cpu => format!("cpu:{}", self.cpu.isa.name()),
            Choice::Gpu(gpu) => gpu.name(),
        }
    }

    /// What it is, in a line.
    pub fn description(&self) -> String {
        let Some(info) = self.gpu().map(Gpu::info) else {
            return format!(
                "{} thread{}",
                self.threads(),
                if self.threads() == 1 { "" } else { "s" }
            );
        };
        let gib = info.memory as f64 / f64::from(1 << 30);
        let lack = if info.f64 { "" } else { ", no f64" };
        format!("{}, {gib:.1} GiB{lack} ({})", info.model, info.version)
    }

    /// Waits for all the work that has been enqueued. The CPU has none.
    pub fn finish(&self) -> Result<()> {
        Ok(self.gpu().map_or(Ok(()), Gpu::finish)?)
    }
}
