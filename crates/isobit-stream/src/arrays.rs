//! One run on whole arrays, whose results and scratch memory are mapped on files when they are large.

use std::path::Path;

use isobit::stream::Bytes;
use isobit::{Argument, Device, Kernel, Layout, OutputInfo, RunOptions, ViewMut};
use isobit_files::{Format, Notation, NpyWriter, Scratch, Table};

use crate::memory::{self, MOST_ON_THE_HEAP};
use crate::{Job, Result, sink};

pub struct Whole<'a> {
    pub kernel: Kernel,
    pub arguments: Vec<Argument<'a>>,
    pub job: &'a Job<'a>,
    /// What the outputs stand for. Any that it lacks are numbers.
    pub notations: &'a [Notation],
}

impl Whole<'_> {
    /// Computes the outputs and writes them. Text is spelled as the table `like` is.
    pub fn write(
        &self,
        mut infos: Vec<OutputInfo>,
        like: Option<&Table>,
        path: &Path,
    ) -> Result<()> {
        if let (Some(Format::Npy), [info]) = (Format::of(path), &infos[..]) {
            let mut writer = NpyWriter::create(path, info.dtype, &sink::extents(info))?;
            self.run(&infos, [writer.bytes_mut()].into_iter())?;
            return Ok(writer.commit()?);
        }
        sink::fit(path, like, &mut infos)?;
        let results = self.compute(&infos)?;
        let columns: Vec<_> = results.iter().map(Bytes::get).collect();
        sink::write_whole(path, like, &infos, &columns, self.job, self.notations)
    }

    /// The outputs in C order, broadcast to the shapes in `infos`.
    pub fn compute(&self, infos: &[OutputInfo]) -> Result<Vec<Bytes>> {
        let room = |info: &OutputInfo| {
            memory::for_whole(
                sink::extents(info).into_iter().fold(info.dtype.size(), usize::saturating_mul),
            )
        };
        let mut results = infos.iter().map(room).collect::<Result<Vec<_>>>()?;
        self.run(infos, results.iter_mut().map(Bytes::get_mut))?;
        Ok(results)
    }

    fn run<'b>(
        &self,
        infos: &[OutputInfo],
        targets: impl Iterator<Item = &'b mut [u8]>,
    ) -> Result<()> {
        let mut outputs = Vec::new();
        for (info, bytes) in infos.iter().zip(targets) {
            outputs.push(ViewMut::from_bytes(
                bytes,
                info.dtype,
                Layout::row_major(&info.shape)?,
                0,
            )?);
        }
        run_with_mapped_scratch(
            &self.kernel, &self.arguments, &mut outputs, &self.job.options.device,
        )
    }
}

/// Runs a kernel for this device, with its scratch memory on a file if that is large.
pub fn run_with_mapped_scratch(
    kernel: &Kernel,
    arguments: &[Argument],
    outputs: &mut [ViewMut],
    device: &Device,
) -> Result<()> {
    // A GPU's scratch memory is its own.
    let size = match device.gpu() {
        Some(_) => 0,
        None => kernel.scratch_size(arguments, outputs)? as usize,
    };
    let mut scratch = (size > MOST_ON_THE_HEAP).then(|| Scratch::new(size)).transpose()?;
    let scratch = scratch.as_mut().map(|scratch| scratch.bytes_mut().into());
    let mut options = RunOptions { scratch, ..RunOptions::default() };
    Ok(kernel.run_with(arguments, outputs, &mut options)?)
}
