//! Choosing a device for host arrays.
//!
//! Estimates rule out a GPU that cannot win, and take one at once where it repays its start-up in a
//! single run. Between the two, a kernel stays on the CPU until the time that a GPU might have saved
//! equals that start-up. Then it tries the GPU, and keeps whichever it has measured to be faster.

use std::time::Duration;

use isobit_cpu::Cpu;
use isobit_gpu::{Api, Gpu};
use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::Stage;
use isobit_simd::Simd;
use isobit_threads::{Mutex, MutexGuard, Pace};

/// Units of `Stage::cost` a second, on one core with AVX-512 and on a GPU.
const CORE_RATE: f64 = 6e10;
const GPU_RATE: f64 = 1e13;
/// Bytes a second that one core moves, that all together do, and that reach a GPU.
const CORE_BANDWIDTH: f64 = 1.5e10;
const HOST_BANDWIDTH: f64 = 1e11;
const LINK_BANDWIDTH: f64 = 3e10;
/// The places that keep a GPU busy. Fewer, such as one lane with a long loop, take as long.
const FILLED: u64 = 1 << 15;
/// Seconds to open a GPU, to compile a stage, and for the least run with transfers.
const OPENING: f64 = 0.4;
const COMPILING: f64 = 0.05;
const LATENCY: f64 = 1e-4;
/// Seconds to compile each step of a stage. NVRTC takes 50 s over a workbook's model of 33,000 steps.
const COMPILING_STEP: f64 = 1.5e-3;
/// The runs on a GPU before it is judged. The first also compiles.
const TIMED_RUNS: u32 = 3;

/// Asks an instruction set how many f32 its registers hold.
struct F32Lanes;

impl isobit_simd::Kernel for F32Lanes {
    type Output = usize;
    #[inline(always)]
    fn run<Single: Simd, Double: Simd>(self) -> usize {
        Single::LANES
    }
}

/// What one core takes, if the arrays are in its cache.
fn computing_seconds(stage: &Stage, cpu: &Cpu) -> f64 {
    // Against AVX-512. Narrow units lose less than their width, as cores have more of them.
    let slowdown = match cpu.isa.run(F32Lanes) {
        16.. => 1.0,
        8.. => 2.0,
        4.. => 3.0,
        _ => 12.0,
    };
    stage.size() as f64 * stage.cost() as f64 * slowdown / CORE_RATE
}

fn cpu_seconds(stage: &Stage, cpu: &Cpu) -> f64 {
    let threads = cpu.threads as f64;
    let moving = stage.traffic() as f64 / (CORE_BANDWIDTH * threads).min(HOST_BANDWIDTH);
    moving.max(computing_seconds(stage, cpu) / threads)
}

/// What chooses the threads of a plan's runs on the CPU, if they are brief. A loop's time depends on
/// its data, so no plan with one is taken to be.
pub fn pace(plan: &Plan, cpu: &Cpu) -> Option<Pace> {
    if cpu.threads == 1 || cpu.stressed || plan.stages.iter().any(|stage| stage.code.has_control())
    {
        return None;
    }
    let seconds = plan.stages.iter().map(|stage| computing_seconds(stage, cpu)).sum();
    Pace::new(Duration::try_from_secs_f64(seconds).ok()?)
}

/// A run on a GPU that is open and has its kernels.
fn gpu_seconds(plan: &Plan) -> f64 {
    let mut sizes = std::collections::BTreeMap::new();
    for access in plan.stages.iter().flat_map(|stage| stage.loads.iter().chain(&stage.stores)) {
        if matches!(access.buffer, Buffer::Input(_) | Buffer::Output(_)) {
            let size = sizes.entry((access.buffer, access.offset)).or_insert(0);
            *size = access.bytes().max(*size);
        }
    }
    let work = |stage: &Stage| stage.size().max(FILLED) as f64 * stage.cost() as f64;
    let bytes: f64 = sizes.values().map(|&bytes| bytes as f64).sum();
    LATENCY + bytes / LINK_BANDWIDTH + plan.stages.iter().map(work).sum::<f64>() / GPU_RATE
}

/// What is known of one plan's times, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
struct RunTimes {
    /// Each is an estimate until it has been measured, and then the least measurement.
    on_cpu: f64,
    on_gpu: f64,
    compiling: f64,
    cpu_runs: u32,
    gpu_runs: u32,
    /// What the runs on the CPU might have saved.
    missed: f64,
}

impl RunTimes {
    fn favour_gpu(&self, is_open: bool) -> bool {
        let start_up = self.compiling + if is_open { 0.0 } else { OPENING };
        match self.gpu_runs {
            _ if self.on_gpu.is_infinite() => false,
            0 => self.missed + self.on_cpu - self.on_gpu > start_up,
            1..TIMED_RUNS => true,
            // An estimate that the GPU does not beat twice over is worth measuring.
            _ => self.on_gpu * if self.cpu_runs < 2 { 2.0 } else { 1.0 } < self.on_cpu,
        }
    }

