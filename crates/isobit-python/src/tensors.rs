//! The quick path of a call on the arrays of PyTorch or of CuPy. These allocate and free in stream
//! order, so a call on one library's arrays takes its current stream and orders nothing.
//!
//! Whatever is unusual goes to the Python package, which also words every refusal.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;

use isobit::{Argument, DType, Tensor, View, ViewMut};
use isobit_threads::Cache;
use pyo3::exceptions::PyException;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple, PyType};
use smallvec::SmallVec;

use crate::dlpack::{CudaStream, DlTensor, Elements};
use crate::error::{raise, raised};
use crate::formula::{Formula, argument, target};
use crate::ndarray;
use crate::plan::CallOptions;

const TABLE: &CStr = c"dlpack_exchange_api";
/// The types whose libraries are remembered.
const KEPT_TYPES: usize = 32;

/// `DLPackExchangeAPI`, version 1. Its allocator is not used: PyTorch wraps that memory as a foreign
/// block, which cannot be resized, and on which `record_stream` does nothing.
#[repr(C)]
struct ExchangeTable {
    major: u32,
    minor: u32,
    older: usize,
    allocator: usize,
    export: usize,
    import: usize,
    view: Option<unsafe extern "C" fn(*mut ffi::PyObject, *mut DlTensor) -> c_int>,
    stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}

/// The fields of `isobit._exchange.Exchange`, which says what they do.
#[derive(FromPyObject)]
struct Hooks {
    table: Option<Py<PyCapsule>>,
    export: Py<PyAny>,
    stream: Py<PyAny>,
    room: Py<PyAny>,
    empty: Py<PyAny>,
    empty_like: Option<Py<PyAny>>,
    written: Py<PyAny>,
}

struct Library {
    hooks: Hooks,
    table: Option<&'static ExchangeTable>,
}

impl Library {
    /// The library of a value, if it has a quick path.
    fn of(value: &Bound<PyAny>) -> PyResult<Option<Arc<Self>>> {
        static KNOWN: Cache<(Py<PyType>, Option<Arc<Library>>)> = Cache::new(KEPT_TYPES);
        let kind = value.get_type();
        if let Some(known) = KNOWN.find(|(own, library)| own.is(&kind).then(|| library.clone())) {
            return Ok(known);
        }
        let py = value.py();
        let hooks = py.import("isobit._exchange")?.call_method1("exchange_of", (&kind,))?;
        let library = hooks.extract::<Option<Hooks>>()?.map(|hooks| {
            let capsule = hooks.table.as_ref();
            let pointer = capsule.and_then(|own| own.bind(py).pointer_checked(Some(TABLE)).ok());
            // SAFETY: by DLPack's terms the table lasts as long as the process, and every version
            // begins with its number.
            let table = unsafe {
                let pointer = pointer.filter(|table| table.cast::<u32>().read() == 1);
                pointer.map(|table| table.cast().as_ref())
            };
            Arc::new(Self { hooks, table })
        });
        KNOWN.insert((kind.unbind(), library.clone()));
        Ok(library)
    }

    /// Its current stream on a CUDA device.
    fn stream(&self, py: Python, device: i32) -> PyResult<Arc<CudaStream>> {
        let mut stream = std::ptr::null_mut();
        match self.table {
            Some(table) => {
                // SAFETY: the call writes one pointer, or sets an exception.
                if unsafe { (table.stream)(crate::dlpack::CUDA, device, &raw mut stream) } != 0 {
                    return Err(PyErr::fetch(py));
                }
                CudaStream::get(py, device, stream as usize)
            }
            None => {
                CudaStream::get(py, device, self.hooks.stream.call1(py, (device,))?.extract(py)?)
            }
        }
    }
}

/// The tensors of one call, which are all of one library and on one device.
struct Exchange {
    library: Arc<Library>,
    /// DLPack's type and index of that device.
    device: OnceCell<(i32, i32)>,
    stream: OnceCell<Arc<CudaStream>>,
}

/// A tensor's elements, and the capsule that describes them, if one does.
struct Lent<'py>(
    Elements,
    #[expect(dead_code, reason = "it is only kept")] Option<Bound<'py, PyAny>>,
);

impl Exchange {
    /// That of a call whose first tensor is `value`, if its library has a quick path.
    fn of(value: &Bound<PyAny>) -> PyResult<Option<Self>> {
        let new = |library| Self { library, device: OnceCell::new(), stream: OnceCell::new() };
        Ok(Library::of(value)?.map(new))
    }

