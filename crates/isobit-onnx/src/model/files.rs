//! A model's file, and the files of external data beside it.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use isobit::{ConstantBytes, MappedFile};

use crate::error::{Error, ErrorKind, Result, fail};

pub type Mapped = Arc<dyn ConstantBytes>;

pub fn io_error(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io(error.kind()), format!("cannot read {}: {error}", path.display()))
}

pub fn map(path: &Path) -> io::Result<Mapped> {
    // SAFETY: `Model::open` tells its caller to leave the files as they are while the model lives.
    Ok(Arc::new(unsafe { MappedFile::new(&File::open(path)?) }?))
}

/// The files that a model's tensors name.
#[derive(Default)]
pub struct ExternalFiles {
    /// The model's file, unless it came as bytes.
    model: Option<PathBuf>,
    mapped: HashMap<String, Mapped>,
}

impl ExternalFiles {
    pub fn beside(model: &Path) -> Self {
        Self { model: Some(model.into()), mapped: HashMap::default() }
    }

    pub fn get(&mut self, location: &str) -> Result<Mapped> {
        if let Some(mapped) = self.mapped.get(location) {
            return Ok(mapped.clone());
        }
        let Some(model) = &self.model else {
            fail!(Model, "its data is in the file {location:?}, so open the model by its path")
        };
        let path = resolve(model, location)?;
        let mapped = map(&path).map_err(|error| io_error(&path, &error))?;
        self.mapped.insert(location.into(), mapped.clone());
        Ok(mapped)
    }
}

/// The real path of a file of external data. It lies in the model's folder, or in that of the file
/// which the model is a link to, as the blobs of a Hugging Face cache do.
fn resolve(model: &Path, location: &str) -> Result<PathBuf> {
    let outside = || fail!(Model, "its data is at {location:?}, outside the model's folder");
    let is_below = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !Path::new(location).components().all(is_below) {
        return outside();
    }
    let real = |path: &Path| fs::canonicalize(path).map_err(|error| io_error(path, &error));
    let folder = model.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let data = real(&folder.join(location))?;
    if !data.starts_with(real(folder)?) && data.parent() != real(model)?.parent() {
        return outside();
    } else if !data.is_file() {
        fail!(Model, "its data is at {location:?}, which is not a file");
    }
    Ok(data)
}
