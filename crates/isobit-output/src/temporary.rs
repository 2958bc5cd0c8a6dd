//! The names of files that are still being written, so that none outlives an interrupted program.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::system;

static NAMES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn names() -> MutexGuard<'static, Vec<PathBuf>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every output that has not been committed, and ends the process with `code`. It is for
/// Ctrl-C on systems where a file cannot be written before it has a name.
pub fn abandon_and_exit(code: i32) -> ! {
    // The lock is kept, so that no file is begun or half renamed meanwhile.
    let names = names();
    for name in names.iter() {
        let _ = system::remove(name);
    }
    std::process::exit(code)
}

/// The name of a file that is removed unless it replaces another.
pub struct TemporaryName(PathBuf);

impl TemporaryName {
    /// Calls `make` with an unused name in `folder`.
    pub fn make<T>(
        folder: &Path,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut names = names();
        let mut builder = tempfile::Builder::new();
        let made = builder.prefix(".isobit-").disable_cleanup(true).make_in(folder, make)?;
        let (value, name) = made.into_parts();
        names.push(name.to_path_buf());
        Ok((value, Self(name.to_path_buf())))
    }

    pub fn replace(self, target: &Path) -> io::Result<()> {
        let mut names = names();
        system::replace(&self.0, target)?;
        names.retain(|name| *name != self.0);
        Ok(())
    }
}

impl Drop for TemporaryName {
    fn drop(&mut self) {
        let mut names = names();
        if let Some(place) = names.iter().position(|name| *name == self.0) {
            names.swap_remove(place);
            let _ = system::remove(&self.0);
        }
    }
}
