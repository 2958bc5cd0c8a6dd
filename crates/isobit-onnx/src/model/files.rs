//! A model's file, and the files of external data beside it.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;
use isobit::{ConstantBytes, MappedFile};

use crate::error::{Error, ErrorKind, Result, fail};

pub type Mapped = Arc<dyn ConstantBytes>;

pub fn io_error(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io(error.kind()), format!("cannot read {}: {error}", path.display()))
}

/// A mapped file, and how it was when it was mapped.
pub struct Stamp {
    path: PathBuf,
    file: File,
    state: (u64, SystemTime),
}

fn state_of(file: &File) -> io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

impl Stamp {
    /// Fails if the file has been written since, as when a model is exported again. Its weights
    /// would then be other ones, or lie past its end.
    pub fn check(&self) -> Result<()> {
        if state_of(&self.file).map_err(|error| io_error(&self.path, &error))? != self.state {
            fail!(
                Model,
                "{} has changed since it was opened; open the model again",
                self.path.display()
            );
        }
        Ok(())
    }
}

/// The files that a model's tensors name.
#[derive(Default)]
pub struct ExternalFiles {
    /// The model's file, unless it came as bytes.
    model: Option<PathBuf>,
    mapped: HashMap<String, Mapped>,
    /// One for each file that has been mapped.
    pub stamps: Vec<Stamp>,
}

impl ExternalFiles {
    pub fn beside(model: &Path) -> Self {
        Self { model: Some(model.into()), ..Self::default() }
    }

    pub fn map(&mut self, path: &Path) -> io::Result<Mapped> {
        let file = File::open(path)?;
        let state = state_of(&file)?;
        // SAFETY: a run first checks the stamp, and `Model::open` forbids writing during one.
        let mapped = unsafe { MappedFile::new(&file) }?;
        self.stamps.push(Stamp { path: path.into(), file, state });
        Ok(Arc::new(mapped))
    }

    pub fn get(&mut self, location: &str) -> Result<Mapped> {
        if let Some(mapped) = self.mapped.get(location) {
            return Ok(mapped.clone());
        }
        let Some(model) = &self.model else {
            fail!(Model, "its data is in the file {location:?}, so open the model by its path")
        };
        let path = resolve(model, location)?;
        let mapped = self.map(&path).map_err(|error| io_error(&path, &error))?;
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