    /// A tensor that the caller keeps alive, unless it is unusual.
    fn borrow<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Option<Lent<'py>>> {
        let Some(tensor) = self.borrow_new(value)? else { return Ok(None) };
        let py = value.py();
        let room: Option<i64> = self.library.hooks.room.call1(py, (value,))?.extract(py)?;
        Ok(room.is_some_and(|room| tensor.0.reach() <= room).then_some(tensor))
    }

    /// A new result of this type and shape, on the device of the `model`.
    fn allocate<'py>(
        &self,
        (model, lent): (&Bound<'py, PyAny>, &Lent),
        dtype: DType,
        shape: &[u64],
    ) -> PyResult<Option<(Bound<'py, PyAny>, Lent<'py>)>> {
        let py = model.py();
        let Hooks { empty, empty_like, .. } = &self.library.hooks;
        let array = match empty_like {
            Some(like) if lent.0.is_dense(dtype, shape) => like.bind(py).call1((model,)),
            _ => {
                let shape = PyTuple::new(py, shape)?;
                empty.bind(py).call1((model, shape, dtype.numpy_name()))
            }
        }?;
        Ok(self.borrow_new(&array)?.map(|lent| (array, lent)))
    }

    /// [`Exchange::borrow`] for a tensor whose memory is known to hold its values.
    fn borrow_new<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Option<Lent<'py>>> {
        let py = value.py();
        let Library { hooks, table } = &*self.library;
        if !Library::of(value)?.is_some_and(|own| own.hooks.room.is(&hooks.room)) {
            return Ok(None);
        }
        let mut viewed = MaybeUninit::uninit();
        let mut capsule = None;
        // SAFETY: the table is that of the value's type, and fills the structure or sets an exception.
        let tensor = unsafe {
            match table.and_then(|table| table.view) {
                Some(view) if view(value.as_ptr(), viewed.as_mut_ptr()) != 0 => {
                    return Err(PyErr::fetch(py));
                }
                Some(_) => viewed.assume_init_ref(),
                None => {
                    DlTensor::of(capsule.insert(hooks.export.bind(py).call1((value,))?).cast()?)?.0
                }
            }
        };
        let device = (tensor.device_type, tensor.device_id);
        if *self.device.get_or_init(|| device) != device {
            return Ok(None);
        }
        let stream = || match self.stream.get() {
            Some(known) => Ok(known.clone()),
            None => {
                self.library.stream(py, device.1).inspect(|new| _ = self.stream.set(new.clone()))
            }
        };
        // SAFETY: the structure is the producer's, and the caller keeps the tensor.
        let elements = unsafe { Elements::new(tensor, true, stream) }?;
        Ok(Some(Lent(elements, capsule)))
    }
}

/// `None` in the place of an error that the general path will meet again, or get round.
fn usual<T>(py: Python, outcome: PyResult<Option<T>>) -> PyResult<Option<T>> {
    outcome.or_else(
        |error| if error.is_instance_of::<PyException>(py) { Ok(None) } else { Err(error) },
    )
}

/// Calls `work` with a view of each value, and gives its results as arrays of the values' library, with
/// no wait. `None` unless some values are one library's usual CUDA arrays, and the rest are NumPy's.
/// `work` runs on the views' stream, and leaves its results on their GPU in C order.
pub fn with_cuda_tensors<'py>(
    values: &[Bound<'py, PyAny>],
    work: impl FnOnce(Vec<View>) -> PyResult<Vec<Tensor>>,
) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
    let mut tensors = values.iter().filter(|value| ndarray::view(value).is_none()).peekable();
    let Some(&model) = tensors.peek() else { return Ok(None) };
    let Some(exchange) = Exchange::of(model)? else { return Ok(None) };
    let lent = tensors.map(|tensor| usual(model.py(), exchange.borrow(tensor)));
    let lent = lent.collect::<PyResult<Option<Vec<_>>>>()?;
    let Some((lent, stream)) = lent.zip(exchange.stream.get()) else { return Ok(None) };

    let mut unused = lent.iter();
    let view = |value| match ndarray::view(value) {
        Some(view) => Ok(view),
        None => unused.next().expect("each other value is lent").0.view(),
    };
    let results = work(values.iter().map(view).collect::<PyResult<_>>()?)?;
    // The library's streams and allocator know only its own memory, so the results move there.
    let hand_over = |result: Tensor| {
        let allocate = || exchange.allocate((model, &lent[0]), result.dtype(), &result.shape());
        let allocated = allocate()
            .or_else(|error| if stream.gpu.release_pool() { allocate() } else { Err(error) })?;
        let Some((array, room)) = allocated else {
            raise!(PyBufferError, "the feeds' library gave no plain array for a result")
        };
        let source = result.view();
        let target = room.0.view()?;
        let (to, from) = target.buffer().zip(source.buffer()).expect("both are on the GPU");
        let bytes = result.layout().size() * result.dtype().size() as u64;
        stream.gpu.copy(to, from, bytes).map_err(raised)?;
        Ok(array)
    };
    results.into_iter().map(hand_over).collect::<PyResult<_>>().map(Some)
}

