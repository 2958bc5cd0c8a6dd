//! The module `isobit._arrays`: the array, scalar and ufunc types of `isobit.numpy`.
//!
//! A call tries `isobit_lazy::short`, and else goes to the engine. The array and scalar types fill
//! Python's slots themselves, since PyO3's wrappers take as long as NumPy's whole `a[i, j]`.

mod attributes;
mod calls;
mod creation;
mod engine;
mod exchange;
mod fields;
mod index;
mod joining;
mod lists;
mod methods;
mod object;
mod operand;
mod operators;
mod overlaps;
mod picking;
mod scalar;
mod slots;
mod spares;
mod store;
mod ufunc;
mod views;

use pyo3::prelude::*;

type Object<'py> = Bound<'py, PyAny>;

const NAME: &str = "isobit._arrays";

/// Makes the module, as a part of the native one.
pub fn register(native: &Bound<PyModule>) -> PyResult<()> {
    let py = native.py();
    let module = &PyModule::new(py, NAME)?;
    fields::find(py)?;
    module.add("ndarray", object::create_class(py)?)?;
    module.add("SCALAR_TYPES", scalar::create_classes(py)?)?;
    module.add_class::<ufunc::Ufunc>()?;
    macro_rules! functions {
        ($($file:ident: $($name:ident)+;)+) => {
            $($(module.add_function(wrap_pyfunction!($file::$name, module)?)?;)+)+
        };
    }
    functions! {
        calls: call record dot;
        creation: asarray empty zeros empty_like;
        engine: compute explain is_pending set_stepwise start_log take_log statistics default_device;
        exchange: from_dlpack to_numpy;
        joining: join;
        overlaps: overlaps;
        picking: nonzero add_at;
        store: assign assign_where;
        views: broadcast_to as_strided extent;
    }
    py.import("sys")?.getattr("modules")?.set_item(NAME, module)
}
