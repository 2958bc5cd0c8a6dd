//! What a run would do, in words.

use isobit_cpu::{Cpu, CpuPlan, CpuStage};
use isobit_gpu::print::Target;
use isobit_gpu::{Fusion, Gpu, GpuStage};
use isobit_ir::graph::Buffer;
use isobit_ir::plan::Stage;
use isobit_ir::plan::chain::{Chain, Pass};
use isobit_ir::{Plan, show_shape};

use super::auto::AutoChoice;
use super::{Kernel, prepared};
use crate::device::Choice;
use crate::{Argument, Device, Result, ViewMut};

/// The code that an explanation shows for each stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Its source for OpenCL and CUDA.
    GpuSource,
    /// The machine code that is generated for this processor.
    Assembly,
}

/// What a device runs together, and the sources of a GPU's fused kernels. Stages have the numbers
/// that they get once they are tiled.
fn fusions(mut plan: Plan, cpu: Cpu, gpu: Option<&Gpu>) -> Result<Vec<String>> {
    let mut next = 1;
    let mut numbers = Vec::new();
    for stage in &plan.stages {
        let first = next;
        next += prepared::tiled(vec![stage.clone()], gpu.is_some()).len();
        numbers.push((first..next).map(|number| number.to_string()).collect::<Vec<_>>().join(", "));
    }
    let describe = |chain: &Chain, extents: Option<&[u64]>| {
        format!("\n{}", chain.describe(extents, |position| numbers[position].clone()))
    };
    let mut lines = Vec::new();
    let Some(gpu) = gpu else {
        for pass in CpuPlan::passes(&mut plan, cpu)? {
            if let Pass::Chain(chain, extents) = pass {
                lines.push(describe(&chain, Some(&extents)));
            }
        }
        return Ok(lines);
    };
    let target = Target::of(gpu);
    let mut sources = Vec::new();
    for pass in Fusion::passes(&mut plan, target, Some(gpu))? {
        if let Pass::Chain(chain, fusion) = pass {
            lines.push(describe(&chain, fusion.blocks()));
            if let Some(source) = fusion.source(target).transpose()? {
                let number = lines.len();
                let source = source.trim_end();
                sources.push(format!(
                    "\n// The source of fusion {number} for OpenCL and CUDA.\n{source}"
                ));
            }
        }
    }
    Ok([lines, sources].concat())
}

impl Kernel {
    fn assembly(&self, number: usize, stage: &Stage) -> String {
        let cpu = self.device.cpu;
        match CpuStage::new(stage.clone(), cpu).assembly() {
            Some(text) => format!(
                "\n; The machine code of stage {number} for {}.\n{}",
                cpu.isa.name(),
                text.trim_end()
            ),
            None => format!("\n; Stage {number} runs precompiled code."),
        }
    }

    /// The device that a run on these arrays takes.
    pub fn device_for(&self, inputs: &[Argument], outputs: &[ViewMut]) -> Result<Device> {
        let gpu =
            super::resolved(inputs, outputs, |inputs| match self.gpu_for(inputs, outputs)? {
                Some(gpu) => Ok(Some(gpu.clone())),
                None => self.with_prepared(inputs, outputs, None, |plan| {
                    Ok(plan.auto_choice.as_ref().and_then(AutoChoice::gpu))
                }),
            })?;
        Ok(gpu.map_or(self.device.host(), Device::from))
    }

    /// The outputs, the device and why it is that one, the stages, and their source for a GPU.
    pub fn explain(&self, inputs: &[Argument]) -> Result<String> {
        self.explain_with(inputs, Listing::GpuSource)
    }

    /// [`Kernel::explain`], with a choice of the code that is shown for each stage.
    pub fn explain_with(&self, inputs: &[Argument], listing: Listing) -> Result<String> {
        let graph = self.graph(inputs)?;
        let layouts = prepared::layouts(&graph, None)?;
        let mut plan =
            Plan::new(&graph, &graph.outputs().iter().zip(&layouts).collect::<Vec<_>>())?;
        let (gpu, why) = match (&self.device.choice, self.gpu_for(inputs, &[])?) {
            (Choice::Auto, None) => {
                let (auto_choice, reason) = AutoChoice::new(&plan, &self.device.cpu);
                (
                    auto_choice.and_then(|auto_choice| auto_choice.gpu()),
                    format!("chosen by `auto`: {}", reason()),
                )
            }
            (Choice::Auto, gpu) => (gpu.cloned(), "the arrays are there".into()),
            (_, gpu) => (gpu.cloned(), "it was asked for".into()),
        };
        let device = gpu.clone().map_or(self.device.host(), Device::from);
        let mut lines =
            vec![format!("device: {} ({}); {why}", device.name(), device.description())];
        for output in graph.outputs() {
            lines.push(format!(
                "output: {}, {} {}",
                output.name,
                output.dtype,
                show_shape(&output.shape)
            ));
        }
        let name = |buffer: Buffer| match buffer {
            Buffer::Input(index) => format!("`{}`", self.names[index]),
            Buffer::Output(index) => format!("`{}`", graph.outputs()[index].name),
            Buffer::Temporary(index) => format!("temporary {index}"),
            Buffer::Offsets => "offsets".into(),
        };
        let fusions = fusions(plan.clone(), self.device.cpu, gpu.as_ref())?;
        let stages = prepared::tiled(std::mem::take(&mut plan.stages), gpu.is_some());
        let count = stages.len();
        for (number, stage) in (1..).zip(&stages) {
            lines.push(format!(
                "\nstage {number} of {count}: {}",
                stage.describe(name).expect("a string takes any text")
            ));
        }
        lines.extend(fusions);
        let target = gpu.as_ref().map_or(Target::NVIDIA, |gpu: &Gpu| Target::of(gpu));
        if listing == Listing::Assembly {
            lines.extend((1..).zip(&stages).map(|(number, stage)| self.assembly(number, stage)));
            return Ok(lines.join("\n") + "\n");
        }
        for (run, source) in GpuStage::sources(&plan, &stages, target) {
            let source = source.unwrap_or_else(|refusal| format!("// None: {refusal}."));
            let stages = match run.len() {
                1 => format!("stage {}", run.end),
                _ => format!("stages {} to {}", run.start + 1, run.end),
            };
            lines.push(format!(
                "\n// The source of {stages} for OpenCL and CUDA.\n{}",
                source.trim_end()
            ));
        }
        Ok(lines.join("\n") + "\n")
    }
}