    fn record(&mut self, on_gpu: bool, seconds: f64) {
        let (time, runs) = if on_gpu {
            (&mut self.on_gpu, &mut self.gpu_runs)
        } else {
            (&mut self.on_cpu, &mut self.cpu_runs)
        };
        *time = if *runs == 0 { seconds } else { time.min(seconds) };
        *runs = runs.saturating_add(1);
        self.missed += (self.on_cpu - self.on_gpu).max(0.0);
    }
}

/// The choice for one plan, where a GPU might win.
pub struct AutoChoice(Mutex<RunTimes>);

impl AutoChoice {
    /// The choice, unless a GPU has no chance; and the reason in words.
    pub fn new(plan: &Plan, cpu: &Cpu) -> (Option<Self>, impl Fn() -> String + use<>) {
        let on_cpu: f64 = plan.stages.iter().map(|stage| cpu_seconds(stage, cpu)).sum();
        let for_host = plan.stages.iter().filter(|stage| stage.is_for_host());
        let on_gpu = gpu_seconds(plan) + for_host.map(|stage| cpu_seconds(stage, cpu)).sum::<f64>();
        let steps: usize = plan.stages.iter().map(|stage| stage.code.steps.len()).sum();
        let compiling = COMPILING * plan.stages.len() as f64 + COMPILING_STEP * steps as f64;
        let times = RunTimes { on_cpu, on_gpu, compiling, cpu_runs: 0, gpu_runs: 0, missed: 0.0 };
        let reason = move || {
            let [cpu, gpu, start_up] =
                [on_cpu, on_gpu, OPENING + compiling].map(|seconds| 1e3 * seconds);
            format!(
                "about {cpu:.3} ms on the CPU; a GPU, if there is one, about {gpu:.1} ms with transfers, after {start_up:.0} ms of start-up"
            )
        };
        // The estimate for the CPU can be low by a factor of two.
        ((on_gpu < 2.0 * on_cpu).then(|| Self(Mutex::new(times))), reason)
    }

    fn times(&self) -> MutexGuard<'_, RunTimes> {
        self.0.lock()
    }

    /// The GPU for the next run, if it is to be one.
    pub fn gpu(&self) -> Option<Gpu> {
        let apis = [Api::Cuda, Api::OpenCl];
        if !self.times().favour_gpu(apis.iter().any(|&api| Gpu::was_opened(api, 0))) {
            return None;
        }
        let open = |api: Api| {
            (Gpu::was_opened(api, 0) || api.has_gpu()).then(|| Gpu::open(api, 0).ok())?
        };
        let gpu = apis.into_iter().filter_map(open).find(|gpu| gpu.info().is_gpu);
        if gpu.is_none() {
            self.give_up();
        }
        gpu
    }

    /// Notes how long a run took.
    pub fn record(&self, on_gpu: bool, time: Duration) {
        self.times().record(on_gpu, time.as_secs_f64());
    }

    /// Keeps to the CPU from now on.
    pub fn give_up(&self) {
        self.times().on_gpu = f64::INFINITY;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The devices of 40 runs (`c` or `G`), from the estimates and the true times.
    fn choices(estimates: [f64; 2], times: [f64; 2]) -> String {
        let [on_cpu, on_gpu] = estimates;
        let mut known =
            RunTimes { on_cpu, on_gpu, compiling: 0.05, cpu_runs: 0, gpu_runs: 0, missed: 0.0 };
        let run = |_| {
            let on_gpu = known.favour_gpu(false);
            let start_up = if on_gpu && known.gpu_runs == 0 { 0.45 } else { 0.0 };
            known.record(on_gpu, times[usize::from(on_gpu)] + start_up);
            if on_gpu { 'G' } else { 'c' }
        };
        (0..40).map(run).collect()
    }

    #[test]
    fn the_faster_device_wins_once_start_up_is_repaid() {
        let runs = |parts: &[(&str, usize)]| {
            parts.iter().map(|(device, count)| device.repeat(*count)).collect::<String>()
        };
        assert_eq!(choices([9.0, 1.0], [9.0, 1.0]), runs(&[("G", 40)]));
        assert_eq!(choices([0.05, 0.01], [0.05, 0.01]), runs(&[("c", 11), ("G", 29)]));
        assert_eq!(choices([0.05, 0.01], [0.05, 0.2]), runs(&[("c", 11), ("G", 3), ("c", 26)]));
        assert_eq!(choices([2.0, 1.0], [0.5, 1.5]), runs(&[("G", 3), ("c", 37)]));
        assert_eq!(choices([0.002, 0.001], [0.002, 0.001]), runs(&[("c", 40)]));
    }
}