impl Formula {
    /// Runs it and fills the gaps in `results`, if the quick path can take all values and destinations.
    #[inline(never)]
    pub fn run_on_tensors<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
        results: &mut [Option<Bound<'py, PyAny>>],
        choices: CallOptions,
    ) -> PyResult<bool> {
        let mut first = None;
        let mut lent = SmallVec::<[Option<Lent>; 8]>::new();
        for value in values.iter().map(Some).chain(results.iter().map(Option::as_ref)) {
            let Some(value) = value.filter(|value| !matches!(argument(value), Ok(Some(_)))) else {
                lent.push(None);
                continue;
            };
            let (exchange, _) = match &first {
                Some(first) => first,
                None => {
                    let Some(exchange) = Exchange::of(value)? else { return Ok(false) };
                    first.insert((exchange, value.clone()))
                }
            };
            let Some(tensor) = usual(py, exchange.borrow(value))? else { return Ok(false) };
            lent.push(Some(tensor));
        }
        let Some((exchange, model)) = first else { return Ok(false) };
        let lent_model = lent.iter().flatten().next().expect("the model is the first tensor");
        let stream = exchange.stream.get();
        let device = match (stream, choices.device) {
            (None, asked) => asked,
            (Some(stream), None | Some("auto" | "cuda")) => Some(&*stream.device),
            (Some(stream), Some(asked)) if asked == stream.device => Some(asked),
            (Some(_), Some(_)) => return Ok(false),
        };

        let (lent_inputs, lent_outputs) = lent.split_at(values.len());
        let mut inputs = SmallVec::<[Argument; 8]>::new();
        for (value, lent) in values.iter().zip(lent_inputs) {
            inputs.extend(match lent {
                Some(tensor) => Some(Argument::Array(tensor.0.view()?)),
                None => argument(value)?,
            });
        }
        let mut new = SmallVec::<[(Bound<PyAny>, Lent); 4]>::new();
        {
            let mut given = SmallVec::<[_; 4]>::new();
            let mut outputs = SmallVec::<[ViewMut; 4]>::new();
            for (result, lent) in results.iter().zip(lent_outputs) {
                let view = match (result, lent) {
                    (_, Some(tensor)) => Some(tensor.0.view_mut()?),
                    (Some(array), None) => match target(array)? {
                        None => return Ok(false),
                        view => view,
                    },
                    (None, None) => None,
                };
                given.push(view.as_ref().map(ViewMut::dtype));
                outputs.extend(view);
            }
            let plan = self.plan(py, &inputs, &given, CallOptions { device, ..choices })?;
            let hooks = &exchange.library.hooks;
            let gaps = || (0..given.len()).filter(|&index| given[index].is_none());
            for output in gaps().map(|index| &plan.graph.outputs()[index]) {
                let result = exchange.allocate((&model, lent_model), output.dtype, &output.shape);
                let Some(result) = usual(py, result)? else {
                    // The library may have run out of memory, and the general path asks it again.
                    stream.inspect(|stream| _ = stream.gpu.release_pool());
                    return Ok(false);
                };
                new.push(result);
            }
            for (index, (_, tensor)) in gaps().zip(&new) {
                outputs.insert(index, tensor.0.view_mut()?);
            }
            for (out, _) in results.iter().zip(lent_outputs).filter(|(_, lent)| lent.is_some()) {
                hooks.written.call1(py, (out,))?;
            }
            plan.run(py, &inputs, &mut outputs)?;
        }
        let gaps = results.iter_mut().filter(|result| result.is_none());
        gaps.zip(new).for_each(|(gap, (array, _))| *gap = Some(array));
        Ok(true)
    }
}
