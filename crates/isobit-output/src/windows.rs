//! Windows neither replaces nor deletes a file that is open or mapped, but it does rename one.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

const DELETE: u32 = 0x0001_0000;
const FILE_FLAG_DELETE_ON_CLOSE: u32 = 0x0400_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// Deletes a file once the last handle on it is closed.
pub fn remove(path: &Path) -> io::Result<()> {
    OpenOptions::new().access_mode(DELETE).custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path)?;
    Ok(())
}

/// Gives `new` the name `target`, which this process may still be reading.
pub fn replace(new: &Path, target: &Path) -> io::Result<()> {
    if fs::rename(new, target).is_ok() {
        return Ok(());
    }
    let aside = new.with_extension("old");
    fs::rename(target, &aside)?;
    if let Err(error) = fs::rename(new, target) {
        fs::rename(&aside, target)?;
        return Err(error);
    }
    // The new file is in place, so a leftover is no failure.
    let _ = remove(&aside);
    Ok(())
}

/// Whether an error says that another program has the file to itself.
pub fn is_locked(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_SHARING_VIOLATION)
}
