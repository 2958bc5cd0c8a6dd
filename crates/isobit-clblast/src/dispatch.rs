//! The one function behind every export.

use std::ffi::c_int;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use isobit::gpu::Buffer;
use isobit::{DType, Layout, View, ViewMut};
use isobit_blas::call::{Call, Class, Parameter, Routine};
use isobit_blas::{Blas, Window};
use isobit_math::DefaultRounding;

use crate::opencl::Queue;
use crate::status::Status;

/// The arguments that Netlib's interfaces lack. An offset or a stride is that of the last buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Extra {
    Offset, Offsets, Stride, Alphas, Betas, Count,
    Mode, Channels, Height, Width, KernelH, KernelW, PadH, PadW, StrideH, StrideW, DilationH, DilationW,
    Kernels, Temp, Size, Queue, Event,
}

#[derive(Clone, Copy)]
pub enum Argument {
    Usual(Parameter),
    Extra(Extra),
}

/// A name in the table.
pub trait Named: Debug + Sync {
    fn argument(&self) -> Argument;
}

impl Named for Parameter {
    fn argument(&self) -> Argument {
        Argument::Usual(*self)
    }
}

impl Named for Extra {
    fn argument(&self) -> Argument {
        Argument::Extra(*self)
    }
}

/// What a function does. For images, `A` is the image, `B` the columns or kernels, and `C` the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Blas(Routine),
    Im2col,
    Col2im,
    Convgemm,
    TempSize,
}

/// One exported function.
pub struct Entry {
    #[cfg_attr(not(test), allow(dead_code))]
    pub symbol: &'static str,
    pub task: Task,
    pub dtype: DType,
    pub arguments: &'static [&'static dyn Named],
}

/// A call's arguments, read.
struct Arguments<'a> {
    call: Call<'a>,
    extras: [Option<usize>; Extra::Event as usize + 1],
    handles: Vec<(Parameter, usize)>,
    /// The arrays of offsets, and the strides, of a batch.
    offsets: Vec<(Parameter, *const usize)>,
    strides: Vec<i64>,
}

impl Arguments<'_> {
    unsafe fn read(entry: &Entry, places: &[*const u8]) -> Result<Self, Status> {
        let routine = if let Task::Blas(routine) = entry.task { routine } else { Routine::Gemm };
        let (mut call, mut extras) = (Call::new(routine, entry.dtype), [None; _]);
        let (mut handles, mut offsets, mut strides) = (Vec::new(), Vec::new(), Vec::new());
        let is_level_3 = matches!(
            routine,
            Routine::Gemm | Routine::Syrk | Routine::Herk | Routine::Syr2k | Routine::Her2k
        );
        for (name, &place) in entry.arguments.iter().zip(places) {
            // SAFETY: each is used only for an argument of that type.
            let (word, code) =
                unsafe { (|| place.cast::<usize>().read(), || place.cast::<c_int>().read()) };
            let last = handles.last().map_or(Parameter::A, |&(operand, _)| operand);
            match name.argument() {
                Argument::Usual(parameter) => match parameter.class() {
                    // SAFETY: it is a number.
                    Class::Number | Class::RealNumber => unsafe {
                        call.set_number(parameter, place)
                    },
                    Class::Code(..) => call.set(parameter, code().into())?,
                    Class::Array => {
                        handles.push((parameter, word()));
                        call.set(parameter, 0)?;
                    }
                    _ if word() == 0
                        && matches!(
                            (parameter, is_level_3),
                            (Parameter::M | Parameter::N, _) | (Parameter::K, true)
                        ) =>
                    {
                        return Err(Status::InvalidDimension);
                    }
                    _ => call.set(parameter, word() as i64)?,
                },
                Argument::Extra(Extra::Offset) => call.set(last, word() as i64)?,
                Argument::Extra(Extra::Offsets) => {
                    offsets.push((last, with_exposed_provenance(word())))
                }
                Argument::Extra(Extra::Stride) => strides.push(word() as i64),
                Argument::Extra(Extra::Mode) => {
                    extras[Extra::Mode as usize] = Some(code() as usize)
                }
                Argument::Extra(extra) => extras[extra as usize] = Some(word()),
            }
        }
        Ok(Self { call, extras, handles, offsets, strides })
    }

    fn get(&self, extra: Extra) -> usize {
        self.extras[extra as usize].unwrap_or(0)
    }

    /// Runs each call of a batch, once all have been checked.
    unsafe fn run_batch(&self, mut call: Call, dtype: DType, blas: &Blas) -> Result<(), Status> {
        let factors = [(Parameter::Alpha, Extra::Alphas), (Parameter::Beta, Extra::Betas)];
        let factors =
            factors.map(|(name, array)| self.extras[array as usize].map(|array| (name, array)));
        if factors.iter().flatten().any(|array| array.1 == 0)
            || self.offsets.iter().any(|array| array.1.is_null())
        {
            return Err(Status::InvalidValue);
        }
        // With these factors a call makes its checks and does nothing.
        (call.alpha, call.beta) = (0.0.into(), 1.0.into());
        for is_real in [false, true] {
            for index in 0..self.get(Extra::Count) {
                // SAFETY: each array has an element for each call, and every operand has a buffer.
                unsafe {
                    for &(operand, array) in &self.offsets {
                        call.set(operand, array.add(index).read() as i64)?;
                    }
                    for &(name, array) in factors.iter().flatten().filter(|_| is_real) {
                        call.set_number(
                            name,
                            with_exposed_provenance(array + index * dtype.size()),
                        );
                    }
                    call.run(blas)?;
                }
            }
        }
        Ok(())
    }

    fn run_images(
        &self,
        entry: &Entry,
        buffers: &[(Parameter, Buffer)],
        blas: &Blas,
    ) -> Result<(), Status> {
        use Extra::*;
        let pair = |extras: [Extra; 2]| extras.map(|extra| self.get(extra) as u64);
        let (kernel, [height, width]) = (pair([KernelH, KernelW]), pair([Height, Width]));
        let window = Window {
            kernel,
            padding: pair([PadH, PadW]),
            stride: pair([StrideH, StrideW]),
            dilation: pair([DilationH, DilationW]),
            flipped: self.get(Mode) == 152,
        };
        if !matches!(self.get(Mode), 151 | 152) {
            return Err(Status::InvalidValue);
        }
        let [down, across] =
            window.positions([height, width]).map_err(|_| Status::InvalidDimension)?;
        let ([count, kernels], channels) = (pair([Count, Kernels]), self.get(Channels) as u64);
        let (image, columns) =
            ([channels, height, width], [channels, kernel[0], kernel[1], down, across]);
        macro_rules! view {
            ($type:ident, $index:expr, $shape:expr) => {{
                let (operand, buffer) = &buffers[$index];
                let layout = Layout::row_major(&$shape).ok().filter(|layout| layout.size() > 0);
                let offset = self.call.get(*operand) as u64;
                let view = $type::on_device(
                    buffer,
                    entry.dtype,
                    layout.ok_or(Status::InvalidDimension)?,
                    offset,
                );
                view.map_err(|_| Status::of_buffer(*operand)[1])?
            }};
        }
        Ok(match entry.task {
            Task::Im2col => {
                blas.im2col(&window, &view!(View, 0, image), &mut view!(ViewMut, 1, columns))
            }
            Task::Col2im => {
                blas.col2im(&window, &view!(View, 0, columns), &mut view!(ViewMut, 1, image))
            }
            _ => blas.convgemm(
                &window,
                &view!(View, 0, [count, channels, height, width]),
                &view!(View, 1, [kernels, channels, kernel[0], kernel[1]]),
                &mut view!(ViewMut, 2, [count, kernels, down, across]),
            ),
        }?)
    }
}

