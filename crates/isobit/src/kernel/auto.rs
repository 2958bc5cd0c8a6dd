//! Choosing a device for host arrays, by estimated time. The figures need be right only to within a
//! factor of two: near the boundary, either choice is as good.

use isobit_cpu::Cpu;
use isobit_gpu::{Api, Gpu};
use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Stage};

/// Units of `Stage::cost` a second, on one core with AVX-512.
const CORE_RATE: f64 = 8e10;
/// Bytes a second that one core moves, and that all together do.
const CORE_BANDWIDTH: f64 = 2e10;
const HOST_BANDWIDTH: f64 = 1e11;
/// Units of `Stage::cost` a second, on one multiprocessor.
const UNIT_RATE: f64 = 1e11;
/// The places that keep a GPU busy. Fewer, such as one lane with a long loop, take as long.
const FILLED: u64 = 1 << 15;
/// Bytes a second between pageable memory and a GPU.
const LINK_BANDWIDTH: f64 = 6e9;
/// Seconds to open a GPU, and to compile or load a stage.
const OPENING: f64 = 0.4;
const COMPILING: f64 = 0.05;

fn cpu_seconds(stage: &Stage, cpu: &Cpu) -> f64 {
    let slowdown = match cpu.isa.name() {
        "avx512" => 1.0,
        "avx2" => 2.0,
        "neon" => 3.0,
        _ => 12.0,
    };
    let (threads, work) = (cpu.threads as f64, stage.size() as f64 * stage.cost() as f64);
    let moving = stage.traffic() as f64 / (CORE_BANDWIDTH * threads).min(HOST_BANDWIDTH);
    moving.max(work * slowdown / (CORE_RATE * threads))
}

/// The bytes of the inputs and outputs.
fn transferred(plan: &Plan) -> f64 {
    let mut sizes = std::collections::BTreeMap::new();
    for access in plan.stages.iter().flat_map(|stage| stage.loads.iter().chain(&stage.stores)) {
        if matches!(access.buffer, Buffer::Input(_) | Buffer::Output(_)) {
            let size = sizes.entry((access.buffer, access.offset)).or_insert(0);
            *size = Access::bytes(access).max(*size);
        }
    }
    sizes.values().map(|&bytes| bytes as f64).sum()
}

/// The GPU that should beat the CPU on this plan, if any, and the reason.
pub fn choose(plan: &Plan, cpu: &Cpu) -> (Option<Gpu>, Reason) {
    let on_cpu: f64 = plan.stages.iter().map(|stage| cpu_seconds(stage, cpu)).sum();
    let compiling = COMPILING * plan.stages.len() as f64;
    let mut reason = Reason { on_cpu, on_gpu: compiling, usable: true };
    if on_cpu <= compiling {
        return (None, reason);
    }
    let work = |stage: &Stage| stage.size().max(FILLED) as f64 * stage.cost() as f64;
    let work: f64 = plan.stages.iter().map(work).sum();
    for api in [Api::Cuda, Api::OpenCl] {
        let opening = if Gpu::was_opened(api, 0) { 0.0 } else { OPENING };
        reason.on_gpu = opening + compiling + transferred(plan) / LINK_BANDWIDTH;
        if reason.on_gpu >= on_cpu {
            return (None, reason);
        }
        if let Some(gpu) = api.has_gpu().then(|| Gpu::open(api, 0).ok()).flatten() {
            reason.on_gpu += work / (UNIT_RATE * gpu.info().units as f64) - opening;
            return ((reason.on_gpu < on_cpu).then_some(gpu), reason);
        }
    }
    (None, Reason { usable: false, ..reason })
}

/// The estimates behind a choice, in seconds.
pub struct Reason {
    on_cpu: f64,
    on_gpu: f64,
    usable: bool,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (cpu, gpu) = (1e3 * self.on_cpu, 1e3 * self.on_gpu);
        match self.usable {
            true => write!(
                f,
                "about {cpu:.3} ms on the CPU, and at least {gpu:.0} ms on a GPU with start-up and transfers"
            ),
            false => f.write_str("no GPU can be used"),
        }
    }
}
