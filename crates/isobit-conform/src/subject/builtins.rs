//! An OpenCL or CUDA device's own functions.

#![allow(unsafe_code)]

use isobit::Device;
use isobit::gpu::{Api, Argument, Gpu};

use super::staging::{Staging, launch};
use super::{Evaluator, Subject, source};
use crate::{Case, Column, Error, Format, Result, Standard};

/// A device's built-in functions, held to OpenCL's limits.
pub struct Builtins {
    gpu: Gpu,
    name: String,
    fast_math: bool,
    has_f16: bool,
}

impl Builtins {
    /// Those of the device with this name. With `fast_math`, they take part in relaxed mode too,
    /// compiled with `-cl-fast-relaxed-math` or `--use_fast_math`.
    pub fn open(name: &str, fast_math: bool) -> Result<Self> {
        let Some(gpu) = Device::open(name)?.gpu().cloned() else {
            return Err(Error::subject(name, "built-in functions need an OpenCL or CUDA device"));
        };
        let has_f16 = gpu.info().api == Api::OpenCl
            && gpu
                .compile(source::HAS_HALF, false)
                .and_then(|module| module.function("yes"))
                .is_ok();
        Ok(Self { name: format!("{} built-in", gpu.name()), gpu, fast_math, has_f16 })
    }
}

impl Subject for Builtins {
    fn name(&self) -> &str {
        &self.name
    }

    fn standard(&self) -> Standard {
        Standard::OpenCl
    }

    fn prepare(&self, case: Case) -> Result<Option<Evaluator<'_>>> {
        // OpenCL has relaxed limits for f32 alone.
        let offered = match case.format {
            Format::F16 => self.has_f16 && !case.relaxed,
            Format::F32 => self.fast_math || !case.relaxed,
            Format::F64 => self.gpu.info().f64 && !case.relaxed,
        };
        let Some(text) = source::kernel(&case, self.gpu.info().api).filter(|_| offered) else {
            return Ok(None);
        };
        let function =
            self.gpu.compile(&text, case.relaxed).and_then(|module| module.function(source::ENTRY));
        let function = function.map_err(|cause| Error::computing(&case, &self.name, cause))?;
        let staging = Staging::new(&self.gpu);
        Ok(Some(Box::new(move |inputs, output| {
            let count = output.len();
            let elements = inputs.iter().chain([&*output]).map(Column::element);
            if !elements.eq(case.operands().chain([case.result()]))
                || inputs.iter().any(|x| x.len() != count)
            {
                return Err(Error::computing(
                    &case,
                    &self.name,
                    "the columns do not fit the function",
                ));
            }
            let outcome = staging.run(inputs, output, &|operands, result| {
                let arguments: Vec<_> =
                    operands.iter().chain([result]).map(Argument::Buffer).collect();
                // SAFETY: the kernel takes the operands and the result, whose sizes were checked.
                unsafe { launch(&self.gpu, &function, &arguments, count as u64) }
            });
            outcome.map_err(|cause| Error::computing(&case, &self.name, cause))
        })))
    }
}