unsafe fn run(entry: &Entry, places: &[*const u8]) -> Result<(), Status> {
    let _rounding = DefaultRounding::enter();
    // SAFETY: here and below, the arguments are as CLBlast describes them.
    let arguments = unsafe { Arguments::read(entry, places) }?;
    if arguments.extras[Extra::Count as usize] == Some(0) {
        return Err(Status::InvalidBatchCount);
    } else if entry.task == Task::TempSize {
        let size = with_exposed_provenance_mut::<usize>(arguments.get(Extra::Size));
        // SAFETY: as above. gemm needs no buffer of the caller's.
        return unsafe { size.as_mut() }.map(|size| *size = 0).ok_or(Status::InvalidValue);
    }
    // SAFETY: as above.
    let queue = unsafe { Queue::new(with_exposed_provenance(arguments.get(Extra::Queue))) }?;
    if entry.dtype.real() == DType::F64 && !queue.gpu.info().f64 {
        return Err(Status::NoDoublePrecision);
    }
    let adopt = |&(operand, handle): &(Parameter, usize)| {
        // SAFETY: as above.
        unsafe { queue.adopt(handle) }
            .map(|buffer| (operand, buffer))
            .ok_or(Status::of_buffer(operand)[0])
    };
    let buffers = arguments.handles.iter().map(adopt).collect::<Result<Vec<_>, _>>()?;
    let mut call = arguments.call.clone();
    call.buffers = &buffers;
    call.batch = arguments.strides[..]
        .try_into()
        .ok()
        .map(|strides| (arguments.get(Extra::Count) as u64, strides));
    // SAFETY: as above, and every operand has a buffer.
    unsafe {
        match entry.task {
            Task::Blas(_) if arguments.offsets.is_empty() => call.run(&queue.blas)?,
            Task::Blas(_) => arguments.run_batch(call, entry.dtype, &queue.blas)?,
            _ => arguments.run_images(entry, &buffers, &queue.blas)?,
        }
        queue.mark(with_exposed_provenance_mut(arguments.get(Extra::Event)))
    }
}

/// Runs a routine on the arguments that lie at these places.
///
/// # Safety
/// The arguments are as CLBlast describes them.
#[inline(never)]
pub unsafe fn dispatch(entry: &Entry, places: &[*const u8]) -> Status {
    // SAFETY: the caller's terms.
    let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { run(entry, places) }));
    outcome.unwrap_or(Err(Status::UnexpectedError)).err().unwrap_or(Status::Success)
}
