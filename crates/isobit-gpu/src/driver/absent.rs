//! The drivers of a build without them: no device is found, and none can be opened.

use super::{Driver, Handle, Info};
use crate::{Result, refuse};

type Opened = (Box<dyn Driver>, Info);

fn absent<T>() -> Result<T> {
    refuse!("this build has no GPU drivers; it needs the feature `gpu`")
}

pub mod cuda {
    use super::{Opened, Result, absent};

    pub fn count() -> Result<usize> {
        absent()
    }

    pub fn open(_index: usize) -> Result<Opened> {
        absent()
    }
}

pub mod opencl {
    use super::{Handle, Opened, Result, absent};

    pub fn devices() -> Result<Vec<Handle>> {
        absent()
    }

    pub fn is_gpu(_device: Handle) -> bool {
        false
    }

    pub unsafe fn owner(_queue: Handle) -> Result<(Handle, Handle)> {
        absent()
    }

    pub unsafe fn open(_device: Handle, _given: Option<Handle>) -> Result<Opened> {
        absent()
    }
}
